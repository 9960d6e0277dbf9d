"""Builds the counters that take a loop, or a flattened nest, through its iterations."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from dialect_adapters.software.analysis.domains import is_unsigned
from dialect_adapters.software.analysis.inductions import Axis, axes
from dialect_adapters.software.analysis.structure import Step
from dialect_adapters.software.building.frames import Form, Frame
from dialect_adapters.software.building.successors import Successors
from gaus_pass.mlir.bindings import Value
from gaus_pass.mlir.library import is_constant
from gaus_pass.rtl import indices
from gaus_pass.rtl.control import Timed
from gaus_pass.rtl.indices import Index, width_for
from gaus_pass.rtl.netlist import ONE, Signal, all_of, any_of, compare, mux, register, wire


class Counting(NamedTuple):
    """All are of the iteration that is in its cycle 0."""

    #: Valid with the signal that starts the loop.
    is_empty: Signal
    is_last: Signal
    #: For each loop, whether its run begins with this iteration.
    begins: list[Signal]


def count(frame: Frame, loops: Sequence[Step], go: Signal) -> Counting:
    """Defines the induction variables of `loops`, whose iterations `frame` runs."""
    function, depth = frame.call.analyses.function, loops[0].inner[0].depth

    def is_invariant(value: Value) -> bool:
        step = function.producer.get(value)
        return function.depth(value) < depth or bool(step and is_constant(step.op))

    bounds = (
        v for loop in loops[1:] for v in loop.operands[: len(loop.operands) - len(loop.results)]
    )
    return (_rectangular if all(map(is_invariant, bounds)) else _irregular)(frame, loops, go)


def _rectangular(frame: Frame, loops: Sequence[Step], go: Signal) -> Counting:
    """Each counter wraps around to 0, and so is ready for the next run."""
    advances, carries = frame.timeline.start & frame.timeline.task.enable, ONE
    empty, zeros, begins = [], [], []
    for loop in reversed(loops):
        for axis in reversed(axes(loop)):
            lower, upper, step = (_bound(frame, loop, axis, which, 0) for which in (1, 2, 3))
            # With a step that is not constant, the counter goes up by the step.
            scale, increment = (1, step) if step.terms else (step.offset, Index(1))
            extent = upper - lower
            most = max((extent.high - 1) // scale, 0)
            counter = wire(width_for(0, most))
            now = Index.of(counter, 0, most)
            if extent.terms or step.terms:
                wraps = (extent - (now + increment) * scale - 1).is_negative()
            else:
                wraps = now.equals(most)
            following = mux(wraps, 0, (now + increment).bits(counter.width))
            counter.assign(register(following, advances & carries, 0, "counter"))
            carries &= wraps
            empty.append((extent - 1).is_negative())
            zeros.append(now.equals(0))
            _define(
                frame,
                loop,
                axis.variable,
                _form(loop, axis, Timed(counter, frame.timeline), most, scale),
            )
        begins.append(all_of(zeros))
    return Counting(any_of(empty), carries, [go, *begins[-2::-1]])


def _irregular(frame: Frame, loops: Sequence[Step], go: Signal) -> Counting:
    """Rows differ in length, and the schedule leaves no cycle for one that is empty."""
    successors, variables = Successors(frame, loops), [axes(loop)[0].variable for loop in loops]
    advances = frame.timeline.start & frame.timeline.task.enable
    exists, first = successors.first()
    states, now = [], []
    for loop, variable, start, (low, high) in zip(
        loops, variables, first, successors.ranges, strict=True
    ):
        states.append(state := wire(width_for(low, high)))
        timed = Timed(mux(go, start.bits(state.width), state), frame.timeline)
        now.append(Index.of(timed.signal, low, high))
        _define(frame, loop, variable, _as_read(timed, low, high))
    goes_on, following = successors.following(now)
    changes, begins = [], [go]
    for state, current, later in zip(states, now, following, strict=True):
        state.assign(register(bits := later.bits(state.width), advances, name="counter"))
        changes.append(compare("ne", bits, current.bits(state.width)))
        begins.append(go | register(any_of(changes), advances, name="begins"))
    return Counting(~exists, ~goes_on, begins)


def _bound(frame: Frame, loop: Step, axis: Axis, which: int, time: int) -> Index:
    """The lower bound, the upper bound or the step."""
    stated: Any = axis[which]
    if isinstance(stated, int):
        return Index(stated)
    if isinstance(stated, tuple):
        applied, part = stated
        results: Any = frame.indices(applied, time)[part]
        return indices.greatest(results) if which == 1 else indices.least(results)
    if is_unsigned(loop):
        signal = frame.read(stated, time)
        return Index.of(signal, 0, (1 << signal.width) - 1)
    return frame.index(stated, time)


def _form(loop: Step, axis: Axis, counter: Timed, most: int, scale: int) -> Form:
    def form(frame: Frame, time: int) -> Index:
        now = Index.of(frame.timeline.read(counter, time), 0, most)
        return _bound(frame, loop, axis, 1, time) + now * scale

    return form


def _as_read(timed: Timed, low: int, high: int) -> Form:
    return lambda frame, time: Index.of(frame.timeline.read(timed, time), low, high)


def _define(frame: Frame, loop: Step, variable: Value, form: Form) -> None:
    bits = form(frame, 0).bits(frame.call.width(loop.op, variable))
    frame.call.values[variable] = Timed(bits, frame.timeline)
    if not is_unsigned(loop):
        frame.call.forms[variable] = form
