"""Guesses what a misspelled name meant. A misspelled attribute would be ignored in silence."""

import re
from collections.abc import Collection, Iterator
from difflib import get_close_matches

from gaus_pass.mlir import ir
from gaus_pass.mlir.bindings import Operation
from gaus_pass.mlir.ir.diagnostics import Diagnostic

_INPUTS = ("latency", "bits", "release", "deadline", "occupancy", "cost", "target_ii")
_DEMANDS = ("options", "name", "after")
_SOFTWARE_INPUTS = ("pipeline", "may_alias", "ports", "pure")
_OUTPUTS = ("start", "start_in_cycle", "length", "ii", "bound", "cycles", "units")
_KNOWN = (*_INPUTS, *_DEMANDS, *_SOFTWARE_INPUTS, *_OUTPUTS)
_MOST_NAMES = 32


def did_you_mean(word: str, known: Collection[str]) -> str:
    """The end of a message about an unknown `word`; empty if nothing is close."""
    return "".join(f"; did you mean '{match}'?" for match in get_close_matches(word, known, 1))


def misspellings(root: Operation, data: bytes) -> Iterator[Diagnostic]:
    """One warning for each such name in `data`, the source of `root`.

    A search of the text spares correct IR a walk. A name far from all of ours may be an adapter's.
    """
    names = {name.decode() for name in re.findall(rb"gaus\.(\w+)", data)}.difference(_KNOWN)
    for name in sorted(names)[:_MOST_NAMES]:
        for meant in get_close_matches(name.lower(), _KNOWN, 1, cutoff=0.7):
            holders = [op for op in ir.walk(root) if f"gaus.{name}" in op.attributes]
            if holders:
                message = f"'gaus.{name}' is ignored; did you mean 'gaus.{meant}'?"
                yield Diagnostic.at(holders[0], "warning", message)
