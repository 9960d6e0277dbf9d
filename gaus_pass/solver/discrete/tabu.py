"""Shortens a schedule by tabu search on the order of the operations on single units.

Only an exchange at either end of a block, which is a run of critical operations on one unit, can
shorten the critical path (Nowicki and Smutnicki, 1996). Its effect is estimated from the heads and
tails of the two operations (Taillard, 1994).
"""

from typing import Any, NamedTuple

import numpy as np

from gaus_pass.analysis.constraints import Windows
from gaus_pass.analysis.graph import Graph, topological_order
from gaus_pass.analysis.timing_bounds import limited
from gaus_pass.model.problem import Ints
from gaus_pass.solver.budget import Budget
from gaus_pass.solver.discrete.unit_orders import with_unit_orders
from gaus_pass.solver.tuning import SWAPS, TABU
from gaus_pass.support.jit import helper, kernel
from gaus_pass.support.threads import thread_map

_CALLS = 40
# A literal would have its helper compiled once more.
_FIRST: Any = np.int64(0)
_NONE: Any = np.int64(-1)
_TABU_CELLS = 2**16


class _Shop(NamedTuple):
    """`graph` is acyclic. `rest` is the least time from an operation's start to the end."""

    graph: Graph
    release: Ints
    rest: Ints
    latest: Ints
    occupancy: Ints
    tenure: int = TABU.tenure
    patience: int = TABU.patience
    random_steps: int = TABU.random_steps


class _Sequences(NamedTuple):
    """The neighbours of each operation on its unit, or -1; its earliest start; and its tail."""

    before: Ints
    after: Ints
    head: Ints
    tail: Ints
    #: A topological order, and the position of each operation in it.
    order: Ints
    rank: Ints


