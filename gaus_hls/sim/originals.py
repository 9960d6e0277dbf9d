"""Chooses what runs the user's own source, so that its frontend is checked too."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from pkgutil import resolve_name

from gaus_hls.sim.reference.protocol import Reference
from gaus_pass.mlir.ir.source import Source

#: It takes the reference of the translated kernel, and gives that of the source.
Original = Callable[[Reference], Reference]
_BY_SUFFIX = {
    ".c": "gaus_hls.sim.reference.c_compiler:CompiledC",
    ".pt2": "gaus_hls.sim.reference.pytorch:ExportedModel",
}


def original_of(source: Source) -> Original | None:
    place = _BY_SUFFIX.get(Path(source.path).suffix.lower())
    return partial(resolve_name(place), source.path, *source.options) if place else None
