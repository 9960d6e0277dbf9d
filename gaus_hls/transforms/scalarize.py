"""Replaces each vector by its lanes."""

import json
import math
import re
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dialect_adapters.software.ir.affine import Affine, Constraint
from dialect_adapters.software.ir.operations import Kind, Opcode
from dialect_adapters.software.ir.program import Block, Op, Value, defined, walk
from dialect_adapters.software.ir.reading import applied_map
from dialect_adapters.software.ir.types import INDEX, ShapedType
from gaus_hls.transforms.editing import Builder, Draft, add_result, has_zero
from gaus_pass.mlir import IRError, ir
from gaus_pass.mlir.library.operators import UNDEFINED

MAX_LANES = 4096
Lanes = NDArray[Any]
_ON_INTEGERS = {"add": "addi", "mul": "muli", "and": "andi", "or": "ori", "xor": "xori"}
_ON_FLOATS = {"add": "addf", "mul": "mulf"}


def is_vector(value: Value) -> bool:
    return value.type.startswith("vector<")


def scalarize(function: Draft) -> None:
    """A function that takes or gives vectors, or has an op on them that we lack, stays as it is."""
    ops = [op for op in walk(function.body.ops) if any(map(is_vector, (*op.operands, *op.results)))]
    is_closed = not any(map(is_vector, (*function.body.arguments, *function.body.yields)))
    if ops and is_closed and all(map(_is_known, ops)):
        _Scalarizer(function).block(function.body)
        function.note(ops[0], "replaced vectors by their lanes")


def _is_known(op: Op) -> bool:
    if any(name.startswith("gaus.") for name in op.attributes) and not op.blocks:
        return False
    for value in filter(is_vector, (*op.operands, *op.results)):
        parts = ShapedType.of(value.type)
        if not has_zero(parts.element):
            return False
        if math.prod(parts.sizes) > MAX_LANES:
            raise IRError(op, f"a vector can have at most {MAX_LANES:,} lanes")
    if any("vector<" in each.type[1:] or "tensor<" in each.type for each in op.operands):
        return False
    is_plain = op.is_pure or op.kind in (Kind.FOR, Kind.IF)
    return is_plain or op.name in _HANDLERS or op.name in ("scf.while", "scf.index_switch")


def _numbers(op: Op, name: str) -> list[int]:
    return [int(each) for each in re.findall(r"(?<![\w-])-?\d+", str(op.required(name)))]


def _map(function: Callable[..., Value], *lanes: Any) -> Lanes:
    return np.asarray(np.frompyfunc(function, len(lanes), 1)(*lanes), object)


