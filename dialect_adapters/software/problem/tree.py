"""The regions of a function as a tree: each body depends on the bodies inside it."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import cast

from dialect_adapters.software.analysis.calls import MAX_CALL_DEPTH
from dialect_adapters.software.analysis.nests import Nest
from dialect_adapters.software.analysis.program import Analyses
from dialect_adapters.software.analysis.structure import Body, Step
from dialect_adapters.software.problem.alternatives import flattened, with_banks
from dialect_adapters.software.problem.bodies import BodyProblem
from dialect_adapters.software.problem.checks import check_function, check_promised_latency
from dialect_adapters.software.problem.pipelining import Pipelining, nest_cycles
from dialect_adapters.software.problem.ports import PortUse
from dialect_adapters.software.problem.regions import BodyRegion
from gaus_pass.mlir import PassContext, Region, RegionNode, ir
from gaus_pass.mlir.adapter.region import Alternative
from gaus_pass.mlir.bindings import Operation

_Inputs = Sequence[Region | None]
_Variant = tuple[BodyProblem, PortUse]


class Trees:
    """The tree of each function, which is read when it or a caller first asks for it."""

    def __init__(self, context: PassContext) -> None:
        self._context = context
        self._nodes: dict[Operation, list[RegionNode]] = {}
        self._being_read: list[Operation] = []

    def of(self, function: Operation) -> list[RegionNode]:
        """A node for each body, after those inside it."""
        if function not in self._nodes:
            self._being_read.append(function)
            has_body = bool(ir.blocks(function))
            self._nodes[function] = _Reader(function, self._context, self).nodes if has_body else []
            self._being_read.pop()
        return self._nodes[function]

    def of_callee(self, function: Operation) -> RegionNode | None:
        """The node of the whole function, unless it has several blocks or calls its caller."""
        is_too_deep = len(self._being_read) > 2 * MAX_CALL_DEPTH and function not in self._nodes
        if function in self._being_read or is_too_deep or len(ir.blocks(function)) != 1:
            return None
        return self.of(function)[-1]


class _Reader:
    def __init__(self, function: Operation, context: PassContext, trees: Trees) -> None:
        self._context, self._trees = context, trees
        self._analyses = Analyses.of(function, context)
        self._pipelining = Pipelining(self._analyses, context)
        if not context.reads_schedules:
            check_function(self._analyses, context)
        self.nodes: list[RegionNode] = []
        for body in self._analyses.function.bodies:
            self._add(body)

    def _add(self, body: Body) -> RegionNode:
        inner = {each: self._add(each) for step in body.steps for each in step.inner}
        nests: Sequence[Nest | None] = [None]
        if body.parent:
            nests = self._pipelining.nests.get(body.parent, nests)
        problems = [
            BodyProblem(body, nest, self._analyses, self._pipelining, self._context)
            for nest in nests
        ]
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

    def _callees(self, body: Body) -> dict[Step, RegionNode]:
        """The calls that take their callee's cycles, or are promised a latency to hold it to."""
        found = {}
        for step in (each for each in body.steps if each.name == "func.call"):
            if step in self._analyses.callees:
                found[step] = self._trees.of(self._analyses.callees[step].function.op)[-1]
            elif not self._context.reads_schedules:
                callee = self._analyses.callee(step)
                is_promised = callee is not None and self._context.library.has_latency(step.op)
                if is_promised and (node := self._trees.of_callee(callee)):
                    found[step] = node
        return found

    def _build(
        self, body: Body, calls: list[Step], variants: list[_Variant], inputs: _Inputs
    ) -> Region:
        given = iter(cast(Sequence[BodyRegion], inputs))
        inner: dict[Body | Step, BodyRegion] = {
            each: next(given) for step in body.steps for each in step.inner
        }
        for region in inner.values():
            if region.nest and body.parent in region.nest.loops:  # It is part of that pipeline.
                return region
        library = self._context.library
        is_innermost, broken = not inner, []
        for call in calls:
            if call in self._analyses.callees:
                inner[call] = next(given)
            else:
                broken += check_promised_latency(call, next(given), library)
        problem, ports = _best(variants, list(given))
        region = problem.region(ports, inner)
        region.warnings = [*region.warnings, *broken]
        region.find_alternatives = partial(self._alternatives, problem) if is_innermost else None
        return region

    def _alternatives(self, problem: BodyProblem, region: BodyRegion) -> Iterator[Alternative]:
        yield from with_banks(problem, region)
        if problem.nest and (nest := self._pipelining.widest_around(problem.nest)):
            body = nest.loops[-1].inner[0]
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
