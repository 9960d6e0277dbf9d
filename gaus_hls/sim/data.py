"""The data of a simulation: the user's, or random data on which the kernel shows something."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gaus_hls.sim.reference.protocol import (
    CallOutcome,
    DataError,
    Parameter,
    Reference,
    StarvedError,
    Words,
)
from gaus_pass.mlir import IRError
from gaus_pass.mlir.bindings import Location, Operation
from gaus_pass.mlir.ir.diagnostics import reword
from gaus_pass.model.errors import OptionError

MAX_WORDS = 1 << 24  # of one argument
_BRIEF = 200_000  # iterations, which a simulator takes seconds for
_FLOATS = ((-2, 2), (0.25, 2), (0.05, 0.95))
Span = tuple[float, float]


class Stimulus(NamedTuple):
    """The arguments of each call, and what the reference makes of them."""

    parameters: Sequence[Parameter]
    results: Sequence[Parameter]
    calls: Sequence[Sequence[Words]]
    outcomes: Sequence[CallOutcome]

    def loops(self) -> list[tuple[Location, int]]:
        """How far each loop got in its best call, as in `CallOutcome`."""
        by_loop = zip(*(each.loops for each in self.outcomes), strict=True)
        return [max(calls, key=lambda loop: loop[1]) for calls in by_loop]

    def share_of_nans(self) -> float | None:
        """Among the results and the words that changed. None if there are none."""
        nans = count = 0
        for call, outcome in zip(self.calls, self.outcomes, strict=True):
            before = {p.name: (p, words) for p, words in zip(self.parameters, call, strict=True)}
            for name, words in outcome.outputs.items():
                parameter, old = before.get(name, (None, None))
                if parameter and parameter.kind == "memory":
                    differs = parameter.element.pack(words) != parameter.element.pack(old)
                    words = words.ravel()[differs.any(1)]
                nans, count = nans + int(np.sum(words != words)), count + words.size
        return nans / count if count else None

    def emptiness(self, is_random: bool) -> str | None:
        """Why the calls showed nothing, if so. The user's own data may leave some loops idle."""
        loops, share = [state for _, state in self.loops()], self.share_of_nans()
        if 1 in loops and (is_random or 2 not in loops):
            return "a loop never ran"
        return "no word changed" if share is None else "every result is NaN" if share == 1 else None


def read_array(path: str) -> Words:
    try:
        array: Words = np.lib.format.open_memmap(Path(path), mode="r")
    except (OSError, ValueError) as error:
        raise OptionError(f"cannot read '{path}' as a .npy file: {error}") from None
    return array


def choose_data(
    function: Operation, reference: Reference, given: Mapping[int, Words], seed: int, runs: int
) -> Stimulus:
    """Random integers may be bounds, subscripts or divisors, so ever narrower ranges are tried."""
    parameters = reference.parameters
    if beyond := [position for position in given if position >= len(parameters)]:
        count = len(parameters)
        raise OptionError(
            f"--arg names argument {beyond[0]}, but there are {count}, counted from 0"
        )
    fixed = [_checked(function, n, each, given.get(n)) for n, each in enumerate(parameters)]
    free = [each for n, each in enumerate(parameters) if n not in given]
    spans = _integer_spans(parameters, fixed)
    if all(each.element.precision for each in free):
        spans = spans[: len(_FLOATS) if free else 1]
    random, floats, lengths = np.random.default_rng(seed), 0, set[int]()
    best: tuple[tuple[float, ...], Stimulus] | None = None
    for attempt, (of_words, of_scalars) in enumerate(spans):
        ranges = of_words, of_scalars, _FLOATS[floats % len(_FLOATS)]
        try:
            data = _drawn(reference, fixed, random, ranges, runs, has_all_bits=not attempt)
        except IRError as error:
            floats += len(spans) <= len(_FLOATS) or attempt > len(spans) // 2
            if isinstance(error, DataError) and (best or attempt + 1 < len(spans)):
                continue
            advice = "; give data that suits the kernel with --arg" * bool(free)
            reword(error, f"in the sequential run, {error}{advice * isinstance(error, DataError)}")
            raise
        nans, length = data.share_of_nans() or 0, max(each.iterations for each in data.outcomes)
        idle = sum(state < 2 for _, state in data.loops())
        flaws = bool(data.emptiness(True)), idle, nans * (nans > 0.25), length * (length > _BRIEF)
        best = min(best or (flaws, data), (flaws, data), key=lambda each: each[0])
        if not any(flaws[:-1]) and (length <= _BRIEF or length in lengths):
            break
        lengths.add(length)
        floats += bool(flaws[0] or flaws[2])
    assert best
    return best[1]


