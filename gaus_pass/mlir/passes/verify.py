"""`gaus-verify`: checks the schedules that the IR carries."""

from dataclasses import replace

from gaus_pass.mlir import ir
from gaus_pass.mlir.adapter.protocol import PassContext
from gaus_pass.mlir.adapter.region import BINDING, Region
from gaus_pass.mlir.design.evaluation import Evaluation, Kernel, options_for
from gaus_pass.mlir.design.reading import Design
from gaus_pass.mlir.design.recording import RECORD, recorded_options
from gaus_pass.mlir.design.sharing import check_shares, read_shares
from gaus_pass.mlir.design.upgrade import was_measured
from gaus_pass.mlir.passes.definition import Pass, PassRun
from gaus_pass.model.costs import length
from gaus_pass.model.errors import IllegalScheduleError
from gaus_pass.model.schedule import Schedule
from gaus_pass.model.verify import verify


def run_verify(run: PassRun) -> list[Kernel]:
    """Returns the kernels, inner ones first, with the schedules that were checked."""
    return [kernel for kernel, _ in verified(run)]


def verified(run: PassRun) -> list[tuple[Kernel, PassContext]]:
    """The same, each with a context that has the options with which it was scheduled."""
    tops = (
        top for root in run.roots for top in ir.outermost(root, lambda op: op.name in run.adapters)
    )
    found = []
    for options, roots in recorded_options(list(tops), run.context.options):
        context = run.context.fresh()
        context.options, context.diagnostics = options, run.context.diagnostics
        context.reads_schedules = True
        context.shipped_entries = None if RECORD in roots[0].attributes else was_measured
        design = Design(roots, run.adapters, context)
        shares = read_shares(design)
        evaluation = Evaluation(design, context, _Recorded(context), shares)
        kernels = evaluation.build()
        context.diagnostics += design.demands.ignored(context.regions.values())
        evaluation.schedule(context.regions.values())
        for region in context.regions.values():
            region.check_recorded()
        check_shares(kernels, shares, context)
        run.context.regions |= context.regions
        found += [(kernel, context) for kernel in kernels]
    return found


class _Recorded:
    """Takes each schedule from the IR."""

    def __init__(self, context: PassContext) -> None:
        self._context = context

    def submit(self, region: Region) -> None:
        """Nothing is solved."""

    def schedule(self, region: Region) -> Schedule:
        options = options_for(region, self._context.options)
        problem, schedule = region.problem, region.read()
        verify(problem, schedule, cycle_time=options.cycle_time, max_latency=options.max_latency)
        if binding := region.read_binding():
            try:
                schedule = replace(schedule, binding=binding)
                verify(problem, schedule, cycle_time=options.cycle_time)
            except IllegalScheduleError as error:
                advice = f"after editing starts, remove {' and '.join(BINDING)}"
                raise IllegalScheduleError(f"{error}; {advice}", error.operations) from None
        if options.ii is not None and schedule.ii != options.ii:
            raise IllegalScheduleError(f"the schedule has II {schedule.ii}, not ii={options.ii}")
        stated, actual = ir.integer(region.owner, "gaus.length"), length(problem, schedule)
        if stated not in (None, actual):
            message = f"'gaus.length' is {stated}, but the schedule ends at {actual}"
            self._context.warn(region.owner, message)
        return schedule


PASS = Pass("Check the schedule that the IR carries.", run_verify)
