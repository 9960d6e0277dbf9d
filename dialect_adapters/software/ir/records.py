"""The attributes by which a schedule records its decisions, and how they are read back."""

from dataclasses import replace

from dialect_adapters.software.ir.operations import LOOPS, Kind
from dialect_adapters.software.ir.program import Function, Op, walk
from gaus_pass.mlir.bindings import Operation, ir_of
from gaus_pass.mlir.design.upgrade import COUNTS_CALLEES, ignores_callee

CYCLES = "gaus.cycles"
#: On the outermost loop of a nest that runs as one pipeline.
FLATTENED = "gaus.flattened"
#: On a function whose tasks run side by side.
CONCURRENT = "gaus.concurrent"
#: On ops in opposite sides of a branch. Those with one number share their unit or port.
SHARES = "gaus.shares"
#: On the owner of a body: the start of each piece of control logic that is no op of its own.
CONTROL = "gaus.control"
INTERVAL = "gaus.interval"
LEAST_DEPTH = "gaus.least_depth"
#: On a while loop that starts iterations before it knows that they are needed.
RUNS_AHEAD = "gaus.runs_ahead"
#: On a branch or a select: the condition, 0 or 1, on which the next iteration counts.
EXPECTS = "gaus.expects"
#: On a load that may come before the store of its word, or in the same cycle.
CHECKED, FORWARDED = "gaus.checked", "gaus.forwarded"
#: On a loop: the cycles between two iterations if the second has to start again.
WORST_II = "gaus.worst_ii"
#: On a loop or a call after which the body around it goes on as soon as it is done.
ENDS_EARLY = "gaus.ends_early"
#: On the owner of a body that uses its streams one at a time, as the program does.
IN_ORDER = "gaus.in_order"

ALL = (
    *(CYCLES, FLATTENED, COUNTS_CALLEES, CONCURRENT, SHARES, CONTROL, INTERVAL, LEAST_DEPTH),
    *(RUNS_AHEAD, EXPECTS, CHECKED, FORWARDED, WORST_II, ENDS_EARLY, IN_ORDER),
)


def record(op: Operation, name: str, value: int | None = None) -> None:
    mlir = ir_of(op := op.operation)
    i64 = mlir.IntegerType.get_signless(64)
    op.attributes[name] = (
        mlir.UnitAttr.get() if value is None else mlir.IntegerAttr.get(i64, int(value))
    )


def follow_records(function: Function) -> None:
    """Makes the directives ask for just what was decided, which then gives the same problems."""
    _upgrade(function)
    _direct(function, dataflow=CONCURRENT in function.attributes)
    for op in walk([function]):
        if op.kind in LOOPS:
            _direct(op, flatten=FLATTENED in op.attributes or None)
        if op.kind in (Kind.FUNCTION, Kind.WHILE):
            _direct(op, pipeline="gaus.ii" in op.attributes or None, target_ii=None)


def _upgrade(function: Function) -> None:
    """Says in today's terms what a schedule of the format eb6be1f relied on. It had no records."""
    for op in walk([function]):
        has_ii = "gaus.ii" in op.attributes
        if op.kind is Kind.CALL and ignores_callee(op.operation, "func.func"):
            op.kind = Kind.UNKNOWN
        elif op.kind is Kind.PARALLEL and not has_ii:
            _direct(op, pipeline=False)
            op.definition = replace(op.definition, waits=CYCLES not in op.attributes)
        elif has_ii and op.directives.spellings.get("pipeline") == "loop_directive":
            _direct(op, pipeline=None)


def _direct(op: Op, **changes: object) -> None:
    spellings = {name: f"gaus.{name}" for name in changes} | op.directives.spellings
    op.directives = replace(op.directives, spellings=spellings, **changes)  # type: ignore[arg-type]
