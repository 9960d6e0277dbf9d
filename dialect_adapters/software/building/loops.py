"""Builds a loop or a nest around its body: when iterations start, and what they pass on."""

from collections.abc import Callable, Sequence

from dialect_adapters.software.analysis.structure import Step
from dialect_adapters.software.building.counters import count
from dialect_adapters.software.building.frames import Frame
from gaus_pass.mlir.bindings import Value
from gaus_pass.rtl.control import Timed
from gaus_pass.rtl.netlist import ZERO, Signal, mux, register, wire

BuildSteps = Callable[[Frame], None]


def build_loop(
    outer: Frame, frame: Frame, loop: Step, go: Signal, end: int, build_steps: BuildSteps
) -> tuple[Signal, list[Timed]]:
    """Returns when it is done, and its results, which `outer` may read from its cycle `end` on."""
    region, timeline, call = frame.region, frame.timeline, frame.call
    loops, test = region.nest.loops if region.nest else (loop,), region.body.test
    ii, enable = timeline.ii or timeline.length, timeline.task.enable
    counting = None if test else count(frame, loops, go)
    # Carried values start anew with each run of the outermost loop that passes them through.
    level = next((n for n, each in enumerate(loops) if each.results or test), 0)
    is_first = Timed(counting.begins[level] if counting else go, timeline)
    carried = region.body.carried()
    born = _births(frame, carried, ii)
    for argument in carried:
        call.values[argument] = Timed(wire(call.width(loop.op, argument)), timeline, born[argument])
    build_steps(frame)
    for (argument, following), first in zip(carried.items(), loops[level].initial, strict=True):
        time = born[argument]
        values = frame.read(first, time), frame.read(following, time + ii)
        call.values[argument].signal.assign(mux(timeline.read(is_first, time), *values))
    if counting:
        goes_on, is_empty = Timed(~counting.is_last, timeline), counting.is_empty
        passed = list(carried.values()) if loop.results else []
    else:
        assert test
        goes_on, is_empty, passed = call.timed(test.operands[0]), ZERO, test.yields[0]
    # Past its length, the last iteration would meet the first of the loop's next run.
    decided = min(ii, timeline.length)
    again = timeline.later(
        timeline.at(decided) & timeline.read(goes_on, decided), ii - decided, enable
    )
    timeline.start.assign((go & ~is_empty) | again)
    done = timeline.at(timeline.length) & ~timeline.read(goes_on, timeline.length)
    results = [timeline.outcome(call.timed(each)) for each in passed]
    if is_empty.number != 0:
        done |= register(go & is_empty, enable, 0, "skipped")
        results = _or_initial(
            outer, loop, results, register(is_empty, go & enable, name="empty"), end
        )
    return done, results


def _births(frame: Frame, carried: dict[Value, Value], ii: int) -> dict[Value, int]:
    """The first cycle in which each carried value is there."""
    steps = frame.region.body.steps
    ready = {v: sum(frame.region.timing(step)[:2]) for step in steps for v in step.results}
    born = {}
    for argument in carried:
        value, distance = argument, 0
        while value in carried and distance <= len(carried):
            value, distance = carried[value], distance + 1
        born[argument] = max(ready.get(value, 0) - distance * ii, 0)
    return born


def _or_initial(
    outer: Frame, loop: Step, results: Sequence[Timed], was_empty: Signal, end: int
) -> list[Timed]:
    return [
        Timed(mux(was_empty, outer.read(first, end), outer.timeline.read(last, end)))
        for first, last in zip(loop.initial, results, strict=False)
    ]
