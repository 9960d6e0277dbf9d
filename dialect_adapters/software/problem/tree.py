"""The regions of a function as a tree: each body depends on the bodies inside it."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple, cast

from dialect_adapters.software.analysis.calls import MAX_CALL_DEPTH, Program
from dialect_adapters.software.analysis.nests import Nest
from dialect_adapters.software.analysis.program import Analyses
from dialect_adapters.software.ir.program import Block, Function, Op
from dialect_adapters.software.problem.alternatives import flattened, with_banks
from dialect_adapters.software.problem.bodies import BodyProblem
from dialect_adapters.software.problem.checks import check_function, check_promised_latency
from dialect_adapters.software.problem.pipelining import Pipelining, nest_cycles
from dialect_adapters.software.problem.ports import PortUse
from dialect_adapters.software.problem.regions import BodyRegion
from dialect_adapters.software.problem.speculation import NONE, Speculation
from gaus_pass.analysis.timing_bounds import res_mii
from gaus_pass.mlir import PassContext, Region, RegionNode
from gaus_pass.mlir.adapter.region import Alternative

_Inputs = Sequence[Region | None]
# Checks cost area, so they must promise at most this share of the cycles.
_WORTH_CHECKS = 0.9


class _Variant(NamedTuple):
    problem: BodyProblem
    ports: PortUse
    speculation: Speculation = NONE


class Tree:
    """`nodes` has one for each body, after those inside it."""

    def __init__(self, function: Function, program: Program, context: PassContext, depth: int):
        self._program, self._context, self._depth = program, context, depth
        self._analyses = Analyses.of(function, program, context)
        self._pipelining = Pipelining(self._analyses, context)
        #: The directives of its loops, and its own, that are not carried out.
        self.unmet = frozenset(name for name, _ in self._pipelining.unmet)
        if not context.reads_schedules:
            context.diagnostics += (warning for _, warning in self._pipelining.unmet)
            check_function(self._analyses, context)
        self.nodes: list[RegionNode] = []
        for body in function.bodies:
            self._add(body)

    @staticmethod
    def of(function: Function, program: Program, context: PassContext, depth: int = 0) -> "Tree":
        """It is read when the function or a caller, `depth` calls above, first asks for it."""
        return context.shared((Tree, function), lambda: Tree(function, program, context, depth))

    def _add(self, body: Block) -> RegionNode:
        inner = {each: self._add(each) for step in body.steps for each in step.bodies}
        nests: Sequence[Nest | None] = [None]
        if body.parent:
            nests = self._pipelining.nests.get(body.parent, nests)
        problems = [
            BodyProblem(body, nest, self._analyses, self._pipelining, self._context)
            for nest in nests
        ]
        callees = self._callees(body)
        inputs, build = [*inner.values(), *callees.values()], partial(self._build, body, [*callees])
        trials: dict[RegionNode, _Variant] = {}
        if self._context.reads_schedules:
            first = problems[0]
            variants = [_Variant(first, first.recorded_port_use(), first.recorded_speculation())]
        else:
            for problem in problems:
                plans = problem.speculations()
                for plain in (_Variant(problem, ports) for ports in problem.port_uses()):
                    static = RegionNode(partial(build, [plain]), inputs, is_trial=True)
                    trials[static] = plain
                    for each in (plain._replace(speculation=plan) for plan in plans):
                        bolder = partial(_if_it_may_gain, build, each)
                        trials[RegionNode(bolder, [*inputs, static], is_trial=True)] = each
            variants = list(trials.values())
        node = RegionNode(partial(build, variants), [*inputs, *(trials if len(trials) > 1 else ())])
        self.nodes.append(node)
        return node

    def _callees(self, body: Block) -> dict[Op, RegionNode]:
        """The calls that take their callee's cycles, or are promised a latency to hold it to."""
        program, context, found = self._program, self._context, {}
        for step in body.steps:
            callee = program.callee(step)
            is_promised = callee in program.heights and program.has_latency(step)
            is_promised &= self._depth < MAX_CALL_DEPTH and not context.reads_schedules
            if callee and len(callee.blocks) == 1 and (step in program.followed or is_promised):
                found[step] = Tree.of(callee, program, context, self._depth + 1).nodes[-1]
        return found

    def _build(
        self, body: Block, calls: list[Op], variants: list[_Variant], inputs: _Inputs
    ) -> Region:
        given = iter(cast(Sequence[BodyRegion], inputs))
        inner: dict[Block | Op, BodyRegion] = {
            each: next(given) for step in body.steps for each in step.bodies
        }
        for region in inner.values():
            if region.nest and body.parent in region.nest.loops:  # It is part of that pipeline.
                return region
        is_innermost, broken = not inner, []
        for call in calls:
            if call in self._analyses.callees:
                inner[call] = next(given)
            else:
                promised = variants[0].problem.logic.operator(call).latency
                broken += check_promised_latency(call, promised, next(given))
        problem, ports, speculation = _best(variants, list(given))
        region = problem.region(ports, inner, speculation)
        region.warnings = [*region.warnings, *broken]
        region.find_alternatives = partial(self._alternatives, problem) if is_innermost else None
        return region

    def _alternatives(self, problem: BodyProblem, region: BodyRegion) -> Iterator[Alternative]:
        yield from with_banks(problem, region)
        if problem.nest and (nest := self._pipelining.widest_around(problem.nest)):
            body = nest.loops[-1].body
            wider = BodyProblem(body, nest, self._analyses, self._pipelining, self._context)
            yield from flattened(wider, region)


def _if_it_may_gain(
    build: Callable[[list[_Variant], _Inputs], Region], variant: _Variant, inputs: _Inputs
) -> Region:
    """The last input does not speculate. It stands for this trial if its units set its II."""
    *needed, static = inputs
    least = 1 if variant.speculation.may_borrow or not static else res_mii(static.problem)
    return static if static and (static.schedule.ii or 0) <= least else build([variant], needed)


def _best(variants: list[_Variant], trials: Sequence[BodyRegion | None]) -> _Variant:
    """The first of those with the fewest cycles. If none has a schedule, the first says why."""
    tried = [(trial, variant) for trial, variant in zip(trials, variants, strict=False) if trial]
    if not tried:
        return variants[0]
    widest = variants[-1].problem.nest

    def cycles(pair: tuple[BodyRegion, _Variant]) -> tuple[float, int]:
        if widest is None:
            return pair[0].iteration_cycles(), 0
        total, tie = nest_cycles(pair[0], widest)
        return total / (_WORTH_CHECKS if pair[0].speculation.may_stall else 1), tie

    return min(tried, key=cycles)[1]
