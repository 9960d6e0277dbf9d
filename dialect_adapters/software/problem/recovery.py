"""When a scheduled loop finds that it has speculated wrongly, and how soon it can go on."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Protocol

from dialect_adapters.software.analysis.bodies import deciding_values
from dialect_adapters.software.ir.program import Block, Op, Value
from dialect_adapters.software.problem.logic import Logic
from dialect_adapters.software.problem.speculation import Hazard, Speculation, address_inputs
from gaus_pass.model.schedule import Schedule

#: The keys, among the control logic of a body, of the checks of conditions and of addresses.
CONDITIONS, ADDRESSES = "check of conditions", "check of addresses"


class ScheduledBody(Protocol):
    """What it takes of a `BodyRegion`."""

    body: Block
    logic: Logic
    speculation: Speculation
    control: Mapping[Hashable, int]
    deferred: Sequence[tuple[int, int, int]]

    @property
    def schedule(self) -> Schedule: ...

    def timing(self, step: Op | int) -> tuple[int, int, int]: ...

    def iteration_cycles(self) -> int: ...


class Recovery:
    """Times are those of the iteration that judges the next one, unless they say otherwise."""

    def __init__(self, region: ScheduledBody) -> None:
        self._region, self._plan = region, region.speculation
        self._ii = region.schedule.ii or region.iteration_cycles()

    def start_of(self, check: str) -> int:
        """The addresses are checked in a cycle of the iteration that loads."""
        return self._region.timing(self._region.control[check])[0]

    def lead(self, hazard: Hazard) -> int:
        """By how many cycles the iteration of the store must be ahead of that of the load."""
        stored, loaded = (self._region.timing(access)[0] for access in hazard[:2])
        return stored - loaded + (hazard not in self._plan.forwarded)

    def too_close(self) -> Iterator[tuple[Hazard, int]]:
        """Each checked dependence, with each number of cycles at which it would be broken."""
        for each in self._plan.checked:
            gaps = range(each.distance * self._ii, self.lead(each), self._ii)
            yield from ((each, gap) for gap in gaps)

    def sources(self, load: Op) -> list[Op]:
        """The stores that can start in one cycle with `load`, and then pass their word to it."""
        start = self._region.timing(load)[0]
        own = (each for each in self._plan.forwarded if each.load is load)
        gaps = ((e, self._region.timing(e.store)[0] - start - e.distance * self._ii) for e in own)
        return [each.store for each, gap in gaps if gap >= 0 and gap % self._ii == 0]

    @property
    def may_stall(self) -> bool:
        return bool(self._plan.expected) or any(self.too_close())

    @cached_property
    def judged(self) -> int | None:
        """The cycle at whose end the younger iterations are dropped, if they ever are."""
        times = [self.start_of(CONDITIONS)] if CONDITIONS in self._region.control else []
        times += [self.start_of(ADDRESSES) + self._ii] if any(self.too_close()) else []
        return max(times, default=None)

    @cached_property
    def worst_ii(self) -> int:
        """A multiple of the II, so that all iterations take their turns with the units."""
        plan, region = self._plan, self._region
        if self.judged is None or not self.may_stall:
            return self._ii
        # Under a clock, the schedule has left the right value no time for the way back.
        settles = bool(region.logic.cycle_time)
        gaps = [self.judged + 1, *map(self.lead, plan.checked)]
        for source, target, distance in region.deferred:
            start, latency, occupancy = region.timing(source)
            end = start + max(latency, occupancy)
            gaps.append(end - region.timing(target)[0] - (distance - 1) * self._ii)
        for argument in plan.guessed:
            gaps.append(
                self._ready[region.body.carried[argument]] + settles - self.births[argument]
            )
        return -(-max(gaps) // self._ii) * self._ii

    @cached_property
    def births(self) -> dict[Value, int]:
        """The first cycle in which each carried value is there. A guess comes when it is needed."""
        region, born = self._region, {}
        for argument in (carried := {**region.body.carried, **self._plan.guessed}):
            value, distance = argument, 0
            while value in carried and distance <= len(carried):
                value, distance = carried[value], distance + 1
            born[argument] = max(self._ready.get(value, 0) - distance * self._ii, 0)
            is_passed_on = any(v is argument and a is not argument for a, v in carried.items())
            if argument in region.control:
                born[argument] = region.timing(region.control[argument])[0]
            elif argument in self._plan.guessed and not is_passed_on:
                born[argument] = max(born[argument], min(self._reads(argument), default=0))
        return born

    @cached_property
    def _ready(self) -> dict[Value, int]:
        region = self._region
        return {v: sum(region.timing(step)[:2]) for step in region.body.steps for v in step.results}

    def _reads(self, value: Value) -> Iterator[int]:
        region, plan = self._region, self._plan
        for step in region.body.steps:
            if value in (*step.captures, *deciding_values(step)):
                yield region.timing(step)[0]
        if any(value in (e.operands[0], *deciding_values(e)) for e in plan.expected):
            yield self.start_of(CONDITIONS)
        if any(value in address_inputs(access) for each in plan.checked for access in each[:2]):
            yield self.start_of(ADDRESSES)
