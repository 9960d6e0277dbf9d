"""The order of the steps, and what each function needs of them."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from torch_mlir import ir as mlir
from torch_mlir.dialects import torch as torch_dialect

from dialect_adapters.software.directives.memories import RESULT
from dialect_adapters.software.ir.reading import inputs_of
from gaus_hls.frontends.linalg.constants import fold_constants, read_resources
from gaus_hls.frontends.linalg.copies import remove_copies
from gaus_hls.frontends.linalg.fusion import (
    choose_destinations,
    fold_unit_dimensions,
    fuse,
    pin_producers,
)
from gaus_hls.frontends.linalg.upstream import (
    bufferize,
    clone,
    is_static,
    is_tensor,
    named,
    new_function,
    pin,
    run,
    transform,
    unpin,
)
from gaus_hls.frontends.linalg.widths import narrow_buffers
from gaus_pass.mlir import Diagnostic, IRError, diagnostic_of, ir
from gaus_pass.mlir.bindings import Context, Operation, Type, Value, entered
from gaus_pass.mlir.ir.advice import heard
from gaus_pass.mlir.ir.frontends import SourceMessage, Translation
from gaus_pass.mlir.ir.source import LOWERED_DIALECTS, Source
from gaus_pass.mlir.ir.top import referred_symbols
from gaus_pass.model.errors import GausError

_FROM_TORCH = (
    "func.func(torch-match-quantized-custom-ops)",
    "torchdynamo-export-to-torch-backend-pipeline",
    "torch-backend-to-linalg-on-tensors-backend-pipeline",
)
_TORCH_OP = re.compile(r"torch\.(aten\.|prims\.|operator)")
_FROM_TOSA = (
    "tosa-optional-decompositions,tosa-to-scf,tosa-to-linalg-named,tosa-to-linalg,tosa-to-tensor",
    "tosa-to-arith{include-apply-rescale},canonicalize",
)
_GENERALIZE = "linalg-morph-ops{named-to-generic category-to-generic}"
_DECOMPOSE = """
    %softmax = transform.structured.match ops{["linalg.softmax"]} in %root
        : (!transform.any_op) -> !transform.any_op
    %parts = transform.structured.decompose_interface %softmax
        : (!transform.any_op) -> !transform.any_op"""
_LOWER_PRODUCTS = """
    transform.apply_patterns to %root {
      transform.apply_patterns.vector.lower_contraction lowering_strategy = outerproduct
      transform.apply_patterns.vector.lower_outerproduct
    } : !transform.any_op"""
_TO_LOOPS = (
    "refback-munge-memref-copy,convert-linalg-to-affine-loops",
    "fold-memref-alias-ops,affine-fold-memref-alias-ops,canonicalize",
    "affine-expand-index-ops-as-affine,canonicalize",
)
_VIEWS = ("memref.subview", "memref.collapse_shape", "memref.expand_shape", "memref.cast")


def translated(
    source: Source, read: Callable[[Context], Any], allow_unregistered: bool = False
) -> Translation:
    """The loops of the module that `read` gives in a context of torch-mlir's."""
    context, diagnostics, text = mlir.Context(), list[Diagnostic](), b""
    context.enable_multithreading(False)
    torch_dialect.register_dialect(context)
    is_generic = False

    def hear(native: Any) -> bool:
        diagnostics.append(heard(native))
        return True

    with entered(context), context.attach_diagnostic_handler(hear):
        run(mlir.Module.create().operation, "func.func(convert-torch-to-tmtensor)")  # loads it
        context.allow_unregistered_dialects = allow_unregistered
        context.emit_error_diagnostics = True
        try:
            module = read(context)
            context.allow_unregistered_dialects = True
            _lower(module.operation, diagnostics)
            # CIRCT lacks the vector dialect, and can hold its ops only in generic form.
            is_generic = any(op.name.startswith("vector.") for op in ir.walk(module.operation))
            text = module.operation.get_asm(
                binary=True, enable_debug_info=True, print_generic_op_form=is_generic
            )
        except GausError as error:
            if (diagnostic := diagnostic_of(error)) is None:
                raise
            diagnostics.append(diagnostic)
        except mlir.MLIRError as error:
            if not any(each.severity == "error" for each in diagnostics):
                diagnostics.append(Diagnostic("error", str(error), mlir.Location.unknown()))
        messages = (
            SourceMessage(each.severity, each.message, source.position(each.location))
            for each in diagnostics
        )
        return Translation(
            source.with_places(text), tuple(messages), has_unregistered_ops=is_generic
        )


