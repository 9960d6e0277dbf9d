"""Builds the registers that the values of a region share, as its schedule has bound them."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import NamedTuple

from gaus_hls.codegen.multiplexers import Multiplexers
from gaus_hls.rtl.netlist import Equals, Signal, any_of, register, wire
from gaus_pass.mlir import Region
from gaus_pass.model.problem import CLOCK_TOLERANCE
from gaus_pass.model.verify import multiplexed_paths


class RegisterShare(NamedTuple):
    """Values with an equal `register` take turns in it."""

    register: Hashable
    #: Whether the clock leaves the value time for a multiplexer.
    has_slack: bool


class RegionBinding:
    """What a schedule says of the units and registers of its operations, by their positions."""

    def __init__(self, region: Region, cycle_time: float | None) -> None:
        self._binding, self._has_slack = region.schedule.binding, None
        if self._binding and cycle_time and (self._binding.register >= 0).any():
            paths = multiplexed_paths(region.problem, region.schedule)
            self._has_slack = paths <= cycle_time * CLOCK_TOLERANCE

    def unit(self, position: int) -> int | None:
        number = self._binding.unit[position] if self._binding else -1
        return int(number) if number >= 0 else None

    def share(self, position: int) -> RegisterShare | None:
        number = self._binding.register[position] if self._binding else -1
        has_slack = self._has_slack is None or bool(self._has_slack[position])
        return RegisterShare((self, int(number)), has_slack) if number >= 0 else None


class Tenant(NamedTuple):
    """A value that is on `signal` in cycle `time`, and on `read` for `life` cycles after it."""

    share: RegisterShare
    signal: Signal
    read: Signal
    time: int
    life: float


def build_registers(
    tenants: Sequence[Tenant],
    period: int,
    at: Callable[[int], Signal],
    enable: Signal,
    multiplexers: Multiplexers,
) -> None:
    """The netlist has the last word: where it knows more than the schedule did, values part."""
    wanted = defaultdict[Hashable, list[Tenant]](list)
    for tenant in sorted(tenants, key=lambda each: each.time % period):
        wanted[tenant.share.register].append(tenant)
    groups = [group for each in wanted.values() for group in _in_turn(each, period)]
    while len(parted := list(_within_the_clock(groups))) > len(groups):
        groups = parted
    for group in groups:
        choices = list(zip((at(each.time) for each in group), _sources(group), strict=True))
        loads = any_of(when for when, _ in choices) & enable
        stored = register(multiplexers.select(choices), loads, name="value")
        for each in group:
            each.read.assign(stored[: each.read.width])


def _sources(group: Sequence[Tenant]) -> list[Signal]:
    width = max(each.read.width for each in group)
    return [each.signal[: each.read.width].resized(width) for each in group]


def _in_turn(tenants: list[Tenant], period: int) -> list[list[Tenant]]:
    """One that is still needed when the next arrives gets a register of its own."""
    pairs = zip(tenants, (*tenants[1:], tenants[0]), strict=True)
    is_gone = [each.life <= (later.time - each.time) % period for each, later in pairs]
    together = [each for each, gone in zip(tenants, is_gone, strict=True) if gone]
    alone = ([each] for each, gone in zip(tenants, is_gone, strict=True) if not gone)
    return [*filter(None, [together]), *alone]


def _within_the_clock(groups: list[list[Tenant]]) -> Iterator[list[Tenant]]:
    """Values without the time for a multiplexer stay together only if they come on one wire."""
    equals = Equals()
    for group in groups:
        stored = wire(max(each.read.width for each in group))
        for each in group:
            equals.assume(each.read, stored[: each.read.width])
    for group in groups:
        by_source = defaultdict[Signal | None, list[Tenant]](list)
        has_slack = all(each.share.has_slack for each in group)
        for each, source in zip(group, _sources(group), strict=True):
            by_source[None if has_slack else equals.first(source)].append(each)
        yield from by_source.values()
