"""Builds blocks that run one at a time: of a function, a while loop or an `scf.execute_region`."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from dialect_adapters.software.analysis.structure import Body
from dialect_adapters.software.building.frames import Frame
from dialect_adapters.software.building.loops import BuildSteps
from gaus_pass.mlir import IRError, ir
from gaus_pass.mlir.bindings import Value
from gaus_pass.rtl.control import Timed, kept
from gaus_pass.rtl.netlist import ONE, Signal, any_of, select, wire

_EXITS = ("func.return", "memref.alloca_scope.return", "scf.yield")


def build_blocks(
    frames: Sequence[Frame], go: Signal, initial: Sequence[Value], build_steps: BuildSteps
) -> tuple[Signal, list[Timed]]:
    """Returns when the last is done, and the results. `initial` go to the first one's arguments."""
    call, first = frames[0].call, frames[0]
    entries = defaultdict[int | None, list[tuple[Signal, list[Signal]]]](list)
    entries[0].append((go, [first.read(value, 0) for value in initial]))
    reached, leaving = [0], []
    for position in reached:  # In this order, a block comes after those that dominate it.
        frame, body = frames[position], frames[position].region.body
        for argument in body.arguments if position or initial else ():
            call.values[argument] = Timed(
                wire(call.width(body.terminator.op, argument)), frame.timeline
            )
        build_steps(frame)
        end = frame.timeline.length
        for target, holds, passed in _edges(frame, [each.region.body for each in frames]):
            values = [frame.read(each, end) for each in passed]
            entries[target].append((frame.timeline.at(end) & holds, values))
            reached += [] if target is None or target in reached else [target]
            leaving += [(frame, passed)] if target is None else []
    for position, frame in enumerate(frames):
        frame.timeline.start.assign(any_of(when for when, _ in entries[position]))
        arguments = frame.region.body.arguments if position in reached else ()
        for argument, value in zip(arguments, _merged(entries[position]), strict=False):
            call.values[argument].signal.assign(value)
    done = any_of(when for when, _ in entries[None])
    if len(leaving) == 1:
        return done, [leaving[0][0].timeline.outcome(call.timed(each)) for each in leaving[0][1]]
    return done, [
        Timed(kept(done, each, first.timeline.task.enable)) for each in _merged(entries[None])
    ]


def _merged(entries: Sequence[tuple[Signal, list[Signal]]]) -> list[Signal]:
    columns = zip(*(values for _, values in entries), strict=True)
    return [select(zip((when for when, _ in entries), each, strict=True)) for each in columns]


def _edges(
    frame: Frame, bodies: Sequence[Body]
) -> Iterator[tuple[int | None, Signal, list[Value]]]:
    """The next block or None, when that is taken, and what it is passed."""
    body = frame.region.body
    last, operands = body.terminator, body.terminator.operands
    is_conditional = last.name in ("cf.cond_br", "scf.condition")
    holds = frame.read(operands[0], frame.timeline.length) if is_conditional else ONE
    if body.parent and body.parent.name == "scf.while":
        yield int(is_conditional), holds, operands[is_conditional:]
        yield from [(None, ~holds, operands[1:])] if is_conditional else ()
    elif last.name in _EXITS:
        yield None, ONE, operands
    elif last.name in ("cf.br", "cf.cond_br"):
        siblings, rest = ir.blocks(last.op.parent), operands[is_conditional:]
        for block, when in zip(last.op.successors, (holds, ~holds), strict=False):
            count = len(bodies[target := siblings.index(block)].arguments)
            yield target, when, rest[:count]
            rest = rest[count:]
    else:
        raise IRError(last.op, f"'{last.name}' cannot be built as the end of a block")
