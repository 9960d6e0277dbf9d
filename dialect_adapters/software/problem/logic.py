"""What a step costs: its operator, and the logic of its subscripts, predicates and counters."""

import heapq
import math
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

from dialect_adapters.software.analysis.aliases import is_origin, without_casts
from dialect_adapters.software.analysis.banks import Layout, is_near
from dialect_adapters.software.analysis.nests import Case, Nest
from dialect_adapters.software.analysis.program import Analyses
from dialect_adapters.software.analysis.ranges import span, tidied
from dialect_adapters.software.analysis.widths import ADDRESS_BITS
from dialect_adapters.software.ir.affine import (
    Affine,
    Atom,
    Compound,
    Constraint,
    reciprocal,
    signed_digits,
)
from dialect_adapters.software.ir.operations import Kind, Opcode
from dialect_adapters.software.ir.program import Axis, Guard, Op, Value
from dialect_adapters.software.ir.types import INDEX, INDEX_WIDTH, ShapedType, width_for
from gaus_pass.mlir import ir
from gaus_pass.mlir.library import Operator
from gaus_pass.mlir.library.operators import with_latency
from gaus_pass.options import Options

_GATE_INPUTS = 4  # of one level of logic
# Logic is cut between whole adders, so its stages are not quite full.
_FILL = 0.8


class Selection(NamedTuple):
    """How a branch selects its results: by its tests, and then a tree of two-way selects.

    `levels` has the number of levels of that tree that lie in each cycle.
    """

    operator: Operator
    levels: tuple[int, ...]


