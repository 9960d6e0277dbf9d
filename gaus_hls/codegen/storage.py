"""The memories and streams of a function, and the signals that say which one a value is."""

import math
import re
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dialect_adapters.software.analysis.banks import Layout
from dialect_adapters.software.analysis.memories import Memory
from dialect_adapters.software.analysis.program import Analyses
from dialect_adapters.software.analysis.widths import ADDRESS_BITS
from dialect_adapters.software.directives.memories import WIRES
from dialect_adapters.software.ir.program import Op, Value
from dialect_adapters.software.ir.types import INDEX, ShapedType
from gaus_hls.codegen.binding import Binding, Bound
from gaus_hls.codegen.hardware import Hardware
from gaus_hls.codegen.memories import BankedMemory, Store, Stream
from gaus_hls.codegen.operations import literal_bits, width_of
from gaus_hls.codegen.traffic import OrderedSweep
from gaus_hls.interfaces.local import LocalFifo, LocalRam
from gaus_hls.interfaces.protocol import Bank, Channel, Interface, MemoryPort
from gaus_hls.rtl.netlist import Ram, Signal, concat, constant
from gaus_pass.mlir import IRError, ir
from gaus_pass.mlir.bindings import ir_of

#: A memref or a stream is a signal: the number of its store, and then the offset of its view.
NUMBER_BITS = 16
REFERENCE_BITS = NUMBER_BITS + ADDRESS_BITS
MAX_BANKS = 4096
MAX_LOCAL_WORDS = 1 << 24


class Stores:
    def __init__(self, hardware: Hardware, interface: Interface) -> None:
        self._library, self._interface = hardware.library, interface
        self._multiplexers = hardware.multiplexers
        self.numbers: dict[Store, int] = {}
        #: The arguments of the module, whose layouts say nothing about their words.
        self.owned: set[Value] = set()
        #: The memory that each was made for, and the analyses of its function.
        self.origins: dict[Store, tuple[Memory, Analyses]] = {}
        self.doubled: Collection[Memory] = ()
        #: By the access and its store, the loop through whose runs it may read ahead.
        self.sweeps: dict[tuple[Op, Store], OrderedSweep] = {}
        self._globals: dict[str, Store] = {}
        hardware.parts.append(self)

    def create(
        self,
        op: Op,
        memory: Memory,
        analyses: Analyses,
        position: int | None = None,
        initial: Any = None,
    ) -> Store:
        """One that is the argument at a `position` lies outside the module."""
        kind = "fifo" if memory.stream else "ram" if initial is None else "table"
        name = f"{kind}{len(self.numbers)}" if position is None else f"arg{position}"
        layout, is_outside = layout_of(op, memory, is_local=position is None), position is not None
        if (stated := memory.directives).is_wires and (layout.depth > 1 or not is_outside):
            raise IRError(
                op,
                f"'{WIRES}' cannot be built for '{memory.name}': it must be an argument that has "
                "one word, or a complete partition in each dimension",
            )
        if len(self.numbers) >> NUMBER_BITS:
            raise IRError(op, f"a module can have at most {1 << NUMBER_BITS:,} memories")

        def label(part: int | None) -> str:
            return name if part is None else f"{name}_{part}"

        def make_channel(part: int | None, width: int, is_read: bool, is_written: bool) -> Channel:
            if position is not None:
                return self._interface.channel(position, part)
            assert memory.stream
            return LocalFifo(label(part), memory.stream.depth, width, is_read, is_written)

        def make_bank(part: int | None, width: int) -> Bank:
            if position is not None:
                return self._interface.bank(
                    position, part, MemoryPort(width, stated.latency, stated.is_wires)
                )
            own = words if words is None or not words.ndim else words[part or 0]
            return LocalRam(Ram(label(part), layout.depth, width, own))

        store: Store = Stream(name, layout, 0, 0, is_outside, make_channel)
        if not memory.stream:
            element = ShapedType.of(memory.type).element
            words = None if initial is None else initial_words(op, initial, element, layout)
            width, least = self.widths(op, element)
            least = width if words is not None else least
            ports = memory.ports(self._library)
            parts = ports, make_bank, self._multiplexers, memory in self.doubled
            store = BankedMemory(
                name, layout, width, least, is_outside, *parts, stated.latency, stated.writes_last
            )
        self.numbers[store], self.origins[store] = len(self.numbers), (memory, analyses)
        return store

    def of_global(self, op: Op, memory: Memory, analyses: Analyses) -> Store:
        if memory.name not in self._globals:
            declared = analyses.program.symbols.get(memory.symbol or "")
            initial = None if declared is None else ir.attribute(declared, "initial_value")
            if initial is None:
                message = f"'{memory.name}' is defined elsewhere, so it cannot be built"
                raise IRError(op, f"{message}; pass it as an argument, or give it a value")
            is_set = not isinstance(initial, ir_of(initial).UnitAttr)
            self._globals[memory.name] = self.create(
                op, memory, analyses, None, initial if is_set else None
            )
        return self._globals[memory.name]

    def widths(self, op: Op, type_: str) -> tuple[int, int]:
        """The bits of a value, and those of a port or a word that holds it."""
        width = width_of(op, type_)
        return width, min(self._library.index_bits, width) if type_ == INDEX else width

    def reference(self, store: Store) -> Signal:
        return concat(constant(self.numbers[store], NUMBER_BITS), constant(0, ADDRESS_BITS))

    def build(self, binding: Binding) -> Iterable[Bound]:
        for store in self.numbers:
            assert isinstance(store, (BankedMemory, Stream))
            yield from store.build(binding)


