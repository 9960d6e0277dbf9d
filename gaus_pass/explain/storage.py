"""The values that are live when storage peaks."""

import numpy as np

from gaus_pass.explain.findings import Finding, counted
from gaus_pass.model import costs
from gaus_pass.model.problem import Problem
from gaus_pass.model.schedule import Schedule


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
