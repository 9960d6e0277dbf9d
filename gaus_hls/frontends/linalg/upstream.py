"""Runs MLIR's own passes, which torch-mlir's bindings hold, and builds the ops around them."""

import math
from collections.abc import Iterable, Sequence

from torch_mlir import ir as mlir
from torch_mlir.dialects.transform.interpreter import apply_named_sequence
from torch_mlir.passmanager import PassManager

from gaus_pass.mlir import ir
from gaus_pass.mlir.bindings import Operation, Type, Value
from gaus_pass.support.guard import in_circt

RESHAPES = ("tensor.collapse_shape", "tensor.expand_shape")
#: These cost nothing in hardware.
WIRING = frozenset(
    {"arith.constant", "arith.extsi", "arith.extui", "arith.index_cast", "arith.bitcast"}
    | {"linalg.index", "linalg.yield"}
)
_PIN = "gaus_frontend.pin"
_SCRIPT = """module attributes {transform.with_named_sequence} {
  transform.named_sequence @run(%%root: !transform.any_op {transform.readonly}) {
    %s
    transform.yield
  }
}"""
_BUFFERIZE = (
    "one-shot-bufferize{bufferize-function-boundaries allow-return-allocs-from-loops "
    "function-boundary-type-conversion=identity-layout-map buffer-alignment=0 allow-unknown-ops}"
)


def run(op: Operation, *passes: str) -> None:
    with in_circt(f"in the passes of torch-mlir '{','.join(passes)}'"):
        PassManager.parse(f"{op.name}({','.join(passes)})").run(op)


def transform(op: Operation, script: str) -> None:
    """Runs ops of the transform dialect, for the rewrites that have no pass. `%root` is `op`."""
    module = mlir.Module.parse(_SCRIPT % script)
    apply_named_sequence(op, ir.children(module.operation)[0], module)


def bufferize(module: Operation, has_results: bool = True) -> None:
    """Results become arguments, after the others."""
    run(module, _BUFFERIZE)
    if has_results:
        # Hoisting crashes on a buffer that is returned twice.
        hoists = all(len(set(e.operands)) == len(e.operands) for e in named(module, "func.return"))
        options = f"modify-public-functions hoist-static-allocs={hoists:d}"
        run(module, f"buffer-results-to-out-params{{{options}}}")


def named(root: Operation, *names: str) -> list[Operation]:
    return [op for op in ir.walk(root) if op.name in names]


def users(value: Value) -> list[Operation]:
    """An op occurs once for each of its operands that is `value`."""
    return [use.owner.operation for use in value.uses]


def is_tensor(kind: Type) -> bool:
    return isinstance(kind, mlir.RankedTensorType | mlir.UnrankedTensorType)


def is_static(kind: Type) -> bool:
    return not isinstance(kind, mlir.ShapedType) or kind.has_static_shape


def size_of(value: Value) -> int:
    return math.prod(getattr(value.type, "shape", ()))


def pin(op: Operation) -> None:
    """Gives the results of `op` a user with unknown effects: no pass fuses or removes it."""
    mlir.Operation.create(_PIN, operands=list(op.results), ip=mlir.InsertionPoint.after(op))


def unpin(root: Operation, *, tensors_only: bool = False) -> None:
    for op in named(root, _PIN):
        if not tensors_only or is_tensor(op.operands[0].type):
            op.erase()


def clone(ops: Iterable[Operation], values: dict[Value, Value]) -> None:
    """Copies `ops` to the current insertion point. `values` has what replaces each operand."""
    for op in ops:
        copy = op.clone().operation
        for each in ir.walk(copy):
            for position, operand in enumerate(each.operands):
                each.operands[position] = values.get(operand, operand)
        values.update(zip(op.results, copy.results, strict=True))


def new_function(
    module: Operation, name: str, arguments: Sequence[Type], results: Sequence[Type] = ()
) -> Operation:
    kind = mlir.TypeAttr.get(mlir.FunctionType.get(list(arguments), list(results)))
    attributes = {"sym_name": mlir.StringAttr.get(name), "function_type": kind}
    place = mlir.InsertionPoint(ir.blocks(module)[0])
    function = mlir.Operation.create("func.func", attributes=attributes, regions=1, ip=place)
    function.regions[0].blocks.append(*arguments)
    return function.operation


def empty(kind: Type) -> Value:
    return mlir.Operation.create("tensor.empty", [kind]).result
