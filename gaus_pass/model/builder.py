"""Builds a `Problem` step by step, and refuses a malformed one."""

import math
from collections.abc import Iterable
from numbers import Integral, Real
from typing import get_args

import numpy as np

from gaus_pass.model.errors import ProblemError
from gaus_pass.model.problem import (
    MAX_CYCLES,
    MAX_DISTANCE,
    MAX_OPERATIONS,
    MAX_WEIGHT,
    NO_DEADLINE,
    Dependences,
    Holdings,
    Ints,
    Problem,
    Resource,
    ResourceKind,
    Separations,
)


class ProblemBuilder:
    """Collects operations, dependences and resources. Operations and resources are indices.

    If `target_ii` cannot be met, `solve` warns and takes the least II that it finds.
    """

    def __init__(self, *, pipelined: bool = False, target_ii: int | None = None) -> None:
        if target_ii is not None:
            _check_range("the target II", target_ii, 1, MAX_CYCLES)
            if not pipelined:
                raise ProblemError("a target II needs a pipelined problem")
        self._pipelined = pipelined
        self._target_ii = target_ii
        self._names: list[str] = []
        self._resources: list[Resource] = []
        # Rows are stored flat, which keeps a million operations out of the garbage collector.
        self._operations: list[int] = []
        self._delays: list[float] = []
        self._dependences: list[int] = []
        self._separations: list[int] = []
        self._holdings: list[int] = []

    def __len__(self) -> int:
        return len(self._names)

    def add_resource(
        self,
        name: str,
        *,
        limit: int | None = None,
        cost: int = 1,
        kind: ResourceKind = "unit",
        of: str | None = None,
        width: int = 0,
    ) -> int:
        """Adds a resource that at most `limit` operations hold at once; None and 0 are no limit.

        `of` names the unit, memory or stream that it is part of. `width` is in bits; 0 is unknown.
        """
        limit = 0 if limit is None else limit
        _check_range(f"the limit of '{name}'", limit, 0, MAX_CYCLES)
        _check_range(f"the cost of '{name}'", cost, 0, MAX_WEIGHT)
        _check_range(f"the width of '{name}'", width, 0, MAX_WEIGHT)
        if kind not in (kinds := get_args(ResourceKind)):
            raise ProblemError(
                f"the kind of '{name}' must be one of {', '.join(kinds)}, not {kind!r}"
            )
        self._resources.append(Resource(name, int(limit), int(cost), kind, of, int(width)))
        return len(self._resources) - 1

    def add_operation(
        self,
        name: str = "",
        *,
        latency: int = 1,
        bits: int = 1,
        resources: Iterable[int] = (),
        occupancy: int = 1,
        release: int = 0,
        deadline: int | None = None,
        incoming_delay: float = 0.0,
        outgoing_delay: float | None = None,
    ) -> int:
        """Adds an operation that starts within [`release`, `deadline`].

        It holds one unit of each of `resources` for `occupancy` cycles. `outgoing_delay` defaults
        to `incoming_delay` at latency 0, where the two must be equal, and to 0 otherwise.
        """
        index = len(self._names)
        if index == MAX_OPERATIONS:
            raise ProblemError(f"a problem has at most {MAX_OPERATIONS:,} operations")
        _check_range("latency", latency, 0, MAX_CYCLES, index)
        _check_range("bits", bits, 0, MAX_WEIGHT, index)
        _check_range("occupancy", occupancy, 1, MAX_CYCLES, index)
        _check_range("release", release, 0, MAX_CYCLES, index)
        if deadline is None:
            deadline = NO_DEADLINE
        else:
            _check_range("deadline", deadline, 0, MAX_CYCLES, index)
        if outgoing_delay is None:
            outgoing_delay = incoming_delay if latency == 0 else 0.0
        for delay in (incoming_delay, outgoing_delay):
            if not (isinstance(delay, (float, Real)) and 0 <= delay < math.inf):
                raise ProblemError(f"a delay must be finite and at least 0, not {delay}", [index])
        if latency == 0 and incoming_delay != outgoing_delay:
            raise ProblemError(
                "at latency 0 the incoming and outgoing delay must be equal, "
                f"not {incoming_delay:g} and {outgoing_delay:g}",
                [index],
            )
        held = dict.fromkeys(resources)
        for resource in held:
            _check_range("a resource index", resource, 0, len(self._resources) - 1, index)
        for resource in held:
            self._holdings += (index, resource)
        self._names.append(name)
        self._operations += (latency, bits, occupancy, release, deadline)
        self._delays += (incoming_delay, outgoing_delay)
        return index

    def add_dependence(
        self, source: int, target: int, *, distance: int = 0, carries_value: bool = True
    ) -> None:
        """Makes `target`, `distance` iterations later, wait for the result of `source`."""
        self._check_pair(source, target)
        if distance != 0:
            _check_range("distance", distance, 0, MAX_DISTANCE, target)
            if not self._pipelined:
                raise ProblemError("a dependence distance needs a pipelined problem", [target])
        self._dependences += (source, target, distance, bool(carries_value))

    def add_separation(
        self, source: int, target: int, *, minimum: int | None = None, maximum: int | None = None
    ) -> None:
        """Demands `minimum` ≤ start(target) − start(source) ≤ `maximum`."""
        self._check_pair(source, target)
        for cycles in (minimum, maximum):
            if cycles is not None:
                _check_range("a separation", cycles, -MAX_CYCLES, MAX_CYCLES, target)
        if minimum is not None:
            self._separations += (source, target, minimum)
        if maximum is not None:
            self._separations += (target, source, -maximum)

    def build(self) -> Problem:
        """The problem so far. The builder stays usable."""
        latency, bits, occupancy, release, deadline = _columns(self._operations, 5)
        source, target, distance, carries_value = _columns(self._dependences, 4)
        delays = np.array(self._delays, np.float64)
        return Problem(
            names=tuple(self._names),
            latency=latency,
            bits=bits,
            occupancy=occupancy,
            release=release,
            deadline=deadline,
            incoming_delay=delays[0::2].copy(),
            outgoing_delay=delays[1::2].copy(),
            dependences=Dependences(source, target, distance, carries_value.astype(bool)),
            separations=Separations(*_columns(self._separations, 3)),
            resources=tuple(self._resources),
            holdings=Holdings(*_columns(self._holdings, 2)),
            pipelined=self._pipelined,
            target_ii=self._target_ii,
        )

    def _check_pair(self, source: int, target: int) -> None:
        last = len(self._names) - 1
        _check_range("an operation index", source, 0, last)
        _check_range("an operation index", target, 0, last)


def _check_range(what: str, value: int, least: int, most: int, *operations: int) -> None:
    if not (isinstance(value, (int, Integral)) and least <= value <= most):
        raise ProblemError(
            f"{what} must be an integer from {least:,} to {most:,}, not {value!r}", operations
        )


def _columns(rows: list[int], width: int) -> list[Ints]:
    return [column.copy() for column in np.array(rows, np.int64).reshape(-1, width).T]
