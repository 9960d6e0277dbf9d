"""What a designer looks for first: the time, the loops, the bottleneck, memories and ports."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import accumulate, takewhile
from typing import NamedTuple

from gaus_pass.design.outline import LoopRow, MemoryRow, Outline
from gaus_pass.report.entry import BuiltModule, Entry, SourceLine

LOOP_COLUMNS = ("loop", "at", "trips", "II", "cycles", "share")
MEMORY_COLUMNS = ("memory", "at", "words", "banks", "ports", "kind")
PORT_COLUMNS = ("port", "protocol", "direction", "signals")
_MOST_ROWS = 200
_MOST_FUNCTIONS = 20
_LONGEST_LABEL = 56
_NEARLY_ALL = 0.75
_LOOP = re.compile(
    r"(?:\w+\s*:\s*)?\b(?:(?:affine|scf)\.)?(?:for|while|do|parallel)\b(?:(?!\bfor\b)[^{])*"
)


class Bottleneck(NamedTuple):
    loop: LoopRow
    entry: Entry
    #: Sentences: why it is no faster, and what would help.
    cause: str
    advice: Sequence[str]


class Overview:
    """`module` is None if only a schedule was made."""

    def __init__(
        self, outline: Outline, module: BuiltModule | None, entries: Sequence[Entry]
    ) -> None:
        self.outline, self.module, self._entries = outline, module, entries
        self._by_owner = {each.owner: each for each in entries}

    def entry_of(self, loop: LoopRow) -> Entry | None:
        return self._by_owner.get(loop.owner)

    @cached_property
    def clock(self) -> float | None:
        own = (each for each in self._entries if each.outline is self.outline)
        return next(own).explanation.options.cycle_time

    def facts(self) -> Iterator[tuple[str, str, str]]:
        """Each a title, a figure and a remark."""
        cycles, bus = self.outline.cycles, self.module.bus_cycles if self.module else 0
        is_bound = any(each.worst_ii != each.ii for each in self.outline.loops)
        remark = f"and about {bus:,} on the bus" if bus else "at most" * is_bound
        if cycles is None:
            yield "cycles", "vary", "they depend on the data"
        else:
            yield "cycles", f"{cycles:,}", remark
        if self.clock and cycles is not None:
            yield "time", _duration((cycles + bus) * self.clock), "for a call"
        if self.outline.interval:
            yield "interval", f"{self.outline.interval:,}", "cycles between calls"
        if self.clock:
            yield "clock", f"{self.clock:.4g} ns", f"{1000 / self.clock:.4g} MHz"
        else:
            yield "clock", "none", "give cycle-time and a library"

    @cached_property
    def loops(self) -> list[LoopRow]:
        """Of very many, the longest. They form a tree: no loop is longer than the one around it."""
        rows = self.outline.loops
        kept = sorted(range(len(rows)), key=lambda n: (-rows[n].share, rows[n].depth))[:_MOST_ROWS]
        return [rows[n] for n in sorted(kept)]

    def loop_cells(self, loop: LoopRow) -> tuple[str, ...]:
        """One for each of `LOOP_COLUMNS`."""
        is_loop = (
            not loop.name.startswith("@") and "region" not in loop.name and "scope" not in loop.name
        )
        trips = "" if not is_loop else "vary" if loop.trips is None else f"{loop.trips:,}"
        ii = (
            ""
            if loop.ii is None
            else str(loop.ii) + f" to {loop.worst_ii}" * (loop.worst_ii != loop.ii)
        )
        cycles = "vary" if loop.cycles is None else f"{loop.cycles:,}"
        share = "~" * (self.outline.cycles is None) + f"{loop.share:.0%}"
        return label(loop), _at(loop.place), trips, ii, cycles, share

    @cached_property
    def bottleneck(self) -> Bottleneck | None:
        """The innermost loop with the most cycles."""
        rows = self.outline.loops
        leaves = [
            e for n, e in enumerate(rows) if all(o.depth <= e.depth for o in rows[n + 1 : n + 2])
        ]
        loop = max(leaves, key=lambda each: each.share, default=None)
        if loop is None or (entry := self.entry_of(loop)) is None:
            return None
        topic, told = "length" if loop.ii is None else "ii", entry.explanation
        causes = [each.message for each in told.findings if each.topic == topic]
        advice = [each.message for each in told.advice if loop.ii is None or each.ii != loop.ii]
        if loop.ii == 1:
            causes = ["it starts an iteration in every cycle, so only its trips set its time"]
            advice = [self._budget_advice()]
        if loop.worst_ii != loop.ii:
            causes.append(f"an iteration that stalls takes {loop.worst_ii} cycles")
        cause = self.in_source_names("; ".join(causes), entry.function)
        return Bottleneck(
            loop, entry, cause, [self.in_source_names(e, entry.function) for e in advice]
        )

    def _budget_advice(self) -> str:
        if not (self.module and self.module.budget):
            return "with a budget, gaus-prepare tries to run several iterations at once"
        area = self.module.area
        if scarce := [n for n, most in self.module.budget.items() if area[n] > _NEARLY_ALL * most]:
            return (
                f"a budget with more {' and '.join(scarce)} may let it run more iterations at once"
            )
        return (
            "the budget has room, but more iterations at once gained too little; explain tells why"
        )

    @cached_property
    def memories(self) -> list[MemoryRow]:
        rows = self.module.memories.values() if self.module else self.outline.memories
        return list(rows)[:_MOST_ROWS]

    def memory_table(self) -> list[tuple[str, ...]]:
        return [
            (e.name, _at(e.place), e.words, str(e.banks), e.ports, e.kind) for e in self.memories
        ]

    def port_cells(self) -> Sequence[Sequence[str]]:
        return [each[:4] for each in self.module.ports[:_MOST_ROWS]] if self.module else ()

    def in_source_names(self, text: str, function: str) -> str:
        return in_source_names(text, source_names(self._entries).get(function, {}))


def source_names(entries: Sequence[Entry]) -> dict[str, dict[str, str]]:
    """By function, the name of each memory in the source."""
    outlines = (each.outline for each in entries if each.outline)
    return {each.name: {row.key: row.name for row in each.memories} for each in outlines}


def in_source_names(text: str, names: Mapping[str, str]) -> str:
    return re.sub(r"%(?:arg|alloc|stream)\d+\b", lambda found: names.get(found[0], found[0]), text)


def overviews(entries: Sequence[Entry], modules: Sequence[BuiltModule]) -> list[Overview]:
    """Those of the functions that nothing calls."""
    built = {each.name: each for each in modules}
    tops = [each.outline for each in entries if each.outline and not each.outline.is_called]
    return [Overview(each, built.get(each.name), entries) for each in tops[:_MOST_FUNCTIONS]]


def label(loop: LoopRow) -> str:
    """The head of the loop as it was written, if its line shows that."""
    place, name = loop.place, loop.name
    if place and place.text.strip() and not name.startswith("@"):
        heads = list(_LOOP.finditer(place.text))
        own = [each for each in heads if each.end() >= place.column] or heads
        name = " ".join((_head(own[0][0]) if own else place.text).split())
    name = name[: _LONGEST_LABEL - 1] + "…" if len(name) > _LONGEST_LABEL else name
    return name + f" ({loop.loops} loops as one)" * (loop.loops > 1)


def _head(loop: str) -> str:
    """Without MLIR's `iter_args`, or the body that follows the parentheses of C."""
    if opening := re.match(r"(\w+\s*:\s*)?(for|while)\s*(?=\()", loop):
        depths = accumulate((each == "(") - (each == ")") for each in loop[opening.end() :])
        return loop[: opening.end() + 1 + len(list(takewhile(bool, depths)))]
    return loop.partition(" iter_args")[0]


def _at(place: SourceLine | None) -> str:
    return place.file.rpartition("/")[2] + f":{place.line}" * bool(place.line) if place else ""


def _duration(nanoseconds: float) -> str:
    scale, unit = next(
        ((n, u) for n, u in ((1e9, "s"), (1e6, "ms"), (1e3, "µs")) if nanoseconds >= n), (1, "ns")
    )
    return f"{nanoseconds / scale:.3g} {unit}"
