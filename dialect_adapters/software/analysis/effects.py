"""What each step does to memory."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from dialect_adapters.software.analysis.domains import Domains
from dialect_adapters.software.analysis.memories import Memories, Memory, View
from dialect_adapters.software.analysis.polyhedra import Fact
from dialect_adapters.software.analysis.ranges import span
from dialect_adapters.software.analysis.streams import fifo_number, fifo_subscripts
from dialect_adapters.software.directives.reading import flag
from dialect_adapters.software.ir.affine import Affine, Compound
from dialect_adapters.software.ir.operations import ACCESSES, BRANCHES, Kind, Opcode
from dialect_adapters.software.ir.program import Block, Function, Op, Value
from gaus_pass.mlir import ir


class Subscript(NamedTuple):
    """`value` mod `modulus`, or `value` itself if the modulus is 0."""

    value: Affine
    modulus: int = 0

    @staticmethod
    def of(expression: Affine) -> "Subscript":
        """Taken so, the (i + k) mod m differ only in constants."""
        atom = expression.atom
        is_remainder = isinstance(atom, Compound) and atom.operator == "mod" and atom.divisor
        return Subscript(atom.left, atom.divisor) if is_remainder else Subscript(expression)  # type: ignore[union-attr]


class Place(NamedTuple):
    """An element of `view`, touched only under `conditions`. Without a view, any element."""

    view: object = None
    subscripts: tuple[Subscript, ...] = ()
    conditions: tuple[Fact, ...] = ()


class Fifo(NamedTuple):
    """A stream, or one of an array of them in row-major order."""

    memory: Memory
    number: int = 0

    @property
    def name(self) -> str:
        is_of_array = self.memory.stream and self.memory.stream.shape
        return f"{self.memory.name}[{self.number}]" if is_of_array else self.memory.name


@dataclass
class Effect:
    """A step touches `place` in one of `memories`, which tells for each whether it writes."""

    memories: dict[Memory, bool] = field(default_factory=dict)
    place: Place = field(default_factory=Place)
    #: It may do anything, as a call to a function without a body does.
    unknown: bool = False
    #: The subscripts, if they are those of the memory itself and not of a view of it.
    element: tuple[Affine, ...] | None = None
    #: Whether the subscripts say nothing because the layout may give two of them one address.
    may_overlap: bool = False
    #: In place of `place`, where a condition chooses between two memories.
    places: dict[Memory, Place] = field(default_factory=dict)
    #: The FIFOs that it may write, and those that it may read.
    pushes: set[Fifo] = field(default_factory=set)
    pops: set[Fifo] = field(default_factory=set)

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
        self,
        function: Function,
        domains: Domains,
        memories: Memories,
        callees: Mapping[Op, "Effects"],
    ) -> None:
        self._function, self._domains = function, domains
        self._memories, self._callees = memories, callees
        self._summaries: dict[Op, Effect] = {}

    def of(self, step: Op, first_depth: int | None = None) -> Effect:
        """Of a step or the function. In a pipeline, values from `first_depth` on vary in flight."""
        if step.kind in ACCESSES:
            return self._access(step, first_depth)
        if step.bodies or step in self._callees:
            if step not in self._summaries:
                callee = self._callees.get(step)
                self._summaries[step] = (
                    self._at_call(step, callee.of(callee._function))
                    if callee
                    else self._summary(step.bodies)
                )
            return self._summaries[step]
        behind = self._memories.behind
        if step.kind is Kind.DEALLOCATE:
            return Effect(dict.fromkeys(behind(step.operands[0]), True))
        if step.is_pure or step.kind in (Kind.ALLOCATE, *BRANCHES) or step.name == "scf.condition":
            return Effect()
        if flag(step, "gaus.pure", ir.attribute(step, "gaus.pure")) and not len(step.regions):
            read = (memory for v in step.operands if v.is_memref for memory in behind(v))
            return Effect({memory: bool(memory.stream) for memory in read})
        return Effect(unknown=True)

    def inside(self, call: Op, first_depth: int | None) -> list[tuple[tuple[Op, ...], Effect]]:
        """Each effect of a straight callee, with the calls that lead to its step, and that step."""
        callee, found = self._callees[call], []
        for step in callee._function.body.steps:
            parts = (
                callee.inside(step, None) if step in callee._callees else [((), callee.of(step))]
            )
            for path, inner in parts:
                if inner.memories or inner.unknown:
                    effect = self._at_call(call, inner)
                    self._locate_from_callee(effect, call, inner, first_depth)
                    found.append(((step, *path), effect))
        return found

    def passed(self, call: Op, memory: Memory) -> tuple[Memory, ...]:
        """The memories that one of the callee's may be at this call."""
        if memory.argument is not None:
            return self._memories.behind(call.operands[memory.argument])
        return (self._memories.named[memory.name],) if memory.symbol else ()

    def fifo_of(self, memory: Memory, value: Value, given: tuple[Affine, ...] = ()) -> Affine:
        """The number of the FIFO with which `value` begins, or that the subscripts choose."""
        assert memory.stream
        return self._domains.forms.subscript(
            fifo_number(memory.stream, fifo_subscripts(value, given))
        )

    def _fifos(self, memory: Memory, number: Affine) -> set[Fifo]:
        low, high = span(number)
        count = math.prod(memory.stream.shape) if memory.stream else 0
        return {Fifo(memory, each) for each in range(max(low, 0), min(high + 1, count))}

    def _summary(self, bodies: Iterable[Block]) -> Effect:
        """What `bodies` do in all. It takes each memory that they touch as a whole."""
        summary = Effect()
        for step in (step for body in bodies for step in body.steps):
            summary.add(self._touched(step) if step.kind in ACCESSES else self.of(step))
        return summary

    def _at_call(self, call: Op, inner: Effect) -> Effect:
        effect = Effect(place=Place(conditions=self._domains.conditions(call)))
        effect.unknown = inner.unknown or not all(memory.type for memory in inner.memories)
        for memory, writes in inner.memories.items():
            effect.add(Effect(dict.fromkeys(self.passed(call, memory), writes)))
        for ours, theirs in ((effect.pushes, inner.pushes), (effect.pops, inner.pops)):
            for memory, number in theirs:
                for each in (e for e in self.passed(call, memory) if e.stream):
                    first = self.fifo_of(each, call.operands[memory.argument or 0])
                    ours |= self._fifos(each, first + number)
        return effect

    def _locate_from_callee(
        self, effect: Effect, call: Op, inner: Effect, first_depth: int | None
    ) -> None:
        """Subscripts that are affine in the callee's arguments are so in the call's operands."""
        given = dict(zip(self._callees[call]._function.body.arguments, call.operands, strict=True))
        if inner.element is None or len(inner.memories) != 1 or inner.pushes or inner.pops:
            return
        [memory] = inner.memories
        leaves = {leaf for each in inner.element for leaf in each.leaves()}
        if memory.argument is not None and leaves <= given.keys():
            at = tuple(each.substitute(given.__getitem__) for each in inner.element)
            view = self._memories.view(call.operands[memory.argument])
            self._locate(effect, view, at, first_depth)

    def _touched(self, access: Op) -> Effect:
        """A load from a stream takes the value out, so it counts as a write."""
        memories, does = self._memories.behind(access.memref), access.definition
        effect = Effect({each: bool(each.stream) or does.writes for each in memories})
        for memory in (each for each in memories if each.stream):
            fifos = self._fifos(memory, self.fifo_of(memory, access.memref, access.expressions))
            effect.pushes |= fifos if does.writes else set()
            effect.pops |= fifos if does.reads else set()
        return effect

    def _access(self, step: Op, first_depth: int | None) -> Effect:
        effect, memref, memories = self._touched(step), step.memref, self._memories
        effect.place = Place(conditions=self._domains.conditions(step))
        if step.kind is Kind.STREAM:  # Only the FIFOs of an array are told apart.
            memory, *others = effect.memories
            at = fifo_subscripts(memref, step.expressions)
            if at and not others and memory.stream and len(at) == len(memory.stream.shape):
                self._locate(effect, memories.numbering(memory), at, first_depth)
            return effect
        view = memories.view(memref)
        effect.may_overlap = view is None
        for memory, condition in self._choices(memref).items():
            chosen = Effect(place=Place(conditions=(*effect.place.conditions, condition)))
            self._locate(chosen, memories.numbering(memory), step.expressions, first_depth)
            effect.places[memory] = chosen.place
        self._locate(effect, view, step.expressions, first_depth)
        return effect

    def _locate(
        self, effect: Effect, view: View | None, at: tuple[Affine, ...], first_depth: int | None
    ) -> None:
        if view is not None and (first_depth is None or view.depth < first_depth):
            at = tuple(map(self._domains.forms.subscript, at))
            effect.place = Place(view.number, tuple(map(Subscript.of, at)), effect.place.conditions)
            effect.element = at if view.is_whole else None

    def _choices(self, memref: Value) -> dict[Memory, Fact]:
        """When `memref` is which of two memories: by a select, or by swapping in `iter_args`."""
        op = memref.owner
        if op and op.opcode is Opcode.SELECT:
            truth, sides = self._domains.truth(op.operands[0]), op.operands[1:]
        elif op and op.kind is Kind.FOR and memref in (carried := op.body.carried):
            if carried.get(carried[memref]) is not memref:
                return {}
            first = dict(zip(carried, op.operands, strict=True))
            truth = Fact("{0} mod 2 = 0", (self._domains.iterations(op).counter,))
            sides = [first[memref], first[carried[memref]]]
        else:
            return {}
        one, other = map(self._memories.origins.get, sides)
        if one is None or other is None or set(one.storages) & set(other.storages):
            return {}
        return {one: truth, other: truth.negated()}
