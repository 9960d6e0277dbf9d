"""Walks the regions of a function, and of its callees, and gives each its timeline."""

from collections.abc import Sequence

from dialect_adapters.software.analysis.structure import Step
from dialect_adapters.software.building.blocks import build_blocks
from dialect_adapters.software.building.frames import Call, Frame
from dialect_adapters.software.building.loops import build_loop
from dialect_adapters.software.building.steps import build_simple
from dialect_adapters.software.problem.regions import BodyRegion
from dialect_adapters.software.problem.tasks import DataflowRegion
from gaus_pass.mlir import IRError, ir
from gaus_pass.rtl.control import Task, Timed, Timeline
from gaus_pass.rtl.netlist import Signal, all_of, wire
from gaus_pass.rtl.uses import Inner, Scope

#: Each call is built anew, so a deep tree of calls can be far larger than its text.
MAX_STEPS = 1_000_000


class RegionBuilder:
    def __init__(self) -> None:
        self._steps_built = 0

    def function(
        self,
        call: Call,
        regions: Sequence[BodyRegion],
        task: Task,
        go: Signal,
        around: tuple[Timeline, int] | None,
    ) -> tuple[Signal, list[Timed], Scope]:
        """One run on the arguments in `call`: when it is done, its results and its scope."""
        if isinstance(regions[0], DataflowRegion):
            return self._tasks(call, regions[0], task, go, around)
        frames = [_frame(call, each, task, None, around) for each in regions]
        return *build_blocks(frames, go, (), self.steps), _in_sequence(frames)

    def steps(self, frame: Frame) -> None:
        for step in frame.region.body.steps:
            self._step(frame, step, frame.start(step))

    def _step(self, frame: Frame, step: Step, time: int) -> None:
        self._steps_built += 1
        if self._steps_built > MAX_STEPS:
            message = f"with each of its calls built anew, the design has over {MAX_STEPS:,} ops"
            raise IRError(step.op, message)
        if step.is_compound:
            results = self._compound(frame, step, time)
        elif step in frame.call.analyses.callees:
            callee = Frame(
                _call(frame, step), frame.region.inner[step], frame.timeline, time, (frame, step)
            )
            self.steps(callee)
            results = list(map(callee.call.timed, callee.region.body.terminator.operands))
        else:
            results = build_simple(frame, step, time)
        frame.call.values.update(zip(step.results, results, strict=True))

    def _compound(self, outer: Frame, step: Step, time: int) -> list[Timed]:
        timeline, latency = outer.timeline, outer.region.timing(step)[1]
        go, around = timeline.at(time) & outer.predicate(step, time), (timeline, time)
        regions = [outer.region.inner[each] for each in step.inner]
        if step.is_long_call:
            callee = [outer.region.inner[step]]
            done, results, scope = self.function(
                _call(outer, step), callee, timeline.task, go, around
            )
        elif step.iterates:
            frame = _frame(outer.call, regions[0], timeline.task, regions[0].schedule.ii, around)
            done, results = build_loop(outer, frame, step, go, time + latency, self.steps)
            scope = frame.timeline.scope
        elif step.name.endswith("parallel"):
            raise IRError(
                step.op, "a parallel loop with a reduction cannot be built; use iter_args"
            )
        else:
            frames = [_frame(outer.call, each, timeline.task, None, around) for each in regions]
            done, results = build_blocks(frames, go, step.operands, self.steps)
            scope = _in_sequence(frames)
        timeline.holds(scope, time, latency)
        if step in outer.region.waits:
            timeline.wait(go, done)
        return results

    def _tasks(
        self,
        call: Call,
        region: DataflowRegion,
        parent: Task,
        go: Signal,
        around: tuple[Timeline, int] | None,
    ) -> tuple[Signal, list[Timed], Scope]:
        """Each step starts in the cycle in which the last of those before it has ended."""
        hardware, scope = call.hardware, Scope(predecessors=region.predecessors)
        done = wire()
        is_busy = parent.flag(go, done, "busy")
        # A run may start as the one before ends, so `ended` is low during `go`, and `ends` is not.
        ended: list[Signal] = []
        ends: list[Signal] = []
        for step, before in zip(region.body.steps, region.predecessors, strict=True):
            effect, cycles = call.analyses.effects.of(step), region.task_cycles(step)
            task = hardware.task(parent, bool(effect.pushes or effect.pops))
            timeline = hardware.timeline(step.op, task, cycles, None, step in region.waits)
            if around:
                timeline.lies_in(around[0], around[1])
            may_start = all_of(ended[each] for each in before)
            if cycles:
                has_begun = parent.flag(timeline.start & task.enable, go, "begun")
                timeline.start.assign((go | (is_busy & ~has_begun)) & may_start)
                # The last cycle's bit stays for as long as the next run stalls in its first.
                finishes = timeline.at(cycles) & has_begun
                ends.append(finishes | parent.flag(finishes & ~go, go, "ended"))
            else:
                timeline.start.assign(may_start)
            ended.append(ends[-1] & ~go if cycles else may_start)
            self._step(Frame(call, region, timeline), step, 0)
            for result in step.results:
                timed = call.values[result]
                call.values[result] = (
                    timeline.outcome(timed) if cycles else Timed(timeline.read(timed, 0))
                )
            scope.inner.append(Inner(0, 1, timeline.scope))
        done.assign(is_busy & all_of(ends))
        return done, list(map(call.timed, region.body.terminator.operands)), scope


def _frame(
    call: Call, region: BodyRegion, task: Task, ii: int | None, around: tuple[Timeline, int] | None
) -> Frame:
    timeline = call.hardware.timeline(
        region.owner, task, region.iteration_cycles(), ii, bool(region.waits)
    )
    if around:
        timeline.lies_in(*around)
    return Frame(call, region, timeline)


def _in_sequence(frames: Sequence[Frame]) -> Scope:
    return Scope(inner=[Inner(turn, 1, each.timeline.scope) for turn, each in enumerate(frames)])


def _call(frame: Frame, step: Step) -> Call:
    caller, analyses = frame.call, frame.call.analyses.callees[step]
    for theirs, ours in caller.analyses.passed(step):  # Binding finds it if ports are too few.
        if not set(theirs.directives.partitions) <= set(ours.directives.partitions):
            raise IRError(
                step.op,
                f"this call cannot be built: '@{ir.string(step.op, 'callee')}' is scheduled for "
                f"banks of '{theirs.name}' that '{ours.name}' does not have",
            )
    callee = Call(analyses, caller.hardware, caller.stores)
    for parameter, value in zip(analyses.function.bodies[0].arguments, step.operands, strict=True):
        callee.values[parameter] = caller.timed(value)
        if (memory := analyses.memories.origins.get(parameter)) is not None:
            callee.passed[memory] = caller.behind(step.op, value)
    return callee
