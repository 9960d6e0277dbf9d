"""Every objective in one form, which the relaxation, the polish and the exact solvers share.

    minimize    constant + slope·x + Σ_r cost_r · max_d load_r(d) + Σ weight · ⌈life / II⌉
    subject to  0 ≤ x ≤ width,  x[u] + lag ≤ x[v],  load_r(d) ≤ limit_r

A profile is the use of one resource, or of storage, over time: its load in cycle d is the weight of
its spans that cover d, modulo the period. A variable is the delay of an operation, or of a value's
last use, past its earliest cycle, the `origin`. Variable 0 stands for all that cannot move.
The last sum is over the spans of `stairs`, which only `objective=area` has, and which only the
relaxation sees.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gaus_pass.analysis.constraints import Windows
from gaus_pass.analysis.graph import Graph, make_graph
from gaus_pass.model.area import SharingModel
from gaus_pass.model.errors import ProblemError
from gaus_pass.model.objectives import load_objective
from gaus_pass.model.problem import Bools, Floats, Ints


class Times(NamedTuple):
    """The cycles x[variable] + offset."""

    variable: Ints
    offset: Ints

    def at(self, x: Ints) -> Ints:
        return x[self.variable] + self.offset

    def take(self, index: Ints | Bools) -> "Times":
        return Times(self.variable[index], self.offset[index])


class Profile(NamedTuple):
    """Spans [begin, end) with weights. It has a cost or a limit, and the other is 0."""

    begin: Times
    end: Times
    weight: Ints
    cost: int
    limit: int

    def joined(self, other: "Profile") -> "Profile":
        begin, end = (Times(*_joined(pair, 2)) for pair in zip(self[:2], other[:2], strict=True))
        return self._replace(begin=begin, end=end, weight=np.append(self.weight, other.weight))


class Events(NamedTuple):
    """The load of `profile` changes by `weight` in cycle x[variable] + offset; by variable."""

    variable: Ints
    offset: Ints
    profile: Ints
    weight: Ints

    def of(self, profile: int) -> "Events":
        return Events(*(column[self.profile == profile] for column in self))


@dataclass(frozen=True, eq=False)
class IntegerProgram:
    """Variables from `first_use` on are last uses: each is as early as its predecessors allow."""

    windows: Windows
    variable_of: Ints
    first_use: int
    origin: Ints
    width: Ints
    graph: Graph
    constant: int
    slope: Ints
    profiles: tuple[Profile, ...]
    period: int
    stairs: Profile

    def start(self, x: Ints) -> Ints:
        return self.windows.earliest + x[self.variable_of]

    def point(self, start: Ints) -> Ints:
        """The variables of a schedule that keeps the windows' constraints."""
        x = np.zeros_like(self.width)
        x[self.variable_of] = start - self.windows.earliest
        return self.graph.raised(x)

    def loads(self, x: Ints) -> Ints:
        """load_r(d), for a period that is small enough to tabulate."""
        events, load = self.events, np.zeros((len(self.profiles), self.period), np.int64)
        turns, cycle = np.divmod(x[events.variable] + events.offset, self.period)
        np.add.at(load, (events.profile, cycle), events.weight)
        np.subtract.at(load[:, 0], events.profile, events.weight * turns)
        return load.cumsum(axis=1)

    @cached_property
    def costs(self) -> Ints:
        return np.array([profile.cost for profile in self.profiles], np.int64)

    @cached_property
    def limits(self) -> Ints:
        return np.array([profile.limit for profile in self.profiles], np.int64)

    @cached_property
    def exposure(self) -> Floats:
        """How much a profile's load changes, on average, when a variable moves by one cycle."""
        events = self.events
        weight = np.abs(events.weight) * (events.variable > 0)
        return np.bincount(events.profile, weight, len(self.profiles)) / len(self.width)

    @cached_property
    def events(self) -> Events:
        parts = [
            (*times, np.full_like(profile.weight, index), sign * profile.weight)
            for index, profile in enumerate(self.profiles)
            for times, sign in ((profile.begin, 1), (profile.end, -1))
        ]
        variable, offset, profile, weight = _joined(parts, 4)
        order, first = _sorted_runs(variable, profile, offset)
        total = np.add.reduceat(weight[order], first)
        kept = order[first[total != 0]]
        return Events(variable[kept], offset[kept], profile[kept], total[total != 0])


