"""What binding works on: the uses of units and ports, in the tree of regions that they lie in."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from gaus_pass.model.errors import ProblemError


@dataclass(eq=False)
class Resource:
    """A kind of unit, or the ports of a memory. Its instances are numbered from 0."""

    name: str
    limit: int | None = None


@dataclass(eq=False)
class Use:
    """An op holds an instance of `resource` from `start` on, for `cycles`."""

    resource: Resource
    start: int
    cycles: int = 1
    #: Until it has passed, the instance must not be stalled by another task.
    latency: int = 0
    #: Two accesses that have none of these in common never meet in a bank. None is all.
    banks: frozenset[Hashable] | None = None
    #: The instances that can serve it. None is all.
    allowed: frozenset[int] | None = None
    #: Uses of one cycle with an equal group never need the same thing at once.
    group: Hashable | None = None
    #: What it feeds in. Uses with equal sources need no multiplexer between them.
    sources: frozenset[Hashable] = frozenset()
    #: The op, for messages.
    origin: Any = None


class Inner(NamedTuple):
    """A loop, a call or a task, which keeps its instances while it runs."""

    start: int
    cycles: int
    scope: Scope


@dataclass(eq=False)
class Scope:
    """A region. If it has an `ii`, its cycles count modulo that, and nothing lies inside it."""

    ii: int | None = None
    uses: list[Use] = field(default_factory=list)
    inner: list[Inner] = field(default_factory=list)
    #: If `inner` are tasks, which keep no fixed times: for each, the positions of those before it.
    predecessors: Sequence[Sequence[int]] | None = None


#: The instance of each use. Uses that have several take them in turn, one for each start.
Binding = dict[Use, tuple[int, ...]]


class BindingError(ProblemError):
    def __init__(self, message: str, use: Use) -> None:
        super().__init__(message)
        self.use = use


class Bound(NamedTuple):
    """A unit or a port as it is built, with the origins of its uses."""

    name: str
    origins: tuple[Any, ...]
    #: The inputs of the multiplexers in front of it, in words.
    multiplexer_inputs: int
