"""`--verify-diagnostics`: compares diagnostics with the `expected-error {{...}}` comments."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gaus_pass.mlir.ir.diagnostics import Diagnostic
from gaus_pass.mlir.ir.source import Source
from gaus_pass.model.errors import GausError

_EXPECTATION = re.compile(
    r"expected-(error|warning|remark|note)(-re)? *(?:@([+-]\d{1,9}|above|below|unknown))? *"
    r"\{\{(.*)\}\}\s*$"
)


class _ExpectedDiagnostic(NamedTuple):
    severity: str
    line: int | None
    pattern: re.Pattern[str]
    text: str
    written_at: int


def mismatches(source: Source, diagnostics: Iterable[Diagnostic]) -> list[str]:
    """A message for each unexpected diagnostic and each unmet expectation. Notes may be extra."""
    expectations = list(_expectations(source))
    unmet = dict.fromkeys(expectations)
    messages = []
    for diagnostic in (each for main in diagnostics for each in (main, *main.notes)):
        position = source.position(diagnostic.location)
        line = position.line if position and position.file == source.path else None
        met = [
            expected
            for expected in expectations
            if (expected.severity, expected.line) == (diagnostic.severity, line)
            and expected.pattern.search(diagnostic.message)
        ]
        for expected in met:
            unmet.pop(expected, None)
        if not met and diagnostic.severity != "note":
            message = f"unexpected {diagnostic.severity}: {diagnostic.message}"
            messages.append(source.render(Diagnostic("error", message, diagnostic.location)))
    return messages + [
        f"{source.path}:{expected.written_at}:1: error: "
        f'expected {expected.severity} "{expected.text}" was not produced\n'
        for expected in unmet
    ]


def _expectations(source: Source) -> Iterator[_ExpectedDiagnostic]:
    numbered = enumerate(source.lines, source.first_line)
    matches = {number: match for number, line in numbered if (match := _EXPECTATION.search(line))}
    for number, match in matches.items():
        severity, is_regex, place, text = match.groups()
        line: int | None = number
        if place in ("above", "below"):
            while line in matches:
                line += 1 if place == "below" else -1
        elif place:
            line = None if place == "unknown" else number + int(place)
        # Under `-re`, every second piece is a regular expression.
        pieces = re.split(r"\{\{(.*?)\}\}(?!\})", text) if is_regex else [text]
        parts = (f"(?:{part})" if odd % 2 else re.escape(part) for odd, part in enumerate(pieces))
        try:
            yield _ExpectedDiagnostic(severity, line, re.compile("".join(parts)), text, number)
        except re.error as error:
            raise GausError(f"{source.path}:{number}: invalid regex: {error}") from None
