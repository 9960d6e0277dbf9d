"""Finds the values of a module that are streams, and the depth of each."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from dialect_adapters.software.analysis.kinds import ALLOCATIONS, is_memref
from dialect_adapters.software.directives.memories import (
    STREAM,
    argument_attributes,
    stream_depth,
)
from gaus_pass.mlir import IRError, ir
from gaus_pass.mlir.bindings import Operation, Value
from gaus_pass.mlir.library import Library

DEFAULT_DEPTH = 2  # the least with which a word can pass in every cycle
_STREAM_TYPE = re.compile(r"![\w.]*\.stream<.*?(?:,\s*(\d{1,12})\s*)?>", re.DOTALL)


def stream_operand(op: Operation) -> int:
    """Which operand of a read or a write is the stream: the first that is not a plain value."""
    if not len(op.operands):
        raise IRError(op, f"'{op.name}' reads or writes a stream, but has no operand")
    types = [str(value.type) for value in op.operands]
    named = (i for i, text in enumerate(types) if _STREAM_TYPE.fullmatch(text))
    opaque = (i for i, text in enumerate(types) if text.startswith(("!", "memref<")))
    return next(named, next(opaque, 0))


def find_streams(
    functions: Mapping[Operation, Sequence[Operation]],
    calls: Iterable[tuple[Operation, Operation]],
    library: Library,
) -> dict[Value, int]:
    """`functions` has the ops of each. What is a stream on one side of a call is so on both."""
    stated: dict[Value, int | None] = {}
    for function, ops in functions.items():
        for op in ops:
            role = library.stream_role(op.name)
            if role == "create" and len(op.results):
                depth = ir.integer(op, STREAM if STREAM in op.attributes else "depth")
                stated[op.results[0]] = depth or _depth_in_type(op.results[0])
            elif role:
                stream = op.operands[stream_operand(op)]
                stated.setdefault(stream, _depth_in_type(stream))
            for result in op.results if op.name in ALLOCATIONS else ():
                if depth := stream_depth(op, op.attributes, result.type):
                    stated[result] = depth
        for position, value in enumerate(ir.blocks(function)[0].arguments):
            if is_memref(value):
                attributes = argument_attributes(function, position)
                if depth := stream_depth(function, attributes, value.type):
                    stated[value] = depth
            elif _STREAM_TYPE.fullmatch(str(value.type)):
                stated[value] = _depth_in_type(value)
    linked = defaultdict[Value, list[Value]](list)
    for call, callee in calls if stated else ():
        for one, other in zip(call.operands, ir.blocks(callee)[0].arguments, strict=False):
            linked[one].append(other)
            linked[other].append(one)
    pending = list(stated)
    for value in pending:
        for other in linked[value]:
            if other not in stated:
                stated[other] = stated[value]
                pending.append(other)
    return {value: max(depth or DEFAULT_DEPTH, 1) for value, depth in stated.items()}


def _depth_in_type(value: Value) -> int | None:
    found = _STREAM_TYPE.fullmatch(str(value.type))
    return int(found[1]) if found and found[1] else None
