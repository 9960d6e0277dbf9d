"""Analyses a body once, and builds its region whenever the regions inside it have schedules."""

import math
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from dialect_adapters.software.analysis.conflicts import Conflicts
from dialect_adapters.software.analysis.dependences import memory_dependences, reads_after_writes
from dialect_adapters.software.analysis.effects import Effect
from dialect_adapters.software.analysis.kinds import MEMREF_OPERAND
from dialect_adapters.software.analysis.memories import Memory
from dialect_adapters.software.analysis.nests import Nest
from dialect_adapters.software.analysis.program import Analyses
from dialect_adapters.software.analysis.structure import Body, Step
from dialect_adapters.software.directives.meanings import Partition
from dialect_adapters.software.directives.reading import read_directives
from dialect_adapters.software.problem.calls import claims_at_call, operator_of, reservations
from dialect_adapters.software.problem.claims import Claim
from dialect_adapters.software.problem.exclusive import propose_groups, recorded_groups
from dialect_adapters.software.problem.graph import BodyGraph, Footprint
from dialect_adapters.software.problem.pipelining import Pipelining
from dialect_adapters.software.problem.ports import MemoryPorts, PortUse
from dialect_adapters.software.problem.regions import BodyRegion
from dialect_adapters.software.problem.tasks import DataflowRegion
from gaus_pass.mlir import Diagnostic, PassContext, ir
from gaus_pass.mlir.bindings import Operation
from gaus_pass.mlir.library import Operator, OperatorBuilder
from gaus_pass.options import unit_counts

_RUN_ONCE = frozenset({"func.func", "memref.alloca_scope", "scf.execute_region"})


class _Part(NamedTuple):
    """An effect of a straight callee. `path` has the calls that lead to its step, and that step."""

    call: int
    path: tuple[Step, ...]


