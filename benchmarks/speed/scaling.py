"""How `gaus-opt` scales on generated graphs, and whether it finds the II of planted loops.

python -m benchmarks.speed.scaling graphs
python -m benchmarks.speed.scaling loops
"""

import argparse
import tempfile
from itertools import product
from pathlib import Path

from benchmarks.corpus.generated import planted_loop, random_dag
from benchmarks.corpus.run import schedule_file, write_ssp


def scale_graphs(source: Path, sizes: list[int]) -> None:
    for size in sizes:
        write_ssp([random_dag(size, seed=0)], source)
        [result] = schedule_file(source, "objective=memory")
        print(f"{size:,} operations: {result.seconds:.1f} s, {result.megabytes:.0f} MB", flush=True)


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
    parser.add_argument("kind", choices=("graphs", "loops"))
    parser.add_argument("--sizes", type=int, nargs="+")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder) / "problem.mlir"
        if arguments.kind == "graphs":
            scale_graphs(source, arguments.sizes or [1_000, 10_000, 100_000, 1_000_000])
        else:
            solve_planted_loops(source, arguments.sizes or [100, 300, 1_000, 3_000])


if __name__ == "__main__":
    main()