def _lower(module: Operation, diagnostics: list[Diagnostic]) -> None:
    if any("!torch." in str(kind) for op in named(module, "func.func") for kind in _types(op)):
        _lower_torch(module, diagnostics)
    diagnostics += _lost_directives(module)
    _remove_unused(module, "ml_program.global")
    read_resources(module)
    on_tensors = {op: _types(op) for op in named(module, "func.func")}
    on_tensors = {op: types for op, types in on_tensors.items() if any(map(is_tensor, types))}
    pure = [
        ir.string(op, "sym_name")
        for op, types in on_tensors.items()
        if not any(isinstance(each, mlir.MemRefType) for each in types) and len(ir.blocks(op)) == 1
    ]
    names = [ir.string(op, "sym_name") for op in on_tensors]
    has_results = _mark_signatures(module, list(on_tensors))
    for function in (op for op in on_tensors if ir.blocks(op)):
        _optimize(function)
    if on_tensors:
        bufferize(module, has_results)
    for op in ir.walk(module) if on_tensors else ():
        has_tensors = any(is_tensor(each.type) for each in (*op.operands, *op.results))
        if has_tensors and not op.name.startswith(("bufferization.", "affine.yield")):
            advice = "; use scf" * op.name.startswith("affine.")
            raise IRError(op, f"MLIR cannot turn the tensors of '{op.name}' into memories{advice}")
    for function in (op for op in named(module, "func.func") if ir.blocks(op)):
        if (name := ir.string(function, "sym_name")) not in names:
            for op in [op for op in ir.walk(function) if _is_structured(op)]:
                _lower_alone(op, lambda alone: run(alone, *_TO_LOOPS))
            continue
        run(function, "convert-bufferization-to-memref,tm-tensor-to-loops,canonicalize", *_TO_LOOPS)
        if name in pure:
            run(function, "affine-raise-from-memref")
            remove_copies(function)
            narrow_buffers(function)
        unpin(function)
        _unmark(function)
    _remove_unused(module, "memref.global", "__constant_")
    for op in named(module, "vector.contract", "vector.outerproduct", "vector.multi_reduction"):
        if op.parent.name != "vector.mask":
            _lower_alone(op, _simplify_vectors)
    for op in ir.walk(module):
        if op.name.partition(".")[0] in LOWERED_DIALECTS:
            raise IRError(op, f"'{op.name}' cannot be turned into loops here")


def _lower_torch(module: Operation, diagnostics: list[Diagnostic]) -> None:
    """Where an op has no lowering, torch-mlir may blame one of its operands."""
    try:
        run(module, *_FROM_TORCH)
    except mlir.MLIRError:
        refusal = "".join(each.message for each in diagnostics)
        if not (blamed := re.search(r"failed to legalize operation '(torch.*?)'", refusal)):
            advice = "torch-mlir fails here, so write it with other ops"
            diagnostics[:] = (replace(e, message=f"{advice}: {e.message}") for e in diagnostics)
            raise
        left = (op for op in ir.walk(module) if _TORCH_OP.match(op.name))
        is_culprit = bool(_TORCH_OP.match(blamed[1]))
        if (op := next((e for e in left if e.name == blamed[1] or not is_culprit), None)) is None:
            raise
        diagnostics.clear()
        name = ir.string(op, "name") if op.name == "torch.operator" else op.name
        message = f"torch-mlir cannot lower '{name}' here; write it with other ops"
        raise IRError(op, message) from None


def _optimize(function: Operation) -> None:
    """On tensors: all ops become `linalg.generic`, and are fused or folded."""
    for load in named(function, "affine.load", "memref.load"):  # It may pop a stream.
        pin(load)
    if any(op.name.startswith("tosa.") for op in ir.walk(function)):
        run(function, *_FROM_TOSA)
    if named(function, "linalg.softmax"):
        transform(function, _DECOMPOSE)
    run(function, "canonicalize")
    for op in named(function, "cf.assert"):
        if str(getattr(ir.defining_op(op.operands[0]), "attributes", {}).get("value")) == "false":
            raise IRError(op, f"this assertion always fails: {ir.string(op, 'msg')}")
        op.erase()
    for op in named(function, "tensor.pad"):
        if any(
            -(2**63) < each < 0
            for end in ("low", "high")
            for each in op.attributes[f"static_{end}"]
        ):
            raise IRError(op, "a negative padding is undefined; crop with tensor.extract_slice")
    run(function, "convert-elementwise-to-linalg", _GENERALIZE, "canonicalize,cse")
    fold_unit_dimensions(function)
    pin_producers(function)
    fuse(function)
    while fold_constants(function):
        fuse(function)
    unpin(function, tensors_only=True)
    choose_destinations(function)
    run(function, "canonicalize")
    if any(op.name.startswith("tm_tensor.") for op in ir.walk(function)):
        run(function, "tm-tensor-bufferize")
        for op in named(function, "bufferization.to_tensor"):  # Each has a buffer of its own.
            op.attributes["restrict"] = mlir.UnitAttr.get()


