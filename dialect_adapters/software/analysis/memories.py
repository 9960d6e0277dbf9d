"""Which memories a memref value may show, and whether its subscripts tell elements apart."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from functools import cache, partial
from typing import NamedTuple

from dialect_adapters.software.analysis.kinds import ALLOCATIONS, CASTS, VIEWS, is_memref
from dialect_adapters.software.analysis.structure import BRANCHES, COUNTED_LOOPS, Function, Step
from dialect_adapters.software.directives.meanings import MemoryDirectives
from dialect_adapters.software.directives.memories import MemrefType, memory_directives
from dialect_adapters.software.directives.reading import flag
from gaus_pass.mlir import ir
from gaus_pass.mlir.bindings import Attribute, Operation, Type, Value, ir_of

MAY_ALIAS = "gaus.may_alias"
Symbols = Callable[[str | None], Operation | None]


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

    def __init__(self, function: Function, symbol: Symbols) -> None:
        self._function = function
        #: The memory of each value that is an argument, an allocation or a global.
        self.origins = _origins(function, symbol)
        # A memref of unknown origin may be any of these, or one that the function never names.
        self._all = (*dict.fromkeys(self.origins.values()), Memory("other memory", None, (None,)))
        self._injective = cache(_is_injective)
        self._behind: dict[Value, tuple[Memory, ...]] = {}
        self._views: dict[Hashable, int] = {}

    def behind(self, value: Value) -> tuple[Memory, ...]:
        """Every memory that `value` may show."""
        if value not in self._behind:
            self._behind[value] = self._trace(value) or self._all
        return self._behind[value]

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


def argument_attributes(function: Operation, position: int) -> dict[str, Attribute]:
    described = ir.attribute(function, "arg_attrs")
    entries = described[position] if described else ()
    return {entries[index].name: entries[index].attr for index in range(len(entries))}


def _origins(function: Function, symbol: Symbols) -> dict[Value, Memory]:
    op = function.op
    read = partial(memory_directives, is_allo="itypes" in op.attributes)
    # Arguments and globals come from outside, so only they can alias.
    outside: dict[str, tuple[Type, MemoryDirectives]] = {}
    aliasing, names = set(), {}
    for position, value in enumerate(function.bodies[0].arguments):
        if is_memref(value):
            stated, name = argument_attributes(op, position), f"%arg{position}"
            names[value], outside[name] = name, (value.type, read(op, stated, value.type))
            if flag(op, MAY_ALIAS, stated.get(MAY_ALIAS)):
                aliasing.add(name)
    memories: dict[str, Memory] = {}
    for step in function.all_steps():
        if step.name in ALLOCATIONS:
            value, name = step.results[0], f"%alloc{len(memories)}"
            directives = read(step.op, step.op.attributes, value.type)
            names[value], memories[name] = name, Memory(name, value.type, (name,), directives)
        elif step.name == "memref.get_global":
            value, declared = step.results[0], symbol(ir.string(step.op, "name"))
            names[value] = name = f"@{ir.string(step.op, 'name')}"
            holder, stated = (op, {}) if declared is None else (declared, declared.attributes)
            outside[name] = value.type, read(holder, stated, value.type)
    if flag(op, MAY_ALIAS, ir.attribute(op, MAY_ALIAS)):
        aliasing = set(outside)
    anywhere = (MAY_ALIAS, *(name for name in outside if name not in aliasing))
    for name, (memref, directives) in outside.items():
        memories[name] = Memory(name, memref, anywhere if name in aliasing else (name,), directives)
    return {value: memories[name] for value, name in names.items()}


def _carried_into(loop: Step, position: int) -> tuple[Value, Value]:
    initial = loop.operands[len(loop.operands) - len(loop.results) + position]
    return initial, loop.inner[0].terminator.operands[position]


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
