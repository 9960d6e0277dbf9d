"""The tree of regions: what an adapter has read from the IR, before anything is solved."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from gaus_pass.mlir.adapter.region import Region


@dataclass(eq=False)
class RegionNode:
    """A region whose problem may depend on the schedules of other regions, its `inputs`.

    The problem around a loop, for example, needs the cycles that the loop takes. `build` receives
    the scheduled region of each input, and returns a new `Region`. It is called again whenever an
    input gets a better schedule, so it must be cheap, and must not emit diagnostics.

    A trial node lets an adapter compare alternatives. It is solved for the nodes that list it as
    an input, and is never reported or written. They receive None if it has no schedule.
    """

    build: Callable[[Sequence[Region | None]], Region]
    inputs: Sequence[RegionNode] = ()
    is_trial: bool = False
