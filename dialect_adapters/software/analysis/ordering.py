"""Keeps reads and writes in order with few edges. Those left out follow from the others."""

from collections.abc import Iterator, Sequence
from heapq import merge
from typing import NamedTuple


class Use(NamedTuple):
    """The step at `position` of its body reads something, or `writes` it."""

    position: int
    writes: bool


def in_sequence(uses: Sequence[Use]) -> Iterator[tuple[int, int]]:
    """Orders the uses of one thing: a write against all others, and reads not at all."""
    write: int | None = None
    reads: list[int] = []
    for position, writes in uses:
        if write is not None and not (writes and reads):
            yield write, position
        if writes:
            yield from ((read, position) for read in reads)
            write, reads = position, []
        else:
            reads.append(position)


def interleaved(first: Sequence[Use], second: Sequence[Use]) -> Iterator[tuple[int, int]]:
    """Orders the uses of two things that may be one, given that each is in sequence."""
    write: list[int | None] = [None, None]
    reads: list[list[int]] = [[], []]
    tagged = merge(((use, 0) for use in first), ((use, 1) for use in second))
    for (position, writes), own in tagged:
        other = 1 - own
        if (earlier := write[other]) is not None:
            yield earlier, position
        if writes:
            yield from ((read, position) for read in reads[other])
            write[own], write[other], reads = position, None, [[], []]
        else:
            reads[own].append(position)


def across(earlier: Sequence[Use], later: Sequence[Use]) -> Iterator[tuple[int, int]]:
    """Orders all of one iteration's uses before all of another's, given each is in sequence."""
    last_reads, last_write = _up_to_write(earlier[::-1])
    first_reads, first_write = _up_to_write(later)
    if last_write is not None:
        yield from ((last_write, read) for read in first_reads)
    if first_write is not None:
        yield from ((read, first_write) for read in last_reads)
        if last_write is not None:
            yield last_write, first_write


def _up_to_write(uses: Sequence[Use]) -> tuple[list[int], int | None]:
    reads: list[int] = []
    for position, writes in uses:
        if writes:
            return reads, position
        reads.append(position)
    return reads, None
