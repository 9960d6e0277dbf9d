"""Writes a program as MLIR: in affine ops where their operands are valid, else in scf and arith."""

from collections import ChainMap
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, reduce
from typing import Any

from dialect_adapters.software.prepare.building import CONSTANT, Builder
from dialect_adapters.software.prepare.expressions import Affine, Compound
from dialect_adapters.software.prepare.program import INDEX, Block, Function, Kind, Op, Value
from dialect_adapters.software.prepare.reading import inputs_of
from gaus_pass.mlir import bindings, ir
from gaus_pass.mlir.bindings import Location, Operation


class Writer:
    """One serves many functions, and parses each new type and attribute once."""

    def __init__(self, context: bindings.Context) -> None:
        self._mlir = mlir = bindings.ir_of(context)
        self._parse_type, self._parse_attribute = (
            cache(mlir.Type.parse),
            cache(mlir.Attribute.parse),
        )
        self._point: Any = None
        self._values: dict[Value, bindings.Value] = {}
        self._symbols: set[Value] = set()
        self._dimensions: set[Value] = set()
        self._computed: ChainMap[Affine, Value] = ChainMap()
        #: The op that each loop of the latest function became.
        self.loops: list[tuple[Op, Operation]] = []

    def function(self, function: Function, module: bindings.Block) -> Operation:
        """Appends a new function to `module`."""
        body = function.body
        signature = self._mlir.FunctionType.get(
            self._types(body.arguments), self._types(body.yields)
        )
        described = [
            self._mlir.DictAttr.get(self._attributes(a)) for a in function.argument_attributes
        ]
        attributes = self._attributes(function.attributes) | {
            "sym_name": self._mlir.StringAttr.get(function.name),
            "function_type": self._mlir.TypeAttr.get(signature),
            "arg_attrs": self._mlir.ArrayAttr.get(described),
        }
        point = self._mlir.InsertionPoint(module)
        op = self._mlir.Operation.create(
            "func.func", attributes=attributes, regions=1, loc=function.location, ip=point
        ).operation
        self.body(function, self._new_block(op, 0, body, function.location))
        return op

    def body(self, function: Function, block: bindings.Block) -> None:
        """Puts its ops at the front of `block`, whose arguments stand for the function's."""
        body = function.body
        self._values = dict(zip(body.arguments, block.arguments, strict=True))
        self._symbols, self._dimensions, self.loops = set(body.arguments), set(), []
        self._computed, self._point = ChainMap(), self._mlir.InsertionPoint.at_block_begin(block)
        for op in body.ops:
            self._op(op)
            self._symbols.update(op.results)
        self._end(body, "func.return", function.location)

    def _op(self, op: Op) -> None:
        is_affine = all(map(self._is_valid, op.expressions))
        if op.original is not None:
            self._copy(op)
        elif op.kind is Kind.LOOP:
            self._loop(op, is_affine)
        elif op.kind is Kind.BRANCH:
            self._branch(op, is_affine and not op.operands)
        elif op.kind in (Kind.LOAD, Kind.STORE, Kind.APPLY) and is_affine:
            text, operands = self._map(op.expressions)
            name = op.name.replace("memref.", "affine.")
            self._create(op, name, [*op.operands, *operands], {"map": text})
            if op.name == "affine.apply":
                self._dimensions.add(op.result)
        elif op.kind is Kind.APPLY:
            value = self._extreme(op.expressions, op.name.removeprefix("affine."), op.location)
            self._values[op.result] = self._values[value]
        elif op.kind in (Kind.LOAD, Kind.STORE):
            indices = [self._compute(each, op.location) for each in op.expressions]
            self._create(op, op.name.replace("affine.", "memref."), [*op.operands, *indices])
        else:
            created = self._create(op, op.name, op.operands)
            if op.name == CONSTANT:
                self._symbols.add(op.result)
            if op.name == "affine.parallel":
                self._dimensions.update(op.body.arguments)
            for region, block in enumerate(op.blocks):
                self._fill(created, region, block, "")

    def _copy(self, op: Op) -> None:
        assert op.original is not None
        given = [self._values[each] for each in op.operands]
        images = dict(zip(inputs_of(op.original), given, strict=True))
        copy = op.original.clone(self._point).operation
        for each in ir.walk(copy):
            for position, value in enumerate(list(each.operands)):
                if value in images:
                    each.operands[position] = images[value]
        self._values.update(zip(op.results, copy.results, strict=True))

    def _loop(self, op: Op, is_affine: bool) -> None:
        if is_affine:
            (lower, first), (upper, second) = self._map(op.lower), self._map(op.upper)
            sizes = f"array<i32: {len(first)}, {len(second)}, {len(op.operands)}>"
            attributes = {"lowerBoundMap": lower, "upperBoundMap": upper, "step": "1 : index"}
            operands = [*first, *second, *op.operands]
            created = self._create(
                op, op.name, operands, attributes | {"operandSegmentSizes": sizes}
            )
            self._dimensions.add(op.iv)
        else:
            ends = (op.lower, "max"), (op.upper, "min"), ([Affine.of(1)], "")
            bounds = [self._extreme(*end, op.location) for end in ends]
            created = self._create(op, "scf.for", [*bounds, *op.operands])
        self._fill(created, 0, op.body, "affine.yield" if is_affine else "scf.yield")
        self.loops.append((op, created))

    def _branch(self, op: Op, is_affine: bool) -> None:
        if is_affine:
            head, texts, operands = self._spell(op.expressions)
            tests = (f"{t} {'==' if m else '>='} 0" for t, m in zip(texts, op.marks, strict=True))
            condition = {"condition": f"affine_set<{head} : ({', '.join(tests)})>"}
            created = self._create(op, "affine.if", operands, condition)
        else:
            created = self._create(op, "scf.if", op.operands or [self._condition(op)])
        for region, block in enumerate(op.blocks):
            if not region or block.ops or block.yields:
                self._fill(created, region, block, "affine.yield" if is_affine else "scf.yield")

    def _condition(self, branch: Op) -> Value:
        builder = Builder(branch.location)
        tests = [
            builder.compare("eq" if is_equality else "sge", self._compute(each, branch.location), 0)
            for each, is_equality in branch.constraints
        ]
        return self._emit(builder, reduce(lambda a, b: builder.binary("andi", a, b), tests))

    def _extreme(self, expressions: Sequence[Affine], which: str, location: Location) -> Value:
        builder = Builder(location)
        values = [self._compute(each, location) for each in expressions]
        return self._emit(builder, reduce(lambda a, b: builder.binary(f"{which}si", a, b), values))

    def _compute(self, expression: Affine, location: Location) -> Value:
        """A value that holds `expression`."""
        if (value := expression.value or self._computed.get(expression)) is not None:
            return value
        builder = Builder(location)
        if not expression.terms:
            value = builder.integer(expression.constant, INDEX)
        elif self._is_valid(expression):
            value = builder.apply(expression)
        else:
            valid = tuple(t for t in expression.terms if self._is_valid(Affine.of(t[0])))
            rest = Affine(valid, expression.constant)
            value = self._compute(rest, location) if rest != Affine() else None
            for atom, factor in (term for term in expression.terms if term not in valid):
                is_subtracted = value is not None and factor < 0
                term = _scaled(
                    builder, self._atom(atom, builder), -factor if is_subtracted else factor
                )
                value = (
                    builder.binary("subi" if is_subtracted else "addi", value, term)
                    if value
                    else term
                )
        assert value
        self._computed[expression] = self._emit(builder, value)
        return value

    def _atom(self, atom: Value | Compound, builder: Builder) -> Value:
        if isinstance(atom, Value):
            return atom
        left, divisor = self._compute(atom.left, builder.location), atom.divisor
        if divisor and divisor.bit_count() == 1:
            if atom.operator == "mod":
                return builder.binary("andi", left, divisor - 1)
            return builder.binary("shrsi", left, divisor.bit_length() - 1)
        right = self._compute(atom.right, builder.location)
        if atom.operator != "mod":
            return builder.binary("muli" if atom.operator == "mul" else "floordivsi", left, right)
        rest = builder.binary("remsi", left, right)
        return builder.select(
            builder.compare("slt", rest, 0), builder.binary("addi", rest, right), rest
        )

    def _emit(self, builder: Builder, result: Value) -> Value:
        for op in builder.ops:
            self._op(op)
        return result

    def _is_valid(self, expression: Affine) -> bool:
        if not all(v in self._symbols or v in self._dimensions for v in expression.leaves()):
            return False
        return all(
            self._symbols.issuperset(each.right.leaves())
            or (each.operator == "mul" and self._symbols.issuperset(each.left.leaves()))
            for each in expression.compounds()
        )

    def _spell(self, expressions: Sequence[Affine]) -> tuple[str, list[str], list[Value]]:
        leaves = sorted({v for each in expressions for v in each.leaves()}, key=lambda v: v.order)
        groups = (
            [v for v in leaves if v not in self._symbols],
            [v for v in leaves if v in self._symbols],
        )
        dimensions, symbols = (
            {value: f"{letter}{i}" for i, value in enumerate(group)}
            for letter, group in zip("ds", groups, strict=True)
        )
        names = dimensions | symbols
        head = f"({', '.join(dimensions.values())})[{', '.join(symbols.values())}]"
        return head, [each.text(names.__getitem__) for each in expressions], list(names)

    def _map(self, expressions: Sequence[Affine]) -> tuple[str, list[Value]]:
        head, texts, operands = self._spell(expressions)
        return f"affine_map<{head} -> ({', '.join(texts)})>", operands

    def _create(
        self, op: Op, name: str, operands: Iterable[Value], more: Mapping[str, str] | None = None
    ) -> Operation:
        created = self._mlir.Operation.create(
            name,
            results=self._types(op.results),
            operands=[self._values[each] for each in operands],
            attributes=self._attributes({**op.attributes, **(more or {})}),
            regions=len(op.blocks),
            loc=op.location,
            ip=self._point,
        ).operation
        self._values.update(zip(op.results, created.results, strict=True))
        return created

    def _new_block(self, op: Operation, region: int, block: Block, at: Location) -> bindings.Block:
        types = self._types(block.arguments)
        return self._mlir.Block.create_at_start(op.regions[region], types, [at] * len(types))

    def _fill(self, op: Operation, region: int, block: Block, terminator: str) -> None:
        made, outer = self._new_block(op, region, block, op.location), (self._point, self._computed)
        self._values.update(zip(block.arguments, made.arguments, strict=True))
        self._point, self._computed = self._mlir.InsertionPoint(made), self._computed.new_child()
        for each in block.ops:
            self._op(each)
        self._end(block, terminator, op.location)
        self._point, self._computed = outer

    def _end(self, block: Block, name: str, location: Location) -> None:
        stated, attributes, location = block.terminator or (name, {}, location)
        self._create(Op(Kind.UNKNOWN, "", location), name or stated, block.yields, attributes)

    def _types(self, values: Iterable[Value]) -> list[bindings.Type]:
        return [_handle(each.type, self._parse_type) for each in values]

    def _attributes(self, texts: Mapping[str, str]) -> dict[str, bindings.Attribute]:
        return {name: _handle(text, self._parse_attribute) for name, text in texts.items()}


def _handle(text: str, parse: Any) -> Any:
    return text.handle if hasattr(text, "handle") else parse(text)


def _scaled(builder: Builder, value: Value, factor: int) -> Value:
    if factor > 0 and factor.bit_count() == 1:
        return builder.binary("shli", value, factor.bit_length() - 1) if factor > 1 else value
    return builder.binary("muli", value, factor)
