"""Reads a function's statements into a control-flow graph, and finds its loops."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

from clang.cindex import Cursor

from gaus_hls.frontends.c.parsing import api, evaluate, position_of
from gaus_hls.frontends.c.reading import UnitReader, kind_of
from gaus_hls.frontends.c.syntax import (
    VOID,
    Assignment,
    BasicBlock,
    CError,
    Comma,
    CType,
    CVariable,
    Declaration,
    Expression,
    FlowGraph,
    FunctionBody,
    Invocation,
    NaturalLoop,
    Number,
    Pragma,
    Refusal,
    StatementExpression,
    VariableName,
)
from gaus_pass.mlir.ir.frontends import Position

_PRINTED_TOKEN = re.compile(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\w+|\S""")
_ON_VARIABLES = ("array_partition", "stream", "interface")


def is_inside(pragma: Pragma, cursor: Cursor) -> bool:
    start, end = cursor.extent.start, cursor.extent.end
    is_here = start.file is not None and start.file.name == pragma.position.file
    return is_here and start.offset <= pragma.offset < end.offset


class BodyReader:
    def __init__(self, reader: UnitReader, function: Cursor, pragmas: list[Pragma]) -> None:
        self._reader, self._function = reader, function
        self._pragmas = [each for each in pragmas if is_inside(each, function)]
        self._unclaimed = list(self._pragmas)
        self._at = position_of(function.location)
        self._result = CVariable("return", reader.type(function.result_type), self._at)
        self._current = BasicBlock(self._at)
        #: Where `break`, `continue`, `return` and each label lead.
        self._targets: dict[str, BasicBlock] = {}
        self._switches: list[BasicBlock] = []
        self._declared: list[CVariable] = []

    def read(self) -> FunctionBody:
        if (
            kind_of(self._function.type) == "FUNCTIONPROTO"
            and self._function.type.is_function_variadic()
        ):
            raise CError("a function with '...' is not built; give it fixed parameters", self._at)
        self._reader.read_statements = self._statement_expression
        parameters = list(map(self._reader.variable, self._function.get_arguments()))
        entry, self._targets["return"] = self._current, BasicBlock(self._at)
        for part in (part for e in self._function.get_arguments() for part in e.get_children()):
            size = self._reader.expression(part) if part.kind.is_expression() else None
            if size and any(isinstance(each, Assignment | Invocation) for each in size.walk()):
                self._add(size)  # as in `int a[n++]`
        self._statement(
            next(e for e in self._function.get_children() if kind_of(e) == "COMPOUND_STMT")
        )
        self._jump(end := self._targets["return"])
        self._resolve(parameters, self._function)
        for pragma in (each for each in self._pragmas if each.variable is None):
            if declared := self._reader.globals.get(_variable_in(pragma)):
                pragma.variable = self._reader.variable(declared[0])
        return FunctionBody(parameters, self._result, _graph(entry, end), self._unclaimed)

    def _resolve(self, variables: Iterable[CVariable], scope: Cursor) -> None:
        for pragma in (each for each in self._pragmas if each.variable is None):
            found = next((each for each in variables if each.name == _variable_in(pragma)), None)
            pragma.variable = found if found and is_inside(pragma, scope) else None

    def _statement_expression(self, compound: Cursor, type_: CType) -> Expression:
        outer, at = (self._current, self._targets), position_of(compound.location)
        entry, end, result = BasicBlock(at), BasicBlock(at), CVariable("value", type_, at)
        self._current, self._targets = entry, {}
        self._statement(compound)
        if type_ != VOID:
            last = self._current.expressions
            last.append(Assignment(type_, at, VariableName(type_, at, result), last.pop()))
        self._jump(end)
        self._current, self._targets = outer
        found = StatementExpression(VOID, at, _graph(entry, end))
        return found if type_ == VOID else Comma(type_, at, found, VariableName(type_, at, result))

    def _jump(self, target: BasicBlock, following: BasicBlock | None = None) -> None:
        self._current.successors = [target]
        self._current = following or BasicBlock(target.position)

    def _enter(self, block: BasicBlock) -> None:
        self._jump(block, block)

    def _branch(self, test: Cursor | None, then: BasicBlock, otherwise: BasicBlock) -> None:
        found = None if test is None else self._reader.expression(test)
        if found is None or isinstance(found, Number):
            self._current.successors = [then if found is None or found.number else otherwise]
        else:
            self._current.test, self._current.successors = found, [then, otherwise]

    def _label(self, name: str, at: Position) -> BasicBlock:
        if name not in self._targets:
            message = "a jump out of a statement expression is not built; use a plain block"
            self._targets[name] = BasicBlock(at, [Refusal(VOID, at, message)])
        return self._targets[name]

    def _add(self, expression: Expression) -> None:
        self._current.expressions.append(expression)

    def _statement(self, cursor: Cursor) -> None:
        kind, at = kind_of(cursor), position_of(cursor.location)
        if kind == "UNKNOWN" or cursor.kind.is_expression():
            self._add(self._reader.expression(cursor))
            return
        children = list(cursor.get_children())
        match kind:
            case "COMPOUND_STMT":
                count = len(self._declared)
                for each in children:
                    self._statement(each)
                self._resolve(self._declared[count:], cursor)
                del self._declared[count:]
            case "DECL_STMT":
                for each in (each for each in children if kind_of(each) == "VAR_DECL"):
                    self._declared.append(variable := self._reader.variable(each))
                    self._add(Declaration(VOID, variable.position, variable))
            case "IF_STMT":
                sides, end = [BasicBlock(at), BasicBlock(at)], BasicBlock(at)
                self._branch(children[0], *sides)
                for number, self._current in enumerate(sides, 1):
                    for each in children[number : number + 1]:
                        self._statement(each)
                    self._jump(end, end)
            case "FOR_STMT" | "WHILE_STMT" | "DO_STMT":
                self._loop(cursor, kind, children, at)
            case "SWITCH_STMT":
                test, end = self._reader.expression(children[0]), BasicBlock(at)
                self._switches.append(head := self._current)
                head.test, head.successors, head.cases = test, [end], []
                self._current = BasicBlock(at)
                self._within(children[1], {"break": end})
                self._switches.pop()
                self._enter(end)
            case "CASE_STMT" | "DEFAULT_STMT":
                self._case(cursor, at)
            case "LABEL_STMT":
                (block := self._label(cursor.spelling, at)).expressions.clear()
                block.position = at
                self._enter(block)
                self._statement(children[0])
            case "GOTO_STMT":
                self._jump(self._label(children[0].spelling, at))
            case "BREAK_STMT" | "CONTINUE_STMT" | "RETURN_STMT":
                for value in map(self._reader.expression, children):
                    result = VariableName(self._result.type, at, self._result)
                    self._add(
                        value if result.type == VOID else Assignment(result.type, at, result, value)
                    )
                self._jump(self._label(kind.removesuffix("_STMT").lower(), at))
            case "UNEXPOSED_STMT" if children:  # It has an attribute.
                if kind_of(children[-1]) != "NULL_STMT":
                    self._unclaimed.append(Pragma("", {}, at, 0))
                self._statement(children[-1])
            case "NULL_STMT":
                pass
            case _:
                self._add(
                    Refusal(VOID, at, "this kind of statement is not built; write it in plain C99")
                )

    def _case(self, cursor: Cursor, at: Position) -> None:
        head, block, ranges = self._switches[-1], BasicBlock(at), []
        while (kind := kind_of(cursor)) in ("CASE_STMT", "DEFAULT_STMT"):
            *ends, cursor = cursor.get_children()
            if kind == "DEFAULT_STMT":
                head.successors[-1] = block
            else:
                ranges.append((int(evaluate(ends[0]) or 0), int(evaluate(ends[-1]) or 0)))
        if head.cases is not None and head.successors[-1] is not block:
            head.cases.append(ranges)
            head.successors.insert(-1, block)
        self._enter(block)
        self._statement(cursor)

    def _within(self, body: Cursor, targets: dict[str, BasicBlock]) -> None:
        outer = {name: self._targets[name] for name in targets if name in self._targets}
        self._targets.update(targets)
        self._statement(body)
        for name in targets:
            del self._targets[name]
        self._targets.update(outer)

    def _loop(self, cursor: Cursor, kind: str, children: list[Cursor], at: Position) -> None:
        body = children.pop(0 if kind == "DO_STMT" else -1)
        has: Iterable[bool] = [False, True, False]
        if kind == "FOR_STMT":
            has = [bool(children)] * 3 if len(children) in (0, 3) else self._clauses[cursor]
        first, test, step = (children.pop(0) if each else None for each in has)
        header, inside, latch, end = (BasicBlock(at) for _ in range(4))
        if first is not None:
            self._statement(first)
        self._enter(header)
        self._branch(None if kind == "DO_STMT" else test, inside, end)
        self._current = inside
        self._within(body, {"break": end, "continue": latch})
        self._enter(latch)
        if step is not None:
            self._statement(step)
        self._branch(test if kind == "DO_STMT" else None, header, end)
        self._current = end
        own = (each for each in self._unclaimed if each.name and each.name not in _ON_VARIABLES)
        header.pragmas = [each for each in own if is_inside(each, cursor)]
        self._unclaimed = [each for each in self._unclaimed if each not in header.pragmas]

    @cached_property
    def _clauses(self) -> dict[Cursor, list[bool]]:
        """Which of its three clauses each `for` has. Only clang's printer tells, macros or not."""
        tokens = _PRINTED_TOKEN.findall(api("getCursorPrettyPrinted")(self._function, None))
        found = []
        for start in (n for n, each in enumerate(tokens) if each == "for"):
            clauses, depth = [False], 0
            for each in (tokens[n] for n in range(start + 2, len(tokens))):
                if (depth := depth + (each == "(") - (each == ")")) < 0:
                    break
                clauses[-1:] = [clauses[-1], False] if each == ";" and not depth else [True]
            found.append(clauses)
        loops = (each for each in self._function.walk_preorder() if kind_of(each) == "FOR_STMT")
        return dict(zip(loops, found, strict=True))


