"""The ops on vectors. A vector is an array of objects, each of which is a `Tracked`."""

import re
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gaus_hls.sim.reference import affine
from gaus_hls.sim.reference.arithmetic import Tracked, greatest
from gaus_hls.sim.reference.constants import DYNAMIC, mixed, numbers
from gaus_hls.sim.reference.elements import shape_of
from gaus_hls.sim.reference.emitter import LlvmFunction, Var
from gaus_hls.sim.reference.memories import Descriptor, WordAccess
from gaus_pass.mlir.bindings import Operation, Type

Vector = NDArray[Any]
MOVES = ("affine.vector_load", "affine.vector_store", "vector.load", "vector.store")
MOVES += ("vector.transfer_read", "vector.transfer_write")  # type: ignore[assignment]


def is_vector(kind: Type) -> bool:
    return str(kind).startswith("vector<")


def tabulated(kind: Type, lane: Callable[..., Any]) -> Any:
    """A value of that type, from the lane at each position."""
    if not is_vector(kind):
        return lane()
    found = np.empty([size or 0 for size in shape_of(kind)], object)
    for at in np.ndindex(found.shape):
        found[at] = lane(*at)
    return found


def lane_of(value: Any, at: Sequence[int]) -> Tracked:
    """As a broadcast has it."""
    if isinstance(value, Tracked):
        return value
    pairs = zip(at[len(at) - value.ndim :], value.shape, strict=True)
    return value[tuple(n % size for n, size in pairs)]


def chosen(condition: Tracked, then: Tracked, otherwise: Tracked) -> Tracked:
    shadow, bits = map(condition.bits.select, then, otherwise)
    return Tracked(greatest([shadow, condition.shadow]), bits)


def move(op: Operation, access: WordAccess, view: Descriptor, first: list[Var], rest: Any) -> Any:
    """A load or a store. `rest` has the vector to store or the padding, and then any mask."""
    code, kind = view.data.code, (op.results or op.operands)[0].type
    rank, is_transfer = len(shape_of(kind)), "transfer" in op.name
    dims = list(range(len(first)))[len(first) - rank :]
    if is_transfer:  # Numbered from 1, as a lane that is broadcast has the constant 0.
        named = affine.evaluate(str(op.attributes["permutation_map"]), range(1, len(first) + 1))
        dims = [each - 1 for each in named]

    def lane(*at: int) -> Any:
        moved = sorted((dim, n) for dim, n in zip(dims, at, strict=True) if dim >= 0)
        subscripts, runs = list(first), code.constant(1, "i1")
        for dim, offset in moved:
            subscripts[dim] += offset
            if is_transfer and not numbers(op, "in_bounds")[dims.index(dim)]:
                runs &= subscripts[dim].test("slt", view.sizes[dim])
        for mask in rest[1:]:
            runs &= mask[tuple(n for _, n in moved)].used(op, "a branch")
        if not is_transfer and len(op.results):
            return access.load(view, subscripts)
        if not len(op.results):
            with code.when(runs):
                return access.store(view, subscripts, rest[0][at])
        shadow, bits = code.reserve(8), code.reserve(size := access.element.size)

        def keep(word: Tracked) -> None:
            shadow.store(word.shadow)
            bits.store(word.bits, size)

        keep(rest[0])
        with code.when(runs):
            keep(access.load(view, subscripts))
        return Tracked(shadow.load(32), bits.load(access.element.width, size))

    return tabulated(kind, lane)


def rearranged(op: Operation, given: list[Any], code: LlvmFunction) -> Any:
    """The result of an op that only moves lanes, or numbers them. None for any other op."""
    kind, sound = op.results[0].type, code.constant(0, "i32")
    match op.name.removeprefix("vector."):
        case "broadcast" | "splat":
            return tabulated(kind, lambda *at: lane_of(given[0], at))
        case "from_elements" | "shape_cast":
            lanes = iter(given if isinstance(given[0], Tracked) else given[0].flat)
            return tabulated(kind, lambda *_: next(lanes))
        case "transpose":
            return given[0].transpose(numbers(op, "permutation"))
        case "shuffle":
            return np.concatenate([np.atleast_1d(each) for each in given])[numbers(op, "mask")]
        case "step":
            return tabulated(kind, lambda n: Tracked(sound, code.constant(n)))
        case "create_mask":
            sizes = [each.used(op, "a branch") for each in given]

            def is_set(*at: int) -> Tracked:
                tests = (size.test("sgt", n) for size, n in zip(sizes, at or [0], strict=True))
                return Tracked(sound, reduce(Var.__and__, tests))

            return tabulated(kind, is_set)
        case "extract" | "insert":
            return _at_position(op, given, code)
    return None


def _at_position(op: Operation, given: list[Any], code: LlvmFunction) -> Any:
    count = numbers(op, "static_position").count(DYNAMIC)
    dynamic = (each.used(op, "an address") for each in given[len(given) - count :])
    position = [code.constant(each) for each in mixed(op, "static_position", dynamic)]
    whole = given[op.name == "vector.insert"]
    for own, size in zip(position, whole.shape, strict=False):
        code.require(own.test("ult", size), op, "there is no lane {}", own)

    def is_at(at: Sequence[int]) -> Tracked:
        tests = (own.test("eq", n) for own, n in zip(position, at, strict=False))
        return Tracked(code.constant(0, "i32"), reduce(Var.__and__, tests, code.constant(1, "i1")))

    def inserted(*at: int) -> Tracked:
        return chosen(is_at(at), lane_of(given[0], at), whole[at])

    def extracted(*at: int) -> Tracked:
        first, *others = np.ndindex(whole.shape[: len(position)])
        return reduce(lambda f, e: chosen(is_at(e), whole[e + at], f), others, whole[first + at])

    return tabulated(op.results[0].type, inserted if op.name == "vector.insert" else extracted)


def reducing_op(op: Operation, is_float: bool) -> str:
    """The op of `arith` that a `vector.reduction` repeats."""
    name = re.findall(r"\w+", str(op.attributes["kind"]))[-1]
    return name + "if"[is_float] if name in ("add", "and", "mul", "or", "xor") else name
