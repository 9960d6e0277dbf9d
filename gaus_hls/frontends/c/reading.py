"""Reads clang's types, declarations and expressions."""

import codecs
import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from clang.cindex import Cursor, StorageClass, Type

from gaus_hls.frontends.c.parsing import api, evaluate, position_of
from gaus_hls.frontends.c.syntax import (
    BOOL,
    INT,
    VOID,
    AddressOf,
    ArrayElement,
    ArrayType,
    Assignment,
    BinaryExpression,
    CError,
    CFunction,
    Comma,
    Conditional,
    Conversion,
    CType,
    CVariable,
    Declaration,
    Dereference,
    Designator,
    Expression,
    FloatType,
    FunctionBody,
    FunctionName,
    IntType,
    Invocation,
    Member,
    Negation,
    Number,
    OpaqueType,
    PointerType,
    RecordField,
    RecordType,
    Refusal,
    VariableName,
    innermost,
    promoted,
)
from gaus_pass.mlir.ir.frontends import Position

_SIGNED = {"CHAR_S", "SCHAR", "SHORT", "INT", "LONG", "LONGLONG", "INT128"}
_UNSIGNED = {"CHAR_U", "UCHAR", "USHORT", "UINT", "ULONG", "ULONGLONG", "UINT128"}
# In the order of CXBinaryOperatorKind and CXUnaryOperatorKind.
_BINARY = "? ? ? * / % + - << >> ? < > <= >= == != & ^ | && || = *= /= %= += -= <<= >>= &= ^= |= ,"
_UNARY = "? x++ x-- ++x --x & * + - ~ ! ? ? + ?"
_LITERALS = ("INTEGER_LITERAL", "CHARACTER_LITERAL", "FLOATING_LITERAL")
_Entries = list[tuple[Designator, Expression]]


def kind_of(item: Cursor | Type) -> str:
    try:
        return str(item.kind.name)
    except ValueError:  # The bindings know fewer kinds than the library.
        return "UNKNOWN"


