"""Memories, their views and streams: what each op on them does."""

import json
import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import accumulate
from typing import Any, NamedTuple

from gaus_hls.sim.reference import affine
from gaus_hls.sim.reference.arithmetic import Tracked, greatest
from gaus_hls.sim.reference.constants import DYNAMIC, mixed, numbers
from gaus_hls.sim.reference.elements import ElementType, element_of, shape_of
from gaus_hls.sim.reference.emitter import LlvmFunction, Var
from gaus_hls.sim.reference.runtime import (
    END,
    HEAD,
    INEXACT,
    MAX_BYTES,
    QUEUE_SIZE,
    SHADOW_SIZE,
    SINK,
    TAIL,
    UNWRITTEN,
)
from gaus_pass.mlir.bindings import Operation

NEVER_WRITTEN = "this reads a word that was never written"
STARVED = "this reads more words of the stream than were given"
INDEX_TOO_WIDE = "the index {} does not fit in a port of {} bits; raise index_bits in the library"
_TOO_LARGE = f"this needs over {MAX_BYTES >> 30} GiB of memory"


class Descriptor(NamedTuple):
    """A view of `extent` words, or of that many queues, whose strides are then 0 along time."""

    data: Var
    shadows: Var
    extent: Var
    #: The high bits that an `index` loses here: none, unless this is an argument's port.
    lost_bits: Var
    offset: Var
    sizes: list[Var]
    strides: list[Var]

    @staticmethod
    def of(fields: Sequence[Var]) -> "Descriptor":
        data, shadows, extent, lost_bits, offset, *rest = fields
        rank = len(rest) // 2
        return Descriptor(data, shadows, extent, lost_bits, offset, rest[:rank], rest[rank:])

    @property
    def fields(self) -> list[Var]:
        return [*self[:5], *self.sizes, *self.strides]

    def position(self, op: Operation, subscripts: Sequence[Var], is_stream: bool) -> Var:
        position, is_inside = self.offset, self.data.code.constant(1, "i1")
        for subscript, size, stride in zip(subscripts, self.sizes, self.strides, strict=False):
            fits = subscript.test("ult", size)
            is_inside &= fits | stride.test("eq", 0) if is_stream else fits
            position += subscript * stride
        listed = ", ".join(["{}"] * len(subscripts))
        message = f"the subscripts [{listed}] lie outside [{listed}]"
        is_inside &= position.test("ult", self.extent)
        position.code.require(is_inside, op, message, *subscripts, *self.sizes[: len(subscripts)])
        return position


def row_major(sizes: Sequence[Any], innermost: Any = 1) -> list[Any]:
    """The number of words, and then the stride of each dimension."""
    return list(accumulate(reversed(sizes), lambda a, b: a * b, initial=innermost))[::-1]


class WordAccess(NamedTuple):
    """Reads and writes words of one type. Each has `grains` shadows: one, or one for each byte."""

    op: Operation
    element: ElementType
    grains: int
    is_stream: bool

    def allocate(self, code: LlvmFunction, sizes: list[Var], is_lasting: bool) -> Descriptor:
        """A fresh buffer. Unless it is lasting, it takes the place of the op's last one."""
        (extent, *strides), zero = row_major(sizes, code.constant(1)), code.constant(0)
        step = self.element.size + SHADOW_SIZE * self.grains
        total = code.constant(step, "double")  # which cannot overflow
        for size in sizes:
            code.require(size.test("sge", 0), self.op, "this allocates a size of {}", size)
            total = total.op("fmul", size.cast("sitofp", "double"))
        code.require(total.test("ole", MAX_BYTES), self.op, _TOO_LARGE)
        if is_lasting:
            data = code.call_back(code.runtime.allocate, extent * step + 1)
        else:
            pointer = code.owned()
            data = code.call("i64", "realloc", pointer.load(), extent * step + 1)
            pointer.store(data)
        code.require(data.test("ne", 0), self.op, "the run is out of memory here")
        code.fill(data, 0, size := extent * self.element.size)
        code.fill(data + size, 0xFF, extent * step - size)
        return Descriptor(data, data + size, extent, zero, zero, sizes, strides)

    def load(self, view: Descriptor, subscripts: Sequence[Var]) -> Tracked:
        position, size = view.position(self.op, subscripts, self.is_stream), self.element.size
        if self.is_stream:
            address = self._pop(view.data + position * QUEUE_SIZE)
            shadow = (address + size).load(32, SHADOW_SIZE)
        else:
            address = view.data + position * size
            shadow = greatest(
                [each.load(32, SHADOW_SIZE) for each in self._shadows(view, position)]
            )
            site = position.code.runtime.site(self.op, NEVER_WRITTEN)
            shadow = shadow.test("ne", UNWRITTEN).select(shadow, site)
        return Tracked(shadow, address.load(self.element.width, size))

    def store(self, view: Descriptor, subscripts: Sequence[Var], word: Tracked) -> None:
        position, size = view.position(self.op, subscripts, self.is_stream), self.element.size
        if self.element.name == "index":
            kept = word.bits.op("shl", view.lost_bits).op("ashr", view.lost_bits)
            fits = kept.test("eq", word.bits) | word.shadow.test("ugt", INEXACT)
            shown = word.bits, kept.like(64) - view.lost_bits
            position.code.require(fits, self.op, INDEX_TOO_WIDE, *shown)
        if self.is_stream:
            address = self._push(view.data + position * QUEUE_SIZE)
            shadows = [address + size]
        else:
            address, shadows = view.data + position * size, self._shadows(view, position)
        address.store(word.bits, size)
        for each in shadows:
            each.store(word.shadow, SHADOW_SIZE)

    def copy(self, source: Descriptor, writer: "WordAccess", target: Descriptor) -> None:
        code = source.data.code
        with ExitStack() as nest:
            zero, one = code.constant(0), code.constant(1)
            at = [nest.enter_context(code.counting(zero, size, one)) for size in source.sizes]
            writer.store(target, at, self.load(source, at))

    def _shadows(self, view: Descriptor, position: Var) -> list[Var]:
        first = view.shadows + position * (SHADOW_SIZE * self.grains)
        return [first, *(first + SHADOW_SIZE * each for each in range(1, self.grains))]

    def _pop(self, queue: Var) -> Var:
        code, step, head = queue.code, self.element.size + SHADOW_SIZE, queue + 8 * HEAD
        with code.when((head.load() + step).test("ugt", (queue + 8 * TAIL).load())):
            code.require((queue + 8 * SINK).load().test("eq", queue), self.op, STARVED, queue)
            has_word = code.call_back(code.runtime.await_word, queue, step).test("ne", 0)
            code.require(has_word, self.op, "deadlock: this waits for a word that never comes")
        head.store((address := head.load()) + step)
        return address

    def _push(self, queue: Var) -> Var:
        code, step = queue.code, self.element.size + SHADOW_SIZE
        sink = (queue + 8 * SINK).load()
        tail = sink + 8 * TAIL
        with code.when((tail.load() + step).test("ugt", (sink + 8 * END).load())):
            code.require(code.call_back(code.runtime.grow, sink).test("ne", 0), self.op, _TOO_LARGE)
        tail.store((address := tail.load()) + step)
        return address


