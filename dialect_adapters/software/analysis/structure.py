"""A function as a tree of bodies, each of which is one scheduling problem.

Branches are predicated, so their ops belong to the body around them, under guards.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from dialect_adapters.software.analysis.kinds import (
    ALLOCATIONS,
    MEMREF_OPERAND,
    VIEWS,
    WIRING,
    is_memref,
    is_pure,
    is_speculatable,
)
from dialect_adapters.software.directives.reading import flag
from gaus_pass.mlir import IRError, ir
from gaus_pass.mlir.bindings import Attribute, Block, Operation, Value
from gaus_pass.mlir.library import is_constant

MAX_NESTING = 100
_BY_A_SYMBOL = re.compile(r"(?:div|mod) (?![1-9])")

COUNTED_LOOPS = frozenset({"affine.for", "scf.for"})
BRANCHES = frozenset({"affine.if", "scf.if", "scf.index_switch"})
#: Ops whose blocks are scheduled one by one, and which count as one op of the body around them.
COMPOUNDS = COUNTED_LOOPS | {
    "affine.parallel",
    "memref.alloca_scope",
    "scf.execute_region",
    "scf.parallel",
    "scf.while",
}
# The operands and results that the analyses read.
_AT_LEAST = {
    **{name: (position + 1, 0) for name, position in MEMREF_OPERAND.items()},
    **dict.fromkeys(VIEWS | {"memref.dealloc"}, (1, 0)),
    **dict.fromkeys(ALLOCATIONS | {"memref.get_global"}, (0, 1)),
    "arith.cmpi": (2, 1),
}


class Guard(NamedTuple):
    """Holds when `branch` takes its region number `side`."""

    branch: Step
    side: int


@dataclass(eq=False)
class Step:
    """An op of a body. `inputs` has every value that it reads, in its regions too."""

    op: Operation
    name: str
    body: Body
    guards: tuple[Guard, ...]
    operands: list[Value]
    results: list[Value]
    inputs: list[Value]
    inner: list[Body] = field(default_factory=list)
    #: What each region of a branch yields.
    yields: list[list[Value]] = field(default_factory=list)

    @property
    def pure(self) -> bool:
        """Whether its results depend on its operands alone, and it has no effect."""
        if is_pure(self.name):
            return True
        return self.is_declared_pure and not any(map(is_memref, self.operands))

    @property
    def is_declared_pure(self) -> bool:
        """Whether `gaus.pure` says that it does nothing but read the memories that it is given."""
        stated = ir.attribute(self.op, "gaus.pure")
        return flag(self.op, "gaus.pure", stated) and not len(self.op.regions)

    @property
    def is_wiring(self) -> bool:
        """Whether it is built from no gates, unless a library gives it a latency."""
        return self.name in WIRING or is_constant(self.op)

    @property
    def predicated(self) -> bool:
        """Whether it must wait for its guards, and run only if they hold."""
        if not self.guards or self.name in BRANCHES:
            return False
        return not is_speculatable(self.name) or self.divides_by_a_symbol

    @property
    def divides_by_a_symbol(self) -> bool:
        """Whether its affine map or set has a divisor that could be zero."""
        stated = ir.attribute(self.op, "condition" if self.name == "affine.if" else "map")
        return self.name.startswith("affine.") and bool(_BY_A_SYMBOL.search(str(stated)))

    def needs(self) -> list[Value]:
        """The values that must be there when it starts: its inputs, and what decides if it runs."""
        guards = self.guards if self.predicated else ()
        return [*self.inputs, *(value for guard in guards for value in guard.branch.operands)]


@dataclass(eq=False)
class Body:
    """A block, `depth` compounds deep. In `steps`, a branch follows the ops inside it."""

    parent: Step | None
    depth: int
    arguments: list[Value]
    steps: list[Step] = field(default_factory=list)
    terminator: Step = field(init=False)

    def carried(self) -> dict[Value, Value]:
        """Maps each `iter_args` argument of a counted loop to its value in the next iteration."""
        return dict(zip(self.arguments[1:], self.terminator.operands, strict=True))

    def all_steps(self) -> Iterator[Step]:
        """The steps of this body and of all bodies inside it."""
        for step in self.steps:
            yield step
            for inner in step.inner:
                yield from inner.all_steps()


class Function:
    """The bodies of a `func.func`, and where each value is defined."""

    def __init__(self, op: Operation) -> None:
        self.op = op
        self.home: dict[Value, Body] = {}
        self.producer: dict[Value, Step] = {}
        self.bodies = [self._body(block, None) for block in ir.blocks(op)]

    def all_steps(self) -> Iterator[Step]:
        return (step for body in self.bodies for step in body.all_steps())

    def all_bodies(self) -> list[Body]:
        """Every body, each before those inside it."""
        return [*self.bodies, *(body for step in self.all_steps() for body in step.inner)]

    def depth(self, value: Value) -> int:
        """How many compounds lie around the definition of `value`."""
        home = self.home.get(value)
        return home.depth if home else 0

    def _body(self, block: Block, parent: Step | None) -> Body:
        body = Body(parent, parent.body.depth + 1 if parent else 0, list(block.arguments))
        self.home.update(dict.fromkeys(body.arguments, body))
        last = self._add_steps(block, body, (), parent.op if parent else self.op)
        if ir.blocks(last):
            raise IRError(last, f"'{last.name}' with a body is not supported; use iter_args")
        body.terminator = self._step(last, body, ())
        return body

    def _add_steps(
        self, block: Block, body: Body, guards: tuple[Guard, ...], owner: Operation
    ) -> Operation:
        """Adds all ops of `block` but its terminator, which it returns."""
        operations = ir.operations(block)
        if not operations:
            raise IRError(owner, f"'{owner.name}' has a block without a terminator")
        for op in operations[:-1]:
            step = self._step(op, body, guards)
            body.steps.append(step)
        return operations[-1]

    def _step(self, op: Operation, body: Body, guards: tuple[Guard, ...]) -> Step:
        operands = list(op.operands)
        step = Step(op, op.name, body, guards, operands, list(op.results), list(operands))
        for result in step.results:
            self.home[result], self.producer[result] = body, step
        if len(op.regions):
            _check_nesting(op)
            if step.name in BRANCHES:
                self._add_branches(step)
            elif step.name in COMPOUNDS:
                self._add_inner(step)
            else:
                step.inputs = [value for inside in ir.walk(op) for value in inside.operands]
        _check_shape(step)
        return step

    def _add_branches(self, step: Step) -> None:
        for side, region in enumerate(step.op.regions):
            guards = (*step.guards, Guard(step, side))
            for block in region:
                step.yields.append(
                    list(self._add_steps(block, step.body, guards, step.op).operands)
                )
                step.inputs += step.yields[-1]

    def _add_inner(self, step: Step) -> None:
        step.inner = [self._body(block, step) for block in ir.blocks(step.op)]
        for body in step.inner:
            read = (value for inside in (*body.steps, body.terminator) for value in inside.inputs)
            step.inputs += dict.fromkeys(v for v in read if self.home.get(v) is not body)


def required(op: Operation, *names: str) -> Attribute:
    """The attribute that `op` must have, under the first of its spellings that is there."""
    for name in names:
        if (found := ir.attribute(op, name)) is not None:
            return found
    raise IRError(op, f"'{op.name}' has no '{names[0]}'")


def _check_nesting(op: Operation) -> None:
    if sum(1 for _ in ir.ancestors(op)) > MAX_NESTING:
        raise IRError(op, f"operations may be nested at most {MAX_NESTING} deep")


def _check_shape(step: Step) -> None:
    """MLIR checks this itself only where the dialect is loaded."""
    results, operands = len(step.results), len(step.operands)
    if step.name in COUNTED_LOOPS:
        shapes = [(len(body.arguments), len(body.terminator.operands)) for body in step.inner]
        bounds = 3 if step.name == "scf.for" else 0
        sound = shapes == [(results + 1, results)] and operands >= results + bounds
    elif step.name in BRANCHES:
        sound = {len(yielded) for yielded in step.yields} == {results}
        sound &= step.name == "affine.if" or operands == 1
    elif is_constant(step.op):
        sound = (operands, results) == (0, 1)
    else:
        least_operands, least_results = _AT_LEAST.get(step.name, (0, 0))
        sound = operands >= least_operands and results >= least_results
    if not sound:
        raise IRError(step.op, f"the operands, regions and results of '{step.name}' do not match")