class UnitReader:
    """A function is read when it is first called, so the others may hold any C."""

    def __init__(
        self,
        unit: Any,
        read_body: Callable[["UnitReader", Cursor], FunctionBody],
    ) -> None:
        self._read_body = read_body
        #: Reads a statement expression of the function at hand.
        self.read_statements: Callable[[Cursor, CType], Expression] | None = None
        self._records: dict[Cursor, RecordType] = {}
        self._variables: dict[Cursor, CVariable] = {}
        self._functions: dict[str, CFunction] = {}
        self.globals = defaultdict[str, list[Cursor]](list)
        self.definitions: dict[str, Cursor] = {}
        for each in unit.cursor.get_children():
            if (kind := kind_of(each)) == "VAR_DECL":
                self.globals[each.spelling].append(each)
            elif kind == "FUNCTION_DECL" and each.is_definition():
                self.definitions[each.spelling] = each

    def function(self, declared: Cursor) -> CFunction:
        if (name := declared.spelling) not in self._functions:
            defined = self.definitions.get(name)
            read = None if defined is None else partial(self._read_body, self, defined)
            self._functions[name] = CFunction(
                name, position_of((defined or declared).location), read
            )
        return self._functions[name]

    def type(self, stated: Type) -> CType:
        kind = kind_of(found := stated.get_canonical())
        if kind in _SIGNED or kind in _UNSIGNED:
            return IntType(8 * (size := found.get_size()), kind in _SIGNED, size)
        match kind:
            case "BOOL":
                return BOOL
            case "VOID":
                return VOID
            case "FLOAT" | "DOUBLE":
                return FloatType(8 * found.get_size(), found.get_size())
            case "ENUM":
                return self.type(found.get_declaration().enum_type)
            case "POINTER":
                return PointerType(self.type(found.get_pointee()), found.get_size())
            case "CONSTANTARRAY" | "INCOMPLETEARRAY" | "VARIABLEARRAY":
                length = found.get_array_size()
                return ArrayType(
                    self.type(found.get_array_element_type()), None if length < 0 else length
                )
            case "RECORD" if found.get_size() >= 0:
                return self._record(found)
        if exact := re.fullmatch(
            r"(?:const |volatile )*(unsigned )?_BitInt\((\d+)\)", found.spelling
        ):
            return IntType(int(exact[2]), not exact[1], found.get_size())
        return OpaqueType(found.spelling)

    def _record(self, found: Type) -> RecordType:
        if (declared := found.get_declaration()) not in self._records:
            is_union = kind_of(declared) == "UNION_DECL"
            record = RecordType(
                declared.type.spelling, found.get_size(), found.get_align(), is_union
            )
            self._records[declared] = record
            for each in found.get_fields():
                type_, name = self.type(each.type), each.spelling
                if each.is_bitfield() and isinstance(type_, IntType):
                    type_ = replace(type_, bits=each.get_bitfield_width())
                if name or not each.is_bitfield():
                    name = "" if " " in name else name
                    offset = each.get_field_offsetof()
                    record.fields.append(RecordField(name, type_, offset, each.is_bitfield()))
        return self._records[declared]

    def variable(self, declared: Cursor) -> CVariable:
        if (key := declared.canonical) in self._variables:
            return self._variables[key]
        is_global = declared.linkage.name in ("EXTERNAL", "INTERNAL")
        every = (is_global and self.globals.get(declared.spelling)) or [declared]
        is_parameter = kind_of(declared) == "PARM_DECL"
        initializers = [] if is_parameter else map(api("Cursor_getVarDeclInitializer"), every)
        initializer = next((each for each in initializers if each is not None), None)
        defining = [each for each in every if each.storage_class != StorageClass.EXTERN]
        declared = (defining or every)[-1]
        type_ = self._with_lengths(self.type(declared.type), declared)
        found = CVariable(declared.spelling, type_, position_of(declared.location))
        found.is_static = is_global or declared.storage_class == StorageClass.STATIC
        found.is_defined = bool(defining) or initializer is not None
        found.is_volatile = "volatile" in declared.type.get_canonical().spelling.split()
        if is_parameter and isinstance(type_, ArrayType):
            found.type, found.length = PointerType(type_.element), type_.length
        elif is_parameter and kind_of(declared.type.get_canonical()).startswith("FUNCTION"):
            found.type = PointerType(type_)
        self._variables[key] = found
        if initializer is not None:
            found.initializer = self._initializer(type_, initializer)
        return found

    def _with_lengths(self, type_: CType, declared: Cursor) -> CType:
        """With `const int n = 4`, C gives `int a[n]` a variable length."""
        lengths, element = list[int | None](), type_
        while isinstance(element, ArrayType):
            lengths, element = [element.length, *lengths], element.element
        if None not in lengths:
            return type_
        stated = [evaluate(each) for each in declared.get_children() if each.kind.is_expression()]
        for length, number in zip(lengths, [*stated, *[None] * len(lengths)], strict=False):
            is_known = length is None and isinstance(number, int) and len(stated) == len(lengths)
            element = ArrayType(element, max(int(number or 0), 0) if is_known else length)
        return element

    def _initializer(self, type_: CType, cursor: Cursor) -> _Entries:
        entries: _Entries = []
        try:
            self._initialize(type_, (), cursor, entries)
        except CError as error:
            return [((), Refusal(type_, position_of(cursor.location), str(error)))]
        return entries

    def _initialize(self, type_: CType, at: Designator, cursor: Cursor, entries: _Entries) -> None:
        """C11 6.7.9. Clang shows the list as it was written."""
        if isinstance(type_, ArrayType) and (text := _string_in(cursor)) is not None:
            place = position_of(cursor.location)
            characters = enumerate(text[: type_.length])
            entries += (((*at, n), Number(type_.element, place, each)) for n, each in characters)
            return
        if kind_of(cursor) != "INIT_LIST_EXPR":
            entries.append((at, self.expression(cursor)))
            return
        items = list(cursor.get_children())
        if not _is_aggregate(type_) or (items and _is_text(type_, items[0])):
            for item in items[:1]:
                self._initialize(type_, at, item, entries)
            return
        # The aggregates that are open, each with the number of its current part.
        open_: list[tuple[Any, int]] = [(type_, 0)]
        for item in items:
            if is_designated := kind_of(item) == "UNEXPOSED_EXPR" and kind_of(item.type) == "VOID":
                if "..." in (each.spelling for each in item.get_tokens()):
                    raise CError("a range of designators is not built; list the elements")
                *designators, item = item.get_children()
                open_ = _designated(type_, designators)
            if not open_ or open_[-1][1] >= _count(open_[-1][0]):
                continue
            while _is_aggregate(part := _part(*open_[-1])[1]) and _count(part):
                is_whole = kind_of(item) == "INIT_LIST_EXPR" or _is_text(part, item)
                if is_whole or self.type(item.type) is part:
                    break
                open_.append((part, 0))
            path = (*at, *(_part(*each)[0] for each in open_))
            if is_designated and _is_aggregate(part):
                entries[:] = [each for each in entries if each[0][: len(path)] != path]
            self._initialize(part, path, item, entries)
            while open_:
                whole, number = open_.pop()
                if number + 1 < _count(whole) and not getattr(whole, "is_union", False):
                    open_.append((whole, number + 1))
                    break

    def expression(self, cursor: Cursor) -> Expression:
        place = position_of(cursor.location)
        try:
            return self._expression(cursor, self.type(cursor.type), place)
        except CError as error:
            return Refusal(self.type(cursor.type), error.position or place, str(error))

    def _expression(self, cursor: Cursor, type_: CType, at: Position) -> Expression:
        if (kind := kind_of(cursor)) in _LITERALS:
            return Number(type_, at, evaluate(cursor) or 0)
        children = list(cursor.get_children())
        match kind:
            case "PAREN_EXPR":
                return self.expression(children[0])
            case "DECL_REF_EXPR":
                return self._name(cursor.referenced, type_, at)
            case "STRING_LITERAL":
                text = CVariable("string", type_, at, is_static=True)
                text.initializer = self._initializer(type_, cursor)
                return VariableName(type_, at, text)
            case "COMPOUND_LITERAL_EXPR":
                literal = CVariable("literal", type_, at)
                literal.initializer = self._initializer(type_, children[-1])
                return Declaration(type_, at, literal)
            case "CSTYLE_CAST_EXPR":
                return _converted(self.expression(children[-1]), type_)
            case "UNEXPOSED_EXPR" if len(children) == 1 and children[0].kind.is_expression():
                return _converted(self.expression(children[0]), type_)
            case "UNEXPOSED_EXPR" | "CXX_UNARY_EXPR" if not _has_effects(cursor, kind):
                number = evaluate(cursor)
                if number is None and kind == "CXX_UNARY_EXPR" and children[0].kind.is_expression():
                    number = self.expression(children[0]).type.size
                if number is not None:
                    return Number(type_, at, number)
            case "ARRAY_SUBSCRIPT_EXPR":
                base, index = map(self.expression, children)
                base, index = (
                    (index, base) if isinstance(index.type, PointerType) else (base, index)
                )
                match base:
                    case AddressOf(
                        type=PointerType(pointee=element),
                        operand=Expression(type=ArrayType() as whole),
                    ) if element == whole.element:
                        return ArrayElement(element, at, base.operand, index)
                return _dereferenced(BinaryExpression(base.type, at, "+", base, index))
            case "MEMBER_REF_EXPR":
                found = self.expression(children[0])
                found = _dereferenced(found) if isinstance(found.type, PointerType) else found
                assert isinstance(found.type, RecordType)
                for each in found.type.path_to(cursor.spelling):
                    found = Member(each.type, at, found, each)
                return found
            case "UNARY_OPERATOR":
                operator = _UNARY.split()[api("getCursorUnaryOperatorKind")(cursor)]
                return _unary(operator, self.expression(children[0]), type_, at)
            case "BINARY_OPERATOR" | "COMPOUND_ASSIGNMENT_OPERATOR":
                operator = _BINARY.split()[api("getCursorBinaryOperatorKind")(cursor)]
                left, right = map(self.expression, children)
                return _binary(operator, left, right, type_, at)
            case "CONDITIONAL_OPERATOR":
                test, *sides = map(self.expression, children)
                type_ = sides[0].type if isinstance(type_, ArrayType) else type_
                return Conditional(type_, at, test, *(_converted(each, type_) for each in sides))
            case "CALL_EXPR":
                callee, *arguments = map(self.expression, children)
                return Invocation(type_, at, callee, arguments)
            case "StmtExpr" if self.read_statements:
                return self.read_statements(children[0], type_)
        raise CError("this kind of expression is not built; write it in plain C99")

    def _name(self, declared: Cursor, type_: CType, at: Position) -> Expression:
        if (kind := kind_of(declared)) == "ENUM_CONSTANT_DECL":
            return Number(type_, at, declared.enum_value)
        if kind == "FUNCTION_DECL":
            return FunctionName(type_, at, self.function(declared))
        return VariableName((variable := self.variable(declared)).type, at, variable)


