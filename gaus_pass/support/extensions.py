"""What other packages add, by the entry points `gaus_pass.adapters`, `.passes` and `.flow`."""

from functools import cache
from importlib.metadata import entry_points
from pkgutil import resolve_name
from typing import Any

from gaus_pass.model.errors import GausError

_all = cache(entry_points)


def registered(group: str) -> dict[str, str]:
    """Where each thing of the group is, by its name. Nothing is imported."""
    return {each.name: each.value for each in _all().select(group=f"gaus_pass.{group}")}


def load(place: str, what: str) -> Any:
    try:
        return resolve_name(place)
    except Exception as error:
        raise GausError(f"cannot load {what} '{place}': {error}") from error
