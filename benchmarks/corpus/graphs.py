"""Turns the corpus's circuits, random workloads and loops into problems."""

import gzip
from pathlib import Path
from xml.etree import ElementTree

from benchmarks.corpus.aiger import read_aiger
from gaus_pass import Problem, ProblemBuilder

_GRAPHML = "{http://graphml.graphdrawing.org/xmlns}"


def read_dag(corpus: Path, name: str, *, limit: int | None = None) -> Problem:
    """Operations of latency 1 and one bit on one resource; pipelined if that has a limit."""
    circuit = corpus / "epfl" / f"{name}.aig"
    if circuit.exists():
        inputs, gates, _ = read_aiger(circuit)
        count = inputs + len(gates)
        edges = [
            (literal // 2 - 1, inputs + index)
            for index, gate in enumerate(gates)
            for literal in gate
            if literal > 1
        ]
    else:
        import networkx

        workload = networkx.read_gml(corpus / "rw" / f"{name}.gml.gz", label="id")
        workload = networkx.convert_node_labels_to_integers(workload)
        count, edges = len(workload), list(workload.edges())
    builder = ProblemBuilder(pipelined=limit is not None)
    unit = builder.add_resource("unit", limit=limit)
    for _ in range(count):
        builder.add_operation(resources=[unit])
    for source, target in dict.fromkeys(edges):
        builder.add_dependence(source, target)
    return builder.build()


def read_loop(corpus: Path, name: str) -> Problem:
    """A HatScheT loop. An edge's delay becomes an operation, and one sink follows all others."""
    builder = ProblemBuilder(pipelined=True)
    latency, units = {}, {}
    for kind in ElementTree.parse(corpus / "loops" / f"{name}_RM.xml").iter("Resource"):
        label, limit = kind.attrib["name"], int(kind.attrib["limit"])
        latency[label] = int(kind.attrib["latency"])
        units[label] = [builder.add_resource(label, limit=limit)] if limit > 0 else []
    with gzip.open(corpus / "loops" / f"{name}.graphml.gz") as file:
        graph = ElementTree.parse(file)
    operations = {}
    for node in graph.iter(f"{_GRAPHML}node"):
        label = _data(node)["uses_resource"]
        operation = builder.add_operation(latency=latency[label], resources=units[label])
        operations[node.attrib["id"]] = operation
    delayed: dict[tuple[int, int], int] = {}
    for edge in graph.iter(f"{_GRAPHML}edge"):
        source, target = operations[edge.attrib["source"]], operations[edge.attrib["target"]]
        data = _data(edge)
        if delay := int(data["delay"]):
            if (source, delay) not in delayed:
                delayed[source, delay] = builder.add_operation(latency=delay)
                builder.add_dependence(source, delayed[source, delay], carries_value=False)
            source = delayed[source, delay]
        builder.add_dependence(source, target, distance=int(data["distance"]), carries_value=False)
    sink = builder.add_operation(latency=0)
    for operation in range(sink):
        builder.add_dependence(operation, sink, carries_value=False)
    return builder.build()


def _data(element: ElementTree.Element) -> dict[str, str]:
    return {child.attrib["key"]: child.text or "" for child in element}
