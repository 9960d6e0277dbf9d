"""Builds the functional units, and the multiplexers with which ops share them."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

from gaus_hls.codegen.binding import Binding, Bound, Shared, Use
from gaus_hls.codegen.control import Timeline
from gaus_hls.codegen.multiplexers import Multiplexers
from gaus_hls.rtl import operators
from gaus_hls.rtl.cores import Cores, External
from gaus_hls.rtl.netlist import (
    ONE,
    Instance,
    Module,
    Signal,
    all_of,
    any_of,
    compare,
    constant,
    mux,
    port,
    register,
    select,
    wire,
)
from gaus_hls.rtl.operators import Core, Request
from gaus_pass.mlir.library import Library


class Timing(NamedTuple):
    """What the library says of an op."""

    latency: int
    occupancy: int = 1
    unit: str | None = None
    limit: int | None = None
    has_input_register: bool = False


class Issue(NamedTuple):
    """An op starts in cycle `time`, in the iterations in which `predicate` holds."""

    timeline: Timeline
    time: int
    predicate: Signal = ONE
    group: Hashable | None = None
    origin: Any = None
    #: The unit or port that the schedule gave it.
    instance: int | None = None
    #: The origin of an earlier access on this timeline, whose port it takes during a stall.
    lender: Any = None

    @property
    def active(self) -> Signal:
        return self.timeline.at(self.time) & self.predicate


@dataclass(eq=False)
class _User:
    issue: Issue
    request: Request
    external: External | None
    timing: Timing
    active: Signal
    outputs: list[Signal]

    @property
    def latency(self) -> int:
        return self.timing.latency


class Units:
    """Takes requests while a design is built. `build` then connects them as they are bound."""

    def __init__(
        self, cores: Cores, module: Module, library: Library, multiplexers: Multiplexers
    ) -> None:
        self._multiplexers = multiplexers
        self._cores, self._module, self._library = cores, module, library
        self._resources: dict[Hashable, Shared] = {}
        self._users: dict[Use, _User] = {}

    @property
    def cores(self) -> list[Core]:
        return [each.request.core for each in self._users.values()]

    def request(
        self, issue: Issue, request: Request, timing: Timing, external: External | None = None
    ) -> Sequence[Signal]:
        """The op's results, which are there `timing.latency` cycles after it starts."""
        flags = [constant(each, 1) for each in request.flags]
        # Logic of one cycle costs no more than the multiplexers that sharing it would.
        if not (external or timing.latency or timing.limit):
            outputs = self._as_logic(issue, request.core, [*request.operands, *flags])
            return request.finish([outputs[each] for each in request.outputs])
        name = timing.unit or request.core.name
        kind = (name,) if timing.limit else (name, request.core, timing.latency)
        resource = self._resources.setdefault(kind, Shared(name, timing.limit))
        resource.limit = timing.limit and max(timing.limit, resource.limit or 0)
        # Chained ops take units in their own order, so that the multiplexers close no loop.
        sources = frozenset(enumerate(request.operands) if timing.latency else ())
        cycles = timing.occupancy if external else 1  # Our own cores take an op in every cycle.
        use = Use(resource, issue.time, cycles, timing.latency, origin=issue.origin)
        use.group, use.sources, use.preferred = issue.group, sources, issue.instance
        issue.timeline.scope.uses.append(use)
        widths = external.results if external else _output_widths(request)
        active = issue.active if external or issue.group else issue.timeline.at(issue.time)
        user = self._users[use] = _User(
            issue, request, external, timing, active, [*map(wire, widths)]
        )
        return request.finish(user.outputs)

    def build(self, binding: Binding) -> Iterator[Bound]:
        users = defaultdict[tuple[Shared, int], list[_User]](list)
        turns = defaultdict[tuple[Shared, tuple[int, ...], Timeline], list[_User]](list)
        for use, user in self._users.items():
            if len(numbers := binding[use]) == 1:
                users[use.resource, numbers[0]].append(user)
            else:
                turns[use.resource, numbers, user.issue.timeline].append(user)
        for (resource, numbers, _), takers in turns.items():
            for number, copies in zip(numbers, _in_turn(takers, len(numbers)), strict=True):
                users[resource, number] += copies
        counts = defaultdict[str, int](int)
        for (resource, _), sharing in users.items():
            name = f"{resource.name} {counts[resource.name]}"
            counts[resource.name] += 1
            by_core = defaultdict[Hashable, list[_User]](list)
            for user in sharing:
                by_core[user.request.core, user.external and user.latency].append(user)
            inputs = [e for each in by_core.values() for e in self._core(name, each)]
            yield Bound(name, tuple(user.issue.origin for user in sharing), inputs)

    def _core(self, name: str, users: Sequence[_User]) -> list[Signal]:
        """Connects `users` to one core, and returns what that takes in."""
        first, latency = users[0], min(user.latency for user in users)
        width = max((each.width for user in users for each in user.request.operands), default=0)
        columns = zip(*(_inputs(user, width) for user in users), strict=True)
        choices = (zip((user.active for user in users), each, strict=True) for each in columns)
        inputs = chosen = list(map(self._multiplexers.select, choices))
        flags = len(first.request.flags)
        enable = all_of(dict.fromkeys(user.issue.timeline.task.enable for user in users))
        label = re.sub(r"\W", "_", name, flags=re.ASCII)
        used = sorted({position for user in users for position in user.request.outputs})
        if first.external:
            valid = any_of(user.active for user in users) & enable
            module = self._cores.external(first.external, inputs)
            self._module.kept.append(instance := Instance(module, label, [enable, valid, *inputs]))
            instance.stated, outputs = self._stated(users), dict(enumerate(instance.outputs))
        elif latency:
            quickest = (user.timing for user in users if user.latency == latency)
            is_registered = latency > 1 and all(each.has_input_register for each in quickest)
            if is_registered:
                inputs = [register(each, enable, name="operand") for each in inputs]
            stages = latency - is_registered
            module = self._cores.of(first.request.core, inputs, flags, used, stages)
            fed = [s for i, s in enumerate(inputs) if i < len(inputs) - flags or s.number is None]
            instance = Instance(module, label, [enable, *fed])
            instance.stated = self._stated(users, any(e.number is not None for e in fed))
            outputs = dict(zip(used, instance.outputs, strict=True))
        else:
            outputs = dict(enumerate(self._as_logic(first.issue, first.request.core, inputs)))
        for user in users:
            for position, result in zip(user.request.outputs, user.outputs, strict=True):
                own = outputs[position][: result.width]
                result.assign(user.issue.timeline.task.delayed(own, user.latency - latency))
        return chosen

    def _as_logic(self, issue: Issue, core: Core, inputs: Sequence[Signal]) -> Sequence[Signal]:
        outputs, op = operators.build(core, inputs), issue.origin
        if (dsps := self._library.area(op.name, op.type_name, False).get("dsp")) is not None:
            self._module.stated_dsps[outputs[0]] = dsps
        return outputs

    def _stated(self, users: Sequence[_User], has_constant: bool = False) -> dict[str, int]:
        """A measurement holds only for a whole float unit, as an integer one has any width."""
        is_whole = bool(users[0].request.core.types) and not has_constant
        found: dict[str, int] = {}
        for name, kind in {(e.issue.origin.name, e.issue.origin.type_name) for e in users}:
            for figure, count in self._library.area(name, kind, is_whole).items():
                found[figure] = max(count, found.get(figure, 0))
        return found