def make_program(windows: Windows, objective: str, resource_weight: int) -> IntegerProgram:
    problem, terms = windows.problem, load_objective(objective)
    order = windows.graph.forward.order
    movable = order[(windows.latest > windows.earliest)[order]]
    variable_of = np.zeros(len(problem), np.int64)
    variable_of[movable] = np.arange(1, len(movable) + 1)
    starts = Times(variable_of, windows.earliest)
    width = np.concatenate(([0], (windows.latest - windows.earliest)[movable]))
    origin = np.concatenate(([0], windows.earliest[movable]))
    first_use = len(width)
    source, target, lag = windows.graph.edges()
    lag = lag + windows.earliest[source] - windows.earliest[target]
    edges = [(variable_of[source], variable_of[target], lag)]

    producer, user, distance, _ = problem.dependences.values()
    uses = Times(variable_of[user], windows.earliest[user] + distance * (windows.ii or 0))
    profiles = _resource_profiles(windows, starts, resource_weight if terms.units else 0)
    summed = Profile(starts.take(producer[:0]), uses.take(user[:0]), user[:0], 0, 0)
    stairs = summed
    if terms.wires:
        summed = Profile(starts.take(producer), uses, terms.wires(problem), 0, 0)
    if terms.storage:
        sharing = SharingModel(problem, windows.ii) if terms.storage == "area" else None
        bits = sharing.datapath.width if sharing else terms.bits(problem)
        stored = np.flatnonzero(bits[producer])
        values, last, use_width, use_edges = _last_uses(producer[stored], uses.take(stored), width)
        width = np.concatenate((width, use_width))
        origin = np.concatenate((origin, last.offset[last.variable >= first_use]))
        edges.append(use_edges)
        ready = sharing.ready if sharing else np.maximum(problem.latency - 1, 0)
        born = (windows.earliest + ready)[values]
        lifetimes = Profile(Times(variable_of[values], born), last, bits[values], 1, 0)
        if sharing:
            waits, steps, scale = sharing.guide()
            summed = lifetimes._replace(weight=waits[values])
            stairs = stairs if windows.ii == 1 else lifetimes._replace(weight=steps[values])
            for ops in sharing.unlimited_pools():
                cost = scale * int(sharing.datapath.luts[ops[0]])
                profiles.append(Profile(*_spans(starts, ops, 1), cost=cost, limit=0))
        elif terms.storage == "sum" or windows.ii == 1:
            summed = summed.joined(lifetimes)
        elif len(values):
            profiles.append(lifetimes)

    slope = np.zeros_like(width)
    np.add.at(slope, summed.end.variable, summed.weight)
    np.subtract.at(slope, summed.begin.variable, summed.weight)
    for profile in (summed, *profiles):
        longest = profile.end.at(width) - profile.begin.offset
        if max(profile.cost, 1) * profile.weight.astype(float) @ longest > 2**62:
            raise ProblemError(f"the {objective} cost may not fit in 64 bits")
    periods = (windows.ii or 1 + int(profile.end.at(width).max()) for profile in profiles)
    return IntegerProgram(
        windows=windows,
        variable_of=variable_of,
        first_use=first_use,
        origin=origin,
        width=width,
        graph=_binding_graph(edges, width),
        constant=int(summed.weight @ (summed.end.offset - summed.begin.offset)),
        slope=slope * (width > 0),
        profiles=tuple(profiles),
        period=max(periods, default=1),
        stairs=stairs,
    )


