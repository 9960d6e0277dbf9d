"""The region of a body: how many cycles it takes in all, and what it claims meanwhile."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from dialect_adapters.software.analysis.domains import Iterations
from dialect_adapters.software.analysis.nests import Nest
from dialect_adapters.software.analysis.structure import Body, Step
from dialect_adapters.software.problem.claims import Claim
from gaus_pass.mlir import Diagnostic, Region
from gaus_pass.mlir.adapter.region import Alternative
from gaus_pass.mlir.bindings import ir_of
from gaus_pass.model.costs import peak_holders
from gaus_pass.model.problem import NO_DEADLINE
from gaus_pass.model.schedule import Solution

CYCLES, FLATTENED = "gaus.cycles", "gaus.flattened"


@dataclass(eq=False, kw_only=True)
class BodyRegion(Region):
    """The problem of one body, or of the innermost body of a flattened nest."""

    body: Body
    iterations: Iterations | None
    #: The loops whose iterations the pipeline runs, if the region is pipelined.
    nest: Nest | None = None
    #: The most times that the body runs, from the start of the owner or its nest to the end.
    trips: int | None
    #: The steps that take an unknown time.
    waits: list[Step]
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

    def diagnostics(self) -> Sequence[Diagnostic]:
        return self.warnings

    def alternatives(self) -> Iterable[Alternative]:
        return self.find_alternatives(self) if self.find_alternatives else ()

    def write(self, solution: Solution) -> None:
        super().write(solution)
        mlir, outermost = ir_of(self.owner), self.nest.loops[0].op if self.nest else self.owner
        if self.is_flattened:
            outermost.attributes[FLATTENED] = mlir.UnitAttr.get()
        if (cycles := self.cycles) is not None:
            outermost.attributes[CYCLES] = mlir.IntegerAttr.get(
                mlir.IntegerType.get_signless(64), cycles
            )
