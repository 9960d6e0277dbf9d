"""The option `pool` on IR: measures the kernels, and writes and reads their `gaus.units`."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from gaus_pass.design.pool import Share, divide
from gaus_pass.design.workload import Workload
from gaus_pass.mlir import ir
from gaus_pass.mlir.adapter.protocol import PassContext
from gaus_pass.mlir.adapter.region import MAX_NOTES, Region
from gaus_pass.mlir.bindings import Operation, ir_of
from gaus_pass.mlir.design.evaluation import Evaluation, Kernel, Shares, options_for
from gaus_pass.mlir.design.reading import Design
from gaus_pass.mlir.ir.diagnostics import IRError, locate
from gaus_pass.model.errors import (
    GausError,
    IllegalScheduleError,
    InfeasibleError,
    NotFoundError,
    UnschedulableError,
)
from gaus_pass.model.problem import MAX_CYCLES
from gaus_pass.model.schedule import Solution
from gaus_pass.options import unit_counts
from gaus_pass.solver.budget import Budget

UNITS = "gaus.units"
_LIKELY_MEASURES = 10  # of each kernel, which share the time


def share_pool(design: Design, context: PassContext, budget: Budget) -> dict[Operation, Share]:
    """The share of each kernel that uses a unit of the pool."""
    if not (pool := unit_counts(context.options.pool)):
        return {}
    meter = _Meter(design, context, budget)
    whole = Evaluation(design, context.fresh(), meter, dict.fromkeys(design.kernel_ops, pool))
    kernels = [kernel for kernel in whole.build() if kernel.least_units().keys() & pool.keys()]
    ops, needs = [kernel.op for kernel in kernels], [kernel.least_units() for kernel in kernels]
    _check_enough(pool, ops, needs)
    for kernel in kernels:
        whole.schedule(kernel.regions)  # This raises the cause if not even the whole pool will do.
    shares = divide(pool, needs, partial(meter.cycles, ops), budget) if ops else []
    if starved := [op for op, share in zip(ops, shares, strict=True) if share.cycles is None]:
        message = (
            f"no division of pool={context.options.pool} was found in which every kernel meets "
            "its constraints, though each does with the whole pool"
        )
        raise _at(NotFoundError(message), starved, "this kernel also fails with an even split")
    return dict(zip(ops, shares, strict=True))


def write_shares(design: Design, shares: Mapping[Operation, Share]) -> None:
    """Replaces every `gaus.units`. It must come first, as an op's hash follows its attributes."""
    for op, share in [(op, shares.get(op)) for op in design.kernel_ops]:
        ir.remove(op, UNITS)
        if share is not None:
            mlir = ir_of(op)
            i64 = mlir.IntegerType.get_signless(64)
            counts = {name: mlir.IntegerAttr.get(i64, n) for name, n in share.units.items()}
            op.attributes[UNITS] = mlir.DictAttr.get(counts)


def read_shares(design: Design) -> Shares:
    """The `gaus.units` that the kernels carry."""
    shares = {}
    for op in design.kernel_ops:
        if (stated := ir.attribute(op, UNITS)) is not None:
            counts = ir.dictionary(op, UNITS, stated)
            values = [None] if counts is None else counts.values()
            if not all(type(count) is int and 0 < count <= MAX_CYCLES for count in values):
                raise IRError(op, f"'{UNITS}' must be like {{multiplier = 2}}, not {stated}")
            shares[op] = counts or {}
    return shares


def check_shares(kernels: Sequence[Kernel], shares: Shares, context: PassContext) -> None:
    """Raises unless the shares fit the pool, and every kernel that needs one has one."""
    for name, total in unit_counts(context.options.pool).items():
        users = [kernel.op for kernel in kernels if name in kernel.least_units()]
        for op in users:
            if name not in shares.get(op, {}):
                message = f"this kernel uses '{name}', but its '{UNITS}' has no share of the pool"
                raise _at(IllegalScheduleError(message), [op], "")
        if (given := sum(shares[op][name] for op in users)) > total:
            message = f"the kernels have {given} units of '{name}', but the pool holds {total}"
            raise _at(IllegalScheduleError(message), users, "this kernel has some too")


class _Meter:
    """Finds the least cycles of a kernel. No time goes into its objective."""

    def __init__(self, design: Design, context: PassContext, budget: Budget) -> None:
        self._design, self._context = design, context
        self._workload = Workload(budget.lasting(math.inf))
        part = 1 / (_LIKELY_MEASURES * max(len(design.kernel_ops), 1))
        self._seconds = budget.share(part).time_limit()

    def submit(self, region: Region) -> None:
        """Most regions are never measured, so none is solved ahead."""

    def schedule(self, region: Region) -> Solution:
        options = replace(options_for(region, self._context.options), objective="latency", gap=0)
        if self._seconds is not None:
            options = replace(options, time_limit=self._seconds)
        return self._workload.solution(self._workload.add(region.problem, options))

    def cycles(self, ops: list[Operation], index: int, units: dict[str, int]) -> int | None:
        op = ops[index]
        evaluation = Evaluation(self._design, self._context.fresh(), self, {op: units})
        inside = [inner for inner in ir.walk(op) if inner.name in self._design.adapters]
        try:
            kernels = evaluation.build(inside)
            if any(units.get(name, n) < n for name, n in kernels[-1].least_units().items()):
                return None
            evaluation.schedule(kernels[-1].regions)
            return max(kernels[-1].cycles(by_ii=True), 1)
        except UnschedulableError:
            return None


def _check_enough(pool: dict[str, int], ops: list[Operation], needs: list[Counter[str]]) -> None:
    for name, total in pool.items():
        if (least := sum(need[name] for need in needs)) > total:
            users = [op for op, need in zip(ops, needs, strict=True) if need[name]]
            message = f"the kernels need at least {least} of '{name}', but the pool holds {total}"
            raise _at(InfeasibleError(message), users, "this kernel needs some too")


def _at(error: GausError, ops: Sequence[Operation], note: str) -> GausError:
    locate(error, ops[0], [(op, note) for op in ops[1 : MAX_NOTES + 1]])
    return error
