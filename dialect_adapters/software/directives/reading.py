"""Reads the directives of a loop or a function."""

import re
from collections.abc import Iterator
from typing import Any

from dialect_adapters.software.directives.meanings import Directives
from dialect_adapters.software.directives.spellings import SPELLINGS, Holder, Spelling
from gaus_pass.mlir import IRError, ir
from gaus_pass.mlir.bindings import Attribute, Operation
from gaus_pass.model.errors import OptionError
from gaus_pass.options import area_limits, unit_counts

LIMITS, BUDGET = "gaus.limits", "gaus.budget"
_LEAST = {"target_ii": 1, "unroll": 0, "distance": 1}  # The other fields are true or false.
_PARAMETER = re.compile(r"(\w+)\s*=\s*([-\w]+)")


def read_directives(op: Operation, holder: Holder) -> Directives:
    values: dict[str, Any] = {}
    spellings: dict[str, str] = {}
    for spelling, stated in _stated(op, holder):
        field = spelling.meaning
        if field and field not in values and (text := _text(spelling, stated)) is not None:
            values[field] = _value(op, spelling, text)
            spellings[field] = spelling.attribute
    return Directives(**values, spellings=spellings)


def unsupported_directives(op: Operation, holder: Holder) -> Iterator[str]:
    """A warning for each directive that has no field in `Directives`."""
    parameters: dict[str, set[str | None]] = {}
    for spelling, stated in _stated(op, holder):
        if spelling.meaning is None and _text(spelling, stated) not in (None, "false", "0"):
            yield f"'{spelling.attribute}' is not carried out: {spelling.advice}"
        elif spelling.parameter:
            parameters.setdefault(spelling.attribute, set()).add(spelling.parameter)
    for attribute, known in parameters.items():
        stated = _PARAMETER.findall(str(ir.attribute(op, attribute)))
        if not stated:
            yield f"'{attribute}' is not carried out: it has no parameters such as pipeline = true"
        for name in (name for name, value in stated if name not in known and value != "false"):
            yield f"'{name}' in '{attribute}' is not carried out: no such parameter is known"


def unit_limits(function: Operation) -> dict[str, int]:
    """How many of each unit a function may use, as by the option `units`."""
    try:
        return unit_counts(ir.string(function, LIMITS), f"'{LIMITS}'")
    except OptionError as error:
        raise IRError(function, str(error)) from None


def area_budget(function: Operation) -> dict[str, int]:
    """What its hardware may take."""
    try:
        return area_limits(ir.string(function, BUDGET), f"'{BUDGET}'")
    except OptionError as error:
        raise IRError(function, str(error)) from None


def flag(op: Operation, name: str, stated: Attribute | None) -> bool:
    """The truth of the attribute `name`, which `op` states. One without a value is true."""
    return stated is not None and _truth(op, name, str(stated).partition(" : ")[0])


def _stated(op: Operation, holder: Holder) -> Iterator[tuple[Spelling, Attribute]]:
    attributes = op.attributes
    for spelling in SPELLINGS:
        if spelling.holder == holder and spelling.attribute in attributes:
            yield spelling, attributes[spelling.attribute]


def _text(spelling: Spelling, stated: Attribute) -> str | None:
    if spelling.parameter is None:
        return str(stated).partition(" : ")[0]
    parameters = dict(_PARAMETER.findall(str(stated)))
    # These attributes always have a target, which means nothing unless they ask for a pipeline.
    if spelling.meaning == "target_ii" and parameters.get("pipeline") == "false":
        return None
    return parameters.get(spelling.parameter)


def _value(op: Operation, spelling: Spelling, text: str) -> int | bool:
    name = spelling.attribute
    if (least := _LEAST.get(spelling.meaning or "")) is None:
        return _truth(op, name, text)
    if not re.fullmatch(r"-?\d{1,30}", text):
        raise IRError(op, f"'{name}' must be an integer, not {text}")
    if int(text) < least:
        raise IRError(op, f"'{name}' must be at least {least}, not {text}")
    return int(text)


def _truth(op: Operation, name: str, text: str) -> bool:
    if text not in ("unit", "true", "false", "1", "0"):
        raise IRError(op, f"'{name}' must be true or false, not {text}")
    return text not in ("false", "0")
