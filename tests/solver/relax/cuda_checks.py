"""Checks of the Triton engine. They run on a GPU, or on "cpu" in Triton's interpreter."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gaus_pass import Options, verify
from gaus_pass.analysis.program import IntegerProgram
from gaus_pass.model.costs import cost
from gaus_pass.solver.budget import Budget
from gaus_pass.solver.relax.cuda.engine import TritonEngine
from gaus_pass.solver.relax.cuda.ranker import TritonRanker
from gaus_pass.solver.relax.devices import Batch
from gaus_pass.solver.relax.population import TUNINGS, plan_rounds, run_members
from gaus_pass.solver.relax.rounding import roundings
from gaus_pass.solver.relax.system import State, System, initial_state, make_system
from gaus_pass.solver.relax.tensor import TorchEngine
from tests.generated import datapath, program_of


class Case(NamedTuple):
    objective: str
    ii: int | None = None
    limit: int | None = None
    operations: int = 60
    reach: int = 20
    stretch: int = 1

    def options(self) -> Options:
        return Options(objective=self.objective, ii=self.ii)

    def program(self) -> IntegerProgram:
        problem = datapath(
            self.operations,
            reach=self.reach,
            limit=self.limit,
            pipelined=self.ii is not None,
            stretch=self.stretch,
        )
        return program_of(problem, self.options(), slack=4 * self.stretch)


CASES = {
    "no rows": Case("registers"),
    "a peak": Case("memory"),
    "a limit alone": Case("latency", limit=3),
    "peaks and a limit that wrap": Case("resources", ii=7, limit=6),
    "stairs": Case("area", ii=3, limit=30),
    "one cell": Case("resources", ii=1, operations=15),
    "no edges": Case("resources", operations=4, reach=1000),
    "several blocks and strides": Case("memory", operations=450, reach=100, stretch=45),
}
# Too slow for the interpreter.
LARGE_CASES = {
    "many blocks": Case("memory", ii=11, limit=5000, operations=50_000, reach=200),
    "cells of several cycles": Case("memory", stretch=5000),
}


def scattered(program: IntegerProgram, members: int) -> tuple[System, State]:
    """Members anywhere in their windows, whatever the dependences say."""
    system = make_system(program, "gaussian")
    shares = np.random.default_rng(0).uniform(size=(members, len(system.width)))
    return system, initial_state(system, (shares * system.width).astype(np.float32))


def gentle_rounds(system: System) -> NDArray[np.void]:
    """Long steps over a narrow kernel are chaotic, and would magnify the rounding errors."""
    rounds = np.stack([plan_rounds(system, tuning, 2) for tuning in TUNINGS[:2]])
    rounds["spacing"], rounds["step"] = [(1.4, 0.9), (0.7, 0.5)], 0.2
    rounds["stair_spacing"] = [(0.7, 0.5), (0.4, 0.3)]
    rounds["threshold"] = [(-1, -1), (0.4, -1)]
    return rounds


def kernels_follow_torch(case: Case, device: str) -> None:
    system, state = scattered(case.program(), 2)
    fused, reference = TritonEngine(system, state, device), TorchEngine(system, state, "cpu")
    for engine in (fused, reference):
        engine.run(gentle_rounds(system))
    assert np.abs(reference.state().mean - state.mean).max() > 0.01, "nothing moved"
    for name in State._fields:
        ours, theirs = getattr(fused.state(), name), getattr(reference.state(), name)
        # Single precision resolves a late cycle, and so a multiplier, more coarsely.
        tolerance = (1e-4 + 1e-6 * system.width.max()) * max(np.abs(theirs).max(initial=0), 1)
        if name in ("position", "mean"):
            tolerance = 1e-3 + 1e-5 * system.width.max()
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=tolerance, err_msg=name)


def roundings_are_exact(case: Case, device: str) -> None:
    program = case.program()
    system, state = scattered(program, 2)
    ranker = TritonRanker(program, TritonEngine(system, state, device))
    point, overuse, found = (part.cpu().numpy() for part in ranker.rounded())
    for member, mean in enumerate(state.mean.astype(float) * system.cycles_per_cell):
        for at, start in enumerate(roundings(program, mean)):
            x = point[at, member]
            np.testing.assert_array_equal(program.start(x), start)
            if system.cycles_per_cell == 1:
                loads, limited = program.loads(x), program.limits > 0
                excess = np.maximum(loads - program.limits[:, None], 0)[limited].sum()
                total = program.constant + program.slope @ x + program.costs @ loads.max(axis=1)
                begin, end, weight = program.stairs[:3]
                total += weight @ -(-(end.at(x) - begin.at(x)) // (case.ii or 10**9))
                assert (overuse[at, member], found[at, member]) == (excess, total)
    scores = sorted((overuse[at], found[at], at) for at in np.ndindex(found.shape))
    best = scores[0][2]
    assert ranker.rank().tolist() == [best[1], 1 - best[1]]
    np.testing.assert_array_equal(ranker.best(), point[best])


def _population(case: Case, batch: Batch, effort: float = 1) -> tuple[int, bytes]:
    """The least cost of two results, which are verified, and all that they hold."""
    program = case.program()
    windows, costs, contents = program.windows, [], b""
    for start, member in run_members(program, case.options(), Budget(effort), batch, 2):
        assert start is not None, "no legal schedule"
        verify(windows.problem, windows.schedule(start), max_latency=windows.horizon)
        costs.append(cost(windows.problem, windows.schedule(start), case.objective))
        contents += b"".join(array.tobytes() for array in (start, *member))
    assert len(costs) == 2
    return min(costs), contents


def cost_is_near_the_cpus(case: Case, size: int, effort: float, device: str) -> None:
    ours, _ = _population(case, Batch("triton", device, size), effort)
    theirs, _ = _population(case, Batch("numba", "cpu", size), effort)
    assert ours < 1.1 * theirs, f"{ours} against {theirs}"


def a_run_repeats(case: Case, device: str) -> None:
    first, second = (_population(case, Batch("triton", device, 8)) for _ in range(2))
    assert first == second, "the results differ"


def checks(device: str) -> Iterator[tuple[str, Callable[[], None]]]:
    """Each check by name. It raises `AssertionError` if it fails."""
    on_gpu = device != "cpu"
    for name, case in (CASES | LARGE_CASES if on_gpu else CASES).items():
        yield f"kernels follow torch: {name}", partial(kernels_follow_torch, case, device)
        yield f"roundings equal the host's: {name}", partial(roundings_are_exact, case, device)
    operations, units, size, effort = (5000, 100, 8, 1.0) if on_gpu else (30, 6, 3, 0.015)
    for limit in (None, units):
        case = Case("memory", limit=limit, operations=operations, reach=operations // 3)
        near = partial(cost_is_near_the_cpus, case, size, effort, device)
        yield f"a population's cost is near the CPU's: limit {limit}", near
        if on_gpu:  # the interpreter has no races
            yield f"a run repeats: limit {limit}", partial(a_run_repeats, case, device)
