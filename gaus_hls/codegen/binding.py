"""Gives each op its unit and each access its port: few instances first, then few multiplexers."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, count, groupby
from math import inf
from typing import Any, NamedTuple

from gaus_pass.model.errors import ProblemError

_MAX_CANDIDATES = 8  # instances that are weighed for each source
_MAX_SEARCH_STEPS = 100_000


@dataclass(eq=False)
class Shared:
    """A kind of unit, or the ports of a memory. Its instances are numbered from 0."""

    name: str
    limit: int | None = None


@dataclass(eq=False)
class Use:
    """An op holds an instance of `resource` from `start` on, for `cycles`."""

    resource: Shared
    start: int
    cycles: int = 1
    #: Until it has passed, the instance must not be stalled by another task.
    latency: int = 0
    #: Two accesses that have none of these in common never meet in a bank. None is all.
    banks: frozenset[Hashable] | None = None
    #: The instances that can serve it. None is all.
    allowed: frozenset[int] | None = None
    #: Uses of one cycle with an equal group never need the same thing at once.
    group: Hashable | None = None
    #: What it feeds in. Uses with equal sources need no multiplexer between them.
    sources: frozenset[Hashable] = frozenset()
    #: The op, for messages.
    origin: Any = None
    #: The instance that the schedule gave it, among those of its own region.
    preferred: int | None = None


class Inner(NamedTuple):
    """A loop, a call or a task, which keeps its instances while it runs."""

    start: int
    cycles: int
    scope: Scope


@dataclass(eq=False)
class Scope:
    """A region. If it has an `ii`, its cycles count modulo that, and nothing lies inside it."""

    ii: int | None = None
    uses: list[Use] = field(default_factory=list)
    inner: list[Inner] = field(default_factory=list)
    #: If `inner` are tasks, which keep no fixed times: for each, the positions of those before it.
    predecessors: Sequence[Sequence[int]] | None = None


#: The instance of each use. Uses that have several take them in turn, one for each start.
Binding = dict[Use, tuple[int, ...]]


class BindingError(ProblemError):
    def __init__(self, message: str, use: Use) -> None:
        super().__init__(message)
        self.use = use


class Bound(NamedTuple):
    """A unit or a port as it is built, with the origins of its uses."""

    name: str
    origins: tuple[Any, ...]
    #: The signals that it takes in.
    inputs: Sequence[Any]


@dataclass(eq=False)
class _Holder:
    """Uses that go to one instance together: a group, or all of an instance of an inner scope."""

    uses: list[Use] = field(default_factory=list)
    start: int = 0
    cycles: int = 1
    latency: int = 0
    banks: set[Hashable] | None = None
    allowed: frozenset[int] | None = None
    sources: set[Hashable] = field(default_factory=set)
    task: int = 0
    #: Whether a task inside may stall the instance.
    stalls: bool = False
    preferred: int | None = None

    def absorb(self, other: _Holder) -> None:
        self.uses += other.uses
        self.sources |= other.sources
        self.stalls |= other.stalls
        if other.allowed is not None:
            self.allowed = other.allowed if self.allowed is None else self.allowed & other.allowed


_Instances = dict[int, _Holder]


def bind(root: Scope) -> Binding:
    found = defaultdict[Use, tuple[int, ...]](tuple)
    for instances in _bind(root).values():
        for number, holder in sorted(instances.items()):
            for use in holder.uses:
                found[use] += (number,)
    return dict(found)


def _bind(scope: Scope) -> dict[Shared, _Instances]:
    holders = _own_holders(scope)
    for task, (start, cycles, inner) in enumerate(scope.inner):
        for resource, instances in _bind(inner).items():
            for holder in instances.values():
                holder.start, holder.cycles, holder.task = start, cycles, task
                holders[resource].append(holder)
    if scope.predecessors is not None:
        ancestors: list[int] = []
        for before in scope.predecessors:
            ancestors.append(0)
            for task in before:
                ancestors[-1] |= ancestors[task] | 1 << task
        return {each: _among_tasks(each, own, ancestors) for each, own in holders.items()}
    return {
        each: _around(each, own, scope.ii)
        if scope.ii and any(holder.cycles > 1 for holder in own)
        else _LeftEdge(each, own).instances
        for each, own in holders.items()
    }


def _own_holders(scope: Scope) -> dict[Shared, list[_Holder]]:
    groups: dict[Hashable, _Holder] = {}
    holders = defaultdict[Shared, list[_Holder]](list)
    for use in scope.uses:
        key = use if use.group is None else (use.resource, use.group)
        if key not in groups:
            groups[key] = _Holder(
                start=use.start % scope.ii if scope.ii else use.start, banks=set()
            )
            holders[use.resource].append(groups[key])
        holder = groups[key]
        holder.absorb(_Holder([use], allowed=use.allowed, sources=set(use.sources)))
        holder.cycles, holder.preferred = max(holder.cycles, use.cycles), use.preferred
        holder.latency = max(holder.latency, use.latency)
        holder.banks = (
            None if use.banks is None or holder.banks is None else holder.banks | use.banks
        )
    return holders


class _LeftEdge:
    """Colours intervals in the order of their starts, which needs no more than their peak."""

    def __init__(self, resource: Shared, holders: list[_Holder]) -> None:
        self.instances: _Instances = {}
        self._resource = resource
        self._free_from: dict[int, int] = defaultdict(int)
        self._empty_from: dict[int, int] = defaultdict(int)
        self._fed_by = defaultdict[Hashable, dict[int, None]](dict)
        for _, starting in groupby(sorted(holders, key=lambda h: h.start), lambda h: h.start):
            self._banks = defaultdict[int, set[Hashable]](set)
            self._first_free = 0
            for holder in _neighbours_first(list(starting)):
                self._place(holder)

    def _place(self, holder: _Holder) -> None:
        while self._free_from[self._first_free] > holder.start:
            self._first_free += 1
        votes = Counter(number for source in holder.sources for number in self._fed_by[source])
        others = count(self._first_free) if holder.allowed is None else sorted(holder.allowed)
        preferred = [number for number, _ in votes.most_common()]
        if holder.preferred is not None and holder.preferred < (self._resource.limit or inf):
            preferred.insert(0, holder.preferred)
        number = next((n for n in chain(preferred, others) if self._fits(holder, n)), None)
        if number is None or number >= (self._resource.limit or number + 1):
            raise _too_few(self._resource, holder)
        if holder.banks is None:
            self._free_from[number] = holder.start + holder.cycles
        else:
            self._banks[number] |= holder.banks
        self._empty_from[number] = max(self._empty_from[number], holder.start + holder.latency)
        for source in holder.sources:
            if len(self._fed_by[source]) < _MAX_CANDIDATES:
                self._fed_by[source][number] = None
        self.instances.setdefault(number, _Holder()).absorb(holder)

    def _fits(self, holder: _Holder, number: int) -> bool:
        taken = self._banks[number]
        return (
            self._free_from[number] <= holder.start
            and (holder.allowed is None or number in holder.allowed)
            and not (holder.stalls and self._empty_from[number] > holder.start)
            and not (taken if holder.banks is None else taken & holder.banks)
        )


def _neighbours_first(holders: list[_Holder]) -> Iterator[_Holder]:
    """The choosiest first, and after each those that meet it: that is exact for two ports."""
    by_bank = defaultdict[Hashable, list[_Holder]](list)
    for holder in holders:
        for bank in holder.banks or ():
            by_bank[bank].append(holder)
    seen = set()
    for first in sorted(holders, key=_freedom):
        pending = [first]
        for holder in pending:
            if holder not in seen:
                seen.add(holder)
                yield holder
                met = [
                    e for bank in sorted(holder.banks or (), key=str) for e in by_bank.pop(bank, ())
                ]
                pending += sorted(met, key=lambda each: each.allowed is None)


def _freedom(holder: _Holder) -> tuple[bool, ...]:
    return holder.allowed is None, holder.banks is not None, holder.preferred is None


def _around(resource: Shared, holders: list[_Holder], ii: int) -> _Instances:
    """Ops that hold a unit for several cycles of a pipeline may have no fixed assignment."""
    instances: _Instances = {}
    arcs = defaultdict[int, list[_Holder]](list)

    def is_apart(one: _Holder, other: _Holder) -> bool:
        gap = (other.start - one.start) % ii
        return one.cycles <= gap <= ii - other.cycles

    for holder in sorted(holders, key=lambda each: each.start):
        number = next(n for n in count() if all(is_apart(holder, each) for each in arcs[n]))
        arcs[number].append(holder)
        instances.setdefault(number, _Holder()).absorb(holder)
    longest = max(holder.cycles for holder in holders)
    if longest <= ii and len(instances) <= (resource.limit or len(instances)):
        return instances
    # If all take equally long, the unit whose turn is next is the one that is free first.
    starts = {holder.start for holder in holders}
    peak = max(sum(-(((at - h.start) % ii - longest) // ii) for h in holders) for at in starts)
    if peak > (resource.limit or peak):
        raise _too_few(resource, holders[-1])
    uses = [use for holder in holders for use in holder.uses]
    return {number: _Holder(list(uses)) for number in range(peak)}


def _among_tasks(resource: Shared, holders: list[_Holder], ancestors: Sequence[int]) -> _Instances:
    """Tasks share an instance only if a limit demands it, and one waits for the other."""
    numbers: list[int] = list(range(len(holders)))
    if resource.limit and (len(holders) > resource.limit or any(h.allowed for h in holders)):
        numbers = _search(resource, holders, ancestors)
    instances: _Instances = {}
    for holder, number in zip(holders, numbers, strict=True):
        instances.setdefault(number, _Holder(stalls=True)).absorb(holder)
    return instances


def _search(resource: Shared, holders: list[_Holder], ancestors: Sequence[int]) -> list[int]:
    numbers: list[int] = []
    users = [0] * (resource.limit or 0)  # for each instance, its tasks as bits
    first = 0
    for _ in range(_MAX_SEARCH_STEPS + len(holders)):
        if len(numbers) == len(holders):
            return numbers
        holder = holders[len(numbers)]
        candidates = (n for n in range(first, len(users)) if n in (holder.allowed or (n,)))
        number = next((n for n in candidates if not users[n] & ~ancestors[holder.task]), None)
        if number is not None:
            users[number] |= 1 << holder.task
            numbers.append(number)
            first = 0
        elif numbers:
            first = numbers.pop() + 1
            users[first - 1] ^= 1 << holders[len(numbers)].task
        else:
            break
    raise _too_few(resource, holders[-1])


def _too_few(resource: Shared, holder: _Holder) -> BindingError:
    message = f"no assignment to the {resource.limit} of '{resource.name}' keeps the schedule here"
    return BindingError(message, holder.uses[0])
