"""What each step does to memory."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from dialect_adapters.software.analysis.affine import map_of
from dialect_adapters.software.analysis.domains import Domains
from dialect_adapters.software.analysis.kinds import ALLOCATIONS, BRANCHES, COUNTED_LOOPS, is_memref
from dialect_adapters.software.analysis.linear import Fact, Linear, Remainder
from dialect_adapters.software.analysis.memories import Memories, Memory, View
from dialect_adapters.software.analysis.structure import Body, Step
from gaus_pass.mlir.bindings import Value


class Place(NamedTuple):
    """An element of `view`, touched only under `conditions`. Without a view, any element."""

    view: int | None = None
    subscripts: tuple[Remainder, ...] = ()
    conditions: tuple[Fact, ...] = ()


@dataclass
class Effect:
    """A step touches `place` in one of `memories`, which tells for each whether it writes."""

    memories: dict[Memory, bool] = field(default_factory=dict)
    place: Place = field(default_factory=Place)
    #: It may do anything, as a call to a function without a body does.
    unknown: bool = False
    #: The subscripts, if they are those of the memory itself and not of a view of it.
    element: tuple[Linear, ...] | None = None
    #: Whether the subscripts say nothing because the layout may give two of them one address.
    may_overlap: bool = False
    #: In place of `place`, where a condition chooses between two memories.
    places: dict[Memory, Place] = field(default_factory=dict)
    #: The streams that it writes, and those that it reads.
    pushes: set[Memory] = field(default_factory=set)
    pops: set[Memory] = field(default_factory=set)

    def add(self, other: "Effect") -> None:
        """Takes in each memory of `other` as a whole."""
        self.unknown |= other.unknown
        self.pushes |= other.pushes
        self.pops |= other.pops
        for memory, writes in other.memories.items():
            self.memories[memory] = writes or self.memories.get(memory, False)


class Effects:
    """The effects of the steps of one function. `callees` has those of each call's callee."""

    def __init__(
        self, domains: Domains, memories: Memories, callees: Mapping[Step, "Effects"]
    ) -> None:
        self._domains, self._memories, self._callees = domains, memories, callees
        self._summaries: dict[Step | None, Effect] = {}

    def of(self, step: Step, first_depth: int | None = None) -> Effect:
        """The effect of `step`. In a pipeline, values from `first_depth` on vary in flight."""
        if step.memory_operand is not None:
            return self._access(step, first_depth)
        if step.inner or step in self._callees:
            if step not in self._summaries:
                self._summaries[step] = (
                    self.summary(step.inner)
                    if step.inner
                    else self._at_call(step, self._callees[step].of_function())
                )
            return self._summaries[step]
        behind = self._memories.behind
        if step.name == "memref.dealloc":
            return Effect(dict.fromkeys(behind(step.operands[0]), True))
        if step.pure or step.name in ALLOCATIONS | BRANCHES or step.creates_stream:
            return Effect()
        if step is step.body.test:
            return Effect()
        if step.is_declared_pure:
            read = (memory for v in step.operands if is_memref(v) for memory in behind(v))
            return Effect({memory: memory.is_stream for memory in read})
        return Effect(unknown=True)

    def of_function(self) -> Effect:
        if None not in self._summaries:
            self._summaries[None] = self.summary(self._domains.function.bodies)
        return self._summaries[None]

    def summary(self, bodies: Iterable[Body]) -> Effect:
        """What `bodies` do in all. It takes each memory that they touch as a whole."""
        summary = Effect()
        for step in (step for body in bodies for step in body.steps):
            summary.add(self.of(step) if step.memory_operand is None else self._touched(step))
        return summary

    def inside(self, call: Step, first_depth: int | None) -> list[tuple[tuple[Step, ...], Effect]]:
        """Each effect of a straight callee, with the calls that lead to its step, and that step."""
        callee, found = self._callees[call], []
        for step in callee._domains.function.bodies[0].steps:
            parts = (
                callee.inside(step, None) if step in callee._callees else [((), callee.of(step))]
            )
            for path, inner in parts:
                if inner.memories or inner.unknown:
                    effect = self._at_call(call, inner)
                    self._locate_from_callee(effect, call, inner, first_depth)
                    found.append(((step, *path), effect))
        return found

    def passed(self, call: Step, memory: Memory) -> tuple[Memory, ...]:
        """The memories that one of the callee's may be at this call."""
        if (operand := self._operand_for(call, memory)) is not None:
            return self._memories.behind(operand)
        return (self._memories.globals[memory.name],) if memory.name[0] == "@" else ()

    def _operand_for(self, call: Step, memory: Memory) -> Value | None:
        position = memory.name.removeprefix("%arg")
        return call.operands[int(position)] if position.isdecimal() else None

    def _at_call(self, call: Step, inner: Effect) -> Effect:
        effect = Effect(
            place=Place(conditions=self._domains.conditions(call)), unknown=inner.unknown
        )
        for memory, writes in inner.memories.items():
            effect.unknown |= memory.type is None
            passed = self.passed(call, memory)
            pushes, pops = (set(passed if memory in s else ()) for s in (inner.pushes, inner.pops))
            effect.add(Effect(dict.fromkeys(passed, writes), pushes=pushes, pops=pops))
        return effect

    def _locate_from_callee(
        self, effect: Effect, call: Step, inner: Effect, first_depth: int | None
    ) -> None:
        """Subscripts that are linear in the callee's arguments are so in the call's operands."""
        callee, integers = self._callees[call]._domains, self._domains.integers
        if inner.element is None or len(inner.memories) != 1:
            return
        pairs = zip(callee.function.bodies[0].arguments, call.operands, strict=True)
        given = {callee.integers.of(parameter).terms[0][0]: value for parameter, value in pairs}
        if any(unknown not in given for each in inner.element for unknown, _ in each.terms):
            return
        subscripts = []
        for each in inner.element:
            subscripts.append(Linear((), each.constant))
            for unknown, factor in each.terms:
                subscripts[-1] = subscripts[-1].plus(integers.of(given[unknown]), factor)
        [memory] = inner.memories
        if (operand := self._operand_for(call, memory)) is not None:
            self._locate(effect, self._memories.view(operand), tuple(subscripts), first_depth)

    def _touched(self, access: Step) -> Effect:
        """A load from a stream takes the value out, so it counts as a write."""
        memories = self._memories.behind(access.operands[access.memory_operand or 0])
        streams = {each for each in memories if each.is_stream}
        return Effect(
            {each: each.is_stream or access.writes for each in memories},
            pushes=streams if access.writes else set(),
            pops=streams if access.reads else set(),
        )

    def _access(self, step: Step, first_depth: int | None) -> Effect:
        memref, *indices = step.operands[step.memory_operand :]
        effect, integers = self._touched(step), self._domains.integers
        effect.place = Place(conditions=self._domains.conditions(step))
        if effect.pushes or effect.pops or not is_memref(memref):
            return effect
        view = self._memories.view(memref)
        effect.may_overlap = view is None
        if step.name.startswith("affine."):
            subscripts = tuple(integers.results(map_of(step)))
        else:
            subscripts = tuple(map(integers.of, indices))
        for memory, condition in self._choices(memref).items():
            chosen = Effect(place=Place(conditions=(*effect.place.conditions, condition)))
            self._locate(chosen, self._memories.numbering(memory), subscripts, first_depth)
            effect.places[memory] = chosen.place
        self._locate(effect, view, subscripts, first_depth)
        return effect

    def _locate(
        self, effect: Effect, view: View | None, at: tuple[Linear, ...], first_depth: int | None
    ) -> None:
        if view is not None and (first_depth is None or view.depth < first_depth):
            remainders = tuple(map(self._domains.algebra.as_remainder, at))
            effect.place = Place(view.number, remainders, effect.place.conditions)
            effect.element = at if view.is_whole else None

    def _choices(self, memref: Value) -> dict[Memory, Fact]:
        """When `memref` is which of two memories: by a select, or by swapping in `iter_args`."""
        domains, origins = self._domains, self._memories.origins
        step, body = domains.function.producer.get(memref), domains.function.home.get(memref)
        if step and step.name == "arith.select":
            truth, sides = domains.truth(step.operands[0]), step.operands[1:]
        elif not step and body and body.parent and body.parent.name in COUNTED_LOOPS:
            carried = body.carried()
            if carried.get(carried.get(memref)) != memref:
                return {}
            first = dict(zip(carried, body.parent.initial, strict=True))
            truth = Fact("{0} mod 2 = 0", (domains.iterations(body.parent).counter,))
            sides = [first[memref], first[carried[memref]]]
        else:
            return {}
        one, other = map(origins.get, sides)
        if one is None or other is None or set(one.storages) & set(other.storages):
            return {}
        return {one: truth, other: Fact(f"not ({truth.formula})", truth.parts)}
