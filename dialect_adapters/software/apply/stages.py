"""Plans the stages of a scheduled loop: which ops each runs, and which values it passes on."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from dialect_adapters.software.analysis.bodies import needs
from dialect_adapters.software.ir.operations import BRANCHES, Kind
from dialect_adapters.software.ir.program import Op, Value
from dialect_adapters.software.problem.regions import BodyRegion
from gaus_pass.mlir import IRError

MAX_REGISTERS = 1_000_000


class Wire(NamedTuple):
    """What `node` of a `level` yields for `result`, or for None whether it was chosen."""

    branch: Op
    level: int
    node: int
    result: int | None

    @property
    def type(self) -> str:
        return "i1" if self.result is None else self.branch.results[self.result].type


class Levels(NamedTuple):
    """The levels of a branch's tree after `first`, up to `last`. Level 0 holds the leaves."""

    branch: Op
    first: int
    last: int
    #: Whether it begins with the tests, and with what the sides yield.
    has_leaves: bool


def width(branch: Op, level: int) -> int:
    """How many nodes `level` has."""
    return -(-len(branch.blocks) // 2**level)


def wires(branch: Op, level: int) -> Iterator[Wire]:
    """All that `level` passes on. Its last node is the fallback, which needs no test."""
    nodes = width(branch, level)
    for index in range(nodes):
        yield from (Wire(branch, level, index, result) for result in range(len(branch.results)))
        if index < nodes - 1:
            yield Wire(branch, level, index, None)


class StagePlan:
    """Each table is by cycle. A value passes through every cycle from its birth to its last use."""

    def __init__(self, region: BodyRegion) -> None:
        body = region.body
        self._ii = region.schedule.ii or 1
        self._carried = body.carried
        self.constants = [step for step in body.steps if step.kind is Kind.CONSTANT]
        self.steps: dict[int, list[Op | Levels]] = defaultdict(list)
        self._born: dict[Any, int] = {body.arguments[0]: 0}
        self._finished = dict(self._born)
        self._uses: list[tuple[Any, int]] = []
        starts, latencies = region.schedule.start.tolist(), region.problem.latency.tolist()
        for step, start, latency in zip(body.steps, starts, latencies, strict=False):
            if step.kind in BRANCHES and step.results:
                self._add_selection(step, start, latency, region.logic.selection(step).levels)
            elif step.kind not in (*BRANCHES, Kind.CONSTANT):
                self._add(step, start, latency)
        #: The block arguments that a stage reads. Later stages get them from its registers.
        self.arguments: dict[int, list[Value]] = defaultdict(list, {0: [body.arguments[0]]})
        self._place_iter_args()
        #: For each `iter_args` entry, its next value and the stage that hands it on.
        self.yields = [(value, self._finished.get(value, 0)) for value in self._carried.values()]
        self.registers = self._registers(region)
        self.cycles = sorted({*self.steps, *self.arguments, *self.registers})

    def _add(self, step: Op, start: int, latency: int) -> None:
        self.steps[start].append(step)
        self._uses += ((value, start) for value in needs(step))
        for result in step.results:
            self._born[result], self._finished[result] = start, start + max(latency - 1, 0)

    def _add_selection(self, branch: Op, start: int, latency: int, levels: Sequence[int]) -> None:
        if len(levels) - 1 != latency:  # The user gave it a latency, so it is one piece of logic.
            levels = [sum(levels)]
        self._uses += ((value, start) for value in needs(branch))
        done = 0
        for cycle, count in enumerate(levels, start):
            for wire in wires(branch, done) if cycle > start else ():
                self._born[wire] = cycle - 1
                self._uses.append((wire, cycle))
            self.steps[cycle].append(Levels(branch, done, done + count, cycle == start))
            done += count
        for result in branch.results:
            self._born[result] = start + len(levels) - 1
            self._finished[result] = max(self._born[result], start + latency - 1)

    def _place_iter_args(self) -> None:
        """Reads each after the previous iteration has written it, and before this one does."""
        needed = self._needed()
        passed_on = set(self._carried.values())
        changed = True
        while changed:
            changed = False
            for argument, source in self._carried.items():
                read = self._finished.get(source, 0)
                if argument in passed_on:  # Another one waits for it, so it is read early.
                    read = max(read - self._ii + 1, 0)
                read = min(read, needed.get(argument, read))
                changed |= read != self._finished.get(argument, 0)
                self._born[argument] = self._finished[argument] = read
        for argument in self._carried:
            self.arguments[self._born[argument]].append(argument)

    def _needed(self) -> dict[Value, int]:
        """The first cycle in which each `iter_args` entry is used, if only by way of another."""
        needed: dict[Value, int] = {}
        for value, cycle in self._uses:
            while value in self._carried and cycle < needed.get(value, cycle + 1):
                needed[value] = cycle
                value, cycle = self._carried[value], cycle + self._ii
        return needed

    def _registers(self, region: BodyRegion) -> dict[int, list[Value]]:
        born = {value: 0 for value, _ in self.yields} | self._born
        until = dict(born)
        for value, cycle in self._uses:
            if value in self._born:
                until[value] = max(until[value], cycle)
        for value, cycle in self.yields:
            until[value] = max(until[value], cycle + 1)
        count = sum(until[value] - born[value] for value in born)
        if count > MAX_REGISTERS:
            raise IRError(
                region.owner,
                f"this pipeline needs {count:,} stage registers, "
                f"but at most {MAX_REGISTERS:,} can be built",
            )
        registers = defaultdict(list)
        for value in born:
            for cycle in range(born[value], until[value]):
                registers[cycle].append(value)
        return registers
