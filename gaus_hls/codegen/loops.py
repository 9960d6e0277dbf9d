"""Builds the control around bodies: the iterations of a loop, and blocks that run one at a time."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from dialect_adapters.software.analysis.aliases import origins_of
from dialect_adapters.software.ir.operations import Kind
from dialect_adapters.software.ir.program import Block, Op, Value, defined
from dialect_adapters.software.ir.reading import switch_cases
from gaus_hls.codegen.control import Timed, kept
from gaus_hls.codegen.counters import LoopEntry, count
from gaus_hls.codegen.frames import Frame
from gaus_hls.codegen.speculation import Speculator
from gaus_hls.rtl.netlist import ONE, ZERO, Signal, any_of, compare, mux, register, select
from gaus_pass.mlir import IRError

BuildSteps = Callable[[Frame], None]
_EXITS = ("func.return", "memref.alloca_scope.return", "scf.yield")


def build_loop(
    outer: Frame, frame: Frame, loop: Op, entry: LoopEntry, end: int, build_steps: BuildSteps
) -> tuple[Signal, list[Timed]]:
    """Returns when it is done, and its results, which `outer` may read from its cycle `end` on."""
    region, timeline, call, go = frame.region, frame.timeline, frame.call, entry.go
    loops = region.nest.loops if region.nest else (loop,)
    test, carried = region.body.test, region.body.carried
    ii, enable = timeline.ii or timeline.length, timeline.task.enable
    _check_fresh_buffers(loop, carried)
    speculator = Speculator(frame)
    counting = None if test else count(frame, loops, entry, speculator.rewind)
    # Carried values start anew with each run of the outermost loop that passes them through.
    level = next((n for n, each in enumerate(loops) if each.results or test), 0)
    is_first = Timed(counting.begins[level] if counting else go, timeline, name="first")
    born, passed_on = speculator.births, carried | dict(region.speculation.guessed)
    wires = {each: call.add_wire(loop, each, timeline, born[each]) for each in carried}
    # In a pipeline, one that is chosen only when it is first read needs no register before that.
    is_open = timeline.ii and not any(each.is_compound for each in region.body.steps)
    tested = {
        *region.control,
        *region.speculation.guessed,
        *(region.body.yields[:1] if test else ()),
    }
    late = {each: call.values[each] for each in carried if is_open and each not in tested}
    for timed in late.values():
        timed.reads = {}
    build_steps(frame)
    speculator.build_checks()
    for argument, timed in late.items():
        born[argument] = max(min(timed.reads or (), default=timeline.length - 1), born[argument])
    # One that another of them takes over is read once more, an II after the birth of that.
    for _ in late:
        for argument, source in (each for each in passed_on.items() if each[1] in late):
            born[source] = min(born[source], born[argument] + ii)
    for argument, timed in late.items():
        timeline.settle(timed, born[argument])
    for argument, first in zip(carried, loops[level].operands, strict=True):
        time = born[argument]
        values = frame.read(first, time), speculator.carried(argument, time)
        wires[argument].assign(mux(timeline.read(is_first, time), *values))
    if counting:
        goes_on, is_empty = counting.goes_on, counting.is_empty
        passed = list(carried.values()) if loop.results else []
    else:
        goes_on, is_empty, passed = call.timed(region.body.yields[0]), ZERO, region.body.yields[1:]
    # Past its length, the last iteration would meet the first of the loop's next run.
    decided = min(ii, timeline.length)
    launches = timeline.at(decided) & speculator.launch(goes_on, decided)
    again = timeline.later(launches, ii - decided, enable)
    timeline.start.assign((go & ~is_empty) | again | speculator.again)
    done = timeline.at(timeline.length) & ~timeline.read(goes_on, timeline.length)
    results = [timeline.outcome(speculator.result(each)) for each in passed]
    if is_empty.number != 0:
        done |= register(go & is_empty, enable, 0, "skipped")
        was_empty = register(is_empty, go & enable, name="empty")
        results = [
            Timed(mux(was_empty, outer.read(first, end), outer.timeline.read(last, end)))
            for first, last in zip(loop.operands, results, strict=False)
        ]
    return done, results


def _check_fresh_buffers(loop: Op, carried: dict[Value, Value]) -> None:
    """An allocation is built once, so its buffer must be dead when it runs again."""
    passed = (
        each for value in carried.values() if value.is_memory for each in origins_of(value) or ()
    )
    if made := [each for each in passed if each.owner and each.owner.kind is Kind.ALLOCATE]:
        for value in (each for each in made if each in defined([loop])):
            raise IRError(
                value.owner,
                "this buffer cannot be built: its loop carries it into the next iteration, which "
                "allocates another; allocate two before the loop, and swap those in iter_args",
            )


def build_blocks(
    frames: Sequence[Frame], go: Signal, initial: Sequence[Value], build_steps: BuildSteps
) -> tuple[Signal, list[Timed]]:
    """Returns when the last is done, and the results. `initial` go to the first one's arguments."""
    call, first, bodies = frames[0].call, frames[0], [each.region.body for each in frames]
    entries = defaultdict[int | None, list[tuple[Signal, list[Signal]]]](list)
    entries[0].append((go, [first.read(value, 0) for value in initial]))
    reached, leaving, wires = [0], [], defaultdict[int, list[Signal]](list)
    for position in reached:  # In this order, a block comes after those that dominate it.
        frame, body = frames[position], bodies[position]
        for argument in body.arguments if position or initial else ():
            wires[position].append(call.add_wire(body.end, argument, frame.timeline))
        build_steps(frame)
        end = frame.timeline.length
        for target, holds, passed in _edges(frame, bodies):
            values = [frame.read(each, end) for each in passed]
            entries[target].append((frame.timeline.at(end) & holds, values))
            reached += [] if target is None or target in reached else [target]
            leaving += [(frame, passed)] if target is None else []
    for position, frame in enumerate(frames):
        frame.timeline.start.assign(any_of(when for when, _ in entries[position]))
        for signal, value in zip(wires[position], _merged(entries[position]), strict=False):
            signal.assign(value)
    done = any_of(when for when, _ in entries[None])
    if len(leaving) == 1:
        return done, [leaving[0][0].timeline.outcome(call.timed(each)) for each in leaving[0][1]]
    enable = first.timeline.task.enable
    return done, [Timed(kept(done, each, enable)) for each in _merged(entries[None])]


