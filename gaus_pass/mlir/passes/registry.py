"""The table of our passes, and the passes and objectives that other packages register."""

from gaus_pass.mlir.passes.definition import Pass
from gaus_pass.model.objectives import OBJECTIVES
from gaus_pass.support.extensions import load, registered

PASSES = {
    "gaus-schedule": "gaus_pass.mlir.passes.schedule:PASS",
    "gaus-verify": "gaus_pass.mlir.passes.verify:PASS",
    "gaus-apply": "gaus_pass.mlir.passes.apply:PASS",
    **registered("passes"),
}
OBJECTIVES.update(registered("objectives") | OBJECTIVES)


def load_pass(name: str) -> Pass:
    """The pass of that name. Its module is imported only now."""
    found: Pass = load(PASSES[name], "the pass")
    return found
