"""An adapter: each op in a `toy.chain` takes one cycle."""

from collections.abc import Iterator

from gaus_pass.mlir import PassContext, Region, RegionBuilder, bindings, ir


class ToyAdapter:
    operation_names = ("toy.chain",)

    def regions(self, op: bindings.Operation, context: PassContext) -> Iterator[Region]:
        builder = RegionBuilder(op)
        for inner in ir.children(op):
            builder.add(inner, latency=1, bits=8)
        builder.connect_operands()
        yield builder.region()


ADAPTERS = (ToyAdapter(),)
