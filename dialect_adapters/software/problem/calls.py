"""A call as its caller's problem sees it, given the scheduled region of its callee."""

from collections.abc import Collection, Iterator, Mapping

from dialect_adapters.software.analysis.program import Analyses
from dialect_adapters.software.ir.program import Op
from dialect_adapters.software.problem.claims import Claim
from dialect_adapters.software.problem.regions import BodyRegion
from gaus_pass.mlir.library import Operator
from gaus_pass.model.problem import Resource
from gaus_pass.model.verify import arrival_times


def operator_of(callee: BodyRegion, cycle_time: float | None) -> Operator:
    """A straight callee as one operator. It occupies every cycle in which it works."""
    problem, start = callee.problem, callee.schedule.start
    arrival = arrival_times(problem, callee.schedule)
    delay = float((arrival + problem.incoming_delay)[start == 0].max(initial=0))
    settles = float(arrival[callee.sink]) if callee.sink is not None else 0.0
    if cycle_time is not None:
        delay, settles = min(delay, cycle_time), min(settles, cycle_time)
    outgoing = settles if callee.length else delay
    return Operator(callee.length, delay, outgoing, None, callee.iteration_cycles())


def reservations(
    callee: BodyRegion, pooled: Collection[str]
) -> Iterator[tuple[int, int, Resource]]:
    """The start, the occupancy and the unit of each limited op. Of a pool it has its own share."""
    problem, start = callee.problem, callee.schedule.start
    for op, index in zip(*(column.tolist() for column in problem.holdings), strict=True):
        unit = problem.resources[index]
        if unit.kind == "unit" and unit.limit and unit.owner not in pooled:
            # The caller's own ops hold the library's unit, which the options limit later.
            own = None if unit.name[0] == "@" else callee.analyses.program.library.unit(unit.name)
            yield int(start[op]), int(problem.occupancy[op]), own or unit
    if callee.schedule.ii:  # It takes a new call only that often.
        yield 0, callee.schedule.ii, Resource(f"@{callee.analyses.function.symbol}", 1, 0)


def claims_at_call(
    call: Op, inner: Mapping[str, Claim], analyses: Analyses, pooled: Collection[str]
) -> dict[str, Claim]:
    """The claims of a callee, by the caller's names."""
    library = analyses.program.library
    claims = {n: claim for n, claim in inner.items() if n[0] not in "%@" and n not in pooled}
    for one, other in analyses.passed(call):
        theirs, ours = analyses.callees[call].memories.host(one), analyses.memories.host(other)
        if any(ports := ours.ports(library)):
            is_alike = ports == theirs.ports(library) and ours.name not in claims
            claims[ours.name] = inner.get(theirs.name, Claim()) if is_alike else Claim()
    return claims
