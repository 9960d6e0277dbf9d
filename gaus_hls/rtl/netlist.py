"""Signals, and the logic and the registers between them. What is constant is folded at once."""

from __future__ import annotations

import operator
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

_FOLDS: dict[str, Callable[[int, int], int]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
}
_COMMUTING = frozenset(_FOLDS) - {"sub"}


class Signal:
    """`op` is that of `comb`, or muls, constant, input, wire, register, read, table or result."""

    __slots__ = ("inputs", "mask", "op", "parameter", "width")

    def __init__(
        self, op: str, width: int, inputs: Sequence[Signal] = (), parameter: Any = None
    ) -> None:
        self.op, self.width, self.inputs, self.parameter = op, width, tuple(inputs), parameter
        #: The bits that can be 1.
        self.mask: int = parameter if op == "constant" else (1 << width) - 1

    @property
    def number(self) -> int | None:
        """The value of a constant, taken as unsigned."""
        return self.mask if self.op == "constant" else None

    def assign(self, source: Signal) -> None:
        """Drives a wire."""
        assert self.op == "wire" and not self.inputs and source.width == self.width
        self.inputs = (source,)

    def __getitem__(self, bits: int | slice) -> Signal:
        """Bits count from the least significant, and a slice leaves out its end, as in Python."""
        span = range(self.width)[bits]
        low, width = (span, 1) if isinstance(span, int) else (span.start, len(span))
        mask = self.mask >> low & (1 << width) - 1
        if width == self.width:
            return self
        if self.op == "constant" or not mask:
            return constant(mask, width)
        if self.op == "extract":
            return self.inputs[0][self.parameter + low : self.parameter + low + width]
        if self.op == "concat" and self.parameter is not None and not low:
            return self.inputs[1].resized(width, self.parameter)
        if self.op == "concat":
            parts, first = [], -low
            for part in reversed(self.inputs):
                parts.append(part[max(-first, 0) : max(width - first, 0)])
                first += part.width
            return concat(*reversed(parts))
        return _masked(Signal("extract", width, [self], low), mask)

    def resized(self, width: int, is_signed: bool = False) -> Signal:
        if width <= self.width:
            return self[:width]
        if self.op == "concat" and self.parameter in (False, is_signed):
            return self.inputs[1].resized(width, self.parameter)
        top = self[-1] if is_signed else ZERO
        extended = concat(top.repeated(width - self.width), self)
        if extended.op == "concat":  # Its parameter marks it as an extension, signed or not.
            extended.parameter = is_signed and top.number != 0
        return extended

    @property
    def signed_width(self) -> int:
        """The bits of which the others are known to be the sign extension."""
        if self.number is not None:
            return min(self.number, self.number ^ (1 << self.width) - 1).bit_length() + 1
        is_extended = self.op == "concat" and self.parameter
        return self.inputs[1].width if is_extended else min(self.mask.bit_length() + 1, self.width)

    def repeated(self, count: int) -> Signal:
        """`count` copies of one bit."""
        if self.number is not None or not count:
            return constant(-(self.number or 0), count)
        return self if count == 1 else Signal("replicate", count, [self])

    def any(self) -> Signal:
        return self if self.width == 1 else compare("ne", self, 0)

    def all(self) -> Signal:
        return self if self.width == 1 else compare("eq", self, -1)

    def reversed(self) -> Signal:
        return concat(*(self[bit] for bit in range(self.width)))

    def __add__(self, other: Signal | int) -> Signal:
        return binary("add", self, other)

    def __sub__(self, other: Signal | int) -> Signal:
        return binary("sub", self, other)

    def __neg__(self) -> Signal:
        return constant(0, self.width) - self

    def __and__(self, other: Signal | int) -> Signal:
        return binary("and", self, other)

    def __or__(self, other: Signal | int) -> Signal:
        return binary("or", self, other)

    def __xor__(self, other: Signal | int) -> Signal:
        return binary("xor", self, other)

    def __invert__(self) -> Signal:
        return self ^ -1

    def __lshift__(self, count: int) -> Signal:
        return concat(self, constant(0, count))[: self.width]

    def __rshift__(self, count: int) -> Signal:
        return self[count:].resized(self.width)


def constant(number: int, width: int) -> Signal:
    return Signal("constant", width, (), number % (1 << width))


ZERO, ONE = constant(0, 1), constant(1, 1)


def port(width: int) -> Signal:
    """An input of a module."""
    return Signal("input", width)


def wire(width: int = 1) -> Signal:
    """A signal that is assigned later."""
    return Signal("wire", width) if width else constant(0, 0)


def wire_like(*signals: Signal) -> tuple[Signal, Signal]:
    """A wire for the bits of any of `signals` that matter, and the whole that those make."""
    width, mask = signals[0].width, reduce(operator.or_, (each.mask for each in signals))
    bits = max(each.signed_width for each in signals)
    if mask >> bits:
        return (narrow := wire(bits)), narrow.resized(width, is_signed=True)
    narrow = _masked(wire(mask.bit_length() or 1), mask)
    return narrow, narrow.resized(width)