def _variable_in(pragma: Pragma) -> str:
    return (pragma.options.get("variable") or pragma.options.get("port", "")).partition(".")[0]


def _graph(entry: BasicBlock, end: BasicBlock) -> FlowGraph:
    order = [each for each in _postorder(entry) if each is not end][::-1]
    numbers = {block: number for number, block in enumerate([*order, end])}
    sources = defaultdict[BasicBlock, list[BasicBlock]](list)
    for block in order:
        for each in block.successors:
            sources[each].append(block)
    members: dict[BasicBlock, set[BasicBlock]] = {}
    for header in order:
        pending = [each for each in sources[header] if numbers[each] >= numbers[header]]
        inside = members.setdefault(header, {header}) if pending else set()
        for block in pending:
            if numbers[block] < numbers[header]:
                message = "this loop has a second entry, so it cannot be built"
                raise CError(
                    f"{message}; jump to its start, with a flag that skips ahead", header.position
                )
            pending += [] if block in inside else sources[block]
            inside.add(block)

    def nested(blocks: list[BasicBlock], own: BasicBlock | None) -> list[BasicBlock | NaturalLoop]:
        steps: list[BasicBlock | NaturalLoop] = []
        taken = set[BasicBlock]()
        for block in (each for each in blocks if each not in taken):
            if block in members and block is not own:
                taken.update(members[block])
                steps.append(
                    NaturalLoop(
                        block, nested(sorted(members[block], key=numbers.__getitem__), block)
                    )
                )
            else:
                steps.append(block)
        return steps

    return FlowGraph(entry, nested(order, None), end)


def _postorder(entry: BasicBlock) -> Iterator[BasicBlock]:
    """Reversed, it follows the text where it can."""
    seen, stack = {entry}, [(entry, reversed(entry.successors))]
    while stack:
        if (block := next((each for each in stack[-1][1] if each not in seen), None)) is None:
            yield stack.pop()[0]
        else:
            seen.add(block)
            stack.append((block, reversed(block.successors)))
