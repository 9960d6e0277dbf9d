"""Force-directed scheduling (Paulin and Knight, 1989), with gradual time-windows reduction.

Each variable is uniform in its time windows. A round computes all forces at once, in O(|V| + |E|),
and halves the windows that gain most: one windows if there is time, and else as many as it takes.
"""

import time

import numpy as np

from benchmarks.peers.attempt import Attempt
from gaus_pass.analysis.program import IntegerProgram
from gaus_pass.model.problem import Floats, Ints

# A cycle's spring constant is its expected load to this power. The original's is 1.
STIFFNESS = 30.0
_SHARE_OF_TIME = 0.8


def run(attempt: Attempt, stiffness: float = STIFFNESS) -> bool:
    program, budget = attempt.program, attempt.budget.share(_SHARE_OF_TIME)
    forces = _Forces(program, stiffness)
    low, high, hurried = np.zeros_like(program.width), program.width, False
    while len(undecided := np.flatnonzero(low < high)):
        began = time.monotonic()
        middle = (low + high) // 2
        pull = forces.towards_later(low, middle, high)[undecided]
        rounds_left = budget.seconds_left() / (1.5 * (time.monotonic() - began))
        count = int(min(np.log2(high - low + 1).sum() / max(rounds_left, 1), len(pull) - 1)) + 1
        hurried |= count > 1
        chosen = np.argpartition(-np.abs(pull), count - 1)[:count]
        later, earlier = undecided[chosen[pull[chosen] > 0]], undecided[chosen[pull[chosen] <= 0]]
        low, high = low.copy(), high.copy()
        low[later], high[earlier] = middle[later] + 1, middle[earlier]
        low = program.graph.raised(low)
        high = program.graph.lowered(np.maximum(high, low))
    attempt.legalize(program.start(low))
    return not hurried


class _Forces:
    def __init__(self, program: IntegerProgram, stiffness: float) -> None:
        self._program, self._stiffness = program, stiffness
        self._edges, events = program.graph.edges(), program.events
        last = int((events.offset + program.width[events.variable]).max(initial=0))
        self._turns = (last + 1) // program.period + 1
        self._cell = events.profile * self._turns * program.period + events.offset

    def towards_later(self, low: Ints, middle: Ints, high: Ints) -> Floats:
        """The force of keeping [low, middle], less that of keeping (middle, high].

        Each is the variable's own force and that on its direct neighbours. A neighbour's is
        interpolated between keeping its whole windows and keeping only the far end.
        """
        potential = self._potential(low, high)
        past_middle = np.minimum(middle + 1, high)
        whole, at_low, at_high, earlier, later = (
            self._energy(potential, *windows)
            for windows in (
                (low, high),
                (low, low),
                (high, high),
                (low, middle),
                (past_middle, high),
            )
        )
        source, target, lag = self._edges
        width, count = np.maximum(high - low, 1), len(low)
        pushed = np.maximum(past_middle[source] + lag - low[target], 0)
        pulled = np.maximum(high[source] + lag - middle[target], 0)
        later += np.bincount(source, pushed * ((at_high - whole) / width)[target], count)
        earlier += np.bincount(target, pulled * ((at_low - whole) / width)[source], count)
        return earlier - later

    def _potential(self, low: Ints, high: Ints) -> Floats:
        """The spring constants of the distribution graphs, summed twice over the cycles."""
        program, events = self._program, self._program.events
        rows, cycles = len(program.profiles), self._turns * program.period
        density = events.weight / (high - low + 1)[events.variable]
        bends = np.bincount(self._cell + low[events.variable], density, rows * cycles)
        bends -= np.bincount(self._cell + high[events.variable] + 1, density, rows * cycles)
        load = bends.reshape(rows, cycles).cumsum(1).cumsum(1)
        load = load.reshape(rows, self._turns, program.period).sum(1).clip(min=1e-9)
        spring = (load / load.max(1, keepdims=True)) ** self._stiffness
        # A limit weighs as much as a peak of the same height would.
        spring *= np.maximum(program.costs, 1)[:, None] / spring.sum(1, keepdims=True)
        spring = np.tile(spring, self._turns)
        before = spring.cumsum(1) - spring
        return (before.cumsum(1) - before).ravel()

    def _energy(self, potential: Floats, low: Ints, high: Ints) -> Floats:
        """Each variable's mean share of the cost, were it uniform in [low, high]."""
        variable, _, _, weight = self._program.events
        summed = potential[self._cell + low[variable]] - potential[self._cell + high[variable] + 1]
        peaks = np.bincount(variable, weight * summed, len(low)) / (high - low + 1)
        return peaks + self._program.slope * (low + high) / 2
