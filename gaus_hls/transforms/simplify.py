"""Folds what is constant, merges equal ops and removes unused ones. Each rewrite ends with this."""

from collections import ChainMap, defaultdict
from collections.abc import Hashable, Sequence

from dialect_adapters.software.analysis.forms import Forms
from dialect_adapters.software.analysis.ranges import (
    decided,
    least,
    least_trips,
    most_trips,
    tidied,
)
from dialect_adapters.software.ir.affine import Affine, Constraint
from dialect_adapters.software.ir.operations import Kind, Opcode
from dialect_adapters.software.ir.program import Block, Op, Value, blocks, walk
from dialect_adapters.software.ir.types import INDEX, INDEX_WIDTH
from gaus_hls.transforms.accesses import is_access
from gaus_hls.transforms.editing import Builder, Draft, Environment, is_fixed

#: A frontend's own estimates do not tell two ops apart.
ESTIMATES = frozenset({"max_mux_size", "partition_indices", "timing"})
_Seen = ChainMap[Hashable, list[Value]]


def simplify(function: Draft, _: Environment) -> None:
    """Folds constants, merges equal ops and removes unused ones, as each rewrite does last."""
    function.is_changed = True


def simplified(function: Draft) -> Draft:
    """A copy that shares no op with `function`."""
    folder = _Folder(function.body, function.is_dataflow)
    while folder.is_unfinished:
        folder = _Folder(folder.body, function.is_dataflow)
    _remove_unused(folder.body)
    return function.with_body(folder.body)


class _Folder:
    """Builds a new `body`. Constants, and indices that need no loop, move to its top level."""

    def __init__(self, body: Block, has_tasks: bool) -> None:
        self._has_tasks = has_tasks
        self._images: dict[Value, Value] = {}
        #: The indices that an affine op may take, and the values that are affine in those.
        self._valid, self._affine = set[Value](), set[Value]()
        self._forms = Forms(lambda value: value not in self._affine)
        #: For a truth value, the constraints that it tests, and whether it is true if they hold.
        self._tests: dict[Value, tuple[list[Constraint], bool]] = {}
        self.body = Block(self._fresh(body.arguments), terminator=body.terminator)
        self._at_top = set(self.body.arguments)
        self._valid.update(each for each in self._at_top if each.type == INDEX)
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

    def _expression(self, old: Affine, is_subscript: bool) -> Affine:
        moved = old.renamed(self._images)
        if all(v.constant is None and v not in self._affine for v in moved.leaves()):
            return tidied(moved)
        return self._forms.subscript(moved) if is_subscript else self._forms.exact(moved)

    def _emit(self, op: Op, out: list[Op]) -> None:
        out.append(op)
        if out is self.body.ops:
            self._at_top.update(op.results)
            self._valid.update(each for each in op.results if each.type == INDEX)

    def _ops(self, ops: Sequence[Op], out: list[Op], seen: _Seen) -> None:
        for old in ops:
            operands = self._get(old.operands)
            if old.kind is Kind.ALIAS:
                self._bind(old.results, operands)
                continue
            expressions = tuple([self._expression(e, is_access(old)) for e in old.expressions])
            op = old.like(operands=operands, expressions=expressions, results=[], blocks=[])
            if op.kind is Kind.FOR:
                self._loop(old, op, out, seen)
            elif op.kind is Kind.IF:
                self._branch(old, op, out, seen)
            elif op.is_pure and old.results:
                op.results = [value.like() for value in old.results]
                op.__post_init__()
                op.result.constant = old.result.constant
                self._bind(old.results, self._pure(op, out, seen))
            else:
                inner = [self._block(block, seen) for block in old.blocks]
                self._emit(op.like(blocks=inner, results=self._fresh(old.results)), out)

    def _block(self, old: Block, seen: _Seen, made: Block | None = None) -> Block:
        made = made or Block(self._fresh(old.arguments))
        self._ops(old.ops, made.ops, seen.new_child())
        made.yields, made.terminator = self._get(old.yields), old.terminator
        made.successors = old.successors
        return made

    def _pure(self, op: Op, out: list[Op], seen: _Seen) -> list[Value]:
        builder, folded = Builder(op.location), None
        if op.kind is Kind.APPLY:
            is_least = op.definition.opcode is Opcode.MINSI
            builder.apply(*_binding(op.expressions, is_upper=is_least), is_least=is_least)
            op.definition, op.expressions = builder.ops[0].definition, builder.ops[0].expressions
            if len(op.expressions) == 1:
                folded = op.applied.value or op.applied.number
        elif op.opcode:
            folded = _folded(op)
        if folded is None and op.kind is not Kind.CONSTANT:
            folded = self._learn(op)
        if isinstance(folded, Value):
            return [folded]
        if folded is not None:
            builder.integer(folded, op.result.type)
            op = builder.ops[-1]
        is_free = op.kind in (Kind.CONSTANT, Kind.GLOBAL) or op.result.type == INDEX
        if is_free and op.is_speculatable and self._at_top.issuperset(op.inputs):
            out, seen = self.body.ops, self._seen_at_top
        stated = tuple(item for item in op.attributes.items() if item[0] not in ESTIMATES)
        key = op.name, *op.operands, op.expressions, stated, *(each.type for each in op.results)
        if (known := seen.get(key)) is None:
            known = seen[key] = op.results
            self._emit(op, out)
        return known

    def _learn(self, op: Op) -> int | None:
        """Notes what is affine or a test of what is. Returns the result, if that is constant."""
        result, forms = op.result, self._forms
        if op.opcode is Opcode.ANDI and result.type == "i1":
            parts = [self._tests.get(each, ([], False)) for each in op.operands]
            if all(holds for _, holds in parts):
                self._tests[result] = [c for constraints, _ in parts for c in constraints], True
            return None
        is_plain = op.kind is Kind.APPLY and len(op.expressions) == 1
        if not (is_plain or (op.opcode and all(map(self._has_form, op.operands)))):
            return None
        if op.opcode is Opcode.CMPI:
            if not (test := _test(op.predicate, *map(forms.exact, op.operands))):
                return None
            self._tests[result], truth = ([test[0]], test[1]), decided(test[0])
            return None if truth is None else int(truth == test[1])
        self._affine.add(result)
        form = forms.subscript(Affine.of(result))
        # What wraps around within a narrower type is left to the ops that do that at no cost.
        is_cheap = result.width == INDEX_WIDTH or forms.is_unwrapped(result)
        if not is_plain and not (
            is_cheap and form.value is not result and all(e.divisor for e in form.compounds())
        ):
            self._affine.remove(result)
            forms.define(result, Affine.of(result), is_exact=True)
            return None
        return forms.exact(result).number

    def _has_form(self, value: Value) -> bool:
        """Whether it equals an expression in valid indices."""
        if value in self._affine:
            return self._valid.issuperset(self._forms.exact(value).leaves())
        is_narrow = 0 < (value.width or 0) <= INDEX_WIDTH
        return value in self._valid or (value.constant is not None and is_narrow)

    def _loop(self, old: Op, op: Op, out: list[Op], seen: _Seen) -> None:
        op.set_bounds(_binding(op.lower, is_upper=False), _binding(op.upper, is_upper=True))
        if not is_fixed(op) and most_trips(op) == 0:
            self._bind(old.results, op.operands)
            return
        is_kept = is_fixed(op) or (self._has_tasks and out is self.body.ops)
        if not is_kept and least_trips(op) == most_trips(op) == 1 and len(op.lower) == 1:
            (builder := Builder(op.location)).apply(op.lower[0])
            self._bind(old.body.arguments, [*self._pure(builder.ops[0], out, seen), *op.operands])
            self._ops(old.body.ops, out, seen)
            self._bind(old.results, self._get(old.body.yields))
            return
        op = op.like(blocks=[Block(self._fresh(old.body.arguments))])
        if all(self._valid.issuperset(each.leaves()) for each in op.expressions):
            self._valid.add(op.iv)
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
        if op.operands and op.operands[0] in self._tests:
            constraints, holds = self._tests[op.operands.pop()]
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
            elif op.operands and (one.type, one.constant, other.constant) == ("i1", -1, 0):
                self._images[result] = op.operands[0]
        self._emit(op, out)


