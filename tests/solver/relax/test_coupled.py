import numpy as np
import pytest
import torch
from scipy import stats

from gaus_pass import Options, solve
from gaus_pass.analysis.constraints import Constraints
from gaus_pass.analysis.program import make_program
from gaus_pass.solver.relax import population
from gaus_pass.solver.relax.families import TAPS_PER_SIGMA, cdf
from gaus_pass.solver.relax.fused_cpu import CpuEngine
from gaus_pass.solver.relax.rounding import roundings
from gaus_pass.solver.relax.system import initial_state, make_system
from gaus_pass.solver.relax.tensor import TorchEngine
from tests.problems import layered_problem

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
DEVICES = ["cpu", pytest.param("cuda", marks=needs_gpu)]
DISTRIBUTIONS = {
    "gaussian": stats.norm(),
    "logistic": stats.logistic(scale=3**0.5 / np.pi),
    "laplace": stats.laplace(scale=0.5**0.5),
    "cauchy": stats.cauchy(),
}


def prepared(objective, ii, family="gaussian", limit=6):
    problem = layered_problem(3, pipelined=ii is not None, limit=limit)
    program = make_program(Constraints(problem, None).windows(ii, 16), objective, 100)
    system = make_system(program, family)
    shares = np.random.default_rng(0).uniform(size=(2, len(system.width)))
    return program, system, (shares * system.width).astype(np.float32)


def plain_map(function, items):
    return list(map(function, items))


@pytest.mark.parametrize("family", DISTRIBUTIONS)
def test_families_match_scipy_in_both_array_libraries(family):
    z = np.linspace(-5, 5, 41)
    np.testing.assert_allclose(cdf(family, z), DISTRIBUTIONS[family].cdf(z), atol=1e-12)
    np.testing.assert_allclose(cdf(family, torch.tensor(z), torch), cdf(family, z), atol=1e-12)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("ii", [None, 7])
