"""Functions as HLS frontends emit them: func, affine, scf, memref and the ops inside."""

from collections.abc import Sequence

from gaus_pass.mlir import PassContext, Region, RegionNode, TreeAdapter
from gaus_pass.mlir.bindings import Operation


class FunctionAdapter(TreeAdapter):
    """Schedules the blocks and loops of a `func.func`, and turns its loops into pipelines."""

    operation_names = ("func.func",)
    output_attributes = ("gaus.cycles",)

    def region_tree(self, op: Operation, context: PassContext) -> list[RegionNode]:
        from dialect_adapters.software.problem.regions import function_tree

        return function_tree(op, context)

    def apply(self, op: Operation, regions: Sequence[Region], context: PassContext) -> None:
        from dialect_adapters.software.lowering.pipelines import build_pipelines

        build_pipelines(regions)


ADAPTERS = (FunctionAdapter(),)
