"""The types of words and the shapes that hold them, read from their text."""

import re
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gaus_pass.mlir import ir
from gaus_pass.mlir.bindings import Operation, Type
from gaus_pass.mlir.ir.diagnostics import IRError

MAX_WIDTH = 1024
_SHAPED = re.compile(r"(?:memref|tensor|vector)<((?:(?:\d+|\?)x)*)([^,>]*)")


class ElementType(NamedTuple):
    """`precision` is the bits of a float's significand, and 0 for an integer."""

    name: str
    width: int
    precision: int = 0

    @property
    def size(self) -> int:
        """The bytes that a word takes in memory."""
        whole = 8 if self.name == "index" else -(-self.width // 8)
        return 1 << (whole - 1).bit_length() if whole <= 8 else -(-whole // 8) * 8

    @property
    def dtype(self) -> np.dtype[Any]:
        """The narrowest that holds every word: float32 for bf16, Python's ints past 64 bits."""
        if self.precision:
            return np.dtype("f4" if self.name == "bf16" else f"f{self.size}")
        if self.width == 1 or self.width > 64:
            return np.dtype(bool if self.width == 1 else object)
        return np.dtype(f"{'u' if self.name[0] == 'u' else 'i'}{self.size}")

    def pack(self, words: Any) -> NDArray[np.uint8]:
        """A row of little-endian bytes for each word. Floats round, and integers wrap."""
        words, mask = np.ravel(words), (1 << self.width) - 1
        if self.precision:
            with np.errstate(all="ignore"):
                bits = words.astype(self.dtype)
            if self.name == "bf16":
                wide = bits.view(np.uint32)
                rounded = np.where(np.isnan(bits), wide | 1 << 22, wide + 0x7FFF + (wide >> 16 & 1))
                bits = (np.where(wide & 0xFFFF, rounded, wide) >> 16).astype(np.uint16)
        elif self.width > 64 or words.dtype == object:
            joined = b"".join((int(each) & mask).to_bytes(self.size, "little") for each in words)
            bits = np.frombuffer(bytearray(joined), np.uint8)
        else:
            bits = (words.astype(np.uint64) & mask).astype(f"u{self.size}")
        return bits.view(np.uint8).reshape(-1, self.size)

    def unpack(self, rows: NDArray[np.uint8]) -> NDArray[Any]:
        """The words that `pack` gave these rows for."""
        sign = 0 if self.name[0] == "u" else 1 << self.width - 1
        if self.width > 64:
            numbers = (int.from_bytes(row.tobytes(), "little") for row in rows)
            return np.array([(each ^ sign) - sign for each in numbers], object)
        bits = rows.copy().view(f"u{self.size}").ravel()
        if self.precision:
            return (bits.astype(np.uint32) << 16 if self.name == "bf16" else bits).view(self.dtype)
        return ((bits ^ sign) - sign).astype(self.dtype)


_NAMED = {"f16": (16, 11), "bf16": (16, 8), "f32": (32, 24), "f64": (64, 53), "index": (64, 0)}


def element_named(op: Operation, name: str) -> ElementType:
    if name in _NAMED:
        return ElementType(name, *_NAMED[name])
    if (found := re.fullmatch(r"[su]?i(\d+)", name)) and 0 < int(found[1]) <= MAX_WIDTH:
        return ElementType(name, int(found[1]))
    raise IRError(op, f"the type '{name}' cannot be simulated")


def is_reference(kind: Type) -> bool:
    """Whether values of this type stand for a memory or for streams."""
    return bool(re.match(r"memref<|!|tensor<(\d+x)*!", str(kind)))


def shape_of(kind: Type) -> tuple[int | None, ...]:
    """A size of None is dynamic."""
    found = _SHAPED.match(str(kind))
    return tuple(None if n == "?" else int(n) for n in found[1].split("x")[:-1]) if found else ()


def element_of(op: Operation, kind: Type) -> ElementType:
    """The type of a scalar, or of the words of a memory or a stream."""
    text = ir.type_text(kind)
    if is_reference(kind) or text.startswith("vector<"):
        found = re.search(r"\.stream<\s*([^,>]*)()", text)
        shaped = _SHAPED.match(text)
        text = found[1].strip() if found else shaped[2] if shaped else text
    return element_named(op, text)
