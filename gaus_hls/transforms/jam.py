"""Tiles a perfect nest, and unrolls each tile into one iteration."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property, reduce
from itertools import pairwise, product
from typing import NamedTuple

from dialect_adapters.software.analysis.aliases import may_overlap
from dialect_adapters.software.analysis.ranges import decided, least, most, most_trips, whole
from dialect_adapters.software.ir.affine import Affine, Constraint
from dialect_adapters.software.ir.operations import COMPOUNDS, Kind, Opcode
from dialect_adapters.software.ir.program import Op, Value, blocks, clone, defined, uses, walk
from dialect_adapters.software.ir.types import INDEX, ShapedType
from gaus_hls.transforms.accesses import ElementRef, MemoryUse, is_access
from gaus_hls.transforms.balance import FLOAT_IDENTITIES, is_associative
from gaus_hls.transforms.dependences import LoopBand
from gaus_hls.transforms.editing import (
    Builder,
    Draft,
    Environment,
    add_directive,
    add_result,
    drop_promises,
    has_zero,
    loops,
    replace_op,
    without,
)
from gaus_hls.transforms.interchange import chains
from gaus_hls.transforms.promote_accumulators import promote
from gaus_hls.transforms.unroll import MAX_UNROLLED_OPS
from gaus_pass.mlir import IRError

_INFINITY = {"f16": 0x7C00, "bf16": 0x7F80, "f32": 0x7F80_0000, "f64": 0x7FF << 52}
_MAX_BOXED_TRIPS = 1.25  # against those of the longest row


class Accumulator(NamedTuple):
    """The only accesses to a memory. With a `reduction`, the iterations may come in any order."""

    load: Op
    store: Op
    reduction: Op | None


class Tiling:
    """An innermost band, inside the box that holds its iterations."""

    def __init__(self, band: Sequence[Op], box: Sequence[tuple[Affine, list[Affine]]]) -> None:
        self.loops, self.box, self.body = band, box, band[-1].body
        #: The most trips of each side of the box.
        self.trips = [max(min(most(e - first, False) for e in ends), 0) for first, ends in box]
        self.is_boxed = any(
            (e.lower, e.upper) != ([a], b) for e, (a, b) in zip(band, box, strict=True)
        )
        self.inside, self.footprint = defined(self.body.ops), MemoryUse(self.body.ops)
        #: The nest just before that gives an accumulator one value, with the store of that.
        self.fill: tuple[Op, Op] | None = None

    @cached_property
    def accumulators(self) -> list[Accumulator]:
        return list(self._accumulators())

    def take_over(self, before: "Tiling") -> bool:
        """Whether its first iterations can do the work of `before`, which fills a memory."""
        store, *others = before.body.ops or [before.loops[-1]]
        if others or store.kind is not Kind.STORE or store.stored in defined(before.loops[:1]):
            return False
        own = [each.store for each in self.accumulators if each.store.memref is store.memref]
        is_sole = len(self.footprint.stores) == 1 and not self.footprint.is_open
        is_sole &= not any(op.kind is Kind.STREAM for op in walk(self.body.ops))
        if own and self._covers(own[0]) and before._covers(store) and is_sole:
            self.fill = before.loops[0], store
        return self.fill is not None

    def _covers(self, store: Op) -> bool:
        """Whether its subscripts are loops that run over the whole memory, and all loops run."""
        sizes, named = ShapedType.of(store.memref.type).sizes, [e.value for e in store.expressions]
        extents = {each.iv: each.expressions for each in self.loops}
        is_fixed = not any(bound.terms for each in extents.values() for bound in each)
        return (
            is_fixed
            and all(self.trips)
            and all(
                size == 1
                or (named.count(at) == 1 and extents.get(at) == (Affine(), Affine.of(size)))  # type: ignore[arg-type]
                for at, size in zip(named, sizes, strict=True)
            )
        )

    def is_plain(self, access: Op) -> bool:
        """Whether its subscripts alone tell if its element exists."""
        is_static = None not in ShapedType.of(access.memref.type).shape
        return is_static and not ElementRef.of(access).varies_with(self.inside)

    @cached_property
    def carrying(self) -> list[int]:
        """The loops between whose iterations there is a dependence."""
        own = self._directions([op for each in self.accumulators for op in each[:2]])
        every = (*own, *self.directions)
        return [level for level in range(len(self.loops)) if any(each[level] for each in every)]

    @cached_property
    def directions(self) -> set[tuple[int, ...]]:
        """The signs of the distances of each dependence that must keep its order."""
        free = {op for each in self.accumulators if each.reduction for op in each[:2]}
        return self._directions([op for op in self.body.ops if op not in free])

    def allows(self, factors: Sequence[int]) -> bool:
        """Within a tile the order stays, so no dependence may lead to an earlier tile."""
        for signs in self.directions:
            for sign, factor, trips in zip(signs, factors, self.trips, strict=True):
                if sign < 0 and factor < trips:
                    return False
                if sign > 0 and factor == 1:
                    break
        return True

    def _directions(self, ops: Sequence[Op]) -> set[tuple[int, ...]]:
        band, found = LoopBand(self.loops), set[tuple[int, ...]]()
        for each in band.among(band.places(ops)):
            possible = [
                [
                    sign
                    for sign, test in ((0, "="), (1, ">"), (-1, "<"))
                    if each.occurs(f"{{{n}}} {test} 0")
                ]
                for n in range(len(self.loops))
            ]
            for signs in filter(any, product(*possible)):
                found.add(max(signs, tuple(-sign for sign in signs)))
        return found

    def _accumulators(self) -> Iterator[Accumulator]:
        ops, footprint, counts = self.body.ops, self.footprint, Counter(uses(self.body.ops))
        variables = {each.iv for each in self.loops}
        for store in (op for op in ops if op.kind is Kind.STORE and self.is_plain(op)):
            element, update = ElementRef.of(store), store.stored.producer
            load, *others = (
                op
                for op in footprint.loads + footprint.stores
                if may_overlap(op.memref, store.memref)
            )
            inner = (Affine.of(each) for at in element.at for each in at.compounds())
            if (
                others == [store]
                and load in ops[: ops.index(store)]
                and load.kind is Kind.LOAD
                and ElementRef.of(load) == element
                and element.view
                and not footprint.renews(store.memref)
                and all(variables.isdisjoint(each.leaves()) for each in inner)
            ):
                is_free = update in ops and is_associative(update)
                is_free = is_free and update is not None and load.result in update.operands
                is_free &= counts[load.result] == counts[store.stored] == 1
                yield Accumulator(load, store, update if is_free else None)


def tilings(function: Draft) -> list[Tiling]:
    """One for each innermost loop that may be tiled, with as many around it as may join it."""
    found = []
    for band in chains(function):
        ops = walk(band[-1].body.ops)
        guarded = (
            value for op in band[-1].body.ops if not op.is_speculatable for value in op.results
        )
        is_open = not any(op.definition.kind in COMPOUNDS for op in ops)
        if (
            is_open
            and band[-1].directives.pipeline is not False
            and all(has_zero(e.type) for e in guarded)
        ):
            for part in (band[first:] for first in range(len(band))):
                is_free = all(each.directives.flatten is not False for each in part[:-1])
                if is_free and None not in (box := [_side(each, part) for each in part]):
                    found.append(Tiling(part, list(filter(None, box))))
                    break
    by_first = {each.loops[0]: each for each in found}
    for block in blocks(function.body):
        steps = (by_first.get(op) for op in block.ops if not op.is_pure)
        for before, tiling in pairwise(steps):
            if before and tiling and tiling.take_over(before):
                found.remove(before)
    return found


def _side(loop: Op, band: Sequence[Op]) -> tuple[Affine, list[Affine]] | None:
    """A first value and upper bounds that do not change with the band."""
    variables, iv = {each.iv for each in band}, Affine.of(loop.iv)
    lower, upper = (
        [e for e in ends if variables.isdisjoint(e.leaves())] for ends in (loop.lower, loop.upper)
    )
    if len(loop.lower) == len(lower) == 1 and upper == loop.upper:
        return lower[0], upper
    first, last = least(iv, by_types=False), most(iv, by_types=False)
    is_tight = last - first < _MAX_BOXED_TRIPS * most_trips(loop) < math.inf
    return (Affine.of(int(first)), [Affine.of(int(last) + 1)]) if is_tight else None


def jam(
    function: Draft, environment: Environment, band: int = 0, factors: tuple[int, ...] = ()
) -> None:
    """Unrolls the loops of that innermost nest by these factors, or the innermost loop by 2."""
    for tiling in tilings(function)[band : band + 1]:
        count, first = len(tiling.loops), tiling.loops[0]
        factors = factors or (*[1] * (count - 1), 2)
        if len(factors) != count or not min(factors):
            raise IRError(first, f"'factors' must be {count} positive numbers, one for each loop")
        factors = tuple(int(min(n, max(e, 1))) for n, e in zip(factors, tiling.trips, strict=True))
        if (size := math.prod(factors) * len(walk(tiling.body.ops))) > MAX_UNROLLED_OPS:
            raise IRError(first, f"this would give {size:,} ops, of at most {MAX_UNROLLED_OPS:,}")
        if not (environment.is_proved or tiling.allows(factors)):
            raise IRError(first, "these factors would reverse a dependence")
        function.note(
            first, f"unrolled its loops by {' × '.join(map(str, factors))}, and jammed them"
        )
        _tile(function, tiling, factors)


def _tile(function: Draft, tiling: Tiling, factors: Sequence[int]) -> None:
    """The loops that carry nothing go inside, where they set the others' dependences apart."""
    band, levels = tiling.loops, range(len(factors))
    is_whole = [factor >= trips for factor, trips in zip(factors, tiling.trips, strict=True)]
    order = sorted(levels, key=lambda level: (not is_whole[level], level not in tiling.carrying))
    limits = [
        each
        for loop in band
        for each in (
            *(Affine.of(loop.iv) - bound for bound in loop.lower),
            *(bound - loop.iv - 1 for bound in loop.upper),
        )
    ]
    variables, locations, corner = [each.iv for each in band], [e.location for e in band], {}
    for loop, level in zip(band, order, strict=True):
        (first, ends), factor, counter = tiling.box[level], factors[level], Value(INDEX)
        loop.body.arguments[0], counter.owner, loop.location = counter, loop, locations[level]
        loop.set_bounds([Affine()], [(end - first + (factor - 1)) // factor for end in ends])
        corner[variables[level]] = first + Affine.of(counter) * (factor * (not is_whole[level]))
        drop_promises(loop)
    outermost = band[min(sum(is_whole), len(band) - 1)]
    is_in_registers = order[-1] in tiling.carrying and not is_whole[order[-1]]
    is_first = [
        Constraint(Affine.of(loop.iv), is_equality=True)
        for loop, level in zip(band, order, strict=True)
        if tiling.fill and level in tiling.carrying and not is_whole[level]
    ]
    tile = _Tile(tiling, band[-1], is_first if tiling.fill and not is_in_registers else None)
    for offsets in product(*map(range, factors)):
        tile.add({v: corner[v] + n for v, n in zip(variables, offsets, strict=True)}, limits)
    tiling.body.ops = tile.finished()
    if tiling.fill:
        nest, store = tiling.fill
        stores = [store.like(expressions=each.at) for each in tile.stores if is_in_registers]
        replace_op(next(b for b, op in loops(function.body) if op is nest), nest, *stores)
    if is_in_registers and tiling.accumulators:
        promote(function, next(b for b, op in loops(function.body) if op is outermost), outermost)
    elif outermost is not band[-1] and not outermost.directives.flatten:
        add_directive(outermost, "flatten")


class _Tile:
    """The body of the new loops. An iteration that lies past a bound has no effect."""

    def __init__(self, tiling: Tiling, loop: Op, is_first: Sequence[Constraint] | None) -> None:
        """Under `is_first`, the accumulator holds what the nest before would have stored."""
        self._tiling, self._builder, self._is_first = tiling, Builder(loop.location), is_first
        self._roles = {op: each for each in tiling.accumulators for op in each if op}
        self._read_only = {
            op for op in tiling.footprint.loads if not tiling.footprint.writes_to(op.memref)
        }
        #: What each element holds that is only read, or is an accumulator.
        self._words: dict[ElementRef, Value] = {}
        self.stores: dict[ElementRef, Op] = {}
        self._tests: dict[Constraint, Value] = {}
        #: For each element, the tests under which it was loaded.
        self._exists: dict[ElementRef, list[Constraint]] = {}

    def add(self, point: dict[Value, Affine], limits: Sequence[Affine]) -> None:
        """Adds the iteration in which the variables have these values."""

        def moved(expression: Affine) -> Affine:
            return expression.substitute(lambda value: point.get(value, value))

        truths = {each: decided(Constraint(moved(each))) for each in limits}
        if False in truths.values():
            return
        builder, doubted = self._builder, [each for each in limits if not truths[each]]
        guards = [Constraint(moved(each)) for each in doubted]
        unsure = {leaf for each in doubted for leaf in each.leaves()}
        images = {variable: builder.apply(value) for variable, value in point.items()}
        for op in self._tiling.body.ops:
            builder.location, role = op.location, self._roles.get(op)
            if not role and not (op in self._read_only and self._tiling.is_plain(op)):
                made = self._guarded(clone([op], images), [] if op.is_speculatable else guards)
                images.update(zip(op.results, made, strict=True))
                continue
            access = role.load if role else op
            element = ElementRef(access.memref, tuple(map(moved, access.expressions)))
            if element not in self._words:
                self._load(element, access, unsure)
            mask = [each for each in guards if each not in self._exists[element]]
            if op.kind is Kind.LOAD:
                images[op.result] = self._words[element]
            elif is_access(op):
                new, old = images.get(op.stored, op.stored), self._words[element]
                is_masked = role is not None and role.reduction is not None
                self._words[element] = new if is_masked else self._chosen(mask, new, old)
                self.stores[element] = op
            else:
                [made_op] = clone([op], images)
                position = op.operands[0] is access.result
                term, identity = (
                    made_op.operands[position],
                    _identity(builder, op) if mask else None,
                )
                made_op.operands[position] = self._chosen(mask, term, identity or term)
                made_op.attributes = without(op.attributes, "overflowFlags")
                builder.ops.append(made_op)

    def finished(self) -> list[Op]:
        for element, store in self.stores.items():
            made = store.like([self._words[element], element.memref], expressions=element.at)
            self._guarded([made], self._exists[element])
        return self._builder.ops

    def _load(self, element: ElementRef, load: Op, unsure: set[Value]) -> None:
        sizes = ShapedType.of(element.memref.type).sizes
        tests = self._exists[element] = [
            test
            for stated, at, size in zip(load.expressions, element.at, sizes, strict=True)
            if unsure.intersection(stated.leaves()) or (unsure and self._tiling.is_boxed)
            for test in (Constraint(at), Constraint(at * -1 + (size - 1)))
            if not decided(test)
        ]
        made = load.like(results=[load.result.like()], expressions=element.at)
        [word] = self._guarded([made], tests)
        if self._is_first is not None and self._tiling.fill and load in self._roles:
            word = self._chosen(self._is_first, self._tiling.fill[1].stored, word)
        self._words[element] = word

    def _guarded(self, ops: list[Op], tests: Sequence[Constraint]) -> list[Value]:
        """The results of the one op, or zeros where it does not run."""
        builder, results = self._builder, ops[0].results
        if not tests:
            builder.ops += ops
            return results
        zeros = [builder.zero(each.type) for each in results]
        branch = builder.branch(tests, ops)
        return [add_result(branch, pair) for pair in zip(results, zeros, strict=True)]

    def _chosen(self, tests: Sequence[Constraint], then: Value, otherwise: Value) -> Value:
        builder = self._builder
        for test in (each for each in tests if each not in self._tests):
            self._tests[test] = builder.compare(
                "eq" if test.is_equality else "sge", builder.apply(test.expression), 0
            )
        if not tests:
            return then
        holds = reduce(
            lambda a, b: builder.binary(Opcode.ANDI, a, b), map(self._tests.__getitem__, tests)
        )
        return builder.select(holds, then, otherwise)


def _identity(builder: Builder, op: Op) -> Value:
    type_, (low, high) = op.result.type, whole(op.result.width)
    if op.opcode in FLOAT_IDENTITIES:
        return builder.constant(FLOAT_IDENTITIES[op.opcode], type_)
    if type_ in _INFINITY:
        sign = (op.opcode is Opcode.MAXIMUMF) << _INFINITY[type_].bit_length()
        return builder.constant(f"0x{_INFINITY[type_] | sign:X}", type_)
    numbers = {Opcode.MAXSI: low, Opcode.MINSI: high, Opcode.MINUI: -1}
    return builder.integer(numbers.get(op.opcode, op.definition.neutral or 0), type_)  # type: ignore[arg-type]
