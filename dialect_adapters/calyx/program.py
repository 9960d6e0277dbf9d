"""The control of a component, with the effects and the timing of each step."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cache

from dialect_adapters.calyx import effects
from dialect_adapters.calyx.effects import Effects
from dialect_adapters.calyx.netlist import Cell, Netlist
from dialect_adapters.calyx.timing import STATIC, Path, Timing
from gaus_pass.mlir import PassContext, ir
from gaus_pass.mlir.bindings import Operation

PARALLEL = ("calyx.par", "calyx.static_par")
_COMPOUND = (
    *PARALLEL,
    *("calyx.control", "calyx.seq", "calyx.if", "calyx.while", "calyx.repeat"),
    *("calyx.static_seq", "calyx.static_if", "calyx.static_repeat"),
)


@dataclass(eq=False)
class Step:
    """A control op. An invoke has a `callee`, an enable a `group`, a dynamic one a `timing`."""

    op: Operation
    effects: Effects
    children: list["Step"] = field(default_factory=list)
    callee: Cell | None = None
    group: Operation | None = None
    timing: Timing | None = None
    #: Something relies on its timing, so all within it stays in order.
    frozen: bool = False

    @property
    def started(self) -> list[Cell]:
        """The primitives that it starts itself."""
        if self.callee and self.callee.primitive:
            return [self.callee]
        return list(self.timing.starts) if self.timing else []

    @property
    def merge_path(self) -> Path | None:
        """The path to done, if its groups can be merged with any others that have that path."""
        if self.frozen:
            return None
        if self.op.name == "calyx.par":
            paths = {child.merge_path if child.timing else None for child in self.children}
            return paths.pop() if len(paths) == 1 else None
        timing = self.timing
        if timing and timing.is_fixed and timing.awaits_all and not self.effects.barrier:
            return timing.path
        return None


class Program:
    """`steps` lists the control ops of a component, each after those inside it."""

    def __init__(self, netlist: Netlist, context: PassContext, *, is_static: bool) -> None:
        self.netlist = netlist
        self._effects_of = cache(lambda group: effects.of_group(group, netlist))
        self._timing_of = cache(lambda group: Timing(group, netlist, context))
        steps: dict[Operation, Step] = {}
        for op in ir.walk(netlist.control):
            steps[op] = self._step(op, [steps[inner] for inner in ir.children(op)])
        self.steps = list(steps.values())
        self._pin_unreleased()
        for step in self.steps:
            self._summarize(step)
        self.steps[-1].frozen = is_static
        for step in reversed(self.steps):
            for child in step.children:
                child.frozen |= step.frozen

    def _step(self, op: Operation, children: list[Step]) -> Step:
        """`op` with its own effects, without those of `children`."""
        step = Step(op, Effects(), children)
        if op.name == "calyx.enable":
            step.group = group = self.netlist.group_of(op)
            step.effects.include(self._effects_of(group))
            if group.name == "calyx.group":
                step.timing = self._timing_of(group)
                if step.timing.waits_on_signal:
                    step.effects.wait()
        elif op.name == "calyx.invoke":
            step.callee = effects.invoked_cells(op, self.netlist)[0]
            step.effects = effects.of_invoke(op, self.netlist)
        elif op.name in _COMPOUND:
            step.effects = effects.of_access(set(), op.operands, self.netlist)
            if "groupName" in op.attributes:
                step.effects.include(self._effects_of(self.netlist.group_of(op)))
            step.frozen = any(name in op.attributes for name in STATIC)
        else:
            step.effects.barrier = step.frozen = True
        return step

    def _summarize(self, step: Step) -> None:
        """Adds the effects of the children, and freezes arms that may talk to each other."""
        inner = Effects()
        for position, child in enumerate(step.children):
            if step.op.name in PARALLEL and position and inner.conflicts_with(child.effects):
                step.frozen = True
            inner.include(child.effects)
        step.effects.include(inner)
        if step.op.name == "calyx.while":
            step.effects.wait()

    def _pin_unreleased(self) -> None:
        """Keeps apart the users of a primitive that one of them may leave running.

        See `handshake`: its remedy needs a group that awaits all that it starts.
        """
        started = {step: step.started for step in self.steps}
        users = Counter(cell for cells in started.values() for cell in cells)
        unreleased = {
            cell
            for step, cells in started.items()
            for cell in cells
            if users[cell] > 1 and not (step.timing and step.timing.awaits_all)
        }
        for step, cells in started.items():
            step.effects.barrier |= not unreleased.isdisjoint(cells)
