"""Decides how an AXI design gets at each memory: through a buffer, in bursts, or word by word."""

import math
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

from dialect_adapters.software.analysis.memories import Memory
from dialect_adapters.software.analysis.streams import word_type
from dialect_adapters.software.directives.memories import OUTPUT, RESULT, WEIGHTS, WIRES
from dialect_adapters.software.ir.program import Function
from dialect_adapters.software.ir.types import INDEX, ShapedType
from dialect_adapters.software.problem.regions import BodyRegion
from gaus_hls.codegen.operations import width_of
from gaus_hls.codegen.storage import initial_words, layout_of
from gaus_hls.codegen.traffic import Site, sites_of
from gaus_hls.interfaces.axi.arguments import MAX_WORD_BITS, AxiArgument
from gaus_pass.mlir import IRError, ir

#: About the cycles that a word takes if it is fetched alone.
ROUND_TRIP = 10
#: Without a budget, a larger memory gets no buffer unless it has banks.
MAX_BUFFER_BITS = 1 << 22
_MOST_READERS = 4  # of one memory that read ahead, each with a FIFO


class Placement:
    """`names` are those of the arguments, and then of the `returned` memories."""

    def __init__(
        self,
        regions: Sequence[BodyRegion],
        names: Sequence[str],
        returned: Sequence[Memory],
        unbuffered: Collection[int],
    ) -> None:
        self._analyses = analyses = regions[0].analyses
        self._function = function = analyses.function
        own = map(analyses.memories.origins.get, function.body.arguments)
        self._memories = dict(enumerate((*own, *returned)))
        self._unbuffered = unbuffered
        self._sites = sites_of(regions, {m: n for n, m in self._memories.items() if m})
        self.arguments = [self._argument(position, name) for position, name in enumerate(names)]
        kinds = map(str, function.operation.attributes["function_type"].value.results)
        results = [each for each in kinds if not each.startswith("memref<")]
        for position, each in enumerate(results):
            name = "ap_return" if len(results) == 1 else f"ap_return_{position}"
            self.arguments.append(AxiArgument(name, "result", each, self._width(each)))
        for name, count in Counter(each.name for each in self.arguments).items():
            if count > 1:
                raise IRError(
                    function, f"two registers would be called '{name}'; rename an argument"
                )

    def sweeps(self) -> list[Site]:
        """The loads that read ahead."""
        found: list[Site] = []
        for position, each in enumerate(self.arguments):
            loads = [e for e in self._of(position) if e.sweep and e.step.definition.reads]
            loads.sort(key=lambda site: -site.times)
            found += () if each.is_buffered else loads[:_MOST_READERS]
        return found

    def way(self, position: int) -> str:
        """In words, for the report."""
        if self.arguments[position].is_buffered:
            return "buffer"
        ahead = self.sweeps()
        sites = self._of(position)
        in_order = [bool(e in ahead or (e.sweep and e.step.definition.writes)) for e in sites]
        return "bursts" if all(in_order) else "some bursts" if any(in_order) else "word by word"

    def bus_cycles(self) -> float:
        """About those that the bus adds to the kernel's own."""
        ahead, total = self.sweeps(), 0.0
        for position, each in enumerate(self.arguments):
            sites = self._of(position) if each.kind == "memory" else []
            if each.is_buffered and each.layout:
                copies = each.is_needed + any(site.step.definition.writes for site in sites)
                total += copies * math.prod(each.layout.shape)
            else:
                alone = (e for e in sites if e.step.definition.reads and e not in ahead)
                total += ROUND_TRIP * sum(e.times for e in alone if e.times < math.inf)
        return total

    def _of(self, position: int) -> list[Site]:
        return [each for each in self._sites if each.position == position]

    def _width(self, type_: str) -> int:
        width, library = width_of(self._function, type_), self._analyses.library
        return min(width, library.index_bits) if type_ == INDEX else width

    def _argument(self, position: int, name: str) -> AxiArgument:
        function, sites = self._function, self._of(position)
        if (memory := self._memories[position]) is None:
            type_ = function.body.arguments[position].type
            return AxiArgument(name, "scalar", type_, self._width(type_))
        parts = ShapedType.of(memory.type)
        element = (
            parts.element if not memory.stream else next((word_type(e.step) for e in sites), "i8")
        )
        if (width := self._width(element)) > MAX_WORD_BITS:
            message = f"a word of '{name}' has {width:,} bits, but AXI carries {MAX_WORD_BITS:,}"
            raise IRError(function, message)
        if memory.stream:
            return AxiArgument(name, "stream", element, width, counts=_counts(sites))
        stated = (*function.argument_attributes, {RESULT: None})[
            min(position, len(function.body.arguments))
        ]
        if WIRES in stated:
            raise IRError(function, f"'{name}' has '{WIRES}', but interface=axi builds no wires")
        layout = layout_of(function, memory, is_local=False)
        others = (each for each in self._memories.values() if each and each is not memory)
        may_alias = any(set(each.storages) & set(memory.storages) for each in others)
        found = AxiArgument(
            name, "memory", element, width, tuple(parts.shape), layout, may_alias=may_alias
        )
        if WEIGHTS in stated:
            found = replace(
                found,
                weights=_weights(function, self._analyses.program.symbols, stated[WEIGHTS], found),
            )
        may_be_copied = None not in parts.shape and not may_alias
        if layout.partitions and not may_be_copied:
            raise IRError(
                function,
                f"'{name}' has banks, so interface=axi must copy it to a buffer; that needs a "
                "static size, and that it is no other argument too",
            )
        words = math.prod(layout.shape)
        may_be_copied &= position not in self._unbuffered and words * width <= MAX_BUFFER_BITS
        is_buffered = bool(layout.partitions) or (may_be_copied and _is_reused(sites, words))
        is_needed = OUTPUT not in stated and RESULT not in stated
        return replace(found, is_buffered=is_buffered, is_needed=is_needed)


def _is_reused(sites: Sequence[Site], words: int) -> bool:
    """Whether copying all its words takes less time than going to the bus for each use."""
    loads = [each for each in sites if each.step.definition.reads]
    is_once = all(each.sweep and each.sweep.is_once for each in sites)
    if is_once and len(loads) <= 1 and len(sites) - len(loads) <= 1:
        return False
    return sum(each.times * (ROUND_TRIP if each in loads else 2) for each in sites) > words


def _counts(sites: Sequence[Site]) -> dict[int, int]:
    counts = Counter[int]()
    for each in (each for each in sites if each.is_exact and each.fifos):
        counts[each.fifos[0]] += int(each.times)
    unknown = {fifo for each in sites if not each.is_exact for fifo in each.fifos}
    return {fifo: count for fifo, count in counts.items() if fifo not in unknown}


def _weights(
    function: Function, symbols: Mapping[str, Any], name: object, found: AxiArgument
) -> list[int]:
    declared = symbols.get(str(getattr(name, "value", "")))
    initial = None if declared is None else ir.attribute(declared, "initial_value")
    if initial is None or found.layout is None:
        raise IRError(function, f"'{WEIGHTS}' must name a global that has a value, not {name}")
    words = initial_words(function, initial, found.element, found.layout._replace(partitions={}))
    return [int(each) for each in words.flat] * (1 if words.ndim else math.prod(found.layout.shape))
