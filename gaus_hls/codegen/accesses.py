"""Builds loads, stores, the ops on streams, and the views through which they see a memory."""

import math
from collections.abc import Hashable, Sequence

from dialect_adapters.software.analysis.streams import fifo_number, word_type
from dialect_adapters.software.analysis.widths import ADDRESS_BITS
from dialect_adapters.software.directives.memories import READ_LATENCY, bank_layout, kind_of
from dialect_adapters.software.ir.affine import Affine
from dialect_adapters.software.ir.operations import Kind, Opcode
from dialect_adapters.software.ir.program import Op, Value
from dialect_adapters.software.ir.types import ShapedType
from dialect_adapters.software.problem.graph import address_key
from gaus_hls.codegen.control import Timed
from gaus_hls.codegen.frames import Frame
from gaus_hls.codegen.memories import Address, BankedMemory, Store, Stream, locate
from gaus_hls.codegen.units import Issue
from gaus_hls.interfaces.protocol import Burst
from gaus_hls.rtl.indices import Index, combine
from gaus_hls.rtl.netlist import (
    ONE,
    Signal,
    address_bits,
    compare,
    concat,
    constant,
    mux,
    register,
    select,
    wire,
)
from gaus_pass.mlir import IRError


def build_reference(frame: Frame, step: Op, time: int) -> list[Timed]:
    """The results of an op that makes a memref, or tells its size."""
    call, opcode = frame.call, step.opcode
    if step.kind is Kind.DEALLOCATE:
        return []
    if (memory := call.analyses.memories.origins.get(step.result)) is not None:
        return [Timed(call.stores.reference(call.store(step, memory)[0]))]
    source = step.operands[0]
    reference, parts = frame.read(source, time), ShapedType.of(source.type)
    if opcode in (Opcode.DIM, Opcode.RANK):
        dim = frame.read(step.operands[-1], time).number
        size = len(parts.shape) if opcode is Opcode.RANK else dict(enumerate(parts.shape)).get(dim)  # type: ignore[arg-type]
        if size is None:
            raise IRError(step, "'memref.dim' can be built only for a static size")
        return [Timed(constant(size, call.width(step, step.result)))]
    if source in call.stores.owned and parts.layout.startswith("strided"):
        raise IRError(step, "a view of an argument that has strides cannot be built")
    if opcode in (Opcode.CAST, Opcode.RESHAPE):
        return [call.timed(source)]
    if opcode is None:
        message = f"'{step.name}' cannot be built; use subview, expand_shape or collapse_shape"
        raise IRError(step, message)
    if source.stream:  # Its offset is the number of a FIFO.
        offset = _offset(reference) + _fifo(frame, source, tuple(step.offsets), time)
    elif opcode is Opcode.SUBVIEW:
        offset = _position(step, source, reference, [frame.index(e, time) for e in step.offsets])
    else:
        offset = frame.index(step.offsets[0], time)
    made = concat(reference[ADDRESS_BITS:], offset.bits(ADDRESS_BITS))
    return frame.staged([made], time, frame.region.timing(step)[1])


def build_access(frame: Frame, step: Op, time: int) -> list[Timed]:
    call, does, task = frame.call, step.definition, frame.timeline.task
    _check(frame, step)
    reference, predicate = frame.read(step.memref, time), frame.predicate(step, time)
    data = frame.read(step.stored, time) if does.writes else None
    stores, (place, scheduler), words = call.behind(step, step.memref), frame.sharing(step), []
    latency, slowest = frame.region.timing(step)[1], max(getattr(e, "latency", 1) for e in stores)
    cycles = slowest + (frame.region.logic.times_control and latency > slowest)
    if step.results and 1 < slowest > latency:
        message = f"this load takes {latency} cycles, but its memory answers after {slowest}"
        raise IRError(step, f"{message}; state the same '{READ_LATENCY}' on a callee's argument")
    earlier = frame.region.ports.borrowers.get(frame.region.position(step))
    lender = frame.region.body.steps[earlier[0]] if earlier else None
    for store in stores:
        number = call.stores.numbers[store]
        is_chosen = compare("eq", reference[ADDRESS_BITS:], number) if len(stores) > 1 else ONE
        group, port = scheduler.groups.get(place), frame.instance(step)
        issue = Issue(frame.timeline, time, predicate & is_chosen, group, step, port, lender)
        address = _address(frame, step, store, time)
        if isinstance(store, Stream):
            store.width, store.least_width = call.stores.widths(step, word_type(step))
            words.append((is_chosen, store.access(issue, address, data), 0))
        elif not latency:
            raise IRError(
                step, "an access to a memory can be built only with a latency of 1 or more"
            )
        else:
            assert isinstance(store, BankedMemory)
            banks, burst = _banks(scheduler, place, store), _burst(frame, step, store)
            word_ = store.access(issue, address, data, banks, cycles - store.latency, burst)
            words.append((task.delayed(is_chosen, cycles), word_, cycles))
    if data or not step.results:
        return [Timed(constant(0, call.width(step, each))) for each in step.results]
    chosen = call.narrowed(step.result, select(each[:2] for each in words))
    if frame.region.speculation.forwarded and frame.region.recovery.sources(step):
        is_hit, word = frame.forwarded[step] = wire(), wire(chosen.width)
        was_hit = task.delayed(is_hit, words[0][2])
        stored = task.delayed(call.narrowed(step.result, word), words[0][2])
        chosen = call.narrowed(step.result, mux(was_hit, stored, chosen))
    return [frame.timeline.result(chosen, time, words[0][2])]


