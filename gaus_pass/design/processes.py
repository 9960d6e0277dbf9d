"""Solves small problems in forked processes. In threads they would queue for Python's lock."""

import multiprocessing
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, wait
from typing import Any

from gaus_pass.model.objectives import load_objective
from gaus_pass.model.problem import Problem
from gaus_pass.model.schedule import Solution
from gaus_pass.options import SolverOptions
from gaus_pass.solver.budget import Progress
from gaus_pass.solver.relax.devices import NeedsTorch, leave_torch_to_parent
from gaus_pass.solver.solve import solve
from gaus_pass.support.guard import die_with_parent

# A larger problem spends its time in kernels, which run freely in threads, or on the GPU.
_MOST_OPERATIONS = 10_000
_POLL_SECONDS = 0.1
_STAGE_BYTES = 64

# In a child only: memory in which the parent reads what stage some child is at.
_stage: Any = None


class Processes:
    """Make it while no other thread is solving, and only in a process that is all ours."""

    def __init__(self, count: int) -> None:
        context = multiprocessing.get_context("fork")
        others = set(multiprocessing.active_children())
        self._stage = context.RawArray("c", _STAGE_BYTES)
        self._pool = ProcessPoolExecutor(count, context, _enter_child, (self._stage,))
        self._pool.submit(int).result()  # The first job forks them all.
        self._children = set(multiprocessing.active_children()) - others

    def solve(self, problem: Problem, options: SolverOptions, *, progress: Progress) -> Solution:
        """As `solve`. Several threads may call it at once."""
        if len(problem) > _MOST_OPERATIONS or load_objective(options.objective).expected:
            return solve(problem, options, progress=progress)
        try:
            future = self._pool.submit(_solve_in_child, problem, options)
            while wait([future], _POLL_SECONDS).not_done:
                progress(self._stage.value.decode(), 0)
            return future.result()
        except NeedsTorch:
            return solve(problem, options, progress=progress)
        except BrokenExecutor:
            raise MemoryError("a process that was solving a region died") from None

    def close(self) -> None:
        """Ends the children at once, whatever they are solving."""
        for child in self._children:
            child.kill()
        self._pool.shutdown()


def _enter_child(stage: Any) -> None:
    global _stage
    _stage = stage
    leave_torch_to_parent()
    die_with_parent()


def _solve_in_child(problem: Problem, options: SolverOptions) -> Solution:
    def tell(stage: str, _: float) -> None:
        _stage.value = stage.encode()[: _STAGE_BYTES - 1]

    return solve(problem, options, progress=tell)
