"""Walks the regions of a function, and of its callees, and gives each its timeline."""

from collections.abc import Sequence

from dialect_adapters.software.analysis.aliases import origins_of, without_casts
from dialect_adapters.software.ir.operations import ACCESSES, BRANCHES, Kind, Opcode
from dialect_adapters.software.ir.program import Guard, Op
from dialect_adapters.software.ir.types import INDEX_WIDTH, ShapedType, width_for
from dialect_adapters.software.problem.regions import BodyRegion
from dialect_adapters.software.problem.tasks import DataflowRegion
from gaus_hls.codegen.accesses import build_access, build_reference
from gaus_hls.codegen.binding import Inner, Scope
from gaus_hls.codegen.control import Task, Timed, Timeline
from gaus_hls.codegen.counters import LoopEntry
from gaus_hls.codegen.frames import Call, Frame
from gaus_hls.codegen.loops import build_blocks, build_loop
from gaus_hls.codegen.operations import build_operation, timing_of
from gaus_hls.codegen.tasks import Tasks
from gaus_hls.codegen.units import Issue
from gaus_hls.rtl.netlist import ONE, Signal, mux, select
from gaus_pass.mlir import IRError

_REFERENCES = (Kind.ALLOCATE, Kind.DEALLOCATE, Kind.GLOBAL, Kind.VIEW)


def build_function(
    call: Call,
    regions: Sequence[BodyRegion],
    task: Task,
    go: Signal,
    around: tuple[Timeline, int] | None,
) -> tuple[Signal, list[Timed], Scope]:
    """One run on the arguments in `call`: when it is done, its results and its scope."""
    if isinstance(regions[0], DataflowRegion):
        tasks = Tasks(call, regions[0], task, go)
        return tasks.done, tasks.build(build_step, around), tasks.scope
    frames = [_frame(call, each, task, None, around) for each in regions]
    return *build_blocks(frames, go, (), build_steps), _in_sequence(frames)


def build_steps(frame: Frame) -> None:
    region = frame.region
    for step in region.body.steps:
        build_step(frame, step, frame.start(step))
    if region.ends_early:
        elastic = set(map(region.position, region.ends_early))
        for position in sorted(set(range(len(region.problem))) - elastic):
            start, latency, occupancy = region.timing(position)
            frame.timeline.takes(start, max(latency, occupancy))


def build_step(frame: Frame, step: Op, time: int) -> None:
    if step.is_compound:
        results = _compound(frame, step, time)
    elif step in frame.call.analyses.callees:
        callee = Frame(
            _call(frame, step), frame.region.inner[step], frame.timeline, time, (frame, step)
        )
        build_steps(callee)
        results = list(map(callee.call.timed, callee.region.body.yields))
    else:
        results = _simple(frame, step, time)
        if len(results) == 1 and step.kind in (Kind.COMPUTE, Kind.LOAD):
            results[0].share = frame.binding.share(frame.region.position(step))
    frame.call.values.update(zip(step.results, results, strict=True))


def _compound(outer: Frame, step: Op, time: int) -> list[Timed]:
    timeline, latency = outer.timeline, outer.region.timing(step)[1]
    regions = [outer.region.inner[each] for each in step.bodies]
    setup, enable = regions[0].setup if regions else 0, timeline.task.enable
    start = timeline.at(time) & outer.predicate(step, time)
    loads = timeline.later(start, max(setup - 1, 0), enable)
    go, around = timeline.later(loads, min(setup, 1), enable), (timeline, time + setup)
    if step.is_long_call:
        callee = [outer.region.inner[step]]
        done, results, scope = build_function(_call(outer, step), callee, timeline.task, go, around)
    elif step.iterates:
        frame = _frame(outer.call, regions[0], timeline.task, regions[0].schedule.ii, around)
        (reached := Timeline(timeline.task, 0, None, False)).lies_in(timeline, time)
        entry = LoopEntry(Frame(outer.call, outer.region, reached), setup, loads, go)
        outer.call.entries[step] = entry
        done, results = build_loop(outer, frame, step, entry, time + latency, build_steps)
        scope = frame.timeline.scope
    elif step.kind is Kind.CONTAINER:
        raise IRError(step, "a parallel loop with a reduction cannot be built; use iter_args")
    else:
        frames = [_frame(outer.call, each, timeline.task, None, around) for each in regions]
        done, results = build_blocks(frames, go, step.operands, build_steps)
        scope = _in_sequence(frames)
    timeline.holds(scope, time, latency)
    if step in outer.region.waits:
        timeline.wait(start, done)
    elif step in outer.region.ends_early:
        timeline.takes_at_most(time, latency, start, done)
    return results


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


