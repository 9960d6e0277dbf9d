"""Stand-ins for what a frontend prints and CIRCT's parser refuses, and the way back from them.

| The user's spelling                | Its stand-in                                   |
| ---------------------------------- | ---------------------------------------------- |
| `memref<8xi32, #a.layout, #a.mem>` | `memref<8xi32, {gaus.foreign = [#a.layout, #a.mem]}>` |
| `!a.fixed<16>` as an element type  | `ui16000000`, an integer of an unheard-of width |
| `{alignment = 64}` on an op        | `{alignment$foreign = 64}`                     |

A stand-in for a memref is a memref of the same shape, with the same layout if that is built in.
"""

import re
from collections.abc import Collection, Iterator
from typing import AnyStr

from gaus_pass.mlir.ir.syntax import COMMENT, STRING, Edit, edited, end_of_body, members

_WRAPPER_OPEN, _WRAPPER_CLOSE = b"{gaus.foreign = [", b"]}"
_KEY_SUFFIX = b"$foreign"
_FIRST_ELEMENT_WIDTH = 16_000_000  # MLIR allows integers of up to 16,777,215 bits.
_ELEMENT = re.compile(rb"ui16\d{6}\b")
_NAME = rb"[A-Za-z_][\w$.-]*"
_SKIPPED = rb"%b|%b" % (STRING, COMMENT)
_TYPE_OR_ATTRIBUTE = re.compile(
    rb"%b|(?P<shaped>memref|vector)\s*(?=<)|(?P<name>[!#]%b)" % (_SKIPPED, _NAME)
)
_ALIAS = re.compile(rb"(?m)^[ \t]*([!#]%b)\s*=\s*([!#]?%b)?" % (_NAME, _NAME))
_ALIAS_USE = re.compile(rb"%b|[!#]%b(?![<\w$.-])" % (STRING, _NAME))
_SHAPE = re.compile(rb"(?:\s*(?:\d+|\[\d+\]|[?*])\s*x)*\s*")

# Like MLIR's own table of types, these two only grow, and serve every context of the process.
_element_stand_ins: dict[bytes, bytes] = {}
_element_spellings: dict[bytes, bytes] = {}


def user_spelling(printed: AnyStr) -> AnyStr:
    """Printed IR, or a message about it, with the user's own text in place of each stand-in."""
    if isinstance(printed, str):
        if "foreign" not in printed and "ui16" not in printed:
            return printed
        return user_spelling(printed.encode(errors="surrogatepass")).decode(errors="surrogatepass")
    edits = []
    for match in re.finditer(re.escape(_WRAPPER_OPEN), printed):
        if parts := members(printed, match.start()):
            end = parts[-1].stop + 1
            edits += [Edit(*match.span(), b""), Edit(end - len(_WRAPPER_CLOSE), end, b"")]
    text = edited(printed, sorted(edits)).replace(_KEY_SUFFIX, b"")
    return _ELEMENT.sub(lambda match: _element_spellings.get(match[0], match[0]), text)


def has_stand_ins(printed: bytes) -> bool:
    return user_spelling(printed) != printed


def type_stand_ins(text: bytes) -> list[Edit]:
    """The edits that make every memref and vector type of `text` acceptable with no dialect."""
    aliases = _aliases(text)
    edits: list[Edit] = []
    elements: set[bytes] = set()
    uses: list[tuple[int, int]] = []
    position = 0
    while match := _TYPE_OR_ATTRIBUTE.search(text, position):
        position = match.end()
        if match["shaped"] and (parts := members(text, position)):
            element = _SHAPE.sub(b"", text[parts[0]], count=1).strip()
            elements.add(_expand(element, aliases))
            edits += _wrap_foreign_attributes(text, parts[1:], aliases)
        elif match["name"]:
            position = end_of_body(text, position)
            uses.append((match.start(), position))
    # A loaded value has the element's type, so that type gets its stand-in wherever it is used.
    for begin, end in uses:
        spelled = text[begin:end]
        if spelled.startswith(b"!") and spelled not in aliases:
            expanded = _expand(spelled, aliases)
            if expanded in elements and re.search(rb"[.<]", spelled):
                edits.append(Edit(begin, end, _element(expanded) + b"\n" * spelled.count(b"\n")))
    return edits


def key_stand_ins(text: bytes, refused: Collection[tuple[str, str]]) -> Iterator[Edit]:
    """Renames each attribute in `refused`, given as (op, attribute), in the braces of such ops.

    Up to MLIR 22, ops printed some of their own attributes in braces, where CIRCT's MLIR accepts
    only attributes that mean nothing to the op.
    """
    for op, key in refused:
        name = re.escape(op.encode()).replace(rb"func\.", rb"(?:func\.)?")
        pattern = rb"%b|(?P<op>(?<![\w$.@%%])%b(?![\w$.]))" % (_SKIPPED, name)
        entry = re.compile(rb"\s*%b(?![\w$.])" % re.escape(key.encode()))
        for match in re.finditer(pattern, text):
            if match["op"] and (brace := _NEXT_BRACE.match(text, match.end())):
                for part in members(text, brace.end() - 1):
                    if found := entry.match(text, part.start):
                        yield Edit(found.end(), found.end(), _KEY_SUFFIX)


# The first brace after an op's name, unless its type or the next op comes first.
_NEXT_BRACE = re.compile(rb'(?:%b|[^{}"\n]|\n(?=\s*\{))*+\{' % STRING)


def _wrap_foreign_attributes(
    text: bytes, attributes: list[slice], aliases: dict[bytes, bytes]
) -> Iterator[Edit]:
    """Moves a foreign layout or memory space, and what follows it, into a built-in memory space."""
    for part in attributes:
        if _expand(text[part].strip(), aliases).startswith(b"#"):
            begin = part.stop - len(text[part].lstrip())
            yield Edit(begin, begin, _WRAPPER_OPEN)
            yield Edit(attributes[-1].stop, attributes[-1].stop, _WRAPPER_CLOSE)
            return


def _aliases(text: bytes) -> dict[bytes, bytes]:
    """What each `!name = ...` and `#name = ...` stands for, in terms of no other alias."""
    found: dict[bytes, bytes] = {}
    for match in _ALIAS.finditer(text):
        if match[2]:
            end = end_of_body(text, match.end())
        else:
            end = text.find(b"\n", match.end()) % (len(text) + 1)
        value = _expand(text[match.end() - len(match[2] or b"") : end], found)
        found[match[1]] = value[:_LONGEST_ALIAS]
    return found


_LONGEST_ALIAS = 2**16  # Aliases of aliases can double in length with each line.


def _expand(text: bytes, aliases: dict[bytes, bytes]) -> bytes:
    return _ALIAS_USE.sub(lambda use: aliases.get(use[0], use[0]), text) if aliases else text


def _element(spelled: bytes) -> bytes:
    if spelled not in _element_stand_ins:
        stand_in = b"ui%d" % (_FIRST_ELEMENT_WIDTH + len(_element_stand_ins))
        _element_stand_ins[spelled], _element_spellings[stand_in] = stand_in, spelled
    return _element_stand_ins[spelled]
