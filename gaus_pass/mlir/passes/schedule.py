"""`gaus-schedule`: solves every region, and writes the schedules as attributes."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import cast

from gaus_pass.mlir import ir
from gaus_pass.mlir.adapter.protocol import WritesAttributes
from gaus_pass.mlir.adapter.region import OPERATION_OUTPUTS, OWNER_OUTPUTS, Region
from gaus_pass.mlir.design.attributes import StatedAttributes
from gaus_pass.mlir.design.clocks import least_cycle_time
from gaus_pass.mlir.design.evaluation import Kernel
from gaus_pass.mlir.design.reading import Design
from gaus_pass.mlir.design.recording import record_options
from gaus_pass.mlir.design.scheduling import schedule_design
from gaus_pass.mlir.design.sharing import share_pool, write_shares
from gaus_pass.mlir.design.suggestions import widen_suggestion
from gaus_pass.mlir.passes.definition import Pass, PassRun
from gaus_pass.model.errors import UnschedulableError
from gaus_pass.model.schedule import Solution
from gaus_pass.options import LEAST, unit_counts
from gaus_pass.solver.budget import Budget
from gaus_pass.support.spelling import did_you_mean

_POOL_TIME = 0.4  # the share of the time limit that dividing the pool may take


def run_schedule(run: PassRun) -> list[Kernel]:
    """Schedules every region, and writes nothing until all have a schedule."""
    context = run.context
    budget = Budget(context.options.effort, context.options.time_limit, run.progress)
    stated = StatedAttributes(run.roots, run.adapters)
    context.diagnostics += stated.misspelled()
    is_chosen = context.options.cycle_time == LEAST
    if is_chosen:
        period = least_cycle_time(run.roots, run.adapters, context, budget.share(0.5))
        context.options = replace(context.options, cycle_time=period)
    design = run.read_design()
    _warn_of_misspelled_entries(run)
    try:
        shares = share_pool(design, context, budget.share(_POOL_TIME))
        units = {op: share.units for op, share in shares.items()}
        kernels = schedule_design(design, context, units, budget)
    except UnschedulableError as error:
        if error.suggestion:
            widen_suggestion(error, design, context, budget)
        raise
    context.diagnostics += design.demands.ignored(context.regions.values())
    context.diagnostics += stated.without_effect(context.regions.values())
    _warn_of_unknown_units(run, kernels)
    shared = {kernel.regions[-1]: shares[kernel.op] for kernel in kernels if kernel.op in shares}
    run.reports.add(context, shared, budget)
    write_shares(design, shares)
    _remove_outputs(design, context.regions.values())
    for region in context.regions.values():
        region.write(cast(Solution, region.schedule))
    record_options((kernel.op for kernel in kernels), context.options, is_chosen)
    return kernels


def _warn_of_misspelled_entries(run: PassRun) -> None:
    for root in run.roots[:1] if run.context.options.library else ():
        for message in run.context.library.misspelled_entries(root.context.is_registered_operation):
            run.context.warn(root, message)


def _warn_of_unknown_units(run: PassRun, kernels: Sequence[Kernel]) -> None:
    options = run.context.options
    named = unit_counts(options.units) | unit_counts(options.pool)
    if named and run.roots:
        used = sorted(set[str]().union(*(kernel.least_units() for kernel in kernels)))
        for name in (name for name in named if name not in used):
            message = f"nothing uses the unit '{name}'{did_you_mean(name, used)}"
            run.context.warn(run.roots[0], message)


def _remove_outputs(design: Design, regions: Iterable[Region]) -> None:
    writers = (each for each in design.adapters.values() if isinstance(each, WritesAttributes))
    extra = {name for each in writers for name in each.output_attributes}
    for walk in design.walks:
        for op in walk:
            # `gaus.cost` is also an input, on resource types, which have none of these.
            attributes = op.attributes
            if any(name in attributes for name in (*OPERATION_OUTPUTS, "gaus.length", *extra)):
                ir.remove(op, *OPERATION_OUTPUTS, *OWNER_OUTPUTS, *extra)
    for region in regions:
        ir.remove(region.owner, *OWNER_OUTPUTS, *extra)


PASS = Pass("Schedule every region that an adapter knows.", run_schedule, reports=True)
