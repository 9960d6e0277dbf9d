"""GauS as published (`scheduler=gaus-paper`): independent start times, optimized by autograd.

Cai, Bakhtazad, Yu and Zhang, arXiv 2602.20427. docs/method.md says what is our reconstruction.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from gaus_pass.analysis.constraints import Windows
from gaus_pass.model.objectives import load_objective
from gaus_pass.model.problem import Ints
from gaus_pass.options import SolverOptions
from gaus_pass.solver.budget import Budget
from gaus_pass.solver.relax.expectations import Expectations

_STEPS_PER_ROUNDING = 25
_LEAST_SIGMA = 0.1


class Settings(NamedTuple):
    """The defaults were tuned on graphs of 700 to 5,500 operations."""

    steps: int = 1000
    restart_steps: int = 300
    kappa: float = 0.08  # σ starts at κ·(ALAP − ASAP)
    reheat: float = 0.3  # the share of the way back to that which a restart takes log σ
    learning_rate: float = 0.025  # μ is learnt in units of its window
    sigma_rate: float = 0.002
    second_moment: float = 0.95  # Adam's β₂
    first_multiplier: float = 1.0
    rho: float = 0.01  # divided by the number of operations
    softness: float = 0.02  # of the log-sum-exp, as a share of the peak


class Formulation:
    """A (`resources`), B (`memory`) and C (`memory`, pipelined), and the same for `registers`."""

    def __init__(
        self, windows: Windows, options: SolverOptions, device: str, softness: float
    ) -> None:
        self._terms = terms = load_objective(options.objective)
        problem = replace(windows.problem, bits=terms.bits(windows.problem))
        windows = replace(windows, problem=problem)
        self.expected = expected = Expectations(windows, options.family, device)
        self._softness = softness
        self._limit = expected.tensor(np.array([r.limit for r in problem.resources], float))
        unit_costs = np.array([resource.cost for resource in problem.resources], float)
        self._unit_cost = expected.tensor(options.resource_weight * unit_costs)
        source, target, distance, _ = problem.dependences.values()
        weight = terms.wires(problem) if terms.wires else np.zeros_like(source)
        ends = np.bincount(target, weight, len(problem)) - np.bincount(source, weight, len(problem))
        self._wire_ends = expected.tensor(ends.astype(float))
        self._carried_wires = float(weight @ distance * (windows.ii or 0))

    def __call__(self, mean: Tensor, sigma: Tensor) -> tuple[Tensor, Tensor]:
        """The objective, and the violations of dependences and of limits."""
        f = self.expected.distribution(mean, sigma)
        return self.objective(f), torch.stack((self.expected.violations(f), self.overuse(f)))

    def objective(self, f: Tensor) -> Tensor:
        expected, terms, total = self.expected, self._terms, f.new_zeros(())
        if terms.wires:
            total = total + (self._wire_ends @ expected.starts(f) + self._carried_wires)
        if terms.units:
            total = total + self._unit_cost @ self._peak(expected.holders(f))
        if terms.storage:
            stored = expected.storage(f)
            total = total + (stored.sum() if terms.storage == "sum" else self._peak(stored))
        return total

    def overuse(self, f: Tensor) -> Tensor:
        if not (limited := self._limit > 0).any():
            return f.new_zeros(())
        return (self.expected.holders(f) - self._limit[:, None])[limited].relu().sum()

    def _peak(self, load: Tensor) -> Tensor:
        temperature = self._softness * load.detach().amax(-1).clamp(min=1)
        return temperature * (load / temperature[..., None]).logsumexp(-1)


@contextmanager
def _repeatable() -> Iterator[None]:
    """On CUDA, torch otherwise adds up the gradients of an index in a different order each time."""
    before = torch.are_deterministic_algorithms_enabled()
    only_warned = torch.is_deterministic_algorithms_warn_only_enabled()
    torch.use_deterministic_algorithms(True, warn_only=True)
    try:
        yield
    finally:
        torch.use_deterministic_algorithms(before, warn_only=only_warned)


def optimize(
    windows: Windows,
    options: SolverOptions,
    budget: Budget,
    device: str,
    legalize: Callable[[Ints], Ints | None],
    settings: Settings,
) -> None:
    """Hands each rounding of μ to `legalize`, and restarts from the schedule that comes back."""
    with nullcontext() if device == "cpu" else _repeatable():
        _descend(windows, options, budget, device, legalize, settings)


def _descend(
    windows: Windows,
    options: SolverOptions,
    budget: Budget,
    device: str,
    legalize: Callable[[Ints], Ints | None],
    settings: Settings,
) -> None:
    formulation = Formulation(windows, options, device, settings.softness)
    tensor = formulation.expected.tensor
    earliest = tensor(windows.earliest.astype(float))
    width = tensor((windows.latest - windows.earliest).astype(float))
    noise = np.random.default_rng(options.seed).uniform(-0.01, 0.01, len(width))
    place = tensor(0.5 + noise).requires_grad_()
    first_log_sigma = (settings.kappa * width).clamp(min=_LEAST_SIGMA).log()
    log_sigma = first_log_sigma.clone().requires_grad_()
    adam = torch.optim.Adam(
        [
            {"params": place, "lr": settings.learning_rate},
            {"params": log_sigma, "lr": settings.sigma_rate},
        ],
        betas=(0.9, settings.second_moment),
    )
    with torch.no_grad():
        # Scaled so that the objective starts at one for each operation, whatever its unit.
        first_objective = formulation(earliest + place * width, log_sigma.exp())[0]
        scale = len(width) / first_objective.clamp(min=1)
    multiplier, rho = width.new_full((2,), settings.first_multiplier), settings.rho / len(width)
    roundings = budget.steps(settings.steps / _STEPS_PER_ROUNDING)
    for rounding, _ in enumerate(budget.pace("relaxing", roundings), 1):
        for _ in range(_STEPS_PER_ROUNDING):
            if budget.expired():
                break
            sigma = log_sigma.exp().clamp(min=_LEAST_SIGMA)
            objective, violation = formulation(earliest + place * width, sigma)
            penalty = multiplier @ violation + rho / 2 * violation @ violation
            adam.zero_grad()
            (scale * objective + penalty).backward()
            adam.step()
            with torch.no_grad():
                multiplier += rho * violation
                place.clamp_(0, 1)
        delay = (place * width).detach().round().long().cpu().numpy()
        start = legalize(windows.graph.raised(np.minimum(windows.earliest + delay, windows.latest)))
        if start is not None and rounding * _STEPS_PER_ROUNDING % settings.restart_steps == 0:
            with torch.no_grad():
                place.copy_(tensor((start - windows.earliest).astype(float)) / width.clamp(min=1))
                log_sigma.lerp_(first_log_sigma, settings.reheat)