@pytest.mark.parametrize("objective", ["latency", "registers", "memory", "resources", "area"])
@pytest.mark.parametrize("limit", [None, 6])
def test_the_fused_kernel_follows_the_torch_engine(objective, ii, limit, device):
    _, system, position = prepared(objective, ii, limit=limit)
    rounds = np.stack(
        [population.plan_rounds(system, tuning, 3) for tuning in population.TUNINGS[:2]]
    )
    # Long steps over a narrow kernel are chaotic, and would magnify the rounding errors.
    rounds["spacing"], rounds["step"] = [(1.4, 0.9, 0.6), (0.7, 0.5, 0.4)], 0.2
    rounds["threshold"], rounds["stair_spacing"] = (-1, 0.4, -1), (1.2, 0.8, 0.5)
    fused = CpuEngine(system, initial_state(system, position), plain_map)
    reference = TorchEngine(system, initial_state(system, position), device)
    for engine in (fused, reference):
        engine.run(rounds)
    assert np.abs(fused.state().mean - position).max() > 0.5
    for ours, theirs in zip(fused.state(), reference.state(), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("ii", [None, 7])
@pytest.mark.parametrize("objective", ["memory", "resources"])
def test_expected_loads_match_sampled_schedules(objective, ii):
    program, system, position = prepared(objective, ii)
    engine = TorchEngine(system, initial_state(system, position), "cpu")
    expected = engine.loads(torch.tensor(position), torch.tensor([[-1.0], [-1.0]]))[0]
    thetas = (np.arange(2000) + 0.5) / 2000
    sampled = np.mean([program.loads((position[0] + t).astype(np.int64)) for t in thetas], axis=0)
    np.testing.assert_allclose(expected, sampled, atol=0.1)


@pytest.mark.parametrize("family", DISTRIBUTIONS)
@pytest.mark.parametrize("objective", ["memory", "resources"])
def test_the_gradient_matches_autograd_of_the_priced_expectation(objective, family):
    _, system, position = prepared(objective, 7, family)
    position = np.round(2 * position) / 2  # where G is sampled, and not interpolated
    sigma, cycles = 1.0, torch.arange(-10, 40)
    price = torch.tensor(np.random.default_rng(1).uniform(size=(len(system.cost), system.cells)))
    # Z has the family's mass in each half σ out to 3¼σ, spread evenly.
    z = np.arange(-3.25, 3.25, 0.05) + 0.025
    mass = np.diff(DISTRIBUTIONS[family].cdf(np.linspace(-3.25, 3.25, 14))).repeat(10)
    mass = torch.tensor(mass / mass.sum())
    mean = torch.tensor(position[0], dtype=torch.float64, requires_grad=True)
    time = mean[system.event_variable.astype(int)] + torch.tensor(system.event_offset)
    happened = (cycles[:, None] + 1 - time[:, None, None] - sigma * torch.tensor(z)).clamp(
        0, 1
    ) @ mass
    prices = price[system.event_profile.astype(int)][:, cycles % system.cells]
    (torch.tensor(system.event_weight)[:, None] * prices * happened).sum().backward()

    engine = TorchEngine(system, initial_state(system, position[:1]), "cpu")
    spacing = torch.tensor([[sigma / TAPS_PER_SIGMA]], dtype=torch.float64)
    smoothed = engine.smooth(price[None], spacing, int(system.cells / spacing) + 3)
    gradient = engine.price_gradient(torch.tensor(position[:1]), smoothed, spacing)[0]
    assert (gradient - mean.grad).norm() < 1e-4 * mean.grad.norm()


@pytest.mark.parametrize("ii", [None, 7])
def test_the_slope_of_the_stairs_is_that_of_their_expected_number(ii):
    program, system, position = prepared("area", ii)
    mean = torch.tensor(position[0], dtype=torch.float64, requires_grad=True)
    begin, end, weight = program.stairs[:3]
    life = mean[end.variable] - mean[begin.variable] + torch.tensor(end.offset - begin.offset)
    steps = torch.arange(5) * (ii or 1000) + 0.5
    expected = torch.special.ndtr((life[:, None] - steps) / 1.5).sum(1) @ torch.tensor(weight * 1.0)
    expected.backward()
    engine = TorchEngine(system, initial_state(system, position[:1]), "cpu")
    slope = engine.slope(torch.tensor(position[:1]), torch.tensor([[1.5 / TAPS_PER_SIGMA]]))[0]
    error = (slope - torch.tensor(system.slope)) * system.cost_unit - mean.grad
    assert error[1:].norm() < 0.05 * mean.grad[1:].norm()


def test_any_mean_rounds_to_a_schedule_that_keeps_the_dependences():
    program, _, position = prepared("memory", 7)
    source, target, lag = program.windows.graph.edges()
    for start in roundings(program, position[0].astype(float)):
        assert (start[source] + lag <= start[target]).all()
        assert (program.windows.earliest <= start).all() and (start <= program.windows.latest).all()


def test_limits_act_inside_the_relaxation():
    program, system, position = prepared("registers", None, limit=4)
    overuse = []
    for gain in (0, 0.1):
        engine = CpuEngine(system, initial_state(system, position[:1]), plain_map)
        tuning = population.TUNINGS[0]._replace(limit_integral=gain)
        engine.run(population.plan_rounds(system, tuning, 200)[None])
        start = next(roundings(program, engine.state().mean[0].astype(float)))
        overuse.append(np.maximum(program.loads(program.point(start)) - 4, 0).sum())
    assert overuse[1] < overuse[0] / 2


@needs_gpu
def test_a_gpu_run_repeats_and_matches_the_cpu_in_cost():
    problem = layered_problem(0, 2000)
    runs = [
        solve(problem, Options(objective="memory", scheduler="gaus", device=device))
        for device in ("cuda", "cuda", "cpu")
    ]
    assert runs[0].start.tobytes() == runs[1].start.tobytes()
    assert runs[0].cost < 1.05 * runs[2].cost
