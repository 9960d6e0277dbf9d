"""The arguments of an AXI design, and the registers that hold them, as Vitis HLS lays those out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from dialect_adapters.software.analysis.banks import Layout

CONTROL, GLOBAL_INTERRUPT, INTERRUPT_ENABLE, INTERRUPT_STATUS, _FIRST = range(0, 20, 4)
#: The bits of `CONTROL`. Vitis has none for an error, and leaves that one free.
START, DONE, IDLE, READY, AUTO_RESTART, ERROR, INTERRUPT = 0, 1, 2, 3, 7, 8, 9
POINTER_BITS = 64
MAX_WORD_BITS = 1024  # of the widest bus


@dataclass(frozen=True)
class AxiArgument:
    name: str
    kind: Literal["scalar", "memory", "stream", "result"]
    #: The type of its words in MLIR, and their bits in the hardware.
    element: str
    width: int
    #: Of a memory. Only the first size may be unknown.
    shape: tuple[int | None, ...] = ()
    layout: Layout | None = None
    #: Whether it is copied to a buffer, and whether that must be filled before the run.
    is_buffered: bool = False
    is_needed: bool = True
    #: Whether another argument may be the same memory.
    may_alias: bool = False
    #: For each FIFO of a stream, the words that a run writes, if they are known.
    counts: Mapping[int, int] = field(default_factory=dict)
    #: The bits of each word, if it is a constant that the driver supplies.
    weights: Any = None

    @property
    def size(self) -> int:
        """The bytes of a word outside."""
        return 8 if self.element == "index" else 1 << (-(-self.width // 8) - 1).bit_length()


class Register(NamedTuple):
    """It takes so many words of 32 bits, the lowest first."""

    argument: AxiArgument
    offset: int
    words: int


def register_map(arguments: Sequence[AxiArgument]) -> list[Register]:
    """The results come first, and a reserved word follows each register."""
    found, offset = [], _FIRST
    for each in sorted(arguments, key=lambda each: each.kind != "result"):
        if each.kind != "stream":
            words = -(-(POINTER_BITS if each.kind == "memory" else each.width) // 32)
            found.append(Register(each, offset, words))
            offset += 4 * (words + 1)
    return found
