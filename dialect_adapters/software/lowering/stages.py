"""Plans the stages of a scheduled loop: which ops each runs, and which values it passes on."""

from collections import defaultdict
from collections.abc import Sequence

from dialect_adapters.software.analysis.kinds import BRANCHES
from dialect_adapters.software.analysis.structure import Step
from dialect_adapters.software.lowering.selection import Levels, wires
from dialect_adapters.software.problem.logic import Logic
from dialect_adapters.software.problem.regions import BodyRegion
from gaus_pass.mlir import IRError
from gaus_pass.mlir.bindings import Value
from gaus_pass.mlir.library import is_constant

MAX_REGISTERS = 1_000_000


class StagePlan:
    """Each table is by cycle. A value passes through every cycle from its birth to its last use."""

    def __init__(self, region: BodyRegion, logic: Logic) -> None:
        body = region.body
        self._ii = region.schedule.ii or 1
        self._carried = body.carried()
        self.constants = [step for step in body.steps if is_constant(step.op)]
        self.steps: dict[int, list[Step | Levels]] = defaultdict(list)
        self._born = {body.arguments[0]: 0}
        self._finished = dict(self._born)
        self._uses: list[tuple[Value, int]] = []
        starts, latencies = region.schedule.start.tolist(), region.problem.latency.tolist()
        for step, start, latency in zip(body.steps, starts, latencies, strict=False):
            if step.name in BRANCHES and step.results:
                self._add_selection(step, start, latency, logic.selection(step).levels)
            elif step.name not in BRANCHES and not is_constant(step.op):
                self._add(step, start, latency)
        #: The block arguments that a stage reads. Later stages get them from its registers.
        self.arguments: dict[int, list[Value]] = defaultdict(list, {0: [body.arguments[0]]})
        self._place_iter_args()
        #: For each `iter_args` entry, its next value and the stage that hands it on.
        self.yields = [(value, self._finished.get(value, 0)) for value in self._carried.values()]
        self.registers = self._registers(region)
        self.cycles = sorted({*self.steps, *self.arguments, *self.registers})

    def _add(self, step: Step, start: int, latency: int) -> None:
        self.steps[start].append(step)
        self._uses += ((value, start) for value in step.needs())
        for result in step.results:
            self._born[result], self._finished[result] = start, start + max(latency - 1, 0)

    def _add_selection(self, branch: Step, start: int, latency: int, levels: Sequence[int]) -> None:
        if len(levels) - 1 != latency:  # The user gave it a latency, so it is one piece of logic.
            levels = [sum(levels)]
        self._uses += ((value, start) for value in branch.needs())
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
