"""Finds the values of a module that are streams, and which FIFO of an array an op means."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping

from dialect_adapters.software.analysis.aliases import origins_of
from dialect_adapters.software.directives.memories import STREAM, count_of
from dialect_adapters.software.ir.affine import Affine
from dialect_adapters.software.ir.operations import ACCESSES, Kind, Opcode
from dialect_adapters.software.ir.program import Function, Op, Value, walk
from dialect_adapters.software.ir.types import ShapedType, StreamType, row_major
from gaus_pass.mlir import IRError, ir
from gaus_pass.mlir.bindings import Attribute

DEFAULT_DEPTH = 2  # the least with which a word can pass in every cycle
MAX_FIFOS = 4096  # of one array
_STREAM_TYPE = re.compile(r"![\w.]*\.stream<.*?(?:,\s*(\d{1,12})\s*)?>", re.DOTALL)
_ALLO_SPACE = re.compile(r'"stream:(-?\d{1,18})(?:;(\w*))?.*"')


def find_streams(functions: Iterable[Function], calls: Iterable[tuple[Op, Function]]) -> None:
    """Sets `Value.stream`. What is a stream on one side of a call or a view is so on both."""
    ops = [op for op in walk(functions) if op.kind not in (Kind.COMPUTE, Kind.CONSTANT)]
    found: list[Value] = []
    for op in ops:
        stated: Iterable[tuple[Value, Mapping[str, Attribute]]] = ()
        if isinstance(op, Function):
            stated = zip(op.body.arguments, op.argument_attributes, strict=True)
        elif op.kind in (Kind.ALLOCATE, Kind.VIEW):
            stated = [(op.result, op.attributes)]
        elif op.kind is Kind.STREAM:
            stated = [(_stream_operand(op), {})]
        for value, attributes in stated:
            if not value.stream and (stream := _stated(op, value, attributes)):
                value.stream = stream
                found.append(value)
    linked = defaultdict[Value, list[Value]](list)
    pairs = [(op.operands[0], op.result) for op in ops if op.kind is Kind.VIEW] if found else []
    for call, callee in calls if found else ():
        pairs += zip(call.operands, callee.body.arguments, strict=False)
    for one, other in pairs:
        linked[one].append(other)
        linked[other].append(one)
    for value in found:
        for other in (each for each in linked[value] if not each.stream):
            other.stream = value.stream
            found.append(other)
    for op in ops if found else ():
        if op.kind in ACCESSES and any(each.stream for each in origins_of(op.memref) or ()):
            op.kind = Kind.STREAM


def fifo_subscripts(value: Value, given: tuple[Affine, ...] = ()) -> tuple[Affine, ...]:
    """Which FIFO of an array `value` begins with, or the subscripts `given` choose in it."""
    own = given[: len(value.stream.shape)] if value.stream else ()
    if not (view := value.producer) or view.kind is not Kind.VIEW or not view.operands[0].stream:
        return own
    source, shape = view.operands[0], view.operands[0].stream.shape
    keeps_all = value.stream is not None and value.stream.shape == shape
    if not shape or (view.opcode is Opcode.CAST and keeps_all):
        return fifo_subscripts(source, own)
    sizes = list(view.required("static_sizes")) if view.opcode is Opcode.SUBVIEW else [0]
    if set(sizes[: len(shape)]) != {1} or any(each > 1 for each in value.stream.shape):  # type: ignore[union-attr]
        raise IRError(view, "a view of an array of streams must be a subview of just one of them")
    return fifo_subscripts(source, tuple(view.offsets))


def fifo_number(stream: StreamType, subscripts: Iterable[Affine]) -> Affine:
    return Affine.sum(zip(subscripts, row_major(stream.shape), strict=False))


def word_type(access: Op) -> str:
    """That of the words of a stream. HIDA's read may drop its word, and so have no result."""
    words = [access.stored] if access.definition.writes else access.results
    stated = re.search(r"stream<\s*([^,>]*)", ir.type_text(access.memref.type))
    return words[0].type if words else stated[1] if stated else access.memref.type


def _stated(op: Op, value: Value, attributes: Mapping[str, Attribute]) -> StreamType | None:
    is_made = op.kind is Kind.STREAM or op.definition.is_wiring
    if not (is_made or value.type.startswith(("!", "memref<", "tensor<"))):
        return None
    parts, depth, count = ShapedType.of(value.type), None, 0
    if allo := _ALLO_SPACE.fullmatch(parts.space):
        # Each S before the first T is a dimension whose subscript chooses the FIFO.
        depth, (leading, has_time, _) = int(allo[1]), (allo[2] or "").partition("T")
        count = len(leading) if has_time and len(parts.shape) > 1 else 0
        if re.search("TS", allo[2] or "") or 1 < len(parts.shape) <= count:
            message = f"the space {parts.space} must have each S before the first T, which follows"
            raise IRError(op, f"{message} within the memref's {len(parts.shape)} dimensions")
    elif typed := _STREAM_TYPE.fullmatch(ir.type_text(parts.element)):
        depth, count = int(typed[1] or 0), len(parts.shape)
    if STREAM in attributes and (is_made or value.is_memref):
        depth = count_of(op, STREAM, attributes[STREAM], least=1)
    elif is_made and "depth" in attributes:
        depth = ir.integer(op, "depth")
    if depth is None and not is_made:
        return None
    shape = tuple(size or MAX_FIFOS + 1 for size in parts.shape[:count])
    if math.prod(shape) > MAX_FIFOS:
        raise IRError(op, f"an array of streams needs a static size of at most {MAX_FIFOS:,}")
    return StreamType(depth if depth and depth > 0 else DEFAULT_DEPTH, shape)


def _stream_operand(op: Op) -> Value:
    """The first that is not a plain value. Allo states the subscripts of an array as numbers."""
    if not op.expressions and "indices" in op.attributes:
        op.expressions = tuple(map(Affine.of, op.attributes["indices"]))
    named = (each for each in op.operands if _STREAM_TYPE.search(ir.type_text(each.type)))
    opaque = (each for each in op.operands if each.type.startswith(("!", "memref<")))
    return next(named, next(opaque, op.operands[0]))
