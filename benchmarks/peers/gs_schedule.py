"""GS-Schedule (Liu et al., ICML 2024), written anew from its description.

Each operation has a logit for each cycle. In dependence order each draws a cycle by the Gumbel
trick, masked by its predecessors' draws, so every sample keeps the dependences. Gradients come from
the Gumbel-Softmax. Three changes are in its favour: logits exist only inside [ASAP, ALAP], a
compiled kernel draws, and the loss is the smoothed objective itself in place of an entropy.
"""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from benchmarks.peers.attempt import Attempt
from gaus_pass.analysis.constraints import Windows
from gaus_pass.analysis.graph import Adjacency
from gaus_pass.model.problem import Ints
from gaus_pass.solver.relax.paper import Formulation, ranges
from gaus_pass.support.jit import kernel


class SamplerSettings(NamedTuple):
    steps: int = 300
    learning_rate: float = 0.3
    temperatures: tuple[float, float] = (5.0, 2.0)
    hardness: float = 0.9  # 1 is the straight-through estimator, 0 the plain softmax
    prior: float = 2.0  # logits fall by this for each cycle past ASAP
    softness: float = 0.01  # of the log-sum-exp, as a share of the peak


SETTINGS = SamplerSettings()


def run(attempt: Attempt, settings: SamplerSettings = SETTINGS) -> bool:
    """The logits soon freeze, so the time is filled with fresh runs, each twice as slow."""
    torch.set_num_threads(attempt.cores)
    attempt.offer_plain()
    formulation = Formulation(attempt.windows, attempt.options, "cpu", settings.softness)
    sampler = _Sampler(attempt.windows, attempt.options.seed)
    while not attempt.budget.expired():
        _descend(attempt, formulation, sampler, settings)
        settings = settings._replace(
            steps=2 * settings.steps, learning_rate=settings.learning_rate / 2
        )
    return False


def _descend(
    attempt: Attempt, formulation: Formulation, sampler: "_Sampler", settings: SamplerSettings
) -> None:
    logits = (-settings.prior * sampler.delays()).requires_grad_()
    adam = torch.optim.Adam([logits], settings.learning_rate)
    temperatures = np.geomspace(*settings.temperatures, settings.steps)
    for step in attempt.budget.pace("sampling", settings.steps):
        start, f = sampler.sample(logits, float(temperatures[step]), settings.hardness)
        attempt.legalize(attempt.windows.graph.raised(start))
        adam.zero_grad()
        (formulation.objective(f) + formulation.overuse(f)).backward()
        adam.step()


class _Sampler:
    """A choice is an operation and a cycle of its window. All lie in one flat tensor."""

    def __init__(self, windows: Windows, seed: int) -> None:
        self._windows, self._random = windows, torch.Generator().manual_seed(seed)
        op, cycle = ranges(windows.earliest, windows.latest + 1)
        self._op, self._cycle = torch.from_numpy(op), torch.from_numpy(cycle)
        self._choice_at_zero = np.flatnonzero(cycle == windows.earliest[op]) - windows.earliest
        self._before_last = torch.from_numpy(np.flatnonzero(cycle < windows.latest[op]))

    def delays(self) -> Tensor:
        return (self._cycle - self._spread(self._windows.earliest)).float()

    def sample(self, logits: Tensor, temperature: float, hardness: float) -> tuple[Ints, Tensor]:
        """A schedule, and its relaxed distribution functions as `Expectations` lays them out."""
        windows, at_zero = self._windows, self._choice_at_zero
        uniform = torch.rand(len(logits), generator=self._random).clamp(min=1e-20)
        scores = (logits - (-uniform.log()).log()) / temperature
        start, floor, blocker, gap = _draw(
            windows.graph.forward,
            windows.earliest,
            windows.latest,
            at_zero,
            scores.detach().numpy(),
        )
        top = self._spread(scores.detach().numpy()[at_zero + start])
        weight, since = (scores - top).clamp(-30, 0).exp(), self._cycle - self._spread(start)
        chosen, mask = (since == 0).float(), self._cycle >= self._spread(floor)
        mask = mask + self._through_mask(self._softening(weight * mask, chosen), blocker, gap)
        softening = self._softening(weight * mask, chosen)
        f = (since >= 0) + softening - hardness * softening.detach()
        return start, torch.cat((f.new_tensor([0, 1]), f.index_select(0, self._before_last)))

    def _through_mask(self, softening: Tensor, blocker: Ints, gap: Ints) -> Tensor:
        """Zeros, with the gradient of a mask that is the binding predecessor's distribution."""
        windows, cycle = self._windows, self._cycle - self._spread(gap)
        inside = cycle < self._spread(np.where(blocker < 0, -1, windows.latest[blocker]))
        inside &= cycle >= self._spread(windows.earliest[blocker])
        choice = self._spread(self._choice_at_zero[blocker]) + cycle
        passed = softening.index_select(0, inside * choice)
        return inside * (passed - passed.detach())

    def _softening(self, weight: Tensor, chosen: Tensor) -> Tensor:
        """The softmax's distribution function less the draw's. It is 0 at each window's end."""
        total = weight.new_zeros(len(self._windows.problem)).index_add(0, self._op, weight)
        return (weight / total.index_select(0, self._op) - chosen).cumsum(0)

    def _spread(self, by_operation: np.ndarray) -> Tensor:
        return torch.from_numpy(by_operation).index_select(0, self._op)


@kernel
def _draw(
    edges: Adjacency, earliest: Ints, latest: Ints, at_zero: Ints, scores: NDArray[np.float32]
) -> tuple[Ints, Ints, Ints, Ints]:
    """Each operation's best cycle from its floor on; the floor; who set that, and by which lag."""
    start, floor = earliest.copy(), earliest.copy()
    blocker, gap = np.full_like(start, -1), np.zeros_like(start)
    drawn = np.zeros(len(start), np.bool_)
    for op in edges.order:
        start[op] = (
            floor[op] + scores[at_zero[op] + floor[op] : at_zero[op] + latest[op] + 1].argmax()
        )
        drawn[op] = True
        for edge in range(edges.first[op], edges.first[op + 1]):
            user, lag = edges.neighbour[edge], edges.lag[edge]
            if not drawn[user] and start[op] + lag >= floor[user]:
                floor[user], blocker[user], gap[user] = start[op] + lag, op, lag
    return start, floor, blocker, gap
