"""The report as one HTML page, which needs no script and no network."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, partial
from itertools import islice
from typing import NamedTuple

import jinja2
import numpy as np

from gaus_pass.design.outline import CallCount, Outline
from gaus_pass.explain.slack import CyclePath
from gaus_pass.model.costs import lifetimes
from gaus_pass.report import charts, overview
from gaus_pass.report.entry import (
    BoundUnit,
    BuiltModule,
    Entry,
    SourceLine,
    live_bits,
    units_in_use,
)
from gaus_pass.report.overview import in_source_names, overviews, source_names
from gaus_pass.report.summary import COLUMNS, MODULE_COLUMNS, module_row, summary_row

_MOST_ROWS = 500
_MOST_SECTIONS = 20
_MOST_RESOURCES = 12
_MOST_SLOTS = 32
_MOST_HOLDERS_IN_A_SLOT = 4


class Slot(NamedTuple):
    """A cell of the reservation table: the units in use, and by whom if they are few."""

    used: int
    holders: list[int]


class Section:
    """What the template shows of one region. It collects the source lines that are linked to."""

    def __init__(self, number: int, entry: Entry, names: Mapping[str, str]) -> None:
        self.named = partial(in_source_names, names=names)
        self.id, self.entry, self.explanation = f"r{number}", entry, entry.explanation
        self.problem, self.solution = entry.explanation.problem, entry.explanation.solution
        ends = self.solution.start + np.maximum(self.problem.latency, self.problem.occupancy)
        self.cycles = int(ends.max(initial=1))
        self._period = self.solution.ii or self.cycles
        self._lines: dict[tuple[str, int], tuple[str, SourceLine]] = {}

    def link(self, op: int) -> tuple[str, SourceLine] | None:
        """The anchor and the place of the source line of `op`."""
        if (place := self.entry.place_of(op)) is None:
            return None
        return self._lines.setdefault(place[:2], (f"{self.id}-{len(self._lines)}", place))

    def linked_lines(self) -> list[tuple[str, SourceLine]]:
        return [self._lines[key] for key in sorted(self._lines)]

    @cached_property
    def critical(self) -> set[int]:
        """The operations of the recurrence that bounds the II, or else of the critical path."""
        paths = (f for f in self.explanation.findings if f.cause in ("recurrence", "critical-path"))
        return next((set(path.operations) for path in paths), set())

    @cached_property
    def resources(self) -> list[int]:
        """The busiest resources, those with a limit first."""
        problem, (operation, resource) = self.problem, self.problem.holdings
        demand = np.bincount(resource, problem.occupancy[operation], len(problem.resources))

        def pressure(index: int) -> tuple[bool, float]:
            limit = problem.resources[index].limit
            return limit > 0, demand[index] / max(limit, 1)

        return sorted(np.flatnonzero(demand).tolist(), key=pressure, reverse=True)[:_MOST_RESOURCES]

    @cached_property
    def stages(self) -> list[CyclePath]:
        """Of very many, those with the least slack."""
        return sorted(sorted(self.entry.stages(), key=lambda each: each.slack)[:_MOST_ROWS])

    @property
    def has_profiles(self) -> bool:
        """Over a single cycle, they would all be flat lines."""
        return self._period > 1

    @property
    def has_converged(self) -> bool:
        return len({each[1:] for each in self.solution.history}) > 1

    def bars(self) -> list[charts.Bar]:
        last_used = np.minimum(lifetimes(self.problem, self.solution)[1], self.cycles)
        return charts.bars(self.explanation, last_used, self.cycles)

    def storage_plot(self) -> charts.Plot:
        ours, asap = (live_bits(self.problem, s) for s in (self.solution, self.explanation.asap))
        return charts.profile_plot(ours, asap, self._period)

    def resource_plot(self, resource: int) -> charts.Plot:
        schedules = (self.solution, self.explanation.asap)
        ours, asap = (units_in_use(self.problem, schedule, resource) for schedule in schedules)
        return charts.profile_plot(ours, asap, self._period, self.problem.resources[resource].limit)

    @cached_property
    def slot_edges(self) -> np.ndarray:
        return charts.spans(self._period, _MOST_SLOTS)

    def slots(self, resource: int) -> Iterator[Slot]:
        """A row of the reservation table. A cell that spans several slots shows their peak."""
        peaks = units_in_use(self.problem, self.solution, resource).peaks(self.slot_edges)
        holders = self.problem.holders(resource)
        for slot, used in enumerate(peaks.tolist()):
            if self._period > _MOST_SLOTS or used > _MOST_HOLDERS_IN_A_SLOT:
                yield Slot(used, [])
            else:
                since = (slot - self.solution.start[holders]) % self._period
                yield Slot(used, holders[since < self.problem.occupancy[holders]].tolist())


def _call_tree(outlines: Sequence[Outline]) -> Iterator[tuple[int, CallCount]]:
    """Each call with its depth. A function's own calls are listed where it first appears."""
    calls = {each.name: each.calls for each in outlines}
    called = {call.callee for each in outlines for call in each.calls}
    roots = [each for each in outlines if each.calls and each.name not in called]
    pending = [(0, CallCount(each.name, 1, each.cycles)) for each in reversed(roots)]
    while pending:
        depth, call = pending.pop()
        yield depth, call
        pending += ((depth + 1, inner) for inner in reversed(calls.pop(call.callee, ())))


