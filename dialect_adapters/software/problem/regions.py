"""The regions of a function, innermost first, and how many cycles each takes in all."""

from dataclasses import dataclass

import numpy as np

from dialect_adapters.software.analysis.conflicts import Conflicts
from dialect_adapters.software.analysis.dependences import memory_dependences
from dialect_adapters.software.analysis.domains import Domains, Iterations
from dialect_adapters.software.analysis.effects import Effects
from dialect_adapters.software.analysis.structure import COUNTED_LOOPS, Body, Function, Step
from dialect_adapters.software.problem.graph import BodyGraph, Footprint
from gaus_pass.mlir import IRError, PassContext, Region, RegionNode, ir
from gaus_pass.mlir.bindings import Operation, ir_of
from gaus_pass.mlir.library import OperatorBuilder, is_constant
from gaus_pass.model.problem import NO_DEADLINE
from gaus_pass.model.schedule import Solution

_RUN_ONCE = frozenset({"func.func", "memref.alloca_scope", "scf.execute_region"})
_WISHES = ("gaus.target_ii", "pipeline_ii")


@dataclass(eq=False, kw_only=True)
class BodyRegion(Region):
    """The problem of one body. `waits` has the steps that take an unknown time."""

    body: Body
    iterations: Iterations | None
    waits: list[Step]

    @property
    def cycles(self) -> int | None:
        """The cycles from the start of the owner to its end, at the largest trip counts."""
        trips = self.iterations.most_trips if self.iterations else None
        if self.owner.name in _RUN_ONCE:
            trips = 1
        if trips == 0:
            return 0
        if trips is None or self.waits:
            return None
        once = self._busy_cycles()
        total = (trips - 1) * (self.schedule.ii or once) + once
        return total if total <= NO_DEADLINE else None

    def write(self, solution: Solution) -> None:
        super().write(solution)
        if (cycles := self.cycles) is not None:
            mlir = ir_of(self.owner)
            i64 = mlir.IntegerType.get_signless(64)
            self.owner.attributes["gaus.cycles"] = mlir.IntegerAttr.get(i64, cycles)

    def _busy_cycles(self) -> int:
        """Unlike the length, this counts a last cycle that has only combinational ops."""
        steps = self.body.steps
        working = np.array([not is_constant(step.op) for step in steps], bool)
        ends = self.schedule.start + np.maximum(self.problem.latency, self.problem.occupancy)
        # What runs next expects its inputs at the very start of a cycle.
        times = self.schedule.start_in_cycle
        settling = times is not None and self.sink is not None and times[self.sink] > 0
        return int(ends[: len(steps)][working].max(initial=max(self.length + settling, 1)))


def function_tree(op: Operation, context: PassContext) -> list[RegionNode]:
    """A node for each body, after those inside it."""
    function = Function(op)
    if not function.bodies:
        return []
    walker = _Walker(function, context)
    for body in function.bodies:
        walker.add(body)
    return list(walker.nodes.values())


class _Walker:
    def __init__(self, function: Function, context: PassContext) -> None:
        self._function = function
        self._context = context
        self._domains = Domains(function)
        self._effects = Effects(self._domains)
        self.nodes: dict[Body, RegionNode] = {}
        self._regions: dict[Body, BodyRegion] = {}
        self._footprints: dict[Step, Footprint] = {}

    def add(self, body: Body) -> None:
        self._domains.facts(body)
        inner = [each for step in body.steps for each in step.inner]
        for each in inner:
            self.add(each)

        def build(regions):
            self._regions.update(zip(inner, regions))
            for step in body.steps:
                if step.inner:
                    self._footprints[step] = self._footprint(step)
            return self._region(body)

        self.nodes[body] = RegionNode(build, [self.nodes[each] for each in inner])

    def _region(self, body: Body) -> BodyRegion:
        loop = body.parent if body.parent and body.parent.name in COUNTED_LOOPS else None
        innermost = not any(step.inner for step in body.steps)
        pipelined = loop is not None and _may_pipeline(loop.op) and innermost
        builder = OperatorBuilder(
            self._owner(body),
            self._context.library,
            pipelined=pipelined,
            target_ii=self._target_ii(loop.op, pipelined) if loop else None,
        )
        effects = [self._effects.of(step, pipelined=pipelined) for step in body.steps]
        graph = BodyGraph(body, builder, pipelined=pipelined)
        graph.add_steps(
            effects, self._footprints, self._context.options_at(builder.owner).cycle_time
        )
        graph.add_values()
        graph.add_order(
            memory_dependences(effects, Conflicts(body, self._domains, pipelined=pipelined))
        )
        graph.keep_units_apart(self._footprints)
        plain = builder.region(sink=graph.add_end())
        return BodyRegion(
            plain.owner,
            plain.problem,
            plain.operations,
            plain.sink,
            # A limit meant for one iteration would fail on all code around a loop.
            {} if innermost else {"max_latency": None},
            body=body,
            iterations=self._domains.iterations(loop) if loop else None,
            waits=graph.waits,
        )

    def _owner(self, body: Body) -> Operation:
        siblings = body.parent.inner if body.parent else self._function.bodies
        if len(siblings) > 1:
            return body.terminator.op
        return body.parent.op if body.parent else self._function.op

    def _footprint(self, compound: Step) -> Footprint:
        regions = [self._regions[body] for body in compound.inner]
        units = {u.name for region in regions for u in region.problem.resources if u.limit}
        for body in compound.inner:
            units.update(*(self._footprints[step].units for step in body.steps if step.inner))
        settling = max(
            region.problem.outgoing_delay[region.problem.latency > 0].max(initial=0.0)
            for region in regions
        )
        return Footprint(regions[0].cycles, frozenset(units), float(settling))

    def _target_ii(self, loop: Operation, pipelined: bool) -> int | None:
        name = next((name for name in _WISHES if name in loop.attributes), None)
        if name is None or pipelined:
            return ir.integer(loop, name) if name else None
        cause = "it holds another loop" if _may_pipeline(loop) else "gaus.pipeline is false"
        self._context.warn(loop, f"'{name}' is not met: this loop is not pipelined, as {cause}")
        return None


def _may_pipeline(loop: Operation) -> bool:
    stated = ir.attribute(loop, "gaus.pipeline")
    if stated is not None and str(stated) not in ("true", "false"):
        raise IRError(loop, f"'gaus.pipeline' must be true or false, not {stated}")
    return str(stated) != "false"
