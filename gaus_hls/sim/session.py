"""One simulation, from the text of a kernel to the verdict."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple, cast

from gaus_hls.codegen.functions import FunctionHardware
from gaus_hls.interfaces.axi.drivers import driver_class
from gaus_hls.passes.lower import run_lower
from gaus_hls.passes.prepare import run_prepare
from gaus_hls.sim import simulators
from gaus_hls.sim.axi.board import Board, BoardSettings, opened
from gaus_hls.sim.axi.calls import BoardCaller
from gaus_hls.sim.banks import BankLayout, layouts_of
from gaus_hls.sim.bench import BENCH, Bench, BenchSettings, Outputs
from gaus_hls.sim.comparison import compare
from gaus_hls.sim.data import Stimulus, choose_data
from gaus_hls.sim.originals import Original
from gaus_hls.sim.reference.protocol import Reference, Words
from gaus_hls.sim.signals import cleaning_up
from gaus_pass.mlir import Diagnostic, IRError, PassContext, ir
from gaus_pass.mlir.adapter.protocol import adapters_by_name
from gaus_pass.mlir.bindings import Location, Operation
from gaus_pass.mlir.design.reporting import Reports
from gaus_pass.mlir.export.verilog import export_verilog
from gaus_pass.mlir.ir.advice import refuse_llvm_functions
from gaus_pass.mlir.passes.definition import PassRun
from gaus_pass.mlir.passes.schedule import run_schedule
from gaus_pass.model.errors import GausError
from gaus_pass.options import Options, Rewriting
from gaus_pass.solver.budget import Progress
from gaus_pass.support.spelling import did_you_mean

HANDSHAKE_CYCLES = 2  # that a run may take beyond `gaus.cycles`
_HEARD = ("START", "DONE", "STALLS", "FAULT", "END")


class _LongRunError(Exception):
    """The run has become so long that another simulator is faster, even from the start."""


@dataclass(frozen=True, kw_only=True)
class Plan:
    options: Options
    #: With None, `gaus-prepare` does not run.
    rewriting: Rewriting | None = field(default_factory=Rewriting)
    top: str | None = None
    data: Mapping[int, Words] = field(default_factory=dict)
    seed: int = 0
    runs: int = 2
    stalls: int = 0
    most_cycles: int = 100_000_000
    simulator: str | None = None
    #: Verilog files with the external modules.
    sources: Sequence[Path] = ()
    has_waveform: bool = False
    #: For inexact words. With None, the reference states it.
    tolerance: float | None = None
    original: Original | None = None


class Stalled(NamedTuple):
    """The cycles that a loop or a function lost in the longest run."""

    place: Location
    cause: str
    cycles: int


class SimVerdict(NamedTuple):
    top: str
    simulator: str
    #: Of each run; but of a pipelined function only of the first, as the others wait their turn.
    cycles: list[int]
    promised: int | None
    #: The mean cycles from one end to the next, if there are three or more.
    interval: int | None
    data: Stimulus
    outputs: list[Outputs]
    #: What is wrong with the hardware, if anything is.
    fault: str | None
    #: The largest among the inexact words, if there are any.
    error: float | None
    tolerance: float
    stalls: Sequence[Stalled] = ()


class BuiltKernel(NamedTuple):
    """`function` is the kernel as it was written, in the module `original`."""

    original: Any
    function: Operation
    is_prepared: bool
    hardware: FunctionHardware
    layouts: list[BankLayout]
    verilog: str
    verilog_name: str

    def reference(self, plan: Plan) -> Reference:
        from gaus_hls.sim.reference.native import NativeReference  # LLVM takes a while to load.

        library, names = self.hardware.library, {e.name for e in ir.walk(self.original.operation)}
        is_all = plan.rewriting is not None and plan.rewriting.reassociate
        reference = NativeReference(
            self.function,
            index_bits=library.index_bits,
            stream_roles={name: role for name in names if (role := library.stream_role(name))},
            regrouped="none" if not self.is_prepared else "all" if is_all else "marked",
            # An unrolled loop takes many iterations in a cycle.
            most_iterations=min(plan.most_cycles + 1024 * (self.hardware.cycles or 0), 2**62),
        )
        return plan.original(reference) if plan.original else reference


def simulate(
    parse: Callable[[], Any],
    plan: Plan,
    folder: Path | None,
    diagnostics: list[Diagnostic],
    reports: Reports | None = None,
    progress: Progress | None = None,
) -> SimVerdict:
    simulators.choose(plan.simulator)
    built = build(parse, plan, diagnostics, reports, progress, has_probes=True)
    return run(built, plan, folder, progress)


def build(
    parse: Callable[[], Any],
    plan: Plan,
    diagnostics: list[Diagnostic],
    reports: Reports | None = None,
    progress: Progress | None = None,
    *,
    has_probes: bool = False,
) -> BuiltKernel:
    """`parse` gives the module, anew each time: the sequential run is of the kernel as written."""
    original, module = parse(), parse()
    refuse_llvm_functions(module.operation)
    function = _top(original.operation, plan.top)
    name = ir.string(function, "sym_name") or ""
    ir.remove(_top(module.operation, name), "sym_visibility")

    def run_of(extra: Mapping[type, Any]) -> PassRun:
        context = PassContext(plan.options, extra)
        context.diagnostics = diagnostics
        return PassRun(
            [module.operation], adapters_by_name(), context, reports or Reports(), progress
        )

    is_scheduled = "gaus.length" in function.attributes  # Such a kernel keeps its schedule.
    if prepares := not is_scheduled and plan.rewriting is not None:
        run_prepare(run_of({Rewriting: plan.rewriting}))
    if not is_scheduled:
        run_schedule(run_of({}))
    scheduled = _top(module.operation, name)
    layouts = layouts_of(scheduled)
    hardware = cast(FunctionHardware, run_lower(run_of({}), has_probes=has_probes)[name])
    verilog, legal = export_verilog(module), _verilog_name(module.operation, name)
    return BuiltKernel(original, function, prepares, hardware, layouts, verilog, legal)


def run(
    built: BuiltKernel, plan: Plan, folder: Path | None, progress: Progress | None = None
) -> SimVerdict:
    _, function, _, hardware, layouts, verilog, legal = built
    if legal == BENCH:
        raise GausError(f"the bench is called '{BENCH}', so the kernel needs another name")
    _check_externals(hardware, plan)
    reference, promised = built.reference(plan), hardware.cycles
    data = choose_data(function, reference, plan.data, plan.seed, plan.runs)
    tolerance = reference.tolerance if plan.tolerance is None else plan.tolerance
    if hardware.placement:
        return _run_on_a_board(built, plan, data, tolerance, folder, progress)
    limit = plan.most_cycles if promised is None or plan.stalls else 2 * promised + 100
    limit += hardware.ii or 0
    settings = BenchSettings(
        most_cycles=limit,
        stalls=plan.stalls,
        seed=plan.seed,
        has_waveform=plan.has_waveform,
        late_writes=hardware.late_writes,
        overlaps=hardware.overlap is not None,
        probes=list(hardware.module.probes),
    )
    length = promised or max(each.iterations for each in data.outcomes)
    choose = partial(simulators.choose, plan.simulator, lines=verilog.count("\n"))
    simulator = choose(length * plan.runs)
    log: dict[str, list[str]] = {word: [] for word in _HEARD}

    def hear(line: str) -> None:
        word, _, rest = line.partition(" ")
        if word == "CYCLE" and simulator == "icarus" != choose(int(rest) * plan.runs):
            raise _LongRunError
        if word == "CYCLE" and progress:
            share = min(int(rest) / (promised or limit), 1)
            progress("simulate", (len(log["DONE"]) + share) / plan.runs)
        log.get(word, []).append(rest)

    named = zip(hardware.ports_by_position, hardware.module.ports, strict=True)
    ports = {name: (signal.width, is_output) for name, (_, signal, is_output) in named}
    with cleaning_up(), _folder(folder) as place:
        (place / "kernel.sv").write_text(verilog)
        bench = Bench(ports, data, place)
        bench.write(legal, layouts, settings)
        sources = [place / "kernel.sv", place / "bench.sv", *plan.sources]
        try:
            simulators.simulate(simulator, place, sources, plan.has_waveform, hear)
        except _LongRunError:
            log, simulator = {word: [] for word in log}, "verilator"
            simulators.simulate(simulator, place, sources, plan.has_waveform, hear)
        faults = log["FAULT"] + ["the simulation ended early"] * (not log["END"])
        outputs = [] if faults else bench.outputs()
    fault, error = (faults[0], None) if faults else compare(outputs, data, tolerance)
    ends = list(map(int, log["DONE"]))
    cycles = [end - int(start) for start, end in zip(log["START"], ends, strict=False)]
    cycles = cycles[:1] if hardware.ii or hardware.overlap else cycles
    interval = round((ends[-1] - ends[0]) / (len(ends) - 1)) if len(ends) > 2 else None
    is_promised = promised is not None and not (fault or plan.stalls)
    if is_promised and max(cycles) > (promised or 0) + HANDSHAKE_CYCLES:
        fault = f"it takes {max(cycles):,} cycles, but its schedule promises {promised:,}"
    name = ir.string(function, "sym_name") or ""
    counts = log["STALLS"][cycles.index(max(cycles))].split() if cycles else []
    stalls = _stalls(hardware, list(map(int, counts)))
    return SimVerdict(
        name, simulator, cycles, promised, interval, data, outputs, fault, error, tolerance, stalls
    )


@contextmanager
def board_for(built: BuiltKernel, plan: Plan, folder: Path | None = None) -> Iterator[Board]:
    _check_externals(built.hardware, plan)
    simulator = simulators.choose(plan.simulator)
    simulators.check_for_cocotb(simulator)
    limits = plan.stalls, plan.seed, plan.most_cycles, plan.sources, plan.has_waveform
    module, settings = built.hardware.module, BoardSettings(simulator, *limits)
    with (
        cleaning_up(),
        opened(module, built.verilog_name, built.verilog, folder, settings) as board,
    ):
        yield board


def _run_on_a_board(
    built: BuiltKernel,
    plan: Plan,
    data: Stimulus,
    tolerance: float,
    folder: Path | None,
    progress: Progress | None,
) -> SimVerdict:
    hardware, records, fault, error = built.hardware, [], None, None
    assert hardware.placement
    driver = driver_class(hardware.module.name, hardware.registers)
    if hardware.cycles is not None:  # Even if each cycle fetched a word, and the bus were slow.
        words = hardware.cycles + sum(each.size for each in data.calls[0]) + 100
        plan = replace(plan, most_cycles=min(plan.most_cycles, 5000 * words // (100 - plan.stalls)))
    with board_for(built, plan, folder) as board:
        try:
            caller = BoardCaller(
                board, driver, hardware.placement.arguments, list(hardware.module.probes)
            )
            for number in range(plan.runs):
                records.append(caller.call(data, number, hardware.ports_by_position))
                if progress:
                    progress("simulate", len(records) / plan.runs)
        except GausError as failure:
            fault = str(failure)
    outputs, cycles = [e.outputs for e in records] * (not fault), [e.cycles for e in records]
    fault, error = (fault, None) if fault else compare(outputs, data, tolerance)
    stalls = _stalls(hardware, records[cycles.index(max(cycles))].stalls) if cycles else []
    name, simulator = hardware.module.name, simulators.choose(plan.simulator)
    # A call starts when the one before has ended.
    interval = round(sum(cycles) / len(cycles)) if len(cycles) > 2 else None
    return SimVerdict(
        name,
        simulator,
        cycles,
        hardware.cycles,
        interval,
        data,
        outputs,
        fault,
        error,
        tolerance,
        stalls,
    )


def _stalls(hardware: FunctionHardware, counts: Sequence[int]) -> list[Stalled]:
    """A loop that is built more than once counts as one."""
    total, places = Counter[tuple[str, str]](), {str(e.place): e.place for e in hardware.stalls}
    for each, count in zip(hardware.stalls, counts, strict=False):
        total[str(each.place), each.cause] += each.cycles * count
    return [Stalled(places[place], cause, n) for (place, cause), n in total.most_common() if n]


@contextmanager
def _folder(kept: Path | None) -> Iterator[Path]:
    if kept is None:
        with TemporaryDirectory(prefix="gaus-sim-") as name:
            yield Path(name)
    else:
        yield kept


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
    return ir.string(op, "verilogName") or name


def _check_externals(hardware: FunctionHardware, plan: Plan) -> None:
    names = sorted({each.module.name for each in hardware.module.kept})
    if names and not plan.sources:
        raise GausError(
            f"the hardware needs the external module {', '.join(names)}; give it with --verilog"
        )
