"""Asks the scheduler how many cycles a candidate takes."""

import math
from collections.abc import Hashable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import NamedTuple, cast

from dialect_adapters.software.analysis.calls import Program, limit_to_ports
from dialect_adapters.software.analysis.memories import Memories
from dialect_adapters.software.analysis.ranges import most_trips
from dialect_adapters.software.directives.reading import LIMITS
from dialect_adapters.software.ir.affine import Atom, Compound
from dialect_adapters.software.ir.operations import Kind, Opcode
from dialect_adapters.software.ir.program import Block, Function, Op, Value, walk
from dialect_adapters.software.ir.reading import decode
from dialect_adapters.software.problem.regions import NOMINAL_TRIPS, BodyRegion
from dialect_adapters.software.problem.speculation import NONE
from dialect_adapters.software.problem.tree import Tree
from gaus_hls.codegen.fitting import fitted
from gaus_hls.rtl.area import Area
from gaus_hls.transforms.editing import Draft, loops, without
from gaus_hls.transforms.legalize import legalized
from gaus_pass.design.workload import Workload
from gaus_pass.mlir import PassContext, Region
from gaus_pass.mlir.bindings import Operation
from gaus_pass.mlir.design.evaluation import Evaluation, Shares, options_for
from gaus_pass.mlir.design.reading import Adapters, Design
from gaus_pass.mlir.ir.diagnostics import ReconsideredError
from gaus_pass.model.errors import ProblemError, UnschedulableError
from gaus_pass.model.schedule import Solution
from gaus_pass.options import LEAST_EFFORT, unit_counts
from gaus_pass.solver.budget import Budget

# The last few cycles of a long body take seconds to find, and seldom decide between candidates.
_LONG_BODY, _HASTE = 40, 0.01  # ops, and a share of the effort


class Score(NamedTuple):
    #: Infinite if there is no schedule, and an estimate unless `is_exact`.
    cycles: float = math.inf
    is_exact: bool = False
    #: What decides between equal cycles: the work done, the bits carried, the longest chain,
    #: and the bits of the integer ops.
    cost: tuple[float, ...] = ()
    #: The directives that are not carried out.
    unmet: frozenset[str] = frozenset()
    #: The numbers of the loops that the scheduler flattened.
    flattened: tuple[int, ...] = ()
    ii: int = 0
    #: The II if every iteration stalls.
    worst_ii: int = 0
    #: The fewest cycles that an iteration takes besides those of a loop that it waits for.
    overhead: float = math.inf
    #: Whether its hardware has checks that `dynamic=false` would save.
    has_checks: bool = False
    #: Whether all its loops are one pipeline that takes an iteration in every cycle.
    is_ideal: bool = False

    def beats(self, other: "Score") -> bool:
        if other.cycles == math.inf:
            return self.cycles < math.inf or self.cost < other.cost
        is_sound = self.unmet <= other.unmet and self.is_exact >= other.is_exact
        return is_sound and (self.cycles, self.cost) < (other.cycles, other.cost)


