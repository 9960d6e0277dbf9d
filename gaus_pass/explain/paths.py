"""The tightest recurrence and the critical path, constraint by constraint."""

from typing import Literal, NamedTuple

import numpy as np

from gaus_pass.analysis.constraints import Constraints
from gaus_pass.analysis.graph import longest_paths, trace
from gaus_pass.explain.findings import counted
from gaus_pass.model.problem import Problem

Kind = Literal["value", "order", "separation", "clock"]


class Link(NamedTuple):
    """start(source) + delay ≤ start(target) + distance·II."""

    source: int
    target: int
    delay: int
    distance: int
    kind: Kind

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
    _, first = min(
        (link.target, index + 1) for index, link in enumerate(links) if link.distance > 0
    )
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


def _kind(problem: Problem, edge: int) -> Kind:
    """`Constraints` lists dependences, then separations, then what the clock demands."""
    carries_value = problem.dependences.carries_value
    if edge < len(carries_value):
        return "value" if carries_value[edge] else "order"
    return "separation" if edge < len(carries_value) + len(problem.separations.source) else "clock"
