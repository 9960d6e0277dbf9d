"""What keeps the calls of a dataflow function apart, if they may overlap."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Mapping, Sequence
from functools import cached_property
from itertools import permutations

from dialect_adapters.software.analysis.memories import Memory
from dialect_adapters.software.analysis.program import Analyses
from dialect_adapters.software.ir.program import Op
from dialect_adapters.software.problem.regions import BodyRegion
from gaus_pass.analysis.dataflow import Overlap


class CallHazards:
    """Steps count by position. Those without `cycles` are wires, which only pass values on."""

    def __init__(self, region: BodyRegion, cycles: Sequence[int]) -> None:
        self._region, self._steps, self._cycles = region, region.body.steps, cycles
        self._tasks = [index for index, count in enumerate(cycles) if count]
        self._effects = {i: region.analyses.effects.of(self._steps[i]) for i in self._tasks}
        behind = region.analyses.memories.behind
        returned = {m for value in region.body.yields if value.is_memory for m in behind(value)}
        self._users = defaultdict[Memory, list[int]](list)
        for index, effect in self._effects.items():
            for memory in (each for each in effect.memories if not each.stream):
                self._users[memory].append(index)
        self._outside = [m for m in self._users if m.argument is not None or m in returned]
        #: The buffers between tasks. Each call has fresh ones, so they can be doubled.
        self.buffers = frozenset(
            memory
            for memory, users in self._users.items()
            if memory.allocation and len(users) > 1 and memory not in returned
        )

    def overlap(self, calls: int, doubled: Collection[Memory]) -> Overlap:
        waits = defaultdict[int, dict[int, int]](dict)
        groups: list[tuple[Sequence[int], int]] = []
        groups += ((users, 1 + (m in doubled)) for m, users in self._users.items())
        names = {memory.name for memory in self._users}
        groups += ((e, 1) for name, e in self._region.claimants.items() if name not in names)
        groups += [(self._tasks, 1)] * any(each.unknown for each in self._effects.values())
        for users, back in sorted(groups, key=lambda group: -group[1]):
            for one, other in permutations((each for each in users if self._cycles[each]), 2):
                waits[one][other] = back
        for index in self._tasks:
            for producer in self._producers[index]:
                waits[producer][index] = 1
        pauses = frozenset(i for i in self._tasks if not self._is_regular(self._steps[i]))
        return Overlap(calls, dict(waits), self._releases(pauses), self._finishers(), pauses)

    def _releases(self, pauses: Collection[int]) -> dict[int, int]:
        """Arguments that may be one memory count as read, if any of them is."""
        steps, region = self._steps, self._region
        read = {s for m in self._outside if _is_read(region.analyses, m) for s in m.storages}
        held = {each for each in self._outside if not read.isdisjoint(each.storages)}
        return {
            i: self._cycles[i] - 1 - (0 if i in pauses else _idle(region, steps[i], held)[1])
            for i in self._tasks
            if not held.isdisjoint(self._effects[i].memories)
        }

    def _finishers(self) -> dict[int, int]:
        found = {}
        for index, effect in self._effects.items():
            if written := {each for each in self._outside if effect.memories.get(each)}:
                found[index] = int(not _idle(self._region, self._steps[index], written)[0])
        return found | dict.fromkeys(self._producers[len(self._steps)], 1)

    @cached_property
    def _producers(self) -> Mapping[int, set[int]]:
        """For each step, and last for the function, the tasks whose results it reads."""
        found, behind = {}, dict[Hashable, set[int]]()
        for index, step in enumerate((*self._steps, self._region.body.end)):
            found[index] = set[int]().union(*(behind.get(value, ()) for value in step.captures))
            is_task = index in self._effects
            behind |= dict.fromkeys(step.results, {index} if is_task else found[index])
        return found

    def _is_regular(self, step: Op) -> bool:
        """Whether it always takes its cycles, so that it knows which is the last."""
        return step not in self._region.waits and step not in self._region.ends_early


def _is_read(analyses: Analyses, memory: Memory) -> bool:
    for step in analyses.steps:
        if step in analyses.callees:
            passed = (theirs for theirs, ours in analyses.passed(step) if ours is memory)
            if any(_is_read(analyses.callees[step], each) for each in passed):
                return True
        elif step.definition.reads and memory in analyses.effects.of(step).memories:
            return True
    return False


def _idle(region: BodyRegion, step: Op, memories: Collection[Memory]) -> tuple[int, int]:
    """For how many of its first cycles, and of its last, `step` surely leaves `memories` alone."""
    if not (inner := region.regions_in(step)):
        return 0, max(*region.timing(step)[1:], 1) - 1
    [body, *others], analyses = inner, region.analyses
    if others or body.waits or body.cycles is None or body.may_end_early or not body.trips:
        return 0, 0
    if step in analyses.callees:
        memories = {theirs for theirs, ours in analyses.passed(step) if ours in memories}
        if body.analyses.is_dataflow or not step.is_long_call:
            return 0, 0
    first = last = length = body.iteration_cycles()
    for each in body.body.steps:
        if any(memory in memories for memory in body.analyses.effects.of(each).memories):
            start, latency, occupancy = body.timing(each)
            before, after = _idle(body, each, memories)
            first = min(first, start + before)
            last = min(last, length - start - max(latency, occupancy, 1) + after)
    return body.setup + first, max(min(last, length - 1), 0)
