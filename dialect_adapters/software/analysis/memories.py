"""Which memories a memref value may show, and whether its subscripts tell elements apart."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from typing import NamedTuple

from dialect_adapters.software.analysis.kinds import (
    ALLOCATIONS,
    BRANCHES,
    CASTS,
    COUNTED_LOOPS,
    VIEWS,
    is_memref,
)
from dialect_adapters.software.analysis.structure import Function, Step
from dialect_adapters.software.directives.meanings import MemoryDirectives
from dialect_adapters.software.directives.memories import (
    MemrefType,
    argument_attributes,
    memory_directives,
)
from dialect_adapters.software.directives.reading import flag
from gaus_pass.mlir import ir
from gaus_pass.mlir.bindings import Attribute, Operation, Type, Value, ir_of

MAY_ALIAS = "gaus.may_alias"


@dataclass(frozen=True, eq=False)
class Memory:
    """An argument, a global or an allocation. Two that share a storage may overlap."""

    name: str
    type: Type
    storages: tuple[Hashable, ...]
    directives: MemoryDirectives = field(default_factory=MemoryDirectives)

    @property
    def is_stream(self) -> bool:
        return self.directives.stream_depth is not None


class View(NamedTuple):
    """A way to number the elements of a memory."""

    #: Equal views share it.
    number: int
    #: The depth of the innermost loop that it changes with.
    depth: int
    #: Whether it is the memory's own numbering.
    is_whole: bool


class Memories:
    """Traces the memref values of a function back to their memories."""

    def __init__(self, function: Function, of_callees: Iterable[Memory] = ()) -> None:
        """`of_callees` are the globals that its callees use."""
        self._function = function
        #: The memory of each value that is an argument, an allocation or a global.
        self.origins, named = _origins(function, of_callees)
        self.globals = {name: memory for name, memory in named.items() if name[0] == "@"}
        # A memref of unknown origin may be any of these, or one that the function never names.
        self._all = (*named.values(), Memory("other memory", None, (None,)))
        self._injective = cache(_is_injective)
        self._behind: dict[Value, tuple[Memory, ...]] = {}
        self._views: dict[Hashable, int] = {}

    def behind(self, value: Value) -> tuple[Memory, ...]:
        """Every memory that `value` may show."""
        if value not in self._behind:
            self._behind[value] = self._trace(value) or self._all
        return self._behind[value]

    def numbering(self, memory: Memory) -> View | None:
        """The memory's own view."""
        if not self._injective(memory.type):
            return None
        return View(self._views.setdefault(memory, len(self._views)), 0, True)

    def view(self, value: Value) -> View | None:
        """How `value` numbers elements. None if different subscripts may name one element."""
        step = self._function.producer.get(value)
        seen = set()
        while step and step.name in CASTS and step not in seen:
            seen.add(step)
            value = step.operands[0]
            step = self._function.producer.get(value)
        if not self._injective(value.type):
            return None
        # Hardware has one buffer for an allocation, however often the op runs.
        depth = 0 if value in self.origins else self._function.depth(value)
        number = self._views.setdefault(self.origins.get(value, value), len(self._views))
        return View(number, depth, value in self.origins)

    def _trace(self, value: Value) -> tuple[Memory, ...] | None:
        found: dict[Memory, None] = {}
        pending, seen = [value], {value}
        for current in pending:
            if current in self.origins:
                found[self.origins[current]] = None
            elif sources := list(self._sources(current)):
                pending += (source for source in dict.fromkeys(sources) if source not in seen)
                seen.update(sources)
            else:
                return None
        return tuple(found)

    def _sources(self, value: Value) -> Iterator[Value]:
        step = self._function.producer.get(value)
        if step is None:
            body = self._function.home.get(value)
            if body and body.parent and body.parent.name in COUNTED_LOOPS:
                yield from _carried_into(body.parent, body.arguments.index(value) - 1)
        elif step.name in VIEWS:
            yield step.operands[0]
        elif step.name == "arith.select":
            yield from step.operands[1:]
        elif step.name in BRANCHES:
            yield from (yielded[step.results.index(value)] for yielded in step.yields)
        elif step.name in COUNTED_LOOPS:
            yield from _carried_into(step, step.results.index(value))


