"""Functions as HLS frontends emit them: func, affine, scf, memref and the ops inside."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from dialect_adapters.software.analysis import records
from gaus_pass.mlir import Adapter, PassContext, Region, RegionNode, TreeAdapter, ir
from gaus_pass.mlir.bindings import Operation
from gaus_pass.solver.budget import Budget

if TYPE_CHECKING:
    from gaus_pass.mlir.building.hardware import Hardware


class FunctionAdapter(TreeAdapter):
    """Schedules the blocks and loops of a `func.func`, and turns its loops into pipelines."""

    operation_names = ("func.func",)
    output_attributes = records.ALL

    def region_tree(self, op: Operation, context: PassContext) -> list[RegionNode]:
        from dialect_adapters.software.problem.tree import Trees

        return context.shared(Trees, lambda: Trees(context)).of(op)

    def reads_attribute(self, op: Operation, name: str) -> bool:
        from dialect_adapters.software.directives.places import is_read_on

        return is_read_on(op, name)

    def prepare(
        self,
        ops: Sequence[Operation],
        context: PassContext,
        adapters: Mapping[str, Adapter],
        budget: Budget,
    ) -> None:
        from dialect_adapters.software.prepare.functions import prepare_functions

        prepare_functions(ops, context, adapters, budget)

    def apply(self, op: Operation, regions: Sequence[Region], context: PassContext) -> None:
        from dialect_adapters.software.lowering.pipelines import build_pipelines

        build_pipelines(regions, context)

    def lower(
        self, op: Operation, regions: Sequence[Region], context: PassContext
    ) -> "Hardware | None":
        """A private function is built only into its callers, if it has any."""
        from dialect_adapters.software.analysis.calls import CallGraph
        from dialect_adapters.software.building.functions import FunctionHardware

        is_inside = ir.string(op, "sym_visibility") == "private" and CallGraph.around(
            op, context
        ).is_followed(op)
        return FunctionHardware(op, regions, context) if regions and not is_inside else None

    def is_spent(self, op: Operation) -> bool:
        return op.name in ("func.func", "memref.global")


ADAPTERS = (FunctionAdapter(),)
