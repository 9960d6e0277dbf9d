"""Builds the steps that hold no other region."""

from dialect_adapters.software.analysis.affine import map_of
from dialect_adapters.software.analysis.kinds import BRANCHES, is_memref
from dialect_adapters.software.analysis.structure import Guard, Step
from dialect_adapters.software.building.accesses import REFERENCES, build_access, build_reference
from dialect_adapters.software.building.frames import Frame
from gaus_pass.mlir import IRError, ir
from gaus_pass.mlir.building.operations import build_operation, timing_of
from gaus_pass.rtl import indices
from gaus_pass.rtl.control import Timed
from gaus_pass.rtl.netlist import ONE, mux, select
from gaus_pass.rtl.units import Issue


def build_simple(frame: Frame, step: Step, time: int) -> list[Timed]:
    """The results of `step`, which starts at `time`."""
    call, region, timeline = frame.call, frame.region, frame.timeline
    if step is region.body.test:
        return []
    if step.memory_operand is not None:
        return build_access(frame, step, time)
    if step.name in REFERENCES or step.creates_stream:
        return build_reference(frame, step, time)
    if step.name in BRANCHES:
        sides = [
            frame.guard(Guard(step, n), time) for n in range(len(step.yields) * bool(step.results))
        ]
        columns = (
            [frame.read(value, time) for value in each] for each in zip(*step.yields, strict=True)
        )
        return [Timed(select(zip(sides, each, strict=True)), timeline, time) for each in columns]
    if step.name in ("affine.apply", "affine.max", "affine.min"):
        extreme = indices.least if step.name == "affine.min" else indices.greatest
        value = extreme(frame.indices(map_of(step), time))
        return [Timed(value.bits(call.width(step.op, step.results[0])), timeline, time)]
    operands = [frame.read(value, time) for value in step.operands]
    if step.name == "arith.select" and is_memref(step.results[0]):
        return [Timed(mux(*operands), timeline, time)]
    _check_buildable(frame, step)
    position = region.position(step)
    group = frame.groups.get(position)
    predicate = frame.predicate(step, time) if group or step.predicated else ONE
    timing = timing_of(step.op, region.problem, position, call.hardware.library)
    issue = Issue(timeline, time, predicate, group, step.op)
    return build_operation(step.op, operands, issue, timing, call.hardware)


def _check_buildable(frame: Frame, step: Step) -> None:
    """What has no core of ours is an external module, with plain values and a fixed latency."""
    cause = None
    if step.name == "memref.copy":
        cause = "write it as a loop, or run gaus-prepare, which does that"
    elif len(step.op.regions):
        cause = "it is not known how its regions run"
    elif step in frame.region.waits and frame.call.analyses.callee(step) is not None:
        callee = ir.string(step.op, "callee")
        cause = f"'@{callee}' calls itself, has several blocks, or lies too many calls deep"
    elif step in frame.region.waits:
        cause = "its time is not known; with a 'gaus.latency' it becomes an external module"
    elif any(is_memref(value) for value in (*step.operands, *step.results)):
        cause = "it would be an external module, which cannot be given a memory"
    if cause:
        raise IRError(step.op, f"'{step.name}' cannot be built: {cause}")
