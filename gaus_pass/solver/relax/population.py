"""Evolves several relaxations side by side, and keeps the best legal rounding of each."""

from itertools import cycle, islice
from typing import NamedTuple

import numpy as np

from gaus_pass.analysis.program import Program
from gaus_pass.model.problem import Ints
from gaus_pass.options import SolverOptions
from gaus_pass.solver.budget import Budget
from gaus_pass.solver.relax.coupled import Relaxation, Relaxed
from gaus_pass.solver.relax.devices import Batch, run_batch
from gaus_pass.solver.relax.rounding import Rounder
from gaus_pass.support.threads import thread_map

# A legal schedule if one was found, and the final relaxation.
Result = tuple[Ints | None, Relaxed]


class Scheme(NamedTuple):
    """Unless the `members` evolve, they are independent restarts."""

    # The shares of the run after which the members are rounded and compared.
    pauses: tuple[float, ...] = (0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
    members: bool = True


def scheme_for(batch: Batch) -> Scheme:
    """A pair gains too little by evolving to pay for the early roundings."""
    return Scheme() if batch.size > 2 else Scheme((0.55, 0.7, 0.85), members=False)


def run_population(
    program: Program, options: SolverOptions, budget: Budget, members: int
) -> list[Result]:
    """One result for each of `members`, however many the device ran."""

    def run(batch: Batch) -> list[Result]:
        return evolve(program, options, budget, batch, min(members, batch.size), scheme_for(batch))

    return list(islice(cycle(run_batch(program, options.device, members, run)), members))


def evolve(
    program: Program,
    options: SolverOptions,
    budget: Budget,
    batch: Batch,
    members: int,
    scheme: Scheme,
) -> list[Result]:
    """Runs the whole batch, of which the host sees only the `members` that lead."""
    rounders = [Rounder(program, options) for _ in range(members)]
    with thread_map(len(program.width)) as each:
        relaxation = Relaxation(program, options, budget, batch, each)
        judge = relaxation.judge
        for finished in relaxation.anneal(scheme.pauses):
            ranking = np.arange(batch.size) if judge is None else judge.rank()
            # Only the host can legalize, so under limits it has the last word on the leaders.
            if finished or judge is None or program.limits.any():
                leaders = relaxation.members(ranking[:members])
                pairs = zip(rounders, leaders, strict=True)
                costs = each(lambda pair: pair[0].offer(pair[1].mean), pairs)
                ranking[:members] = ranking[np.argsort(costs, kind="stable")]
            if scheme.members and not finished:
                relaxation.breed(ranking)
    if judge is not None:
        rounders[0].best.legalize(program.start(judge.best()))
    return [(rounder.best.start, leader) for rounder, leader in zip(rounders, leaders, strict=True)]
