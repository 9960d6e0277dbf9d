"""Which bits of each value must cross into a stage, so that only those get registers."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from dialect_adapters.hardware.bits import BitFlow
from gaus_pass.mlir import Region
from gaus_pass.mlir.bindings import Value
from gaus_pass.mlir.library import Library


class Piece(NamedTuple):
    """Some bits of `value`, which are needed until stage `last`."""

    value: Value
    positions: tuple[int, ...]
    last: int


class Run(NamedTuple):
    """`width` bits of `piece` from its bit `low` on. Without a piece, the constant `low`."""

    piece: Piece | None
    low: int
    width: int


class Pieces:
    """It must be made before any op of the region changes."""

    def __init__(self, region: Region, arguments: Sequence[Value], library: Library) -> None:
        starts = zip(region.operations, region.schedule.start.tolist(), strict=True)
        stages = {op: stage for op, stage in starts if op is not None}
        *logic, terminator = stages
        self._flow = BitFlow.of(arguments, logic, [terminator], library)
        self._homes: dict[int, tuple[Piece, int]] = {}
        for value, positions, users in self._flow.pieces() if self._flow else ():
            piece = Piece(value, tuple(positions.values()), max(map(stages.__getitem__, users)))
            self._homes.update((bit, (piece, index)) for index, bit in enumerate(positions))

    def runs(self, value: Value, stage: int) -> list[Run] | None:
        """`value` in a later stage, from its lowest bit up. A bit that nothing needs there is 0."""
        if self._flow is None or not str(value.type).removeprefix("i").isdecimal():
            return None
        sources = []
        for position, bit in enumerate(self._flow.bits(value)):
            piece, index = self._homes.get(bit, (None, 0))
            sources.append(
                (piece, index - position, 0)
                if piece and piece.last >= stage
                else (None, 0, bit == 1)
            )
        runs, low = [], 0
        for (piece, shift), group in groupby(sources, lambda source: source[:2]):
            ones = [is_one for *_, is_one in group]
            number = sum(is_one << position for position, is_one in enumerate(ones))
            runs.append(Run(piece, low + shift if piece else number, len(ones)))
            low += len(ones)
        return runs or None