class Scorer:
    """Schedules functions beside their callees, and solves each distinct problem once."""

    def __init__(
        self, module: Operation, program: Program, context: PassContext, adapters: Adapters
    ) -> None:
        self._module, self._program = module, program
        self._context, self._adapters = context, adapters
        self._options = replace(
            context.options_at(module), objective="latency", explain=False, time_limit=None
        )
        self.is_dynamic = self._options.dynamic
        self._workload = Workload(Budget(self._options.effort))
        #: The functions that stand in place of those of the module.
        self.replaced: dict[str, Draft] = {}
        #: The work of each function that is finished, which a call to it counts.
        self.work_of: dict[str, float] = {}
        self._describe = cache(context.library.describe)
        self._is_final = False
        self._scores: dict[Hashable, Score] = {}

    def score(self, function: Draft, may_flatten: bool = True) -> Score:
        key = fingerprint(function), may_flatten or self._options.flatten
        if key not in self._scores:
            self._scores[key] = self._schedule(function, key[1])._replace(cost=self._cost(function))
        return self._scores[key]

    def of_function(self, name: str, *, as_given: bool) -> Score:
        """The score of a function of the module, with its callees as they are now."""
        given = self._program.functions[name]
        return self._schedule(given if as_given else self.replaced.get(name, given), False)

    def measure(
        self, function: Draft, budget: Mapping[str, int], *, is_final: bool, must_work: bool
    ) -> tuple[Score, Area]:
        """Builds its hardware. `is_final` takes the schedule that `gaus-schedule` will find."""
        objective = self._context.options_at(self._module).objective if is_final else "latency"
        self._options, before = replace(self._options, objective=objective), self._options
        self._is_final = is_final
        try:
            score, regions, context = self._scheduled(function, True)
            hardware = fitted(regions, context, budget)
            bus = hardware.placement.bus_cycles() if hardware.placement else 0
            return score._replace(cycles=score.cycles + bus), hardware.area
        except (UnschedulableError, ProblemError):
            if must_work:
                raise
            return Score(), Area()
        finally:
            self._options, self._is_final = before, False

    def memories(self, function: Draft) -> Memories:
        return Memories(function, self._program, ())

    def latency(self, op: Op) -> int:
        operator = self._describe(op.name, op.type_name)
        return int(operator.latency) if operator else 0

    def submit(self, region: Region) -> None:
        """Most problems are known, and the others too small to be solved side by side."""

    def schedule(self, region: Region) -> Solution:
        problem, options = region.problem, options_for(region, self._options)
        is_long = len(problem) > _LONG_BODY and not problem.pipelined
        if is_long and options.objective == "latency" and not self._is_final:
            options = replace(options, effort=max(options.effort * _HASTE, LEAST_EFFORT))
        return self._workload.solution(self._workload.add(problem, options))

    def _schedule(self, subject: Function, may_flatten: bool) -> Score:
        try:
            return self._scheduled(subject, may_flatten)[0]
        except (UnschedulableError, ProblemError):
            return Score()

    def _scheduled(
        self, subject: Function, may_flatten: bool
    ) -> tuple[Score, list[BodyRegion], PassContext]:
        pending = [function := self._legal(subject)]
        every = [op for _, op in loops(function.body)]
        functions = {subject.symbol: function}
        for name in (op.callee for each in pending for op in walk([each]) if op.callee):
            if name in self._program.functions and name not in functions:
                latest = self.replaced.get(name) or self._program.functions[name]
                pending.append(functions.setdefault(name, self._legal(latest)))
        for each in (each for each in pending if isinstance(each, Draft)):
            self._complete(each)
            if LIMITS in subject.attributes:
                each.attributes = {**each.attributes, LIMITS: subject.attributes[LIMITS]}
        context = self._context.fresh()
        context.options = replace(self._options, flatten=may_flatten or self._options.flatten)
        program = context.shared(
            (Program, self._module), lambda: Program(functions, self._program.symbols, context)
        )
        program.frontend = self._program.frontend
        program.follow_calls({each.operation for each in pending})
        walks = [[op.operation for op in walk([each])] for each in pending]
        design = Design([], self._adapters, context, walks)
        pool = dict.fromkeys(design.kernel_ops, unit_counts(context.options.pool))
        regions = self._evaluated(design, context, pool)
        nests = [region.nest.loops for region in regions if region.nest]
        outermost = [nest[0] for nest in nests if len(nest) > 1]
        ii = max((region.schedule.ii or 0 for region in regions), default=0)
        # Loops whose iterations take a single cycle gain nothing by being flattened.
        is_dense = regions[-1].cycles == math.prod(map(most_trips, every))
        score = Score(
            regions[-1].expected_cycles,
            regions[-1].cycles is not None,
            unmet=Tree.of(function, program, context).unmet.union(*(e.unmet for e in regions)),
            flattened=tuple(number for number, loop in enumerate(every) if loop in outermost),
            ii=ii,
            has_checks=any(each.speculation is not NONE or each.ends_early for each in regions),
            worst_ii=max((region.worst_ii or 0 for region in regions), default=0),
            overhead=min((e.iteration_cycles() for e in regions[:-1] if e.waits), default=math.inf),
            is_ideal=ii == 1 and len(nests) == 1 and (len(nests[0]) == len(every) or is_dense),
        )
        return score, regions, context

    def _evaluated(self, design: Design, context: PassContext, pool: Shares) -> list[BodyRegion]:
        while True:
            evaluation = Evaluation(design, context, self, pool)
            regions = cast(list[BodyRegion], evaluation.build()[0].regions)
            evaluation.schedule(context.regions.values())
            with suppress(ReconsideredError):
                for region in context.regions.values():
                    region.check(cast(Solution, region.schedule))
                return regions
            design.reconsider()

    def _legal(self, function: Function) -> Function:
        return legalized(function) if isinstance(function, Draft) else function

    def _complete(self, function: Draft) -> None:
        """Makes it what reading it from MLIR would give."""
        for op in (each for each in walk([function]) if each.kind is Kind.CONTAINER):
            op.kind = op.definition.kind
            decode(op)
        if not function.is_called:
            limit_to_ports(function, self._context.library.index_bits)

    def _cost(self, function: Draft) -> tuple[float, ...]:
        depth: dict[Value, int] = {}
        carried = bits = 0
        for op in walk(function.body.ops):
            longest = max((depth.get(value, 0) for value in op.operands), default=0)
            does_work = self._weight(op) > 0
            depth.update(dict.fromkeys(op.results, longest + does_work))
            carried += sum(each.width or 0 for each in op.results) if op.kind is Kind.FOR else 0
            if op.opcode and does_work:
                bits += sum(each.width or 0 for each in op.operands)
        return self._work(function.body), carried, max(depth.values(), default=0), bits

    def _work(self, block: Block) -> float:
        return sum(
            self._weight(op) + (runs_of(op) * sum(map(self._work, op.blocks)) if op.blocks else 0)
            for op in block.ops
        )

    def _weight(self, op: Op) -> float:
        if op.definition.is_wiring or op.kind in (Kind.APPLY, Kind.IF):
            return 0
        if (name := op.callee) is not None:
            return 1 + self.work_of.get(name, 0)
        is_shift = op.opcode in (Opcode.SHLI, Opcode.SHRSI, Opcode.SHRUI)
        return 0 if is_shift and op.operands[1].constant is not None else 1 + self.latency(op)


