"""The region of a body: how many cycles it takes in all, and what it claims meanwhile."""

import math
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice

import numpy as np

from dialect_adapters.software.analysis.domains import Iterations
from dialect_adapters.software.analysis.nests import Nest
from dialect_adapters.software.analysis.program import Analyses
from dialect_adapters.software.ir import records
from dialect_adapters.software.ir.program import Block, Op
from dialect_adapters.software.ir.records import record
from dialect_adapters.software.problem.claims import Claim
from dialect_adapters.software.problem.logic import Logic
from dialect_adapters.software.problem.overview import MOST_LOOPS, loop_rows, memory_row
from dialect_adapters.software.problem.ports import PortUse
from dialect_adapters.software.problem.recovery import Recovery
from dialect_adapters.software.problem.speculation import NONE, Speculation
from gaus_pass.design.outline import CallCount, Outline
from gaus_pass.mlir import Diagnostic, IRError, Region, ir
from gaus_pass.mlir.adapter.region import Alternative
from gaus_pass.mlir.bindings import ir_of
from gaus_pass.model.costs import peak_holders
from gaus_pass.model.problem import MAX_CYCLES, NO_DEADLINE
from gaus_pass.model.schedule import Solution

NOMINAL_TRIPS = 100  # of a loop whose trips have no bound


