"""Turns one body into the operations and dependences of a problem. Step i is operation i."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple

from dialect_adapters.software.analysis.bodies import needs
from dialect_adapters.software.analysis.effects import Effect
from dialect_adapters.software.ir.operations import ACCESSES, BRANCHES, Kind, Opcode
from dialect_adapters.software.ir.program import Block, Op, Value
from dialect_adapters.software.problem.claims import Claim, Sharing
from dialect_adapters.software.problem.logic import Logic
from dialect_adapters.software.problem.ports import PortUse
from dialect_adapters.software.problem.recovery import ADDRESSES, CONDITIONS
from dialect_adapters.software.problem.speculation import Speculation
from gaus_pass.mlir import IRError, ir
from gaus_pass.mlir.library import Operator, OperatorBuilder
from gaus_pass.model.problem import MAX_CYCLES, Resource

# An op of unknown duration gets one cycle, in which its whole region waits until it is done.
_WAIT = Operator(latency=1)
_ADDRESSES_IN_FLIGHT = 8  # of each store, as far as the delay of their comparison goes


class Footprint(NamedTuple):
    """A compound as the body around it sees it. It holds its `claims` while it runs."""

    cycles: int | None
    claims: Mapping[str, Claim]
    outgoing_delay: float


def address_key(access: Op) -> Hashable:
    """Accesses with an equal one share the logic of their address."""
    return access.memref, access.expressions


class BodyGraph:
    """Fills `builder`. `inputs` has the delay of each value that is there from cycle 0."""

    def __init__(
        self,
        body: Block,
        builder: OperatorBuilder,
        logic: Logic,
        inputs: Mapping[Value, float],
        speculation: Speculation,
        *,
        pipelined: bool,
    ) -> None:
        self._body, self._builder, self._logic = body, builder, logic
        self._pipelined, self._inputs = pipelined, inputs
        self._speculation = speculation
        self._carried = body.carried | dict(speculation.guessed) if pipelined else {}
        self._positions = {step: index for index, step in enumerate(body.steps)}
        self._sources = {v: i for step, i in self._positions.items() for v in step.results}
        #: The operation of each input, by its delay.
        self.added_inputs: dict[tuple[Value, float], int] = {}
        self._constants = {i for step, i in self._positions.items() if step.kind is Kind.CONSTANT}
        self._followed: set[int] = set()
        self._calls: dict[int, int] = {}  # the call of each operation that stands for a part of one
        #: The steps that take an unknown time.
        self.waits: list[Op] = []
        #: What the compounds take together, by the name of a unit or a memory.
        self.claims: dict[str, Claim] = {}
        self.claimants: dict[str, list[int]] = {}
        #: The operation of each piece of control logic: that of an address, of the test of a
        #: branch, and of the choice between the first and the next value of an `iter_args` entry.
        self.control: dict[Hashable, int] = {}
        #: The dependences that were left out, because the loop stalls whenever their source runs.
        self.deferred: list[tuple[int, int, int]] = []

    def add_steps(
        self,
        effects: Sequence[Effect],
        ports: PortUse,
        footprints: Mapping[Op, Footprint],
        calls: Mapping[Op, Operator],
    ) -> None:
        builder, logic, period = self._builder, self._logic, self._logic.cycle_time
        shared = self._shared_resources(ports)
        may_wait = any(each.cycles is None for each in footprints.values())
        bypassed = {access for each in self._speculation.forwarded for access in each[:2]}
        for index, (step, effect) in enumerate(zip(self._body.steps, effects, strict=False)):
            if step.is_compound:
                self._add_compound(step, footprints[step])
                continue
            name, default = None, calls.get(step, _WAIT if step.definition.waits else None)
            if step.kind in ACCESSES:
                name = f"{step.name} {' or '.join(memory.name for memory in effect.memories)}"
            elif step.kind in BRANCHES:
                default = logic.selection(step).operator
            elif step is self._body.test:
                default = Operator()
            operator = logic.operator(step, default)
            late = max((each.directives.latency for each in effect.memories), default=1) - 1
            if late and step.kind is Kind.LOAD:
                operator = operator._replace(latency=operator.latency + late)
            if operator is _WAIT:
                self.waits.append(step)
            if period and step in bypassed:
                delay = min(max(operator.delay, logic.comparison(step)), period)
                outgoing = operator.outgoing_delay + logic.select * bool(step.results)
                operator = operator._replace(delay=delay, outgoing_delay=outgoing)
            if period and logic.times_control and operator.latency and step.results:
                # A result is kept over a wait or a stall, and a word is chosen among banks.
                behind = logic.select * may_wait
                if step.kind is Kind.LOAD:
                    behind += logic.read_data(banks := ports.banks.get(index, 1))
                    is_late = operator.outgoing_delay + behind > period and banks > 1
                    if is_late and "gaus.latency" not in step.attributes:
                        # The words of all banks get a register before the multiplexer.
                        latency = max(operator.latency, 2 + late)
                        operator = operator._replace(latency=latency, outgoing_delay=0.0)
                outgoing = min(operator.outgoing_delay + behind, period)
                operator = operator._replace(outgoing_delay=outgoing)
            elif period and not logic.times_control and (delay := self._chained(step)):
                chained = max(min(operator.delay + delay, period), operator.delay)
                operator = operator._replace(delay=chained)
            held = shared.get(index, [*ports.held.get(index, ()), *filter(None, [operator.unit])])
            bits = 0 if step.kind is Kind.CONSTANT else logic.bits(step.results)
            builder.add_operator(step, operator, bits, map(builder.resource, held), name=name)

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

    def add_control(self, successor_cycles: int) -> None:
        """Gives each piece of control logic an operation, for which the scheduler finds time."""
        logic, carried = self._logic, self._carried
        self._carried = {}
        choice = logic.choice(3) if self._speculation.may_stall else logic.select
        for value in carried:
            self._sources[value] = self._add_logic(value, "iter_args", choice, logic.bits([value]))
        straying = set(map(address_key, self._speculation.straying))
        for value, following in carried.items():
            if (source := self._source(following)[0]) is not None:
                self._depend(source, self.control[value], 1, source not in self._constants)
        for step in self._body.steps:
            key, (delay, bits) = address_key(step) if step.kind in ACCESSES else step, (0.0, 1)
            if step.kind in BRANCHES:
                delay = logic.test(step)
            elif step.kind in ACCESSES and key not in self.control:
                delay, bits = logic.address(step)
                delay += logic.clamping(step) if key in straying else 0
            if delay:
                index = self._add_logic(key, f"control of {step.name}", delay, bits)
                own = [step.memref] if step.kind in ACCESSES else step.operands
                self._add_uses([*own, *step.inputs[len(step.operands) :]], index, is_affine=True)
        if cycles := successor_cycles:
            index = self._builder.add_operation("counters", latency=cycles + 1, bits=0, deadline=0)
            self._depend(index, index, 1)

    def add_ties(self, ports: PortUse) -> None:
        for first, *others in (*ports.bundles, *ports.exclusive):
            for other in others:
                self._builder.add_separation(first, other, minimum=0, maximum=0)
        for index in (index for group in ports.exclusive for index in group):
            self._add_guards(self._body.steps[index], index)

    def add_launch(self) -> None:
        """An iteration of a while loop starts only when the one before has passed its test."""
        if (test := self._body.test) is not None:
            builder, period = self._builder, self._logic.cycle_time or 0.0
            if not self._speculation.runs_ahead:
                launch = builder.add_operation(
                    "next iteration", latency=0, bits=0, deadline=0, incoming_delay=period
                )
                self._add_uses(test.operands, launch, later=1)
            results = builder.add_operation("results", latency=0, bits=0)
            self._add_uses(self._body.yields[1:], results)

    def add_checks(self) -> None:
        """Each takes one cycle, after which an iteration may do what cannot be undone."""
        plan, logic, test = self._speculation, self._logic, self._body.test
        conditions = [each.operands[0] for each in plan.expected]
        conditions += test.operands if test and plan.runs_ahead else ()
        delay = logic.dropping(len(conditions) + bool(plan.checked))
        if conditions:
            self._add_uses(conditions, check := self._add_check(CONDITIONS, delay, later=1))
            for branch in plan.expected:
                self._add_guards(branch, check)
        if plan.checked:
            count = len(plan.checked) * _ADDRESSES_IN_FLIGHT
            delay += max(logic.comparison(each.load, count) for each in plan.checked)
            check = self._add_check(ADDRESSES, delay, later=0)
            for store, load, _ in plan.checked:
                self._add_address(load, check, later=0)
                self._add_address(store, check, later=1)

    def add_borrowers(self, ports: PortUse) -> None:
        """A port is free once the older iterations are done with it, and the younger dropped."""
        steps, plan = self._body.steps, self._speculation
        for index, earlier in ports.borrowers.items():
            if not plan.rare.issuperset(steps[each] for each in earlier):
                self._depend(self.control[CONDITIONS], index)
            for other in earlier:
                cycles = self._logic.operator(steps[other]).occupancy
                cycles = ir.integer(steps[other], "gaus.occupancy") or cycles
                self._builder.add_separation(other, index, minimum=cycles)
                self.deferred.append((index, other, 1))

    def add_values(self) -> None:
        """Adds the dependences of each step on the values that it needs."""
        for index, step in enumerate(self._body.steps):
            carry = bool(step.results) or step.kind not in BRANCHES
            if not self._logic.times_control:
                self._add_uses(needs(step), index, carry=carry)
            elif (
                own := self.control.get(address_key(step) if step.kind in ACCESSES else step)
            ) is None:
                is_affine = step.kind is Kind.APPLY or step.opcode is Opcode.SUBVIEW
                self._add_uses(step.captures, index, carry=carry, is_affine=is_affine)
            else:
                self._depend(own, index, carry=carry)
                yielded = [value for block in step.blocks for value in block.yields]
                self._add_uses(yielded if step.blocks else step.operands, index, carry=carry)
            if step.is_predicated and self._logic.times_control:
                self._add_guards(step, index)
            for branch, _ in step.guards if step.is_predicated else ():
                if not branch.results:
                    self._depend(self._positions[branch], index)

    def add_order(self, edges: Iterable[tuple[int, int, int]]) -> None:
        checked, forwarded = (
            {(self._positions[store], self._positions[load]) for store, load, _ in hazards}
            for hazards in (self._speculation.checked, self._speculation.forwarded)
        )
        rare = {self._positions[each] for each in self._speculation.rare}
        for source, target, distance in (each for each in edges if each[:2] not in checked):
            if distance and source in rare and target < len(self._positions):
                self.deferred.append((source, target, distance))
                continue
            if (source, target) in forwarded:
                stored = self._builder.add_operation("forwarded word", latency=0, bits=0)
                self._builder.add_separation(source, stored, minimum=0)
                source = stored
            self._depend(source, target, distance)

    def keep_units_apart(
        self, footprints: Mapping[Op, Footprint], tasks: Collection[str] | None = None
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
            self.claimants[name] = sorted({self._calls.get(each, each) for each in of_compounds})
            edges += sharing.order()
        for source, target in dict.fromkeys(edges):
            self._depend(source, target)
            if (occupancy := int(problem.occupancy[source])) > problem.latency[source]:
                self._builder.add_separation(source, target, minimum=occupancy)

    def add_end(self) -> int | None:
        """Adds the terminator after all else, so that what it passes on is held until the end."""
        builder, terminator = self._builder, self._body.end
        # The printer omits some terminators of loops, and would lose their attributes.
        if self._body.parent is None or builder.owner == terminator.operation:
            end = builder.add(terminator, latency=0, bits=0)
        elif terminator.operands and not self._pipelined:
            end = builder.add_operation(terminator.name, latency=0, bits=0)
        else:
            return None
        self._add_uses(terminator.operands, end)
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
            is_logic = latency[index] == 0 and not self._body.steps[index].definition.is_wiring
            is_logic &= not self._calls
            is_logic &= "gaus.after" not in self._body.steps[index].attributes
            if is_logic and serial[index] < earliest[end]:
                self._builder.add_separation(index, end, minimum=1)

    def _shared_resources(self, ports: PortUse) -> dict[int, list[Resource]]:
        """One step of each exclusive group holds the resources of all."""
        shared: dict[int, list[Resource]] = {}
        for group in ports.exclusive:
            operators = [self._logic.operator(self._body.steps[index]) for index in group]
            held = [each for index in group for each in ports.held.get(index, ())]
            shared |= {index: [] for index in group}
            longest = max(group, key=lambda index: operators[group.index(index)].occupancy)
            shared[longest] = [*held, *(each.unit for each in operators if each.unit)]
        return shared

    def _chained(self, step: Op) -> float:
        """The delay of the logic between `step` and the other steps, if there is such logic."""
        makes_logic = step.kind is Kind.APPLY or (step.kind is Kind.IF and step.results)
        delays = (
            delay
            for delay, values in self._logic.before(step)
            if makes_logic
            or any(v in self._sources and self._sources[v] not in self._constants for v in values)
        )
        return max(delays, default=0.0)

    def _add_compound(self, step: Op, footprint: Footprint) -> None:
        cycles, stated = footprint.cycles, ir.integer(step, "gaus.latency")
        if stated is not None and stated < (least := cycles or 1):
            raise IRError(step, f"'gaus.latency' is {stated}, but '{step.name}' takes {least}")
        if cycles is None or cycles > MAX_CYCLES:
            cycles = _WAIT.latency
            if stated is None:
                self.waits.append(step)
        self._builder.add(
            step,
            latency=max(cycles, 1),
            bits=self._logic.bits(step.results),
            # Its body was scheduled as if all inputs came straight from registers.
            incoming_delay=self._logic.cycle_time or 0.0,
            outgoing_delay=footprint.outgoing_delay if step.results else 0.0,
        )

    def _add_logic(self, key: Hashable, name: str, delay: float, bits: int) -> int:
        latency, incoming, outgoing, *_ = self._logic.piece(delay)
        self.control[key] = self._builder.add_operation(
            name, latency=latency, bits=bits, incoming_delay=incoming, outgoing_delay=outgoing
        )
        return self.control[key]

    def _add_check(self, key: str, delay: float, *, later: int) -> int:
        """It decides on the iteration that is so many `later`."""
        index = self.control[key] = self._builder.add_operation(
            key, latency=1, bits=0, incoming_delay=delay
        )
        for step in self._speculation.held_back:
            self._depend(index, self._positions[step], later)
        return index

    def _add_address(self, access: Op, user: int, *, later: int) -> None:
        if (own := self.control.get(address_key(access))) is not None:
            self._depend(own, user, later, carry=True)
        else:
            leaves = access.inputs[len(access.operands) :]
            self._add_uses(leaves, user, is_affine=self._logic.times_control, later=later)
        self._add_guards(access, user, later)

    def _add_guards(self, step: Op, index: int, later: int = 0) -> None:
        for branch, _ in step.guards:
            if branch in self.control:
                self._depend(self.control[branch], index, later, carry=True)
            else:
                self._add_uses(branch.inputs, index, later=later)

    def _add_uses(
        self,
        values: Iterable[Value],
        user: int,
        *,
        carry: bool = True,
        is_affine: bool = False,
        later: int = 0,
    ) -> None:
        """`user` is so many iterations `later`."""
        for value in dict.fromkeys(values):
            source, distance = self._source(value, is_affine)
            if source is not None:
                self._depend(
                    source, user, distance + later, carry and source not in self._constants
                )

    def source(self, value: Value, is_affine: bool = False) -> tuple[int | None, int]:
        """The operation that makes `value`, if there is one, and how many iterations earlier."""
        value, distance = self._origin(value)
        key = self._input(value, is_affine)
        return self.added_inputs.get(key) if key else self._sources.get(value), distance

    def _source(self, value: Value, is_affine: bool = False) -> tuple[int | None, int]:
        """The same, but an input gets its operation now."""
        key = self._input(origin := self._origin(value)[0], is_affine)
        if key and key not in self.added_inputs:
            name = f"argument {list(self._inputs).index(origin)}"
            self.added_inputs[key] = self._builder.add_operation(
                name, latency=0, bits=self._logic.bits([origin]), deadline=0, incoming_delay=key[1]
            )
        return self.source(value, is_affine)

    def _origin(self, value: Value) -> tuple[Value, int]:
        """One that only circles among the iter_args ends as one of them."""
        distance = 0
        while value in self._carried and distance < len(self._carried):
            value, distance = self._carried[value], distance + 1
        return value, 0 if value in self._carried else distance

    def _input(self, value: Value, is_affine: bool) -> tuple[Value, float] | None:
        """Affine logic starts from the counter of a loop, and not from its induction variable."""
        if value in self._sources or value in self._carried or value not in self._inputs:
            return None
        is_counter = is_affine and value.owner and any(e[0] is value for e in value.owner.axes)
        return value, 0.0 if is_counter else self._inputs[value]

    def _depend(self, source: int, target: int, distance: int = 0, carry: bool = False) -> None:
        self._builder.add_dependence(source, target, distance=distance, carries_value=carry)
        if not distance:
            self._followed.add(source)
