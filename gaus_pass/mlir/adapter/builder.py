"""Builds a `Region` from IR operations."""

from typing import Any

from gaus_pass.mlir import ir
from gaus_pass.mlir.adapter.region import Region
from gaus_pass.mlir.bindings import Operation
from gaus_pass.mlir.ir.diagnostics import locate
from gaus_pass.model.builder import ProblemBuilder
from gaus_pass.model.errors import GausError

INPUT_ATTRIBUTES = ("gaus.latency", "gaus.bits", "gaus.release", "gaus.deadline", "gaus.occupancy")


class RegionBuilder(ProblemBuilder):
    """A `ProblemBuilder` that remembers the op behind each index. `index` maps the other way."""

    def __init__(
        self, owner: Operation, *, pipelined: bool = False, target_ii: int | None = None
    ) -> None:
        try:
            super().__init__(pipelined=pipelined, target_ii=target_ii)
        except GausError as error:
            locate(error, owner)
            raise
        self.owner = owner.operation
        self.index: dict[Operation, int] = {}

    def add(self, op: Operation, name: str | None = None, **properties: Any) -> int:
        """Adds `op`, with the properties of `add_operation`.

        The op's own attributes prevail, such as `gaus.latency` and `gaus.deadline`.
        """
        op = op.operation
        attributes = op.attributes
        for attribute in INPUT_ATTRIBUTES:
            if attribute in attributes:
                properties[attribute.removeprefix("gaus.")] = ir.integer(op, attribute)
        if "gaus.latency" in attributes and properties["latency"] == 0:
            # Without a register in between, both delays lie on one path.
            delays = properties.get("incoming_delay", 0.0), properties.pop("outgoing_delay", None)
            properties["incoming_delay"] = max(delay or 0.0 for delay in delays)
        try:
            index = self.add_operation(op.name if name is None else name, **properties)
        except GausError as error:
            locate(error, op)
            raise
        self.index[op] = index
        return index

    def connect_operands(self) -> None:
        """Adds a value dependence for each operand that another added op defines."""
        for op, target in self.index.items():
            for operand in op.operands:
                source = self.index.get(ir.defining_op(operand))
                if source is not None:
                    self.add_dependence(source, target)

    def region(self, *, sink: int | None = None, **overrides: Any) -> Region:
        """The region so far. `overrides` replaces fields of the pass's `Options` for it."""
        operations: list[Operation | None] = [None] * len(self)
        for op, index in self.index.items():
            operations[index] = op
        return Region(self.owner, self.build(), operations, sink, overrides)
