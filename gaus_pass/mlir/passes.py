"""`gaus-schedule`, `gaus-verify` and `gaus-apply`: three uses of one extraction."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import cast

from gaus_pass.budget import Progress
from gaus_pass.mlir import ir
from gaus_pass.mlir.adapter import Adapter, PassContext
from gaus_pass.mlir.bindings import Operation
from gaus_pass.mlir.region import OPERATION_OUTPUTS, OWNER_OUTPUTS, Region, locating
from gaus_pass.mlir.reporting import Reports
from gaus_pass.mlir.suggestions import following, widen_suggestion
from gaus_pass.model.costs import length
from gaus_pass.model.errors import IllegalScheduleError, UnschedulableError
from gaus_pass.model.schedule import Schedule, Solution
from gaus_pass.model.verify import verify
from gaus_pass.options import Options
from gaus_pass.solve import solve

Adapters = Mapping[str, Adapter]


def run_schedule(
    roots: Sequence[Operation],
    adapters: Adapters,
    context: PassContext,
    reports: Reports,
    progress: Progress | None = None,
) -> None:
    """Schedules every region below `roots`, and writes nothing until all have a schedule."""
    trees = claimed_trees(roots, adapters)
    options = context.options
    end = None if options.time_limit is None else time.monotonic() + options.time_limit
    try:
        for tree, deadline in zip(trees, _deadlines(trees, options.time_limit), strict=True):
            scheduler = partial(solve_region, context=context, deadline=deadline, progress=progress)
            _extract_tree(tree, adapters, context, scheduler)
    except UnschedulableError as error:
        if error.suggestion:
            widen_suggestion(error, options, partial(_trial, trees, adapters, end, progress))
        raise
    reports.add(context, lambda region: options_for(region, options, end))
    _remove_outputs(trees, adapters, context.regions.values())
    for region in context.regions.values():
        region.write(cast(Solution, region.schedule))


def run_verify(
    roots: Sequence[Operation], adapters: Adapters, context: PassContext
) -> list[tuple[Operation, list[Region]]]:
    """Checks the schedules in the IR. Returns each adapter's op with its regions, inner first."""
    scheduler = partial(_read_verified, context=context)
    return [
        (op, _extract_all(op, adapters[op.name], context, scheduler))
        for tree in claimed_trees(roots, adapters)
        for op in tree
        if op.name in adapters
    ]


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


def claimed_trees(roots: Sequence[Operation], adapters: Adapters) -> list[list[Operation]]:
    """For each outermost op that has an adapter, all ops in it, inner first, and then itself."""
    tops = (top for root in roots for top in ir.outermost(root, lambda op: op.name in adapters))
    return [ir.walk(top) for top in tops]


def extract(
    op: Operation, adapter: Adapter, context: PassContext, scheduler: Callable[[Region], Schedule]
) -> Iterator[Region]:
    """The regions of `op`. Each asks `scheduler` when its schedule is first needed."""
    with locating(op):
        for region in adapter.regions(op, context):
            region._scheduler = scheduler
            context.regions[region.owner.operation] = region
            yield region


def options_for(region: Region, options: Options, deadline: float | None = None) -> Options:
    """The pass's options as they hold in `region`, until `deadline` on the monotonic clock."""
    if deadline is not None:
        options = replace(options, time_limit=max(deadline - time.monotonic(), 0.0))
    if not region.problem.pipelined:
        options = replace(options, ii=None)
    return replace(options, **region.overrides)


def solve_region(
    region: Region,
    context: PassContext,
    deadline: float | None = None,
    progress: Progress | None = None,
) -> Solution:
    """Solves `region`, by `deadline` on the monotonic clock."""
    options = options_for(region, context.options, deadline)
    solution = solve(region.problem, options, progress=progress)
    region.check(solution)
    for warning in solution.warnings:
        context.warn(region.owner, warning)
    return solution


def _trial(
    trees: list[list[Operation]],
    adapters: Adapters,
    deadline: float | None,
    progress: Progress | None,
    options: Options,
) -> Options:
    """Schedules all of `trees` in passing, and takes every suggestion on the way."""
    context = PassContext(options)

    def scheduler(region: Region, top: Operation) -> Solution:
        tried = []
        while context.options not in tried:
            tried.append(context.options)
            here = options_for(region, context.options, deadline)
            if region.owner == top:  # No other region builds on its schedule, so any will do.
                here = replace(here, objective="latency")
            try:
                region.check(solution := solve(region.problem, here, progress=progress))
                return solution
            except UnschedulableError as error:
                context.options = following(error, context.options)
        raise UnschedulableError("no suggestion helps")

    for tree in trees:
        _extract_tree(tree, adapters, context, partial(scheduler, top=tree[-1]))
    return context.options


def _extract_tree(
    tree: list[Operation],
    adapters: Adapters,
    context: PassContext,
    scheduler: Callable[[Region], Schedule],
) -> None:
    for op in tree:
        if op.name in adapters:
            _extract_all(op, adapters[op.name], context, scheduler)


def _extract_all(
    op: Operation, adapter: Adapter, context: PassContext, scheduler: Callable[[Region], Schedule]
) -> list[Region]:
    return [region for region in extract(op, adapter, context, scheduler) if region.schedule]


def _deadlines(trees: list[list[Operation]], time_limit: float | None) -> Iterator[float | None]:
    """Shares the time that is left among the trees that are left, by their size."""
    end = time.monotonic() + (time_limit or 0)
    left = sum(map(len, trees))
    for tree in trees:
        now = time.monotonic()
        yield None if time_limit is None else now + (end - now) * len(tree) / left
        left -= len(tree)


def _remove_outputs(
    trees: list[list[Operation]], adapters: Adapters, regions: Iterable[Region]
) -> None:
    extra = {name for each in adapters.values() for name in getattr(each, "output_attributes", ())}
    for tree in trees:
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
