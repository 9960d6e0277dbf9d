"""Translates functions to LLVM IR, op by op as MLIR defines them. It knows nothing of schedules."""

import itertools
import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import cache, reduce
from itertools import islice
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gaus_hls.sim.reference import affine, floats, memories, vectors
from gaus_hls.sim.reference.aliases import LOADS, STORES, AliasGraph, fifo_shape, free_values
from gaus_hls.sim.reference.arithmetic import Tracked, compute, divide, greatest
from gaus_hls.sim.reference.constants import decode, mixed, numbers
from gaus_hls.sim.reference.elements import ElementType, element_of, is_reference, shape_of
from gaus_hls.sim.reference.emitter import LlvmFunction, Var
from gaus_hls.sim.reference.memories import Descriptor, WordAccess, row_major, stream_fields
from gaus_hls.sim.reference.runtime import INEXACT, MAX_BYTES, SHADOW_SIZE, UNWRITTEN, Runtime
from gaus_pass.mlir import ir
from gaus_pass.mlir.bindings import Operation, Type, Value
from gaus_pass.mlir.ir.diagnostics import IRError

#: The ops of MLIR's `AtomicRMWKind`, in its order.
_REDUCTIONS = ["addf", "addi", "andi", "assign", "maximumf", "maxnumf", "maxsi", "maxui"]
_REDUCTIONS += ["minimumf", "minnumf", "minsi", "minui", "mulf", "muli", "ori", "xori"]
_ENDLESS = "this is still running after the most iterations that --max-cycles allows"
_WITHOUT_EFFECT = ("affine.prefetch", "memref.dealloc", "memref.prefetch")
_UNDEFINED = ("llvm.mlir.poison", "llvm.mlir.undef", "ub.poison")
_CONSTANTS = ["arith.constant", "hw.constant", "index.bool.constant", "index.constant"]
_CONSTANTS += ["llvm.mlir.constant"]
#: An op is marked by fastmath's `reassoc`.
Regrouped = Literal["none", "marked", "all"]


class ModuleTranslator:
    """What the functions of a module share. `regrouped` says which float ops may be regrouped."""

    def __init__(self, module: Operation, roles: Mapping[str, str], regrouped: Regrouped) -> None:
        self.runtime, self.aliases = Runtime(), AliasGraph(module, roles)
        self.regrouped = regrouped
        #: The least precision among the ops that give inexact words.
        self.precision = 53
        #: For each loop, whether it was reached and whether it had an iteration.
        self.loops: dict[Operation, NDArray[np.uint8]] = {}
        #: The words and the shadows of each global, each beside its first contents.
        self.globals: dict[str, list[tuple[NDArray[Any], NDArray[Any]]]] = {}
        self._has_byte_views = any(op.name == "memref.view" for op in ir.walk(module))
        self._names: dict[Operation, str | None] = {}

    def grains(self, element: ElementType) -> int:
        """The shadows of one word."""
        return element.size if self._has_byte_views else 1

    def function(self, op: Operation, call: Operation) -> str:
        """Its name. Its frame lists the addresses of its arguments, and then of its results."""
        if op not in self._names:
            self._names[op] = None
            self._names[op] = FunctionTranslator(self).function(op)
        if (name := self._names[op]) is None:
            raise IRError(call, "a recursive call cannot be simulated")
        return name

    def global_fields(self, op: Operation) -> list[Any]:
        name, kind = ir.string(op, "name") or "", op.results[0].type
        shape, element = shape_of(kind), element_of(op, kind)
        size, *strides = row_major(shape)
        if name not in self.globals:
            initial = ir.attribute(declared := self.aliases.symbols[name], "initial_value")
            if initial is None or size * (element.size + SHADOW_SIZE) > MAX_BYTES:
                why = "is defined elsewhere" if initial is None else "is too large"
                raise IRError(op, f"'{name}' {why}, so it cannot be simulated")
            is_set = type(initial).__name__ != "UnitAttr"
            words = np.zeros((size, element.size), np.uint8)
            words = decode(declared, "initial_value", element, size) if is_set else words
            shadows = np.full(size * self.grains(element), 0 if is_set else UNWRITTEN, np.uint32)
            self.globals[name] = [(each.copy(), each) for each in (words, shadows)]
        data, marks = (each.ctypes.data for each, _ in self.globals[name])
        return [data, marks, size, 0, 0, *shape, *strides]