def stream_fields(address: Any, shape: Sequence[int | None], fifos: Sequence[int]) -> list[Any]:
    """Those of the descriptor for the queues at `address`."""
    strides = row_major(fifos)[1:] + [0] * (len(shape) - len(fifos))
    return [address, 0, math.prod(fifos), 0, 0, *(size or 0 for size in shape), *strides]


def view(op: Operation, source: Descriptor, given: Iterator[Var]) -> Descriptor | None:
    """The result of an op that shows a buffer in another way. `given` are its other operands."""
    code, name = source.data.code, op.name.removeprefix("memref.")
    shape = shape_of(op.results[0].type)

    def listed(attribute: str) -> list[Var]:
        return [code.constant(each) for each in mixed(op, attribute, given)]

    offset, sizes, strides = source.offset, source.sizes, source.strides
    if name in ("subview", "reinterpret_cast"):
        offsets, sizes, strides = (listed(f"static_{x}") for x in ("offsets", "sizes", "strides"))
        if name == "reinterpret_cast":
            return source._replace(offset=offsets[0], sizes=sizes, strides=strides)
        kept: list[int] = []
        for dim, stated in enumerate(numbers(op, "static_sizes")):
            first, last = offsets[dim], offsets[dim] + (sizes[dim] - 1) * strides[dim]
            fits = first.test("ult", source.sizes[dim]) & last.test("ult", source.sizes[dim])
            message = f"this view of {{}} to {{}} lies outside the {{}} of dimension {dim}"
            code.require(
                fits | sizes[dim].test("eq", 0), op, message, first, last, source.sizes[dim]
            )
            offset += first * source.strides[dim]
            if shape[len(kept) :][:1] == (None if stated == DYNAMIC else stated,):
                kept.append(dim)
        sizes, strides = [sizes[d] for d in kept], [strides[d] * source.strides[d] for d in kept]
    elif name == "expand_shape":
        sizes, strides = listed("static_output_shape"), []
        for group, stride in zip(_groups(op), source.strides, strict=False):
            strides += row_major([sizes[dim] for dim in group], stride)[1:]
        strides = strides or sizes
    elif name == "collapse_shape":
        sizes, strides = [], []
        for group in _groups(op):
            size, stride = code.constant(1), code.constant(1)
            for dim in group:  # The stride of a dimension of size 1 means nothing.
                size *= source.sizes[dim]
                stride = source.sizes[dim].test("eq", 1).select(stride, source.strides[dim])
            sizes, strides = [*sizes, size], [*strides, stride]
    elif name == "transpose":
        order = affine.evaluate(str(op.attributes["permutation"]), range(len(shape)))
        sizes, strides = [sizes[dim] for dim in order], [strides[dim] for dim in order]
    elif name in ("reshape", "view"):
        if name == "view":
            start, step = next(given), element_of(op, op.results[0].type).size
            code.require(start.test("ule", source.extent), op, "this view starts at {}", start)
            data, shadows = source.data + start, source.shadows + start * SHADOW_SIZE
            extent = (source.extent - start).op("udiv", step)
            source = source._replace(data=data, shadows=shadows, extent=extent)
        sizes = [next(given) if n is None or name == "reshape" else code.constant(n) for n in shape]
        strides = row_major(sizes, code.constant(1))[1:]
    elif name not in ("cast", "assume_alignment", "memory_space_cast"):
        return None
    return source._replace(offset=offset, sizes=sizes, strides=strides)


def _groups(op: Operation) -> list[list[int]]:
    return json.loads(str(op.attributes["reassociation"]))
