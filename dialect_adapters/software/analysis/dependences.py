"""The flow, anti and output dependences of a body, and the order of its unknown effects."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from heapq import merge
from itertools import chain, product
from typing import NamedTuple

from dialect_adapters.software.analysis.conflicts import Conflicts, Question
from dialect_adapters.software.analysis.effects import Effect, Place
from gaus_pass.model.problem import MAX_DISTANCE

# The work on one memory, which may grow with its uses. Past it, they count as one element.
MAX_WORK, WORK_PER_USE = 100_000, 32
MAX_QUESTIONS, QUESTIONS_PER_USE = 2_000, 2


class Access(NamedTuple):
    """The step at `position` of its body reads something, or `writes` it."""

    position: int
    writes: bool


Edge = tuple[int, int, int]
Accesses = dict[Place, list[Access]]
Pair = tuple[list[Access], list[Access], Question]


class Order(NamedTuple):
    """The dependences of a body through memory."""

    #: (source, target, distance) by position in the body, with the least distance of each pair.
    edges: list[Edge]
    #: The memories with too many accesses to compare, so that all of those keep their order.
    too_busy: list[str]


def memory_dependences(effects: Sequence[Effect], conflicts: Conflicts) -> Order:
    by_storage: dict[Hashable, Accesses] = defaultdict(lambda: defaultdict(list))
    names: dict[Hashable, str] = {}
    # No promise about a loop covers a stream, or a buffer that its iterations share unasked.
    against_unknown, unpromised = [], set[Hashable]()
    for position, effect in enumerate(effects):
        if effect.unknown or effect.memories:
            against_unknown.append(Access(position, effect.unknown))
        touched: dict[tuple[Hashable, Place], bool] = {}
        for memory, writes in effect.memories.items():
            for storage in memory.storages:
                key = storage, effect.places.get(memory, effect.place)
                touched[key] = writes or touched.get(key, False)
                names.setdefault(storage, memory.name)
            if memory.stream or conflicts.is_private(memory):
                unpromised.update(memory.storages)
        for (storage, place), writes in touched.items():
            by_storage[storage][place].append(Access(position, writes))
    edges, too_busy = list(_in_order(against_unknown, conflicts)), []
    for storage, uses in by_storage.items():
        if (pairs := _pairs(uses, conflicts)) is None:
            too_busy.append(names[storage])
            edges += _in_order(sorted(use for at in uses.values() for use in at), conflicts)
        else:
            edges += _edges(uses, pairs, conflicts, trusting=storage not in unpromised)
    least: dict[tuple[int, int], int] = {}
    for source, target, distance in edges:
        if source != target or distance:
            least[source, target] = min(distance, least.get((source, target), MAX_DISTANCE))
    return Order([(*pair, distance) for pair, distance in least.items()], too_busy)


def reads_after_writes(effects: Sequence[Effect]) -> Iterator[Edge]:
    """A read of a stream may wait for the answer to a write, which must have gone out by then."""
    written: dict[Hashable, list[int]] = {}
    for position, effect in enumerate(effects):
        if effect.pops:
            yield from ((write, position, 0) for writes in written.values() for write in writes)
        for stream in effect.pushes:
            # An access under a condition is not always ordered after those before it.
            kept = written.get(stream, []) if effect.place.conditions else []
            written[stream] = [*kept, position]


def _in_order(uses: list[Access], conflicts: Conflicts) -> Iterator[Edge]:
    """As if all `uses` touched one element. No promise about the loop covers these."""
    if any(use.writes for use in uses):
        yield from _at(0, in_sequence(uses))
        if distance := conflicts.distance(Question.about(Place(), Place()), trusting=False):
            yield from _at(distance, _across(uses, uses))


def _edges(
    uses: Accesses, pairs: Sequence[Pair], conflicts: Conflicts, *, trusting: bool
) -> Iterator[Edge]:
    for at_place in uses.values():
        yield from _at(0, in_sequence(at_place))
    for first, second, question in pairs:
        # Each pair comes in both orders.
        if first[0] < second[0] and conflicts.together(question):
            yield from _at(0, _interleaved(first, second))
        if distance := conflicts.distance(question, trusting=trusting):
            yield from _at(distance, _across(first, second))


def _pairs(uses: Accesses, conflicts: Conflicts) -> list[Pair] | None:
    """The uses of every two places that may conflict, or None if there are too many."""
    written, only_read = _by_shape(uses, written=True), _by_shape(uses, written=False)
    size = sum(map(len, uses.values()))
    work_left = MAX_WORK + WORK_PER_USE * size - 2 * len(written) * len(uses)
    if work_left < 0:
        return None
    pairs, questions = [], set()
    for shapes in chain(
        product(written, written), product(written, only_read), product(only_read, written)
    ):
        for one, other in conflicts.candidates(*shapes):
            question = Question.about(one, other)
            pairs.append((uses[one], uses[other], question))
            questions.add(question)
            work_left -= len(uses[one]) + len(uses[other])
            if work_left < 0 or len(questions) > MAX_QUESTIONS + QUESTIONS_PER_USE * size:
                return None
    return pairs


def _by_shape(uses: Accesses, *, written: bool) -> list[list[Place]]:
    """Groups the places that differ only in conditions and constant offsets."""
    shapes = defaultdict(list)
    for place, at_place in uses.items():
        if any(use.writes for use in at_place) == written:
            shapes[place.view, tuple((at.terms, m) for at, m in place.subscripts)].append(place)
    return list(shapes.values())


def _at(distance: int, edges: Iterable[tuple[int, int]]) -> Iterator[Edge]:
    return ((source, target, distance) for source, target in edges)


def in_sequence(uses: Sequence[Access]) -> Iterator[tuple[int, int]]:
    """Orders the uses of one thing with few edges: a write against all others, and reads not."""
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


def _interleaved(first: Sequence[Access], second: Sequence[Access]) -> Iterator[tuple[int, int]]:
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


def _across(earlier: Sequence[Access], later: Sequence[Access]) -> Iterator[tuple[int, int]]:
    """Orders all of one iteration's uses before all of another's, given each is in sequence."""
    last_reads, last_write = _up_to_write(earlier[::-1])
    first_reads, first_write = _up_to_write(later)
    if last_write is not None:
        yield from ((last_write, read) for read in first_reads)
    if first_write is not None:
        yield from ((read, first_write) for read in last_reads)
        if last_write is not None:
            yield last_write, first_write


def _up_to_write(uses: Sequence[Access]) -> tuple[list[int], int | None]:
    reads: list[int] = []
    for position, writes in uses:
        if writes:
            return reads, position
        reads.append(position)
    return reads, None