def _has_effects(cursor: Cursor, kind: str) -> bool:
    """Clang evaluates an expression that it does not expose even if that drops an effect."""
    inner = (kind_of(each) for each in cursor.walk_preorder())
    return kind == "UNEXPOSED_EXPR" and any("OPERATOR" in e or e == "CALL_EXPR" for e in inner)


def _converted(operand: Expression, type_: CType) -> Expression:
    """Clang shows a parameter that was written as an array with that type, though it has none."""
    is_function = isinstance(operand.type, OpaqueType) and type_ == PointerType(operand.type)
    if is_function or isinstance(operand, FunctionName) or isinstance(operand.type, ArrayType):
        element = operand.type.element if isinstance(operand.type, ArrayType) else operand.type
        return AddressOf(PointerType(element), operand.position, operand)
    is_pointer = isinstance(operand.type, PointerType)
    is_misstated = isinstance(type_, ArrayType) or (
        isinstance(type_, OpaqueType) and type_ != VOID and is_pointer
    )
    if type_ == operand.type or is_misstated:
        return operand
    return Conversion(type_, operand.position, operand)


def _dereferenced(pointer: Expression) -> Expression:
    if not isinstance(pointer.type, PointerType):
        raise CError("a vector is not built; use an array")
    return Dereference(pointer.type.pointee, pointer.position, pointer)


