"""Analyses a body once, and builds its region whenever the regions inside it have schedules."""

import math
from collections.abc import Mapping, Sequence

from dialect_adapters.software.analysis.conflicts import Conflicts
from dialect_adapters.software.analysis.dependences import memory_dependences
from dialect_adapters.software.analysis.kinds import MEMREF_OPERAND
from dialect_adapters.software.analysis.memories import Memory
from dialect_adapters.software.analysis.nests import Nest
from dialect_adapters.software.analysis.program import Analyses
from dialect_adapters.software.analysis.structure import COUNTED_LOOPS, Body, Step
from dialect_adapters.software.directives.meanings import Directives, Partition
from dialect_adapters.software.problem.graph import BodyGraph, Footprint
from dialect_adapters.software.problem.ports import MemoryPorts, PortUse
from dialect_adapters.software.problem.regions import BodyRegion
from gaus_pass.mlir import Diagnostic, PassContext, ir
from gaus_pass.mlir.bindings import Operation
from gaus_pass.mlir.library import OperatorBuilder

_RUN_ONCE = frozenset({"func.func", "memref.alloca_scope", "scf.execute_region"})


class BodyProblem:
    """One way to run `body`: in sequence, or as the pipeline of `nest`."""

    def __init__(
        self,
        body: Body,
        nest: Nest | None,
        analyses: Analyses,
        directives: Mapping[Step, Directives],
        context: PassContext,
    ) -> None:
        self.body, self.nest = nest.body if nest else body, nest
        self._analyses, self._directives, self._context = analyses, directives, context
        self.owner = _owner(body, analyses)
        self._cycle_time = context.options_at(self.owner).cycle_time
        #: What the user should hear if this way is taken.
        self.warnings: list[Diagnostic] = []
        domains, steps = analyses.domains, self.body.steps
        failures = domains.polyhedra.failures
        self._effects = [analyses.effects.of(step, nest.depth if nest else None) for step in steps]
        self._order = self._dependences()
        self._ports = self.ports()
        is_counted = body.parent is not None and body.parent.name in COUNTED_LOOPS
        self._iterations = domains.iterations(body.parent) if body.parent and is_counted else None
        counted = nest or self._iterations
        self._trips = 1 if self.owner.name in _RUN_ONCE else counted.most_trips if counted else None
        if domains.polyhedra.failures > failures:
            self._warn(
                "some subscripts or bounds are too complex to analyse, so the worst is assumed"
            )
        self._warn_of_coarse_memories()

    def ports(self, added: Mapping[Memory, Partition] | None = None) -> MemoryPorts:
        """The ports of its memories, if they were divided further as `added` says."""
        first_depth = self.nest.depth if self.nest else self.body.depth + 1
        library, algebra = self._context.library, self._analyses.domains.algebra
        return MemoryPorts(self.body.steps, self._effects, library, algebra, first_depth, added)

    def port_uses(self, ports: MemoryPorts | None = None) -> list[PortUse]:
        """The ways to use the ports that are worth a try, the plainest first."""
        ports, steps = ports or self._ports, self.body.steps
        separate = ports.separate()
        if self._context.reads_schedules:  # Whatever starts together is a bundle.
            return [ports.bundled(lambda i: ir.integer(steps[i].op, "gaus.start")) or separate]
        bundled = ports.bundled(self._rounds().__getitem__)
        return [separate, bundled] if bundled else [separate]

    def region(self, ports: PortUse, inner: Mapping[Body, BodyRegion]) -> BodyRegion:
        """The region, given the scheduled regions of the bodies inside it."""
        body, nest, context = self.body, self.nest, self._context
        builder = OperatorBuilder(
            self.owner, context.library, pipelined=nest is not None, target_ii=self._target_ii()
        )
        footprints = {step: _footprint(step, inner) for step in body.steps if step.inner}
        graph = BodyGraph(body, builder, pipelined=nest is not None)
        # Older schedules gave that logic no time, and they stay legal.
        times_logic = not context.reads_schedules
        graph.add_steps(self._effects, ports, footprints, self._cycle_time, times_logic=times_logic)
        graph.add_values()
        graph.add_order(self._order)
        graph.keep_units_apart(footprints)
        sink = graph.add_end()
        if sink is not None and nest is None and not context.reads_schedules:
            graph.keep_logic_out_of_last_cycle(sink)
        plain = builder.region(sink=sink)
        uses = [pair for effect in self._effects for pair in effect.memories.items()]
        return BodyRegion(
            plain.owner,
            plain.problem,
            plain.operations,
            plain.sink,
            # A limit meant for one iteration would fail on all code around a loop.
            {"max_latency": None} if footprints else {},
            body=body,
            iterations=self._iterations,
            nest=nest,
            trips=self._trips,
            waits=graph.waits,
            inner_claims=graph.claims,
            only_read=frozenset({m.name for m, _ in uses} - {m.name for m, w in uses if w}),
            warnings=self.warnings,
        )

    def _target_ii(self) -> int | None:
        loops = reversed(self.nest.loops) if self.nest else ()
        return next(filter(None, (self._directives[loop].target_ii for loop in loops)), None)

    def _dependences(self) -> list[tuple[int, int, int]]:
        """The order through memory, under those of the user's promises that are not refuted."""
        loops = self.nest.loops if self.nest else ()
        stated = {loop: self._directives[loop] for loop in loops}
        promises = {
            loop: math.inf if each.independent else each.distance or 0
            for loop, each in stated.items()
        }
        while True:
            conflicts = Conflicts(self.body, self._analyses.domains, self.nest, promises)
            edges, too_busy = memory_dependences(self._effects, conflicts)
            if not conflicts.refuted:
                break
            for loop, distance in conflicts.refuted.items():
                del promises[loop]
                name = stated[loop].spellings[
                    "independent" if stated[loop].independent else "distance"
                ]
                self._warn(
                    f"'{name}' is not used: an iteration of this loop depends, through memory, on "
                    f"the one {distance} before it",
                    loop.op,
                )
        for name in dict.fromkeys(too_busy):
            self._warn(f"'{name}' has too many accesses to compare, so all of them stay in order")
        return edges

    def _warn_of_coarse_memories(self) -> None:
        for name in self._ports.too_many_banks():
            self._warn(f"'{name}' has too many banks to tell apart, so some count as one")
        overlapping = {
            memory.name: step
            for step, effect in zip(self.body.steps, self._effects, strict=True)
            for memory, writes in effect.memories.items()
            if self.nest and writes and effect.may_overlap
        }
        for name, step in overlapping.items():
            message = (
                f"the layout may give two subscripts of '{name}' one address, "
                "so this store keeps its order with every other access to that memory"
            )
            self._warn(message, step.op)

    def _rounds(self) -> list[int]:
        """For each step, the most accesses on a path to it. Equal ones do not need each other."""
        steps = self.body.steps
        before: list[list[int]] = [[] for _ in steps]
        for source, target, distance in self._order:
            if distance == 0:
                before[target].append(source)
        made_by = {value: index for index, step in enumerate(steps) for value in step.results}
        rounds = [0] * len(steps)
        for index, step in enumerate(steps):
            sources = (*before[index], *(made_by[v] for v in step.needs() if v in made_by))
            after = (rounds[each] + (steps[each].name in MEMREF_OPERAND) for each in sources)
            rounds[index] = max(after, default=0)
        return rounds

    def _warn(self, message: str, op: Operation | None = None) -> None:
        self.warnings.append(Diagnostic.at(self.owner if op is None else op, "warning", message))


def _owner(body: Body, analyses: Analyses) -> Operation:
    siblings = body.parent.inner if body.parent else analyses.function.bodies
    if len(siblings) > 1:
        return body.terminator.op
    return body.parent.op if body.parent else analyses.function.op


def _footprint(compound: Step, inner: Mapping[Body, BodyRegion]) -> Footprint:
    regions: Sequence[BodyRegion] = [inner[body] for body in compound.inner]
    claims = regions[0].claims()
    for region in regions[1:]:
        claims |= {name: c.joined(claims.get(name, c)) for name, c in region.claims().items()}
    settling = max(
        region.problem.outgoing_delay[region.problem.latency > 0].max(initial=0.0)
        for region in regions
    )
    return Footprint(regions[0].cycles, claims, float(settling))
