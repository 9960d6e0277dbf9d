"""The adapter for `func.func`. What it needs is imported when it meets a function."""

from collections.abc import Sequence

from dialect_adapters.software.directives.places import is_read_on
from dialect_adapters.software.ir import records
from gaus_pass.mlir import PassContext, Region, RegionNode, TreeAdapter, ir
from gaus_pass.mlir.bindings import Operation


class FunctionAdapter(TreeAdapter):
    """Schedules the blocks and loops of a `func.func`, and turns its loops into pipelines."""

    operation_names = ("func.func",)
    output_attributes = records.ALL

    def region_tree(self, op: Operation, context: PassContext) -> list[RegionNode]:
        from dialect_adapters.software.analysis.calls import Program
        from dialect_adapters.software.problem.tree import Tree

        program = Program.around(op, context)
        function = program.functions.get(ir.string(op, "sym_name") or "")
        return Tree.of(function, program, context).nodes if function else []

    def reads_attribute(self, op: Operation, name: str) -> bool:
        return is_read_on(op, name)

    def apply(self, op: Operation, regions: Sequence[Region], context: PassContext) -> None:
        from dialect_adapters.software.apply.pipelines import build_pipelines

        build_pipelines(regions, context)
