"""The memories and streams of a function, and the signals that say which one a value is."""

import math
from collections.abc import Iterable

import numpy as np

from dialect_adapters.software.analysis import memories
from dialect_adapters.software.analysis.program import ports_of
from dialect_adapters.software.directives.memories import MemrefType
from gaus_pass.mlir import IRError, ir
from gaus_pass.mlir.bindings import Attribute, Operation, Type, Value, ir_of
from gaus_pass.mlir.building.hardware import Hardware
from gaus_pass.mlir.building.operations import width_of
from gaus_pass.rtl.memories import Layout, Memory
from gaus_pass.rtl.netlist import Signal, concat, constant
from gaus_pass.rtl.streams import Stream
from gaus_pass.rtl.uses import Binding, Bound

Store = Memory | Stream

NUMBER_BITS, OFFSET_BITS = 16, 32
#: A memref or a stream is a signal: the number of its store, and then the offset of its view.
REFERENCE_BITS = NUMBER_BITS + OFFSET_BITS
MAX_BANKS = 4096
MAX_LOCAL_WORDS = 1 << 24


class Stores:
    def __init__(self, hardware: Hardware) -> None:
        self._hardware = hardware
        self.numbers: dict[Store, int] = {}
        #: The arguments of the module, whose layouts say nothing about their words.
        self.owned: set[Value] = set()
        self._globals: dict[str, Store] = {}
        hardware.parts.append(self)

    def create(
        self,
        op: Operation,
        memory: memories.Memory,
        port: str | None = None,
        initial: Attribute = None,
    ) -> Store:
        """One that has the name of a `port` lies outside the module."""
        module, library = self._hardware.module if port else None, self._hardware.library
        kind = "fifo" if memory.is_stream else "ram" if initial is None else "table"
        name = port or f"{kind}{len(self.numbers)}"
        store: Store
        if (depth := memory.directives.stream_depth) is not None:
            store = Stream(name, depth, module)
        else:
            layout, element = _layout(op, memory, is_local=not port), element_of(memory.type)
            width = width_of(op, element, library)
            words = None if initial is None else initial_words(op, initial, layout.shape, width)
            store = Memory(name, layout, width, ports_of(memory, library), module, words)
        self.numbers[store] = len(self.numbers)
        return store

    def of_global(
        self, op: Operation, memory: memories.Memory, declared: Operation | None
    ) -> Store:
        if memory.name not in self._globals:
            initial = None if declared is None else ir.attribute(declared, "initial_value")
            if initial is None:
                message = f"'{memory.name}' is defined elsewhere, so it cannot be built"
                raise IRError(op, f"{message}; pass it as an argument, or give it a value")
            is_set = str(initial) != "unit"
            self._globals[memory.name] = self.create(op, memory, None, initial if is_set else None)
        return self._globals[memory.name]

    def reference(self, store: Store) -> Signal:
        return concat(constant(self.numbers[store], NUMBER_BITS), constant(0, OFFSET_BITS))

    def build(self, binding: Binding) -> Iterable[Bound]:
        for store in self.numbers:
            if isinstance(store, Memory):
                yield from store.build(binding)
            else:
                store.build()


def element_of(memref: Type) -> str:
    return ir.type_text(ir_of(memref).ShapedType(memref).element_type)


def initial_words(op: Operation, value: Attribute, shape: tuple[int, ...], width: int) -> list[int]:
    """The bits of each element of a dense attribute, in row-major order."""
    try:
        array = np.broadcast_to(np.array(ir_of(op).DenseElementsAttr(value)), shape)
    except (TypeError, ValueError):
        kinds = "a dense<...> of f16, f32, f64, or of integers of 1, 8, 16, 32 or 64 bits"
        raise IRError(op, f"the value of a global can be built only from {kinds}") from None
    return [word % (1 << width) for word in array.ravel().view(f"u{array.itemsize}").tolist()]


def _layout(op: Operation, memory: memories.Memory, is_local: bool) -> Layout:
    stated, partitions = MemrefType.of(memory.type).shape, memory.directives.partitions
    is_open = stated[:1] == (None,) and not is_local and not any(p.dim == 0 for p in partitions)
    if None in stated[is_open:] or str(memory.type).startswith("memref<*"):
        raise IRError(
            op,
            f"'{memory.name}' cannot be built, as its size is not known; only the first "
            "dimension of an argument may be dynamic",
        )
    rows = max((1 << OFFSET_BITS) // max(math.prod(filter(None, stated)), 1), 1)
    shape = tuple(rows if size is None else max(size, 1) for size in stated)
    layout = Layout(shape, {p.dim: (p.kind == "cyclic", p.size) for p in partitions})
    banks = math.prod(layout.sizes(dim)[0] for dim in range(len(shape)))
    if banks > MAX_BANKS or (is_local and math.prod(shape) > MAX_LOCAL_WORDS):
        limits = f"{MAX_BANKS:,} banks, and {MAX_LOCAL_WORDS:,} words inside the module"
        raise IRError(op, f"'{memory.name}' is too large to build: the limits are {limits}")
    return layout
