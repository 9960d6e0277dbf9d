"""Decodes constants from the text that MLIR prints for them."""

import re
from collections.abc import Iterator
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from gaus_hls.sim.reference.elements import ElementType
from gaus_pass.mlir import ir
from gaus_pass.mlir.bindings import Operation
from gaus_pass.mlir.ir.diagnostics import IRError

T = TypeVar("T")
DYNAMIC = -(2**63)  # stands for an offset, a size or a stride that an operand gives


def decode(op: Operation, name: str, element: ElementType, count: int = 1) -> NDArray[np.uint8]:
    """The `count` packed words of an attribute that is a number or a `dense<...>`."""
    text = str(op.attributes[name]).rpartition(" : ")[0] or str(op.attributes[name])
    if text.startswith(('dense<"', "dense_resource<")):
        rows = _from_blob(_blob(op, text), element, count)
    elif text.startswith("sparse"):
        raise IRError(op, "a sparse constant cannot be simulated; write it as dense<...>")
    else:
        words = re.findall(r"[-+.\w]+", text.removeprefix("dense"))
        rows = np.array([_word(each, element) for each in words], np.uint8)
    return np.broadcast_to(rows.reshape(-1, element.size), (count, element.size)).copy()


def numbers(op: Operation, name: str) -> list[int]:
    """The entries of an attribute that lists integers."""
    text = str(op.attributes[name])
    if splat := re.fullmatch(r"dense<(-?\d+)> : \w+<(\d+)x.*", text):
        return [int(splat[1])] * int(splat[2])
    text = text.partition("> : ")[0].replace("true", "1").replace("false", "0")
    return [int(each) for each in re.findall(r"-?\b\d+", text)]


def mixed(op: Operation, name: str, operands: Iterator[T]) -> list[T | int]:
    """The entries of such a list, with the next of `operands` for each that is dynamic."""
    return [next(operands) if each == DYNAMIC else each for each in numbers(op, name)]


def _word(text: str, element: ElementType) -> NDArray[np.uint8]:
    if element.precision and not text.startswith("0x"):
        return element.pack(float(text))
    bits = int({"true": "1", "false": "0"}.get(text, text), 0)
    return element._replace(precision=0).pack(np.array(bits, object))


def _blob(op: Operation, text: str) -> bytes:
    if text.startswith('dense<"'):
        return bytes.fromhex(text[len('dense<"0x') : -2])
    *_, module = ir.ancestors(op)
    key = re.escape(text[len("dense_resource<") : -1])
    # A resource's first four bytes are its alignment.
    if found := re.search(rf'\s{key}: "0x\w{{8}}(\w*)"', module.get_asm(assume_verified=True)):
        return bytes.fromhex(found[1])
    raise IRError(op, f"the file does not hold the data of {text}")


def _from_blob(blob: bytes, element: ElementType, count: int) -> NDArray[np.uint8]:
    stored, size = np.frombuffer(blob, np.uint8), -(-element.width // 8)
    if element.width == 1 and len(stored) < count:  # Some versions of MLIR pack eight to a byte.
        stored = np.unpackbits(stored, count=count, bitorder="little")
    return np.pad(stored.reshape(-1, size), ((0, 0), (0, element.size - size)))
