"""Computes each integer in the bits that its range needs, or that its users read if fewer."""

from dialect_adapters.software.analysis.ranges import interval
from dialect_adapters.software.analysis.widths import SHIFTS, Widths
from dialect_adapters.software.ir.operations import Kind, Opcode
from dialect_adapters.software.ir.program import Block, Op, Value
from dialect_adapters.software.ir.types import INDEX, width_for
from gaus_hls.transforms.editing import Builder, Draft, Environment, is_fixed, put, without
from gaus_pass.mlir.library import Library
from gaus_pass.mlir.library.ssp import OPERATOR_TYPE

_EXTENSIONS = (Opcode.EXTSI, Opcode.EXTUI)
#: These promise something about bits that may now differ, as nothing reads them.
_PROMISES = ("isExact", "nonNeg", "overflowFlags")


def narrow(function: Draft, environment: Environment) -> None:
    """Narrows integer ops, and the integers that loops carry, to the bits that matter."""
    _Narrowing(function, environment.library).block(function.body)


class _Narrowing:
    """All widths are chosen first, since the analyses hold for the function as it was."""

    def __init__(self, function: Draft, library: Library) -> None:
        self._function, self._library = function, library
        self._widths = Widths(function, is_top=False)
        self._bits: dict[Op | Value, tuple[int, Opcode]] = {}
        self._choose(function.body)
        #: For a value that only extends another, that one and the cast.
        self._sources: dict[Value, tuple[Value, Opcode]] = {}

    def _choose(self, block: Block) -> None:
        for op in block.ops:
            for inner in op.blocks:
                self._choose(inner)
            for each in op.carried if op.kind is Kind.FOR and not is_fixed(op) else ():
                if each.width and each.type != INDEX:
                    self._plan(each, each, width_for(*self._widths.kept(each)), each.width)
            if self._is_free(op) and (bits := self._widths.needed(op)):
                amount = interval(op.operands[-1]) if op.opcode in SHIFTS else (0, 0)
                # To shift by the width or more gives poison.
                if amount[0] >= 0:
                    self._plan(op, op.result, max(bits, amount[1] + 1), op.operands[-1].width or 0)

    def _plan(self, holder: Op | Value, value: Value, bits: int, width: int) -> None:
        if bits < width:
            is_signed = self._widths.kept(value)[0] < 0
            self._bits[holder] = bits, Opcode.EXTSI if is_signed else Opcode.EXTUI

    def _is_free(self, op: Op) -> bool:
        """Not if the user has chosen its operator, which is one for this very type."""
        return (
            op.kind is Kind.COMPUTE
            and op.name.startswith("arith.")
            and not op.definition.is_wiring
            and len(op.results) == 1
            and all(each.width and each.type != INDEX for each in op.operands)
            and OPERATOR_TYPE not in op.attributes
            and not self._library.states_type(op.name, op.type_name)
        )

    def block(self, block: Block) -> None:
        builder = Builder(self._function.location)
        for op in block.ops:
            builder.location = op.location
            if op.kind is Kind.FOR:
                self._loop(builder, op)
            elif op in self._bits:
                self._operator(builder, op)
            elif op.opcode is Opcode.TRUNCI and op.operands[0] in self._sources:
                bits = op.result.width or 0
                self._define(builder, op.result, self._resized(builder, op.operands[0], bits))
                self._function.is_changed = True
            else:
                for inner in op.blocks:
                    self.block(inner)
                if op.opcode and self._bits and op.results and op.result.width:
                    op.attributes = without(op.attributes, *_PROMISES)
                if op.opcode in _EXTENSIONS and op.result.width:
                    self._extends(op.result, op.operands[0], op.opcode)
                builder.ops.append(op)
        block.ops = builder.ops

    def _operator(self, builder: Builder, op: Op) -> None:
        (bits, cast), is_test = self._bits[op], op.opcode is Opcode.CMPI
        operands = [self._resized(builder, e, min(bits, e.width or 0)) for e in op.operands]
        made = op.like(operands, [Value("i1" if is_test else f"i{bits}")])
        made.attributes = without(op.attributes, *_PROMISES)
        builder.ops.append(made)
        self._define(builder, op.result, made.result, cast)
        self._function.note(op, "narrowed an integer op to the bits that matter")

    def _loop(self, builder: Builder, loop: Op) -> None:
        body, top, after = loop.body, Builder(loop.location), Builder(loop.location)
        chosen = {n: self._bits[each] for n, each in enumerate(loop.carried) if each in self._bits}
        for n, (bits, cast) in chosen.items():
            carried, result = loop.carried[n], loop.results[n]
            loop.operands[n] = self._resized(builder, loop.operands[n], bits)
            self._define(top, carried, put(body.arguments, n + 1, Value(f"i{bits}"), loop), cast)
            self._define(after, result, put(loop.results, n, Value(f"i{bits}"), loop), cast)
            self._function.note(loop, "narrowed an integer that a loop carries")
        self.block(body)
        top.ops += body.ops
        for n, (bits, _) in chosen.items():
            body.yields[n] = self._resized(top, body.yields[n], bits)
        body.ops = top.ops
        builder.ops += (loop, *after.ops)

    def _define(
        self, builder: Builder, value: Value, source: Value, cast: Opcode = Opcode.EXTUI
    ) -> None:
        """`value` becomes the extension of `source`."""
        builder.alias([value], [builder.cast(cast, source, value.type)])
        if source.type != value.type:
            self._extends(value, source, cast)
        elif source in self._sources:
            self._sources[value] = self._sources[source]

    def _extends(self, value: Value, source: Value, cast: Opcode) -> None:
        inner = self._sources.get(source)
        self._sources[value] = (
            inner if inner and inner[1] in (cast, Opcode.EXTUI) else (source, cast)
        )

    def _resized(self, builder: Builder, value: Value, bits: int) -> Value:
        """Its low bits."""
        if value.constant is not None:
            return builder.integer(value.constant, f"i{bits}")
        source, cast = self._sources.get(value, (value, Opcode.TRUNCI))
        if (source.width or 0) > bits and source in self._sources:
            return self._resized(builder, source, bits)
        return builder.cast(
            Opcode.TRUNCI if (source.width or 0) > bits else cast, source, f"i{bits}"
        )
