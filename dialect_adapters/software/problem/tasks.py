"""The region of a dataflow function: its tasks, the rules of its streams, and how they run."""

import math
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from dialect_adapters.software.analysis import records
from dialect_adapters.software.analysis.kinds import ALLOCATIONS, VIEWS
from dialect_adapters.software.analysis.memories import Memory
from dialect_adapters.software.analysis.structure import Step
from dialect_adapters.software.problem.regions import BodyRegion, record
from dialect_adapters.software.problem.traces import UntraceableError, trace
from gaus_pass.analysis import dataflow
from gaus_pass.analysis.dataflow import UNBOUNDED, Allowance, Run, Task, TooIrregularError
from gaus_pass.design.outline import Outline, StreamUse, TaskRun
from gaus_pass.mlir import Diagnostic, IRError, ir
from gaus_pass.model.schedule import Solution

_STEPS_OF_A_RUN, _STEPS_FOR_DEPTHS = 6_000_000, 4_000_000
_RESOLVED_BEFOREHAND = ALLOCATIONS | VIEWS | {"memref.dealloc", "memref.dim", "memref.get_global"}


class _Stream(NamedTuple):
    """A stream that the function makes, and the positions of the steps at its ends."""

    memory: Memory
    maker: Step
    writer: int | None
    reader: int | None

    @property
    def depth(self) -> int:
        return self.memory.directives.stream_depth or 1


