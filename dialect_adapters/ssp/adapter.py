"""Reads an `ssp.instance` as a problem. Limits and delays count in every problem class."""

from collections.abc import Iterator
from typing import Any

from dialect_adapters.ssp.library import Library, children
from dialect_adapters.ssp.properties import PROPERTIES, dependences
from dialect_adapters.ssp.region import InstanceRegion
from gaus_pass.mlir import IRError, PassContext, Region, RegionBuilder, ir
from gaus_pass.mlir.bindings import Attribute, Operation
from gaus_pass.mlir.pass_options import did_you_mean
from gaus_pass.mlir.region import locating

ACYCLIC_CLASSES = ("Problem", "ChainingProblem", "SharedOperatorsProblem")
CYCLIC_CLASSES = ("CyclicProblem", "ChainingCyclicProblem", "ModuloProblem")


class SspAdapter:
    """Each `ssp.instance` is one region."""

    operation_names = ("ssp.instance",)

    def regions(self, op: Operation, context: PassContext) -> Iterator[Region]:
        problem_class = _problem_class(op)
        pipelined = problem_class in CYCLIC_CLASSES
        builder = RegionBuilder(op, pipelined=pipelined, target_ii=ir.integer(op, "gaus.target_ii"))
        graphs = [child for child in children(op) if child.name == "ssp.graph"]
        if len(graphs) != 1:
            raise IRError(op, f"an instance needs one graph, not {len(graphs)}")
        operations = children(graphs[0])
        named = _add_operations(builder, operations, Library(builder, problem_class))
        with locating(op, operations):
            _add_dependences(builder, named, problem_class)
        chaining = "Chaining" in problem_class
        yield InstanceRegion(op, builder.build(), operations, chaining=chaining, context=context)


def _problem_class(instance: Operation) -> str:
    name, known = ir.string(instance, "problemName") or "", ACYCLIC_CLASSES + CYCLIC_CLASSES
    if name not in known:
        advice = did_you_mean(name, known) or f"; the classes are {', '.join(known)}"
        raise IRError(instance, f"unknown problem class '{name}'{advice}")
    return name


def _add_operations(
    builder: RegionBuilder, operations: list[Operation], library: Library
) -> dict[str, int]:
    """Returns the indices of the operations that have names."""
    named: dict[str, int] = {}
    # MLIR keeps one copy of equal attributes, so few are parsed, however large the graph.
    described: dict[Attribute, dict[str, Any]] = {}
    for op in operations:
        if op.name != "ssp.operation":
            raise IRError(op, f"a graph holds only 'ssp.operation', not '{op.name}'")
        links = ir.attribute(op, PROPERTIES)
        if (keywords := described.get(links)) is None:
            keywords = described[links] = library.describe(op)
        name = ir.string(op, "name") or ir.string(op, "sym_name")
        if name is None:
            builder.add(op, **keywords)
        elif name in named:
            raise IRError(op, f"two operations are named @{name}")
        else:
            named[name] = builder.add(op, **{**keywords, "name": f"@{name}"})
    return named


def _add_dependences(builder: RegionBuilder, named: dict[str, int], problem_class: str) -> None:
    for op, target in builder.index.items():
        distances = {}
        for operand, source, distance in dependences(op):
            if distance:
                _check_distance(op, problem_class, carries_value=source is None)
            if source is None:
                distances[operand] = distance
            elif source in named:
                builder.add_dependence(
                    named[source], target, distance=distance, carries_value=False
                )
            else:
                raise IRError(op, f"a dependence on the unknown operation @{source}")
        for operand, value in enumerate(op.operands):
            if (producer := builder.index.get(ir.defining_op(value))) is None:
                raise IRError(
                    op, f"operand {operand} is not the result of an operation in the graph"
                )
            builder.add_dependence(producer, target, distance=distances.pop(operand, 0))
        if distances:
            raise IRError(op, f"a dependence on operand {min(distances)}, which does not exist")


def _check_distance(op: Operation, problem_class: str, *, carries_value: bool) -> None:
    if problem_class in ACYCLIC_CLASSES:
        classes = ", ".join(CYCLIC_CLASSES)
        raise IRError(op, f"a {problem_class} has no distances; these classes do: {classes}")
    if carries_value and problem_class == "ChainingCyclicProblem":
        raise IRError(op, f"in a {problem_class}, only an auxiliary dependence can have a distance")
