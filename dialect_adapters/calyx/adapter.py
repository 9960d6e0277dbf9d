"""The adapter for `calyx.component`."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from dialect_adapters.calyx.compaction import Editor, compact, release_primitives
from dialect_adapters.calyx.program import Components
from dialect_adapters.calyx.sequences import ComponentTrees
from gaus_pass.mlir import PassContext, Region, RegionNode, TreeAdapter
from gaus_pass.mlir.bindings import Operation
from gaus_pass.mlir.design.upgrade import COUNTS_CALLEES


@dataclass(frozen=True, kw_only=True)
class CalyxOptions:
    """The options of `gaus-apply` for Calyx."""

    calyx_par: bool = field(
        default=True,
        metadata={"help": "Put groups that cannot be merged under par, which CIRCT cannot lower."},
    )


class CalyxAdapter(TreeAdapter):
    """Schedules each `calyx.seq` of a component, and compacts it."""

    operation_names = ("calyx.component",)
    output_attributes = (COUNTS_CALLEES,)
    apply_options = CalyxOptions

    def region_tree(self, op: Operation, context: PassContext) -> list[RegionNode]:
        """One region for each `calyx.seq`."""
        components = Components.around(op, context)
        if components.has_unseen_callers(op):
            message = (
                "the callers of this component cannot be seen from here, so any two of its cells "
                "may be one reference cell, and keep their order; run the pass on the module"
            )
            context.warn(op, message)
        return context.shared(components, lambda: ComponentTrees(components, context)).of(op).nodes

    def reads_attribute(self, op: Operation, name: str) -> bool:
        """A group, a cell or a component may state its latency."""
        return name == "gaus.latency" and op.name.startswith("calyx.")

    def apply(self, op: Operation, regions: Sequence[Region], context: PassContext) -> None:
        """Compacts the control of the component."""
        if not regions:
            return
        components = Components.around(op, context)
        program = components.program(op)
        par = context.options_of(CalyxOptions).calyx_par
        compact(program, regions, Editor(program.netlist), par=par)
        compacted = components.program(op)
        release_primitives(compacted, Editor(compacted.netlist))
