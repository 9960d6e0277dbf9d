"""Folds what is constant, merges equal ops and removes unused ones. Each rewrite ends with this."""

from collections import ChainMap, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace

from dialect_adapters.software.analysis.kinds import is_speculatable
from dialect_adapters.software.prepare.building import CONSTANT, Builder
from dialect_adapters.software.prepare.expressions import Affine, Constraint
from dialect_adapters.software.prepare.integers import Integers
from dialect_adapters.software.prepare.loop_directives import is_fixed
from dialect_adapters.software.prepare.program import (
    INDEX,
    Block,
    Function,
    Kind,
    Op,
    Value,
    blocks,
    defined,
    walk,
)
from dialect_adapters.software.prepare.ranges import decided, least, most_trips, tidied, trips

#: A frontend's own estimates do not tell two ops apart.
ESTIMATES = frozenset({"max_mux_size", "partition_indices", "timing"})
_Seen = ChainMap[Hashable, list[Value]]


def simplified(function: Function) -> Function:
    """A copy that shares no op with `function`."""
    folder = _Folder(function.body)
    while folder.is_unfinished:
        folder = _Folder(folder.body)
    _remove_unused(folder.body)
    return replace(function, body=folder.body)


class _Folder:
    """Builds a new `body`. Constants, and indices that need no loop, move to its top level."""

    def __init__(self, body: Block) -> None:
        self._images: dict[Value, Value] = {}
        self._integers = Integers()
        self.body = Block(self._fresh(body.arguments), terminator=body.terminator)
        self._at_top = set(self.body.arguments)
        self._integers.valid |= self._at_top
        self._seen_at_top: _Seen = ChainMap()
        #: Whether another round would fold more.
        self.is_unfinished = False
        self._ops(body.ops, self.body.ops, self._seen_at_top)
        self.body.yields = self._get(body.yields)

    def _fresh(self, values: Sequence[Value]) -> list[Value]:
        made = [value.like() for value in values]
        self._images.update(zip(values, made, strict=True))
        return made

    def _get(self, values: Sequence[Value]) -> list[Value]:
        return [self._images[value] for value in values]

    def _bind(self, values: Sequence[Value], images: Sequence[Value]) -> None:
        self._images.update(zip(values, images, strict=True))

    def _leaf(self, value: Value) -> Affine:
        image = self._images[value]
        return self._integers.form(image) or Affine.of(image)

    def _emit(self, op: Op, out: list[Op]) -> None:
        out.append(op)
        if out is self.body.ops:
            self._at_top.update(op.results)
            self._integers.valid.update(op.results)

    def _ops(self, ops: Sequence[Op], out: list[Op], seen: _Seen) -> None:
        for old in ops:
            operands = self._get(old.operands)
            if old.kind is Kind.COPY:
                self._bind(old.results, operands)
                continue
            expressions = tuple(tidied(each.substitute(self._leaf)) for each in old.expressions)
            op = old.like(operands=operands, expressions=expressions, results=[], blocks=[])
            if op.kind is Kind.LOOP:
                self._loop(old, op, out, seen)
            elif op.kind is Kind.BRANCH:
                self._branch(old, op, out, seen)
            elif op.kind in (Kind.PURE, Kind.APPLY):
                op = op.like(results=[value.like() for value in old.results])
                op.result.constant = old.result.constant
                self._bind(old.results, self._pure(op, out, seen))
            else:
                inner = [self._block(block, seen) for block in old.blocks]
                self._emit(op.like(blocks=inner, results=self._fresh(old.results)), out)

    def _block(self, old: Block, seen: _Seen, made: Block | None = None) -> Block:
        made = made or Block(self._fresh(old.arguments))
        self._ops(old.ops, made.ops, seen.new_child())
        made.yields, made.terminator = self._get(old.yields), old.terminator
        return made

    def _pure(self, op: Op, out: list[Op], seen: _Seen) -> list[Value]:
        if op.kind is Kind.APPLY:
            op.expressions = tuple(_binding(op.expressions, is_upper=op.name == "affine.min"))
            op.name = op.name if len(op.expressions) > 1 else "affine.apply"
        form = op.expressions[0] if op.name == "affine.apply" else None
        folded = (form.value or form.number) if form else self._integers.folded(op)
        if isinstance(folded, Value):
            return [folded]
        if folded is not None:
            (builder := Builder(op.location)).integer(folded, op.result.type)
            op, form = builder.ops[0], None
        is_free = op.name in (CONSTANT, "memref.get_global") or op.result.type == INDEX
        is_free &= all(each.divisor for e in op.expressions for each in e.compounds())
        if is_free and is_speculatable(op.name) and self._at_top.issuperset(op.inputs):
            out, seen = self.body.ops, self._seen_at_top
        stated = tuple(item for item in op.attributes.items() if item[0] not in ESTIMATES)
        key = op.name, *op.operands, op.expressions, stated, *(each.type for each in op.results)
        if key not in seen:
            seen[key] = op.results
            self._emit(op, out)
            if form:
                self._integers.define(op.result, form)
            else:
                self._integers.learn(op)
        return seen[key]

    def _loop(self, old: Op, op: Op, out: list[Op], seen: _Seen) -> None:
        op.set_bounds(_binding(op.lower, is_upper=False), _binding(op.upper, is_upper=True))
        if not is_fixed(op) and most_trips(op) == 0:
            self._bind(old.results, op.operands)
            return
        if not is_fixed(op) and trips(op) == 1 and len(op.lower) == 1:
            (builder := Builder(op.location)).apply(op.lower[0])
            self._bind(old.body.arguments, [*self._pure(builder.ops[0], out, seen), *op.operands])
            self._ops(old.body.ops, out, seen)
            self._bind(old.results, self._get(old.body.yields))
            return
        op = op.like(blocks=[Block(self._fresh(old.body.arguments))])
        if all(self._integers.valid.issuperset(each.leaves()) for each in op.expressions):
            self._integers.valid.add(op.iv)
        parts = zip(old.carried, old.operands, old.body.yields, old.results, strict=True)
        unchanging = {
            result: (argument, self._images[first])
            for argument, first, following, result in parts
            if following in (argument, first)
        }
        self._images.update(unchanging.values())
        self._block(old.body, seen, op.body)
        op = op.like(results=self._fresh(old.results))
        self._images.update({result: first for result, (_, first) in unchanging.items()})
        now = zip(old.results, op.carried, op.operands, op.body.yields, strict=True)
        self.is_unfinished |= any(r not in unchanging and y in (a, f) for r, a, f, y in now)
        self._emit(op, out)

    def _branch(self, old: Op, op: Op, out: list[Op], seen: _Seen) -> None:
        sides, constraints = old.blocks, op.constraints
        if op.operands and op.operands[0] in self._integers.tests:
            constraints, holds = self._integers.tests[op.operands.pop()]
            sides = sides if holds else sides[::-1]
        truths = [True if each in seen else decided(each) for each in constraints]
        if op.operands:
            truths = [None if op.operands[0].constant is None else bool(op.operands[0].constant)]
        if False in truths or all(truths):
            taken = sides[False in truths]
            self._ops(taken.ops, out, seen)
            self._bind(old.results, self._get(taken.yields))
            return
        open_: list[Constraint] = [c for c, t in zip(constraints, truths, strict=False) if not t]
        op.expressions, op.marks = tuple(c[0] for c in open_), tuple(c[1] for c in open_)
        then = self._block(sides[0], seen.new_child({each: [] for each in open_}))
        otherwise = self._block(sides[1], seen)
        op = op.like(blocks=[then, otherwise], results=self._fresh(old.results))
        for result, one, other in zip(old.results, then.yields, otherwise.yields, strict=True):
            if one is other:
                self._images[result] = one
        self._emit(op, out)


