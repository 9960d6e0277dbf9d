"""Which elements ops touch, and whether two accesses of one iteration can meet."""

import math
from collections.abc import Collection, Iterable
from typing import NamedTuple

from dialect_adapters.software.prepare.expressions import Affine
from dialect_adapters.software.prepare.program import Kind, Op, Value, walk
from dialect_adapters.software.prepare.ranges import least, most

ACCESSES = (Kind.LOAD, Kind.STORE)


class Element(NamedTuple):
    memref: Value
    at: tuple[Affine, ...]

    @staticmethod
    def of(access: Op) -> "Element":
        return Element(access.memref, access.expressions)

    def varies_with(self, values: Collection[Value]) -> bool:
        leaves = (leaf for subscript in self.at for leaf in subscript.leaves())
        return self.memref in values or any(leaf in values for leaf in leaves)

    def where(self, value: Value, becomes: Affine) -> "Element":
        return Element(self.memref, tuple(each.where(value, becomes) for each in self.at))

    def may_be(self, other: "Element") -> bool:
        """A value that only one of them uses may be any in its range."""
        if not may_overlap(self.memref, other.memref):
            return False
        if not are_numbered_alike(self.memref, other.memref):
            return True
        return not any(map(differ, self.at, other.at))


class Footprint:
    """The loads and stores in some ops. `is_open` if one of them may touch anything."""

    def __init__(self, ops: Iterable[Op]) -> None:
        self.loads: list[Op] = []
        self.stores: list[Op] = []
        self.is_open = self.has_streams = False
        self.freed: list[Value] = []
        for op in walk(ops):
            if op.kind in ACCESSES:
                (self.loads if op.kind is Kind.LOAD else self.stores).append(op)
            elif op.kind in (Kind.ALLOCATE, Kind.DEALLOCATE):
                self.freed += op.results or op.operands
            self.is_open |= op.kind is Kind.UNKNOWN
            self.has_streams |= op.kind is Kind.STREAM

    def may_write(self, element: Element) -> bool:
        return self.renews(element.memref) or _touches(self.stores, element)

    def may_read(self, element: Element) -> bool:
        return self.is_open or _touches(self.loads, element)

    def writes_to(self, memref: Value) -> bool:
        return self.renews(memref) or any(may_overlap(op.memref, memref) for op in self.stores)

    def renews(self, memref: Value) -> bool:
        """Whether its contents may change other than by a store."""
        return self.is_open or any(may_overlap(each, memref) for each in self.freed)


def may_overlap(one: Value, other: Value) -> bool:
    return one is other or not (one.buffer and other.buffer) or one.buffer.overlaps(other.buffer)


def are_numbered_alike(one: Value, other: Value) -> bool:
    """Whether accesses to them meet only if their subscripts are equal."""
    return one is other and one.buffer is not None and one.buffer.is_injective


def differ(one: Affine, other: Affine) -> bool:
    difference = one - other
    if not difference.terms:
        return difference.constant != 0
    if difference.constant % math.gcd(*(factor for _, factor in difference.terms)):
        return True
    return least(difference) > 0 or most(difference) < 0


def _touches(accesses: Iterable[Op], element: Element) -> bool:
    return any(element.may_be(Element.of(op)) for op in accesses)