def _call(frame: Frame, step: Op) -> Call:
    caller, analyses = frame.call, frame.call.analyses.callees[step]
    for theirs, ours in caller.analyses.passed(step):  # Binding finds it if ports are too few.
        if theirs.argument is None or not theirs.directives.partitions:
            continue
        given = without_casts(step.operands[theirs.argument])
        is_whole = all(
            ShapedType.of(e.type)[:3] == ShapedType.of(given.type)[:3]
            for e in origins_of(given) or ()
        )
        if not (is_whole and set(theirs.directives.partitions) <= set(ours.directives.partitions)):
            raise IRError(
                step,
                f"this call cannot be built: '@{step.callee}' is scheduled for banks of "
                f"'{theirs.name}' that {'' if is_whole else 'this view of '}'{ours.name}' "
                "does not have",
            )
    callee = Call(analyses, caller.hardware, caller.stores)
    for parameter, value in zip(analyses.function.body.arguments, step.operands, strict=True):
        callee.values[parameter] = caller.timed(value)
        if (memory := analyses.memories.origins.get(parameter)) is not None:
            callee.passed[memory] = caller.behind(step, value)
    return callee


def _simple(frame: Frame, step: Op, time: int) -> list[Timed]:
    """The results of a step that holds no other region."""
    call, region, timeline = frame.call, frame.region, frame.timeline
    if step is region.body.test:
        return []
    if step.kind in ACCESSES:
        return build_access(frame, step, time)
    if step.kind in _REFERENCES or step.opcode in (Opcode.DIM, Opcode.RANK):
        return build_reference(frame, step, time)
    if step.kind is Kind.APPLY:
        low, high = call.analyses.widths.kept(step.result)
        bits = frame.index(step.applied, time).bits(width_for(low, high))
        return frame.staged([bits.resized(INDEX_WIDTH, low < 0)], time, region.timing(step)[1])
    if step.kind in BRANCHES:
        sides = [frame.guard(Guard(step, n), time) for n in range(len(step.blocks)) if step.results]
        columns = zip(*([frame.read(v, time) for v in e.yields] for e in step.blocks), strict=True)
        results = [Timed(select(zip(sides, e, strict=True)), timeline, time) for e in columns]
    elif step.opcode is Opcode.SELECT and step.result.is_memory:
        results = [Timed(mux(*(frame.read(v, time) for v in step.operands)), timeline, time)]
    else:
        _check_buildable(frame, step)
        operands = [frame.read(value, time) for value in step.operands]
        group = frame.groups.get(position := region.position(step))
        predicate = frame.predicate(step, time) if group or step.is_predicated else ONE
        timing = timing_of(region.logic.operator(step), region.problem, position)
        width = call.analyses.widths.of_operator(step) or INDEX_WIDTH
        issue = Issue(timeline, time, predicate, group, step, frame.instance(step))
        results = build_operation(step, operands, issue, timing, call.hardware, width)
    for value, timed in zip(step.results, results, strict=True):
        timed.signal = call.narrowed(value, timed.signal)
        timed.registers = [call.narrowed(value, each) for each in timed.registers]
    return results


def _check_buildable(frame: Frame, step: Op) -> None:
    """What has no core of ours is an external module, with plain values and a fixed latency."""
    cause, waits = None, step in frame.region.waits
    if step.name == "memref.copy":
        cause = "write it as a loop, or run gaus-prepare, which does that"
    elif len(step.regions):
        cause = "it is not known how its regions run"
    elif waits and frame.call.analyses.program.callee(step):
        cause = f"'@{step.callee}' calls itself, has several blocks, or lies too many calls deep"
    elif waits:
        cause = "its time is not known; with a 'gaus.latency' it becomes an external module"
    elif any(value.is_memory for value in (*step.operands, *step.results)):
        cause = "it would be an external module, which cannot be given a memory"
    if cause:
        raise IRError(step, f"'{step.name}' cannot be built: {cause}")