def initial_words(op: Op, value: Any, element: str, layout: Layout) -> NDArray[Any]:
    """The bits of each word of each bank, or a single number if all are the same."""
    text, width, count = str(value), width_of(op, element), math.prod(layout.shape)
    form, _, text = text[: text.find(">")].partition("<")
    if form == "dense_resource":
        text = _resource(op, text)
    elif form != "dense":
        raise IRError(op, "the value of a global can be built only from a dense<...>")
    if text.startswith('"'):  # The bytes of the words, where those of one bit may be packed.
        data, size = bytes.fromhex(text[3:-1]), -(-width // 8)
        if len(data) < count and width == 1:
            data = np.unpackbits(
                np.frombuffer(data, np.uint8), count=count, bitorder="little"
            ).tobytes()
        chunks = (data[start : start + size] for start in range(0, len(data), size))
        words = [int.from_bytes(each, "little") % (1 << width) for each in chunks]
    else:
        words = [
            literal_bits(each, element) % (1 << width) for each in re.findall(r"[^][,\s]+", text)
        ]
    if len(set(words)) <= 1:
        return np.array(words[0] if words else 0, object)
    banks, addresses = layout.locate(list(np.indices(layout.shape).reshape(-1, count)))
    counts = [layout.sizes(dim)[0] for dim in range(len(banks))]
    found = np.zeros((math.prod(counts), layout.depth), object)
    found[np.ravel_multi_index(banks, counts), addresses] = words
    return found


def _resource(op: Op, key: str) -> str:
    """Its bytes, as in `dense<...>`. Only the text of a whole module shows them."""
    printed = [*ir.ancestors(op.operation)][-1].get_asm(assume_verified=True)
    _, is_there, rest = printed.rpartition("{-#")[2].partition(f' {key}: "0x')
    if not is_there:
        raise IRError(op, f"the file does not hold the data of dense_resource<{key}>")
    return f'"0x{rest[8 : rest.index(chr(34))]}"'  # The first four bytes are an alignment.


def layout_of(op: Op, memory: Memory, is_local: bool) -> Layout:
    parts, partitions = ShapedType.of(memory.type), memory.directives.partitions
    stated = memory.stream.shape if memory.stream else parts.shape
    is_open = stated[:1] == (None,) and not is_local and not any(p.dim == 0 for p in partitions)
    if None in stated[is_open:] or not parts.is_ranked:
        raise IRError(
            op,
            f"'{memory.name}' cannot be built, as its size is not known; only the first "
            "dimension of an argument may be dynamic",
        )
    rows = max((1 << ADDRESS_BITS) // max(math.prod(filter(None, stated)), 1), 1)
    layout = Layout.of(tuple(rows if size is None else max(size, 1) for size in stated), partitions)
    words = math.prod(layout.shape) * (memory.stream.depth if memory.stream else 1)
    if layout.banks > MAX_BANKS or words > (MAX_LOCAL_WORDS if is_local else 1 << ADDRESS_BITS):
        what = f"the depth of '{memory.name}'" if memory.stream else f"'{memory.name}'"
        limits = f"{MAX_BANKS:,} banks, {MAX_LOCAL_WORDS:,} words inside the module"
        limits += f" and 2^{ADDRESS_BITS} outside"
        raise IRError(op, f"{what} is too large to build: the limits are {limits}")
    return layout
