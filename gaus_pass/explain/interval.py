"""What sets the initiation interval."""

from collections.abc import Iterator
from dataclasses import dataclass

from gaus_pass.analysis.constraints import Constraints
from gaus_pass.analysis.timing_bounds import check_capacity, limited, res_mii
from gaus_pass.explain.findings import Finding, counted, holder_roles, units
from gaus_pass.explain.paths import Link, tightest_recurrence
from gaus_pass.model.errors import InfeasibleError
from gaus_pass.model.problem import Problem
from gaus_pass.model.schedule import Solution
from gaus_pass.options import SolverOptions

_MOST_RESOURCES = 4


@dataclass(frozen=True)
class Interval:
    """The II that was wanted, the one reached, and lower bounds. `bound` is the best of them."""

    wanted: int | None
    reached: int
    bound: int
    recurrence_bound: int
    resource_bound: int

    @classmethod
    def of(cls, constraints: Constraints, solution: Solution, options: SolverOptions) -> "Interval":
        assert solution.ii is not None
        problem = constraints.problem
        by_recurrence, by_resource = constraints.rec_mii(1), res_mii(problem)
        bound = max(by_recurrence, by_resource, solution.ii_bound or 1)
        return cls(options.ii or problem.target_ii, solution.ii, bound, by_recurrence, by_resource)


def interval_findings(
    constraints: Constraints, interval: Interval, options: SolverOptions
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
    lead = (
        f"II {ii} is set by" if ii == plain_bound else f"an II below {plain_bound} is ruled out by"
    )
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
    return Finding.about(
        "ii",
        "recurrence",
        f"{lead} a recurrence of {counted(delay, 'cycle')} over distance {distance}",
        [link.source for link in links],
        (link.role(problem) for link in links),
    )


def _resource(problem: Problem, resource: int, lead: str) -> Finding:
    holders = problem.holders(resource).tolist()
    message = (
        f"{lead} {units(problem, resource, problem.resources[resource].limit)}, held by "
        f"{counted(len(holders), 'operation')} for "
        f"{counted(problem.occupancy[holders].sum(), 'cycle')} in all"
    )
    return Finding.about("ii", "resource", message, holders, holder_roles(problem, holders))


def _above_bounds(constraints: Constraints, interval: Interval, options: SolverOptions) -> Finding:
    ii = interval.reached
    if ii == interval.wanted:
        return Finding("ii", "requested", f"II {ii} is as requested")
    if ii > interval.bound:
        return Finding(
            "ii",
            "not-found",
            f"II {ii} is the least found; no II below {interval.bound} is possible, "
            "and more effort may close the gap",
        )
    lead = f"II {ii} is proved to be the least: at II {ii - 1}"
    try:
        check_capacity(constraints.windows(ii - 1, options.max_latency))
    except InfeasibleError as cause:
        roles = (f"{constraints.problem.label(op)} is involved" for op in cause.operations)
        return Finding.about("ii", "conflict", f"{lead}, {cause}", cause.operations, roles)
    return Finding("ii", "conflict", f"{lead}, no schedule keeps both the timing and the limits")
