"""The coupled relaxation in torch, for a whole population, on any device."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import pad

from gaus_pass.analysis.program import IntegerProgram
from gaus_pass.model.errors import OptionError
from gaus_pass.model.problem import Ints
from gaus_pass.solver.relax.families import TAPS_PER_SIDE, TAPS_PER_SIGMA
from gaus_pass.solver.relax.system import EVERY_MEMBER, STEPS_PER_ROUND, State, System

# Sums are taken in fixed point: integer additions commute, so a GPU repeats its results.
FIXED_POINT = 2.0**24
_JITTER = 0.25  # in σ


class DeviceEngine:
    """Holds a `System` and a `State` with tensors in place of their arrays."""

    _index_type: type = np.int64

    def __init__(self, system: System, state: State, device: str) -> None:
        self.device = torch.device(device)
        self.system: Any = System(*map(self._part, system))
        self.tensors: Any = State(*map(self._part, state))

    def state(self, members: Ints | slice = EVERY_MEMBER) -> State:
        return State(*(part[members].cpu().numpy() for part in self.tensors))

    def tensor(self, array: NDArray[Any]) -> Tensor:
        kind = self._index_type if array.dtype == np.uint32 else array.dtype
        return torch.from_numpy(np.array(array, kind, order="C")).to(self.device)

    def _part(self, part: Any) -> Any:
        return self.tensor(part) if np.ndim(part) else np.asarray(part).item()


class TorchEngine(DeviceEngine):
    """Tensors have a row for each member. A round never waits for the device."""

    def __init__(
        self, system: System, state: State, device: str, own: "OwnCost | None" = None
    ) -> None:
        super().__init__(system, state, device)
        self._own = own

    def run(self, rounds: NDArray[np.void]) -> None:
        fields = {name: self.tensor(rounds[name]) for name in rounds.dtype.names or ()}
        for index in range(rounds.shape[1]):
            this = SimpleNamespace(**{name: part[:, index, None] for name, part in fields.items()})
            scale = self._reprice(this, self.loads(self.tensors.mean, this.threshold))
            samples = int(self.system.cells / rounds["spacing"][:, index].min()) + 3
            smoothed = self.smooth(self.tensors.price, this.spacing, samples)
            slope = self.slope(self.tensors.mean, this.stair_spacing)
            for _ in range(STEPS_PER_ROUND):
                total = slope + self._own_slope(this.stair_spacing)
                self._step((this.step / scale).float(), total, smoothed, this.spacing)

    def slope(self, mean: Tensor, spacing: Tensor) -> Tensor:
        """The gradient of the linear cost, and of the expected stairs."""
        system, taps = self.system, pad(self.system.taps, (1, 2))
        life = (mean[:, system.stair_end] - mean[:, system.stair_begin]).double()
        life += system.stair_offset
        life -= (life / system.stair_period).floor().clamp(min=0) * system.stair_period
        pull = torch.zeros_like(life)
        for edge in (0, system.stair_period):
            place = ((life - edge) / spacing + TAPS_PER_SIDE + 1).clamp(0, len(taps) - 2)
            pull += torch.lerp(taps[place.long()], taps[place.long() + 1], place.frac())
        pull *= system.stair_weight / spacing
        ends = torch.cat((system.stair_end, system.stair_begin))
        return system.slope + _sum_by(ends, torch.cat((pull, -pull), dim=1), mean.shape[1])

    def _own_slope(self, spacing: Tensor) -> Tensor | float:
        """It is taken anew in each step, since nothing is known of its curvature."""
        if self._own is None:
            return 0.0
        grain, position = self.system.cycles_per_cell, self.tensors.position.double()
        gradient = self._own.sampled_gradient(position * grain, spacing * TAPS_PER_SIGMA * grain)
        return gradient * (grain / self.system.cost_unit)

    def loads(self, mean: Tensor, threshold: Tensor) -> Tensor:
        """The load by member, profile and cell at θ = `threshold`; if negative, its mean over θ."""
        system, profiles = self.system, len(self.system.cost)
        time = mean[:, system.event_variable].double() + system.event_offset
        time = torch.where(threshold >= 0, (time + threshold).floor(), time)
        turns = (time / system.cells).floor()
        time = time - turns * system.cells
        cell = time.long().clamp(max=system.cells - 1)
        first = (system.event_profile * (system.cells + 1)).expand_as(cell)
        changes = _sum_by(
            torch.cat((first, first + cell, first + cell + 1), dim=1),
            torch.cat((-turns, cell + 1 - time, time - cell), dim=1)
            * system.event_weight.repeat(3),
            profiles * (system.cells + 1),
        ).view(len(mean), profiles, system.cells + 1)
        return changes[..., :-1].cumsum(-1) + system.base_load[:, None]

    def smooth(self, price: Tensor, spacing: Tensor, samples: int) -> Tensor:
        """G by member and profile, sampled every `spacing`."""
        system, taps = self.system, len(self.system.taps)
        points = torch.arange(samples + taps, device=self.device, dtype=torch.float64)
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
        system = self.system
        time = position[:, system.event_variable] + system.event_offset
        time = time % system.cells if system.wraps else time.clamp(0, system.cells)
        place = time / spacing.float()
        sample = place.long() + system.event_profile * smoothed.shape[-1]
        table = smoothed.flatten(1)
        price = torch.lerp(table.gather(1, sample), table.gather(1, sample + 1), place.frac())
        return _sum_by(system.event_variable, -system.event_weight * price, position.shape[1])

    def _reprice(self, this: SimpleNamespace, load: Tensor) -> Tensor:
        """Moves the prices towards the loads. Returns the size of a typical gradient."""
        system, state = self.system, self.tensors
        shortfall = load.clamp(min=0) / load.amax(-1, keepdim=True).clamp(min=1e-3) - 1
        peak_memory = state.memory + this.peak_integral[..., None] * shortfall
        peak_memory -= peak_memory.amax(-1, keepdim=True)
        peak_memory.clamp_(min=system.least_log_price)
        share = (peak_memory + this.peak_proportional[..., None] * shortfall).softmax(-1)
        typical = share.square().sum(-1) @ (system.exposure * system.cost)
        scale = (system.mean_slope + typical).clamp(min=1e-3)[:, None]

        excess = load / system.limit.clamp(min=1)[:, None] - 1
        limit_memory = state.memory + this.limit_integral[..., None] * excess
        limit_memory.clamp_(0, system.most_limit_price)
        limit_price = limit_memory + this.limit_proportional[..., None] * excess.clamp(max=1)

        limited = (system.limit > 0)[:, None]
        limit_price = scale[..., None] * limit_price.clamp(min=0)
        state.memory.copy_(torch.where(limited, limit_memory, peak_memory))
        state.price.copy_(torch.where(limited, limit_price, system.cost[:, None] * share))
        return scale

    def _step(self, step: Tensor, slope: Tensor, smoothed: Tensor, spacing: Tensor) -> None:
        system, (position, mean, multiplier, *_) = self.system, self.tensors
        violation = position[:, system.source] + system.lag - position[:, system.target]
        change = torch.maximum(violation / (2 * step), -multiplier)
        extrapolated = multiplier + 2 * change
        multiplier += system.over_relaxation * change

        gradient = slope + self.price_gradient(position, smoothed, spacing)
        gradient += _sum_by(system.source, extrapolated, position.shape[1])
        gradient -= _sum_by(system.target, extrapolated, position.shape[1])
        new = position - step * system.inverse_degree * gradient.float()
        new = torch.minimum(new.clamp(min=0), system.width)
        mean.lerp_(new, system.averaging)
        position += system.over_relaxation * (new - position)


class OwnCost:
    """The term `expected` of an objective, as a function of a program's variables."""

    def __init__(self, program: IntegerProgram, expected: Callable[..., Tensor], seed: int) -> None:
        self._program, self._expected = program, expected
        self._random = torch.Generator().manual_seed(seed)

    def sampled_gradient(self, mean: Tensor, sigma: Tensor) -> Tensor:
        """At a point near `mean`, or like operations at one end of a window would never part."""
        noise = torch.randn(mean.shape, generator=self._random, dtype=mean.dtype).to(mean.device)
        noise[:, 0] = 0
        return self.gradient(mean + _JITTER * sigma * noise, sigma)

    def gradient(self, mean: Tensor, sigma: Tensor) -> Tensor:
        windows = self._program.windows
        variable = torch.as_tensor(self._program.variable_of, device=mean.device)
        start = mean[:, variable] + torch.as_tensor(windows.earliest, device=mean.device)
        with torch.enable_grad():
            cost = self._expected(windows.problem, windows.ii, start.requires_grad_(), sigma)
            if not cost.requires_grad:
                raise OptionError("an objective's own cost must be differentiable in its `mean`")
            (gradient,) = torch.autograd.grad(cost.sum(), start)
        if not gradient.isfinite().all():
            raise OptionError("the gradient of an objective's own cost is not finite")
        # Variable 0 cannot move, and no other stands for two operations.
        return torch.zeros_like(mean).index_add_(1, variable, gradient * (variable > 0))

    def typical_slope(self) -> float:
        """In the middle of the windows, under a σ as wide as they are."""
        middle = torch.from_numpy(self._program.width[None] / 2)
        return float(self.gradient(middle, middle.mean(1, keepdim=True) + 0.5).abs().mean())


def _sum_by(index: Tensor, values: Tensor, size: int) -> Tensor:
    fixed = (values * FIXED_POINT).round().long()
    sums = fixed.new_zeros(len(values), size).scatter_add_(1, index.expand_as(fixed), fixed)
    return sums.double() / FIXED_POINT