class ValueCell(NamedTuple):
    """Memory for one value: a shadow in 8 bytes and the bits, or else a descriptor's fields."""

    address: Var
    element: ElementType | None
    kind: Type = "i1"

    def read(self) -> Any:
        if vectors.is_vector(self.kind):
            lanes = self._lanes()
            return vectors.tabulated(self.kind, lambda *_: next(lanes).read())
        if self.element is None:
            fields = range(5 + 2 * len(shape_of(self.kind)))
            return Descriptor.of([(self.address + 8 * n).load() for n in fields])
        bits = (self.address + 8).load(self.element.width, self.element.size)
        return Tracked(self.address.load(32), bits)

    def write(self, value: Any) -> None:
        if vectors.is_vector(self.kind):
            for lane, cell in zip(value.flat, self._lanes(), strict=False):
                cell.write(lane)
        elif self.element is None:
            for position, field in enumerate(value.fields):
                (self.address + 8 * position).store(field)
        else:
            self.address.store(value.shadow)
            (self.address + 8).store(value.bits, self.element.size)

    def _lanes(self) -> Iterator["ValueCell"]:
        assert self.element
        return (
            ValueCell(self.address + n, self.element)
            for n in itertools.count(0, 8 + self.element.size)
        )


def _read(cells: Iterable[ValueCell]) -> list[Any]:
    return [each.read() for each in cells]


def _write(cells: Iterable[ValueCell], values: Iterable[Any]) -> None:
    for cell, value in zip(cells, values, strict=True):
        cell.write(value)


