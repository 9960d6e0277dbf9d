"""Computes what depends on constants alone, with MLIR's native code."""

import ctypes
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch_mlir import ir as mlir

from dialect_adapters.software.ir.reading import inputs_of
from gaus_hls.frontends.linalg.generics import GenericOp, elementwise, generics
from gaus_hls.frontends.linalg.upstream import (
    RESHAPES,
    WIRING,
    bufferize,
    clone,
    is_static,
    is_tensor,
    named,
    new_function,
    run,
    users,
)
from gaus_pass.mlir import IRError, ir
from gaus_pass.mlir.bindings import Operation, Type, Value

_JOINS = ("tensor.concat", "tensor.pad")
_MOVES = (*RESHAPES, "tensor.extract_slice", "tensor.empty", "arith.constant")
_NATIVE_TYPES = re.compile(r"i(1|8|16|32|64)|f32|f64|index")
#: An integer division may trap.
_NATIVE_OPS = re.compile(r"arith\.(?!\w*(div|rem)[su]i)\w+|math\.\w+|linalg\.(index|yield)")
_FLOAT_WORK = re.compile(r"math\.\w+|arith\.\w+(f|fp)")
_TO_LLVM = (
    "func.func(refback-munge-memref-copy,convert-linalg-to-loops)",
    "expand-strided-metadata,lower-affine,convert-scf-to-cf,convert-math-to-libm,arith-expand",
    "convert-math-to-funcs,convert-to-llvm,reconcile-unrealized-casts",
)


def read_resources(module: Operation) -> None:
    """Turns each tensor of a `dense_resource` into a plain constant."""
    ops = named(module, "arith.constant", "tosa.const", "ml_program.global")
    stored = [
        (op, name)
        for op in ops
        for name in ("value", "values")
        if str(ir.attribute(op, name)).startswith("dense_resource<")
    ]
    # The bindings cannot read a resource. Its first four bytes are its alignment.
    printed = module.get_asm(assume_verified=True) if stored else ""
    blobs = dict(re.findall(r'(?m)^\s+(\S.*): "0x\w{8}(\w*)",?$', printed.rpartition("{-#")[2]))
    for op, name in stored:
        text, _, kind = str(op.attributes[name]).rpartition(" : ")
        if (blob := blobs.get(text.removeprefix("dense_resource<")[:-1])) is None:
            raise IRError(
                op, f"the file does not hold the data of {text}; print it without eliding"
            )
        with op.location:
            op.attributes[name] = mlir.Attribute.parse(f'dense<"0x{blob}"> : {kind}')


def fold_constants(function: Operation) -> bool:
    """Whether anything was folded. Transposes and slices stay, and end up in the subscripts."""
    _round_literals(function)
    for each in generics(function):
        _split(each)
    known, computed = _constant_ops(function)
    if not (results := [value for op in computed for value in op.results]):
        return False
    for value, words in zip(results, _evaluate(known, results), strict=True):
        with mlir.InsertionPoint(value.owner), value.owner.location:
            value.replace_all_uses_with(_constant(words, value.type))
    run(function, "canonicalize")
    return True


def _round_literals(function: Operation) -> None:
    """Python's numbers come as f64, and upstream narrows one only if that loses nothing."""
    for op in named(function, "arith.truncf"):
        stated = ir.defining_op(op.operands[0]) if _is_literal(op.operands[0]) else None
        if (
            stated
            and isinstance(op.result.type, mlir.FloatType)
            and "roundingmode" not in op.attributes
        ):
            with mlir.InsertionPoint(op), op.location:
                value = mlir.FloatAttr.get(op.result.type, stated.attributes["value"].value)
                new = mlir.Operation.create("arith.constant", [value.type], [], {"value": value})
            op.result.replace_all_uses_with(new.result)
    run(function, "canonicalize")


def _constant_ops(function: Operation) -> tuple[list[Operation], list[Operation]]:
    """All that have constant results, and those among them that are worth a ROM."""
    known, computed = [], []
    has_data: dict[Value, bool] = {}
    for op in ir.walk(function):
        generic = GenericOp.of(op)
        if not (generic or op.name in (*_MOVES, *_JOINS)) or op.parent.name == "linalg.generic":
            continue
        inputs = inputs_of(op)
        if not all(each in has_data for each in inputs) or not is_static(op.results[0].type):
            continue
        body = ir.children(op) if generic else []
        if not all(map(_is_native, body)):
            continue
        is_table = op.name == "arith.constant" and not getattr(
            op.attributes["value"], "is_splat", 1
        )
        # Masks and counts that come from the subscripts are cheaper as logic.
        is_data = is_table or any(has_data[each] for each in inputs)
        is_data |= any(_FLOAT_WORK.fullmatch(each.name) for each in body)
        has_data.update(dict.fromkeys(op.results, is_data))
        known.append(op)
        is_work = not generic.is_copy if generic else op.name in _JOINS
        if is_data and is_work and all(_is_stored(each.type) for each in op.results):
            computed.append(op)
    return known, computed


