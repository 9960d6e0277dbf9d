"""Finds how much a function uses each of its arguments, and which loops use them in order."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from dialect_adapters.software.analysis.aliases import is_origin, without_casts
from dialect_adapters.software.analysis.memories import Memory
from dialect_adapters.software.ir.affine import Affine, Atom
from dialect_adapters.software.ir.operations import ACCESSES, Kind
from dialect_adapters.software.ir.program import Op, Value
from dialect_adapters.software.ir.types import ShapedType, row_major
from dialect_adapters.software.problem.regions import BodyRegion


class OrderedSweep(NamedTuple):
    """Each run of `loop` takes an access through so many `words` from word `first` on."""

    loop: Op
    first: Affine
    words: Affine
    #: Whether a call runs that loop only once.
    is_once: bool


class Site(NamedTuple):
    """An access, as one call of its function builds it."""

    step: Op
    position: int
    #: How often it runs in a call, at most. Infinite if that is not known.
    times: float
    is_exact: bool
    #: The FIFOs that it may write.
    fifos: Sequence[int]
    sweep: OrderedSweep | None


class _Counted(NamedTuple):
    """A compound, the region inside it, and how often that compound runs."""

    step: Op
    region: BodyRegion
    times: float


class _Passed(NamedTuple):
    position: int
    #: Whether the function numbers its words as the module's argument does.
    is_whole: bool


_Arguments = Mapping[Memory, Sequence[_Passed]]


def sites_of(regions: Sequence[BodyRegion], outside: Mapping[Memory, int]) -> list[Site]:
    """`regions` are the function's own, and `outside` has the position of each argument."""
    arguments = {memory: [_Passed(position, True)] for memory, position in outside.items()}
    times, is_exact = (1, True) if len(regions) == 1 else (math.inf, False)
    return [site for each in regions for site in _walk(each, arguments, (), times, is_exact)]


def _walk(
    region: BodyRegion,
    arguments: _Arguments,
    levels: Sequence[_Counted],
    times: float,
    is_exact: bool,
) -> Iterator[Site]:
    analyses = region.analyses
    for step in region.body.steps:
        is_sure = is_exact and not step.guards
        if step.kind in ACCESSES:
            effect = analyses.effects.of(step)
            users = [each for memory in effect.memories for each in arguments.get(memory, ())]
            is_plain = len(effect.memories) == len(users) == 1 and users[0].is_whole
            fifos = sorted(each.number for each in effect.pushes)
            for position, _ in users:
                sweep = _sweep(step, region, levels) if is_plain else None
                yield Site(
                    step, position, times, is_sure and is_plain and not fifos[1:], fifos, sweep
                )
        elif step in analyses.callees:
            yield from _walk(
                region.inner[step], _passed(region, step, arguments), (), times, is_sure
            )
        for inner in region.regions_in(step) if step.bodies else ():
            trips = inner.trips if step.iterates or len(step.bodies) == 1 else None
            is_fixed = trips is not None and all(
                analyses.domains.iterations(each).trips is not None
                for each in (_loops(step, inner) if step.iterates else ())
            )
            total = math.inf if trips is None else times * trips if trips else 0
            deeper = (*levels, _Counted(step, inner, times))
            yield from _walk(inner, arguments, deeper, total, is_sure and is_fixed)


def _passed(region: BodyRegion, call: Op, arguments: _Arguments) -> _Arguments:
    found: dict[Memory, list[_Passed]] = {}
    for theirs, ours in region.analyses.passed(call):
        if theirs.argument is not None:
            given = without_casts(call.operands[theirs.argument])
            one, other = ShapedType.of(theirs.type), ShapedType.of(ours.type)
            is_alike = is_origin(given) and one.shape[1:] == other.shape[1:] and not one.layout
            own = (_Passed(n, is_whole and is_alike) for n, is_whole in arguments.get(ours, ()))
            found.setdefault(theirs, []).extend(own)
    return found


def _loops(step: Op, region: BodyRegion) -> Sequence[Op]:
    return region.nest.loops if region.nest else [step]


def _sweep(access: Op, region: BodyRegion, levels: Sequence[_Counted]) -> OrderedSweep | None:
    """That of the outermost loop through which it goes from one word to the next."""
    analyses, plan = region.analyses, region.speculation
    effect, shape = analyses.effects.of(access), ShapedType.of(access.memref.type)
    is_once = not (access.guards or (plan.may_drop and access not in plan.held_back))
    if not is_once or effect.element is None or shape.layout or access.kind is Kind.STREAM:
        return None
    strides = row_major([each or 1 for each in shape.shape])
    first, count, found = Affine.sum(zip(effect.element, strides, strict=True)), Affine.of(1), None
    for depth, (step, inner, times) in reversed(list(enumerate(levels))):
        if not step.iterates or (inner.nest and not inner.nest.is_rectangular):
            break
        for loop in reversed(_loops(step, inner)):
            counter, trips = _counted(region, loop)
            rest = first.where(counter, Affine())
            if trips is None or (words := count.number) is None:
                return found
            if trips.number != 1 and first != rest + Affine.of(counter) * words:
                return found
            first, count = rest, trips * words
        start = _in_values(first, region, levels[:depth])
        is_outer = all(each.depth <= step.home.depth for each in (*start.leaves(), *count.leaves()))
        is_known = all(each.owner or each.home is analyses.function.body for each in start.leaves())
        inside = levels[depth + 1].step if levels[depth + 1 :] else access
        if access.kind is Kind.LOAD and _is_overtaken(access, inner, inside):
            break
        if not (is_outer and is_known):
            break
        found = OrderedSweep(step, start, count, times <= 1)
        if step.guards:
            break
    return found


def _counted(region: BodyRegion, loop: Op) -> tuple[Atom, Affine | None]:
    """Its counter from 0, and its trips. Those may be negative if there are none."""
    iterations = region.analyses.domains.iterations(loop)
    counter = iterations.counter.atom
    assert counter
    if iterations.trips is not None:
        return counter, Affine.of(iterations.trips)
    if loop.kind is not Kind.FOR or loop.is_unsigned or not _steps_by_one(loop):
        return counter, None
    return counter, loop.axes[0].upper - loop.axes[0].lower


def _steps_by_one(loop: Op) -> bool:
    step = loop.axes[0].step
    return (step.value.constant if isinstance(step.value, Value) else step.number) == 1


def _in_values(expression: Affine, region: BodyRegion, levels: Sequence[_Counted]) -> Affine:
    """With induction variables in place of the counters of the loops around, where it can."""
    for step, inner, _ in reversed(levels):
        for loop in reversed(_loops(step, inner)) if step.iterates else ():
            if loop.kind is Kind.FOR and not loop.is_unsigned and _steps_by_one(loop):
                counter = _counted(region, loop)[0]
                expression = expression.where(counter, Affine.of(loop.iv) - loop.axes[0].lower)
    return expression


def _is_overtaken(load: Op, region: BodyRegion, inside: Op) -> bool:
    """Whether `region` may write a word before `load` reads it. `inside` is or holds that."""
    effects, steps = region.analyses.effects, region.body.steps
    own = effects.of(load)
    [memory] = own.memories
    for position, step in enumerate(steps):
        effect = effects.of(step)
        meets = any(w for m, w in effect.memories.items() if set(m.storages) & set(memory.storages))
        is_update = effect.element == own.element and effect.memories.keys() == {memory}
        is_harmless = step is inside or (is_update and load in steps[:position])
        if (effect.unknown or meets) and not is_harmless:
            return True
    return False
