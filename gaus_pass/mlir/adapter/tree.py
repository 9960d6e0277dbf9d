"""The tree of regions: what an adapter has read from the IR, before anything is solved."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from gaus_pass.mlir.adapter.protocol import PassContext
from gaus_pass.mlir.adapter.region import Region
from gaus_pass.mlir.bindings import Operation


@dataclass(eq=False)
class RegionNode:
    """A region whose problem may depend on the schedules of other regions, its `inputs`.

    The problem around a loop, for example, needs the cycles that the loop takes. `build` receives
    the scheduled region of each input and returns a new `Region`, or one of those inputs if there
    is nothing more to schedule. It is called again whenever an input gets a better schedule, so it
    must be cheap, and must not emit diagnostics.

    A trial node lets an adapter compare alternatives. It is solved for the nodes that list it as
    an input, and is never reported or written. They receive None if it has no schedule.
    """

    build: Callable[[Sequence[Region | None]], Region]
    inputs: Sequence[RegionNode] = ()
    is_trial: bool = False

    @classmethod
    def of(cls, region: Region) -> RegionNode:
        """The node of a region that depends on no other."""
        return cls(lambda _: region)


class TreeAdapter(ABC):
    """An adapter that reads an op once, so that the pass can solve its regions side by side."""

    operation_names: Sequence[str] = ()

    @abstractmethod
    def region_tree(self, op: Operation, context: PassContext) -> Sequence[RegionNode]:
        """The nodes of `op`, each after its inputs. This changes no IR."""

    def regions(self, op: Operation, context: PassContext) -> Iterator[Region]:
        """The same regions one at a time, for an adapter that builds on this one."""
        built: dict[RegionNode, Region] = {}
        for node in self.region_tree(op, context):
            if not node.is_trial:
                inputs = [built.get(each) for each in node.inputs]
                built[node] = node.build(inputs)
                if built[node] not in inputs:
                    yield built[node]
