"""A scheduling problem, as arrays indexed by operation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Bools = NDArray[np.bool_]
# The narrow types of the solver's kernels.
Int32s = NDArray[np.int32]
Indices = NDArray[np.uint32]
Singles = NDArray[np.float32]

MAX_OPERATIONS = 4_000_000
MAX_CYCLES = 2**40
MAX_REQUEST = 2**52  # of an II or a latency limit, which may be the sum of many latencies
MAX_DISTANCE = 2**20
MAX_WEIGHT = 2**24
NO_DEADLINE = 2**61
# Delays come as f32, in which 0.1 + 0.2 exceeds 0.3.
CLOCK_TOLERANCE = 1 + 1e-6


ResourceKind = Literal["unit", "memory", "stream"]


class Resource(NamedTuple):
    """Something that operations share: functional units of one kind, memory ports, or a stream.

    At most `limit` operations hold it in any cycle; 0 is no limit. `name` tells it from the other
    resources of its problem. `of` names the unit, memory or stream that it belongs to, since one
    memory can have a resource for each bank and for its read and write ports. `width` is that of
    its data in bits, or 0 if unknown.
    """

    name: str
    limit: int = 0
    cost: int = 1
    kind: ResourceKind = "unit"
    of: str | None = None
    width: int = 0

    @property
    def owner(self) -> str:
        """`of`, or the resource's own name if it is not part of anything."""
        return self.name if self.of is None else self.of


class Dependences(NamedTuple):
    """start(source) + latency(source) ≤ start(target) + distance·II."""

    source: Ints
    target: Ints
    distance: Ints
    carries_value: Bools

    def values(self) -> "Dependences":
        """Those that carry a value: the only ones that cost storage, or chain."""
        keep = self.carries_value
        return Dependences(self.source[keep], self.target[keep], self.distance[keep], keep[keep])


class Separations(NamedTuple):
    """start(source) + cycles ≤ start(target), where `cycles` may be negative."""

    source: Ints
    target: Ints
    cycles: Ints


class Holdings(NamedTuple):
    """Distinct pairs: `operation` holds one unit of `resource` for its occupancy."""

    operation: Ints
    resource: Ints


class Operands(NamedTuple):
    """`reader` takes the result of `source`, from `distance` iterations before, at its `port`.

    Each value dependence is among them. A negative source is a value that stands still, such as a
    constant, and equal numbers are equal values. Operands that commute have one port. `luts` is
    what the operand takes as an input of a multiplexer.
    """

    reader: Ints
    source: Ints
    distance: Ints
    port: Ints
    luts: Ints


class Datapath(NamedTuple):
    """The hardware of each operation, for `objective=area`."""

    #: The flip-flops of one register for its result.
    width: Ints
    #: Those of its logic, or of a unit that runs it.
    luts: Ints
    #: Those of one kind do the same to their operands, and have equal `luts`. -1 is like no other.
    kind: Ints
    #: Whether its register is its own, as the problem does not tell when that is free again.
    is_private: Bools
    #: Whether its result gets a register even if no operation of the problem needs that.
    is_kept: Bools
    #: The cycles from its start until its result is there, which may be fewer than its latency.
    ready: Ints
    #: Whether it reads its operands a cycle after its start.
    reads_late: Bools
    #: Whether its result stays for a whole II by itself, and not only for one cycle.
    stays: Bools
    #: Whether it takes over half a cycle, so that no two such operations are chained.
    is_slow: Bools
    #: The LUTs and the delay of its result as an input of a multiplexer in front of a register.
    multiplexer_luts: Ints
    multiplexer_delay: Floats


@dataclass(frozen=True, eq=False)
class Problem:
    """What is to be scheduled. Make one with `ProblemBuilder`, which checks it."""

    names: Sequence[str]
    latency: Ints
    bits: Ints
    occupancy: Ints
    release: Ints
    deadline: Ints
    incoming_delay: Floats
    outgoing_delay: Floats
    dependences: Dependences
    separations: Separations
    resources: tuple[Resource, ...]
    holdings: Holdings
    pipelined: bool
    target_ii: int | None
    #: Both or neither are given. Without them, `model.area` makes them from the rest.
    datapath: Datapath | None = None
    operands: Operands | None = None

    def __len__(self) -> int:
        return len(self.latency)

    def holders(self, resource: int) -> Ints:
        """The operations that hold `resource`."""
        return self.holdings.operation[self.holdings.resource == resource]

    def with_limits(self, limits: Mapping[str, int]) -> "Problem":
        """The same problem, but for the limits of the resources that `limits` names.

        The name of a memory stands for the ports of each of its banks.
        """
        resources = (
            each._replace(limit=limits.get(each.name, limits.get(each.owner, each.limit)))
            for each in self.resources
        )
        return replace(self, resources=tuple(resources))

    def label(self, operation: int) -> str:
        """How a message names an operation."""
        name = self.names[operation]
        return f"'{name}'" if name else f"operation {operation}"
