"""The adapter for `pipeline.unscheduled`."""

from collections.abc import Sequence

from dialect_adapters.hardware.buildable import check_buildable
from dialect_adapters.hardware.datapath import body_of, datapath_region
from dialect_adapters.hardware.stages import Ports, build_pipeline
from gaus_pass.mlir import PassContext, Region, RegionNode, TreeAdapter, ir
from gaus_pass.mlir.bindings import Operation


class PipelineAdapter(TreeAdapter):
    """Schedules a `pipeline.unscheduled`, and replaces it with a `pipeline.scheduled`."""

    operation_names = ("pipeline.unscheduled",)

    def region_tree(self, op: Operation, context: PassContext) -> list[RegionNode]:
        """The body. Its last argument is the enable, of which each stage has its own for free."""
        body = body_of(op)
        inputs = list(body.arguments)[:-1]
        return [RegionNode.of(datapath_region(op, context.library, inputs, ir.operations(body)))]

    def reads_attribute(self, op: Operation, name: str) -> bool:
        """Only the attributes of scheduled ops count, and the pass reads those itself."""
        return False

    def apply(self, op: Operation, regions: Sequence[Region], context: PassContext) -> None:
        """Replaces `op`, and keeps its attributes."""
        (region,) = regions
        ports = _ports(op)
        check_buildable(region, ports.stall)
        *arguments, enable = body_of(op).arguments
        pipeline = build_pipeline(
            region,
            ports,
            ir.attributes(op),
            context,
            before=op,
            arguments=arguments,
            enable=enable,
        )
        for old, new in zip(op.results, pipeline.results, strict=True):
            old.replace_all_uses_with(new)
        op.erase()


def _ports(op: Operation) -> Ports:
    operands = iter(op.operands)
    inputs, *controls = (
        [next(operands) for _ in range(size)] for size in op.attributes["operandSegmentSizes"]
    )
    return Ports(inputs, *(group[0] if group else None for group in controls))
