"""The regions of functions that have streams of their own: their rules, and how they run."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from dialect_adapters.software.analysis.effects import Fifo
from dialect_adapters.software.analysis.memories import Memory
from dialect_adapters.software.ir import records
from dialect_adapters.software.ir.operations import Kind, Opcode
from dialect_adapters.software.ir.program import Op
from dialect_adapters.software.ir.records import record
from dialect_adapters.software.problem.overlap import CallHazards
from dialect_adapters.software.problem.regions import BodyRegion
from dialect_adapters.software.problem.traces import UntraceableError, trace
from gaus_pass.analysis import dataflow
from gaus_pass.analysis.dataflow import (
    UNBOUNDED,
    Allowance,
    Overlap,
    Run,
    StreamTask,
    TooIrregularError,
)
from gaus_pass.design.outline import Outline, StreamUse, TaskRun
from gaus_pass.mlir import Diagnostic, IRError
from gaus_pass.mlir.ir.diagnostics import ReconsideredError
from gaus_pass.model.schedule import Solution

_STEPS_OF_A_RUN, _STEPS_FOR_DEPTHS = 6_000_000, 4_000_000
_MOST_CALLS = 16  # in flight
_HANDSHAKE = 2  # cycles from the end of a call to the start of the next
_RESOLVED_BEFOREHAND = (Kind.ALLOCATE, Kind.DEALLOCATE, Kind.GLOBAL, Kind.VIEW)


class _LocalStream(NamedTuple):
    """A FIFO that the function makes, and the positions of the tasks at its ends."""

    fifo: Fifo
    maker: Op
    depth: int
    writer: int | None
    reader: int | None


@dataclass(eq=False, kw_only=True)
class StreamingRegion(BodyRegion):
    """The whole function is one task, which waits for ever if it fills or empties a FIFO."""

    def check(self, solution: Solution) -> None:
        if self.may_reorder and self._take_in_order():
            raise ReconsideredError(self.owner, "its pipelines may deadlock")
        self.check_recorded()

    def check_recorded(self) -> None:
        """Raises if the program breaks a rule of streams, or deadlocks."""
        self._run  # noqa: B018

    def _take_in_order(self) -> bool:
        """Lets more tasks use their streams as the program does, if that may end a deadlock."""
        ends = [(each.writer, each.reader) for each in self._channels]
        joins = [(one, other) for one, other in ends if one is not None and other is not None]
        suspects = [dataflow.on_cycles(joins)]
        if (run := self._attempt) is not None:
            waits = [(task, ends[number][change > 0]) for task, number, change in run.stuck]
            stuck = dataflow.on_cycles([(one, other) for one, other in waits if other is not None])
            suspects = [stuck, *suspects] if run.stuck else []
        in_order = self.analyses.program.in_order
        for tasks in suspects:
            regions = (each for task in sorted(tasks) for each in self._regions_of(task))
            if new := {each.body for each in regions if _has_streams(each)} - in_order:
                in_order |= new
                return True
        return False

    def _regions_of(self, task: int) -> Iterator[BodyRegion]:
        return _and_inside(self)

    def diagnostics(self) -> Sequence[Diagnostic]:
        if self._run is not None:
            return self.warnings
        tasks = self._tasks
        step, cause = (
            tasks if isinstance(tasks, _Obstacle) else (None, "is too irregular to follow")
        )
        lacks = f"gets no '{records.CYCLES}'" if self.cycles is None else "may stall for ever"
        message = (
            f"this function {lacks}, and its streams are not checked for deadlock, as "
            f"{'an op' if step else 'the use of its streams'} {cause}"
        )
        notes = [] if step is None else [(step, "this is the op")]
        return [*self.warnings, Diagnostic.at(self.owner, "warning", message, notes)]

    @cached_property
    def _task_ops(self) -> Sequence[Op]:
        return [self.analyses.function]

    def _traced(self, numbers: dict[Fifo, int]) -> list[StreamTask]:
        if len(self.analyses.function.blocks) > 1:
            raise UntraceableError(self.body.end, "ends one of several blocks")
        steps = self.body.steps
        accesses = [each for s in steps for each in trace(self, s, numbers, self.timing(s)[0])]
        return [StreamTask(self.iteration_cycles(), (), accesses)]

    def _name(self, index: int) -> str:
        return "the function"

    @cached_property
    def _channels(self) -> list[_LocalStream]:
        ops, channels = self._task_ops, []
        effects = list(map(self.analyses.effects.of, ops))
        for memory in self.analyses.memories.named.values():
            for number in range(math.prod(memory.stream.shape) if memory.stream else 0):
                fifo = Fifo(memory, number)
                writers = [i for i, effect in enumerate(effects) if fifo in effect.pushes]
                readers = [i for i, effect in enumerate(effects) if fifo in effect.pops]
                for users, verb in ((writers, "writers"), (readers, "readers")):
                    if len(users) > 1:
                        raise IRError(
                            ops[users[1]],
                            f"a stream has one writer and one reader, but '{fifo.name}' has two "
                            f"{verb}: {self._name(users[0])} and {self._name(users[1])}",
                            [(ops[users[0]], "this is the other task")],
                        )
                if memory.allocation and memory.stream:
                    ends = next(iter(writers), None), next(iter(readers), None)
                    channels.append(
                        _LocalStream(fifo, memory.allocation, memory.stream.depth, *ends)
                    )
        return channels

    @cached_property
    def _tasks(self) -> "list[StreamTask] | _Obstacle":
        try:
            tasks = self._traced({each.fifo: number for number, each in enumerate(self._channels)})
        except UntraceableError as error:
            return _Obstacle(error.step, str(error))
        words = _words(tasks)
        for number, channel in enumerate(self._channels):
            if (written := words[number, 1]) != (read := words[number, -1]):
                ends = ((channel.writer, "writes"), (channel.reader, "reads"))
                raise IRError(
                    channel.maker,
                    f"the counts on the stream '{channel.fifo.name}' differ: {written} words are "
                    f"written, but {read} are read",
                    [(self._task_ops[i], f"this task {v} it") for i, v in ends if i is not None],
                )
        return tasks

    @cached_property
    def _attempt(self) -> Run | None:
        if not isinstance(tasks := self._tasks, _Obstacle):
            with suppress(TooIrregularError):
                return dataflow.simulate(tasks, self._depths(), Allowance(_STEPS_OF_A_RUN))
        return None

    @cached_property
    def _run(self) -> Run | None:
        if (run := self._attempt) and run.stuck and not isinstance(self._tasks, _Obstacle):
            raise self._deadlock(self._tasks, run)
        return run

    def _depths(self) -> list[int]:
        return [each.depth for each in self._channels]

    def _deadlock(self, tasks: list[StreamTask], run: Run) -> IRError:
        allowance, channels = Allowance(_STEPS_FOR_DEPTHS), self._channels
        depths = [max(_words(tasks)[n, 1], each.depth) for n, each in enumerate(channels)]
        way_out = "no depths help, as the tasks wait for each other's words"
        with suppress(TooIrregularError):
            if dataflow.simulate(tasks, depths, allowance).stuck:
                depths = self._depths()
            else:
                depths = dataflow.least_depths(tasks, self._depths(), math.inf, allowance)
        needed = self._by_stream(depths).items()
        if deeper := [f"{n} for '{e.fifo.memory.name}'" for e, n in needed if n > e.depth]:
            way_out = f"a depth of {' and '.join(deeper)} works"
        notes = [
            (
                self._task_ops[task],
                f"this task waits for ever on '{channels[number].fifo.name}', which is "
                f"{'full' if change > 0 else 'empty'}",
            )
            for task, number, change in run.stuck
        ]
        notes += [
            (op, "this task never starts: it needs a memory, a port or a unit of one that waits")
            for op, task, start in zip(self._task_ops, tasks, run.start, strict=True)
            if start < 0 and task.accesses
        ]
        who = "the tasks of this function deadlock" if len(tasks) > 1 else "this function deadlocks"
        return IRError(self.owner, f"{who}; {way_out}", notes[:8])

    def _by_stream(self, depths: Sequence[int]) -> dict[_LocalStream, int]:
        """The FIFOs of an array have one depth, so the first stands for all."""
        first = {each.maker: each for each in reversed(self._channels)}
        found = Counter[_LocalStream]()
        for channel, depth in zip(self._channels, depths, strict=False):
            found |= Counter({first[channel.maker]: depth})
        return found


class Pace(NamedTuple):
    """Without an `overlap`, the function takes one call at a time."""

    interval: int | None
    overlap: Overlap | None
    doubled: frozenset[Memory]


@dataclass(eq=False, kw_only=True)
class DataflowRegion(StreamingRegion):
    """Each step is a task, which starts when those that it depends on have ended.

    Its schedule has the starts that the tasks would have if no stream ever stalled one.
    """

    @property
    def cycles(self) -> int | None:
        return None if self._run is None else max(int(self._run.cycles), 1)

    @cached_property
    def expected_cycles(self) -> float:
        return self.cycles or self.iteration_cycles() + sum(map(self._expected_in, self.waits))

    def task_cycles(self, step: Op) -> int:
        """Logic has a cycle to itself, since no schedule says what it is chained to."""
        _, latency, occupancy = self.timing(step)
        is_free = step.definition.is_wiring or step.kind in _RESOLVED_BEFOREHAND
        is_free |= step.opcode is Opcode.DIM
        return 0 if is_free and not latency else max(latency, occupancy)

    @cached_property
    def predecessors(self) -> list[list[int]]:
        count, (source, target, _, _) = len(self.body.steps), self.problem.dependences
        before: list[list[int]] = [[] for _ in range(count)]
        for one, other in sorted(set(zip(source.tolist(), target.tolist(), strict=True))):
            if one < count and other < count:
                before[other].append(one)
        return before

    def check_recorded(self) -> None:
        limit, cycles = self.overrides.get("max_latency"), self.cycles
        if limit is not None and cycles is not None and cycles > limit:
            message = (
                f"with the stalls of their streams, the tasks take {cycles} cycles, past "
                f"max-latency={limit}"
            )
            raise IRError(self.owner, message)

    def outline(self) -> Outline | None:
        plain, tasks, run = super().outline(), self._tasks, self._run
        if plain is None or run is None or isinstance(tasks, _Obstacle):
            return plain
        shown = [index for index, task in enumerate(tasks) if task.cycles]
        runs = (TaskRun(self._name(i), run.start[i], run.end[i], tasks[i].cycles) for i in shown)
        uses = (
            StreamUse(
                each.fifo.name,
                shown.index(each.writer),
                shown.index(each.reader),
                _words(tasks)[number, 1],
                each.depth,
                self._least_depths[number] if self._least_depths else None,
            )
            for number, each in enumerate(self._channels)
            if each.writer is not None and each.reader is not None
        )
        return plain._replace(interval=self._interval, tasks=tuple(runs), streams=tuple(uses))

    def write(self, solution: Solution) -> None:
        figures = [(self.owner, records.INTERVAL, self._interval)]
        for channel, depth in self._by_stream(self._least_depths or ()).items():
            figures.append((channel.maker, records.LEAST_DEPTH, depth))
        super().write(solution)
        record(self.owner, records.CONCURRENT)
        for op, name, value in figures:
            if value is not None:
                record(op, name, value)

    @cached_property
    def _task_ops(self) -> Sequence[Op]:
        return self.body.steps

    def _regions_of(self, task: int) -> Iterator[BodyRegion]:
        for each in self.regions_in(self.body.steps[task]):
            yield from _and_inside(each)

    def _traced(self, numbers: dict[Fifo, int]) -> list[StreamTask]:
        for step in self.waits:
            raise UntraceableError(step, "takes an unknown time")
        return [
            StreamTask(self.task_cycles(step), after, list(trace(self, step, numbers)))
            for step, after in zip(self.body.steps, self.predecessors, strict=True)
        ]

    @cached_property
    def _least_depths(self) -> list[int] | None:
        allowance, count = Allowance(_STEPS_FOR_DEPTHS), len(self._channels)
        if self._run is not None and not isinstance(tasks := self._tasks, _Obstacle):
            with suppress(TooIrregularError):
                cycles = dataflow.simulate(tasks, [UNBOUNDED] * count, allowance).cycles
                return dataflow.least_depths(tasks, [1] * count, cycles, allowance) or None
        return None

    @cached_property
    def pace(self) -> Pace:
        """The least hardware that takes calls as often as any."""
        hazards = CallHazards(self, list(map(self.task_cycles, self.body.steps)))
        count = sum(self.task_cycles(each) > 0 for each in self.body.steps)
        most = min(1 << count.bit_length(), _MOST_CALLS)
        if self.cycles is None or isinstance(tasks := self._tasks, _Obstacle):
            return Pace(None, hazards.overlap(most, hazards.buffers), hazards.buffers)

        def tried(calls: int, doubled: frozenset[Memory]) -> Pace:
            overlap, allowance = hazards.overlap(calls, doubled), Allowance(_STEPS_OF_A_RUN)
            return Pace(
                dataflow.interval(tasks, overlap, self._depths(), allowance), overlap, doubled
            )

        plain = Pace(self.cycles + _HANDSHAKE, None, frozenset())
        try:
            best = tried(most, hazards.buffers)
            if (best.interval or 0) >= (plain.interval or 0):
                return plain
            options = [
                (n, e) for e in (frozenset(), hazards.buffers) for n in (2, 4, 8) if n <= most
            ]
            for each in dict.fromkeys(options):
                if ((found := tried(*each)).interval or 0) <= (best.interval or 0):
                    return found
        except TooIrregularError:
            return plain
        return best

    @property
    def _interval(self) -> int | None:
        return self.pace.interval if self.takes_calls_early else None

    def _name(self, index: int) -> str:
        steps, step = self.body.steps, self.body.steps[index]
        name = f"@{step.callee}" if step.callee else step.name
        return f"task {sum(self.task_cycles(each) > 0 for each in steps[:index])} ({name})"


class _Obstacle(NamedTuple):
    step: Op
    cause: str


def _and_inside(region: BodyRegion) -> Iterator[BodyRegion]:
    """Each once, however many calls lead to it."""
    found = [region]
    for each in found:
        found += (inner for inner in dict.fromkeys(each.inner.values()) if inner not in found)
    return iter(found)


def _has_streams(region: BodyRegion) -> bool:
    """Whether it could use them in another order than the program does. Tasks are meant to."""
    effects = map(region.analyses.effects.of, region.body.steps)
    count = sum(bool(each.pushes or each.pops) for each in effects)
    return count > 1 and not isinstance(region, DataflowRegion)


def _words(tasks: Sequence[StreamTask]) -> Counter[tuple[int, int]]:
    """How many accesses there are, by stream and change."""
    words = Counter[tuple[int, int]]()
    for each in (each for task in tasks for each in task.accesses):
        words[each.stream, each.change] += each.total
    return words
