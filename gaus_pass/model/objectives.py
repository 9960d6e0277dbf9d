"""The objectives, each as weights on the terms that every scheduler can minimize."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any, Literal, NamedTuple

import numpy as np

from gaus_pass.model.errors import OptionError
from gaus_pass.model.problem import Ints, Problem


class Objective(NamedTuple):
    """The cost is the sum of the terms that are switched on. With none, it is the length."""

    #: Counts the `bits` of each value for every cycle in which it is held, or in the fullest one.
    #: Under "area" the cost is that of `model.area`, and no other term counts.
    storage: Literal["sum", "peak", "area"] | None = None
    #: The weight of each operation's result in that term.
    bits: Callable[[Problem], Ints] = lambda problem: problem.bits
    #: The weight of each cycle that a value dependence spans, for `dependences.values()`.
    wires: Callable[[Problem], Ints] | None = None
    #: Counts the peak holders of each resource, times its cost and `resource-weight`.
    units: bool = False
    #: A further cost in torch, which is never negative: expected(problem, ii, mean, sigma) is its
    #: expectation if each start is N(mean, sigma²). `mean` has a row of starts for each member of
    #: the relaxation, `sigma` is a column, and the result has a figure for each row.
    expected: Callable[[Problem, int | None, Any, Any], Any] | None = None


LATENCY = Objective()
REGISTERS = Objective(storage="sum")
MEMORY = Objective(storage="peak")
RESOURCES = Objective(wires=lambda p: np.ones_like(p.dependences.values().source), units=True)
AREA = Objective(storage="area")

#: Each is an objective, or says where to import it from.
OBJECTIVES: dict[str, Objective | str] = {
    "latency": LATENCY,
    "registers": REGISTERS,
    "memory": MEMORY,
    "resources": RESOURCES,
    "area": AREA,
}
_BUILT_IN = frozenset(OBJECTIVES)


def load_objective(name: str) -> Objective:
    found = OBJECTIVES[name]
    return resolve_name(found) if isinstance(found, str) else found


def add_objective(name: str, objective: Objective) -> None:
    """Makes `name` a value of the option `objective`, in this process."""
    if name in _BUILT_IN:
        raise OptionError(f"the objective '{name}' is built in; choose another name")
    if objective.storage == "area" and objective != AREA:
        raise OptionError("an objective that counts the area can have no other term")
    OBJECTIVES[name] = objective
