"""Builds one op by itself, to see what it takes."""

from collections.abc import Hashable

from dialect_adapters.software.ir.operations import Kind
from dialect_adapters.software.ir.program import Op
from gaus_hls.codegen.hardware import Hardware
from gaus_hls.codegen.operations import build_operation, width_of
from gaus_hls.codegen.units import Issue, Timing
from gaus_hls.rtl.area import Area
from gaus_hls.rtl.netlist import Module, constant
from gaus_pass.mlir import PassContext
from gaus_pass.mlir.library import Operator

_INDEX_BITS = 16  # Its range is not known before there is a schedule.


def operator_area(op: Op, operator: Operator, context: PassContext) -> tuple[Hashable, Area]:
    """The core that it could share with other ops, or None, and its area."""
    if op.kind is not Kind.COMPUTE or any(each.is_memory for each in (*op.operands, *op.results)):
        return None, Area()
    hardware = Hardware(module := Module("probe"), context)
    timeline = hardware.timeline(op, hardware.task(None), operator.latency, 1, False)
    timeline.start.assign(module.input("go"))
    operands = [
        module.input("in", width) if each.constant is None else constant(each.constant, width)
        for each in op.operands
        for width in [width_of(op, each.type)]
    ]
    timing = Timing(operator.latency, limit=1, has_input_register=operator.has_input_register)
    issue = Issue(timeline, 0, origin=op)
    for each in build_operation(op, operands, issue, timing, hardware, _INDEX_BITS):
        module.output("out", each.signal)
    hardware.finish(timeline.scope)
    return next(iter(hardware.units.cores), None), hardware.area
