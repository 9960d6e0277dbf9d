"""The region of a body: how many cycles it takes in all, and what it claims meanwhile."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from dialect_adapters.software.analysis import records
from dialect_adapters.software.analysis.domains import Iterations
from dialect_adapters.software.analysis.nests import Nest
from dialect_adapters.software.analysis.program import Analyses
from dialect_adapters.software.analysis.structure import Body, Step
from dialect_adapters.software.problem.claims import Claim
from dialect_adapters.software.problem.ports import PortUse
from gaus_pass.design.outline import Call, Outline
from gaus_pass.mlir import Diagnostic, Region, ir
from gaus_pass.mlir.adapter.region import Alternative
from gaus_pass.mlir.bindings import Operation, ir_of
from gaus_pass.model.costs import peak_holders
from gaus_pass.model.problem import NO_DEADLINE
from gaus_pass.model.schedule import Solution


@dataclass(eq=False, kw_only=True)
class BodyRegion(Region):
    """The problem of one body, or of the innermost body of a flattened nest."""

    analyses: Analyses
    body: Body
    #: The regions of the bodies inside it, and of the callee of each call that takes its cycles.
    inner: Mapping[Body | Step, "BodyRegion"]
    ports: PortUse
    iterations: Iterations | None
    #: The loops whose iterations the pipeline runs, if the region is pipelined.
    nest: Nest | None = None
    #: The most times that the body runs, from the start of the owner or its nest to the end.
    trips: int | None
    #: The steps that take an unknown time.
    waits: list[Step]
    #: The position of each effect of a straight callee, by that of its call and its path.
    parts: Mapping[tuple[int, tuple[Step, ...]], int] = field(default_factory=dict)
    #: What the loops inside it take, by the name of a unit or a memory.
    inner_claims: Mapping[str, Claim] = field(default_factory=dict)
    #: The names of the memories that it only reads.
    only_read: frozenset[str] = frozenset()
    #: Warnings that hold for the inner schedules on which this region was built.
    warnings: Sequence[Diagnostic] = ()
    find_alternatives: Callable[["BodyRegion"], Iterable[Alternative]] | None = None

    @property
    def is_flattened(self) -> bool:
        return self.nest is not None and len(self.nest.loops) > 1

    @property
    def cycles(self) -> int | None:
        """The cycles from the start of the owner, or its nest, to the end, at the most trips."""
        trips = self.trips
        if trips == 0:
            return 0
        if trips is None or self.waits:
            return None
        once = self.iteration_cycles()
        total = (trips - 1) * (self.schedule.ii or once) + once
        return total if total <= NO_DEADLINE else None

    def timing(self, step: Step) -> tuple[int, int, int]:
        """Its start, its latency and its occupancy."""
        index, problem = self._positions[step], self.problem
        return (
            int(self.schedule.start[index]),
            int(problem.latency[index]),
            int(problem.occupancy[index]),
        )

    def position(self, step: Step, path: tuple[Step, ...] = ()) -> int:
        """That of `step`, or of the access to which `path` leads within that straight call."""
        return self.parts[self._positions[step], path] if path else self._positions[step]

    @cached_property
    def _positions(self) -> dict[Step, int]:
        return {step: index for index, step in enumerate(self.body.steps)}

    def iteration_cycles(self) -> int:
        """Unlike the length, this counts a last cycle that has only combinational ops."""
        steps = self.body.steps
        working = np.array([not step.is_wiring for step in steps], bool)
        ends = self.schedule.start + np.maximum(self.problem.latency, self.problem.occupancy)
        # What runs next expects its inputs at the very start of a cycle.
        times = self.schedule.start_in_cycle
        settling = times is not None and self.sink is not None and times[self.sink] > 0
        return int(ends[: len(steps)][working].max(initial=max(self.length + settling, 1)))

    def claims(self) -> dict[str, Claim]:
        """The limited units and ports that it takes. Only the ports of readers can be shared."""
        claims = dict(self.inner_claims)
        for index, resource in enumerate(self.problem.resources):
            if resource.limit:
                claim = Claim()
                if resource.limit > 1 and resource.owner in self.only_read:
                    peak, _ = peak_holders(self.problem, self.schedule, index)
                    claim = Claim(peak, resource.limit)
                claims[resource.owner] = claim.joined(claims.get(resource.owner, claim))
        return claims

    def unit_peaks(self) -> dict[str, Claim]:
        """The most that it uses at once of each limited unit. Inner loops take turns with those."""
        peaks = {
            each.owner: Claim(peak_holders(self.problem, self.schedule, index)[0], each.limit)
            for index, each in enumerate(self.problem.resources)
            if each.limit and each.kind == "unit"
        }
        for region in self.inner.values():
            peaks |= {n: c.joined(peaks.get(n, c)) for n, c in region.unit_peaks().items()}
        return peaks

    def outline(self) -> Outline | None:
        if self.owner != self.analyses.function.op:
            return None
        return Outline(
            ir.string(self.owner, "sym_name") or "",
            self.cycles,
            self.schedule.ii,
            tuple(self._calls(1)),
        )

    def _calls(self, times: int | None) -> Iterable[Call]:
        times = None if times is None or self.trips is None else times * self.trips
        for step in self.body.steps:
            if step.name == "func.call":
                cycles = None if step in self.waits else self.timing(step)[1]
                yield Call(ir.string(step.op, "callee") or "", times, cycles)
            for body in step.inner:
                yield from self.inner[body]._calls(times)

    def diagnostics(self) -> Sequence[Diagnostic]:
        return self.warnings

    def alternatives(self) -> Iterable[Alternative]:
        return self.find_alternatives(self) if self.find_alternatives else ()

    def write(self, solution: Solution) -> None:
        super().write(solution)
        outermost = self.nest.loops[0].op if self.nest else self.owner
        if self.is_flattened:
            record(outermost, records.FLATTENED)
        if (cycles := self.cycles) is not None:
            record(outermost, records.CYCLES, cycles)
        if self.analyses.callees:
            record(self.analyses.function.op, records.COUNTS_CALLEES)
        for number, group in enumerate(self.ports.exclusive):
            for index in group:
                record(self.body.steps[index].op, records.SHARES, number)


def record(op: Operation, name: str, value: int | None = None) -> None:
    mlir = ir_of(op)
    i64 = mlir.IntegerType.get_signless(64)
    op.attributes[name] = mlir.UnitAttr.get() if value is None else mlir.IntegerAttr.get(i64, value)
