"""What an explanation is made of, and the words that its parts share."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Literal, NamedTuple

from gaus_pass.model.problem import Problem

MOST_NOTES = 50

Topic = Literal["ii", "length", "storage"]
Cause = Literal[
    "recurrence",
    "resource",
    "critical-path",
    "conflict",
    "not-found",
    "requested",
    "minimum",
    "peak",
]


class Note(NamedTuple):
    """The part that one operation plays in a finding."""

    operation: int
    message: str


@dataclass(frozen=True)
class Finding:
    """One reason for a schedule's II, length or storage. The first `operations` have `notes`."""

    topic: Topic
    cause: Cause
    message: str
    operations: tuple[int, ...] = ()
    notes: tuple[Note, ...] = ()

    @classmethod
    def about(
        cls,
        topic: Topic,
        cause: Cause,
        message: str,
        operations: Sequence[int],
        roles: Iterable[str],
    ) -> "Finding":
        """A finding in which each of `operations` has a role. Only the first roles are read."""
        notes = tuple(islice(map(Note, operations, roles), MOST_NOTES))
        if len(operations) > MOST_NOTES:
            message += f" ({MOST_NOTES} of its {len(operations)} operations are listed)"
        return cls(topic, cause, message, tuple(operations), notes)


def counted(count: int, noun: str) -> str:
    """`1 cycle`, `2 cycles`."""
    return f"{count} {noun}{'' if count == 1 else 's'}"


def units(problem: Problem, resource: int, count: int) -> str:
    """`2 ports on '%A'` or `1 unit of 'mul'`. A memory is known by the accesses named after it."""
    name = problem.resources[resource].name
    if all(f" {name}" in problem.names[op] for op in problem.holders(resource)):
        return f"{counted(count, 'port')} on '{name}'"
    return f"{counted(count, 'unit')} of '{name}'"


def holder_roles(problem: Problem, holders: Iterable[int]) -> Iterable[str]:
    """The role of each operation that competes for a resource."""
    return (
        f"{problem.label(op)} holds it for {counted(problem.occupancy[op], 'cycle')}"
        for op in holders
    )
