"""Prints the SSA as MLIR: affine ops where their operands allow that, and else `scf`."""

import math
import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import count

import numpy as np

from dialect_adapters.software.ir.affine import Affine, Atom, Compound
from gaus_hls.frontends.c.forms import AffineForms
from gaus_hls.frontends.c.lowering import TopFunction
from gaus_hls.frontends.c.pragmas import memory_attributes
from gaus_hls.frontends.c.ssa import (
    LOOPS,
    TAG,
    Buffer,
    SsaBlock,
    SsaBuilder,
    SsaOp,
    SsaValue,
    common_block,
    cone,
    walk,
)
from gaus_hls.frontends.c.syntax import CError
from gaus_pass.mlir.ir.frontends import Position

_CASTS = (
    "extsi",
    "extui",
    "trunci",
    "bitcast",
    "index_cast",
    "extf",
    "truncf",
    "sitofp",
    "uitofp",
    "fptosi",
    "fptoui",
)
_MAX_BOUNDS = 8  # that the least or the greatest of several is split into


def _quoted(text: str) -> str:
    plain = (
        chr(e) if 32 <= e < 127 and chr(e) not in '"\\' else f"\\{e:02X}" for e in os.fsencode(text)
    )
    return f'"{"".join(plain)}"'


def _at(position: Position) -> str:
    return f"loc({_quoted(position.file)}:{position.line}:{position.column})"


def _type(value: SsaValue | Buffer) -> str:
    return "i16" if value.type == TAG else value.type


def _types(values: Sequence[SsaValue]) -> str:
    return ", ".join(map(_type, values))


def _memref(buffer: Buffer, is_flat: bool) -> str:
    shape = [math.prod(filter(None, buffer.shape))] if is_flat else buffer.shape
    sizes = "".join("?x" if size is None else f"{size}x" for size in shape)
    return f"memref<{sizes}{_type(buffer)}>"


def _dictionary(attributes: dict[str, str]) -> str:
    return f" {{{', '.join(f'{k} = {v}' for k, v in attributes.items())}}}" if attributes else ""


def _literal(value: SsaValue) -> str:
    if value.type[0] == "f":
        return f"0x{int.from_bytes(value.number.tobytes(), 'little'):0{value.bits // 4}X}"
    return str(bool(value.number)).lower() if value.type == "i1" else str(value.number)


class ModulePrinter:
    def __init__(self, top: TopFunction) -> None:
        self.builder, self.forms = SsaBuilder(top.function.position), AffineForms()
        self._top, self._parts = top, list[str]()
        self._symbols = Counter([top.function.name])
        self._globals: dict[Buffer, str] = {}
        self._callees: dict[str, str] = {}
        users = defaultdict[Buffer, list[SsaBlock]](list)
        for op in walk([top.body]):
            if op.name == "refusal":
                raise CError(op.detail, op.position)
            if op.buffer and op.block and op.buffer.kind == "local":
                users[op.buffer].append(op.block)
        declared = {op.buffer for op in walk([top.body]) if op.name == "declare"}
        #: Where each local is allocated. In a loop, each iteration gets a fresh one.
        self.homes = {
            buffer: next(
                e for e in common_block(blocks).outwards() if not e.owner or e.owner.name != "if"
            )
            if buffer in declared
            else top.body
            for buffer, blocks in users.items()
        }

    def text(self) -> str:
        top = self._top
        function, scalars, names = (
            _FunctionPrinter(self, top.body),
            iter(top.body.arguments),
            Counter[str](),
        )
        for buffer in (each for port in top.ports for each in port):
            names[buffer.name] += 1
            name = buffer.name + f"_{names[buffer.name]}" * (names[buffer.name] > 1)
            function.add_parameter(
                next(scalars) if buffer.is_register else buffer,
                {"gaus.port": _quoted(name)} if buffer.name else {},
            )
        attributes = {k: v for k, v in top.attributes.items() if k != "no_inline"}
        text = function.text(attributes, top.function.position)
        self._parts.append(f"func.func @{_quoted(top.function.name)}{text}")
        return "module {\n" + "\n".join(self._parts) + f"\n}} {_at(top.function.position)}\n"

    def _symbol(self, name: str) -> str:
        while self._symbols[found := name + f"_{self._symbols[name]}" * bool(self._symbols[name])]:
            self._symbols[name] += 1
        self._symbols[found] += 1
        return f"@{_quoted(found)}"

    def callee(self, name: str, text: str) -> str:
        if text not in self._callees:
            self._callees[text] = self._symbol(name)
            self._parts.append(f"func.func private {self._callees[text]}{text}")
        return self._callees[text]

    def global_(self, buffer: Buffer) -> str:
        if buffer not in self._globals:
            self._globals[buffer] = symbol = self._symbol(buffer.name)
            zero = _literal(self.builder.constant(0, buffer.type))
            literals = {offset: _literal(each) for offset, each in buffer.contents.items()}
            if set(literals.values()) - {zero}:
                words = np.full(math.prod(filter(None, buffer.shape)), zero, object)
                words[list(literals)] = list(literals.values())
                shaped = words if buffer.is_flat else words.reshape(buffer.shape)  # type: ignore[arg-type]
                zero = str(shaped.tolist()).replace("'", "")
            self._parts.append(
                f'memref.global "private" {"constant " * buffer.is_constant}{symbol} : '
                f"{_memref(buffer, buffer.is_flat)} "
                f"= dense<{zero}>{_dictionary(memory_attributes(buffer))} {_at(buffer.position)}"
            )
        return self._globals[buffer]


