"""Simulated annealing on a schedule and its binding together. `area_moves` has the moves."""

import numpy as np

from gaus_pass.analysis.constraints import Windows
from gaus_pass.analysis.graph import group_by, ranks
from gaus_pass.model.area import SharingModel
from gaus_pass.model.problem import Ints
from gaus_pass.model.schedule import Binding
from gaus_pass.solver.discrete.area_moves import (
    CLOCK,
    COST,
    FIELDS,
    HEAD,
    MOST_MOVED,
    MOST_WRITES,
    NEXT,
    OPERAND,
    OPERATION,
    RANDOM,
    REGISTER,
    START,
    UNIT,
    WRITES,
    AreaModel,
    AreaState,
    anneal,
)

_LEAST_SHARED_WIDTH = 4  # A narrower register saves less than the gates of its enable take.
_MOST_OCCUPANCY = 256
_MOST_LUTS = 2**38
_TOLERANCES = 4096


def has_choices(sharing: SharingModel) -> bool:
    """Whether a binding can save anything, and the search can count it."""
    problem, datapath = sharing.problem, sharing.datapath
    is_brief = (problem.occupancy[sharing.limit > 0] <= _MOST_OCCUPANCY).all()
    fits = sharing.operands.luts.sum() + datapath.multiplexer_luts.sum() < _MOST_LUTS
    is_free = (datapath.width > 0) & ~(datapath.is_kept & (sharing.ii is None))
    return bool(sharing.ii != 1 and is_brief and fits and (is_free | (sharing.pool >= 0)).sum() > 1)


def make_area_model(
    sharing: SharingModel, windows: Windows, cycle_time: float | None, start: Ints
) -> AreaModel:
    """No move adds to the units or ports of `start`, nor to its work in the last cycle."""
    problem, datapath, count = sharing.problem, sharing.datapath, len(sharing.problem)
    ops, given = np.zeros(count + 1, OPERATION), sharing.operands
    own, ticks = ops[:-1], CLOCK / (cycle_time or np.inf)
    last = np.maximum(windows.length(start) - np.maximum(problem.latency, problem.occupancy), start)
    own["latest"] = windows.graph.lowered(np.minimum(last, windows.latest))
    own["earliest"], own["ready"] = windows.earliest, sharing.ready
    # The operands of a shared combinational unit are as late as those of its latest user.
    is_shared = (problem.latency == 0) & (sharing.limit > 0) & bool(cycle_time)
    own["delay"] = np.where(is_shared, CLOCK, np.ceil(problem.outgoing_delay * ticks))
    own["multiplexer_delay"] = np.ceil(datapath.multiplexer_delay * ticks).clip(max=CLOCK + 1)
    own["occupancy"], own["is_chained"] = problem.occupancy, problem.latency == 0
    own["early"] = np.maximum(problem.latency - sharing.ready, 0)
    own["least_life"], own["is_logic"] = datapath.is_kept, sharing.is_logic
    own["pool"] = sharing.pool
    own["may_share"] = ~datapath.is_private & (datapath.width >= _LEAST_SHARED_WIDTH)
    for name in ("width", "luts", "kind", "multiplexer_luts"):
        own[name] = getattr(datapath, name)
    units = np.zeros(sharing.pool.max() + 2, np.int64)
    np.maximum.at(units, sharing.pool, sharing.first_fit(start) + 1)
    own["units"] = units[sharing.pool]
    first, kin = group_by(datapath.kind + 1, int(datapath.kind.max()) + 2)
    own["kin"], own["kin_count"] = first[datapath.kind + 1], np.diff(first)[datapath.kind + 1]

    ops["operands"], order = group_by(given.reader, count)
    operands = np.zeros(len(order), OPERAND)
    for name in ("reader", "source", "port", "luts"):
        operands[name] = getattr(given, name)[order]
    operands["lag"] = sharing.lag[order]
    first, readers = group_by(operands["source"].clip(-1) + 1, count + 1)
    ops["readers"] = first[1:]

    limits = np.array([each.limit for each in problem.resources], np.int64)
    holder, held = (each[limits[problem.holdings.resource] > 0] for each in problem.holdings)
    ops["holdings"], order = group_by(holder, count)
    forward, backward = windows.graph
    ops["successors"], ops["predecessors"] = forward.first, backward.first
    entries = 4 * count + 2 * len(operands) + int(problem.occupancy[holder].sum())
    return AreaModel(
        ops,
        operands,
        readers,
        kin,
        np.flatnonzero((datapath.width > 0) | (np.diff(ops["operands"]) > 0)),
        np.column_stack((held, limits[held]))[order],
        np.column_stack((forward.neighbour, forward.lag)),
        np.column_stack((backward.neighbour, backward.lag)),
        sharing.period,
        inputs=(inputs := int(HEAD + FIELDS * count)),
        table=inputs + 2 * len(operands),
        mask=2 ** (2 * entries).bit_length() - 1,
    )


class AreaAnnealer:
    """Walks from a legal schedule, and remembers the cheapest state in which it paused."""

    def __init__(self, model: AreaModel, start: Ints, random: np.random.Generator) -> None:
        self._model, count = model, len(start)
        words = np.zeros(model.table + 2 * (model.mask + 1), np.int64)
        words[WRITES], words[RANDOM] = -1, random.integers(2**62) | 1
        self._fields = words[HEAD : model.inputs].reshape(count, FIELDS)
        self._fields[:, START] = start
        journal, moved = np.zeros((MOST_WRITES, 2), np.int64), np.zeros((MOST_MOVED, 3), np.int64)
        pending, is_pending = np.zeros((2, count), np.int64)
        recent = np.zeros(2 ** (4 * count).bit_length(), np.int64)
        self._state = AreaState(words, journal, pending, is_pending, moved, recent)
        self._best, self.cost = self._fields, np.inf
        self.run(0, 0, 0)

    def run(self, visits: int, temperature: float, retiming: int) -> None:
        chances = (np.arange(_TOLERANCES) + 0.5) / _TOLERANCES
        tolerances = (-temperature * np.log(chances)).astype(np.int64)
        with np.errstate(over="ignore"):  # Interpreted, the hashes would warn as they wrap around.
            anneal(self._model, self._state, visits, tolerances, retiming)
        if (cost := int(self._state.words[COST])) < self.cost:
            self._best, self.cost = self._fields.copy(), cost

    def best(self) -> tuple[Ints, Binding]:
        """Units and shared registers are numbered from 0."""
        pool, unit = self._model.ops["pool"][:-1], np.full(len(self._best), -1)
        for each in np.unique(pool[pool >= 0]):
            unit[pool == each] = np.unique(self._best[pool == each, UNIT], return_inverse=True)[1]
        tags, register = self._best[:, REGISTER], np.full_like(unit, -1)
        is_shared = (tags != 0) & (self._best[:, NEXT] != np.arange(len(unit)))
        _, first, ring = np.unique(tags[is_shared], return_index=True, return_inverse=True)
        register[is_shared] = ranks(np.argsort(first))[ring]
        return self._best[:, START].copy(), Binding(unit, register)
