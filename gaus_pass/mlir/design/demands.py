"""What the IR itself demands: a region's own options, and its separations."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import Any

from gaus_pass.mlir import ir
from gaus_pass.mlir.adapter.region import Region
from gaus_pass.mlir.bindings import Operation
from gaus_pass.mlir.design.separations import AFTER, add_separations
from gaus_pass.mlir.ir.diagnostics import Diagnostic, IRError
from gaus_pass.mlir.passes.pass_options import parse_values
from gaus_pass.model.errors import OptionError
from gaus_pass.options import Options, unit_counts
from gaus_pass.support.spelling import did_you_mean

OPTIONS = "gaus.options"
_OF_THE_WHOLE_PASS = ("library", "pool", "explain", "summary", "report")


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
            add_separations(region)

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
