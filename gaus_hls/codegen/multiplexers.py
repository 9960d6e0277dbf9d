"""The multiplexers in front of shared units, ports and registers."""

from collections.abc import Iterable

from gaus_hls.rtl.netlist import Equals, Signal, distinct, select, wire_like


class Multiplexers:
    """They are built last, since only then is it known which of their inputs are the same wire."""

    def __init__(self) -> None:
        self._pending: dict[Signal, tuple[Signal, list[tuple[Signal, Signal]]]] = {}
        self._inputs: dict[Signal, int] = {}

    def select(self, choices: Iterable[tuple[Signal, Signal]]) -> Signal:
        """The value whose condition holds. At most one does."""
        if len(pairs := distinct(choices)) == 1:
            return pairs[0][1]
        narrow, whole = wire_like(*(value for _, value in pairs))
        self._pending[whole] = narrow, [(when, value[: narrow.width]) for when, value in pairs]
        return whole

    def build(self) -> None:
        first = Equals().first
        merged = {
            whole: distinct((when, first(value)) for when, value in pairs)
            for whole, (_, pairs) in self._pending.items()
        }
        for whole, pairs in merged.items():
            self._pending[whole][0].assign(select(pairs))
            self._inputs[whole] = len(pairs) * (len(pairs) > 1)

    def inputs(self, selected: Iterable[Signal]) -> int:
        """How many words were built as inputs for these results of `select`."""
        return sum(self._inputs.get(each, 0) for each in selected)
