"""Least and greatest distances between named operations."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from gaus_pass.mlir import ir
from gaus_pass.mlir.adapter.region import Region
from gaus_pass.mlir.bindings import Attribute, Operation, ir_of
from gaus_pass.mlir.ir.diagnostics import IRError
from gaus_pass.model.problem import MAX_CYCLES, Separations
from gaus_pass.support.spelling import did_you_mean

NAME, AFTER = "gaus.name", "gaus.after"
_AFTER_FORM = f"'{AFTER}' must be {{op = \"name\", min = 1, max = 2}}, or a list of such"


def add_separations(region: Region) -> None:
    """Puts the `gaus.after` of the region's operations into its problem."""
    problem = region.problem
    names, named = list(problem.names), defaultdict(list)
    operations = [(index, op) for index, op in enumerate(region.operations) if op is not None]
    for index, op in operations:
        if (name := ir.string(op, NAME)) is not None:
            names[index] = name
        if name is not None or names[index].startswith("@"):
            named[names[index].removeprefix("@")].append(index)
    rows = []
    for target, op in operations:
        for name, least, most in _distances(op):
            source = _only(op, name, named)
            rows += [] if least is None else [(source, target, least)]
            rows += [] if most is None else [(target, source, -most)]
    added = np.array(rows, np.int64).reshape(-1, 3).T
    separations = Separations(*map(np.concatenate, zip(problem.separations, added, strict=True)))
    region.problem = replace(problem, names=names, separations=separations)


def _only(user: Operation, name: str, named: dict[str, list[int]]) -> int:
    found = named.get(name.removeprefix("@"), [])
    if len(found) == 1:
        return found[0]
    if found:
        raise IRError(user, f"{len(found)} operations of this region are named '{name}'")
    advice = did_you_mean(name, named) or f"; give one a '{NAME}'"
    raise IRError(user, f"no operation of this region is named '{name}'{advice}")


def _distances(op: Operation) -> Iterator[tuple[str, int | None, int | None]]:
    """The name, the least and the greatest distance in each entry of `gaus.after`."""
    if (stated := ir.attribute(op, AFTER)) is None:
        return
    for entry in stated if isinstance(stated, ir_of(op).ArrayAttr) else [stated]:
        fields = _fields(op, entry)
        name, least, most = (fields.pop(key, None) for key in ("op", "min", "max"))
        bounds = [bound for bound in (least, most) if bound is not None]
        if fields or type(name) is not str or {type(bound) for bound in bounds} != {int}:
            raise IRError(op, f"{_AFTER_FORM}, with min, max or both")
        if max(map(abs, bounds)) > MAX_CYCLES:
            raise IRError(op, f"a distance in '{AFTER}' is at most {MAX_CYCLES:,} cycles")
        if bounds != sorted(bounds):
            raise IRError(op, f"in '{AFTER}', min = {least} is more than max = {most}")
        yield name, least, most


def _fields(op: Operation, entry: Attribute) -> dict[str, Any]:
    fields = ir.dictionary(op, AFTER, entry)
    if fields is None or None in fields.values():
        raise IRError(op, f"{_AFTER_FORM}, not {entry}")
    return fields
