"""A smooth function as a table of polynomials, which are fitted when the hardware is built."""

from collections.abc import Callable
from fractions import Fraction
from functools import cache
from itertools import count
from typing import Any

import mpmath
import numpy as np

from gaus_hls.rtl.fixed import Fixed, look_up

#: From and to numbers of `mp`.
Smooth = Callable[[Any], Any]

_PLACES = 128  # of all that is computed here
_INDEX_BITS = 7  # A larger table would cost more LUTs than a further degree does.

mp = mpmath.mp.clone()
mp.prec = _PLACES


def rational(number: Any) -> Fraction:
    return Fraction(_scaled(number), 1 << _PLACES)


def approximate(function: Smooth, x: Fixed, places: int) -> Fixed:
    """Within about 2 · 2^−`places`, half for the fit and half for the arithmetic.

    `function` may have a jump where a segment ends. It is not called at such a point.
    """
    shift, columns = _fitted(function, x.low, x.high, x.places, places)
    index, t = x.shifted(x.places - shift).split()
    places += len(columns).bit_length()
    # They are rounded up, because the products are rounded down.
    words = ([-(-each >> _PLACES - places) for each in column] for column in columns)
    *lower, total = (look_up(index, each, places) for each in words)
    for coefficient in reversed(lower):  # Horner's rule. Multipliers have no sign.
        product = ~(~total).times(t, places) if total.high < 0 else total.times(t, places)
        total = coefficient + product
    return total


@cache
def _fitted(
    function: Smooth, low: int, high: int, x_places: int, places: int
) -> tuple[int, list[tuple[int, ...]]]:
    """The least degree, and then the fewest segments: their bits, and each power's coefficients."""

    def fit(shift: int, degree: int) -> list[Any]:
        nodes, weights, rows = *_chebyshev(degree), []
        for segment in range(low >> shift, (high >> shift) + 1):
            values = [_scaled(function(mp.ldexp(segment + t, shift - x_places))) for t in nodes]
            *row, error = weights @ np.array(values, object) >> _PLACES
            if abs(error) >> _PLACES - places:
                return []
            rows.append(row)
        return rows

    shift = max((high - low).bit_length() - _INDEX_BITS, 0)
    degree, rows = next((n, found) for n in count(1) if (found := fit(shift, n)))
    while len(rows) > 4 and (fewer := fit(shift + 1, degree)):
        shift, rows = shift + 1, fewer
    return shift, list(zip(*rows, strict=True))


@cache
def _chebyshev(degree: int) -> tuple[list[Any], Any]:
    """Nodes in (0, 1), and a matrix for the values there.

    It gives the coefficients of 1, t, t² and so on in the Chebyshev series up to `degree`, and last
    the next term of that series, which is about the error.
    """
    size = degree + 2
    angles = [mp.pi * (2 * n + 1) / (2 * size) for n in range(size)]
    series = [
        [_scaled(mp.cos(k * a) * (2 if k else 1) / size) for a in angles] for k in range(size)
    ]
    powers = np.zeros((size, size), object)  # Column k is T_k(2t − 1).
    powers[0, 0], powers[:2, 1] = 1, (-1, 2)
    for k in range(2, size - 1):
        powers[:, k] = 4 * np.roll(powers[:, k - 1], 1) - 2 * powers[:, k - 1] - powers[:, k - 2]
    powers[-1, -1] = 1
    return [(1 + mp.cos(each)) / 2 for each in angles], powers @ np.array(series, object)


def _scaled(number: Any) -> int:
    return int(mp.ldexp(number, _PLACES))