def fingerprint(function: Draft) -> Hashable:
    """Equal for two functions that differ only in their names and their locations."""
    numbers: dict[Value, str] = {}

    def name(atom: Atom) -> str:
        if isinstance(atom, Compound):
            return f"{atom.operator}({atom.left.text(name)}, {atom.right.text(name)})"
        return numbers.get(atom) or numbers.setdefault(atom, f"%{len(numbers)}:{atom.type}")

    def of(block: Block) -> Hashable:
        arguments = tuple(map(name, block.arguments))
        ops = tuple(
            (
                op.kind is Kind.FOR or op.name,
                *map(name, (*op.operands, *op.results)),
                *(each.text(name) for each in op.expressions),
                op.marks,
                *([id(op.verbatim)] if op.verbatim is not None else op.attributes.items()),
                *map(of, op.blocks),
            )
            for op in block.ops
        )
        return arguments, ops, tuple(map(name, block.yields)), block.successors

    if function.key is None:
        own = without(function.attributes, "sym_name", "function_type")
        stated = tuple(tuple(each.items()) for each in (own, *function.argument_attributes))
        aliases = tuple((each.storages, each.stream) for each in function.body.arguments)
        hosts = tuple(function.hosts.items()), function.aligned
        whole = stated, aliases, hosts, function.is_called, of(function.body)
        function.key = frozenset([whole])  # Unlike a tuple, a set keeps its hash.
    return function.key


def runs_of(op: Op) -> float:
    count = most_trips(op) if op.kind is Kind.FOR else 1
    count = math.inf if op.definition.kind is Kind.WHILE else count
    return NOMINAL_TRIPS if count == math.inf else count
