"""Puts together all that is known about one schedule."""

from dataclasses import dataclass
from functools import cached_property

from gaus_pass.analysis.constraints import Constraints
from gaus_pass.analysis.timing_bounds import least_length
from gaus_pass.design.pool import Share
from gaus_pass.explain.advice import Advice, advise
from gaus_pass.explain.findings import (
    Finding,
    IISummary,
    interval_findings,
    length_findings,
    peak_finding,
)
from gaus_pass.model.area import AreaCost, area
from gaus_pass.model.problem import Problem
from gaus_pass.model.schedule import Schedule, Solution
from gaus_pass.options import SolverOptions
from gaus_pass.support.spelling import counted


@dataclass(frozen=True, eq=False)
class Explanation:
    """`asap` starts every operation at its earliest at the same II, whatever the limits."""

    problem: Problem
    solution: Solution
    options: SolverOptions
    asap: Schedule
    interval: IISummary | None
    length_bound: int = 0
    findings: tuple[Finding, ...] = ()
    advice: tuple[Advice, ...] = ()
    share: Share | None = None

    def headline(self) -> str:
        """The region's figures in one line."""
        solution, parts = self.solution, []
        if (ii := self.interval) is not None:
            wanted = f"wanted {ii.wanted}, " if ii.wanted else ""
            parts.append(
                f"II {ii.reached} ({wanted}recurrence bound {ii.recurrence_bound}, "
                f"resource bound {ii.resource_bound})"
            )
        parts.append(f"length {solution.length} (bound {self.length_bound})")
        if self.options.objective != "latency":
            parts.append(f"{self.options.objective} {solution.cost} (bound {solution.bound})")
        if self.area:
            parts[-1] += ": {} register bits, {} LUTs of multiplexers and {} of operators".format(
                *self.area
            )
        return ", ".join(parts)

    @cached_property
    def area(self) -> AreaCost | None:
        """The parts of the cost, under `objective=area`."""
        is_area = self.options.objective == "area" and len(self.problem)
        return area(self.problem, self.solution) if is_area else None

    @property
    def relaxation(self) -> str | None:
        """What ran it, and where."""
        return self.solution.engine and f"{self.solution.engine} on {self.solution.device}"


def explain(
    problem: Problem, solution: Solution, options: SolverOptions, *, with_advice: bool = True
) -> Explanation:
    """Explains `solution`, which `solve` returned for `problem` and `options`."""
    if len(problem) == 0:
        wanted = options.ii or problem.target_ii
        interval = None if solution.ii is None else IISummary(wanted, solution.ii, 1, 1, 1)
        return Explanation(problem, solution, options, solution, interval)
    constraints = Constraints(problem, options.cycle_time)
    windows = constraints.windows(solution.ii, None)
    interval = IISummary.of(constraints, solution, options) if problem.pipelined else None
    findings = [
        *(interval_findings(constraints, interval, options) if interval else ()),
        *length_findings(constraints, windows, solution, options),
        peak_finding(problem, solution),
    ]
    return Explanation(
        problem,
        solution,
        options,
        windows.schedule(windows.earliest),
        interval,
        max(least_length(windows), solution.bound if options.objective == "latency" else 0),
        tuple(filter(None, findings)),
        tuple(advise(constraints, windows, interval, solution, options) if with_advice else ()),
    )


def share_message(share: Share) -> str:
    """Its units, and its cycles beside those with the whole pool and with an even split."""
    assert share.cycles is not None
    units = " and ".join(f"{count} of '{name}'" for name, count in share.units.items())
    even = "no schedule" if share.even_cycles is None else share.even_cycles
    return (
        f"the kernel's share of the pool is {units}: {counted(share.cycles, 'cycle')}, "
        f"a slowdown of {share.cycles / share.whole_cycles:.2f} on {share.whole_cycles} with the "
        f"whole pool; an even split gives {even}"
    )
