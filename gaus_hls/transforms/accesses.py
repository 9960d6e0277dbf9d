"""Which elements ops touch, and how a value takes the place of one."""

import math
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from dialect_adapters.software.analysis.aliases import is_injective, may_overlap
from dialect_adapters.software.analysis.ranges import least, most
from dialect_adapters.software.ir.affine import Affine
from dialect_adapters.software.ir.operations import Kind
from dialect_adapters.software.ir.program import Block, Op, Value, defined, uses, walk
from gaus_hls.transforms.editing import add_carried, add_result, become_alias, is_fixed


class ElementRef(NamedTuple):
    memref: Value
    at: tuple[Affine, ...]

    @staticmethod
    def of(access: Op) -> "ElementRef":
        return ElementRef(access.memref, access.expressions)

    @property
    def view(self) -> Value | None:
        """The memref, if accesses to it meet only where their subscripts are equal."""
        return self.memref if is_injective(self.memref.type) else None

    def varies_with(self, values: Collection[Value]) -> bool:
        leaves = (leaf for subscript in self.at for leaf in subscript.leaves())
        return self.memref in values or any(leaf in values for leaf in leaves)

    def where(self, value: Value, becomes: Affine) -> "ElementRef":
        return ElementRef(self.memref, tuple(each.where(value, becomes) for each in self.at))

    def may_be(self, other: "ElementRef") -> bool:
        """A value that only one of them uses may be any in its range."""
        if self.memref is not other.memref:
            return may_overlap(self.memref, other.memref)
        return self.view is None or not any(map(_differ, self.at, other.at))


class MemoryUse:
    """The loads and stores in some ops. `is_open` if one of them may touch anything."""

    def __init__(self, ops: Iterable[Op]) -> None:
        self.loads: list[Op] = []
        self.stores: list[Op] = []
        self.is_open = False
        self.freed: list[Value] = []
        for op in walk(ops):
            if is_access(op):
                (self.loads if op.kind is Kind.LOAD else self.stores).append(op)
            elif op.kind in (Kind.ALLOCATE, Kind.DEALLOCATE):
                self.freed += op.results or op.operands
            self.is_open |= op.kind is Kind.UNKNOWN

    def may_write(self, element: ElementRef) -> bool:
        return self.renews(element.memref) or _touches(self.stores, element)

    def may_read(self, element: ElementRef) -> bool:
        return self.is_open or _touches(self.loads, element)

    def writes_to(self, memref: Value) -> bool:
        return self.renews(memref) or any(may_overlap(op.memref, memref) for op in self.stores)

    def renews(self, memref: Value) -> bool:
        """Whether its contents may change other than by a store."""
        return self.is_open or any(may_overlap(each, memref) for each in self.freed)


def is_access(op: Op) -> bool:
    return op.kind is Kind.LOAD or op.kind is Kind.STORE


def repeatable(loop: Op) -> list[Op]:
    """The ops of its body that give the same result wherever in an iteration they run."""
    footprint, found = MemoryUse([loop]), []
    varying = defined(loop.body.ops) | set(loop.carried)
    for op in loop.body.ops:
        is_read_only = op.kind is Kind.LOAD and not footprint.writes_to(op.memref)
        if (op.is_pure or is_read_only) and varying.isdisjoint(op.inputs):
            varying.difference_update(op.results)
            found.append(op)
    return found


def may_thread(ops: Sequence[Op], memref: Value) -> bool:
    """A value can be passed only through the loops and branches that a rewrite may change."""
    closed = (op for op in walk(ops) if op.kind is Kind.CONTAINER or is_fixed(op))
    return not any(memref in uses([op]) for op in closed)


def thread(ops: Sequence[Op], element: ElementRef, current: Value) -> Value:
    """Replaces the accesses to `element`, which holds `current`. Returns what it holds after."""
    for op in ops:
        if is_access(op) and ElementRef.of(op) == element:
            if op.kind is Kind.LOAD:
                become_alias(op, current)
            else:
                current = op.operands[0]
                become_alias(op)
        elif op.kind is Kind.IF:
            sides = [thread(side.ops, element, current) for side in op.blocks]
            current = current if sides == [current] * 2 else add_result(op, sides)
        elif op.kind is Kind.FOR and _is_stored(op.body, element):
            last = thread(op.body.ops, element, add_carried(op, current))
            current = add_result(op, [last])
        elif op.kind is Kind.FOR:
            thread(op.body.ops, element, current)
    return current


def _is_stored(block: Block, element: ElementRef) -> bool:
    return any(op.kind is Kind.STORE and ElementRef.of(op) == element for op in walk(block.ops))


def _differ(one: Affine, other: Affine) -> bool:
    if one.terms == other.terms:
        return one.constant != other.constant
    difference = one - other
    if difference.constant % math.gcd(*(factor for _, factor in difference.terms)):
        return True
    return least(difference) > 0 or most(difference) < 0


def _touches(accesses: Iterable[Op], element: ElementRef) -> bool:
    return any(element.may_be(ElementRef.of(op)) for op in accesses)
