"""Removes the nests that only copy, and the buffer on one side of each.

It is for functions that had only tensors. There, no two memories overlap and no input is written.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from torch_mlir import ir as mlir

from gaus_hls.frontends.linalg.nests import (
    ACCESSES,
    apply,
    indices_of,
    memory_of,
    subscripts_of,
    tidy,
    trips_of,
)
from gaus_hls.frontends.linalg.upstream import WIRING, clone, users
from gaus_pass.mlir import ir
from gaus_pass.mlir.bindings import Operation, Value

#: For each induction variable: the dimension that it is a digit of, and its weight there.
Digits = dict[Value, tuple[int, int]]
_READS = ("affine.load", "memref.load")


class CopyNest(NamedTuple):
    """A perfect nest at the top of a function, whose one store needs only loads and wiring."""

    root: Operation
    indices: list[Value]
    body: list[Operation]
    store: Operation

    @property
    def loads(self) -> list[Operation]:
        return [op for op in self.body if op.name == "affine.load"]

    def digits(self, access: Operation) -> Digits | None:
        """None unless `access` touches each word of its memory in just one iteration."""
        subscripts, found = subscripts_of(access), Digits()
        for dimension, each in enumerate(subscripts or ()):
            weight = 1
            for index, factor in sorted(each.factors.items(), key=lambda term: term[1]):
                if factor != weight or index in found:
                    return None
                found[index], weight = (dimension, weight), weight * trips_of(index)
            if each.constant or weight != memory_of(access).type.shape[dimension]:
                return None
        is_whole = subscripts is not None and all(
            v in found or trips_of(v) == 1 for v in self.indices
        )
        return found if is_whole else None

    def iteration_at(self, digits: Digits, access: Operation) -> dict[Value, Value]:
        """The indices of the iteration that touches the word of `access`."""
        subscripts, values = access.attributes["map"].value.results, {}
        for index in self.indices:
            expression = mlir.AffineConstantExpr.get(0)
            if index in digits:
                dimension, weight = digits[index]
                expression = mlir.AffineExpr.get_floor_div(subscripts[dimension], weight)
                if weight * trips_of(index) < memory_of(access).type.shape[dimension]:
                    expression %= trips_of(index)
            values[index] = apply(expression, indices_of(access))
        return values


def remove_copies(function: Operation) -> None:
    tidy(function)
    for rewrite in (_read_the_source, _write_the_target):
        while any(rewrite(each) for each in _copy_nests(function)):
            tidy(function)


def _copy_nests(function: Operation) -> Iterator[CopyNest]:
    for root in ir.children(function):
        indices, body = [], [root]
        while len(body) == 1 and body[0].name == "affine.for":
            indices.append(ir.blocks(body[0])[0].arguments[0])
            body = ir.children(body[0])[:-1]
        if not (body and body[-1].name == "affine.store" and all(map(trips_of, indices))):
            continue
        if all(op.name in ("affine.load", "affine.apply", *WIRING) for op in body[:-1]):
            yield CopyNest(root, indices, body[:-1], body[-1])


def _read_the_source(nest: CopyNest) -> bool:
    """The readers of the copy do what the nest did for their word."""
    target, digits = memory_of(nest.store), nest.digits(nest.store)
    readers = [op for op in users(target) if op != nest.store]
    if digits is None or not _is_buffer(target) or any(op.name != "affine.load" for op in readers):
        return False
    for source in map(memory_of, nest.loads):
        writers = [op for op in users(source) if op.name not in _READS]
        if source == target or not all(_is_before(op, nest.root) for op in writers):
            return False
    for reader in readers:
        with mlir.InsertionPoint(reader), reader.location:
            values = nest.iteration_at(digits, reader)
            clone(nest.body, values)
        word = nest.store.operands[0]
        reader.result.replace_all_uses_with(values.get(word, word))
        reader.erase()
    nest.root.erase()
    return True


def _write_the_target(nest: CopyNest) -> bool:
    """The source's words live where the nest would copy them."""
    if len(nest.body) != 1 or not nest.loads or nest.store.operands[0] != nest.loads[0].result:
        return False
    [load], store = nest.loads, nest.store
    source, target, digits = memory_of(load), memory_of(store), nest.digits(load)
    accesses = [op for op in users(source) if op != load]
    if digits is None or source == target or not _is_buffer(source) or not _is_plain(source):
        return False
    if not accesses or any(
        op.name == store.name and not _is_before(op, nest.root) for op in accesses
    ):
        return False
    order = {op: place for place, op in enumerate(ir.operations(nest.root.block))}
    places = [order[_root(op)] for op in (load, *accesses)]
    rivals = [
        op
        for op in users(target)
        if op != store and min(places) <= order[_root(op)] <= max(places) and _may_meet(op, store)
    ]
    # What pads the target can be written before the source is. Reads of the finished copy can stay.
    fills = [_root(op) for op in rivals if _is_before(op, nest.root) and _is_fill(op)]
    later = [op for op in rivals if op.name in _READS and _is_before(nest.root, op)]
    if len(fills) + len(later) < len(rivals) or not _is_one_to_one(nest) or not _is_plain(target):
        return False
    first = next(op for op, place in order.items() if place == min(places))
    if fills and any(
        order[_root(op)] >= min(places) and _is_before(op, fills[-1]) for op in users(target)
    ):
        return False
    for op in (*filter(None, [ir.defining_op(target)]), *fills):
        if order[op] > min(places):
            op.move_before(first)
    for access in accesses:
        with mlir.InsertionPoint(access), access.location:
            values = nest.iteration_at(digits, access)
            operands = [*list(access.operands)[: access.name == store.name], target]
            operands += [values[each] for each in indices_of(store)]
            types = [each.type for each in access.results]
            new = mlir.Operation.create(
                access.name, types, operands, {"map": store.attributes["map"]}
            )
        for old, each in zip(access.results, new.results, strict=True):
            old.replace_all_uses_with(each)
        access.erase()
    nest.root.erase()
    return True


