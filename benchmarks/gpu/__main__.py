"""Checks the CUDA path, and times it against the CPU. Needs only torch, Triton, Numba and NumPy.

python -m benchmarks.gpu [--corpus CORPUS [NAME ...]]
"""

import argparse
import os
import sys
import traceback
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import torch

from benchmarks.corpus.suites import instances
from gaus_pass import OptionError, Options, Problem
from gaus_pass.solver.relax.devices import check_device
from tests.generated import datapath


def run_checks(device: str) -> int:
    """Returns the number that failed."""
    from tests.solver.relax.cuda_checks import checks

    failures = 0
    for name, check in checks(device):
        try:
            check()
            print(f"passed  {name}", flush=True)
        except Exception:
            failures += 1
            print(f"FAILED  {name}\n{traceback.format_exc()}", flush=True)
    return failures


def run_benchmark(name: str, problem: Problem, options: Options, device: str) -> Iterator[str]:
    from benchmarks.gpu import timing as gpu_timing

    yield f"\n{name}: {len(problem):,} operations"
    race = gpu_timing.Race(problem, options)
    target = race.run(race.on_cpu, options.effort)
    yield f"  CPU, 2 members: cost {target.cost:,} in {target.seconds:.3f} s"
    batch = race.on(device)
    for effort, result in race.chase(target.cost, batch):
        yield (
            f"  {device}, {batch.size} members, effort {effort:g}:"
            f" cost {result.cost:,} in {result.seconds:.3f} s"
        )
    if result.cost <= target.cost:
        yield f"  reached the CPU's cost {target.seconds / result.seconds:.3g} times as fast"
    else:
        yield "  did not reach the CPU's cost"
    seconds, moved = gpu_timing.step_traffic(race.program, batch)
    bandwidth = gpu_timing.copy_bandwidth(device)
    yield (
        f"  a step: {seconds * 1e6:,.1f} µs, at least {moved / 1e6:.3g} MB,"
        f" {moved / seconds / 1e9:.4g} GB/s,"
        f" {moved / seconds / bandwidth:.0%} of a large copy's {bandwidth / 1e9:.4g} GB/s"
    )
    small = gpu_timing.Race(datapath(len(problem) // 20 + 3), options)
    for each in (race.on_cpu, batch._replace(size=race.on_cpu.size)):
        for engine in (each.engine, "torch"):
            pair = each._replace(engine=engine)
            step, item = gpu_timing.time_model(small, race, pair, options.effort / 10)
            yield f"  {engine} on {each.device}: {step:.1e} s a step, and {item:.1e} s an item"


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="circuits of the corpus (default: div hyp)")
    add("--corpus", type=Path, help="without it, a graph is generated")
    add("--operations", type=int, default=100_000, help="of the generated graph")
    add("--effort", type=float, default=1.0, help="of the CPU's run")
    add("--device", default="cuda", help="cuda[:N], or cpu for Triton's slow interpreter")
    add("--only", choices=("checks", "benchmark"))
    return parser


def main(argv: list[str] | None = None) -> int:
    parser = _parser()
    arguments = parser.parse_args(argv)
    device = arguments.device
    if arguments.names and arguments.corpus is None:
        parser.error("names need --corpus")
    if device == "auto" or arguments.operations < 1:
        parser.error("--device must be cuda[:N] or cpu, and --operations at least 1")
    try:
        options = Options(objective="memory", effort=arguments.effort, device=device)
        check_device(device)
        loaders: dict[str, Callable[[], Problem]] = {
            "generated": partial(datapath, arguments.operations)
        }
        if arguments.corpus is not None:
            known = {each.name: each.load for each in instances(arguments.corpus, "memory")}
            loaders = {name: known[name] for name in arguments.names or ("div", "hyp")}
    except (OptionError, OSError) as error:
        parser.error(str(error))
    except KeyError as error:
        parser.error(f"the corpus has no {error}")
    if device == "cpu":
        os.environ["TRITON_INTERPRET"] = "1"  # read when Triton is imported
    print("Triton's interpreter" if device == "cpu" else torch.cuda.get_device_name(device))
    if arguments.only != "benchmark" and (failures := run_checks(device)):
        print(f"{failures} checks failed")
        return 1
    for name, load in loaders.items() if arguments.only != "checks" else ():
        for line in run_benchmark(name, load(), options, device):
            print(line, flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
