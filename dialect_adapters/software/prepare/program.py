"""A function as plain Python objects, which a search can copy and change cheaply.

Unlike in MLIR, any index may appear in a subscript or a bound, and every loop has step 1. The
writer picks the affine op where that is valid, and the memref or scf op elsewhere.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import count
from typing import Any, NamedTuple

from dialect_adapters.software.directives.meanings import Directives
from dialect_adapters.software.prepare.expressions import Affine, Constraint
from gaus_pass.mlir.bindings import Location, Operation

INDEX = "index"
_numbers = count()


class Spelled(str):
    """The text of a type or an attribute of the input, which keeps the thing itself."""

    handle: Any

    @staticmethod
    def of(handle: Any) -> Spelled:
        text = Spelled(handle)
        text.handle = handle
        return text


class Buffer(NamedTuple):
    """What is known of a memref or a stream."""

    #: Two that share one of these may overlap. None among them stands for any.
    storages: frozenset[Hashable]
    shape: tuple[int | None, ...] = ()
    element: str = ""
    #: Whether different subscripts name different elements.
    is_injective: bool = True
    #: Whether the function allocates it, without a layout, so that its shape and banks are ours.
    is_plain_local: bool = False
    #: Whether it is an argument or a global that may overlap any other of those.
    may_alias: bool = False
    is_outside: bool = False

    def overlaps(self, other: Buffer) -> bool:
        if None in self.storages or None in other.storages:
            return True
        are_outside = self.is_outside and other.is_outside
        is_shared = not self.storages.isdisjoint(other.storages)
        return is_shared or (are_outside and (self.may_alias or other.may_alias))


class Value:
    """An SSA value. `owner` is the op whose result or block argument it is."""

    __slots__ = ("buffer", "constant", "order", "owner", "type")

    def __init__(self, type_: str, buffer: Buffer | None = None) -> None:
        self.type, self.buffer = type_, buffer
        self.owner: Op | None = None
        #: The value of an integer constant, taken as signed.
        self.constant: int | None = None
        self.order = 0, next(_numbers)

    def like(self) -> Value:
        return Value(self.type, self.buffer)

    @property
    def width(self) -> int | None:
        """The bits of a signless integer or an index."""
        if self.type == INDEX:
            return 64
        return (
            int(self.type[1:]) or None
            if self.type[1:].isdecimal() and self.type[0] == "i"
            else None
        )

    @property
    def loop(self) -> Op | None:
        """The loop whose induction variable it is."""
        owner = self.owner
        return owner if owner and owner.kind is Kind.LOOP and owner.iv is self else None

    @property
    def producer(self) -> Op | None:
        return self.owner if self.owner and self in self.owner.results else None


class Kind(Enum):
    PURE = auto()
    APPLY = auto()  # the greatest or least of `expressions`, or just one
    COPY = auto()  # each result is an operand; `simplify` removes it
    LOAD = auto()
    STORE = auto()
    ALLOCATE = auto()
    DEALLOCATE = auto()
    STREAM = auto()  # keeps its order with all other ops on streams
    UNKNOWN = auto()  # may do anything
    LOOP = auto()
    BRANCH = auto()
    CONTAINER = auto()  # runs its blocks any number of times, as scf.while does


@dataclass(eq=False, slots=True)
class Block:
    arguments: list[Value] = field(default_factory=list)
    ops: list[Op] = field(default_factory=list)
    yields: list[Value] = field(default_factory=list)
    #: The name, attributes and location of the terminator, if the input had one here.
    terminator: tuple[str, Mapping[str, str], Location] | None = None


@dataclass(eq=False, slots=True)
class Op:
    """`expressions` are subscripts, or the bounds of a loop, or the constraints of a branch."""

    kind: Kind
    name: str
    location: Location
    operands: list[Value] = field(default_factory=list)
    results: list[Value] = field(default_factory=list)
    attributes: Mapping[str, str] = field(default_factory=dict)
    expressions: tuple[Affine, ...] = ()
    #: For each expression: whether it is an upper bound, or whether it is an equality.
    marks: tuple[bool, ...] = ()
    blocks: list[Block] = field(default_factory=list)
    directives: Directives = field(default_factory=Directives)
    #: The op of the input to copy. `operands` then stand for all values that it takes from outside.
    original: Operation | None = None

    def __post_init__(self) -> None:
        for value in (*self.results, *(v for block in self.blocks for v in block.arguments)):
            value.owner = self

    def like(self, **changes: Any) -> Op:
        return Op(**{name: getattr(self, name) for name in self.__slots__} | changes)

    @property
    def result(self) -> Value:
        return self.results[0]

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
        return [e for e, is_upper in zip(self.expressions, self.marks, strict=True) if not is_upper]

    @property
    def upper(self) -> list[Affine]:
        return [e for e, is_upper in zip(self.expressions, self.marks, strict=True) if is_upper]

    @property
    def constraints(self) -> list[Constraint]:
        """Those of a branch. One that has none has an operand for its condition."""
        return list(map(Constraint, self.expressions, self.marks))

    @property
    def memref(self) -> Value:
        return self.operands[self.kind is Kind.STORE]

    @property
    def inputs(self) -> list[Value]:
        """What the op itself reads, without the ops inside it."""
        return [*self.operands, *(leaf for each in self.expressions for leaf in each.leaves())]

    def set_bounds(self, lower: Sequence[Affine], upper: Sequence[Affine]) -> None:
        self.expressions = (*lower, *upper)
        self.marks = (False,) * len(lower) + (True,) * len(upper)

    def add_result(self, like: Value, yields: Sequence[Value]) -> Value:
        """Another result, for which each block yields one of `yields`."""
        self.results.append(result := like.like())
        result.owner = self
        for block, value in zip(self.blocks, yields, strict=False):
            block.yields.append(value)
        return result

    def add_carried(self, initial: Value) -> Value:
        """Another argument of a loop. `add_result` then says what it becomes."""
        self.operands.append(initial)
        self.body.arguments.append(argument := initial.like())
        argument.owner = self
        return argument

    def become_copy(self, *values: Value) -> None:
        self.kind, self.name, self.operands = Kind.COPY, "", list(values)
        self.expressions, self.marks, self.blocks, self.original = (), (), [], None


@dataclass(eq=False)
class Function:
    name: str
    body: Block
    location: Location
    #: Without the name, the type and the attributes of arguments and results.
    attributes: Mapping[str, str]
    argument_attributes: list[Mapping[str, str]]
    directives: Directives
    is_dataflow: bool = False
    #: What has been done to it, each with the place where.
    history: tuple[tuple[Location, str], ...] = ()

    def note(self, op: Op, what: str) -> None:
        self.history += ((op.location, what),)


def walk(ops: Iterable[Op]) -> Iterator[Op]:
    """Each op, and then those inside it."""
    for op in ops:
        yield op
        for block in op.blocks:
            yield from walk(block.ops)


def blocks(block: Block) -> Iterator[Block]:
    """The blocks inside `block`, and then itself."""
    for op in block.ops:
        for inner in op.blocks:
            yield from blocks(inner)
    yield block


def loops(block: Block) -> list[tuple[Block, Op]]:
    """Each loop with the block that holds it, inner ones first."""
    return [(each, op) for each in blocks(block) for op in each.ops if op.kind is Kind.LOOP]


def holds_loops(op: Op) -> bool:
    return any(inner.kind is Kind.LOOP for block in op.blocks for inner in walk(block.ops))


def defined(ops: Iterable[Op]) -> set[Value]:
    """The values that `ops`, and all inside them, define."""
    found: set[Value] = set()
    for op in walk(ops):
        found.update(op.results, *(block.arguments for block in op.blocks))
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


def replace_op(block: Block, op: Op, *ops: Op) -> None:
    position = block.ops.index(op)
    block.ops[position : position + 1] = ops


def clone(ops: Iterable[Op], images: dict[Value, Value]) -> list[Op]:
    """Copies of `ops`. `images` has the values that replace others, and gains the new ones."""

    def image(value: Value) -> Value:
        return images.get(value, value)

    def fresh(values: Sequence[Value]) -> list[Value]:
        for value in values:
            images[value] = value.like()
            images[value].constant = value.constant
        return [images[value] for value in values]

    def copy(block: Block) -> Block:
        arguments, inner = fresh(block.arguments), clone(block.ops, images)
        return Block(arguments, inner, list(map(image, block.yields)), block.terminator)

    return [
        op.like(
            operands=list(map(image, op.operands)),
            expressions=tuple(each.substitute(image) for each in op.expressions),
            blocks=list(map(copy, op.blocks)),
            results=fresh(op.results),
        )
        for op in ops
    ]
