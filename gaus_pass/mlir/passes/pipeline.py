"""The syntax of pass pipelines."""

import re
from dataclasses import dataclass

from gaus_pass.mlir.passes.registry import PASSES
from gaus_pass.model.errors import OptionError

MAX_NESTING = 64

_NAME = re.compile(r"\s*([^\s,(){}]*)\s*")
_OPTION_TOKEN = re.compile(r""""[^"]*"|'[^']*'|[{}]""")


@dataclass(frozen=True)
class Element:
    """A pass with its options, or, if `nested` is set, an op name with the passes to run on it."""

    name: str
    options: str = ""
    nested: tuple["Element", ...] | None = None

    def __str__(self) -> str:
        if self.nested is not None:
            return f"{self.name}({','.join(map(str, self.nested))})"
        return f"{self.name}{{{self.options}}}" if self.options else self.name

    def is_native(self) -> bool:
        """Whether MLIR can run this element by itself."""
        if self.nested is None:
            return self.name not in PASSES
        return all(element.is_native() for element in self.nested)


def parse_pipeline(text: str) -> tuple[Element, ...]:
    """The elements of a pipeline for a module. The anchor `builtin.module(...)` is optional."""
    elements, end = _parse_list(text, 0, 0)
    if end < len(text):
        raise _syntax_error(text, end, "','")
    match elements:
        case (Element("builtin.module" | "any", _, tuple(nested)),):
            return nested
    return elements


def _parse_list(text: str, position: int, depth: int) -> tuple[tuple[Element, ...], int]:
    if depth > MAX_NESTING:
        raise OptionError(f"a pass pipeline nests at most {MAX_NESTING} deep")
    elements: list[Element] = []
    while True:
        name, position = _name(text, position)
        if not name:
            if elements or text[position : position + 1] not in ("", ")"):
                raise _syntax_error(text, position, "the name of a pass")
            return (), position
        options, nested = "", None
        if text.startswith("{", position):
            options, position = _braced(text, position)
        elif text.startswith("(", position):
            nested, position = _parse_list(text, position + 1, depth + 1)
            if not text.startswith(")", position):
                raise _syntax_error(text, position, "')'")
            position += 1
        elements.append(Element(name, options, nested))
        position = len(text) - len(text[position:].lstrip())
        if not text.startswith(",", position):
            return tuple(elements), position
        position += 1


def _name(text: str, position: int) -> tuple[str, int]:
    match = _NAME.match(text, position)
    assert match, "the pattern matches the empty string"
    return match[1], match.end()


def _braced(text: str, position: int) -> tuple[str, int]:
    depth = 0
    for token in _OPTION_TOKEN.finditer(text, position):
        depth += {"{": 1, "}": -1}.get(token[0], 0)
        if depth == 0:
            return text[position + 1 : token.start()], token.end()
    raise _syntax_error(text, len(text), "'}'")


def _syntax_error(text: str, position: int, expected: str) -> OptionError:
    return OptionError(f"expected {expected} at column {position + 1} of the pipeline '{text}'")
