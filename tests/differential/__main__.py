"""Compares what the flow makes of random kernels with MLIR's native code."""

import argparse
import sys
import time
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import islice
from pathlib import Path

from tests.differential.fuzzing import as_hardware, as_prepared
from tests.differential.grammar.kernels import MOST_OPS, random_kernel
from tests.differential.shrinking import shrunk

_BATCH, _MOST_SEEDS = 25, 1_000_000


def _mode(name):
    """Its judge, and the ops of its kernels, which are more where judging is cheaper."""
    if name == "rewrites":
        from tests.differential.rewrites import as_rewritten_at_random

        return as_rewritten_at_random, 4 * MOST_OPS
    if name == "system":
        from tests.differential.system import as_a_system

        return as_a_system, MOST_OPS
    return {"hardware": (as_hardware, MOST_OPS), "prepare": (as_prepared, 2 * MOST_OPS)}[name]


def _seeds(first, wanted, most_ops):
    for seed in range(first, first + _MOST_SEEDS):
        features = random_kernel(seed, most_ops).features if wanted else ()
        if all(any(part in each for each in features) for part in wanted):
            yield seed


def _judged(mode, shrinks, seeds):
    judge, most_ops = _mode(mode)
    verdicts = judge([random_kernel(seed, most_ops) for seed in seeds])
    return [shrunk(each, judge) if shrinks and each.fails else each for each in verdicts]


def _reproducer(verdict):
    kernel = verdict.kernel
    notes = [f"seed {kernel.seed}: {verdict.fault.strip()}", f"options: {kernel.options}"]
    notes += [f"library: {each}" for each in (kernel.library or "").splitlines()]
    notes += [f"stalls: {kernel.stalls}"] * bool(kernel.stalls)
    return "".join(f"// {line}\n" for note in notes for line in note.splitlines()) + kernel.text


def _flags():
    parser = argparse.ArgumentParser("python -m tests.differential", description=__doc__)
    parser.add_argument("count", type=int)
    parser.add_argument("--first", type=int, default=0, metavar="SEED")
    parser.add_argument(
        "--feature", action="append", default=[], help="Skip the kernels that lack this feature."
    )
    parser.add_argument("-j", type=int, default=1, metavar="N", help="The number of processes.")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="Write reproducers there.")
    parser.add_argument("--shrink", action="store_true", help="It takes seconds for each.")
    parser.add_argument(
        "--mode",
        choices=["hardware", "prepare", "rewrites", "system"],
        default="hardware",
        help="All of --gaus-compile in Icarus, gaus-prepare alone, its rewrites at random, "
        "or AXI and the other ports.",
    )
    return parser.parse_args()


def main():
    flags, began = _flags(), time.monotonic()
    seeds = list(islice(_seeds(flags.first, flags.feature, _mode(flags.mode)[1]), flags.count))
    batches = [seeds[at : at + _BATCH] for at in range(0, len(seeds), _BATCH)]
    features, failures, excused = Counter(), defaultdict(list), defaultdict(list)
    with ProcessPoolExecutor(flags.j) as pool:
        for verdicts in pool.map(partial(_judged, flags.mode, flags.shrink), batches):
            for verdict in verdicts:
                features.update(verdict.kernel.features)
                if verdict.fault:
                    (failures if verdict.fails else excused)[verdict.kind].append(
                        verdict.kernel.seed
                    )
                if verdict.fails:
                    _report(verdict, flags.keep)
    print("Kernels with each feature:")
    print(*(f"{count:6} {name}" for name, count in sorted(features.items())), sep="\n")
    for title, kinds in (("Refused as foreseen", excused), ("Failed", failures)):
        print(f"{title}: {sum(map(len, kinds.values()))} of {len(seeds)}")
        for kind, found in kinds.items():
            print(f"{len(found):6} {kind}; seeds {' '.join(map(str, found))}")
    print(f"It took {time.monotonic() - began:.0f} s.")
    return bool(failures)


def _report(verdict, folder):
    text = _reproducer(verdict)
    if folder:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{verdict.kernel.seed}.mlir").write_text(text)
    print(text.partition("\n")[0] if folder else text, flush=True)


if __name__ == "__main__":
    sys.exit(main())
