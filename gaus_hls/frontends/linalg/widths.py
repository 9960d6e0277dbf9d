"""Narrows the buffers of integers. torch-mlir sums in 64 bits, and pads after it has widened."""

from torch_mlir import ir as mlir

from gaus_hls.frontends.linalg.nests import ACCESSES, memory_of
from gaus_hls.frontends.linalg.upstream import named, run, users
from gaus_pass.mlir import ir
from gaus_pass.mlir.bindings import Operation, Type, Value


def narrow_buffers(function: Operation) -> None:
    """Each keeps the bits that its stores can set, or those that its loads need."""
    for memory in [op.result for op in named(function, "memref.alloc")]:
        element, accesses = memory.type.element_type, users(memory)
        if not isinstance(element, mlir.IntegerType) or any(
            op.name not in ACCESSES for op in accesses
        ):
            continue
        loads = [op for op in accesses if op.name == "affine.load"]
        stores = [op for op in accesses if op.name == "affine.store"]
        held = max((_bits_held(op.operands[0]) for op in stores), default=element.width)
        bits = min(held, _bits_needed([op.result for op in loads], memory))
        if (width := max(8, 1 << (bits - 1).bit_length())) >= element.width:
            continue
        narrow = mlir.IntegerType.get_signless(width)
        memory.set_type(mlir.MemRefType.get(memory.type.shape, narrow, loc=memory.owner.location))
        for load in loads:
            load.result.set_type(narrow)
            with mlir.InsertionPoint.after(load), load.location:
                wide = mlir.Operation.create("arith.extsi", [element], [load.result])
            load.result.replace_all_uses_except(wide.result, wide.operation)
        for store in stores:
            with mlir.InsertionPoint(store), store.location:
                store.operands[0] = _truncated(store.operands[0], narrow, {})
        run(function, "canonicalize")


def _is_modular(op: Operation) -> bool:
    """Whether the low bits of its result depend on the low bits of its operands alone."""
    is_ring = op.name in ("arith.addi", "arith.subi", "arith.muli")
    return is_ring and _may_wrap(op)


def _may_wrap(op: Operation) -> bool:
    return "none" in str(ir.attribute(op, "overflowFlags") or "none")


def _bits_held(value: Value) -> int:
    """As a signed number."""
    op = ir.defining_op(value)
    if op is not None and op.name == "arith.constant" and value.type.width <= 64:
        return abs(int(op.attributes["value"].value)).bit_length() + 1
    if op is not None and op.name in ("arith.extsi", "arith.extui"):
        return op.operands[0].type.width + (op.name == "arith.extui")
    return value.type.width


def _bits_needed(words: list[Value], memory: Value) -> int:
    bits = 1
    for value in words:
        for op in users(value):
            if _is_modular(op):
                words += [op.result] * (op.result not in words)
            elif op.name == "arith.trunci" and _may_wrap(op):
                bits = max(bits, op.result.type.width)
            elif op.name != "affine.store" or memory_of(op) != memory:
                return value.type.width
    return bits


def _truncated(value: Value, kind: Type, made: dict[Value, Value]) -> Value:
    if value not in made:
        op = ir.defining_op(value)
        name, operands = "arith.trunci", [value]
        if op is not None and _is_modular(op):
            name, operands = op.name, [_truncated(each, kind, made) for each in op.operands]
        made[value] = mlir.Operation.create(name, [kind], operands).result
    return made[value]
