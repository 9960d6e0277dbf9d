"""The cycles in which a scheduled task reads and writes its streams, if nothing stalls it."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

from dialect_adapters.software.analysis.effects import Fifo
from dialect_adapters.software.analysis.nests import Nest
from dialect_adapters.software.analysis.polyhedra import (
    MAX_COUNTING_OPERATIONS,
    Fact,
    isl_context,
    isl_text,
)
from dialect_adapters.software.ir.affine import Affine
from dialect_adapters.software.ir.program import Op
from dialect_adapters.software.problem.regions import BodyRegion
from gaus_pass.analysis.dataflow import Accesses

#: Accesses that do not fill a box of iterations are taken row by row, up to this many rows.
MAX_ROWS = 5_000

_Range = tuple[int, int, int]  # the first value of a counter, how many it takes, and their distance


class UntraceableError(Exception):
    def __init__(self, step: Op, cause: str) -> None:
        super().__init__(cause)
        self.step = step


class _Loops(NamedTuple):
    """One loop, or a flattened nest, which starts an iteration every `stride` cycles."""

    nest: Nest
    stride: int


def trace(
    region: BodyRegion,
    step: Op,
    numbers: Mapping[Fifo, int],
    first: int = 0,
    around: Sequence[_Loops] = (),
) -> Iterator[Accesses]:
    """The accesses of a step of `region`, which starts at `first`, to the streams in `numbers`."""
    analyses = region.analyses
    effect = analyses.effects.of(step)
    if not (touched := numbers.keys() & (effect.pushes | effect.pops)):
        return
    if step in region.waits or (step.is_long_call and region.inner[step].analyses.is_dataflow):
        raise UntraceableError(step, "takes an unknown time")
    for body in step.bodies:
        inner, loops = region.inner[body], list(around)
        if step.iterates:
            nest = inner.nest or Nest([step], analyses.domains)
            loops.append(_Loops(nest, inner.schedule.ii or inner.iteration_cycles()))
        for each in inner.body.steps:
            yield from trace(
                inner, each, numbers, first + inner.setup + inner.timing(each)[0], loops
            )
    if step.bodies:
        return
    passed = analyses.passed(step) if step in analyses.callees else []
    if len(passed) > len(dict(passed)) if passed else len(effect.memories) > 1:
        raise UntraceableError(step, "may use one of several streams")
    parts: list[tuple[Accesses, Sequence[Fact]]] = []
    if passed:
        callee, inside = region.inner[step], {}
        for fifo in callee.analyses.effect.pushes | callee.analyses.effect.pops:
            if (memory := dict(passed).get(fifo.memory)) and memory.stream:
                base = analyses.effects.fifo_of(memory, step.operands[fifo.memory.argument or 0])
                if base.terms:
                    raise UntraceableError(step, "may use one of several streams")
                inside[fifo] = numbers.get(Fifo(memory, base.constant + fifo.number))
        known = {fifo: number for fifo, number in inside.items() if number is not None}
        for each in callee.body.steps:
            parts += ((part, ()) for part in trace(callee, each, known, callee.timing(each)[0]))
    for fifo in () if passed else sorted(touched, key=numbers.__getitem__):
        chosen = analyses.effects.fifo_of(fifo.memory, step.memref, step.expressions)
        is_chosen = [Fact(f"{{0}} = {fifo.number}", (chosen,))] if chosen.terms else []
        parts.append((Accesses(numbers[fifo], 1 if step.definition.writes else -1, 0), is_chosen))
    times = cache(lambda *conditions: list(_times(region, step, around, conditions)))
    for part, conditions in parts:
        for offset, axes in times(*conditions):
            yield part._replace(first=first + offset + part.first, axes=(*axes, *part.axes))


def _times(
    region: BodyRegion, step: Op, around: Sequence[_Loops], conditions: Sequence[Fact]
) -> Iterator[tuple[int, tuple[tuple[int, int], ...]]]:
    """When the iterations start in which `step` runs: a first cycle, and axes."""
    import islpy

    domains = region.analyses.domains
    facts = (*domains.around(step), *conditions)
    if domains.data_in(facts):
        raise UntraceableError(step, "runs under a condition on data")
    counters = [each.counter for loops in around for each in loops.nest.iterations]
    if not facts:
        yield 0, ()
        return

    def points(counters: Sequence[Affine], facts: Any) -> Any:
        text = isl_text({"a": counters or [Affine()]}, facts)
        return islpy.Set(text, context=isl_context(MAX_COUNTING_OPERATIONS))

    try:
        ragged = [i for i, loops in enumerate(around) if loops.nest.position is None]
        # The rows of a flattened nest that differ in length start at no fixed distance.
        fixed = sum(len(loops.nest.loops) for loops in around[: ragged[0] + 1]) - 1 if ragged else 0
        rows: dict[tuple[int, ...], int] = {}
        if ragged:
            totals: dict[tuple[int, ...], int] = {}
            outer = fixed + 1 - len(around[-1].nest.loops)
            for box in _boxes(step, points(counters, around[-1].nest.iterations[-1].facts), fixed):
                row = tuple(low for low, _, _ in box[:-1])
                rows.setdefault(row, totals.setdefault(row[:outer], 0))
                totals[row[:outer]] += box[-1][1]
        strides = [stride for loops in around for stride in _strides(loops)]
        for box in _boxes(step, points(counters, facts), fixed):
            pairs = list(zip(box, strides, strict=False))
            offset = sum(low * stride for (low, _, _), stride in pairs)
            if ragged:
                offset += rows[tuple(low for low, _, _ in box[:-1])] * around[-1].stride
            yield offset, tuple((count, gap * stride) for (_, count, gap), stride in pairs)
    except islpy.Error:
        raise UntraceableError(step, "runs under conditions that are too complex") from None


def _strides(loops: _Loops) -> list[int]:
    iterations, position = loops.nest.iterations, loops.nest.position
    if position is None:
        return [0] * (len(iterations) - 1) + [loops.stride]
    factors = dict(position.terms)
    return [factors.get(each.counter.terms[0][0], 0) * loops.stride for each in iterations]


def _boxes(step: Op, points: Any, fixed: int) -> list[list[_Range]]:
    """Divides a set into boxes, each with a single value on the first `fixed` axes, in order."""
    import islpy

    kind, boxes, pending, tried = islpy.dim_type.set, [], [(points, 0)], 0
    while pending:
        part, axis = pending.pop()
        if part.is_empty():
            continue
        box = []
        for each in range(part.dim(kind)):
            low, high = (end(each).to_python() for end in (part.dim_min_val, part.dim_max_val))
            gap = part.get_stride(each).to_python() if high > low else 1
            box.append((low, (high - low) // gap + 1, gap))
        names = ", ".join(f"a{each}" for each in range(len(box)))
        limits = " and ".join(
            f"{low} <= a{each} < {low + count * gap} and (a{each} - {low}) mod {gap} = 0"
            for each, (low, count, gap) in enumerate(box)
        )
        if axis >= fixed and islpy.Set(f"{{ [{names}] : {limits} }}", part.get_ctx()).is_subset(
            part
        ):
            boxes.append(box)
            continue
        pieces = part.coalesce().make_disjoint().get_basic_sets() if part is points else []
        if len(pieces) > 1 and not fixed:
            pending += ((islpy.Set.from_basic_set(piece), 0) for piece in pieces)
            continue
        low, count, gap = box[axis]
        if (tried := tried + count) > MAX_ROWS:
            raise UntraceableError(step, f"runs in over {MAX_ROWS:,} rows that differ")
        values = (islpy.Val(str(low + i * gap), part.get_ctx()) for i in reversed(range(count)))
        pending += ((part.fix_val(kind, axis, value), axis + 1) for value in values)
    return boxes
