"""Checks that an exported program can be hardware, and imports it into torch-mlir."""

import io
import logging
import operator
import os
import re
import traceback
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stderr, suppress
from functools import partial
from importlib import import_module
from typing import Any

import torch
from torch.export import ExportedProgram
from torch.export.graph_signature import OutputKind
from torch.fx import Node
from torch.fx.experimental.symbolic_shapes import GuardOnDataDependentSymNode
from torch_mlir.extras.fx_importer import FxImporter

from gaus_hls.frontends.linalg.lowering import translated
from gaus_hls.frontends.pytorch.decompositions import decomposed
from gaus_hls.frontends.pytorch.quantization import in_integers
from gaus_pass.mlir.bindings import Context
from gaus_pass.mlir.ir.frontends import Position, SourceMessage, Translation
from gaus_pass.mlir.ir.source import Source
from gaus_pass.model.errors import GausError

_FRAME = re.compile(r'File "([^"]+)", line (\d+),')
_IN_TORCH = re.compile(r"-packages[/\\]torch[/\\]|^<")
_PACKED = re.compile(r"torch\.ao\.nn\..*quantized")
_EVAL = "call .eval() on the model first"
_QUANTIZE = "quantize it statically, with torchao's prepare_pt2e and convert_pt2e"
#: Why hardware cannot have the ops whose names fit.
_REFUSALS = {
    r"^cond$": "torch.cond cannot be built; use torch.where",
    r"logcumsumexp": "torch-mlir's logcumsumexp overflows; write it with cumsum or logsumexp",
    r"choose_qparams|_obs_f": f"this chooses a scale while the model runs; {_QUANTIZE}",
}


def loaded(path: str, data: bytes) -> ExportedProgram:
    with _blaming(f"{path}: this cannot be read as an archive of torch.export.save"):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:  # PyTorch ignores the checksums.
            for member in (each for each in archive.infolist() if each.CRC):
                archive.read(member)
        with suppress(ImportError):  # It registers the ops of quantized models.
            import_module("torch.ao.quantization.fx._decomposed")
        return torch.export.load(io.BytesIO(data))


def exported(model: torch.nn.Module, inputs: Sequence[Any]) -> ExportedProgram:
    name = type(model).__name__
    try:
        with _blaming(f"{name}: torch.export cannot trace this model"):
            return torch.export.export(model, tuple(inputs))
    except GausError as error:
        cause = error.__cause__
        if isinstance(cause, GuardOnDataDependentSymNode):
            place = _users_line("".join(traceback.format_tb(cause.__traceback__)))
            where = f"{place.file}:{place.line}" if place else name
            message = "Python cannot branch on a tensor's value in hardware; use torch.where"
            raise GausError(f"{where}: error: {message}") from cause
        if any(_PACKED.match(type(each).__module__) for each in model.modules()):
            message = "torch.export cannot trace the layers of torch.ao.quantization"
            raise GausError(f"{name}: {message}; {_QUANTIZE}") from cause
        raise


def imported(program: ExportedProgram, name: str, top: str | None) -> Translation:
    """`name` stands for the model in messages. The tensors are the arguments and the results."""
    with _blaming(f"{name}: PyTorch cannot decompose this model"):
        program = decomposed(in_integers(program))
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
        for pattern, message in _REFUSALS.items():
            if node.op == "call_function" and re.search(pattern, str(node.target)):
                yield node, message
        if _is_tensor(node) and node.meta["val"].is_complex():
            yield node, "complex numbers cannot be built; use a real tensor for each part"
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
    if place := _users_line(node.stack_trace or ""):
        return place
    layers = [path for path, _ in node.meta.get("nn_module_stack", {}).values() if path]
    return Position(f"{name}, layer '{layers[-1]}'" if layers else name, 0, 0)


def _users_line(trace: str) -> Position | None:
    own = (os.path.dirname(torch.__file__) + os.sep, __file__)
    for file, line in reversed(_FRAME.findall(trace)):
        if not (_IN_TORCH.search(file) or file.startswith(own)):
            return Position(file, int(line), 0)
    return None


@contextmanager
def _blaming(what: str) -> Iterator[None]:
    """PyTorch raises anything, and prints tracebacks and graphs beside it."""
    level = logging.root.manager.disable
    logging.disable(logging.CRITICAL)
    try:
        with warnings.catch_warnings(action="ignore"), redirect_stderr(io.StringIO()):
            yield
    except Exception as error:
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise GausError(f"{what}: {cause}") from error
    finally:
        logging.disable(level)
