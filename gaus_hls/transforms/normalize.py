"""Turns a function as it was read into a draft, on which the rewrites work."""

from collections.abc import Mapping
from dataclasses import replace

from dialect_adapters.software.analysis.aliases import is_injective, origins_of
from dialect_adapters.software.analysis.calls import Program
from dialect_adapters.software.analysis.forms import Forms
from dialect_adapters.software.analysis.memories import Memories
from dialect_adapters.software.analysis.ranges import least
from dialect_adapters.software.directives.memories import MEMORY_ATTRIBUTES, PORT_ATTRIBUTES
from dialect_adapters.software.ir import records
from dialect_adapters.software.ir.affine import Affine
from dialect_adapters.software.ir.operations import ACCESSES, Kind, Opcode, definition_of
from dialect_adapters.software.ir.program import STEP, Block, Function, Op, Value
from dialect_adapters.software.ir.types import INDEX, INDEX_WIDTH, ShapedType
from gaus_hls.transforms.editing import Builder, Draft, without
from gaus_hls.transforms.simplify import simplified
from gaus_pass.mlir import ir
from gaus_pass.mlir.adapter.region import OPERATION_OUTPUTS, OWNER_OUTPUTS
from gaus_pass.mlir.bindings import Attribute, Location
from gaus_pass.mlir.design import recording

#: The attributes that an earlier schedule left.
OUTPUTS = (*OPERATION_OUTPUTS, *OWNER_OUTPUTS, *records.ALL, *recording.OUTPUTS, "gaus.units")
_BOUNDS = ("lowerBoundMap", "upperBoundMap", "lower_bound", "upper_bound", "step")
_DECODED = ("map", "nontemporal", "condition", "operandSegmentSizes", *_BOUNDS)
_FREE = (Kind.ALLOCATE, Kind.DEALLOCATE, Kind.LOAD, Kind.STORE, Kind.STREAM, Kind.IF)


def normalized(function: Function, program: Program) -> Draft:
    """It takes `function` apart, which must not have been analysed for a schedule."""
    memories, library = Memories(function, program, ()), program.library
    # A library names allocations by their order, which a rewrite may change.
    local = {each.allocation: each for each in memories.named.values() if each.allocation}
    pins_ports = any(e.ports(library) != replace(e, name="").ports(library) for e in local.values())

    def visit(block: Block) -> None:
        ops, block.ops = block.ops, []
        block.terminator = _detached(block.end)
        for op in ops:
            for inner in op.blocks:
                visit(inner)
            if pins_ports and op in local and not op.definition.is_wiring:
                op.attributes = _attributes(op)
                for name, count in zip(PORT_ATTRIBUTES, local[op].ports(library), strict=True):
                    if count is not None:
                        op.set_attribute(name, f"{count} : i64")
            block.ops += _normalized(op, program)

    for block in function.blocks:
        visit(block)
    if len(function.blocks) > 1:
        function.blocks = [_as_one_block(function)]
    fields = {name: getattr(function, name) for name in (*Op.__slots__, *Function.__slots__)}
    draft = Draft(**fields, is_dataflow=program.is_dataflow(function))
    draft.is_called = function in program.called
    _detached(draft)
    return simplified(draft)


def _as_one_block(function: Function) -> Block:
    """A block that runs all its blocks in an `scf.execute_region`."""
    inner, builder = function.blocks[: len(_reached(function.blocks))], Builder(function.location)
    arguments, inner[0].arguments = inner[0].arguments, []
    for block in (each for each in inner if each.end.name == "func.return"):
        block.terminator = Op(definition_of("scf.yield"), block.end.location)
    types = map(str, function.attributes["function_type"].value.results)
    region = builder.add("scf.execute_region", (), *types, blocks=inner, kind=Kind.CONTAINER)
    end = Op(definition_of("func.return"), function.location)
    return Block(arguments, builder.ops, list(region.results), end)


