"""Reads an `ssp.instance` as a problem. Limits and delays count in every problem class."""

from dialect_adapters.ssp.graph import ACYCLIC_CLASSES, CYCLIC_CLASSES, read_graph
from dialect_adapters.ssp.region import InstanceRegion
from gaus_pass.mlir import IRError, PassContext, RegionNode, TreeAdapter, ir
from gaus_pass.mlir.bindings import Operation
from gaus_pass.support.spelling import did_you_mean

_ATTRIBUTES = {
    ("ssp.instance", "gaus.target_ii"),
    ("ssp.operator_type", "gaus.occupancy"),
    ("ssp.resource_type", "gaus.cost"),
}


class SspAdapter(TreeAdapter):
    """Each `ssp.instance` is one region."""

    operation_names = ("ssp.instance",)

    def region_tree(self, op: Operation, context: PassContext) -> list[RegionNode]:
        problem_class = _problem_class(op)
        graphs = [child for child in ir.children(op) if child.name == "ssp.graph"]
        if len(graphs) != 1:
            raise IRError(op, f"an instance needs one graph, not {len(graphs)}")
        operations = ir.children(graphs[0])
        problem = read_graph(op, problem_class, operations)
        chaining = "Chaining" in problem_class
        return [
            RegionNode.of(
                InstanceRegion(op, problem, operations, chaining=chaining, context=context)
            )
        ]

    def reads_attribute(self, op: Operation, name: str) -> bool:
        return (op.name, name) in _ATTRIBUTES


def _problem_class(instance: Operation) -> str:
    name, known = ir.string(instance, "problemName") or "", ACYCLIC_CLASSES + CYCLIC_CLASSES
    if name not in known:
        advice = did_you_mean(name, known) or f"; the classes are {', '.join(known)}"
        raise IRError(instance, f"unknown problem class '{name}'{advice}")
    return name
