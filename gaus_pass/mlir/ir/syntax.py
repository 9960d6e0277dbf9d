"""Just enough of MLIR's syntax to find types and attributes in text that does not parse."""

import re
from collections.abc import Iterable
from typing import NamedTuple

STRING = rb'"(?:[^"\\\n]|\\.)*"'
COMMENT = rb"//[^\n]*"
_PUNCTUATION = re.compile(rb"%b|%b|->|[<>]=|[][(){}<>,]" % (STRING, COMMENT))
_OPENING, _CLOSING = (b"<", b"(", b"[", b"{"), (b">", b")", b"]", b"}")


class Edit(NamedTuple):
    """Puts `text` in place of the bytes from `begin` up to `end`."""

    begin: int
    end: int
    text: bytes


def members(text: bytes, opening: int) -> list[slice]:
    """The parts, between commas, of the bracket at `opening`. Empty if it is never closed."""
    found, depth, begin = [], 0, opening + 1
    for mark in _PUNCTUATION.finditer(text, opening):
        depth += (mark[0] in _OPENING) - (mark[0] in _CLOSING)
        if depth == 0 or (depth == 1 and mark[0] == b","):
            found.append(slice(begin, mark.start()))
            begin = mark.end()
        if depth == 0:
            return found
    return []


def end_of_body(text: bytes, position: int) -> int:
    """The position after the `<...>` that begins at `position`, or `position` if none does."""
    if text[position : position + 1] != b"<":
        return position
    parts = members(text, position)
    return parts[-1].stop + 1 if parts else len(text)


def edited(text: bytes, edits: Iterable[Edit]) -> bytes:
    """`text` after `edits`, which are sorted and do not overlap."""
    pieces: list[bytes]
    pieces, done = [], 0
    for edit in edits:
        pieces += (text[done : edit.begin], edit.text)
        done = edit.end
    return b"".join((*pieces, text[done:]))


def unedited_offset(offset: int, edits: Iterable[Edit]) -> int:
    """Where the byte at `offset` of the edited text was before `edits`."""
    for edit in edits:
        if offset < edit.begin + len(edit.text):
            return min(offset, edit.begin)
        offset -= len(edit.text) - (edit.end - edit.begin)
    return offset


def unescape(text: str) -> bytes:
    """The bytes that the inside of an MLIR string literal stands for."""

    def byte(match: re.Match[bytes]) -> bytes:
        if len(match[1]) == 2:
            return bytes.fromhex(match[1].decode())
        return {b"n": b"\n", b"t": b"\t"}.get(match[1], match[1])

    return re.sub(rb"\\([0-9a-fA-F]{2}|.)", byte, text.encode())
