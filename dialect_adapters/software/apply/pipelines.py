"""Replaces scheduled loops with `loopschedule.pipeline`."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from dialect_adapters.software.apply.emitter import Emitter
from dialect_adapters.software.apply.predication import StageWriter, check_step
from dialect_adapters.software.apply.stages import Levels, StagePlan
from dialect_adapters.software.ir import program, records
from dialect_adapters.software.ir.operations import Kind
from dialect_adapters.software.problem.logic import Logic
from dialect_adapters.software.problem.regions import BodyRegion
from gaus_pass.mlir import IRError, PassContext, Region, ir
from gaus_pass.mlir.adapter.rewriting import segments
from gaus_pass.mlir.bindings import Operation, Value
from gaus_pass.mlir.library import Operator

_PIPELINE = "loopschedule.pipeline"


def build_pipelines(regions: Sequence[Region], context: PassContext) -> None:
    """Rewrites the pipelined loops among the regions of one function, or none of them."""
    loops = [r for r in regions if isinstance(r, BodyRegion) and r.problem.pipelined]
    kinds = {each: (each.body.parent or each.analyses.function).kind for each in loops}
    for owner in (each.owner for each in loops if kinds[each] in (Kind.FUNCTION, Kind.WHILE)):
        message = f"'{_PIPELINE}' cannot hold a pipelined '{owner.name}', so it stays as it is"
        context.warn(owner, f"{message}; gaus-lower builds it")
    if not (loops := [each for each in loops if kinds[each] is Kind.FOR]):
        return
    values = loops[0].analyses.program.values
    stated = context.shared(id(values), lambda: {own: each for each, own in values.items()})
    builders = [_PipelineBuilder(region, stated, context) for region in loops]
    for nest in (region.nest for region in loops if region.nest and region.is_flattened):
        message = (
            f"'{_PIPELINE}' cannot hold a flattened nest, so only its innermost loop becomes one, "
            "which drains after each row"
        )
        context.warn(nest.loops[0], message)
        ir.remove(nest.loops[0].operation, records.FLATTENED, records.CYCLES)
    # One loop may use the results of another, so none is erased before all are built.
    replacements = [builder.build() for builder in builders]
    for region, results in zip(loops, replacements, strict=True):
        for old, new in zip(region.owner.results, results, strict=True):
            old.replace_all_uses_with(new)
    for region in loops:
        region.owner.erase()


class _PipelineBuilder:
    def __init__(
        self, region: BodyRegion, stated: Mapping[program.Value, Value], context: PassContext
    ) -> None:
        assert region.body.parent and region.iterations
        _check(region)
        self._region = region
        self._loop = region.body.parent
        self._trips = region.iterations.trips
        self._stated = stated
        _warn_of_slow_logic(region, context)
        self._plan = StagePlan(region)
        self._emit = Emitter(region.owner)
        self._less = "ult" if self._loop.is_unsigned else "slt"

    def build(self) -> Sequence[Value]:
        """Builds the pipeline before the loop, and returns what stands for the loop's results."""
        emit, loop, outside = self._emit, self._loop, self._emit.point
        lower, upper, step = (emit.expand(e, self._stated.__getitem__) for e in loop.axes[0][1:])
        constants = {
            c.result: c.operation.clone(outside).operation.result for c in self._plan.constants
        }
        initial = [self._stated[each] for each in loop.operands]
        types = [self._stated[each].type for each in self._region.body.arguments]
        attributes = {"II": f"{self._region.schedule.ii or 1} : i64"}
        if self._trips is not None and self._trips < 2**63:
            attributes["tripCount"] = f"{self._trips} : i64"
        pipeline = emit.create(_PIPELINE, [lower, *initial], types[1:], attributes, regions=2)
        emit.front = pipeline

        variable = emit.enter(pipeline, 0, types).arguments[0]
        emit.create("loopschedule.register", [emit.compare(self._less, variable, upper)])
        self._add_stages(pipeline, constants, upper, step)

        emit.point = outside
        if self._trips or not initial:
            return list(pipeline.results)
        # The results come from the stages, which do not run if there is no iteration.
        ran = emit.compare(self._less, lower, upper)
        return [emit.select(ran, *pair) for pair in zip(pipeline.results, initial, strict=True)]

    def _add_stages(
        self, pipeline: Operation, constants: dict[Value, Value], upper: Value, step: Value
    ) -> None:
        emit, plan, old = self._emit, self._plan, self._region.body.arguments
        new = emit.enter(pipeline, 1, [self._stated[each].type for each in old]).arguments
        arguments, between = dict(zip(old, new, strict=True)), emit.point
        outputs: dict[int, dict[Value, Value]] = {}
        for cycle in plan.cycles:
            passed = plan.registers.get(cycle, [])
            types = [emit.mlir.Type.parse(v.type) for v in (*passed, *old[: cycle == 0])]
            start = {"start": f"{cycle} : si64"}
            stage = emit.create(f"{_PIPELINE}.stage", (), types, start, regions=1)
            emit.enter(stage)
            read = {value: arguments[value] for value in plan.arguments.get(cycle, ())}
            writer = StageWriter(emit, outputs.get(cycle - 1, {}) | constants | read, self._stated)
            for each in plan.steps.get(cycle, ()):
                if isinstance(each, Levels):
                    writer.select(each)
                else:
                    writer.add(each)
            emit.location = pipeline.location
            registered = list(map(writer.current, passed))
            if cycle == 0:
                registered.append(self._advance(new[0], upper, step))
                advanced = stage.results[len(passed)]
            emit.create("loopschedule.register", registered)
            outputs[cycle] = dict(zip(passed, stage.results, strict=False))
            emit.point = between
        results = [outputs[cycle][value] for value, cycle in plan.yields]
        sizes = segments(len(results) + 1, len(results))
        emit.create("loopschedule.terminator", [advanced, *results, *results], (), sizes)

    def _advance(self, variable: Value, upper: Value, step: Value) -> Value:
        emit = self._emit
        following = emit.binary("add", variable, step)
        if str(variable.type) == "index":
            return following
        # A narrow variable could wrap around, and so never reach the bound.
        fits = emit.compare("ult", step, emit.binary("sub", upper, variable))
        return emit.select(fits, following, upper)


