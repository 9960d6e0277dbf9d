"""Refuses the schedules that a feed-forward pipeline cannot carry out."""

import numpy as np

from dialect_adapters.hardware.datapath import has_own_registers, is_clock, with_nested
from gaus_pass.mlir import IRError, Region, ir
from gaus_pass.mlir.adapter.region import locating
from gaus_pass.mlir.bindings import Operation, Value
from gaus_pass.model.errors import ProblemError

# CIRCT's lowering recurses once for each stage.
MAX_STAGES = 4096


def check_buildable(region: Region, stall: Value | None) -> None:
    """Raises a located error unless stages with an input every cycle are faithful to `region`."""
    if region.length > MAX_STAGES:
        message = f"a pipeline takes at most {MAX_STAGES:,} cycles, not {region.length:,}"
        raise IRError(region.owner, message)
    with locating(region.owner, region.operations):
        _check_units(region)
    kinds = _stage_kinds(region) if stall is not None else []
    starts, latencies = region.schedule.start.tolist(), region.problem.latency.tolist()
    for op, start, latency in zip(region.operations, starts, latencies, strict=True):
        if op is not None and has_own_registers(op):
            _check_controls(op, region.owner, stall, set(kinds[start : start + latency]))
        elif op is not None and latency and op.name == "hw.instance":
            raise IRError(
                op,
                f"this instance has a latency of {latency} but takes no !seq.clock; if it holds "
                "those registers, put it in a pipeline.latency, and otherwise give it latency 0",
            )


def _check_units(region: Region) -> None:
    problem = region.problem
    for index, unit in enumerate(problem.resources):
        holders = problem.holders(index)
        if 0 < unit.limit < len(holders):
            raise ProblemError(
                f"a feed-forward pipeline cannot share units: {len(holders)} operations use "
                f"'{unit.name}', whose limit is {unit.limit}; raise it to {len(holders)}"
                + (", or build the module with gaus-lower" if problem.pipelined else ""),
                holders,
            )
    for op in np.flatnonzero(problem.occupancy > 1).tolist():
        raise ProblemError(
            f"{problem.label(op)} is busy for {problem.occupancy[op]} cycles, but a pipeline "
            "takes an input every cycle; it needs an occupancy of 1",
            [op],
        )


def _stage_kinds(region: Region) -> list[str]:
    """What the registers behind each stage do during a stall."""
    stated = ir.attribute(region.owner, "stallability")
    if stated is None:
        return ["hold"] * region.length
    stalls = [str(each) == "true" for each in stated]
    if len(stalls) != region.length:
        message = (
            f"'stallability' has {len(stalls)} entries, but the schedule has {region.length} "
            "stages of registers; pin its length with max-latency and a gaus.release on the return"
        )
        raise IRError(region.owner, message)
    # Behind a stage that cannot stall, CIRCT lets the data run off into those that follow.
    return [
        "run" if not stall else "hold" if all(stalls[1:stage]) else "run off"
        for stage, stall in enumerate(stalls)
    ]


def _check_controls(
    op: Operation, pipeline: Operation, stall: Value | None, kinds: set[str]
) -> None:
    """The registers of `op` must keep step with those of the stages, which are of `kinds`."""
    taken = [operand for user in with_nested(op) for operand in user.operands]
    if kinds - {"hold"} and (kinds != {"run"} or stall in taken):
        raise IRError(
            op,
            f"'{op.name}' has registers of its own, which cannot follow the 'stallability' of its "
            "stages; pin it to stages that all stall, or, without the stall signal, that never do",
        )
    if stall is not None and stall not in taken and kinds != {"run"}:
        raise IRError(
            op,
            f"'{op.name}' has registers of its own, which would run on during a stall; "
            "it must use the pipeline's stall signal itself",
        )
    for clock in filter(is_clock, taken):
        source = ir.defining_op(clock)
        if (clock.owner.owner.operation if source is None else source.parent) == pipeline:
            raise IRError(
                op,
                f"'{op.name}' takes a clock that would be registered from stage to stage; "
                "use a clock from outside the pipeline directly",
            )