def _burst(frame: Frame, step: Op, store: Store) -> Burst | None:
    if (sweep := frame.call.stores.sweeps.get((step, store))) is None:
        return None
    entry, words = frame.call.entries[sweep.loop], math.prod(store.layout.shape)
    first = entry.outer.index(sweep.first, 0).bits(address_bits(words))
    count = combine("max", entry.outer.index(sweep.words, 0), Index())
    # The first load may stall the cycle that starts the loop, which then stays on.
    begins = entry.go & ~register(entry.go & ~frame.timeline.task.enable, ONE, 0, "begun")
    return Burst(
        begins, entry.held(first), entry.held(count.bits(min(count.high, words).bit_length() or 1))
    )


def addresses_of(frame: Frame, step: Op, time: int) -> list[Address]:
    """In each store that its memref may be."""
    return [_address(frame, step, store, time) for store in frame.call.behind(step, step.memref)]


def _check(frame: Frame, step: Op) -> None:
    if step.definition.kind is Kind.UPDATE:
        raise IRError(step, f"'{step.name}' cannot be built; write a load, the op and a store")
    if step.definition.writes and len(step.operands) < 2:
        raise IRError(step, f"'{step.name}' writes a stream, but is given no word")
    if any(each.is_memory for each in ([step.stored] if step.definition.writes else step.results)):
        raise IRError(step, "a memory cannot be built as a word of a memory or a stream")
    analyses = frame.call.analyses
    types = (ShapedType.of(each.type) for each in analyses.memories.behind(step.memref))
    is_slow = (
        step.results and frame.region.timing(step)[1] > 1 and "gaus.latency" in step.attributes
    )
    is_slow = is_slow and all(
        e.directives.latency == 1 for e in analyses.memories.behind(step.memref)
    )
    if is_slow and any(kind_of(each, analyses.program.frontend) == "dram" for each in types):
        raise IRError(
            step,
            "a load from DRAM cannot be built with this latency: the port takes its word in the "
            f"cycle after the read, unless the memory states a '{READ_LATENCY}'",
        )


def _banks(frame: Frame, position: int, store: Store) -> frozenset[Hashable] | None:
    """The schedule's own names for the banks, unless it took one memory for two."""
    host, passed = frame.call.analyses.memories.host, frame.call.passed
    names = {host(memory).name for memory, stores in passed.items() if store in stores}
    held = frame.region.ports.held.get(position, ())
    return frozenset(e.name for e in held if e.of in names) or None if len(names) == 1 else None


def _address(frame: Frame, step: Op, store: Store, time: int) -> Address:
    found: list[Address] = frame.addresses.setdefault((address_key(step), store), [])

    def build(start: int) -> list[Signal]:
        found[:] = [locate(store.layout, _subscripts(frame, step, store, start))]
        return [found[0].bits, *found[0].banks.values()]

    is_timed = address_key(step) in frame.region.control
    bits, *chosen = (
        frame.control(address_key(step), store, time, build) if is_timed else build(time)
    )
    return Address(
        dict(zip(found[0].banks, chosen, strict=True)), bits, bits if is_timed else found[0].source
    )


def _subscripts(frame: Frame, step: Op, store: Store, time: int) -> list[Index]:
    target, shape = step.memref, store.layout.shape
    reference, seen = frame.read(target, time), ShapedType.of(target.type)

    def kept(subscripts: list[Index], sizes: Sequence[int]) -> list[Index]:
        may_stray = address_key(step) in frame.straying
        return list(map(_clamped, subscripts, sizes)) if may_stray else subscripts

    if isinstance(store, Stream):
        is_whole = target.stream is not None and target.stream.shape == shape
        if is_whole and reference[:ADDRESS_BITS].number == 0:
            return [frame.index(each, time) for each in step.expressions[: len(shape)]]
        position = _offset(reference) + _fifo(frame, target, step.expressions, time)
    else:
        subscripts = kept([frame.index(each, time) for each in step.expressions], seen.sizes)
        is_alike = len(seen.shape) == len(shape) and seen.shape[1:] == shape[1:]
        is_alike &= not seen.layout or bank_layout(seen) is not None
        if target in frame.call.stores.owned or (is_alike and reference[:ADDRESS_BITS].number == 0):
            return subscripts
        position = _position(step, target, reference, subscripts)
    [position] = kept([position], [words := math.prod(shape)])
    return store.layout.subscripts(position.within(0, words - 1))


def _clamped(subscript: Index, size: int) -> Index:
    """One past the end becomes 0. Its range holds only in the iterations that are not dropped."""
    bits = subscript.bits(address_bits(size))
    inside = bits if size.bit_count() == 1 else mux(compare("ult", bits, size), bits, 0)
    return Index.of(inside, 0, size - 1)


def _fifo(frame: Frame, array: Value, subscripts: tuple[Affine, ...], time: int) -> Index:
    return frame.index(fifo_number(array.stream, subscripts), time) if array.stream else Index()


def _offset(reference: Signal) -> Index:
    return Index.of(reference[:ADDRESS_BITS], 0, (1 << ADDRESS_BITS) - 1)


def _position(step: Op, memref: Value, reference: Signal, subscripts: Sequence[Index]) -> Index:
    """The place of an element in row-major order of the whole memory."""
    parts = ShapedType.of(memref.type)
    is_known = (
        not parts.layout or parts.layout.startswith("strided") or bank_layout(parts) is not None
    )
    if None in parts.strides or not is_known:
        raise IRError(step, "a view of a memory can be built only if its strides are static")
    scaled = (each * (n or 0) for each, n in zip(subscripts, parts.strides, strict=True))
    return sum(scaled, _offset(reference))
