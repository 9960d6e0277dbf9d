"""Asks the scheduler how many cycles a candidate takes."""

import math
import re
from collections.abc import Hashable, Iterator
from dataclasses import replace
from functools import cache
from typing import NamedTuple, cast

from dialect_adapters.software.analysis.kinds import WIRING
from dialect_adapters.software.prepare.building import CONSTANT
from dialect_adapters.software.prepare.inlining import callee_name
from dialect_adapters.software.prepare.program import Block, Function, Kind, Op, Value, walk
from dialect_adapters.software.prepare.ranges import most_trips
from dialect_adapters.software.prepare.writing import Writer
from dialect_adapters.software.problem.regions import BodyRegion
from gaus_pass.mlir import PassContext, bindings, ir
from gaus_pass.mlir.bindings import Operation
from gaus_pass.mlir.design.reading import Adapters, Design
from gaus_pass.mlir.design.scheduling import schedule_design
from gaus_pass.model.errors import ProblemError, UnschedulableError
from gaus_pass.options import unit_counts
from gaus_pass.solver.budget import Budget

NOMINAL_TRIPS = 100  # of a loop whose trips have no bound
_WITHOUT_SYMBOLS = ("affine.", "arith.", "math.", "scf.")


class Score(NamedTuple):
    #: Infinite if there is no schedule, and an estimate unless `is_exact`.
    cycles: float = math.inf
    is_exact: bool = False
    #: What decides between equal cycles: the work done, the bits carried, and the longest chain.
    cost: tuple[float, ...] = ()
    #: The directives that a warning names.
    unmet: frozenset[str] = frozenset()
    #: The positions, among all its loops, of those that the scheduler flattened.
    flattened: tuple[int, ...] = ()
    ii: int = 0
    #: Whether all its loops are one pipeline that takes an iteration in every cycle.
    is_ideal: bool = False

    def beats(self, other: "Score") -> bool:
        return self.is_no_worse(other) and (self.cycles, self.cost) != (other.cycles, other.cost)

    def is_no_worse(self, other: "Score") -> bool:
        if other.cycles == math.inf:
            return self.cycles < math.inf or self.cost <= other.cost
        is_sound = self.unmet <= other.unmet and self.is_exact >= other.is_exact
        return is_sound and (self.cycles, self.cost) <= (other.cycles, other.cost)


