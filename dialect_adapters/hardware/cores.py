"""Operators that have their registers inside, which a measured library counts on."""

from contextlib import suppress
from typing import Protocol

from gaus_pass.mlir.bindings import Operation
from gaus_pass.mlir.library import Library
from gaus_pass.model.errors import GausError
from gaus_pass.support.extensions import load, registered


class CoreSource(Protocol):
    def module_for(self, op: Operation, stages: int, top: Operation) -> str | None:
        """The symbol of a module with the ports clk, ce, in0, in1 and out, if there is a core."""

    def flip_flops(self, op: Operation, stages: int) -> int:
        """Those inside the core of `op`."""


def cores_of(library: Library) -> CoreSource | None:
    """The flow builds them. Without it, the registers lie behind each op, for retiming."""
    if library.is_measured and (place := registered("flow").get("cores")):
        with suppress(GausError):
            found: CoreSource = load(place, "the cores")(library)
            return found
    return None
