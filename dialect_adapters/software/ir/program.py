"""Functions, blocks, ops and values, which a search can copy and change cheaply.

Unlike in MLIR, any integer may appear in a subscript or a bound.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any, NamedTuple

from dialect_adapters.software.directives.meanings import Directives
from dialect_adapters.software.ir.affine import Affine, Constraint, extreme
from dialect_adapters.software.ir.operations import (
    BRANCHES,
    FLOAT_PREDICATES,
    INTEGER_PREDICATES,
    PURE,
    Definition,
    Kind,
    Opcode,
)
from dialect_adapters.software.ir.types import StreamType, width_of
from gaus_pass.mlir import IRError, ir
from gaus_pass.mlir.bindings import Attribute, Location, Operation, ir_of

#: The `marks` of a loop are these, plus 3 for each axis before.
LOWER, UPPER, STEP = range(3)
_DYNAMIC = -(2**63)  # what stands for an offset that an operand gives
_numbers = count()


class Value:
    """An SSA value. `owner` is the op whose result or block argument it is."""

    __slots__ = ("constant", "home", "interval", "order", "owner", "storages", "stream", "type")

    def __init__(self, type_: str) -> None:
        self.type, self.order = type_, (0, next(_numbers))
        self.owner: Op | None = None
        #: The value of an integer constant, taken as signed.
        self.constant: int | None = None
        #: Bounds on an integer, once the range analysis has found them.
        self.interval: tuple[int, int] | None = None
        self.stream: StreamType | None = None
        #: Of an argument or a global: two that share one of these may overlap.
        self.storages: frozenset[Hashable] = frozenset()
        #: The body whose schedule it belongs to; see `analysis.bodies`.
        self.home: Block | None = None

    def like(self) -> Value:
        copy = Value(self.type)
        copy.stream, copy.storages = self.stream, self.storages
        return copy

    @property
    def width(self) -> int | None:
        return width_of(self.type)

    @property
    def is_memref(self) -> bool:
        return self.type.startswith("memref<")

    @property
    def is_memory(self) -> bool:
        return self.stream is not None or self.type.startswith("memref<")

    @property
    def producer(self) -> Op | None:
        return self.owner if self.owner and self in self.owner.results else None

    @property
    def depth(self) -> int:
        """How many compounds lie around its definition."""
        return self.home.depth if self.home else 0


class Guard(NamedTuple):
    """Holds when `branch` takes its region number `side`."""

    branch: Op
    side: int


class Axis(NamedTuple):
    """An induction variable runs from `lower` to just before `upper`."""

    variable: Value
    lower: Affine
    upper: Affine
    step: Affine


@dataclass(eq=False, slots=True)
class Block:
    arguments: list[Value] = field(default_factory=list)
    ops: list[Op] = field(default_factory=list)
    #: The operands of the terminator.
    yields: list[Value] = field(default_factory=list)
    #: A rewrite may leave it out.
    terminator: Op | None = None
    #: The positions, among its op's blocks, of those to which the terminator may branch.
    successors: tuple[int, ...] = ()
    # The rest is set by `analysis.bodies`, for a block that is one scheduling problem.
    parent: Op | None = None
    depth: int = 0
    #: Its ops and those inside its branches. A branch follows the ops inside it.
    steps: list[Op] = field(default_factory=list)
    #: In a pipelined while loop, its condition, which guards the steps after it.
    test: Op | None = None
    #: Of a loop's body: for each `iter_args` argument, its value in the next iteration.
    carried: dict[Value, Value] = field(default_factory=dict)

    @property
    def end(self) -> Op:
        assert self.terminator
        return self.terminator


@dataclass(eq=False, slots=True)
class Op:
    """`expressions` are subscripts, or the bounds of a loop, or the constraints of a branch.

    They replace the operands that stand for them in MLIR. For the scheduling pass, an op has the
    name, the attributes, the location, the regions and the parent that one of MLIR has.
    """

    definition: Definition
    location: Location
    operands: list[Value] = field(default_factory=list)
    results: list[Value] = field(default_factory=list)
    attributes: Mapping[str, Attribute] = field(default_factory=dict)
    expressions: tuple[Affine, ...] = ()
    #: For each expression: which bound it is, or whether it is an equality.
    marks: tuple[int, ...] = ()
    blocks: list[Block] = field(default_factory=list)
    directives: Directives = Directives()  # noqa: RUF009 (it is frozen)
    #: That of the definition, unless the operands or a rewrite call for another.
    kind: Kind = None  # type: ignore[assignment]
    #: The op that it was read from, which carries its schedule.
    origin: Operation | None = None
    #: An op that only a copy reproduces. `operands` then has all that this takes from outside.
    verbatim: Operation | None = None
    # The rest is set by `analysis.bodies`.
    parent: Any = None
    #: The body of which it is a step.
    home: Block = None  # type: ignore[assignment]
    guards: tuple[Guard, ...] = ()
    #: The blocks that are scheduled by themselves.
    bodies: Sequence[Block] = ()
    #: Every value that it reads, in its blocks too.
    captures: Sequence[Value] = ()
    #: Whether it is a loop of one body, whose iterations are numbered.
    iterates: bool = False
    #: Whether it is a call that is scheduled as one block of time, as a loop is.
    is_long_call: bool = False

    def __post_init__(self) -> None:
        self.kind = self.kind or self.definition.kind
        for value in self.results:
            value.owner = self
        for block in self.blocks:
            for value in block.arguments:
                value.owner = self

    def like(
        self,
        operands: list[Value] | None = None,
        results: list[Value] | None = None,
        expressions: tuple[Affine, ...] | None = None,
        blocks: list[Block] | None = None,
    ) -> Op:
        """A copy, which becomes the owner of its results and its blocks' arguments."""
        return Op(
            self.definition,
            self.location,
            self.operands if operands is None else operands,
            self.results if results is None else results,
            self.attributes,
            self.expressions if expressions is None else expressions,
            self.marks,
            self.blocks if blocks is None else blocks,
            self.directives,
            self.kind,
            self.origin,
            self.verbatim,
        )

    @property
    def name(self) -> str:
        return self.definition.name

    @property
    def opcode(self) -> Opcode | None:
        """What it computes, if it is arithmetic or a view."""
        return self.definition.opcode if self.kind in (Kind.COMPUTE, Kind.VIEW) else None

    @property
    def operation(self) -> Operation:
        return self if self.origin is None else self.origin

    @property
    def regions(self) -> Sequence[object]:
        return self.blocks if self.verbatim is None else self.verbatim.regions

    @property
    def result(self) -> Value:
        return self.results[0]

    @property
    def type_name(self) -> str:
        """The type by which a library knows it."""
        by_operand = not self.results or self.opcode in (Opcode.CMPI, Opcode.CMPF)
        typed = (
            self.operands if by_operand or self.name.endswith(("cmp", "parity")) else self.results
        )
        return ir.type_text(typed[0].type) if typed else ""

    @property
    def inputs(self) -> list[Value]:
        """What the op itself reads, without the ops inside it."""
        if not self.expressions:
            return self.operands
        return [*self.operands, *(leaf for each in self.expressions for leaf in each.leaves())]

    @property
    def is_pure(self) -> bool:
        return self.kind in PURE and not self.definition.reads

    @property
    def divides_by_a_symbol(self) -> bool:
        """Whether an expression has a divisor that could be zero."""
        compounds = (each for expression in self.expressions for each in expression.compounds())
        return any(not each.is_quasi_affine and each.operator != "mul" for each in compounds)

    @property
    def is_speculatable(self) -> bool:
        """Whether it may run even if its branch is not taken."""
        is_harmless = self.kind is Kind.ALLOCATE or self.is_pure
        return is_harmless and not (self.definition.may_trap or self.divides_by_a_symbol)

    @property
    def is_compound(self) -> bool:
        return bool(self.bodies) or self.is_long_call

    @property
    def is_predicated(self) -> bool:
        """Whether it must wait for its guards, and run only if they hold."""
        return bool(self.guards) and self.kind not in BRANCHES and not self.is_speculatable

    @property
    def body(self) -> Block:
        return self.blocks[0]

    @property
    def iv(self) -> Value:
        return self.blocks[0].arguments[0]

    @property
    def carried(self) -> list[Value]:
        return self.blocks[0].arguments[1:]

    @property
    def lower(self) -> list[Affine]:
        return self._marked(LOWER)

    @property
    def upper(self) -> list[Affine]:
        return self._marked(UPPER)

    @property
    def axes(self) -> list[Axis]:
        """Those of a counted or a parallel loop, the outermost first."""
        return [
            Axis(
                self.body.arguments[first // 3],
                extreme("max", self._marked(first + LOWER)),
                extreme("min", self._marked(first + UPPER)),
                (self._marked(first + STEP) or [Affine.of(1)])[0],
            )
            for first in range(0, max(self.marks, default=-1) + 1, 3)
        ]

    @property
    def is_unsigned(self) -> bool:
        """Whether a loop compares its bounds as unsigned numbers."""
        return "unsignedCmp" in self.attributes

    @property
    def constraints(self) -> list[Constraint]:
        """Those of a branch. One that has none has an operand for its condition."""
        return [Constraint(e, bool(m)) for e, m in zip(self.expressions, self.marks, strict=True)]

    @property
    def applied(self) -> Affine:
        """The result of an apply."""
        return extreme("min" if self.definition.opcode is Opcode.MINSI else "max", self.expressions)

    @property
    def memref(self) -> Value:
        """The memory or the stream of an access."""
        if self.definition.kind is Kind.STREAM:
            return next(value for value in self.operands if value.stream)
        return self.operands[-1]

    @property
    def stored(self) -> Value:
        """The word that an access writes."""
        return self.operands[self.operands[0] is self.memref]

    @property
    def offsets(self) -> list[Affine]:
        """Those of a subview or a reinterpreting cast."""
        given, stated = iter(self.operands[1:]), self.required("static_offsets")
        return [Affine.of(next(given) if each == _DYNAMIC else each) for each in stated]

    @property
    def predicate(self) -> str:
        """That of a comparison."""
        if self.name == "index.cmp":
            return str(self.required("pred")).replace("<", " ").split()[-1].removesuffix(">")
        names = FLOAT_PREDICATES if self.definition.opcode is Opcode.CMPF else INTEGER_PREDICATES
        number = ir.integer(self, "predicate") or 0
        if self.name == "comb.icmp" and number > 9:  # as ceq is to eq
            number %= 2
        if not 0 <= number < len(names):
            raise IRError(self, f"'{self.name}' has no predicate {number}")
        return names[number]

    @property
    def callee(self) -> str | None:
        return ir.string(self, "callee") if self.definition.kind is Kind.CALL else None

    def required(self, *names: str) -> Attribute:
        """The attribute that it must have, under the first of its spellings that is there."""
        for name in names:
            if name in self.attributes:
                return self.attributes[name]
        raise IRError(self, f"'{self.name}' has no '{names[0]}'")

    def set_attribute(self, name: str, text: str) -> None:
        parsed = ir_of(self.location).Attribute.parse(text)
        self.attributes = {**self.attributes, name: parsed}

    def set_bounds(self, lower: Sequence[Affine], upper: Sequence[Affine]) -> None:
        """Its step becomes 1."""
        self.expressions = (*lower, *upper)
        self.marks = (LOWER,) * len(lower) + (UPPER,) * len(upper)

    def _marked(self, mark: int) -> list[Affine]:
        return [e for e, each in zip(self.expressions, self.marks, strict=True) if each == mark]


@dataclass(eq=False, slots=True)
class Function(Op):
    """Its blocks are in an order in which each follows those that dominate it."""

    symbol: str = ""
    argument_attributes: Sequence[Mapping[str, Attribute]] = ()
    #: For a memory that a call may pass twice, by name, the one whose ports it takes.
    hosts: Mapping[str, str] = field(default_factory=dict)
    #: The hosts whose memories are either the same, with equal subscripts, or else apart.
    aligned: frozenset[str] = frozenset()


def walk(ops: Iterable[Op]) -> list[Op]:
    """Each op, and then those inside it."""
    found = []
    for op in ops:
        found.append(op)
        for block in op.blocks:
            found += walk(block.ops)
    return found


def blocks(block: Block) -> Iterator[Block]:
    """The blocks inside `block`, and then itself."""
    for op in block.ops:
        for inner in op.blocks:
            yield from blocks(inner)
    yield block


def defined(ops: Iterable[Op]) -> set[Value]:
    """The values that `ops`, and all inside them, define."""
    found: set[Value] = set()
    for op in walk(ops):
        found.update(op.results)
        for block in op.blocks:
            found.update(block.arguments)
    return found


def uses(ops: Iterable[Op]) -> Iterator[Value]:
    """Each use of a value by `ops` and all inside them."""
    for op in walk(ops):
        yield from op.inputs
        for block in op.blocks:
            yield from block.yields


def captured(ops: Sequence[Op]) -> list[Value]:
    """The values that `ops` take from outside."""
    own = defined(ops)
    return [value for value in dict.fromkeys(uses(ops)) if value not in own]


def clone(ops: Iterable[Op], images: dict[Value, Value]) -> list[Op]:
    """Copies of `ops`. `images` has the values that replace others, and gains the new ones."""
    return [
        op.like(
            operands=[images.get(each, each) for each in op.operands],
            expressions=tuple([each.renamed(images) for each in op.expressions]),
            blocks=[clone_block(each, images) for each in op.blocks],
            results=fresh(op.results, images),
        )
        for op in ops
    ]


def clone_block(block: Block, images: dict[Value, Value]) -> Block:
    arguments, ops = fresh(block.arguments, images), clone(block.ops, images)
    yields = [images.get(value, value) for value in block.yields]
    return Block(arguments, ops, yields, block.terminator, block.successors)


def fresh(values: Sequence[Value], images: dict[Value, Value]) -> list[Value]:
    """A new value in place of each."""
    made = []
    for value in values:
        made.append(image := value.like())
        images[value], image.constant = image, value.constant
    return made