def _origins(
    function: Function, of_callees: Iterable[Memory]
) -> tuple[dict[Value, Memory], dict[str, Memory]]:
    op, streams = function.op, function.calls.streams

    def read(holder: Operation, stated: Mapping[str, Attribute], value: Value) -> MemoryDirectives:
        found = MemoryDirectives()
        if is_memref(value):
            found = memory_directives(holder, stated, value.type, is_allo="itypes" in op.attributes)
        return replace(found, stream_depth=streams[value]) if value in streams else found

    # Arguments and globals come from outside, so only they can alias.
    outside: dict[str, tuple[Type, MemoryDirectives]] = {}
    aliasing, names = set(), {}
    for position, value in enumerate(function.bodies[0].arguments):
        if is_memref(value) or value in streams:
            stated, name = argument_attributes(op, position), f"%arg{position}"
            names[value], outside[name] = name, (value.type, read(op, stated, value))
            if flag(op, MAY_ALIAS, stated.get(MAY_ALIAS)):
                aliasing.add(name)
    memories: dict[str, Memory] = {}
    counts = Counter[str]()
    for step in function.all_steps():
        if step.name in ALLOCATIONS or step.creates_stream:
            value, kind = step.results[0], "stream" if step.creates_stream else "alloc"
            names[value] = name = f"%{kind}{counts[kind]}"
            memories[name] = Memory(
                name, value.type, (name,), read(step.op, step.op.attributes, value)
            )
            counts[kind] += 1
        elif step.name == "memref.get_global":
            value, symbol = step.results[0], ir.string(step.op, "name")
            declared = function.calls.symbols.get(symbol)
            names[value] = name = f"@{symbol}"
            holder, stated = (op, {}) if declared is None else (declared, declared.attributes)
            outside[name] = value.type, read(holder, stated, value)
    for memory in of_callees:
        outside.setdefault(memory.name, (memory.type, memory.directives))
    if flag(op, MAY_ALIAS, ir.attribute(op, MAY_ALIAS)):
        aliasing = set(outside)
    anywhere = (MAY_ALIAS, *(name for name in outside if name not in aliasing))
    for name, (memref, directives) in outside.items():
        memories[name] = Memory(name, memref, anywhere if name in aliasing else (name,), directives)
    named = {name: memories[name] for name in (*names.values(), *memories)}
    return {value: memories[name] for value, name in names.items()}, named


def _carried_into(loop: Step, position: int) -> tuple[Value, Value]:
    return loop.initial[position], loop.inner[0].terminator.operands[position]


def _is_injective(memref_type: Type) -> bool:
    """Whether different subscripts have different addresses."""
    text = str(memref_type)
    if not text.startswith("memref<") or text.startswith("memref<*"):
        return False
    parts = MemrefType.of(memref_type)
    if not parts.layout or parts.partitions() is not None:
        return True
    mlir = ir_of(memref_type)
    memref = mlir.MemRefType(memref_type)
    if not parts.layout.startswith("strided"):
        return parts.layout.startswith("affine_map") and memref.affine_map.is_permutation
    # Each stride must reach past all elements that the smaller strides span.
    dynamic = mlir.ShapedType.get_dynamic_size()
    strides = mlir.StridedLayoutAttr(memref.layout).strides
    axes = [axis for axis in zip(strides, memref.shape, strict=True) if axis[1] != 1]
    if any(stride == dynamic for stride, _ in axes):
        return False
    span: float = 0
    for stride, size in sorted((abs(stride), size) for stride, size in axes):
        if stride <= span:
            return False
        span += float("inf") if size == dynamic else stride * (size - 1)
    return True
