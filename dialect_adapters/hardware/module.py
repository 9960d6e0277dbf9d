"""Schedules `hw.module`, and turns a combinational one into a pipeline with control ports."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from dialect_adapters.hardware.buildable import check_buildable
from dialect_adapters.hardware.datapath import body_of, datapath_region, has_own_registers
from dialect_adapters.hardware.pipeline import PipelineOperands, build_pipeline
from dialect_adapters.hardware.ports import fresh_name, port_delays, ports_of
from gaus_pass.mlir import IRError, PassContext, Region, RegionNode, TreeAdapter, ir
from gaus_pass.mlir.adapter.rewriting import create
from gaus_pass.mlir.bindings import Attribute, Operation, Value, ir_of
from gaus_pass.mlir.library import Library, is_constant

# State, hierarchy and checks: what a module's combinational logic lies between.
_BOUNDARIES = (
    *("dbg.", "esi.", "fsm.", "ltl.", "pipeline.", "seq.", "sim.", "sv.", "verif."),
    *("hw.instance", "hw.triggered"),
)


@dataclass(frozen=True)
class WrapOptions:
    """What `gaus-apply` makes of a scheduled `hw.module`."""

    wrap: bool = field(
        default=True, metadata={"help": "Turn each combinational top hw.module into a pipeline."}
    )
    stall: bool = field(default=False, metadata={"help": "Give such a pipeline a stall input."})


class ModuleAdapter(TreeAdapter):
    """Schedules the logic of an `hw.module`, and pipelines a module that holds nothing else."""

    operation_names = ("hw.module",)
    apply_options = WrapOptions

    def region_tree(self, op: Operation, context: PassContext) -> list[RegionNode]:
        """The logic between the ports and the boundaries, unless the module only connects those."""
        body = body_of(op)
        *ops, terminator = ir.operations(body)
        logic: list[Operation] = []
        boundaries: list[Operation] = []
        for inner in ops:
            (boundaries if _is_boundary(inner, context.library) else logic).append(inner)
        if boundaries and all(map(is_constant, logic)):
            return []
        inputs, ops = list(body.arguments), [*logic, terminator]
        target = ir.integer(op, "gaus.ii" if context.reads_schedules else "gaus.target_ii")
        delays = port_delays(op, context)
        region = datapath_region(op, context.library, inputs, ops, boundaries, target, delays)
        return [RegionNode.of(region)]

    def reads_attribute(self, op: Operation, name: str) -> bool:
        """The pass itself reads the attributes of scheduled ops."""
        return (op.name, name) == ("hw.module", "gaus.target_ii")

    def apply(self, op: Operation, regions: Sequence[Region], context: PassContext) -> None:
        """Wraps `op` if it can. Otherwise it stands, which suits a schedule of one cycle only."""
        options = context.options_of(WrapOptions)
        if not (regions and options.wrap):
            return
        (region,) = regions
        ops = ir.operations(body_of(op))
        obstacle = self.obstacle(op, context)
        if obstacle is None:
            check_buildable(region, stall=None)
            _wrap_in_pipeline(region, context, stall=options.stall)
        elif region.length > 0:
            culprit, reason = obstacle
            message = (
                f"this module's logic is scheduled over {region.length + 1} cycles, "
                f"but cannot become a pipeline because {reason}"
            )
            notes = [] if culprit == op else [(culprit, "it is here")]
            if not any(inner.name == "pipeline.scheduled" for inner in ops):
                advice = "put that logic in a pipeline.unscheduled, or pass wrap=false to leave it"
                raise IRError(op, f"{message}; {advice}", notes)
            context.warn(op, f"{message}; it is left as it is", notes)

    def obstacle(self, module: Operation, context: PassContext) -> tuple[Operation, str] | None:
        """What keeps a module from being wrapped, if anything does."""
        for op in ir.operations(body_of(module)):
            if _is_boundary(op, context.library) or has_own_registers(op):
                return op, f"it holds a '{op.name}', and so is not purely combinational"
        for value in body_of(module).arguments:
            if str(value.type).startswith(("!hw.inout", "!seq.clock", "!esi.")):
                return module, f"it has a port of type {value.type}, which cannot be registered"
        instantiated = context.shared(_instantiated_names, lambda: _instantiated_names(module))
        if ir.string(module, "sym_name") in instantiated:
            return module, "it is instantiated, and so must keep its ports"
        return None


def _is_boundary(op: Operation, library: Library) -> bool:
    """Whether `op` is of such a kind, and nothing describes it as an operator."""
    return op.name.startswith(_BOUNDARIES) and not library.has_latency(op)


def _instantiated_names(module: Operation) -> set[str | None]:
    root = [module, *ir.ancestors(module)][-1]
    return {ir.string(op, "moduleName") for op in ir.walk(root) if op.name == "hw.instance"}


def _wrap_in_pipeline(region: Region, context: PassContext, *, stall: bool) -> None:
    """Adds the ports `clk`, `rst`, `go`, `stall` if asked for, and `done`, after the others."""
    module = region.owner
    data = ports_of(module)
    inputs = list(body_of(module).arguments)
    clock, reset, go, *stalls = _add_control_ports(module, {port.name for port in data}, stall)
    names = {
        f"{side}Names": _identifiers(module, (p.name for p in data if p.direction == side))
        for side in ("input", "output")
    }
    output: Operation = region.operations[-1]
    ports = PipelineOperands(inputs, stalls[0] if stalls else None, clock, reset, go)
    pipeline = build_pipeline(region, ports, names, context, output, inputs)
    create("hw.output", ir_of(module).InsertionPoint(output), output.location, pipeline.results)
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
