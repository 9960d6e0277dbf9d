"""The types of the kernel IR. A type is its text, as MLIR prints it."""

import math
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from gaus_pass.library.widths import members
from gaus_pass.mlir import ir

INDEX = "index"
#: An index has the results of this many bits, whatever its ports have.
INDEX_WIDTH = 64
FLOATS = frozenset({"bf16", "f16", "f32", "f64"})

_SHAPED = re.compile(r"\w+<((?:(?:\d+|[?*])x)*)(.*)>", re.DOTALL)
_MEMORY_SPACE = re.compile(r"#[\w.]*(mem|space)", re.IGNORECASE)


@lru_cache(maxsize=1024)
def width_of(type_: str) -> int | None:
    """The bits of a signless integer or an index."""
    is_integer = type_[0] == "i" and type_[1:].isdecimal()
    return INDEX_WIDTH if type_ == INDEX else int(type_[1:]) or None if is_integer else None


def signed(number: int, width: int) -> int:
    """What is left of `number` in so many bits."""
    return (number + (1 << width - 1)) % (1 << width) - (1 << width - 1)


def signed_width(low: int, high: int) -> int:
    return max(~low, high, 0).bit_length() + 1


def width_for(low: int, high: int) -> int:
    """The bits of a number in that range. It has a sign only if it can be negative."""
    return max(high.bit_length(), 1) if low >= 0 else signed_width(low, high)


def row_major(shape: Sequence[int]) -> list[int]:
    return [math.prod(shape[dim + 1 :]) for dim in range(len(shape))]


class ShapedType(NamedTuple):
    """The parts of a memref or a tensor. A size of None is dynamic, as all are without a rank."""

    shape: tuple[int | None, ...]
    element: str
    #: These two are spelled as in the user's file.
    layout: str
    space: str
    is_ranked: bool

    @staticmethod
    @lru_cache(maxsize=4096)
    def of(type_: str) -> "ShapedType":
        if not (found := _SHAPED.fullmatch(type_)):
            return ShapedType((), type_, "", "", True)
        shape = tuple(int(size) if size.isdecimal() else None for size in found[1].split("x")[:-1])
        rest = [part.strip() for part in members(ir.type_text(found[2]))[1:]]
        # A lone attribute of another dialect may be either, and only its name can tell.
        if len(rest) == 1 and (
            _MEMORY_SPACE.match(rest[0]) or not rest[0].startswith(("affine_map", "strided", "#"))
        ):
            rest.insert(0, "")
        layout, space, *_ = *rest, "", ""
        return ShapedType(shape, members(found[2])[0], layout, space, found[1] != "*x")

    @property
    def sizes(self) -> list[int]:
        """Its shape, with 0 for a dynamic size."""
        return [each or 0 for each in self.shape]

    @property
    def strides(self) -> list[int | None]:
        """Those that a strided layout states, or else those of row-major order."""
        if found := re.match(r"strided<\[(.*?)\]", self.layout):
            return [None if "?" in each else int(each) for each in members(found[1])]
        inner = (self.shape[dim + 1 :] for dim in range(len(self.shape)))
        return [None if None in sizes else math.prod(filter(None, sizes)) for sizes in inner]


class StreamType(NamedTuple):
    """FIFOs of `depth` words. The first subscripts of an access choose among `shape` of them."""

    depth: int
    shape: tuple[int, ...] = ()
