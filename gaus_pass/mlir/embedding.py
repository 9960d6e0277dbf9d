"""Runs the passes on a caller's live IR, with the caller's own bindings."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from gaus_pass.mlir.adapter.protocol import Adapter, PassContext, adapters_by_name
from gaus_pass.mlir.adapter.region import Region
from gaus_pass.mlir.bindings import Operation, entered, ir_of
from gaus_pass.mlir.design.reporting import Reports
from gaus_pass.mlir.ir.diagnostics import Diagnostic, IRError, diagnostic_of
from gaus_pass.mlir.ir.op_map import OpMap
from gaus_pass.mlir.passes.apply import option_classes, run_apply
from gaus_pass.mlir.passes.definition import PassRun
from gaus_pass.mlir.passes.pass_options import keyword_options
from gaus_pass.mlir.passes.registry import load_pass
from gaus_pass.model.errors import GausError
from gaus_pass.options import Options, Rewriting
from gaus_pass.solver.budget import Progress


@dataclass(frozen=True)
class PassResult:
    """The regions of a module, inner ones first, and the warnings and remarks about them.

    `summary` is the table that the option of that name asks for.
    """

    regions: tuple[Region, ...]
    diagnostics: tuple[Diagnostic, ...]
    summary: str = ""

    @cached_property
    def starts(self) -> Mapping[Operation, int]:
        """The start cycle of every scheduled op, within its region."""
        return OpMap(pair for region in self.regions for pair in region.starts.items())


def prepare(
    module: Operation,
    options: Options | None = None,
    *,
    adapters: Iterable[Adapter] = (),
    unroll: int = 1,
    rewrites: str | None = None,
    budget: str | None = None,
    reassociate: bool = False,
) -> tuple[Diagnostic, ...]:
    """Runs `gaus-prepare`, in place. A failure changes nothing."""
    rewriting = Rewriting(unroll=unroll, rewrites=rewrites, budget=budget, reassociate=reassociate)
    context = PassContext(options or Options(), {Rewriting: rewriting})
    _run("gaus-prepare", module, adapters, context)
    return tuple(context.diagnostics)


def schedule(
    module: Operation,
    options: Options | None = None,
    *,
    adapters: Iterable[Adapter] = (),
    progress: Progress | None = None,
) -> PassResult:
    """Runs `gaus-schedule` on a module or any other op, in place. A failure changes nothing."""
    context, reports = PassContext(options or Options()), Reports(write_at_once=True)
    reports.prepare(context.options)
    _run("gaus-schedule", module, adapters, context, reports, progress)
    return replace(_result(context), summary=reports.take_summary())


def verify(
    module: Operation, options: Options | None = None, *, adapters: Iterable[Adapter] = ()
) -> PassResult:
    """Runs `gaus-verify`, and returns the schedules that the IR carries."""
    context = PassContext(options or Options())
    _run("gaus-verify", module, adapters, context)
    return _result(context)


def apply(
    module: Operation,
    options: Options | None = None,
    *,
    adapters: Iterable[Adapter] = (),
    **apply_options: Any,
) -> tuple[Diagnostic, ...]:
    """Runs `gaus-apply`, in place. `apply_options` are those that adapters add to that pass."""
    by_name = adapters_by_name(adapters)
    values = keyword_options(option_classes(by_name), apply_options)
    context = PassContext(options or Options(), values)
    with entered(module.context):
        run_apply(PassRun([module.operation], by_name, context))
        try:
            module.operation.verify()
        except ir_of(module).MLIRError as error:
            raise IRError(module.operation, f"gaus-apply left invalid IR: {error}") from error
    return tuple(context.diagnostics)


def lower(
    module: Operation, options: Options | None = None, *, adapters: Iterable[Adapter] = ()
) -> tuple[Diagnostic, ...]:
    """Runs `gaus-lower`, in place. A failure changes nothing."""
    context, reports = PassContext(options or Options()), Reports(write_at_once=True)
    reports.prepare(context.options)
    _run("gaus-lower", module, adapters, context, reports)
    return tuple(context.diagnostics)


class SchedulePass:
    """`gaus-schedule` as a member of a `PassManager`; see `add_to_pass_manager`."""

    def __init__(self, options: Options | None, adapters: Iterable[Adapter]) -> None:
        self._options = options
        self._adapters = tuple(adapters)
        self._outcome: PassResult | BaseException = GausError("the pass has not run yet")

    def result(self) -> PassResult:
        """The result of the latest run. If that failed, raises its error."""
        if isinstance(self._outcome, BaseException):
            raise self._outcome
        return self._outcome

    def _run(self, op: Operation, running: Any) -> None:
        try:
            self._outcome = schedule(op, self._options, adapters=self._adapters)
        # An exception that unwinds through MLIR's C++ ends the process.
        except BaseException as error:
            self._outcome = error
            diagnostic = diagnostic_of(error) if isinstance(error, GausError) else None
            (diagnostic or op).location.emit_error(str(error) or repr(error))
            running.signal_pass_failure()


def add_to_pass_manager(
    manager: Any, options: Options | None = None, *, adapters: Iterable[Adapter] = ()
) -> SchedulePass:
    """Appends `gaus-schedule` to `manager`. Ask the returned pass for its result or its error."""
    added = SchedulePass(options, adapters)
    try:
        manager.add(added._run, "GausSchedule", "gaus-schedule")
    except TypeError as error:
        message = "these bindings cannot run Python passes; call schedule() between two pipelines"
        raise GausError(message) from error
    return added


def _run(name: str, module: Operation, adapters: Iterable[Adapter], *state: Any) -> None:
    with entered(module.context):
        load_pass(name).run(PassRun([module.operation], adapters_by_name(adapters), *state))


def _result(context: PassContext) -> PassResult:
    return PassResult(tuple(context.regions.values()), tuple(context.diagnostics))
