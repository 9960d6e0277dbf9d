"""Anneals a schedule that keeps its timing constraints until it keeps its limits too."""

import numpy as np

from gaus_pass.analysis.program import Program
from gaus_pass.model.problem import Ints
from gaus_pass.solver.budget import Budget
from gaus_pass.solver.discrete.moves import Cells, anneal
from gaus_pass.solver.discrete.polish import make_annealing_model
from gaus_pass.solver.tuning import REPAIR


def repair(
    program: Program, preferred: Ints, sweeps: int, seed: int, budget: Budget
) -> Ints | None:
    """`program` has limits and no cost. A cycle's price rises while it is overused."""
    if len(program.width) == 1 or (model := make_annealing_model(program)) is None:
        return None
    point = program.point(preferred)
    x, load = point.astype(np.int32), program.loads(point).astype(np.float64).ravel()
    limit = program.limits.repeat(program.period).astype(np.float64)
    cells = Cells(load, np.zeros_like(load), limit, np.full_like(load, 2))
    random = np.random.default_rng(seed)
    trials = max(program.first_use, REPAIR.least_trials)
    for _ in budget.pace("repairing", sweeps):
        if (load <= limit).all():
            break
        cells.price[:] = np.maximum(
            REPAIR.price_decay * cells.price + REPAIR.price_rate * (load - limit), 0
        )
        anneal(
            model, cells, x, REPAIR.temperature, trials, REPAIR.reach, int(random.integers(2**62))
        )
    return program.start(x.astype(np.int64)) if (load <= limit).all() else None