def _integer_spans(
    parameters: Sequence[Parameter], fixed: Sequence[Words | None]
) -> list[tuple[Span, Span]]:
    """For the words of memories and streams, and for scalars. A span leaves out its end."""
    pairs = zip(parameters, fixed, strict=True)
    shapes = [p.shape if w is None else w.shape for p, w in pairs if p.kind == "memory"]
    size = min((n for shape in shapes for n in shape if n and n > 1), default=16)
    wide, inside, large = (-1000, 1000), (0, size), (max(size // 2, 1), size)
    spans: list[tuple[Span, Span]] = [(wide, wide), (wide, wide), (wide, large), (inside, large)]
    spans += [(wide, inside), (inside, inside)] * 2 + [(wide, (1, 8))]
    return spans + [(each, each) for each in ((1, size), (1, 8), (0, 4), (1, 3), (0, 2), (1, 2))]


def _drawn(
    reference: Reference,
    fixed: Sequence[Words | None],
    random: np.random.Generator,
    spans: tuple[Span, Span, Span],
    runs: int,
    has_all_bits: bool,
) -> Stimulus:
    """With `has_all_bits`, the integers of every second run are of their full width."""

    def draw(parameter: Parameter, length: int, run: int) -> Words:
        element, is_stream = parameter.element, parameter.kind == "stream"
        shape = (len(parameter.parts), length) if is_stream else parameter.shape
        low, high = spans[2 if element.precision else parameter.kind == "scalar"]
        words = random.uniform(low, high, math.prod(filter(None, shape)) * all(shape))
        words = words if element.precision else np.floor(words).astype(int)
        rows = element.pack(words)
        if has_all_bits and run % 2 and not element.precision:
            rows = random.integers(0, 256, rows.shape, np.uint8) & element.pack(-1)
        return element.unpack(rows).reshape(tuple(size or 0 for size in shape))

    lengths = [1 << 10] * len(fixed)  # of the streams, which grow until they suffice
    while True:
        each = list(zip(reference.parameters, lengths, fixed, strict=True))
        calls = [[draw(p, n, run) if w is None else w for p, n, w in each] for run in range(runs)]
        try:
            return Stimulus(reference.parameters, reference.results, calls, reference.run(calls))
        except StarvedError as error:
            parameter, length, words = each[error.position]
            if words is not None or len(parameter.parts) * length >= MAX_WORDS:
                raise
            lengths[error.position] *= 4


def _checked(
    function: Operation, position: int, parameter: Parameter, array: Words | None
) -> Words | None:
    """The user's data in the argument's own type and shape."""
    _, kind, element, stated, _ = parameter
    if array is None and None in stated:
        raise IRError(function, f"argument {position} has a dynamic size; give it with --arg")
    if (math.prod(filter(None, stated)) if array is None else array.size) > MAX_WORDS:
        raise IRError(function, f"argument {position} has more than {MAX_WORDS:,} words")
    if array is None:
        return None
    if kind == "stream":
        if array.size % (count := len(parameter.parts)):
            raise OptionError(f"argument {position} has {count} FIFOs, so it needs a row for each")
        shape: tuple[int, ...] = count, array.size // count
    else:
        sizes = zip(stated, (*array.shape, *[0] * len(stated)), strict=False)
        shape = tuple(found if size is None else size for size, found in sizes)
        if array.shape != shape and (shape or array.size != 1):
            spelled = str(list(stated)).replace("None", "?")
            message = f"argument {position} has the shape {spelled}, not {list(array.shape)}"
            raise OptionError(message)
    if array.dtype.kind not in ("fiu" if element.precision else "biuO"):
        raise OptionError(f"argument {position} holds {element.name}, not {array.dtype}")
    if element.name == "index":  # The reference knows which of these fit in a port.
        element = element._replace(width=64)
    ends = () if element.precision or not array.size else (array.min(), array.max())
    if not all(-(1 << element.width - 1) <= int(each) < 1 << element.width for each in ends):
        raise OptionError(f"the data of argument {position} does not fit in {element.name}")
    return element.unpack(element.pack(array)).reshape(shape)
