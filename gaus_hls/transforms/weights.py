"""Turns the large constants of a function into arguments, which the driver puts in memory."""

import math
import re

from dialect_adapters.software.directives.memories import (
    MEMORY_ATTRIBUTES,
    PORT_NAME,
    WEIGHTS,
    argument_attributes,
)
from dialect_adapters.software.ir.types import ShapedType
from gaus_hls.transforms.writing import write_argument_attributes
from gaus_pass.mlir import PassContext, ir
from gaus_pass.mlir.bindings import Operation, ir_of

#: A smaller table takes less room than the logic that would fetch it.
LEAST_WEIGHTS = 64


def move_weights_outside(module: Operation, context: PassContext) -> None:
    """A function that another calls keeps its tables."""
    mlir, symbols = ir_of(module), ir.children(module)
    called = {ir.string(op, "callee") for op in ir.walk(module) if op.name == "func.call"}
    tables = {
        ir.string(op, "sym_name"): op
        for op in symbols
        if op.name == "memref.global" and "constant" in op.attributes
        if math.prod(ShapedType.of(str(op.attributes["type"])).sizes) >= LEAST_WEIGHTS
    }
    for function in (op for op in symbols if op.name == "func.func" and ir.blocks(op)):
        uses = [op for op in ir.walk(function) if op.name == "memref.get_global"]
        if not (uses := [op for op in uses if ir.string(op, "name") in tables]):
            continue
        if ir.string(function, "sym_name") in called:
            context.warn(uses[0], "this table stays a ROM, as its function is not the top one")
            continue
        block, arguments = ir.blocks(function)[0], {}
        stated = [argument_attributes(function, n) for n in range(len(block.arguments))]
        for op in uses:
            if (name := ir.string(op, "name") or "") not in arguments:
                table = tables[name]
                arguments[name] = block.add_argument(op.results[0].type, table.location)
                own = {n: table.attributes[n] for n in MEMORY_ATTRIBUTES if n in table.attributes}
                port = re.sub(r"^(?=\d)|\W", "_", name.lstrip("_"), flags=re.ASCII)
                own |= {
                    PORT_NAME: mlir.StringAttr.get(port),
                    WEIGHTS: mlir.FlatSymbolRefAttr.get(name),
                }
                stated.append(own)
            op.results[0].replace_all_uses_with(arguments[name])
            op.erase()
        results = function.attributes["function_type"].value.results
        signature = mlir.FunctionType.get([each.type for each in block.arguments], results)
        function.attributes["function_type"] = mlir.TypeAttr.get(signature)
        write_argument_attributes(function, stated)
