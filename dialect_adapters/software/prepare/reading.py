"""Reads a `func.func` into a program."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from dialect_adapters.software.analysis import records
from dialect_adapters.software.analysis.affine import Applied, bounds_of, condition_of, map_of
from dialect_adapters.software.analysis.kinds import ALLOCATIONS, is_memref, is_pure
from dialect_adapters.software.analysis.memories import MAY_ALIAS
from dialect_adapters.software.analysis.program import Analyses, ports_of
from dialect_adapters.software.directives.memories import (
    MEMORY_ATTRIBUTES,
    PORT_ATTRIBUTES,
    MemrefType,
    argument_attributes,
)
from dialect_adapters.software.directives.reading import read_directives
from dialect_adapters.software.prepare.accesses import may_overlap
from dialect_adapters.software.prepare.building import CONSTANT, Builder, signed, without
from dialect_adapters.software.prepare.expressions import Affine, combine
from dialect_adapters.software.prepare.program import (
    INDEX,
    Block,
    Buffer,
    Function,
    Kind,
    Op,
    Spelled,
    Value,
)
from gaus_pass.mlir import PassContext, bindings, ir
from gaus_pass.mlir.adapter.region import OPERATION_OUTPUTS, OWNER_OUTPUTS
from gaus_pass.mlir.bindings import Operation

OUTPUTS = (*OPERATION_OUTPUTS, *OWNER_OUTPUTS, *records.ALL, "gaus.cycle_time", "gaus.units")
_ACCESSES = {
    "affine.load": Kind.LOAD,
    "affine.store": Kind.STORE,
    "memref.load": Kind.LOAD,
    "memref.store": Kind.STORE,
}
_CONTAINERS = frozenset(
    {"affine.parallel", "memref.alloca_scope"}
    | {f"scf.{name}" for name in ("execute_region", "for", "index_switch", "parallel", "while")}
)
_OF_LOOPS = ("lowerBoundMap", "upperBoundMap", "lower_bound", "upper_bound", "step")
_SEGMENTS = "operandSegmentSizes"


def read_function(op: Operation, context: PassContext, is_aliased: bool) -> Function:
    """`op` has one block. If `is_aliased`, a call may pass it one memory twice."""
    return _Reader(op, context, is_aliased).function


def inputs_of(op: Operation) -> list[bindings.Value]:
    """The operands of `op`, and then the other values that the ops inside it take from outside."""
    inside = ir.walk(op)[:-1] if len(op.regions) else []
    own = {value for each in inside for value in each.results}
    own.update(v for each in (op, *inside) for block in ir.blocks(each) for v in block.arguments)
    used = dict.fromkeys(value for each in inside for value in each.operands)
    return [*op.operands, *(value for value in used if value not in own)]


class _Reader:
    def __init__(self, op: Operation, context: PassContext, is_aliased: bool) -> None:
        self._analyses = analyses = Analyses.of(op, context)
        self._library, self._is_aliased = context.library, is_aliased
        self._values: dict[bindings.Value, Value] = {}
        self._steps = {step.op: step for step in analyses.function.all_steps()}
        self._name = ir.string(op, "sym_name") or ""
        memories = analyses.memories.origins.values()
        # A library names allocations by their order, which a rewrite may change.
        self._pins_ports = any(
            ports_of(each, self._library) != ports_of(replace(each, name=""), self._library)
            for each in memories
            if each.name.startswith("%alloc")
        )
        body = self._block(ir.blocks(op)[0])
        own = ("sym_name", "function_type", "arg_attrs", "res_attrs", "sym_visibility")
        self.function = Function(
            self._name,
            body,
            op.location,
            without(_attributes(op), *own),
            [_spelled(argument_attributes(op, i)) for i in range(len(body.arguments))],
            read_directives(op, "function"),
            analyses.is_dataflow,
        )

    def _define(self, values: Iterable[bindings.Value]) -> list[Value]:
        made = {each: Value(Spelled.of(each.type), self._buffer(each)) for each in values}
        self._values |= made
        return list(made.values())

    def _get(self, values: Iterable[bindings.Value]) -> list[Value]:
        return [self._values[each] for each in values]

    def _buffer(self, value: bindings.Value) -> Buffer | None:
        if not is_memref(value):
            return None
        memories, parts = self._analyses.memories, MemrefType.of(value.type)
        behind = memories.behind(value)
        outside = [each for each in behind if each.name.startswith(("%arg", "@"))]
        names = (None if each.type is None else each.name for each in behind)
        is_ranked = not str(value.type).startswith("memref<*")
        is_local = not outside and value in memories.origins
        return Buffer(
            frozenset((self._name, n) if n and n[0] == "%" else n for n in names),
            parts.shape,
            Spelled.of(bindings.ir_of(value).ShapedType(value.type).element_type),
            is_ranked and memories.view(value) is not None,
            is_local and not (parts.layout or None in parts.shape or self._is_stream(value)),
            self._is_aliased or any(MAY_ALIAS in each.storages for each in outside),
            bool(outside),
        )

    def _is_stream(self, memref: bindings.Value) -> bool:
        return any(each.is_stream for each in self._analyses.memories.behind(memref))

    def _block(self, block: bindings.Block) -> Block:
        *ops, last = ir.operations(block)
        arguments = self._define(block.arguments)
        read = [each for op in ops for each in self._op(op)]
        terminator = last.name, _attributes(last), last.location
        return Block(arguments, read, self._get(last.operands), terminator)

    def _op(self, op: Operation) -> list[Op]:
        name, attributes = op.name, _attributes(op)
        if name in ("affine.for", "scf.for") and self._has_constant_step(op):
            return self._loop(op, attributes)
        if name == "memref.copy" and not attributes and (nest := self._copying(op)):
            return nest
        demands = (n for n in attributes if n.startswith("gaus.") and n not in MEMORY_ATTRIBUTES)
        kind = self._kind(op, has_demands=any(demands))
        read = Op(kind, name, op.location, self._get(op.operands), attributes=attributes)
        if kind in (Kind.UNKNOWN, Kind.STREAM):
            read.original, read.operands = op, self._get(inputs_of(op))
        elif kind is Kind.BRANCH:
            read.blocks = [*map(self._block, ir.blocks(op)), Block()][:2]
            if name == "affine.if":
                condition, equalities = condition_of(self._steps[op])
                read.expressions, read.marks = self._affine(condition), tuple(equalities)
                read.operands, read.attributes = [], without(attributes, "condition")
        elif kind is Kind.CONTAINER:
            read.blocks = list(map(self._block, ir.blocks(op)))
            read.directives = read_directives(op, "loop")
        elif kind in (Kind.LOAD, Kind.STORE, Kind.APPLY):
            count = {Kind.APPLY: 0, Kind.LOAD: 1, Kind.STORE: 2}[kind]
            read.operands, indices = read.operands[:count], read.operands[count:]
            is_affine = name.startswith("affine.")
            read.expressions = (
                self._affine(map_of(self._steps[op]))
                if is_affine
                else tuple(map(Affine.of, indices))
            )
            read.attributes = without(attributes, "map", "nontemporal")
        elif kind is Kind.ALLOCATE and self._pins_ports:
            ports = ports_of(self._analyses.memories.origins[op.results[0]], self._library)
            stated = zip(PORT_ATTRIBUTES, ports, strict=True)
            read.attributes = attributes | {n: f"{c} : i64" for n, c in stated if c is not None}
        read = read.like(results=self._define(op.results))
        if name == CONSTANT and kind is Kind.PURE and (width := read.result.width):
            number = attributes["value"].partition(" ")[0]
            read.result.constant = signed(
                int({"true": "1", "false": "0"}.get(number, number)), width
            )
        return [read]

    def _kind(self, op: Operation, has_demands: bool) -> Kind:
        name = op.name
        if name in _CONTAINERS:
            has_plain_blocks = all(len(region.blocks) == 1 for region in op.regions)
            is_reduction = name == "scf.parallel" and len(op.results)
            return Kind.CONTAINER if has_plain_blocks and not is_reduction else Kind.UNKNOWN
        if has_demands:  # What a user has timed by hand stays as it is.
            return Kind.UNKNOWN
        if self._library.stream_role(name):
            return Kind.STREAM
        if name in _ACCESSES:
            memref = op.operands[_ACCESSES[name] is Kind.STORE]
            return Kind.STREAM if self._is_stream(memref) else _ACCESSES[name]
        if name in ("affine.if", "scf.if"):
            return Kind.BRANCH
        if name in ("affine.apply", "affine.max", "affine.min"):
            return Kind.APPLY
        if name in ALLOCATIONS or name == "memref.dealloc":
            return Kind.ALLOCATE if name in ALLOCATIONS else Kind.DEALLOCATE
        is_known = op.context.is_registered_operation(name) and not len(op.regions)
        return Kind.PURE if is_pure(name) and is_known else Kind.UNKNOWN

    def _copying(self, op: Operation) -> list[Op]:
        """The loops that do the same, which unlike the op take a known time."""
        source, target = self._get(op.operands)
        shape = source.buffer.shape if source.buffer and source.buffer.is_injective else (None,)
        if None in shape or may_overlap(source, target) or any(map(self._is_stream, op.operands)):
            return []
        builder, counters = Builder(op.location), [Value(INDEX) for _ in shape]
        at = list(map(Affine.of, counters))
        builder.store(builder.load(source, at), target, at)
        ops = builder.ops
        for counter, size in zip(counters[::-1], shape[::-1], strict=True):
            ops = [Op(Kind.LOOP, "affine.for", op.location, blocks=[Block([counter], ops)])]
            ops[0].set_bounds([Affine()], [Affine.of(size or 0)])
        return ops

    def _has_constant_step(self, loop: Operation) -> bool:
        if loop.name == "affine.for":
            return True
        step = self._values[loop.operands[2]]
        is_signed = "unsignedCmp" not in loop.attributes and (step.width or 65) <= 64
        return is_signed and (step.constant or 0) > 0

    def _loop(self, op: Operation, attributes: Mapping[str, str]) -> list[Op]:
        """Counts from 0 unless the step is 1, and in an index whatever the type of the bounds."""
        before, inside = Builder(op.location), Builder(op.location)
        if op.name == "affine.for":
            lower, upper = map(self._affine, bounds_of(self._steps[op]))
            step = ir.integer(op, "step") or 1
        else:
            *ends, stride = self._get(op.operands[:3])
            lower, upper = ((Affine.of(before.cast("index_cast", end, INDEX)),) for end in ends)
            step = stride.constant or 1
        initial = self._get(op.operands)[len(op.operands) - len(op.results) :]
        body = self._block(ir.blocks(op)[0])
        stated, counter = body.arguments[0], Value(INDEX)
        body.arguments[0], current = counter, Affine.of(counter)
        if step != 1:
            first = (
                lower[0] if len(lower) == 1 else Affine.of(before.apply(*lower, name="affine.max"))
            )
            lower, upper = (Affine(),), tuple((end - first + (step - 1)) // step for end in upper)
            current = first + current * step
        inside.copy([stated], [inside.cast("index_cast", inside.apply(current), stated.type)])
        body.ops[:0] = inside.ops
        loop = Op(
            Kind.LOOP,
            "affine.for",
            op.location,
            initial,
            self._define(op.results),
            without(attributes, *_OF_LOOPS, _SEGMENTS),
            blocks=[body],
            directives=read_directives(op, "loop"),
        )
        loop.set_bounds(lower, upper)
        return [*before.ops, loop]

    def _affine(self, applied: Applied) -> tuple[Affine, ...]:
        return tuple(applied.fold(Affine.of, lambda each: Affine.of(self._values[each]), combine))


def _attributes(op: Operation) -> dict[str, str]:
    return without(_spelled(ir.attributes(op)), *OUTPUTS)


def _spelled(attributes: Mapping[str, bindings.Attribute]) -> dict[str, str]:
    return {name: Spelled.of(attribute) for name, attribute in attributes.items()}
