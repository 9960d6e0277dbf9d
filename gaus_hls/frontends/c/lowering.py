"""Follows the top function through all of its calls, and leaves SSA behind.

It first takes each static object for a constant, and starts again when it has seen a store to one.
"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from gaus_hls.frontends.c import syntax
from gaus_hls.frontends.c.arithmetic import RELATIONS, compared, computed, converted, is_signed
from gaus_hls.frontends.c.library import DROPPED, CLibrary
from gaus_hls.frontends.c.objects import (
    UNKNOWN_OBJECT,
    CObject,
    LValue,
    ObjectMemory,
    Pointee,
    Pointer,
    Scalar,
    scalar_count,
    type_name,
)
from gaus_hls.frontends.c.paths import NoPathError, PathBuilder, Values
from gaus_hls.frontends.c.pragmas import PragmaReader
from gaus_hls.frontends.c.ssa import OFFSET, TAG, Buffer, SsaBlock, SsaValue
from gaus_hls.frontends.c.syntax import (
    BOOL,
    VOID,
    ArrayType,
    BasicBlock,
    CError,
    CFunction,
    CType,
    CVariable,
    Expression,
    FlowGraph,
    IntType,
    NaturalLoop,
    Pragma,
    RecordType,
)

MAX_CALLS = 20_000  # that are inlined
_MAX_STORES = 32  # of an initializer; a longer one is copied from a table
_Chain = tuple[tuple[Expression | None, CFunction], ...]
_CONSTANT = (syntax.Number, syntax.Conversion, syntax.Negation, syntax.BinaryExpression)
_EFFECTS = (syntax.Assignment, syntax.Invocation, syntax.StatementExpression)


class TopFunction(NamedTuple):
    """Each port that is a register has one of the arguments of `body`."""

    function: CFunction
    body: SsaBlock
    ports: list[CObject]
    attributes: dict[str, str]


class CLowering:
    def __init__(self, top: CFunction, pragmas: PragmaReader) -> None:
        self._top, self._pragmas = top, pragmas
        self._builder = PathBuilder(top.position)
        self._memory = ObjectMemory(self._builder)
        self._library = CLibrary(self._builder, self._memory)
        #: By the calls that lead to them. The static ones have none.
        self._objects = defaultdict[_Chain, dict[CVariable, CObject]](dict)
        self._tables: dict[CVariable, CVariable] = {}
        self._ports: dict[CVariable, CObject] = {}
        self._chain: _Chain = ()
        #: Whether a call from here is a task of a dataflow function.
        self._has_tasks = False
        self._calls = set[_Chain]()

    def run(self) -> TopFunction:
        while True:
            self._memory.is_stale, self._chain = False, ((None, self._top),)
            self._builder.restart()
            try:
                found = self._follow_top()
                if not self._memory.is_stale:
                    return found
            except CError as error:
                if not self._memory.is_stale:
                    error.position = error.position or self._builder.position
                    raise

    def _follow_top(self) -> TopFunction:
        builder, memory, body = self._builder, self._memory, self._top.body
        self._pass_ports(body.parameters)
        with suppress(NoPathError):
            self._follow_body(self._top)
            builder.jump("exit")
        has_end = builder.arrive("exit")
        builder.position, result = self._top.position, self._object(body.result, self._chain[:1])
        for each in result or ():
            if not each.is_register or each.type == TAG:
                kind = "an array" if each.type != TAG else "a pointer"
                raise CError(f"the top function cannot return {kind}; write to a parameter instead")
        for cell, value in builder.path.cells.items() if has_end else ():
            if cell.kind == "global":
                memory.note_stored(cell, value)
                builder.add("store", value, memory.null.offset, detail=(), buffer=cell)
        builder.root.yields = builder.at_root(list(result or ()), has_end)
        attributes = self._pragmas.of_function(body.pragmas)
        return TopFunction(self._top, builder.root, list(self._ports.values()), attributes)

    def _pass_ports(self, parameters: list[CVariable]) -> None:
        builder, memory = self._builder, self._memory
        for each in parameters:
            builder.position, type_ = each.position, each.type
            if is_pointer := isinstance(type_, syntax.PointerType):
                length = each.length or self._pragmas.depth(each, self._top.body.pragmas)
                type_ = ArrayType(type_.pointee, length)
            if each not in self._ports:
                self._ports[each] = memory.create(each, type_, is_port=True)
            for buffer in (port for port in self._ports[each] if port.is_register):
                builder.path.cells[buffer] = builder.root.add_argument(buffer.type)
            outer, own = memory.whole(self._ports[each]), self._place_of(each)
            if is_pointer:
                memory.store(own, outer.pointer)
            else:
                memory.copy(own, outer)

    def _object(self, variable: CVariable, chain: _Chain) -> CObject | None:
        objects = self._objects[() if variable.is_static else chain]
        if variable not in objects and variable.type != VOID:
            type_ = variable.type
            if not variable.is_defined and isinstance(type_, ArrayType):
                type_ = ArrayType(type_.element, type_.length or 0)
            objects[variable] = made = self._memory.create(variable, type_)
            if variable.is_static or _is_table(variable):
                for each in made:
                    each.kind, each.is_constant, each.choices = (
                        "global",
                        True,
                        frozenset([0] * (each.type == TAG)),
                    )
                self._memory.loading.add(made)
                position = self._builder.position
                self._set_parts(self._memory.whole(made), variable)
                self._memory.loading.remove(made)
                self._builder.position = position
        return objects.get(variable)

    def _place_of(self, variable: CVariable) -> LValue:
        if (found := self._object(variable, self._chain)) is None:
            raise CError(f"'{variable.name}' has no value")
        return self._memory.whole(found)

    def _set_parts(self, whole: LValue, variable: CVariable) -> None:
        for designator, expression in variable.initializer or ():
            place = whole
            for step in designator:
                if isinstance(step, int):
                    place = self._memory.element(place, self._builder.constant(step, OFFSET))
                else:
                    place = self._memory.member(place, step)
            self._assign(place, self._value(expression), expression.type)

    def _declare(self, variable: CVariable) -> None:
        builder, memory = self._builder, self._memory
        made = None if variable.is_static else self._object(variable, self._chain)
        if made is None or any(each.is_constant for each in made):
            return
        place, entries = memory.whole(made), variable.initializer
        for each in made:
            builder.path.cells.pop(each, None)
            if not each.is_register:
                builder.add("declare", buffer=each)
        if entries is None:
            return
        if len(entries) > _MAX_STORES and _is_table(variable):
            table = CVariable(
                f"{variable.name}_first",
                variable.type,
                variable.position,
                True,
                initializer=entries,
            )
            memory.copy(place, self._place_of(self._tables.setdefault(variable, table)))
            return
        covered = {path: scalar_count(each.type) for path, each in entries}
        is_partial = any(isinstance(e.type, RecordType) for _, e in entries) or _has_union(
            variable.type
        )
        if () not in covered and (
            is_partial or sum(covered.values()) < scalar_count(variable.type)
        ):
            memory.fill(place, builder.constant(0, "i8"))
        self._set_parts(place, variable)

    def _follow_body(self, function: CFunction) -> None:
        self._pragmas.on_variables(function.body.pragmas, self._buffers_of)
        outer, self._has_tasks = (
            self._has_tasks,
            "gaus.dataflow" in self._pragmas.of_function(function.body.pragmas),
        )
        try:
            self._follow_graph(function.body.graph)
        finally:
            self._has_tasks = outer

    def _buffers_of(self, pragma: Pragma) -> list[Buffer]:
        """Those of the variable that it names, or of what that points into."""
        if pragma.variable is None:
            return []
        place = self._place_of(pragma.variable)
        pointer: Any = (
            self._memory.load(place)
            if isinstance(place.type, syntax.PointerType)
            else place.pointer
        )
        names = (pragma.options.get("variable") or pragma.options["port"]).split(".")[1:]
        found = []
        for owner, outer, *_ in self._memory.pointees(pointer):
            for fields, buffers in owner.buffers.items() if isinstance(owner, CObject) else ():
                inner = [each.name for each in fields[len(outer) :]]
                found += buffers * (fields[: len(outer)] == outer and inner[: len(names)] == names)
        return found

    def _follow_graph(self, graph: FlowGraph) -> None:
        self._builder.jump((self._chain, graph.entry))
        self._follow(graph.steps)
        if not self._builder.arrive((self._chain, graph.exit)):
            raise NoPathError

    def _follow(
        self, steps: list[BasicBlock | NaturalLoop], header: BasicBlock | None = None
    ) -> None:
        builder, chain, has_tasks = self._builder, self._chain, self._has_tasks
        for step in steps:
            block = step.header if isinstance(step, NaturalLoop) else step
            builder.position, self._chain = block.position, chain
            if step is not header and not builder.arrive((chain, block)):
                continue
            if isinstance(step, NaturalLoop):
                promises = {each: self._buffers_of(each) for each in block.pragmas}
                self._has_tasks = False
                loop = builder.loop((chain, block), partial(self._follow, step.body, block))
                loop.attributes, loop.detail = self._pragmas.of_loop(block.pragmas), promises
                self._has_tasks = has_tasks
                continue
            with suppress(NoPathError):
                for each in block.expressions:
                    self._evaluate(each)
                self._leave(block)
        self._chain = chain

    def _leave(self, block: BasicBlock) -> None:
        builder, targets = self._builder, [(self._chain, each) for each in block.successors]
        if block.test is None:
            builder.jump(targets[0])
        elif block.cases is None:
            self._switch([self._truth(block.test)], targets)
        else:
            value, type_ = self._number(block.test), block.test.type

            def matches(low: int, high: int) -> SsaValue:
                ends = [
                    (e, builder.constant(n, value.type)) for e, n in ((">=", low), ("<=", high))
                ]
                ends = [("==", ends[0][1])] if low == high else ends
                tests = [compared(builder, each, value, end, type_) for each, end in ends]
                return builder.binary("andi", tests[0], tests[-1])

            self._switch([self._any([matches(*e) for e in each]) for each in block.cases], targets)

    def _switch(self, tests: list[SsaValue], targets: list[Any]) -> None:
        """The last target needs no test. Halving keeps the branches shallow."""
        if len(targets) == 1:
            self._builder.jump(targets[0])
            return
        half = len(targets) // 2
        sides = self._builder.fork(self._any(tests[:half]))
        for path, part in zip(sides, (slice(half), slice(half, None)), strict=True):
            if path:
                self._builder.resume(path)
                self._switch(tests[part], targets[part])

    def _any(self, flags: list[SsaValue]) -> SsaValue:
        half = len(flags) // 2
        return (
            self._builder.binary("ori", self._any(flags[:half]), self._any(flags[half:]))
            if half
            else flags[0]
        )

    def _evaluate(self, expression: Expression) -> None:
        if isinstance(expression, syntax.Declaration):
            self._builder.position = expression.position
            self._declare(expression.variable)
        else:
            self._value(expression)

    def _truth(self, expression: Expression) -> SsaValue:
        return self._converted(self._value(expression), expression.type, BOOL)  # type: ignore[return-value]

    def _number(self, expression: Expression) -> SsaValue:
        type_name(expression.type)
        return self._value(expression)  # type: ignore[return-value]

    def _pointer(self, expression: Expression) -> Pointer:
        return self._value(expression)  # type: ignore[return-value]

    def _place(self, expression: Expression) -> LValue:
        memory = self._memory
        match expression:
            case syntax.VariableName(variable=variable) | syntax.Declaration(variable=variable):
                if isinstance(expression, syntax.Declaration):
                    self._declare(variable)
                if variable.is_volatile:
                    self._pragmas.warn(
                        variable.position,
                        f"'volatile' is not carried out: accesses to '{variable.name}' may be "
                        "merged or moved",
                    )
                return self._place_of(variable)
            case syntax.FunctionName(function=function):
                return LValue(
                    Pointer(memory.tag(Pointee(function, (), VOID)), memory.null.offset), VOID
                )
            case syntax.Dereference(pointer=pointer):
                return LValue(self._pointer(pointer), expression.type)
            case syntax.ArrayElement(array=array, index=index):
                whole = self._place(array)
                return memory.element(
                    whole, self._builder.offset(self._number(index), is_signed(index.type))
                )
            case syntax.Member(record=record, field=field):
                return memory.member(self._place(record), field)
        return LValue(self._pointer(expression), expression.type)

    def _value(self, expression: Expression) -> Scalar:
        """That of a void expression is a null pointer."""
        builder, outer = self._builder, self._builder.position
        builder.position = expression.position
        found = self._computed(expression, expression.type)
        builder.position = outer
        return found

    def _computed(self, expression: Expression, type_: CType) -> Scalar:
        builder, memory = self._builder, self._memory
        match expression:
            case syntax.Number(number=number):
                return builder.constant(number, type_name(type_))
            case syntax.AddressOf(operand=operand):
                return self._place(operand).pointer
            case syntax.Conversion(operand=operand):
                return self._converted(self._value(operand), operand.type, type_)
            case syntax.Negation(operand=operand):
                if (value := self._number(operand)).type[0] == "f":
                    return builder.on_floats("negf", value.type, value)
                return computed(builder, "-", builder.constant(0, value.type), value, type_)
            case syntax.BinaryExpression(operator=operator, left=left, right=right):
                found = self._operated(
                    operator, self._value(left), left.type, self._value(right), right.type
                )
                return self._converted(found, BOOL, type_) if operator in RELATIONS else found
            case syntax.Assignment():
                return self._assignment(expression)
            case syntax.Conditional(test=test, then=then, otherwise=otherwise):
                sides = (
                    partial(lambda each: _parts(self._value(each)), each)
                    for each in (then, otherwise)
                )
                return _joined(builder.either(self._truth(test), *sides))
            case syntax.Comma(first=first, second=second):
                self._value(first)
                return self._value(second)
            case syntax.Invocation(callee=callee):
                types = (
                    (type_name(type_),)
                    if isinstance(type_, IntType | syntax.FloatType)
                    else (TAG, OFFSET)
                )
                return _joined(
                    memory.dispatch(self._pointer(callee), partial(self._call, expression), types)
                )
            case syntax.StatementExpression(body=body):
                self._follow_graph(body)
                return memory.null
            case syntax.Refusal(message=message):
                raise CError(message)
        place = self._place(expression)
        return (
            place.pointer
            if type_ == VOID or isinstance(type_, RecordType | ArrayType)
            else memory.load(place)
        )

    def _converted(self, value: Scalar, source: CType, target: CType) -> Scalar:
        builder = self._builder
        if target == VOID:
            return self._memory.null
        if isinstance(value, SsaValue):
            if not isinstance(target, syntax.PointerType):
                return converted(builder, value, source, target)
            if value.number != 0:
                raise CError(f"an integer cannot become a pointer: {UNKNOWN_OBJECT}")
            return self._memory.null
        if target == BOOL:
            return builder.compare("ne", value.tag, 0)
        if isinstance(target, syntax.PointerType):
            return self._memory.cast(value, target.pointee)
        if target is not source:
            raise CError("a pointer has no address in hardware; subtract the start of its array")
        return value

    def _operated(
        self, operator: str, left: Scalar, type_: CType, right: Scalar, other: CType
    ) -> Scalar:
        builder, memory = self._builder, self._memory
        if isinstance(left, SsaValue) and isinstance(right, SsaValue):
            return (compared if operator in RELATIONS else computed)(
                builder, operator, left, right, type_
            )
        assert isinstance(left, Pointer) and isinstance(type_, syntax.PointerType)
        if isinstance(right, SsaValue):
            index = builder.offset(right, is_signed(other))
            return memory.advanced(
                left,
                builder.binary("muli", index, 1 if operator == "+" else -1, True),
                type_.pointee,
            )
        if operator in ("==", "!="):
            left, right, _ = memory.comparable(left, right)
            is_same = builder.compare("eq", left.tag, right.tag)
            if memory.null not in (left, right):
                is_at = builder.compare("eq", left.offset, right.offset)
                if 0 in left.tag.choices & right.tag.choices:
                    is_at = builder.binary("ori", is_at, builder.compare("eq", left.tag, 0))
                is_same = builder.binary("andi", is_same, is_at)
            return is_same if operator == "==" else builder.negated(is_same)
        left, right, unit = memory.comparable(left, right, size := max(type_.pointee.size, 1))
        if operator != "-":
            return compared(builder, operator, left.offset, right.offset, syntax.INT)
        distance, units = builder.binary("subi", left.offset, right.offset, True), size // unit
        step = ("shrsi", units.bit_length() - 1) if units.bit_count() == 1 else ("divsi", units)
        return builder.resize(
            builder.binary(step[0], distance, step[1], True), f"i{8 * type_.size}"
        )

    def _assignment(self, assignment: syntax.Assignment) -> Scalar:
        source, operator = assignment.source, assignment.operator
        value, type_ = self._value(source), source.type
        place = self._place(assignment.target)
        if not operator:
            return self._assign(place, value, type_)
        old = self._memory.load(place)
        # Clang has converted the source to the common type, unless this shifts or moves a pointer.
        if isinstance(old, Pointer) or operator in ("<<", ">>"):
            type_ = syntax.promoted(place.type)
        value = self._operated(
            operator, self._converted(old, place.type, type_), type_, value, source.type
        )
        value = self._assign(place, value, type_)
        return old if assignment.is_postfix else value

    def _assign(self, place: LValue, value: Scalar, type_: CType) -> Scalar:
        if isinstance(place.type, RecordType):
            assert isinstance(value, Pointer)
            self._memory.copy(place, LValue(value, place.type))
            return place.pointer
        self._memory.store(place, value := self._converted(value, type_, place.type))
        return value

    def _call(self, call: syntax.Invocation, pointee: Pointee) -> Values:
        builder, function = self._builder, pointee.owner
        if not isinstance(function, CFunction):
            raise CError("this calls a pointer to data; call a function")
        name = function.name.removeprefix("__builtin_")
        if function.read is None and name in DROPPED:
            self._pragmas.warn(call.position, DROPPED[name].format(name), once=name)
            for each in call.arguments:
                if any(isinstance(part, _EFFECTS) for part in each.walk()):
                    self._value(each)
            message = f"the result of '{name}' cannot be built; leave it unused"
            return _parts(
                builder.floating("refusal", type_name(call.type), detail=message)
                if call.type != VOID
                else self._memory.null
            )
        given = list(map(self._value, call.arguments))
        if function.read is not None:
            return _parts(self._inlined(call, function, given))
        if name in ("exit", "_Exit"):
            if self._top.name == "main" and (
                result := self._object(self._top.body.result, self._chain[:1])
            ):
                self._assign(self._memory.whole(result), given[0], call.arguments[0].type)
            else:
                raise CError(f"'{name}' is built only below 'main'; return a status instead")
            builder.jump("exit")
            raise NoPathError
        return _parts(self._library.call(name, given, call.type))

    def _inlined(self, call: syntax.Invocation, function: CFunction, given: list[Scalar]) -> Scalar:
        builder, outer, body = self._builder, self._chain, function.body
        if any(each is function for _, each in outer):
            raise CError(
                f"'{function.name}' is recursive, which cannot be built; "
                "write a loop, with an array as its stack"
            )
        if len(given) < len(body.parameters):
            raise CError(
                f"'{function.name}' takes {len(body.parameters)} arguments, and not {len(given)}"
            )
        self._calls.add(chain := (*outer, (call, function)))
        if len(self._calls) > MAX_CALLS:
            raise CError(
                f"each call is built into its caller, and this program has over {MAX_CALLS:,}; "
                "call from a loop"
            )
        attributes = self._pragmas.of_function(body.pragmas)

        def follow() -> None:
            self._chain = chain
            self._declare(body.result)
            for parameter, value, argument in zip(
                body.parameters, given, call.arguments, strict=False
            ):
                self._declare(parameter)
                if attributes and body.result.type != VOID and isinstance(value, SsaValue):
                    value = builder.pinned(value)
                self._assign(self._place_of(parameter), value, argument.type)
            self._follow_body(function)
            for cell in self._registers(chain, body.result):
                builder.path.cells.pop(cell, None)
            builder.jump(chain)

        try:
            if attributes or (self._has_tasks and not self._pragmas.asks_to_inline(body.pragmas)):
                builder.outlined(function, follow).attributes = attributes
            else:
                follow()
            if not builder.arrive(chain):
                raise NoPathError
            self._chain, builder.position = chain, call.position
            if body.result.type == VOID:
                return (
                    self._memory.null
                    if call.type == VOID
                    else builder.constant(0, type_name(call.type))
                )
            found = self._value(syntax.VariableName(body.result.type, call.position, body.result))
            for cell in () if isinstance(call.type, RecordType) else self._registers(chain, None):
                builder.path.cells.pop(cell, None)
            return self._converted(found, body.result.type, call.type)
        finally:
            self._chain = outer

    def _registers(self, chain: _Chain, kept: CVariable | None) -> Iterator[Buffer]:
        return (
            e
            for variable, made in self._objects[chain].items()
            if variable is not kept
            for e in made
        )


def _parts(value: Scalar) -> Values:
    return value if isinstance(value, Pointer) else [value]


def _joined(values: Values) -> Scalar:
    return Pointer(*values) if len(values) == 2 else values[0]


def _is_table(variable: CVariable) -> bool:
    """Whether it is an array of numbers that are known before the run."""
    parts = (part for _, each in variable.initializer or () for part in each.walk())
    is_array = isinstance(variable.type, ArrayType) and variable.initializer is not None
    return is_array and all(isinstance(e, _CONSTANT) for e in parts)


def _has_union(type_: CType) -> bool:
    found = syntax.innermost(type_)
    return isinstance(found, RecordType) and (
        found.is_union or any(_has_union(each.type) for each in found.fields)
    )
