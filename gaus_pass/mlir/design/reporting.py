"""Ties explanations to the IR, for the options `explain`, `summary` and `report`."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, cast

from gaus_pass.design.outline import MemoryRow
from gaus_pass.design.pool import Share
from gaus_pass.mlir import ir
from gaus_pass.mlir.adapter.protocol import PassContext
from gaus_pass.mlir.adapter.region import MAX_NOTES, Region
from gaus_pass.mlir.bindings import Location, Operation
from gaus_pass.mlir.design.evaluation import options_for
from gaus_pass.mlir.ir.diagnostics import IRError
from gaus_pass.mlir.ir.source import Source
from gaus_pass.model.errors import GausError
from gaus_pass.model.schedule import Solution
from gaus_pass.options import Options
from gaus_pass.solver.budget import Budget
from gaus_pass.support.files import check_writable, write_file

if TYPE_CHECKING:
    from gaus_pass.explain.advice import Advice
    from gaus_pass.explain.explanation import Explanation
    from gaus_pass.report.entry import BoundUnit, BuiltModule, Entry, PortRow, SourceLine


class Reports:
    """Collects what passes have explained, so that it is written once all of them succeeded.

    With `write_at_once`, each pass writes its report itself, before it changes the IR.
    """

    def __init__(self, *, write_at_once: bool = False) -> None:
        #: The input that is being processed, where its text is known.
        self.source = Source("-", b"")
        self.files: dict[str, list[Entry]] = {}
        self._units: dict[str, list[BoundUnit]] = {}
        self._modules: dict[str, list[BuiltModule]] = {}
        self._texts: dict[str, str] = {}
        self._summary: list[Entry] | None = None
        self._summarized: list[BuiltModule] = []
        self._write_at_once = write_at_once

    def prepare(self, options: Options) -> None:
        """Refuses a report that could not be written."""
        if options.report is not None:
            check_writable(options.report)
            self.files.setdefault(options.report, [])
        for suffix in () if options.driver is None else (".h", ".py"):
            check_writable(f"{options.driver}{suffix}")
            self._texts.setdefault(f"{options.driver}{suffix}", "")

    @property
    def paths(self) -> list[str]:
        """Of all the files that it may write."""
        return [*self.files, *self._texts]

    def add_file(self, path: str, text: str) -> None:
        self._texts[path] = text
        if self._write_at_once:
            write_file(path, text.encode())

    def add(self, context: PassContext, shares: Mapping[Region, Share], budget: Budget) -> None:
        """Explains the regions of one run of `gaus-schedule`, as far as its options ask.

        A kernel's share of the pool is told with its last region.
        """
        options = context.options
        if not (options.explain or options.summary or options.report):
            return
        places, entries = _SourceLines(self.source), []
        keys = {each.owner: object() for each in context.regions.values()}
        for region, explanation in _explanations(context, budget):
            explanation = replace(explanation, share=shares.get(region))
            entry = _entry(region, explanation, places, keys)
            entries.append(replace(entry, register_delay=context.library.register_delay))
            if options.explain:
                _remark(context, region, explanation)
        if options.report is not None:
            self.files[options.report] += entries
            if self._write_at_once:
                write_file(options.report, self._render(options.report))
        if options.summary:
            self._summary = (self._summary or []) + entries

    def add_bindings(
        self,
        context: PassContext,
        built: Mapping[Operation, Sequence[tuple[str, Sequence[Operation], int]]],
    ) -> None:
        """Tells of the units and ports that one run of `gaus-lower` has built for each kernel.

        Each has its name, its ops, and the inputs of its multiplexers.
        """
        options = context.options
        for kernel, units in built.items() if options.explain else ():
            for name, ops, inputs in (each for each in units if len(each[1]) > 1):
                message = f"{len(ops)} ops share {name}, through {inputs} inputs of multiplexers"
                context.remark(kernel, message, [(op, "this is one") for op in ops[:MAX_NOTES]])
        if options.report is not None:
            from gaus_pass.report.entry import BoundUnit

            places = _SourceLines(self.source)
            self._units.setdefault(options.report, []).extend(
                BoundUnit(
                    ir.string(kernel, "sym_name") or "",
                    name,
                    [(op.name, places(op.location)) for op in ops],
                    inputs,
                )
                for kernel, units in built.items()
                for name, ops, inputs in units
            )
            if self._write_at_once:
                write_file(options.report, self._render(options.report))

    def add_modules(self, options: Options, modules: Sequence[BuiltModule]) -> None:
        """Tells of the cycles and the area of what `gaus-lower` has built. Call it first."""
        places = _SourceLines(self.source)
        modules = [
            each._replace(
                memories={name: places.named(row) for name, row in each.memories.items()},
                ports=list(map(places.of_port, each.ports)),
            )
            for each in modules
        ]
        if options.report is not None:
            self._modules.setdefault(options.report, []).extend(modules)
        self._summarized += modules if options.summary else ()

    def forget(self) -> None:
        """Starts every report anew."""
        self.files.clear()
        self._units.clear()
        self._modules.clear()

    def take_summary(self) -> str:
        """The table of the regions since the last call; empty if no pass asked for it."""
        entries, self._summary = self._summary, None
        modules, self._summarized = self._summarized, []
        if entries is None and not modules:
            return ""
        from gaus_pass.report.overview import overviews
        from gaus_pass.report.summary import modules_table, overview_text, summary_table

        tables = [modules_table(modules)] if modules else []
        tables += map(overview_text, overviews(entries or (), modules) if modules else ())
        return "\n".join(tables + ([] if entries is None else [summary_table(entries)]))

    def rendered(self) -> dict[str, bytes]:
        """The content of each report file."""
        texts = {path: text.encode() for path, text in self._texts.items() if text}
        return {path: self._render(path) for path in self.files} | texts

    def _render(self, path: str) -> bytes:
        if path.lower().endswith(".json"):
            from gaus_pass.report.document import json_report as render
        else:
            from gaus_pass.report.page import html_report as render
        text = render(self.files[path], self._units.get(path, ()), self._modules.get(path, ()))
        return text.encode(errors="replace")


class _SourceLines:
    """Finds the place of a location, and reads its line from the input or from the file named."""

    def __init__(self, source: Source) -> None:
        self._input, self._lines = source, cache(self._read)

    def __call__(self, location: Location | None) -> SourceLine | None:
        from gaus_pass.report.entry import SourceLine

        if location is None or (position := self._input.position(location)) is None:
            return None
        first, lines = self._lines(position.file)
        index = position.line - first
        return SourceLine(*position, lines[index] if 0 <= index < len(lines) else "")

    def named(self, memory: MemoryRow) -> MemoryRow:
        """With its line, and with the name that it has there if the IR tells none."""
        place = self(memory.place)
        name = memory.name or _name_at(place) or memory.key.removeprefix("%")
        return memory._replace(place=place, name=name)

    def of_port(self, port: PortRow) -> PortRow:
        name = _name_at(place := self(port.place))
        is_other = name not in ("", f"%{port.name}")
        return port._replace(place=place, name=port.name + f" ({name})" * is_other)

    def _read(self, path: str) -> tuple[int, list[str]]:
        """The number of the first line, and the lines. A file that cannot be read has none."""
        if path == self._input.path:
            return self._input.first_line, self._input.lines
        with suppress(OSError, GausError):
            if path != "-" and os.path.isfile(path):
                return 1, Source.read(path).lines
        return 1, []


def _name_at(place: SourceLine | None) -> str:
    """That of the value or the variable that is defined there."""
    if place is None:
        return ""
    before, rest = place.text[: place.column - 1], place.text[place.column - 1 :]
    found = re.search(r"(%[\w$.-]+)\s*=\s*$", before) or re.match(r"(%[\w$.-]+)\s*:", rest)
    if place.file.lower().endswith((".c", ".h")):
        found = re.match(r"(\w+)\s*[\[=;,]", rest)
    return found[1] if found else ""


def _explanations(context: PassContext, budget: Budget) -> Iterator[tuple[Region, Explanation]]:
    from gaus_pass.explain.explanation import explain

    wants_advice = bool(context.options.explain or context.options.report)
    around: set[Operation] = set()
    for region in context.regions.values():
        # A change would alter the regions inside too, which this region's problem cannot show.
        is_slow = context.options.summary and (region.schedule.ii or 1) > 1
        with_advice = (wants_advice or is_slow) and around.isdisjoint(region.operations)
        solution = cast(Solution, region.schedule)
        options = replace(options_for(region, context.options), time_limit=budget.time_limit())
        explanation = explain(region.problem, solution, options, with_advice=with_advice)
        if with_advice:
            advice = (*explanation.advice, *_advised_alternatives(region, options))
            explanation = replace(explanation, advice=advice)
        yield region, explanation
        around.update((region.owner, *ir.ancestors(region.owner)))


def _advised_alternatives(region: Region, options: Options) -> Iterator[Advice]:
    from gaus_pass.explain.advice import MOST_OPERATIONS, Advice, Change, solve_quickly

    budget = Budget(seconds=options.time_limit)
    limits = {resource.name: resource.limit for resource in region.problem.resources}
    for change, other, gain in (
        region.alternatives() if len(region.problem) <= MOST_OPERATIONS else ()
    ):
        if found := solve_quickly(other.problem.with_limits(limits), options, budget):
            other.schedule = found
            if outcome := gain(other):
                yield Advice(f"{change} gives {outcome}", Change(), found.ii, found.length)


def _entry(
    region: Region, explanation: Explanation, places: _SourceLines, keys: Mapping[Operation, object]
) -> Entry:
    from gaus_pass.report.entry import Entry

    # A later pass may erase the ops, so only their locations and `keys` are kept.
    locations = [None if op is None else op.location for op in region.operations]
    name = " ".join([*_nearest_symbol(region.owner), region.owner.name])
    outline = region.outline()
    return Entry(
        name,
        explanation,
        places(region.owner.location),
        lambda op: places(locations[op]),
        outline
        and outline._replace(
            loops=tuple(
                each._replace(place=places(each.place), owner=keys.get(each.owner))
                for each in outline.loops
            ),
            memories=tuple(map(places.named, outline.memories)),
        ),
        owner=keys[region.owner],
        function="".join(_nearest_symbol(region.owner)).removeprefix("@"),
    )


def _nearest_symbol(owner: Operation) -> Iterator[str]:
    for op in (owner, *ir.ancestors(owner)):
        with suppress(IRError):
            if name := ir.string(op, "sym_name"):
                yield f"@{name}"
                return


def _remark(context: PassContext, region: Region, explanation: Explanation) -> None:
    from gaus_pass.explain.explanation import share_message

    def place(index: int) -> Operation:
        op = region.operations[index]
        return region.owner if op is None else op

    context.remark(region.owner, explanation.headline())
    if (worst := region.worst_ii) != region.schedule.ii:
        message = (
            f"the II is {region.schedule.ii} at best, and {worst} for an iteration that stalls"
        )
        notes = [(op, f"the loop stalls if {cause}") for op, cause in region.stalls()[:MAX_NOTES]]
        context.remark(region.owner, message, notes)
    if explanation.share is not None:
        context.remark(region.owner, share_message(explanation.share))
    if (outline := region.outline()) and (slowest := outline.slowest_task()):
        message = (
            f"the tasks take {outline.cycles} cycles, and a call every {outline.interval}; "
            f"{slowest.name} sets the pace with {slowest.busy} cycles of work"
        )
        context.remark(region.owner, message)
        for stream in (each for each in outline.streams if each.least_depth):
            message = (
                f"'{stream.name}' has depth {stream.depth}; {stream.least_depth} is the least "
                "that costs no cycles"
            )
            context.remark(region.owner, message)
    for finding in explanation.findings:
        notes = [(place(note.operation), note.message) for note in finding.notes]
        context.remark(region.owner, finding.message, notes)
    for advice in explanation.advice:
        notes = [(place(op), "this is the operation") for op in advice.change.latencies]
        context.remark(region.owner, advice.message, notes)
