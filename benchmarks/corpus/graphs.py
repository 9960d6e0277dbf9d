"""Reads the corpus's circuits, random workloads, loops, job shops and filters as problems."""

import gzip
import re
from pathlib import Path
from xml.etree import ElementTree

from benchmarks.corpus.aiger import read_aiger
from gaus_pass import Problem, ProblemBuilder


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
    """A loop of CHStone or MachSuite. Its dependences carry no values."""
    folder = corpus / "loops"
    return _read_hatschet(folder / f"{name}.graphml.gz", folder / f"{name}_RM.xml", values=False)


def read_tight_loop(corpus: Path, name: str) -> Problem:
    """An Origami loop and its resources. Each edge of distance 0, and each output, is a bit."""
    model = corpus / "tight" / f"{name}.xml"
    return _read_hatschet(model.with_name("graph.graphml.gz"), model, values=True)


def _read_hatschet(graph_file: Path, model: Path, *, values: bool) -> Problem:
    """An edge's delay becomes an operation, and one sink follows all others."""
    builder = ProblemBuilder(pipelined=True)
    latency, units = {}, {}
    for kind in ElementTree.parse(model).iter("Resource"):
        label, limit = kind.attrib["name"], int(kind.attrib["limit"])
        latency[label] = int(kind.attrib["latency"])
        units[label] = [builder.add_resource(label, limit=limit)] if limit > 0 else []
    with gzip.open(graph_file) as file:
        graph = ElementTree.parse(file)
    operations = {}
    for node in graph.iterfind(".//{*}node"):
        label = _data(node)["uses_resource"]
        operation = builder.add_operation(latency=latency[label], resources=units[label])
        operations[node.attrib["id"]] = operation
    delayed: dict[tuple[int, int], int] = {}
    for edge in graph.iterfind(".//{*}edge"):
        source, target = operations[edge.attrib["source"]], operations[edge.attrib["target"]]
        data = _data(edge)
        if delay := int(data["delay"]):
            if (source, delay) not in delayed:
                delayed[source, delay] = builder.add_operation(latency=delay)
                builder.add_dependence(source, delayed[source, delay], carries_value=False)
            source = delayed[source, delay]
        distance = int(data["distance"])
        builder.add_dependence(
            source, target, distance=distance, carries_value=values and not distance
        )
    used = set(builder.build().dependences.values().source.tolist())
    sink = builder.add_operation(latency=0)
    for operation in range(sink):
        builder.add_dependence(operation, sink, carries_value=values and operation not in used)
    return builder.build()


def _data(element: ElementTree.Element) -> dict[str, str]:
    return {child.attrib["key"]: child.text or "" for child in element}


def read_job_shop(file: Path) -> Problem:
    """A file of JSPLIB: the numbers of jobs and machines, then (machine, time) for each step."""
    lines = (line for line in file.read_text().splitlines() if line.strip() and line[0] != "#")
    (_, count), *jobs = ([int(word) for word in line.split()] for line in lines)
    builder = ProblemBuilder()
    machines = [builder.add_resource(f"machine{index}", limit=1) for index in range(count)]
    for job in jobs:
        for step, (machine, time) in enumerate(zip(job[::2], job[1::2], strict=True)):
            op = builder.add_operation(latency=time, occupancy=time, resources=[machines[machine]])
            if step:
                builder.add_dependence(op - 1, op)
    return builder.build()


def read_filter(file: Path) -> Problem:
    """A `.dzn` file of a filter whose adders and multipliers are not pipelined."""
    fields = dict(re.findall(r"(\w+)\s*=([^;]*);", re.sub("%.*", "", file.read_text())))
    builder = ProblemBuilder()
    unit = {
        kind: builder.add_resource(kind, limit=int(fields[f"number_{kind}"]))
        for kind in ("add", "mul")
    }
    for op in range(int(fields["n"])):
        kind = "add" if op in _members(fields["add"]) else "mul"
        time = int(fields[f"del_{kind}"])
        builder.add_operation(latency=time, occupancy=time, resources=[unit[kind]])
    for op, users in enumerate(re.findall(r"\{[^}]*\}|\d+\s*\.\.\s*\d+", fields["dependencies"])):
        for user in _members(users):
            builder.add_dependence(op, user)
    return builder.build()


def _members(text: str) -> list[int]:
    """The members of a MiniZinc set, counted from 0."""
    spans = re.findall(r"(\d+)(?:\s*\.\.\s*(\d+))?", text)
    return [each for low, high in spans for each in range(int(low) - 1, int(high or low))]
