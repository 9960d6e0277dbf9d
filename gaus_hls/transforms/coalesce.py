"""Makes one while loop of a loop and the loop inside it, whose trips depend on the data.

An iteration then runs one trip of the inner loop. The first trip also runs what stood before that
loop, and the last what stood after it, so that the pipeline need not drain between two runs.
"""

import math
from collections.abc import Sequence

from dialect_adapters.software.analysis.ranges import least, least_trips, most, most_trips
from dialect_adapters.software.ir.affine import Affine
from dialect_adapters.software.ir.operations import COMPOUNDS, Kind, Opcode, definition_of
from dialect_adapters.software.ir.program import Block, Op, Value, clone, defined, uses, walk
from dialect_adapters.software.ir.types import INDEX, INDEX_WIDTH, signed_width
from gaus_hls.transforms.editing import (
    Builder,
    Draft,
    Environment,
    add_directive,
    has_demands,
    has_zero,
    loops,
    replace_op,
)


def coalesce(function: Draft, _: Environment, loop: int = 0) -> None:
    """Turns that loop, and the irregular loop inside it, into one pipelined while loop."""
    for block, outer in loops(function.body)[loop : loop + 1]:
        if inner := irregular_loop_in(outer):
            replace_op(block, outer, *_Coalescing(outer, inner).ops())
            function.note(outer, "ran the trips of an irregular nest as one loop")


def irregular_loop_in(outer: Op) -> Op | None:
    """The only loop in `outer`, if the two can become one and lose no bound on their cycles."""
    inside = walk(outer.body.ops)
    compounds = [op for op in inside if op.definition.kind in COMPOUNDS]
    if len(compounds) != 1 or (inner := compounds[0]) not in outer.body.ops:
        return None
    is_open = inner.definition.kind is Kind.WHILE
    is_open |= inner.kind is Kind.FOR and (inner.directives.wait or most_trips(inner) == math.inf)
    is_free = not any(
        has_demands(e) or set(e.directives.spellings) - {"wait"} for e in (outer, inner)
    )
    is_plain = not any(op.kind in (Kind.UNKNOWN, Kind.STREAM) for op in inside)
    values = (*outer.results, *inner.operands, *(v for op in outer.body.ops for v in op.results))
    return (
        inner
        if is_open and is_free and is_plain and all(has_zero(e.type) for e in values)
        else None
    )


