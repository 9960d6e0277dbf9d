"""Decides which loops run as pipelines, alone or flattened with the loops around them."""

from collections.abc import Sequence
from dataclasses import replace

from dialect_adapters.software.analysis.kinds import COUNTED_LOOPS, PARALLEL_LOOPS
from dialect_adapters.software.analysis.nests import Nest, obstacle
from dialect_adapters.software.analysis.program import Analyses
from dialect_adapters.software.analysis.records import FLATTENED
from dialect_adapters.software.analysis.structure import Step
from dialect_adapters.software.directives.meanings import Directives
from dialect_adapters.software.directives.places import LOOPS
from dialect_adapters.software.directives.reading import read_directives
from dialect_adapters.software.problem.regions import BodyRegion
from gaus_pass.mlir import IRError, PassContext, ir


class Pipelining:
    """`nests` has, for each innermost loop that is pipelined, the nests that it may end."""

    def __init__(self, analyses: Analyses, context: PassContext) -> None:
        self._analyses, self._context = analyses, context
        loops = [step for step in analyses.function.all_steps() if step.name in LOOPS]
        self.directives: dict[Step, Directives] = {
            loop: read_directives(loop.op, "loop") for loop in loops
        }
        for loop in (each for each in loops if each.name in PARALLEL_LOOPS):
            stated = self.directives[loop]
            spellings = stated.spellings | {"independent": loop.name}
            self.directives[loop] = replace(stated, independent=True, spellings=spellings)
        #: Whether the function itself is pipelined.
        self.of_function = self._pipelines_function()
        self.nests: dict[Step, list[Nest]] = {}
        self._flattened: set[Step] = set()
        for loop in loops:
            if self._why_not_pipelined(loop) is None:
                self.nests[loop] = [Nest([loop], analyses.domains)]
        for loop in loops:  # Outer ones come first.
            if loop not in self._flattened and _inner_loops(loop):
                self._consider_flattening(loop)
        if not context.reads_schedules:
            for loop in loops:
                self._warn_if_unmet(loop)

    def widest_around(self, nest: Nest) -> Nest | None:
        """The largest nest that ends in `nest` and could be flattened, if there is a larger one."""
        loops = list(nest.loops)
        while (outer := loops[0].body.parent) and not self._why_not_flattened([outer, *loops]):
            loops.insert(0, outer)
        return Nest(loops, self._analyses.domains) if len(loops) > len(nest.loops) else None

    def _pipelines_function(self) -> bool:
        function, context = self._analyses.function, self._context
        stated = read_directives(function.op, "function")
        asked = "target_ii" if stated.target_ii else "pipeline" if stated.pipeline else None
        if not ("gaus.ii" in function.op.attributes if context.reads_schedules else asked):
            return False
        cause = _holding([step for step in function.bodies[0].steps if step.is_compound], "a loop")
        if len(function.bodies) > 1 or self._analyses.is_dataflow:
            cause = (
                "it has several blocks" if len(function.bodies) > 1 else "its tasks set its pace"
            )
        if cause and asked and not context.reads_schedules:
            name = stated.spellings[asked]
            context.warn(
                function.op, f"'{name}' is not met: this function is not pipelined, as {cause}"
            )
        return cause is None

    def _consider_flattening(self, loop: Step) -> None:
        context, stated = self._context, self.directives[loop]
        is_asked = FLATTENED in loop.op.attributes if context.reads_schedules else stated.flatten
        is_offered = not context.reads_schedules and stated.flatten is None
        if not (is_asked or (is_offered and context.options_at(loop.op).flatten)):
            return
        loops = [loop]
        while inner := _inner_loops(loops[-1]):
            loops.append(inner[0])
        cause = self._why_not_flattened(loops)
        if cause is None and is_asked:
            self._flattened.update(loops)
            offered = [n for n in self.nests[loops[-1]] if len(n.loops) > len(loops)]
            self.nests[loops[-1]] = [Nest(loops, self._analyses.domains), *offered]
        elif cause is None:
            self.nests[loops[-1]].insert(1, Nest(loops, self._analyses.domains))
        elif context.reads_schedules:
            raise IRError(loop.op, f"'{FLATTENED}' is wrong on this loop: {cause}")
        elif is_asked:
            context.warn(loop.op, f"'{_name(stated, 'flatten')}' is not carried out: {cause}")

    def _why_not_flattened(self, loops: Sequence[Step]) -> str | None:
        if loops[0].name not in COUNTED_LOOPS:
            return f"'{loops[0].name}' is not a counted loop"
        library = self._context.library
        cause = obstacle(
            loops, self._analyses.domains, lambda s: library.operator(s.op).latency > 0
        )
        if cause is None and (why := self._why_not_pipelined(loops[-1])):
            return f"its innermost loop is not pipelined, as {why}"
        is_refused = any(self.directives[loop].flatten is False for loop in loops[1:-1])
        if cause is None and is_refused and not self._context.reads_schedules:
            return "a loop inside it asks not to be flattened"
        return cause

    def _why_not_pipelined(self, loop: Step) -> str | None:
        stated = self.directives[loop]
        if stated.pipeline is False:
            # A frontend's spelling was once ignored, and such a schedule is still legal.
            is_ours = stated.spellings["pipeline"].startswith("gaus.")
            if is_ours or not (self._context.reads_schedules and "gaus.ii" in loop.op.attributes):
                return f"{_name(stated, 'pipeline')} is false"
        if cause := _holding(
            [step for body in loop.inner for step in body.steps if step.is_compound], "another loop"
        ):
            return cause
        if loop.name in PARALLEL_LOOPS and self._context.reads_schedules:
            return None if loop.iterates and "gaus.ii" in loop.op.attributes else "it has no II"
        if loop.iterates:
            return None
        if loop.name != "scf.while":
            return "it has a reduction"
        is_asked = stated.target_ii or stated.pipeline
        return "it passes a memref to a call" if is_asked else "nothing asks for that"

    def _warn_if_unmet(self, loop: Step) -> None:
        stated, warn = self.directives[loop], self._context.warn
        cause = None if loop in self._flattened else self._why_not_pipelined(loop)
        asked = "target_ii" if stated.target_ii else "pipeline" if stated.pipeline else None
        if cause and asked:
            name = stated.spellings[asked]
            warn(loop.op, f"'{name}' is not met: this loop is not pipelined, as {cause}")
        if stated.unroll not in (None, 1):
            message = "run gaus-prepare before scheduling"
            warn(loop.op, f"'{stated.spellings['unroll']}' is not carried out: {message}")
        if stated.dataflow:
            message = (
                "the loops and calls in a loop run in sequence where they depend on each other"
            )
            warn(loop.op, f"'{_name(stated, 'dataflow')}' is not carried out: {message}")
        for promise in ("distance", "independent"):
            name = stated.spellings.get(promise, "")
            if name.startswith("gaus.") and getattr(stated, promise) and not self._is_in_nest(loop):
                warn(loop.op, f"'{name}' has no effect: this loop is not pipelined, as {cause}")

    def _is_in_nest(self, loop: Step) -> bool:
        return any(loop in nest.loops for nests in self.nests.values() for nest in nests)


def nest_cycles(region: BodyRegion, outermost: Nest) -> tuple[int, int]:
    """A key that is least for the way to run `outermost` that takes the fewest cycles."""
    assert region.nest and region.schedule.ii
    ii, around = region.schedule.ii, outermost.loops[: -len(region.nest.loops)]
    runs = outermost.part(len(around)).most_trips if around else 1
    if outermost.most_trips is None or runs is None:  # With many trips, only the II counts.
        return ii, len(around)
    return outermost.most_trips * ii + runs * (region.iteration_cycles() - ii), 0


def _holding(compounds: Sequence[Step], a_loop: str) -> str | None:
    for step in compounds:
        if step.is_long_call:
            return f"it calls '@{ir.string(step.op, 'callee')}', whose runs cannot overlap"
        return (
            f"it holds {a_loop}; gaus-prepare unrolls that"
            if step.name in LOOPS
            else f"it holds '{step.name}'"
        )
    return None


def _inner_loops(loop: Step) -> list[Step]:
    return [step for body in loop.inner for step in body.steps if step.inner]


def _name(stated: Directives, field: str) -> str:
    """How a message names a directive, which may be a parameter of an attribute."""
    name = stated.spellings[field]
    return name if field in name else f"{name}.{field}"
