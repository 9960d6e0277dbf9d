"""Reads and builds `linalg.generic`."""

import math
from collections.abc import Sequence
from typing import Any

from torch_mlir import ir as mlir

from gaus_hls.frontends.linalg.upstream import WIRING, empty, is_static, named, size_of
from gaus_pass.mlir import ir
from gaus_pass.mlir.bindings import Operation, Type, Value

_PARALLEL = "#linalg.iterator_type<parallel>"


class GenericOp:
    def __init__(self, op: Operation) -> None:
        self.op, self.block = op, ir.blocks(op)[0]
        self.input_count = len(op.operands) - len(op.results)
        self.maps = [each.value for each in op.attributes["indexing_maps"]]
        self.is_parallel = all(str(each) == _PARALLEL for each in op.attributes["iterator_types"])

    @classmethod
    def of(cls, op: Operation | None) -> "GenericOp | None":
        """None unless `op` is one on tensors of static shapes."""
        if op is None or op.name != "linalg.generic" or not len(op.results):
            return None
        return cls(op) if all(is_static(each.type) for each in op.operands) else None

    @property
    def operands(self) -> list[Value]:
        return list(self.op.operands)

    @property
    def inputs(self) -> list[Value]:
        return self.operands[: self.input_count]

    @property
    def is_copy(self) -> bool:
        """Whether it only moves, repeats or widens words."""
        return self.is_parallel and all(op.name in WIRING for op in ir.operations(self.block))

    def reads(self, position: int) -> bool:
        return any(True for _ in self.block.arguments[position].uses)

    @property
    def trips(self) -> list[int]:
        sizes = {
            each.position: size
            for operand, stated in zip(self.operands, self.maps, strict=True)
            for size, each in zip(getattr(operand.type, "shape", ()), stated.results, strict=True)
            if isinstance(each, mlir.AffineDimExpr)
        }
        return [sizes[position] for position in range(len(sizes))]

    def repeats(self, value: Value) -> bool:
        """Whether it may read a word of `value` in several iterations."""
        return math.prod(self.trips) > size_of(value)

    def add_inputs(self, inputs: Sequence[Value], subscripts: Any) -> list[Value]:
        """Replaces the op by one with these before its own inputs. Returns their words."""
        types = [each.type for each in self.op.results]
        maps = [subscripts] * len(inputs) + self.maps
        iterators = self.op.attributes["iterator_types"]
        new = _create([*inputs, *self.operands], types, maps, iterators)
        block = ir.blocks(new)[0]
        for op in ir.operations(self.block):
            block.append(op)
        words = list(block.arguments)
        olds, news = (
            [*self.block.arguments, *self.op.results],
            [*words[len(inputs) :], *new.results],
        )
        for old, each in zip(olds, news, strict=True):
            old.replace_all_uses_with(each)
        self.op.erase()
        return words[: len(inputs)]


def generics(root: Operation) -> list[GenericOp]:
    return [found for op in named(root, "linalg.generic") if (found := GenericOp.of(op))]


def elementwise(inputs: Sequence[Value], elements: Sequence[Type]) -> GenericOp:
    """One with an empty body, and a result of the inputs' shape for each of `elements`."""
    shape = inputs[0].type.shape
    types = [mlir.RankedTensorType.get(shape, each) for each in elements]
    operands = [*inputs, *map(empty, types)]
    maps = [mlir.AffineMap.get_identity(len(shape))] * len(operands)
    iterators = mlir.ArrayAttr.get([mlir.Attribute.parse(_PARALLEL)] * len(shape))
    return GenericOp(_create(operands, types, maps, iterators))


def _create(
    operands: Sequence[Value], results: Sequence[Type], maps: Sequence[Any], iterators: Any
) -> Operation:
    counts = [len(operands) - len(results), len(results)]
    attributes = {
        "indexing_maps": mlir.ArrayAttr.get([mlir.AffineMapAttr.get(each) for each in maps]),
        "iterator_types": iterators,
        "operandSegmentSizes": mlir.DenseI32ArrayAttr.get(counts),
    }
    op = mlir.Operation.create("linalg.generic", results, operands, attributes, regions=1)
    op.regions[0].blocks.append(*(getattr(v.type, "element_type", v.type) for v in operands))
    return op.operation
