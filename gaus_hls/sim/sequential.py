"""Runs a function op by op, as MLIR defines it. It knows nothing of schedules."""

import math
import operator
from collections.abc import Callable, Iterable, Sequence
from itertools import count, product
from typing import Any, cast

import numpy as np

from dialect_adapters.software.analysis.affine import Applied, condition_of, map_of
from dialect_adapters.software.analysis.inductions import axes
from dialect_adapters.software.analysis.kinds import ALLOCATIONS, CASTS, DYNAMIC
from dialect_adapters.software.analysis.program import Analyses
from dialect_adapters.software.analysis.structure import Step, required
from dialect_adapters.software.building.storage import element_of, initial_words
from dialect_adapters.software.directives.memories import MemrefType
from gaus_hls.sim import arithmetic
from gaus_hls.sim.objects import Array, Queue, RunError
from gaus_pass.mlir import IRError, PassContext, ir
from gaus_pass.mlir.bindings import Block, Operation, Value, ir_of
from gaus_pass.mlir.library import is_constant

#: The values of one call, by their numbers.
Values = dict[int, Any]
Action = Callable[[Values], Any]
#: It takes the block's arguments, and returns the operands of its terminator.
Runner = Callable[[Values, Sequence[Any]], list[Any]]

_AFFINE: dict[str, Callable[[int, int], int]] = {
    "add": operator.add,
    "mul": operator.mul,
    "mod": operator.mod,
    "floordiv": operator.floordiv,
    "ceildiv": lambda a, b: -(-a // b),
}
_WITHOUT_A_VIEW: dict[str, Callable[..., Any]] = {
    "memref.copy": Array.copy_to,
    "memref.dealloc": lambda _: None,
    "memref.dim": lambda array, dim: array.shape[dim],
    "memref.rank": lambda array: len(array.shape),
}


class DataError(IRError):
    """Other data may do."""


class Program:
    """The functions of a module as closures. Memory that was never written holds zeros."""

    def __init__(self, context: PassContext, most_iterations: int) -> None:
        self._context, self._most_iterations = context, most_iterations
        self._index_bits: int = context.library.index_bits
        self._numbers: dict[Value, int] = {}
        self._steps: dict[Operation, Step] = {}
        self._functions: dict[Operation, Callable[[Sequence[Any]], list[Any]]] = {}
        self._globals: dict[str, Any] = {}
        self._iterations = count()

    def reset(self) -> None:
        """Gives the globals their first values again."""
        self._globals.clear()

    def run(self, function: Operation, arguments: Sequence[Any]) -> list[Any]:
        self._iterations = count()
        with np.errstate(all="ignore"):
            return self._function(function)(arguments)

    def _function(self, op: Operation) -> Callable[[Sequence[Any]], list[Any]]:
        if op not in self._functions:
            analyses = Analyses.of(op, self._context)
            self._steps |= {step.op: step for step in analyses.function.all_steps()}
            run = self._region(ir.blocks(op), analyses)
            self._functions[op] = lambda arguments: run({}, arguments)
        return self._functions[op]

    def _slots(self, values: Iterable[Value]) -> list[int]:
        return [self._numbers.setdefault(value, len(self._numbers)) for value in values]

    def _region(self, blocks: Sequence[Block], analyses: Analyses) -> Runner:
        runners = [self._block(each, analyses) for each in blocks]
        ends = [ir.operations(each)[-1] for each in blocks]
        targets = [[blocks.index(each) for each in end.successors] for end in ends]
        counts = [len(each.arguments) for each in blocks]

        def run(values: Values, passed: Sequence[Any]) -> list[Any]:
            position = 0
            while True:
                passed = runners[position](values, passed)
                if not targets[position]:
                    return passed
                self._count(ends[position])
                position, *others = targets[position]
                if others:
                    split = 1 + counts[position]
                    position, passed = (
                        (position, passed[1:split]) if passed[0] else (others[0], passed[split:])
                    )

        return run if len(blocks) > 1 else runners[0]

    def _block(self, block: Block, analyses: Analyses) -> Runner:
        *ops, last = ir.operations(block)
        arguments, passed = self._slots(block.arguments), self._slots(last.operands)
        actions = [
            (op, self._action(self._steps[op], analyses), self._slots(op.results)) for op in ops
        ]

        def run(values: Values, given: Sequence[Any]) -> list[Any]:
            values.update(zip(arguments, given, strict=True))
            for op, action, results in actions:
                try:
                    outcome = action(values)
                except ZeroDivisionError:
                    raise DataError(op, "this divides by zero") from None
                except RunError as error:
                    raise DataError(op, str(error)) from None
                if isinstance(outcome, (list, tuple)):
                    values.update(zip(results, outcome, strict=True))
                elif results:
                    values[results[0]] = outcome
            return [values[each] for each in passed]

        return run

    def _count(self, op: Operation) -> None:
        if next(self._iterations) > self._most_iterations:
            raise DataError(op, f"this is still running after {self._most_iterations:,} iterations")

    def _action(self, step: Step, analyses: Analyses) -> Action:
        op, name, slots = step.op, step.name, self._slots(step.op.operands)
        if len(op.regions):
            return self._control(step, analyses)
        if step.memory_operand is not None:
            return self._access(step, slots)
        if name in ("affine.apply", "affine.max", "affine.min"):
            results, pick = self._affine(map_of(step)), min if name == "affine.min" else max
            return lambda values: arithmetic.wrap(pick(results(values)), self._index_bits)
        function = self._computation(step, analyses)
        return lambda values: function(*[values[each] for each in slots])

    def _computation(self, step: Step, analyses: Analyses) -> Callable[..., Any]:
        op, name = step.op, step.name
        if is_constant(op):
            constant = self._constant(op)
            return lambda: constant
        if (callee := analyses.callee(step)) is not None:
            return lambda *arguments: self._function(callee)(arguments)
        if step.creates_stream or (name in ALLOCATIONS and op.results[0] in analyses.calls.streams):
            return lambda *_: Queue()
        if name in ALLOCATIONS:
            return lambda *_: self._array(op, None)
        if name == "memref.get_global":
            symbol = ir.string(op, "name") or ""
            initial = ir.attribute(analyses.calls.symbols[symbol], "initial_value")
            return lambda: (
                self._globals.get(symbol)
                or self._globals.setdefault(symbol, self._array(op, initial))
            )
        if name.startswith("memref."):
            return _view(op)
        return arithmetic.function_of(op, self._index_bits)

    def _constant(self, op: Operation) -> Any:
        kind, stated = ir.type_text(op.results[0].type), ir.attribute(op, "value")
        text = "0x0" if stated is None else str(stated).partition(" : ")[0]
        if kind in arithmetic.FLOATS and not text.startswith("0x"):
            return arithmetic.FLOATS[kind](stated.value)
        number = int({"true": "1", "false": "0"}.get(text, text), 0)
        return arithmetic.from_bits(number, kind, self._index_bits)

    def _array(self, op: Operation, initial: Any) -> Array:
        memref = op.results[0].type
        shape, element = (
            tuple(size or 0 for size in MemrefType.of(memref).shape),
            element_of(memref),
        )
        if initial is None or str(initial) == "unit":
            return Array.of(
                [arithmetic.from_bits(0, element, self._index_bits)] * math.prod(shape), shape
            )
        words = initial_words(op, initial, shape, arithmetic.bits_of(element, self._index_bits))
        return Array.of(
            [arithmetic.from_bits(each, element, self._index_bits) for each in words], shape
        )

    def _access(self, step: Step, slots: list[int]) -> Action:
        position = step.memory_operand or 0
        target, word, rest = (
            slots[position],
            slots[not position] if step.writes else 0,
            slots[position + 1 :],
        )
        subscripts: Action = lambda values: [values[each] for each in rest]  # noqa: E731
        if step.name.startswith("affine."):
            subscripts = self._affine(map_of(step))
        if step.writes:
            return lambda values: values[target].store(values[word], *subscripts(values))
        return lambda values: values[target].load(*subscripts(values))

    def _affine(self, applied: Applied) -> Callable[[Values], list[int]]:
        def operand(value: Value) -> Action:
            return operator.itemgetter(*self._slots([value]))

        def binary(name: str, left: Action, right: Action) -> Action:
            function = _AFFINE[name]
            return lambda values: function(left(values), right(values))

        results: list[Action] = applied.fold(lambda number: lambda _: number, operand, binary)
        return lambda values: [each(values) for each in results]

    def _control(self, step: Step, analyses: Analyses) -> Action:
        op, name, slots = step.op, step.name, self._slots(step.op.operands)
        sides = [
            self._region(list(each), analyses) if len(each.blocks) else lambda *_: []
            for each in op.regions
        ]
        if name == "affine.if":
            constraints, equalities = condition_of(step)
            results = self._affine(constraints)

            def fails(values: Values) -> bool:
                return any(
                    n < 0 or (n and is_zero)
                    for n, is_zero in zip(results(values), equalities, strict=True)
                )

            return lambda values: sides[fails(values)](values, ())
        if name == "scf.if":
            return lambda values: sides[not values[slots[0]]](values, ())
        if name == "scf.index_switch":
            cases = dict(zip(required(op, "cases"), sides[1:], strict=True))
            return lambda values: cases.get(values[slots[0]], sides[0])(values, ())
        if name == "scf.while":
            return lambda values: self._while(op, sides, values, [values[each] for each in slots])
        return self._loop(step, sides[0]) if step.iterates else lambda values: sides[0](values, ())

    def _while(
        self, op: Operation, sides: Sequence[Runner], values: Values, carried: list[Any]
    ) -> Any:
        while True:
            goes_on, *carried = sides[0](values, carried)
            if not goes_on:
                return carried
            self._count(op)
            carried = sides[1](values, carried)

    def _loop(self, loop: Step, body: Runner) -> Action:
        def bound(stated: Any, pick: Callable[[Iterable[int]], int]) -> Action:
            if isinstance(stated, int):
                return lambda _: stated
            if not isinstance(stated, tuple):
                [slot] = self._slots([stated])
                return lambda values: values[slot] & mask
            results, part = self._affine(stated[0]), cast(slice, stated[1])
            return lambda values: pick(results(values)[part])

        every, initial = axes(loop), self._slots(loop.initial)
        width = arithmetic.bits_of(ir.type_text(every[0].variable.type), self._index_bits)
        mask = (1 << width) - 1 if "unsignedCmp" in loop.op.attributes else -1
        ends = [(bound(a.lower, max), bound(a.upper, min), bound(a.step, min)) for a in every]

        def run(values: Values) -> list[Any]:
            carried = [values[each] for each in initial]
            if any(step(values) < 1 for *_, step in ends):
                raise RunError("the step of this loop is not positive")
            ranges = [range(*(each(values) for each in axis)) for axis in ends]
            for point in zip(ranges[0]) if len(ranges) == 1 else product(*ranges):
                self._count(loop.op)
                carried = body(
                    values, [*(arithmetic.wrap(each, width) for each in point), *carried]
                )
            return carried

        return run


def _view(op: Operation) -> Callable[..., Any]:
    name = op.name
    if name in CASTS:
        return lambda source: source
    if name in _WITHOUT_A_VIEW:
        return _WITHOUT_A_VIEW[name]
    mlir, memref = ir_of(op), op.results[0].type
    shape, stated = (
        [size or 1 << 32 for size in MemrefType.of(memref).shape],
        MemrefType.of(memref).layout,
    )
    strides = Array.of([], shape).strides
    if stated.startswith("strided"):
        strides = mlir.StridedLayoutAttr(mlir.MemRefType(memref).layout).strides
    offsets = list(required(op, "static_offsets")) if "static_offsets" in op.attributes else []

    def view(source: Array, *dynamic: int) -> Array:
        given = iter(dynamic)
        at = [next(given) if n == DYNAMIC else n for n in offsets]
        offset = source.place(at) if name == "memref.subview" else at[0] if at else source.offset
        return Array(source.words, shape, strides, offset)

    return view
