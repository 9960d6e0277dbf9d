"""Builds a function as a module with the `ap_ctrl_hs` protocol."""

from collections.abc import Sequence
from typing import cast

from dialect_adapters.software.building.frames import Call, Frame
from dialect_adapters.software.building.regions import RegionBuilder
from dialect_adapters.software.building.storage import Store, Stores
from dialect_adapters.software.problem.regions import BodyRegion
from gaus_pass.mlir import IRError, PassContext, Region, ir
from gaus_pass.mlir.bindings import Operation
from gaus_pass.mlir.building.hardware import Hardware
from gaus_pass.rtl.control import Task, Timed
from gaus_pass.rtl.netlist import Module, Signal, compare, mux, register, wire
from gaus_pass.rtl.uses import Scope


class FunctionHardware(Hardware):
    """`arguments` has, for each, its memory or its stream, or else its port."""

    def __init__(self, op: Operation, regions: Sequence[Region], context: PassContext) -> None:
        super().__init__(Module(ir.string(op, "sym_name") or "", clock="ap_clk"), context)
        own = [each for each in cast(Sequence[BodyRegion], regions) if each.body.parent is None]
        module, analyses = self.module, own[0].analyses
        #: What the schedule promises for one run.
        self.cycles = own[0].cycles if len(own) == 1 else None
        self.ii = own[0].schedule.ii
        module.reset, start = module.input("ap_rst"), module.input("ap_start")
        status = {name: wire() for name in ("ap_done", "ap_idle", "ap_ready")}
        for name, signal in status.items():
            module.output(name, signal)
        call = Call(analyses, self, Stores(self))
        self.arguments: list[Store | Signal] = []
        for position, value in enumerate(analyses.function.bodies[0].arguments):
            if (memory := analyses.memories.origins.get(value)) is not None:
                self.arguments.append(store := call.stores.create(op, memory, f"arg{position}"))
                call.passed[memory], call.values[value] = (
                    [store],
                    Timed(call.stores.reference(store)),
                )
                call.stores.owned.add(value)
            else:
                self.arguments.append(port := module.input(f"arg{position}", call.width(op, value)))
                call.values[value] = Timed(port)
        _check_results(own)
        effect = analyses.effects.of_function()
        task = self.task(None, bool(effect.pushes or effect.pops) and not analyses.is_dataflow)
        build = self._pipelined if self.ii else self._one_at_a_time
        done, ready, is_busy, results, scope = build(call, own, task, start)
        for signal, source in zip(status.values(), (done, ~(is_busy | start), ready), strict=True):
            signal.assign(source)
        for position, result in enumerate(results):
            module.output("ap_return" if len(results) == 1 else f"ap_return_{position}", result)
        self.finish(scope)

    def _one_at_a_time(
        self, call: Call, regions: Sequence[BodyRegion], task: Task, start: Signal
    ) -> tuple[Signal, Signal, Signal, list[Signal], Scope]:
        is_busy = wire()
        go = register(start & ~is_busy, task.enable, 0, "go")
        done, results, scope = RegionBuilder().function(call, regions, task, go, None)
        is_busy.assign(task.flag(start & ~is_busy, done, "busy"))
        return done, done, is_busy, [each.signal for each in results], scope

    def _pipelined(
        self, call: Call, regions: Sequence[BodyRegion], task: Task, start: Signal
    ) -> tuple[Signal, Signal, Signal, list[Signal], Scope]:
        """Calls in flight share units by their cycle modulo II, so they start in step."""
        (region,), ii = regions, self.ii or 1
        length = region.iteration_cycles()
        timeline = self.timeline(region.owner, task, length, ii, has_waits=False)
        span = max(length + 1, ii - 1)
        left, phase = wire(span.bit_length()), wire(max(ii - 1, 1).bit_length())
        is_busy = left.any()
        accepts = start & (~is_busy | compare("eq", phase, ii - 1))
        left.assign(
            register(mux(accepts, span, left - is_busy.resized(left.width)), task.enable, 0, "left")
        )
        following = mux(accepts | compare("eq", phase, ii - 1), 0, phase + 1)
        phase.assign(register(following, task.enable, 0, "phase"))
        timeline.start.assign(register(accepts, task.enable, 0, "go"))
        for value, timed in call.values.items():
            call.values[value] = Timed(
                register(timed.signal, accepts & task.enable, name="argument"), timeline
            )
        RegionBuilder().steps(frame := Frame(call, region, timeline))
        results = [frame.read(each, length) for each in region.body.terminator.operands]
        return (
            timeline.at(length) & task.enable,
            accepts & task.enable,
            is_busy,
            results,
            timeline.scope,
        )


def _check_results(regions: Sequence[BodyRegion]) -> None:
    for last in (each.body.terminator for each in regions):
        if last.name == "func.return" and any(
            str(v.type).startswith("memref") for v in last.operands
        ):
            raise IRError(last.op, "a module cannot return a memory; pass that as an argument")
