"""What `gaus-sim` asks of a reference: arguments go in, and arrays come out."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Protocol

from numpy.typing import NDArray

from gaus_hls.sim.reference.elements import ElementType
from gaus_pass.mlir.bindings import Location
from gaus_pass.mlir.ir.diagnostics import IRError

Words = NDArray[Any]


class Parameter(NamedTuple):
    """An argument or a result. For a stream, `shape` is that of its array of FIFOs."""

    name: str
    kind: Literal["scalar", "memory", "stream"]
    element: ElementType
    shape: tuple[int | None, ...] = ()
    #: Of an argument that stands for a result of the source: the position of that.
    result: int | None = None

    @property
    def parts(self) -> list[str]:
        """The name of each FIFO in an array of them, or else its own."""
        count = math.prod(filter(None, self.shape)) if self.kind == "stream" and self.shape else 0
        return [f"{self.name}_{number}" for number in range(count)] or [self.name]


@dataclass
class CallOutcome:
    #: By name: each memory afterwards, the words written to each FIFO, and each result.
    outputs: Mapping[str, Words]
    #: The number of words that were read from each FIFO.
    consumed: Mapping[str, int] = field(default_factory=dict)
    #: Which words of an output came through a regrouped or an approximate op.
    inexact: Mapping[str, Words] = field(default_factory=dict)
    iterations: int = 0
    #: For each loop: 0 if it was not reached, 1 if it had no iteration, and else 2.
    loops: Sequence[tuple[Location, int]] = ()


class Reference(Protocol):
    parameters: Sequence[Parameter]
    results: Sequence[Parameter]
    #: The relative error that an inexact word may have.
    tolerance: float

    def run(self, calls: Sequence[Sequence[Words]]) -> list[CallOutcome]:
        """Makes these calls in turn, from power-up. A stream's words have a row for each FIFO."""


class DataError(IRError):
    """The kernel has no meaning on this data, but may have one on other data."""


class StarvedError(DataError):
    """The kernel reads more words of an argument's stream than it was given."""

    position: int
