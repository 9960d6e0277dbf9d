"""Analyses a body once, and builds its region whenever the regions inside it have schedules."""

import math
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

from dialect_adapters.software.analysis.bodies import needs
from dialect_adapters.software.analysis.conflicts import Conflicts
from dialect_adapters.software.analysis.dependences import memory_dependences, reads_after_writes
from dialect_adapters.software.analysis.effects import Effect
from dialect_adapters.software.analysis.memories import Memory
from dialect_adapters.software.analysis.nests import Nest
from dialect_adapters.software.analysis.program import Analyses
from dialect_adapters.software.directives.meanings import Partition
from dialect_adapters.software.ir import records
from dialect_adapters.software.ir.operations import ACCESSES, Kind
from dialect_adapters.software.ir.program import Block, Op, Value
from dialect_adapters.software.problem.calls import claims_at_call, operator_of, reservations
from dialect_adapters.software.problem.claims import Claim
from dialect_adapters.software.problem.datapath import BodyDatapath
from dialect_adapters.software.problem.exclusive import propose_groups, recorded_groups
from dialect_adapters.software.problem.graph import BodyGraph, Footprint
from dialect_adapters.software.problem.logic import Logic
from dialect_adapters.software.problem.pipelining import Pipelining
from dialect_adapters.software.problem.ports import MemoryPorts, PortUse, with_borrowers
from dialect_adapters.software.problem.regions import BodyRegion
from dialect_adapters.software.problem.speculation import (
    NONE,
    Speculating,
    Speculation,
    check_records,
)
from dialect_adapters.software.problem.tasks import DataflowRegion, StreamingRegion
from gaus_pass.mlir import Diagnostic, IRError, PassContext, ir
from gaus_pass.mlir.adapter.region import states_binding
from gaus_pass.mlir.library import Operator, OperatorBuilder
from gaus_pass.options import counts_text, unit_counts

_TIMED = ("gaus.release", "gaus.deadline", "gaus.after")
_WORTH_WATCHING = 4  # cycles of a compound. It takes two to notice its end and to go on.


class _CalleeEffect(NamedTuple):
    """An effect of a straight callee. `path` has the calls that lead to its step, and that step."""

    call: int
    path: tuple[Op, ...]


