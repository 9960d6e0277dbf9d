"""Runs seeded cases in one warm process, and starts another after an abort or a hang.

python -m tests.robustness.fuzz problems --count 10000
python -m tests.robustness.fuzz inputs --first 1234 --count 1 --show
"""

import argparse
import faulthandler
import math
import multiprocessing
import signal
import sys
import tempfile
import traceback
from collections import Counter
from contextlib import chdir
from importlib import import_module
from pathlib import Path

# Each has `run(seed, show)`, which returns the kind of outcome, or raises for a fault. It may have
# `after_crash(folder)`, which returns the kind of outcome if the crash was none of ours.
KINDS = {
    "problems": "tests.robustness.random_problems",
    "inputs": "tests.robustness.mutated_inputs",
}
FAULT = "FAULT"
# A hang is counted in CPU seconds, so that a busy machine is not taken for one.
HANG_SECONDS = 30
STALL_SECONDS = 600


def fuzz(module, seeds, *, hang_seconds=HANG_SECONDS, show=False):
    """Yields (seed, outcome, details of a fault) for each of `seeds`, a range."""
    processes = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as folder:
        while seeds:
            results, sender = processes.Pipe(duplex=False)
            arguments = module, seeds, sender, folder, hang_seconds, show
            worker = processes.Process(target=_work, args=arguments, daemon=True)
            worker.start()
            sender.close()
            try:
                while seeds and results.poll(STALL_SECONDS):
                    yield seeds[0], *results.recv()
                    seeds = seeds[1:]
            except EOFError:
                worker.join()
            finally:
                worker.kill()
                worker.join()
            if seeds:
                yield seeds[0], *_post_mortem(module, folder, worker.exitcode)
                seeds = seeds[1:]


def _post_mortem(module, folder, status):
    stack = Path(folder, "stack").read_text()
    if -status in (signal.SIGPROF, signal.SIGKILL):
        return FAULT, f"a hang\n{stack}"
    after_crash = getattr(import_module(module), "after_crash", lambda _: None)
    return after_crash(folder) or FAULT, f"the process ended with status {status}\n{stack}"


def _work(module, seeds, sender, folder, hang_seconds, show):
    with Path(folder, "stack").open("w") as stack:
        run = import_module(module).run
        faulthandler.enable(stack)
        faulthandler.register(signal.SIGPROF, stack, chain=True)
        from gaus_pass.support.jit import compiling_within

        def restart_clock():
            signal.setitimer(signal.ITIMER_PROF, hang_seconds)

        with chdir(folder), compiling_within(lambda: math.inf, restart_clock):
            for seed in seeds:
                restart_clock()
                try:
                    sender.send((run(seed, _print if show else len), ""))
                except Exception:
                    sender.send((FAULT, traceback.format_exc(chain=False)))


def _print(text):
    print(text, flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("kind", choices=KINDS)
    parser.add_argument("--count", type=int, default=10_000)
    parser.add_argument("--first", type=int, default=0, help="The first seed.")
    parser.add_argument("--hang-seconds", type=float, default=HANG_SECONDS)
    parser.add_argument("--show", action="store_true", help="Print each case before it runs.")
    flags = parser.parse_args()
    seeds = range(flags.first, flags.first + flags.count)
    outcomes = Counter()
    cases = fuzz(KINDS[flags.kind], seeds, hang_seconds=flags.hang_seconds, show=flags.show)
    for seed, outcome, details in cases:
        outcomes[outcome] += 1
        if details:
            _print(f"== seed {seed}: {details if outcome == FAULT else outcome}")
    print(", ".join(f"{count:,} {outcome}" for outcome, count in outcomes.most_common()))
    return int(FAULT in outcomes)


if __name__ == "__main__":
    sys.exit(main())
