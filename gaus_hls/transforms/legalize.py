"""Gives a draft the ops that MLIR allows: affine ones where their operands are valid."""

from collections import ChainMap
from collections.abc import Sequence
from functools import reduce

from dialect_adapters.software.analysis.aliases import origins_of
from dialect_adapters.software.ir.affine import Affine, Atom, Compound
from dialect_adapters.software.ir.operations import ACCESSES, Kind, Opcode, definition_of
from dialect_adapters.software.ir.program import LOWER, STEP, UPPER, Block, Op, Value
from dialect_adapters.software.ir.signedness import marked_operands
from dialect_adapters.software.ir.types import INDEX
from gaus_hls.transforms.editing import Builder, Draft


def legalized(draft: Draft) -> Draft:
    """A copy. Each op has its own kind again, but for a container, whose operands are MLIR's."""
    copy = draft.copy()
    _Legalizer(copy).block(copy.body, "func.return")
    return copy


class _Legalizer:
    def __init__(self, function: Draft) -> None:
        self._function, self._builder = function, Builder(function.location)
        self._symbols, self._dimensions = set(function.body.arguments), set[Value]()
        self._computed = ChainMap[Affine, Value]()
        #: What stands for the result of an apply that is no affine op.
        self._replaced: dict[Value, Value] = {}

    def block(self, block: Block, terminator: str | None) -> None:
        outer, is_top = (self._builder, self._computed), block is self._function.body
        self._builder, self._computed = Builder(outer[0].location), self._computed.new_child()
        for op in block.ops:
            self._builder.location, count = op.location, len(self._builder.ops)
            self._op(op)
            for made in self._builder.ops[count:]:
                if is_top or made.kind is Kind.CONSTANT:
                    self._symbols.update(made.results)
        block.ops = self._builder.ops
        block.yields = [self._replaced.get(each, each) for each in block.yields]
        if terminator and (block.terminator is None or block.terminator.name != terminator):
            block.terminator = Op(
                definition_of(terminator), (block.terminator or outer[0]).location
            )
        self._builder, self._computed = outer

    def _op(self, op: Op) -> None:
        kind, builder, replaced = op.definition.kind, self._builder, self._replaced
        if replaced:
            op.operands = [replaced.get(each, each) for each in op.operands]
            op.expressions = tuple(each.renamed(replaced) for each in op.expressions)
        is_counted, is_affine = op.kind is Kind.FOR, all(map(self._is_valid, op.expressions))
        is_stream = kind in ACCESSES and any(e.stream for e in origins_of(op.memref) or ())
        if op.kind is not Kind.CONTAINER or kind is Kind.IF:
            is_opaque = op.verbatim and len(op.regions)
            op.kind = Kind.UNKNOWN if is_opaque else Kind.STREAM if is_stream else kind
        if kind is Kind.APPLY and not is_affine:
            replaced[op.result] = self._extreme(op.expressions, op.definition.opcode)
            return
        is_affine &= kind is not Kind.UPDATE and not (kind is Kind.IF and op.operands)
        dialect = "affine" if is_affine else "memref" if kind in ACCESSES else "scf"
        terminator = None
        if is_counted or kind is Kind.IF or (kind in ACCESSES and not op.verbatim):
            op.definition = definition_of(f"{dialect}.{op.name.partition('.')[2]}")
            terminator = f"{dialect}.yield"
            if not is_affine:
                self._spell_out(op)
        if op.name in ("affine.apply", "affine.for", "affine.parallel"):
            own = op.body.arguments if op.blocks else op.results
            self._dimensions.update(own[: len(own) - len(op.operands) * is_counted])
        # Allo's marks have had their effect, and must not reach what a rewrite has made signed.
        for value in (each for each in marked_operands(op, self._function) if each.type != "i1"):
            plain = builder.add("arith.bitcast", [value], value.type).result
            op.operands = [plain if each is value else each for each in op.operands]
        for block in op.blocks:
            self.block(block, terminator)
        builder.ops.append(op)

    def _spell_out(self, op: Op) -> None:
        """Computes its expressions with ops of `arith`."""
        if op.kind is Kind.FOR:
            ends = self._extreme(op.lower, Opcode.MAXSI), self._extreme(op.upper, Opcode.MINSI)
            op.expressions = tuple(map(Affine.of, (*ends, self._compute(Affine.of(1)))))
            op.marks = LOWER, UPPER, STEP
        elif op.kind is not Kind.IF:
            op.expressions = tuple(Affine.of(self._compute(each)) for each in op.expressions)
        elif op.expressions:
            compare, binary = self._builder.compare, self._builder.binary
            tests = [
                compare("eq" if eq else "sge", self._compute(e), 0) for e, eq in op.constraints
            ]
            op.operands = [reduce(lambda one, other: binary(Opcode.ANDI, one, other), tests)]
            op.expressions, op.marks = (), ()

    def _extreme(self, expressions: Sequence[Affine], opcode: Opcode | None) -> Value:
        assert opcode
        values = list(map(self._compute, expressions))
        return reduce(lambda one, other: self._builder.binary(opcode, one, other), values)

    def _compute(self, expression: Affine) -> Value:
        """A value that holds `expression`."""
        builder = self._builder
        if (value := expression.value or self._computed.get(expression)) is not None:
            return value
        if not expression.terms:
            value = builder.integer(expression.constant, INDEX)
        elif self._is_valid(expression):
            self._dimensions.add(value := builder.apply(expression))
        else:
            valid = tuple(t for t in expression.terms if self._is_valid(Affine((t,))))
            rest = Affine(valid, expression.constant)
            if valid and not self._is_valid(rest):
                value = builder.binary(Opcode.ADDI, self._compute(Affine(valid)), rest.constant)
            else:
                value = self._compute(rest) if rest != Affine() else None
            for atom, factor in (term for term in expression.terms if term not in valid):
                is_subtracted = value is not None and factor < 0
                term = self._scaled(self._atom(atom), -factor if is_subtracted else factor)
                opcode = Opcode.SUBI if is_subtracted else Opcode.ADDI
                value = builder.binary(opcode, value, term) if value else term
        assert value
        self._computed[expression] = value
        return value

    def _atom(self, atom: Atom) -> Value:
        if isinstance(atom, Value):
            return atom
        builder, left, divisor = self._builder, self._compute(atom.left), atom.divisor
        if divisor and divisor.bit_count() == 1:
            if atom.operator == "mod":
                return builder.binary(Opcode.ANDI, left, divisor - 1)
            return builder.binary(Opcode.SHRSI, left, divisor.bit_length() - 1)
        right = self._compute(atom.right)
        if atom.operator != "mod":
            opcode = Opcode.MULI if atom.operator == "mul" else Opcode.FLOORDIVSI
            return builder.binary(opcode, left, right)
        rest = builder.binary(Opcode.REMSI, left, right)
        raised = builder.binary(Opcode.ADDI, rest, right)
        return builder.select(builder.compare("slt", rest, 0), raised, rest)

    def _scaled(self, value: Value, factor: int) -> Value:
        if factor < 1 or factor.bit_count() > 1:
            return self._builder.binary(Opcode.MULI, value, factor)
        shift = factor.bit_length() - 1
        return self._builder.binary(Opcode.SHLI, value, shift) if shift else value

    def _is_valid(self, expression: Affine) -> bool:
        symbols = self._symbols

        def is_valid(each: Compound) -> bool:
            is_product = each.operator == "mul" and symbols.issuperset(each.left.leaves())
            return is_product or symbols.issuperset(each.right.leaves())

        # MLIR prints a negative number as a difference, and cannot parse that of the least.
        parts = (expression, *(p for e in expression.compounds() for p in (e.left, e.right)))
        if any(abs(n) >> 63 for e in parts for n in (e.constant, *(f for _, f in e.terms))):
            return False
        is_known = all(v in symbols or v in self._dimensions for v in expression.leaves())
        return is_known and all(map(is_valid, expression.compounds()))
