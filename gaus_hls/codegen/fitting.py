"""Builds a function, and gives up buffers that only save time until it fits its budget."""

import math
from collections.abc import Mapping, Sequence

from dialect_adapters.software.problem.regions import BodyRegion
from gaus_hls.codegen.functions import FunctionHardware
from gaus_pass.mlir import PassContext


def fitted(
    regions: Sequence[BodyRegion], context: PassContext, budget: Mapping[str, int]
) -> FunctionHardware:
    """The last that was tried, if none fits. The largest buffers go first."""
    unbuffered, may_overlap, known = set[int](), True, len(context.diagnostics)
    while True:
        del context.diagnostics[known:]
        hardware = FunctionHardware(regions, context, unbuffered, may_overlap)
        if all(getattr(hardware.area, n) <= most for n, most in budget.items() if n != "dsp"):
            return hardware
        arguments = hardware.placement.arguments if hardware.placement else ()
        sizes = {
            position: math.prod(each.layout.shape) * each.width
            for position, each in enumerate(arguments)
            if each.is_buffered and each.layout and not each.layout.partitions
        }
        if sizes:
            unbuffered.add(max(sizes, key=sizes.__getitem__))
        elif hardware.overlap:
            may_overlap = False
        else:
            return hardware
