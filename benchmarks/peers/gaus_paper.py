"""GauS as published (`scheduler=gaus-paper`), without polish.

A run freezes as its multipliers grow, so the time is filled with fresh runs, each twice as slow.
"""

from dataclasses import replace

import torch

from benchmarks.peers.attempt import Attempt
from gaus_pass.solver.relax import paper


def run(attempt: Attempt) -> bool:
    torch.set_num_threads(attempt.cores)
    attempt.offer_plain()
    options, settings = attempt.options, paper.PaperSettings()
    while not attempt.budget.expired():
        paper.optimize(attempt.windows, options, attempt.budget, "cpu", attempt.legalize, settings)
        options = replace(options, seed=options.seed + 1_000)
        settings = settings._replace(
            steps=2 * settings.steps, sigma_rate=settings.sigma_rate / 2, rho=settings.rho / 2
        )
    return False
