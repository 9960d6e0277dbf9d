"""What every rewrite uses: the function that it changes, and ways to create and edit ops.

In a draft, each `Kind.FOR` counts in an index with step 1. Any other op with blocks but a branch
is a `Kind.CONTAINER`, and an op that must stay where it is a `Kind.UNKNOWN`.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from dialect_adapters.software.directives.spellings import SPELLINGS
from dialect_adapters.software.ir.affine import Affine, Constraint
from dialect_adapters.software.ir.operations import (
    INTEGER_PREDICATES,
    Definition,
    Kind,
    Opcode,
    definition_of,
)
from dialect_adapters.software.ir.program import (
    Block,
    Function,
    Op,
    Value,
    blocks,
    clone_block,
    walk,
)
from dialect_adapters.software.ir.types import FLOATS, INDEX, ShapedType, signed, width_of
from gaus_pass.mlir.bindings import Attribute, Location
from gaus_pass.mlir.library import Library

_ALIAS = Definition("", Kind.ALIAS)
_MOVABLE = frozenset(each.attribute for each in SPELLINGS if each.holder == "loop")


class Step(NamedTuple):
    """One rewrite with its options, or a name with the steps to take inside it."""

    name: str
    options: tuple[tuple[str, Any], ...] = ()
    nested: tuple[Step, ...] | None = None

    def __str__(self) -> str:
        if self.nested is not None:
            return f"{self.name}({','.join(map(str, self.nested))})"
        values = (",".join(map(str, v)) if isinstance(v, tuple) else v for _, v in self.options)
        spelled = (str(each).lower() if isinstance(each, bool) else each for each in values)
        text = " ".join(f"{n}={v}" for (n, _), v in zip(self.options, spelled, strict=True))
        return f"{self.name}{{{text}}}" if text else self.name


@dataclass(eq=False, slots=True)
class Draft(Function):
    """A function of one block. Only the rewrite that has just copied it may change it."""

    is_dataflow: bool = False
    is_called: bool = False
    #: The steps that made it, and what they did, each with the place where.
    steps: tuple[Step, ...] = ()
    history: tuple[tuple[Location, str], ...] = ()
    is_changed: bool = False
    #: What is kept once it is found: its fingerprint, and a copy that no rewrite has changed yet.
    key: Hashable = None
    spare: Draft | None = None

    def note(self, op: Op, what: str) -> None:
        self.history += ((op.location, what),)
        self.is_changed = True

    def with_body(self, body: Block, **changes: Any) -> Draft:
        return replace(self, blocks=[body], is_changed=False, key=None, spare=None, **changes)

    def copy(self) -> Draft:
        return self.with_body(clone_block(self.body, {}))


class Environment(NamedTuple):
    """What a rewrite may need besides its function."""

    callees: Mapping[str, Draft]
    latency: Callable[[Op], int]
    warn: Callable[[Op, str], None]
    library: Library
    #: The globals that state no banks, and that just one function uses.
    free_globals: Collection[str]
    #: Whether each order of loops that is asked for has been proved legal already.
    is_proved: bool = False


class Builder:
    """Collects new `ops`, which all get one location."""

    def __init__(self, location: Location) -> None:
        self.location = location
        self.ops: list[Op] = []

    def add(self, name: str, operands: Sequence[Value], *types: str, **fields: Any) -> Op:
        results = [Value(each) for each in types]
        self.ops.append(Op(definition_of(name), self.location, list(operands), results, **fields))
        return self.ops[-1]

    def constant(self, text: str, type_: str) -> Value:
        op = self.add("arith.constant", (), type_)
        op.set_attribute("value", text if type_ == "i1" else f"{text} : {type_}")
        return op.result

    def literal(self, text: str, type_: str) -> Value:
        """A number as MLIR prints it."""
        if type_ in FLOATS:
            return self.constant(text, type_)
        return self.integer(int({"true": "1", "false": "0"}.get(text, text), 0), type_)

    def copy(self, value: Value) -> Value:
        self.alias([made := value.like()], [value])
        return made

    def integer(self, number: int, type_: str) -> Value:
        number = signed(number, width_of(type_) or 1)
        value = self.constant(str(bool(number)).lower() if type_ == "i1" else str(number), type_)
        value.constant = number
        return value

    def zero(self, type_: str) -> Value:
        """The type must be one for which `has_zero` holds."""
        return self.constant("0.0", type_) if type_ in FLOATS else self.integer(0, type_)

    def binary(self, opcode: Opcode, left: Value, right: Value | int) -> Value:
        other = self.integer(right, left.type) if isinstance(right, int) else right
        return self.add(f"arith.{opcode}", (left, other), left.type).result

    def compare(self, predicate: str, left: Value, right: Value | int) -> Value:
        other = self.integer(right, left.type) if isinstance(right, int) else right
        op = self.add("arith.cmpi", (left, other), "i1")
        op.set_attribute("predicate", f"{INTEGER_PREDICATES.index(predicate)} : i64")
        return op.result

    def select(self, condition: Value, then: Value, otherwise: Value) -> Value:
        return self.add("arith.select", (condition, then, otherwise), then.type).result

    def cast(self, opcode: Opcode, value: Value, type_: str) -> Value:
        return value if value.type == type_ else self.add(f"arith.{opcode}", [value], type_).result

    def apply(self, *expressions: Affine, is_least: bool = False) -> Value:
        """The greatest of them, or the least."""
        name = "apply" if len(expressions) == 1 else "min" if is_least else "max"
        return self.add(f"affine.{name}", (), INDEX, expressions=expressions).result

    def alias(self, results: Sequence[Value], operands: Sequence[Value]) -> None:
        self.ops.append(Op(_ALIAS, self.location, list(operands), list(results)))

    def load(self, memref: Value, at: Sequence[Affine] = ()) -> Value:
        element = ShapedType.of(memref.type).element
        return self.add("affine.load", [memref], element, expressions=tuple(at)).result

    def store(self, value: Value, memref: Value, at: Sequence[Affine] = ()) -> None:
        self.add("affine.store", [value, memref], expressions=tuple(at))

    def allocate(self, shape: Sequence[int], element: str, name: str = "memref.alloca") -> Value:
        op = self.add(name, (), f"memref<{''.join(f'{n}x' for n in shape)}{element}>")
        op.set_attribute("operandSegmentSizes", "array<i32: 0, 0>")
        return op.result

    def branch(self, test: Sequence[Constraint] | Value, then: Sequence[Op]) -> Op:
        sides = [Block(ops=list(then)), Block()]
        if isinstance(test, Value):
            return self.add("scf.if", [test], blocks=sides)
        expressions, marks = zip(*test, strict=True)
        return self.add("affine.if", (), expressions=expressions, marks=marks, blocks=sides)


def has_zero(type_: str) -> bool:
    return type_ in FLOATS or width_of(type_) is not None


def is_plain_local(memref: Value) -> bool:
    """Whether the function allocates it, without a layout, so that its shape and banks are ours."""
    op, parts = memref.producer, ShapedType.of(memref.type)
    is_plain = not (parts.layout or None in parts.shape or memref.stream)
    return is_plain and op is not None and op.kind is Kind.ALLOCATE


def loops(block: Block) -> list[tuple[Block, Op]]:
    """Each loop with the block that holds it, inner ones first."""
    return [(each, op) for each in blocks(block) for op in each.ops if op.kind is Kind.FOR]


def holds_loops(op: Op) -> bool:
    return any(inner.kind is Kind.FOR for block in op.blocks for inner in walk(block.ops))


def nests(function: Function) -> list[Op]:
    """The ops at its top that are loops, or hold any."""
    return [op for op in function.body.ops if op.kind is Kind.FOR or holds_loops(op)]


def replace_op(block: Block, op: Op, *ops: Op) -> None:
    position = block.ops.index(op)
    block.ops[position : position + 1] = ops


def become_alias(op: Op, *values: Value) -> None:
    op.definition, op.kind, op.operands, op.expressions = _ALIAS, Kind.ALIAS, list(values), ()


def put(values: list[Value], position: int, value: Value, owner: Op) -> Value:
    """Replaces one of the results or the block arguments of `owner`."""
    values[position], value.owner = value, owner
    return value


def add_result(op: Op, yields: Sequence[Value]) -> Value:
    """Another result, for which each block yields one of `yields`."""
    op.results.append(result := yields[0].like())
    result.owner, result.storages = op, frozenset()
    for block, value in zip(op.blocks, yields, strict=True):
        block.yields.append(value)
    return result


def add_carried(loop: Op, initial: Value) -> Value:
    """Another argument of a loop. `add_result` then says what it becomes."""
    loop.operands.append(initial)
    loop.body.arguments.append(argument := Value(initial.type))
    argument.owner = loop
    return argument


def without(attributes: Mapping[str, Attribute], *names: str) -> dict[str, Attribute]:
    return {name: each for name, each in attributes.items() if name not in names}


def is_fixed(op: Op) -> bool:
    """Whether it is a loop with demands, such as a deadline, that hold for just this loop."""
    return op.kind is Kind.FOR and has_demands(op)


def has_demands(loop: Op) -> bool:
    return not _MOVABLE.issuperset(name for name in loop.attributes if name.startswith("gaus."))


def add_directive(loop: Op, field: str) -> None:
    loop.set_attribute(f"gaus.{field}", "unit")
    spellings = loop.directives.spellings | {field: f"gaus.{field}"}
    loop.directives = replace(loop.directives, spellings=spellings, **{field: True})


def drop_directives(loop: Op, **unset: Any) -> None:
    """Gives those fields of its directives the values that they have if nothing is said."""
    names = (each.attribute for each in SPELLINGS if each.meaning in unset and not each.parameter)
    loop.attributes = without(loop.attributes, *names)
    loop.directives = replace(loop.directives, **unset)


def drop_promises(loop: Op) -> None:
    """A promise about the iterations of a loop says nothing once they do other work."""
    drop_directives(loop, distance=None, independent=False)