def load_between(
    program: IntegerProgram, profile: Profile, first: int, last: int
) -> IntegerProgram:
    """A linear program whose optimum is at most the load of `profile`, summed over [first, last).

    Its variables are the times clamped to those cycles. A lag shrinks to what the clamp may leave
    of it. The profile must not be folded, and the result has no schedules.
    """

    def clamped(time: Ints) -> Ints:
        return np.clip(time, first, last)

    earliest, latest = program.origin, program.origin + program.width
    low, moves = clamped(earliest), clamped(latest) > clamped(earliest)
    new, width = moves.cumsum() * moves, np.append(0, (clamped(latest) - low)[moves])
    source, target, lag = program.graph.edges()
    lag = lag + earliest[target] - earliest[source]
    left = (clamped(time[source] + lag) - clamped(time[source]) for time in (earliest, latest))
    lag = np.where(lag < 0, lag, np.minimum(*left)) + low[source] - low[target]
    (begin, end, weight), slope = profile[:3], np.zeros_like(width)
    np.add.at(slope, new[end.variable], weight)
    np.subtract.at(slope, new[begin.variable], weight)
    # An event that lies some cycles after its variable's time is clamped by another amount.
    delay = begin.offset - earliest[begin.variable]
    born = np.minimum(low[begin.variable] + delay, clamped(begin.at(program.width)))
    born, gone = (
        np.where(moves[begin.variable], born, clamped(begin.at(program.width))),
        np.where(moves[end.variable], low[end.variable], clamped(end.offset)),
    )
    return replace(
        program,
        width=width,
        graph=_binding_graph([(new[source], new[target], lag)], width),
        constant=int(weight @ (gone - born)),
        slope=slope * (width > 0),
        profiles=(),
        period=1,
    )


def _resource_profiles(windows: Windows, starts: Times, resource_weight: int) -> list[Profile]:
    profiles = []
    for index, resource in enumerate(windows.problem.resources):
        holders = windows.problem.holders(index)
        spans = _spans(starts, holders, occupancy := windows.problem.occupancy[holders])
        most = len(holders) if windows.ii is None else (-(-occupancy // windows.ii)).sum()
        if 0 < resource.limit < most and windows.ii != 1:
            profiles.append(Profile(*spans, cost=0, limit=resource.limit))
        if resource.cost * resource_weight and len(holders):
            profiles.append(Profile(*spans, cost=resource.cost * resource_weight, limit=0))
    return profiles


def _spans(starts: Times, holders: Ints, cycles: Ints | int) -> tuple[Times, Times, Ints]:
    begin = starts.take(holders)
    return begin, Times(begin.variable, begin.offset + cycles), np.ones_like(holders)


def _last_uses(
    producer: Ints, uses: Times, width: Ints
) -> tuple[Ints, Times, Ints, tuple[Ints, Ints, Ints]]:
    """The values, their last uses, and the widths and edges of the variables that these need.

    A value needs a variable only if more than one of its uses can be the last.
    """
    order = np.lexsort((-width[uses.variable], -uses.offset, producer))
    producer, uses = producer[order], uses.take(order)
    values, leader, value = np.unique(producer, return_index=True, return_inverse=True)
    last = uses.take(leader)
    excess = uses.at(width) - last.offset[value]
    rival = (excess > 0) & (uses.variable != last.variable[value])
    contested = np.unique(value[rival])
    last.variable[contested] = len(width) + np.arange(len(contested))
    rival[leader[contested]] = True
    use_width = np.zeros(len(values), np.int64)
    np.maximum.at(use_width, value, excess)
    lag = uses.offset - last.offset[value]
    edges = (uses.variable[rival], last.variable[value[rival]], lag[rival])
    return values, last, use_width[contested], edges


def _binding_graph(edges: Sequence[tuple[Ints, ...]], width: Ints) -> Graph:
    """Drops the edges that the windows imply, and all but the longest of parallel ones."""
    source, target, lag = _joined(edges, 3)
    binds = (width[source] + lag > 0) & (source != target)
    source, target, lag = source[binds], target[binds], lag[binds]
    order, first = _sorted_runs(source * len(width) + target)
    longest = np.maximum.reduceat(lag[order], first)
    return make_graph(source[order[first]], target[order[first]], longest, np.arange(len(width)))


def _sorted_runs(*keys: Ints) -> tuple[Ints, Ints]:
    """The order that sorts by `keys`, and where in it each run of equal keys begins."""
    order = np.lexsort(keys[::-1])
    changes = [np.diff(key[order], prepend=-1) != 0 for key in keys]
    return order, np.flatnonzero(np.logical_or.reduce(changes))


def _joined(parts: Sequence[tuple[Ints, ...]], columns: int) -> list[Ints]:
    empty = (np.zeros(0, np.int64),) * columns
    return [np.concatenate(column) for column in zip(empty, *parts, strict=True)]
