"""Carries the measurement of one unit over to other depths, widths and related units."""

from collections.abc import Sequence
from typing import NamedTuple

from gaus_hls.characterize import circuits
from gaus_hls.rtl.cores import Cores
from gaus_hls.rtl.netlist import port
from gaus_hls.rtl.pipelining import Paths, in_order, rebuilt
from gaus_pass.characterize.device import Implementation

_LUT_WORDS = 16


class Estimate:
    """What the netlist of a unit says of its delay and its area."""

    def __init__(self, op: str, types: Sequence[str], cores: Cores) -> None:
        outputs = circuits.logic_of(op, types)(*map(port, circuits.widths_of(types[:-1])))
        nodes = in_order(rebuilt(outputs, cores.in_parts))
        self.paths = Paths(nodes, cores.delay)
        self.dsps = sum(each.op == "mul" for each in nodes)
        self.luts = sum(each.mask.bit_count() for each in nodes if each.op in ("add", "mux", "sub"))
        tables = (each for each in nodes if each.op == "table")
        self.luts += sum(each.width * -(-len(each.parameter) // _LUT_WORDS) for each in tables)


class Calibration(NamedTuple):
    """Each measured figure over its estimate."""

    delay: float
    luts: float
    dsps: float

    @staticmethod
    def of(estimate: Estimate, stages: int, found: Implementation, delay: float) -> "Calibration":
        return Calibration(
            delay / estimate.paths.least_period(stages),
            found.luts / estimate.luts,
            found.dsps / estimate.dsps if estimate.dsps else 1,
        )
