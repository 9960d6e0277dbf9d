"""Runs tasks that are joined by bounded FIFOs, in work that does not grow with regular trip counts.

A task is a fixed schedule in cycles of its own. It stalls as a whole while a FIFO that it reads in
its current cycle is empty, or one that it writes is full. A word, or a free place, can be used in
the cycle after it was made. The run goes from access to access, and when it finds itself repeating,
it skips all the periods in which nothing new can happen.
"""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

UNBOUNDED = 2**62


class TooIrregularError(Exception):
    """The allowance ran out before the run did."""


class Accesses(NamedTuple):
    """Accesses to `stream` in the cycles first + Σ i·stride, for 0 ≤ i < count on each axis.

    `axes` are (count, stride), the outermost first. `change` is 1 for writes, and −1 for reads.
    """

    stream: int
    change: int
    first: int
    axes: tuple[tuple[int, int], ...] = ()

    @property
    def total(self) -> int:
        return math.prod(count for count, _ in self.axes)


class StreamTask(NamedTuple):
    """It starts when all earlier tasks in `after` have ended, and works for `cycles`."""

    cycles: int
    after: Sequence[int] = ()
    accesses: Sequence[Accesses] = ()


class Run(NamedTuple):
    """`stuck` has the task, the stream and the change of each access that waits for ever."""

    start: list[int]
    end: list[int]
    stuck: list[tuple[int, int, int]]

    @property
    def cycles(self) -> float:
        return math.inf if self.stuck else max(self.end, default=0)


class Allowance:
    """Steps of about a microsecond, which several runs share."""

    def __init__(self, steps: int) -> None:
        self._left = steps

    def spend(self, steps: int) -> None:
        self._left -= steps
        if self._left < 0:
            raise TooIrregularError


