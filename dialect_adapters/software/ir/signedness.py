"""Allo's integers are signless, and it marks those that its back end declares as unsigned."""

from dialect_adapters.software.ir.operations import INTEGER_PREDICATES, Opcode, definition_of
from dialect_adapters.software.ir.program import Function, Op, Value, walk
from dialect_adapters.software.ir.types import INDEX
from gaus_pass.mlir import IRError, ir

_UNSIGNED_CASTS = {
    Opcode.INDEX_CAST: "arith.index_castui",
    Opcode.EXTSI: "arith.extui",
    Opcode.SITOFP: "arith.uitofp",
}


def follow_unsigned_marks(function: Function) -> None:
    """Each signed cast or comparison of a marked value becomes the unsigned one."""
    for op in walk([function]):
        if not (marked := marked_operands(op, function)):
            continue
        if op.opcode in _UNSIGNED_CASTS:
            op.definition = definition_of(_UNSIGNED_CASTS[op.opcode])
            continue
        # As in C, an integer narrower than an int is compared by its value.
        others = (value for value in op.operands if value not in marked)
        if (marked[0].width or 0) < 32 and any(
            e.constant is None or e.constant < 0 for e in others
        ):
            raise IRError(op, "this compares an unsigned with a signed integer; extend both first")
        op.attributes = ir.attributes(op.operation)
        op.set_attribute("predicate", f"{INTEGER_PREDICATES.index(f'u{op.predicate[1:]}')} : i64")


def marked_operands(op: Op, function: Function) -> list[Value]:
    """Those that `op` takes as signed, and Allo as unsigned."""
    if op.opcode in _UNSIGNED_CASTS or (op.name == "arith.cmpi" and op.predicate[0] == "s"):
        return [
            value for value in op.operands if value.type != INDEX and _is_marked(value, function)
        ]
    return []


def _is_marked(value: Value, function: Function) -> bool:
    if value.producer and "unsigned" in value.producer.attributes:
        return True
    if (types := ir.string(function, "itypes")) is None:
        return False
    marks = zip(function.body.arguments, types, strict=False)
    return value.type == "i1" or (value, "u") in marks
