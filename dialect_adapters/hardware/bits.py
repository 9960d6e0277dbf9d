"""Follows each bit of a datapath, to find those that synthesis keeps in registers.

A bit costs nothing if it is constant, if it is a copy of another, or if nothing uses it.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import groupby
from math import prod
from typing import NamedTuple

from gaus_pass.mlir import Region, ir
from gaus_pass.mlir.bindings import Operation, Value
from gaus_pass.mlir.library import Library

#: Past this many bits in all, each value counts whole, which keeps reading fast.
MAX_BITS = 2_000_000

#: 0 and 1 are constants. Any other number is one bit that some op or input makes.
Bits = Sequence[int]

_WIRING = frozenset(
    {"comb.concat", "comb.extract", "comb.replicate", "comb.reverse", "hw.constant"}
)
_BITWISE = frozenset({"comb.and", "comb.mux", "comb.or", "comb.xor"})
_FROM_BELOW = frozenset({"comb.add", "comb.mul", "comb.sub"})  # A bit depends on no higher one.
_SHIFTS = frozenset({"comb.shl", "comb.shrs", "comb.shru"})
_FOLLOWED = _WIRING | _BITWISE | _FROM_BELOW | _SHIFTS | {"comb.divu", "comb.icmp", "comb.modu"}


class BitFlow:
    """`ops` compute from `inputs`, and `ends` take values out of the datapath."""

    def __init__(
        self,
        inputs: Iterable[Value],
        ops: Sequence[Operation],
        ends: Sequence[Operation],
        library: Library,
    ) -> None:
        self._library, self._count = library, 2
        self._bits: dict[Value, Bits] = {}
        #: The bits that each value brings in itself.
        self._own: dict[Value, range] = {}
        self._users = defaultdict[int, set[Operation]](set)
        for value in inputs:
            self._define(value, None)
        for op in ops:
            # A value from outside may change from stage to stage, so a copy of it is new.
            is_inside = all(each in self._bits for each in op.operands)
            known = self._forward(op) if is_inside and _is_followed(op) else None
            for result in op.results:
                self._define(result, known)
        for op in (*ends, *reversed(ops)):
            for bit in self._needs(op):
                self._users[bit].add(op)

    @staticmethod
    def of(
        inputs: Sequence[Value],
        ops: Sequence[Operation],
        ends: Sequence[Operation],
        library: Library,
    ) -> "BitFlow | None":
        """None where it would find nothing, or take too long."""
        if len(ops) > MAX_BITS // 32 or not any(op.name in _WIRING for op in ops):
            return None
        makers = {result: op for op in ops for result in op.results}
        if sum(library.bits(each.type) for each in (*inputs, *makers)) > MAX_BITS:
            return None
        graph = {op: [makers[each] for each in op.operands if each in makers] for op in ops}
        try:
            return BitFlow(inputs, list(TopologicalSorter(graph).static_order()), ends, library)
        except CycleError:
            return None

    def groups(self, value: Value) -> Counter[frozenset[Operation]]:
        """How many of the bits that `value` brings in are used by just these ops."""
        return Counter(frozenset(self._users[b]) for b in self._own[value] if b in self._users)

    def pieces(self) -> Iterator[tuple[Value, dict[int, int], frozenset[Operation]]]:
        """Each group of bits of a value, with their positions there, and the ops that use them."""
        for value, own in self._own.items():
            groups = defaultdict[frozenset[Operation], dict[int, int]](dict)
            for position, bit in enumerate(own):
                if bit in self._users:
                    groups[frozenset(self._users[bit])][bit] = position
            yield from ((value, positions, users) for users, positions in groups.items())

    def significant(self, value: Value) -> int:
        """The width of `value` without the zeros at its top."""
        bits = self.bits(value)
        return max((position + 1 for position, bit in enumerate(bits) if bit), default=0)

    def working_width(self, op: Operation) -> int | None:
        """The width of the logic that is left of `op`, if that can be told."""
        if not _is_followed(op) or op.name in _WIRING:
            return None
        needed = self._live_positions(op)
        if not needed or op.name in _BITWISE:
            return None if needed else 0
        widest = max(map(self.significant, op.operands))
        if op.name == "comb.mul" and widest <= (self._library.multiplier_bits or 0):
            return widest
        return needed[-1] + 1 if op.name in _FROM_BELOW else max(widest, needed[-1] + 1)

    def _define(self, value: Value, known: Sequence[int | None] | None) -> None:
        """None stands for a new bit."""
        width = self._library.bits(value.type)
        own = self._own[value] = range(self._count, self._count + width)
        self._count += width
        self._bits[value] = (
            [n if k is None else k for n, k in zip(own, known, strict=True)] if known else own
        )

    def bits(self, value: Value) -> Bits:
        if value not in self._bits:  # It comes from outside, and so needs no register.
            self._define(value, None)
        return self._bits[value]

    def _forward(self, op: Operation) -> Sequence[int | None] | None:
        name, width = op.name, self._library.bits(op.results[0].type)
        operands = [list(self.bits(each)) for each in op.operands]
        if name == "hw.constant":
            text = str(ir.attribute(op, "value")).partition(" ")[0]
            number = int({"true": "1", "false": "0"}.get(text, text))
            return [number >> position & 1 for position in range(width)]
        first = operands[0]
        match name:
            case "comb.concat":
                return [bit for each in reversed(operands) for bit in each]
            case "comb.extract":
                return first[ir.integer(op, "lowBit") or 0 :][:width]
            case "comb.replicate":
                return (first * width)[:width]
            case "comb.reverse":
                return first[::-1]
            case "comb.mux" if first[0] < 2:
                return operands[2 - first[0]]
            case "comb.mux":
                return [a if a == b else None for a, b in zip(*operands[1:], strict=True)]
        if name in _BITWISE:
            return [_gate(name, column) for column in zip(*operands, strict=True)]
        if name in _SHIFTS and (count := _number(operands[1])) is not None:
            fill = [first[-1] if name == "comb.shrs" else 0] * min(count, width)
            return (fill + first)[:width] if name == "comb.shl" else (first + fill)[len(fill) :]
        greatest = [sum(1 << n for n, bit in enumerate(each) if bit) for each in operands]
        most = {"comb.add": sum(greatest), "comb.mul": prod(greatest)}
        most["comb.divu"] = most["comb.shru"] = greatest[0]
        top = most[name].bit_length() if name in most else width
        return [None if position < top else 0 for position in range(width)]

    def _live_positions(self, op: Operation) -> list[int]:
        pairs = zip(self._bits[op.results[0]], self._own[op.results[0]], strict=True)
        return [n for n, (bit, own) in enumerate(pairs) if bit == own and own in self._users]

    def _needs(self, op: Operation) -> Iterable[int]:
        if not _is_followed(op):
            users = ir.walk(op) if len(op.regions) else (op,)
            return [bit for user in users for value in user.operands for bit in self.bits(value)]
        live, operands = self._live_positions(op), list(map(self.bits, op.operands))
        if live and op.name in _BITWISE:
            choice = operands.pop(0) if op.name == "comb.mux" else ()
            return [*choice, *(each[position] for each in operands for position in live)]
        end = live[-1] + 1 if live and op.name in _FROM_BELOW else None if live else 0
        return [bit for each in operands for bit in each[:end]]


def _is_followed(op: Operation) -> bool:
    return op.name in _FOLLOWED and len(op.results) == 1 and str(op.results[0].type)[1:].isdecimal()


def _gate(name: str, bits: Sequence[int]) -> int | None:
    neutral = int(name == "comb.and")
    rest = [bit for bit in bits if bit != neutral]
    if name == "comb.xor":
        return sum(rest) % 2 if max(rest, default=0) < 2 else rest[0] if len(rest) == 1 else None
    if 1 - neutral in rest:
        return 1 - neutral
    return None if len(set(rest)) > 1 else next(iter(rest), neutral)


def _number(bits: Bits) -> int | None:
    return sum(bit << position for position, bit in enumerate(bits)) if max(bits) < 2 else None


class Piece(NamedTuple):
    """Some bits of `value`, which are needed until stage `last`."""

    value: Value
    positions: tuple[int, ...]
    last: int


class BitRun(NamedTuple):
    """`width` bits of `piece` from its bit `low` on. Without a piece, the constant `low`."""

    piece: Piece | None
    low: int
    width: int


class Pieces:
    """Which bits of each value must cross into a stage, so that only those get registers.

    It must be made before any op of the region changes.
    """

    def __init__(self, region: Region, arguments: Sequence[Value], library: Library) -> None:
        starts = zip(region.operations, region.schedule.start.tolist(), strict=True)
        stages = {op: stage for op, stage in starts if op is not None}
        *logic, terminator = stages
        self._flow = BitFlow.of(arguments, logic, [terminator], library)
        self._homes: dict[int, tuple[Piece, int]] = {}
        for value, positions, users in self._flow.pieces() if self._flow else ():
            piece = Piece(value, tuple(positions.values()), max(map(stages.__getitem__, users)))
            self._homes.update((bit, (piece, index)) for index, bit in enumerate(positions))

    def runs(self, value: Value, stage: int) -> list[BitRun] | None:
        """`value` in a later stage, from its lowest bit up. A bit that nothing needs there is 0."""
        if self._flow is None or not str(value.type).removeprefix("i").isdecimal():
            return None
        sources = []
        for position, bit in enumerate(self._flow.bits(value)):
            piece, index = self._homes.get(bit, (None, 0))
            is_held = piece and piece.last >= stage
            sources.append((piece, index - position, 0) if is_held else (None, 0, bit == 1))
        runs, low = [], 0
        for (piece, shift), group in groupby(sources, lambda source: source[:2]):
            ones = [is_one for *_, is_one in group]
            number = sum(is_one << position for position, is_one in enumerate(ones))
            runs.append(BitRun(piece, low + shift if piece else number, len(ones)))
            low += len(ones)
        return runs or None