def _merged(entries: Sequence[tuple[Signal, list[Signal]]]) -> list[Signal]:
    columns = zip(*(values for _, values in entries), strict=True)
    return [select(zip((when for when, _ in entries), each, strict=True)) for each in columns]


def _edges(
    frame: Frame, bodies: Sequence[Block]
) -> Iterator[tuple[int | None, Signal, list[Value]]]:
    """The next block or None, when that is taken, and what it is passed."""
    body = frame.region.body
    is_conditional = body.end.name in ("cf.cond_br", "cf.switch", "scf.condition")
    holds = frame.read(body.yields[0], frame.timeline.length) if is_conditional else ONE
    passed = body.yields[is_conditional:]
    if body.parent and body.parent.kind is Kind.WHILE:
        yield int(is_conditional), holds, passed
        yield from [(None, ~holds, passed)] if is_conditional else ()
    elif body.end.name in _EXITS:
        yield None, ONE, passed
    elif body.end.name in ("cf.br", "cf.cond_br", "cf.switch"):
        tests = [holds, ~holds]
        if body.end.name == "cf.switch":
            cases = [compare("eq", holds, each) for each in switch_cases(body.end)]
            tests = [~any_of(cases), *cases]
        for target, when in zip(body.successors, tests, strict=False):
            count_ = len(bodies[target].arguments)
            yield target, when, passed[:count_]
            passed = passed[count_:]
    elif body.end.name != "ub.unreachable":
        raise IRError(body.end, f"'{body.end.name}' cannot be built as the end of a block")
