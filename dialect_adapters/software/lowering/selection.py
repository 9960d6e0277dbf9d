"""The tree of selects of a branch, which may take several stages."""

from collections.abc import Iterator
from typing import NamedTuple

from dialect_adapters.software.analysis.structure import Step
from gaus_pass.mlir.bindings import Type, ir_of


class Wire(NamedTuple):
    """What `node` of a `level` yields for `result`, or for None whether it was chosen."""

    branch: Step
    level: int
    node: int
    result: int | None

    @property
    def type(self) -> Type:
        if self.result is None:
            return ir_of(self.branch.op).IntegerType.get_signless(1)
        return self.branch.results[self.result].type


class Levels(NamedTuple):
    """The levels of a branch's tree after `first`, up to `last`. Level 0 holds the leaves."""

    branch: Step
    first: int
    last: int
    #: Whether it begins with the tests, and with what the sides yield.
    has_leaves: bool


def width(branch: Step, level: int) -> int:
    """How many nodes `level` has."""
    return -(-len(branch.yields) // 2**level)


def wires(branch: Step, level: int) -> Iterator[Wire]:
    """All that `level` passes on. Its last node is the fallback, which needs no test."""
    nodes = width(branch, level)
    for index in range(nodes):
        yield from (Wire(branch, level, index, result) for result in range(len(branch.results)))
        if index < nodes - 1:
            yield Wire(branch, level, index, None)
