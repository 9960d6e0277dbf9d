"""HiGHS, through SciPy. That takes no start and has no callback, so results come at the end."""

import warnings

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp

from benchmarks.peers import linear
from benchmarks.peers.attempt import Attempt

# HiGHS looks at its clock seldom, and a result that comes late is lost.
_SHARE_OF_TIME = 0.9
_LEAST_RATES = {"bytes_each": 400, "seconds_each": 2e-6}


def compact(attempt: Attempt) -> bool:
    attempt.check_size(linear.compact_terms(attempt.program), **_LEAST_RATES)
    return _solve(attempt, linear.compact(attempt.program))


def indexed(attempt: Attempt) -> bool:
    if len(attempt.program.width) == 1:
        return compact(attempt)  # HiGHS refuses a model without columns
    attempt.check_size(linear.indexed_terms(attempt.program), **_LEAST_RATES)
    return _solve(attempt, linear.indexed(attempt.program))


def _solve(attempt: Attempt, model: linear.LinearModel) -> bool:
    seconds = _SHARE_OF_TIME * attempt.budget.seconds_left()
    with warnings.catch_warnings():
        # SciPy hands `threads` on to HiGHS, and warns that it does.
        warnings.filterwarnings("ignore", "Unrecognized options")
        result = milp(
            model.objective,
            integrality=1,
            bounds=Bounds(0, model.upper),
            constraints=LinearConstraint(model.matrix, ub=model.most),
            options={"time_limit": seconds, "mip_rel_gap": 0, "threads": attempt.cores},
        )
    if result.x is not None:
        attempt.offer_start(attempt.program.start(model.read @ np.rint(result.x).astype(np.int64)))
    return bool(result.success)
