"""One step of the relaxation on one core: the fused kernel against dense torch autograd.

python -m benchmarks.speed.step CORPUS multiplier
"""

import argparse
import timeit
from pathlib import Path

import numpy as np
import torch

from benchmarks.corpus.graphs import read_dag
from gaus_pass.analysis.constraints import Constraints, Windows
from gaus_pass.analysis.program import make_program
from gaus_pass.solver.relax.fused_cpu import CpuEngine
from gaus_pass.solver.relax.population import TUNINGS, plan_rounds
from gaus_pass.solver.relax.system import STEPS_PER_ROUND, initial_state, make_system

_ROUNDS = 100


def fused_step_seconds(windows: Windows) -> float:
    """The mean over a whole annealing run, with its repricing."""
    system = make_system(make_program(windows, "memory", 0), "gaussian")
    rounds = plan_rounds(system, TUNINGS[0], _ROUNDS)[None]

    def run() -> None:
        state = initial_state(system, system.width[None] / np.float32(2))
        CpuEngine(system, state, lambda function, items: list(map(function, items))).run(rounds)

    return min(timeit.repeat(run, number=1, repeat=3)) / (_ROUNDS * STEPS_PER_ROUND)


def dense_step_seconds(windows: Windows) -> float:
    """Formulation B on a table of operations by cycles, for unit latencies and widths."""
    source, target = (torch.tensor(ends) for ends in windows.problem.dependences[:2])
    mean = torch.tensor(
        (windows.earliest + windows.latest) / 2, dtype=torch.float32, requires_grad=True
    )
    sigma = torch.tensor(
        np.maximum((windows.latest - windows.earliest) / 6, 0.1), dtype=torch.float32
    )
    adam = torch.optim.Adam([mean, sigma.requires_grad_()], lr=0.01)
    cycles = torch.arange(windows.horizon) + 0.5

    def step() -> None:
        started = torch.special.ndtr((cycles - mean[:, None]) / sigma[:, None])
        starts = started.diff(dim=1, prepend=torch.zeros(len(mean), 1))
        users = started.index_select(0, target)
        all_used = torch.zeros_like(started).index_add(0, source, (users + 1e-9).log()).exp()
        storage = (started * (1 - all_used)).sum(0).logsumexp(0)
        adam.zero_grad()
        (storage + (starts.index_select(0, source) * users).sum()).backward()
        adam.step()

    return min(timeit.repeat(step, number=1, repeat=3))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("names", nargs="+")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    for name in arguments.names:
        windows = Constraints(read_dag(arguments.corpus, name), None).windows(None, None)
        windows = windows.within(windows.length(windows.earliest))
        fused, dense = fused_step_seconds(windows), dense_step_seconds(windows)
        print(
            f"{name}: fused {fused * 1e3:.3f} ms, dense {dense * 1e3:.0f} ms, {dense / fused:.0f}x"
        )


if __name__ == "__main__":
    main()
