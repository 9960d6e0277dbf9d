"""Writes a legalized draft as MLIR, op for op."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import cast

from dialect_adapters.software.directives.memories import PARTITION, argument_attributes
from dialect_adapters.software.directives.reading import LIMITS
from dialect_adapters.software.ir.affine import Affine, Atom, Compound
from dialect_adapters.software.ir.operations import Kind
from dialect_adapters.software.ir.program import Block, Function, Op, Value, walk
from dialect_adapters.software.ir.reading import inputs_of
from gaus_hls.transforms.editing import without
from gaus_pass.mlir import bindings, ir
from gaus_pass.mlir.bindings import Attribute, Operation
from gaus_pass.mlir.design.demands import OPTIONS


def write_body(function: Op, block: bindings.Block) -> None:
    """Puts its ops at the front of `block`, whose arguments stand for the function's."""
    writer = _Writer(bindings.ir_of(function.location))
    writer.symbols.update(function.body.arguments, *(op.results for op in function.body.ops))
    writer.fill(function.body, block, ())


def write_directives(function: Function, op: Operation, symbols: Mapping[str, Operation]) -> None:
    """Writes those that a rewrite may give the function, its arguments and its globals."""
    for name in (each for each in (LIMITS, OPTIONS) if each in function.attributes):
        op.attributes[name] = function.attributes[name]
    if any(function.argument_attributes):
        write_argument_attributes(op, function.argument_attributes)
    for each in walk([function]):
        if each.kind is Kind.GLOBAL and PARTITION in each.attributes:
            symbols[ir.string(each, "name") or ""].attributes[PARTITION] = each.attributes[
                PARTITION
            ]
            each.attributes = without(each.attributes, PARTITION)


def mark_arguments(function: Operation, positions: Sequence[int], name: str) -> None:
    if positions:
        count = len(ir.blocks(function)[0].arguments)
        stated = [argument_attributes(function, position) for position in range(count)]
        for position in positions:
            stated[position][name] = bindings.ir_of(function).UnitAttr.get()
        write_argument_attributes(function, stated)


def write_argument_attributes(
    function: Operation, stated: Sequence[Mapping[str, Attribute]]
) -> None:
    mlir = bindings.ir_of(function)
    entries = [mlir.DictAttr.get(dict(each)) for each in stated]
    function.attributes["arg_attrs"] = mlir.ArrayAttr.get(entries)


def erase_old_body(function: Operation, entry: Sequence[Operation]) -> None:
    """Erases the ops `entry` of its first block, and its other blocks."""
    entry[-1].erase()
    # The bindings erase a block only with the op that holds it.
    holder = bindings.ir_of(function).Operation.create("builtin.module", regions=1, ip=False)
    for block in ir.blocks(function)[1:]:
        block.append_to(holder.regions[0])
    for op in (holder, *entry[-2::-1]):
        op.erase()


class _Writer:
    def __init__(self, mlir: bindings.Context) -> None:
        self._mlir, self._type = mlir, cache(mlir.Type.parse)
        self._values: dict[Value, bindings.Value] = {}
        #: The values that an affine map takes as symbols.
        self.symbols: set[Value] = set()

    def fill(self, block: Block, made: bindings.Block, siblings: Sequence[bindings.Block]) -> None:
        self._values.update(zip(block.arguments, made.arguments, strict=True))
        point = self._mlir.InsertionPoint.at_block_begin(made)
        for op in block.ops:
            self._op(op, point)
        end = block.end.like(operands=block.yields)
        self._op(end, point, [siblings[each] for each in block.successors])

    def _op(self, op: Op, point: object, successors: Sequence[bindings.Block] = ()) -> None:
        mlir = self._mlir
        if op.verbatim is not None:
            created = op.verbatim.clone(point).operation
            given = (self._values[each] for each in op.operands)
            images = dict(zip(inputs_of(op.verbatim), given, strict=True))
            for each in ir.walk(created):
                for position, value in enumerate(list(each.operands)):
                    if value in images:
                        each.operands[position] = images[value]
        else:
            operands, stated = self._encoded(op)
            is_scope = op.definition.kind is Kind.SCOPE
            created = mlir.Operation.create(
                op.name,
                results=[self._type(each.type) for each in op.results],
                operands=[self._values[each] for each in operands],
                attributes={
                    **op.attributes,
                    **{n: mlir.Attribute.parse(t) for n, t in stated.items()},
                },
                successors=list(successors),
                regions=1 if is_scope else len(op.blocks),
                loc=op.location,
                ip=point,
            ).operation
            self._regions(op, created, is_scope)
        self._values.update(zip(op.results, created.results, strict=True))
        self.symbols.update(op.results if op.kind is Kind.CONSTANT else ())

    def _regions(self, op: Op, created: Operation, is_scope: bool) -> None:
        is_empty = op.kind is Kind.IF and not (op.blocks[1].ops or op.results)
        blocks, made = op.blocks[:1] if is_empty else op.blocks, []
        for position, block in enumerate(blocks):
            types = [self._type(each.type) for each in block.arguments]
            region = created.regions[0 if is_scope else position]
            made.append(region.blocks.append(*types, arg_locs=[op.location] * len(types)))
        for block, own in zip(blocks, made, strict=True):
            self.fill(block, own, made)

    def _encoded(self, op: Op) -> tuple[Sequence[Value], Mapping[str, str]]:
        """Its operands in MLIR, and the attributes that hold its expressions."""
        if op.kind is Kind.CONTAINER or not op.definition.is_affine:
            values = [cast(Value, each.value) for each in op.expressions]
            return [*values, *op.operands] if op.kind is Kind.FOR else [*op.operands, *values], {}
        if op.kind is Kind.FOR:
            (lower, first), (upper, second) = self._map(op.lower), self._map(op.upper)
            sizes = f"array<i32: {len(first)}, {len(second)}, {len(op.operands)}>"
            stated = {"lowerBoundMap": lower, "upperBoundMap": upper, "step": "1 : index"}
            return [*first, *second, *op.operands], stated | {"operandSegmentSizes": sizes}
        if op.kind is Kind.IF:
            head, texts, operands = self._spelled(op.expressions)
            tests = (f"{t} {'==' if m else '>='} 0" for t, m in zip(texts, op.marks, strict=True))
            return operands, {"condition": f"affine_set<{head} : ({', '.join(tests)})>"}
        text, operands = self._map(op.expressions)
        return [*op.operands, *operands], {"map": text}

    def _map(self, expressions: Sequence[Affine]) -> tuple[str, list[Value]]:
        head, texts, operands = self._spelled(expressions)
        return f"affine_map<{head} -> ({', '.join(texts)})>", operands

    def _spelled(self, expressions: Sequence[Affine]) -> tuple[str, list[str], list[Value]]:
        leaves = sorted({v for each in expressions for v in each.leaves()}, key=lambda v: v.order)
        dimensions = {v: f"d{i}" for i, v in enumerate(e for e in leaves if e not in self.symbols)}
        symbols = {v: f"s{i}" for i, v in enumerate(e for e in leaves if e in self.symbols)}
        names = dimensions | symbols

        def name(atom: Atom) -> str:
            if not isinstance(atom, Compound):
                return names[atom]
            operator = "*" if atom.operator == "mul" else atom.operator
            return f"(({atom.left.text(name)}) {operator} ({atom.right.text(name)}))"

        head = f"({', '.join(dimensions.values())})[{', '.join(symbols.values())}]"
        return head, [each.text(name) for each in expressions], list(names)
