"""How many bits each integer needs: by its proven range, and by the bits that its users read."""

from collections import defaultdict

from dialect_adapters.software.analysis.aliases import is_origin
from dialect_adapters.software.analysis.ranges import interval
from dialect_adapters.software.ir.affine import Affine
from dialect_adapters.software.ir.operations import BRANCHES, Kind, Opcode
from dialect_adapters.software.ir.program import Function, Op, Value, walk
from dialect_adapters.software.ir.types import (
    INDEX,
    INDEX_WIDTH,
    ShapedType,
    signed_width,
    width_for,
)

#: No memory has more words than this many bits can number.
ADDRESS_BITS = 32
SHIFTS = (Opcode.SHLI, Opcode.SHRSI, Opcode.SHRUI)
_ALL = 1 << 24  # the bits of MLIR's widest integer


class Widths:
    def __init__(self, function: Function, is_top: bool) -> None:
        self._is_top = is_top
        #: The low bits of each integer that anything reads.
        self._demanded = defaultdict[Value, int](int)
        #: For each value, those of which it reads just as many bits as are read of itself.
        self._passes_on = defaultdict[Value, list[Value]](list)
        #: But a shift reads so many more, and a mask or a type at most so many.
        self._changes: dict[Value, tuple[int, int]] = {}
        for op in walk([function]):
            self._add(op)
        pending = sorted(self._demanded, key=self._demanded.__getitem__)
        while pending:
            more, most = self._changes.get(value := pending.pop(), (0, _ALL))
            bits = max(min(min(self._demanded[value], value.width or _ALL) + more, most), 1)
            for source in (each for each in self._passes_on[value] if self._demanded[each] < bits):
                self._demanded[source] = bits
                pending.append(source)

    def kept(self, value: Value) -> tuple[int, int]:
        """The range of the bits that are built. They are the value's low bits, if not all."""
        low, high = interval(value)
        bits = max(self._demanded[value], 1)
        return (low, high) if width_for(low, high) <= bits else (0, (1 << bits) - 1)

    def of_operator(self, op: Op) -> int | None:
        """The width at which an op on indices gives the right bits. None for any other op."""
        if op.opcode is None or not op.operands or op.operands[-1].type != INDEX:
            return None
        if op.definition.is_modular and op.results and op.result.type != INDEX:
            return None
        return self.needed(op) or INDEX_WIDTH

    def needed(self, op: Op) -> int | None:
        """The width at which an op on integers gives the right bits, if that is known."""
        result = op.results[0] if op.results else op.operands[-1]
        if op.definition.is_modular:
            return width_for(*self.kept(result))
        ranges = [interval(each) for each in (*op.operands, *op.results)]
        if op.opcode is Opcode.SHLI:
            return max(width_for(*self.kept(result)), width_for(*ranges[1]))
        # The others keep their results if their operands are sign-extended.
        is_plain = op.opcode is Opcode.CMPI or op.definition.may_trap or bool(op.definition.fold)
        is_plain = is_plain or op.opcode in (Opcode.SHRSI, Opcode.SHRUI, Opcode.MINUI, Opcode.MAXUI)
        if not is_plain or (op.definition.is_unsigned and min(ranges)[0] < 0):
            return None
        return max(signed_width(*each) for each in ranges)

    def _add(self, op: Op) -> None:
        read, result = list(op.inputs), op.results[0] if op.results else None
        yields = [block.yields for block in op.blocks]
        if op.kind in (Kind.LOAD, Kind.STORE):
            read = list(op.operands)
            for each in op.expressions:
                self._read(self._linear(each), self._address_bits(op.memref))
        elif op.kind is Kind.APPLY and result:
            read, self._passes_on[result] = [], self._linear(op.applied)
        elif result and op.opcode and (op.definition.is_modular or op.opcode is Opcode.SHLI):
            low, read = (read[:1], read[1:]) if op.opcode is Opcode.SHLI else (read, [])
            if result.width and low and (result.type == INDEX) == (low[-1].type == INDEX):
                self._passes_on[result] = low
            elif result.type == INDEX:  # The source stays whole, as a subscript in MLIR needs.
                self._read(low, _ALL)
            else:
                self._read(low, result.width or _ALL)
            masks = [each.constant for each in low if (each.constant or 0) > 0]
            if op.opcode is Opcode.ANDI and result.type != INDEX and masks:
                self._changes[result] = 0, min(filter(None, masks)).bit_length()
        elif op.opcode in SHIFTS and result and result.type != INDEX and read[-1].constant:
            self._passes_on[result], self._changes[result] = (
                read[:1],
                (abs(read[-1].constant), _ALL),
            )
            read = []
        elif op.kind in BRANCHES:
            self._passes_on.update(
                zip(op.results, map(list, zip(*yields, strict=True)), strict=True)
            )
            yields = []
        elif op.kind is Kind.FOR:
            for carried, last, *sources in zip(
                op.carried, op.results, op.operands, *yields, strict=True
            ):
                self._passes_on[carried], self._passes_on[last] = sources, [carried]
            read, yields = [op.iv, *read[len(op.operands) :]], []
        elif op.kind is Kind.PARALLEL:
            read += op.body.arguments
        self._read([*read, *(value for each in yields for value in each)], _ALL)

    def _address_bits(self, memref: Value) -> int:
        """A view, or the argument of a callee, may lie anywhere in a larger memory."""
        shape = ShapedType.of(memref.type).shape
        if None in shape or not is_origin(memref) or not (memref.producer or self._is_top):
            return ADDRESS_BITS
        return min(sum((size or 1).bit_length() for size in shape), ADDRESS_BITS)

    def _linear(self, expression: Affine) -> list[Value]:
        """The values whose low bits give its low bits. All bits of the others are read."""
        self._read([v for e in expression.compounds() for v in Affine.of(e).leaves()], _ALL)
        self._read([each for each in expression.leaves() if each.type != INDEX], _ALL)
        return list(expression.leaves())

    def _read(self, values: list[Value], bits: int) -> None:
        for value in values:
            self._demanded[value] = max(self._demanded[value], bits)
