"""A change to a problem or its options that a designer could make."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from gaus_pass.explain.findings import units
from gaus_pass.model.problem import Problem
from gaus_pass.options import SolverOptions


@dataclass(frozen=True)
class Change:
    """New limits by resource, new latencies by operation, and so on. They apply together."""

    limits: Mapping[int, int] = field(default_factory=dict)
    latencies: Mapping[int, int] = field(default_factory=dict)
    distance_factor: int = 1
    cycle_time: float | None = None
    free_ii: bool = False

    def apply(self, problem: Problem, options: SolverOptions) -> tuple[Problem, SolverOptions]:
        """The problem and the options after the change."""
        latency = problem.latency.copy()
        latency[list(self.latencies)] = list(self.latencies.values())
        distance = problem.dependences.distance * self.distance_factor
        problem = replace(
            problem,
            latency=latency,
            dependences=problem.dependences._replace(distance=distance),
            resources=tuple(
                resource._replace(limit=self.limits.get(index, resource.limit))
                for index, resource in enumerate(problem.resources)
            ),
        )
        if self.free_ii:
            problem, options = replace(problem, target_ii=None), replace(options, ii=None)
        return problem, replace(options, cycle_time=self.cycle_time or options.cycle_time)

    def promise(self, problem: Problem, outcome: str) -> str:
        """`2 ports on '%A' give II 2`, for the outcome `II 2`."""
        parts = [units(problem, index, limit) for index, limit in self.limits.items()]
        parts += [f"latency {new} for {problem.label(op)}" for op, new in self.latencies.items()]
        if self.distance_factor > 1:
            parts.append(f"multiplying every dependence distance by {self.distance_factor}")
        if self.cycle_time is not None:
            parts.append(f"cycle-time={self.cycle_time:g}")
        if self.free_ii:
            parts.append("requesting no II")
        verb = "give" if self.limits or len(parts) > 1 else "gives"
        return f"{' and '.join(parts)} {verb} {outcome}"
