"""Builds loads, stores, the ops on streams, and the views through which they see a memory."""

import math
from collections.abc import Hashable, Sequence

from dialect_adapters.software.analysis.affine import map_of
from dialect_adapters.software.analysis.kinds import ALLOCATIONS, CASTS, DYNAMIC, VIEWS
from dialect_adapters.software.analysis.structure import Step, required
from dialect_adapters.software.building.frames import Frame
from dialect_adapters.software.building.storage import OFFSET_BITS, Store
from dialect_adapters.software.directives.memories import MemrefType
from gaus_pass.mlir import IRError
from gaus_pass.mlir.bindings import Value, ir_of
from gaus_pass.rtl.control import Timed
from gaus_pass.rtl.indices import Index
from gaus_pass.rtl.memories import Memory
from gaus_pass.rtl.netlist import ONE, Signal, compare, concat, constant, select
from gaus_pass.rtl.streams import Stream
from gaus_pass.rtl.units import Issue

REFERENCES = ALLOCATIONS | VIEWS | {f"memref.{n}" for n in ("dealloc", "dim", "get_global", "rank")}
_KEEP_THE_OFFSET = CASTS | {f"memref.{n}" for n in ("collapse_shape", "expand_shape", "transpose")}


def build_reference(frame: Frame, step: Step, time: int) -> list[Timed]:
    call, name = frame.call, step.name
    if name == "memref.dealloc":
        return []
    if (memory := call.analyses.memories.origins.get(step.results[0])) is not None:
        return [Timed(call.stores.reference(call.store(step.op, memory)[0]))]
    source, shape = frame.read(step.operands[0], time), MemrefType.of(step.operands[0].type).shape
    if name in ("memref.dim", "memref.rank"):
        dim = frame.read(step.operands[-1], time).number
        size = len(shape) if name == "memref.rank" else None if dim is None else shape[dim]
        if size is None:
            raise IRError(step.op, "'memref.dim' can be built only for a static size")
        return [Timed(constant(size, call.width(step.op, step.results[0])))]
    if step.operands[0] in call.stores.owned and MemrefType.of(
        step.operands[0].type
    ).layout.startswith("strided"):
        raise IRError(step.op, "a view of an argument that has strides cannot be built")
    if name in _KEEP_THE_OFFSET:
        return [call.timed(step.operands[0])]
    if name not in ("memref.reinterpret_cast", "memref.subview"):
        raise IRError(
            step.op, f"'{name}' cannot be built; use subview, expand_shape or collapse_shape"
        )
    dynamic = iter(step.operands[1:])
    offsets = [
        frame.index(next(dynamic), time) if each == DYNAMIC else Index(each)
        for each in required(step.op, "static_offsets")
    ]
    offset = _linear(step, step.operands[0], source, offsets) if "subview" in name else offsets[0]
    return [Timed(concat(source[OFFSET_BITS:], offset.bits(OFFSET_BITS)), frame.timeline, time)]


def build_access(frame: Frame, step: Step, time: int) -> list[Timed]:
    if step.reads and step.writes:
        raise IRError(step.op, f"'{step.name}' cannot be built; write a load, the op and a store")
    position = step.memory_operand or 0
    target, latency = step.operands[position], frame.region.timing(step)[1]
    reference, predicate = frame.read(target, time), frame.predicate(step, time)
    data = frame.read(step.operands[not position], time) if step.writes else None
    stores, task = frame.call.behind(step.op, target), frame.timeline.task
    place, scheduler = frame.sharing(step)
    words = []
    for store in stores:
        number = frame.call.stores.numbers[store]
        is_chosen = compare("eq", reference[OFFSET_BITS:], number) if len(stores) > 1 else ONE
        issue = Issue(
            frame.timeline, time, predicate & is_chosen, scheduler.groups.get(place), step.op
        )
        if isinstance(store, Stream):
            if data:
                store.write(issue, data)
            else:
                words.append(
                    (is_chosen, store.read(issue, frame.call.width(step.op, step.results[0])), 0)
                )
        elif not latency:
            raise IRError(
                step.op, "an access to a memory can be built only with a latency of 1 or more"
            )
        else:
            subscripts = _subscripts(frame, step, time, reference, store)
            word = store.access(issue, subscripts, data, _banks(scheduler, place, store))
            words.append((task.delayed(is_chosen, 1), word, 1))
    if data:
        return [Timed(constant(0, frame.call.width(step.op, each))) for each in step.results]
    word, taken = select(each[:2] for each in words), words[0][2]
    return [frame.timeline.result(word, time, taken)]


def _banks(frame: Frame, position: int, store: Store) -> frozenset[Hashable] | None:
    """The schedule's own names for the banks, unless it took one memory for two."""
    call = frame.call
    names = [memory.name for memory, stores in call.passed.items() if store in stores]
    held = frame.region.ports.held.get(position, ())
    return frozenset(e.name for e in held if e.of in names) or None if len(names) == 1 else None


def _subscripts(
    frame: Frame, step: Step, time: int, reference: Signal, memory: Memory
) -> list[Index]:
    target, *indices = step.operands[step.memory_operand :]
    if step.name.startswith("affine."):
        subscripts = frame.indices(map_of(step), time)
    else:
        subscripts = [frame.index(each, time) for each in indices]
    shape, seen = memory.layout.shape, MemrefType.of(target.type)
    is_alike = len(seen.shape) == len(shape) and seen.shape[1:] == shape[1:]
    is_plain = not seen.layout or seen.partitions() is not None
    if target in frame.call.stores.owned or (
        is_plain and is_alike and reference[:OFFSET_BITS].number == 0
    ):
        return subscripts
    rest = _linear(step, target, reference, subscripts).within(0, math.prod(shape) - 1)
    if not memory.layout.partitions:  # The address is the same, and needs no division.
        return [*(Index() for _ in shape[1:]), rest][: len(shape)]
    found = []
    for size in reversed(shape):
        rest, subscript = divmod(rest, size)
        found.append(subscript)
    return found[::-1]


def _linear(step: Step, memref: Value, reference: Signal, subscripts: Sequence[Index]) -> Index:
    """The place of an element in row-major order of the whole memory."""
    parts, mlir = MemrefType.of(memref.type), ir_of(step.op)
    strides: list[int | None] = [
        None if None in parts.shape[dim:] else math.prod(filter(None, parts.shape[dim:]))
        for dim in range(1, len(parts.shape) + 1)
    ]
    if parts.layout.startswith("strided"):
        stated = mlir.StridedLayoutAttr(mlir.MemRefType(memref.type).layout).strides
        strides = [None if n == DYNAMIC else n for n in stated]
    elif parts.layout and parts.partitions() is None:
        strides = [None] * len(strides)
    if None in strides:
        raise IRError(step.op, "a view of a memory can be built only if its strides are static")
    offset = Index.of(reference[:OFFSET_BITS], 0, (1 << OFFSET_BITS) - 1)
    return sum((each * (n or 0) for each, n in zip(subscripts, strides, strict=True)), offset)
