"""Expected costs and violations of independent start times, evaluated inside the windows.

F_i(d) = P(X_i ≤ d) is 0 below ASAP_i and 1 from ALAP_i on, so only the values between are kept,
in one flat tensor. Every sum over cycles is a gather from it.
"""

import numpy as np
import torch
from torch import Tensor

from gaus_pass.analysis.constraints import Windows
from gaus_pass.model.errors import ProblemError
from gaus_pass.model.problem import Ints
from gaus_pass.options import Family
from gaus_pass.solver.relax.families import cdf

MAX_TERMS = 30_000_000


class Expectations:
    def __init__(self, windows: Windows, family: Family, device: str) -> None:
        self._windows, self._family, self._device = windows, family, device
        self.cycles = windows.ii or windows.horizon + int(windows.problem.occupancy.max())
        _check_size(self.cycles * (1 + len(windows.problem.resources)))
        width = windows.latest - windows.earliest
        self._first = np.cumsum(width) - width + 2
        op, cycle = ranges(windows.earliest, windows.latest)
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
        edge, cycle = ranges(first, np.where(source == target, first, windows.latest[source] + 1))
        self._edge_terms = (
            self._at(source[edge], cycle),
            self._at(source[edge], cycle - 1),
            self._at(target[edge], cycle + lag[edge] - 1),
        )

    def _index_holders(self) -> None:
        windows = self._windows
        op, resource = windows.problem.holdings
        occupancy = windows.problem.occupancy[op]
        holding, cycle = ranges(windows.earliest[op], windows.latest[op] + occupancy)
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
        value, cycle = ranges(born, surely_over)
        self._value_terms = (
            self._at(value, cycle - ready[value]),
            self.tensor(cycle % self.cycles),
            self.tensor(problem.bits[value].astype(float)),
            self.tensor((cycle >= soonest_over[value]).astype(float)),
        )
        term_at_zero = np.cumsum(surely_over - born) - surely_over
        use, cycle = ranges(soonest_over[producer], windows.latest[user] + ahead)
        self._user_terms = (
            self._at(user[use], cycle - ahead[use]),
            self.tensor(term_at_zero[producer[use]] + cycle),
        )


def _take(values: Tensor, index: Tensor) -> Tensor:
    return values.index_select(0, index)


def ranges(begin: Ints, end: Ints) -> tuple[Ints, Ints]:
    """All pairs (i, d) with begin[i] ≤ d < end[i]."""
    size = np.maximum(end - begin, 0)
    _check_size(int(size.sum(dtype=float)))
    owner = np.repeat(np.arange(len(size)), size)
    return owner, np.arange(len(owner)) + (begin - np.cumsum(size) + size)[owner]


def _check_size(terms: int) -> None:
    if terms > MAX_TERMS:
        raise ProblemError(
            f"scheduler=gaus-paper would sum {terms:,} terms in a step, and its limit is "
            f"{MAX_TERMS:,}; scheduler=gaus works"
        )
