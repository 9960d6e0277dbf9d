"""Warns of what a function asks for, or promises, in vain."""

from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from itertools import combinations

from dialect_adapters.software.analysis.kinds import is_memref
from dialect_adapters.software.analysis.memories import MAY_ALIAS, Memory
from dialect_adapters.software.analysis.program import Analyses, serves
from dialect_adapters.software.analysis.structure import Function, Step
from dialect_adapters.software.directives.memories import (
    MEMORY_ATTRIBUTES,
    argument_attributes,
    unsupported_in_memory,
)
from dialect_adapters.software.directives.places import LOOPS
from dialect_adapters.software.directives.reading import read_directives, unsupported_directives
from dialect_adapters.software.problem.regions import BodyRegion
from gaus_pass.mlir import Diagnostic, PassContext, ir
from gaus_pass.mlir.bindings import Operation
from gaus_pass.mlir.library import Library
from gaus_pass.support.spelling import did_you_mean

_OF_AN_ARGUMENT = (*MEMORY_ATTRIBUTES, MAY_ALIAS)
_Warnings = Iterator[tuple[Operation, str]]


def check_function(analyses: Analyses, context: PassContext) -> None:
    function = analyses.function
    for op, message in (
        *_directives(function),
        *_arguments(function),
        *_memories(analyses),
        *_loops_of_branches(function),
        *_aliases_at_calls(analyses, context),
        *_ports_at_calls(analyses),
    ):
        context.warn(op, message)


def check_promised_latency(call: Step, callee: BodyRegion, library: Library) -> list[Diagnostic]:
    promised = library.operator(call.op).latency
    needed = callee.length if callee.cycles is not None else 0
    if promised >= needed:
        return []
    message = (
        f"this call is promised a latency of {promised}, but "
        f"'@{ir.string(call.op, 'callee')}' takes {needed} cycles as it is scheduled"
    )
    return [Diagnostic.at(call.op, "warning", message)]


def _directives(function: Function) -> _Warnings:
    op = function.op
    stated = read_directives(op, "function")
    if stated.dataflow and len(function.bodies) > 1:
        yield (
            op,
            f"dataflow, by '{stated.spellings['dataflow']}', is not carried out: the function has "
            "several blocks",
        )
    for step in function.bodies[0].steps if function.calls.is_dataflow(op) else ():
        for name in ("gaus.release", "gaus.deadline", "gaus.after"):
            if name in step.op.attributes:
                yield (
                    step.op,
                    f"'{name}' does not bind a task, which starts when its inputs are ready",
                )
    yield from ((op, message) for message in unsupported_directives(op, "function"))
    for loop in (step.op for step in function.all_steps() if step.name in LOOPS):
        yield from ((loop, message) for message in unsupported_directives(loop, "loop"))


def _arguments(function: Function) -> _Warnings:
    for position, value in enumerate(function.bodies[0].arguments):
        for name in argument_attributes(function.op, position):
            if name.startswith("gaus.") and not (name in _OF_AN_ARGUMENT and is_memref(value)):
                known = name in _OF_AN_ARGUMENT
                advice = ", which is no memref" if known else did_you_mean(name, _OF_AN_ARGUMENT)
                yield function.op, f"'{name}' has no effect on %arg{position}{advice}"


def _memories(analyses: Analyses) -> _Warnings:
    function, seen = analyses.function, set[Memory]()
    for value, memory in analyses.memories.origins.items():
        if memory not in seen and is_memref(value):
            seen.add(memory)
            op = function.producer[value].op if value in function.producer else function.op
            for message in unsupported_in_memory(memory.type, memory.directives):
                yield op, f"for '{memory.name}', {message}"


def _loops_of_branches(function: Function) -> _Warnings:
    if len(function.bodies) == 1:
        return
    blocks = ir.blocks(function.op)
    successors = {
        index: [blocks.index(block) for block in body.terminator.op.successors]
        for index, body in enumerate(function.bodies)
    }
    try:
        TopologicalSorter(successors).prepare()
    except CycleError as cycle:
        message = (
            "this branch closes a loop, which is not pipelined in this form; "
            "write it as 'scf.for' or 'affine.for', or run mlir-opt --lift-cf-to-scf"
        )
        yield function.bodies[max(cycle.args[1])].terminator.op, message


def _ports_at_calls(analyses: Analyses) -> _Warnings:
    for call in analyses.callees:
        for theirs, ours in analyses.passed(call):
            if not serves(ours, theirs, analyses.calls.library):
                message = (
                    f"'@{ir.string(call.op, 'callee')}' is scheduled for ports or banks of its "
                    f"'{theirs.name}' that '{ours.name}' lacks; give both the same directives"
                )
                yield call.op, message


def _aliases_at_calls(analyses: Analyses, context: PassContext) -> _Warnings:
    """A callee is scheduled as if its memories were distinct, unless it says otherwise."""
    for call in analyses.function.all_steps():
        if (callee := analyses.callee(call)) is None or not any(map(is_memref, call.operands)):
            continue
        inside = Analyses.of(callee, context)
        origins = inside.memories.origins
        passed = {
            origins[parameter]: {s for m in analyses.memories.behind(value) for s in m.storages}
            for parameter, value in zip(
                inside.function.bodies[0].arguments, call.operands, strict=False
            )
            if parameter in origins
        }
        passed |= {memory: {memory.name} for memory in origins.values() if memory.name[0] == "@"}
        writes = inside.effects.of_function().memories
        for one, other in combinations((memory for memory in passed if memory in writes), 2):
            is_declared = set(one.storages) & set(other.storages)
            if passed[one] & passed[other] and (writes[one] or writes[other]) and not is_declared:
                message = (
                    f"'{one.name}' and '{other.name}' of '@{ir.string(callee, 'sym_name')}' may be "
                    f"one memory in this call, but it is scheduled as if they did not alias; "
                    f"put '{MAY_ALIAS}' on one of them"
                )
                yield call.op, message
                break
