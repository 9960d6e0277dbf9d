"""Limits the units of a function, and its checks."""

from dialect_adapters.software.directives.reading import LIMITS, unit_limits
from gaus_hls.transforms.editing import Draft, Environment
from gaus_pass.mlir import ir
from gaus_pass.mlir.bindings import ir_of
from gaus_pass.mlir.design.demands import OPTIONS
from gaus_pass.mlir.passes.pass_options import split_options
from gaus_pass.options import counts_text, unit_counts


def limit(function: Draft, _: Environment, units: str = "") -> None:
    """Lowers the function's `gaus.limits` to these, as in `multiplier:2`."""
    stated, asked = unit_limits(function), unit_counts(units or None, "'units'")
    lower = {name: count for name, count in asked.items() if count < stated.get(name, count + 1)}
    if lower:
        text = counts_text(stated | lower)
        attribute = ir_of(function.location).StringAttr.get(text)
        function.attributes = {**function.attributes, LIMITS: attribute}
        function.note(function, f"limited its units to {text}")


def static(function: Draft, _: Environment) -> None:
    """Puts `dynamic=false` in the function's `gaus.options`, which saves the area of checks."""
    if "dynamic" not in split_options(stated := ir.string(function, OPTIONS) or ""):
        attribute = ir_of(function.location).StringAttr.get(f"{stated} dynamic=false".lstrip())
        function.attributes = {**function.attributes, OPTIONS: attribute}
        function.note(function, "left out the checks that let its loops follow their data")
