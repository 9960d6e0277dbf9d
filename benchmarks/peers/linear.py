"""An `IntegerProgram` with linear constraints only, in two forms.

Both count loads on steps y[v, k] = [x[v] ≥ k]. The time-indexed form also states each dependence
on the steps, cycle by cycle, which gives the tightest relaxation. The compact form states it once,
on integer start variables, and has steps only where there are loads to count.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from gaus_pass.analysis.graph import ranges
from gaus_pass.analysis.program import IntegerProgram
from gaus_pass.model.problem import Ints


class StepColumns:
    """The columns are the steps, by variable and then k, followed by a peak for each row."""

    def __init__(self, program: IntegerProgram) -> None:
        self._program = program
        self._first = np.cumsum(program.width) - program.width
        self._variable, self._below = ranges(np.zeros_like(program.width), program.width)
        self.count = len(self._variable)
        self.objective = np.concatenate((program.slope[self._variable], program.costs))
        self._unmoved = program.loads(np.zeros_like(program.width))
        most = self._unmoved.max(1) + abs(self._shifts()).sum(1).reshape(-1, program.period).max(1)
        peaks = np.where(program.limits > 0, program.limits, most)
        self.upper = np.concatenate((np.ones(self.count, np.int64), peaks))

    def order(self) -> tuple[Ints, Ints]:
        """The pairs (a, b) of steps in which y[a] ≤ y[b] because b comes before a."""
        later = np.flatnonzero(self._below)
        return later, later - 1

    def implications(self) -> tuple[Ints, Ints]:
        """`order`, and for each dependence y[u, k] ≤ y[v, k + lag]."""
        source, target, lag = self._program.graph.edges()
        edge, below = ranges(-lag, self._program.width[source])
        pairs = self._first[source[edge]] + below, self._first[target[edge]] + below + lag[edge]
        premise, conclusion = np.hstack((self.order(), pairs))
        return premise, conclusion

    def loads(self) -> tuple[sparse.csr_array, Ints]:
        """(A, b), such that A·columns ≤ b says load_r(d) ≤ peak_r."""
        cells = np.arange(self._unmoved.size)
        peaks = _matrix(-1, cells, cells // self._program.period, len(cells), len(self._unmoved))
        return sparse.hstack((self._shifts(), peaks), "csr"), -self._unmoved.ravel()

    def sums(self) -> sparse.csr_array:
        """The matrix that turns columns into x."""
        shape = len(self._program.width), len(self.objective)
        return _matrix(1, self._variable, np.arange(self.count), *shape)

    def columns(self, x: Ints) -> Ints:
        return np.concatenate((x[self._variable] > self._below, self._program.loads(x).max(1)))

    def _shifts(self) -> sparse.csr_array:
        """A step delays an event past one cycle, which takes the event's weight off that cycle."""
        program, (variable, offset, row, weight) = self._program, self._program.events
        event, below = ranges(np.zeros_like(variable), program.width[variable])
        cell = row[event] * program.period + (offset[event] + below) % program.period
        step = self._first[variable[event]] + below
        return _matrix(-weight[event], cell, step, self._unmoved.size, self.count)


class LinearModel(NamedTuple):
    """Minimize objective·z over integers 0 ≤ z ≤ upper, with matrix·z ≤ most. Then x = read·z."""

    objective: Ints
    upper: Ints
    matrix: sparse.csr_array
    most: Ints
    read: sparse.csr_array


def indexed_terms(program: IntegerProgram) -> int:
    """The implications of the time-indexed form."""
    source, _, lag = program.graph.edges()
    return int(np.maximum(program.width - 1, 0).sum() + (program.width[source] + lag).sum())


def compact_terms(program: IntegerProgram) -> int:
    return int(program.width.sum()) * bool(program.profiles) + len(program.graph.forward.lag)


def indexed(program: IntegerProgram) -> LinearModel:
    steps = StepColumns(program)
    loads, room = steps.loads()
    implied = _differences(*steps.implications(), len(steps.objective))
    most = np.concatenate((np.zeros(implied.shape[0], np.int64), room))
    matrix = sparse.vstack((implied, loads), "csr")
    return LinearModel(steps.objective, steps.upper, matrix, most, steps.sums())


def compact(program: IntegerProgram) -> LinearModel:
    source, target, lag = program.graph.edges()
    dependences = _differences(source, target, len(program.width))
    x = sparse.eye_array(len(program.width), dtype=np.int64, format="csr")
    if not program.profiles:
        return LinearModel(program.slope, program.width, dependences, -lag, x)
    steps = StepColumns(program)
    (loads, room), sums = steps.loads(), steps.sums()
    ordered = _differences(*steps.order(), len(steps.objective))
    blocks = [[dependences, None], [None, loads], [None, ordered], [x, -sums], [-x, sums]]
    matrix = sparse.block_array(blocks, format="csr")
    most = np.concatenate((-lag, room))
    return LinearModel(
        objective=np.concatenate((np.zeros_like(program.width), steps.objective)),
        upper=np.concatenate((program.width, steps.upper)),
        matrix=matrix,
        most=np.pad(most, (0, matrix.shape[0] - len(most))),
        read=sparse.eye_array(len(program.width), matrix.shape[1], dtype=np.int64, format="csr"),
    )


def _differences(plus: Ints, minus: Ints, columns: int) -> sparse.csr_array:
    rows = np.arange(len(plus))
    return _matrix(1, rows, plus, len(rows), columns) - _matrix(1, rows, minus, len(rows), columns)


def _matrix(value: Ints | int, row: Ints, column: Ints, *shape: int) -> sparse.csr_array:
    return sparse.csr_array((np.broadcast_to(value, len(row)).copy(), (row, column)), shape)
