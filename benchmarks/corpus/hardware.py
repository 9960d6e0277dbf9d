"""Builds the kernels of the corpus, and simulates them beside native code or synthesizes them.

python -m benchmarks.corpus.hardware CORPUS simulate|synthesize [--only PREFIX...]
"""

import argparse
import gzip
import json
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.corpus.native import Program
from benchmarks.corpus.prepare import top_function
from gaus_hls.passes.flow import flow_options
from gaus_hls.sim.session import Plan, SimVerdict, simulate
from gaus_pass.mlir import bindings
from gaus_pass.mlir.ir.source import Source

_FRONTENDS = ("pom_gesummv", "hida_mvt", "stream_atax")
_CELLS = {"LUTs": "LUT4", "flip-flops": "TRELLIS_FF", "DSPs": "MULT18X18D", "block RAMs": "DP16KD"}


def simulated(text: str, options: str, prepares: bool, folder: Path) -> SimVerdict:
    """Exits unless the hardware gives the bits of native code, on time."""
    program, name = Program(text), top_function(text)
    arrays = program.random_arguments(name, seed=1)
    data = {position: each.copy() for position, each in enumerate(arrays)}
    parsed, rewriting = flow_options(options)
    plan = Plan(options=parsed, rewriting=rewriting if prepares else None, data=data, runs=1)
    source, context = Source("-", text.encode()), bindings.circt_context(text.encode())
    context.allow_unregistered_dialects = True
    with bindings.entered(context):
        verdict = simulate(lambda: source.parse(context), plan, folder, [])
    program.call(name, arrays)
    for position, array in enumerate(arrays):
        words = None if verdict.fault else verdict.outputs[0].get(f"arg{position}", array)
        if words is None or words.tobytes() != array.tobytes():
            sys.exit(f"{name}: {verdict.fault or f'argument {position} differs from native code'}")
    return verdict


def lint(verilog: Path) -> None:
    subprocess.run(["verilator", "--lint-only", verilog], check=True, stdout=subprocess.DEVNULL)
    subprocess.run(["iverilog", "-g2012", "-t", "null", verilog], check=True)


def synthesized(verilog: Path, top: str) -> Counter[str]:
    """The cells for an ECP5. A latch is an error."""
    report = verilog.with_suffix(".json")
    script = (
        f"read_verilog -sv {verilog}; hierarchy -top {top}; proc; select -assert-none t:$*latch*; "
        f"synth_ecp5 -top {top}; tee -q -o {report} stat -json"
    )
    subprocess.run(["yosys", "-q", "-p", script], check=True, stdout=subprocess.DEVNULL)
    cells = Counter[str](json.loads(report.read_text())["design"]["num_cells_by_type"])
    cells["LUT4"] += 2 * cells["CCU2C"]  # A cell of a carry chain takes two.
    return cells


def _kernels(corpus: Path, with_all: bool) -> Iterator[tuple[str, str]]:
    for path in sorted(corpus.glob("kernels/*.mlir" if with_all else "kernels/*_16.mlir")):
        yield path.stem, path.read_text()
    for name in _FRONTENDS if with_all else ():
        yield name, gzip.decompress((corpus / f"frontends/{name}.mlir.gz").read_bytes()).decode()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("task", choices=("simulate", "synthesize"))
    parser.add_argument("--only", nargs="+", default=[""], metavar="PREFIX")
    arguments = parser.parse_args()
    options = f"library={arguments.corpus / 'kernels/two-ports.toml'}"
    is_synthesis = arguments.task == "synthesize"
    columns = ["cycles", *_CELLS] if is_synthesis else ["plain", "promised", "prepared", "promised"]
    print(f"| kernel | {' | '.join(columns)} |\n{'| --- ' * (len(columns) + 1)}|")
    for name, text in _kernels(arguments.corpus, with_all=not is_synthesis):
        figures: list[int] = []
        for prepares in (
            (False, True)[is_synthesis:] if name.startswith(tuple(arguments.only)) else ()
        ):
            with TemporaryDirectory() as folder:
                verdict = simulated(text, options, prepares, Path(folder))
                lint(verilog := Path(folder, "kernel.sv"))
                cells = synthesized(verilog, verdict.top) if is_synthesis else None
            more = [cells[each] for each in _CELLS.values()] if cells else [verdict.promised or 0]
            figures += [*verdict.cycles, *more]
        if figures:
            print(f"| {name} | {' | '.join(f'{each:,}' for each in figures)} |", flush=True)


if __name__ == "__main__":
    main()
