"""Warns of what a function asks for, or promises, in vain."""

from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter

from dialect_adapters.software.analysis.aliases import MAY_ALIAS
from dialect_adapters.software.analysis.program import Analyses
from dialect_adapters.software.directives.memories import (
    MEMORY_ATTRIBUTES,
    OUTPUT,
    PORT_NAME,
    RESULT,
    WEIGHTS,
    unsupported_in_memory,
)
from dialect_adapters.software.directives.reading import unsupported_directives
from dialect_adapters.software.ir.operations import LOOPS
from dialect_adapters.software.ir.program import Function, Op
from dialect_adapters.software.ir.types import ShapedType
from dialect_adapters.software.problem.regions import BodyRegion
from gaus_pass.mlir import Diagnostic, PassContext, ir
from gaus_pass.support.spelling import did_you_mean

_OF_AN_ARGUMENT = (*MEMORY_ATTRIBUTES, MAY_ALIAS, PORT_NAME, RESULT, OUTPUT, WEIGHTS)
_SEVERAL_BLOCKS = "the function has several blocks"
_Warnings = Iterator[tuple[Op, str]]


def check_function(analyses: Analyses, context: PassContext) -> None:
    for op, message in (
        *_directives(analyses),
        *_arguments(analyses.function),
        *_aliases(analyses.function),
        *_memories(analyses),
        *_loops_of_branches(analyses.function),
        *_ports_at_calls(analyses),
    ):
        context.warn(op, message)


def check_promised_latency(call: Op, promised: int, callee: BodyRegion) -> list[Diagnostic]:
    needed = callee.length if callee.cycles is not None else 0
    message = (
        f"this call is promised a latency of {promised}, but "
        f"'@{call.callee}' takes {needed} cycles as it is scheduled"
    )
    return [Diagnostic.at(call, "warning", message)] if promised < needed else []


def _directives(analyses: Analyses) -> _Warnings:
    function, stated = analyses.function, analyses.function.directives
    if stated.dataflow and len(function.blocks) > 1:
        name = stated.spellings["dataflow"]
        yield function, f"dataflow, by '{name}', is not carried out: {_SEVERAL_BLOCKS}"
    for step in function.body.steps if analyses.is_dataflow else ():
        for name in ("gaus.release", "gaus.deadline", "gaus.after"):
            if name in step.attributes:
                yield step, f"'{name}' does not bind a task, which starts when its inputs are ready"
    yield from ((function, message) for message in unsupported_directives(function, "function"))
    for loop in (step for step in analyses.steps if step.kind in LOOPS):
        yield from ((loop, message) for message in unsupported_directives(loop, "loop"))


def _aliases(function: Function) -> _Warnings:
    """One schedule serves all calls, so the callers of a public function pay for this one."""
    shared = " and ".join(f"'{name}'" for name in sorted(function.hosts))
    if shared and ir.string(function, "sym_visibility") != "private":
        yield function, f"a call may pass one memory as {shared}, so they alias in every call"


def _arguments(function: Function) -> _Warnings:
    for position, value in enumerate(function.body.arguments):
        for name in function.argument_attributes[position]:
            is_read = name == PORT_NAME or (name in _OF_AN_ARGUMENT and value.is_memref)
            if name.startswith("gaus.") and not is_read:
                known = name in _OF_AN_ARGUMENT
                advice = ", which is no memref" if known else did_you_mean(name, _OF_AN_ARGUMENT)
                yield function, f"'{name}' has no effect on %arg{position}{advice}"


def _memories(analyses: Analyses) -> _Warnings:
    first = {memory: value for value, memory in reversed(analyses.memories.origins.items())}
    for memory, value in reversed(first.items()):
        parts, frontend = ShapedType.of(memory.type), analyses.program.frontend
        for message in unsupported_in_memory(parts, memory.directives, frontend):
            yield value.owner or analyses.function, f"for '{memory.name}', {message}"


def _loops_of_branches(function: Function) -> _Warnings:
    try:
        TopologicalSorter({i: b.successors for i, b in enumerate(function.blocks)}).prepare()
    except CycleError as cycle:
        message = (
            "this branch closes a loop, which is not pipelined in this form; "
            "write it as 'scf.for' or 'affine.for', or run mlir-opt --lift-cf-to-scf"
        )
        yield function.blocks[max(cycle.args[1])].end, message


def _ports_at_calls(analyses: Analyses) -> _Warnings:
    for call in analyses.callees:
        for theirs, ours in analyses.passed(call):
            if not (ours.stream or ours.serves(theirs, analyses.program.library)):
                message = (
                    f"'@{call.callee}' is scheduled for ports or banks of its "
                    f"'{theirs.name}' that '{ours.name}' lacks; give both the same directives"
                )
                yield call, message
