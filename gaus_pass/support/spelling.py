"""Words for messages."""

from collections.abc import Collection
from difflib import get_close_matches


def did_you_mean(word: str, known: Collection[str]) -> str:
    """The end of a message about an unknown `word`; empty if nothing is close."""
    return "".join(f"; did you mean '{match}'?" for match in get_close_matches(word, known, 1))


def counted(count: int, noun: str) -> str:
    """`1 cycle`, `2 cycles`."""
    return f"{count} {noun}{'' if count == 1 else 's'}"
