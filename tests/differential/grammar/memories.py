"""Arguments, globals, allocations, and views of them."""

import math

from tests.differential.grammar.affine import computed, term, within
from tests.differential.grammar.scopes import SIZES, Memory
from tests.differential.stimulus import any_word
from tests.differential.words import FLOATS, width_of

_PORTS = (
    "gaus.ports = 2",
    "gaus.ports = 2",
    "gaus.ports = 3",
    "gaus.read_ports = 1, gaus.write_ports = 1",
    "gaus.ports = 2, gaus.write_ports = 1",
)


def shape_of(scope):
    extent = scope.module.extent
    rank = scope.pick(1, 1, 1, 1, 2, 2 if len(scope.indices) > 1 else 0) if extent < 20 else 1
    return tuple(extent + scope.pick(0, 0, 1, 2, extent * (rank == 1)) for _ in range(rank))


def marks_of(scope, shape):
    marks = []
    if scope.chance(0.25):
        scope.note("ports")
        marks.append(scope.pick(*_PORTS))
    if shape and scope.chance(0.5 if "banks" in scope.module.statements else 0.03):
        scope.note("banks")
        entries = []
        for dim in scope.rng.sample(range(len(shape)), scope.pick(1, 1, 1, len(shape))):
            kind = scope.pick("cyclic", "cyclic", "block", *["complete"] * (math.prod(shape) < 10))
            factor = min(scope.pick(2, 2, 3, 4, 5), shape[dim])
            entries.append(f'{{dim = {dim}, kind = "{kind}", factor = {factor}}}')
        marks.append(f"gaus.partition = [{', '.join(entries)}]")
    return ", ".join(marks)


def argument(scope, element, shape=None):
    """A new one. One of type `index` is only read, as its words are narrower than its values."""
    shape = shape_of(scope) if shape is None else shape
    memory = Memory("", shape, element, frozenset(), element != "index")
    name = scope.function.parameter(memory.type, marks=marks_of(scope, shape))
    memory = memory._replace(name=name, buffers=frozenset([name]))
    if memory.is_writable:
        scope.function.memories.append(memory)
    return memory


def allocation(scope, element, shape):
    """The caller gives each word a value before it puts this in scope."""
    memory, marks = Memory("", shape, element, frozenset()), marks_of(scope, shape)
    marks = f" {{{marks}}}" * bool(marks)
    name = scope.define(f"memref.{scope.pick('alloc', 'alloca')}(){marks} : {memory.type}")
    return memory._replace(name=name, buffers=frozenset([name]))


def table(scope):
    scope.note("tables")
    element = scope.pick("i1", "i4", "i12", "i48", "bf16", "f16", *scope.module.elements * 2)
    return _global(scope, element, scope.pick((scope.pick(*SIZES),), (3, 4)), is_writable=False)


def variable(scope):
    """A global that keeps its words from one run to the next."""
    scope.note("globals")
    module = scope.module
    if not module.globals:
        module.globals.append(_declared(scope, scope.element(), (module.extent + 1,), True))
    return _got(scope, module.globals[0])._replace(is_writable=not scope.is_parallel)


def _global(scope, element, shape, is_writable):
    return _got(scope, _declared(scope, element, shape, is_writable))


def _declared(scope, element, shape, is_writable):
    def word():
        if element == "i1":
            return scope.pick("true", "false")
        bits, half = any_word(scope.rng, element), 1 << width_of(element) - 1
        return f"0x{bits:0{width_of(element) // 4}X}" if element in FLOATS else str(bits - half)

    def nested(sizes):
        return f"[{', '.join(nested(sizes[1:]) for _ in range(sizes[0]))}]" if sizes else word()

    name = f"@g{next(scope.module.numbers)}"
    memory = Memory(name, shape, element, frozenset([name]), is_writable)
    words = nested(() if scope.chance(0.2) else shape)
    kind = "" if is_writable else " constant"
    scope.module.symbols.append(
        f'memref.global "private"{kind} {name} : {memory.type} = dense<{words}>'
    )
    return memory


def _got(scope, declared):
    return declared._replace(
        name=scope.define(f"memref.get_global {declared.name} : {declared.type}")
    )


def subview(scope, memory, offsets, sizes, steps):
    """An offset is a number or the name of a value."""
    is_static = memory.offset != "?" and all(isinstance(each, int) for each in offsets)
    offset = memory.offset + sum(map(int.__mul__, offsets, memory.strides)) if is_static else "?"
    made = memory._replace(
        shape=tuple(sizes), layout=(tuple(map(int.__mul__, steps, memory.strides)), offset)
    )
    at = f"[{', '.join(map(str, offsets))}] {list(sizes)} {list(steps)}"
    return made._replace(
        name=scope.define(f"memref.subview {memory.name}{at} : {memory.type} to {made.type}")
    )


def window(scope, memory, may_move=True):
    offsets, sizes, steps = [], [], []
    for whole in memory.shape:
        steps.append(step := scope.pick(1, 1, 1, 2))
        sizes.append(size := max((whole - scope.pick(0, 1, 2, whole // 2)) // step, 1))
        room = whole - (size - 1) * step
        moves = may_move and room > 1 and scope.chance(0.3)
        offsets.append(
            computed(scope, within(scope, term(scope), room))
            if moves
            else scope.rng.randrange(room)
        )
    return subview(scope, memory, offsets, sizes, steps)


def view(scope, memory):
    def made(op, between, **changes):
        other = memory._replace(**changes)
        word = "into" if "shape" in op else "to"
        return other._replace(
            name=scope.define(
                f"memref.{op} {memory.name} {between}: {memory.type} {word} {other.type}"
            )
        )

    rank, words = len(memory.shape), math.prod(memory.shape)
    rows = [each for each in (2, 3, 4) if words % each == 0]
    kinds = ["cast", *["subview"] * 2 * bool(rank), *["transpose"] * (rank == 2)]
    if not memory.layout:
        kinds += ["collapse_shape"] * (rank == 2) + ["expand_shape"] * bool(rank == 1 and rows)
        # It counts from the buffer's first word, so its source must be all of that.
        kinds += ["reinterpret_cast"] * (words > 3)
    scope.note(f"views: {(kind := scope.pick(*kinds))}")
    match kind:
        case "subview":
            return window(scope, memory)
        case "cast":
            return made(kind, "", layout=(tuple(memory.strides), scope.pick(memory.offset, "?")))
        case "transpose":
            layout = tuple(memory.strides[::-1]), memory.offset
            return made(kind, "(i, j) -> (j, i) ", shape=memory.shape[::-1], layout=layout)
        case "collapse_shape":
            return made(kind, "[[0, 1]] ", shape=(words,))
        case "expand_shape":
            shape = (count := scope.pick(*rows)), words // count
            return made(kind, f"[[0, 1]] output_shape {list(shape)} ", shape=shape)
    offset = scope.pick(0, 1, 2)
    half = (words - offset) // 2
    shape, strides = scope.pick(((2, half), (half, 1)), ((half, 2), (1, half)), ((half,), (2,)))
    at = f"to offset: [{offset}], sizes: {list(shape)}, strides: {list(strides)} "
    return made(kind, at, shape=shape, layout=(strides, offset))