class BodyProblem:
    """One way to run `body`: in sequence, or as the pipeline of `nest`, or of its function.

    Its positions are those of the steps, and then those of the parts of straight callees.
    """

    def __init__(
        self,
        body: Block,
        nest: Nest | None,
        analyses: Analyses,
        pipelining: Pipelining,
        context: PassContext,
    ) -> None:
        self.body, self.nest = nest.body if nest else body, nest
        self._analyses, self._context = analyses, context
        self.owner = _owner(body, analyses)
        self._options = context.options_at(self.owner)
        self.logic = Logic(analyses, self._options)
        self._is_called_again = body.parent is None and pipelining.of_function
        self._has_tasks = body.parent is None and analyses.is_dataflow
        self._is_bound = self._options.objective == "area" and not self._has_tasks
        if context.reads_schedules:
            self._is_bound = states_binding(self.body.steps)
        #: What the user should hear if this way is taken.
        self._warnings: list[Diagnostic] = []
        self._unmet: set[str] = set()
        self._is_coarse = False
        domains, steps = analyses.domains, self.body.steps
        failures, depth = domains.polyhedra.failures, nest.depth if nest else None
        self._effects = [analyses.effects.of(step, depth) for step in steps]
        self._parts: list[_CalleeEffect] = []
        for index, step in enumerate(steps):
            if step in analyses.callees and not step.is_long_call:
                self._effects[index] = Effect()
                for path, effect in analyses.effects.inside(step, depth):
                    self._parts.append(_CalleeEffect(index, path))
                    self._effects.append(effect)
        self._accessors = [*steps, *(part.path[-1] for part in self._parts)]
        self._order = self._dependences()
        self._ports = self.ports()
        iterates = body.parent is not None and body.parent.iterates
        self._iterations = domains.iterations(body.parent) if body.parent and iterates else None
        counted = nest or self._iterations
        runs_once = self.owner.kind in (Kind.FUNCTION, Kind.SCOPE)
        self._trips = 1 if runs_once else counted.most_trips if counted else None
        if domains.polyhedra.failures > failures:
            self._warn(
                "some subscripts or bounds are too complex to analyse, so the worst is assumed"
            )
        self._warn_of_coarse_memories()

    def ports(self, added: Mapping[Memory, Partition] | None = None) -> MemoryPorts:
        """The ports of its memories, if they were divided further as `added` says."""
        first_depth = self.nest.depth if self.nest else self.body.depth + 1
        first_depth = 0 if self._is_called_again or self._has_tasks else first_depth
        return MemoryPorts(self._accessors, self._effects, self._analyses, first_depth, added)

    def port_uses(self, ports: MemoryPorts | None = None) -> list[PortUse]:
        """The ways to use the ports that are worth a try, the plainest first."""
        ports = ports or self._ports
        uses = [ports.separate(), *filter(None, [self._bundled(ports, self._rounds())])]
        # A caller gives each access of a straight callee a port of its own, in a fixed cycle.
        is_among_callers = self._analyses.program.is_straight(self._analyses.function) and any(
            effect.memories for effect in self._effects
        )
        if self._options.exclusive and not (self._has_tasks or is_among_callers):
            uses += [use._replace(exclusive=g) for use in uses if (g := self._exclusive(use))]
        return uses

    def recorded_port_use(self) -> PortUse:
        """The way that the schedule in the IR took. Whatever starts together is a bundle."""
        groups = recorded_groups(self.body.steps)
        rounds: list[Hashable] = [ir.integer(step, "gaus.start") for step in self.body.steps]
        for index in (index for group in groups for index in group):
            rounds[index] = "exclusive", index
        found = self._bundled(self._ports, rounds) or self._ports.separate()
        return found._replace(exclusive=groups)

    def speculations(self) -> list[Speculation]:
        """Those that are allowed, and worth a try."""
        return self._speculating.proposals() if self._options.dynamic and self._speculating else []

    def recorded_speculation(self) -> Speculation:
        found = self._speculating.recorded() if self._speculating else NONE
        check_records(self.body.steps, self.owner, found)
        return found

    @cached_property
    def _speculating(self) -> Speculating | None:
        order = None if self._is_coarse else self._order
        if self.nest is None:
            return None
        return Speculating(self.nest, self._analyses, self.logic, self._effects, order)

    def region(
        self,
        ports: PortUse,
        inner: Mapping[Block | Op, BodyRegion],
        speculation: Speculation = NONE,
    ) -> BodyRegion:
        """The region, given the scheduled regions of the bodies inside it and of its callees."""
        body, nest, logic = self.body, self.nest, self.logic
        is_pipelined = nest is not None or self._is_called_again
        ports = with_borrowers(ports, body.steps, speculation.may_borrow)
        builder = OperatorBuilder(
            self.owner, logic.library, pipelined=is_pipelined, target_ii=self._target_ii()
        )
        footprints = {step: self._footprint(step, inner) for step in body.steps if step.is_compound}
        straight = [step for step in body.steps if step in inner and not step.is_long_call]
        calls = {step: operator_of(inner[step], logic.cycle_time) for step in straight}
        graph = BodyGraph(body, builder, logic, self._inputs(), speculation, pipelined=is_pipelined)
        graph.add_steps(self._effects, ports, footprints, calls)
        self._add_callees(graph, ports, inner, straight)
        setup = successor_cycles = 0
        if logic.times_control and not self._has_tasks:
            if body.parent and body.parent.bodies[0].end is body.end and self._trips != 0:
                setup = logic.setup_cycles(nest.loops if nest else [body.parent], nest)
            graph.add_control(successor_cycles := logic.successor_cycles(nest) if nest else 0)
        graph.add_ties(ports)
        graph.add_values()
        graph.add_order(self._order)
        remarks = []
        if is_in_order := self._is_in_order():
            graph.add_order(self._streams_in_order(is_pipelined))
            message = "to avoid a deadlock, this uses its streams in the order of the program"
            remarks = [Diagnostic.at(self.owner, "remark", message)] * self._options.explain
        graph.add_launch()
        graph.add_checks()
        graph.add_borrowers(ports)
        host = self._analyses.memories.host
        uses = [(host(m), w) for effect in self._effects for m, w in effect.memories.items()]
        streams = {memory.name for memory, _ in uses if memory.stream}
        graph.keep_units_apart(footprints, streams if self._has_tasks else None)
        sink = graph.add_end()
        # This only steers the solver: a schedule that does without it is just as legal.
        if sink is not None and not (
            is_pipelined or self._has_tasks or self._context.reads_schedules
        ):
            graph.keep_logic_out_of_last_cycle(sink)
        plain = builder.region(sink=sink)
        if self._is_bound:
            described = BodyDatapath(body, self._analyses, logic, graph, plain.problem)
            plain.problem = described.described(ports, sink)
        # A limit meant for one iteration would fail on all code around a loop.
        has_loops = any(step.bodies for step in footprints)
        overrides: dict[str, Any] = {"max_latency": None} if has_loops else {}
        if limits := self._limits():
            overrides["units"] = counts_text(limits)
        has_fifos = body.parent is None and any(m.stream and m.allocation for m, _ in uses)
        kind = DataflowRegion if self._has_tasks else StreamingRegion if has_fifos else BodyRegion
        return kind(
            plain.owner,
            plain.problem,
            plain.operations,
            plain.sink,
            overrides | ({"objective": "latency"} if self._has_tasks else {}),
            analyses=self._analyses,
            logic=logic,
            body=body,
            inner=inner,
            ports=ports,
            iterations=self._iterations,
            nest=nest,
            trips=self._trips,
            waits=graph.waits,
            parts={part: each for each, part in enumerate(self._parts, len(body.steps))},
            inner_claims=graph.claims,
            claimants=graph.claimants,
            takes_calls_early=self._options.interface == "ap",
            only_read=frozenset({m.name for m, _ in uses} - {m.name for m, w in uses if w}),
            warnings=[*self._warnings, *remarks],
            unmet=frozenset(self._unmet),
            control=graph.control,
            setup=setup,
            successor_cycles=successor_cycles,
            speculation=speculation,
            deferred=graph.deferred,
            ends_early=self._ending_early(footprints, inner, graph.waits),
            is_in_order=is_in_order,
            may_reorder=self._options.dynamic,
        )

    def _ending_early(
        self,
        footprints: Mapping[Op, Footprint],
        inner: Mapping[Block | Op, BodyRegion],
        waits: Collection[Op],
    ) -> list[Op]:
        """Cycles that the user has counted must all pass."""
        steps, is_recorded = self.body.steps, self._context.reads_schedules
        if not (is_recorded or (footprints and self._options.dynamic)):
            return []
        is_timed = any(name in op.attributes for op in (*steps, self.body.end) for name in _TIMED)
        free = [
            e for e in footprints if not (is_timed or e in waits or "gaus.latency" in e.attributes)
        ]
        if is_recorded:
            stated = [each for each in steps if records.ENDS_EARLY in each.attributes]
            for step in (each for each in stated if each not in free):
                cause = "only a loop or a call can, and only if no attribute counts on its cycles"
                raise IRError(step, f"'{records.ENDS_EARLY}' is wrong on this op: {cause}")
            return stated
        return [
            step
            for step in free
            if (footprints[step].cycles or 0) >= _WORTH_WATCHING
            if step.guards
            or any(inner[each].may_end_early for each in step.bodies)
            or (step.is_long_call and inner[step].may_end_early)
        ]

    def _is_in_order(self) -> bool:
        if self._context.reads_schedules:
            return records.IN_ORDER in self.owner.attributes
        return self.body in self._analyses.program.in_order

    def _streams_in_order(self, is_pipelined: bool) -> list[tuple[int, int, int]]:
        """One access that stalls then holds up only those that follow it in the program."""
        effects = enumerate(map(self._analyses.effects.of, self.body.steps))
        users = [position for position, each in effects if each.pushes or each.pops]
        around = [(users[-1], users[0], 1)] if users and is_pipelined else []
        return [*((*pair, 0) for pair in pairwise(users)), *around]

    def _limits(self) -> dict[str, int]:
        """The least of the function's own limits and those of the option, if it has any."""
        own, asked = self._analyses.limits, unit_counts(self._options.units)
        return asked | {name: min(n, asked.get(name, n)) for name, n in own.items()} if own else {}

    def _bundled(self, ports: MemoryPorts, rounds: Sequence[Hashable]) -> PortUse | None:
        return None if self._has_tasks else ports.bundled([*rounds, *self._parts].__getitem__)

    def _inputs(self) -> dict[Value, float]:
        """The delay of each value that is there from cycle 0: a multiplexer, or a counter."""
        logic, body, program = self.logic, self.body, self._analyses.program
        if not logic.times_control:
            loops = self.nest.loops if self.nest and self._is_bound else ()
            counters = (axis.variable for loop in loops for axis in loop.axes)
            return dict.fromkeys((*body.arguments, *counters), 0.0)
        is_plain = self.owner not in program.called or program.is_straight(self._analyses.function)
        found = dict.fromkeys(
            body.arguments, logic.select * (self.owner.kind is not Kind.FUNCTION or not is_plain)
        )
        for loop in self.nest.loops if self.nest else filter(None, [body.parent]):
            found |= {axis.variable: logic.variable(axis.variable) for axis in loop.axes}
        return found

    def _add_callees(
        self,
        graph: BodyGraph,
        ports: PortUse,
        inner: Mapping[Block | Op, BodyRegion],
        straight: Sequence[Op],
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
            for offset, occupancy, unit in reservations(inner[step], self._pooled(inner[step])):
                name, timing = f"{unit.name} of a callee", (offset, 0, occupancy)
                graph.add_access_of_callee(steps.index(step), name, timing, [unit])

    def _pooled(self, callee: BodyRegion) -> Collection[str]:
        """The units of which the callee has a share of its own."""
        stated = ir.attribute(callee.owner, "gaus.units") if self._context.reads_schedules else None
        recorded = {} if stated is None else ir.dictionary(callee.owner, "gaus.units", stated)
        return recorded or unit_counts(self._options.pool)

    def _footprint(self, compound: Op, inner: Mapping[Block | Op, BodyRegion]) -> Footprint:
        regions = [inner[body] for body in compound.bodies] or [inner[compound]]
        claims: dict[str, Claim] = {}
        for region in regions:
            own = region.claims() | (region.unit_peaks if self._has_tasks else {})
            claims |= {name: claim.joined(claims.get(name, claim)) for name, claim in own.items()}
        cycles = None if compound.bodies and compound.definition.waits else regions[0].cycles
        loops = regions[0].nest.loops if regions[0].nest and compound.bodies else [compound]
        cycles = None if any(each.directives.wait for each in loops) else cycles
        if compound.is_long_call:
            claims = claims_at_call(compound, claims, self._analyses, self._pooled(regions[0]))
            effect = self._analyses.effects.of(compound)
            if isinstance(regions[0], DataflowRegion) and (effect.pushes or effect.pops):
                cycles = None  # Its tasks stall one by one, and the caller does not with them.
        settling = max(
            region.problem.outgoing_delay[region.problem.latency > 0].max(initial=0.0)
            for region in regions
        )
        if self.logic.times_control:  # Its results are held, and a loop may not have run.
            settling = min(settling + 2 * self.logic.select, self.logic.cycle_time or 0)
        return Footprint(cycles, claims, float(settling))

    def _target_ii(self) -> int | None:
        holders = [self.owner] if self._is_called_again else self.nest.loops if self.nest else ()
        return next(filter(None, (each.directives.target_ii for each in reversed(holders))), None)

    def _exclusive(self, ports: PortUse) -> list[list[int]]:
        steps = self.body.steps
        limited = (
            unit_counts(self._options.units) | unit_counts(self._options.pool) | self._limits()
        )
        tied = {index for bundle in ports.bundles for index in bundle}
        kinds: dict[int, Hashable] = {}
        for index, step in enumerate(steps):
            if step.guards and index not in tied and not (step.is_compound or step.blocks):
                operator = self.logic.operator(step, Operator())
                held = [each for each in (operator.unit, *ports.held.get(index, ())) if each]
                is_priced = self._options.objective == "resources"
                if names := {r.owner for r in held if r.limit or r.owner in limited or is_priced}:
                    kinds[index] = frozenset(names), operator.occupancy
        call_of = [*range(len(steps)), *(part.call for part in self._parts)]
        edges = [(call_of[u], call_of[v]) for u, v, distance in self._order if not distance]
        ties = [(first, other) for first, *rest in ports.bundles for other in rest]
        edges += (*ties, *((other, first) for first, other in ties))
        return propose_groups(steps, kinds, edges)

    def _dependences(self) -> list[tuple[int, int, int]]:
        """The order through memory and streams, by position."""
        call_of = [*range(len(self.body.steps)), *(part.call for part in self._parts)]
        positions = sorted(range(len(call_of)), key=call_of.__getitem__)
        effects = [self._effects[position] for position in positions]
        if self._has_tasks:
            effects = [
                replace(each, memories={m: w for m, w in each.memories.items() if not m.stream})
                for each in effects
            ]
        edges = self._through_memory(effects)
        edges += () if self._has_tasks else reads_after_writes(effects)
        return [
            (positions[source], positions[target], distance)
            for source, target, distance in edges
            if distance or call_of[positions[source]] != call_of[positions[target]]
        ]

    def _through_memory(self, effects: Sequence[Effect]) -> list[tuple[int, int, int]]:
        """The order under those of the user's promises that are not refuted."""
        loops = self.nest.loops if self.nest else ()
        promises = {
            loop: math.inf
            if stated.independent or loop.kind is Kind.PARALLEL
            else stated.distance or 0
            for loop in loops
            for stated in [loop.directives]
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
                stated = loop.directives
                promise = "independent" if stated.independent else "distance"
                self._warn(
                    "is not used: an iteration of this loop depends, through memory, on the one "
                    f"{distance} before it",
                    loop.name if loop.kind is Kind.PARALLEL else stated.spellings[promise],
                    loop,
                )
        self._is_coarse = bool(too_busy)
        for name in dict.fromkeys(too_busy):
            self._warn("has too many accesses to compare, so all of them stay in order", name)
        return edges

    def _warn_of_coarse_memories(self) -> None:
        for name in self._ports.too_many_banks():
            self._warn("has too many banks to tell apart, so some count as one", name)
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
            self._warn(message, op=step)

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
            sources = (*before[index], *(made_by[v] for v in needs(step) if v in made_by))
            after = (rounds[each] + (steps[each].kind in ACCESSES) for each in sources)
            rounds[index] = max(after, default=0)
        return rounds

    def _warn(self, message: str, subject: str | None = None, op: Op | None = None) -> None:
        """`subject` is a directive or a memory that is not treated as it should be."""
        self._unmet.update(filter(None, [subject]))
        text = f"'{subject}' {message}" if subject else message
        self._warnings.append(Diagnostic.at(op or self.owner, "warning", text))


def _owner(body: Block, analyses: Analyses) -> Op:
    holder = body.parent or analyses.function
    return body.end if len(holder.bodies) > 1 else holder