@dataclass(eq=False, kw_only=True)
class DataflowRegion(BodyRegion):
    """Each step is a task, which starts when those that it depends on have ended.

    Its schedule has the starts that the tasks would have if no stream ever stalled one.
    """

    @property
    def cycles(self) -> int | None:
        return None if self._run is None else max(int(self._run.cycles), 1)

    def task_cycles(self, step: Step) -> int:
        """Logic has a cycle to itself, since no schedule says what it is chained to."""
        _, latency, occupancy = self.timing(step)
        is_free = step.is_wiring or step.name in _RESOLVED_BEFOREHAND
        return 0 if is_free and not latency else max(latency, occupancy)

    @cached_property
    def predecessors(self) -> list[list[int]]:
        count, (source, target, _, _) = len(self.body.steps), self.problem.dependences
        before: list[list[int]] = [[] for _ in range(count)]
        for one, other in sorted(set(zip(source.tolist(), target.tolist(), strict=True))):
            if one < count and other < count:
                before[other].append(one)
        return before

    def check(self, solution: Solution) -> None:
        self.check_recorded()

    def check_recorded(self) -> None:
        """Raises if the program breaks a rule of streams, or deadlocks."""
        limit, cycles = self.overrides.get("max_latency"), self.cycles
        if limit is not None and cycles is not None and cycles > limit:
            message = (
                f"with the stalls of their streams, the tasks take {cycles} cycles, past "
                f"max-latency={limit}"
            )
            raise IRError(self.owner, message)

    def diagnostics(self) -> Sequence[Diagnostic]:
        if self._run is not None:
            return self.warnings
        tasks = self._tasks
        step, cause = (
            tasks if isinstance(tasks, _Obstacle) else (None, "is too irregular to follow")
        )
        message = (
            f"this function gets no '{records.CYCLES}', and its streams are not checked for "
            f"deadlock, as {'the use of its streams' if step is None else 'an op'} {cause}"
        )
        notes = [] if step is None else [(step.op, "this is the op")]
        return [*self.warnings, Diagnostic.at(self.owner, "warning", message, notes)]

    def outline(self) -> Outline | None:
        plain, tasks, run = super().outline(), self._tasks, self._run
        if plain is None or run is None or isinstance(tasks, _Obstacle):
            return plain
        shown = [index for index, task in enumerate(tasks) if task.cycles]
        runs = (TaskRun(self._name(i), run.start[i], run.end[i], tasks[i].cycles) for i in shown)
        uses = (
            StreamUse(
                each.memory.name,
                shown.index(each.writer),
                shown.index(each.reader),
                _words(tasks)[number, 1],
                each.depth,
                self._least_depths[number] if self._least_depths else None,
            )
            for number, each in enumerate(self._streams)
            if each.writer is not None and each.reader is not None
        )
        return plain._replace(interval=self._interval, tasks=tuple(runs), streams=tuple(uses))

    def write(self, solution: Solution) -> None:
        figures = [(self.owner, records.INTERVAL, self._interval)]
        for stream, depth in zip(self._streams, self._least_depths or (), strict=False):
            figures.append((stream.maker.op, records.LEAST_DEPTH, depth))
        super().write(solution)
        record(self.owner, records.CONCURRENT)
        for op, name, value in figures:
            if value is not None:
                record(op, name, value)

    @cached_property
    def _streams(self) -> list[_Stream]:
        analyses, steps, streams = self.analyses, self.body.steps, []
        effects = [analyses.effects.of(step) for step in steps]
        for value, memory in analyses.memories.origins.items():
            writers = [i for i, effect in enumerate(effects) if memory in effect.pushes]
            readers = [i for i, effect in enumerate(effects) if memory in effect.pops]
            for users, verb in ((writers, "writers"), (readers, "readers")):
                if len(users) > 1:
                    raise IRError(
                        steps[users[1]].op,
                        f"a stream has one writer and one reader, but '{memory.name}' has two "
                        f"{verb}: {self._name(users[0])} and {self._name(users[1])}",
                        [(steps[users[0]].op, "this is the other task")],
                    )
            maker = analyses.function.producer.get(value)
            if memory.is_stream and maker is not None and memory.name[0] != "@":
                streams.append(
                    _Stream(memory, maker, next(iter(writers), None), next(iter(readers), None))
                )
        return streams

    @cached_property
    def _tasks(self) -> "list[Task] | _Obstacle":
        numbers = {each.memory: number for number, each in enumerate(self._streams)}
        for step in self.waits:
            return _Obstacle(step, "takes an unknown time")
        try:
            tasks = [
                Task(self.task_cycles(step), after, list(trace(self, step, numbers)))
                for step, after in zip(self.body.steps, self.predecessors, strict=True)
            ]
        except UntraceableError as error:
            return _Obstacle(error.step, str(error))
        words = _words(tasks)
        for number, stream in enumerate(self._streams):
            if (written := words[number, 1]) != (read := words[number, -1]):
                ends = ((stream.writer, "writes"), (stream.reader, "reads"))
                raise IRError(
                    stream.maker.op,
                    f"the counts on the stream '{stream.memory.name}' differ: {written} words are "
                    f"written, but {read} are read",
                    [
                        (self.body.steps[i].op, f"this task {verb} it")
                        for i, verb in ends
                        if i is not None
                    ],
                )
        return tasks

    @cached_property
    def _run(self) -> Run | None:
        if isinstance(tasks := self._tasks, _Obstacle):
            return None
        try:
            run = dataflow.simulate(tasks, self._depths(), Allowance(_STEPS_OF_A_RUN))
        except TooIrregularError:
            return None
        if run.stuck:
            raise self._deadlock(tasks, run)
        return run

    @cached_property
    def _least_depths(self) -> list[int] | None:
        allowance, count = Allowance(_STEPS_FOR_DEPTHS), len(self._streams)
        if self._run is not None and not isinstance(tasks := self._tasks, _Obstacle):
            with suppress(TooIrregularError):
                cycles = dataflow.simulate(tasks, [UNBOUNDED] * count, allowance).cycles
                return dataflow.least_depths(tasks, [1] * count, cycles, allowance) or None
        return None

    @cached_property
    def _interval(self) -> int | None:
        if self._run is None or isinstance(tasks := self._tasks, _Obstacle):
            return None
        used = [self.analyses.effects.of(step).memories for step in self.body.steps]

        def is_buffered(one: int, other: int) -> bool:
            is_written = any(used[one][memory] for memory in used[one].keys() & used[other].keys())
            return is_written or not set(self.body.steps[one].results).isdisjoint(
                self.body.steps[other].inputs
            )

        buffered: list[list[int]] = [[] for _ in tasks]
        for index, task in enumerate(tasks):
            for earlier in (each for each in task.after if is_buffered(each, index)):
                buffered[earlier].append(index)
        try:
            return dataflow.interval(tasks, buffered, self._depths(), Allowance(_STEPS_OF_A_RUN))
        except TooIrregularError:
            return self.cycles

    def _depths(self) -> list[int]:
        return [stream.depth for stream in self._streams]

    def _deadlock(self, tasks: list[Task], run: Run) -> IRError:
        allowance, names = Allowance(_STEPS_FOR_DEPTHS), [s.memory.name for s in self._streams]
        depths = [max(_words(tasks)[n, 1], s.depth) for n, s in enumerate(self._streams)]
        way_out = "no depths help, as the tasks wait for each other's words"
        with suppress(TooIrregularError):
            if dataflow.simulate(tasks, depths, allowance).stuck:
                depths = self._depths()
            else:
                depths = dataflow.least_depths(tasks, self._depths(), math.inf, allowance)
        if deeper := [
            f"{depth} for '{name}'"
            for name, depth, stated in zip(names, depths, self._depths(), strict=True)
            if depth > stated
        ]:
            way_out = f"a depth of {' and '.join(deeper)} works"
        notes = [
            (
                self.body.steps[task].op,
                f"this task waits for ever on '{names[stream]}', which is "
                f"{'full' if change > 0 else 'empty'}",
            )
            for task, stream, change in run.stuck
        ]
        notes += [
            (
                step.op,
                "this task never starts: it needs a memory, a port or a unit of one that waits",
            )
            for step, task, start in zip(self.body.steps, tasks, run.start, strict=True)
            if start < 0 and task.accesses
        ]
        return IRError(self.owner, f"the tasks of this function deadlock; {way_out}", notes[:8])

    def _name(self, index: int) -> str:
        steps, step = self.body.steps, self.body.steps[index]
        name = f"@{ir.string(step.op, 'callee')}" if step.name == "func.call" else step.name
        return f"task {sum(self.task_cycles(each) > 0 for each in steps[:index])} ({name})"


class _Obstacle(NamedTuple):
    step: Step
    cause: str


def _words(tasks: Sequence[Task]) -> Counter[tuple[int, int]]:
    """How many accesses there are, by stream and change."""
    words = Counter[tuple[int, int]]()
    for each in (each for task in tasks for each in task.accesses):
        words[each.stream, each.change] += each.total
    return words
