"""Copies the program, and turns each loop whose trips are known on entry into a counted one."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial, reduce
from typing import NamedTuple

from dialect_adapters.software.analysis.ranges import MAX_TRIPS, whole
from dialect_adapters.software.ir.affine import Affine
from dialect_adapters.software.ir.types import signed, signed_width, width_for
from gaus_hls.frontends.c.forms import AffineForms
from gaus_hls.frontends.c.ssa import (
    DIVISIONS,
    EXTENSIONS,
    MIRRORED,
    SsaBlock,
    SsaBuilder,
    SsaOp,
    SsaValue,
    cone,
    walk,
)

_MAX_DERIVED_STEP = 1 << 16
_BRIEF, _BRIEF_IN_TASKS = 8, 1 << 12  # iterations, whose cycles a schedule may as well keep
_EFFECTS = ("store", "while", "call", "refusal")


class _Stride(NamedTuple):
    step: int
    #: Whether the counter is known not to wrap around.
    is_exact: bool


class _Limit(NamedTuple):
    """How often a test holds. The number is negative if that is never."""

    trips: Affine
    #: The most that they can be, and the first value of each counter as the test reads it.
    most: int = MAX_TRIPS
    firsts: tuple[tuple[SsaValue, Affine], ...] = ()


class LoopCounting:
    def __init__(self, builder: SsaBuilder) -> None:
        self._builder, self._forms = builder, AffineForms()
        #: By the block of the old value, as a block may be copied more than once.
        self._images: dict[SsaBlock | None, dict[SsaValue, SsaValue]] = {None: {}}
        self._is_unrolled = False

    def copy(self, root: SsaBlock, is_pipelined: bool) -> SsaBlock:
        made, self._is_unrolled = self._builder.block, is_pipelined
        made.yields = self._block(root, [made.add_argument(each.type) for each in root.arguments])
        return made

    def _image(self, value: SsaValue) -> SsaValue:
        images = self._images
        for each in cone(value, lambda each: each.number is not None or each in images[each.block]):
            made = self._builder.rebuilt(each, list(map(self._image, each.operands)))
            images[each.block][each] = self._narrowed(made)
        return (
            self._builder.constant(value.number, value.type)
            if value.number is not None
            else images[value.block][value]
        )

    def _narrowed(self, value: SsaValue) -> SsaValue:
        """C multiplies and divides at least 32 bits, where fewer are often enough and faster."""
        builder, name = self._builder, value.name
        if name not in ("muli", *DIVISIONS) or value.operands[1].number is not None:
            return value
        ranges = [
            self._forms.interval(each) for each in ([value] if name == "muli" else value.operands)
        ]
        is_signed = min(ranges)[0] < 0
        bits = max(
            signed_width(*e) + (name != "muli") if is_signed else width_for(*e) for e in ranges
        )
        if bits >= value.bits or (is_signed and name.endswith("ui")):
            return value
        left, right = (builder.resize(each, f"i{bits}") for each in value.operands)
        found = builder.binary(name if is_signed else name.replace("si", "ui"), left, right)
        return builder.resize(found, value.type, is_signed)

    def _enter(self, old: SsaBlock, values: Sequence[SsaValue], images: Sequence[SsaValue]) -> None:
        self._images[old] = dict(zip(values, images, strict=True))

    def _block(self, old: SsaBlock, arguments: Sequence[SsaValue] = ()) -> list[SsaValue]:
        self._enter(old, old.arguments, arguments)
        return self._rest(old.ops, old.yields)

    def _rest(self, ops: Sequence[SsaOp], yields: Sequence[SsaValue]) -> list[SsaValue]:
        for op in ops:
            self._images[op.block].update(zip(op.results, self._op(op), strict=True))
        return list(map(self._image, yields))

    def _within(self, block: SsaBlock, action: Callable[[], list[SsaValue]]) -> list[SsaValue]:
        outer, self._builder.block = self._builder.block, block
        found = action()
        self._builder.block = outer
        return found

    def _op(self, op: SsaOp) -> Sequence[SsaValue]:
        builder, operands = self._builder, list(map(self._image, op.operands))
        builder.position = op.position
        if op.name == "if":
            return self._branch(operands[0], *(partial(self._block, each) for each in op.blocks))
        if op.results and not (op.blocks or op.buffer):
            return [self._narrowed(builder.rebuilt(op.results[0], operands))]
        outer = self._is_unrolled
        is_unrolled = outer or op.attributes.get("gaus.unroll", "1 : i64") != "1 : i64"
        self._is_unrolled |= _is_pipelined(op.attributes)
        if op.name == "while":
            found = self._loop(op, operands, is_unrolled)
        else:
            made = self._like(op, op.name, operands, len(op.blocks))
            for old, new in zip(op.blocks, made.blocks, strict=True):
                new.yields = self._within(new, partial(self._block, old))
            found = [made.add_result(each.type) for each in op.results]
        self._is_unrolled = outer
        return found

    def _like(self, op: SsaOp, name: str, operands: Sequence[SsaValue], blocks: int) -> SsaOp:
        self._builder.position = op.position
        return self._builder.add(
            name,
            *operands,
            blocks=blocks,
            detail=op.detail,
            buffer=op.buffer,
            attributes=dict(op.attributes),
        )

    def _branch(self, test: SsaValue, *sides: Callable[[], list[SsaValue]]) -> list[SsaValue]:
        if test.number is not None:
            return sides[not test.number]()
        op = self._builder.add("if", test, blocks=2)
        pairs = zip(*map(self._within, op.blocks, sides), strict=True)
        self._builder.position = op.position
        return [self._builder.phi(op, *pair) or pair[0] for pair in pairs]

    def _loop(self, old: SsaOp, firsts: list[SsaValue], is_unrolled: bool) -> Sequence[SsaValue]:
        builder, (body, after) = self._builder, old.blocks
        again, *passed = body.yields
        following = [passed[after.arguments.index(each)] for each in after.yields]
        if again.number == 0:
            return self._block(body, firsts)[1:]
        strides = {
            argument: found
            for argument, value in zip(body.arguments, following, strict=True)
            if (found := self._stride(argument, value))
        }
        # The tests are read in the first iteration, before the loop.
        self._enter(body, body.arguments, firsts)
        fixed = self._copy_invariants(body)
        tests = list(self._conjuncts(again))
        limits = [self._limit(each, strides, fixed, len(tests) == 1) for each in tests]
        known = [each for each in limits if each]
        if known:
            parts = (builder.apply(each.trips, "i64") for each in known)
            trips = self._forms.signed(reduce(partial(builder.binary, "minsi"), parts))
            limit = _Limit(trips, min(e.most for e in known), sum((e.firsts for e in known), ()))
            if all(limits) or (is_unrolled and self._forms.span(trips)[1] < _MAX_DERIVED_STEP):
                return self._counted(old, firsts, following, strides, limit, all(limits))
        return self._open(old, firsts, following)

    def _conjuncts(self, flag: SsaValue) -> Iterator[SsaValue]:
        if flag.name == "andi":
            for each in flag.operands:
                yield from self._conjuncts(each)
            return
        if flag.op and flag.name == "if":
            position, test = flag.op.results.index(flag), flag.operands[0]
            for side, holds in zip(
                flag.op.blocks, (self._builder.negated(test), test), strict=True
            ):
                if side.yields[position].number == 0:
                    yield from self._conjuncts(holds)
        yield flag

    def _stride(self, carried: SsaValue, following: SsaValue) -> _Stride | None:
        if carried.type[0] != "i" or carried.bits > 64:
            return None
        if (step := (self._forms.signed(following) - carried).number) is not None:
            return _Stride(step, True)
        step = (self._forms.congruent(following) - carried).number
        return None if step is None else _Stride(signed(step, carried.bits), False)

    def _copy_invariants(self, body: SsaBlock) -> Callable[[SsaValue], bool]:
        """Copies the ops that give the same in each iteration. Returns the test for such values."""
        written, known = (
            {op.buffer for op in walk([body]) if op.name == "store"},
            dict[SsaValue, bool](),
        )

        def is_fixed(value: SsaValue) -> bool:
            for each in cone(value, lambda each: each in known or each.depth < body.depth):
                known[each] = each.floats and all(known.get(e, True) for e in each.operands)
            return known.get(value, True)

        for op in (each for each in body.ops if each.results and not each.blocks):
            is_changing = op.buffer and (op.buffer in written or op.buffer.stream)
            if not is_changing and all(map(is_fixed, op.operands)):
                known[op.results[0]] = True
                self._rest([op], ())
        return is_fixed

    def _slope(
        self,
        form: Affine,
        strides: dict[SsaValue, _Stride],
        is_fixed: Callable[[SsaValue], bool],
        bits: int | None = None,
    ) -> int | None:
        """How much it grows in an iteration: exactly, or else modulo 2^`bits`."""
        total = 0
        for atom, factor in form.terms:
            if atom in strides and (strides[atom].is_exact or atom.bits >= (bits or 65)):
                total += factor * strides[atom].step
            elif not all(map(is_fixed, Affine.of(atom).leaves())):
                return None
        return signed(total, bits) if bits else total

    def _limit(
        self,
        test: SsaValue,
        strides: dict[SsaValue, _Stride],
        is_fixed: Callable[[SsaValue], bool],
        is_only: bool,
    ) -> _Limit | None:
        """If it `is_only` exit, C lets us assume that the test fails in the end."""
        forms, body = self._forms, test.block
        if not test.op or test.name != "cmpi" or test.operands[0].bits > 64 or not body:
            return None
        # What rests on the result of a branch or an inner loop cannot be read before the loop.
        seen = set[SsaValue]()
        for each in cone(test, lambda each: each in seen or is_fixed(each)):
            if not (each.floats or each in strides):
                return None
            seen.add(each)
        sign, relation, (left, right) = test.op.detail[:-2], test.op.detail[-2:], test.operands
        slopes = [self._slope(forms.signed(each), strides, is_fixed) for each in (left, right)]
        if sign != "u" and slopes[0] is not None and slopes[1] is not None:
            gap = forms.signed(self._image(right)) - forms.signed(self._image(left))
            trips = self._trips(relation, gap, slopes[0] - slopes[1], is_only)
            return None if trips is None else _Limit(trips)
        if is_fixed(left):
            left, right, relation = right, left, MIRRORED[relation]
        if not is_fixed(right):
            return None
        moving = left.operands[0] if left.name in EXTENSIONS else left
        step = self._slope(forms.congruent(moving), strides, is_fixed, moving.bits)
        is_signed = left.name == "extsi" or (sign == "s" and left.name != "extui")
        if not step or (sign == "u" and left.name == "extsi" and step < 0):
            return None
        first, end = self._image(moving), self._image(right)
        start = self._reading(first, is_signed)
        bound = self._reading(end, sign == "s" or (not sign and left is not moving))
        low, high = whole(moving.bits) if is_signed else (0, (1 << moving.bits) - 1)
        if relation == "ne" and left is moving and abs(step) == 1 and (is_only or moving.bits < 64):
            ends = (end, first) if step > 0 else (first, end)
            distance = self._reading(self._builder.binary("subi", *ends), False)
            return _Limit(
                distance
                if distance is not None
                else forms.congruent(ends[0]) - forms.congruent(ends[1])
            )
        if start is None or bound is None:
            return self._wide_limit(relation, first, end, step) if is_only and sign == "u" else None
        if sign == "u" and is_signed and forms.span(start)[0] < 0:
            return None
        # With a step of 2^k, a counter that wraps around would go round for ever.
        slack = abs(step) - (relation in ("lt", "gt"))
        is_inside = (
            forms.span(bound)[1] + slack <= high
            if step > 0
            else forms.span(bound)[0] - slack >= low
        )
        is_exact = is_signed and self._slope(forms.signed(moving), strides, is_fixed) is not None
        ends_anyway = (
            is_only
            and relation != "ne"
            and abs(step).bit_count() == 1
            and (sign, left.name) != ("u", "extsi")
        )
        trips = self._trips(relation, bound - start, step, False)
        if trips is None or not (is_inside or is_exact or ends_anyway):
            return None
        room = high - forms.span(start)[0] if step > 0 else forms.span(start)[1] - low
        own = forms.congruent(moving)
        counter = Affine(own.terms).value
        firsts = (
            ((counter, start - own.constant),) if counter and counter.type == moving.type else ()
        )
        return _Limit(trips, min(room // abs(step), MAX_TRIPS), firsts)

    def _reading(self, value: SsaValue, is_signed: bool) -> Affine | None:
        found = self._forms.signed(value) if is_signed else self._forms.unsigned(value)
        if found is None and value.bits < 64:
            return self._forms.signed(self._builder.resize(value, "i64", False))
        return found if found is None or self._forms.span(found)[1] < 1 << 63 or is_signed else None

    def _wide_limit(
        self, relation: str, first: SsaValue, end: SsaValue, step: int
    ) -> _Limit | None:
        """Of unsigned numbers of 64 bits. Their distance is below 2^63, as the loop ends."""
        small, big = (first, end)[:: 1 if step > 0 else -1]
        if first.type != end.type:
            small, big = (self._builder.resize(each, "i64") for each in (small, big))
        gap, builder = self._forms.congruent(big) - self._forms.congruent(small), self._builder
        if self._forms.interval(small)[0] < 0:
            if relation not in ("lt", "gt") or first.type != end.type:
                return None
            # Unlike in max(big, small) - small, the two carry chains run side by side.
            sides = builder.binary("subi", big, small), builder.constant(0, big.type)
            gap = self._forms.congruent(builder.select(builder.compare("ugt", big, small), *sides))
        trips = self._trips(relation, gap if step > 0 else gap * -1, step, False)
        return (
            None
            if trips is None or (first.type != end.type and self._forms.interval(first)[0] < 0)
            else _Limit(trips)
        )

    def _trips(self, relation: str, gap: Affine, rate: int, is_only: bool) -> Affine | None:
        """How often `0 relation gap` holds while `gap` falls by `rate` each time."""
        if rate < 0:
            relation, gap, rate = MIRRORED[relation], gap * -1, -rate
        is_met = self._forms.span(gap)[0] >= 0 and (gap % (rate or 1)).number == 0
        if (
            not rate
            or relation not in ("lt", "le", "ne")
            or (relation == "ne" and not (is_met or is_only))
        ):
            return None
        return (gap + (rate - (relation != "le"))) // rate

    def _guard(self, body: SsaBlock) -> tuple[SsaOp, SsaBlock] | None:
        """The last op, if it is the branch on whether the loop goes on, and its side for that."""
        again, last = body.yields[0], body.ops[-1] if body.ops else None
        if last is None or last.name != "if":
            return None
        for side, holds in zip(last.blocks, (again, self._builder.negated(again)), strict=True):
            if last.operands[0] is holds and not last.blocks[side is last.blocks[0]].ops:
                return last, side
        return None

    def _assume(self, body: SsaBlock, truth: bool) -> None:
        again = body.yields[0]
        for each in (again, self._builder.negated(again)):
            if each.block is body:
                self._images[body][each] = self._builder.flag(truth == (each is again))
        if (guard := self._guard(body)) and (test := guard[0].operands[0]).block is body:
            self._images[body][test] = self._builder.flag(truth == (guard[1] is guard[0].blocks[0]))

    def _counted(
        self,
        old: SsaOp,
        firsts: list[SsaValue],
        following: list[SsaValue],
        strides: dict[SsaValue, _Stride],
        limit: _Limit,
        is_whole: bool,
    ) -> list[SsaValue]:
        """Unless the limit `is_whole`, the loop may end earlier, and a flag skips the rest."""
        builder, forms, body = self._builder, self._forms, old.blocks[0]
        guard, passed = self._guard(body), body.yields[1:]
        before = body.ops[: -1 if guard else None]
        # The last run of the body only fails the test. If that has no effect, it follows the loop.
        is_peeled = is_whole and not any(
            op.name in _EFFECTS or (op.buffer and op.buffer.stream)
            for op in (*before, *walk(b for e in before for b in e.blocks))
        )
        done = limit.trips
        if forms.span(done)[0] < 0:
            done = forms.signed(builder.binary("maxsi", builder.apply(done, "i64"), 0))
        starts = {
            each: forms.signed(first)
            if each in strides and strides[each].is_exact
            else forms.congruent(first)
            for each, first in zip(body.arguments, firsts, strict=True)
        } | dict(limit.firsts)
        tested = set(self._tested(body.yields[0], body))
        lower = next(
            (
                starts[e]
                for e in body.arguments
                if e in tested and e in strides and strides[e].step == 1
            ),
            Affine(),
        )
        lower = lower if max(map(abs, forms.span(lower))) < MAX_TRIPS else Affine()
        upper = lower + (limit.trips if is_peeled else done + 1)
        extra = (
            []
            if is_peeled
            else [*(builder.constant(0, each.type) for each in passed), builder.flag(True)]
        )
        loop = self._like(old, "for", [*firsts, *extra], 1)
        loop.forms, inside = (lower, upper), loop.blocks[0]
        counter = inside.add_argument("index")
        low, high = forms.span(lower)
        counter.range = low, max(low, min(forms.span(upper)[1] - 1, high + limit.most - is_peeled))
        if (
            limit.firsts
            and lower.terms
            and (
                ends := [
                    e.bits for e, start in limit.firsts if start == lower and strides[e].step == 1
                ]
            )
        ):
            counter.range = low, min(counter.range[1], (1 << ends[0] - (low < 0)) - 1)
        carried = [inside.add_argument(each.type) for each in loop.operands]
        results = [loop.add_result(each.type) for each in loop.operands]
        current, finals = carried[: len(firsts)], results[: len(firsts)]

        def derived(start: Affine, stride: _Stride, type_: str) -> list[SsaValue]:
            counts = Affine.of(counter) - lower, done
            return [
                builder.apply(start + each * stride.step, type_, stride.is_exact) for each in counts
            ]

        for position, each in enumerate(body.arguments):
            if each in strides and (each in tested or abs(strides[each].step) < _MAX_DERIVED_STEP):
                current[position], finals[position] = derived(
                    starts[each], strides[each], each.type
                )

        def iteration() -> list[SsaValue]:
            self._enter(body, body.arguments, current)
            if is_peeled:
                self._assume(body, True)
            return self._rest(
                body.ops, following if is_peeled else [*following, *passed, body.yields[0]]
            )

        is_live = builder.flag(True) if is_whole else carried[-1]
        inside.yields = self._within(
            inside, partial(self._branch, is_live, iteration, lambda: carried)
        )
        if not is_peeled:
            return results[len(firsts) : -1]
        # Only now are the strides known that an inner loop adds to.
        for position, each in enumerate(carried):
            stride = (
                self._stride(each, inside.yields[position]) if current[position] is each else None
            )
            if stride and abs(stride.step) < _MAX_DERIVED_STEP:
                start = (forms.signed if stride.is_exact else forms.congruent)(firsts[position])
                finals[position] = derived(start, stride, each.type)[1]
                form = start + (Affine.of(counter) - lower) * stride.step
                each.op = SsaOp("apply", old.position, is_exact=stride.is_exact, forms=(form,))
        self._enter(body, body.arguments, finals)
        self._assume(body, False)
        return self._rest(body.ops, passed)

    def _tested(self, flag: SsaValue, body: SsaBlock) -> Iterator[SsaValue]:
        seen = set[SsaValue]()
        for test in self._conjuncts(flag):
            for each in cone(test, lambda each: each in seen or each.depth < body.depth):
                seen.add(each)
                yield each

    def _open(
        self, old: SsaOp, firsts: list[SsaValue], following: list[SsaValue]
    ) -> Sequence[SsaValue]:
        """A loop that stays a `while`. What follows its last exit goes into its second block."""
        body, loop = old.blocks[0], self._like(old, "while", firsts, 2)
        before, after = loop.blocks
        guard = self._guard(body) if body.yields[0].block is body else None
        head = body.ops[: -1 if guard else None]
        known = [*body.arguments, *(each for op in head for each in op.results)]
        self._enter(body, body.arguments, [before.add_argument(each.type) for each in firsts])
        before.yields = self._within(
            before, partial(self._rest, head, [body.yields[0], *known] if guard else body.yields)
        )
        passed = [after.add_argument(each.type) for each in before.yields[1:]]
        results = [loop.add_result(each.type) for each in passed]
        if not guard:
            after.yields = [passed[old.blocks[1].arguments.index(e)] for e in old.blocks[1].yields]
            return results
        self._enter(body, known, passed)
        self._assume(body, True)
        after.yields = self._within(after, partial(self._rest, body.ops[-1:], following))
        self._enter(body, known, results)
        self._assume(body, False)
        return self._rest(body.ops[-1:], body.yields[1:])


def mark_waits(root: SsaBlock, attributes: dict[str, str]) -> None:
    """A schedule keeps a loop's longest time, even if a branch skips it or its bound is small.

    In C a bound often has no limit but that of its type, so such loops are waited for instead.
    Tasks and streams are better checked with known times, so there a longer one is kept.
    """
    forms = AffineForms()

    def visit(block: SsaBlock, is_guarded: bool, brief: int) -> int:
        """Returns the most iterations within it."""
        total = 0
        for op in (each for each in block.ops if each.blocks):
            guards = op.name == "if" or (is_guarded and op.name == "call")
            limit = _BRIEF_IN_TASKS if "gaus.dataflow" in op.attributes else brief
            inner = sum(visit(each, guards, limit) for each in op.blocks)
            if op.name == "for":
                low, high = forms.span(extent := op.forms[1] - op.forms[0])
                inner = high * max(inner, 1)
                varies = low < high and not all(each.range for each in extent.leaves())
                if (is_guarded or varies) and inner > brief:
                    op.attributes["gaus.wait"] = "unit"
            total += inner
        return total

    has_streams = any(op.buffer and op.buffer.stream for op in walk([root]))
    visit(root, False, _BRIEF_IN_TASKS if has_streams or "gaus.dataflow" in attributes else _BRIEF)


def _is_pipelined(attributes: dict[str, str]) -> bool:
    return "gaus.target_ii" in attributes or attributes.get("gaus.pipeline") == "true"
