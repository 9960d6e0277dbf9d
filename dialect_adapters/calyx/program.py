"""The control of each component, with the effects and the timing of each step."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cache

from dialect_adapters.calyx import effects
from dialect_adapters.calyx.effects import CellEffects
from dialect_adapters.calyx.netlist import Cell, Netlist, aliased_cells, instances
from dialect_adapters.calyx.timing import STATIC, GroupTiming, Path, declared_latency
from gaus_pass.mlir import PassContext, ir
from gaus_pass.mlir.bindings import Operation

PARALLEL = ("calyx.par", "calyx.static_par")
_COMPOUND = (
    *PARALLEL,
    *("calyx.control", "calyx.seq", "calyx.if", "calyx.while", "calyx.repeat"),
    *("calyx.static_seq", "calyx.static_if", "calyx.static_repeat"),
)
_ON_A_GO_PORT = (*STATIC, "interval", "calyx.interval")


@dataclass(eq=False)
class ControlStep:
    """A control op. An invoke has a `callee`, an enable a `group`, a dynamic one a `timing`."""

    op: Operation
    effects: CellEffects
    children: list["ControlStep"] = field(default_factory=list)
    callee: Cell | None = None
    group: Operation | None = None
    timing: GroupTiming | None = None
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


class ControlProgram:
    """`steps` lists the control ops of a component, each after those inside it."""

    def __init__(self, netlist: Netlist, context: PassContext, *, is_static: bool) -> None:
        self.netlist = netlist
        self._effects_of = cache(lambda group: effects.of_group(group, netlist))
        self._timing_of = cache(lambda group: GroupTiming(group, netlist, context))
        steps: dict[Operation, ControlStep] = {}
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

    def _step(self, op: Operation, children: list[ControlStep]) -> ControlStep:
        """`op` with its own effects, without those of `children`."""
        step = ControlStep(op, CellEffects(), children)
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
            step.frozen = _is_static(op)
        else:
            step.effects.barrier = step.frozen = True
        return step

    def _summarize(self, step: ControlStep) -> None:
        """Adds the effects of the children, and freezes arms that may talk to each other."""
        inner = CellEffects()
        for position, child in enumerate(step.children):
            if step.op.name in PARALLEL and position and inner.conflicts_with(child.effects):
                step.frozen = True
            inner.include(child.effects)
        step.effects.include(inner)
        if step.op.name == "calyx.while":
            step.effects.wait()

    def _pin_unreleased(self) -> None:
        """Keeps apart the users of a primitive that one of them may leave running.

        `release_primitives` needs a group that awaits all that it starts.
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


class Components:
    """Who invokes whom, and whose timing others rely on. `around` reads a module only once."""

    def __init__(self, module: Operation, context: PassContext) -> None:
        self._context = context
        found = ir.outermost(module, lambda op: op.name == "calyx.component")
        self._by_name = {ir.string(op, "sym_name"): op for op in found}
        self._aliased = aliased_cells(module)
        self._static = self._relied_on()

    @staticmethod
    def around(component: Operation, context: PassContext) -> "Components":
        module = next(ir.ancestors(component), component)
        return context.shared((Components, module), lambda: Components(module, context))

    def program(self, component: Operation) -> ControlProgram:
        """The control of `component` as it is now."""
        name = ir.string(component, "sym_name") or ""
        netlist = Netlist(component, self._aliased.get(name, ()))
        if self.has_unseen_callers(component):  # They may pass one cell for any two.
            netlist = Netlist(component, netlist.cells)
        is_static = name in self._static or component_latency(component) is not None
        return ControlProgram(netlist, self._context, is_static=is_static)

    def has_unseen_callers(self, component: Operation) -> bool:
        return not (self._context.sees_whole_module or "toplevel" in component.attributes)

    def instantiated_by(self, cell: Cell | None) -> Operation | None:
        if cell is None or cell.op is None or cell.op.name != "calyx.instance":
            return None
        return self._by_name.get(ir.string(cell.op, "componentName"))

    def _relied_on(self) -> set[str | None]:
        """The components that take a stated time at some instance, or as part of such a one."""
        static: set[str | None] = set()
        callees: dict[str | None, list[str | None]] = {}
        for name, component in self._by_name.items():
            ops = ir.walk(component)
            of = instances(ops)
            callees[name] = list(of.values())
            static.update(instances(filter(_is_static, ops)).values())
            for invoke in (op for op in ops if op.name == "calyx.invoke"):
                if any(map(_is_static, (invoke, *ir.ancestors(invoke)))):
                    static.add(of.get(ir.string(invoke, "callee")))
            if _go_port_latency(component) is not None or _is_static(component):
                static.add(name)
        pending = list(static)
        for name in pending:
            pending += (callee for callee in callees.get(name, ()) if callee not in static)
            static.update(callees.get(name, ()))
        return static


def component_latency(component: Operation) -> int | None:
    """The latency that a component states, on itself or on its go port."""
    return declared_latency(component) or _go_port_latency(component)


def _go_port_latency(component: Operation) -> int | None:
    for role in ir.attribute(component, "portAttributes") or ():
        for name in _ON_A_GO_PORT if "go" in role else ():
            stated = getattr(role[name], "value", None) if name in role else None
            if type(stated) is int and stated > 0:
                return stated
    return None


def _is_static(op: Operation) -> bool:
    return any(name in op.attributes for name in STATIC)
