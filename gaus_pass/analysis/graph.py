"""Difference constraints as a graph, and longest paths in it."""

import heapq
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gaus_pass.model.problem import Ints
from gaus_pass.support.jit import exact_kernel


class Adjacency(NamedTuple):
    """Node u has the edges first[u] ≤ e < first[u + 1]. `order` visits most edges forwards."""

    first: Ints
    neighbour: Ints
    lag: Ints
    order: Ints


class Graph(NamedTuple):
    """The constraints x[u] + lag ≤ x[v], by u in `forward` and by v in `backward`."""

    forward: Adjacency
    backward: Adjacency

    def raised(self, floor: Ints) -> Ints:
        """The least solution that is at least `floor`. There must be no positive cycle."""
        return longest_paths(self.forward, floor)[0]

    def lowered(self, ceiling: Ints) -> Ints:
        """The greatest solution that is at most `ceiling`."""
        return -longest_paths(self.backward, -ceiling)[0]

    def scaled(self, factor: int) -> "Graph":
        """The same constraints in ticks, `factor` to a cycle."""
        return Graph(*(side._replace(lag=side.lag * factor) for side in self))

    def edges(self) -> tuple[Ints, Ints, Ints]:
        """Source, target and lag of every edge."""
        return owners(self.forward.first), self.forward.neighbour, self.forward.lag


def make_graph(source: Ints, target: Ints, lag: Ints, order: Ints) -> Graph:
    out_first, out_edges = group_by(source, len(order))
    in_first, in_edges = group_by(target, len(order))
    return Graph(
        Adjacency(out_first, target[out_edges], lag[out_edges], order),
        Adjacency(in_first, source[in_edges], lag[in_edges], order[::-1].copy()),
    )


def group_by(key: NDArray[np.integer], groups: int) -> tuple[Ints, Ints]:
    """(first, items), such that items[first[k]:first[k + 1]] are the positions of k in `key`."""
    first = np.zeros(groups + 1, np.int64)
    np.cumsum(np.bincount(key, minlength=groups), out=first[1:])
    return first, np.argsort(key, kind="stable")


def owners(first: Ints) -> Ints:
    """The group of each item of `group_by`."""
    return np.repeat(np.arange(len(first) - 1), np.diff(first))


def ranges(begin: Ints, end: Ints) -> tuple[Ints, Ints]:
    """All pairs (i, t) with begin[i] ≤ t < end[i]."""
    size = np.maximum(end - begin, 0)
    owner = np.repeat(np.arange(len(size)), size)
    return owner, np.arange(len(owner)) + (begin - np.cumsum(size) + size)[owner]


def ranks(order: Ints) -> Ints:
    """The position of each node in `order`."""
    rank = np.empty_like(order)
    rank[order] = np.arange(len(order))
    return rank


@exact_kernel(lambda edges, floor: 2 * len(floor) + len(edges.lag))
def longest_paths(edges: Adjacency, floor: Ints) -> tuple[Ints, Ints, int]:
    """Bellman-Ford in sweeps along `edges.order`, so that an acyclic graph takes one.

    Returns the values, the node that set each (or -1), and a node on a positive cycle (or -1).
    """
    count = len(floor)
    value = floor.copy()
    parent = np.empty(count, np.int64)
    parent[:] = -1
    walked_from = parent.copy()
    stale = np.ones(count, np.bool_)
    pending = count
    while True:
        for node in edges.order:
            if not stale[node]:
                continue
            stale[node] = False
            pending -= 1
            for edge in range(edges.first[node], edges.first[node + 1]):
                target = edges.neighbour[edge]
                if value[node] + edges.lag[edge] > value[target]:
                    value[target] = value[node] + edges.lag[edge]
                    parent[target] = node
                    pending += not stale[target]
                    stale[target] = True
        if pending == 0:
            return value, parent, -1
        # A cycle among the parents has positive length.
        walked_from[:] = -1
        for origin in range(count):
            node = origin
            while node >= 0 and walked_from[node] < 0:
                walked_from[node] = origin
                node = parent[node]
            if node >= 0 and walked_from[node] == origin:
                return value, parent, node


@exact_kernel(lambda first, successor: len(first) + len(successor))
def topological_order(first: Ints, successor: Ints) -> Ints:
    """Kahn's order. It leaves out the nodes on or behind a cycle."""
    waiting = np.zeros(len(first) - 1, np.int64)
    for target in successor:
        waiting[target] += 1
    order = np.empty_like(waiting)
    size = 0
    # Taking the free node of the least index keeps the source's order, and its locality.
    for scanned in range(len(waiting)):
        if waiting[scanned]:
            continue
        free = [scanned]
        while free:
            node = heapq.heappop(free)
            order[size] = node
            size += 1
            for target in successor[first[node] : first[node + 1]]:
                waiting[target] -= 1
                if waiting[target] == 0 and target < scanned:
                    heapq.heappush(free, int(target))
    return order[:size]


def trace(parent: Ints, node: int) -> list[int]:
    """The path of parents that ends in `node`, or the cycle through it, in forward order."""
    path = [node]
    while (previous := int(parent[path[-1]])) not in (-1, node):
        path.append(previous)
    return path[::-1]


@exact_kernel(lambda sources: 2 * len(sources.order) + len(sources.lag))
def depth_first_order(sources: Adjacency) -> Ints:
    """Each node right after all that it needs, so that few values are live at once."""
    count = len(sources.order)
    order, stack = np.empty(count, np.int64), np.empty(count, np.int64)
    next_edge, is_seen, size = sources.first.copy(), np.zeros(count, np.bool_), 0
    for root in sources.order:
        depth = 0 if is_seen[root] else 1
        stack[0], is_seen[root] = root, True
        while depth:
            node = stack[depth - 1]
            if next_edge[node] == sources.first[node + 1]:
                order[size], size, depth = node, size + 1, depth - 1
                continue
            source, lag = sources.neighbour[next_edge[node]], sources.lag[next_edge[node]]
            next_edge[node] += 1
            if lag >= 0 and not is_seen[source]:
                stack[depth], is_seen[source], depth = source, True, depth + 1
    return order
