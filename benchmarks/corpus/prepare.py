"""Prepares the kernels of the corpus, and checks each result against the original in native code.

python -m benchmarks.corpus.prepare CORPUS polybench|frontends
"""

import argparse
import csv
import gzip
import re
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import geometric_mean

from benchmarks.corpus.frontends import run_passes, top_cycles
from benchmarks.corpus.native import Program

_LOOP = re.compile(r"affine\.for (%\w+) = (.*?) to (.*?) \{")


def innermost_iterations(text: str) -> int:
    """How often the bodies of the innermost loops run, counted by running the kernel."""
    lines = run_passes(text, [], "").splitlines()
    loops = [
        (i, len(line) - len(line.lstrip())) for i, line in enumerate(lines) if _LOOP.search(line)
    ]
    for (position, indent), (_, following) in zip(loops, [*loops[1:], (0, 0)], strict=True):
        if following <= indent:
            lines[position] += """
              %before = memref.load %count[] : memref<i64>
              %one = arith.constant 1 : i64
              %after = arith.addi %before, %one : i64
              memref.store %after, %count[] : memref<i64>"""
    counting = re.sub(r"(func\.func @\w+\()", r"\1%count: memref<i64>, ", "\n".join(lines))
    program, name = Program(counting), top_function(text)
    count, *others = program.random_arguments(name, 0)
    count[()] = 0
    program.call(name, [count, *others])
    return int(count)


def top_function(text: str) -> str:
    called = re.findall(r"call @(\w+)", text)
    return str(next(n for n in re.findall(r"func\.func @(\w+)", text) if n not in called))


def _has_same_bits(original: str, prepared: str) -> bool:
    programs, name = (Program(original), Program(prepared)), top_function(original)
    one, other = (each.call(name, each.random_arguments(name, 1)) for each in programs)
    return one == other


def _kernels(corpus: Path, suite: str) -> Iterator[tuple[str, str, int]]:
    """The name and the text of each, and the figure that its cycles are divided by."""
    if suite == "polybench":
        for path in sorted(corpus.glob("kernels/*_16.mlir")):
            yield path.stem, path.read_text(), innermost_iterations(path.read_text())
        return
    with (corpus / "frontends.csv").open(newline="") as file:
        for row in csv.DictReader(file):
            packed = (corpus / f"frontends/{row['name']}.mlir.gz").read_bytes()
            yield row["name"], gzip.decompress(packed).decode(), int(row["vitis_cycles"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("suite", choices=("polybench", "frontends"))
    parser.add_argument("--only", nargs="+", default=[""], metavar="PREFIX")
    arguments = parser.parse_args()
    options = f"library={arguments.corpus / 'kernels/two-ports.toml'}"
    unit = "innermost iterations" if arguments.suite == "polybench" else "Vitis"
    print(f"| kernel | as given | prepared | {unit} | ratio | seconds to prepare |")
    print("| --- " * 6 + "|")
    ratios = []
    for name, text, reference in _kernels(arguments.corpus, arguments.suite):
        if not name.startswith(tuple(arguments.only)):
            continue
        began = time.perf_counter()
        prepared = run_passes(text, ["gaus-prepare"], options)
        seconds = time.perf_counter() - began
        before, after, again = (
            top_cycles(run_passes(source, [*first, "gaus-schedule", "gaus-verify"], options))
            for source, first in ((text, []), (prepared, []), (prepared, ["gaus-prepare"]))
        )
        ratios.append(after / reference)
        cells = f"{before:,} | {after:,} | {reference:,} | {ratios[-1]:.2f} | {seconds:.1f}"
        print(f"| {name} | {cells} |", flush=True)
        if not (before >= after == again and _has_same_bits(text, prepared)):
            sys.exit(
                f"{name} is slower, changes when prepared again ({again:,}), or gives other bits"
            )
    print(f"| geometric mean | | | | {geometric_mean(ratios):.2f} | |")


if __name__ == "__main__":
    main()
