"""The coupled relaxation in torch, for a whole population, on any device."""

from types import SimpleNamespace
from typing import Any, cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from gaus_pass.relax.system import STEPS_PER_ROUND, State, System

# Sums are taken in fixed point: integer additions commute, so a GPU repeats its results.
_FIXED_POINT = 2.0**24


class TorchEngine:
    """Tensors have a row for each member. A round never waits for the device."""

    def __init__(self, system: System, state: State, device: str) -> None:
        self._device = device
        self._system = SimpleNamespace(
            **{
                name: self._tensor(part) if isinstance(part, np.ndarray) else part
                for name, part in system._asdict().items()
            }
        )
        self._position, self._mean, self._multiplier, self._memory, self._price = map(
            self._tensor, cast(tuple[NDArray[Any], ...], state)
        )

    def run(self, rounds: NDArray[np.void]) -> None:
        fields = {name: self._tensor(rounds[name]) for name in rounds.dtype.names or ()}
        for index in range(rounds.shape[1]):
            this = SimpleNamespace(**{name: part[:, index, None] for name, part in fields.items()})
            scale = self._reprice(this, self.loads(self._mean, this.threshold))
            samples = int(self._system.cells / rounds["spacing"][:, index].min()) + 3
            smoothed = self.smooth(self._price, this.spacing, samples)
            for _ in range(STEPS_PER_ROUND):
                self._step((this.step / scale).float(), smoothed, this.spacing)

    def state(self) -> State:
        parts = (self._position, self._mean, self._multiplier, self._memory, self._price)
        return State(*(part.cpu().numpy() for part in parts))

    def loads(self, mean: Tensor, threshold: Tensor) -> Tensor:
        """The load by member, row and cell at θ = `threshold`; if negative, its mean over θ."""
        system, rows = self._system, len(self._system.cost)
        time = mean[:, system.event_variable].double() + system.event_offset
        time = torch.where(threshold >= 0, (time + threshold).floor(), time)
        turns = (time / system.cells).floor()
        time = time - turns * system.cells
        cell = time.long().clamp(max=system.cells - 1)
        first = (system.event_row * (system.cells + 1)).expand_as(cell)
        changes = _sum_by(
            torch.cat((first, first + cell, first + cell + 1), dim=1),
            torch.cat((-turns, cell + 1 - time, time - cell), dim=1)
            * system.event_weight.repeat(3),
            rows * (system.cells + 1),
        ).view(len(mean), rows, system.cells + 1)
        return changes[..., :-1].cumsum(-1) + system.base_load[:, None]

    def smooth(self, price: Tensor, spacing: Tensor, samples: int) -> Tensor:
        """G by member and row, sampled every `spacing`."""
        system, taps = self._system, len(self._system.taps)
        points = torch.arange(samples + taps, device=self._device, dtype=torch.float64)
        time = ((points - taps / 2) * spacing)[:, None].expand(-1, price.shape[1], -1)
        turns = (time / system.cells).floor() * system.wraps
        time = time - turns * system.cells
        cell = time.long().clamp(0, system.cells - 1)
        through = price.cumsum(-1)
        integral = turns * through[..., -1:] + through.gather(-1, cell)
        integral += price.gather(-1, cell) * (time - cell - 1)
        return (integral.diff().unfold(-1, taps, 1) @ system.taps / spacing[..., None]).float()

    def price_gradient(self, position: Tensor, smoothed: Tensor, spacing: Tensor) -> Tensor:
        """The gradient of Σ price·E[load]: one look-up for each event."""
        system = self._system
        time = position[:, system.event_variable] + system.event_offset
        time = time % system.cells if system.wraps else time.clamp(0, system.cells)
        place = time / spacing.float()
        sample = place.long() + system.event_row * smoothed.shape[-1]
        table = smoothed.flatten(1)
        price = torch.lerp(table.gather(1, sample), table.gather(1, sample + 1), place.frac())
        return _sum_by(system.event_variable, -system.event_weight * price, position.shape[1])

    def _reprice(self, this: SimpleNamespace, load: Tensor) -> Tensor:
        """Moves the prices towards the loads. Returns the size of a typical gradient."""
        system = self._system
        shortfall = load / load.amax(-1, keepdim=True).clamp(min=1e-3) - 1
        peak_memory = self._memory + this.peak_integral[..., None] * shortfall
        peak_memory -= peak_memory.amax(-1, keepdim=True)
        peak_memory.clamp_(min=system.least_log_price)
        share = (peak_memory + this.peak_proportional[..., None] * shortfall).softmax(-1)
        typical = share.square().sum(-1) @ (system.exposure * system.cost)
        scale = (system.mean_slope + typical).clamp(min=1e-3)[:, None]

        excess = load / system.limit.clamp(min=1)[:, None] - 1
        limit_memory = self._memory + this.limit_integral[..., None] * excess
        limit_memory.clamp_(0, system.most_limit_price)
        limit_price = limit_memory + this.limit_proportional[..., None] * excess.clamp(max=1)

        limited = (system.limit > 0)[:, None]
        self._memory = torch.where(limited, limit_memory, peak_memory)
        self._price = torch.where(
            limited, scale[..., None] * limit_price.clamp(min=0), system.cost[:, None] * share
        )
        return scale

    def _step(self, step: Tensor, smoothed: Tensor, spacing: Tensor) -> None:
        system, position = self._system, self._position
        violation = position[:, system.source] + system.lag - position[:, system.target]
        change = torch.maximum(violation / (2 * step), -self._multiplier)
        extrapolated = self._multiplier + 2 * change
        self._multiplier += system.over_relaxation * change

        gradient = system.slope + self.price_gradient(position, smoothed, spacing)
        gradient += _sum_by(system.source, extrapolated, position.shape[1])
        gradient -= _sum_by(system.target, extrapolated, position.shape[1])
        new = position - step * system.inverse_degree * gradient.float()
        new = torch.minimum(new.clamp(min=0), system.width)
        self._mean.lerp_(new, system.averaging)
        self._position += system.over_relaxation * (new - position)

    def _tensor(self, array: NDArray[Any]) -> Tensor:
        kind = np.int64 if array.dtype == np.uint32 else array.dtype
        return torch.from_numpy(np.array(array, kind, order="C")).to(self._device)


def _sum_by(index: Tensor, values: Tensor, size: int) -> Tensor:
    fixed = (values * _FIXED_POINT).round().long()
    sums = fixed.new_zeros(len(values), size).scatter_add_(1, index.expand_as(fixed), fixed)
    return sums.double() / _FIXED_POINT
