"""Compares the words that the hardware left with those of the reference."""

from collections.abc import Sequence

import numpy as np

from gaus_hls.sim.bench import Outputs
from gaus_hls.sim.data import Stimulus
from gaus_hls.sim.reference.protocol import Parameter, Words


def compare(
    outputs: Sequence[Outputs], data: Stimulus, tolerance: float
) -> tuple[str | None, float | None]:
    """The first difference, if any, and the largest error, if any word is inexact."""
    errors: list[float] = []
    for run, (found, outcome) in enumerate(zip(outputs, data.outcomes, strict=True)):
        pairs = zip(data.parameters, data.calls[run], strict=True)
        inputs = [_typical(words) for each, words in pairs if each.element.precision]
        for parameter in (*data.parameters, *data.results):
            for name in (each for each in parameter.parts if each in found):
                count = min(found[name].size, outcome.outputs[name].size)
                got, wanted = found[name].ravel(), outcome.outputs[name].ravel()
                one, other = got.data[:count], wanted[:count]
                differs = (parameter.element.pack(one) != parameter.element.pack(other)).any(1)
                differs &= (one == one) | (other == other)  # Any NaN is as good as another.
                inexact = np.ravel(outcome.inexact.get(name, ()))[:count].nonzero()[0]
                if inexact.size:
                    floor = max(_typical(other[inexact]), min(max(inputs, default=0), 1))
                    error = np.where(
                        differs[inexact], _error(one[inexact], other[inexact], floor), 0
                    )
                    errors.append(float(error.max()))
                    differs[inexact] &= (error > tolerance) | (tolerance == 0)
                wrong = np.flatnonzero(differs | np.ma.getmaskarray(got)[:count])
                if wrong.size or got.size != wanted.size:
                    at = int(wrong[0]) if wrong.size else count
                    remark = f" in run {run + 1}" * (run > 0)
                    remark += f", beyond the tolerance of {tolerance:g}" * (at in inexact)
                    where = _named(parameter, name, at, found[name].shape)
                    has, wants = (_shown(parameter, words, at) for words in (got, wanted))
                    fault = f"{where} is {has} in hardware, but {wants} in the sequential run"
                    return fault + remark, max(errors, default=None)
    return None, max(errors, default=None)


def _typical(words: Words) -> float:
    sizes = np.abs(words.astype(float))
    return float(np.median(sizes[np.isfinite(sizes)])) if np.isfinite(sizes).any() else 0


def _error(got: Words, wanted: Words, floor: float) -> Words:
    """Relative to at least `floor`, since a sum that cancels has no relative precision."""
    with np.errstate(all="ignore"):
        one, other = got.astype(float), wanted.astype(float)
        error = np.where(one == other, 0, np.abs(one - other) / np.maximum(np.abs(other), floor))
    return np.where(np.isnan(error), np.inf, error)


def _named(parameter: Parameter, name: str, at: int, shape: tuple[int, ...]) -> str:
    if parameter.kind == "memory":
        name = name if parameter.result is None else f"result{parameter.result}"
        return f"{name}{[int(each) for each in np.unravel_index(at, shape)]}"
    return f"word {at} of {name}" if parameter.kind == "stream" else name.replace("t", "t ")


def _shown(parameter: Parameter, words: Words, at: int) -> str:
    if at >= words.size or words[at] is np.ma.masked:
        return "nothing" if at >= words.size else "x"
    bits = int.from_bytes(
        parameter.element.pack(np.asarray(words)[at : at + 1]).tobytes(), "little"
    )
    return f"{words[at]!s} (0x{bits:x})"
