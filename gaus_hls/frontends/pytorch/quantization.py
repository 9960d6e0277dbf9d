"""Gives a quantized model integer products, and PyTorch's own rounding.

PyTorch states such a model as float ops between pairs of `quantize` and `dequantize`.
"""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.export import ExportedProgram
from torch.fx import Node

aten = torch.ops.aten
_LAYERS = (aten.linear, aten.conv1d, aten.conv2d, aten.conv3d)
_PRODUCTS = (*_LAYERS, aten.matmul, aten.mm, aten.bmm)
_PER_TENSOR = "quantized_decomposed.dequantize_per_tensor.default"
_PER_CHANNEL = "quantized_decomposed.dequantize_per_channel.default"
_MOST_TERMS = 2**31 // 255**2  # of a sum that fits in 32 bits

#: The integers, their scale and their zero point.
Quantized = tuple[Tensor, Tensor | float, Tensor | int | None]


def in_integers(program: ExportedProgram) -> ExportedProgram:
    """Its nodes may call Python, so it must be traced again."""
    if not any(str(node.target) in _FORMULAS for node in program.graph.nodes):
        return program
    program = program.run_decompositions({})  # The user's program stays as it is.
    for node in filter(_is_integer_product, program.graph.nodes):
        operands = (each.args[:3] for each in node.args[:2])
        node.target, node.args = _product, (node.target, *operands, *node.args[2:])
    for node in program.graph.nodes:
        node.target = _FORMULAS.get(str(node.target), node.target)
    program.graph.eliminate_dead_code()
    program.graph_module.recompile()
    return program


def _is_integer_product(node: Any) -> bool:
    if (op := getattr(node.target, "overloadpacket", None)) not in _PRODUCTS:
        return False
    x, weights = node.args[:2]
    # A scale for each output can be applied after the sum.
    is_by_output = op in _LAYERS and str(weights.target) == _PER_CHANNEL and weights.args[3] == 0
    if str(x.target) != _PER_TENSOR or not (is_by_output or str(weights.target) == _PER_TENSOR):
        return False
    terms = math.prod(_value(weights).shape[1:]) if op in _LAYERS else _value(x).shape[-1]
    are_bytes = all(_value(each.args[0]).itemsize == 1 for each in (x, weights))
    return are_bytes and terms <= _MOST_TERMS and _value(node).dtype == torch.float32


def _value(node: Node) -> Tensor:
    return node.meta["val"]


def _product(
    op: Callable[..., Tensor], x: Quantized, weights: Quantized, bias: Any = None, *settings: Any
) -> Tensor:
    """The sum is exact, and is scaled once."""
    # The buffer between two layers then has 16 bits a word, and not 32.
    factors = [_centered(words, zero, 0).short().int() for words, _, zero in (x, weights)]
    sums = op(*factors, None, *settings) if settings else op(*factors)
    rank = weights[0].ndim - 1
    scale = x[1] * _along(weights[1], 0, rank)
    scaled = sums.float() * (scale.float() if isinstance(scale, Tensor) else scale)
    return scaled if bias is None else scaled + _along(bias, 0, rank)


def _along(values: Any, axis: int, rank: int) -> Any:
    """Shapes the value of each channel so that it broadcasts."""
    if not isinstance(values, Tensor):
        return values
    return values.reshape(-1, *[1] * (rank - 1 - axis % rank))


def _centered(words: Tensor, zero: Tensor | int | None, axis: int) -> Tensor:
    zero = zero.int() if isinstance(zero, Tensor) else zero or 0
    return words.int() - _along(zero, axis, words.ndim)


def _quantize(x: Tensor, scale: Any, zero: Any, least: int, most: int, dtype: Any) -> Tensor:
    """torch-mlir would divide by the scale, which rounds some words to another step."""
    return (torch.round(x.float() * (1.0 / scale)) + zero).clamp(least, most).to(dtype)


def _quantize_channels(x: Tensor, scale: Tensor, zero: Tensor, axis: int, *ends: Any) -> Tensor:
    return _quantize(x, _along(scale, axis, x.ndim), _along(zero, axis, x.ndim), *ends)


def _dequantize(x: Tensor, scale: float, zero: int, *_: Any, out_dtype: Any = None) -> Tensor:
    return _dequantize_channels(x, scale, zero, 0, out_dtype=out_dtype)


def _dequantize_channels(
    x: Tensor, scale: Any, zero: Any, axis: int, *_: Any, out_dtype: Any = None
) -> Tensor:
    dtype = out_dtype or torch.float32
    return (_centered(x, zero, axis).to(dtype) * _along(scale, axis, x.ndim)).to(dtype)


def _fake(x: Tensor, scale: float, zero: int, least: int, most: int) -> Tensor:
    """PyTorch's kernel has the scale in f32."""
    return _fake_words(x, x.new_full((), scale, dtype=torch.float32), zero, least, most)


def _fake_channels(x: Tensor, scale: Tensor, zero: Tensor, axis: int, *ends: int) -> Tensor:
    return _fake_words(x, _along(scale, axis, x.ndim), _along(zero, axis, x.ndim), *ends)


def _fake_words(x: Tensor, scale: Tensor, zero: Any, least: int, most: int) -> Tensor:
    return ((_quantize(x, scale, zero, least, most, torch.float32) - zero) * scale).to(x.dtype)


_FORMULAS: dict[str, Callable[..., Tensor]] = {
    _PER_TENSOR: _dequantize,
    _PER_CHANNEL: _dequantize_channels,
    "quantized_decomposed.quantize_per_tensor.default": _quantize,
    "quantized_decomposed.quantize_per_channel.default": _quantize_channels,
    "aten.fake_quantize_per_tensor_affine.default": _fake,
    "aten.fake_quantize_per_channel_affine.default": _fake_channels,
}
