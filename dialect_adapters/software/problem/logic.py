"""The delay of the logic that a step implies: its subscripts, its predicates, its multiplexer."""

import math
from typing import NamedTuple

from dialect_adapters.software.analysis.affine import Applied, condition_of, map_of
from dialect_adapters.software.analysis.structure import Guard, Step
from gaus_pass.mlir import ir
from gaus_pass.mlir.bindings import Value
from gaus_pass.mlir.library import Library, Operator

_WITH_A_MAP = frozenset({"affine.apply", "affine.load", "affine.max", "affine.min", "affine.store"})


class Selection(NamedTuple):
    """How a branch selects its results: by its tests, and then a tree of two-way selects.

    `levels` has the number of levels of that tree that lie in each cycle.
    """

    operator: Operator
    levels: tuple[int, ...]


class Logic:
    """Delays by `library`, of the ops that `gaus-apply` writes out."""

    def __init__(self, library: Library, cycle_time: float | None) -> None:
        self._library, self._cycle_time = library, cycle_time

    def selection(self, branch: Step) -> Selection:
        kinds = [ir.type_text(result.type) for result in branch.results]
        select = (self._library.describe("arith.select", kinds[0]) if kinds else None) or Operator()
        depth = (len(branch.yields) - 1).bit_length()
        if branch.name != "scf.index_switch" or not kinds or select.latency:
            return Selection(select, (depth,))
        level = max(select.delay, self._delay("arith.ori", "i1"))
        levels, delays = [0], [self._delay("arith.cmpi")]
        for _ in range(depth):
            if self._cycle_time is not None and delays[-1] + level > self._cycle_time + 1e-9:
                levels.append(0)
                delays.append(0.0)
            levels[-1] += 1
            delays[-1] += level
        timed = select._replace(latency=len(levels) - 1, delay=delays[0], outgoing_delay=delays[-1])
        return Selection(timed, tuple(levels))

    def before(self, step: Step) -> list[tuple[float, list[Value]]]:
        """Each piece of logic in front of `step`: its delay, and the values that it starts from."""
        guards = step.guards if step.predicated else ()
        if step.name == "affine.if" and step.results:
            guards = (Guard(step, 0),)
        found = [(self._predicate(guard), guard.branch.operands) for guard in guards]
        if step.name in _WITH_A_MAP:
            applied = map_of(step)
            # The library's figure for these ops covers one addition.
            counted = 0.0 if step.name.endswith(("load", "store")) else self._delay("arith.addi")
            found.append((self._of_map(applied) - counted, list(applied.operands)))
        return [(delay, values) for delay, values in found if delay > 0]

    def _predicate(self, guard: Guard) -> float:
        branch, side = guard
        gate, compare = self._delay("arith.xori", "i1"), self._delay("arith.cmpi")
        if branch.name == "scf.index_switch":
            return compare + (0 if side else gate * (len(branch.yields) - 1).bit_length())
        if branch.name in ("scf.if", "scf.condition"):
            return 0.0  # Inverting an enable is free.
        constraints, equalities = condition_of(branch)
        return self._of_map(constraints) + compare + gate * (len(equalities) - 1).bit_length()

    def _of_map(self, applied: Applied) -> float:
        """Infinite if it needs a multiplier or a divider, which take whole cycles."""
        add = self._delay("arith.addi")

        def binary(
            operator: str, left: tuple[float, int | None], right: tuple[float, int | None]
        ) -> tuple[float, int | None]:
            arrival, factor = max(left[0], right[0]), right[1] if left[1] is None else left[1]
            if operator == "add":
                return arrival + add, None
            if operator == "mul" and factor is not None:  # a tree of shifts and additions
                return arrival + add * max(abs(factor).bit_count() - 1, 0).bit_length(), None
            is_shift = right[1] is not None and right[1].bit_count() == 1 and operator != "mul"
            return arrival + (add * (operator == "ceildiv") if is_shift else math.inf), None

        results = applied.fold(lambda constant: (0.0, constant), lambda _: (0.0, None), binary)
        return max((delay for delay, _ in results), default=0.0)

    def _delay(self, name: str, type_name: str = "index") -> float:
        return (self._library.describe(name, type_name) or Operator()).delay