def register(
    data: Signal, enable: Signal = ONE, reset: int | None = None, name: str = "r"
) -> Signal:
    """It takes `data` at each clock edge with `enable`. Without a `reset` value it has no reset."""
    if data.number is not None and reset in (None, data.number):
        return data
    if data.op == "concat" and data.parameter is not None and reset is None:
        return register(data.inputs[1], enable, None, name).resized(data.width, data.parameter)
    held = Signal("register", data.width, [data, enable], (reset, name))
    return _masked(held, data.mask | (reset or 0))


def flag(sets: Signal, clears: Signal, name: str, enable: Signal = ONE) -> Signal:
    """A bit that `sets` raises, and otherwise `clears` lowers."""
    state = wire()
    state.assign(register(sets | (state & ~clears), enable, 0, name))
    return state


def binary(op: str, left: Signal, other: Signal | int) -> Signal:
    width, ones = left.width, (1 << left.width) - 1
    right = constant(other, width) if isinstance(other, int) else other
    assert right.width == width, (op, width, right.width)
    if left.number is not None and op in ("add", "and", "mul", "or", "xor"):
        left, right = right, left
    if left.number is not None and right.number is not None and op in _FOLDS:
        return constant(_FOLDS[op](left.number, right.number), width)
    if op == "add" and not left.mask & right.mask:  # Nothing can carry.
        op = "or"
    if right.number == {"and": ones, "mul": 1}.get(op, 0):
        return left
    if op == "or" and right.number == ones:
        return right
    if op in ("and", "or") and left is right:
        return left
    if op == "xor" and right.number == ones and left.op == "xor" and left.inputs[1].number == ones:
        return left.inputs[0]
    either = left.mask | right.mask
    mask = {"and": left.mask & right.mask, "or": either, "xor": either}.get(op, ones)
    if op in ("add", "mul"):
        mask &= (1 << _FOLDS[op](left.mask, right.mask).bit_length()) - 1
    return _masked(Signal(op, width, [left, right]), mask) if mask else constant(0, width)


def signed_product(left: Signal, right: Signal, width: int) -> Signal:
    """Synthesis takes one hard multiplier for this, where it takes several for extended factors."""
    return Signal("muls", min(width, left.width + right.width), [left, right]).resized(width, True)


def compare(predicate: str, left: Signal, other: Signal | int) -> Signal:
    """`predicate` is eq, ne, ult or slt."""
    right = constant(other, left.width) if isinstance(other, int) else other
    assert right.width == left.width
    flip = 1 << left.width - 1 if predicate == "slt" else 0
    if left.number is not None and right.number is not None:
        one, two = left.number ^ flip, right.number ^ flip
        return constant({"eq": one == two, "ne": one != two}.get(predicate, one < two), 1)
    if predicate in ("eq", "ne") and (right.number or 0) & ~left.mask:
        return constant(predicate == "ne", 1)
    if predicate.endswith("lt"):
        if right.number == flip or left.number == ((1 << left.width) - 1) ^ flip:
            return ZERO
        if not flip and right.number is not None and left.mask < right.number:
            return ONE
    return Signal("icmp", 1, [left, right], predicate)


def mux(condition: Signal, then: Signal | int, otherwise: Signal | int) -> Signal:
    """At least one of the two is a signal."""
    width = next(each.width for each in (then, otherwise) if isinstance(each, Signal))
    one, other = (constant(e, width) if isinstance(e, int) else e for e in (then, otherwise))
    assert condition.width == 1 and one.width == other.width
    if condition.number is not None or one is other or one.number == other.number is not None:
        return one if condition.number else other
    if width == 1 and other.number is not None:
        return ~condition | one if other.number else condition & one
    if width == 1 and one.number is not None:
        return condition | other if one.number else ~condition & other
    return _masked(Signal("mux", width, [condition, one, other]), one.mask | other.mask)


def concat(*parts: Signal) -> Signal:
    """The first is the most significant."""
    kept = [each for each in parts if each.width]
    width = mask = 0
    for part in kept:
        width, mask = width + part.width, mask << part.width | part.mask
    if all(each.op == "constant" for each in kept):
        return constant(mask, width)
    return kept[0] if len(kept) == 1 else _masked(Signal("concat", width, kept), mask)


def table(index: Signal, words: Sequence[int], width: int) -> Signal:
    """Logic that gives the word at `index`. There is one for each of its values."""
    bits = tuple(each % (1 << width) for each in words)
    if index.number is not None or len(set(bits)) == 1:
        return constant(bits[index.number or 0], width)
    return _masked(Signal("table", width, [index], bits), reduce(operator.or_, bits))


