"""Permutes and skews the loops of a perfect nest."""

import math
from collections.abc import Sequence
from itertools import permutations

import numpy as np

from dialect_adapters.software.analysis.ranges import fits, most_trips
from dialect_adapters.software.ir.affine import Affine
from dialect_adapters.software.ir.operations import Kind
from dialect_adapters.software.ir.program import Op, Value
from dialect_adapters.software.ir.types import INDEX
from gaus_hls.transforms.dependences import Dependence, LoopBand, Matrix
from gaus_hls.transforms.editing import (
    Builder,
    Draft,
    Environment,
    drop_promises,
    is_fixed,
    loops,
)
from gaus_pass.mlir import IRError
from gaus_pass.mlir.bindings import Location

MAX_DEPTH = 6  # Of a deeper nest, the outer loops keep their places.
_MAX_PERMUTED = 3  # Of more loops, only the innermost is chosen.
_MAX_CONSTRAINTS = 64
_SAFE_WIDTH = 60


def bands(function: Draft) -> list[list[Op]]:
    return [each for each in chains(function) if len(each) > 1]


def chains(function: Draft) -> list[list[Op]]:
    """Each longest chain of loops that hold nothing but the next, and carry no values."""
    found: dict[Op, list[Op]] = {}
    for _, loop in loops(function.body):
        if not loop.results and not is_fixed(loop):
            ops = loop.body.ops
            is_perfect = len(ops) == 1 and ops[0].kind is Kind.FOR
            found[loop] = [loop, *(found.pop(ops[0], []) if is_perfect else [])]
    return [chain[-MAX_DEPTH:] for chain in found.values()]


def interchange(
    function: Draft, environment: Environment, band: int = 0, order: tuple[int, ...] = ()
) -> None:
    """Puts the loops of a perfect nest in that order, or else swaps the two innermost."""
    for nest in bands(function)[band : band + 1]:
        levels = tuple(range(len(nest)))
        order = order or (*levels[:-2], *levels[:-3:-1])
        if tuple(sorted(order)) != levels:
            raise IRError(
                nest[0], f"'order' must name each of these {len(levels)} loops once, from 0"
            )
        text = f"put its loops in the order {', '.join(str(each + 1) for each in order)}"
        _reorder(function, environment, nest, _permutation(order), text)


def skew(function: Draft, environment: Environment, band: int = 0, factor: int = 1) -> None:
    """The two inner loops i and j become t = j + factor · i, and then i: a wavefront."""
    for nest in bands(function)[band : band + 1]:
        # The new variable must not wrap around.
        if all(fits(each * (factor + 1), _SAFE_WIDTH) for loop in nest[-2:] for each in loop.lower):
            matrix = _wavefront(len(nest), factor)
            _reorder(function, environment, nest, matrix, "skewed its two inner loops")


def _reorder(
    function: Draft, environment: Environment, band: Sequence[Op], matrix: Matrix, text: str
) -> None:
    for each in () if environment.is_proved else _dependences(band):
        if each.is_reversed_by(matrix):
            notes = [(each.first, "this op"), (each.second, "may touch the same as this one")]
            raise IRError(band[0], "this order of the loops would reverse a dependence", notes)
    outermost = band[0].like(results=[], blocks=[])
    if _transform(band, matrix):
        function.note(outermost, text)


def _permutation(order: Sequence[int]) -> Matrix:
    return [[int(old == level) for level in range(len(order))] for old in order]


def _wavefront(depth: int, factor: int) -> Matrix:
    rows = np.eye(depth, dtype=int)
    rows[-2:, -2:] = [[factor, 1], [1, 0]]
    return rows.tolist()


def _dependences(band: Sequence[Op]) -> list[Dependence]:
    nest = LoopBand(band)
    return list(nest.among(nest.places(band[-1].body.ops)))


