"""Structured SSA, and a builder that folds as it goes.

An op without effects *floats*: it lies in no list, and is printed where it is first needed. The
ops with regions have these blocks:

    if     then, else: each yields the results
    for    the counter and the carried values -> the next carried values
    while  the carried values -> a flag and the results; those results -> the next carried values
    call   yields the results; it is printed as a function of its own
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any, Literal

import numpy as np

from dialect_adapters.software.ir.affine import Affine
from dialect_adapters.software.ir.types import signed
from gaus_hls.frontends.c.syntax import Pragma
from gaus_pass.mlir.ir.frontends import Position

#: A pointer is a tag, which numbers what it points into, and an offset.
TAG, OFFSET = "tag", "i32"
LOOPS = ("for", "while")
_SERIALS = count()


def bits_of(type_: str) -> int:
    return 16 if type_ == TAG else 64 if type_ == "index" else int(type_[1:])


@dataclass(eq=False, slots=True)
class SsaValue:
    """`block` is the outermost in which it is known. A constant has none, and a `number`."""

    type: str
    block: SsaBlock | None
    op: SsaOp | None = None
    number: Any = None
    #: Of a tag: the numbers that it may be.
    choices: frozenset[int] = frozenset()
    #: Of a loop's counter.
    range: tuple[int, int] | None = None
    order: tuple[int, int] = field(default_factory=lambda: (0, next(_SERIALS)))

    @property
    def bits(self) -> int:
        return bits_of(self.type)

    @property
    def depth(self) -> int:
        return self.block.depth if self.block else 0

    @property
    def name(self) -> str:
        return self.op.name if self.op else ""

    @property
    def operands(self) -> Sequence[SsaValue]:
        return self.op.operands if self.op else ()

    @property
    def floats(self) -> bool:
        return self.op is not None and self.op.block is None

    @property
    def unsigned(self) -> int:
        return int(self.number % (1 << self.bits))


@dataclass(eq=False)
class Buffer:
    """The words of an object that one path of fields leads to, in all of its elements."""

    name: str
    type: str
    shape: tuple[int | None, ...]
    position: Position
    kind: Literal["local", "global", "port"] = "local"
    #: Whether its one word is a value, and no memory.
    is_register: bool = True
    is_constant: bool = False
    #: The first words of a global that are not zero, by their offset.
    contents: dict[int, SsaValue] = field(default_factory=dict)
    #: Of tags: all that were stored.
    choices: frozenset[int] = frozenset()
    #: By dimension, the kind and the factor.
    partitions: dict[int, tuple[str, int]] = field(default_factory=dict)
    stream: Pragma | None = None
    #: Of a port: the cycles of a read, and whether each word has wires of its own.
    latency: int = 1
    is_wires: bool = False
    #: Whether its accesses have one subscript, whatever its shape.
    is_flat: bool = False


@dataclass(eq=False, slots=True)
class SsaOp:
    name: str
    position: Position
    operands: Sequence[SsaValue] = ()
    #: A predicate, a message, a callee's name, or the dimensions that an access has hints for.
    detail: Any = None
    #: Whether C promises that its signed result does not wrap around.
    is_exact: bool = False
    #: What an apply computes, the bounds of a counted loop, or the subscripts of an access.
    forms: Sequence[Affine] = ()
    buffer: Buffer | None = None
    block: SsaBlock | None = None
    blocks: Sequence[SsaBlock] = ()
    results: list[SsaValue] = field(default_factory=list)
    attributes: dict[str, str] = field(default_factory=dict)

    @property
    def leaves(self) -> list[SsaValue]:
        return [leaf for form in self.forms for leaf in form.leaves()]

    def add_result(self, type_: str) -> SsaValue:
        self.results.append(SsaValue(type_, self.block, self))
        return self.results[-1]


@dataclass(eq=False, slots=True)
class SsaBlock:
    owner: SsaOp | None = None
    depth: int = 1
    arguments: list[SsaValue] = field(default_factory=list)
    ops: list[SsaOp] = field(default_factory=list)
    yields: list[SsaValue] = field(default_factory=list)

    @property
    def parent(self) -> SsaBlock | None:
        return self.owner.block if self.owner else None

    def add_argument(self, type_: str) -> SsaValue:
        self.arguments.append(SsaValue(type_, self))
        return self.arguments[-1]

    def outwards(self) -> Iterator[SsaBlock]:
        block: SsaBlock | None = self
        while block:
            yield block
            block = block.parent


def walk(blocks: Iterable[SsaBlock]) -> Iterator[SsaOp]:
    pending = [op for block in blocks for op in block.ops][::-1]
    while pending:
        yield (op := pending.pop())
        pending += [inner for block in op.blocks for inner in block.ops][::-1]


def common_block(blocks: Iterable[SsaBlock]) -> SsaBlock:
    found, *others = blocks
    for other in others:
        around = set(other.outwards())
        found = next(each for each in found.outwards() if each in around)
    return found


def cone(value: SsaValue, is_known: Callable[[SsaValue], bool]) -> Iterator[SsaValue]:
    """The unknown values that it floats on, operands first. The caller makes each known."""
    pending = [value]
    while pending:
        if is_known(top := pending[-1]):
            pending.pop()
            continue
        inputs = (*top.op.operands, *top.op.leaves) if top.op and top.floats else ()
        if missing := [each for each in inputs if not is_known(each)]:
            pending += missing[::-1]
        else:
            yield pending.pop()


def _quotient(left: int, right: int) -> int:
    return abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)


_INTEGER_FOLDS: dict[str, Callable[[int, int], int]] = {
    "addi": operator.add,
    "subi": operator.sub,
    "muli": operator.mul,
    "andi": operator.and_,
    "ori": operator.or_,
    "xori": operator.xor,
    "shli": operator.lshift,
    "shrsi": operator.rshift,
    "shrui": operator.rshift,
    "divsi": _quotient,
    "divui": operator.floordiv,
    "floordivsi": operator.floordiv,
    "remsi": lambda a, b: a - b * _quotient(a, b),
    "remui": operator.mod,
    "minsi": min,
    "minui": min,
    "maxsi": max,
    "maxui": max,
}
_COMMUTATIVE = ("addi", "muli", "andi", "ori", "xori")
_SHIFTS = ("shli", "shrsi", "shrui")
DIVISIONS = ("divsi", "divui", "remsi", "remui")
EXTENSIONS = ("extsi", "extui")
_NEUTRAL = dict.fromkeys(("addi", "ori", "xori", *_SHIFTS), 0) | {"muli": 1, "divsi": 1, "andi": -1}
_INVERSE = {"eq": "ne", "ne": "eq", "lt": "ge", "ge": "lt", "gt": "le", "le": "gt"}
MIRRORED = {"eq": "eq", "ne": "ne", "lt": "gt", "gt": "lt", "le": "ge", "ge": "le"}


class SsaBuilder:
    """Adds to `block`. Equal floating ops are one, and so are equal constants."""

    def __init__(self, position: Position) -> None:
        self.position, self.block = position, SsaBlock()
        self._known: dict[Any, SsaValue] = {}

    def constant(self, number: Any, type_: str) -> SsaValue:
        if type_[0] == "f":
            with np.errstate(all="ignore"):
                number = np.dtype(f"f{bits_of(type_) // 8}").type(number)
        else:
            number = signed(int(number), bits_of(type_))
        key = type_, number.tobytes() if type_[0] == "f" else number
        if key not in self._known:
            choices = frozenset([number] if type_ == TAG else ())
            self._known[key] = SsaValue(type_, None, number=number, choices=choices)
        return self._known[key]

    def flag(self, truth: bool) -> SsaValue:
        return self.constant(truth, "i1")

    def add(self, name: str, *operands: SsaValue, blocks: int = 0, **fields: Any) -> SsaOp:
        op = SsaOp(name, self.position, operands, block=self.block, **fields)
        op.blocks = [SsaBlock(op, self.block.depth + 1) for _ in range(blocks)]
        self.block.ops.append(op)
        return op

    def floating(
        self,
        name: str,
        type_: str,
        *operands: SsaValue,
        detail: Any = None,
        is_exact: bool = False,
        forms: tuple[Affine, ...] = (),
    ) -> SsaValue:
        if (key := (name, type_, operands, detail, is_exact, forms)) not in self._known:
            op = SsaOp(name, self.position, operands, detail, is_exact, forms)
            deepest = max((*operands, *op.leaves), key=lambda each: each.depth, default=None)
            self._known[key] = SsaValue(type_, deepest.block if deepest else None, op)
        return self._known[key]

    def apply(self, form: Affine, type_: str, is_exact: bool = True) -> SsaValue:
        if not form.terms:
            return self.constant(form.constant, type_)
        if form.value and form.value.type == type_:
            return form.value
        return self.floating("apply", type_, is_exact=is_exact, forms=(form,))

    def binary(
        self, name: str, left: SsaValue, given: SsaValue | int, is_exact: bool = False
    ) -> SsaValue:
        type_ = left.type
        right = self.constant(given, type_) if isinstance(given, int) else given
        if left.number is not None and right.number is None and name in _COMMUTATIVE:
            left, right = right, left
        if (number := right.number) is None or (name in DIVISIONS and not number):
            if name in DIVISIONS:
                return self.add(name, left, right).add_result(type_)
            if left is right and name in ("subi", "xori", "andi", "ori"):
                return left if name in ("andi", "ori") else self.constant(0, type_)
            return self.floating(name, type_, left, right, is_exact=is_exact)
        if left.number is not None:
            ends = (left.unsigned, right.unsigned) if name.endswith("ui") else (left.number, number)
            amount = min(right.unsigned, left.bits) if name in _SHIFTS else ends[1]
            return self.constant(_INTEGER_FOLDS[name](ends[0], amount), type_)
        if number == _NEUTRAL.get(name):
            return left
        if (name, number) in (("muli", 0), ("andi", 0), ("ori", -1)):
            return right
        if name == "subi" or (name, number) == ("divsi", -1):
            is_exact &= signed(-number, left.bits) == -number
            name, number = ("addi", -number) if name == "subi" else ("muli", -1)
            return self.binary(name, left, number, is_exact)
        if (name, number) == ("remsi", -1):
            return self.constant(0, type_)
        if (name, number) == ("muli", -1):
            return self.binary("subi", self.constant(0, type_), left, is_exact)
        if right.unsigned.bit_count() == 1 and name in ("muli", "divui", "remui"):
            if name == "remui":
                return self.binary("andi", left, right.unsigned - 1)
            shift = "shli" if name == "muli" else "shrui"
            return self.binary(
                shift, left, right.unsigned.bit_length() - 1, is_exact and number > 0
            )
        if name == left.name and name in ("addi", "xori") and left.operands[1].number is not None:
            total = _INTEGER_FOLDS[name](left.operands[1].number, number)
            is_exact &= bool(left.op and left.op.is_exact) and signed(total, left.bits) == total
            return self.binary(name, left.operands[0], total, is_exact)
        if name == "xori" and left.op and left.name == "cmpi":
            predicate = left.op.detail
            inverse = _INVERSE[predicate[-2:]]
            return self.compare(predicate[:-2] + inverse, *left.operands)
        return self.floating(name, type_, left, right, is_exact=is_exact)

    def negated(self, flag: SsaValue) -> SsaValue:
        return self.binary("xori", flag, -1)

    def compare(self, predicate: str, left: SsaValue, given: SsaValue | int) -> SsaValue:
        right = self.constant(given, left.type) if isinstance(given, int) else given
        sign, relation = predicate[:-2], predicate[-2:]
        holds = getattr(operator, relation)
        if left is right:
            return self.flag(holds(0, 0))
        if left.number is not None:
            if right.number is None:
                return self.compare(sign + MIRRORED[relation], right, left)
            ends = (left.unsigned, right.unsigned) if sign == "u" else (left.number, right.number)
            return self.flag(holds(*ends))
        if left.choices and right.choices and left.choices.isdisjoint(right.choices):
            return self.flag(holds(0, 1))
        if right.number is not None:
            if left.type == "i1" and not sign:
                return left if holds(-1, right.number) else self.negated(left)
            if left.name == "select" and all(each.number is not None for each in left.operands[1:]):
                test, *sides = left.operands
                return self.select(test, *(self.compare(predicate, each, right) for each in sides))
            if left.name in EXTENSIONS:
                inner, is_signed = left.operands[0], left.name == "extsi"
                narrow = self.constant(right.number, inner.type)
                if self.resize(narrow, left.type, is_signed) is right:
                    return self.compare(
                        predicate if is_signed or not sign else f"u{relation}", inner, narrow
                    )
        return self.floating("cmpi", "i1", left, right, detail=predicate)

    def select(self, test: SsaValue, then: SsaValue, otherwise: SsaValue) -> SsaValue:
        if test.number is not None or then is otherwise:
            return otherwise if test.number == 0 else then
        if then.type == "i1" and (then.number is not None or otherwise.number is not None):
            if then.number is None:
                test, then, otherwise = self.negated(test), otherwise, then
            if then.number:
                return self.binary("ori", test, otherwise)
            return self.binary("andi", self.negated(test), otherwise)
        predicate = test.op.detail if test.op and test.name == "cmpi" else ""
        if len(predicate) == 3 and {then, otherwise} == set(test.operands):
            is_least = (predicate[1] == "l") == (then is test.operands[0])
            return self.binary(f"{'min' if is_least else 'max'}{predicate[0]}i", then, otherwise)
        found = self.floating("select", then.type, test, then, otherwise)
        found.choices = then.choices | otherwise.choices
        return found

    def resize(self, value: SsaValue, type_: str, is_signed: bool = True) -> SsaValue:
        if value.type == type_:
            return value
        if value.number is not None:
            return self.constant(value.number if is_signed else value.unsigned, type_)
        bits, is_index = bits_of(type_), "index" in (type_, value.type)
        is_alike = bits <= value.bits or is_signed
        if (value.name == "extsi" and is_alike) or (value.name == "extui" and not is_index):
            return self.resize(value.operands[0], type_, value.name == "extsi")
        if is_index:
            return self.floating("index_cast", type_, value)
        if bits > value.bits:
            return self.floating("extsi" if is_signed else "extui", type_, value)
        # C widens a narrow counter to step it.
        if value.name in ("addi", "subi") and all(
            each.number is not None or (each.name in EXTENSIONS and each.operands[0].bits <= bits)
            for each in value.operands
        ):
            left, right = (self.resize(each, type_) for each in value.operands)
            return self.binary(value.name, left, right)
        return self.floating("trunci", type_, value)

    def offset(self, value: SsaValue, is_signed: bool) -> SsaValue:
        """A number that is added to a pointer, and is therefore small."""
        if value.name in EXTENSIONS and (is_signed or value.name == "extui") and value.bits > 32:
            return self.offset(value.operands[0], value.name == "extsi")
        if value.bits < 32 or value.number is not None or (value.bits == 32 and is_signed):
            return self.resize(value, OFFSET, is_signed)
        return self.floating("offset", OFFSET, value)

    def pinned(self, value: SsaValue) -> SsaValue:
        """What is computed from this copy cannot float out of the block."""
        is_constant = value.number is not None
        return value if is_constant else self.add("pinned", value).add_result(value.type)

    def bitcast(self, value: SsaValue, type_: str) -> SsaValue:
        if value.type == type_:
            return value
        if value.name == "bitcast":
            return value.operands[0]
        if value.number is None:
            return self.floating("bitcast", type_, value)
        size = value.bits // 8
        number = np.array(value.number, f"{value.type[0]}{size}").view(f"{type_[0]}{size}")
        return self.constant(number[()], type_)

    def on_floats(
        self, name: str, type_: str, *operands: SsaValue, detail: str | None = None
    ) -> SsaValue:
        """An op with a float among its operands or as its result. It stays in its branch."""
        numbers = [each.number for each in operands]
        if all(each is not None for each in numbers):
            with np.errstate(all="ignore"):
                if (found := _folded(detail or name, type_, operands[0], numbers)) is not None:
                    return self.constant(found, type_)
        return self.add(name, *operands, detail=detail).add_result(type_)

    def phi(
        self, branch: SsaOp, then: SsaValue | None, otherwise: SsaValue | None
    ) -> SsaValue | None:
        """The value after an `if`, from that on each side. None stands for any."""
        sides = [each for each in (then, otherwise) if each]
        if all(each.depth < branch.blocks[0].depth for each in sides):
            return self.select(branch.operands[0], sides[0], sides[-1]) if sides else None
        pair = [each or self.constant(0, sides[0].type) for each in (then, otherwise)]
        if (key := (branch, *pair)) not in self._known:
            for block, each in zip(branch.blocks, pair, strict=True):
                block.yields.append(each)
            self._known[key] = branch.add_result(sides[0].type)
            self._known[key].choices = sides[0].choices | sides[-1].choices
        return self._known[key]

    def rebuilt(self, value: SsaValue, operands: Sequence[SsaValue]) -> SsaValue:
        """The result of the op that gave `value`, on other operands."""
        op, type_ = value.op, value.type
        assert op
        self.position = op.position
        match op.name:
            case name if name in _INTEGER_FOLDS:
                return self.binary(name, operands[0], operands[1], op.is_exact)
            case "cmpi":
                return self.compare(op.detail, *operands)
            case "select":
                return self.select(*operands)
            case "extsi" | "extui" | "trunci":
                return self.resize(operands[0], type_, op.name == "extsi")
            case "offset":
                return self.offset(operands[0], False)
            case "pinned":
                return self.pinned(operands[0])
            case "bitcast":
                return self.bitcast(operands[0], type_)
        if value.floats:
            return self.floating(op.name, type_, *operands, detail=op.detail)
        return self.on_floats(op.name, type_, *operands, detail=op.detail)


_FLOAT_FOLDS: dict[str, Callable[..., Any]] = {
    "addf": np.add,
    "subf": np.subtract,
    "mulf": np.multiply,
    "divf": np.divide,
    "negf": np.negative,
    "extf": np.positive,
    "truncf": np.positive,
    "math.absf": np.abs,
    "oeq": np.equal,
    "une": np.not_equal,
    "olt": np.less,
    "ole": np.less_equal,
    "ogt": np.greater,
    "oge": np.greater_equal,
    "math.sqrt": np.sqrt,
    "math.floor": np.floor,
    "math.ceil": np.ceil,
}


def _folded(name: str, type_: str, first: SsaValue, numbers: list[Any]) -> Any:
    if name in ("sitofp", "uitofp") and first.bits <= 64:
        whole = np.int64(first.number) if name == "sitofp" else np.uint64(first.unsigned)
        return whole.astype(f"f{bits_of(type_) // 8}")
    if name in ("fptosi", "fptoui"):
        return int(first.number) if np.isfinite(first.number) else None
    return _FLOAT_FOLDS[name](*numbers) if name in _FLOAT_FOLDS else None
