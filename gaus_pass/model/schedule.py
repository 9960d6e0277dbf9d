"""A schedule, and what `solve` knows about the one that it returns."""

from dataclasses import dataclass
from typing import NamedTuple

from gaus_pass.model.problem import Floats, Ints


class Binding(NamedTuple):
    """For each operation, the number of its unit or port, and of the register of its result.

    With -1, any unit will do, and the result has registers of its own.
    """

    unit: Ints
    register: Ints


@dataclass(frozen=True, eq=False)
class Schedule:
    """Start cycles by operation. `ii` is None unless the problem is pipelined.

    `start_in_cycle` holds the times within those cycles, where there is a clock period.
    """

    start: Ints
    ii: int | None = None
    start_in_cycle: Floats | None = None
    binding: Binding | None = None


class Milestone(NamedTuple):
    """The best cost and the best bound at some point of a stage of the search."""

    stage: str
    cost: int
    bound: int


@dataclass(frozen=True, eq=False, kw_only=True)
class Solution(Schedule):
    """A verified schedule, its cost, and a lower bound for its II and latency limit.

    Where the least II or length was searched for, no schedule gets below `ii_bound`, or at this
    II below `length_bound`. `cut_short` says that the search ran into its time limit.
    `engine` and `device` are those of the relaxation, if one ran.
    """

    length: int
    cost: int
    bound: int
    ii_bound: int | None = None
    warnings: tuple[str, ...] = ()
    history: tuple[Milestone, ...] = ()
    length_bound: int | None = None
    cut_short: bool = False
    engine: str | None = None
    device: str | None = None
