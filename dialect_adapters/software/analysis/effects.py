"""What each step does to memory."""

from dataclasses import dataclass, field
from typing import NamedTuple

from dialect_adapters.software.analysis.affine import map_of
from dialect_adapters.software.analysis.domains import Domains
from dialect_adapters.software.analysis.kinds import ALLOCATIONS, MEMREF_OPERAND
from dialect_adapters.software.analysis.linear import Fact, Linear
from dialect_adapters.software.analysis.memories import Memories, Memory
from dialect_adapters.software.analysis.structure import BRANCHES, Step


class Place(NamedTuple):
    """An element of `view`, touched only under `conditions`. Without a view, any element."""

    view: int | None = None
    subscripts: tuple[Linear, ...] = ()
    conditions: tuple[Fact, ...] = ()


@dataclass
class Effect:
    """A step touches `place` in one of `memories`, which tells for each whether it writes."""

    memories: dict[Memory, bool] = field(default_factory=dict)
    place: Place = field(default_factory=Place)
    #: It may do anything, as a call does.
    unknown: bool = False


class Effects:
    """The effects of the steps of one function."""

    def __init__(self, domains: Domains) -> None:
        self._domains = domains
        self._memories = Memories(domains.function)
        self._known: dict[Step, Effect] = {}

    def of(self, step: Step, *, pipelined: bool) -> Effect:
        """The effect of `step`. Ask first for those inside it."""
        effect = self._known[step] = self._find(step, pipelined)
        return effect

    def _find(self, step: Step, pipelined: bool) -> Effect:
        if step.name in MEMREF_OPERAND:
            return self._access(step, pipelined)
        if step.inner:
            return self._summary(step)
        if step.name == "memref.dealloc":
            return Effect(dict.fromkeys(self._memories.behind(step.operands[0]), True))
        harmless = step.pure or step.name in ALLOCATIONS or step.name in BRANCHES
        return Effect(unknown=not harmless)

    def _access(self, step: Step, pipelined: bool) -> Effect:
        memref, *indices = step.operands[MEMREF_OPERAND[step.name] :]
        memories = dict.fromkeys(self._memories.behind(memref), not step.name.endswith("load"))
        conditions = self._domains.conditions(step)
        view, depth = self._memories.view(memref) or (None, 0)
        if view is None or (pipelined and depth >= step.body.depth):
            return Effect(memories, Place(conditions=conditions))
        integers = self._domains.integers
        if step.name.startswith("affine."):
            subscripts = tuple(integers.results(map_of(step)))
        else:
            subscripts = tuple(map(integers.of, indices))
        return Effect(memories, Place(view, subscripts, conditions))

    def _summary(self, compound: Step) -> Effect:
        """A compound takes each memory that it touches as a whole, as it does the ports."""
        summary = Effect()
        for effect in (self._known[step] for body in compound.inner for step in body.steps):
            summary.unknown |= effect.unknown
            for memory, writes in effect.memories.items():
                summary.memories[memory] = writes or summary.memories.get(memory, False)
        return summary
