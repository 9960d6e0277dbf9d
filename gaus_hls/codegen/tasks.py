"""Starts the tasks of a dataflow function, each as soon as its turn in a call has come."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from dialect_adapters.software.ir.program import Op, Value
from dialect_adapters.software.problem.tasks import DataflowRegion
from gaus_hls.codegen.binding import Inner, Scope
from gaus_hls.codegen.control import Task, Timed, Timeline, kept
from gaus_hls.codegen.frames import Call, Frame
from gaus_hls.rtl.netlist import ONE, ZERO, Signal, all_of, compare, register, wire
from gaus_pass.analysis.dataflow import Overlap

ONE_CALL = Overlap(1, {}, {}, {}, frozenset())
#: The scalar arguments of the call that has this number, modulo the calls in flight.
Arguments = Callable[[Signal], Mapping[Value, Timed]]


def tally(happens: Signal, width: int, enable: Signal, name: str) -> Signal:
    """How often that has happened before this cycle, modulo 2^width."""
    count = wire(width)
    count.assign(register(count + 1, happens & enable, 0, name))
    return count


class _Progress(NamedTuple):
    """The runs that a task has started and ended before this cycle, and whether one ends now."""

    timeline: Timeline
    started: Signal
    ended: Signal
    ends: Signal
    is_free: Signal
    #: The call that it works on, or waits for.
    turn: Signal

    def is_past(self, count: Signal) -> Signal:
        """Whether more runs than that have ended. At least so many have."""
        return compare("ne", self.ended, count) | self.ends


class Tasks:
    """`go` is high for one cycle of each call. At most `overlap.calls` may be in flight."""

    def __init__(
        self,
        call: Call,
        region: DataflowRegion,
        parent: Task,
        go: Signal,
        overlap: Overlap = ONE_CALL,
    ) -> None:
        self._call, self._region, self._parent = call, region, parent
        self._go, self._overlap = go, overlap
        # Two counts differ by at most the calls in flight, and a wait reaches two calls back.
        self._width = (overlap.calls + 2 * bool(overlap.waits)).bit_length()
        self.done, self.scope = wire(), Scope(predecessors=region.predecessors)
        self._admitted = tally(go, self._width, parent.enable, "admitted")
        self._finished = tally(self.done, self._width, parent.enable, "finished")
        self._tasks: dict[int, _Progress] = {}

    def build(
        self,
        build_step: Callable[[Frame, Op, int], None],
        around: tuple[Timeline, int] | None = None,
        arguments: Arguments | None = None,
    ) -> list[Timed]:
        """Returns the results, which are there with `done`."""
        call, region = self._call, self._region
        # Each task may be in another call, so it gets its own copy of the wires from arguments.
        scalars, wires = set(arguments(self._finished)) if arguments else set(), list[Op]()

        def see(turn: Signal, timeline: Timeline) -> None:
            call.values |= arguments(turn) if arguments else {}
            for each in wires:
                self._build_wire(build_step, each, timeline)

        before: list[set[int]] = []
        for index, step in enumerate(region.body.steps):
            own = ({n} if n in self._tasks else before[n] for n in region.predecessors[index])
            before.append(set[int]().union(*own))
            timeline = self._timeline(step, around)
            if not timeline.length:
                timeline.start.assign(ONE)
                self._build_wire(build_step, step, timeline)
                if not scalars.isdisjoint(step.captures):
                    scalars.update(step.results)
                    wires.append(step)
            else:
                self._tasks[index] = progress = self._progress(index, timeline)
                if not scalars.isdisjoint(step.captures):
                    see(progress.turn, self._still(around))
                build_step(Frame(call, region, timeline), step, 0)
                for result in step.results:
                    timed = timeline.outcome(call.values[result])
                    if scalars and timed.timeline is None:  # It may be an argument, which moves on.
                        timed = Timed(kept(progress.ends, timed.signal, ONE))
                    call.values[result] = timed
            self.scope.inner.append(Inner(0, 1, timeline.scope))
        for index, progress in self._tasks.items():
            progress.timeline.start.assign(self._may_start(index, before[index]))
        ended = (each.is_past(self._finished) for each in self._tasks.values())
        self.done.assign(compare("ne", self._admitted, self._finished) & all_of(ended))
        if not scalars.isdisjoint(region.body.yields):
            see(self._finished, self._still(around))
        return list(map(call.timed, region.body.yields))

    def releases(self) -> list[Signal]:
        """For each task that reads the caller's memories, when it has done so for the last time."""
        found = []
        for index, cycle in self._overlap.releases.items():
            timeline, is_regular = self._tasks[index].timeline, index not in self._overlap.pauses
            at_last = timeline.at(cycle) & timeline.task.enable if is_regular else None
            found.append(at_last or self._tasks[index].ends)
        return found

    def _timeline(self, step: Op, around: tuple[Timeline, int] | None) -> Timeline:
        hardware, region = self._call.hardware, self._region
        task = hardware.task(self._parent, self._call.analyses.effects.of(step))
        cycles = region.task_cycles(step)
        timeline = hardware.timeline(step, task, cycles, None, step in region.waits)
        if around:
            timeline.lies_in(*around)
        return timeline

    def _still(self, around: tuple[Timeline, int] | None) -> Timeline:
        timeline = Timeline(self._parent, 0, None, False)
        if around:
            timeline.lies_in(*around)
        return timeline

    def _build_wire(
        self, build_step: Callable[[Frame, Op, int], None], step: Op, timeline: Timeline
    ) -> None:
        build_step(Frame(self._call, self._region, timeline), step, 0)
        for result in step.results:
            self._call.values[result] = Timed(timeline.read(self._call.values[result], 0))

    def _progress(self, index: int, timeline: Timeline) -> _Progress:
        task, enable, width = timeline.task, self._parent.enable, self._width
        starts, ends = timeline.start & task.enable, wire()
        is_running = self._parent.flag(starts, ends, "running")
        # The last cycle's bit stays for as long as the next run stalls in its first.
        ends.assign(timeline.at(timeline.length) & is_running)
        turn = ended = tally(ends, width, enable, "ended")
        is_free = ~is_running
        if self._overlap.calls == 1:
            is_free |= ends
        elif index not in self._overlap.pauses:
            turn = tally(timeline.at(timeline.length - 1), width, task.enable, "turn")
            is_free |= ends
        task.turn = turn if self._overlap.calls > 1 else task.turn
        started = tally(starts, width, enable, "started")
        return _Progress(timeline, started, ended, ends, is_free, turn)

    def _may_start(self, index: int, before: set[int]) -> Signal:
        own, overlap = self._tasks[index], self._overlap
        holds = [self._go | compare("ne", self._admitted, own.started), own.is_free]
        holds += (self._tasks[each].is_past(own.started) for each in sorted(before))
        for other, back in sorted(overlap.waits.get(index, {}).items()):
            holds.append(self._tasks[other].is_past(own.started - back))
        if index in overlap.finishers:
            is_due = ZERO if overlap.finishers[index] else self.done
            holds.append(compare("eq", self._finished, own.started) | is_due)
        return all_of(holds)
