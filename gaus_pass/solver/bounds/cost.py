"""Lower bounds on the cost of a `Program`."""

import math

import numpy as np

from gaus_pass.analysis.program import Profile, Program
from gaus_pass.model.costs import peak
from gaus_pass.model.objectives import Objective
from gaus_pass.model.problem import Floats, Problem

_MOST_THRESHOLDS = 32


def linear_bound(program: Program, multiplier: Floats | None = None) -> int:
    """Bounds constant + slope·x by weak duality, for any multipliers of the edges."""
    if multiplier is None:
        return max(0, program.constant + int(np.minimum(program.slope, 0) @ program.width))
    source, target, lag = program.graph.edges()
    flow, count = np.maximum(multiplier, 0), len(program.width)
    reduced = program.slope + np.bincount(source, flow, count) - np.bincount(target, flow, count)
    value = flow @ lag + np.minimum(reduced, 0) @ program.width
    rounding = 1e-12 * (flow @ (program.width[source] + program.width[target]) + abs(value))
    return max(0, program.constant + math.ceil(value - rounding - 1e-6))


def least_sum(problem: Problem, terms: Objective) -> int:
    """Bounds the terms that are sums, by each result being used as soon as it is there."""
    source = problem.dependences.values().source
    total = int(terms.wires(problem) @ problem.latency[source]) if terms.wires else 0
    if terms.storage == "sum":
        total += int(terms.bits(problem)[np.unique(source[problem.latency[source] > 0])].sum())
    return total


def least_peak(program: Program, profile: Profile) -> int:
    """Bounds a profile's peak by what the windows alone force."""
    ii = program.windows.ii
    begin, end = profile.begin.at(program.width), profile.end.offset
    certain = np.maximum(end - begin, 0)
    bound = peak(begin, begin + certain, profile.weight, ii)[0]
    rigid = profile.begin.variable == profile.end.variable
    area = profile.weight * np.where(rigid, end - profile.begin.offset, certain)
    if ii is not None:
        bound = max(bound, -(-int(area.sum()) // ii))
    # The spans that lie wholly between two cycles share the cycles between.
    by_end = np.argsort(profile.end.at(program.width), kind="stable")
    first, last, area = (
        profile.begin.offset[by_end],
        profile.end.at(program.width)[by_end],
        area[by_end],
    )
    thresholds = np.unique(first)
    for threshold in thresholds[:: -(-len(thresholds) // _MOST_THRESHOLDS)]:
        inside = first >= threshold
        cycles = np.maximum(last[inside] - threshold, 1)
        bound = max(bound, int((-(-area[inside].cumsum() // cycles)).max()))
    return bound
