"""What the kernels share. They take `System` and `State` too, with tensors in place of arrays."""

from typing import NamedTuple

import triton.language as tl
from torch import Tensor

from gaus_pass.solver.relax.tensor import FIXED_POINT

ONE = tl.constexpr(FIXED_POINT)
# A program takes this many variables, edges, events or samples.
BLOCK = tl.constexpr(512)
# A program that walks through a whole row, or a whole graph, takes this many at a time.
STRIDE = tl.constexpr(1024)
# How each kind is launched. Fusion is named because Triton's default changes between releases.
BLOCKWISE = {"num_warps": 4, "enable_fp_fusion": True}
WALKING = {"num_warps": 8, "enable_fp_fusion": True}


class Round(NamedTuple):
    """The fields of `system.ROUND`, each by member."""

    spacing: Tensor
    step: Tensor
    peak_integral: Tensor
    peak_proportional: Tensor
    limit_integral: Tensor
    limit_proportional: Tensor
    threshold: Tensor


class Sizes(NamedTuple):
    variables: int
    edges: int
    events: int
    rows: int
    samples: int  # the room for G in each row


class Scratch(NamedTuple):
    """By member. The kernel that reads a fixed-point sum leaves it at zero."""

    changes: Tensor  # of the load, by row and cell, in fixed point
    load: Tensor  # by row and cell
    total: Tensor  # by row: the sum of a peak's weights
    typical: Tensor  # by row: its part of `scale`
    scale: Tensor  # the size of a typical gradient
    through: Tensor  # by row and cell: the sum of the prices up to and including it
    smoothed: Tensor  # G, by row and sample
    gradient: Tensor  # by variable, without the slope, in fixed point
