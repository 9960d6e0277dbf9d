"""What the IR itself demands: a region's own options, and its separations."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from gaus_pass.mlir import ir
from gaus_pass.mlir.adapter.region import Region
from gaus_pass.mlir.bindings import Operation, ir_of
from gaus_pass.mlir.ir.diagnostics import Diagnostic, IRError
from gaus_pass.mlir.passes.pass_options import parse_values
from gaus_pass.model.errors import OptionError
from gaus_pass.model.problem import MAX_CYCLES, Separations
from gaus_pass.options import Options, unit_counts
from gaus_pass.support.spelling import did_you_mean

OPTIONS, NAME, AFTER = "gaus.options", "gaus.name", "gaus.after"
_AFTER_FORM = f"'{AFTER}' must be {{op = \"name\", min = 1, max = 2}}, or a list of such"
_OF_THE_WHOLE_PASS = ("library", "pool", "interface", "driver", "explain", "summary", "report")


def options_around(op: Operation) -> dict[str, Any]:
    """The values of `gaus.options` on and around `op`, of which the innermost prevail."""
    values: dict[str, Any] = {}
    for holder in (op.operation, *ir.ancestors(op)):
        stated = _stated_options(holder)
        # The slack of a whole function is not there to be spent by each of its loops.
        if holder.name != "builtin.module":
            stated.pop("max_latency", None)
        values = stated | values
    return values


class Demands:
    """Finds those of `operations` that demand something, and puts that into their regions."""

    def __init__(self, operations: Iterable[Operation]) -> None:
        self._with_options: list[Operation] = []
        self._followers: dict[Operation, None] = {}
        for op in operations:
            attributes = op.attributes
            if OPTIONS in attributes:
                self._with_options.append(op)
            if AFTER in attributes:
                self._followers[op] = None

    def impose(self, region: Region) -> None:
        region.overrides = {**options_around(region.owner), **region.overrides}
        for holder in _own_holders(region):
            if (limit := _stated_options(holder).get("max_latency")) is not None:
                region.overrides = {**region.overrides, "max_latency": limit}
        if self._followers and not self._followers.keys().isdisjoint(region.operations):
            _add_separations(region)

    def ignored(self, regions: Collection[Region]) -> Iterator[Diagnostic]:
        """A warning for each demand that lies where no region takes it."""
        if not (self._followers or self._with_options):
            return
        scheduled = {op for region in regions if self._followers for op in region.operations}
        for op in (op for op in self._followers if op not in scheduled):
            yield Diagnostic.at(op, "warning", f"'{AFTER}' is ignored: this op is not scheduled")
        owners = {holder for region in regions for holder in _own_holders(region)}
        around = owners.union(*map(ir.ancestors, owners))
        used = defaultdict[Operation, set[str]](set)
        for region in regions if self._with_options else ():
            names = {name for each in region.problem.resources for name in (each.name, each.owner)}
            for holder in (region.owner.operation, *ir.ancestors(region.owner)):
                used[holder] |= names
        for op in self._with_options:
            for name in unit_counts(_stated_options(op).get("units")) if op in around else ():
                if name not in used[op]:
                    message = f"nothing here uses the unit '{name}'{did_you_mean(name, used[op])}"
                    yield Diagnostic.at(op, "warning", message)
            if op not in around:
                message = f"'{OPTIONS}' is ignored: nothing in this op is scheduled"
                yield Diagnostic.at(op, "warning", message)
            elif op not in owners and "max_latency" in _stated_options(op):
                message = "max-latency is ignored here; put it on an op that gets a 'gaus.length'"
                yield Diagnostic.at(op, "warning", message)


def _own_holders(region: Region) -> list[Operation]:
    """One block among several is owned by its terminator, and also by the op that holds it."""
    owner = region.owner.operation
    return [owner] if len(owner.regions) else [*list(ir.ancestors(owner))[:1], owner]


def _stated_options(op: Operation) -> dict[str, Any]:
    if (text := ir.string(op, OPTIONS)) is None:
        return {}
    try:
        Options(**(values := parse_values(text)))
    except OptionError as error:
        raise IRError(op, f"in '{OPTIONS}': {error}") from None
    for name in values.keys() & _OF_THE_WHOLE_PASS:
        raise IRError(op, f"in '{OPTIONS}': only the whole pass takes the option '{name}'")
    return values


def _add_separations(region: Region) -> None:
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
        fields = ir.dictionary(op, AFTER, entry)
        if fields is None or None in fields.values():
            raise IRError(op, f"{_AFTER_FORM}, not {entry}")
        name, least, most = (fields.pop(key, None) for key in ("op", "min", "max"))
        bounds = [bound for bound in (least, most) if bound is not None]
        if fields or type(name) is not str or {type(bound) for bound in bounds} != {int}:
            raise IRError(op, f"{_AFTER_FORM}, with min, max or both")
        if max(map(abs, bounds)) > MAX_CYCLES:
            raise IRError(op, f"a distance in '{AFTER}' is at most {MAX_CYCLES:,} cycles")
        if bounds != sorted(bounds):
            raise IRError(op, f"in '{AFTER}', min = {least} is more than max = {most}")
        yield name, least, most
