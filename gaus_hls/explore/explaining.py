"""The remarks of `explain`: what was done to each nest, what it gained, and what was in the way."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence

from dialect_adapters.software.ir.operations import Kind
from dialect_adapters.software.ir.program import walk
from gaus_hls.explore.scoring import Score, Scorer
from gaus_hls.transforms.dependences import Dependence
from gaus_hls.transforms.editing import Draft, Step, nests
from gaus_hls.transforms.parts import Part
from gaus_pass.mlir import Diagnostic
from gaus_pass.mlir.bindings import Location

_MAX_NOTES = 12


def remarks(
    given: Draft,
    prepared: Draft,
    scores: tuple[Score, Score],
    obstacles: Sequence[tuple[Location, Dependence]],
    scorer: Scorer,
    plan: Step | None,
) -> Iterator[Diagnostic]:
    left = list(prepared.history)
    for nest in nests(given):
        places = {op.location for op in walk([nest])}
        done = [each for each in left if each[0] in places]
        left = [each for each in left if each[0] not in places]
        before = scorer.score(Part(given, [nest]).alone, may_flatten=False)
        after = _alone(prepared, places, scorer) if prepared is not given else before
        yield _remark("nest", nest.location, done, before, after)
        for location, dependence in [each for each in obstacles if each[0] in places][:1]:
            yield _obstacle(location, dependence)
    yield _remark("function", given.location, left, *scores)
    if plan:
        message = f'to do the same without a search, give gaus-prepare rewrites="{plan}"'
        yield Diagnostic("remark", message, given.location)


def _alone(prepared: Draft, places: set[Location], scorer: Scorer) -> Score | None:
    """The score of the ops that came from `places`."""
    ops = prepared.body.ops
    own = [
        i
        for i, op in enumerate(ops)
        if any(e.location in places for e in walk([op]) if e.operands or e.blocks)
    ]
    part = Part(prepared, ops[own[0] : own[-1] + 1]) if own else None
    return scorer.score(part.alone, may_flatten=False) if part else None


def _remark(
    what: str,
    location: Location,
    done: Sequence[tuple[Location, str]],
    before: Score,
    after: Score | None,
) -> Diagnostic:
    if after is None:
        message = f"this {what} took {_cycles(before)}, and nothing of it is left"
    elif done or after.cycles != before.cycles:
        message = f"this {what} took {_cycles(before)}, and now takes {_cycles(after)}"
    else:
        message = f"this {what} takes {_cycles(before)}, and no rewrite made it faster"
    counts, places = Counter(text for _, text in done), {text: at for at, text in reversed(done)}
    notes = (
        Diagnostic("note", text if count == 1 else f"{text} ({count} times)", places[text])
        for text, count in list(counts.items())[:_MAX_NOTES]
    )
    return Diagnostic("remark", message, location, notes=tuple(notes))


def _cycles(score: Score) -> str:
    if score.cycles == math.inf:
        return "more than its limits allow"
    return (
        f"{score.cycles:,.0f} cycles"
        if score.is_exact
        else f"an estimated {score.cycles:,.0f} cycles"
    )


def _obstacle(loop: Location, dependence: Dependence) -> Diagnostic:
    first, second = dependence.first, dependence.second
    if Kind.UNKNOWN in (first.kind, second.kind):
        culprit = first if first.kind is Kind.UNKNOWN else second
        notes = [(culprit, f"this '{culprit.name}' may touch any memory")]
    elif first.kind is Kind.STREAM:
        notes = [(first, "the accesses to streams keep their order")]
    elif first is second:
        notes = [(first, "this store may hit one element in several iterations")]
    else:
        notes = [(first, "this access"), (second, "may touch the same element as this one")]
    return Diagnostic(
        "remark",
        "this loop cannot become the innermost, as that would reverse a dependence",
        loop,
        notes=tuple(Diagnostic("note", text, op.location) for op, text in notes),
    )
