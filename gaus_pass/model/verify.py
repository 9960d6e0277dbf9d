"""The verifier. It reads the problem as stated, and shares no logic with the schedulers."""

from collections import defaultdict

import numpy as np

from gaus_pass.model.area import SharingModel
from gaus_pass.model.costs import length, peak_holders
from gaus_pass.model.errors import IllegalScheduleError
from gaus_pass.model.problem import CLOCK_TOLERANCE, NO_DEADLINE, Floats, Ints, Problem
from gaus_pass.model.schedule import Binding, Schedule

# Stated times within a cycle are sums of many f32 delays, printed to seven digits.
STATED_TIME_TOLERANCE = 1e-4


def verify(
    problem: Problem,
    schedule: Schedule,
    *,
    cycle_time: float | None = None,
    max_latency: int | None = None,
) -> None:
    """Raises `IllegalScheduleError` for the first constraint that `schedule` breaks."""
    _check_shape(problem, schedule)
    _check_windows(problem, schedule)
    _check_dependences(problem, schedule)
    _check_separations(problem, schedule)
    _check_limits(problem, schedule)
    if max_latency is not None and length(problem, schedule) > max_latency:
        last = int((schedule.start + problem.latency).argmax())
        raise IllegalScheduleError(
            f"{problem.label(last)} ends in cycle {length(problem, schedule)}, "
            f"past max-latency={max_latency}",
            [last],
        )
    if schedule.start_in_cycle is not None:
        _check_stated_times(problem, schedule, schedule.start_in_cycle, cycle_time)
    if cycle_time is not None:
        _check_clock(problem, arrival_times(problem, schedule), cycle_time * CLOCK_TOLERANCE)
    if schedule.binding is not None:
        sharing = SharingModel(problem, schedule.ii)
        _check_units(sharing, schedule.start, schedule.binding.unit)
        _check_registers(sharing, schedule.start, schedule.binding.register)
        if cycle_time is not None and (schedule.binding.register >= 0).any():
            _check_multiplexers(sharing, schedule, schedule.binding, cycle_time * CLOCK_TOLERANCE)


def arrival_times(
    problem: Problem, schedule: Schedule, precision: type[np.floating] = np.float64
) -> Floats:
    """When, within its start cycle, the last operand of each operation settles."""
    users = defaultdict(list)
    waiting = [0] * len(problem)
    source, target = chained(problem, schedule)
    for producer, user in zip(source.tolist(), target.tolist(), strict=True):
        users[producer].append(user)
        waiting[user] += 1
    combinational = (problem.latency == 0).tolist()
    delay = list(problem.outgoing_delay.astype(precision))
    arrival = [precision(0)] * len(problem)
    ready = [op for op in users if not (combinational[op] and waiting[op])]
    for producer in ready:
        settled = delay[producer] + (arrival[producer] if combinational[producer] else precision(0))
        for user in users[producer]:
            arrival[user] = max(arrival[user], settled)
            waiting[user] -= 1
            if combinational[user] and not waiting[user]:
                ready.append(user)
    for op in np.flatnonzero(waiting).tolist():
        raise IllegalScheduleError(f"{problem.label(op)} depends on a combinational loop", [op])
    return np.array(arrival, np.float64)


def multiplexed_paths(problem: Problem, schedule: Schedule) -> Floats:
    """When each result would have passed a multiplexer in front of its register."""
    path = arrival_times(problem, schedule) * (problem.latency == 0) + problem.outgoing_delay
    return path + SharingModel(problem, schedule.ii).datapath.multiplexer_delay


def chained(problem: Problem, schedule: Schedule) -> tuple[Ints, Ints]:
    """The value dependences with no register on them."""
    source, target, distance, _ = problem.dependences.values()
    ready = schedule.start[source] + problem.latency[source]
    tight = ready == schedule.start[target] + distance * (schedule.ii or 0)
    return source[tight], target[tight]


def _check_shape(problem: Problem, schedule: Schedule) -> None:
    start, shape = schedule.start, (len(problem),)
    if not (isinstance(start, np.ndarray) and start.shape == shape and start.dtype.kind == "i"):
        raise IllegalScheduleError(f"start must be a NumPy array of {len(problem)} integers")
    for each in schedule.binding or ():
        if not (isinstance(each, np.ndarray) and each.shape == shape and each.dtype.kind == "i"):
            raise IllegalScheduleError(f"a binding must be NumPy arrays of {len(problem)} integers")
    if not problem.pipelined:
        if schedule.ii is not None:
            raise IllegalScheduleError("the schedule has an II, but its region is not pipelined")
    elif schedule.ii is None or schedule.ii < 1:
        raise IllegalScheduleError("a pipelined region needs an II of at least 1")
    elif schedule.ii * int(problem.dependences.distance.max(initial=1)) > NO_DEADLINE:
        raise IllegalScheduleError(f"II {schedule.ii} is too large")


def _check_windows(problem: Problem, schedule: Schedule) -> None:
    for outside, limit, words in (
        (schedule.start < problem.release, problem.release, "before its release"),
        (schedule.start > problem.deadline, problem.deadline, "after its deadline"),
    ):
        for op in np.flatnonzero(outside).tolist():
            raise IllegalScheduleError(
                f"{problem.label(op)} starts in cycle {schedule.start[op]}, {words} {limit[op]}",
                [op],
            )


