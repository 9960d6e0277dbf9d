"""The adapter for `calyx.component`."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from dialect_adapters.calyx import sequences
from dialect_adapters.calyx.compaction import compact
from dialect_adapters.calyx.editor import Editor
from dialect_adapters.calyx.handshake import release_primitives
from dialect_adapters.calyx.netlist import Netlist
from dialect_adapters.calyx.program import Program
from dialect_adapters.calyx.references import aliased_cells
from gaus_pass.mlir import PassContext, Region, RegionNode, TreeAdapter, ir
from gaus_pass.mlir.bindings import Operation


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
    apply_options = CalyxOptions

    def region_tree(self, op: Operation, context: PassContext) -> list[RegionNode]:
        """One region for each `calyx.seq`."""
        return sequences.region_tree(self._program(op, context))

    def reads_attribute(self, op: Operation, name: str) -> bool:
        """A group, a cell or a component may state its latency."""
        return name == "gaus.latency" and op.name.startswith("calyx.")

    def apply(self, op: Operation, regions: Sequence[Region], context: PassContext) -> None:
        """Compacts the control of the component."""
        if not regions:
            return
        program = self._program(op, context)
        par = context.options_of(CalyxOptions).calyx_par
        compact(program, regions, Editor(program.netlist), par=par)
        compacted = self._program(op, context)
        release_primitives(compacted, Editor(compacted.netlist))

    def _program(self, component: Operation, context: PassContext) -> Program:
        module = next(ir.ancestors(component), component)
        # Aliases come from the callers, so a run of a pass looks for them once in each module.
        aliases = context.shared((aliased_cells, module), lambda: aliased_cells(module))
        aliased = aliases.get(ir.string(component, "sym_name") or "", ())
        return Program(Netlist(component, aliased), context)
