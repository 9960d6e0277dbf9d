"""The memories of a function: their names, ports and banks, and how a value numbers their words."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from dialect_adapters.software.analysis.aliases import (
    global_name,
    is_injective,
    origins_of,
    without_casts,
)
from dialect_adapters.software.analysis.calls import Program
from dialect_adapters.software.directives.meanings import MemoryDirectives, Partition
from dialect_adapters.software.directives.memories import PARTITION, memory_directives
from dialect_adapters.software.ir.operations import Kind
from dialect_adapters.software.ir.program import Function, Op, Value, walk
from dialect_adapters.software.ir.types import ShapedType, StreamType
from gaus_pass.library.schema import Ports
from gaus_pass.mlir import ir
from gaus_pass.mlir.bindings import Attribute
from gaus_pass.mlir.library import Library

_OF_A_STREAM = Ports(reads=1, writes=1)


@dataclass(frozen=True, eq=False)
class Memory:
    """An argument, a global or an allocation. Two that share a storage may overlap."""

    name: str
    #: Empty if it stands for any memory that the function never names.
    type: str
    storages: tuple[Hashable, ...]
    directives: MemoryDirectives = MemoryDirectives()  # noqa: RUF009 (it is frozen)
    stream: StreamType | None = None
    #: Its position among the arguments, the op that allocates it, or the symbol of the global.
    argument: int | None = None
    allocation: Op | None = None
    symbol: str | None = None

    def ports(self, library: Library) -> Ports:
        """The three limits. An unstated kind of port is bounded by the total, or else is one."""
        stated = _OF_A_STREAM if self.stream else self.directives.ports
        total, *kinds = stated or library.ports(self.name, ir.type_text(self.type))
        unstated = 1 if total is None else None
        return Ports(total, *(unstated if count is None else count for count in kinds))

    def serves(self, expected: "Memory", library: Library) -> bool:
        """Whether it has the ports and the banks that a callee's schedule counts on."""

        def limits(memory: Memory) -> list[float]:
            total, reads, writes = (count or float("inf") for count in memory.ports(library))
            return [min(total, reads + writes), min(total, reads), min(total, writes)]

        has_banks = set(expected.directives.partitions) <= set(self.directives.partitions)
        pairs = zip(limits(self), limits(expected), strict=True)
        is_quick = self.directives.latency <= expected.directives.latency
        return has_banks and is_quick and all(own >= needed for own, needed in pairs)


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

    def __init__(self, function: Function, program: Program, of_callees: Iterable[Memory]) -> None:
        """`of_callees` are the globals that its callees use."""
        self._function, self._frontend = function, program.frontend
        #: The memory of each value that is an argument, an allocation or a global.
        self.origins: dict[Value, Memory] = {}
        self.named: dict[str, Memory] = {}
        arguments = zip(function.body.arguments, function.argument_attributes, strict=True)
        for position, (value, stated) in enumerate(arguments):
            if value.is_memory:
                self._add(value, f"%arg{position}", function, stated, argument=position)
        counts = Counter[str]()
        for op in walk([function]):
            if op.kind is Kind.ALLOCATE:
                kind = "stream" if op.definition.is_wiring else "alloc"
                self._add(op.result, f"%{kind}{counts[kind]}", op, op.attributes, allocation=op)
                counts[kind] += 1
            elif op.kind is Kind.GLOBAL:
                name = global_name(op)
                declared = program.symbols.get(name[1:], op)
                # A draft says on the op what it will write on the global.
                own = op.attributes if op.origin is None and PARTITION in op.attributes else None
                self._add(op.result, name, declared, own or declared.attributes, symbol=name[1:])
        self.named = {each.name: each for each in of_callees} | self.named
        # A memref of unknown origin may be any of these, or one that the function never names.
        self._all = (*self.named.values(), Memory("other memory", "", (None,)))
        self._behind: dict[Value, tuple[Memory, ...]] = {}
        self._views: dict[Hashable, int] = {}

    def behind(self, value: Value) -> tuple[Memory, ...]:
        """Every memory that `value` may show."""
        if value not in self._behind:
            found = [self.origins.get(each) for each in origins_of(value) or ()]
            is_known = found and None not in found
            self._behind[value] = (
                tuple(dict.fromkeys(filter(None, found))) if is_known else self._all
            )
        return self._behind[value]

    def host(self, memory: Memory) -> Memory:
        """The memory whose ports it takes, as a call may pass that in its place."""
        return self.named.get(self._function.hosts.get(memory.name, ""), memory)

    def numbering(self, memory: Memory) -> View | None:
        """The memory's own view."""
        if not (memory.stream or is_injective(memory.type)):
            return None
        host = self.host(memory)
        is_alike = (host.type, host.directives) == (memory.type, memory.directives)
        is_aligned = is_alike and host.name in self._function.aligned
        number = self._views.setdefault(host if is_aligned else memory, len(self._views))
        return View(number, 0, is_aligned or memory.name not in self._function.hosts)

    def view(self, value: Value) -> View | None:
        """How `value` numbers elements. None if different subscripts may name one element."""
        # Hardware has one buffer for an allocation, however often the op runs.
        if (value := without_casts(value)) in self.origins:
            return self.numbering(self.origins[value])
        if not is_injective(value.type):
            return None
        return View(self._views.setdefault(value, len(self._views)), value.depth, False)

    def _add(
        self, value: Value, name: str, holder: Op, stated: Mapping[str, Attribute], **what: object
    ) -> None:
        if name not in self.named:
            found = MemoryDirectives()
            if value.is_memref:
                found = memory_directives(holder, stated, ShapedType.of(value.type), self._frontend)
            if value.stream:  # Each FIFO of an array has its own ports.
                dims = range(len(value.stream.shape))
                found = replace(found, partitions=tuple(Partition(d, "block", 1) for d in dims))
            storages = tuple(sorted(value.storages, key=str)) or (name,)
            self.named[name] = Memory(name, value.type, storages, found, value.stream, **what)  # type: ignore[arg-type]
        self.origins[value] = self.named[name]