class _Scalarizer:
    def __init__(self, function: Draft) -> None:
        self._builder = Builder(function.location)
        self._lanes: dict[Value, Lanes] = {}
        for value in sorted(filter(is_vector, defined(function.body.ops)), key=lambda v: v.order):
            element = ShapedType.of(value.type).element
            self._lanes[value] = self._each(value, lambda _: Value(element))  # noqa: B023

    def block(self, block: Block) -> None:
        outer, self._builder = self._builder, Builder(self._builder.location)
        for op in block.ops:
            self._builder.location = op.location
            if op.blocks or not any(map(is_vector, (*op.operands, *op.results))):
                for inner in op.blocks:
                    self.block(inner)
                op.operands, op.results = self._flat(op.operands), self._flat(op.results)
                op.__post_init__()
                self._builder.ops.append(op)
            else:
                given = [self._lanes.get(each, np.array(each, object)) for each in op.operands]
                found = _HANDLERS.get(op.name, _Scalarizer._lanewise)(self, op, *given)
                self._builder.alias(
                    self._flat(op.results), list(np.ravel(found)) if op.results else []
                )
        block.arguments, block.yields = self._flat(block.arguments), self._flat(block.yields)
        block.ops, self._builder = self._builder.ops, outer

    def _flat(self, values: Iterable[Value]) -> list[Value]:
        return [lane for each in values for lane in np.ravel(self._lanes.get(each, [each]))]

    @staticmethod
    def _each(vector: Value, make: Callable[[tuple[int, ...]], Any]) -> Lanes:
        found = np.empty(ShapedType.of(vector.type).sizes, object)
        for at in np.ndindex(found.shape):
            found[at] = make(at)
        return found

    def _lanewise(self, op: Op, *given: Lanes) -> Lanes:
        name = "math.fma" if op.name == "vector.fma" else op.name
        types = [ShapedType.of(each.type).element for each in op.results]
        attributes = {} if op.verbatim else op.attributes
        rows = zip(*(each.flat for each in np.broadcast_arrays(*given)), strict=True)
        made = [self._builder.add(name, row, *types, attributes=attributes) for row in rows]
        return np.array([each.results for each in made], object).T

    def _constant(self, op: Op) -> Lanes:
        element, lanes = ShapedType.of(op.result.type).element, self._lanes[op.result]
        text = str(op.attributes["value"]) if op.name == "arith.constant" else "dense<0x0>"
        words = re.findall(r"[-+.\w]+", text[len("dense<") : text.index(">")])
        if text.startswith('dense<"'):  # the bytes of all words
            data, size = bytes.fromhex(words[0][2:]), (len(words[0]) - 2) // (2 * lanes.size)
            if not size:
                raise IRError(op, "a constant of packed bits is not supported; list its lanes")
            words = [f"0x{data[at : at + size][::-1].hex()}" for at in range(0, len(data), size)]
        return np.resize([self._builder.literal(each, element) for each in words], lanes.shape)

    def _access(self, op: Op, *_: Lanes) -> Lanes:
        """Lanes outside the memory, or the mask, of a transfer are padded or not written."""
        builder, operands = self._builder, list(op.operands)
        vector = op.results[0] if op.results else operands.pop(0)
        memref, shape = operands.pop(0), ShapedType.of(op.operands[not op.results].type).shape
        rank, first = len(self._lanes[vector].shape), list(map(Affine.of, operands[: len(shape)]))
        if op.name.startswith("affine."):
            first = list(applied_map(op, op.required("map"), operands))
        dims: list[int | None] = list(range(len(shape) - rank, len(shape)))
        is_inside, mask = [True] * rank, None
        if "transfer" in op.name:
            named = str(op.required("permutation_map")).partition("-> (")[2].rstrip(")>")
            dims = [int(each[1:]) if each[0] == "d" else None for each in re.findall(r"\w+", named)]
            is_inside = json.loads(str(op.required("in_bounds")))
            mask = self._lanes.get(operands[-1])

        def lane(at: tuple[int, ...]) -> Value | None:
            offsets = {dim: at[axis] for axis, dim in enumerate(dims) if dim is not None}
            subscripts = [each + offsets.get(dim, 0) for dim, each in enumerate(first)]
            inner = Builder(op.location)
            word = inner.load(memref, subscripts) if op.results else None
            if word is None:
                inner.store(self._lanes[vector][at], memref, subscripts)
            unsure = (dim for dim in offsets if not is_inside[dims.index(dim)])
            ends = (self._size(memref, dim) - subscripts[dim] for dim in unsure)
            guards: list[Any] = [[Constraint(each - 1)] for each in ends]
            guards += [] if mask is None else [mask[tuple(n for _, n in sorted(offsets.items()))]]
            for guard in guards:
                ops, inner = inner.ops, Builder(op.location)
                branch = inner.branch(guard, ops)
                word = word and add_result(branch, [word, operands[len(shape)]])
            builder.ops += inner.ops
            return word

        return self._each(vector, lane)

    def _size(self, memref: Value, dim: int) -> Affine:
        size, builder = ShapedType.of(memref.type).shape[dim], self._builder
        if size is not None:
            return Affine.of(size)
        operands = memref, builder.integer(dim, INDEX)
        return Affine.of(builder.add("memref.dim", operands, INDEX).result)

    def _is_at(self, op: Op, dynamic: Sequence[Lanes], at: Sequence[int]) -> Value:
        """Whether the position of an extract or an insert is `at`."""
        builder, given = self._builder, iter(dynamic)
        stated = _numbers(op, "static_position")
        own = (builder.integer(n, INDEX) if n >= -1 else next(given).item() for n in stated)
        tests = [builder.compare("eq", each, n) for each, n in zip(own, at, strict=False)]
        return reduce(
            lambda a, b: builder.binary(Opcode.ANDI, a, b), tests, builder.integer(1, "i1")
        )

    def _extract(self, op: Op, source: Lanes, *dynamic: Lanes) -> Lanes:
        stated = _numbers(op, "static_position")
        found = source[tuple(max(each, 0) for each in stated)]
        for at in np.ndindex(source.shape[: len(stated)]) if dynamic else ():
            found = _map(self._builder.select, self._is_at(op, dynamic, at), source[at], found)
        return found

    def _insert(self, op: Op, value: Lanes, target: Lanes, *dynamic: Lanes) -> Lanes:
        found = target.copy()
        for at in np.ndindex(target.shape[: len(_numbers(op, "static_position"))]):
            chosen = _map(self._builder.select, self._is_at(op, dynamic, at), value, target[at])
            found[at] = chosen[()]
        return found

    def _reduction(self, op: Op, source: Lanes, *initial: Lanes) -> Value:
        """From the first lane to the last."""
        kind, type_ = str(op.required("kind")).partition("<")[2].rstrip(">"), op.result.type
        name = (_ON_INTEGERS if op.result.width else _ON_FLOATS).get(kind, kind)
        flags = None if op.result.width else ir.attribute(op, "fastmath")
        stated = {} if flags is None else {"fastmath": flags}

        def combined(*pair: Value) -> Value:
            return self._builder.add(f"arith.{name}", pair, type_, attributes=stated).result

        return reduce(combined, [*(each.item() for each in initial), *source.flat])

    def _mask(self, op: Op, *sizes: Lanes) -> Lanes:
        def lane(at: tuple[int, ...]) -> Value:
            pairs = zip(sizes, at or (0,), strict=True)
            tests = [self._builder.compare("sgt", size.item(), n) for size, n in pairs]
            return reduce(lambda one, other: self._builder.binary(Opcode.ANDI, one, other), tests)

        return self._each(op.result, lane)


_S = _Scalarizer
_ACCESSES = ("affine.vector_load", "affine.vector_store", "vector.load", "vector.store")
_HANDLERS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("arith.constant", *UNDEFINED), _S._constant),
    **dict.fromkeys((*_ACCESSES, "vector.transfer_read", "vector.transfer_write"), _S._access),
    **dict.fromkeys(
        ("vector.broadcast", "vector.splat"),
        lambda self, op, source: np.broadcast_to(source, self._lanes[op.result].shape),
    ),
    **dict.fromkeys(
        ("vector.from_elements", "vector.shape_cast", "vector.to_elements"),
        lambda self, op, *parts: np.concatenate([each.ravel() for each in parts]),
    ),
    "vector.create_mask": _S._mask,
    "vector.extract": _S._extract,
    "vector.fma": _S._lanewise,
    "vector.insert": _S._insert,
    "vector.reduction": _S._reduction,
    "vector.shuffle": lambda self, op, *pair: np.concatenate(np.atleast_1d(*pair))[
        _numbers(op, "mask")
    ],
    "vector.step": lambda self, op: self._each(
        op.result, lambda at: self._builder.integer(*at, INDEX)
    ),
    "vector.transpose": lambda self, op, source: source.transpose(_numbers(op, "permutation")),
}