class _FunctionPrinter:
    """What `body` uses from outside becomes a parameter."""

    def __init__(self, module: ModulePrinter, body: SsaBlock) -> None:
        self._module, self._builder, self._body = module, module.builder, body
        self.parameters: list[SsaValue | Buffer] = []
        self._signature: list[str] = []
        self._serials = count()
        self._names: dict[SsaValue | Buffer, str] = {}
        #: For each block that is open: its lines, and what they define.
        self._open: dict[SsaBlock, tuple[list[str], list[SsaValue | Buffer]]] = {body: ([], [])}
        #: The counters of the affine loops.
        self._dimensions: set[SsaValue] = set()
        self._position = module.builder.position

    def add_parameter(self, given: SsaValue | Buffer, attributes: dict[str, str]) -> None:
        self.parameters.append(given)
        self._names[given] = name = self._fresh()
        if isinstance(given, SsaValue):
            self._signature.append(f"{name}: {_type(given)}{_dictionary(attributes)}")
            return
        is_viewed = given.is_flat and self._body.owner is None
        type_ = _memref(given, given.is_flat and not is_viewed)
        self._signature.append(
            f"{name}: {type_}{_dictionary(attributes | memory_attributes(given))}"
        )
        if is_viewed:
            view = f"memref.collapse_shape {name} [{list(range(len(given.shape)))}] : {type_}"
            self._define(given, self._body, f"{view} into {_memref(given, True)}", given.position)

    def text(self, attributes: dict[str, str], position: Position) -> str:
        self._position = position
        lines = self._block(self._body, "return", position)
        results = f" -> ({_types(self._body.yields)})" if self._body.yields else ""
        stated = " attributes" * bool(attributes) + _dictionary(attributes)
        return f"({', '.join(self._signature)}){results}{stated} {lines} {_at(position)}"

    def _fresh(self) -> str:
        return f"%{next(self._serials)}"

    def _define(
        self, item: SsaValue | Buffer, block: SsaBlock, text: str, position: Position
    ) -> None:
        self._names[item] = name = self._fresh()
        self._open[block][0].append(f"{name} = {text} {_at(position)}")
        self._open[block][1].append(item)

    def _block(self, block: SsaBlock, terminator: str, position: Position) -> str:
        lines, defined = self._open.setdefault(block, ([], []))
        for op in (each for each in block.ops if each.name != "declare"):
            if op.name == "pinned":
                self._names[op.results[0]] = self._name(op.operands[0])
                continue
            self._position = self._builder.position = op.position
            text = self._op(op)
            self._names.update((each, self._fresh()) for each in op.results)
            results = ", ".join(self._names[each] for each in op.results)
            lines.append(f"{results}{' = ' * bool(results)}{text} {_at(op.position)}")
        self._position, yields = position, block.yields
        if terminator == "scf.condition":
            terminator, yields = f"scf.condition({self._name(yields[0])})", yields[1:]
        passed = f" {self._listed(yields)} : {_types(yields)}" if yields else ""
        lines.append(f"{terminator}{passed} {_at(position)}")
        for each in defined:
            del self._names[each]
        del self._open[block]
        return "{\n" + "\n".join(lines) + "\n}"

    def _listed(self, values: Sequence[SsaValue]) -> str:
        return ", ".join(map(self._name, values))

    def _name(self, value: SsaValue) -> str:
        """A floating op goes to the top of the function, or else of the innermost loop."""
        body = self._body
        if value in self._names:
            return self._names[value]
        if value.number is not None:
            type_ = f" : {_type(value)}" * (value.type != "i1")
            self._define(value, body, f"arith.constant {_literal(value)}{type_}", self._position)
            return self._names[value]
        if value.block and value.depth < body.depth:
            self.add_parameter(value, {})
            return self._names[value]
        for each in cone(
            value,
            lambda e: (
                e in self._names
                or (e.depth < body.depth and e is not value)
                or (e.name == "apply" and e is not value)
            ),
        ):
            op = each.op
            assert op and each.floats
            if op.name == "refusal":
                raise CError(op.detail, op.position)
            block = each.block or body
            if block is not body:
                loops = [e for e in self._open if e.owner and e.owner.name in LOOPS]
                block = max([block, *loops], key=lambda e: e.depth)
            if isinstance(found := self._computed(op, each), str):
                self._define(each, block, found, op.position)
            else:
                self._names[each] = self._name(found)
                self._open[block][1].append(each)
        return self._names[value]

    def _computed(self, op: SsaOp, value: SsaValue) -> str | SsaValue:
        """The text of an op without effects, or a value that stands for its result."""
        name, type_ = op.name, _type(value)
        self._builder.position = op.position
        if name == "apply":
            if value.type != "index":
                return f"arith.index_cast {self._name(self._index(op.forms[0]))} : index to {type_}"
            if self._is_affine(op.forms):
                return f"affine.apply {self._map(op.forms)}"
            return self._spelled_out(op.forms[0])
        if name == "offset":
            return self._builder.resize(op.operands[0], type_)
        operands, source = self._listed(op.operands), _type(op.operands[-1])
        name = name if "." in name else f"arith.{name}"
        if op.name in _CASTS:
            return f"{name} {operands} : {source} to {type_}"
        return f"{name} {f'{op.detail}, ' * bool(op.detail)}{operands} : {source}"

    def _index(self, form: Affine) -> SsaValue:
        if (value := form.value) is None:
            return self._builder.apply(form, "index")
        return self._builder.resize(value, "index")

    def _is_affine(self, forms: Sequence[Affine]) -> bool:
        leaves = (leaf for form in forms for leaf in form.leaves())
        is_small = all(abs(form.constant) < 1 << 63 for form in forms)
        return is_small and all(
            e in self._dimensions or e.depth <= self._body.depth for e in leaves
        )

    def _spelled_out(self, form: Affine) -> SsaValue:
        builder = self._builder

        def atom(item: Atom) -> SsaValue:
            if not isinstance(item, Compound):
                return self._index(Affine.of(item))
            left, divisor = self._index(item.left), item.right.constant
            if divisor.bit_count() == 1:
                step = (
                    ("andi", divisor - 1)
                    if item.operator == "mod"
                    else ("shrsi", divisor.bit_length() - 1)
                )
                return builder.binary(step[0], left, step[1])
            quotient = builder.binary("floordivsi", left, divisor)
            return (
                builder.binary("subi", left, builder.binary("muli", quotient, divisor))
                if item.operator == "mod"
                else quotient
            )

        total = builder.constant(0, "index")
        for item, factor in sorted(form.terms, key=lambda term: term[1] < 0):
            total = builder.binary(
                "addi" if factor > 0 else "subi",
                total,
                builder.binary("muli", atom(item), abs(factor)),
            )
        return builder.binary("addi", total, form.constant)

    def _expression(self, form: Affine, names: dict[SsaValue, str]) -> str:
        def atom(item: Atom) -> str:
            if isinstance(item, Compound):
                return f"(({item.left.text(atom)}) {item.operator} {item.right.constant})"
            return names[item]

        return form.text(atom)

    def _map(self, forms: Sequence[Affine]) -> str:
        leaves = dict.fromkeys(leaf for form in forms for leaf in form.leaves())
        groups = [[e for e in leaves if (e in self._dimensions) == kind] for kind in (True, False)]
        names = {
            e: f"{letter}{n}"
            for letter, group in zip("ds", groups, strict=True)
            for n, e in enumerate(group)
        }
        inner = [", ".join(names[e] for e in group) for group in groups]
        outer = [self._listed([self._index(Affine.of(e)) for e in group]) for group in groups]
        results = ", ".join(self._expression(each, names) for each in forms)
        return f"affine_map<({inner[0]})[{inner[1]}] -> ({results})>({outer[0]})[{outer[1]}]"

    def _memory(self, buffer: Buffer) -> str:
        if buffer not in self._names:
            home, type_ = self._module.homes.get(buffer), _memref(buffer, buffer.is_flat)
            if buffer.kind == "global":
                self._define(
                    buffer,
                    self._body,
                    f"memref.get_global {self._module.global_(buffer)} : {type_}",
                    buffer.position,
                )
            elif home in self._open:
                self._define(
                    buffer,
                    home,
                    f"memref.alloca(){_dictionary(memory_attributes(buffer))} : {type_}",
                    buffer.position,
                )
            else:
                self.add_parameter(buffer, {})
        return self._names[buffer]

    def _op(self, op: SsaOp) -> str:
        results = f" -> ({_types(op.results)})" if op.results else ""
        if op.buffer:
            return self._access(op, op.buffer)
        if op.name == "if":
            test, (then, otherwise) = self._name(op.operands[0]), op.blocks
            text = f"scf.if {test}{results} {self._block(then, 'scf.yield', op.position)}"
            return (
                f"{text} else {self._block(otherwise, 'scf.yield', op.position)}"
                if otherwise.ops or results
                else text
            )
        if op.name == "call":
            callee = _FunctionPrinter(self._module, op.blocks[0])
            symbol = self._module.callee(
                op.detail.name, callee.text(op.attributes, op.detail.position)
            )
            given = [
                (self._name(e), _type(e))
                if isinstance(e, SsaValue)
                else (self._memory(e), _memref(e, e.is_flat))
                for e in callee.parameters
            ]
            names, types = (", ".join(each[n] for each in given) for n in (0, 1))
            return f"func.call {symbol}({names}) : ({types}) -> ({_types(op.results)})"
        if op.name not in LOOPS:
            return str(self._computed(op, op.results[0]))
        self._names.update((each, self._fresh()) for block in op.blocks for each in block.arguments)
        first = op.blocks[0]
        pairs = zip(first.arguments[op.name == "for" :], op.operands, strict=True)
        carried = ", ".join(f"{self._names[each]} = {self._name(value)}" for each, value in pairs)
        if op.name == "for":
            dialect, head = self._range(op)
            body = self._block(first, f"{dialect}.yield", op.position)
            head += f" iter_args({carried})" * bool(carried)
            return f"{dialect}.for {head}{results} {body}{_dictionary(op.attributes)}"
        before = self._block(first, "scf.condition", op.position)
        passed = ", ".join(f"{self._names[each]}: {_type(each)}" for each in op.blocks[1].arguments)
        after = (
            "{\n"
            + f"^body({passed}):" * bool(passed)
            + self._block(op.blocks[1], "scf.yield", op.position)[1:]
        )
        stated = " attributes" * bool(op.attributes) + _dictionary(op.attributes)
        return (
            f"scf.while ({carried}) : ({_types(op.operands)}) -> ({_types(op.results)}) {before} "
            f"do {after}{stated}"
        )

    def _range(self, loop: SsaOp) -> tuple[str, str]:
        counter = loop.blocks[0].arguments[0]
        lower, upper = (
            self._bounds(*each) for each in zip(loop.forms, ("maxsi", "minsi"), strict=True)
        )
        if not self._is_affine([*lower, *upper]):
            ends = (self._name(self._index(each)) for each in (*loop.forms, Affine.of(1)))
            return "scf", "{} = {} to {} step {}".format(self._names[counter], *ends)
        self._dimensions.add(counter)
        return (
            "affine",
            f"{self._names[counter]} = max {self._map(lower)} to min {self._map(upper)}",
        )

    def _bounds(self, form: Affine, extreme: str) -> list[Affine]:
        """Those that it is the greatest or the least of."""
        pending, found = [form], []
        for each in pending:
            names = {"maxsi": "minsi", "minsi": "maxsi"}
            leaf = next(
                (
                    a
                    for a, n in each.terms
                    if getattr(a, "name", "") == (extreme if n > 0 else names[extreme])
                ),
                None,
            )
            if leaf is None or len(pending) > 2 * _MAX_BOUNDS or self._is_affine([each]):
                found.append(each)
            else:
                rest, factor = each - Affine.of(leaf) * each.factor(leaf), each.factor(leaf)
                pending += (rest + self._module.forms.signed(e) * factor for e in leaf.operands)
        return found

    def _access(self, op: SsaOp, buffer: Buffer) -> str:
        stored = f"{self._name(op.operands[0])}, " if op.operands else ""
        if is_affine := self._is_affine(op.forms):
            names = {e: self._name(self._index(Affine.of(e))) for e in op.leaves}
            names |= {
                e: f"symbol({name})" for e, name in names.items() if e not in self._dimensions
            }
            subscripts = ", ".join(self._expression(each, names) for each in op.forms)
        else:
            subscripts = self._listed(list(map(self._index, op.forms)))
        dialect = "affine" if is_affine else "memref"
        return (
            f"{dialect}.{op.name} {stored}{self._memory(buffer)}[{subscripts}] : "
            f"{_memref(buffer, buffer.is_flat)}"
        )
