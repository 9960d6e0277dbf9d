"""Turns one body into the operations and dependences of a problem. Step i is operation i."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from dialect_adapters.software.analysis.effects import Effect
from dialect_adapters.software.analysis.kinds import BRANCHES, MEMREF_OPERAND, OF_UNKNOWN_DURATION
from dialect_adapters.software.analysis.structure import Body, Step
from dialect_adapters.software.problem.calls import Reservation
from dialect_adapters.software.problem.claims import Claim, Sharing
from dialect_adapters.software.problem.exclusive import deciding_values
from dialect_adapters.software.problem.logic import Logic
from dialect_adapters.software.problem.ports import PortUse
from gaus_pass.mlir import IRError, ir
from gaus_pass.mlir.bindings import Value
from gaus_pass.mlir.library import Operator, OperatorBuilder, is_constant
from gaus_pass.model.problem import MAX_CYCLES, Resource

# An op of unknown duration gets one cycle, in which its whole region waits until it is done.
_WAIT = Operator(latency=1)


class Footprint(NamedTuple):
    """A compound as the body around it sees it. It holds its `claims` while it runs."""

    cycles: int | None
    claims: Mapping[str, Claim]
    outgoing_delay: float


class BodyGraph:
    """Fills `builder`. `waits` collects the steps that take an unknown time."""

    def __init__(self, body: Body, builder: OperatorBuilder, *, pipelined: bool) -> None:
        self._body = body
        self._builder = builder
        self._pipelined = pipelined
        self._carried = body.carried() if pipelined else {}
        self._sources = {v: i for i, step in enumerate(body.steps) for v in step.results}
        self._arguments = {value: number for number, value in enumerate(body.arguments)}
        self._constants = {i for i, step in enumerate(body.steps) if is_constant(step.op)}
        self._followed: set[int] = set()
        self._calls: dict[int, int] = {}  # the call of each operation that stands for a part of one
        self.waits: list[Step] = []
        #: What the compounds take together, by the name of a unit or a memory.
        self.claims: dict[str, Claim] = {}

    def add_steps(
        self,
        effects: Sequence[Effect],
        ports: PortUse,
        footprints: Mapping[Step, Footprint],
        calls: Mapping[Step, Operator],
        cycle_time: float | None,
        *,
        times_logic: bool,
    ) -> None:
        """`times_logic` gives subscripts and predicates their delay, where it adds to a chain."""
        builder, logic = self._builder, Logic(self._builder.library, cycle_time)
        steps, shared = self._body.steps, self._shared_resources(ports)
        for index, (step, effect) in enumerate(zip(steps, effects, strict=False)):
            if step.is_compound:
                self._add_compound(step, footprints[step], cycle_time)
                continue
            properties: dict[str, Any] = {}
            default = _WAIT if step.name in OF_UNKNOWN_DURATION else None
            held = ports.held.get(index, ())
            if step.memory_operand is not None:
                names = " or ".join(memory.name for memory in effect.memories)
                properties["name"] = f"{step.name} {names}"
            elif step.name in BRANCHES:
                default = logic.selection(step).operator
            elif step is self._body.test:
                default = Operator()
            elif step in calls:
                default = calls[step]
            elif default and not builder.library.has_latency(step.op):
                self.waits.append(step)
            if times_logic and cycle_time is not None and (delay := self._chained(step, logic)):
                own = builder.library.operator(step.op, default).delay
                properties["incoming_delay"] = max(min(own + delay, cycle_time), own)
            resources = [builder.resource(each) for each in shared.get(index, held)]
            holds_unit = index not in shared
            builder.add_op(
                step.op, default=default, resources=resources, holds_unit=holds_unit, **properties
            )

    def add_access_of_callee(
        self, call: int, name: str, timing: tuple[int, int, int], held: Iterable[Resource]
    ) -> None:
        """`timing` is its cycle within the call, its latency and its occupancy."""
        offset, latency, occupancy = timing
        resources = map(self._builder.resource, held)
        index = self._builder.add_operation(
            name, latency=latency, bits=0, occupancy=occupancy, resources=resources
        )
        self._builder.add_separation(call, index, minimum=offset, maximum=offset)
        self._calls[index] = call

    def add_reservations(self, call: int, reserved: Iterable[Reservation]) -> None:
        for offset, occupancy, unit in reserved:
            self.add_access_of_callee(
                call, f"{unit.name} of a callee", (offset, 0, occupancy), [unit]
            )

    def add_ties(self, ports: PortUse) -> None:
        for first, *others in (*ports.bundles, *ports.exclusive):
            for other in others:
                self._builder.add_separation(first, other, minimum=0, maximum=0)
        for index in (index for group in ports.exclusive for index in group):
            self._add_uses(deciding_values(self._body.steps[index]), index, carry=True)

    def add_launch(self, cycle_time: float | None) -> None:
        """An iteration of a while loop starts only when the one before has passed its test."""
        if (test := self._body.test) is not None:
            builder = self._builder
            launch = builder.add_operation(
                "next iteration", latency=0, bits=0, deadline=0, incoming_delay=cycle_time or 0.0
            )
            if (source := self._source(test.operands[0]))[0] is not None:
                self._depend(source[0], launch, source[1] + 1, carry=True)
            self._add_uses(
                test.yields[0], builder.add_operation("results", latency=0, bits=0), carry=True
            )

    def _shared_resources(self, ports: PortUse) -> dict[int, list[Resource]]:
        """One step of each exclusive group holds the resources of all."""
        shared: dict[int, list[Resource]] = {}
        for group in ports.exclusive:
            operators = [self._builder.library.operator(self._body.steps[i].op) for i in group]
            held = [each for index in group for each in ports.held.get(index, ())]
            shared |= {index: [] for index in group}
            longest = max(group, key=lambda index: operators[group.index(index)].occupancy)
            shared[longest] = [*held, *(each.unit for each in operators if each.unit)]
        return shared

    def add_values(self) -> None:
        """Adds the dependences of each step on the values that it needs."""
        for index, step in enumerate(self._body.steps):
            selects_nothing = step.name in BRANCHES and not step.results
            self._add_uses(step.needs(), index, carry=not selects_nothing)
            for branch, _ in step.guards if step.predicated else ():
                if not branch.results:
                    self._depend(self._builder.index[branch.op], index)

    def add_order(self, edges: Iterable[tuple[int, int, int]]) -> None:
        for source, target, distance in edges:
            self._depend(source, target, distance)

    def keep_units_apart(
        self, footprints: Mapping[Step, Footprint], tasks: Collection[str] | None = None
    ) -> None:
        """Lets nothing overlap a compound if they need more of a limited unit than there is.

        If the steps are tasks, which keep no fixed times, `tasks` names the streams between them.
        """
        if not footprints and tasks is None:
            return
        problem, steps = self._builder.build(), self._body.steps
        claims = defaultdict[str, dict[int, Claim]](dict)
        for index, step in enumerate(steps):
            for name, claim in sorted(footprints[step].claims.items()) if step.is_compound else ():
                claims[name][index] = claim
        others = defaultdict[str, dict[int, None]](dict)
        for index, resource in zip(*(column.tolist() for column in problem.holdings), strict=True):
            held = problem.resources[resource]
            if tasks is None:
                others[held.owner][self._calls.get(index, index)] = None
            elif held.limit:
                claims[held.owner][index] = Claim()
        edges: list[tuple[int, int]] = []
        cycles = dict(enumerate(problem.latency.tolist()))
        for name, of_compounds in claims.items():
            if tasks and name in tasks:
                continue
            sharing = Sharing(of_compounds, cycles, list(others[name]))
            self.claims[name] = sharing.claim
            edges += sharing.order()
        for source, target in dict.fromkeys(edges):
            self._depend(source, target)
            if (occupancy := int(problem.occupancy[source])) > problem.latency[source]:
                self._builder.add_separation(source, target, minimum=occupancy)

    def add_end(self) -> int | None:
        """Adds the terminator after all else, so that what it passes on is held until the end."""
        builder, terminator = self._builder, self._body.terminator
        # The printer omits some terminators of loops, and would lose their attributes.
        if self._body.parent is None or builder.owner == terminator.op:
            end = builder.add(terminator.op, latency=0, bits=0)
        elif terminator.operands and not self._pipelined:
            end = builder.add_operation(terminator.name, latency=0, bits=0)
        else:
            return None
        self._add_uses(terminator.operands, end, carry=True)
        for index in range(len(self._body.steps)):
            if index not in self._followed:
                self._depend(index, end)
        return end

    def keep_logic_out_of_last_cycle(self, end: int) -> None:
        """A combinational op in the cycle of `end` would add a cycle to every run of the body.

        This concerns only the ops that are surely ready earlier, so it never makes a body longer.
        """
        problem = self._builder.build()
        latency, occupancy = problem.latency.tolist(), problem.occupancy.tolist()
        sources = defaultdict[int, set[int]](set)
        for source, target in zip(
            *(each.tolist() for each in problem.dependences[:2]), strict=True
        ):
            sources[target].add(source)
        # The start with unlimited units, and with all that it needs run in sequence.
        earliest, serial = [0] * len(latency), problem.release.tolist()
        for index in (*range(len(self._body.steps)), end):
            for source in sources[index]:
                earliest[index] = max(earliest[index], earliest[source] + latency[source])
                takes_time = latency[source] or problem.incoming_delay[source] > 0
                cycles = max(latency[source], occupancy[source]) if takes_time else 0
                serial[index] = min(serial[index] + serial[source] + cycles, MAX_CYCLES)
        for index in range(len(self._body.steps)):
            is_logic = latency[index] == 0 and not self._body.steps[index].is_wiring
            is_logic &= not self._calls
            if is_logic and serial[index] < earliest[end] and not self._is_constrained(index):
                self._builder.add_separation(index, end, minimum=1)

    def _chained(self, step: Step, logic: Logic) -> float:
        """The delay of the logic between `step` and the other steps, if there is such logic."""
        delays = (
            delay
            for delay, values in logic.before(step)
            if (
                step.results and step.name.startswith("affine.") and step.name not in MEMREF_OPERAND
            )
            or any(v in self._sources and self._sources[v] not in self._constants for v in values)
        )
        return max(delays, default=0.0)

    def _is_constrained(self, index: int) -> bool:
        return "gaus.after" in self._body.steps[index].op.attributes

    def _add_compound(self, step: Step, footprint: Footprint, cycle_time: float | None) -> None:
        cycles, stated = footprint.cycles, ir.integer(step.op, "gaus.latency")
        if stated is not None and stated < (least := cycles or 1):
            raise IRError(step.op, f"'gaus.latency' is {stated}, but '{step.name}' takes {least}")
        if cycles is None or cycles > MAX_CYCLES:
            cycles = _WAIT.latency
            if stated is None:
                self.waits.append(step)
        self._builder.add(
            step.op,
            latency=max(cycles, 1),
            bits=sum(self._builder.library.bits(result.type) for result in step.results),
            # Its body was scheduled as if all inputs came straight from registers.
            incoming_delay=cycle_time or 0.0,
            outgoing_delay=footprint.outgoing_delay if step.results else 0.0,
        )

    def _add_uses(self, values: Iterable[Value], user: int, *, carry: bool) -> None:
        for value in dict.fromkeys(values):
            source, distance = self._source(value)
            if source is not None:
                self._depend(source, user, distance, carry and source not in self._constants)

    def _source(self, value: Value) -> tuple[int | None, int]:
        """The operation that makes `value`, and how many iterations earlier."""
        distance = 0
        while value in self._carried:
            if distance == len(self._carried):  # It only circles among the iter_args.
                return None, 0
            value, distance = self._carried[value], distance + 1
        if value in self._arguments and value not in self._sources:
            name = f"argument {self._arguments[value]}"
            self._sources[value] = self._builder.add_input(value.type, name)
        return self._sources.get(value), distance

    def _depend(self, source: int, target: int, distance: int = 0, carry: bool = False) -> None:
        self._builder.add_dependence(source, target, distance=distance, carries_value=carry)
        if not distance:
            self._followed.add(source)
