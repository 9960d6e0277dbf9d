"""Spells out the ops that torch-mlir cannot lower, or lowers to needlessly costly hardware."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.export import ExportedProgram
from torch.fx import Node
from torch.fx.experimental.proxy_tensor import disable_proxy_modes_tracing
from torch.utils._pytree import tree_leaves, tree_map, tree_map_only
from torch_mlir.extras.fx_decomp_util import get_decomposition_table

aten = torch.ops.aten
_NARROW = (torch.uint8, torch.int8, torch.int16)
_CASTS = (aten._to_copy.default, aten._assert_tensor_metadata.default)
#: PyTorch's own kernel computes these powers so.
_POWERS: dict[float, Callable[[Tensor], Tensor]] = {
    1: torch.clone,
    2: lambda x: x * x,
    3: lambda x: x * x * x,
    0.5: torch.sqrt,
    -0.5: torch.rsqrt,
    -1: torch.reciprocal,
    -2: lambda x: torch.reciprocal(x * x),
}


def decomposed(program: ExportedProgram) -> ExportedProgram:
    program = program.run_decompositions(get_decomposition_table() | _DECOMPOSITIONS)
    if ops := {node.target for node in program.graph.nodes if _is_too_narrow(node)}:
        program = program.run_decompositions({op: partial(_widened, op) for op in ops})
    return program


def _is_too_narrow(node: Node) -> bool:
    """torch-mlir crashes on sums of narrow integers, and may take an unsigned one as signed."""
    types = {getattr(each.meta.get("val"), "dtype", None) for each in node.all_input_nodes}
    if node.target in (aten.mm.default, aten.bmm.default, aten.convolution.default):
        return not types.isdisjoint(_NARROW)
    is_arithmetic = getattr(node.target, "namespace", None) == "aten" and node.target not in _CASTS
    return is_arithmetic and torch.uint8 in types


def _widened(op: Callable[..., Any], *operands: Any, **named: Any) -> Any:
    """Computes in 32 bits, which wrap to the same result."""
    if not any(getattr(each, "dtype", None) in _NARROW for each in tree_leaves(operands)):
        return NotImplemented
    with disable_proxy_modes_tracing():
        narrow = op(*operands, **named)
    wide = tree_map_only(Tensor, lambda x: x.int() if x.dtype in _NARROW else x, operands)
    return tree_map(lambda x, y: x.to(y.dtype), op(*wide, **named), narrow)


def _compared(op: Callable[..., Tensor], x: Tensor, number: float) -> Tensor:
    """PyTorch rounds the number to the tensor's type, whereas torch-mlir would compare in f64."""
    return op(x, x.new_full((), number)) if x.is_floating_point() else NotImplemented


def _converted(x: Tensor, dtype: torch.dtype) -> Tensor:
    """torch-mlir would take a float of 200 as too large for a byte without a sign."""
    return x.int().to(dtype) if x.is_floating_point() and dtype in _NARROW else NotImplemented


def _divided(x: Tensor, divisor: Tensor | float, *, rounding_mode: str | None) -> Tensor:
    """torch-mlir would round down a rounded quotient, and one of integers in f64."""
    if rounding_mode != "floor":
        return NotImplemented
    if torch.result_type(x, divisor).is_floating_point:
        is_zero = torch.zeros_like(x) == divisor
        return torch.round(torch.where(is_zero, x, x - x % divisor) / divisor)
    if isinstance(divisor, int) and divisor > 0 and divisor.bit_count() == 1:
        return x >> divisor.bit_length() - 1
    quotient = torch.div(x, divisor, rounding_mode="trunc")
    is_too_high = (quotient * divisor != x) & ((x < 0) ^ (torch.zeros_like(x) > divisor))
    return quotient - is_too_high.to(quotient.dtype)


def _fmod(x: Tensor, divisor: Tensor | float) -> Tensor:
    """torch-mlir would subtract a rounded product."""
    if not torch.result_type(x, divisor).is_floating_point:
        return NotImplemented
    rest = x.abs() % (divisor.abs() if isinstance(divisor, Tensor) else abs(divisor))
    return torch.where(x < 0, -rest, rest)


def _clamped(x: Tensor, min: float | None = None, max: float | None = None) -> Tensor:
    """torch-mlir would lose a NaN, here and in `_extreme`."""
    if not x.is_floating_point():
        return NotImplemented
    x = x if min is None else torch.where(x < min, min, x)
    return x if max is None else torch.where(x > max, max, x)


def _extreme(wins: Callable[..., Tensor], x: Tensor, y: Tensor) -> Tensor:
    return torch.where(wins(x, y) | (x != x), x, y) if x.is_floating_point() else NotImplemented


def _best(
    extreme: Callable[..., Tensor], x: Tensor, dim: int | None = None, keepdim: bool = False
) -> tuple[Tensor, Tensor]:
    """The extreme and its first place. torch-mlir would pass over a NaN, which PyTorch chooses."""
    value = extreme(x, () if dim is None else dim, keepdim=True)
    place = ((x == value) | (x != x)).int().argmax(dim, keepdim)
    return value.reshape(place.shape), place


def _on_floats(function: Callable[..., Any], x: Tensor, *given: Any, **named: Any) -> Any:
    return function(x, *given, **named) if x.is_floating_point() else NotImplemented


