"""Builds an `hw.module` that takes its inputs every II cycles, and shares its units meanwhile."""

from dialect_adapters.hardware.datapath import body_of, dataflow_order
from dialect_adapters.hardware.ports import fresh_name, ports_of
from dialect_adapters.software.ir.program import Value
from dialect_adapters.software.ir.reading import Reader
from gaus_hls.codegen.control import Timed
from gaus_hls.codegen.hardware import Hardware
from gaus_hls.codegen.operations import build_operation, timing_of, width_of
from gaus_hls.codegen.registers import RegionBinding
from gaus_hls.codegen.units import Issue
from gaus_hls.rtl.netlist import Module
from gaus_pass.mlir import PassContext, Region, ir


def build_shared(region: Region, context: PassContext) -> Hardware:
    """It gains the ports `clk`, `rst`, `go` and `done`, as it would from `gaus-apply`."""
    op, library = region.owner, context.library
    ports = ports_of(op)
    clock, reset, go, done = (
        fresh_name(n, {p.name for p in ports}) for n in ("clk", "rst", "go", "done")
    )
    hardware = Hardware(module := Module(ir.string(op, "sym_name") or "", clock=clock), context)
    timeline = hardware.timeline(op, hardware.task(None), region.length, region.schedule.ii, False)
    hardware.cycles = region.length
    values: dict[Value, Timed] = {}
    reader, binding = Reader(library), RegionBinding(region, context.options_at(op).cycle_time)
    names = (port.name for port in ports if port.direction == "input")
    for name, value in zip(names, reader.get(body_of(op).arguments), strict=True):
        values[value] = Timed(module.input(name, width_of(op, value.type)), timeline)
    module.reset = module.input(reset)
    timeline.start.assign(module.input(go))
    for index in dataflow_order(region):
        if (stated := region.operations[index]) is None:
            continue
        inner, time = reader.op(stated), int(region.schedule.start[index])
        operands = [timeline.read(values[each], time) for each in inner.operands]
        if inner.name == "hw.output":
            outputs = (port.name for port in ports if port.direction == "output")
            for name, signal in zip(outputs, operands, strict=True):
                module.output(name, signal)
            module.output(done, timeline.at(time))
        else:
            timing = timing_of(library.operator(stated), region.problem, index)
            issue = Issue(timeline, time, origin=inner, instance=binding.unit(index))
            results = build_operation(inner, operands, issue, timing, hardware)
            if len(results) == 1:
                results[0].share = binding.share(index)
            values.update(zip(inner.results, results, strict=True))
    hardware.finish(timeline.scope)
    return hardware