def _is_buffer(memory: Value) -> bool:
    op = ir.defining_op(memory)
    return op is not None and op.name == "memref.alloc" and not len(op.operands)


def _is_plain(memory: Value) -> bool:
    """Whether it is no view, and only affine accesses without symbols see it."""
    return (ir.defining_op(memory) is None or _is_buffer(memory)) and all(
        op.name in ACCESSES and not op.attributes["map"].value.n_symbols for op in users(memory)
    )


def _is_fill(access: Operation) -> bool:
    inside = (op for op in ir.walk(_root(access)) if op != access)
    is_alone = all(op.name in ("affine.for", "affine.yield") for op in inside)
    word = ir.defining_op(access.operands[0])
    is_constant = word is not None and word.name == "arith.constant"
    return is_alone and is_constant and subscripts_of(access) is not None


def _is_one_to_one(nest: CopyNest) -> bool:
    """Whether the iterations store to different words."""
    seen: set[Value] = set()
    for each in subscripts_of(nest.store) or ():
        reach = 0
        for index, factor in sorted(each.factors.items(), key=lambda term: abs(term[1])):
            if abs(factor) <= reach:
                return False
            reach += abs(factor) * (trips_of(index) - 1)
        seen.update(each.factors)
    return all(each in seen or trips_of(each) == 1 for each in nest.indices)


def _may_meet(one: Operation, other: Operation) -> bool:
    pair: Sequence = [subscripts_of(op) if op.name in ACCESSES else None for op in (one, other)]
    if None in pair:
        return True
    spans = ((a.span(), b.span()) for a, b in zip(*pair, strict=True))
    return all(max(a.start, b.start) < min(a.stop, b.stop) for a, b in spans)


def _root(op: Operation) -> Operation:
    return next(each for each in (op, *ir.ancestors(op)) if each.parent.name == "func.func")


def _is_before(one: Operation, other: Operation) -> bool:
    """For a view or a call, which may lead to accesses later, this is false."""
    is_known = one.name in (*ACCESSES, "memref.store", "affine.for")
    return is_known and bool(_root(one).is_before_in_block(_root(other)))
