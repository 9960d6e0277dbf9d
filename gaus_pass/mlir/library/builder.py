"""Turns ops into the operations of a problem, as an operator library describes them."""

from collections.abc import Iterable
from typing import Any

from gaus_pass.mlir.adapter.builder import RegionBuilder
from gaus_pass.mlir.bindings import Operation
from gaus_pass.mlir.library.operators import Library, Operator
from gaus_pass.model.problem import Resource


class OperatorBuilder(RegionBuilder):
    """A `RegionBuilder` that takes latencies, delays, widths and units from a library."""

    def __init__(self, owner: Operation, library: Library, **pipelining: Any) -> None:
        super().__init__(owner, **pipelining)
        self.library = library
        self._indices: dict[Resource, int] = {}

    def add_op(self, op: Operation, default: Operator | None = None, **properties: Any) -> int:
        """Adds `op`, which holds its unit. `properties` prevail."""
        operator, bits = self.library.look_up(op, default)
        held = [] if operator.unit is None else [self.resource(operator.unit)]
        return self.add_operator(op, operator, properties.pop("bits", bits), held, **properties)

    def add_operator(
        self, op: Operation, operator: Operator, bits: int, held: Iterable[int], **properties: Any
    ) -> int:
        latency, delay, outgoing_delay, _, occupancy, _ = operator
        described: dict[str, Any] = {
            "latency": latency,
            "bits": bits,
            "occupancy": occupancy,
            "incoming_delay": delay,
            # A combinational op that gaus.latency makes sequential has its register at the end.
            "outgoing_delay": outgoing_delay if latency else None,
        }
        return self.add(op, resources=held, **(described | properties))

    def resource(self, resource: Resource) -> int:
        """The index of `resource`, which is added when it is first asked for."""
        if resource not in self._indices:
            self._indices[resource] = self.add_resource(**resource._asdict())
        return self._indices[resource]
