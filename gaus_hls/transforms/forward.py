"""Forwards stores and loads to later loads of an iteration, and removes overwritten stores."""

import struct
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np

from dialect_adapters.software.analysis.ranges import is_in_bounds
from dialect_adapters.software.ir.operations import Kind
from dialect_adapters.software.ir.program import Block, Op, Value, blocks
from dialect_adapters.software.ir.types import ShapedType
from gaus_hls.transforms.accesses import ElementRef, MemoryUse
from gaus_hls.transforms.editing import (
    Builder,
    Draft,
    Environment,
    add_result,
    become_alias,
    replace_op,
)
from gaus_pass.mlir import ir
from gaus_pass.mlir.bindings import ir_of

# Each store is compared with every element that is remembered, so the oldest are forgotten.
_MAX_REMEMBERED = 512
_TABLE_TYPES = ("i1", "i8", "i16", "i32", "i64", "f32", "f64")  # whose words the bindings give


@dataclass(eq=False)
class _Merge:
    """The content of an element after a branch. A side that does not know it has None."""

    branch: Op
    block: Block
    sides: list["_Merge | Value | None"]
    value: Value | None = None


_Known = dict[ElementRef, _Merge | Value]


def forward(function: Draft, _: Environment) -> None:
    """Forwards stores and constant globals to loads, and removes needless loads and stores."""
    accesses = _count(function)
    _fold_tables(function)
    _forward(function.body, {})
    _remove_overwritten(function.body, {})
    _hoist_common_loads(function.body)
    if _count(function) != accesses:
        function.note(function, "forwarded stores to loads, and removed repeated accesses")


def _count(function: Draft) -> list[Op]:
    footprint = MemoryUse(function.body.ops)
    return footprint.loads + footprint.stores


def _fold_tables(function: Draft) -> None:
    """A load of a constant global at constant subscripts is that word."""
    table = cache(partial(_table, function))
    for block in blocks(function.body):
        for load in [op for op in block.ops if op.kind is Kind.LOAD]:
            (memref, at), type_ = ElementRef.of(load), load.result.type
            source, shape = memref.producer, ShapedType.of(memref.type)
            is_known = not any(each.terms for each in at) and is_in_bounds(memref, at)
            if not (is_known and source and source.kind is Kind.GLOBAL) or shape.layout:
                continue
            if type_ in _TABLE_TYPES and (words := table(ir.string(source, "name"))) is not None:
                word = words[int(np.ravel_multi_index([e.constant for e in at], shape.sizes))]
                if word == word:  # Python would not keep the bits of a NaN.
                    builder = Builder(load.location)
                    become_alias(load, builder.literal(_spelled(word, type_), type_))
                    replace_op(block, load, *builder.ops, load)


def _table(function: Draft, name: str | None) -> Any:
    module = next(ir.ancestors(function.operation), function.operation)
    for op in ir.children(module):
        if op.name == "memref.global" and ir.string(op, "sym_name") == name:
            words, mlir = ir.attribute(op, "initial_value"), ir_of(op)
            is_dense = isinstance(words, mlir.DenseIntElementsAttr | mlir.DenseFPElementsAttr)
            return words if is_dense and "constant" in op.attributes else None
    return None


def _spelled(word: float, type_: str) -> str:
    if isinstance(word, int):
        return str(int(word))
    return "0x" + struct.pack(">f" if type_ == "f32" else ">d", word).hex().upper()


def _forward(block: Block, known: _Known) -> _Known:
    """`known` has the contents of elements at the start of `block`. Returns those at its end."""
    for op in list(block.ops):
        if op.kind is Kind.LOAD:
            element = ElementRef.of(op)
            content = known.get(element)
            if content and _may_resolve(content, element, block):
                known[element] = value = _resolve(content, element)
                become_alias(op, value)
            else:
                known[element] = op.result
        elif op.kind is Kind.STORE:
            element = ElementRef.of(op)
            if known.get(element) is op.operands[0]:
                block.ops.remove(op)
                continue
            known = {each: value for each, value in known.items() if not each.may_be(element)}
            known[element] = op.operands[0]
        elif op.kind is Kind.IF:
            known = _merged(op, block, known)
        elif not op.is_pure and op.kind is not Kind.STREAM:
            footprint = MemoryUse([op])
            known = {each: value for each, value in known.items() if not footprint.may_write(each)}
            for inner in op.blocks:
                _forward(inner, dict(known))
        if len(known) > _MAX_REMEMBERED:
            del known[next(iter(known))]
    return known


def _merged(branch: Op, block: Block, before: _Known) -> _Known:
    footprint = MemoryUse([branch])
    sides = [_forward(side, dict(before)) for side in branch.blocks]
    known = {each: value for each, value in before.items() if not footprint.may_write(each)}
    for element in map(ElementRef.of, footprint.stores):
        contents = [side.get(element) for side in sides]
        if any(contents) and element not in known:
            known[element] = _Merge(branch, block, contents)
    return known


def _may_resolve(content: _Merge | Value, element: ElementRef, block: Block) -> bool:
    """A side that does not know the element loads it, which must be safe there."""
    if isinstance(content, Value) or content.value:
        return True
    is_safe = content.block is block or is_in_bounds(*element)
    return all(_may_resolve(side, element, block) if side else is_safe for side in content.sides)


def _resolve(content: _Merge | Value, element: ElementRef) -> Value:
    if isinstance(content, Value):
        return content
    if content.value is None:
        values = []
        for side, block in zip(content.sides, content.branch.blocks, strict=True):
            builder = Builder(content.branch.location)
            values.append(_resolve(side, element) if side else builder.load(*element))
            block.ops += builder.ops
        content.value = add_result(content.branch, values)
    return content.value


def _remove_overwritten(block: Block, later: dict[ElementRef, None]) -> dict[ElementRef, None]:
    """`later` has the elements that are written, and not read before, after `block`."""
    for op in reversed(list(block.ops)):
        if op.kind is Kind.STORE:
            if (element := ElementRef.of(op)) in later:
                block.ops.remove(op)
            later[element] = None
        elif op.kind is Kind.LOAD:
            element = ElementRef.of(op)
            later = {each: None for each in later if not each.may_be(element)}
        elif op.kind is Kind.IF:
            then, otherwise = (_remove_overwritten(side, dict(later)) for side in op.blocks)
            later = {each: None for each in then if each in otherwise}
        elif not op.is_pure and op.kind is not Kind.STREAM:
            footprint = MemoryUse([op])
            later = {each: None for each in later if not footprint.may_read(each)}
            for inner in op.blocks:
                _remove_overwritten(inner, dict(later))
        if len(later) > _MAX_REMEMBERED:
            del later[next(iter(later))]
    return later


def _hoist_common_loads(body: Block) -> None:
    """An element that both sides of a branch load first thing is loaded once, before the branch."""
    for block in list(blocks(body)):
        for branch in [op for op in block.ops if op.kind is Kind.IF]:
            then, otherwise = map(_first_loads, branch.blocks)
            builder = Builder(branch.location)
            for element in (each for each in then if each in otherwise):
                builder.location = then[element].location
                value = builder.load(*element)
                become_alias(then[element], value)
                become_alias(otherwise[element], value)
            if builder.ops:
                replace_op(block, branch, *builder.ops, branch)


def _first_loads(side: Block) -> dict[ElementRef, Op]:
    loads = {ElementRef.of(op): op for op in reversed(side.ops) if op.kind is Kind.LOAD}
    return {
        element: op
        for element, op in loads.items()
        if not MemoryUse(side.ops[: side.ops.index(op)]).may_write(element)
    }