class BodyProblem:
    """One way to run `body`: in sequence, or as the pipeline of `nest`, or of its function.

    Its positions are those of the steps, and then those of the parts of straight callees.
    """

    def __init__(
        self,
        body: Body,
        nest: Nest | None,
        analyses: Analyses,
        pipelining: Pipelining,
        context: PassContext,
    ) -> None:
        self.body, self.nest = nest.body if nest else body, nest
        self._analyses, self._pipelining, self._context = analyses, pipelining, context
        self.owner = _owner(body, analyses)
        self._options = context.options_at(self.owner)
        self._is_called_again = body.parent is None and pipelining.of_function
        self._has_tasks = body.parent is None and analyses.is_dataflow
        #: What the user should hear if this way is taken.
        self.warnings: list[Diagnostic] = []
        domains, steps = analyses.domains, self.body.steps
        failures, depth = domains.polyhedra.failures, nest.depth if nest else None
        self._effects = [analyses.effects.of(step, depth) for step in steps]
        self._parts: list[_Part] = []
        for index, step in enumerate(steps):
            if step in analyses.callees and not step.is_long_call:
                self._effects[index] = Effect()
                for path, effect in analyses.effects.inside(step, depth):
                    self._parts.append(_Part(index, path))
                    self._effects.append(effect)
        self._accessors = [*steps, *(part.path[-1] for part in self._parts)]
        self._order = self._dependences()
        self._ports = self.ports()
        iterates = body.parent is not None and body.parent.iterates
        self._iterations = domains.iterations(body.parent) if body.parent and iterates else None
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
        first_depth = 0 if self._is_called_again or self._has_tasks else first_depth
        library, algebra = self._context.library, self._analyses.domains.algebra
        return MemoryPorts(self._accessors, self._effects, library, algebra, first_depth, added)

    def port_uses(self, ports: MemoryPorts | None = None) -> list[PortUse]:
        """The ways to use the ports that are worth a try, the plainest first."""
        ports, steps = ports or self._ports, self.body.steps
        separate, rounds = ports.separate(), list[Hashable]()
        groups = recorded_groups(steps) if self._context.reads_schedules else []
        if self._context.reads_schedules:  # Whatever starts together is a bundle.
            rounds += (ir.integer(step.op, "gaus.start") for step in steps)
            for index in (index for group in groups for index in group):
                rounds[index] = "exclusive", index
        else:
            rounds += self._rounds()
        bundled = None if self._has_tasks else ports.bundled([*rounds, *self._parts].__getitem__)
        if self._context.reads_schedules:
            return [(bundled or separate)._replace(exclusive=groups)]
        uses = [separate, bundled] if bundled else [separate]
        if self._options.exclusive and not self._has_tasks:
            uses += [use._replace(exclusive=g) for use in uses if (g := self._exclusive(use))]
        return uses

    def region(self, ports: PortUse, inner: Mapping[Body | Step, BodyRegion]) -> BodyRegion:
        """The region, given the scheduled regions of the bodies inside it and of its callees."""
        body, nest, context = self.body, self.nest, self._context
        cycle_time, is_pipelined = (
            self._options.cycle_time,
            nest is not None or self._is_called_again,
        )
        builder = OperatorBuilder(
            self.owner, context.library, pipelined=is_pipelined, target_ii=self._target_ii()
        )
        footprints = {step: self._footprint(step, inner) for step in body.steps if step.is_compound}
        straight = [step for step in body.steps if step in inner and not step.is_long_call]
        calls = {step: operator_of(inner[step], cycle_time) for step in straight}
        graph = BodyGraph(body, builder, pipelined=is_pipelined)
        # Older schedules gave that logic no time, and they stay legal.
        times_logic = not context.reads_schedules
        graph.add_steps(
            self._effects, ports, footprints, calls, cycle_time, times_logic=times_logic
        )
        self._add_callees(graph, ports, inner, straight)
        graph.add_ties(ports)
        graph.add_values()
        graph.add_order(self._order)
        graph.add_launch(cycle_time)
        uses = [pair for effect in self._effects for pair in effect.memories.items()]
        streams = {memory.name for memory, _ in uses if memory.is_stream}
        graph.keep_units_apart(footprints, streams if self._has_tasks else None)
        sink = graph.add_end()
        if sink is not None and not (is_pipelined or self._has_tasks or context.reads_schedules):
            graph.keep_logic_out_of_last_cycle(sink)
        plain = builder.region(sink=sink)
        # A limit meant for one iteration would fail on all code around a loop.
        overrides: dict[str, Any] = (
            {"max_latency": None} if any(s.inner for s in footprints) else {}
        )
        return (DataflowRegion if self._has_tasks else BodyRegion)(
            plain.owner,
            plain.problem,
            plain.operations,
            plain.sink,
            overrides | ({"objective": "latency"} if self._has_tasks else {}),
            analyses=self._analyses,
            body=body,
            inner=inner,
            ports=ports,
            iterations=self._iterations,
            nest=nest,
            trips=self._trips,
            waits=graph.waits,
            parts={part: each for each, part in enumerate(self._parts, len(body.steps))},
            inner_claims=graph.claims,
            only_read=frozenset({m.name for m, _ in uses} - {m.name for m, w in uses if w}),
            warnings=self.warnings,
        )

    def _add_callees(
        self,
        graph: BodyGraph,
        ports: PortUse,
        inner: Mapping[Body | Step, BodyRegion],
        straight: Sequence[Step],
    ) -> None:
        steps = self.body.steps
        for position, (call, path) in enumerate(self._parts, len(steps)):
            offset, region = 0, inner[steps[call]]
            for step in path[:-1]:
                offset, region = offset + region.timing(step)[0], region.inner[step]
            start, latency, occupancy = region.timing(path[-1])
            name, held = f"{path[-1].name} of a callee", ports.held.get(position, ())
            graph.add_access_of_callee(call, name, (offset + start, latency, occupancy), held)
        for step in straight:
            name, callee = ir.string(step.op, "callee") or "", inner[step]
            graph.add_reservations(
                steps.index(step), reservations(callee, name, self._pooled(callee))
            )

    def _pooled(self, callee: BodyRegion) -> Collection[str]:
        """The units of which the callee has a share of its own."""
        stated = ir.attribute(callee.owner, "gaus.units") if self._context.reads_schedules else None
        recorded = {} if stated is None else ir.dictionary(callee.owner, "gaus.units", stated)
        return recorded or unit_counts(self._options.pool)

    def _footprint(self, compound: Step, inner: Mapping[Body | Step, BodyRegion]) -> Footprint:
        regions = [inner[body] for body in compound.inner] or [inner[compound]]
        claims: dict[str, Claim] = {}
        for region in regions:
            own = region.claims() | (region.unit_peaks() if self._has_tasks else {})
            claims |= {name: claim.joined(claims.get(name, claim)) for name, claim in own.items()}
        cycles = regions[0].cycles
        if compound.is_long_call:
            claims = claims_at_call(compound, claims, self._analyses, self._pooled(regions[0]))
            effect = self._analyses.effects.of(compound)
            if isinstance(regions[0], DataflowRegion) and (effect.pushes or effect.pops):
                cycles = None  # Its tasks stall one by one, and the caller does not with them.
        settling = max(
            region.problem.outgoing_delay[region.problem.latency > 0].max(initial=0.0)
            for region in regions
        )
        return Footprint(cycles, claims, float(settling))

    def _target_ii(self) -> int | None:
        if self._is_called_again:
            return read_directives(self.owner, "function").target_ii
        loops = reversed(self.nest.loops) if self.nest else ()
        return next(
            filter(None, (self._pipelining.directives[loop].target_ii for loop in loops)), None
        )

    def _exclusive(self, ports: PortUse) -> list[list[int]]:
        steps, library = self.body.steps, self._context.library
        limited = unit_counts(self._options.units) | unit_counts(self._options.pool)
        tied = {index for bundle in ports.bundles for index in bundle}
        kinds: dict[int, Hashable] = {}
        for index, step in enumerate(steps):
            if step.guards and index not in tied and not (step.is_compound or step.yields):
                operator = library.operator(step.op, Operator())
                held = [each for each in (operator.unit, *ports.held.get(index, ())) if each]
                is_priced = self._options.objective == "resources"
                if names := {r.owner for r in held if r.limit or r.owner in limited or is_priced}:
                    kinds[index] = frozenset(names), operator.occupancy
        call_of = [*range(len(steps)), *(part.call for part in self._parts)]
        edges = [(call_of[u], call_of[v]) for u, v, distance in self._order if not distance]
        edges += [
            pair
            for first, *rest in ports.bundles
            for o in rest
            for pair in ((first, o), (o, first))
        ]
        return propose_groups(steps, kinds, edges)

    def _dependences(self) -> list[tuple[int, int, int]]:
        """The order through memory and streams, by position."""
        call_of = [*range(len(self.body.steps)), *(part.call for part in self._parts)]
        positions = sorted(range(len(call_of)), key=call_of.__getitem__)
        effects = [self._effects[position] for position in positions]
        if self._has_tasks:
            effects = [
                replace(each, memories={m: w for m, w in each.memories.items() if not m.is_stream})
                for each in effects
            ]
        edges = self._through_memory(effects)
        # Older schedules took a memref that is a stream for a plain one.
        is_older = self._context.reads_schedules and any(
            str(memory.type).startswith("memref") for each in effects for memory in each.pops
        )
        edges += () if self._has_tasks or is_older else reads_after_writes(effects)
        return [
            (positions[source], positions[target], distance)
            for source, target, distance in edges
            if distance or call_of[positions[source]] != call_of[positions[target]]
        ]

    def _through_memory(self, effects: Sequence[Effect]) -> list[tuple[int, int, int]]:
        """The order under those of the user's promises that are not refuted."""
        loops = self.nest.loops if self.nest else ()
        stated = {loop: self._pipelining.directives[loop] for loop in loops}
        promises = {
            loop: math.inf if each.independent else each.distance or 0
            for loop, each in stated.items()
        }
        while True:
            conflicts = Conflicts(
                self.body,
                self._analyses.domains,
                self.nest,
                promises,
                is_called_again=self._is_called_again,
            )
            edges, too_busy = memory_dependences(effects, conflicts)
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
            for step, effect in zip(self._accessors, self._effects, strict=True)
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
            if distance == 0 and max(source, target) < len(steps):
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
