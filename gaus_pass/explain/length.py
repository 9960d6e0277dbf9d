"""What sets the length of a schedule."""

from collections.abc import Iterator
from itertools import chain

from gaus_pass.analysis.constraints import Constraints, Windows
from gaus_pass.analysis.timing_bounds import check_capacity
from gaus_pass.explain.findings import Finding, counted, holder_roles
from gaus_pass.explain.paths import critical_path
from gaus_pass.model.errors import InfeasibleError
from gaus_pass.model.schedule import Solution
from gaus_pass.options import SolverOptions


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
