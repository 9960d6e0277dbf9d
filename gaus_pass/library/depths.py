"""Chooses the latency of an operator for a clock, from the periods that were measured for it."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

#: Pairs of a latency and the clock period that it reaches, with rising latencies.
Periods = Sequence[tuple[int, float]]


def depth_for(periods: Periods, clock: float) -> tuple[int, float]:
    """The least latency that reaches `clock`, or else the fastest, and its period."""
    every = list(_filled(periods))
    return next((pair for pair in every if pair[1] <= clock), min(every, key=lambda pair: pair[1]))


def period_at(periods: Periods, latency: int) -> float:
    """The period of that latency, or of the nearest that is known."""
    return min(_filled(periods), key=lambda pair: abs(pair[0] - latency))[1]


def _filled(periods: Periods) -> Iterator[tuple[int, float]]:
    """Between two that were measured, the period is taken as linear in 1 / latency."""
    for (low, slow), (high, fast) in pairwise(periods):
        yield low, slow
        least = max(low, 1)  # Without a register, it is still one stage of logic.
        for latency in range(low + 1, high):
            yield latency, fast + (slow - fast) * (1 / latency - 1 / high) / (1 / least - 1 / high)
    yield periods[-1]
