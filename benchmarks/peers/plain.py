"""ASAP, ALAP and list scheduling. Under resource limits the first two are legalized."""

from dataclasses import replace

from benchmarks.peers.attempt import Attempt
from gaus_pass import solve


def asap(attempt: Attempt) -> bool:
    attempt.legalize(attempt.windows.earliest)
    return True


def alap(attempt: Attempt) -> bool:
    attempt.legalize(attempt.windows.latest)
    return True


def better_extreme(attempt: Attempt) -> bool:
    attempt.offer_plain()
    return True


def list_schedule(attempt: Attempt) -> bool:
    """Least slack first; for a loop, iterative modulo scheduling."""
    attempt.offer(solve(attempt.problem, replace(attempt.options, scheduler="list")))
    return True
