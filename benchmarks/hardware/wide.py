"""Unrolled functions of many like ops, which take a call every II cycles on the fewest units."""

import random
from collections.abc import Callable
from itertools import count
from typing import NamedTuple


class Body:
    def __init__(self, element: str, seed: int) -> None:
        self.element, self.random, self.lines = element, random.Random(seed), list[str]()
        self._numbers, self._suffix = count(), "f" if element[0] == "f" else "i"

    def op(self, name: str, *operands: str) -> str:
        name += self._suffix * (name in ("add", "sub", "mul"))
        result = f"%r{next(self._numbers)}"
        self.lines.append(f"  {result} = arith.{name} {', '.join(operands)} : {self.element}")
        return result

    def weighted(self, word: str) -> str:
        weight = 2 * self.random.randrange(500, 15_000) + 1
        text = f"{weight / 2**14:.6e}" if self._suffix == "f" else str(weight)
        return self.op("mul", word, self.op("constant", text))

    def total(self, words: list[str]) -> str:
        half = len(words) // 2
        return (
            self.op("add", self.total(words[:half]), self.total(words[half:])) if half else words[0]
        )


def butterflies(body: Body, words: list[str]) -> list[str]:
    """A radix-2 transform of a power of two of words."""
    if len(words) == 1:
        return words
    even, odd = (butterflies(body, words[first::2]) for first in (0, 1))
    pairs = list(zip(even, map(body.weighted, odd), strict=True))
    return [body.op(name, *pair) for name in ("add", "sub") for pair in pairs]


def pruned_layers(body: Body, words: list[str]) -> list[str]:
    """Three layers with ReLU. Each has half the neurons of the last, and a third of the weights."""
    zero = body.op("constant", "0")
    for neurons in (len(words), len(words) // 2, len(words) // 4):
        picks = (body.random.sample(words, len(words) // 3) for _ in range(neurons))
        words = [body.op("maxsi", body.total(list(map(body.weighted, e))), zero) for e in picks]
    return words


def filter_bank(body: Body, words: list[str]) -> list[str]:
    """Two filters of nine taps over a row, each output with weights of its own."""
    for _ in range(2):
        windows = (words[first : first + 9] for first in range(len(words) - 8))
        words = [body.total(list(map(body.weighted, each))) for each in windows]
    return words


def matrix_square(body: Body, words: list[str]) -> list[str]:
    size = round(len(words) ** 0.5)
    rows = [words[first : first + size] for first in range(0, len(words), size)]
    pairs = (zip(row, words[column::size], strict=True) for row in rows for column in range(size))
    return [body.total([body.op("mul", *pair) for pair in each]) for each in pairs]


class Wide(NamedTuple):
    make: Callable[[Body, list[str]], list[str]]
    words: int
    ii: int
    element: str = "i16"

    def __str__(self) -> str:
        return f"{self.make.__name__}, {self.words} × {self.element}, II {self.ii}"

    def source(self, seed: int = 0) -> tuple[str, str]:
        """The function, and the value of the option `units`."""
        body, inputs = Body(self.element, seed), [f"%in{each}" for each in range(self.words)]
        outputs = self.make(body, inputs)
        arguments = ", ".join(f"{each}: {self.element}" for each in inputs)
        types = ", ".join([self.element] * len(outputs))
        head = (
            f"func.func @wide({arguments}) -> ({types}) attributes {{gaus.target_ii = {self.ii}}}"
        )
        text = "\n".join(
            [f"{head} {{", *body.lines, f"  return {', '.join(outputs)} : {types}", "}"]
        )
        names = {
            "multiplier": ("muli",),
            "float_multiplier": ("mulf",),
            "float_adder": ("addf", "subf"),
        }
        uses = {unit: sum(text.count(f"arith.{e} ") for e in ops) for unit, ops in names.items()}
        return text, ",".join(f"{unit}:{-(-n // self.ii)}" for unit, n in uses.items() if n)


#: The search was tuned on transforms and pruned layers of other sizes, from another generator.
BODIES = (
    Wide(butterflies, 64, 12),
    Wide(butterflies, 128, 20),
    Wide(pruned_layers, 40, 10),
    Wide(pruned_layers, 52, 24),
    Wide(filter_bank, 56, 14),
    Wide(matrix_square, 64, 16),
    Wide(matrix_square, 36, 9, "i32"),
    Wide(butterflies, 32, 20, "f16"),
)