def _lower_alone(op: Operation, lowering: Callable[[Operation], None]) -> None:
    """Lowers `op` in a function of its own, so that no pass sees the user's other ops."""
    ops, inputs = [op], list[Value]()
    for each in ops:
        for value in inputs_of(each):
            view = ir.defining_op(value)
            if view is not None and view.name in _VIEWS and len(view.operands) == 1:
                ops.append(view)
            elif value not in inputs:
                inputs.append(value)
    module, types = mlir.Module.create(), [each.type for each in op.results]
    function = new_function(module.operation, "alone", [each.type for each in inputs], types)
    block = ir.blocks(function)[0]
    with mlir.InsertionPoint(block):
        clone(reversed(ops), values := dict(zip(inputs, block.arguments, strict=True)))
        mlir.Operation.create("func.return", operands=[values[each] for each in op.results])
    lowering(function)
    *lowered, end = ir.children(function)
    with mlir.InsertionPoint(op):
        clone(lowered, values := dict(zip(block.arguments, inputs, strict=True)))
    for old, new in zip(op.results, end.operands, strict=True):
        old.replace_all_uses_with(values[new])
    op.erase()


def _simplify_vectors(function: Operation) -> None:
    run(function, "lower-vector-multi-reduction{lowering-strategy=inner-reduction}")
    transform(function, _LOWER_PRODUCTS)


def _is_structured(op: Operation) -> bool:
    return op.name.startswith("linalg.") and not op.parent.name.startswith("linalg.")


def _types(function: Operation) -> list[Type]:
    signature = function.attributes["function_type"].value
    inside = (value.type for op in ir.walk(function) for value in op.results)
    return [*signature.inputs, *signature.results, *inside]


def _mark_signatures(module: Operation, functions: list[Operation]) -> bool:
    """Keeps inputs from being written, and numbers the results. Says whether any is a tensor."""
    has_results = False
    for function in functions:
        signature = function.attributes["function_type"].value
        for kind in (*signature.inputs, *signature.results):
            if is_tensor(kind) and not is_static(kind):
                raise IRError(function, f"hardware needs static shapes, but this has a {kind}")
        has_results |= any(map(is_tensor, signature.results))
        for key, kinds in (("arg_attrs", signature.inputs), ("res_attrs", signature.results)):
            marks = _marks(function, key, len(kinds))
            for position, (kind, each) in enumerate(zip(kinds, marks, strict=True)):
                if key == "res_attrs" and isinstance(kind, mlir.ShapedType):
                    each[RESULT] = mlir.IntegerAttr.get(mlir.IntegerType.get_signless(64), position)
                elif is_tensor(kind):
                    each["bufferization.writable"] = mlir.BoolAttr.get(False)
            function.attributes[key] = mlir.ArrayAttr.get([mlir.DictAttr.get(e) for e in marks])
    for call in named(module, "func.call") if has_results else ():
        if any(isinstance(each.type, mlir.MemRefType) for each in call.results):
            message = "a call cannot return a memory beside functions that return tensors"
            raise IRError(call, f"{message}; pass that memory as an argument")
    return has_results


def _unmark(function: Operation) -> None:
    marks = _marks(function, "arg_attrs", 0)
    kept = ({k: v for k, v in each.items() if not k.startswith("bufferization.")} for each in marks)
    if marks:
        function.attributes["arg_attrs"] = mlir.ArrayAttr.get([mlir.DictAttr.get(e) for e in kept])


def _marks(function: Operation, key: str, count: int) -> list[dict[str, Any]]:
    stated = ir.attribute(function, key) or [()] * count
    return [{entry.name: entry.attr for entry in each} for each in stated]


def _lost_directives(module: Operation) -> list[Diagnostic]:
    return [
        Diagnostic.at(op, "warning", f"'{name}' has no effect on '{op.name}'; write that as loops")
        for op in ir.walk(module)
        if op.name.partition(".")[0] in LOWERED_DIALECTS
        for name in ir.attribute_names(op)
        if name.startswith("gaus.")
    ]


def _remove_unused(module: Operation, kind: str, prefix: str = "") -> None:
    readers = (
        op for op in ir.walk(module) if re.search(r"global_(load|store)|get_global", op.name)
    )
    used = {name for op in readers for name in referred_symbols(op)}
    for op in named(module, kind):
        if (name := ir.string(op, "sym_name") or "").startswith(prefix) and name not in used:
            op.erase()
