"""Decides which loops run as pipelines, alone or flattened with the loops around them."""

from collections.abc import Sequence

from dialect_adapters.software.analysis.nests import Nest, obstacle
from dialect_adapters.software.analysis.program import Analyses
from dialect_adapters.software.directives.meanings import Directives
from dialect_adapters.software.ir.operations import LOOPS, Kind
from dialect_adapters.software.ir.program import Op
from dialect_adapters.software.ir.records import FLATTENED
from dialect_adapters.software.problem.logic import Logic
from dialect_adapters.software.problem.regions import BodyRegion
from gaus_pass.mlir import Diagnostic, IRError, PassContext


class Pipelining:
    """`nests` has, for each innermost loop that is pipelined, the nests that it may end."""

    def __init__(self, analyses: Analyses, context: PassContext) -> None:
        self._analyses, self._context = analyses, context
        #: A warning for each directive that is not carried out, with that directive's name.
        self.unmet: list[tuple[str, Diagnostic]] = []
        #: Whether the function itself is pipelined.
        self.of_function = self._pipelines_function()
        self.nests: dict[Op, list[Nest]] = {}
        self._flattened: set[Op] = set()
        loops = [step for step in analyses.steps if step.kind in LOOPS]
        for loop in loops:
            if _why_not_pipelined(loop) is None:
                self.nests[loop] = [Nest([loop], analyses.domains)]
        for loop in loops:  # Outer ones come first.
            if loop not in self._flattened and _inner_loops(loop):
                self._consider_flattening(loop)
        for loop in loops:
            self._warn_if_unmet(loop)

    def widest_around(self, nest: Nest) -> Nest | None:
        """The largest nest that ends in `nest` and could be flattened, if there is a larger one."""
        loops = list(nest.loops)
        while (outer := loops[0].home.parent) and not self._why_not_flattened([outer, *loops]):
            loops.insert(0, outer)
        return Nest(loops, self._analyses.domains) if len(loops) > len(nest.loops) else None

    def _pipelines_function(self) -> bool:
        function = self._analyses.function
        if not (asked := _asked(function.directives)):
            return False
        cause = _holding([step for step in function.body.steps if step.is_compound], "a loop")
        if len(function.blocks) > 1:
            cause = "it has several blocks"
        elif self._analyses.is_dataflow:
            cause = "its tasks set its pace"
        if cause:
            self._warn(function, asked, f"is not met: this function is not pipelined, as {cause}")
        return cause is None

    def _consider_flattening(self, loop: Op) -> None:
        context, is_asked = self._context, loop.directives.flatten
        is_offered = is_asked is None and not context.reads_schedules
        if not (is_asked or (is_offered and context.options_at(loop).flatten)):
            return
        loops = [loop]
        while inner := _inner_loops(loops[-1]):
            loops.append(inner[0])
        cause, nest = self._why_not_flattened(loops), None
        if cause is None:
            nest = Nest(loops, self._analyses.domains)
        if nest and is_asked:
            self._flattened.update(loops)
            offered = [n for n in self.nests[loops[-1]] if len(n.loops) > len(loops)]
            self.nests[loops[-1]] = [nest, *offered]
        elif nest and (nest.is_rectangular or nest.bounds):
            self.nests[loops[-1]].insert(1, nest)
        elif context.reads_schedules:
            raise IRError(loop, f"'{FLATTENED}' is wrong on this loop: {cause}")
        elif is_asked:
            self._warn(loop, _name(loop.directives, "flatten"), f"is not carried out: {cause}")

    def _why_not_flattened(self, loops: Sequence[Op]) -> str | None:
        if loops[0].kind is not Kind.FOR:
            return f"'{loops[0].name}' is not a counted loop"
        logic = Logic(self._analyses, self._context.options)
        cause = obstacle(loops, self._analyses.domains, lambda op: logic.operator(op).latency > 0)
        if cause is None and (why := _why_not_pipelined(loops[-1])):
            return f"its innermost loop is not pipelined, as {why}"
        if cause is None and any(loop.directives.flatten is False for loop in loops[1:-1]):
            return "a loop inside it asks not to be flattened"
        return cause

    def _warn_if_unmet(self, loop: Op) -> None:
        stated = loop.directives
        cause = None if loop in self._flattened else _why_not_pipelined(loop)
        if cause and (asked := _asked(stated)):
            self._warn(loop, asked, f"is not met: this loop is not pipelined, as {cause}")
        if stated.unroll not in (None, 1):
            message = "is not carried out: run gaus-prepare before scheduling"
            self._warn(loop, stated.spellings["unroll"], message)
        if stated.dataflow:
            why = "the loops and calls in a loop run in sequence where they depend on each other"
            self._warn(loop, _name(stated, "dataflow"), f"is not carried out: {why}")
        for promise in ("distance", "independent"):
            name = stated.spellings.get(promise, "")
            if name.startswith("gaus.") and getattr(stated, promise) and not self._is_in_nest(loop):
                self._warn(loop, name, f"has no effect: this loop is not pipelined, as {cause}")

    def _is_in_nest(self, loop: Op) -> bool:
        return any(loop in nest.loops for nests in self.nests.values() for nest in nests)

    def _warn(self, op: Op, directive: str, message: str) -> None:
        self.unmet.append((directive, Diagnostic.at(op, "warning", f"'{directive}' {message}")))


def nest_cycles(region: BodyRegion, outermost: Nest) -> tuple[float, int]:
    """A key that is least for the way to run `outermost` that takes the fewest cycles."""
    assert region.nest and region.expected_ii
    ii, around = region.expected_ii, outermost.loops[: -len(region.nest.loops)]
    runs = outermost.part(len(around)).most_trips if around else 1
    if outermost.most_trips is None or runs is None:  # With many trips, only the II counts.
        return ii, len(around)
    return outermost.most_trips * ii + runs * (region.setup + region.iteration_cycles() - ii), 0


def _why_not_pipelined(loop: Op) -> str | None:
    stated = loop.directives
    if stated.pipeline is False:
        return f"{_name(stated, 'pipeline')} is false"
    compounds = [step for body in loop.bodies for step in body.steps if step.is_compound]
    if (cause := _holding(compounds, "another loop")) or loop.iterates:
        return cause
    if loop.kind is not Kind.WHILE:
        return "it has a reduction"
    return (
        "it passes a memref to a call, or a callee has banks"
        if _asked(stated)
        else "nothing asks for that"
    )


def _asked(stated: Directives) -> str | None:
    """The attribute that asks for a pipeline, if one does."""
    field = "target_ii" if stated.target_ii else "pipeline" if stated.pipeline else None
    return field and stated.spellings[field]


def _holding(compounds: Sequence[Op], a_loop: str) -> str | None:
    for step in compounds:
        if step.is_long_call:
            return f"it calls '@{step.callee}', whose runs cannot overlap"
        return (
            f"it holds {a_loop}; gaus-prepare unrolls that"
            if step.kind in LOOPS
            else f"it holds '{step.name}'"
        )
    return None


def _inner_loops(loop: Op) -> list[Op]:
    return [step for body in loop.bodies for step in body.steps if step.bodies]


def _name(stated: Directives, field: str) -> str:
    """How a message names a directive, which may be a parameter of an attribute."""
    name = stated.spellings[field]
    return name if field in name else f"{name}.{field}"
