"""Removes the carried counters that a loop's own variable implies, and narrows carried integers."""

from dialect_adapters.software.prepare.building import Builder, predicate_of
from dialect_adapters.software.prepare.expressions import Affine
from dialect_adapters.software.prepare.loop_directives import is_fixed
from dialect_adapters.software.prepare.program import INDEX, Function, Op, Value, loops, replace_op
from dialect_adapters.software.prepare.ranges import trips

_MAX_DEPTH = 8  # of the ops that are searched for a mask


def derive_counters(function: Function) -> None:
    """x += c in each iteration is x = first + c · n, which subscripts can use."""
    for block, loop in loops(function.body):
        inside, after = Builder(loop.location), Builder(loop.location)
        for position, carried in enumerate(loop.carried):
            step, first = _step(carried, loop.body.yields[position]), loop.operands[position]
            if not step or (carried.width or 65) > 64 or len(loop.lower) > 1 or is_fixed(loop):
                continue
            now = _offset(inside, first, (Affine.of(loop.iv) - loop.lower[0]) * step)
            own = _replace(loop.body.arguments, position + 1, carried.like(), loop)
            inside.copy([carried], [now])
            loop.body.yields[position] = inside.binary("addi", own, step)
            if (count := trips(loop)) is not None:
                result = loop.results[position]
                _replace(loop.results, position, result.like(), loop)
                after.copy([result], [after.binary("addi", first, count * step)])
        if inside.ops:
            loop.body.ops[:0] = inside.ops
            replace_op(block, loop, loop, *after.ops)
            function.note(loop, "derived a counter from the loop's variable")


def narrow_counters(function: Function) -> None:
    """A carried integer whose upper bits are always zero is carried without them."""
    for block, loop in loops(function.body):
        before, top, end, after = (Builder(loop.location) for _ in range(4))
        for position, carried in enumerate(loop.carried):
            if carried.width is None or is_fixed(loop):
                continue
            first, following = loop.operands[position], loop.body.yields[position]
            bits = _wrapping_bits(carried, first, following) or max(
                _bits(first), _bits(following), 1
            )
            if bits >= carried.width or carried.type == INDEX:
                continue
            narrow, result = f"i{bits}", loop.results[position]
            loop.operands[position] = before.cast("trunci", first, narrow)
            loop.body.yields[position] = end.cast("trunci", following, narrow)
            argument = _replace(loop.body.arguments, position + 1, Value(narrow), loop)
            top.copy([carried], [top.cast("extui", argument, carried.type)])
            last = _replace(loop.results, position, Value(narrow), loop)
            after.copy([result], [after.cast("extui", last, result.type)])
        if before.ops:
            loop.body.ops = [*top.ops, *loop.body.ops, *end.ops]
            replace_op(block, loop, *before.ops, loop, *after.ops)
            function.note(loop, "narrowed a counter")


def _replace(values: list[Value], position: int, value: Value, owner: Op) -> Value:
    values[position], value.owner = value, owner
    return value


def _offset(builder: Builder, first: Value, offset: Affine) -> Value:
    return builder.binary(
        "addi", first, builder.cast("index_cast", builder.apply(offset), first.type)
    )


def _step(carried: Value, following: Value) -> int | None:
    op = following.producer
    if op and op.name == "affine.apply":
        return (op.expressions[0] - carried).number
    if not op or op.name not in ("arith.addi", "arith.subi"):
        return None
    left, right = op.operands
    if op.name == "arith.addi" and right is carried:
        left, right = right, left
    if left is not carried or right.constant is None or abs(right.constant) >= 1 << 31:
        return None
    return right.constant if op.name == "arith.addi" else -right.constant


def _wrapping_bits(carried: Value, first: Value, following: Value) -> int | None:
    """The bits of a counter that goes up by one, and back to zero at a constant."""
    choice = following.producer
    if not choice or choice.name != "arith.select" or first.constant is None:
        return None
    test, (zero, raised) = choice.operands[0].producer, choice.operands[1:]
    if not test or test.name != "arith.cmpi":
        return None
    if predicate_of(test) in ("ne", "slt", "ult"):
        zero, raised = raised, zero
    elif predicate_of(test) not in ("eq", "sge", "uge"):
        return None
    tested, end = test.operands
    if zero.constant != 0 or _step(carried, raised) != 1 or tested not in (carried, raised):
        return None
    greatest = (end.constant or 0) - (tested is raised)
    return greatest.bit_length() if 0 <= first.constant <= greatest and greatest > 0 else None


def _bits(value: Value, depth: int = _MAX_DEPTH) -> int:
    """How many of its lower bits can be set."""
    op, width = value.producer, value.width or 0
    if value.constant is not None:
        return value.constant.bit_length() if value.constant >= 0 else width
    if not op or not depth or not op.name.startswith("arith."):
        return width
    name = op.name.removeprefix("arith.")
    if name not in ("andi", "extui", "minui", "ori", "remui", "select", "shrui", "xori"):
        return width
    parts = [_bits(each, depth - 1) for each in op.operands[name == "select" :]]
    if name == "shrui":
        return max(parts[0] - max(op.operands[1].constant or 0, 0), 0)
    return max(parts) if name in ("ori", "select", "xori") else min(parts)
