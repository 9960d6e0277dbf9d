"""Finds the first word in which the hardware and the sequential run differ."""

from collections.abc import Sequence
from itertools import zip_longest

import numpy as np

from gaus_hls.sim.arithmetic import from_bits
from gaus_hls.sim.bench import Bench
from gaus_hls.sim.data import Expectation

_MISSING = -1


def first_difference(bench: Bench, expected: Expectation) -> str | None:
    for number, run in enumerate(expected.runs):
        where = f" in run {number + 1}" * (number > 0)
        for position, argument in enumerate(expected.arguments):
            words = bench.words(position, number)
            if found := _differing(
                words, run.after[position], argument.element, expected.index_bits
            ):
                at = (
                    found[0]
                    if argument.shape is None
                    else np.unravel_index(found[0], argument.shape)
                )
                word = (
                    f"word {at} of arg{position}"
                    if isinstance(at, int)
                    else f"arg{position}{list(map(int, at))}"
                )
                return f"{word} {found[1]}{where}"
        triples = zip(bench.results(number), run.results, expected.result_types, strict=True)
        for position, (got, wanted, kind) in enumerate(triples):
            if found := _differing([got], [wanted], kind, expected.index_bits):
                return f"result {position} {found[1]}{where}"
    return None


def _differing(
    got: Sequence[int | None], wanted: Sequence[int], kind: str, index_bits: int
) -> tuple[int, str] | None:
    """Any NaN is as good as another."""

    def shown(bits: int | None) -> str:
        if bits is None or bits == _MISSING:
            return "x" if bits is None else "nothing"
        return f"{from_bits(bits, kind, index_bits)!s} (0x{bits:x})"

    for position, (one, other) in enumerate(zip_longest(got, wanted, fillvalue=_MISSING)):
        if one != other and not (all(shown(e).startswith("nan") for e in (one, other))):
            return (
                position,
                f"is {shown(one)} in hardware, but {shown(other)} in the sequential run",
            )
    return None
