"""One simulation, from the text of a kernel to the verdict."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, cast

from numpy.typing import NDArray

from dialect_adapters.software.building.functions import FunctionHardware
from gaus_hls.sim import simulators
from gaus_hls.sim.bench import BENCH, Bench, Settings
from gaus_hls.sim.comparison import first_difference
from gaus_hls.sim.data import Expectation, expect
from gaus_pass.mlir import Diagnostic, IRError, PassContext, ir
from gaus_pass.mlir.adapter.protocol import adapters_by_name
from gaus_pass.mlir.bindings import Operation
from gaus_pass.mlir.design.reporting import Reports
from gaus_pass.mlir.export.verilog import export_verilog
from gaus_pass.mlir.passes.definition import PassRun
from gaus_pass.mlir.passes.lower import run_lower
from gaus_pass.mlir.passes.prepare import run_prepare
from gaus_pass.mlir.passes.schedule import run_schedule
from gaus_pass.model.errors import GausError
from gaus_pass.options import Options, Unrolling
from gaus_pass.solver.budget import Progress
from gaus_pass.support.spelling import did_you_mean

HANDSHAKE_CYCLES = 2  # that a run may take beyond `gaus.cycles`


@dataclass(frozen=True, kw_only=True)
class Plan:
    options: Options
    #: The factor for `gaus-prepare`. With None, that pass does not run.
    unroll: int | None = 1
    top: str | None = None
    data: Mapping[int, NDArray[Any]] = field(default_factory=dict)
    seed: int = 0
    runs: int = 2
    stalls: int = 0
    most_cycles: int = 100_000_000
    simulator: str | None = None
    #: Verilog files with the external modules.
    sources: Sequence[Path] = ()
    has_waveform: bool = False


class Verdict(NamedTuple):
    top: str
    simulator: str
    cycles: list[int]
    promised: int | None
    expected: Expectation
    bench: Bench
    #: What is wrong with the hardware, if anything is.
    fault: str | None


def simulate(
    parse: Callable[[], Any],
    plan: Plan,
    folder: Path,
    diagnostics: list[Diagnostic],
    reports: Reports | None = None,
    progress: Progress | None = None,
) -> Verdict:
    """`parse` gives the module, anew each time: the sequential run is of the kernel as written."""
    simulators.choose(plan.simulator)
    original, module = parse(), parse()
    function = _top(original.operation, plan.top)
    name = ir.string(function, "sym_name") or ""
    ir.remove(_top(module.operation, name), "sym_visibility")

    def run_of(extra: Mapping[type, Any]) -> PassRun:
        context = PassContext(plan.options, extra)
        context.diagnostics = diagnostics
        return PassRun(
            [module.operation], adapters_by_name(), context, reports or Reports(), progress
        )

    if "gaus.length" not in function.attributes:  # A kernel that has a schedule keeps it.
        if plan.unroll is not None:
            run_prepare(run_of({Unrolling: Unrolling(unroll=plan.unroll)}))
        run_schedule(run_of({}))
    hardware = cast(FunctionHardware, run_lower(run_of({}))[name])
    context = PassContext(plan.options)
    context.kernels = set(ir.children(original.operation))
    expected = expect(function, context, plan.data, plan.seed, plan.runs, plan.most_cycles)
    (folder / "kernel.sv").write_text(export_verilog(module))
    bench, promised = Bench(hardware, expected, folder), hardware.cycles
    limit = plan.most_cycles if promised is None or plan.stalls else 2 * promised + 100
    settings = Settings(
        most_cycles=limit, stalls=plan.stalls, seed=plan.seed, has_waveform=plan.has_waveform
    )
    bench.write(_verilog_name(module.operation, name), settings)
    simulator = simulators.choose(plan.simulator, (promised or 0) * plan.runs)
    cycles, faults = list[int](), list[str]()

    def hear(line: str) -> None:
        word, _, rest = line.partition(" ")
        if word == "CYCLE" and progress:
            share = min(int(rest) / (promised or limit), 1)
            progress("simulate", (len(cycles) + share) / plan.runs)
        cycles.extend([int(rest)] if word == "DONE" else ())
        faults.extend([rest] if word == "FAULT" else ())

    _check_externals(hardware, plan)
    sources = [folder / "kernel.sv", folder / "bench.sv", *plan.sources]
    simulators.simulate(simulator, folder, sources, plan.has_waveform, hear)
    faults += ["the simulation ended early"] * (len(cycles) < plan.runs)
    fault = faults[0] if faults else first_difference(bench, expected)
    is_late = (
        promised is not None
        and not plan.stalls
        and max(cycles, default=0) > promised + HANDSHAKE_CYCLES
    )
    if fault is None and is_late:
        fault = f"it takes {max(cycles):,} cycles, but its schedule promises {promised:,}"
    return Verdict(name, simulator, cycles, promised, expected, bench, fault)


def _top(module: Operation, asked: str | None) -> Operation:
    ops = [op for op in ir.children(module) if op.name == "func.func" and ir.blocks(op)]
    functions = {ir.string(op, "sym_name") or "": op for op in ops}
    if asked is not None:
        if (name := asked.removeprefix("@")) not in functions and asked not in functions:
            raise GausError(f"there is no function '{asked}'{did_you_mean(name, list(functions))}")
        return functions.get(asked) or functions[name]
    called = {ir.string(op, "callee") for op in ir.walk(module) if op.name == "func.call"}
    tops = [name for name in functions if name not in called] or list(functions)
    if len(tops) != 1:
        choice = f"choose among {', '.join(tops)} with --top" if tops else "this module has none"
        raise IRError(module, f"one func.func is simulated; {choice}")
    return functions[tops[0]]


def _verilog_name(module: Operation, name: str) -> str:
    """The exporter has made it a legal identifier."""
    op = next(
        e for e in ir.children(module) if e.name == "hw.module" and ir.string(e, "sym_name") == name
    )
    if (legal := ir.string(op, "verilogName") or name) == BENCH:
        raise GausError(f"the bench is called '{BENCH}', so the kernel needs another name")
    return legal


def _check_externals(hardware: FunctionHardware, plan: Plan) -> None:
    names = sorted({each.module.name for each in hardware.module.kept})
    if names and not plan.sources:
        raise GausError(
            f"the hardware needs the external module {', '.join(names)}; give it with --verilog"
        )
