"""The hardware of one kernel while it is built: its module, its units, and their binding."""

from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import Protocol

from gaus_pass.mlir.adapter.protocol import PassContext
from gaus_pass.mlir.bindings import Operation
from gaus_pass.mlir.ir.diagnostics import IRError
from gaus_pass.mlir.library import Library, Operator
from gaus_pass.rtl.binding import bind
from gaus_pass.rtl.binding_check import check_binding
from gaus_pass.rtl.control import Task, Timeline
from gaus_pass.rtl.cores import Cores
from gaus_pass.rtl.netlist import Module, Signal
from gaus_pass.rtl.units import Units
from gaus_pass.rtl.uses import Binding, BindingError, Bound, Scope

MAX_STAGES = 4096
_WIRING = frozenset({"concat", "constant", "extract", "input", "replicate"})


class Bindable(Protocol):
    def build(self, binding: Binding) -> Iterable[Bound]:
        """Connects what was asked of it, now that each use has its instance."""


class Hardware:
    def __init__(self, module: Module, context: PassContext) -> None:
        self.module, self.library = module, context.library
        self.units = Units(context.shared(Cores, lambda: cores_for(self.library)), module)
        self.parts: list[Bindable] = [self.units]
        #: Each unit and port, once it is finished.
        self.bound: list[Bound] = []
        self._controls: list[Task | Timeline] = []

    def task(self, parent: Task | None, can_stall: bool) -> Task:
        self._controls.append(task := Task(parent, can_stall))
        return task

    def timeline(
        self, owner: Operation, task: Task, length: int, ii: int | None, has_waits: bool
    ) -> Timeline:
        check_depth(owner, length // ii if ii else 0, "this pipeline has")
        self._controls.append(timeline := Timeline(task, length, ii, has_waits))
        return timeline

    def finish(self, root: Scope) -> None:
        try:
            check_binding(root, binding := bind(root))
        except BindingError as error:
            raise IRError(error.use.origin, f"this op cannot be built: {error}") from None
        self.bound = [each for part in self.parts for each in part.build(binding)]
        for control in self._controls:
            control.finish()


def check_depth(op: Operation, stages: int, subject: str) -> None:
    if stages > MAX_STAGES:
        raise IRError(op, f"{subject} {stages:,} stages, but at most {MAX_STAGES:,} are built")


def cores_for(library: Library) -> Cores:
    return Cores(partial(_delay, cache(library.without_clock().describe)), library.multiplier_bits)


def _delay(describe: Callable[[str, str], Operator | None], signal: Signal) -> float:
    """That of one node of a core. An operator that takes cycles counts with all of them."""
    if signal.op in _WIRING:
        return 0.0
    masks = [each.mask for each in signal.inputs]
    if signal.op in ("and", "or", "xor") and any(each.number is not None for each in signal.inputs):
        return 0.0
    if signal.op == "or" and not masks[0] & masks[1]:
        return 0.0
    name, width = f"comb.{signal.op}", max(masks).bit_length()
    if signal.op == "icmp" and signal.parameter in ("eq", "ne"):
        name = "comb.parity"  # a tree of gates, and no carry chain
    operator = describe(name, f"i{max(width, 1)}")
    return operator.delay * max(operator.latency, 1) if operator else 0.0
