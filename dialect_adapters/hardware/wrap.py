"""Turns a combinational `hw.module` into one that holds a pipeline and has its control ports."""

import re
from collections.abc import Iterable

from dialect_adapters.hardware.datapath import body_of
from dialect_adapters.hardware.pipeline import PipelineOperands, build_pipeline
from dialect_adapters.hardware.ports import fresh_name, ports_of
from gaus_pass.mlir import PassContext, Region
from gaus_pass.mlir.bindings import Attribute, Operation, Value, ir_of


def wrap_in_pipeline(region: Region, context: PassContext, *, stall: bool) -> None:
    """Adds the ports `clk`, `rst`, `go`, `stall` if asked for, and `done`, after the others."""
    module = region.owner
    data = ports_of(module)
    inputs = list(body_of(module).arguments)
    clock, reset, go, *stalls = _add_control_ports(module, {port.name for port in data}, stall)
    names = {
        f"{direction}Names": _identifiers(
            module, (p.name for p in data if p.direction == direction)
        )
        for direction in ("input", "output")
    }
    output: Operation = region.operations[-1]
    ports = PipelineOperands(inputs, stalls[0] if stalls else None, clock, reset, go)
    pipeline = build_pipeline(region, ports, names, context, before=output, arguments=inputs)
    mlir = ir_of(module)
    mlir.Operation.create(
        "hw.output",
        operands=list(pipeline.results),
        loc=output.location,
        ip=mlir.InsertionPoint(output),
    )
    output.erase()


def _add_control_ports(module: Operation, taken: set[str], stall: bool) -> list[Value]:
    mlir, attributes = ir_of(module), module.attributes
    inputs = {"clk": "!seq.clock", "rst": "i1", "go": "i1"} | ({"stall": "i1"} if stall else {})
    added = [f"input {fresh_name(name, taken)} : {kind}" for name, kind in inputs.items()]
    added.append(f"output {fresh_name('done', taken)} : i1")
    present = str(attributes["module_type"].value).removeprefix("!hw.modty<").removesuffix(">")
    listed = ", ".join([present, *added] if present else added)
    attributes["module_type"] = mlir.TypeAttr.get(mlir.Type.parse(f"!hw.modty<{listed}>"))
    for name, extra in (
        ("per_port_attrs", [mlir.DictAttr.get({})] * len(added)),
        ("result_locs", [module.location.attr]),
    ):
        if name in attributes and len(attributes[name]):
            attributes[name] += extra
    body = body_of(module)
    return [body.add_argument(mlir.Type.parse(kind), module.location) for kind in inputs.values()]


def _identifiers(module: Operation, names: Iterable[str]) -> Attribute:
    """A pipeline's syntax takes only plain identifiers, where a port may have any name."""
    mlir = ir_of(module)
    plain = (re.sub(r"\W|^(?=\d)|^$", "_", name, flags=re.ASCII) for name in names)
    return mlir.ArrayAttr.get([mlir.StringAttr.get(name) for name in plain])
