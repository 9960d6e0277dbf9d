"""Reads the IR once: which ops the adapters take, and the tree of regions of each."""

from collections.abc import Mapping, Sequence
from copy import copy
from typing import TypeGuard

from gaus_pass.mlir import ir
from gaus_pass.mlir.adapter.protocol import Adapter, PassContext
from gaus_pass.mlir.adapter.region import Region, locating
from gaus_pass.mlir.adapter.tree import RegionNode, TreeAdapter
from gaus_pass.mlir.bindings import Operation
from gaus_pass.mlir.design.demands import Demands

Adapters = Mapping[str, Adapter]


class Design:
    """The kernels below `roots`. A kernel is an op that an adapter takes, such as a function."""

    def __init__(
        self,
        roots: Sequence[Operation],
        adapters: Adapters,
        context: PassContext,
        walks: Sequence[Sequence[Operation]] = (),
    ) -> None:
        """`walks` stand in for those below `roots`, where the kernels are not in MLIR."""
        self.roots, self.adapters = roots, adapters
        tops = (top for root in roots for top in ir.outermost(root, lambda op: op.name in adapters))
        #: For each outermost kernel, all ops in it, inner ones first, and then itself.
        self.walks = walks or [ir.walk(top) for top in tops]
        self.kernel_ops = [op for walk in self.walks for op in walk if op.name in adapters]
        context.kernels = set(self.kernel_ops)
        self.demands = Demands(op for walk in self.walks for op in walk)
        #: The nodes of each kernel whose adapter gives a tree.
        self.nodes: dict[Operation, Sequence[RegionNode]] = {}
        for op in self.kernel_ops:
            if _gives_tree(adapter := adapters[op.name]):
                with locating(op):
                    self.nodes[op] = adapter.region_tree(op, context)
        #: The kernel whose share of the pool holds in a node.
        self.kernel_of = {node: op for op, nodes in self.nodes.items() for node in nodes}
        self._leaves: dict[RegionNode, Region] = {}

    def build(self, node: RegionNode, inputs: Sequence[Region | None]) -> Region:
        """A region of `node` that has no schedule yet, unless it is one of `inputs`."""
        if inputs:
            return node.build(inputs)
        if node not in self._leaves:
            self._leaves[node] = node.build(())
        return copy(self._leaves[node])

    def reconsider(self) -> None:
        """From now on, the adapters may build other regions than before."""
        self._leaves.clear()


def _gives_tree(adapter: Adapter) -> TypeGuard[TreeAdapter]:
    """A subclass that overrides `regions` expects it to be called."""
    return isinstance(adapter, TreeAdapter) and type(adapter).regions is TreeAdapter.regions