class Logic:
    """Without `times_control`, the delays are those of the ops that `gaus-apply` writes out.

    With it, they are those of all that `gaus-lower` builds, at the widths that it builds.
    """

    def __init__(self, analyses: Analyses, options: Options) -> None:
        self._analyses, self.library = analyses, analyses.library
        self.cycle_time = options.cycle_time
        self.times_control = bool(
            options.time_control is not False and self.library.is_measured and self.cycle_time
        )
        self._delay = cache(self._delay_of)

    def operator(self, op: Op, default: Operator | None = None) -> Operator:
        """With the op's own `gaus.latency`. If there is none, nor a `default`, this raises."""
        if self.times_control and (delay := self._as_logic(op)) is not None:
            own, stated = self.piece(delay), ir.integer(op, "gaus.latency")
            return own if stated is None else with_latency(own, stated)
        width = self._analyses.widths.of_operator(op) if self.times_control else None
        return self.library.operator(op, default, f"i{width}" if width else op.type_name)

    def bits(self, values: Iterable[Value]) -> int:
        return sum(self.library.bits(value.type) for value in values)

    @property
    def select(self) -> float:
        return self._delay("arith.select", INDEX)

    def selection(self, branch: Op) -> Selection:
        kinds = [ir.type_text(result.type) for result in branch.results]
        select = (self.library.describe("arith.select", kinds[0]) if kinds else None) or Operator()
        depth = (len(branch.blocks) - 1).bit_length()
        if branch.kind is not Kind.SWITCH or not kinds or select.latency:
            return Selection(select, (depth,))
        level = max(select.delay, self._delay("arith.ori", "i1"))
        levels, delays = [0], [self._delay("arith.cmpi", INDEX)]
        for _ in range(depth):
            if self.cycle_time is not None and delays[-1] + level > self.cycle_time + 1e-9:
                levels.append(0)
                delays.append(0.0)
            levels[-1] += 1
            delays[-1] += level
        timed = select._replace(latency=len(levels) - 1, delay=delays[0], outgoing_delay=delays[-1])
        return Selection(timed, tuple(levels))

    def before(self, step: Op) -> list[tuple[float, list[Value]]]:
        """Each piece of logic in front of `step`: its delay, and the values that it starts from."""
        guards = step.guards if step.is_predicated else ()
        if step.kind is Kind.IF and step.results:
            guards = (Guard(step, 0),) if step.expressions else guards
        found = [(self.test(branch, not side), branch.inputs) for branch, side in guards]
        if step.kind in (Kind.APPLY, Kind.LOAD, Kind.STORE, Kind.STREAM):
            # The library's figure for an apply covers one addition.
            counted = self._adder(0) if step.kind is Kind.APPLY else 0.0
            delay = max(map(self._sum, step.expressions), default=0.0) - counted
            found.append((delay, step.inputs[len(step.operands) :]))
        return [(delay, values) for delay, values in found if delay > 0]

    def test(self, branch: Op, with_default: bool = True) -> float:
        """The delay from the operands of a branch to whether a side is taken."""
        if branch.kind is Kind.SWITCH:
            compare = self._delay("arith.cmpi", INDEX)
            return compare + (self._gates(len(branch.blocks)) if with_default else 0)
        return self._all_of(branch.constraints) if branch.expressions else 0.0

    def address(self, access: Op) -> tuple[float, int]:
        """The delay from the subscripts to the banks and the address, and the bits of those."""
        subscripts, delay, bits = list(map(self._in_counters, access.expressions)), 0.0, 0
        for memory in self._analyses.memories.behind(access.memref):
            stated = ShapedType.of(memory.type).shape
            shape = tuple(size or 1 << ADDRESS_BITS for size in stated)
            layout = Layout.of(shape, memory.directives.partitions)
            at = subscripts[: len(memory.stream.shape)] if memory.stream else subscripts
            if not memory.stream and not is_origin(without_casts(access.memref)):
                strides = (n or 1 for n in ShapedType.of(access.memref.type).strides)
                position = Affine.sum(zip(at, strides, strict=False)) + access.memref
                at = layout.subscripts(_below(position, math.prod(shape)))
            banks, address = layout.locate(at, _below)
            width = 0 if memory.stream else min((layout.depth - 1).bit_length(), ADDRESS_BITS)
            tests = [
                self._sum(e) + self._gates(len(banks) + 1) for e in map(tidied, banks) if e.terms
            ]
            delay = max(delay, self._sum(tidied(Affine.of(address)), width) * bool(width), *tests)
            bits = max(bits, width + len(tests))
        return delay, bits

    def read_data(self, banks: int) -> float:
        """The wires and the multiplexers behind a load that may read from so many banks."""
        effect = self._analyses.effect
        # A block RAM has a fixed place, far from most logic and from the other banks.
        wire = self._gates(2) + self._gates(banks)
        return wire + self.choice(banks) + self.select * bool(effect.pushes or effect.pops)

    def choice(self, count: int) -> float:
        """A multiplexer of so many words."""
        return self.select + self._gates(-(-count // 2)) if count > 1 else 0.0

    def comparison(self, access: Op, count: int = 1) -> float:
        """From its address and so many others to whether any of those is the same."""
        return self._gates(2 * max(self.address(access)[1], 1) * count) + self._gates(2)

    def dropping(self, conditions: int) -> float:
        """From so many causes to the valid bits and the counters of the iterations they drop."""
        return self._gates(conditions + 2) + 2 * self.select

    def clamping(self, load: Op) -> float:
        """What keeps its subscripts within a memory that they could leave."""
        sizes = (n for n in ShapedType.of(load.memref.type).sizes if n.bit_count() > 1)
        compares = (self._delay("arith.cmpi", f"i{n.bit_length()}") for n in sizes)
        return max((each + self._gates(2) for each in compares), default=0.0)

    def variable(self, iv: Value) -> float:
        """From the counter of a loop to its induction variable."""
        return self._sum(self._in_counters(Affine.of(iv)))

    def setup_cycles(self, loops: Sequence[Op], nest: Nest | None) -> int:
        """Those in which the first iteration is found, and the values from outside settle."""
        if nest and not nest.is_rectangular and nest.successors:
            delay = self._cases(nest.successors.first)
        else:
            axes = [axis for loop in loops for axis in loop.axes]
            extents = [Constraint(e.upper - e.lower - 1) for e in axes]
            limits = (self._sum(e.upper - e.step - 1) for e in axes)
            delay = max([self._all_of(extents), *limits])
        return self.piece(delay + 2 * self.select).latency + 1

    def successor_cycles(self, nest: Nest) -> int:
        """The cycles, past the first, in which a nest finds its next iteration."""
        if nest.is_rectangular or not nest.successors:
            return 0
        return self.piece(self._cases(nest.successors.following) + self.select).latency

    def piece(self, delay: float) -> Operator:
        """Logic of that delay, which is cut into stages if it does not fit in one cycle."""
        period = self.cycle_time or math.inf
        if delay <= period:
            return Operator(0, delay, delay)
        return Operator(math.ceil(delay / (_FILL * period)) - 1, period, period)

    def _as_logic(self, op: Op) -> float | None:
        """The delay of an op that is built from no operator of the library."""
        if op.kind is Kind.APPLY:
            bits = width_for(*self._analyses.widths.kept(op.result))
            return self._sum(self._in_counters(op.applied), bits)
        if op.opcode is Opcode.SUBVIEW:
            strides = (n or 1 for n in ShapedType.of(op.operands[0].type).strides)
            offset = Affine.sum(zip(map(self._in_counters, op.offsets), strides, strict=False))
            is_nested = not is_origin(op.operands[0])
            return self._sum(offset + op.operands[0] if is_nested else offset, ADDRESS_BITS)
        if op.kind in (Kind.IF, Kind.SWITCH):
            return self.choice(len(op.blocks)) if op.results else 0.0
        is_wired = op.opcode in (Opcode.SHLI, Opcode.SHRSI, Opcode.SHRUI, Opcode.ANDI, Opcode.ORI)
        return 0.0 if is_wired and op.operands[-1].constant is not None else None

    def _in_counters(self, expression: Affine) -> Affine:
        def image(value: Value) -> Affine | Value:
            loop = value.owner
            axes = loop.axes if loop and not value.producer and loop.iterates else []
            axis = next((each for each in axes if each.variable is value), None)
            if axis is None or not counts_from_zero(axis):
                return value
            return Affine.of(value) * constant_of(axis.step) + constant_of(axis.lower)

        return expression.substitute(image)

    def _cases(self, cases: Sequence[Case]) -> float:
        tests = (
            max(map(self._all_of, case.conditions), default=0) + self._gates(len(case.conditions))
            for case in cases
        )
        values = (self._sum(value) for case in cases for value in case.values)
        return max([*tests, *values], default=0) + self.choice(len(cases))

    def _all_of(self, constraints: Sequence[Constraint]) -> float:
        def delay(expression: Affine, is_equality: bool) -> float:
            if not self.times_control:
                return self._sum(expression) + self._delay("arith.cmpi", INDEX)
            expression = self._in_counters(expression)
            if not (is_equality and expression.terms):
                return self._sum(expression)
            return self._sum(Affine(expression.terms)) + self._gates(width_for(*span(expression)))

        slowest = max((delay(*each) for each in constraints), default=0)
        return slowest + self._gates(len(constraints))

    def _sum(self, expression: Affine, bits: int = INDEX_WIDTH) -> float:
        """A product by a constant is a sum of shifted copies, and the earliest are added first."""
        arrivals, signs = [], set[int]()
        for atom, factor in expression.terms:
            digits = [] if self._is_constant(atom) else signed_digits(factor)
            arrivals += [self._compound(atom) if isinstance(atom, Compound) else 0.0] * len(digits)
            signs.update(sign for sign, _ in digits)
        if expression.constant or (signs == {-1} and self.times_control):
            arrivals.append(0.0)
        heapq.heapify(arrivals)
        add = self._adder(min(width_for(*span(expression)), bits)) if len(arrivals) > 1 else 0
        while len(arrivals) > 1:
            heapq.heappop(arrivals)
            heapq.heapreplace(arrivals, arrivals[0] + add)
        return arrivals[0] if arrivals else 0.0

    def _is_constant(self, atom: Atom) -> bool:
        return self.times_control and not isinstance(atom, Compound) and atom.constant is not None

    def _compound(self, atom: Compound) -> float:
        """For `gaus-apply`, it is infinite if it needs a multiplier or a divider."""
        arrival, divisor = max(self._sum(atom.left), self._sum(atom.right)), atom.divisor
        if divisor and divisor.bit_count() == 1:
            return arrival
        if atom.operator in ("min", "max"):
            return max(arrival, self._sum(atom.left - atom.right)) + self.select
        if not self.times_control:
            return math.inf
        low, high = span(atom.left)
        width = width_for(low, high)
        if not divisor:
            levels = width if atom.operator != "mul" else 1 + width.bit_length() // 2
            return arrival + levels * (self._adder(width) + self.select)
        factor, shift = reciprocal(divisor, high - low + divisor)
        levels = (len(signed_digits(factor)) - 1).bit_length()
        back = len(signed_digits(divisor)).bit_length() if atom.operator == "mod" else 0
        return arrival + levels * self._adder(width + shift) + back * self._adder(width)

    def _adder(self, width: int) -> float:
        return self._delay("arith.addi", f"i{max(width, 1)}" if self.times_control else INDEX)

    def _gates(self, inputs: int) -> float:
        levels = (inputs - 1).bit_length() if inputs else 0
        levels = -(-levels // (_GATE_INPUTS // 2)) if self.times_control else levels
        return levels * self._delay("arith.xori", "i1")

    def _delay_of(self, name: str, type_name: str) -> float:
        return (self.library.describe(name, type_name) or Operator()).delay


def counts_from_zero(axis: Axis) -> bool:
    """Whether the variable is built as lower + step · counter, and not as a register itself."""
    ends = (value for each in (axis.lower, axis.step) for value in each.leaves())
    return all(value.constant is not None for value in ends)


def constant_of(expression: Affine) -> int:
    """The value of one whose leaves are all constants."""
    return expression.substitute(lambda value: value.constant).constant


def _below(subscript: Affine, size: int) -> Affine:
    if is_near(*span(subscript), size):
        return subscript
    return tidied(subscript % (1 << (size - 1).bit_length()))
