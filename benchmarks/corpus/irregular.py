"""Kernels whose cycles depend on their data, with and without `dynamic`, on their authors' data.

python -m benchmarks.corpus.irregular cycles DYNAMATIC MACHSUITE [--only NAME...]
python -m benchmarks.corpus.irregular placed DYNAMATIC MACHSUITE --store STORE
"""

import argparse
import io
import math
import re
import subprocess
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np

import gaus_hls
from benchmarks.hardware.area import synthesized
from benchmarks.hardware.harness import around_kernel
from gaus_hls.characterize.measuring import Measurer
from gaus_pass.characterize.ecp5 import Ecp5

# The latencies that explain the IIs in Dynamatic's tables, each of which has one cycle of buffer.
_LIBRARY = """version = 1
[operators]
"arith.muli" = { latency = 4 }
"arith.mulf" = { latency = 4 }
"arith.addf" = { latency = 9 }
"arith.subf" = { latency = 9 }
"arith.cmpf" = { latency = 0 }
"""
_MACHSUITE = {
    "kmp/kmp": "kmp",
    "spmv/crs": "spmv",
    "bfs/bulk": "bfs",
    "bfs/queue": "bfs",
    "sort/merge": "ms_mergesort",
    "nw/nw": "needwun",
}
_CLOCK = 10
_SEEDS = 3  # of the placer, which are tried until one meets the clock
_C_TYPES = {"f": {4: "float", 8: "double"}, "i": {1: "char", 2: "short", 4: "int", 8: "long"}}


class Kernel(NamedTuple):
    name: str
    source: Path
    top: str
    include: Path
    #: What gcc needs for the suite's own program, in which `capture` stands for the kernel.
    program: Sequence[object]
    arguments: Sequence[object] = ()
    library: Path | None = None
    #: Dynamatic's cycles without speculation, and with it.
    published: Sequence[int] = ()
    #: The fields of the structs in its first argument, each of which is a memory.
    fields: int = 1

    def compiled(self, **options: Any) -> gaus_hls.CompiledDesign:
        options = {"library": self.library, **options}
        return gaus_hls.compile(self.source, top=self.top, includes=[self.include], **options)


def dynamatic(checkout: Path, scratch: Path) -> Iterator[Kernel]:
    (scratch / "dynamatic").mkdir()
    (scratch / "dynamatic/Integration.h").write_text(
        "#define CALL_KERNEL(kernel, ...) { __typeof__(kernel) capture; capture(__VA_ARGS__); }\n"
    )
    (library := scratch / "dynamatic.toml").write_text(_LIBRARY)
    for results in sorted(checkout.glob("integration-test/*/results.md")):
        name, cycles = results.parent.name, re.findall(r"(\d+) \(End", results.read_text())
        source = results.with_name(f"{name}.c")
        program = [source, "-I", scratch]
        yield Kernel(name, source, name, scratch, program, (), library, list(map(int, cycles)))


def machsuite(checkout: Path) -> Iterator[Kernel]:
    common = checkout / "common"
    for path, top in _MACHSUITE.items():
        folder = checkout / path
        program = [folder / "local_support.c", common / "support.c", common / "harness.c"]
        yield Kernel(
            path.replace("/", "_"),
            folder / f"{folder.parent.name}.c",
            top,
            common,
            [*program, "-I", common, f"-D{top}=capture"],
            [folder / "input.data", folder / "check.data"],
            fields=2 if top == "bfs" else 1,
        )


