"""Creates the ops of a program."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from dialect_adapters.software.prepare.expressions import Affine, Constraint
from dialect_adapters.software.prepare.program import (
    INDEX,
    Block,
    Buffer,
    Function,
    Kind,
    Op,
    Value,
    clone,
)
from gaus_pass.mlir.bindings import Location

CONSTANT = "arith.constant"
PREDICATES = ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")
FLOATS = frozenset({"bf16", "f16", "f32", "f64"})


class Builder:
    """Collects new `ops`, which all get one location."""

    def __init__(self, location: Location) -> None:
        self.location = location
        self.ops: list[Op] = []

    def add(self, op: Op) -> Op:
        self.ops.append(op)
        return op

    def pure(
        self, name: str, operands: Sequence[Value], *types: str, **attributes: str
    ) -> list[Value]:
        results = [Value(each) for each in types]
        self.add(Op(Kind.PURE, name, self.location, list(operands), results, attributes))
        return results

    def integer(self, number: int, type_: str) -> Value:
        number = signed(number, Value(type_).width or 1)
        text = str(bool(number)).lower() if type_ == "i1" else f"{number} : {type_}"
        [value] = self.pure(CONSTANT, (), type_, value=text)
        value.constant = number
        return value

    def zero(self, type_: str) -> Value:
        """The type must be one for which `has_zero` holds."""
        if type_ in FLOATS:
            return self.pure(CONSTANT, (), type_, value=f"0.0 : {type_}")[0]
        return self.integer(0, type_)

    def binary(self, name: str, left: Value, right: Value | int) -> Value:
        other = self.integer(right, left.type) if isinstance(right, int) else right
        return self.pure(f"arith.{name}", (left, other), left.type)[0]

    def compare(self, predicate: str, left: Value, right: Value | int) -> Value:
        other = self.integer(right, left.type) if isinstance(right, int) else right
        code = f"{PREDICATES.index(predicate)} : i64"
        return self.pure("arith.cmpi", (left, other), "i1", predicate=code)[0]

    def select(self, condition: Value, then: Value, otherwise: Value) -> Value:
        return self.pure("arith.select", (condition, then, otherwise), then.type)[0]

    def cast(self, name: str, value: Value, type_: str) -> Value:
        return value if value.type == type_ else self.pure(f"arith.{name}", (value,), type_)[0]

    def apply(self, *expressions: Affine, name: str = "affine.apply") -> Value:
        op = Op(Kind.APPLY, name, self.location, [], [Value(INDEX)], expressions=expressions)
        return self.add(op).result

    def copy(self, results: Sequence[Value], operands: Sequence[Value]) -> None:
        self.add(Op(Kind.COPY, "", self.location, list(operands), list(results)))

    def load(self, memref: Value, at: Sequence[Affine] = ()) -> Value:
        assert memref.buffer
        results = [Value(memref.buffer.element)]
        op = Op(Kind.LOAD, "affine.load", self.location, [memref], results, expressions=tuple(at))
        return self.add(op).result

    def store(self, value: Value, memref: Value, at: Sequence[Affine] = ()) -> None:
        operands = [value, memref]
        self.add(Op(Kind.STORE, "affine.store", self.location, operands, expressions=tuple(at)))

    def allocate(self, shape: Sequence[int], element: str) -> Value:
        buffer = Buffer(frozenset([object()]), tuple(shape), element, is_plain_local=True)
        memref = Value(f"memref<{''.join(f'{size}x' for size in shape)}{element}>", buffer)
        sizes = {"operandSegmentSizes": "array<i32: 0, 0>"}
        return self.add(
            Op(Kind.ALLOCATE, "memref.alloca", self.location, [], [memref], sizes)
        ).result

    def branch(self, constraints: Sequence[Constraint], then: Sequence[Op]) -> Op:
        expressions, marks = zip(*constraints, strict=True)
        sides = [Block(ops=list(then)), Block()]
        return self.add(
            Op(Kind.BRANCH, "affine.if", self.location, [], [], {}, expressions, marks, sides)
        )


def signed(number: int, width: int) -> int:
    return (number + (1 << width - 1)) % (1 << width) - (1 << width - 1)


def has_zero(type_: str) -> bool:
    return type_ in FLOATS or Value(type_).width is not None


def predicate_of(comparison: Op) -> str:
    return PREDICATES[int(comparison.attributes["predicate"].partition(" ")[0])]


def without(attributes: Mapping[str, str], *names: str) -> dict[str, str]:
    return {name: text for name, text in attributes.items() if name not in names}


def copy_of(function: Function) -> Function:
    images = {value: value.like() for value in function.body.arguments}
    arguments, ops = list(images.values()), clone(function.body.ops, images)
    yields = [images[value] for value in function.body.yields]
    return replace(function, body=Block(arguments, ops, yields, function.body.terminator))
