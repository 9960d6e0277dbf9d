"""What directives ask for, whichever way they were spelled."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from gaus_pass.library.schema import Ports


@dataclass(frozen=True)
class Directives:
    """The directives on a loop or a function. None means that nothing was said."""

    pipeline: bool | None = None
    target_ii: int | None = None
    flatten: bool | None = None
    #: The unroll factor, where 0 means all iterations.
    unroll: int | None = None
    #: A promise that iterations which touch one element are at least this far apart.
    distance: int | None = None
    #: A promise that no iteration depends on another through memory.
    independent: bool = False
    dataflow: bool = False
    #: Whether the body around a loop waits for its end, and does not reserve its longest time.
    wait: bool = False
    #: For each field that is set, the attribute that set it, so that messages can name it.
    spellings: dict[str, str] = field(default_factory=dict)

    @property
    def asks_for_pipeline(self) -> bool:
        return bool(self.target_ii or self.pipeline) and self.pipeline is not False


class Partition(NamedTuple):
    """One dimension of a memory, divided among banks.

    Subscript s lies in bank s mod `size` if `kind` is cyclic, and in bank ⌊s / `size`⌋ if it is
    block. A complete partition is block with size 1.
    """

    dim: int
    kind: Literal["cyclic", "block"]
    size: int


@dataclass(frozen=True)
class MemoryDirectives:
    """The directives on one memory. Each bank has all of its ports."""

    #: At most one for each dimension, in the order of the dimensions.
    partitions: tuple[Partition, ...] = ()
    #: None leaves them to the library.
    ports: Ports | None = None
    #: The cycles from a read to its word.
    latency: int = 1
    #: Whether its last port is the one that writes.
    writes_last: bool = False
    #: Whether each word of an argument is a port of its own.
    is_wires: bool = False