def _binding(bounds: Sequence[Affine], is_upper: bool) -> list[Affine]:
    """Those of the bounds that no other implies."""
    kept = list(dict.fromkeys(bounds))
    for bound in list(kept):
        slacks = (bound - each if is_upper else each - bound for each in kept if each != bound)
        if any(least(slack) >= 0 for slack in slacks):
            kept.remove(bound)
    return kept


def _remove_unused(body: Block) -> None:
    """Keeps what an effect or a result of the function needs."""
    needs = defaultdict[Op | Value, list[Op | Value]](list)
    pending: list[Op | Value] = list(body.yields)
    read = _buffers_in_use(body)
    for op in walk(body.ops):
        is_merge = op.kind in (Kind.LOOP, Kind.BRANCH)
        needs[op] += op.inputs if op.kind is not Kind.LOOP else op.inputs[len(op.operands) :]
        for position, result in enumerate(op.results):
            needs[result] += [op, *(block.yields[position] for block in op.blocks if is_merge)]
            if op.kind is Kind.LOOP:
                needs[result].append(op.operands[position])
                needs[op.carried[position]].append(result)
        for block in op.blocks:
            needs[op] += () if is_merge else block.yields
            for inner in block.ops:
                needs[inner].append(op)
        if op.kind in (Kind.STORE, Kind.DEALLOCATE):
            is_local = op.memref.producer and op.memref.producer.kind is Kind.ALLOCATE
            pending += [op] if op.memref in read or not is_local else []
        elif op.kind in (Kind.STREAM, Kind.UNKNOWN, Kind.CONTAINER) or is_fixed(op):
            pending.append(op)
    live = set(pending)
    for item in pending:
        pending += (new := [each for each in dict.fromkeys(needs[item]) if each not in live])
        live.update(new)
    for block in blocks(body):
        block.ops = [op for op in block.ops if op in live]
        for op in (each for each in block.ops if each.kind in (Kind.LOOP, Kind.BRANCH)):
            for position in reversed(range(len(op.results))):
                if op.results[position] not in live:
                    _remove_result(op, position)


def _buffers_in_use(body: Block) -> set[Value]:
    """The values that are used in any way but as the target of a store."""
    used = {value for block in blocks(body) for value in block.yields}
    for op in walk(body.ops):
        used.update(op.operands[: {Kind.STORE: 1, Kind.DEALLOCATE: 0}.get(op.kind)])
    return used


def _remove_result(op: Op, position: int) -> None:
    del op.results[position]
    for block in op.blocks:
        del block.yields[position]
    if op.kind is Kind.LOOP:
        del op.operands[position], op.body.arguments[position + 1]


def hoist_invariants(function: Function) -> None:
    """Moves each pure op out of the loops in which it does not change."""
    for block in blocks(function.body):
        for loop in [op for op in block.ops if op.kind is Kind.LOOP and not is_fixed(op)]:
            varying, moved = defined([loop]), []
            for op in loop.body.ops:
                if (
                    op.kind is Kind.PURE
                    and is_speculatable(op.name)
                    and varying.isdisjoint(op.inputs)
                ):
                    varying.difference_update(op.results)
                    moved.append(op)
            if moved:
                loop.body.ops = [op for op in loop.body.ops if op not in moved]
                position = block.ops.index(loop)
                block.ops[position:position] = moved
                function.note(loop, "hoisted what does not change in a loop")
