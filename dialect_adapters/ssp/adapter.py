"""Reads an `ssp.instance` as a problem. Limits and delays count in every problem class."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np

from dialect_adapters.ssp.graph import ACYCLIC_CLASSES, CYCLIC_CLASSES, LIMITED_CLASSES, read_graph
from dialect_adapters.ssp.properties import PROPERTIES, Properties, properties_without
from gaus_pass.mlir import Diagnostic, IRError, PassContext, Region, RegionNode, TreeAdapter, ir
from gaus_pass.mlir.bindings import Attribute, Operation, ir_of
from gaus_pass.mlir.export.ssp_writer import MAX_UNSIGNED
from gaus_pass.model.errors import IllegalScheduleError, ProblemError
from gaus_pass.model.schedule import Schedule, Solution
from gaus_pass.model.verify import arrival_times, verify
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
        region = InstanceRegion(op, problem, operations, chaining=chaining, context=context)
        return [RegionNode.of(region)]

    def reads_attribute(self, op: Operation, name: str) -> bool:
        return (op.name, name) in _ATTRIBUTES


def _problem_class(instance: Operation) -> str:
    name, known = ir.string(instance, "problemName") or "", ACYCLIC_CLASSES + CYCLIC_CLASSES
    if name not in known:
        advice = did_you_mean(name, known) or f"; the classes are {', '.join(known)}"
        raise IRError(instance, f"unknown problem class '{name}'{advice}")
    return name


@dataclass(eq=False, kw_only=True)
class InstanceRegion(Region):
    """An `ssp.instance`, whose schedule is the dialect's own `t<>`, `z<>` and `II<>`.

    `chaining` says that its class demands a `z<>` on each operation.
    """

    operations: Sequence[Operation] = field(kw_only=False)
    chaining: bool
    context: PassContext

    def check(self, solution: Solution) -> None:
        latest = max(int(solution.start.max(initial=0)), solution.ii or 0)
        if latest > MAX_UNSIGNED:
            raise ProblemError(f"the schedule reaches cycle {latest:,}, but ssp counts in 32 bits")

    def diagnostics(self) -> Sequence[Diagnostic]:
        messages = (*self._about_chains(), *self._rejected_by_circt())
        return [Diagnostic.at(self.owner, "warning", message) for message in messages]

    def _about_chains(self) -> Iterator[str]:
        cycle_time = self.context.options_at(self.owner).cycle_time
        if self.chaining and cycle_time is None:
            yield "without cycle-time, chains may have any length"
        elif self.chaining and (cause := self._broken_if_carried(cycle_time)):
            yield (
                "an auxiliary dependence carries no value, so no chain follows it into a later "
                f"iteration; if one here does carry a value, then {cause}"
            )

    def _rejected_by_circt(self) -> Iterator[str]:
        """Where CIRCT's verifier disagrees with ours about a legal schedule."""
        if ir.string(self.owner, "problemName") in LIMITED_CLASSES:
            types = (op for op in self._resource_types() if Properties(op).integer("limit") == 0)
            used = {resource.name for resource in self.problem.resources}
            for name in sorted({ir.string(op, "sym_name") or "" for op in types} & used):
                yield (
                    f"limit<0> of @{name} is taken as no limit, but CIRCT's verifier takes it as "
                    "no units and rejects every schedule; remove the limit"
                )
        _, target, distance, _ = self.problem.dependences
        latest = self.schedule.start[target] + distance * (self.schedule.ii or 0)
        if latest.max(initial=0) > MAX_UNSIGNED:
            yield (
                "start + distance × II exceeds 32 bits, so CIRCT's verifier may overflow and "
                "reject this legal schedule; a smaller distance avoids that"
            )

    def _resource_types(self) -> Iterator[Operation]:
        libraries = (op for op in ir.children(self.owner) if op.name != "ssp.graph")
        inside = (op for library in libraries for op in ir.children(library))
        return (op for op in inside if op.name == "ssp.resource_type")

    def _broken_if_carried(self, cycle_time: float | None) -> str | None:
        """In this class only auxiliary dependences have distances, so they may stand for values."""
        edges = self.problem.dependences
        if edges.distance.any():
            carried = edges._replace(carries_value=edges.carries_value | (edges.distance > 0))
            schedule = Schedule(self.schedule.start, self.schedule.ii)
            try:
                verify(replace(self.problem, dependences=carried), schedule, cycle_time=cycle_time)
            except IllegalScheduleError as error:
                return str(error)
        return None

    def write(self, solution: Solution) -> None:
        mlir = ir_of(self.owner)
        parse = cache(mlir.Attribute.parse)
        kept: dict[Attribute, list[Attribute]] = {}

        @cache
        def rewritten(old: Attribute, start: int, time: float | None) -> Attribute:
            stated = [f"#ssp.t<{start}>"] + ([] if time is None else [f"#ssp.z<{time:.9e} : f32>"])
            return mlir.ArrayAttr.get([*kept[old], *map(parse, stated)])

        starts = solution.start.tolist()
        for op, start, time in zip(self.operations, starts, self._times(solution), strict=True):
            attributes = op.attributes
            if (old := attributes[PROPERTIES]) not in kept:
                kept[old] = properties_without(op, ("t", "z"))
            attributes[PROPERTIES] = rewritten(old, start, time)
        elements = properties_without(self.owner, ("II",))
        elements += [] if solution.ii is None else [parse(f"#ssp.II<{solution.ii}>")]
        if elements or PROPERTIES in self.owner.attributes:
            self.owner.attributes[PROPERTIES] = mlir.ArrayAttr.get(elements)
        self.write_summary(solution)

    def read(self) -> Schedule:
        known: dict[Attribute, tuple[int, float | None]] = {}
        stated = []
        for op in self.operations:
            if (key := op.attributes[PROPERTIES]) not in known:
                known[key] = self._read_operation(op)
            stated.append(known[key])
        ii = Properties(self.owner).integer("II") if self.problem.pipelined else None
        if self.problem.pipelined and ii is None:
            raise IRError(self.owner, "the instance has no II<>; run gaus-schedule first")
        start = np.array([start for start, _ in stated], np.int64)
        times = [time for _, time in stated]
        return Schedule(start, ii, None if None in times else np.array(times, np.float64))

    def _times(self, solution: Solution) -> list[float | None]:
        has_delays = self.problem.incoming_delay.any() or self.problem.outgoing_delay.any()
        if self.chaining or (has_delays and solution.start_in_cycle is not None):
            # CIRCT checks z(u) + delay ≤ z(v) in f32, with no tolerance.
            return list(arrival_times(self.problem, solution, np.float32).tolist())
        return [None] * len(self.problem)

    def _read_operation(self, op: Operation) -> tuple[int, float | None]:
        properties = Properties(op)
        start, time = properties.integer("t"), properties.real("z")
        if start is None:
            raise IRError(op, "the operation has no start time t<>; run gaus-schedule first")
        if time is None and self.chaining:
            raise IRError(op, "the operation has no start time in its cycle, z<>")
        return start, time