class FunctionTranslator:
    """A value is a `Tracked` or a `Descriptor`. Those that control flow merges go through cells."""

    def __init__(self, module: ModuleTranslator) -> None:
        self._module, self._aliases, self._code = (
            module,
            module.aliases,
            LlvmFunction(module.runtime),
        )
        self._values: dict[Value, Any] = {}
        self._task: Operation | None = None

    def function(self, op: Operation) -> str:
        entry, kind = ir.blocks(op)[0], op.attributes["function_type"].value
        cells = self._frame(op, [*kind.inputs, *kind.results])
        arguments, results = _read(cells[: len(kind.inputs)]), cells[len(kind.inputs) :]
        if order := self._aliases.task_order(op):
            self._bind(entry.arguments, arguments)
            _write(results, self._tasks(op, order))
        else:
            self._region(op.regions[0], arguments, results)
        self._code.finish()
        return self._code.name

    def entry(self, op: Operation) -> str:
        """It calls `op`, and copies each memory that this returns to one more argument."""
        kind = op.attributes["function_type"].value
        inputs, returned = list(kind.inputs), list(filter(is_reference, kind.results))
        scalars = [each for each in kind.results if not is_reference(each)]
        cells = self._frame(op, [*inputs, *returned, *scalars])
        copies, others = iter(cells[len(inputs) :]), iter(cells[len(inputs) + len(returned) :])
        results = [self._cell(op, e) if is_reference(e) else next(others) for e in kind.results]
        self._invoke(op, op, [*cells[: len(inputs)], *results])
        for each, cell in zip(kind.results, results, strict=True):
            if is_reference(each):
                element = element_of(op, each)
                access = WordAccess(op, element, self._module.grains(element), False)
                access.copy(cell.read(), access, next(copies).read())
        self._code.finish()
        return self._code.name

    def task(self, op: Operation) -> str:
        """The same for one op, whose arguments are its free values."""
        self._task, free = op, free_values(op)
        cells = self._frame(op, [value.type for value in (*free, *op.results)])
        self._bind(free, _read(cells[: len(free)]))
        self._op(op)
        _write(cells[len(free) :], self._get(op.results))
        self._code.finish()
        return self._code.name

    def _frame(self, op: Operation, kinds: Sequence[Type]) -> list[ValueCell]:
        frame = self._code.frame
        return [self._cell(op, kind, (frame + 8 * n).load()) for n, kind in enumerate(kinds)]

    def _cell(self, op: Operation, kind: Type, address: Var | None = None) -> ValueCell:
        element, shape = None if is_reference(kind) else element_of(op, kind), shape_of(kind)
        size = (8 + element.size) * row_major(shape)[0] if element else 8 * (5 + 2 * len(shape))
        return ValueCell(address or self._code.reserve(size), element, kind)

    def _cells(self, op: Operation, values: Iterable[Value]) -> list[ValueCell]:
        return [self._cell(op, value.type) for value in values]

    def _get(self, values: Iterable[Value]) -> list[Any]:
        return [self._values[value] for value in values]

    def _bind(self, values: Iterable[Value], given: Iterable[Any]) -> None:
        self._values.update(zip(values, given, strict=False))

    def _sound(self, bits: Var | int, width: int = 64) -> Tracked:
        return Tracked(self._code.constant(0, "i32"), self._code.constant(bits, f"i{width}"))

    def _op(self, op: Operation) -> None:
        name, given, code = op.name, self._get(op.operands), self._code
        dialect, _, short = name.partition(".")
        for result in op.results:
            if name not in self._aliases.roles and result not in self._aliases.streams:
                element_of(op, result.type)
        if handler := _HANDLERS.get(name):
            found = handler(self, op, given)
        elif name in (*LOADS, *STORES) or self._aliases.roles.get(name) in ("read", "write"):
            found = self._access(op, given)
        elif name in self._aliases.roles:
            found = self._allocate(op, given)
        elif name in _CONSTANTS:
            element = element_of(op, kind := op.results[0].type)
            rows = decode(op, "value", element, row_major(shape_of(kind))[0])
            bits = (int.from_bytes(row.tobytes(), "little") for row in rows)
            found = [vectors.tabulated(kind, lambda *_: self._sound(next(bits), element.width))]
        elif name in _UNDEFINED and not is_reference(op.results[0].type):
            site = code.constant(code.runtime.site(op, "this value is undefined"), "i32")
            word = self._sound(0, element_of(op, op.results[0].type).width)._replace(shadow=site)
            found = [vectors.tabulated(op.results[0].type, lambda *_: word)]
        elif name in _WITHOUT_EFFECT:
            found = []
        elif (dialect in ("arith", "index", "math") and given) or name == "vector.fma":
            found = self._lanewise(op, short + "i" * (dialect == "index"), given)
        elif dialect == "vector" and len(op.results) == 1:
            if (vector := vectors.rearranged(op, given, code)) is None:
                raise _unknown(op)
            found = [vector]
        elif dialect == "memref" and len(op.results) == 1 and is_reference(op.results[0].type):
            found = self._view(op, given)
        else:
            raise _unknown(op)
        self._bind(op.results, found)

    def _lanewise(self, op: Operation, name: str, given: list[Any]) -> list[Any]:
        kinds = [element_of(op, value.type) for value in (*op.operands, *op.results)]

        @cache
        def lanes(*at: int) -> list[Tracked]:
            return self._compute(op, name, [vectors.lane_of(each, at) for each in given], kinds)

        results = enumerate(op.results)
        return [vectors.tabulated(v.type, lambda *at, n=n: lanes(*at)[n]) for n, v in results]

    def _reduce(self, op: Operation, given: list[Any]) -> list[Any]:
        element = element_of(op, op.results[0].type)
        name, lanes = vectors.reducing_op(op, element.precision > 0), (*given[1:], *given[0].flat)
        return [reduce(lambda *pair: self._compute(op, name, [*pair], [element])[0], lanes)]

    def _move(self, op: Operation, given: list[Any]) -> list[Any]:
        view = given.pop(at := int(not len(op.results)))
        end = len(given) if "map" in op.attributes else at + len(view.sizes)
        first, access = (
            self._used(op, given[at:end], "an address"),
            self._words(op, op.operands[at]),
        )
        first = self._affine(op, "map", first) if "map" in op.attributes else first
        return [vectors.move(op, access, view, first, [*given[:at], *given[end:]])]

    def _compute(
        self, op: Operation, name: str, given: list[Tracked], kinds: list[ElementType]
    ) -> list[Tracked]:
        found = given[-1:] if name == "assign" else compute(op, name, given, kinds)
        which = self._module.regrouped if name in ("addf", "subf", "mulf") else "none"
        flags = str(ir.attribute(op, "fastmath")) if which == "marked" else ""
        is_regrouped = which == "all" or re.search(r"[<, ](fast|reassoc)[,>]", flags)
        if is_regrouped or name in floats.APPROXIMATE:
            self._module.precision = min(self._module.precision, kinds[0].precision)
            found = [each._replace(shadow=each.shadow.pick("ugt", INEXACT)) for each in found]
        return found

    def _select(self, op: Operation, given: list[Any]) -> list[Any]:
        condition, then, otherwise = given
        if isinstance(then, Descriptor):
            choose = condition.used(op, "an address").select
            return [Descriptor.of(list(map(choose, then.fields, otherwise.fields)))]

        def lane(*at: int) -> Tracked:
            return vectors.chosen(*(vectors.lane_of(each, at) for each in given))

        return [vectors.tabulated(op.results[0].type, lane)]

    # Affine expressions

    def _affine(self, op: Operation, name: str, operands: Sequence[Var]) -> list[Var]:
        def floor_divide(a: Var, b: Var) -> Var:
            if not (b.name.isdecimal() and int(b.name)):
                self._code.require(
                    b.test("sgt", 0), op, "this divides by {}, which is not positive", b
                )
            return divide("floordivsi", a, b)

        text = str(op.attributes[name])
        return affine.evaluate(text, operands, self._code.constant, floor_divide)

    def _apply(self, op: Operation, given: list[Tracked]) -> list[Tracked]:
        results = self._affine(op, "map", [each.bits for each in given])
        shadow = greatest([each.shadow for each in (*given, self._sound(0))])
        return [Tracked(shadow, _extreme(results, "slt" if op.name == "affine.min" else "sgt"))]

    def _linearize(self, op: Operation, given: list[Tracked]) -> list[Tracked]:
        """The basis may leave out the outermost size, which changes nothing."""
        splits, shadow = (
            op.name.startswith("affine.de"),
            greatest([each.shadow for each in given or [self._sound(0)]]),
        )
        count = 1 if splits else numbers(op, "operandSegmentSizes")[0]
        parts, rest = [each.bits for each in given[:count]], (e.bits for e in given[count:])
        basis = [self._code.constant(each) for each in mixed(op, "static_basis", rest)]
        basis = basis[len(basis) + 1 - (len(op.results) if splits else count) :]
        whole, digits = parts[0] if parts else self._code.constant(0), list[Var]()
        for size, part in zip(basis, parts[1:], strict=False):
            whole = whole * size + part
        for size in reversed(basis if splits else []):
            self._code.require(size.test("sgt", 0), op, "the basis {} is not positive", size)
            quotient = divide("floordivsi", whole, size)
            whole, digits = quotient, [whole - quotient * size, *digits]
        return [Tracked(shadow, each) for each in (whole, *digits)]

    # Memories and streams

    def _words(self, op: Operation, reference: Value) -> WordAccess:
        element = self._aliases.word_of(op, reference)
        is_stream = reference in self._aliases.streams
        return WordAccess(op, element, self._module.grains(element), is_stream)

    def _used(self, op: Operation, given: Iterable[Tracked], place: str) -> list[Var]:
        return [each.used(op, place) for each in given]

    def _access(self, op: Operation, given: list[Any]) -> list[Any]:
        at = next((n for n, each in enumerate(given) if isinstance(each, Descriptor)), None)
        writes = op.name in STORES or self._aliases.roles.get(op.name) == "write"
        if at is None or len(given) < 1 + writes:
            raise _unknown(op)
        view, access = given.pop(at), self._words(op, op.operands[at])
        word = given.pop(0) if writes else None
        subscripts = self._used(op, given, "an address")
        if "map" in op.attributes:
            subscripts = self._affine(op, "map", subscripts)
        elif "indices" in op.attributes:
            subscripts = [self._code.constant(each) for each in numbers(op, "indices")]
        if word is None:
            return [access.load(view, subscripts)]
        access.store(view, subscripts, word)
        return []

    def _allocate(self, op: Operation, given: list[Any]) -> list[Any]:
        code, buffer = self._code, op.results[0]
        shape = shape_of(buffer.type)
        if buffer in self._aliases.streams:
            fifos = fifo_shape(buffer)
            queues = code.call_back(code.runtime.queues, math.prod(fifos))
            code.require(queues.test("ne", 0), op, "the run is out of memory here")
            return [Descriptor.of(list(map(code.constant, stream_fields(queues, shape, fifos))))]
        old = given.pop(0) if op.name == "memref.realloc" else None
        dynamic = iter(self._used(op, given, "a size"))
        sizes = [next(dynamic) if size is None else code.constant(size) for size in shape]
        access = self._words(op, buffer)
        made = access.allocate(code, sizes, op is self._task or self._aliases.escapes(buffer))
        if old:
            access.copy(old._replace(sizes=[old.sizes[0].pick("slt", sizes[0])]), access, made)
        return [made]

    def _view(self, op: Operation, given: list[Any]) -> list[Any]:
        if op.name == "memref.get_global":
            return [Descriptor.of(list(map(self._code.constant, self._module.global_fields(op))))]
        source, *rest = given
        if op.name == "memref.reshape":
            access, dims = self._words(op, op.operands[1]), range(len(shape_of(op.results[0].type)))
            rest = [access.load(rest[0], [self._code.constant(dim)]) for dim in dims]
        numbers = (each.resize(64, "sext") for each in self._used(op, rest, "an address"))
        if (found := memories.view(op, source, numbers)) is None:
            raise _unknown(op)
        return [found]

    def _copy(self, op: Operation, given: list[Any]) -> list[Any]:
        reader, writer = (self._words(op, value) for value in op.operands)
        reader.copy(given[0], writer, given[1])
        return []

    def _dim(self, op: Operation, given: list[Any]) -> list[Any]:
        sizes, dim = given[0].sizes, given[1].used(op, "an address")
        self._code.require(dim.test("ult", len(sizes)), op, "there is no dimension {}", dim)
        return [self._sound((self._code.array(sizes) + dim * 8).load())]

    def _metadata(self, op: Operation, given: list[Any]) -> list[Any]:
        [view] = given
        base = view._replace(offset=self._code.constant(0), sizes=[], strides=[])
        return [base, *map(self._sound, (view.offset, *view.sizes, *view.strides))]

    def _update(self, op: Operation, given: list[Any]) -> list[Any]:
        at = 0 if len(op.regions) else 1
        access, subscripts = (
            self._words(op, op.operands[at]),
            self._used(op, given[at + 1 :], "an address"),
        )
        old, cells = access.load(given[at], subscripts), self._cells(op, op.results)
        if at:
            name = _REDUCTIONS[ir.integer(op, "kind") or 0]
            _write(cells, self._compute(op, name, [old, given[0]], [access.element]))
        else:
            self._region(op.regions[0], [old], cells)
        access.store(given[at], subscripts, cells[0].read())
        return [old]

    # Control

    def _region(self, region: Any, arguments: Sequence[Any], results: Sequence[ValueCell]) -> None:
        """Blocks are taken as they are found from the entry, so definitions come before uses."""
        blocks, code, end = list(region)[:1], self._code, self._code.label()
        owner = region.owner.operation
        entries = {b: (code.label(), self._cells(owner, b.arguments)) for b in list(region)[1:]}
        for position, block in enumerate(blocks):
            if position:
                code.start(entries[block][0])
                self._spend(owner)
            self._bind(block.arguments, _read(entries[block][1]) if position else arguments)
            *ops, last = ir.operations(block)
            for op in ops:
                self._op(op)
            for successor, condition, passed in self._edges(last):
                blocks += [] if successor in blocks else [successor]
                code.leave_unless(condition, otherwise := code.label())
                _write(entries[successor][1], passed)
                code.jump(entries[successor][0])
                code.start(otherwise)
            if last.name == "ub.unreachable":
                code.require(code.constant(0, "i1"), last, "this is reached")
            elif not len(last.successors):
                _write(results, self._get(last.operands))
            code.jump(end)
        if blocks:
            code.start(end)

    def _edges(self, op: Operation) -> list[tuple[Any, Var, list[Any]]]:
        """Each successor with its condition and its arguments. The first that holds is taken."""
        given, always, targets = (
            self._get(op.operands),
            self._code.constant(1, "i1"),
            list(op.successors),
        )
        if not targets:
            return []
        if op.name not in ("cf.br", "cf.cond_br", "cf.switch"):
            raise _unknown(op)
        conditions = [always]
        if op.name != "cf.br":
            flag = given.pop(0).used(op, "a branch")
            cases = numbers(op, "case_values") if "case_values" in op.attributes else []
            conditions = [always, *(flag.test("eq", n) for n in cases)]
            conditions = [always, ~flag] if op.name == "cf.cond_br" else conditions
        rest = iter(given)
        passed = [list(islice(rest, len(each.arguments))) for each in targets]
        return list(zip(targets, conditions, passed, strict=True))[::-1]

    def _spend(self, op: Operation) -> None:
        fuel = self._code.constant(self._code.runtime.fuel.ctypes.data)
        fuel.store(left := fuel.load() - 1)
        self._code.require(left.test("sge", 0), op, _ENDLESS)

    def _mark(self, loop: Operation, which: int) -> None:
        flags = self._module.loops.setdefault(loop, np.zeros(2, np.uint8))
        self._code.constant(flags.ctypes.data + which).store(1, 1)

    def _call(self, op: Operation, given: list[Any]) -> list[Any]:
        if (callee := self._aliases.callee(op)) is None:
            raise IRError(op, "the reference run cannot call a function that has no body")
        cells = self._cells(op, (*op.operands, *op.results))
        _write(cells[: len(given)], given)
        self._spend(op)
        self._invoke(callee, op, cells)
        return _read(cells[len(given) :])

    def _invoke(self, callee: Operation, call: Operation, cells: Sequence[ValueCell]) -> None:
        code, frame = self._code, self._code.array([each.address for each in cells])
        ended = code.emit("i64", f"call i64 {self._module.function(callee, call)}({frame})")
        code.leave_unless(ended.test("ne", 0), "exit")

    def _tasks(self, function: Operation, order: Mapping[Operation, list[Operation]]) -> list[Any]:
        """The ops that are no tasks touch no memory and need no task, so they come first."""
        code, (*ops, last) = self._code, ir.children(function)
        for op in (each for each in ops if each not in order):
            self._op(op)
        used = [value for op in order for value in (*free_values(op), *op.results)]
        cells = {value: self._cell(function, value.type) for value in used}
        for value in (each for each in cells if each in self._values):
            cells[value].write(self._values[value])
        table, tasks = [], list(order)
        for op in tasks:
            entry = Var(code, "ptr", FunctionTranslator(self._module).task(op))
            frame = code.array([cells[each].address for each in (*free_values(op), *op.results)])
            table += [entry.cast("ptrtoint", "i64"), frame]
        groups = code.runtime.groups
        groups.append([list(map(tasks.index, earlier)) for earlier in order.values()])
        ended = code.call_back(code.runtime.run_tasks, len(groups) - 1, *table)
        code.require(ended.test("ne", 0), function, "there are too few threads for these tasks")
        return [cells[v].read() if v in cells else self._values[v] for v in last.operands]

    def _branch(self, op: Operation, given: list[Any]) -> list[Any]:
        code, cells, regions = self._code, self._cells(op, op.results), list(op.regions)
        conditions = self._used(op, given, "a branch")
        if op.name == "scf.index_switch":
            conditions = [conditions[0].test("eq", case) for case in numbers(op, "cases")]
            regions = [*regions[1:], regions[0]]
        elif op.name == "affine.if":
            relations = re.findall(r"[>=]=", str(op.attributes["condition"]))
            pairs = zip(self._affine(op, "condition", conditions), relations, strict=True)
            tests = (side.test("eq" if relation == "==" else "sge", 0) for side, relation in pairs)
            conditions = [reduce(Var.__and__, tests, code.constant(1, "i1"))]
        end = code.label()
        for region, condition in zip(regions, [*conditions, code.constant(1, "i1")], strict=True):
            code.leave_unless(condition, otherwise := code.label())
            self._region(region, [], cells)
            code.jump(end)
            code.start(otherwise)
        code.jump(end)
        code.start(end)
        return _read(cells)

    def _assert(self, op: Operation, given: list[Any]) -> list[Any]:
        text = (ir.string(op, "msg") or "").replace("{", "{{").replace("}", "}}")
        self._code.require(given[0].used(op, "a branch"), op, f"this assertion fails: {text}")
        return []

    def _while(self, op: Operation, given: list[Any]) -> list[Any]:
        carried, results = self._cells(op, op.operands), self._cells(op, op.results)
        goes_on = ValueCell(self._code.reserve(16), ElementType("i1", 1))
        _write(carried, given)
        is_do_while = len(ir.operations(op.regions[1].blocks[0])) == 1
        for which in range(1 + is_do_while):
            self._mark(op, which)
        with self._code.loop() as end:
            self._region(op.regions[0], _read(carried), [goes_on, *results])
            self._code.leave_unless(goes_on.read().used(op, "a branch"), end)
            self._mark(op, 1)
            self._spend(op)
            self._region(op.regions[1], _read(results), carried)
        return _read(results)

    def _axes(self, op: Operation, given: list[Any]) -> tuple[list[Sequence[Any]], list[Any]]:
        """The bounds and the step of each of a loop's counters, and what it carries."""
        count = len(given) - len(op.results) * (op.name != "affine.parallel")
        bounds, initial = self._used(op, given[:count], "a branch"), given[count:]
        if op.name == "scf.forall":
            rest, names = iter(bounds), ("staticLowerBound", "staticUpperBound", "staticStep")
            return list(zip(*(mixed(op, name, rest) for name in names), strict=True)), initial
        if op.name.startswith("scf."):
            return [bounds[axis :: count // 3] for axis in range(count // 3)], initial
        is_parallel, ends = op.name == "affine.parallel", []
        for side, predicate in (("lower", "sgt"), ("upper", "slt")):
            name = f"{side}Bound{'s' * is_parallel}Map"
            results = self._affine(op, name, bounds)
            bounds, rest = bounds[affine.count_operands(str(op.attributes[name])) :], iter(results)
            groups = numbers(op, f"{side}BoundsGroups") if is_parallel else [len(results)]
            ends.append([_extreme(islice(rest, size), predicate) for size in groups])
        return list(
            zip(*ends, numbers(op, "steps" if is_parallel else "step"), strict=True)
        ), initial

    def _loop(self, op: Operation, given: list[Any]) -> list[Any]:
        code, (axes, initial) = self._code, self._axes(op, given)
        axes = [[code.constant(each) for each in axis] for axis in axes]
        carried, sign = self._cells(op, op.results), "u" if "unsignedCmp" in op.attributes else "s"
        reductions = numbers(op, "reductions") if op.name == "affine.parallel" else []
        names = [_REDUCTIONS[each] for each in reductions]
        kinds = [element_of(op, value.type) for value in op.results] if names else []
        initial += [
            self._sound(_identity(n, k), k.width) for n, k in zip(names, kinds, strict=True)
        ]
        _write(carried, initial)
        is_empty = any(_is_empty(*axis[:2]) for axis in axes)  # No data could make it run.
        for which in range(1 + is_empty):
            self._mark(op, which)
        with ExitStack() as nest:
            for *_, step in axes:
                code.require(step.test(f"{sign}gt", 0), op, "the step of this loop is not positive")
            counters = [nest.enter_context(code.counting(a, b, c, f"{sign}lt")) for a, b, c in axes]
            self._mark(op, 1)
            self._spend(op)
            is_parallel = op.name.endswith("parallel")
            yielded = self._cells(op, op.results) if is_parallel else carried
            self._region(op.regions[0], [*map(self._sound, counters), *_read(carried)], yielded)
            for n, cell in enumerate(carried if is_parallel else ()):
                pair = [cell.read(), yielded[n].read()]
                if names:
                    cell.write(self._compute(op, names[n], pair, [kinds[n]])[0])
                else:
                    self._region(ir.children(op)[-1].regions[n], pair, [cell])
        return _read(carried)


_T = FunctionTranslator
_HANDLERS: dict[str, Callable[[FunctionTranslator, Operation, list[Any]], list[Any]]] = {
    "arith.select": _T._select,
    "index.sizeof": lambda self, *_: [self._sound(64)],
    **dict.fromkeys(("affine.apply", "affine.max", "affine.min"), _T._apply),
    **dict.fromkeys(("affine.delinearize_index", "affine.linearize_index"), _T._linearize),
    **dict.fromkeys(("memref.alloc", "memref.alloca", "memref.realloc"), _T._allocate),
    **dict.fromkeys(("memref.atomic_rmw", "memref.generic_atomic_rmw"), _T._update),
    "memref.copy": _T._copy,
    "memref.dim": _T._dim,
    "memref.distinct_objects": lambda self, op, given: given,
    "memref.extract_strided_metadata": _T._metadata,
    "memref.rank": lambda self, op, given: [self._sound(len(given[0].sizes))],
    "func.call": _T._call,
    "cf.assert": _T._assert,
    **dict.fromkeys(("affine.if", "scf.if", "scf.index_switch"), _T._branch),
    **dict.fromkeys(("memref.alloca_scope", "scf.execute_region"), _T._branch),
    **dict.fromkeys(("affine.for", "affine.parallel"), _T._loop),
    **dict.fromkeys(("scf.for", "scf.forall", "scf.parallel"), _T._loop),
    "scf.while": _T._while,
    **dict.fromkeys(vectors.MOVES, _T._move),
    "vector.reduction": _T._reduce,
    "vector.to_elements": lambda self, op, given: list(given[0].flat),
}


def _unknown(op: Operation) -> IRError:
    return IRError(op, f"the reference run does not know what this '{op.name}' does")


def _extreme(values: Iterable[Var], predicate: str) -> Var:
    return reduce(lambda a, b: a.pick(predicate, b), values)


def _is_empty(lower: Var, upper: Var) -> bool:
    return "%" not in lower.name + upper.name and int(lower.name) >= int(upper.name)


def _identity(name: str, element: ElementType) -> int:
    """The bits with which a reduction starts."""
    top = 1 << element.width - 1
    stated = {"maximumf": -math.inf, "minimumf": math.inf, "maxnumf": math.nan, "minnumf": math.nan}
    stated |= {"mulf": 1, "muli": 1, "andi": -1, "minui": -1, "maxsi": top, "minsi": top - 1}
    return int.from_bytes(element.pack(np.array(stated.get(name, 0), object)).tobytes(), "little")