def _check_dependences(problem: Problem, schedule: Schedule) -> None:
    source, target, distance, _ = problem.dependences
    ready = schedule.start[source] + problem.latency[source] - distance * (schedule.ii or 0)
    for edge in np.flatnonzero(ready > schedule.start[target]):
        producer, user = source[edge], target[edge]
        carried = f" (distance {distance[edge]}, II {schedule.ii})" if distance[edge] else ""
        raise IllegalScheduleError(
            f"{problem.label(user)} starts in cycle {schedule.start[user]}, but depends on "
            f"{problem.label(producer)}, which ends in cycle {ready[edge]}{carried}",
            [user, producer],
        )


def _check_separations(problem: Problem, schedule: Schedule) -> None:
    source, target, cycles = problem.separations
    gap = schedule.start[target] - schedule.start[source]
    for edge in np.flatnonzero(gap < cycles):
        raise IllegalScheduleError(
            f"{problem.label(target[edge])} starts {gap[edge]} cycles after "
            f"{problem.label(source[edge])}, but must be at least {cycles[edge]} after it",
            [target[edge], source[edge]],
        )


def _check_limits(problem: Problem, schedule: Schedule) -> None:
    for index, resource in enumerate(problem.resources):
        if not resource.limit:
            continue
        count, cycle = peak_holders(problem, schedule, index)
        if count > resource.limit:
            holders = problem.holders(index)
            since = cycle - schedule.start[holders]
            if schedule.ii is not None:
                since %= schedule.ii
            folded = "" if schedule.ii is None else f" modulo II {schedule.ii}"
            raise IllegalScheduleError(
                f"resource '{resource.name}' has {count} holders in cycle {cycle}{folded}, "
                f"but its limit is {resource.limit}",
                holders[(since >= 0) & (since < problem.occupancy[holders])],
            )


def _check_units(sharing: SharingModel, start: Ints, unit: Ints) -> None:
    label, holders = sharing.problem.label, dict[tuple[int, ...], int]()
    for op in np.flatnonzero((unit >= 0) & (sharing.pool >= 0)).tolist():
        if 0 < (limit := sharing.limit[op]) <= unit[op]:
            message = f"{label(op)} is bound to unit {unit[op]}, but those end at {limit - 1}"
            raise IllegalScheduleError(message, [op])
        other = holders.setdefault((sharing.pool[op], unit[op], start[op] % sharing.period), op)
        if other != op:
            message = f"{label(op)} and {label(other)} need unit {unit[op]} in the same cycle"
            raise IllegalScheduleError(message, [op, other])


def _check_registers(sharing: SharingModel, start: Ints, register: Ints) -> None:
    label, life, period = sharing.problem.label, sharing.lives(start), sharing.period
    born, results = (start + sharing.ready) % period, defaultdict[int, list[int]](list)
    for op in np.flatnonzero((register >= 0) & (life > 0)).tolist():
        results[register[op]].append(op)
    for number, ops in (each for each in results.items() if len(each[1]) > 1):
        ops.sort(key=born.__getitem__)
        for op, later in zip(ops, (*ops[1:], ops[0]), strict=True):
            if sharing.datapath.is_private[op]:
                message = f"the result of {label(op)} cannot share register {number}"
                raise IllegalScheduleError(message, [op])
            if (born[later] - born[op]) % period < life[op]:
                message = (
                    f"{label(later)} overwrites the result of {label(op)} in register {number}"
                )
                raise IllegalScheduleError(message, [later, op])


def _check_multiplexers(
    sharing: SharingModel, schedule: Schedule, binding: Binding, period: float
) -> None:
    problem, sources = sharing.problem, defaultdict[int, set[int]](set)
    made, shared = (
        sharing.signals(schedule.start, binding)[0],
        np.flatnonzero(binding.register >= 0),
    )
    for op in shared.tolist():
        sources[binding.register[op]].add(made[op])
    path = multiplexed_paths(problem, schedule)
    for op in shared[path[shared] > period].tolist():
        if len(sources[number := binding.register[op]]) > 1:
            raise IllegalScheduleError(
                f"the path from {problem.label(op)} through the multiplexer of register {number} "
                f"takes {path[op]:g}, longer than cycle-time={period:.4g}",
                [op],
            )


def _check_stated_times(
    problem: Problem, schedule: Schedule, stated: Floats, cycle_time: float | None
) -> None:
    for op in np.flatnonzero(~(stated >= 0)).tolist():
        raise IllegalScheduleError(
            f"{problem.label(op)} starts at time {stated[op]:g}, outside its cycle", [op]
        )
    source, target = chained(problem, schedule)
    settled = (np.where(problem.latency == 0, stated, 0) + problem.outgoing_delay)[source]
    for edge in np.flatnonzero(settled > stated[target] * (1 + STATED_TIME_TOLERANCE)):
        producer, user = source[edge], target[edge]
        raise IllegalScheduleError(
            f"{problem.label(user)} starts at time {stated[user]:g} in its cycle, but the result "
            f"of {problem.label(producer)} settles at {settled[edge]:g}",
            [user, producer],
        )
    if cycle_time is not None:
        _check_clock(problem, stated, cycle_time * (1 + STATED_TIME_TOLERANCE))


def _check_clock(problem: Problem, arrival: Floats, period: float) -> None:
    path = np.maximum(arrival + problem.incoming_delay, problem.outgoing_delay)
    for op in np.flatnonzero(path > period).tolist():
        raise IllegalScheduleError(
            f"a combinational path through {problem.label(op)} takes {path[op]:g}, "
            f"longer than cycle-time={period:.4g}",
            [op],
        )