def captured(kernel: Kernel, design: gaus_hls.CompiledDesign, scratch: Path) -> list[Any]:
    """The arguments that the suite's own program passes."""
    ports = design._built.reference(design._plan).parameters[kernel.fields - 1 :]
    shapes = [[each or 1 for each in port.shape] for port in ports]
    shapes[0] += [kernel.fields] * (kernel.fields > 1)
    declared, lines = [], []
    for n, (port, shape) in enumerate(zip(ports, shapes, strict=True)):
        is_scalar, dtype = port.kind == "scalar", port.element.dtype
        declared.append(f"{_C_TYPES[dtype.kind][dtype.itemsize]} {'*' * (not is_scalar)}a{n}")
        lines.append(
            f"fwrite({'&' * is_scalar}a{n}, {dtype.itemsize}, {math.prod(shape)}, stdout);"
        )
    head = f"#include <stdio.h>\n#include <stdlib.h>\nvoid capture({', '.join(declared)})"
    (scratch / "capture.c").write_text(f"{head} {{ {' '.join(lines)} exit(0); }}\n")
    build = ["gcc", "-w", *kernel.program, scratch / "capture.c", "-o", scratch / "capture"]
    subprocess.run(list(map(str, build)), check=True)
    command = list(map(str, [scratch / "capture", *kernel.arguments]))
    given, arrays = io.BytesIO(subprocess.check_output(command)), []
    for port, shape in zip(ports, shapes, strict=True):
        data = given.read(port.element.dtype.itemsize * math.prod(shape))
        arrays.append(np.frombuffer(data, port.element.dtype).reshape(shape))
    return [*arrays[0].T, *arrays[1:]] if kernel.fields > 1 else arrays


def cycles(kernels: Sequence[Kernel], scratch: Path) -> None:
    print("| Kernel | Static | Dynamic | Dynamatic | Speculating |\n" + "| --- " * 5 + "|")
    rows = []
    for kernel in kernels:
        designs = [kernel.compiled(dynamic=each) for each in (False, True)]
        arguments = captured(kernel, designs[0], scratch)
        for each in designs:
            each.simulate(*arguments)
        rows.append([*(each.simulated_cycles or 0 for each in designs), *kernel.published])
        print(f"| {kernel.name} | {' | '.join(f'{each:,}' for each in rows[-1])} |", flush=True)
    for title, column, columns in (
        ("MachSuite, static", 0, 2),
        ("plain", 2, 4),
        ("speculating", 3, 4),
    ):
        if ratios := [row[1] / row[column] for row in rows if len(row) == columns]:
            print(f"dynamic / {title}: {geometric_mean(ratios):.2f}, at most {max(ratios):.2f}")


def placed(kernels: Sequence[Kernel], store: Path) -> None:
    print("| Kernel | LUTs and flip-flops, static | Dynamic | Routed, ns |\n" + "| --- " * 4 + "|")
    store.mkdir(parents=True, exist_ok=True)
    device, ratios = Ecp5(), []
    for kernel in kernels:
        designs = [
            kernel.compiled(dynamic=each, library="ecp5", cycle_time=_CLOCK)
            for each in (False, True)
        ]
        areas = [synthesized(each, device, store) for each in designs]
        before, after = (each["lut"] + each["ff"] for each in areas)
        circuit = around_kernel(designs[1].verilog, designs[1].top)
        periods: list[float] = []
        while len(periods) < _SEEDS and min(periods, default=math.inf) > _CLOCK:
            (folder := store / f"seed{len(periods) + 1}").mkdir(exist_ok=True)
            measurer = Measurer(Ecp5(seed=len(periods) + 1), folder, 1, None)
            periods.append(measurer.all(kernel.name, {0: circuit})[0].period)
        ratios.append(after / before)
        routed = ", ".join(f"{each:.2f}" for each in periods)
        print(f"| {kernel.name} | {before:,} | {after:,} | {routed} |", flush=True)
    print(f"dynamic / static: {geometric_mean(ratios):.2f}, at most {max(ratios):.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=("cycles", "placed"))
    parser.add_argument("dynamatic", type=Path, help="a checkout of EPFL-LAP/dynamatic")
    parser.add_argument("machsuite", type=Path, help="a checkout of breagen/MachSuite")
    parser.add_argument("--only", nargs="+", metavar="NAME")
    parser.add_argument("--store", type=Path, default=Path("build/placed"))
    flags = parser.parse_args()
    warnings.simplefilter("ignore")  # about the pragmas of another tool
    with TemporaryDirectory() as name:
        scratch = Path(name)
        every = [*dynamatic(flags.dynamatic, scratch), *machsuite(flags.machsuite)]
        kernels = [each for each in every if not flags.only or each.name in flags.only]
        if flags.task == "cycles":
            cycles(kernels, scratch)
        else:
            placed(kernels, flags.store)


if __name__ == "__main__":
    main()
