"""Rounds and costs a batch on the device, to the same schedules as `rounding.roundings`."""

import math
from typing import NamedTuple

import numpy as np
import torch
import triton
import triton.language as tl
from torch import Tensor

from gaus_pass.analysis.program import IntegerProgram
from gaus_pass.model.problem import MAX_REQUEST, Ints
from gaus_pass.solver.relax.cuda.engine import TritonEngine
from gaus_pass.solver.relax.cuda.kernels import STRIDE, WALKING
from gaus_pass.solver.relax.rounding import THRESHOLDS, TICKS

_PROGRAMS = 512  # about four for each multiprocessor of an H100


class Rounded(NamedTuple):
    """By threshold and member. `overuse` is the load above the limits, summed over the cells."""

    point: Tensor
    overuse: Tensor
    cost: Tensor


class TritonRanker:
    def __init__(self, program: IntegerProgram, engine: TritonEngine) -> None:
        self._program, self._engine = program, engine
        self._edges = _edges_by_side(program, engine)
        self._width, self._slope, self._costs = map(
            engine.tensor, (program.width * TICKS, program.slope, program.costs)
        )
        begin, end, weight = program.stairs[:3]
        columns = begin.variable, end.variable, end.offset - begin.offset, weight
        self._stairs = list(map(engine.tensor, columns))
        self._best, self._record = torch.zeros_like(self._width), (math.inf, math.inf)

    def rank(self) -> Ints:
        point, overuse, cost = self.rounded()
        scores = torch.stack((overuse, cost)).flatten(1).cpu().numpy()
        order = np.lexsort(scores[::-1])
        if (record := tuple(scores[:, order[0]])) < self._record:
            self._best, self._record = point.flatten(0, 1)[int(order[0])].clone(), record
        return np.array(list(dict.fromkeys(order % point.shape[1])))

    def best(self) -> Ints:
        return self._best.cpu().numpy()

    def rounded(self) -> Rounded:
        mended = self._mended()
        points = [(mended + threshold) // TICKS for threshold in THRESHOLDS]
        overuse, cost = zip(*map(self._score, points), strict=True)
        return Rounded(torch.stack(points), torch.stack(overuse), torch.stack(cost))

    def _mended(self) -> Tensor:
        engine = self._engine
        mean = engine.tensors.mean.double() * engine.system.cycles_per_cell
        ticks = torch.minimum((mean * TICKS).round().long().clamp(min=0), self._width)
        sides = torch.stack((ticks, -ticks), dim=1)
        count = self._edges.shape[-1]
        # As many stretches as keep the card busy. Each that feeds another may cost one more launch.
        stretches = max(min(_PROGRAMS // (2 * len(ticks)), count // STRIDE.value), 1)
        changed = torch.ones(1, dtype=torch.int64, device=engine.device)
        with engine.on_device():
            while changed.item():
                raise_to_solution[len(ticks), 2, stretches](
                    sides, ticks.shape[1], self._edges, count, changed.zero_(), **WALKING
                )
        return (sides[:, 0] - sides[:, 1]) // 2

    def _score(self, point: Tensor) -> tuple[Tensor, Tensor]:
        """Exact where a cell is a cycle."""
        system = self._engine.system
        load = self._engine.loads((point.double() / system.cycles_per_cell).float())
        excess = (load - system.limit[:, None]).clamp(min=0).sum(-1) * (system.limit > 0)
        begin, end, offset, weight = self._stairs
        life = (point[:, end] - point[:, begin] + offset).clamp(min=0)
        stairs = -(-life // (self._program.windows.ii or MAX_REQUEST)) * weight
        linear = self._program.constant + (self._slope * point).sum(-1) + stairs.sum(-1)
        return excess.sum(-1), linear + (self._costs * load.amax(-1)).sum(-1)


def _edges_by_side(program: IntegerProgram, engine: TritonEngine) -> Tensor:
    """Sources, targets and lags for raising x, and for raising −x along the reversed edges.

    In order of time, the chains within a block are short, and so it settles in few sweeps.
    """
    earliest = np.zeros_like(program.width)
    earliest[program.variable_of] = program.windows.earliest
    source, target, lag = map(engine.tensor, program.graph.edges())
    order = engine.tensor(earliest)[source].argsort(stable=True)
    forward = torch.stack((source, target, lag * TICKS))[:, order]
    return torch.stack((forward, forward[[1, 0, 2]].flip(1))).contiguous()


@triton.jit(do_not_specialize=("variables", "count"))
def raise_to_solution(
    values: tl.tensor, variables: tl.tensor, edges: tl.tensor, count: tl.tensor, changed: tl.tensor
) -> None:
    """A pass of Bellman-Ford over one stretch of the edges, for one side of one member.

    Its fixed point does not depend on who goes first. The edges come in topological order, and
    each block settles before the next is read.
    """
    side = tl.program_id(1).to(tl.int64)
    values += (2 * tl.program_id(0) + side) * variables
    edges += 3 * side * count
    stretch = tl.cdiv(count, tl.num_programs(2))
    first = tl.program_id(2) * stretch
    last, any_change = tl.minimum(first + stretch, count), tl.zeros((), tl.int32)
    for begin in range(first, last, STRIDE):
        edge = begin + tl.arange(0, STRIDE)
        live = edge < last
        source = values + tl.load(edges + edge, live, 0)
        target = values + tl.load(edges + count + edge, live, 0)
        lag = tl.load(edges + count + count + edge, live, 0)
        unsettled = tl.full((), 1, tl.int32)
        while unsettled > 0:
            least = tl.load(source, volatile=True) + lag
            short = live & (tl.load(target, volatile=True) < least)
            tl.atomic_max(target, least, short, "relaxed")
            tl.debug_barrier()
            unsettled = tl.max(short.to(tl.int32))
            any_change |= unsettled
    tl.store(changed, 1, any_change > 0)
