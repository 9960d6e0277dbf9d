"""Starts the iterations of a loop before it is known that they may start.

Each iteration launches the next one II cycles later, and judges it in one cycle of its own. If the
loop has ended, a branch went the other way or a load came too early, it drops all younger
iterations. Unless the loop has ended, it launches the next again at a safe distance: the worst II.
What a dropped iteration must not do waits for that judgement.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from dialect_adapters.software.analysis.aliases import is_origin
from dialect_adapters.software.analysis.bodies import deciding_values, needs
from dialect_adapters.software.analysis.dependences import Edge
from dialect_adapters.software.analysis.effects import Effect
from dialect_adapters.software.analysis.nests import Nest
from dialect_adapters.software.analysis.polyhedra import Fact
from dialect_adapters.software.analysis.program import Analyses
from dialect_adapters.software.ir import records
from dialect_adapters.software.ir.operations import BRANCHES, Kind
from dialect_adapters.software.ir.program import Guard, Op, Value
from dialect_adapters.software.ir.types import ShapedType
from dialect_adapters.software.problem.guesses import (
    choose_sides,
    idle_sides,
    miss_rate,
    sides_of,
)
from dialect_adapters.software.problem.logic import Logic
from gaus_pass.mlir import IRError, ir
from gaus_pass.mlir.library import Operator


class Hazard(NamedTuple):
    """`load` may read the word that `store` wrote, at least `distance` iterations earlier."""

    store: Op
    load: Op
    distance: int


@dataclass(frozen=True, eq=False)
class Speculation:
    """What one way to run a loop relies on."""

    #: Whether a while loop starts iterations before those ahead of them have passed its test.
    runs_ahead: bool = False
    #: For a branch or a select on a recurrence, the condition that the next iteration counts on.
    expected: Mapping[Op, bool] = field(default_factory=dict)
    #: The dependences that the hardware checks, and that the schedule leaves out.
    checked: Sequence[Hazard] = ()
    #: Those whose load may start with the store, and then takes the word from that.
    forwarded: Sequence[Hazard] = ()
    #: For each carried value that is guessed, what the next iteration starts with.
    guessed: Mapping[Value, Value] = field(default_factory=dict)
    #: The steps that wait until their iteration is sure.
    held_back: Sequence[Op] = ()
    #: The loads that may start with subscripts that the program would never give them.
    straying: frozenset[Op] = frozenset()
    #: The accesses in the sides that are not expected. Each comes with a stall, so the next
    #: iteration need not wait for it.
    rare: frozenset[Op] = frozenset()
    #: Those of them that can wait until the younger iterations are dropped.
    may_borrow: frozenset[Op] = frozenset()

    @property
    def may_stall(self) -> bool:
        return bool(self.expected or self.checked)

    @property
    def may_drop(self) -> bool:
        return self.runs_ahead or self.may_stall

    @property
    def stall_rate(self) -> float:
        rates = [miss_rate(*each) for each in self.expected.items()]
        return max([*rates, 0.5 if self.checked else 0])

    def write(self, loop: Op) -> None:
        if self.runs_ahead:
            records.record(loop, records.RUNS_AHEAD)
        for branch, truth in self.expected.items():
            records.record(branch, records.EXPECTS, truth)
        for name, hazards in ((records.CHECKED, self.checked), (records.FORWARDED, self.forwarded)):
            for each in hazards:
                records.record(each.load, name)


NONE = Speculation()


def _can_expect(op: Op) -> bool:
    return bool(sides_of(op) or (op.kind is Kind.IF and op.operands))


def address_inputs(access: Op) -> list[Value]:
    """What decides which word it touches, if any."""
    return [*access.inputs[len(access.operands) :], *deciding_values(access)]


class Speculating:
    """The ways to speculate in the pipeline of `nest`.

    `order` has its edges through memory, or is None if one of them stands for many pairs.
    """

    def __init__(
        self,
        nest: Nest,
        analyses: Analyses,
        logic: Logic,
        effects: Sequence[Effect],
        order: Sequence[Edge] | None,
    ) -> None:
        self._nest, self._body, self._analyses, self._logic = nest, nest.body, analyses, logic
        self._effects = dict(zip(self._body.steps, effects, strict=False))
        self._order, self._is_coarse = order or (), order is None
        # The cycles of a stream's accesses must be known, to rule out a deadlock.
        has_streams = any(each.pushes or each.pops or each.unknown for each in effects)
        self._may_stall = nest.is_rectangular and not has_streams
        self._may_stall &= not any("gaus.after" in each.attributes for each in self._body.steps)

    def proposals(self) -> list[Speculation]:
        """Those that are worth a try, the plainest first."""
        ahead = self._body.test is not None
        loads = [each.load for each in self._hazards]
        forwarded = list(filter(self._may_forward, loads))
        checked = [e.load for e in self._hazards if e.distance and self._may_stall]
        expected = choose_sides(self._body, self._cycles) if self._may_stall else {}
        idle = idle_sides(self._body, self._effects, expected) if self._may_stall else {}
        plans = [
            ({}, [], []),
            ({}, [], forwarded),
            ({}, checked, forwarded),
            (expected, [], []),
            (expected, checked, forwarded),
            (idle, [], []),
        ]
        distinct = (each for n, each in enumerate(plans) if each not in plans[:n])
        return [self._derived(ahead, *each) for each in distinct if ahead or any(each)]

    def recorded(self) -> Speculation:
        """That of the schedule in the IR. Raises if the hardware could not do as it says."""
        steps, loop = self._body.steps, self._nest.loops[-1]
        checked, forwarded, guesses = (
            [step for step in steps if name in step.attributes]
            for name in (records.CHECKED, records.FORWARDED, records.EXPECTS)
        )
        expected = {each: bool(ir.integer(each, records.EXPECTS)) for each in guesses}
        ahead = records.RUNS_AHEAD in loop.attributes and self._body.test is not None
        if not (ahead or checked or forwarded or expected):
            return NONE
        allowed = self._may_stall and (ahead or self._body.test is None)
        return self._derived(
            ahead,
            {op: truth for op, truth in expected.items() if allowed and _can_expect(op)},
            checked if allowed else (),
            filter(self._may_forward, forwarded),
        )

    def _derived(
        self,
        ahead: bool,
        expected: Mapping[Op, bool],
        checked: Iterable[Op],
        forwarded: Iterable[Op],
    ) -> Speculation:
        guessed, relied_on, compared, bypassed = {}, {}, set(checked), set(forwarded)
        for argument, value in self._body.carried.items():
            while (op := value.producer) and op in expected:
                relied_on[op] = expected[op]
                value = guessed[argument] = sides_of(op)[not expected[op]][op.results.index(value)]
        unexpected = {
            Guard(op, int(truth)) for op, truth in expected.items() if not self._is_coarse
        }
        rare = set[Op]()
        for step in (each for each in self._body.steps if each.kind in (Kind.LOAD, Kind.STORE)):
            for branch, _ in unexpected.intersection(step.guards):
                relied_on[branch] = expected[branch]
                rare.add(step)
        common = [each for each in self._hazards if rare.isdisjoint(each[:2])]
        hazards = [each for each in common if each.load in compared and each.distance]
        bypasses = [each for each in common if each.load in bypassed]
        relied_on = {op: relied_on[op] for op in self._body.steps if op in relied_on}
        if not (ahead or relied_on or hazards):
            return Speculation(forwarded=bypasses)
        carried = self._body.carried | guessed
        astray = self._reached(guessed, carried)
        loads = [step for step in self._body.steps if step.kind is Kind.LOAD]
        straying = {each for each in loads if ahead or not astray.isdisjoint(needs(each))}
        steps = dict(enumerate(self._body.steps))
        early = {
            steps.get(v) for u, v, distance in self._order if distance and steps.get(u) in rare
        }
        early.update(each.load for each in hazards)
        doubtful = self._doubtful(loads, straying, early, carried)

        def may_start(step: Op) -> bool:
            if step in rare:
                return False
            if step.kind is Kind.LOAD:
                is_safe = step not in straying or self._can_be_kept_in_bounds(step)
                return is_safe and doubtful.isdisjoint(needs(step))
            if step.kind in (*BRANCHES, Kind.ALLOCATE) or step is self._body.test:
                return True
            # A unit that is held for long could still be busy when the loop has ended.
            return step.is_pure and self._logic.operator(step, Operator()).occupancy == 1

        held_back = [step for step in self._body.steps if not may_start(step)]
        # No check may wait for what waits for it.
        late = {value for step in self._following(held_back) for value in step.results}
        if stuck := {e.load for e in hazards if not late.isdisjoint(address_inputs(e.load))}:
            return self._derived(ahead, expected, compared - stuck, bypassed)
        tests = [*relied_on, *filter(None, [self._body.test])]
        conditions = {v for op in tests for v in (op.operands[0], *deciding_values(op))}
        return Speculation(
            runs_ahead=ahead,
            expected=relied_on,
            checked=hazards,
            forwarded=bypasses,
            guessed=guessed,
            held_back=held_back,
            straying=frozenset(straying.difference(held_back)),
            rare=frozenset(rare),
            may_borrow=frozenset(
                step
                for step in (() if hazards else rare)
                if all(conditions.isdisjoint(each.results) for each in self._following([step]))
            ),
        )

    def _following(self, first: Iterable[Op]) -> set[Op]:
        """Those, and the steps that wait for them in the same iteration."""
        found = set(pending := list(first))
        for step in pending:
            pending += (new := self._successors[step] - found)
            found |= new
        return found

    @cached_property
    def _successors(self) -> Mapping[Op, set[Op]]:
        steps, found = self._body.steps, defaultdict[Op, set[Op]](set)
        for step in steps:
            for source in filter(None, (value.producer for value in needs(step))):
                found[source].add(step)
        for u, v, distance in self._order:
            if not distance and max(u, v) < len(steps):
                found[steps[u]].add(steps[v])
        return found

    def _doubtful(
        self,
        loads: Sequence[Op],
        straying: set[Op],
        early: Collection[Op | None],
        carried: Mapping[Value, Value],
    ) -> set[Value]:
        """What may be undefined in an iteration that is dropped, and so must not reach a port."""
        is_top = self._analyses.function not in self._analyses.program.called

        def may_be_unwritten(load: Op) -> bool:
            memories = self._effects[load].memories
            return not all(e.symbol or (is_top and e.argument is not None) for e in memories)

        unsure = [e.result for e in loads if e in early or (e in straying and may_be_unwritten(e))]
        # A side that is not taken skips its loads.
        skipped = self._reached([each.result for each in loads if each.guards], {})
        unsure += (
            argument
            for argument, value in carried.items()
            if value in skipped and value.producer and value.producer.guards
        )
        return self._reached(unsure, carried)

    def _reached(self, sources: Iterable[Value], carried: Mapping[Value, Value]) -> set[Value]:
        """`sources`, and all that is computed from them, also in later iterations."""
        users = defaultdict[Value, list[Value]](list)
        for step in self._body.steps:
            for value in needs(step):
                users[value] += step.results
        for argument, value in carried.items():
            users[value].append(argument)
        found = set(pending := list(sources))
        for value in pending:
            pending += (new := set(users[value]) - found)
            found |= new
        return found

    def _can_be_kept_in_bounds(self, load: Op) -> bool:
        """With banks, a changed subscript could take the port of another access."""
        has_banks = any(each.directives.partitions for each in self._effects[load].memories)
        is_static = all(ShapedType.of(load.memref.type).shape)
        return is_static and is_origin(load.memref) and not (has_banks or self._varies(load.memref))

    def _varies(self, value: Value) -> bool:
        return self._analyses.domains.depth(value) >= self._nest.depth

    @cached_property
    def _hazards(self) -> list[Hazard]:
        steps = self._body.steps
        found = (Hazard(steps[u], steps[v], n) for u, v, n in self._order if max(u, v) < len(steps))
        return [each for each in found if self._is_undecided(each.store, each.load)]

    def _is_undecided(self, store: Op, load: Op) -> bool:
        """Whether only the data can tell if they meet, and their addresses can be compared."""
        if (store.kind, load.kind) != (Kind.STORE, Kind.LOAD) or store.memref is not load.memref:
            return False
        if self._logic.operator(store, Operator()).latency != 1:
            return False
        written, read, domains = self._effects[store], self._effects[load], self._analyses.domains
        if written.element is None or read.element is None or len(read.memories) != 1:
            return False
        moves = any(
            domains.depth(leaf) >= self._nest.loops[-1].body.depth
            for subscript in read.element
            for leaf in subscript.leaves()
        )
        has_data = bool(domains.data_in([Fact("", (*written.element, *read.element))]))
        is_conditional = bool(domains.data_in(written.place.conditions))
        return is_conditional or (has_data and (moves or written.element != read.element))

    def _may_forward(self, load: Op) -> bool:
        logic = self._logic
        ports = (each.ports(logic.library) for each in self._effects[load].memories)
        delay = logic.operator(load, Operator()).outgoing_delay + logic.select
        delay += logic.read_data(1) if logic.times_control else 0
        return all(each.total != 1 for each in ports) and delay <= (logic.cycle_time or delay)

    def _cycles(self, step: Op) -> float:
        """About how long it takes, as a part of a recurrence."""
        steps = callee.steps if (callee := self._analyses.callees.get(step)) else [step]
        operators = (self._logic.operator(each, Operator()) for each in steps)
        return sum(e.latency + e.delay / (self._logic.cycle_time or math.inf) for e in operators)


def check_records(steps: Sequence[Op], loop: Op, found: Speculation) -> None:
    """Raises if the IR records a decision that is no part of `found`."""
    causes = {
        records.EXPECTS: (found.expected, "no loop that can stall gains by it"),
        records.CHECKED: (
            {each.load for each in found.checked},
            "it has no dependence that the hardware can check",
        ),
        records.FORWARDED: (
            {each.load for each in found.forwarded},
            "no store can pass its word on to it",
        ),
    }
    for name, (meant, cause) in causes.items():
        for step in (each for each in steps if name in each.attributes and each not in meant):
            raise IRError(step, f"'{name}' is wrong on this op: {cause}")
    if records.RUNS_AHEAD in loop.attributes and not found.runs_ahead:
        raise IRError(
            loop, f"'{records.RUNS_AHEAD}' is wrong here: this is no pipelined while loop"
        )
