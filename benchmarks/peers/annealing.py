"""Annealing alone: our polish, from ASAP or ALAP, on coolings that fill the time."""

from concurrent.futures import ThreadPoolExecutor
from threading import Lock

import numpy as np

from benchmarks.peers.attempt import Attempt, TooLargeError
from gaus_pass.solver.discrete.annealing import Annealer, Cooling, make_annealing_model

# The first did best where there is time for thousands of sweeps, the second where there is not.
COOLINGS = (Cooling(0.6, 0.05, 0.008, 0.15, price_rate=0.03), Cooling(0.25, 0.02, 0.03, 0.5))
_LEAST_TRIALS = 1_000
_SHARE_OF_TIME = 0.97


def run(attempt: Attempt) -> bool:
    """Runs a chain for each cooling, side by side."""
    program, start = attempt.program, attempt.offer_plain()
    if (landscape := make_annealing_model(program)) is None:
        raise TooLargeError(f"{program.period:,} cycles")
    if start is None or len(program.width) == 1:
        return True
    trials = max(program.first_use, _LEAST_TRIALS)
    budget = attempt.budget.share(_SHARE_OF_TIME)
    allowed = budget.seconds_left()

    def cool(cooling: Cooling, random: np.random.Generator) -> None:
        annealer = Annealer(program, landscape, start, None, cooling, random)
        while left := budget.seconds_left():
            annealer.run(np.array([1 - left / allowed]), trials)
            if attempt.best is None or annealer.cost < attempt.best.cost:
                with referee:
                    attempt.offer_start(annealer.best())

    referee = Lock()
    streams = np.random.default_rng(attempt.options.seed).spawn(len(COOLINGS))
    with ThreadPoolExecutor(len(COOLINGS)) as pool:
        list(pool.map(cool, COOLINGS, streams))
    return False
