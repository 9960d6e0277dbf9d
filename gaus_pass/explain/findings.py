"""Finds what sets a schedule's II, its length and its peak of storage, and puts it in words."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Literal, NamedTuple

import numpy as np

from gaus_pass.analysis.constraints import Constraints, Windows
from gaus_pass.analysis.graph import longest_paths, trace
from gaus_pass.analysis.timing_bounds import check_capacity, limited, res_mii
from gaus_pass.model import costs
from gaus_pass.model.errors import InfeasibleError
from gaus_pass.model.problem import Problem
from gaus_pass.model.schedule import Schedule, Solution
from gaus_pass.options import SolverOptions
from gaus_pass.support.spelling import counted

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
LinkKind = Literal["value", "order", "separation", "clock"]
_MOST_RESOURCES = 4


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
        cls, topic: Topic, cause: Cause, message: str, ops: Sequence[int], roles: Iterable[str]
    ) -> "Finding":
        """A finding in which each of `ops` has a role. Only the first roles are read."""
        notes = tuple(islice(map(Note, ops, roles), MOST_NOTES))
        if len(ops) > MOST_NOTES:
            message += f" ({MOST_NOTES} of its {len(ops)} operations are listed)"
        return cls(topic, cause, message, tuple(ops), notes)


def units(problem: Problem, resource: int, count: int) -> str:
    """`2 ports on '%A'` or `1 unit of 'mul'`."""
    name = problem.resources[resource].name
    if problem.resources[resource].kind != "unit":
        return f"{counted(count, 'port')} on '{name}'"
    return f"{counted(count, 'unit')} of '{name}'"


def holder_roles(problem: Problem, holders: Iterable[int]) -> Iterable[str]:
    """The role of each operation that competes for a resource."""
    for op in holders:
        yield f"{problem.label(op)} holds it for {counted(problem.occupancy[op], 'cycle')}"


class Link(NamedTuple):
    """start(source) + delay ≤ start(target) + distance·II."""

    source: int
    target: int
    delay: int
    distance: int
    kind: LinkKind

    def role(self, problem: Problem) -> str:
        """How `source` holds up `target`."""
        source, target = problem.label(self.source), problem.label(self.target)
        if self.kind == "separation":
            gap = counted(abs(self.delay), "cycle")
            if self.delay < 0:
                return f"{source} starts at most {gap} after {target}"
            return f"{source} starts at least {gap} before {target}"
        relation = {
            "value": f"feeds {target}",
            "order": f"must end before {target}",
            "clock": f"the clock adds 1 cycle on the way to {target}",
        }[self.kind]
        later = f" at distance {self.distance}" if self.distance else ""
        return f"{source} has latency {problem.latency[self.source]}, and {relation}{later}"


def tightest_recurrence(constraints: Constraints, bound: int) -> list[Link]:
    """A cycle that needs II `bound`, the recurrence bound. It ends in a carried dependence."""
    if bound == 1:
        return []
    graph = constraints.graph(bound - 1)
    _, parent, on_cycle = longest_paths(graph.forward, constraints.problem.release)
    cycle = trace(parent, on_cycle)
    links = _links(constraints, [*cycle, cycle[0]], bound - 1)
    _, first = min((link.target, after) for after, link in enumerate(links, 1) if link.distance)
    return links[first:] + links[:first]


def critical_path(constraints: Constraints, ii: int | None) -> tuple[list[int], list[Link]]:
    """The operations that end last even without resource limits, and the links between them."""
    problem = constraints.problem
    earliest, parent, _ = longest_paths(constraints.graph(ii).forward, problem.release)
    path = trace(parent, int((earliest + problem.latency).argmax()))
    return path, _links(constraints, path, ii or 0)


def _links(constraints: Constraints, path: list[int], ii: int) -> list[Link]:
    """The tightest constraint between each operation of `path` and the next."""
    following = np.full(len(constraints.problem), -1)
    following[path[:-1]] = path[1:]
    edges = np.flatnonzero(following[constraints.source] == constraints.target)
    columns = (constraints.source, constraints.target, constraints.delay, constraints.distance)
    rows = zip(edges.tolist(), *(column[edges].tolist() for column in columns), strict=True)
    links = [
        Link(source, target, delay, distance, _kind(constraints.problem, edge))
        for edge, source, target, delay, distance in rows
    ]
    links.sort(key=lambda link: (link.delay - link.distance * ii, link.kind == "value"))
    tightest = {link.source: link for link in links}
    return [tightest[op] for op in path[:-1]]


def _kind(problem: Problem, edge: int) -> LinkKind:
    """`Constraints` lists dependences, then separations, then what the clock demands."""
    carries_value = problem.dependences.carries_value
    if edge < len(carries_value):
        return "value" if carries_value[edge] else "order"
    return "separation" if edge < len(carries_value) + len(problem.separations.source) else "clock"


@dataclass(frozen=True)
class IISummary:
    """The II that was wanted, the one reached, and lower bounds. `bound` is the best of them."""

    wanted: int | None
    reached: int
    bound: int
    recurrence_bound: int
    resource_bound: int

    @classmethod
    def of(
        cls, constraints: Constraints, solution: Solution, options: SolverOptions
    ) -> "IISummary":
        assert solution.ii is not None
        problem = constraints.problem
        by_recurrence, by_resource = constraints.rec_mii(1), res_mii(problem)
        bound = max(by_recurrence, by_resource, solution.ii_bound or 1)
        return cls(options.ii or problem.target_ii, solution.ii, bound, by_recurrence, by_resource)


def interval_findings(
    constraints: Constraints, interval: IISummary, options: SolverOptions
) -> Iterator[Finding]:
    """Why the II is what it is, and then whatever bounds it most."""
    problem, ii = constraints.problem, interval.reached
    plain_bound = max(interval.recurrence_bound, interval.resource_bound)
    if ii == 1:
        yield Finding("ii", "minimum", "II 1 is the least possible")
    elif ii > plain_bound:
        yield _above_bounds(constraints, interval, options)
    if plain_bound == 1:
        return
    is_tight = ii == plain_bound
    lead = f"II {ii} is set by" if is_tight else f"an II below {plain_bound} is ruled out by"
    if interval.recurrence_bound == plain_bound:
        yield _recurrence(problem, tightest_recurrence(constraints, plain_bound), lead)
    binding = [index for index, _ in overloaded(problem, plain_bound - 1)]
    for resource in binding[:_MOST_RESOURCES]:
        yield _resource(problem, resource, lead)


def overloaded(problem: Problem, ii: int) -> Iterator[tuple[int, int]]:
    """Each resource whose limit rules out `ii`, with the least limit that would not."""
    for index, limit, holders in limited(problem):
        if (needed := -(-int(problem.occupancy[holders].sum()) // ii)) > limit:
            yield index, needed


def _recurrence(problem: Problem, links: list[Link], lead: str) -> Finding:
    delay, distance = sum(link.delay for link in links), sum(link.distance for link in links)
    message = f"{lead} a recurrence of {counted(delay, 'cycle')} over distance {distance}"
    roles = (link.role(problem) for link in links)
    return Finding.about("ii", "recurrence", message, [link.source for link in links], roles)


def _resource(problem: Problem, resource: int, lead: str) -> Finding:
    holders = problem.holders(resource).tolist()
    message = (
        f"{lead} {units(problem, resource, problem.resources[resource].limit)}, held by "
        f"{counted(len(holders), 'operation')} for "
        f"{counted(problem.occupancy[holders].sum(), 'cycle')} in all"
    )
    return Finding.about("ii", "resource", message, holders, holder_roles(problem, holders))


def _above_bounds(constraints: Constraints, interval: IISummary, options: SolverOptions) -> Finding:
    ii = interval.reached
    if ii == interval.wanted:
        return Finding("ii", "requested", f"II {ii} is as requested")
    if ii > interval.bound:
        message = f"II {ii} is the least found; no II below {interval.bound} is possible"
        return Finding("ii", "not-found", f"{message}, and more effort may close the gap")
    lead = f"II {ii} is proved to be the least: at II {ii - 1}"
    try:
        check_capacity(constraints.windows(ii - 1, options.max_latency))
    except InfeasibleError as cause:
        roles = (f"{constraints.problem.label(op)} is involved" for op in cause.operations)
        return Finding.about("ii", "conflict", f"{lead}, {cause}", cause.operations, roles)
    return Finding("ii", "conflict", f"{lead}, no schedule keeps both the timing and the limits")


def length_findings(
    constraints: Constraints, windows: Windows, solution: Solution, options: SolverOptions
) -> Iterator[Finding]:
    """Why the schedule is longer than its critical path, if it is, and then that path."""
    problem, shortest = windows.problem, windows.length(windows.earliest)
    message = f"length {shortest} is set by the critical path"
    if solution.length > shortest:
        yield _above_critical_path(windows, solution, options)
        message = f"the critical path takes {counted(shortest, 'cycle')}"
    path, links = critical_path(constraints, windows.ii)
    if release := problem.release[path[0]]:
        message += f", from a release in cycle {release}"
    end = f"{problem.label(path[-1])} has latency {problem.latency[path[-1]]}, and ends the path"
    roles = chain((link.role(problem) for link in links), [end])
    yield Finding.about("length", "critical-path", message, path, roles)


def _above_critical_path(windows: Windows, solution: Solution, options: SolverOptions) -> Finding:
    length = solution.length
    try:
        check_capacity(windows.within(length - 1))
    except InfeasibleError as cause:
        message = f"length {length} is set by a resource: at length {length - 1}, {cause}"
        roles = holder_roles(windows.problem, cause.operations)
        return Finding.about("length", "resource", message, cause.operations, roles)
    if options.objective != "latency" and options.max_latency is not None:
        message = f"length {length} spends slack that max-latency={options.max_latency} allows"
        return Finding("length", "requested", message)
    if options.objective == "latency" and solution.bound == length:
        message = f"length {length} is proved to be the least within the resource limits"
        return Finding("length", "conflict", message)
    message = f"length {length} is the least found within the resource limits"
    return Finding("length", "not-found", message)


def peak_finding(problem: Problem, schedule: Schedule) -> Finding | None:
    """The values at the peak, the heaviest first; None if nothing is ever stored."""
    ii = schedule.ii
    born, last_used = costs.lifetimes(problem, schedule)
    bits, cycle = costs.peak(born, last_used, problem.bits, ii)
    if bits == 0:
        return None
    if ii is None:
        copies = ((born <= cycle) & (cycle < last_used)).astype(np.int64)
    else:
        copies = (last_used - 1 - cycle) // ii - (born - 1 - cycle) // ii
    weight = copies * problem.bits
    live = np.argsort(-weight, kind="stable")[: np.count_nonzero(weight)].tolist()

    def role(op: int) -> str:
        overlap = f", for each of {copies[op]} iterations at once" if copies[op] > 1 else ""
        return (
            f"{problem.label(op)} keeps {counted(problem.bits[op], 'bit')} from cycle {born[op]} "
            f"until its last use in cycle {last_used[op]}{overlap}"
        )

    message = (
        f"storage peaks at {counted(bits, 'bit')} in {counted(len(live), 'value')}, "
        f"at the end of cycle {cycle}{'' if ii is None else f' modulo {ii}'}"
    )
    return Finding.about("storage", "peak", message, live, map(role, live))
