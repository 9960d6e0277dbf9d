"""Steers the fusion of elementwise ops, and chooses the tensor that each op writes into."""

from torch_mlir import ir as mlir
from torch_mlir.dialects import tensor

from gaus_hls.frontends.linalg.generics import GenericOp, generics
from gaus_hls.frontends.linalg.upstream import RESHAPES, clone, empty, pin, run, users
from gaus_pass.mlir import ir
from gaus_pass.mlir.bindings import Operation, Value

_SINKS = ("func.return", "tensor.concat", "tensor.insert_slice", "tensor.pad")


def pin_producers(function: Operation) -> None:
    """Upstream fuses whatever has one user, even if that user would repeat its work."""
    for each in generics(function):
        if each.is_parallel and not each.is_copy and not all(map(_may_fuse, each.op.results)):
            pin(each.op)


def fuse(function: Operation) -> None:
    """Fusion through a reshape may bring unit dimensions back."""
    run(function, "linalg-fuse-elementwise-ops")
    fold_unit_dimensions(function)


def fold_unit_dimensions(function: Operation) -> None:
    """Upstream fails on a window that has one position and leaves words over, so those go first."""
    for each in generics(function):
        trips = each.trips
        kept = [
            mlir.AffineDimExpr.get(n) if count > 1 else mlir.AffineConstantExpr.get(0)
            for n, count in enumerate(trips)
        ]
        folded = mlir.AffineMap.get(len(trips), 0, kept)
        for position, value in enumerate(each.inputs if 1 in trips else ()):
            shape = list(getattr(value.type, "shape", ()))
            subscripts = (e.compose(folded).maybe_downcast() for e in each.maps[position].results)
            sizes = [
                trips[subscript.position] if isinstance(subscript, mlir.AffineDimExpr) else size
                for subscript, size in zip(subscripts, shape, strict=True)
            ]
            if sizes != shape:
                kind = mlir.RankedTensorType.get(sizes, value.type.element_type)
                window = [0] * len(sizes), sizes, [1] * len(sizes)
                with mlir.InsertionPoint(each.op), each.op.location:
                    part = tensor.ExtractSliceOp(kind, value, [], [], [], *window)
                each.op.operands[position] = part.result
    run(function, "linalg-fold-unit-extent-dims,canonicalize,cse")


def _may_fuse(value: Value) -> bool:
    """Whether each word is needed once, at the end of the copies that it goes through."""
    while len(found := set(users(value))) == 1:
        [user] = found
        if generic := GenericOp.of(user):
            if generic.repeats(value) or not generic.is_copy:
                return not generic.repeats(value)
        elif user.name not in RESHAPES:
            return user.name in _SINKS
        value = user.results[0]
    return False


def choose_destinations(function: Operation) -> None:
    """An op overwrites an input that nothing else needs, or else gets a tensor of its own.

    Frontends share one empty or filled tensor among ops. Bufferized, those would depend on each
    other, or start with a copy.
    """
    for each in generics(function):
        with mlir.InsertionPoint(each.op), each.op.location:
            for position in range(each.input_count, len(each.operands)):
                each.op.operands[position] = _destination(each, position)


def _destination(generic: GenericOp, position: int) -> Value:
    old, subscripts = generic.operands[position], generic.maps[position]
    if subscripts.is_permutation and not generic.reads(position):
        for value in () if generic.is_copy else generic.inputs:
            maps = (m for v, m in zip(generic.operands, generic.maps, strict=True) if v == value)
            if value.type == old.type and all(each == subscripts for each in maps):
                is_taken = value in generic.operands[generic.input_count : position]
                if not is_taken and _is_spent(value, generic.op):
                    return value
        return empty(old.type)
    # Its first words are written just before it, by copies of the ops that give them.
    ops, value = list[Operation](), old
    while (producer := ir.defining_op(value)) is not None and len(producer.results) == 1:
        first = GenericOp.of(producer)
        if producer.name not in (*RESHAPES, "tensor.empty") and not (first and first.is_copy):
            break
        ops.insert(0, producer)
        if producer.name == "tensor.empty":
            break
        value = producer.operands[-1 if first else 0]
    values = {old: old}
    clone(ops, values)
    return values[old]


def _is_spent(value: Value, last: Operation) -> bool:
    """Whether it has a buffer of its own, whose other readers have ended before `last`."""
    while (producer := ir.defining_op(value)) is not None and producer.block == last.block:
        for user in set(users(value)) - {last}:
            reader = GenericOp.of(user)
            if not reader or reader.is_copy or value in reader.operands[reader.input_count :]:
                return False
            if user.block != last.block or not user.is_before_in_block(last):
                return False
        if producer.name not in RESHAPES:
            return bool((generic := GenericOp.of(producer)) and not generic.is_copy)
        value, last = producer.operands[0], producer
    return False
