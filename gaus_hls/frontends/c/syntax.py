"""C as the frontend holds it: types, expressions, and each function's control-flow graph."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from gaus_pass.mlir.ir.frontends import Position


class CError(Exception):
    """C that cannot be built. Without a position, it gets that of the expression at hand."""

    def __init__(self, message: str, position: Position | None = None) -> None:
        super().__init__(message)
        self.position = position


@dataclass(frozen=True)
class IntType:
    bits: int
    is_signed: bool
    size: int
    is_bool: bool = False


@dataclass(frozen=True)
class FloatType:
    bits: int
    size: int


@dataclass(frozen=True)
class PointerType:
    pointee: CType
    size: int = 8


@dataclass(frozen=True)
class ArrayType:
    element: CType
    length: int | None

    @property
    def size(self) -> int:
        if self.length is None:
            raise CError("the size of this array is not a constant; give it a constant size")
        return self.length * self.element.size


@dataclass(eq=False)
class RecordField:
    """An anonymous struct or union has no name. `offset` is in bits."""

    name: str
    type: CType
    offset: int
    is_bit_field: bool = False


@dataclass(eq=False)
class RecordType:
    name: str
    size: int
    alignment: int
    is_union: bool
    fields: list[RecordField] = field(default_factory=list)

    def path_to(self, name: str) -> list[RecordField]:
        """The field of that name, after the anonymous ones that hold it."""
        for each in self.fields:
            if each.name == name:
                return [each]
            is_anonymous = not each.name and isinstance(each.type, RecordType)
            if is_anonymous and (inner := each.type.path_to(name)):  # type: ignore[union-attr]
                return [each, *inner]
        return []


@dataclass(frozen=True)
class OpaqueType:
    """Void, a function, or a type that is not built."""

    name: str
    size: int = 1


CType = IntType | FloatType | PointerType | ArrayType | RecordType | OpaqueType
VOID, INT, BOOL = OpaqueType("void"), IntType(32, True, 4), IntType(1, False, 1, is_bool=True)
#: The subscripts and fields that lead to a part of an object.
Designator = tuple[int | RecordField, ...]


def promoted(type_: CType) -> CType:
    return INT if isinstance(type_, IntType) and type_.bits < INT.bits else type_


def innermost(type_: CType) -> CType:
    return innermost(type_.element) if isinstance(type_, ArrayType) else type_


@dataclass(eq=False)
class CVariable:
    name: str
    type: CType
    position: Position
    is_static: bool = False
    is_defined: bool = True
    is_volatile: bool = False
    #: The parts that it names; the others are zero.
    initializer: list[tuple[Designator, Expression]] | None = None
    #: Of a parameter that is written as an array.
    length: int | None = None


@dataclass(eq=False)
class Pragma:
    """`#pragma HLS name key=value flag`. A flag has the value ''."""

    name: str
    options: dict[str, str]
    position: Position
    offset: int
    #: The options that are constant expressions.
    numbers: dict[str, int] = field(default_factory=dict)
    variable: CVariable | None = None


@dataclass(eq=False)
class Expression:
    """One of a struct's type has the address of that struct as its value."""

    type: CType
    position: Position

    def walk(self) -> Iterator[Expression]:
        pending = [self]
        for each in pending:
            yield each
            for part in vars(each).values():
                parts = part if isinstance(part, list) else [part]
                pending += (inner for inner in parts if isinstance(inner, Expression))


@dataclass(eq=False)
class Number(Expression):
    number: int | float


@dataclass(eq=False)
class VariableName(Expression):
    variable: CVariable


@dataclass(eq=False)
class FunctionName(Expression):
    function: CFunction


@dataclass(eq=False)
class Dereference(Expression):
    pointer: Expression


@dataclass(eq=False)
class ArrayElement(Expression):
    array: Expression
    index: Expression


@dataclass(eq=False)
class Member(Expression):
    record: Expression
    field: RecordField


@dataclass(eq=False)
class Declaration(Expression):
    """Also a compound literal, which names its variable."""

    variable: CVariable


@dataclass(eq=False)
class AddressOf(Expression):
    operand: Expression


@dataclass(eq=False)
class Conversion(Expression):
    operand: Expression


@dataclass(eq=False)
class Negation(Expression):
    operand: Expression


@dataclass(eq=False)
class BinaryExpression(Expression):
    operator: str
    left: Expression
    right: Expression


@dataclass(eq=False)
class Assignment(Expression):
    """`operator` is that of a compound assignment. A postfix increment gives the old value."""

    target: Expression
    source: Expression
    operator: str = ""
    is_postfix: bool = False


@dataclass(eq=False)
class Conditional(Expression):
    test: Expression
    then: Expression
    otherwise: Expression


@dataclass(eq=False)
class Comma(Expression):
    first: Expression
    second: Expression


@dataclass(eq=False)
class Invocation(Expression):
    callee: Expression
    arguments: list[Expression]


@dataclass(eq=False)
class StatementExpression(Expression):
    body: FlowGraph


@dataclass(eq=False)
class Refusal(Expression):
    """What cannot be built. It is an error only where the top function can reach it."""

    message: str


@dataclass(eq=False)
class BasicBlock:
    """It ends in a jump, a branch on `test`, or a switch whose last successor is the default."""

    position: Position
    expressions: list[Expression] = field(default_factory=list)
    test: Expression | None = None
    successors: list[BasicBlock] = field(default_factory=list)
    #: Of a switch: for each successor but the last, the ranges that lead there.
    cases: list[list[tuple[int, int]]] | None = None
    #: Those of the loop that it heads.
    pragmas: list[Pragma] = field(default_factory=list)


class NaturalLoop(NamedTuple):
    header: BasicBlock
    body: list[BasicBlock | NaturalLoop]


class FlowGraph(NamedTuple):
    """Each of `steps` comes after all that lead to it, but for the jumps back to a header."""

    entry: BasicBlock
    steps: list[BasicBlock | NaturalLoop]
    exit: BasicBlock


class FunctionBody(NamedTuple):
    parameters: list[CVariable]
    result: CVariable
    graph: FlowGraph
    #: Those about variables, and those outside its loops.
    pragmas: list[Pragma]


@dataclass(eq=False)
class CFunction:
    name: str
    position: Position
    #: None if it is only declared.
    read: Callable[[], FunctionBody] | None

    @cached_property
    def body(self) -> FunctionBody:
        assert self.read
        return self.read()
