"""Chooses factors, IIs and banks by simulated annealing on the closed form.

Loops that step through the same dimension of a memory want the same factor, or each access has to
choose among the banks. A move therefore changes such a cluster at once, as in Wolff's algorithm.
"""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import product
from random import Random

from gaus_hls.explore.model import Choice, Forecast, FunctionModel
from gaus_hls.transforms.unroll import MAX_UNROLLED_OPS
from gaus_pass.solver.budget import Budget

#: Twice the area must save 3.5% of the cycles, also where no budget limits it.
AREA_EXPONENT = 0.05
_LUTS_PER_RAM = 150
#: The ops and connections of a design: so many, and more for each instance of a unit with DSPs.
_SIZE, _SIZE_PER_DSP, _MAX_SIZE = 4000, 24, 100_000
_STEPS_PER_LOOP, _LEAST_STEPS, _MOST_STEPS = 700, 1500, 30_000
_HOT, _COLD = 0.08, 0.0005  # as shares of the cycles
_PENALTY = 2.5  # It exceeds 1, as twice the area can halve the cycles.

Loop = tuple[int, int]  # the position of its body, and its level


class FactorSearch:
    def __init__(
        self, model: FunctionModel, limits: Mapping[str, float], seed: int, is_one_chip: bool
    ) -> None:
        """On one chip, the banks of the arguments need block RAMs too."""
        self._model, self._limits, self._random = model, limits, Random(seed)
        self._plain, bodies = model.plain(), model.bodies
        plain = model.estimate(self._plain)
        self._plain_size = plain.size
        self._most_rams = max(limits.get("bram", 0), plain.rams) if is_one_chip else math.inf
        #: The IIs that directives ask for, or those without unrolling if they are longer.
        self._most_iis = {
            position: max(wanted, plain.bodies[position].ii)
            for position, body in enumerate(bodies)
            if body.tiling and (wanted := body.tiling.loops[-1].directives.target_ii)
        }
        self._with_dsps = {position for position, body in enumerate(bodies) if body.dsp_cycles}
        self._loops = [
            (position, level)
            for position, body in enumerate(bodies)
            for level, choices in enumerate(body.choices)
            if len(choices) > 1
        ]
        self._neighbours = defaultdict[Loop, list[Loop]](list)
        for memory in (each for each in model.memories if each.is_free):
            by_dim = defaultdict[int, dict[Loop, None]](dict)
            for position, patterns in memory.users.items():
                for level, dim in (
                    at for e in patterns for at in zip(*(abs(e.steps) == 1).nonzero(), strict=True)
                ):
                    by_dim[dim][position, int(level)] = None
            for loops in by_dim.values():
                for loop in loops:
                    self._neighbours[loop] += (each for each in loops if each[0] != loop[0])

    def rank(self, estimate: Forecast) -> tuple[float, float]:
        """Less is better."""
        return self._excess(estimate), self._cost(estimate)

    def _excess(self, estimate: Forecast) -> float:
        """How far it is from fitting, as the sum of the logarithms of the ratios."""
        area = estimate.area
        ratios = [(getattr(area, name) + 1) / (most + 1) for name, most in self._limits.items()]
        ratios += estimate.size / self._most_size(estimate), estimate.rams / (self._most_rams or 1)
        ratios += (estimate.bodies[n].ii / most for n, most in self._most_iis.items())
        return sum(math.log(each) for each in ratios if each > 1)

    def _most_size(self, estimate: Forecast) -> float:
        return self._plain_size + min(_SIZE + _SIZE_PER_DSP * estimate.area.dsp, _MAX_SIZE)

    def _cost(self, estimate: Forecast) -> float:
        area = estimate.area.lut + _LUTS_PER_RAM * estimate.rams
        return math.log(estimate.cycles) + AREA_EXPONENT * math.log(area + 1)

    def best(self, budget: Budget, start: Choice | None = None) -> tuple[Choice, Forecast]:
        """The best that fits, or else the nearest to that."""
        model, random = self._model, self._random
        current = best = start or self._plain
        estimate = best_estimate = model.estimate(current)
        rank = best_rank = self.rank(estimate)
        count = min(_LEAST_STEPS + _STEPS_PER_LOOP * len(self._loops), _MOST_STEPS)
        steps, hot = budget.steps(count), _HOT / 8 if start else _HOT
        for step in budget.pace("budget", steps if model.bodies else 0):
            if (moved := self._moved(current, estimate)) is None:
                continue
            found = model.estimate(moved)
            other = self.rank(found)
            rise = other[1] - rank[1] + _PENALTY * (other[0] - rank[0])
            temperature = hot * (_COLD / hot) ** (step / steps)
            # A design that is just too large must lose to one that fits, in the end.
            rise += (bool(other[0]) - bool(rank[0])) * _HOT * step / steps
            if rise <= 0 or random.random() < math.exp(-rise / temperature):
                current, estimate, rank = moved, found, other
            if other < best_rank:
                best, best_estimate, best_rank = moved, found, other
        return self._descended(best, best_estimate, budget)

    def _descended(
        self, choice: Choice, estimate: Forecast, budget: Budget
    ) -> tuple[Choice, Forecast]:
        """Takes each small change that gains, as annealing leaves those that gain little."""
        rank, before = self.rank(estimate), None
        while choice != before and not budget.expired():
            before = choice
            for change in self._changes():
                if (moved := change(choice)) is not None and moved != choice:
                    found = self._model.estimate(moved)
                    if (other := self.rank(found)) < rank:
                        choice, estimate, rank = moved, found, other
        return choice, estimate

    def _changes(self) -> Iterator[Callable[[Choice], Choice | None]]:
        def with_option(number: int, at: int, value: int, choice: Choice) -> Choice:
            options = _with(choice.options[number], at, value)
            return choice._replace(options=_with(choice.options, number, options))

        def with_least_ii(position: int, choice: Choice) -> Choice:
            return choice._replace(iis=_with(choice.iis, position, 1))

        def with_factor(loop: Loop, scale: float, is_alone: bool, choice: Choice) -> Choice | None:
            factors = [list(each) for each in choice.factors]
            choices, now = self._model.bodies[loop[0]].choices[loop[1]], factors[loop[0]][loop[1]]
            following = choices[min(bisect_right(choices, now), len(choices) - 1)]
            wanted = max(now * scale, following) if scale >= 1 else min(now * scale, now - 1)
            self._set(factors, loop, wanted, is_alone)
            return self._legal(choice, factors)

        for number, memory in enumerate(self._model.memories):
            yield from (partial(with_option, number, 0, n) for n in range(len(memory.ports)))
            dims = range(1, len(self._plain.options[number]) * memory.is_free)
            yield from (partial(with_option, number, at, n) for at in dims for n in (1, 2))
        yield from (partial(with_least_ii, each) for each in range(len(self._model.bodies)))
        for loop, scale, is_alone in product(self._loops, (0, 0.5, 0.99, 1, 2), (False, True)):
            yield partial(with_factor, loop, scale, is_alone)

    def _moved(self, choice: Choice, estimate: Forecast) -> Choice | None:
        random, model = self._random, self._model
        kind, factors = random.random(), [list(each) for each in choice.factors]
        if kind < 0.08 and model.memories:
            options = list(choice.options[number := random.randrange(len(model.memories))])
            at = random.randrange(len(options) if model.memories[number].is_free else 1)
            ports = range(len(model.memories[number].ports))
            options[at] = random.choice((1, 1, 2, 3, 4) if at else ports)
            return choice._replace(options=_with(choice.options, number, tuple(options)))
        if kind < 0.2 or not self._loops:
            ii = estimate.bodies[position := random.randrange(len(model.bodies))].ii
            other = random.choice((1, ii - 1, ii + 1, ii // 2, 2 * ii)) or 1
            choice = choice._replace(iis=_with(choice.iis, position, other))
            if factors[position] and random.random() < 0.5:
                level = random.randrange(len(factors[position]))
                self._set(factors, (position, level), factors[position][level] * other / ii)
        elif kind < 0.3:
            position = random.choice(self._loops)[0]
            for loop in (e for e in self._loops if e[0] == position and self._neighbours[e]):
                other_body, level = random.choice(self._neighbours[loop])
                self._set(factors, loop, factors[other_body][level], is_alone=True)
        else:
            self._change_a_factor(factors, choice)
        return self._legal(choice, factors)

    def _change_a_factor(self, factors: list[list[int]], before: Choice) -> None:
        random = self._random
        position, level = loop = random.choice(self._loops)
        choices = self._model.bodies[position].choices[level]
        near = bisect_right(choices, now := factors[position][level]) - 1 + random.choice((-1, 1))
        wanted = random.choice((choices[near % len(choices)], now * 2 ** random.gauss(0, 1.2)))
        changed = self._set(factors, loop, wanted, is_alone=random.random() < 0.25)
        # Another loop of each body makes up for it, so that the units stay as many.
        for other, _ in list(changed) if random.random() < 0.6 else ():
            free = [e for e in self._loops if e[0] == other and e not in changed]
            lanes, now = math.prod(before.factors[other]), math.prod(factors[other])
            if free and lanes != now and (other == position or other in self._with_dsps):
                one = random.choice(free)
                slack = random.choice((1, 1, 1.05, 1.15))
                changed += self._set(factors, one, factors[other][one[1]] * slack * lanes / now)

    def _set(
        self, factors: list[list[int]], loop: Loop, most: float, is_alone: bool = False
    ) -> list[Loop]:
        """Gives it and its cluster the largest factor up to `most` that saves a tile."""
        choices, old = self._model.bodies[loop[0]].choices[loop[1]], factors[loop[0]][loop[1]]
        new, cluster = choices[max(bisect_right(choices, most) - 1, 0)], {loop: None}
        pending = [] if is_alone else [loop]
        for each in pending:
            for other in self._neighbours[each]:
                if other not in cluster and factors[other[0]][other[1]] == old:
                    cluster[other] = None
                    pending.append(other)
        for position, level in cluster:
            factors[position][level] = min(new, self._model.bodies[position].choices[level][-1])
        return list(cluster)

    def _legal(self, choice: Choice, factors: list[list[int]]) -> Choice | None:
        moved = tuple(map(tuple, factors))
        for body, old, new in zip(self._model.bodies, choice.factors, moved, strict=True):
            if old != new and body.tiling:
                is_too_large = math.prod(new) * len(body.ops) > MAX_UNROLLED_OPS
                if is_too_large or not body.tiling.allows(new):
                    return None
        return choice._replace(factors=moved)


def _with(items: tuple, position: int, item: object) -> tuple:
    return (*items[:position], item, *items[position + 1 :])