def _unary(operator: str, operand: Expression, type_: CType, at: Position) -> Expression:
    match operator:
        case "&":
            return AddressOf(PointerType(operand.type), at, operand)
        case "*":
            return _dereferenced(operand)
        case "+":
            return operand
        case "-":
            return Negation(type_, at, operand)
        case "~":
            return BinaryExpression(type_, at, "^", operand, Number(type_, at, -1))
        case "!":
            return BinaryExpression(
                INT, at, "==", Conversion(BOOL, at, operand), Number(BOOL, at, 0)
            )
        case "?":
            raise CError("complex numbers are not built; use a struct of two floats")
    one = Number(INT if isinstance(operand.type, PointerType) else promoted(operand.type), at, 1)
    return Assignment(operand.type, at, operand, one, operator[1], is_postfix=operator[0] == "x")


def _binary(
    operator: str, left: Expression, right: Expression, type_: CType, at: Position
) -> Expression:
    if operator == ",":
        return Comma(right.type, at, left, right)
    if operator in ("&&", "||"):
        sides = [Conversion(BOOL, at, right), Number(BOOL, at, operator == "||")]
        return Conversion(
            INT, at, Conditional(BOOL, at, left, *sides[:: 1 if operator == "&&" else -1])
        )
    if operator[-1] == "=" and operator not in ("==", "!=", "<=", ">="):
        return Assignment(left.type, at, left, right, operator[:-1])
    if isinstance(type_, ArrayType | PointerType):
        left, right = (left, right) if isinstance(left.type, PointerType) else (right, left)
        type_ = left.type
    return BinaryExpression(type_, at, operator, left, right)


def _string_in(cursor: Cursor) -> bytes | None:
    while kind_of(cursor) in ("PAREN_EXPR", "UNEXPOSED_EXPR") and (
        inner := list(cursor.get_children())
    ):
        cursor = inner[0]
    if kind_of(cursor) != "STRING_LITERAL":
        return None
    if not (text := cursor.spelling.removeprefix("u8")).startswith('"'):
        raise CError("a wide string is not built; use an array of numbers")
    return codecs.decode(text[1:-1], "unicode_escape").encode("latin-1")


def _is_text(type_: CType, cursor: Cursor) -> bool:
    is_flat = isinstance(type_, ArrayType) and type_.element is innermost(type_)
    return is_flat and isinstance(innermost(type_), IntType) and _string_in(cursor) is not None


def _is_aggregate(type_: CType) -> bool:
    return isinstance(type_, ArrayType | RecordType)


def _count(whole: Any) -> int:
    return len(whole.fields) if isinstance(whole, RecordType) else whole.length or 0


def _part(whole: ArrayType | RecordType, number: int) -> tuple[int | RecordField, CType]:
    if isinstance(whole, RecordType):
        return whole.fields[number], whole.fields[number].type
    return number, whole.element


def _designated(whole: Any, designators: list[Cursor]) -> list[tuple[Any, int]]:
    found = []
    for each in designators:
        if kind_of(each) != "MEMBER_REF":
            found.append((whole, int(evaluate(each) or 0)))
            whole = whole.element
        elif each.spelling:
            for part in whole.path_to(each.spelling):
                found.append((whole, whole.fields.index(part)))
                whole = part.type
    return found