def _inputs(user: _User, width: int) -> list[Signal]:
    """An integer core's operands are `width` bits wide."""
    request = user.request
    operands = (
        e if request.core.types else e.resized(width, request.is_signed) for e in request.operands
    )
    return [*operands, *(constant(each, 1) for each in request.flags)]


def _output_widths(request: Request) -> list[int]:
    operands = tuple(each.width for each in request.operands)
    widths = _widths_of_core(request.core, operands, len(request.flags))
    return [widths[position] for position in request.outputs]


@cache
def _widths_of_core(core: Core, operands: tuple[int, ...], flags: int) -> list[int]:
    inputs = [port(width) for width in (*operands, *[1] * flags)]
    return [each.width for each in operators.build(core, inputs)]


def _in_turn(users: Sequence[_User], count: int) -> list[list[_User]]:
    """For each of `count` units, `users` as they are when its turn has come."""
    task = users[0].issue.timeline.task
    turn = pointer = wire((count - 1).bit_length())
    copies: list[list[_User]] = [[] for _ in range(count)]
    for user in users:
        chosen = [compare("eq", turn, number) for number in range(count)]
        for own, is_chosen in zip(copies, chosen, strict=True):
            outputs = [wire(each.width) for each in user.outputs]
            own.append(replace(user, active=user.active & is_chosen, outputs=outputs))
        later = [task.delayed(each, user.latency) for each in chosen]
        for position, result in enumerate(user.outputs):
            result.assign(
                select(zip(later, (own[-1].outputs[position] for own in copies), strict=True))
            )
        turn = mux(user.active, mux(chosen[-1], 0, turn + 1), turn)
    pointer.assign(register(turn, task.enable, 0, "turn"))
    return copies
