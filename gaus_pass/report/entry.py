"""One region as every report sees it: its explanation, and where its operations were written."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gaus_pass.design.outline import MemoryRow, Outline
from gaus_pass.explain.explanation import Explanation
from gaus_pass.explain.slack import CyclePath, cycle_paths
from gaus_pass.model import costs
from gaus_pass.model.problem import Ints, Problem
from gaus_pass.model.schedule import Schedule


class SourceLine(NamedTuple):
    """A place in a file, and the text of that line where it is known."""

    file: str
    line: int
    column: int
    text: str = ""

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


@dataclass(frozen=True, eq=False)
class Entry:
    """`place` is that of the region. `place_of` takes the index of an operation."""

    name: str
    explanation: Explanation
    place: SourceLine | None = None
    place_of: Callable[[int], SourceLine | None] = lambda _: None
    outline: Outline | None = None
    register_delay: float = 0.0
    #: The key by which a loop of an outline finds it.
    owner: object = None
    #: The function that it lies in.
    function: str = ""

    def stages(self) -> list[CyclePath]:
        """There are none without a clock."""
        explanation = self.explanation
        if not (clock := explanation.options.cycle_time):
            return []
        return cycle_paths(explanation.problem, explanation.solution, clock, self.register_delay)


class StepFunction(NamedTuple):
    """A step function: `level[i]` holds from `cycles[i]` on. The first cycle is 0."""

    cycles: Ints
    level: Ints

    def peaks(self, edges: Ints) -> Ints:
        """The highest level in each span [edges[i], edges[i + 1])."""
        cycles = np.union1d(self.cycles[self.cycles < edges[-1]], edges[:-1])
        level = self.level[np.searchsorted(self.cycles, cycles, side="right") - 1]
        return np.maximum.reduceat(level, np.searchsorted(cycles, edges[:-1]))


def live_bits(problem: Problem, schedule: Schedule) -> StepFunction:
    """The bits that are held across the end of each cycle, modulo any II."""
    return _steps(*costs.lifetimes(problem, schedule), problem.bits, schedule.ii)


def units_in_use(problem: Problem, schedule: Schedule, resource: int) -> StepFunction:
    """The holders of `resource` in each cycle, modulo any II."""
    holders = problem.holders(resource)
    begin = schedule.start[holders]
    return _steps(begin, begin + problem.occupancy[holders], np.ones_like(begin), schedule.ii)


def _steps(begin: Ints, end: Ints, weight: Ints, ii: int | None) -> StepFunction:
    cycles, level = costs.profile(begin, end, weight, ii)
    changes = np.diff(level, prepend=-1) != 0
    return StepFunction(cycles[changes], level[changes])


class PortRow(NamedTuple):
    """The signals of one argument or result."""

    name: str
    protocol: str
    direction: str
    signals: str
    #: That of the argument, if the port does not have its name.
    place: Any = None


class BuiltModule(NamedTuple):
    """`area` has an estimate of dsp, bram, lut and ff, and `budget` a limit for some of them."""

    name: str
    cycles: int | None
    area: dict[str, int]
    budget: dict[str, int]
    #: By the name that it has in the hardware.
    memories: Mapping[str, MemoryRow] = {}
    ports: Sequence[PortRow] = ()
    #: Under AXI: the offset of each register, and about the cycles that the bus adds to a call.
    registers: Mapping[str, int] | None = None
    bus_cycles: int = 0


class BoundUnit(NamedTuple):
    """A unit or a port that `gaus-lower` built, and the name and the place of each of its ops."""

    module: str
    name: str
    ops: list[tuple[str, SourceLine | None]]
    multiplexer_inputs: int
