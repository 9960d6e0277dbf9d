"""Creates arith ops, also in place of affine maps, which are not valid inside a stage."""

from collections.abc import Callable, Sequence
from typing import Any

from dialect_adapters.software.ir.affine import Affine, Atom, Compound
from dialect_adapters.software.ir.operations import INTEGER_PREDICATES
from gaus_pass.mlir.adapter.rewriting import create
from gaus_pass.mlir.bindings import Attribute, Block, Location, Operation, Type, Value, ir_of

_ARITHMETIC = {
    "add": "arith.addi",
    "max": "arith.maxsi",
    "min": "arith.minsi",
    "floordiv": "arith.floordivsi",
    "mul": "arith.muli",
    "sub": "arith.subi",
}


class Emitter:
    """Creates ops before `anchor` or at the end of a block, and constants before `front`."""

    def __init__(self, anchor: Operation) -> None:
        self.mlir = ir_of(anchor)
        self.location: Location = anchor.location
        self.point = self.mlir.InsertionPoint(anchor)
        self.front = anchor
        self._constants: dict[Attribute, Value] = {}

    def create(self, name: str, *parts: Any, regions: int = 0) -> Operation:
        """`parts` are the operands, the types of the results, and the attributes."""
        return create(name, self.point, self.location, *parts, regions=regions)

    def enter(self, op: Operation, region: int = 0, types: Sequence[Type] = ()) -> Block:
        """Goes on in a new block of `op`."""
        block = op.regions[region].blocks.append(*types, arg_locs=[self.location] * len(types))
        self.point = self.mlir.InsertionPoint(block)
        return block

    def constant(self, number: int, kind: Any = "index") -> Value:
        kind = self.mlir.Type.parse(str(kind))
        text = f"{number}.0" if is_float(kind) else str(number)
        value = self.mlir.Attribute.parse(f"{text} : {kind}")
        if value not in self._constants:
            front, named = self.mlir.InsertionPoint(self.front), {"value": value}
            made = create("arith.constant", front, self.location, (), [kind], named)
            self._constants[value] = made.result
        return self._constants[value]

    def binary(self, operator: str, left: Value, right: Value) -> Value:
        if operator == "mod":
            whole = self.binary("mul", self.binary("floordiv", left, right), right)
            return self.binary("sub", left, whole)
        return self.create(_ARITHMETIC[operator], [left, right], [left.type]).result

    def compare(self, predicate: str, left: Value, right: Value) -> Value:
        attributes = {"predicate": f"{INTEGER_PREDICATES.index(predicate)} : i64"}
        bit = self.mlir.IntegerType.get_signless(1)
        return self.create("arith.cmpi", [left, right], [bit], attributes).result

    def select(self, condition: Value, chosen: Value, other: Value) -> Value:
        return self.create("arith.select", [condition, chosen, other], [chosen.type]).result

    def reduce(self, name: str, values: Sequence[Value]) -> Value:
        """A balanced tree of the op `name` over `values`."""
        if len(values) == 1:
            return values[0]
        half = (len(values) + 1) // 2
        halves = [self.reduce(name, values[:half]), self.reduce(name, values[half:])]
        return self.create(name, halves, [halves[0].type]).result

    def expand(self, expression: Affine, current: Callable[[Atom], Value]) -> Value:
        """`current` gives the value that stands in for each of its leaves."""
        addends = []
        for atom, factor in expression.terms:
            if isinstance(atom, Compound):
                sides = (self.expand(each, current) for each in (atom.left, atom.right))
                value = self.binary(atom.operator, *sides)
            else:
                value = current(atom)
            if factor != 1:
                value = self.binary("mul", value, self.constant(factor))
            addends.append(value)
        if expression.constant or not addends:
            addends.append(self.constant(expression.constant))
        return self.reduce("arith.addi", addends)


def is_float(kind: Type) -> bool:
    return isinstance(kind, ir_of(kind).FloatType)