def driver(signal: Signal) -> Signal:
    """What lies behind any wires, as far as they are driven."""
    while signal.op == "wire" and signal.inputs:
        signal = signal.inputs[0]
    return signal


class Equals:
    """Finds the signals that are built in the same way, which synthesis merges."""

    def __init__(self) -> None:
        self._same: dict[Signal, Signal] = {}
        self._known: dict[Hashable, Signal] = {}

    def assume(self, undriven: Signal, source: Signal) -> None:
        self._same[undriven] = self.first(source)

    def first(self, root: Signal) -> Signal:
        """The first signal that was found to be built as `root` is."""
        same, stack, opened = self._same, [root := driver(root)], set[Signal]()
        while root not in same:
            signal, inputs = stack[-1], list(map(driver, stack[-1].inputs))
            if signal not in opened and signal not in same:
                opened.add(signal)
                stack += (each for each in inputs if each not in opened)
            elif stack.pop() not in same:
                detail = signal.parameter[0] if signal.op == "register" else signal.parameter
                sources = [same.get(each, each) for each in inputs]
                arranged = frozenset if signal.op in _COMMUTING else tuple
                key = signal.op, signal.width, detail, arranged(sources)
                is_open = signal.op in ("input", "wire")
                same[signal] = signal if is_open else self._known.setdefault(key, signal)
        return same[root]


def address_bits(depth: int) -> int:
    return max((depth - 1).bit_length(), 1)


def any_of(signals: Iterable[Signal]) -> Signal:
    return tree(operator.or_, list(signals) or [ZERO])


def all_of(signals: Iterable[Signal]) -> Signal:
    return tree(operator.and_, list(signals) or [ONE])


def tree(combine: Callable[[Signal, Signal], Signal], signals: Sequence[Signal]) -> Signal:
    if len(signals) == 1:
        return signals[0]
    half = len(signals) // 2
    return combine(tree(combine, signals[:half]), tree(combine, signals[half:]))


def distinct(choices: Iterable[tuple[Signal, Signal]]) -> list[tuple[Signal, Signal]]:
    """The pairs of a condition and a value, with one for each different value."""
    groups: dict[object, tuple[list[Signal], Signal]] = {}
    for condition, value in choices:
        key = value if value.number is None else value.number
        groups.setdefault(key, ([], value))[0].append(condition)
    return [(any_of(conditions), value) for conditions, value in groups.values()]


def select(choices: Iterable[tuple[Signal, Signal]]) -> Signal:
    """The value whose condition holds. At most one does, and if none does, any value will do."""
    *others, (_, last) = pairs = distinct(choices)
    if len(others) > 1:
        return any_of(mux(condition, value, 0) for condition, value in pairs)
    return mux(*others[0], last) if others else last


@dataclass(eq=False)
class Ram:
    """An array. Synthesis makes it a block RAM if each read goes straight into a register."""

    name: str
    depth: int
    width: int
    #: An array of its words at power-up, or of just one that all of them have.
    initial: Any = None
    #: Whether no word is read in the cycle in which it is written.
    has_no_collisions: bool = True
    #: The enable, the address and the data of each write port.
    writes: list[tuple[Signal, Signal, Signal]] = field(default_factory=list)

    def read(self, address: Signal) -> Signal:
        return Signal("read", self.width, [address], self)


@dataclass(eq=False)
class Module:
    """The clock comes before its `ports`. One that `is_external` is defined elsewhere."""

    name: str
    #: In their order, each with whether it is an output. An output's signal drives it.
    ports: list[tuple[str, Signal, bool]] = field(default_factory=list)
    clock: str = "clk"
    reset: Signal | None = None
    is_external: bool = False
    #: The lines of a comment before it.
    comment: list[str] = field(default_factory=list)
    #: Instances that must be there even if no output depends on them.
    kept: list[Instance] = field(default_factory=list)
    #: What a library says of the operators that are no instances, by their results.
    stated_dsps: dict[Signal, int] = field(default_factory=dict)
    #: Wires that keep their names, for a bench to read.
    probes: dict[str, Signal] = field(default_factory=dict)

    def input(self, name: str, width: int = 1) -> Signal:
        self.ports.append((name, signal := port(width), False))
        return signal

    def output(self, name: str, signal: Signal) -> None:
        self.ports.append((name, signal, True))


class Instance:
    def __init__(self, module: Module, name: str, inputs: Sequence[Signal]) -> None:
        self.module, self.name, self.inputs = module, name, inputs
        #: What a library says of its area, by the name of the figure.
        self.stated: Mapping[str, int] = {}
        widths = (signal.width for _, signal, is_output in module.ports if is_output)
        self.outputs = [Signal("result", width, (), (self, i)) for i, width in enumerate(widths)]


def _masked(signal: Signal, mask: int) -> Signal:
    signal.mask = mask
    return signal
