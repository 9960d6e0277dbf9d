"""The directives that `explain` tries on a body: banks for a busy memory, and flattening."""

from collections.abc import Iterator, Mapping
from itertools import product

from dialect_adapters.software.analysis.memories import Memory
from dialect_adapters.software.directives.meanings import Partition
from dialect_adapters.software.directives.memories import PARTITION
from dialect_adapters.software.ir.types import ShapedType
from dialect_adapters.software.problem.bodies import BodyProblem
from dialect_adapters.software.problem.pipelining import nest_cycles
from dialect_adapters.software.problem.regions import BodyRegion
from gaus_pass.mlir import Region
from gaus_pass.mlir.adapter.region import Alternative

_FACTORS = (2, 3, 4, 8, 16, 32, 64)


def with_banks(problem: BodyProblem, region: BodyRegion) -> Iterator[Alternative]:
    """The fewest banks that most relieve the memories whose ports are the busiest."""
    busy = problem.ports().busy_cycles()
    most = max(busy.values(), default=1)
    stated: dict[Memory, tuple[str, Partition]] = {}
    for memory in (each for each in busy if busy[each] == most > 1 and not each.stream):
        options = dict(_partitions(memory))
        relief = {
            text: problem.ports({memory: p}).busy_cycles()[memory] for text, p in options.items()
        }
        if not relief or relief[best := min(relief, key=relief.__getitem__)] >= most:
            return
        stated[memory] = best, options[best]
    if not stated:
        return

    def gain(other: Region) -> str | None:
        if region.schedule.ii and other.schedule.ii:
            return f"II {other.schedule.ii}" if other.schedule.ii < region.schedule.ii else None
        return f"length {other.length}" if other.length < region.length else None

    ports = problem.ports({memory: partition for memory, (_, partition) in stated.items()})
    parts = (f"{{{text}}} in the '{PARTITION}' of '{m.name}'" for m, (text, _) in stated.items())
    other = problem.region(problem.port_uses(ports)[-1], region.inner, region.speculation)
    yield Alternative(" with ".join(parts), other, gain)


def flattened(wider: BodyProblem, region: BodyRegion) -> Iterator[Alternative]:
    """`wider` is the same body at the end of a larger nest."""
    nest = wider.nest
    assert nest is not None

    def gain(other: Region) -> str | None:
        assert isinstance(other, BodyRegion)
        now, then = nest_cycles(region, nest), nest_cycles(other, nest)
        if other.cycles is None:
            return f"II {other.schedule.ii} with no pause between rows" if then < now else None
        return (
            f"{other.cycles:,} cycles for the nest, against {now[0]:,.0f}" if then < now else None
        )

    change = f"'gaus.flatten' on the outermost of these {len(nest.loops)} loops"
    yield Alternative(change, wider.region(wider.port_uses()[-1], region.inner), gain)


def _partitions(memory: Memory) -> Iterator[tuple[str, Partition]]:
    """Each way to divide one more dimension, with the fewest banks first."""
    divided = {partition.dim for partition in memory.directives.partitions}
    shape: Mapping[int, int | None] = dict(enumerate(ShapedType.of(memory.type).shape))
    for factor, dim in product(_FACTORS, sorted(shape.keys() - divided, reverse=True)):
        size = shape[dim]
        if size is None or factor < 2 * size:
            yield (
                f'dim = {dim}, kind = "cyclic", factor = {factor}',
                Partition(dim, "cyclic", factor),
            )
        if size is not None and factor < size:
            block = Partition(dim, "block", -(-size // factor))
            yield f'dim = {dim}, kind = "block", factor = {factor}', block