class _Coalescing:
    def __init__(self, outer: Op, inner: Op) -> None:
        self._outer, self._inner = outer, inner
        self._entry, self._body = Builder(outer.location), Builder(inner.location)
        position, before = outer.body.ops.index(inner), Builder(inner.location)
        #: What the inner loop starts with. A counted one has its counter and its end last.
        self._initial = [*inner.operands, *(_ends(before, inner) if inner.kind is Kind.FOR else ())]
        self._before = outer.body.ops[:position] + before.ops
        self._after = outer.body.ops[position + 1 :]
        inside = (v for block in inner.blocks for v in (*uses(block.ops), *block.yields))
        self._needed_later = {*inside, *uses(self._after), *outer.body.yields}
        #: For each value that the new loop carries, its first value and its next.
        self._firsts: dict[Value, Value] = {}
        self._nexts: dict[Value, Value] = {}

    def ops(self) -> list[Op]:
        outer, entry, body = self._outer, self._entry, self._body
        first, end = _ends(entry, outer)
        counter = self._carry(first)
        body.alias([outer.iv], [body.cast(Opcode.INDEX_CAST, counter, INDEX)])
        starts = dict(zip(outer.carried, outer.operands, strict=True))
        # With nothing before it, the last trip of one run can set up the next run.
        is_direct = not self._before and outer.iv not in self._initial
        self._firsts |= {
            e: v for e, v in starts.items() if e in self._needed_later or not is_direct
        }
        if is_direct:
            state = carried = [self._carry(starts.get(each, each)) for each in self._initial]
        else:
            is_first = self._carry(entry.integer(1, "i1"))
            state, carried = self._entered(is_first)
        goes_on, rest, state = self._trip(state)
        yielded = dict(zip(outer.carried, outer.body.yields, strict=True))
        stepped = body.binary(Opcode.ADDI, counter, 1)
        held = [each if each in self._firsts else start for each, start in starts.items()]
        anew = [yielded.get(each, each) for each in self._initial] if is_direct else carried
        if not is_direct:
            anew = state if self._inner.kind is Kind.FOR else anew
            self._nexts[is_first] = body.binary(Opcode.XORI, goes_on, 1)
        staying = Block([], rest, [counter, *held, *state])
        leaving = Block([], self._after, [stepped, *outer.body.yields, *anew])
        merged = _either(body, goes_on, staying, leaving)
        self._nexts |= dict(zip((counter, *outer.carried, *carried), merged, strict=True))
        test = body.binary(Opcode.ORI, goes_on, body.compare("slt", stepped, end))
        whole = self._loop(test, merged[1 : 1 + len(held)])
        if least_trips(outer) > 0:
            entry.ops += whole.ops
            entry.alias(outer.results, whole.yields)
        else:
            runs, skipped = entry.compare("slt", first, end), Block([], [], outer.operands)
            entry.alias(outer.results, _either(entry, runs, whole, skipped))
        return entry.ops

    def _carry(self, first: Value) -> Value:
        self._firsts[made := Value(first.type)] = first
        return made

    def _entered(self, is_first: Value) -> tuple[list[Value], list[Value]]:
        """Runs what stood before the inner loop. Returns its state now, and as it is carried."""
        kept = [v for op in self._before for v in op.results if v in self._needed_later]
        earlier = [self._carry(self._entry.zero(each.type)) for each in (*kept, *self._initial)]
        ops = clone(self._before, images := dict[Value, Value]())
        anew = Block([], ops, [images.get(each, each) for each in (*kept, *self._initial)])
        now = _either(self._body, is_first, anew, Block([], [], earlier))
        self._body.alias(kept, now[: len(kept)])
        self._nexts |= dict(zip(earlier, kept, strict=False))
        return now[len(kept) :], earlier[len(kept) :]

    def _trip(self, state: Sequence[Value]) -> tuple[Value, list[Op], list[Value]]:
        """Whether the inner loop goes on, what runs only then, and its next state."""
        inner, body = self._inner, self._body
        if inner.kind is not Kind.FOR:
            test, rest = inner.blocks
            body.alias(test.arguments, state)
            body.ops += test.ops
            body.alias([*rest.arguments, *inner.results], test.yields[1:] * 2)
            return test.yields[0], rest.ops, rest.yields
        *carried, counter, end = state
        body.alias(inner.body.arguments, [body.cast(Opcode.INDEX_CAST, counter, INDEX), *carried])
        runs, trip = body.compare("slt", counter, end), Block([], inner.body.ops, inner.body.yields)
        body.alias(inner.results, results := _either(body, runs, trip, Block([], [], carried)))
        stepped = body.binary(Opcode.ADDI, counter, 1)
        goes_on = body.binary(Opcode.ANDI, runs, body.compare("ne", stepped, end))
        return goes_on, [], [*results, stepped, end]

    def _loop(self, test: Value, results: Sequence[Value]) -> Block:
        """A block of the new loop, which yields what `results` are in its last iteration."""
        builder, count = Builder(self._outer.location), len(self._firsts)
        passed = [*(self._nexts[each] for each in self._firsts), *results]
        received = [each.like() for each in passed]
        ends = (
            Op(definition_of(name), builder.location) for name in ("scf.condition", "scf.yield")
        )
        blocks = [
            Block(list(self._firsts), self._body.ops, [test, *passed], next(ends)),
            Block(received, [], received[:count], next(ends)),
        ]
        firsts, types = list(self._firsts.values()), (each.type for each in passed)
        loop = builder.add("scf.while", firsts, *types, blocks=blocks, kind=Kind.CONTAINER)
        add_directive(loop, "pipeline")
        return Block([], [loop], loop.results[count:])


def _either(builder: Builder, holds: Value, then: Block, otherwise: Block) -> list[Value]:
    """The results of a branch come all at once, so those that need neither side are selects."""
    pairs = list(zip(then.yields, otherwise.yields, strict=True))
    own = defined([*then.ops, *otherwise.ops])
    late = [each for each in dict.fromkeys(pairs) if not own.isdisjoint(each)]
    sides = [Block([], list(e.ops), [p[n] for p in late]) for n, e in enumerate((then, otherwise))]
    branch = builder.add("scf.if", [holds], *(one.type for one, _ in late), blocks=sides)
    made = dict(zip(late, branch.results, strict=True))
    return [made.get(each) or builder.select(holds, *each) for each in pairs]


def _ends(builder: Builder, loop: Op) -> list[Value]:
    """Its bounds, in the narrowest type that holds them: a while loop has no range to tell that."""
    bounds: list[Affine] = [*loop.lower, *loop.upper]
    low, high = min(map(least, bounds)), max(map(most, bounds))
    width = signed_width(int(low), int(high)) if high - low < math.inf else INDEX_WIDTH
    type_ = f"i{max(width, 2)}" if width < INDEX_WIDTH else INDEX
    ends = builder.apply(*loop.lower), builder.apply(*loop.upper, is_least=True)
    return [builder.cast(Opcode.INDEX_CAST, each, type_) for each in ends]
