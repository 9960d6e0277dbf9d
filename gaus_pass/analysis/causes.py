"""Says why a problem has no schedule."""

from typing import Any

from gaus_pass.model.errors import InfeasibleError, ProblemError, UnschedulableError
from gaus_pass.model.problem import Ints, Problem
from gaus_pass.support.spelling import counted

_MOST_NAMES = 8


def zero_distance_cycle(problem: Problem, cycle: list[int]) -> ProblemError:
    cycle, chain = _around(problem, cycle)
    return ProblemError(f"dependence cycle of distance 0: {chain}", cycle)


def recurrence(problem: Problem, cycle: list[int], delay: int, distance: int) -> InfeasibleError:
    cycle, chain = _around(problem, cycle)
    if distance == 0:
        message = f"the separations along {chain} contradict each other by {_cycles(delay)}"
    else:
        message = f"the recurrence {chain} takes {_cycles(delay)} over distance {distance}"
    return InfeasibleError(message, cycle)


def missed_deadline(problem: Problem, path: list[int], earliest: int) -> InfeasibleError:
    op = path[-1]
    reason = f"it ends the path {_chain(problem, path)}" if len(path) > 1 else "that is its release"
    return InfeasibleError(
        f"{problem.label(op)} has deadline {problem.deadline[op]}, but cannot start before "
        f"cycle {earliest}: {reason}",
        path[::-1],
    )


def critical_path(problem: Problem, path: list[int], end: int) -> InfeasibleError:
    return InfeasibleError(
        f"the critical path {_chain(problem, path)} ends in cycle {end}", path[::-1]
    )


def overused(problem: Problem, resource: int, demand: int, holders: list[int]) -> InfeasibleError:
    name, limit, *_ = problem.resources[resource]
    return InfeasibleError(
        f"resource '{name}' is held for {_cycles(demand)} in all, and its limit is {limit}", holders
    )


def crowded(
    problem: Problem, resource: int, holders: list[int], earliest: Ints, latest: Ints
) -> InfeasibleError:
    name, limit, *_ = problem.resources[resource]
    occupancy = problem.occupancy[holders]
    room = (latest[holders] + occupancy).max() - earliest[holders].min()
    return InfeasibleError(
        f"{len(holders)} operations hold resource '{name}' for {_cycles(occupancy.sum())} in all, "
        f"within {_cycles(room)}, and its limit is {limit}",
        holders,
    )


def conflict(problem: Problem) -> InfeasibleError:
    """For a proof by search, which has no short cause."""
    names = [f"'{resource.name}'" for resource in problem.resources if resource.limit]
    listed = ", ".join(names[:_MOST_NAMES]) + (", ..." if len(names) > _MOST_NAMES else "")
    return InfeasibleError(
        f"no schedule that meets the timing constraints stays within the limits of {listed}"
    )


def refusal(cause: UnschedulableError, changes: dict[str, tuple[Any, Any]]) -> UnschedulableError:
    """`changes` holds, for each option at fault, the value given and one that works."""
    asked, works = (
        [f"{name.replace('_', '-')}={values[side]}" for name, values in changes.items()]
        for side in (0, 1)
    )
    message = f"{' with '.join(asked)} {verdict(cause)}: {cause}; {' '.join(works)} works"
    return type(cause)(message, cause.operations, {name: new for name, (_, new) in changes.items()})


def verdict(cause: UnschedulableError) -> str:
    return "cannot be met" if isinstance(cause, InfeasibleError) else "was not reached"


def _chain(problem: Problem, path: list[int]) -> str:
    half = _MOST_NAMES // 2
    if len(path) <= _MOST_NAMES + 1:
        return " -> ".join(map(problem.label, path))
    skipped = f"({len(path) - 2 * half} more)"
    return f"{_chain(problem, path[:half])} -> {skipped} -> {_chain(problem, path[-half:])}"


def _around(problem: Problem, cycle: list[int]) -> tuple[list[int], str]:
    """The cycle from its first operation on, and in words."""
    first = cycle.index(min(cycle))
    cycle = cycle[first:] + cycle[:first]
    return cycle, _chain(problem, [*cycle, cycle[0]])


def _cycles(count: int) -> str:
    return counted(count, "cycle")
