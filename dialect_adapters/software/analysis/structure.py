"""A function as a tree of bodies, each of which is one scheduling problem.

Branches are predicated, so their ops belong to the body around them, under guards.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from dialect_adapters.software.analysis.calls import CallGraph
from dialect_adapters.software.analysis.kinds import (
    ALLOCATIONS,
    BRANCHES,
    COMPOUNDS,
    COUNTED_LOOPS,
    MEMREF_OPERAND,
    PARALLEL_LOOPS,
    VIEWS,
    WIRING,
    is_memref,
    is_pure,
    is_speculatable,
)
from dialect_adapters.software.analysis.streams import stream_operand
from dialect_adapters.software.directives.reading import flag
from gaus_pass.mlir import IRError, ir
from gaus_pass.mlir.bindings import Attribute, Block, Operation, Value
from gaus_pass.mlir.library import is_constant

MAX_NESTING = 100
_BY_A_SYMBOL = re.compile(r"(?:div|mod) (?![1-9])")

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
    #: Of a load, a store or an access to a stream: which operand that is, and what it does to it.
    memory_operand: int | None = None
    reads: bool = False
    writes: bool = False
    creates_stream: bool = False
    #: Whether it is a loop of one body, whose iterations are numbered.
    iterates: bool = False
    #: Whether it is a call that is scheduled as one block of time, as a loop is.
    is_long_call: bool = False

    @property
    def is_compound(self) -> bool:
        return bool(self.inner) or self.is_long_call

    @property
    def initial(self) -> list[Value]:
        """The first values of a loop's `iter_args`."""
        count = len(self.inner[0].terminator.operands) if self.iterates else len(self.operands)
        return self.operands[len(self.operands) - count :]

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
        return self.name in WIRING or is_constant(self.op) or self.creates_stream

    @property
    def predicated(self) -> bool:
        """Whether it must wait for its guards, and run only if they hold."""
        if not self.guards or self.name in BRANCHES or self.creates_stream:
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
    #: In a pipelined `scf.while`, its `scf.condition`, which guards the steps after it.
    test: Step | None = None

    def carried(self) -> dict[Value, Value]:
        """Maps each `iter_args` argument of a counted loop to its value in the next iteration."""
        passed = self.terminator.operands if self.parent else []
        return dict(zip(self.arguments[len(self.arguments) - len(passed) :], passed, strict=True))

    def all_steps(self) -> Iterator[Step]:
        """The steps of this body and of all bodies inside it."""
        for step in self.steps:
            yield step
            for inner in step.inner:
                yield from inner.all_steps()


class Function:
    """The bodies of a `func.func`, and where each value is defined."""

    def __init__(self, op: Operation, calls: CallGraph) -> None:
        self.op, self.calls = op, calls
        self._aliases: dict[Value, Value] = {}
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
        if parent and parent.name == "scf.while" and parent.iterates:
            last = self._add_second_block(ir.blocks(parent.op)[1], body, last)
        if ir.blocks(last):
            raise IRError(last, f"'{last.name}' with a body is not supported; use iter_args")
        body.terminator = self._step(last, body, ())
        return body

    def _add_second_block(self, block: Block, body: Body, condition: Operation) -> Operation:
        """Its arguments are other names for what the condition passes on."""
        body.test = test = self._step(condition, body, ())
        passed = test.operands[1:]
        test.operands, test.inputs, test.yields = test.operands[:1], test.inputs[:1], [passed]
        body.steps.append(test)
        self._aliases.update(zip(block.arguments, passed, strict=True))
        return self._add_steps(block, body, (Guard(test, 0),), condition)

    def _operands(self, op: Operation) -> list[Value]:
        aliases = self._aliases
        return (
            [aliases.get(value, value) for value in op.operands] if aliases else list(op.operands)
        )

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
        operands = self._operands(op)
        step = Step(op, op.name, body, guards, operands, list(op.results), list(operands))
        for result in step.results:
            self.home[result], self.producer[result] = body, step
        if step.name in MEMREF_OPERAND:
            step.memory_operand = MEMREF_OPERAND[step.name]
            step.reads, step.writes = (
                not step.name.endswith("store"),
                not step.name.endswith("load"),
            )
        elif (role := self.calls.library.stream_role(step.name)) in ("read", "write"):
            step.memory_operand = stream_operand(op)
            step.reads, step.writes = role == "read", role == "write"
        else:
            step.creates_stream = role == "create" and bool(step.results)
        if len(op.regions):
            _check_nesting(op)
            if step.name in BRANCHES:
                self._add_branches(step)
            elif step.name in COMPOUNDS:
                self._add_inner(step)
            else:
                step.inputs = [value for inside in ir.walk(op) for value in self._operands(inside)]
        _check_shape(step)
        return step

    def _add_branches(self, step: Step) -> None:
        for side, region in enumerate(step.op.regions):
            guards = (*step.guards, Guard(step, side))
            for block in region:
                step.yields.append(
                    self._operands(self._add_steps(block, step.body, guards, step.op))
                )
                step.inputs += step.yields[-1]

    def _add_inner(self, step: Step) -> None:
        blocks, calls = ir.blocks(step.op), self.calls
        if step.name == "scf.while" and len(blocks) == 2 and calls.is_one_pipeline(step.op):
            blocks, step.iterates = blocks[:1], True
        elif step.name in PARALLEL_LOOPS:
            step.iterates = len(blocks) == 1 and calls.is_counted(step.op)
        else:
            step.iterates = step.name in COUNTED_LOOPS
        step.inner = [self._body(block, step) for block in blocks]
        for body in step.inner:
            read = [value for inside in (*body.steps, body.terminator) for value in inside.inputs]
            read += body.test.yields[0] if body.test else ()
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
