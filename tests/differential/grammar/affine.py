"""Affine expressions with their ranges, written as subscripts, as maps, or as arithmetic."""

import re
from typing import NamedTuple

from tests.differential.grammar.scopes import Index


class Affine(NamedTuple):
    """An `Index` or a number with no `operator`, or else an operator and its two operands."""

    low: int
    high: int
    operands: tuple
    operator: str | None = None

    def __add__(self, other):
        other = affine(other)
        if other.operands == (0,):
            return self
        if self.low == self.high and not self.indices and not other.indices:
            return affine(self.low + other.low)
        return Affine(self.low + other.low, self.high + other.high, (self, other), "+")

    def __mul__(self, factor):
        ends = sorted([self.low * factor, self.high * factor])
        return Affine(*ends, (self, affine(factor)), "*")

    def __floordiv__(self, divisor):
        ends = self.low // divisor, self.high // divisor
        return Affine(*ends, (self, affine(divisor)), "floordiv")

    def __mod__(self, divisor):
        return Affine(0, divisor - 1, (self, affine(divisor)), "mod")

    def ceildiv(self, divisor):
        ends = -(-self.low // divisor), -(-self.high // divisor)
        return Affine(*ends, (self, affine(divisor)), "ceildiv")

    @property
    def indices(self):
        if self.operator:
            return [index for each in self.operands for index in each.indices]
        return [each for each in self.operands if isinstance(each, Index)]

    @property
    def is_affine(self):
        return all(each.role for each in self.indices)

    def __str__(self):
        if self.operator:
            left, right = (
                f"({each})" if each.operator and self.operator != "+" else str(each)
                for each in self.operands
            )
            return f"{left} {self.operator} {right}"
        if not isinstance(leaf := self.operands[0], Index):
            return str(leaf)
        return f"symbol({leaf.name})" if leaf.role == "s" else leaf.name


def affine(leaf):
    if isinstance(leaf, Affine):
        return leaf
    return Affine(*((leaf.low, leaf.high) if isinstance(leaf, Index) else (leaf, leaf)), (leaf,))


def applied(expressions, constraints=None):
    """A map with its operands, or a set where each expression has a constraint such as ">= 0"."""
    indices = list(dict.fromkeys(index for each in expressions for index in each.indices))
    operands = {role: [each.name for each in indices if each.role == role] for role in "ds"}
    own = {name: f"{role}{n}" for role in "ds" for n, name in enumerate(operands[role])}
    texts = map("{} {}".format, expressions, constraints) if constraints else map(str, expressions)
    body = re.sub(r"symbol\((%\w+)\)|(%\w+)", lambda use: own[use[1] or use[2]], ", ".join(texts))

    def bracketed(spell):
        dims, symbols = (", ".join(map(spell, operands[role])) for role in "ds")
        return f"({dims})" + f"[{symbols}]" * bool(symbols)

    kind, arrow = ("affine_set", ":") if constraints else ("affine_map", "->")
    return f"{kind}<{bracketed(own.get)} {arrow} ({body})>{bracketed(str)}"


def computed(scope, expression):
    """The name of a value that holds it."""
    if not expression.operator:
        leaf = expression.operands[0]
        return leaf.name if isinstance(leaf, Index) else scope.constant(leaf, "index")
    if expression.is_affine and scope.chance(0.4):
        return scope.define(f"affine.apply {applied([expression])}")
    (left, right), operator = expression.operands, expression.operator
    if operator == "mod" and left.low < 0:
        left += -(left.low // right.low) * right.low
    names = {
        "+": ["addi", "add"],
        "*": ["muli", "mul"],
        "mod": ["remui", "remsi", "remu"],
        "floordiv": ["floordivsi", "floordivs", *["divui", "divsi"] * (left.low >= 0)],
        "ceildiv": ["ceildivsi", "ceildivs"],
    }[operator]
    name, operands = scope.pick(*names), f"{computed(scope, left)}, {computed(scope, right)}"
    if not name.endswith("i"):
        return scope.define(f"index.{name} {operands}")
    if operator == "+" and max(-expression.low, expression.high) < 100 and scope.chance(0.2):
        t = scope.pick("i8", "i32")
        narrow = [
            scope.define(f"arith.index_cast {x} : index to {t}") for x in operands.split(", ")
        ]
        total = scope.define(
            f"arith.addi {', '.join(narrow)} {scope.pick('', 'overflow<nsw> ')}: {t}"
        )
        return scope.define(f"arith.index_cast {total} : {t} to index")
    return scope.define(f"arith.{name} {operands} : index")


def symbol(scope):
    """An index that comes from an argument, and may be 0."""
    function = scope.function
    if not function.symbols or scope.chance(0.2):
        t, most = scope.pick("index", "i32"), scope.pick(3, 7, scope.module.extent)
        name, rest = function.parameter(t), scope.fresh()
        if t != "index":
            function.prologue.append(f"  {rest}w = arith.index_cast {name} : {t} to index")
            name = f"{rest}w"
        op, limit = scope.pick(("remui", most + 1), ("andi", most), ("andi", most), ("minui", most))
        limit = scope.constant(limit, "index")
        function.prologue.append(f"  {rest} = arith.{op} {name}, {limit} : index")
        function.symbols.append(Index(rest, 0, most, "s"))
    return scope.pick(*function.symbols)


def term(scope, indices=None):
    """Of the indices that are in scope, and most often just one of them."""
    indices = scope.indices if indices is None else indices
    if not indices:
        return affine(symbol(scope) if scope.chance(0.3) else 0)
    one, other = affine(scope.recent(indices)), affine(scope.pick(*indices))
    divisor = scope.pick(2, 2, 3, 4)
    match scope.pick(*"......", "sum", "reversed", "scaled", "divided", "symbol", "constant"):
        case "sum":
            return one + scope.pick(other, other, other * -1, other * 2)
        case "reversed":
            return one * -1
        case "scaled":
            return one * scope.pick(2, 3)
        case "divided":
            scope.note("subscripts with mod and floordiv")
            one += scope.pick(0, 0, 1, -2)
            return scope.pick(one % divisor, one // divisor, one.ceildiv(divisor))
        case "symbol":
            return one + symbol(scope)
        case "constant":
            return affine(0)
    return one


def within(scope, expression, size):
    """Moved or wrapped into 0 to `size` - 1, and often up to an end."""
    room = size - 1 - (expression.high - expression.low)
    if room < 0:
        return expression % size
    return expression + (scope.pick(0, 0, room, min(room, 1), min(room, 2)) - expression.low)