def shorten(windows: Windows, start: Ints, goal: int, seed: int, budget: Budget) -> Ints:
    """A legal schedule no longer than `start`. The search ends early at the length `goal`."""
    problem = windows.problem
    units = _single_units(windows)
    if windows.ii is not None or not units or windows.length(start) <= goal:
        return start
    graph = with_unit_orders(windows, start, leaving=units).graph
    order = topological_order(graph.forward.first, graph.forward.neighbour)
    if len(order) < len(problem) or graph.forward.lag.min(initial=0) < 0:
        return start
    order = order[np.argsort(start[order], kind="stable")]
    before, after = np.full((2, len(problem)), -1)
    for holders in units.values():
        sequence = holders[np.argsort(start[holders])]
        after[sequence[:-1]], before[sequence[1:]] = sequence[1:], sequence[:-1]
    shop = _Shop(graph, windows.earliest, problem.latency, windows.latest, problem.occupancy)
    first = np.stack((before, after, start, start, order, np.argsort(order)))
    members = [(first.copy(), first.copy()) for _ in range(2)]
    gap, size = windows.length(start) - goal, len(problem) + len(graph.forward.lag)
    nominal = min(TABU.steps_per_operation_and_cycle * len(problem) * gap, TABU.most_visits // size)
    steps, random = -(-budget.steps(nominal) // _CALLS), np.random.default_rng(seed)

    def run(job: tuple[tuple[Ints, Ints], int]) -> int:
        (current, best), own_seed = job
        return _search(shop, current, best, steps, goal, own_seed)

    with thread_map(len(problem)) as each:
        for _ in budget.pace("reordering", _CALLS):
            seeds = random.integers(2**31, size=2).tolist()
            if min(each(run, zip(members, seeds, strict=True))) <= goal:
                break
    return min((start, *(best[2] for _, best in members)), key=windows.length)


def covers(windows: Windows) -> bool:
    """Whether every limit is that of a single unit which operations hold for many cycles."""
    problem, units = windows.problem, _single_units(windows)
    occupancy = problem.occupancy[problem.holdings.operation]
    is_long = occupancy.sum() > SWAPS.longest_occupancy * len(occupancy)
    is_plain = windows.graph.forward.lag.min(initial=0) >= 0 and not len(problem.separations.cycles)
    binding = {index for index, limit, holders in limited(problem) if len(holders) > limit}
    return bool(is_long and is_plain) and binding <= units.keys()


def _single_units(windows: Windows) -> dict[int, Ints]:
    """The holders of each resource with a limit of 1, if none of them holds another such."""
    taken, units = np.zeros(len(windows.problem), bool), {}
    for index, limit, holders in limited(windows.problem):
        if limit == 1 and len(holders) > 1 and not taken[holders].any():
            units[index], taken[holders] = holders, True
    return units


@kernel
def _search(shop: _Shop, current: Ints, best: Ints, steps: int, goal: int, seed: int) -> int:
    """The rows of `current` and `best` are the fields of `_Sequences`. Returns the best length."""
    np.random.seed(seed)
    now = _Sequences(current[0], current[1], current[2], current[3], current[4], current[5])
    count, tabu_until = len(shop.rest), np.zeros(_TABU_CELLS, np.int64)
    path, marked = np.zeros(count, np.int64), np.zeros(count, np.int64)
    shortest, stale = 0, 0
    for op in range(count):
        shortest = max(shortest, best[2, op] + shop.rest[op])
    length = _update(shop, now, _FIRST, count - 1)
    for step in range(1, steps + 1):
        size = _critical_path(shop, now, length, path)
        chosen, least, anyone, options = -1, 2**62, -1, 0
        for place in range(size - 1):
            one, other = path[place], path[place + 1]
            if now.after[one] != other:
                continue
            options += 1
            anyone = one if np.random.random() * options < 1 else anyone
            opens = place == 0 or now.before[one] != path[place - 1]
            if opens or place + 2 == size or now.after[other] != path[place + 2]:
                estimate = _estimate(shop, now, one, other)
                is_allowed = tabu_until[_pair(one, other)] < step or estimate < shortest
                if is_allowed and estimate < least:
                    chosen, least = one, estimate
        if anyone < 0 or shortest <= goal:
            break
        one = chosen if chosen >= 0 and stale >= 0 else anyone
        other, low = now.after[one], now.rank[one]
        high = now.rank[other]
        tenure = shop.tenure + int(np.random.random() * shop.tenure)
        if not _exchange(shop, now, one, marked, path, step):
            tabu_until[_pair(one, other)] = step + tenure
            continue
        tabu_until[_pair(other, one)] = step + tenure
        length, stale = _update(shop, now, low, high), stale + 1
        if length < shortest and _meets_deadlines(shop, now):
            shortest, stale = length, 0
            _copy(current, best)
        elif stale > shop.patience:  # It goes back to the best, and leaves that by random steps.
            _copy(best, current)
            length, stale = _update(shop, now, _FIRST, count - 1), -shop.random_steps
    return shortest


@helper
def _pair(one: int, other: int) -> int:
    return (one * 40_503 + other) % _TABU_CELLS


@helper
def _copy(source: Ints, target: Ints) -> None:
    for field in range(source.shape[0]):
        for op in range(source.shape[1]):
            target[field, op] = source[field, op]


@helper
def _meets_deadlines(shop: _Shop, now: _Sequences) -> bool:
    late = 0
    for op in range(len(now.head)):
        late = max(late, now.head[op] - shop.latest[op])
    return late == 0


@helper
def _head(shop: _Shop, now: _Sequences, op: int, before: int) -> int:
    sources, head = shop.graph.backward, shop.release[op]
    if before >= 0:
        head = max(head, now.head[before] + shop.occupancy[before])
    for edge in range(sources.first[op], sources.first[op + 1]):
        head = max(head, now.head[sources.neighbour[edge]] + sources.lag[edge])
    return head


@helper
def _tail(shop: _Shop, now: _Sequences, op: int, after: int) -> int:
    users = shop.graph.forward
    tail = shop.rest[op] if after < 0 else max(shop.rest[op], shop.occupancy[op] + now.tail[after])
    for edge in range(users.first[op], users.first[op + 1]):
        tail = max(tail, users.lag[edge] + now.tail[users.neighbour[edge]])
    return tail


@helper
def _update(shop: _Shop, now: _Sequences, low: int, high: int) -> int:
    """After a change between these places in the order. Returns the length."""
    for place in range(low, len(now.order)):
        op = now.order[place]
        now.head[op] = _head(shop, now, op, now.before[op])
    for place in range(high, -1, -1):
        op = now.order[place]
        now.tail[op] = _tail(shop, now, op, now.after[op])
    length = 0
    for op in range(len(now.order)):
        length = max(length, now.head[op] + now.tail[op])
    return length


@helper
def _critical_path(shop: _Shop, now: _Sequences, length: int, path: Ints) -> int:
    """Fills `path` with a random one, and returns its size."""
    op, ties, users, size = -1, 0, shop.graph.forward, 0
    for each in range(len(path)):
        if now.head[each] + now.tail[each] == length and now.head[each] == shop.release[each]:
            ties += 1
            is_earlier = op < 0 or now.head[each] < now.head[op]
            if is_earlier or (now.head[each] == now.head[op] and np.random.random() * ties < 1):
                op = each
    while op >= 0:
        path[size], size, following = op, size + 1, now.after[op]
        if following >= 0 and shop.occupancy[op] + now.tail[following] != now.tail[op]:
            following = -1
        for edge in range(users.first[op], users.first[op + 1]):
            user = users.neighbour[edge]
            is_critical = users.lag[edge] + now.tail[user] == now.tail[op]
            if is_critical and (following < 0 or np.random.random() < 0.5):
                following = user
        op = following
    return size


@helper
def _estimate(shop: _Shop, now: _Sequences, one: int, other: int) -> int:
    """The longest path through either of them, once `other` goes first."""
    other_head = _head(shop, now, other, now.before[one])
    one_tail = _tail(shop, now, one, now.after[other])
    one_head = max(_head(shop, now, one, _NONE), other_head + shop.occupancy[other])
    other_tail = max(_tail(shop, now, other, _NONE), shop.occupancy[other] + one_tail)
    return max(other_head + other_tail, one_head + one_tail)


@helper
def _exchange(
    shop: _Shop, now: _Sequences, one: int, marked: Ints, moved: Ints, stamp: int
) -> bool:
    """Puts `one` behind its successor on the unit, unless that closes a cycle.

    What depends on `one` moves behind that successor in the topological order.
    """
    other, sources = now.after[one], shop.graph.backward
    low, high = now.rank[one], now.rank[other]
    marked[one] = stamp
    for place in range(low + 1, high + 1):
        op = now.order[place]
        if op != other and now.before[op] >= 0 and marked[now.before[op]] == stamp:
            marked[op] = stamp
        for edge in range(sources.first[op], sources.first[op + 1]):
            if marked[sources.neighbour[edge]] == stamp:
                marked[op] = stamp
    if marked[other] == stamp:
        return False
    kept, count = low, 0
    for place in range(low, high + 1):
        op = now.order[place]
        if marked[op] == stamp:
            moved[count], count = op, count + 1
        else:
            now.order[kept], now.rank[op], kept = op, kept, kept + 1
    for index in range(count):
        now.order[kept + index], now.rank[moved[index]] = moved[index], kept + index
    first, last = now.before[one], now.after[other]
    now.before[other], now.after[other], now.before[one], now.after[one] = first, one, other, last
    if first >= 0:
        now.after[first] = other
    if last >= 0:
        now.before[last] = one
    return True
