"""Unrolls loops."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

from dialect_adapters.software.analysis.ranges import most_trips
from dialect_adapters.software.ir.affine import Affine, Constraint
from dialect_adapters.software.ir.operations import LOOPS, Kind, definition_of
from dialect_adapters.software.ir.program import Block, Op, Value, clone, walk
from dialect_adapters.software.ir.types import INDEX
from gaus_hls.transforms.editing import (
    Builder,
    Draft,
    Environment,
    add_result,
    drop_directives,
    holds_loops,
    is_fixed,
    loops,
    replace_op,
)
from gaus_pass.mlir import IRError

MAX_UNROLLED_OPS = 50_000
_MAX_SHORT_TRIPS, _MAX_SHORT_OPS = 32, 256
Warn = Callable[[Op, str], None]


def asks_for_pipeline(holder: Op) -> bool:
    """A loop that is to be flattened gets its pipeline in another way."""
    stated = holder.directives
    return stated.asks_for_pipeline and not (
        holder.is_dataflow if isinstance(holder, Draft) else stated.flatten
    )


def unroll(function: Draft, environment: Environment, factor: int = 0) -> None:
    """Unrolls as directives ask, and each innermost loop that has none by `factor`. 0 is all."""
    factors: dict[Op, int] = {}
    _plan(function.body, asks_for_pipeline(function), factor, factors, environment.warn)
    _size(function.body, factors)
    _unroll_all(function, function.body, factors)


def unroll_short(function: Draft, environment: Environment) -> None:
    """Unrolls each short inner loop that holds only logic, and has no directive."""

    def is_logic(op: Op) -> bool:
        is_product = op.opcode is not None and "mul" in op.opcode
        is_cheap = op.is_speculatable and not (is_product or environment.latency(op))
        return op.kind is Kind.IF or (is_cheap and op.is_pure)

    factors = {}
    for block, loop in loops(function.body):
        ops, count, stated = walk(loop.body.ops), most_trips(loop), loop.directives
        is_short = count <= _MAX_SHORT_TRIPS and count * len(ops) <= _MAX_SHORT_OPS
        is_free = not (stated.spellings or is_fixed(loop)) and block is not function.body
        if is_short and is_free and all(map(is_logic, ops)):
            factors[loop] = 0
    _unroll_all(function, function.body, factors)


def _plan(
    block: Block, in_pipeline: bool, default: int, factors: dict[Op, int], warn: Warn
) -> None:
    for op in block.ops:
        stated = op.directives.unroll
        factor = 0 if in_pipeline else stated
        if factor is None and op.kind is Kind.FOR and not holds_loops(op):
            factor = default
        is_loop = op.definition.kind in LOOPS
        if factor not in (None, 1) and is_loop:
            if cause := _obstacle(op, factor):
                warn(op, f"this loop is not unrolled, as {cause}")
                drop_directives(op, unroll=None)
            else:
                count = most_trips(op)
                factors[op] = 0 if factor >= count else factor
        for inner in op.blocks:
            _plan(inner, in_pipeline or asks_for_pipeline(op), default, factors, warn)


def _obstacle(loop: Op, factor: int | None) -> str | None:
    if loop.kind is not Kind.FOR:
        return "only an affine.for, or an scf.for with a constant step, can be"
    if is_fixed(loop):
        return "it has demands that hold for just this loop"
    return "its trips have no bound" if not factor and most_trips(loop) == math.inf else None


def _size(block: Block, factors: dict[Op, int]) -> int:
    """The ops that it will hold. Too many are refused before any is copied."""
    total, unrolled = 0, None
    for op in block.ops if factors else ():
        size = 1 + sum(_size(inner, factors) for inner in op.blocks)
        if op in factors:
            size = max(size - 1, 1) * (factors[op] + 1 if factors[op] else int(most_trips(op)))
        total += size
        unrolled = op if any(each in factors for each in walk([op])) else unrolled
        if unrolled and total > MAX_UNROLLED_OPS:
            message = (
                f"unrolling this loop would give {total:,} ops, and the limit is "
                f"{MAX_UNROLLED_OPS:,}; unroll by a smaller factor, or pipeline a loop further in"
            )
            raise IRError(unrolled, message)
    return total


def _unroll_all(function: Draft, block: Block, factors: dict[Op, int]) -> None:
    for op in list(block.ops):
        for inner in op.blocks:
            _unroll_all(function, inner, factors)
        if op in factors:
            drop_directives(op, unroll=None)
            builder, factor = Builder(op.location), factors[op]
            first = op.lower[0]
            if len(op.lower) > 1:
                first = Affine.of(builder.apply(*op.lower))
            if factor:
                _by_factor(builder, op, first, factor)
            else:
                count = int(most_trips(op))
                builder.alias(op.results, _copies(builder, op, first, count, op.operands, op.upper))
            is_task = function.is_dataflow and block is function.body
            replace_op(block, op, *([one_task(op, builder.ops)] if is_task else builder.ops))
            function.note(op, f"unrolled a loop by {factor}" if factor else "unrolled a loop fully")


def one_task(loop: Op, ops: Sequence[Op]) -> Op:
    """A region of `ops` in place of a loop or a call. Side by side, each would be a task."""
    images: dict[Value, Value] = {}
    body = Block(ops=clone(ops, images), terminator=Op(definition_of("scf.yield"), loop.location))
    body.yields = [images[each] for each in loop.results]
    scope = definition_of("scf.execute_region")
    return Op(scope, loop.location, [], list(loop.results), blocks=[body], kind=Kind.CONTAINER)


def _by_factor(builder: Builder, loop: Op, first: Affine, factor: int) -> None:
    """`loop` itself does the iterations that remain."""
    inside, counter = Builder(loop.location), Value(INDEX)
    carried = [each.like() for each in loop.carried]
    yields = _copies(inside, loop, first + Affine.of(counter) * factor, factor, carried, ())
    main = loop.like(
        results=[each.like() for each in loop.results],
        blocks=[Block([counter, *carried], inside.ops, yields)],
    )
    rounds = [(end - first) // factor for end in loop.upper]
    main.set_bounds([Affine()], rounds)
    if distance := loop.directives.distance:
        main.directives = replace(main.directives, distance=max(distance // factor, 1))
        main.set_attribute("gaus.distance", f"{main.directives.distance} : i64")
    builder.ops.append(main)
    done = rounds[0] if len(rounds) == 1 else Affine.of(builder.apply(*rounds, is_least=True))
    loop.set_bounds([first, first + done * factor], loop.upper)
    loop.operands = list(main.results)
    builder.ops.append(loop)


def _copies(
    builder: Builder,
    loop: Op,
    first: Affine,
    count: int,
    carried: Sequence[Value],
    ends: Sequence[Affine],
) -> list[Value]:
    """`count` iterations from `first` on, each only if it lies before `ends`."""
    for offset in range(count):
        current = builder.apply(first + offset)
        images = dict(zip(loop.body.arguments, (current, *carried), strict=True))
        ops = clone(loop.body.ops, images)
        yields = [images.get(each, each) for each in loop.body.yields]
        if ends:
            branch = builder.branch([Constraint(end - first - offset - 1) for end in ends], ops)
            yields = [add_result(branch, pair) for pair in zip(yields, carried, strict=True)]
        else:
            builder.ops += ops
        carried = yields
    return list(carried)
