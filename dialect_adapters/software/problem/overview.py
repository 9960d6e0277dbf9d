"""The loops and the memories of a scheduled function, for the reports."""

import math
from collections.abc import Iterator
from typing import Any

from dialect_adapters.software.analysis.banks import Layout
from dialect_adapters.software.analysis.memories import Memory
from dialect_adapters.software.analysis.program import Analyses
from dialect_adapters.software.directives.memories import PORT_NAME, RESULT
from dialect_adapters.software.ir.program import Function
from dialect_adapters.software.ir.types import ShapedType
from gaus_pass.design.outline import LoopRow, MemoryRow
from gaus_pass.mlir import ir

MOST_LOOPS = 2_000  # A tree of calls can be far larger than its text.


def loop_rows(region: Any, share: float = 1.0, depth: int = 0) -> Iterator[LoopRow]:
    """Those inside a `BodyRegion`, which takes that `share` of all cycles."""
    each_run = share * region.expected_trips / max(region.expected_cycles, 1)
    for step in (each for each in region.body.steps if each.is_compound):
        inner = region.regions_in(step)
        total = sum(each.expected_cycles for each in inner)
        own = min(each_run * total, 1.0)
        first, is_counted = inner[0], len(inner) == 1
        yield LoopRow(
            depth,
            f"@{step.callee}" if step.callee else step.name,
            step.location,
            first.trips if step.iterates else None,
            first.cycles if is_counted else None,
            first.schedule.ii,
            first.worst_ii,
            own,
            len(first.nest.loops) if first.nest else 1,
            first.owner,
        )
        for each in inner:
            yield from loop_rows(each, own * each.expected_cycles / max(total, 1), depth + 1)


def argument_place(function: Function, position: int) -> Any:
    given = ir.blocks(function.origin)[0].arguments if function.origin is not None else ()
    return given[position].location if position < len(given) else function.location


def memory_row(memory: Memory, analyses: Analyses) -> MemoryRow:
    function, parts = analyses.function, ShapedType.of(memory.type)
    name, place, kind = "", (memory.allocation or function).location, "local"
    if memory.argument is not None:
        stated, kind = function.argument_attributes[memory.argument], "argument"
        name = str(stated[PORT_NAME]).strip('"') if PORT_NAME in stated else ""
        name = f"result{stated[RESULT].value}" if RESULT in stated and not name else name
        place = place if name else argument_place(function, memory.argument)
    elif memory.symbol:
        declared = analyses.program.symbols.get(memory.symbol, function)
        name, place = memory.symbol, declared.location
        kind = "ROM" if "constant" in declared.attributes else "global"
    if stream := memory.stream:
        kind = "stream" if memory.argument is not None else "FIFO"
        words = f"{stream.depth:,} deep" if memory.argument is None else ""
        return MemoryRow(memory.name, name, place, words, math.prod(stream.shape), "", kind)
    banks = Layout.of(tuple(each or 1 for each in parts.shape), memory.directives.partitions).banks
    shape = " × ".join("?" if each is None else f"{each:,}" for each in parts.shape) or "1"
    total, reads, writes = memory.ports(analyses.library)
    ports = f"{total or 'any'}" + f", {writes} for writes" * bool(writes)
    if total is None:
        ports = f"{reads or 'any'} for reads, {writes or 'any'} for writes"
    return MemoryRow(memory.name, name, place, f"{shape} {parts.element}", banks, ports, kind)
