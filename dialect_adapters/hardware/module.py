"""The adapter for `hw.module`."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from dialect_adapters.hardware.buildable import check_buildable
from dialect_adapters.hardware.datapath import (
    body_of,
    datapath_region,
    has_own_registers,
)
from dialect_adapters.hardware.ports import port_delays
from dialect_adapters.hardware.wrap import wrap_in_pipeline
from gaus_pass.mlir import IRError, PassContext, Region, RegionNode, TreeAdapter, ir
from gaus_pass.mlir.bindings import Operation
from gaus_pass.mlir.library import Library, Operator, is_constant

# State, hierarchy and checks: what a module's combinational logic lies between.
_BOUNDARIES = (
    *("dbg.", "esi.", "fsm.", "ltl.", "pipeline.", "seq.", "sim.", "sv.", "verif."),
    *("hw.instance", "hw.triggered"),
)
_UNDESCRIBED = Operator()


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

    def __init__(self) -> None:
        self._instantiated: WeakKeyDictionary[PassContext, set[str | None]] = WeakKeyDictionary()

    def region_tree(self, op: Operation, context: PassContext) -> list[RegionNode]:
        """The logic between the ports and the boundaries, unless the module only connects those."""
        body = body_of(op)
        *ops, terminator = ir.operations(body)
        logic: list[Operation] = []
        boundaries: list[Operation] = []
        for inner in ops:
            (boundaries if _is_boundary(inner, context.library) else logic).append(inner)
        if not boundaries or not all(map(is_constant, logic)):
            inputs = list(body.arguments)
            target = ir.integer(op, "gaus.ii" if context.reads_schedules else "gaus.target_ii")
            region = datapath_region(
                op,
                context.library,
                inputs,
                [*logic, terminator],
                boundaries,
                target,
                port_delays(op, context),
            )
            return [RegionNode.of(region)]
        return []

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
            wrap_in_pipeline(region, context, stall=options.stall)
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
        if context not in self._instantiated:
            self._instantiated[context] = _instantiated_names(module)
        if ir.string(module, "sym_name") in self._instantiated[context]:
            return module, "it is instantiated, and so must keep its ports"
        return None


def _is_boundary(op: Operation, library: Library) -> bool:
    """Whether `op` is of such a kind, and nothing describes it as an operator."""
    return op.name.startswith(_BOUNDARIES) and library.operator(op, _UNDESCRIBED) is _UNDESCRIBED


def _instantiated_names(module: Operation) -> set[str | None]:
    root = [module, *ir.ancestors(module)][-1]
    return {ir.string(op, "moduleName") for op in ir.walk(root) if op.name == "hw.instance"}