class Scorer:
    """Schedules functions in a module of their own, beside copies of the symbols that they use."""

    def __init__(self, module: Operation, context: PassContext, adapters: Adapters) -> None:
        self._context, self._adapters = context, adapters
        self._options = replace(
            context.options_at(module), objective="latency", explain=False, time_limit=None
        )
        self._mlir, self.writer = bindings.ir_of(module), Writer(module.context)
        named = (op for op in ir.children(module) if "sym_name" in op.attributes)
        self.symbols = {ir.string(op, "sym_name") or "": op for op in named}
        self._libraries = [name for name, op in self.symbols.items() if op.name == "ssp.library"]
        self._operator_library = ir.attribute(module, "operator_lib")
        #: The functions that stand in place of those of the module.
        self.replaced: dict[str, Function] = {}
        #: The work of each function that is finished, which a call to it counts.
        self.work_of: dict[str, float] = {}
        self._describe = cache(context.library.describe)
        self._scores: dict[Hashable, Score] = {}

    def score(self, function: Function, may_flatten: bool = True) -> Score:
        key = fingerprint(function), may_flatten
        if key not in self._scores:
            found = self._schedule(function, may_flatten)
            self._scores[key] = found._replace(cost=self._cost(function))
        return self._scores[key]

    def of_input(self, name: str) -> Score:
        """The score of a function as it was given, with its callees as they are now."""
        return self._schedule(name, may_flatten=False)

    def rescore(self, name: str) -> Score:
        """The score of a function as it stands, with its callees as they are now."""
        return self._schedule(self.replaced.get(name, name), may_flatten=False)

    def latency(self, op: Op) -> int:
        typed = (op.operands if op.name.startswith("arith.cmp") else op.results) or op.operands
        operator = self._describe(op.name, typed[0].type if typed else "")
        return int(operator.latency) if operator else 0

    def _schedule(self, subject: Function | str, may_flatten: bool) -> Score:
        module = self._mlir.Module.create()
        if self._operator_library is not None:
            module.operation.attributes["operator_lib"] = self._operator_library
        for name in self._libraries:
            self._add(name, module.body)
        op = self._add(subject, module.body)
        loops = [made for _, made in self.writer.loops] if isinstance(subject, Function) else []
        self._add_symbols(op, module.body)
        context = self._context.fresh()
        context.options = replace(self._options, flatten=may_flatten or self._options.flatten)
        context.sees_whole_module = True
        try:
            module.operation.verify()
            design = Design([module.operation], self._adapters, context)
            pool = dict.fromkeys(design.kernel_ops, unit_counts(context.options.pool))
            kernels = schedule_design(design, context, pool, Budget(context.options.effort))
        except (UnschedulableError, ProblemError):
            return Score()
        regions = cast(list[BodyRegion], next(each.regions for each in kernels if each.op == op))
        nests = [region.nest.loops for region in regions if region.nest]
        outermost = [nest[0].op for nest in nests if len(nest) > 1]
        warnings = (each.message for each in context.diagnostics if each.severity == "warning")
        ii = max((region.schedule.ii or 0 for region in regions), default=0)
        return Score(
            _cycles(regions[-1]),
            regions[-1].cycles is not None,
            unmet=frozenset(name for text in warnings for name in re.findall("^'(.*?)'", text)),
            flattened=tuple(index for index, loop in enumerate(loops) if loop in outermost),
            ii=ii,
            is_ideal=ii == 1 and len(nests) == 1 and len(nests[0]) == len(loops),
        )

    def _add(self, subject: Function | str, block: bindings.Block) -> Operation:
        if isinstance(subject, Function):
            return self.writer.function(subject, block)
        return self.symbols[subject].clone(self._mlir.InsertionPoint(block)).operation

    def _add_symbols(self, op: Operation, block: bindings.Block) -> None:
        pending, added = [op], {ir.string(op, "sym_name"), *self._libraries}
        for user in pending:
            for name in symbols_used(user):
                if name in self.symbols and name not in added:
                    added.add(name)
                    pending.append(self._add(self.replaced.get(name, name), block))

    def _cost(self, function: Function) -> tuple[float, ...]:
        depth: dict[Value, int] = {}
        carried = 0
        for op in walk(function.body.ops):
            longest = max((depth.get(value, 0) for value in op.operands), default=0)
            depth.update(dict.fromkeys(op.results, longest + (self._weight(op) > 0)))
            carried += sum(each.width or 0 for each in op.results) if op.kind is Kind.LOOP else 0
        return self._work(function.body), carried, max(depth.values(), default=0)

    def _work(self, block: Block) -> float:
        return sum(
            self._weight(op) + _runs(op) * sum(map(self._work, op.blocks)) for op in block.ops
        )

    def _weight(self, op: Op) -> float:
        if op.name in WIRING or op.name == CONSTANT or op.kind in (Kind.APPLY, Kind.BRANCH):
            return 0
        if (name := callee_name(op)) is not None:
            return 1 + self.work_of.get(name, 0)
        is_shift = op.name.startswith("arith.sh") and op.operands[1].constant is not None
        return 0 if is_shift else 1 + self.latency(op)


def symbols_used(function: Operation) -> Iterator[str]:
    for op in ir.walk(function)[:-1]:
        for stated in () if op.name.startswith(_WITHOUT_SYMBOLS) else ir.attributes(op).values():
            if type(stated).__name__ == "FlatSymbolRefAttr":
                yield ir.value_of(op, "symbol", stated)


def fingerprint(function: Function) -> Hashable:
    """Equal for two functions that differ only in their names and their locations."""
    numbers: dict[Value, str] = {}

    def name(value: Value) -> str:
        return numbers.setdefault(value, f"%{len(numbers)}:{value.type}")

    def of(block: Block) -> Hashable:
        arguments = tuple(map(name, block.arguments))
        ops = tuple(
            (
                op.name,
                id(op.original),
                *map(name, (*op.operands, *op.results)),
                *(each.text(name) for each in op.expressions),
                op.marks,
                *op.attributes.items(),
                *map(of, op.blocks),
            )
            for op in block.ops
        )
        return arguments, ops, tuple(map(name, block.yields))

    stated = (function.attributes, *function.argument_attributes)
    return tuple(tuple(each.items()) for each in stated), of(function.body)


def _runs(op: Op) -> float:
    count = most_trips(op) if op.kind is Kind.LOOP else 1
    return NOMINAL_TRIPS if count == math.inf else count


def _cycles(region: BodyRegion) -> float:
    if (cycles := region.cycles) is not None:
        return cycles
    trips = region.trips
    if trips is None:
        levels = [each.most_trips for each in region.nest.iterations] if region.nest else [None]
        trips = math.prod(NOMINAL_TRIPS if count is None else count for count in levels)
    parts = [region.inner[body] for step in region.waits for body in step.inner]
    parts += (region.inner[step] for step in region.waits if step in region.inner)
    once = region.iteration_cycles() + sum(map(_cycles, parts))
    return (trips - 1) * (region.schedule.ii or once) + once
