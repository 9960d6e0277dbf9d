"""Reads a dependence graph of up to millions of operations, with little work for each.

MLIR keeps one copy of equal attributes, so only the first operation of a kind is parsed.
"""

from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from dialect_adapters.ssp.properties import PROPERTIES, Properties, Symbol, dependences
from gaus_pass.analysis.graph import ranges
from gaus_pass.mlir import IRError, RegionBuilder, ir
from gaus_pass.mlir.adapter.builder import INPUT_ATTRIBUTES
from gaus_pass.mlir.adapter.region import locating
from gaus_pass.mlir.bindings import Operation
from gaus_pass.model.builder import ProblemBuilder
from gaus_pass.model.problem import (
    MAX_DISTANCE,
    MAX_OPERATIONS,
    Dependences,
    Holdings,
    Ints,
    Problem,
)
from gaus_pass.support.spelling import did_you_mean

ACYCLIC_CLASSES = ("Problem", "ChainingProblem", "SharedOperatorsProblem")
CYCLIC_CLASSES = ("CyclicProblem", "ChainingCyclicProblem", "ModuloProblem")
LIMITED_CLASSES = ("SharedOperatorsProblem", "ModuloProblem")
_KIND_ATTRIBUTES = (PROPERTIES, *INPUT_ATTRIBUTES)


class TypeLibrary:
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
            needs = f"needs incDelay and outDelay in a {self._problem_class}"
            raise IRError(operator, f"operator type @{name} {needs}")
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
        if self._problem_class not in LIMITED_CLASSES:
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


def read_graph(instance: Operation, problem_class: str, operations: list[Operation]) -> Problem:
    """The problem that `operations`, the graph of `instance`, state."""
    if len(operations) > MAX_OPERATIONS:
        raise IRError(instance, f"a problem has at most {MAX_OPERATIONS:,} operations")
    kinds, kind = _read_kinds(instance, problem_class, operations)
    named = _read_names(operations)
    names = [f"{kinds.names[which]} #{index}" for index, which in enumerate(kind.tolist())]
    for name, index in named.items():
        names[index] = f"@{name}"
    return replace(
        kinds,
        names=names,
        latency=kinds.latency[kind],
        bits=kinds.bits[kind],
        occupancy=kinds.occupancy[kind],
        release=kinds.release[kind],
        deadline=kinds.deadline[kind],
        incoming_delay=kinds.incoming_delay[kind],
        outgoing_delay=kinds.outgoing_delay[kind],
        holdings=_spread(kinds.holdings, kind),
        dependences=_read_dependences(operations, named, problem_class),
    )


def _read_kinds(
    instance: Operation, problem_class: str, operations: list[Operation]
) -> tuple[Problem, Ints]:
    """A problem with one operation of each kind, and the index in it of each operation's kind."""
    pipelined, target_ii = problem_class in CYCLIC_CLASSES, ir.integer(instance, "gaus.target_ii")
    builder = RegionBuilder(instance, pipelined=pipelined, target_ii=target_ii)
    library = TypeLibrary(builder, problem_class)
    known: dict[tuple[object, ...], int] = {}
    kind = []
    for op in operations:
        if op.name != "ssp.operation":
            raise IRError(op, f"a graph holds only 'ssp.operation', not '{op.name}'")
        attributes = op.attributes
        key = tuple([(name, attributes[name]) for name in _KIND_ATTRIBUTES if name in attributes])
        if (index := known.get(key)) is None:
            index = known[key] = builder.add(op, **library.describe(op))
        kind.append(index)
    return builder.build(), np.array(kind, np.int64)


def _spread(holdings: Holdings, kind: Ints) -> Holdings:
    """Gives each operation the holdings of its kind, which are sorted by kind."""
    owner = holdings.operation
    operation, holding = ranges(owner.searchsorted(kind), owner.searchsorted(kind, "right"))
    return Holdings(operation, holdings.resource[holding])


def _read_names(operations: list[Operation]) -> dict[str, int]:
    named: dict[str, int] = {}
    for index, op in enumerate(operations):
        attributes = op.attributes
        # The plugin's host may be a CIRCT that calls it `sym_name`.
        if "name" in attributes or "sym_name" in attributes:
            name = ir.string(op, "name") or ir.string(op, "sym_name") or ""
            if named.setdefault(name, index) != index:
                raise IRError(op, f"two operations are named @{name}")
    return named


def _read_dependences(
    operations: list[Operation], named: dict[str, int], problem_class: str
) -> Dependences:
    producers = {value: index for index, op in enumerate(operations) for value in op.results}
    rows: list[int] = []  # (source, target, distance, carries value), stored flat
    for target, op in enumerate(operations):
        first = len(rows)
        for value in op.operands:
            if (source := producers.get(value)) is None:
                raise IRError(op, "an operand is not the result of an operation in the graph")
            rows += (source, target, 0, True)
        for operand, name, distance in dependences(op) if "dependences" in op.attributes else ():
            if distance:
                _check_distance(op, distance, problem_class, carries_value=name is None)
            if name in named:
                rows += (named[name], target, distance, False)
            elif name is not None:
                raise IRError(op, f"a dependence on the unknown operation @{name}")
            elif operand < len(op.operands):
                rows[first + 4 * operand + 2] = distance
            else:
                raise IRError(op, f"a dependence on operand {operand}, which does not exist")
    sources, targets, distances, values = np.array(rows, np.int64).reshape(-1, 4).T.copy()
    return Dependences(sources, targets, distances, values.astype(bool))


def _check_distance(op: Operation, distance: int, problem_class: str, carries_value: bool) -> None:
    if distance > MAX_DISTANCE:
        raise IRError(op, f"a distance is at most {MAX_DISTANCE:,}, not {distance:,}")
    if problem_class in ACYCLIC_CLASSES:
        classes = ", ".join(CYCLIC_CLASSES)
        raise IRError(op, f"a {problem_class} has no distances; these classes do: {classes}")
    if carries_value and problem_class == "ChainingCyclicProblem":
        raise IRError(op, f"in a {problem_class}, only an auxiliary dependence can have a distance")
