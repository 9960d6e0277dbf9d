"""Parses text as frontends print it: with stand-ins where CIRCT's parser refuses it as it is."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from gaus_pass.mlir.bindings import Context, ir_of
from gaus_pass.mlir.ir.stand_ins import key_stand_ins, type_stand_ins
from gaus_pass.mlir.ir.syntax import Edit

# CIRCT prints this form of an auxiliary dependence, but reads the list as the type of the name.
UNTYPED_SOURCE = re.compile(rb'#ssp\.dependence<\s*\d+\s*,\s*"(?:[^"\\]|\\.)*"(?=\s*:\s*\[)')
# CIRCT's parser aborts on `operation<@Library::Add>`. With `: ` for `::` it reports the place.
_BROKEN_REFERENCE = re.compile(rb'(?m)^[^"\n]*?operation<\s*@[\w$.]+(?:::@[\w$.]+)*::(?!\s*@)')
_REFUSED_KEY = re.compile(r"custom op '(.*?)' inherent attribute '(.*?)' cannot be parsed from")


def parse_adapting(text: bytes, context: Context, parse: Callable[[list[Edit]], Any]) -> Any:
    """The result of `parse`, which applies the edits that it is given to `text` and parses it.

    Each refusal that a stand-in can answer leads to another attempt. The context's diagnostic
    handler hears only of the errors of the last one.
    """
    edits = list(_ssp_edits(text))
    types_adapted = False
    refused: set[tuple[str, str]] = set()
    while True:
        try:
            with _errors_held_back(context):
                return parse(sorted(edits))
        except ir_of(context).MLIRError as error:
            keys = set(_REFUSED_KEY.findall(_message(error))) - refused
        added = list(key_stand_ins(text, keys))
        if not types_adapted and context.allow_unregistered_dialects:
            added += type_stand_ins(text)
        if not added:
            return parse(sorted(edits))
        edits, refused, types_adapted = edits + added, refused | keys, True


def _message(error: Any) -> str:
    try:
        return "\n".join(each.message for each in error.error_diagnostics)
    except (RuntimeError, UnicodeDecodeError):  # It quotes a name that is not UTF-8.
        return ""


def _ssp_edits(text: bytes) -> Iterator[Edit]:
    for match in UNTYPED_SOURCE.finditer(text):
        yield Edit(match.end(), match.end(), b":none")
    if b"::" in text:
        for match in _BROKEN_REFERENCE.finditer(text):
            yield Edit(match.end() - 1, match.end(), b" ")


@contextmanager
def _errors_held_back(context: Context) -> Iterator[None]:
    emits = context.emit_error_diagnostics
    context.emit_error_diagnostics = False
    try:
        yield
    finally:
        context.emit_error_diagnostics = emits
