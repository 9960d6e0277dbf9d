"""Creates arith ops, also in place of affine maps, which are not valid inside a stage."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from dialect_adapters.software.ir.affine import Affine, Atom, Compound
from dialect_adapters.software.ir.operations import INTEGER_PREDICATES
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
    """Creates ops before `anchor` or at the end of a block, and constants at the very front."""

    def __init__(self, anchor: Operation) -> None:
        self.mlir = ir_of(anchor)
        self.location: Location = anchor.location
        self.point = self.mlir.InsertionPoint(anchor)
        self._front = anchor
        self._constants: dict[Attribute, Value] = {}

    def create(
        self,
        name: str,
        operands: Sequence[Value] = (),
        types: Sequence[Type] = (),
        attributes: Mapping[str, Attribute] | None = None,
        regions: int = 0,
    ) -> Operation:
        return self.mlir.Operation.create(
            name,
            results=list(types),
            operands=list(operands),
            attributes=dict(attributes or {}),
            regions=regions,
            loc=self.location,
            ip=self.point,
        ).operation

    def enter(self, op: Operation, region: int = 0, types: Sequence[Type] = ()) -> Block:
        """Goes on in a new block of `op`."""
        block = self.mlir.Block.create_at_start(
            op.regions[region], list(types), [self.location] * len(types)
        )
        self.point = self.mlir.InsertionPoint(block)
        return block

    def keep_constants_before(self, op: Operation) -> None:
        self._front = op

    def integer(self, number: int, kind: str = "i64") -> Attribute:
        return self.mlir.Attribute.parse(f"{number} : {kind}")

    def constant(self, number: int, kind: Any = "index") -> Value:
        kind = self.mlir.Type.parse(str(kind))
        text = f"{number}.0" if is_float(kind) else str(number)
        value = self.mlir.Attribute.parse(f"{text} : {kind}")
        if value not in self._constants:
            point, self.point = self.point, self.mlir.InsertionPoint(self._front)
            self._constants[value] = self.create(
                "arith.constant", (), [kind], {"value": value}
            ).result
            self.point = point
        return self._constants[value]

    def binary(self, operator: str, left: Value, right: Value) -> Value:
        if operator == "mod":
            whole = self.binary("mul", self.binary("floordiv", left, right), right)
            return self.binary("sub", left, whole)
        return self.create(_ARITHMETIC[operator], [left, right], [left.type]).result

    def compare(self, predicate: str, left: Value, right: Value) -> Value:
        attributes = {"predicate": self.integer(INTEGER_PREDICATES.index(predicate))}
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
            addends.append(
                value if factor == 1 else self.binary("mul", value, self.constant(factor))
            )
        if expression.constant or not addends:
            addends.append(self.constant(expression.constant))
        return self.reduce("arith.addi", addends)


def is_float(kind: Type) -> bool:
    return isinstance(kind, ir_of(kind).FloatType)
