"""The ports of an `hw.module`, and the time that logic outside takes at each."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from gaus_pass.mlir import IRError, PassContext, ir
from gaus_pass.mlir.bindings import Operation

ARRIVAL, SETUP = "gaus.arrival", "gaus.setup"
_PORT = re.compile(r'(?:<|, )(input|output|inout) ("(?:[^"\\]|\\.)*"|[^\s"]+) : ')


class Port(NamedTuple):
    direction: str
    name: str


class PortDelays(NamedTuple):
    """By the position among the inputs, and among the outputs."""

    arrivals: dict[int, float]
    setups: dict[int, float]


def ports_of(module: Operation) -> list[Port]:
    found = _PORT.findall(str(module.attributes["module_type"].value))
    return [Port(direction, name.strip('"')) for direction, name in found]


def fresh_name(name: str, taken: set[str]) -> str:
    while name in taken:
        name = f"pipeline_{name}"
    return name


def port_delays(module: Operation, context: PassContext) -> PortDelays:
    delays = PortDelays({}, {})
    for port, position, name, value in _stated(module):
        is_output, stated = port.direction == "output", f"'{name}' of the port '{port.name}'"
        if name != (SETUP if is_output else ARRIVAL):
            advice = f"an input takes '{ARRIVAL}', and an output '{SETUP}'"
            context.warn(module, f"'{name}' has no effect on the port '{port.name}'; {advice}")
        elif type(value) not in (int, float) or not 0 <= value < 1e30:
            raise IRError(module, f"{stated} must be a number of at least 0")
        elif context.options_at(module).cycle_time is None:
            context.warn(module, f"{stated} has no effect without a cycle-time")
        else:
            delays[is_output][position] = value * context.library.scale
    return delays


def _stated(module: Operation) -> Iterator[tuple[Port, int, str, float]]:
    described = ir.attribute(module, "per_port_attrs")
    counts = {False: 0, True: 0}
    for port, entries in zip(ports_of(module), described, strict=False) if described else ():
        position = counts[is_output := port.direction == "output"]
        counts[is_output] += 1
        for entry in (entries[index] for index in range(len(entries))):
            if entry.name.startswith("gaus."):
                yield port, position, entry.name, ir.value_of(module, entry.name, entry.attr)
