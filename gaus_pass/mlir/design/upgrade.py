"""What a stored schedule of an earlier format relied on, though it has no record that says so."""

from gaus_pass.mlir import ir
from gaus_pass.mlir.bindings import Operation

#: On the owner of a schedule whose calls take the cycles, and have the effects, of their callees.
COUNTS_CALLEES = "gaus.counts_callees"
#: Schedules from before `gaus.scheduled_with` gave control logic no time.
UNRECORDED_OPTIONS = "time-control=false"


def ignores_callee(call: Operation, owner_name: str) -> bool:
    """The format eb6be1f never looked into a callee. The record is on the op `owner_name`."""
    owner = next((op for op in ir.ancestors(call) if op.name == owner_name), None)
    return owner is not None and COUNTS_CALLEES not in owner.attributes


def was_measured(name: str) -> bool:
    """Before `gaus.scheduled_with`, the shipped ECP5 left the other ops to the built-in library."""
    measured = ("math.absi", "math.ctlz", "math.ctpop", "math.cttz", "math.sqrt")
    return name in measured or not name.startswith(("math.", "arith.remf"))
