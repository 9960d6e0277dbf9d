"""The regions of a function as a tree: each body depends on the bodies inside it."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import cast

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
from gaus_pass.mlir import PassContext, Region, RegionNode
from gaus_pass.mlir.adapter.region import Alternative

_Inputs = Sequence[Region | None]
_Variant = tuple[BodyProblem, PortUse]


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
        if self._context.reads_schedules:
            variants = [(problems[0], problems[0].recorded_port_use())]
        else:
            variants = [(each, ports) for each in problems for ports in each.port_uses()]
        callees = self._callees(body)
        inputs = [*inner.values(), *callees.values()]
        trials = [
            RegionNode(partial(self._build, body, list(callees), [variant]), inputs, is_trial=True)
            for variant in (variants if len(variants) > 1 else ())
        ]
        node = RegionNode(partial(self._build, body, list(callees), variants), [*inputs, *trials])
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
                promised = variants[0][0].logic.operator(call).latency
                broken += check_promised_latency(call, promised, next(given))
        problem, ports = _best(variants, list(given))
        region = problem.region(ports, inner)
        region.warnings = [*region.warnings, *broken]
        region.find_alternatives = partial(self._alternatives, problem) if is_innermost else None
        return region

    def _alternatives(self, problem: BodyProblem, region: BodyRegion) -> Iterator[Alternative]:
        yield from with_banks(problem, region)
        if problem.nest and (nest := self._pipelining.widest_around(problem.nest)):
            body = nest.loops[-1].body
            wider = BodyProblem(body, nest, self._analyses, self._pipelining, self._context)
            yield from flattened(wider, region)


def _best(variants: list[_Variant], trials: Sequence[BodyRegion | None]) -> _Variant:
    """The first of those with the fewest cycles. If none has a schedule, the first says why."""
    tried = [(trial, variant) for trial, variant in zip(trials, variants, strict=False) if trial]
    if not tried:
        return variants[0]
    widest = variants[-1][0].nest

    def cycles(pair: tuple[BodyRegion, _Variant]) -> tuple[int, int]:
        return nest_cycles(pair[0], widest) if widest else (pair[0].iteration_cycles(), 0)

    return min(tried, key=cycles)[1]
