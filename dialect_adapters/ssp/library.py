"""Finds the operator types and resource types that the operations of an instance refer to."""

from functools import cache
from typing import Any

from dialect_adapters.ssp.properties import Properties, Symbol
from gaus_pass.mlir import IRError, RegionBuilder, ir
from gaus_pass.mlir.adapter.region import locating
from gaus_pass.mlir.bindings import Operation
from gaus_pass.model.builder import ProblemBuilder
from gaus_pass.support.spelling import did_you_mean


class Library:
    """What the operations of one instance can link to: its own libraries, and those outside."""

    def __init__(self, builder: RegionBuilder, problem_class: str) -> None:
        self._builder = builder
        self._problem_class = problem_class
        self._symbols = cache(_symbol_table)
        self._operator = cache(self._read_operator)
        self._resource = cache(self._add_resource)
        self._described: dict[tuple[tuple[Symbol, ...], ...], dict[str, Any]] = {}
        # CIRCT also checks the delays of the types that nothing uses.
        if "Chaining" in problem_class:
            for library in self._libraries("library"):
                for operator in ir.children(library):
                    self._operator(operator)

    def describe(self, op: Operation) -> dict[str, Any]:
        """The keywords of `add_operation` that follow from the links of `op`."""
        properties = Properties(op)
        links = properties.symbols("opr"), properties.symbols("rsrcs")
        if links not in self._described:
            self._described[links] = self._follow(op, *links)
        return self._described[links]

    def _follow(
        self, op: Operation, operators: tuple[Symbol, ...], resources: tuple[Symbol, ...]
    ) -> dict[str, Any]:
        if len(operators) != 1:
            raise IRError(op, "the operation is not linked to an operator type")
        operator = self._operator(self._resolve(op, operators[0], "library", "operator"))
        kinds = [self._resolve(op, symbol, "resource", "resource") for symbol in resources]
        if operator["latency"] == 0:
            self._check_unlimited(op, kinds)
        return {**operator, "resources": [self._resource(kind) for kind in kinds]}

    def _libraries(self, container: str) -> list[Operation]:
        return [op for op in ir.children(self._builder.owner) if op.name == f"ssp.{container}"]

    def _resolve(self, user: Operation, symbol: Symbol, container: str, kind: str) -> Operation:
        """Looks in the instance's library, then in the instance, then in the module around it."""
        instance = self._builder.owner
        libraries = self._libraries(container)
        modules = [op for op in ir.ancestors(instance) if op.name == "builtin.module"]
        for found in (*libraries, instance, *modules[:1]):
            for name in symbol:
                found = None if found is None else self._symbols(found).get(name)
            if found is not None and found.name == f"ssp.{kind}_type":
                return found
        known = [f"@{name}" for library in libraries for name in self._symbols(library)]
        spelling = "::".join(f"@{name}" for name in symbol)
        raise IRError(user, f"unknown {kind} type {spelling}{did_you_mean(spelling, known)}")

    def _read_operator(self, operator: Operation) -> dict[str, Any]:
        properties, name = Properties(operator), ir.string(operator, "sym_name")
        latency = properties.integer("latency")
        if latency is None:
            raise IRError(operator, f"operator type @{name} has no latency")
        incoming, outgoing = properties.real("incDelay"), properties.real("outDelay")
        if "Chaining" in self._problem_class and None in (incoming, outgoing):
            message = (
                f"operator type @{name} needs incDelay and outDelay in a {self._problem_class}"
            )
            raise IRError(operator, message)
        occupancy = ir.integer(operator, "gaus.occupancy")
        keywords: dict[str, Any] = {
            "name": name,
            "latency": latency,
            "occupancy": 1 if occupancy is None else occupancy,
            "incoming_delay": incoming or 0.0,
            "outgoing_delay": outgoing,
        }
        # A bad value is reported where it is written, and not at its first user.
        with locating(operator):
            ProblemBuilder().add_operation(**keywords)
        return keywords

    def _add_resource(self, resource: Operation) -> int:
        cost = ir.integer(resource, "gaus.cost")
        with locating(resource):
            return self._builder.add_resource(
                ir.string(resource, "sym_name") or "",
                limit=Properties(resource).integer("limit"),
                cost=1 if cost is None else cost,
            )

    def _check_unlimited(self, op: Operation, resources: list[Operation]) -> None:
        if self._problem_class not in ("SharedOperatorsProblem", "ModuloProblem"):
            return
        for resource in resources:
            if Properties(resource).integer("limit"):
                raise IRError(
                    op,
                    f"in a {self._problem_class}, an operation of latency 0 cannot use the "
                    f"limited resource @{ir.string(resource, 'sym_name')}",
                )


def _symbol_table(op: Operation) -> dict[str, Operation]:
    named = ((ir.string(child, "sym_name"), child) for child in ir.children(op))
    return {name: child for name, child in named if name is not None}
