"""A table with one line for each region."""

from collections.abc import Collection, Iterable, Sequence

from gaus_pass.report.entry import BuiltModule, Entry
from gaus_pass.report.overview import LOOP_COLUMNS, MEMORY_COLUMNS, PORT_COLUMNS, Overview

COLUMNS = ("region", "at", "ops", "II", "wanted", "length", "objective", "cost", "bound", "set by")
MODULE_COLUMNS = ("module", "cycles", "DSPs", "block RAMs", "LUTs", "flip-flops")
_NUMBERS = frozenset({"ops", "II", "wanted", "length", "cost", "bound"})


def summary_table(entries: Sequence[Entry]) -> str:
    """The table as lines of text."""
    engines = dict.fromkeys(filter(None, (each.explanation.relaxation for each in entries)))
    note = f"The relaxation ran in {' and in '.join(engines)}.\n" if engines else ""
    return text_table(COLUMNS, map(summary_row, entries), numbers=_NUMBERS) + note


def modules_table(modules: Sequence[BuiltModule]) -> str:
    return text_table(MODULE_COLUMNS, map(module_row, modules), numbers=MODULE_COLUMNS[1:])


def overview_text(overview: Overview) -> str:
    """Its figures, and then its tables."""
    facts = (
        f"{title}: {figure}" + f" ({remark})" * bool(remark)
        for title, figure, remark in overview.facts()
    )
    parts = [_printable(f"@{overview.outline.name}  {'; '.join(facts)}") + "\n"]
    if overview.loops:
        cells = ((each.depth, overview.loop_cells(each)) for each in overview.loops)
        loops = (("  " * depth + name, *rest) for depth, (name, *rest) in cells)
        parts.append(text_table(LOOP_COLUMNS, loops, numbers=LOOP_COLUMNS[2:]))
    if slowest := overview.bottleneck:
        name, at, *_, share = overview.loop_cells(slowest.loop)
        lines = [f"The bottleneck is {at or name}, with {share} of the cycles: {slowest.cause}."]
        parts.append(
            "".join(f"{_printable(e)}\n" for e in (*lines, *(f"  {e}" for e in slowest.advice)))
        )
    if overview.memories:
        parts.append(text_table(MEMORY_COLUMNS, overview.memory_table(), numbers=["banks"]))
    if ports := list(overview.port_cells()):
        parts.append(text_table(PORT_COLUMNS, ports, numbers=()))
    return "\n".join(parts)


def module_row(module: BuiltModule) -> tuple[str, ...]:
    """A cell for each of `MODULE_COLUMNS`."""
    limits = {name: f" of {count:,}" for name, count in module.budget.items()}
    area = (f"{count:,}{limits.get(name, '')}" for name, count in module.area.items())
    return module.name, "-" if module.cycles is None else f"{module.cycles:,}", *area


def text_table(
    columns: Sequence[str], cells: Iterable[Sequence[str]], *, numbers: Collection[str]
) -> str:
    """Aligned lines, with the columns named in `numbers` to the right."""
    rows = [tuple(map(_printable, row)) for row in (columns, *cells)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    formats = [
        f"{'>' if name in numbers else '<'}{width}"
        for name, width in zip(columns, widths, strict=True)
    ]
    return "".join("  ".join(map(format, row, formats)).rstrip() + "\n" for row in rows)


def summary_row(entry: Entry) -> tuple[str, ...]:
    """A cell for each of `COLUMNS`. The last names what sets the II, or else the length."""
    explanation, place = entry.explanation, entry.place
    solution, interval = explanation.solution, explanation.interval
    topic = "length" if interval is None else "ii"
    findings = [finding for finding in explanation.findings if finding.topic == topic]
    cells = (
        entry.name,
        place and f"{place.file.rpartition('/')[2]}:{place.line}",
        len(explanation.problem),
        solution.ii,
        interval and interval.wanted,
        solution.length,
        explanation.options.objective,
        solution.cost,
        solution.bound,
        findings[0].cause if findings else None,
    )
    return tuple("-" if cell is None else str(cell) for cell in cells)


def _printable(text: str) -> str:
    """A name must not break a line, or steer the terminal."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)
