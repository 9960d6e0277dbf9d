"""Legality and costs, read anew in Python's integers, which cannot overflow."""

from collections import Counter
from functools import cache

from tests.problems import dependences


def check_solution(problem, options, solution):
    """Asserts that `solution` is legal, and that its length, cost and bound are true."""
    start, ii = solution.start.tolist(), solution.ii
    latency = problem.latency.tolist()
    end = [begin + cycles for begin, cycles in zip(start, latency, strict=True)]
    assert (ii is not None) == problem.pipelined
    assert ii is None or (ii >= 1 and options.ii in (None, ii)), "the II"
    assert solution.length == max(end), "the length"
    assert options.max_latency is None or max(end) <= options.max_latency, "max-latency"
    assert ((problem.release <= start) & (start <= problem.deadline)).all(), "a window"
    for source, target, distance, _ in dependences(problem):
        assert end[source] <= start[target] + distance * (ii or 0), "a dependence"
    for source, target, cycles in zip(*problem.separations, strict=True):
        assert start[source] + int(cycles) <= start[target], "a separation"
    for resource, peak in zip(problem.resources, _peak_holders(problem, start, ii), strict=True):
        assert peak <= (resource.limit or peak), "a limit"
    if options.cycle_time is not None:
        assert _longest_path(problem, start, ii) <= options.cycle_time * 1.00001, "the clock"
    assert solution.cost == _cost(problem, options, start, ii), "the cost"
    assert 0 <= solution.bound <= solution.cost, "the bound"


def _cost(problem, options, start, ii):
    latency, bits = problem.latency.tolist(), problem.bits.tolist()
    if options.objective == "latency":
        return max(map(sum, zip(start, latency, strict=True)))
    uses = _uses(problem, start, ii)
    if options.objective == "resources":
        peaks = zip(problem.resources, _peak_holders(problem, start, ii), strict=True)
        units = sum(resource.cost * peak for resource, peak in peaks)
        return options.resource_weight * units + sum(used - start[op] for op, _, used in uses)
    last_use = dict(sorted((op, used) for op, _, used in uses))
    held = [(start[op] + max(latency[op] - 1, 0), used, bits[op]) for op, used in last_use.items()]
    if options.objective == "registers":
        return sum((end - begin) * weight for begin, end, weight in held)
    return _peak(held, ii)


def _uses(problem, start, ii):
    """(producer, user, cycle of the use in the producer's iteration)."""
    return [(u, v, start[v] + k * (ii or 0)) for u, v, k, value in dependences(problem) if value]


def _peak_holders(problem, start, ii):
    spans = [[] for _ in problem.resources]
    for op, resource in zip(*problem.holdings, strict=True):
        spans[resource].append((start[op], start[op] + int(problem.occupancy[op]), 1))
    return [_peak(held, ii) for held in spans]


def _peak(spans, ii):
    """The load only rises where a span [begin, end) begins, so the peak is at such a cycle."""
    load = Counter()
    for cycle in {begin for begin, _, _ in spans}:
        for begin, end, weight in spans:
            if ii is None:
                load[cycle] += weight * (begin <= cycle < end)
            else:
                load[cycle] += weight * len(range(begin + (cycle - begin) % ii, end, ii))
    return max(load.values(), default=0)


def _longest_path(problem, start, ii):
    latency = problem.latency.tolist()
    chained = [(u, v) for u, v, used in _uses(problem, start, ii) if start[u] + latency[u] == used]

    @cache
    def arrival(op):
        sources = [source for source, target in chained if target == op]
        settled = (problem.outgoing_delay[u] + (0 if latency[u] else arrival(u)) for u in sources)
        return max(settled, default=0)

    paths = [arrival(op) + problem.incoming_delay[op] for op in range(len(problem))]
    return max(*paths, *problem.outgoing_delay)
