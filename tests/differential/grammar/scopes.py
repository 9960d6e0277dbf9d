"""The text of a kernel as it grows, and what is visible at each place in it."""

import math
from contextlib import contextmanager
from copy import copy
from itertools import count
from typing import NamedTuple

from tests.differential.words import FLOATS, width_of

#: At and around powers of two, where an inferred width is one bit short.
SIZES = (2, 3, 4, 4, 5, 7, 8, 8, 9, 15, 16, 17, 31, 32, 33)
_MOST_ITERATIONS = 130


class Value(NamedTuple):
    name: str
    type: str


class Index(NamedTuple):
    """It lies in `low` to `high`. An affine map takes only one whose role is "d" or "s"."""

    name: str
    low: int
    high: int
    role: str | None = None


class Memory(NamedTuple):
    """Every word has a value. Two memories may overlap only if they share one of `buffers`."""

    name: str
    shape: tuple
    element: str
    buffers: frozenset
    is_writable: bool = True
    layout: tuple | None = None  # the strides, and the offset or "?"

    @property
    def strides(self):
        in_rows = [math.prod(self.shape[dim + 1 :]) for dim in range(len(self.shape))]
        return list(self.layout[0]) if self.layout else in_rows

    @property
    def offset(self):
        return self.layout[1] if self.layout else 0

    @property
    def type(self):
        layout = f", strided<{self.strides}, offset: {self.offset}>" if self.layout else ""
        return f"memref<{''.join(f'{size}x' for size in self.shape)}{self.element}{layout}>"


class Module:
    """Each has its own few kinds of statement and types, so that those meet in a small kernel."""

    def __init__(self, rng, statements, elements):
        self.rng, self.statements, self.elements = rng, statements, elements
        self.extent = rng.choice(SIZES[: rng.choice([9, 9, 12, None])])
        self.symbols, self.globals, self.numbers = [], [], count()
        self.features, self.refusals = set(), set()


class Function:
    """It gains an argument whenever its body wants one, which a callee's caller then passes."""

    def __init__(self, module, name, caller=None):
        self.module, self.name, self.caller = module, name, caller
        self.parameters, self.passed, self.marks = [], [], {}
        self.prologue, self.lines = [], []
        self.memories, self.scalars, self.symbols, self.streams = [], [], [], {}

    def parameter(self, type_, passed=None, marks=""):
        name = f"%a{next(self.module.numbers)}"
        self.parameters.append(Value(name, type_))
        if self.caller:
            self.passed.append(passed or self.caller.parameter(type_, marks=marks))
        elif marks:
            self.marks[name] = f" {{{marks}}}"
        return name

    def finish(self, results, attributes=""):
        arguments = ", ".join(f"{n}: {t}{self.marks.get(n, '')}" for n, t in self.parameters)
        head = f"func.func {'private ' * bool(self.caller)}@{self.name}({arguments})"
        head += f" -> ({types_of(results)})" * bool(results)
        head += f" attributes {{{attributes}}}" * bool(attributes)
        lines = [f"{head} {{", *self.prologue, *self.lines, f"  return {listed(results)}".rstrip()]
        self.module.symbols.append("\n".join([*lines, "}"]))


def types_of(values):
    return ", ".join(each.type for each in values)


def listed(values):
    return f"{', '.join(each.name for each in values)} : {types_of(values)}" if values else ""


class Scope:
    """`unused` are the values that must still reach an output, or a fault in them stays unseen."""

    def __init__(self, function):
        self.function, self.module, self.rng = function, function.module, function.module.rng
        self.values, self.unused, self.indices, self.places = [], [], [], []
        self.locals, self.unread = [], []
        self.depth, self.iterations = 1, 1
        #: In a parallel loop, only what the iteration has allocated may be written.
        self.is_parallel = False

    def pick(self, *choices):
        return self.rng.choice(choices)

    def chance(self, probability):
        return self.rng.random() < probability

    def recent(self, items):
        return self.pick(*items, *items[-2:] * 2, *items[-1:] * 2)

    def note(self, feature):
        self.module.features.add(feature)

    def element(self):
        return self.pick(*self.module.elements)

    @property
    def memories(self):
        passed = self.function.memories
        if self.is_parallel:
            passed = [each._replace(is_writable=False) for each in passed]
        return [*passed, *self.locals]

    @property
    def most_trips(self):
        return max(_MOST_ITERATIONS // self.iterations, 2)

    def fresh(self):
        return f"%v{next(self.module.numbers)}"

    def emit(self, line):
        self.function.lines.append("  " * self.depth + line)

    def define(self, text):
        self.emit(f"{(name := self.fresh())} = {text}")
        return name

    def constant(self, number, type_):
        if type_ in FLOATS:
            number = f"{number:.6e}"
        else:
            half = 1 << width_of(type_) - 1
            number = (number + half) % (2 * half) - half
        name = self.fresh()
        self.function.prologue.append(f"  {name} = arith.constant {number} : {type_}")
        return name

    def add(self, *values):
        self.values += values
        self.unused += values

    def inside(self, trips=1):
        inner = copy(self)
        for name in ("values", "indices", "places", "locals"):
            setattr(inner, name, list(getattr(self, name)))
        inner.unused, inner.unread = [], []
        inner.depth, inner.iterations = self.depth + 1, self.iterations * max(trips, 1)
        return inner

    @contextmanager
    def region(self, opening, trips=1, closing="}"):
        self.emit(f"{opening} {{")
        yield self.inside(trips)
        if closing:
            self.emit(closing)

    def results(self, types):
        """Values for an op to define, and the text before its name."""
        values = [Value(self.fresh(), each) for each in types]
        return values, f"{', '.join(each.name for each in values)} = " * bool(values)