class _Cursor:
    """How many of some accesses are `done`, and the task's cycle in which the next is `due`."""

    def __init__(self, task: int, accesses: Accesses) -> None:
        self.task, self.stream, self.change, self._first = task, *accesses[:3]
        #: (accesses in one step, count, stride) for each axis, the innermost first.
        self.axes: list[tuple[int, int, int]] = []
        self._total = 1
        for count, stride in reversed([axis for axis in accesses.axes if axis[0] != 1]):
            if self.axes and stride == self.axes[-1][1] * self.axes[-1][2]:
                size, inner, step = self.axes.pop()
                self.axes.append((size, inner * count, step))
            else:
                self.axes.append((self._total, count, stride))
            self._total *= count
        self.move_to(0)

    def move_to(self, done: int) -> None:
        self.done, self.due = done, UNBOUNDED
        if done < self._total:
            self.due = self._first + sum(done // size % n * step for size, n, step in self.axes)

    def repeats(self, accesses: int, cycles: int) -> int:
        """How often the last `accesses`, which took `cycles`, will come again in the same way."""
        for size, count, stride in reversed(self.axes):
            if accesses % size == 0 and accesses // size * stride == cycles:
                run = size * count
                end = ((self.done - accesses) // run + 1) * run
                return max((end - 1 - self.done) // accesses, 0)
        return 0


class _Snapshot(NamedTuple):
    now: int
    clocks: list[int]
    done: list[int]
    words: list[int]
    refusals: list[int]


class _Simulation:
    def __init__(
        self, tasks: Sequence[StreamTask], depths: Sequence[int], allowance: Allowance
    ) -> None:
        self._tasks, self._depths, self._allowance = tasks, depths, allowance
        self._now, self._clocks = 0, [0] * len(tasks)
        self._words, self._refusals = [0] * len(depths), [0] * len(depths)
        self._run = Run([-1] * len(tasks), [-1] * len(tasks), [])
        self._running: dict[int, list[_Cursor]] = {}
        self._cursors: list[_Cursor] = []
        # For each axis of each cursor: the last state at its step, and Brent's doubling one.
        self._seen: dict[tuple[_Cursor, int], tuple[int, _Snapshot, _Snapshot]] = {}

    def run(self) -> Run:
        self._start_and_end_tasks()
        while self._running and not self._run.stuck:
            self._allowance.spend(3 * len(self._cursors) + 10)
            if fired := self._step():
                self._look_for_period(fired)
            if any(self._clocks[i] >= self._tasks[i].cycles for i in self._running):
                self._start_and_end_tasks()
        return self._run

    def _start_and_end_tasks(self) -> None:
        start, end, _ = self._run
        self._allowance.spend(len(self._tasks))
        for index, task in enumerate(self._tasks):
            if start[index] < 0 and all(end[each] >= 0 for each in task.after):
                start[index] = self._now
                self._running[index] = [_Cursor(index, each) for each in task.accesses]
            if index in self._running and self._clocks[index] >= task.cycles:
                end[index] = self._now
                del self._running[index]
        self._cursors = [cursor for each in self._running.values() for cursor in each]
        self._seen.clear()

    def _step(self) -> list[_Cursor]:
        """Goes on for one cycle with accesses, or else to the next cycle that has any."""
        moving, fired, refused, cycles = [], [], [], UNBOUNDED
        words, depths = self._words, self._depths
        for index, cursors in self._running.items():
            clock = self._clocks[index]
            due = [cursor for cursor in cursors if cursor.due == clock]
            blocked = [c for c in due if not 0 <= words[c.stream] + c.change <= depths[c.stream]]
            refused += blocked
            if not blocked:
                moving.append(index)
                fired += due
                following = min((cursor.due for cursor in cursors), default=UNBOUNDED)
                cycles = min(cycles, max(min(following, self._tasks[index].cycles) - clock, 1))
        for cursor in refused:
            self._refusals[cursor.stream] += 1
        if not moving:
            self._run.stuck.extend((each.task, each.stream, each.change) for each in refused)
            return []
        self._now += cycles
        for index in moving:
            self._clocks[index] += cycles
        for cursor in fired:
            words[cursor.stream] += cursor.change
            cursor.move_to(cursor.done + 1)
        return fired

    def _snapshot(self) -> _Snapshot:
        done = [cursor.done for cursor in self._cursors]
        return _Snapshot(self._now, self._clocks[:], done, self._words[:], self._refusals[:])

    def _look_for_period(self, fired: Sequence[_Cursor]) -> None:
        """Compares with the states at earlier steps of the outermost axis that has just stepped."""
        steps = [
            (size, count, cursor)
            for cursor in fired
            for size, count, _ in cursor.axes
            if not cursor.done % size
        ]
        if not steps:
            return
        size, count, cursor = max(steps, key=lambda step: step[0])
        run = size * count
        state = self._snapshot()
        visits, last, anchor = self._seen.get((cursor, size), (0, state, state))
        if visits and (self._skip(last) or (anchor is not last and self._skip(anchor))):
            visits, state = 0, self._snapshot()
        elif last.done[self._cursors.index(cursor)] // run != cursor.done // run:
            visits = 0
        self._seen[cursor, size] = visits + 1, state, anchor if visits & (visits + 1) else state

    def _skip(self, before: _Snapshot) -> bool:
        """Takes the time since `before` as a period, and repeats it as often as is certain."""
        times, moved = UNBOUNDED, {i: self._clocks[i] - before.clocks[i] for i in self._running}
        traffic = [0] * len(self._words)
        for cursor, done in zip(self._cursors, before.done, strict=True):
            cycles = moved[cursor.task]
            if accesses := cursor.done - done:
                times = min(times, cursor.repeats(accesses, cycles))
                traffic[cursor.stream] += accesses
            elif cycles:
                times = min(times, (cursor.due - 1 - self._clocks[cursor.task]) // cycles)
            if times < 1:
                return False
        for index, cycles in moved.items():
            if cycles:
                times = min(times, (self._tasks[index].cycles - 1 - self._clocks[index]) // cycles)
        for stream, words in enumerate(self._words):
            # A FIFO may fill or drain meanwhile, if it neither stalled a task nor comes near that.
            if drift := words - before.words[stream]:
                if self._refusals[stream] != before.refusals[stream]:
                    return False
                room = self._depths[stream] - words if drift > 0 else words
                times = min(times, (room - traffic[stream]) // abs(drift))
        if times < 1:
            return False
        self._now += times * (self._now - before.now)
        for index, cycles in moved.items():
            self._clocks[index] += times * cycles
        for cursor, done in zip(self._cursors, before.done, strict=True):
            cursor.move_to(cursor.done + times * (cursor.done - done))
        self._words = [
            now + times * (now - then) for now, then in zip(self._words, before.words, strict=True)
        ]
        return True


def simulate(tasks: Sequence[StreamTask], depths: Sequence[int], allowance: Allowance) -> Run:
    return _Simulation(tasks, depths, allowance).run()


def least_depths(
    tasks: Sequence[StreamTask], floors: Sequence[int], cycles: float, allowance: Allowance
) -> list[int]:
    """Depths from `floors` on that end within `cycles` together, and of which none can be less."""
    depths = [UNBOUNDED] * len(floors)
    for stream, floor in enumerate(floors):
        low, high, stride = floor, UNBOUNDED, 1
        while low < high:
            depths[stream] = probe = min(low + stride - 1, (low + high) // 2)
            run = simulate(tasks, depths, allowance)
            if not run.stuck and run.cycles <= cycles:
                high = probe
            else:
                low, stride = probe + 1, stride * (1 if probe == floor else 8)
        depths[stream] = high
    return depths


class Overlap(NamedTuple):
    """How calls may overlap. Tasks count by position, and each runs once in each call."""

    #: The most that are in flight.
    calls: int
    #: For a task, others that must have ended their runs of so many calls earlier.
    waits: Mapping[int, Mapping[int, int]]
    #: For a task that reads the caller's memories, its last cycle that does. The next call is
    #: taken in the cycle after those, and starts in the one after that.
    releases: Mapping[int, int]
    #: For a task that leaves something to the caller, by how many cycles it starts after the end
    #: of the call before, at the earliest.
    finishers: Mapping[int, int]
    #: The tasks that learn of their end only when it has come, and so lose a cycle.
    pauses: frozenset[int]


def interval(
    tasks: Sequence[StreamTask], overlap: Overlap, depths: Sequence[int], allowance: Allowance
) -> int:
    """The cycles between calls, once they have found their pace."""
    # A release is a word in a stream, for which the next call waits.
    tokens = {task: len(depths) + n for n, task in enumerate(overlap.releases)}
    run: list[StreamTask] = []
    calls: list[_CallInRun] = []

    def add(cycles: int, after: Iterable[int], accesses: Iterable[Accesses] = ()) -> int:
        run.append(StreamTask(cycles, list(after), list(accesses)))
        return len(run) - 1

    for _ in range(overlap.calls + 4):
        last, oldest = calls[-1:], calls[-overlap.calls :][: len(calls) >= overlap.calls]
        taken = [Accesses(each, -1, 0) for each in tokens.values() if last]
        gate = add(1, [*(each.gate for each in last), *(each.over[1] for each in oldest)], taken)
        ends, frees = list[int](), list[int]()
        for index, task in enumerate(tasks):
            after = [gate, *(ends[each] for each in task.after), *(e.frees[index] for e in last)]
            waits = overlap.waits.get(index, {}).items()
            after += (calls[-back].ends[other] for other, back in waits if back <= len(calls))
            after += (e.over[overlap.finishers[index]] for e in last if index in overlap.finishers)
            pauses = index in overlap.pauses
            cycle = 0 if pauses else overlap.releases.get(index, 0)
            release = [Accesses(tokens[index], 1, cycle)] if index in tokens else []
            ends.append(add(task.cycles, after, [*task.accesses, *release * (not pauses)]))
            frees.append(add(1, ends[-1:], release) if pauses else ends[-1])
        done = add(0, [*ends, add(1, [gate]), *(each.over[1] for each in last)])
        calls.append(_CallInRun(gate, ends, frees, (done, add(1, [done]))))
    end = simulate(run, [*depths, *[1] * len(tokens)], allowance).end
    return -((end[calls[-3].over[0]] - end[calls[-1].over[0]]) // 2)


class _CallInRun(NamedTuple):
    """The tasks of a run that end when it starts, when each task ends and is free, when it is
    done, and a cycle later."""

    gate: int
    ends: list[int]
    frees: list[int]
    over: tuple[int, int]


def on_cycles(edges: Sequence[tuple[int, int]]) -> set[int]:
    """The tasks on the cycles of a graph, or between them. The directions do not count."""
    while True:
        degree = Counter(task for edge in edges for task in edge)
        inner = [(one, other) for one, other in edges if min(degree[one], degree[other]) > 1]
        if len(inner) == len(edges):
            return set(degree)
        edges = inner
