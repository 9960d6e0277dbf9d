"""When things happen: the valid bits of a region, and the registers that carry its values."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from itertools import pairwise

from gaus_hls.codegen.binding import Inner, Scope
from gaus_hls.codegen.multiplexers import Multiplexers
from gaus_hls.codegen.registers import RegisterShare, Tenant, build_registers
from gaus_hls.interfaces.local import LocalFifo
from gaus_hls.rtl.netlist import (
    ONE,
    ZERO,
    Signal,
    any_of,
    compare,
    flag,
    mux,
    register,
    wire,
    wire_like,
)

_MAX_SHIFTS = 8  # A longer wait is a counter.


class Task:
    """All that stops together when one of its streams is full or empty."""

    def __init__(self, parent: Task | None, can_stall: bool) -> None:
        self._stalled = wire() if can_stall else ZERO
        self.enable: Signal = (parent.enable if parent else ONE) & ~self._stalled
        self.stalls: list[Signal] = []
        #: Where calls overlap, the number of the one that it works on.
        self.turn: Signal = parent.turn if parent else ZERO
        self._was_enabled = register(self.enable, name="was_enabled")

    def delayed(self, signal: Signal, cycles: int) -> Signal:
        for _ in range(cycles):
            signal = register(signal, self.enable, name="delayed")
        return signal

    def caught(self, data: Signal, reads: Signal, latency: int) -> Signal:
        """`data` comes so many clock cycles after `reads`. This keeps it over a stall."""
        if latency == 1 or self.enable.number:
            return kept(self._was_enabled, data, ONE)
        arrives = is_due = reads & self.enable
        for _ in range(latency):
            arrives, is_due = (
                register(arrives, ONE, 0, "due"),
                register(is_due, self.enable, 0, "due"),
            )
        early, pops = LocalFifo("early", latency, data.width, True, True), wire()
        has_word, word = early.reader(pops, data.width)
        pops.assign(is_due & self.enable & has_word)
        early.writer(arrives & (has_word | ~(is_due & self.enable)), data)
        return mux(has_word, word, data)

    def flag(self, sets: Signal, clears: Signal, name: str) -> Signal:
        return flag(sets, clears, name, self.enable)

    def finish(self) -> None:
        if self._stalled is not ZERO:
            self._stalled.assign(any_of(self.stalls))


@dataclass(eq=False)
class Timed:
    """A value that is on `signal` in cycle `time` of each iteration of `timeline`.

    Without a timeline, it stays on its signal for as long as anything may read it.
    """

    signal: Signal
    timeline: Timeline | None = None
    time: int = 0
    registers: list[Signal] = field(default_factory=list)
    held: Signal | None = None
    name: str = "value"  # of its registers
    #: Its first register, if other values use that too.
    share: RegisterShare | None = None
    #: The most cycles after `time` in which anything reads it.
    life: float = 0
    #: The cycles before `time` in which it is on `signal` too.
    early: int = 0
    #: While its `time` is still open: by cycle, the wires on which it is read.
    reads: dict[int, tuple[Signal, Signal]] | None = None


class Timeline:
    """The cycles of one region. `start` is high in cycle 0 of each iteration."""

    def __init__(self, task: Task, length: int, ii: int | None, has_waits: bool) -> None:
        self.task, self.length, self.ii, self.has_waits = task, length, ii, has_waits
        self.scope, self.start = Scope(ii), wire()
        #: For each timeline around this one, the cycle of that from which its values are needed.
        self._entries: dict[Timeline, int] = {}
        self._cycles: dict[int, Signal] = {0: self.start}
        self._waiting: list[Signal] = []
        #: By their cause, the signals with which its accesses stall the task.
        self.stalls: dict[str, list[Signal]] = {}
        self._dropped: tuple[int, Signal] = 0, ZERO
        #: The first cycle and the end of each compound that may be done sooner, and if it is busy.
        self._elastic: list[tuple[int, int, Signal]] = []
        #: The same for all else, whose cycles must pass.
        self._rigid: list[tuple[int, int]] = []
        #: The values that share registers, with the wires on which they are read.
        self._sharing: list[tuple[Timed, RegisterShare, Signal]] = []

    def lies_in(self, outer: Timeline, start: int) -> None:
        self._entries = {each: time + (start > 0) for each, time in outer._entries.items()}
        self._entries[outer] = start

    def holds(self, scope: Scope, start: int, cycles: int) -> None:
        self.scope.inner.append(Inner(start, cycles, scope))

    def at(self, time: int) -> Signal:
        """High while an iteration is in that cycle, and so all through a stall."""
        if time not in self._cycles:
            self._cycles[time] = wire()
        return self._cycles[time]

    def wait(self, go: Signal, done: Signal) -> None:
        """No later cycle begins between `go` and `done`."""
        self._waiting.append(self.task.flag(go, done, "waiting") & ~done)

    def stall(self, cause: str, happens: Signal) -> None:
        self.task.stalls.append(happens)
        self.stalls.setdefault(cause, []).append(happens)

    def drop(self, time: int, happens: Signal) -> None:
        """While that `happens`, the iterations that have not reached cycle `time` end."""
        self._dropped = time, happens

    def takes(self, start: int, cycles: int) -> None:
        """Something needs all those cycles."""
        self._rigid.append((start, start + cycles))

    def takes_at_most(self, start: int, cycles: int, go: Signal, done: Signal) -> None:
        """Once all that runs from `go` to `done` has ended, the cycles left for it are skipped."""
        self._elastic.append((start, start + cycles, self.task.flag(go, done, "running") & ~done))

    def result(self, signal: Signal, start: int, latency: int) -> Timed:
        """What an op that starts in `start` puts on `signal`. A wait does not stop the op."""
        if not (self.has_waits and latency) or signal.number is not None:
            return Timed(signal, self, start + latency)
        arrives = self.task.delayed(self.at(start), latency)
        stored = register(signal, arrives & self.task.enable, name="kept")
        # Later cycles read the register alone, so that no path leads to them through the op.
        owner = None if self.ii else self
        return Timed(mux(arrives, signal, stored), owner, start + latency, [stored])

    def read(self, value: Timed, time: int) -> Signal:
        """`value` as it is in cycle `time` of this timeline."""
        owner = value.timeline
        if owner is None or value.signal.number is not None:
            return value.signal
        if value.reads is not None:
            return value.reads.setdefault(time, wire_like(value.signal))[1]
        if owner is self:
            assert time >= value.time - value.early
            age = max(time - value.time, 0)
            # Without an II, the cycles past the length are those of the next iteration.
            value.life = max(value.life, age if self.ii or time < self.length else math.inf)
            return self._register(value, -(-age // self.ii) if self.ii else min(age, 1))
        since = self._entries[owner] + (time > 0) if owner in self._entries else owner.length
        return owner.held(value, since)

    def settle(self, value: Timed, time: int) -> None:
        """Gives a value its `time`, which is no later than any read."""
        reads, value.reads, value.time = value.reads or {}, None, time
        for cycle, (read, _) in reads.items():
            read.assign(self.read(value, cycle)[: read.width])

    def held(self, value: Timed, since: int) -> Signal:
        """One of its values, from cycle `since` of the latest iteration until the next one."""
        value.life = math.inf
        if value.timeline is not self:
            return self.read(value, since)
        if since > value.time:
            return self._register(value, 1)
        value.held = value.held or mux(self.at(value.time), value.signal, self._register(value, 1))
        return value.held

    def outcome(self, value: Timed) -> Timed:
        """`value` for the region around, once this one has ended."""
        owner = value.timeline
        is_outer = owner is None or owner in self._entries
        return value if is_outer else Timed(owner.held(value, owner.length))  # type: ignore[union-attr]

    def share_registers(self, multiplexers: Multiplexers) -> None:
        tenants = [Tenant(s, v.signal, read, v.time, v.life) for v, s, read in self._sharing]
        period = self.ii or max((each.time for each in tenants), default=0) + self.length + 1
        build_registers(tenants, period, self.at, self.task.enable, multiplexers)

    def finish(self) -> None:
        is_free = ~any_of(self._waiting)
        (reach, drops), enable = self._dropped, self.task.enable & is_free
        spans = [*self._rigid, *(each[:2] for each in self._elastic)]
        for start, end in spans if self._elastic else ():
            self.at(start)
            self.at(end)
        times, bit = sorted(self._cycles), self.start
        for before, time in pairwise(times):
            is_busy = self._only_elastic(before) if time - before > 2 else None
            if is_busy is None:
                bit = self.later(bit, time - before, enable, drops if time <= reach else ZERO)
            else:
                bit = _at_the_latest(bit, time - before, enable, ~is_busy)
            self._cycles[time].assign(bit & is_free)

    def _only_elastic(self, time: int) -> Signal | None:
        """Whether any compound is busy, if in that cycle all that runs may end early."""
        busy = [each for start, end, each in self._elastic if start <= time < end]
        is_free = busy and not any(start <= time < end for start, end in self._rigid)
        return any_of(busy) if is_free else None

    def _register(self, value: Timed, count: int) -> Signal:
        """Each register of a chain keeps the value for II cycles."""
        chain = value.registers
        if count and not chain and value.share and value.signal.mask:
            read, whole = wire_like(value.signal)
            self._sharing.append((value, value.share, read))
            chain.append(whole)
        while len(chain) < count:
            loads = self.at(value.time + len(chain) * (self.ii or 0)) & self.task.enable
            chain.append(register(chain[-1] if chain else value.signal, loads, name=value.name))
        return chain[count - 1] if count else value.signal

    def later(self, pulse: Signal, cycles: int, enable: Signal, clears: Signal = ZERO) -> Signal:
        while cycles:
            # A counter can follow only one iteration at a time.
            span = min(cycles, self.ii or cycles)
            pulse, cycles = delay(pulse, span, enable, clears), cycles - span
        return pulse


def delay(pulse: Signal, cycles: int, enable: Signal, clears: Signal = ZERO) -> Signal:
    """For one pulse at a time. `clears` loses it."""
    if cycles > _MAX_SHIFTS:
        left = wire((cycles - 1).bit_length())
        following = mux(pulse, cycles - 1, left - left.any().resized(left.width))
        left.assign(register(mux(clears, 0, following), enable, 0, "left"))
        pulse, cycles = compare("eq", left, 1), 1
    for _ in range(cycles):
        pulse = register(pulse & ~clears, enable, 0, "valid")
    return pulse


def _at_the_latest(pulse: Signal, cycles: int, enable: Signal, may_skip: Signal) -> Signal:
    left = wire((cycles - 1).bit_length())
    is_over = compare("eq", left, 1) | may_skip
    following = mux(is_over | ~left.any(), 0, left - 1)
    left.assign(register(mux(pulse, cycles - 1, following), enable, 0, "left"))
    return register(left.any() & is_over, enable, 0, "valid")


def kept(arrives: Signal, data: Signal, enable: Signal) -> Signal:
    """`data` while it `arrives`, and from then on."""
    if arrives.number or data.number is not None:
        return data
    return mux(arrives, data, register(data, arrives & enable, name="kept"))
