"""What a device must provide in order to be characterized."""

from pathlib import Path
from typing import NamedTuple, Protocol, runtime_checkable


class Implementation(NamedTuple):
    """A design after routing. `period` is that of its slowest path between registers, in ns."""

    period: float
    luts: int
    flip_flops: int
    dsps: int
    block_rams: int


@runtime_checkable
class Device(Protocol):
    """It may also have a `budget`, such as "dsp:28,lut:16000", for `budget=device`."""

    #: The part and the tools. Stored measurements serve only a device with the same description.
    description: str
    #: The width of each operand of its hard multiplier.
    multiplier_bits: int
    #: The ports of one block RAM.
    memory_ports: int

    def implement(self, verilog: Path, top: str) -> Implementation:
        """It may write to the folder of `verilog`. Several threads call it at once."""