def _padded(x: Tensor, amounts: Sequence[int], value: float = 0) -> Tensor:
    """A negative amount crops, which `tensor.pad` cannot."""
    if min(amounts, default=0) >= 0:
        return NotImplemented
    x = aten.constant_pad_nd(x, [max(each, 0) for each in amounts], value)
    for axis, (before, after) in enumerate(zip(amounts[::2], amounts[1::2], strict=True), 1):
        x = aten.slice(x, -axis, max(-before, 0), x.shape[-axis] + min(after, 0))
    return x.clone()


def _pooled(op: Callable[..., Any], x: Tensor, *settings: Any) -> Any:
    """torch-mlir needs a batch."""
    if x.ndim != 3:
        return NotImplemented
    return tree_map(lambda each: each[0], op(x[None], *settings))


def _gelu(x: Tensor, *, approximate: str = "none") -> Tensor:
    """torch-mlir's constant for this form is wrong in its fourth digit."""
    if approximate != "tanh":
        return NotImplemented
    return 0.5 * x * (1 + torch.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * (x * x * x))))


def _norm(
    x: Tensor, order: float = 2, dim: Any = None, keepdim: bool = False, *, dtype: Any = None
) -> Tensor:
    """torch-mlir would build two general powers."""
    if order not in (1, 2) or dtype or x.dtype not in (torch.float32, torch.float64):
        return NotImplemented
    return x.abs().sum(dim, keepdim) if order == 1 else (x * x).sum(dim, keepdim).sqrt()


def _put(x: Tensor, indices: Sequence[Any], values: Tensor, accumulate: bool = False) -> Tensor:
    """For `x[mask] = value`, torch-mlir would list the places, in a memory of unknown size."""
    *skipped, mask = indices
    if any(each is not None for each in skipped) or getattr(mask, "dtype", None) != torch.bool:
        return NotImplemented
    if values.ndim > (rest := x.ndim - len(skipped) - mask.ndim):
        return NotImplemented
    chosen = mask.reshape(*mask.shape, *[1] * rest)
    return torch.where(chosen, x + values if accumulate else values, x)


def _scattered(op: Callable[..., Tensor], x: Tensor, dim: int, *rest: Any, **named: Any) -> Tensor:
    """torch-mlir crashes on a dimension that is counted from the end."""
    return op(x, dim % max(x.ndim, 1), *rest, **named) if dim < 0 else NotImplemented


def _absolute(x: Tensor) -> Tensor:
    is_signed_integer = x.dtype.is_signed and not (x.is_floating_point() or x.is_complex())
    return torch.maximum(x, -x) if is_signed_integer else NotImplemented


def _safe_softmax(x: Tensor, dim: int, dtype: torch.dtype | None = None) -> Tensor:
    """A row that is all masked gives zeros. Its maximum tells that without another pass."""
    x = x.to(dtype or x.dtype)
    greatest = x.amax(dim, keepdim=True)
    powers = torch.exp(x - greatest)
    return torch.where(greatest == -torch.inf, 0, powers / powers.sum(dim, keepdim=True))


def _power(base: Tensor, exponent: float) -> Tensor:
    if exponent in _POWERS and torch.result_type(base, exponent) == base.dtype:
        return _POWERS[exponent](base)
    return NotImplemented


def _variance_and_mean(
    x: Tensor,
    dim: Sequence[int] | None = None,
    *,
    correction: float | None = None,
    keepdim: bool = False,
) -> tuple[Tensor, Tensor]:
    """torch-mlir would compute them in f64."""
    axes, wide = list(dim or range(x.ndim)), x.to(torch.promote_types(x.dtype, torch.float32))
    mean = wide.mean(axes, keepdim=True)
    centered, count = wide - mean, x.numel() // max(mean.numel(), 1)
    freedom = max(count - (1 if correction is None else correction), 0)
    variance = (centered * centered).sum(axes, keepdim=keepdim) / freedom
    return variance.to(x.dtype), mean.reshape(variance.shape).to(x.dtype)


_DECOMPOSITIONS: dict[Any, Callable[..., Any]] = {
    aten._safe_softmax.default: _safe_softmax,
    aten.abs.default: _absolute,
    aten.constant_pad_nd.default: _padded,
    aten.div.Scalar_mode: _divided,
    aten.div.Tensor_mode: _divided,
    torch.ops.prims.convert_element_type.default: _converted,
    aten.argmax.default: partial(_on_floats, lambda *a, **k: _best(torch.amax, *a, **k)[1]),
    aten.argmin.default: partial(_on_floats, lambda *a, **k: _best(torch.amin, *a, **k)[1]),
    aten.clamp.default: _clamped,
    aten.maximum.default: partial(_extreme, torch.gt),
    aten.minimum.default: partial(_extreme, torch.lt),
    aten.fmod.Scalar: _fmod,
    aten.fmod.Tensor: _fmod,
    aten.gelu.default: _gelu,
    aten.index_put.default: _put,
    aten._int_mm.default: lambda x, y: x.int() @ y.int(),
    aten.linalg_vector_norm.default: _norm,
    aten.pow.Tensor_Scalar: _power,
    aten.var.correction: lambda *given, **named: _variance_and_mean(*given, **named)[0],
    aten.var_mean.correction: _variance_and_mean,
    **{
        op: partial(_pooled, op)
        for op in (aten.avg_pool2d.default, aten.max_pool2d_with_indices.default)
    },
    **{op: partial(_scattered, op) for op in (aten.scatter_add.default, aten.scatter_reduce.two)},
    **{
        op.Scalar: partial(_compared, op.Tensor)
        for op in (aten.eq, aten.ne, aten.lt, aten.le, aten.gt, aten.ge)
    },
}
