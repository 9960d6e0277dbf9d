"""Writes the drivers of a register map: a C header, and a Python module that needs no package."""

import base64
import re
from collections.abc import Sequence
from typing import Any

from gaus_hls.interfaces.axi import arguments
from gaus_hls.interfaces.axi.arguments import AxiArgument, Register
from gaus_pass.support.templates import code_templates

_FLOATS = {"f32": "float", "f64": "double"}


def driver_texts(top: str, registers: Sequence[Register]) -> dict[str, str]:
    """By the suffix of the file."""
    environment = code_templates(__package__)
    environment.filters |= {"c_type": _c_type, "packed": _packed, "base64": _base64}
    environment.filters["hex"] = "{:#04x}".format
    prefix = re.sub(r"^(?=\d)|\W", "_", top, flags=re.ASCII)
    given = {"top": prefix, "registers": registers, "at": arguments}
    return {
        suffix: environment.get_template(f"driver{suffix}.jinja").render(given)
        for suffix in (".h", ".py")
    }


def driver_class(top: str, registers: Sequence[Register]) -> Any:
    """That of the Python module."""
    names: dict[str, Any] = {"__name__": "driver"}
    exec(driver_texts(top, registers)[".py"], names)
    return names["Driver"]


def _c_type(argument: AxiArgument) -> str:
    """Empty if C has none that is wide enough. A small float is passed as its bits."""
    if argument.kind == "memory":
        return "uint64_t"
    if argument.element in _FLOATS or argument.width > 64:
        return _FLOATS.get(argument.element, "")
    is_signed = argument.element.startswith(("i", "si")) and argument.width > 1
    return f"{'int' if is_signed else 'uint'}{8 * argument.size}_t"


def _packed(argument: AxiArgument) -> bytes:
    return b"".join(each.to_bytes(argument.size, "little") for each in argument.weights)


def _base64(data: bytes) -> list[str]:
    return base64.encodebytes(data).decode().splitlines()
