"""Functions as HLS frontends emit them: func, affine, scf, memref and the ops inside."""

from collections.abc import Mapping, Sequence

from dialect_adapters.software.analysis import records
from gaus_pass.mlir import Adapter, PassContext, Region, RegionNode, TreeAdapter
from gaus_pass.mlir.bindings import Operation
from gaus_pass.solver.budget import Budget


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


ADAPTERS = (FunctionAdapter(),)
