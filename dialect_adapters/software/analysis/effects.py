"""What each step does to memory."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from dialect_adapters.software.analysis.affine import map_of
from dialect_adapters.software.analysis.domains import Domains
from dialect_adapters.software.analysis.kinds import ALLOCATIONS, MEMREF_OPERAND, is_memref
from dialect_adapters.software.analysis.linear import Fact, Linear, Remainder
from dialect_adapters.software.analysis.memories import Memories, Memory
from dialect_adapters.software.analysis.structure import BRANCHES, Body, Step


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
    #: It may do anything, as a call does.
    unknown: bool = False
    #: The subscripts, if they are those of the memory itself and not of a view of it.
    element: tuple[Linear, ...] | None = None
    #: Whether the subscripts say nothing because the layout may give two of them one address.
    may_overlap: bool = False


class Effects:
    """The effects of the steps of one function."""

    def __init__(self, domains: Domains, memories: Memories) -> None:
        self._domains, self._memories = domains, memories
        self._summaries: dict[Step, Effect] = {}

    def of(self, step: Step, first_depth: int | None = None) -> Effect:
        """The effect of `step`. In a pipeline, values from `first_depth` on vary in flight."""
        if step.name in MEMREF_OPERAND:
            return self._access(step, first_depth)
        if step.inner:
            if step not in self._summaries:
                self._summaries[step] = self.summary(step.inner)
            return self._summaries[step]
        behind = self._memories.behind
        if step.name == "memref.dealloc":
            return Effect(dict.fromkeys(behind(step.operands[0]), True))
        if step.pure or step.name in ALLOCATIONS or step.name in BRANCHES:
            return Effect()
        if step.is_declared_pure:
            read = (memory for v in step.operands if is_memref(v) for memory in behind(v))
            return Effect({memory: memory.is_stream for memory in read})
        return Effect(unknown=True)

    def summary(self, bodies: Iterable[Body]) -> Effect:
        """What `bodies` do in all. It takes each memory that they touch as a whole."""
        summary = Effect()
        for step in (step for body in bodies for step in body.steps):
            effect = Effect(self._touched(step)) if step.name in MEMREF_OPERAND else self.of(step)
            summary.unknown |= effect.unknown
            for memory, writes in effect.memories.items():
                summary.memories[memory] = writes or summary.memories.get(memory, False)
        return summary

    def _touched(self, access: Step) -> dict[Memory, bool]:
        """A load from a stream takes the value out, so it counts as a write."""
        memories = self._memories.behind(access.operands[MEMREF_OPERAND[access.name]])
        return {each: each.is_stream or not access.name.endswith("load") for each in memories}

    def _access(self, step: Step, first_depth: int | None) -> Effect:
        memref, *indices = step.operands[MEMREF_OPERAND[step.name] :]
        effect = Effect(self._touched(step), Place(conditions=self._domains.conditions(step)))
        view = self._memories.view(memref)
        effect.may_overlap = view is None
        if view is None or any(memory.is_stream for memory in effect.memories):
            return effect
        if first_depth is not None and view.depth >= first_depth:
            return effect
        integers = self._domains.integers
        if step.name.startswith("affine."):
            subscripts = tuple(integers.results(map_of(step)))
        else:
            subscripts = tuple(map(integers.of, indices))
        remainders = tuple(map(self._domains.algebra.as_remainder, subscripts))
        effect.place = Place(view.number, remainders, effect.place.conditions)
        effect.element = subscripts if view.is_whole else None
        return effect
