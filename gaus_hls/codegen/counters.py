"""Builds the counters that take a loop, or a flattened nest, through its iterations."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from dialect_adapters.software.analysis.nests import Case, Nest
from dialect_adapters.software.analysis.ranges import MAX_TRIPS, interval
from dialect_adapters.software.ir.affine import Affine
from dialect_adapters.software.ir.program import Axis, Op, Value
from dialect_adapters.software.ir.types import width_for
from dialect_adapters.software.problem.logic import counts_from_zero
from gaus_hls.codegen.control import Timed
from gaus_hls.codegen.frames import Frame, all_hold, evaluate
from gaus_hls.rtl.indices import Index
from gaus_hls.rtl.netlist import ONE, ZERO, Signal, all_of, any_of, mux, register, select, wire
from gaus_pass.mlir import IRError


class Counting(NamedTuple):
    #: Valid with the signal that starts the first iteration.
    is_empty: Signal
    #: Whether another iteration follows.
    goes_on: Timed
    #: For each loop, whether its run begins with the iteration that is in its cycle 0.
    begins: list[Signal]


class Rewind(NamedTuple):
    """When that `happens`, the counters go back to the iteration that is in cycle `time`."""

    happens: Signal
    time: int

    def of(self, counter: Timed) -> tuple[Signal, Signal]:
        assert counter.timeline
        return self.happens, counter.timeline.read(counter, self.time)


class LoopEntry(NamedTuple):
    """How a loop starts. `outer` sees the values from outside, from when it is reached."""

    outer: Frame
    #: The cycles of setup. In the last of them `loads` is high, and in the next one `go`.
    cycles: int
    loads: Signal
    go: Signal

    def settled(self, signal: Signal) -> Signal:
        """Logic on the values from outside, as it is with `loads`."""
        task = self.outer.timeline.task
        return self.outer.call.hardware.staged([signal], max(self.cycles - 1, 0), task)[0]

    def held(self, signal: Signal) -> Signal:
        """The same, from `go` on."""
        enable = self.loads & self.outer.timeline.task.enable
        return register(self.settled(signal), enable, name="bound") if self.cycles else signal

    def counter(self, first: Signal, following: Signal, advances: Signal) -> Signal:
        """A register that holds `first` with `go`."""
        enable = self.outer.timeline.task.enable
        if not self.cycles:
            state = wire(first.width)
            now = mux(self.go, first, state)
            state.assign(register(mux(advances, following, now), enable, name="counter"))
            return now
        data = mux(self.loads, self.settled(first), following)
        return register(data, (self.loads | advances) & enable, name="counter")


def count(frame: Frame, loops: Sequence[Op], entry: LoopEntry, rewind: Rewind | None) -> Counting:
    """Defines the induction variables of `loops`, whose iterations `frame` runs."""
    if (nest := frame.region.nest) and not nest.is_rectangular:
        return _irregular(frame, nest, entry)
    carries, empty, firsts, begins = ONE, [], [], []
    for loop in reversed(loops):
        for axis in reversed(loop.axes):
            is_empty, is_first, is_last = _axis(frame, loop, axis, entry, carries, rewind)
            carries &= is_last
            empty.append(is_empty)
            firsts.append(is_first)
        begins.append(all_of(firsts))
    goes_on = Timed(~carries, frame.timeline, name="goes_on")
    return Counting(entry.held(any_of(empty)), goes_on, [entry.go, *begins[-2::-1]])


def _axis(
    frame: Frame, loop: Op, axis: Axis, entry: LoopEntry, carries: Signal, rewind: Rewind | None
) -> list[Signal]:
    """Whether it is empty, and whether it is at its first value and at its last."""

    def bound(expression: Affine) -> Index:
        found = entry.outer.index(expression, 0)
        return divmod(found, 1 << (axis.variable.width or 0))[1] if loop.is_unsigned else found

    def held(index: Index) -> Index:
        ends = index.low, index.high
        return Index.of(entry.held(index.bits(width_for(*ends))), *ends) if index.terms else index

    (lower, upper, step), timeline = map(bound, axis[1:]), frame.timeline
    advances = (timeline.start & carries) | (rewind.happens if rewind else ZERO)
    high = max(min(upper.high - 1, lower.high + MAX_TRIPS * step.high), lower.low)
    if counts_from_zero(axis):  # It wraps around to 0, and so is ready for the next run.
        offset, factor = lower.offset, max(step.offset, 1)
        ends, first, increment = (0, (high - offset) // factor), Index(), Index(1)
    else:
        ends, offset, factor, first, increment = (lower.low, high), 0, 1, held(lower), held(step)
    following = wire(width := width_for(*ends))
    if counts_from_zero(axis):
        state = register(following, advances & timeline.task.enable, 0, "counter")
    else:
        state = entry.counter(lower.bits(width), following, advances)
    now = Index.of(state, *ends)
    if upper.terms or not counts_from_zero(axis):
        is_last = (held(upper - step - 1) - now * factor - offset).is_negative()
    else:
        is_last = now.equals(ends[1])
    counter, stepped = (
        Timed(state, timeline),
        mux(is_last, first.bits(width), (now + increment).bits(width)),
    )
    following.assign(mux(*rewind.of(counter), stepped) if rewind else stepped)
    _define(frame, loop, axis.variable, counter, ends, offset, factor)
    return [(upper - lower - 1).is_negative(), (now - first).equals(0), is_last]


def _irregular(frame: Frame, nest: Nest, entry: LoopEntry) -> Counting:
    """Rows differ in length, and the schedule leaves no cycle for one that is empty."""
    if nest.successors is None:
        raise IRError(
            nest.loops[0],
            "the bounds of this flattened nest are too involved to build as counters; write them "
            "as affine maps, or set gaus.flatten = false",
        )
    timeline, latency = frame.timeline, frame.region.successor_cycles
    variables, advances = [loop.iv for loop in nest.loops], timeline.at(latency)
    widths = [width_for(*interval(each)) for each in variables]
    exists, *first = _cases(nest.successors.first, widths, lambda v: entry.outer.leaf(v, 0))
    following = list(map(wire, widths))
    for loop, start, later in zip(nest.loops, first, following, strict=False):
        state = Timed(entry.counter(start, later, advances), timeline)
        _define(frame, loop, loop.iv, state, interval(loop.iv))
    logic = _cases(nest.successors.following, widths, lambda v: frame.leaf(v, 0), variables)
    goes_on, *values = frame.call.hardware.staged(logic, latency, timeline.task)
    for later, value in zip(following, values, strict=False):
        later.assign(value)
    changes = values[len(variables) :]
    begins = (entry.counter(ONE, any_of(changes[:n]), advances) for n in range(1, len(variables)))
    timed = Timed(goes_on, timeline, latency, name="goes_on")
    return Counting(entry.held(~exists), timed, [entry.go, *begins])


def _cases(
    cases: Sequence[Case],
    widths: Sequence[int],
    leaf: Callable[[Value], Index],
    now: Sequence[Value] = (),
) -> list[Signal]:
    """Whether any case holds, the value of each variable, and whether each differs from `now`."""
    tests = [any_of(all_hold(each, leaf) for each in case.conditions) for case in cases]
    rows = [
        [
            *(evaluate(e, leaf).bits(n) for e, n in zip(case.values, widths, strict=True)),
            *(~evaluate(e - v, leaf).equals(0) for e, v in zip(case.values, now, strict=False)),
        ]
        for case in cases
    ] or [[ZERO.resized(n) for n in (*widths, *[1] * len(now))]]
    columns = (zip(tests or [ZERO], each, strict=True) for each in zip(*rows, strict=True))
    return [any_of(tests), *map(select, columns)]


def _define(
    frame: Frame,
    loop: Op,
    variable: Value,
    counter: Timed,
    ends: tuple[int, int],
    offset: int = 0,
    factor: int = 1,
) -> None:
    call, value = frame.call, Index.of(counter.signal, *ends) * factor + offset
    bits = value.bits(min(width_for(value.low, value.high), width := call.width(loop, variable)))
    call.values[variable] = Timed(bits.resized(width, value.low < 0), frame.timeline)
    if not loop.is_unsigned:
        call.counters[variable] = counter, ends, offset, factor
