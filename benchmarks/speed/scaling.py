"""How `gaus-opt` scales on generated graphs, and whether it finds the II of planted loops.

python -m benchmarks.speed.scaling graphs
python -m benchmarks.speed.scaling chains
python -m benchmarks.speed.scaling loops
"""

import argparse
import subprocess
import tempfile
import time
from itertools import product
from pathlib import Path

from benchmarks.corpus.run import GAUS_OPT, schedule_file, write_ssp
from tests.generated import planted_loop, random_dag


def scale_graphs(source: Path, sizes: list[int]) -> None:
    for size in sizes:
        write_ssp([random_dag(size, seed=0)], source)
        [result] = schedule_file(source, "objective=memory")
        usage = f"{result.seconds:.1f} s, {result.megabytes:.0f} MB"
        print(
            f"{size:,} operations: cost {result.cost:,}, bound {result.bound:,}, {usage}",
            flush=True,
        )


def scale_chains(source: Path, sizes: list[int]) -> None:
    """A chain of cheap operations under a clock that holds a tenth of it."""
    for size in sizes:
        lines = [f"%v{n + 1} = comb.xor %v{n}, %k : i8" for n in range(size)]
        header, footer = (
            "hw.module @f(in %v0: i8, in %k: i8, out o: i8) {",
            f"hw.output %v{size} : i8 }}",
        )
        source.write_text("\n".join((header, *lines, footer)))
        began = time.perf_counter()
        command = [GAUS_OPT, str(source), f"--gaus-schedule=cycle-time={size / 100}"]
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
        print(f"{size:,} operations: {time.perf_counter() - began:.1f} s", flush=True)


def solve_planted_loops(source: Path, sizes: list[int]) -> None:
    for size, recurrences in product(sizes, (0.05, 0.3)):
        loops = [planted_loop(size, seed, recurrences=recurrences) for seed in range(3)]
        write_ssp([problem for problem, _ in loops], source)
        results = schedule_file(source, "objective=latency")
        iis = ", ".join(f"{result.ii}/{ii}" for result, (_, ii) in zip(results, loops, strict=True))
        print(
            f"{size:,} operations, {recurrences} recurrences each: "
            f"II found/optimal {iis}; {results[0].seconds:.1f} s",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=("graphs", "chains", "loops"))
    parser.add_argument("--sizes", type=int, nargs="+")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder) / "problem.mlir"
        if arguments.kind == "graphs":
            scale_graphs(source, arguments.sizes or [1_000, 10_000, 100_000, 1_000_000])
        elif arguments.kind == "chains":
            scale_chains(source, arguments.sizes or [2_000, 20_000, 200_000])
        else:
            solve_planted_loops(source, arguments.sizes or [100, 300, 1_000, 3_000])


if __name__ == "__main__":
    main()
