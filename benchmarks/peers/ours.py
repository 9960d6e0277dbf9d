"""Our `solve`, entered like any peer."""

from dataclasses import replace
from typing import Any

from benchmarks.peers.attempt import Attempt, Peer
from gaus_pass import solve

OURS = "gaus"


def ours(name: str = OURS, *, timed: bool = False, seeded: bool = True, **changes: Any) -> Peer:
    """`changes` are to the instance's options. Only a `timed` run hears of the time limit."""

    def run(attempt: Attempt) -> bool:
        limit = attempt.budget.seconds_left() if timed else None
        options = replace(attempt.options, time_limit=limit, device="cpu", **changes)
        solution = solve(attempt.problem, options)
        attempt.offer(solution, solution.bound)
        return not timed

    return Peer(name, run, cores=2, seeded=seeded)