def _renamed(unit: str, names: Mapping[str, str]) -> str:
    """A port of a memory, as in "ram3_1 port 0", under the name of that in the source."""
    found = re.fullmatch(r"([a-z]+\d+)(?:_(\d+))?( port \d+)", unit)
    if not found or found[1] not in names:
        return unit
    return names[found[1]] + f" bank {found[2]}" * bool(found[2]) + found[3]


def html_report(
    entries: Sequence[Entry], units: Sequence[BoundUnit] = (), modules: Sequence[BuiltModule] = ()
) -> str:
    """The whole page. Of very many regions, it shows the bottlenecks and the largest."""
    designs, names = overviews(entries, modules), source_names(entries)
    slowest = {each.bottleneck.entry for each in designs if each.bottleneck}
    by_size = sorted(
        range(len(entries)),
        key=lambda n: (entries[n] not in slowest, -len(entries[n].explanation.problem)),
    )
    sections = {
        n: Section(n, entries[n], names.get(entries[n].function, {}))
        for n in sorted(by_size[:_MOST_SECTIONS])
    }
    stores = {each.name: {n: row.name for n, row in each.memories.items()} for each in modules}
    units = [each._replace(name=_renamed(each.name, stores.get(each.module, {}))) for each in units]
    drawn = {each.outline.name for each in designs}
    outlines = [entry.outline for entry in entries if entry.outline]
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("gaus_pass.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["grouped"] = "{:,}".format
    environment.filters["cut"] = lambda text, most: text[:most] + "…" * (len(text) > most)
    return environment.get_template("page.html.jinja").render(
        charts=charts,
        columns=COLUMNS,
        module_columns=MODULE_COLUMNS,
        module_rows=[module_row(each) for each in modules if each.name not in drawn],
        designs=designs,
        overview=overview,
        outline_names=lambda outline: partial(in_source_names, names=names[outline.name]),
        section_of={each.entry: each for each in sections.values()},
        region_count=len(entries),
        rows=[(sections.get(n), summary_row(entries[n])) for n in sorted(by_size[:_MOST_ROWS])],
        sharers=[entry for entry in entries if entry.explanation.share][:_MOST_ROWS],
        sections=sections.values(),
        units=sorted(units, key=lambda each: -len(each.ops))[:_MOST_ROWS],
        call_rows=list(islice(_call_tree(outlines), _MOST_ROWS)),
        dataflows=[each for each in outlines if 0 < len(each.tasks) <= _MOST_ROWS][:_MOST_SECTIONS],
    )
