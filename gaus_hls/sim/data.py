"""The data of a simulation: what goes in, from files or at random, and what must come out."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dialect_adapters.software.analysis.kinds import is_memref
from dialect_adapters.software.analysis.program import Analyses
from dialect_adapters.software.building.storage import element_of
from dialect_adapters.software.directives.memories import MemrefType
from gaus_hls.sim.arithmetic import FLOATS, bits_of, to_bits, wrap
from gaus_hls.sim.objects import Array, Queue
from gaus_hls.sim.sequential import DataError, Program
from gaus_pass.mlir import IRError, PassContext, ir
from gaus_pass.mlir.bindings import Operation
from gaus_pass.mlir.ir.diagnostics import reword
from gaus_pass.model.errors import OptionError

MAX_WORDS = 1 << 24  # of one argument
_WIDE = 1000  # the largest random integer


class Argument(NamedTuple):
    """`shape` is None for a stream, and empty for a scalar or a memory of one word."""

    element: str
    shape: tuple[int, ...] | None
    is_memory: bool


class Run(NamedTuple):
    """The bits of the words of each argument: as given, or read from a stream, and afterwards."""

    before: list[list[int]]
    after: list[list[int]]
    results: list[int]


class Expectation(NamedTuple):
    arguments: list[Argument]
    result_types: list[str]
    runs: list[Run]
    index_bits: int


def read_array(path: str) -> NDArray[Any]:
    try:
        array: NDArray[Any] = np.lib.format.open_memmap(Path(path), mode="r")
    except (OSError, ValueError) as error:
        raise OptionError(f"cannot read '{path}' as a .npy file: {error}") from None
    return array


def expect(
    function: Operation,
    context: PassContext,
    given: Mapping[int, NDArray[Any]],
    seed: int,
    runs: int,
    most_iterations: int,
) -> Expectation:
    """Random integers may be subscripts or divisors, so ever narrower ranges are tried."""
    arguments = _arguments(function, Analyses.of(function, context), given)
    results = [ir.type_text(each) for each in function.attributes["function_type"].value.results]
    program, bits = Program(context, most_iterations), context.library.index_bits
    sizes = (size for each in arguments for size in each.shape or () if size > 1)
    least = min(sizes, default=4)
    ranges = [(-_WIDE, _WIDE), (0, least), (1, least), (1, 3), (0, 2), (1, 2)]
    while True:
        random, span = np.random.default_rng(seed), ranges.pop(0)
        program.reset()
        try:
            found = []
            for _ in range(runs):
                words = [
                    _words(a, given.get(i), random, span, bits) for i, a in enumerate(arguments)
                ]
                found.append(_run(program, function, arguments, words, results, bits))
            return Expectation(arguments, results, found, bits)
        except DataError as error:
            is_random = any(
                a.element not in FLOATS for i, a in enumerate(arguments) if i not in given
            )
            if not (ranges and is_random):
                advice = "; give data that suits the kernel with --arg" * (
                    len(given) < len(arguments)
                )
                reword(error, f"in the sequential run, {error}{advice}")
                raise


def _arguments(
    function: Operation, analyses: Analyses, given: Mapping[int, NDArray[Any]]
) -> list[Argument]:
    found, values = [], analyses.function.bodies[0].arguments
    if beyond := [position for position in given if position >= len(values)]:
        raise OptionError(
            f"--arg names argument {beyond[0]}, but there are {len(values)}, counted from 0"
        )
    for position, value in enumerate(values):
        array, text = given.get(position), ir.type_text(value.type)
        if value in analyses.calls.streams:
            inside = text.partition("<")[2].replace(">", ",").partition(",")[0].strip()
            argument = Argument(element_of(value.type) if is_memref(value) else inside, None, False)
        elif is_memref(value):
            stated = MemrefType.of(value.type).shape
            if None in stated and array is None:
                raise IRError(
                    function, f"argument {position} has a dynamic size; give it with --arg"
                )
            sizes = (*(() if array is None else array.shape), *[0] * len(stated))
            shape = tuple(sizes[dim] if size is None else size for dim, size in enumerate(stated))
            argument = Argument(element_of(value.type), shape, True)
        else:
            argument = Argument(text, (), False)
        _check(function, position, argument, array)
        found.append(argument)
    return found


def _check(
    function: Operation, position: int, argument: Argument, array: NDArray[Any] | None
) -> None:
    element, shape = argument.element, argument.shape
    if not (element in FLOATS or element == "index" or element.removeprefix("i").isdecimal()):
        raise IRError(function, f"argument {position} holds '{element}', which cannot be simulated")
    if math.prod(shape or ()) > MAX_WORDS:
        raise IRError(function, f"argument {position} has more than {MAX_WORDS:,} words")
    if array is None:
        return
    if shape is not None and array.shape != shape and (shape or array.size != 1):
        raise OptionError(
            f"argument {position} has the shape {list(shape)}, not {list(array.shape)}"
        )
    if array.dtype.kind not in ("fiu" if element in FLOATS else "biu"):
        raise OptionError(f"argument {position} holds {element}, not {array.dtype}")
    width = 64 if element in FLOATS or element == "index" else int(element[1:])
    if (
        element not in FLOATS
        and array.size
        and not -(1 << width - 1) <= int(array.min()) <= int(array.max()) < 1 << width
    ):
        raise OptionError(f"the data of argument {position} does not fit in {element}")


def _words(
    argument: Argument,
    array: NDArray[Any] | None,
    random: np.random.Generator,
    span: tuple[int, int],
    bits: int,
) -> Iterator[Any]:
    element = argument.element
    convert: Callable[[Any], Any] = FLOATS.get(element) or (
        lambda n: wrap(int(n), bits_of(element, bits))
    )
    if array is not None:
        yield from map(convert, array.ravel())
    while array is None:
        block = random.uniform(-2, 2, 256) if element in FLOATS else random.integers(*span, 256)
        yield from map(convert, block)


def _run(
    program: Program,
    function: Operation,
    arguments: Sequence[Argument],
    words: Sequence[Iterator[Any]],
    results: Sequence[str],
    bits: int,
) -> Run:
    passed: list[Any] = []
    for argument, source in zip(arguments, words, strict=True):
        if argument.shape is None:
            passed.append(Queue(partial(next, source, None), is_outside=True))
        else:
            taken = list(islice(source, math.prod(argument.shape)))
            passed.append(Array.of(taken, argument.shape) if argument.is_memory else taken[0])
    before = [list(each.words) if isinstance(each, Array) else [each] for each in passed]
    returned = program.run(function, passed)
    before = [p.drawn if isinstance(p, Queue) else b for p, b in zip(passed, before, strict=True)]
    after = [each.words if isinstance(each, (Array, Queue)) else [] for each in passed]

    def as_bits(lists: Sequence[Any]) -> list[list[int]]:
        return [
            [to_bits(w, a.element, bits) for w in each]
            for a, each in zip(arguments, lists, strict=True)
        ]

    return Run(
        as_bits(before),
        as_bits(after),
        [to_bits(*each, bits) for each in zip(returned, results, strict=True)],
    )
