"""Reads the top function's arguments and results from the text of a kernel."""

import re
from typing import NamedTuple

_OPENING, _CLOSING = "([{<", ")]}>"


class Type(NamedTuple):
    """A scalar has no shape. A dynamic size is None."""

    text: str
    element: str
    shape: tuple | None = None
    is_stream: bool = False
    partitions: tuple = ()  # of (dim, kind, factor)


class Signature(NamedTuple):
    name: str
    arguments: list
    results: list
    is_pipelined: bool
    #: For each argument, the one that native code is passed in its place.
    passed: tuple = ()

    @property
    def memories(self):
        """By position, streams included."""
        return {n: each for n, each in enumerate(self.arguments) if each.shape is not None}

    @property
    def scalars(self):
        return {n: each for n, each in enumerate(self.arguments) if each.shape is None}


def signature_of(text, top=None):
    """By default that of the last function with a body that no other calls."""
    text = re.sub(r"//.*", "", text)
    called, found = set(re.findall(r"call @([\w$.]+)", text)), None
    for head in re.finditer(r"func\.func (?:\w+ )?@([\w$.]+)\(", text):
        arguments, rest = _bracketed(text[head.end() - 1 :])
        results, attributes = [], []
        if rest.startswith("->"):
            rest = rest[2:].lstrip()
            if rest.startswith("("):
                results, rest = _bracketed(rest)
            else:
                results = [re.match(r"\w+(<.*?>+)?", rest)[0]]
                rest = rest[len(results[0]) :].lstrip()
        if rest.startswith("attributes"):
            attributes, rest = _bracketed(rest.removeprefix("attributes").lstrip())
        if rest.startswith("{") and (head[1] == top if top else head[1] not in called):
            is_pipelined = any(each.startswith("gaus.target_ii") for each in attributes)
            found = head[1], arguments, results, is_pipelined
    name, arguments, results, is_pipelined = found
    arguments = [_type(each.partition(":")[2].strip()) for each in arguments]
    return Signature(name, arguments, list(map(_type, results)), is_pipelined)


def _bracketed(text):
    """The items between the bracket that opens the text and its partner, and what follows."""
    items, depth, start = [], 0, 1
    for at, letter in enumerate(text):
        depth += (letter in _OPENING) - (letter in _CLOSING and text[at - 1 : at + 1] != "->")
        if depth == 0 or (depth == 1 and letter == ","):
            items.append(text[start:at].strip())
            start = at + 1
        if depth == 0:
            break
    return list(filter(None, items)), text[start:].lstrip()


def _type(text):
    if not text.startswith("memref<"):
        return Type(element := re.match(r"\w+", text)[0], element)
    parts, attributes = _bracketed(text.removeprefix("memref"))
    *sizes, element = re.split(r"(?<=[\d?])x", parts[0])
    stated = re.search(r"gaus\.partition = \[(.*?)\]", attributes)
    return Type(
        f"memref<{', '.join(parts)}>",
        element,
        tuple(None if size == "?" else int(size) for size in sizes),
        "gaus.stream" in attributes,
        tuple(map(_partition, re.findall(r"\{.*?\}", stated[1]))) if stated else (),
    )


def _partition(text):
    fields = dict(re.findall(r'(\w+) = "?(\w+)', text))
    return int(fields.get("dim", 0)), fields["kind"], int(fields.get("factor", 1))
