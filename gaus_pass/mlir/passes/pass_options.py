"""Turns `objective=memory max-latency=20` into option dataclasses, and those into help."""

import re
import textwrap
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import Field, fields
from functools import cache
from typing import Any, Literal, get_args, get_origin, get_type_hints

from gaus_pass.model.errors import OptionError
from gaus_pass.options import Options
from gaus_pass.support.spelling import did_you_mean

# As in MLIR, spaces separate options, and quotes or braces protect a value.
_OPTION = re.compile(
    r"""\s*([^\s=]+)(?:=(?:"([^"]*)"|'([^']*)'|\{([^}]*)\}|([^\s"'{]\S*|)))?(?!\S)"""
)
_TRUTH = {"true": True, "1": True, "false": False, "0": False}


def parse_options(text: str, extra: Iterable[type] = ()) -> tuple[Options, dict[type, Any]]:
    """The `Options` in `text`, and an instance of each of the `extra` dataclasses."""
    kinds = [Options, *extra]
    built = _instances(kinds, parse_values(text, kinds))
    return built.pop(Options), built


def parse_values(text: str, kinds: Iterable[type] = (Options,)) -> dict[str, Any]:
    """The fields of `kinds` that `text` sets."""
    types = {name: hint for kind in kinds for name, hint in _types(kind).items()}
    values = {}
    for flag, value in split_options(text).items():
        if value is None and re.search(r"[/\\]|\.\w+$", flag):
            raise OptionError(f"'{flag}' is no option; a path with a space needs quotes of its own")
        _check_known(flag, [_flag(name) for name in types])
        name = flag.replace("-", "_")
        values[name] = _convert(flag, value, types[name])
    return values


def keyword_options(kinds: list[type], values: Mapping[str, Any]) -> dict[type, Any]:
    """An instance of each of the dataclasses `kinds`, from Python keywords."""
    for name in values:
        _check_known(name, [name for kind in kinds for name in _types(kind)])
    return _instances(kinds, values)


def describe(kind: type) -> str:
    """The options of a dataclass, for `--help`."""
    types = _types(kind)
    return "\n".join(_describe(option, types[option.name]) for option in fields(kind))


def split_options(text: str) -> dict[str, str | None]:
    """The text of each value, by the name as it was written."""
    found: dict[str, str | None] = {}
    position, text = 0, text.rstrip()
    while position < len(text):
        match = _OPTION.match(text, position)
        if not match:
            rest = text[position:].strip()
            raise OptionError(f"expected name=value, with any quotes closed, at: {rest}")
        name, *spellings = match.groups()
        if name in found:
            raise OptionError(f"option '{name}' is given twice")
        found[name] = next((value for value in spellings if value is not None), None)
        position = match.end()
    return found


def _check_known(name: str, known: list[str]) -> None:
    if name not in known:
        advice = did_you_mean(name, known) or f"; the options are {', '.join(known) or 'none'}"
        raise OptionError(f"unknown option '{name}'{advice}")


def _convert(flag: str, text: str | None, hint: Any) -> Any:
    kind = _base(hint)
    if kind is bool and (text is None or text.lower() in _TRUTH):
        return text is None or _TRUTH[text.lower()]
    if not text:
        raise OptionError(f"option '{flag}' needs a value, as in {flag}={_placeholder(hint)}")
    if hint not in (str, str | None) and re.search(",.*=", text):
        raise OptionError(f"options are separated by spaces, not commas: '{flag}={text}'")
    if (flag, text) == ("cycle-time", "least"):
        return text
    if kind is not bool:
        with suppress(ValueError):
            return kind(text)
    expected = {bool: "true or false", int: "an integer"}.get(kind, "a number")
    raise OptionError(f"option '{flag}' must be {expected}, not {text!r}")


def _instances(kinds: list[type], values: Mapping[str, Any]) -> dict[type, Any]:
    return {
        kind: kind(**{name: values[name] for name in _types(kind) if name in values})
        for kind in kinds
    }


@cache
def _types(kind: type) -> dict[str, Any]:
    hints = get_type_hints(kind)
    return {option.name: hints[option.name] for option in fields(kind)}


def _base(hint: Any) -> type:
    return str if get_origin(hint) is Literal else (get_args(hint) or (hint,))[0]


def _flag(name: str) -> str:
    return name.replace("_", "-")


def _placeholder(hint: Any) -> str:
    if get_origin(hint) is Literal:
        return "|".join(get_args(hint))
    return {bool: "true|false", int: "N", float: "X"}.get(_base(hint), "TEXT")


def _describe(option: Field[Any], hint: Any) -> str:
    meaning = option.metadata.get("help", "")
    if option.default is not None:
        meaning += f" Default: {str(option.default).lower()}."
    indent = " " * 8
    body = textwrap.fill(meaning, 80, initial_indent=indent, subsequent_indent=indent)
    values = "|".join(option.metadata.get("choices", ())) or _placeholder(hint)
    return f"  {_flag(option.name)}={values}\n{body}"
