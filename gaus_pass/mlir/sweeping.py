"""Sweeps over MLIR. Each point parses the text for itself, so it can run in any process."""

from collections import Counter
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import fields, replace
from functools import partial
from threading import Lock
from typing import Any

from gaus_pass.design.sweep import Axes, Sweep, SweepPoint, peak_units, run_sweep
from gaus_pass.mlir import ir
from gaus_pass.mlir.adapter.protocol import PassContext, adapters_by_name
from gaus_pass.mlir.bindings import Operation, circt_context, entered, ir_of
from gaus_pass.mlir.design.evaluation import Kernel
from gaus_pass.mlir.ir.advice import refuse_llvm_functions
from gaus_pass.mlir.ir.diagnostics import diagnostic_of
from gaus_pass.mlir.ir.source import Source
from gaus_pass.mlir.library import Library, Operator
from gaus_pass.mlir.passes.definition import PassRun
from gaus_pass.mlir.passes.registry import load_pass
from gaus_pass.mlir.passes.schedule import run_schedule
from gaus_pass.model.errors import GausError, ProblemError
from gaus_pass.model.schedule import Solution
from gaus_pass.options import AREA_FIGURES, Options, Rewriting, UnrolledOptions

# `entered` changes settings of the whole process.
_BINDINGS_LOCK = Lock()


def sweep(
    text: str | bytes,
    vary: Axes,
    options: Options | None = None,
    *,
    executor: Executor | None = None,
    allow_unregistered: bool = False,
) -> Sweep:
    """Runs `gaus-schedule` on the module in `text` for each combination of the values in `vary`.

    Its keys are `ii`, `max_latency`, `cycle_time`, `units.NAME`, `pool.NAME`, `unroll` and
    `budget.NAME`. With the last two, `gaus-prepare` runs first, and with a budget the whole flow.
    """
    source = Source("<input>", text.encode() if isinstance(text, str) else text)
    return sweep_source(source, vary, options or Options(), executor, allow_unregistered)


def sweep_source(
    source: Source, vary: Axes, options: Options, executor: Executor | None, unregistered: bool
) -> Sweep:
    """Text that does not parse is an error of the sweep, and not of each point."""
    source = replace(source.lowered(unregistered), is_whole_file=False)  # A worker may not see it.
    with _parsed(source, unregistered) as module:
        refuse_llvm_functions(module)
    return run_sweep(partial(_measure, source, unregistered), vary, options, executor)


def _measure(source: Source, unregistered: bool, options: Options) -> SweepPoint:
    with _parsed(source, unregistered) as module:
        if isinstance(options, UnrolledOptions):
            if options.budget:
                return _built(module, options)
            _run("gaus-prepare", module, options)
        context = PassContext(options)
        kernels = run_schedule(PassRun([module], adapters_by_name(), context))
        kernels = [kernel for kernel in kernels if kernel.regions]
        if not kernels:
            raise ProblemError(f"{source.path} holds nothing to schedule")
        found = [region.schedule for kernel in kernels for region in kernel.regions]
        return SweepPoint(
            options,
            ii=max((schedule.ii for schedule in found if schedule.ii), default=None),
            cycles=max(kernel.cycles(by_ii=False) for kernel in kernels),
            cost=sum(schedule.cost for schedule in found if isinstance(schedule, Solution)),
            units=dict(sum(map(_units, kernels), Counter())),
            cycle_time=context.options.cycle_time,
            luts=sum(_luts(each, context.library) for each in kernels)
            if context.library.is_measured
            else None,
        )


def _run(name: str, module: Operation, options: UnrolledOptions) -> Any:
    asked = Rewriting(**{each.name: getattr(options, each.name) for each in fields(Rewriting)})
    context = PassContext(options, {Rewriting: asked})
    return load_pass(name).run(PassRun([module], adapters_by_name(), context))


def _built(module: Operation, options: UnrolledOptions) -> SweepPoint:
    """As by `--gaus-compile`. Kernels that nothing calls lie side by side."""
    flow = replace(options, flatten=True, exclusive=True, dynamic=True)
    *_, built = (_run(f"gaus-{each}", module, flow) for each in ("prepare", "schedule", "lower"))
    if not (tops := [each for each in built.values() if not each.is_called]):
        raise ProblemError("a budget is for a func.func, and there is none")
    cycles, areas = [each.cycles for each in tops], [each.area.figures() for each in tops]
    area = {name: sum(each[name] for each in areas) for name in AREA_FIGURES}
    return SweepPoint(options, cycles=None if None in cycles else max(cycles), area=area)


def _units(kernel: Kernel) -> Counter[str]:
    """The regions of one kernel take turns with its units."""
    units = kernel.least_units()
    for region in kernel.regions:
        units |= Counter(peak_units(region.problem, region.schedule))
    return units


def _luts(kernel: Kernel, library: Library) -> int:
    """Of its operators alone. A unit that takes cycles counts as often as it is in use at once."""
    total, largest = 0, Counter[str]()
    for region in kernel.regions:
        for op in (each for each in region.operations if each is not None and len(each.operands)):
            typed = (
                op.operands[0]
                if op.name.endswith(("cmp", "cmpf", "cmpi")) or not len(op.results)
                else op.results[0]
            )
            luts = library.area(op.name, ir.type_text(typed.type)).get("lut", 0)
            operator = library.operator(op, Operator())
            if region.shares_units and operator.unit and operator.latency:
                largest |= Counter({operator.unit.name: luts})
            else:
                total += luts
    return total + sum(largest[name] * count for name, count in _units(kernel).items())


@contextmanager
def _parsed(source: Source, unregistered: bool) -> Iterator[Operation]:
    """The module. Errors leave as text with their place, since IR cannot leave its process."""
    with _BINDINGS_LOCK:
        context = circt_context(source.mlir)
        context.allow_unregistered_dialects = unregistered
        with entered(context):
            for each in source.diagnostics(context):
                if each.severity == "error":
                    raise ProblemError(f"{source.place(each.location)}: {each.message}")
            try:
                yield source.parse(context).operation
            except ir_of(context).MLIRError as error:
                first = error.error_diagnostics[0]
                raise ProblemError(f"{source.place(first.location)}: {first.message}") from None
            except GausError as error:
                if (diagnostic := diagnostic_of(error)) is None:
                    raise
                kind = ProblemError if isinstance(error, ProblemError) else type(error)
                raise kind(f"{source.place(diagnostic.location)}: {error}") from None
