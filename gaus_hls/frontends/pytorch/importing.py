"""Checks that an exported program can be hardware, and imports it into torch-mlir."""

import io
import logging
import operator
import os
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from torch.export import ExportedProgram
from torch.export.graph_signature import OutputKind
from torch.fx import Node
from torch_mlir.extras.fx_importer import FxImporter

from gaus_hls.frontends.linalg.lowering import translated
from gaus_hls.frontends.pytorch.decompositions import decomposed
from gaus_pass.mlir.bindings import Context
from gaus_pass.mlir.ir.frontends import Position, SourceMessage, Translation
from gaus_pass.mlir.ir.source import Source
from gaus_pass.model.errors import GausError

_FRAME = re.compile(r'File "([^"]+)", line (\d+),')
_IN_TORCH = re.compile(r"-packages[/\\]torch[/\\]|^<")
_EVAL = "call .eval() on the model first"


def loaded(path: str, data: bytes) -> ExportedProgram:
    with _blaming(f"{path}: this is no archive of torch.export.save that PyTorch can read"):
        return torch.export.load(io.BytesIO(data))


def exported(model: torch.nn.Module, inputs: Sequence[Any]) -> ExportedProgram:
    with _blaming(f"{type(model).__name__}: torch.export cannot trace this model"):
        return torch.export.export(model, tuple(inputs))


def imported(program: ExportedProgram, name: str, top: str | None) -> Translation:
    """`name` stands for the model in messages. The tensors are the arguments and the results."""
    with _blaming(f"{name}: PyTorch cannot decompose this model"):
        program = decomposed(program)
    for node, message in _obstacles(program):
        return Translation(b"", (SourceMessage("error", message, _position(node, name)),))
    first = next(node for node in program.graph.nodes if node.op != "placeholder")
    for node in list(program.graph.nodes):
        node.stack_trace = 'File "{}", line {},'.format(*_position(node, name))
        if node.op == "output":
            node.args = (tuple(each for each in node.args[0] if _is_tensor(each)),)
        elif node.op == "placeholder" and not _is_tensor(node):  # The trace holds its value.
            program.graph.erase_node(node)
        elif node.op == "placeholder" and node.name not in program.graph_signature.user_inputs:
            # The importer refuses a list that has both weights and other tensors, as in `cat`.
            with program.graph.inserting_before(first):
                copy = program.graph.call_function(torch.ops.aten.clone.default, (node,))
            copy.meta.update(node.meta)
            node.replace_all_uses_with(copy, partial(operator.ne, copy))
    program.state_dict.update(program.constants)  # The importer looks for each buffer there.

    def read(context: Context) -> Any:
        with _blaming(f"{name}: torch-mlir cannot import this model"):
            importer = FxImporter(context=context)
            importer.import_frozen_program(program, func_name=top or "forward")
        return importer.module

    return translated(Source(name, b""), read)


def unsigned_results(program: ExportedProgram) -> list[bool]:
    """MLIR's integers have no sign."""
    results = filter(_is_tensor, program.graph.output_node().args[0])
    return [each.meta["val"].dtype == torch.uint8 for each in results]


def _obstacles(program: ExportedProgram) -> Iterator[tuple[Node, str]]:
    nodes = {node.name: node for node in program.graph.nodes}
    for node in nodes.values():
        if torch.Tag.nondeterministic_seeded in getattr(node.target, "tags", ()):
            yield node, f"this draws random numbers, which hardware cannot; for dropout, {_EVAL}"
        if _is_tensor(node) and not all(isinstance(n, int) for n in node.meta["val"].shape):
            advice = (
                "export without dynamic_shapes" if node.op == "placeholder" else "use torch.where"
            )
            shape = list(node.meta["val"].shape)
            yield (
                node,
                f"hardware needs static shapes, but '{node}' has the shape {shape}; {advice}",
            )
    for each in program.graph_signature.output_specs:
        if each.kind == OutputKind.USER_INPUT_MUTATION:
            yield (
                nodes[each.arg.name],
                f"this writes into the input '{each.target}'; clone it first",
            )
        elif each.kind != OutputKind.USER_OUTPUT:
            message = f"this changes '{each.target}', but weights and buffers become constants"
            yield nodes[each.arg.name], f"{message}; {_EVAL}, or pass the state as an input"
    if not any(map(_is_tensor, program.graph.output_node().args[0])):
        yield program.graph.output_node(), "the model returns no tensor"


def _is_tensor(node: Any) -> bool:
    return isinstance(node, Node) and isinstance(node.meta.get("val"), torch.Tensor)


def _position(node: Node, name: str) -> Position:
    """The user's innermost line, or else the layer's name."""
    for file, line in reversed(_FRAME.findall(node.stack_trace or "")):
        if not (
            _IN_TORCH.search(file) or file.startswith(os.path.dirname(torch.__file__) + os.sep)
        ):
            return Position(file, int(line), 0)
    layers = [path for path, _ in node.meta.get("nn_module_stack", {}).values() if path]
    return Position(f"{name}, layer '{layers[-1]}'" if layers else name, 0, 0)


@contextmanager
def _blaming(what: str) -> Iterator[None]:
    """PyTorch raises anything, and logs tracebacks beside it."""
    level = logging.root.manager.disable
    logging.disable(logging.CRITICAL)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except Exception as error:
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise GausError(f"{what}: {cause}") from error
    finally:
        logging.disable(level)