def candidates(
    band: Sequence[Op],
) -> tuple[list[tuple[int, ...]], list[int], list[tuple[Location, Dependence]]]:
    """The legal orders and skews that are worth a try, and what keeps loops from the inside."""
    dependences, levels = _dependences(band), range(len(band))
    moves = [(*(e for e in levels if e != last), last) for last in reversed(levels[:-1])]
    others = list(permutations(levels))[1:] if len(band) <= _MAX_PERMUTED else []

    def obstacle(matrix: Matrix) -> Dependence | None:
        return next((each for each in dependences if each.is_reversed_by(matrix)), None)

    found = {order: obstacle(_permutation(order)) for order in dict.fromkeys([*moves, *others])}
    orders, factors = [order for order, each in found.items() if each is None], []
    innermost = {levels[-1], *(order[-1] for order in orders)}
    # A wavefront pays only if each loop that can be the innermost has a recurrence.
    if all(any(each.is_carried_by(level) for each in dependences) for level in innermost):
        useful = (each for each in (1, 2, 4) if each <= most_trips(band[-1]))
        factors = [each for each in useful if not obstacle(_wavefront(len(band), each))]
    obstacles = [
        (band[o[-1]].location, e) for o, e in found.items() if e and o[-1] not in innermost
    ]
    return orders, factors, obstacles


def _transform(band: Sequence[Op], matrix: Matrix) -> bool:
    """Gives the loops new variables. Their directives keep their places, as they ask for those."""
    new = [Value(INDEX) for _ in band]
    inverse = np.linalg.inv(np.array(matrix)).round().astype(int).tolist()
    old = {
        loop.iv: Affine.sum(zip(map(Affine.of, new), row, strict=True))
        for loop, row in zip(band, inverse, strict=True)
    }
    facts = [
        each.substitute(lambda value: old.get(value, value))
        for loop in band
        for each in (
            *(Affine.of(loop.iv) - bound for bound in loop.lower),
            *(bound - loop.iv - 1 for bound in loop.upper),
        )
    ]
    if (bounds := _eliminate(facts, new)) is None:
        return False
    builder = Builder(band[-1].location)
    builder.alias(list(old), [builder.apply(each) for each in old.values()])
    band[-1].body.ops[:0] = builder.ops
    locations = [band[int(np.argmax(np.array(row) == 1))].location for row in matrix]
    for loop, iv, (lower, upper), location in zip(band, new, bounds, locations, strict=True):
        loop.body.arguments[0], iv.owner, loop.location = iv, loop, location
        loop.set_bounds(lower, upper)
        drop_promises(loop)
    return True


def _eliminate(
    facts: Sequence[Affine], variables: Sequence[Value]
) -> list[tuple[list[Affine], list[Affine]]] | None:
    """The bounds of each variable in those before it, by Fourier-Motzkin. Each fact is ≥ 0."""
    inside = (
        leaf for fact in facts for each in fact.compounds() for leaf in Affine.of(each).leaves()
    )
    if not set(variables).isdisjoint(inside):
        return None
    bounds = []
    for variable in reversed(variables):
        parts = [(fact.factor(variable), fact.where(variable, Affine())) for fact in facts]
        below = [(n, rest) for n, rest in parts if n > 0]
        above = [(-n, rest) for n, rest in parts if n < 0]
        lower = [(rest * -1 + (n - 1)) // n for n, rest in below]
        bounds.append((lower, [rest // n + 1 for n, rest in above]))
        facts = [rest for n, rest in parts if not n]
        facts += [_reduced(low * m + high * n) for n, low in below for m, high in above]
        facts = list(dict.fromkeys(facts))
        if len(facts) > _MAX_CONSTRAINTS:
            return None
    # What remains is implied by the bounds, each of the given facts being one of those.
    return bounds[::-1]


def _reduced(fact: Affine) -> Affine:
    divisor = math.gcd(*(factor for _, factor in fact.terms)) or 1
    return Affine(tuple((a, n // divisor) for a, n in fact.terms), fact.constant // divisor)
