"""Lets ops in opposite sides of a branch share a unit or a port, by starting them together."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import combinations

from dialect_adapters.software.analysis.bodies import deciding_values
from dialect_adapters.software.ir.program import Op
from dialect_adapters.software.ir.records import SHARES
from gaus_pass.mlir import IRError, ir

# Each pair that is tried walks the body once.
_MOST_TRIES = 2_000


def are_exclusive(one: Op, other: Op) -> bool:
    sides = dict(one.guards)
    return any(sides.get(branch, side) != side for branch, side in other.guards)


def propose_groups(
    steps: Sequence[Op], kinds: Mapping[int, Hashable], edges: Iterable[tuple[int, int]]
) -> list[list[int]]:
    """Sets of exclusive steps of one kind, such that no set waits for itself."""
    users = defaultdict[int, list[int]](list)
    for source, target in edges:
        users[source].append(target)
    made_by = {value: index for index, step in enumerate(steps) for value in step.results}
    for index, step in enumerate(steps):
        for value in (*step.captures, *deciding_values(step)):
            if value in made_by:
                users[made_by[value]].append(index)
    group_of = {index: [index] for index in range(len(steps))}

    def reaches(first: int, last: int) -> bool:
        pending, seen = list(group_of[first]), set(group_of[first])
        for index in pending:
            for user in users[index]:
                if user not in seen:
                    pending += group_of[user]
                    seen.update(group_of[user])
        return last in seen

    groups, tries = defaultdict[Hashable, list[list[int]]](list), 0
    for index, kind in kinds.items():
        for group in groups[kind] if tries < _MOST_TRIES else ():
            if all(are_exclusive(steps[index], steps[member]) for member in group):
                tries += 1
                if not (reaches(index, group[0]) or reaches(group[0], index)):
                    group.append(index)
                    group_of[index] = group
                    break
        else:
            groups[kind].append(group_of[index])
    return [group for each in groups.values() for group in each if len(group) > 1]


def recorded_groups(steps: Sequence[Op]) -> list[list[int]]:
    groups = defaultdict[int, list[int]](list)
    for index, step in enumerate(steps):
        if (number := ir.integer(step, SHARES)) is not None:
            groups[number].append(index)
    for group in groups.values():
        for one, other in combinations((steps[index] for index in group), 2):
            if not are_exclusive(one, other):
                message = f"these ops have one '{SHARES}', but may run in the same iteration"
                raise IRError(other, message, [(one, "this is the other")])
    return [group for group in groups.values() if len(group) > 1]
