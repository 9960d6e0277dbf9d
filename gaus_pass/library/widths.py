"""Widths of types, from their text, because a dialect that is not loaded offers nothing else."""

import math
import re
from itertools import accumulate

from gaus_pass.model.errors import ProblemError

_SCALAR = re.compile(r"(?:[su]?i|[bt]?f)(\d+)(?:E\d+M\d+\w*)?")
_COMPOUND = re.compile(r"(?:!hw\.)?([!\w.]+)<(.*)>", re.DOTALL)
_SHAPE = re.compile(r"((?:\d+x)*)(.*)", re.DOTALL)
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
    kind, members = compound[1], _members(compound[2])
    if kind in _REFERENCES:
        return 0
    if kind in _SHAPED and members:
        count, element = _split_shape(members[0])
        return count * _width(element, index_bits)
    if kind == "enum":
        return max(len(members) - 1, 1).bit_length()
    if kind in ("struct", "union"):
        fields = [member.partition(":")[2].partition(" offset ")[0] for member in members]
        widths = [_width(field, index_bits) for field in fields]
        return sum(widths) if kind == "struct" else max(widths, default=0)
    if kind in ("tuple", "complex", "typealias"):
        parts = {"tuple": members, "complex": members * 2, "typealias": members[1:]}[kind]
        return sum(_width(part, index_bits) for part in parts)
    return UNKNOWN_WIDTH


def lane(text: str) -> str:
    """The element type of a vector, whose lanes work side by side; any other type itself."""
    return _split_shape(text[len("vector<") : -1])[1] if text.startswith("vector<") else text


def _split_shape(text: str) -> tuple[int, str]:
    shape, element = _SHAPE.findall(text.strip())[0]
    return math.prod(int(size) for size in shape.split("x")[:-1]), element


def _members(text: str) -> list[str]:
    """Splits at the commas that lie in no angle brackets."""
    members, depth, begin = [], 0, 0
    for mark in re.finditer(r"[<>,]", text):
        depth += {"<": 1, ">": -1, ",": 0}[mark[0]]
        if mark[0] == "," and depth == 0:
            members.append(text[begin : mark.start()])
            begin = mark.end()
    return [*members, text[begin:]] if text.strip() else []
