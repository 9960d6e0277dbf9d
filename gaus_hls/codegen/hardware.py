"""The hardware of one kernel while it is built: its module, its units, and their binding."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, cached_property, partial
from typing import NamedTuple, Protocol

from dialect_adapters.software.analysis.effects import Effect
from gaus_hls.codegen.binding import Binding, BindingError, Bound, Scope, bind
from gaus_hls.codegen.binding_check import check_binding
from gaus_hls.codegen.control import Task, Timeline
from gaus_hls.codegen.multiplexers import Multiplexers
from gaus_hls.codegen.units import Units
from gaus_hls.rtl.area import Area, area_of
from gaus_hls.rtl.cores import Cores
from gaus_hls.rtl.netlist import ZERO, Module, Signal, any_of
from gaus_hls.rtl.pipelining import pipelined
from gaus_pass.mlir.adapter.protocol import PassContext
from gaus_pass.mlir.bindings import Location, Operation
from gaus_pass.mlir.ir.diagnostics import IRError
from gaus_pass.mlir.library import Library, Operator

MAX_STAGES = 4096
_WIRING = frozenset({"concat", "constant", "extract", "input", "replicate"})


class Bindable(Protocol):
    def build(self, binding: Binding) -> Iterable[Bound]:
        """Connects what was asked of it, now that each use has its instance."""


class Stall(NamedTuple):
    """The body of a loop or a function loses `cycles` for each cycle in which that `happens`."""

    place: Location
    cause: str
    happens: Signal
    cycles: int


class Hardware:
    def __init__(self, module: Module, context: PassContext, memories_stall: bool = False) -> None:
        self._memories_stall = memories_stall
        #: What the schedule promises for one run, and whether another kernel has it inside.
        self.cycles: int | None = None
        self.is_called = False
        self.module, self.library = module, context.library
        self._cores = context.shared(Cores, lambda: cores_for(self.library))
        self.multiplexers = Multiplexers()
        self.units = Units(self._cores, module, self.library, self.multiplexers)
        #: Each module that the user must supply, with an op that needs it.
        self.externals: dict[str, Operation] = {}
        self.parts: list[Bindable] = [self.units]
        #: Once it is finished: each unit and port, its ops, and the inputs of its multiplexers.
        self.bound: list[tuple[str, Sequence[Operation], int]] = []
        #: What a simulation can count.
        self.stalls: list[Stall] = []
        self._controls: list[Task | Timeline] = []
        self._places: dict[Timeline, Location] = {}

    @cached_property
    def area(self) -> Area:
        """An estimate, once it is finished."""
        return area_of(self.module)

    def task(self, parent: Task | None, effect: Effect | None = None) -> Task:
        """One that has that effect."""
        can_stall = effect is not None and bool(
            effect.pushes or effect.pops or (self._memories_stall and effect.memories)
        )
        self._controls.append(task := Task(parent, can_stall))
        return task

    def timeline(
        self, owner: Operation, task: Task, length: int, ii: int | None, has_waits: bool
    ) -> Timeline:
        check_depth(owner, length // ii if ii else 0, "this pipeline has")
        self._controls.append(timeline := Timeline(task, length, ii, has_waits))
        self._places[timeline] = owner.location
        return timeline

    def stalls_when(
        self, timeline: Timeline, causes: Mapping[str, Signal], cycles: int = 1
    ) -> None:
        """Of causes that come together, the first counts."""
        before = ZERO
        for cause, happens in causes.items():
            if cycles and happens.number != 0:
                self.stalls.append(Stall(self._places[timeline], cause, happens & ~before, cycles))
            before |= happens

    def add_probes(self) -> None:
        """Stall n is then on the nth probe of the module."""
        self.module.probes = {f"gaus_stall{n}": each.happens for n, each in enumerate(self.stalls)}

    def staged(self, signals: Sequence[Signal], latency: int, task: Task) -> Sequence[Signal]:
        """The logic since the last registers, with so many more registers spread through it."""
        if not latency:
            return signals
        return pipelined(signals, latency + 1, task.enable, self._cores.delay, False)

    def finish(self, root: Scope) -> None:
        try:
            check_binding(root, binding := bind(root))
        except BindingError as error:
            raise IRError(error.use.origin, f"this op cannot be built: {error}") from None
        bound = [each for part in self.parts for each in part.build(binding)]
        for timeline in self._places:
            timeline.share_registers(self.multiplexers)
            self.stalls_when(timeline, {cause: any_of(e) for cause, e in timeline.stalls.items()})
        self.multiplexers.build()
        inputs = self.multiplexers.inputs
        self.bound = [(each.name, each.origins, inputs(each.inputs)) for each in bound]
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
    if signal.op == "table":  # a tree of multiplexers, two levels of which fit in one LUT
        level = describe("comb.mux", f"i{signal.width}")
        return level.delay * max(signal.inputs[0].width - 1, 2) / 2 if level else 0.0
    name, width = f"comb.{signal.op.replace('muls', 'mul')}", max(masks).bit_length()
    if signal.op == "icmp" and signal.parameter in ("eq", "ne"):
        name = "comb.parity"  # a tree of gates, and no carry chain
    operator = describe(name, f"i{max(width, 1)}")
    return operator.delay * max(operator.latency, 1) if operator else 0.0