@dataclass(eq=False, kw_only=True)
class BodyRegion(Region):
    """The problem of one body, or of the innermost body of a flattened nest."""

    analyses: Analyses
    logic: Logic
    body: Block
    #: The regions of the bodies inside it, and of the callee of each call that takes its cycles.
    inner: Mapping[Block | Op, "BodyRegion"]
    ports: PortUse
    iterations: Iterations | None
    #: The loops whose iterations the pipeline runs, if the region is pipelined.
    nest: Nest | None = None
    #: The most times that the body runs, from the start of the owner or its nest to the end.
    trips: int | None
    #: The steps that take an unknown time.
    waits: list[Op]
    #: The position of each effect of a straight callee, by that of its call and its path.
    parts: Mapping[tuple[int, tuple[Op, ...]], int] = field(default_factory=dict)
    #: What the loops inside it take, by the name of a unit or a memory.
    inner_claims: Mapping[str, Claim] = field(default_factory=dict)
    #: Among tasks, by the name of a limited unit or a memory: the steps that need it.
    claimants: Mapping[str, Sequence[int]] = field(default_factory=dict)
    #: Whether the interface lets a dataflow function take a call before the last has ended.
    takes_calls_early: bool = True
    #: The names of the memories that it only reads.
    only_read: frozenset[str] = frozenset()
    #: Warnings that hold for the inner schedules on which this region was built.
    warnings: Sequence[Diagnostic] = ()
    #: The directives and memories that those warnings name.
    unmet: frozenset[str] = frozenset()
    #: The position of each piece of control logic, as in `BodyGraph.control`.
    control: Mapping[Hashable, int] = field(default_factory=dict)
    #: The cycles from the start of the owner, or its nest, to that of the first iteration.
    setup: int = 0
    #: The cycles, past the first, in which a nest finds its next iteration.
    successor_cycles: int = 0
    speculation: Speculation = NONE
    #: The dependences that hold only at the worst II, which is enough as their source is rare.
    deferred: Sequence[tuple[int, int, int]] = ()
    #: The compounds that may take less time than they get, and after which it then goes on.
    ends_early: Sequence[Op] = ()
    #: Whether it uses its streams one at a time, and whether it may make those inside it do so.
    is_in_order: bool = False
    may_reorder: bool = False
    find_alternatives: Callable[["BodyRegion"], Iterable[Alternative]] | None = None

    @property
    def is_flattened(self) -> bool:
        return self.nest is not None and len(self.nest.loops) > 1

    @property
    def recovery(self) -> Recovery:
        return Recovery(self)

    @property
    def worst_ii(self) -> int | None:
        return self.recovery.worst_ii if self.speculation.may_stall else self.schedule.ii

    @property
    def expected_ii(self) -> float | None:
        ii = self.schedule.ii
        return ii and ii + self.speculation.stall_rate * ((self.worst_ii or ii) - ii)

    @property
    def may_end_early(self) -> bool:
        """Whether a run can take less than `cycles`."""
        nest, varies = self.nest, bool(self.iterations and self.iterations.trips is None)
        if nest and self.is_flattened:  # The rows of a triangle differ, but not their sum.
            varies = bool(self.analyses.domains.data_in(nest.iterations[-1].facts))
            varies |= nest.iterations[0].trips is None
        return varies or bool(self.ends_early) or self.worst_ii != self.schedule.ii

    @property
    def cycles(self) -> int | None:
        """The most cycles from the start of the owner, or its nest, to the end."""
        trips = self.trips
        if trips == 0:
            return 0
        if trips is None or self.waits:
            return None
        once = self.iteration_cycles()
        total = self.setup + (trips - 1) * (self.worst_ii or once) + once
        return total if total <= NO_DEADLINE else None

    @property
    def expected_trips(self) -> float:
        if self.trips is not None:
            return self.trips
        levels = [each.most_trips for each in self.nest.iterations] if self.nest else [None]
        return math.prod(NOMINAL_TRIPS if count is None else count for count in levels)

    @cached_property
    def expected_cycles(self) -> float:
        """Fewer than the most where a loop may stall, and a guess where there is no most."""
        if (cycles := self.cycles) is not None and not self.may_end_early:
            return cycles
        saved = (
            self.timing(e)[1] - self._expected_in(e) for e in self.ends_early if self._runs_alone(e)
        )
        once = self.iteration_cycles() + sum(map(self._expected_in, self.waits))
        once -= sum(max(each, 0) for each in saved)
        trips = self.expected_trips
        return self.setup + (trips - 1) * (self.expected_ii or once) + once if trips else 0

    def _expected_in(self, step: Op) -> float:
        return sum(each.expected_cycles for each in self.regions_in(step))

    def _runs_alone(self, step: Op) -> bool:
        start, latency, _ = self.timing(step)
        others = (
            self.timing(each) for each in self.body.steps if each.is_compound and each != step
        )
        return all(begin >= start + latency or begin + n <= start for begin, n, _ in others)

    def regions_in(self, step: Op) -> list["BodyRegion"]:
        """Those of its bodies, or of its callee."""
        return [self.inner[step]] if step in self.inner else [self.inner[e] for e in step.bodies]

    def timing(self, step: Op | int) -> tuple[int, int, int]:
        """The start, the latency and the occupancy of a step, or of what has that position."""
        index, problem = step if isinstance(step, int) else self._positions[step], self.problem
        start = int(self.schedule.start[index])
        return start, int(problem.latency[index]), int(problem.occupancy[index])

    def position(self, step: Op, path: tuple[Op, ...] = ()) -> int:
        """That of `step`, or of the access to which `path` leads within that straight call."""
        return self.parts[self._positions[step], path] if path else self._positions[step]

    @cached_property
    def _positions(self) -> dict[Op, int]:
        return {step: index for index, step in enumerate(self.body.steps)}

    def iteration_cycles(self) -> int:
        """Unlike the length, this counts a last cycle that has only combinational ops."""
        steps = self.body.steps
        working = [i for i, step in enumerate(steps) if not step.definition.is_wiring]
        working += self.control.values()
        ends = self.schedule.start + np.maximum(self.problem.latency, self.problem.occupancy)
        # What runs next expects its inputs at the very start of a cycle.
        times = self.schedule.start_in_cycle
        settling = times is not None and self.sink is not None and times[self.sink] > 0
        least = max(self.length + settling, 1)
        if self.speculation.runs_ahead:  # No dropped iteration may outlast the loop.
            least = max(least, (self.recovery.judged or 0) + 1)
        return int(ends[working].max(initial=least))

    def claims(self) -> dict[str, Claim]:
        """The limited units and ports that it takes. Only the ports of readers can be shared,
        and the units that the function limits itself.
        """
        claims = dict(self.inner_claims)
        for index, resource in enumerate(self.problem.resources):
            if resource.limit:
                claim = Claim()
                if resource.limit > 1 and resource.owner in (
                    *self.only_read,
                    *self.analyses.limits,
                ):
                    peak, _ = peak_holders(self.problem, self.schedule, index)
                    claim = Claim(peak, resource.limit)
                claims[resource.owner] = claim.joined(claims.get(resource.owner, claim))
        return claims

    @cached_property
    def unit_peaks(self) -> dict[str, Claim]:
        """The most that it uses at once of each limited unit. Inner loops take turns with those."""
        peaks = {
            each.owner: Claim(peak_holders(self.problem, self.schedule, index)[0], each.limit)
            for index, each in enumerate(self.problem.resources)
            if each.limit and each.kind == "unit"
        }
        for region in self.inner.values():
            peaks |= {n: c.joined(peaks.get(n, c)) for n, c in region.unit_peaks.items()}
        return peaks

    def outline(self) -> Outline | None:
        if self.owner != self.analyses.function.operation:
            return None
        name = self.analyses.function.symbol
        analyses, calls = self.analyses, tuple(self._calls(1))
        return Outline(
            name,
            self.cycles,
            self.schedule.ii,
            calls,
            loops=tuple(islice(loop_rows(self), MOST_LOOPS)),
            memories=tuple(memory_row(e, analyses) for e in analyses.memories.named.values()),
            is_called=analyses.function in analyses.program.called,
        )

    def _calls(self, times: int | None) -> Iterable[CallCount]:
        times = None if times is None or self.trips is None else times * self.trips
        for step in self.body.steps:
            if step.callee is not None:
                cycles = None if step in self.waits else self.timing(step)[1]
                yield CallCount(step.callee, times, cycles)
            for body in step.bodies:
                yield from self.inner[body]._calls(times)

    def check_recorded(self) -> None:
        if (stated := ir.integer(self.owner, records.WORST_II)) not in (None, self.worst_ii):
            message = f"'{records.WORST_II}' is {stated}, but the schedule needs {self.worst_ii}"
            raise IRError(self.owner, message)

    def stalls(self) -> Sequence[tuple[Op, str]]:
        plan, close = self.speculation, self.recovery.too_close() if self.nest else ()
        loads = dict.fromkeys(hazard.load for hazard, _ in close)
        return [
            *((e, f"this condition is {str(not t).lower()}") for e, t in plan.expected.items()),
            *((each, "this load needs a word that is still to be stored") for each in loads),
        ]

    def diagnostics(self) -> Sequence[Diagnostic]:
        return self.warnings

    def alternatives(self) -> Iterable[Alternative]:
        return self.find_alternatives(self) if self.find_alternatives else ()

    def implicit_starts(self) -> Mapping[int, int]:
        stated = ir.attribute(self.owner, records.CONTROL)
        if stated is None or not self.control:
            return {}
        starts = list(stated) if str(stated).startswith("array<i64") else []
        if len(starts) != len(self.control) or not 0 <= min(starts) <= max(starts) <= MAX_CYCLES:
            count = len(self.control)
            raise IRError(self.owner, f"'{records.CONTROL}' must be an array of {count} cycles")
        return dict(zip(self.control.values(), starts, strict=True))

    def write(self, solution: Solution) -> None:
        super().write(solution)
        outermost = self.nest.loops[0] if self.nest else self.owner
        if self.control:
            starts = [int(solution.start[index]) for index in self.control.values()]
            self.owner.attributes[records.CONTROL] = ir_of(self.owner).DenseI64ArrayAttr.get(starts)
        if self.is_flattened:
            record(outermost, records.FLATTENED)
        if (cycles := self.cycles) is not None:
            record(outermost, records.CYCLES, cycles)
        if self.analyses.callees:
            record(self.analyses.function, records.COUNTS_CALLEES)
        self.speculation.write(self.owner)
        if self.worst_ii != self.schedule.ii:
            record(self.owner, records.WORST_II, self.worst_ii)
        for step in self.ends_early:
            record(step, records.ENDS_EARLY)
        if self.is_in_order:
            record(self.owner, records.IN_ORDER)
        for number, group in enumerate(self.ports.exclusive):
            for index in group:
                record(self.body.steps[index], records.SHARES, number)