def _folded(op: Op) -> Value | int | None:
    """The operand or the number that is the result of an op, if there is one."""
    if op.opcode is Opcode.SELECT:
        condition, then, otherwise = op.operands
        is_decided = condition.constant is not None or then is otherwise
        return (then if condition.constant else otherwise) if is_decided else None
    if len(op.results) != 1 or op.result.width is None or len(op.operands) != 2:
        return None
    (left, right), does = op.operands, op.definition
    if does.fold and left.constant is not None and right.constant is not None:
        return does.fold(left.constant, right.constant)
    for kept, other in ((left, right), (right, left))[: 1 + does.is_associative]:
        if other.constant is not None and other.constant == does.neutral:
            return kept
    is_zero = op.opcode in (Opcode.MULI, Opcode.ANDI) and 0 in (left.constant, right.constant)
    return 0 if is_zero else None


def _test(predicate: str, left: Affine, right: Affine) -> tuple[Constraint, bool] | None:
    """A comparison as a constraint, and whether it is true if that holds."""
    if predicate in ("eq", "ne"):
        return Constraint(left - right, is_equality=True), predicate == "eq"
    if predicate[0] == "u" and min(least(left), least(right)) < 0:
        return None
    excess = left - right if predicate[1] == "g" else right - left
    return Constraint(excess - (predicate[2] == "t")), True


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
        is_merge = op.kind in (Kind.FOR, Kind.IF)
        needs[op] += op.inputs if op.kind is not Kind.FOR else op.inputs[len(op.operands) :]
        for position, result in enumerate(op.results):
            needs[result] += [op, *(block.yields[position] for block in op.blocks if is_merge)]
            if op.kind is Kind.FOR:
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
        for op in (each for each in block.ops if each.kind in (Kind.FOR, Kind.IF)):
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
    if op.kind is Kind.FOR:
        del op.operands[position], op.body.arguments[position + 1]
