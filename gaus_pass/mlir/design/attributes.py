"""Warns of each `gaus.*` attribute that is misspelled, or that lies where it has no effect."""

from collections.abc import Collection, Iterator, Sequence
from difflib import get_close_matches

from gaus_pass.mlir import ir
from gaus_pass.mlir.adapter.builder import INPUT_ATTRIBUTES
from gaus_pass.mlir.adapter.protocol import ReadsAttributes
from gaus_pass.mlir.adapter.region import Region
from gaus_pass.mlir.bindings import Operation
from gaus_pass.mlir.design.reading import Adapters
from gaus_pass.mlir.ir.diagnostics import Diagnostic

_PLACES = {
    f"gaus.{name}": place
    for place, names in {
        "an op that gets a start": "latency bits release deadline",
        "an op that holds a unit or a port, or on an operator type": "occupancy",
        "a loop, a function with a body or an hw.module": "target_ii",
        "a loop": "pipeline flatten unroll distance independent",
        "a function with a body": "dataflow limits budget",
        "a port of an hw.module": "arrival setup",
        "a module, a function with a body, or one of its memref arguments": "may_alias",
        "a call, or on an op of an unknown dialect": "pure",
        "a memref argument, an allocation or a global": (
            "ports read_ports write_ports partition stream read_latency wires"
        ),
    }.items()
    for name in names.split()
}
# Results, and the inputs that `Demands` watches over.
_OTHERS = frozenset(
    f"gaus.{name}"
    for names in (
        "start start_in_cycle unit register length ii cost bound cycles cycle_time units "
        "scheduled_with library_digest",
        "flattened counts_callees concurrent shares control interval least_depth",
        "runs_ahead expects checked forwarded worst_ii ends_early in_order",
        "options name after",
    )
    for name in names.split()
)


class StatedAttributes:
    """The `gaus.*` attributes in and on `roots` that are not results."""

    def __init__(self, roots: Sequence[Operation], adapters: Adapters) -> None:
        self._adapters = adapters
        self._stated = [
            (op, name)
            for root in roots
            for op in ir.walk(root)
            for name in ir.attribute_names(op)
            if name.startswith("gaus.") and name not in _OTHERS
        ]

    def misspelled(self) -> Iterator[Diagnostic]:
        """One warning for each name. A name that is far from all of ours may be an adapter's."""
        known = [name.removeprefix("gaus.") for name in (*_PLACES, *_OTHERS)]
        first = {name: op for op, name in reversed(self._stated) if name not in _PLACES}
        for name, op in sorted(first.items(), key=lambda pair: pair[0]):
            close = get_close_matches(name.removeprefix("gaus.").lower(), known, 1, cutoff=0.7)
            if close and not self._is_read(op, name):
                message = f"'{name}' is ignored; did you mean 'gaus.{close[0]}'?"
                yield Diagnostic.at(op, "warning", message)

    def without_effect(self, regions: Collection[Region]) -> Iterator[Diagnostic]:
        stated = [(op, name) for op, name in self._stated if name in _PLACES]
        scheduled, holders = set[Operation | None](), set[Operation | None]()
        for region in regions if stated else ():
            scheduled.update(region.operations)
            holding = region.problem.holdings.operation.tolist()
            holders.update(region.operations[index] for index in holding)
        for op, name in stated:
            takers = holders if name == "gaus.occupancy" else scheduled
            is_taken = (name in INPUT_ATTRIBUTES and op in takers) or self._is_read(op, name)
            if not is_taken and self._knows_all_readers(op):
                message = f"'{name}' has no effect on this '{op.name}'"
                yield Diagnostic.at(op, "warning", f"{message}; it belongs on {_PLACES[name]}")

    def _is_read(self, op: Operation, name: str) -> bool:
        readers = (each for each in self._adapters.values() if isinstance(each, ReadsAttributes))
        return any(reader.reads_attribute(op, name) for reader in readers)

    def _knows_all_readers(self, op: Operation) -> bool:
        around = (self._adapters.get(each.name) for each in (op, *ir.ancestors(op)))
        return all(each is None or isinstance(each, ReadsAttributes) for each in around)
