"""Reads the affine nests that `linalg` becomes, and frees their subscripts of divisions."""

import math
import operator
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from torch_mlir import ir as mlir

from gaus_hls.frontends.linalg.upstream import clone, named, run
from gaus_pass.mlir import ir
from gaus_pass.mlir.bindings import Operation, Value

ACCESSES = ("affine.load", "affine.store")
_DIVISION = re.compile(r"\bd(\d+) (?:floordiv|mod) (\d+)")
_OPERATIONS = {
    mlir.AffineAddExpr: operator.add,
    mlir.AffineMulExpr: operator.mul,
    mlir.AffineModExpr: operator.mod,
    mlir.AffineFloorDivExpr: operator.floordiv,
    mlir.AffineCeilDivExpr: lambda x, y: -(-x // y),
}
_MOST_POINTS = 1 << 22


class LinearSubscript(NamedTuple):
    """The constant plus each induction variable times its factor."""

    factors: dict[Value, int]
    constant: int

    def span(self) -> range:
        ends = [(trips_of(value) - 1) * factor for value, factor in self.factors.items()]
        least, most = (sum(pick(each, 0) for each in ends) for pick in (min, max))
        return range(self.constant + least, self.constant + most + 1)


def memory_of(access: Operation) -> Value:
    return access.operands[access.name == "affine.store"]


def indices_of(access: Operation) -> list[Value]:
    return list(access.operands)[1 + (access.name == "affine.store") :]


def trips_of(value: Value) -> int:
    """Of the plain loop from 0 whose induction variable `value` is; 0 for any other value."""
    loop = value.owner.owner.operation if ir.defining_op(value) is None else None
    if loop is None or loop.name != "affine.for" or len(loop.operands):
        return 0
    lower, upper = (list(loop.attributes[f"{e}BoundMap"].value.results) for e in ("lower", "upper"))
    is_plain = list(map(str, lower)) == ["0"] and len(upper) == ir.integer(loop, "step") == 1
    has_directives = len(loop.attributes) > 4
    return getattr(upper[0], "value", 0) if is_plain and not has_directives else 0


def subscripts_of(access: Operation) -> list[LinearSubscript] | None:
    """None unless all are linear in the induction variables of plain loops."""
    indices, stated = indices_of(access), access.attributes["map"].value
    if not all(map(trips_of, indices)) or stated.n_symbols or re.search("div|mod", str(stated)):
        return None
    return [_line_through(each, indices) for each in stated.results]


def _line_through(expression: Any, indices: Sequence[Value]) -> LinearSubscript:
    """It has the value of `expression` at the origin, and one step along each index."""
    constant = _value_at(expression, [0] * len(indices))
    factors = {v: _value_at(expression, [int(v == w) for w in indices]) - constant for v in indices}
    return LinearSubscript({v: f for v, f in factors.items() if f}, constant)


def _value_at(expression: Any, point: Any) -> Any:
    """`point` has a number or an array for each dimension."""
    if operation := _OPERATIONS.get(type(expression)):
        return operation(_value_at(expression.lhs, point), _value_at(expression.rhs, point))
    is_dimension = isinstance(expression, mlir.AffineDimExpr)
    return point[expression.position] if is_dimension else expression.value


def _straighten(access: Operation) -> None:
    """Within the loops' bounds a subscript may be linear, though MLIR cannot simplify it."""
    indices, stated = indices_of(access), access.attributes["map"].value
    trips = list(map(trips_of, indices))
    if stated.n_symbols or not 0 < math.prod(trips) <= _MOST_POINTS:
        return
    points, subscripts = np.indices(trips, sparse=True), []
    for expression in stated.results:
        factors, constant = _line_through(expression, indices)
        terms = (mlir.AffineDimExpr.get(indices.index(v)) * f for v, f in factors.items())
        line = sum(terms, mlir.AffineConstantExpr.get(constant)).maybe_downcast()
        is_same = np.all(_value_at(line, points) == _value_at(expression, points))
        subscripts.append(line if is_same else expression)
    access.attributes["map"] = mlir.AffineMapAttr.get(mlir.AffineMap.get(len(trips), 0, subscripts))


def apply(expression: Any, operands: Sequence[Value]) -> Value:
    attributes = {"map": mlir.AffineMapAttr.get(mlir.AffineMap.get(len(operands), 0, [expression]))}
    return mlir.Operation.create(
        "affine.apply", [mlir.IndexType.get()], operands, attributes
    ).result


def tidy(function: Operation) -> None:
    """Composes the subscripts, removes loops of one trip, and splits those that they divide."""
    for loop in named(function, "affine.for"):
        if trips_of(index := ir.blocks(loop)[0].arguments[0]) == 1:
            with mlir.InsertionPoint(loop), loop.location:
                clone(ir.children(loop)[:-1], {index: apply(mlir.AffineConstantExpr.get(0), [])})
            loop.erase()
    while True:
        run(function, "canonicalize", "affine-simplify-structures", "canonicalize")
        divisors: dict[Value, int] = {}
        for access in named(function, *ACCESSES):
            if re.search("div|mod", str(access.attributes["map"])):
                _straighten(access)
            for position, divisor in _DIVISION.findall(str(access.attributes["map"])):
                index = indices_of(access)[int(position)]
                if trips_of(index) > int(divisor) and not trips_of(index) % int(divisor):
                    divisors[index] = int(divisor)
        if not divisors:
            return
        for index, divisor in divisors.items():
            _strip_mine(index, divisor)


def _strip_mine(index: Value, divisor: int) -> None:
    loop, trips = index.owner.owner.operation, trips_of(index)
    attributes = ir.attributes(loop)
    attributes["upperBoundMap"] = mlir.AffineMapAttr.get(
        mlir.AffineMap.get_constant(trips // divisor)
    )
    loop.attributes["upperBoundMap"] = mlir.AffineMapAttr.get(mlir.AffineMap.get_constant(divisor))
    with loop.location:
        place = mlir.InsertionPoint(loop)
        outer = mlir.Operation.create("affine.for", attributes=attributes, regions=1, ip=place)
        block = outer.regions[0].blocks.append(index.type)
        block.append(loop)
        mlir.Operation.create("affine.yield", ip=mlir.InsertionPoint(block))
        with mlir.InsertionPoint.at_block_begin(index.owner):
            high, low = mlir.AffineDimExpr.get(0), mlir.AffineDimExpr.get(1)
            whole = apply(high * divisor + low, [block.arguments[0], index])
        index.replace_all_uses_except(whole, whole.owner.operation)
