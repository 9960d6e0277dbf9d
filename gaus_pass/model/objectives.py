"""The objectives, each as weights on the terms that every scheduler can minimize."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import Literal, NamedTuple

import numpy as np

from gaus_pass.model.problem import Ints, Problem


class Objective(NamedTuple):
    """The cost is the sum of the terms that are switched on. With none, it is the length."""

    #: Counts the `bits` of each value for every cycle in which it is held, or in the fullest one.
    storage: Literal["sum", "peak"] | None = None
    #: The weight of each operation's result in that term.
    bits: Callable[[Problem], Ints] = lambda problem: problem.bits
    #: The weight of each cycle that a value dependence spans, for `dependences.values()`.
    wires: Callable[[Problem], Ints] | None = None
    #: Counts the peak holders of each resource, times its cost and `resource-weight`.
    units: bool = False


LATENCY = Objective()
REGISTERS = Objective(storage="sum")
MEMORY = Objective(storage="peak")
RESOURCES = Objective(wires=lambda p: np.ones_like(p.dependences.values().source), units=True)

OBJECTIVES = {
    "latency": "gaus_pass.model.objectives:LATENCY",
    "registers": "gaus_pass.model.objectives:REGISTERS",
    "memory": "gaus_pass.model.objectives:MEMORY",
    "resources": "gaus_pass.model.objectives:RESOURCES",
}


def load_objective(name: str) -> Objective:
    return resolve_name(OBJECTIVES[name])