def _normalized(op: Op, program: Program) -> list[Op]:
    origin, kind = op.operation, op.kind
    is_known = origin.context.is_registered_operation(op.name)
    if op.verbatim is not None or not is_known or op.definition.kind is Kind.STREAM:
        is_on_streams = op.verbatim is None and kind in (Kind.STREAM, Kind.ALLOCATE)
        op.kind = Kind.STREAM if is_on_streams else Kind.UNKNOWN
        op.verbatim, op.origin = origin, None
        return [op]
    _detached(op)
    # What a user has timed by hand stays as it is.
    is_pinned = any(n.startswith("gaus.") and n not in MEMORY_ATTRIBUTES for n in op.attributes)
    if kind in (Kind.IF, Kind.APPLY, *ACCESSES):
        op.attributes = without(op.attributes, *_DECODED)
        op.blocks += [Block()] if len(op.blocks) == 1 else []
    if kind is Kind.FOR and (step := _constant_step(op)):
        return counted(op, step)
    if op.blocks and kind is not Kind.IF:
        op.operands, op.expressions, op.marks = [program.values[e] for e in origin.operands], (), ()
        while len(origin.regions) == 1 and len(op.blocks) - 1 not in _reached(op.blocks):
            op.blocks.pop()
    if op.blocks:
        op.kind = Kind.IF if kind is Kind.IF and not is_pinned else Kind.CONTAINER
    elif op.name == "memref.copy" and not op.attributes and _may_copy(*op.operands):
        return copying(op.location, *op.operands)
    elif is_pinned or not (op.is_pure or kind in _FREE):
        op.kind = Kind.UNKNOWN
    return [op]


def _reached(blocks: list[Block]) -> list[int]:
    found = [0]
    for position in found:
        found += (each for each in blocks[position].successors if each not in found)
    return found


def _detached(op: Op) -> Op:
    op.attributes, op.origin = _attributes(op), None
    return op


def _attributes(op: Op) -> Mapping[str, Attribute]:
    stated = op.attributes if isinstance(op.attributes, dict) else ir.attributes(op.operation)
    return without(stated, *OUTPUTS)


def _constant_step(loop: Op) -> int | None:
    step = loop.expressions[loop.marks.index(STEP)]
    number = step.value.constant if step.value else step.number
    is_plain = not loop.is_unsigned and 0 < (loop.iv.width or 0) <= INDEX_WIDTH
    return number if is_plain and (number or 0) > 0 else None


def counted(loop: Op, step: int) -> list[Op]:
    """Counts from 0 unless the step is 1, and in an index whatever the type of the bounds."""
    before, inside = Builder(loop.location), Builder(loop.location)
    lower, upper = (
        [e.substitute(lambda v: before.cast(Opcode.INDEX_CAST, v, INDEX)) for e in ends]
        for ends in (loop.lower, loop.upper)
    )
    stated, counter = loop.iv, Value(INDEX)
    loop.body.arguments[0], counter.owner, current = counter, loop, Affine.of(counter)
    if step != 1:
        first = lower[0] if len(lower) == 1 else Affine.of(before.apply(*lower))
        # The extent of a loop that does not run could wrap around.
        is_safe = all(least(Forms().subscript(end - first)) >= -(2**63) for end in upper)
        upper = upper if is_safe else [Affine.of(before.apply(end, first)) for end in upper]
        lower, upper = [Affine()], [(end - first + (step - 1)) // step for end in upper]
        current = first + current * step
    inside.alias([stated], [inside.cast(Opcode.INDEX_CAST, inside.apply(current), stated.type)])
    loop.body.ops[:0] = inside.ops
    loop.set_bounds(lower, upper)
    loop.attributes = without(loop.attributes, *_DECODED)
    return [*before.ops, loop]


def _may_copy(source: Value, target: Value) -> bool:
    origins = (each for value in (source, target) for each in origins_of(value) or ())
    is_static = None not in ShapedType.of(source.type).shape
    return is_static and is_injective(target.type) and not any(each.stream for each in origins)


def copying(location: Location, source: Value, target: Value) -> list[Op]:
    """The loops of a `memref.copy`, which unlike the op take a known time."""
    shape = ShapedType.of(source.type).shape
    # A copy between parts of a buffer that overlap has no meaning, and no order is better.
    builder, counters = Builder(location), [Value(INDEX) for _ in shape]
    at = list(map(Affine.of, counters))
    builder.store(builder.load(source, at), target, at)
    for counter, size in zip(counters[::-1], shape[::-1], strict=True):
        body, builder.ops = Block([counter], builder.ops), []
        builder.add("affine.for", (), blocks=[body]).set_bounds([Affine()], [Affine.of(size or 0)])
    return builder.ops
