"""Widths of types, from their text, because a dialect that is not loaded offers nothing else."""

import math
import re
from itertools import accumulate

from gaus_pass.model.errors import ProblemError

_SCALAR = re.compile(r"(?:[su]?i|[bt]?f)(\d+)(?:E\d+M\d+\w*)?")
_COMPOUND = re.compile(r"(?:!hw\.)?([!\w.]+)<(.*)>", re.DOTALL)
_SHAPE = re.compile(r"((?:\d+x)*)(.*)", re.DOTALL)
# As in !allo.Fixed<16, 8> and !hcl.UFixed<16, 8>: all bits, and then those of the fraction.
_FIXED_POINT = re.compile(r"![\w.]*fixed<\s*(\d{1,6})\s*,.*>", re.IGNORECASE)
_STRING = re.compile(r'"(?:[^"\\]|\\.)*"')
_REFERENCES = ("memref", "inout", "!seq.hlmem", "!seq.firmem")
_SHAPED = ("vector", "tensor", "array", "uarray")
UNKNOWN_WIDTH = 1
MAX_NESTING = 100


def width(text: str, index_bits: int) -> int:
    """The bits that it takes to hold a value of a type. A reference to memory takes none."""
    text = _STRING.sub("_", text)
    depths = accumulate(1 if mark == "<" else -1 for mark in re.findall("[<>]", text))
    if max(depths, default=0) > MAX_NESTING:
        raise ProblemError(f"types may be nested at most {MAX_NESTING} deep")
    return _width(text, index_bits)


def _width(text: str, index_bits: int) -> int:
    text = text.strip()
    if scalar := _SCALAR.fullmatch(text):
        return int(scalar[1])
    compound = _COMPOUND.fullmatch(text)
    if compound is None:
        return {"index": index_bits, "none": 0, "!seq.clock": 0}.get(text, UNKNOWN_WIDTH)
    kind, parts = compound[1], members(compound[2])
    if kind in _REFERENCES or kind.endswith(".stream"):
        return 0
    if kind in _SHAPED and parts:
        count, element = _split_shape(parts[0])
        return count * _width(element, index_bits)
    if fixed := _FIXED_POINT.fullmatch(text):
        return int(fixed[1])
    if kind == "enum":
        return max(len(parts) - 1, 1).bit_length()
    if kind in ("struct", "union"):
        fields = [part.partition(":")[2].partition(" offset ")[0] for part in parts]
        widths = [_width(field, index_bits) for field in fields]
        return sum(widths) if kind == "struct" else max(widths, default=0)
    if kind.endswith(".struct"):
        kind = "tuple"
    held = {"tuple": parts, "complex": parts * 2, "typealias": parts[1:]}.get(kind)
    return UNKNOWN_WIDTH if held is None else sum(_width(part, index_bits) for part in held)


def element_width(memref: str, index_bits: int) -> int:
    """The width of one element of a memref type, or 0 for any other type."""
    if not memref.startswith("memref<"):
        return 0
    shaped = members(memref[len("memref<") : -1])[0]
    return width(re.sub(r"^(?:(?:\d+|[?*])x)*", "", shaped), index_bits)


def lane(text: str) -> str:
    """The element type of a vector, whose lanes work side by side; any other type itself."""
    return _split_shape(text[len("vector<") : -1])[1] if text.startswith("vector<") else text


def _split_shape(text: str) -> tuple[int, str]:
    shape, element = _SHAPE.findall(text.strip())[0]
    return math.prod(int(size) for size in shape.split("x")[:-1]), element


def members(text: str) -> list[str]:
    """Splits at the commas that lie in no brackets."""
    found, depth, begin = [], 0, 0
    for mark in re.finditer(rf"{_STRING.pattern}|->|>=|[][<>(){{}},]", text):
        depth += (mark[0] in "<[({") - (mark[0] in ">])}")
        if mark[0] == "," and depth == 0:
            found.append(text[begin : mark.start()])
            begin = mark.end()
    return [*found, text[begin:]] if text.strip() else []
