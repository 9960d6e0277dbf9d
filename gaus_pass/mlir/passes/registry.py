"""The table of our passes."""

from pkgutil import resolve_name

from gaus_pass.mlir.passes.definition import Pass

PASSES = {
    "gaus-prepare": "gaus_pass.mlir.passes.prepare:PASS",
    "gaus-schedule": "gaus_pass.mlir.passes.schedule:PASS",
    "gaus-verify": "gaus_pass.mlir.passes.verify:PASS",
    "gaus-apply": "gaus_pass.mlir.passes.apply:PASS",
    "gaus-lower": "gaus_pass.mlir.passes.lower:PASS",
}


def load_pass(name: str) -> Pass:
    """The pass of that name. Its module is imported only now."""
    found: Pass = resolve_name(PASSES[name])
    return found