def _is_native(op: Operation) -> bool:
    if op.name == "linalg.yield":
        return True
    types = (str(each.type) for each in (*op.operands, *op.results))
    return bool(_NATIVE_OPS.fullmatch(op.name) and all(map(_NATIVE_TYPES.fullmatch, types)))


def _is_stored(kind: Type) -> bool:
    element = str(getattr(kind, "element_type", kind))
    return element != "index" and bool(_NATIVE_TYPES.fullmatch(element)) and 0 not in kind.shape


def _split(generic: GenericOp) -> None:
    """Gives the ops of its body that need only constant inputs a `linalg.generic` of their own."""
    groups = defaultdict[tuple[Any, ...], list[int]](list)
    for position, value in enumerate(generic.inputs):
        if is_tensor(value.type) and _is_table(value):
            groups[generic.maps[position], *value.type.shape].append(position)
    for (subscripts, *_), positions in groups.items():
        words = [generic.block.arguments[each] for each in positions]
        own, ops = set(words), []
        for op in ir.operations(generic.block)[:-1]:
            is_constant = all(each in own or _is_literal(each) for each in op.operands)
            if is_constant and not own.isdisjoint(op.operands) and _is_native(op):
                own.update(op.results)
                ops.append(op)
        last = [v for op in ops for v in op.results if not set(ops).issuperset(users(v))]
        if all(op.name in WIRING for op in ops) or any(str(each.type) == "index" for each in last):
            continue
        with mlir.InsertionPoint(generic.op), generic.op.location:
            part = elementwise([generic.inputs[each] for each in positions], [v.type for v in last])
            values = dict(zip(words, part.block.arguments, strict=False))
            with mlir.InsertionPoint(part.block):
                clone(ops, values)
                mlir.Operation.create("linalg.yield", operands=[values[each] for each in last])
            news = generic.add_inputs(list(part.op.results), subscripts)
        for old, new in zip(last, news, strict=True):
            old.replace_all_uses_with(new)
        for op in reversed(ops):
            op.erase()
        return _split(GenericOp(news[0].owner.owner.operation))
    return None


def _is_literal(value: Value) -> bool:
    return getattr(ir.defining_op(value), "name", None) == "arith.constant"


def _is_table(value: Value) -> bool:
    while (op := ir.defining_op(value)) is not None and op.name in _MOVES and len(op.operands) == 1:
        value = op.operands[0]
    return _is_literal(value)


def _evaluate(ops: Sequence[Operation], results: Sequence[Value]) -> list[NDArray[Any]]:
    """The bits of `results`, which some of `ops` give."""
    from torch_mlir.execution_engine import ExecutionEngine
    from torch_mlir.runtime import get_ranked_memref_descriptor

    module = mlir.Module.create()
    function = new_function(module.operation, "fold", [], [each.type for each in results])
    function.attributes["llvm.emit_c_interface"] = mlir.UnitAttr.get()
    values: dict[Value, Value] = {}
    with mlir.InsertionPoint(ir.blocks(function)[0]):
        clone(ops, values)
        mlir.Operation.create("func.return", operands=[values[each] for each in results])
    run(module.operation, "canonicalize")
    bufferize(module.operation)
    run(module.operation, *_TO_LLVM)
    arrays = [np.zeros(v.type.shape, f"i{-(-v.type.element_type.width // 8)}") for v in results]
    described = (ctypes.pointer(get_ranked_memref_descriptor(each)) for each in arrays)
    ExecutionEngine(module, opt_level=0).invoke("fold", *map(ctypes.pointer, described))
    return arrays


def _constant(words: NDArray[Any], kind: Type) -> Value:
    """Integers are stored as narrow as they fit, so that quantized weights keep their size."""
    element = stored = kind.element_type
    if isinstance(element, mlir.IntegerType):
        fits = (n for n in (1, 2, 4, 8) if np.array_equal(words.astype(f"i{n}"), words))
        words = (words & 1 if element.width == 1 else words).astype(f"i{next(fits)}")
        stored = mlir.IntegerType.get_signless(min(8 * words.itemsize, element.width))
    value = mlir.DenseElementsAttr.get(np.ravel(words), type=stored, shape=kind.shape)
    table = mlir.Operation.create("arith.constant", [value.type], [], {"value": value}).result
    if stored == element:
        return table
    widening = elementwise([table], [element])
    with mlir.InsertionPoint(widening.block):
        wide = mlir.Operation.create("arith.extsi", [element], [widening.block.arguments[0]])
        mlir.Operation.create("linalg.yield", operands=[wide.result])
    return widening.op.result
