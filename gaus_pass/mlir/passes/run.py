"""`gaus-schedule`, `gaus-verify` and `gaus-apply`: three uses of one extraction."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import cast

from gaus_pass.mlir import ir
from gaus_pass.mlir.adapter.protocol import PassContext
from gaus_pass.mlir.adapter.region import OPERATION_OUTPUTS, OWNER_OUTPUTS, Region
from gaus_pass.mlir.bindings import Operation
from gaus_pass.mlir.passes.extraction import Adapters, Design, Kernel, options_for
from gaus_pass.mlir.passes.reporting import Reports
from gaus_pass.mlir.passes.scheduling import schedule_design
from gaus_pass.mlir.passes.sharing import check_shares, read_shares, share_pool, write_shares
from gaus_pass.mlir.passes.spelling import did_you_mean
from gaus_pass.mlir.passes.suggestions import widen_suggestion
from gaus_pass.model.costs import length
from gaus_pass.model.errors import IllegalScheduleError, UnschedulableError
from gaus_pass.model.schedule import Schedule, Solution
from gaus_pass.model.verify import verify
from gaus_pass.options import unit_counts
from gaus_pass.solver.budget import Budget, Progress

_POOL_TIME = 0.4  # the share of the time limit that dividing the pool may take


def run_schedule(
    roots: Sequence[Operation],
    adapters: Adapters,
    context: PassContext,
    reports: Reports,
    progress: Progress | None = None,
) -> list[Kernel]:
    """Schedules every region below `roots`, and writes nothing until all have a schedule."""
    options = context.options
    budget = Budget(options.effort, options.time_limit, progress)
    design = Design(roots, adapters)
    try:
        shares = share_pool(design, context, budget.share(_POOL_TIME))
        units = {op: share.units for op, share in shares.items()}
        kernels = schedule_design(design, context, units, budget)
    except UnschedulableError as error:
        if error.suggestion:
            widen_suggestion(error, design, context, budget)
        raise
    _warn_of_unknown_units(roots, kernels, context)
    reports.add(context, {k.regions[-1]: shares[k.op] for k in kernels if k.op in shares}, budget)
    write_shares(design, shares)
    _remove_outputs(design, context.regions.values())
    for region in context.regions.values():
        region.write(cast(Solution, region.schedule))
    return kernels


def run_verify(
    roots: Sequence[Operation], adapters: Adapters, context: PassContext
) -> list[Kernel]:
    """Checks the schedules in the IR. Returns the kernels, inner ones first."""
    context.reads_schedules = True
    design = Design(roots, adapters)
    shares = read_shares(design)
    kernels = design.extract(context, partial(_read_verified, context=context), shares)
    for region in context.regions.values():
        _ = region.schedule
    check_shares(kernels, shares, context)
    return kernels


def run_apply(roots: Sequence[Operation], adapters: Adapters, context: PassContext) -> None:
    """Verifies all of `roots`, and then lets each adapter rewrite its ops."""
    # An op may be erased before its turn, so nothing is asked of it after the first rewrite.
    rewrites = [
        partial(rewrite, op, regions, context)
        for op, regions in run_verify(roots, adapters, context)
        if (rewrite := getattr(adapters[op.name], "apply", None))
    ]
    for rewrite in rewrites:
        rewrite()


def _warn_of_unknown_units(
    roots: Sequence[Operation], kernels: Sequence[Kernel], context: PassContext
) -> None:
    named = unit_counts(context.options.units) | unit_counts(context.options.pool)
    if named and roots:
        used = sorted(set[str]().union(*(kernel.least_units() for kernel in kernels)))
        for name in (name for name in named if name not in used):
            context.warn(roots[0], f"nothing uses the unit '{name}'{did_you_mean(name, used)}")


def _remove_outputs(design: Design, regions: Iterable[Region]) -> None:
    adapters = design.adapters.values()
    extra = {name for each in adapters for name in getattr(each, "output_attributes", ())}
    for tree in design.trees:
        for op in tree:
            # `gaus.cost` is also an input, on resource types, which have none of these.
            attributes = op.attributes
            if any(name in attributes for name in (*OPERATION_OUTPUTS, "gaus.length")):
                ir.remove(op, *OPERATION_OUTPUTS, *OWNER_OUTPUTS, *extra)
    for region in regions:
        ir.remove(region.owner, *OWNER_OUTPUTS, *extra)


def _read_verified(region: Region, context: PassContext) -> Schedule:
    options = options_for(region, context.options)
    schedule = region.read()
    verify(region.problem, schedule, cycle_time=options.cycle_time, max_latency=options.max_latency)
    if options.ii is not None and schedule.ii != options.ii:
        raise IllegalScheduleError(f"the schedule has II {schedule.ii}, not ii={options.ii}")
    stated, actual = ir.integer(region.owner, "gaus.length"), length(region.problem, schedule)
    if stated not in (None, actual):
        context.warn(region.owner, f"'gaus.length' is {stated}, but the schedule ends at {actual}")
    return schedule
