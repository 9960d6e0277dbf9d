"""Permutes and skews the loops of a perfect nest."""

import math
from collections.abc import Iterator, Sequence
from itertools import permutations

import numpy as np

from dialect_adapters.software.prepare.building import Builder
from dialect_adapters.software.prepare.dependences import Dependence, Matrix, Nest
from dialect_adapters.software.prepare.expressions import Affine
from dialect_adapters.software.prepare.loop_directives import drop_promises, is_fixed
from dialect_adapters.software.prepare.program import INDEX, Function, Kind, Op, Value, loops
from gaus_pass.mlir.bindings import Location

MAX_DEPTH = 6  # Of a deeper nest, the outer loops keep their places.
_MAX_PERMUTED = 3  # Of more loops, only the innermost is chosen.
_MAX_CONSTRAINTS = 64


def bands(function: Function) -> list[list[Op]]:
    """Each longest chain of loops that hold nothing but the next, and carry no values."""
    chains: dict[Op, list[Op]] = {}
    for _, loop in loops(function.body):
        if not loop.results and not is_fixed(loop):
            ops = loop.body.ops
            is_perfect = len(ops) == 1 and ops[0].kind is Kind.LOOP
            chains[loop] = [loop, *(chains.pop(ops[0], []) if is_perfect else [])]
    return [chain[-MAX_DEPTH:] for chain in chains.values() if len(chain) > 1]


def orders(depth: int) -> Iterator[Matrix]:
    """The permutations to try. Those that move just one loop to the inside come first."""
    levels = range(depth)
    moves = [(*(e for e in levels if e != last), last) for last in reversed(levels[:-1])]
    others = list(permutations(levels))[1:] if depth <= _MAX_PERMUTED else []
    for order in dict.fromkeys([*moves, *others]):
        yield [[int(old == level) for level in levels] for old in order]


def skews(depth: int) -> Iterator[Matrix]:
    """The two inner loops i and j become t = j + f · i, and then i: a wavefront."""
    for factor in (1, 2, 4):
        rows = np.eye(depth, dtype=int)
        rows[-2:, -2:] = [[factor, 1], [1, 0]]
        yield rows.tolist()


def dependences_of(band: Sequence[Op]) -> list[Dependence]:
    """One for each different set of distances."""
    nest = Nest(band)
    found = nest.among(nest.touches(band[-1].body.ops))
    return list({each.formula: each for each in found}.values())


def is_skew(matrix: Matrix) -> bool:
    return sum(map(sum, matrix)) > len(matrix)


def candidates(band: Sequence[Op]) -> tuple[list[Matrix], list[tuple[Location, Dependence]]]:
    """The legal matrices that are worth a try, and what keeps loops from becoming the innermost."""
    dependences, depth = dependences_of(band), len(band)
    legal, obstacles, innermost = [], dict[int, Dependence](), {depth - 1}
    for matrix in orders(depth):
        level = list(matrix[-1]).index(1)
        if obstacle := next((each for each in dependences if each.is_reversed_by(matrix)), None):
            obstacles.setdefault(level, obstacle)
        else:
            legal.append(matrix)
            innermost.add(level)
    # A wavefront pays only if each loop that can be the innermost has a recurrence.
    if all(any(each.is_carried_by(level) for each in dependences) for level in innermost):
        legal += (m for m in skews(depth) if not any(d.is_reversed_by(m) for d in dependences))
    return legal, [(band[n].location, each) for n, each in obstacles.items() if n not in innermost]


def transform(band: Sequence[Op], matrix: Matrix) -> bool:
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
    builder.copy(list(old), [builder.apply(each) for each in old.values()])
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
