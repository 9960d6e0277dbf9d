"""Asks for while loops to be pipelined."""

from dialect_adapters.software.ir.operations import COMPOUNDS, Kind
from dialect_adapters.software.ir.program import walk
from gaus_hls.transforms.editing import Draft, Environment, add_directive


def pipeline(function: Draft, _: Environment) -> None:
    """Marks each innermost while loop that states nothing with `gaus.pipeline`."""
    for loop in (op for op in walk(function.body.ops) if op.definition.kind is Kind.WHILE):
        is_innermost = not any(op.definition.kind in COMPOUNDS for op in walk([loop])[1:])
        if is_innermost and loop.directives.pipeline is None and not loop.directives.target_ii:
            add_directive(loop, "pipeline")
            function.note(loop, "pipelined a while loop")
