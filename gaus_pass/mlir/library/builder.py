"""Turns ops into the operations of a problem, as an operator library describes them."""

from collections.abc import Hashable, Iterable
from typing import Any

from gaus_pass.mlir import ir
from gaus_pass.mlir.adapter.builder import RegionBuilder
from gaus_pass.mlir.bindings import Operation, Type
from gaus_pass.mlir.library.operators import Library, Operator
from gaus_pass.model.problem import Resource


class OperatorBuilder(RegionBuilder):
    """A `RegionBuilder` that takes latencies, delays, widths and units from a library."""

    def __init__(
        self,
        owner: Operation,
        library: Library,
        *,
        pipelined: bool = False,
        target_ii: int | None = None,
    ) -> None:
        super().__init__(owner, pipelined=pipelined, target_ii=target_ii)
        self.library = library
        self._indices: dict[Resource, int] = {}
        self._memories: dict[Hashable, int] = {}

    def add_op(
        self,
        op: Operation,
        *,
        default: Operator | None = None,
        resources: Iterable[int] = (),
        **properties: Any,
    ) -> int:
        """Adds `op`, which holds `resources` besides its unit. `properties` prevail."""
        operator, bits = self.library.look_up(op, default)
        if operator.unit is not None:
            resources = (*resources, self.resource(operator.unit))
        return self.add_operator(
            op, operator, properties.pop("bits", bits), resources, **properties
        )

    def add_operator(
        self,
        op: Operation,
        operator: Operator,
        bits: int,
        resources: Iterable[int],
        **properties: Any,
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
        return self.add(op, resources=resources, **(described | properties))

    def resource(self, resource: Resource) -> int:
        """The index of `resource`, which is added when it is first asked for."""
        if resource not in self._indices:
            self._indices[resource] = self.add_resource(**resource._asdict())
        return self._indices[resource]

    def add_input(self, value_type: Type, name: str = "input") -> int:
        """Adds a value that exists from cycle 0."""
        return self.add_operation(name, latency=0, bits=self.library.bits(value_type), deadline=0)

    def memory_ports(
        self, key: Hashable, name: str, memory_type: Type, ports: int | None = None
    ) -> int:
        """The resource for the ports of the memory `key`. `ports` prevails over the library."""
        if key not in self._memories:
            memory = self.library.memory(name, ir.type_text(memory_type))
            memory = memory if ports is None else memory._replace(limit=ports)
            self._memories[key] = self.add_resource(**memory._asdict())
        return self._memories[key]
