"""The `#ssp.*` attributes. The bindings have no classes for them, so they are read as text."""

import re
import struct
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from gaus_pass.mlir import IRError, ir
from gaus_pass.mlir.bindings import Attribute, Operation
from gaus_pass.mlir.ir.syntax import unescape

PROPERTIES = "sspProperties"
Symbol = tuple[str, ...]

_NAME = r'(?:"(?:[^"\\]|\\.)*"|[\w$.-]+)'
_SYMBOL = rf"@{_NAME}(?:::@{_NAME})*"
_PROPERTY = re.compile(r"#ssp\.(\w+)<\s*(.*?)\s*>", re.DOTALL)
# Our bindings name the source as a string, and the plugin's host may name it as @symbol.
_DEPENDENCE = re.compile(
    rf"#ssp\.dependence<\s*(\d{{1,10}})\s*(?:,\s*@?({_NAME})\s*(?::\s*none\s*)?)?(?::\s*\[(.*)\]\s*)?>",
    re.DOTALL,
)
_DISTANCE = re.compile(r"#ssp\.dist<\s*(.*?)\s*>")


class Properties:
    """The `sspProperties` of `op`, by mnemonic. As in CIRCT, the last of a kind counts."""

    def __init__(self, op: Operation) -> None:
        self._op = op
        matches = (_PROPERTY.fullmatch(str(each)) for each in _elements(op, PROPERTIES))
        self._bodies = {match[1]: match[2] for match in matches if match}

    def integer(self, mnemonic: str) -> int | None:
        """The value of a property such as `latency<2>`."""
        body = self._bodies.get(mnemonic)
        return None if body is None else _unsigned(self._op, mnemonic, body)

    def real(self, mnemonic: str) -> float | None:
        """The value of a property such as `z<1.5 : f32>`, as the f32 that CIRCT computes with."""
        if (body := self._bodies.get(mnemonic)) is None:
            return None
        digits, _, kind = (part.strip() for part in body.partition(":"))
        try:
            if digits.startswith("0x"):
                [value] = struct.unpack(">f" if kind == "f32" else ">d", bytes.fromhex(digits[2:]))
            else:
                value = float(digits)
            return struct.unpack("<f", struct.pack("<f", value))[0]
        except (ValueError, OverflowError, struct.error):
            raise IRError(self._op, f"'{mnemonic}' must be an f32 number, not {body}") from None

    def symbols(self, mnemonic: str) -> tuple[Symbol, ...]:
        """The references in `opr<@A>` or `rsrcs<[@R, @Library::@S]>`."""
        body = self._bodies.get(mnemonic, "")
        if (references := _references(body)) is None:
            raise IRError(self._op, f"'{mnemonic}' must hold symbol references, not {body}")
        return references


class DependenceEntry(NamedTuple):
    """An entry of `dependences`: on an operand, or auxiliary if `source` names an operation."""

    operand: int
    source: str | None
    distance: int


def dependences(op: Operation) -> list[DependenceEntry]:
    """The dependences of `op` that are auxiliary or have properties."""
    found = []
    for text in map(str, _elements(op, "dependences")):
        if not (match := _DEPENDENCE.fullmatch(text)):
            raise IRError(op, f"expected #ssp.dependence<...>, not {text}")
        operand, source, properties = match.groups()
        distance = _unsigned(op, "dist", ["0", *_DISTANCE.findall(properties or "")][-1])
        found.append(DependenceEntry(int(operand), source and _decode(source), distance))
    return found


def properties_without(op: Operation, mnemonics: Iterable[str]) -> list[Attribute]:
    """The properties of `op`, less those of the given kinds."""
    prefixes = tuple(f"#ssp.{mnemonic}<" for mnemonic in mnemonics)
    return [each for each in _elements(op, PROPERTIES) if not str(each).startswith(prefixes)]


def _elements(op: Operation, name: str) -> Iterable[Attribute]:
    array = ir.attribute(op, name)
    if array is None:
        return ()
    if type(array).__name__ != "ArrayAttr":
        raise IRError(op, f"'{name}' must be an array, not {array}")
    return array


def _unsigned(op: Operation, mnemonic: str, digits: str) -> int:
    if not re.fullmatch("[0-9]{1,10}", digits):
        raise IRError(op, f"'{mnemonic}' must be an unsigned 32-bit integer, not {digits}")
    return int(digits)


def _decode(name: str) -> str:
    return unescape(name[1:-1]).decode(errors="replace") if name.startswith('"') else name


@lru_cache(maxsize=1024)
def _references(text: str) -> tuple[Symbol, ...] | None:
    if re.sub(_SYMBOL, "", text).strip("[], \t\n"):
        return None
    references = re.findall(_SYMBOL, text)
    return tuple(tuple(map(_decode, re.findall(f"@({_NAME})", each))) for each in references)