def _check(region: BodyRegion) -> None:
    context = region.owner.context
    if not (context.allow_unregistered_dialects or context.is_registered_operation(_PIPELINE)):
        raise IRError(region.owner, "cannot build a pipeline: 'loopschedule' is not loaded")
    if region.speculation.may_stall or region.speculation.forwarded:
        raise IRError(
            region.owner,
            f"'{_PIPELINE}' has no checks, and this loop is scheduled to need them; "
            "build it with gaus-lower, or schedule it with dynamic=false",
        )
    for step in region.waits:
        raise IRError(
            step,
            f"cannot move '{step.name}' into a stage, as a pipeline cannot wait for it; "
            "give it a gaus.latency, or set gaus.pipeline = false on the loop",
        )
    for step in region.body.steps:
        check_step(step)


def _warn_of_slow_logic(region: BodyRegion, context: PassContext) -> None:
    """No schedule helps where an op and the logic in front of it do not fit in one cycle."""
    options = replace(context.options_at(region.owner), time_control=False)
    logic, cycle_time = Logic(region.analyses, options), options.cycle_time or math.inf
    for step in region.body.steps:
        if delays := [delay for delay, _ in logic.before(step)]:
            total = max(delays) + logic.operator(step, Operator()).delay
            if total > cycle_time + 1e-9:
                need = "a multiplier or divider" if math.isinf(total) else f"{total:.3g} ns"
                context.warn(
                    step,
                    f"with its affine arithmetic and its predicate, this op needs {need} in one "
                    f"cycle of {cycle_time:g} ns; run lower-affine on that part before scheduling",
                )
