"""Carries the measurement of one unit over to other depths, widths and related units."""

from collections.abc import Sequence
from typing import NamedTuple

from gaus_hls.characterize import circuits
from gaus_hls.rtl.cores import Cores
from gaus_hls.rtl.netlist import Signal, port
from gaus_hls.rtl.pipelining import Paths, in_order, rebuilt
from gaus_pass.characterize.device import Implementation
from gaus_pass.library.depths import period_at

_LUT_WORDS = 16
_TOLERANCE = 1.03


class Estimate:
    """What the netlist of a unit says of its delay and its area."""

    def __init__(self, op: str, types: Sequence[str], cores: Cores) -> None:
        # A library's figures for 16 bits also serve bf16.
        brain = ["bf16" if each == "f16" else each for each in types]
        netlists = [_nodes(op, each, cores) for each in dict.fromkeys(map(tuple, (types, brain)))]
        self._paths, nodes = [Paths(each, cores.delay) for each in netlists], netlists[0]
        self.dsps = sum(each.op == "mul" for each in nodes)
        self.luts = sum(each.mask.bit_count() for each in nodes if each.op in ("add", "mux", "sub"))
        tables = (each for each in nodes if each.op == "table")
        self.luts += sum(each.width * -(-len(each.parameter) // _LUT_WORDS) for each in tables)

    def stages_needed(self, period: float) -> int:
        return max(each.stages_needed(period) for each in self._paths)

    def least_period(self, stages: int) -> float:
        return max(each.least_period(stages) for each in self._paths)

    def periods(self, depths: Sequence[int]) -> dict[int, float]:
        """Of `depths`, and of those between them that interpolation would flatter."""
        known = {each: self.least_period(each) for each in depths}
        for depth in range(min(depths), max(depths)):
            period = self.least_period(depth)
            if period > _TOLERANCE * period_at(sorted(known.items()), depth):
                known[depth] = period
        return dict(sorted(known.items()))


def _nodes(op: str, types: Sequence[str], cores: Cores) -> list[Signal]:
    outputs = circuits.logic_of(op, types)(*map(port, circuits.widths_of(types[:-1])))
    return in_order(rebuilt(outputs, cores.in_parts))


class Calibration(NamedTuple):
    """Each measured figure over its estimate."""

    delay: float
    luts: float
    dsps: float

    @staticmethod
    def of(estimate: Estimate, stages: int, found: Implementation, delay: float) -> "Calibration":
        return Calibration(
            delay / estimate.least_period(stages),
            found.luts / estimate.luts,
            found.dsps / estimate.dsps if estimate.dsps else 1,
        )
