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
from gaus_pass.analysis.graph import ranges
from gaus_pass.model.errors import ProblemError
from gaus_pass.model.objectives import load_objective
from gaus_pass.model.problem import Ints
from gaus_pass.options import Family, SolverOptions
from gaus_pass.solver.budget import Budget
from gaus_pass.solver.relax.families import cdf

MAX_TERMS = 30_000_000
_STEPS_PER_ROUNDING = 25
_LEAST_SIGMA = 0.1


class Expectations:
    """Expected costs and violations of independent start times, evaluated inside the windows.

    F_i(d) = P(X_i ≤ d) is 0 below ASAP_i and 1 from ALAP_i on, so only the values between are kept,
    in one flat tensor. Every sum over cycles is a gather from it.
    """

    def __init__(self, windows: Windows, family: Family, device: str) -> None:
        self._windows, self._family, self._device = windows, family, device
        self.cycles = windows.ii or windows.horizon + int(windows.problem.occupancy.max())
        _check_size(self.cycles * (1 + len(windows.problem.resources)))
        width = windows.latest - windows.earliest
        self._first = np.cumsum(width) - width + 2
        op, cycle = _checked_ranges(windows.earliest, windows.latest)
        self._op, self._half_past = self.tensor(op), self.tensor(cycle + 0.5)
        self._index_violations()
        self._index_holders()
        self._index_values()

    def tensor(self, array: np.ndarray) -> Tensor:
        kind = torch.float32 if array.dtype.kind == "f" else torch.int64
        return torch.tensor(array, dtype=kind, device=self._device)

    def distribution(self, mean: Tensor, sigma: Tensor) -> Tensor:
        """F: the constants 0 and 1, then Φ((d + ½ − μ_i)/σ_i) for each operation and cycle."""
        z = (self._half_past - _take(mean, self._op)) / _take(sigma, self._op)
        return torch.cat((mean.new_tensor([0, 1]), cdf(self._family, z, torch)))

    def starts(self, f: Tensor) -> Tensor:
        """E[X_i] = ALAP_i − Σ_d F_i(d)."""
        return self.tensor(self._windows.latest.astype(float)).index_add(0, self._op, -f[2:])

    def violations(self, f: Tensor) -> Tensor:
        """Σ over u → v and d of P_u(d) · F_v(d + lag − 1)."""
        by, before, early = (_take(f, index) for index in self._edge_terms)
        return (by - before) @ early

    def holders(self, f: Tensor) -> Tensor:
        """By resource and cycle: Σ_i F_i(d) − F_i(d − occupancy_i)."""
        begun, ended, cell = self._holder_terms
        use = f.new_zeros(len(self._windows.problem.resources) * self.cycles)
        return use.index_add(0, cell, _take(f, begun) - _take(f, ended)).view(-1, self.cycles)

    def storage(self, f: Tensor) -> Tensor:
        """By cycle: Σ_i bits_i · F_i(d) · (1 − Π_users F_j(d))."""
        born, cell, bits, may_be_over = self._value_terms
        used, term = self._user_terms
        logs = torch.zeros_like(bits).index_add(0, term, _take(f, used).clamp(min=1e-12).log())
        held = bits * _take(f, born) * (1 - may_be_over * logs.exp())
        return f.new_zeros(self.cycles).index_add(0, cell, held)

    def _at(self, op: Ints, cycle: Ints) -> Tensor:
        """Where F_op(cycle) is."""
        since = cycle - self._windows.earliest[op]
        inside = np.where(since < 0, 0, self._first[op] + since)
        return self.tensor(np.where(cycle >= self._windows.latest[op], 1, inside))

    def _index_violations(self) -> None:
        windows = self._windows
        source, target, lag = windows.graph.edges()
        first = np.maximum(windows.earliest[source], windows.earliest[target] - lag + 1)
        end = np.where(source == target, first, windows.latest[source] + 1)
        edge, cycle = _checked_ranges(first, end)
        self._edge_terms = (
            self._at(source[edge], cycle),
            self._at(source[edge], cycle - 1),
            self._at(target[edge], cycle + lag[edge] - 1),
        )

    def _index_holders(self) -> None:
        windows = self._windows
        op, resource = windows.problem.holdings
        occupancy = windows.problem.occupancy[op]
        holding, cycle = _checked_ranges(windows.earliest[op], windows.latest[op] + occupancy)
        self._holder_terms = (
            self._at(op[holding], cycle),
            self._at(op[holding], cycle - occupancy[holding]),
            self.tensor(resource[holding] * self.cycles + cycle % self.cycles),
        )

    def _index_values(self) -> None:
        windows, problem = self._windows, self._windows.problem
        producer, user, distance, _ = problem.dependences.values()
        # A user counts once, by its furthest use.
        order = np.lexsort((-distance, user, producer))
        order = order[np.unique((producer * len(problem) + user)[order], return_index=True)[1]]
        producer, user, ahead = producer[order], user[order], distance[order] * (windows.ii or 0)
        ready = np.maximum(problem.latency - 1, 0)
        born = windows.earliest + ready
        soonest_over, surely_over = born.copy(), born.copy()
        np.maximum.at(soonest_over, producer, windows.earliest[user] + ahead)
        np.maximum.at(surely_over, producer, windows.latest[user] + ahead)
        value, cycle = _checked_ranges(born, surely_over)
        self._value_terms = (
            self._at(value, cycle - ready[value]),
            self.tensor(cycle % self.cycles),
            self.tensor(problem.bits[value].astype(float)),
            self.tensor((cycle >= soonest_over[value]).astype(float)),
        )
        term_at_zero = np.cumsum(surely_over - born) - surely_over
        use, cycle = _checked_ranges(soonest_over[producer], windows.latest[user] + ahead)
        self._user_terms = (
            self._at(user[use], cycle - ahead[use]),
            self.tensor(term_at_zero[producer[use]] + cycle),
        )


def _take(values: Tensor, index: Tensor) -> Tensor:
    return values.index_select(0, index)


def _checked_ranges(begin: Ints, end: Ints) -> tuple[Ints, Ints]:
    _check_size(int(np.maximum(end - begin, 0).sum(dtype=float)))
    return ranges(begin, end)


def _check_size(terms: int) -> None:
    if terms > MAX_TERMS:
        raise ProblemError(
            f"scheduler=gaus-paper would sum {terms:,} terms in a step, and its limit is "
            f"{MAX_TERMS:,}; scheduler=gaus works"
        )


class PaperSettings(NamedTuple):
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
            total = total + (stored.sum() if terms.storage != "peak" else self._peak(stored))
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
    settings: PaperSettings,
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
    settings: PaperSettings,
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
