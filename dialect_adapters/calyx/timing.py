"""Infers when a group is done, by following its done signal back through the cells it starts."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from typing import NamedTuple

from dialect_adapters.calyx.netlist import Cell, Netlist, assignments
from gaus_pass.mlir import IRError, PassContext, ir
from gaus_pass.mlir.bindings import Operation, Value
from gaus_pass.model.problem import MAX_CYCLES

MAX_WAITS = 64
STATIC = ("static", "calyx.static")


class Wait(NamedTuple):
    """One wait on the way to a signal. Equal ones take equally long.

    `cause` is the pace of a primitive, or a `Cell` whose time varies, or the set of signals
    that are not understood.
    """

    cause: Hashable
    latency: int | None = None


Path = tuple[Wait, ...]


class GroupTiming:
    """How a `calyx.group` runs. `path` leads to its done signal, the conjunction of `done`."""

    def __init__(self, group: Operation, netlist: Netlist, context: PassContext) -> None:
        self._netlist, self._context = netlist, context
        #: The primitives that it starts, each with the assignments to its go port.
        self.starts: dict[Cell, list[Operation]] = defaultdict(list)
        for assignment in assignments(group):
            port, source, *_ = assignment.operands
            cell = netlist.cell_of.get(port)
            is_go = cell and cell.primitive and port == cell.ports[cell.primitive.go]
            if cell and is_go and _constant(source) is not False:
                self.starts[cell].append(assignment)
        ends = [op for op in ir.children(group) if op.name == "calyx.group_done"]
        self.done = _conjuncts(value for op in ends for value in op.operands)
        self._finishes: dict[Cell, Path] = {}
        self.path = self._rise(self.done, 0)

    @property
    def awaits_all(self) -> bool:
        """Whether every primitive that it starts is done by the time that it is."""
        paths = (self._finish(cell, 0) for cell in self.starts)
        return all(path == self.path[: len(path)] for path in paths)

    @property
    def holds(self) -> list[Cell]:
        """The primitives whose go port may still be high in the cycle in which it is done."""
        return [
            cell
            for cell, drivers in self.starts.items()
            if not all(
                any(_negated(signal) in set(self.done) for signal in _conjuncts(_sources(driver)))
                for driver in drivers
            )
        ]

    @property
    def is_fixed(self) -> bool:
        """Whether it ends in the same cycle as any other group with this `path`."""
        return bool(self.path) and all(isinstance(wait.cause, str) for wait in self.path)

    @property
    def waits_on_signal(self) -> bool:
        """Whether anything but its own primitives decides when it ends."""
        return any(isinstance(wait.cause, frozenset) for wait in self.path)

    def _rise(self, signals: list[Value], depth: int) -> Path:
        """When all of `signals` first hold together."""
        paths = set()
        for signal in signals:
            cell = self._netlist.cell_of.get(signal)
            if cell not in self.starts or signal != cell.ports[-1] or depth > MAX_WAITS:
                return (Wait(frozenset(signals)),)
            paths.add(self._finish(cell, depth + 1))
        if len(paths) > 1:
            return (Wait(frozenset(signals)),)
        return paths.pop() if paths else ()

    def _finish(self, cell: Cell, depth: int) -> Path:
        if cell not in self._finishes:
            # This stands if go has several drivers, or if cells start each other in a circle.
            self._finishes[cell] = (Wait(frozenset(cell.ports)),)
            if len(self.starts[cell]) == 1 and not cell.free_running:
                sources = _sources(self.starts[cell][0])
                # A go that is held "until done" rises no later for it.
                ends = {cell.ports[-1], *self.done}
                go = [signal for signal in _conjuncts(sources) if _negated(signal) not in ends]
                self._finishes[cell] = (*self._rise(go, depth), self._wait(cell))
        return self._finishes[cell]

    def _wait(self, cell: Cell) -> Wait:
        assert cell.op is not None and cell.primitive is not None
        latency = declared_latency(cell.op)
        if latency is None:
            data = max((port.type for port in cell.ports), key=self._context.library.bits)
            operator = self._context.library.describe(cell.op.name, str(data))
            latency = max(operator.latency, 1) if operator else cell.primitive.latency
        return Wait(cell.primitive.pace or cell, latency)


def declared_latency(op: Operation) -> int | None:
    """The latency that `op` states, in our attribute or in one of Calyx's."""
    own = ("latency",) if op.name == "calyx.static_group" else ()
    for name in ("gaus.latency", *own, *STATIC):
        latency = ir.integer(op, name)
        if latency is not None:
            if not 1 <= latency <= MAX_CYCLES:
                raise IRError(op, f"'{name}' must be from 1 to {MAX_CYCLES:,} here, not {latency}")
            return latency
    return None


def _sources(assignment: Operation) -> list[Value]:
    return list(assignment.operands)[1:]


def _conjuncts(values: Iterable[Value]) -> list[Value]:
    """The signals whose conjunction is that of `values`, without the constant true."""
    found, seen, pending = [], set(), list(values)
    for value in pending:
        if value in seen or _constant(value):
            continue
        seen.add(value)
        op = ir.defining_op(value)
        if op is not None and op.name == "comb.and":
            pending += op.operands
        else:
            found.append(value)
    return found


def _negated(value: Value) -> Value | None:
    """x, if `value` is x xor true."""
    op = ir.defining_op(value)
    if op is None or op.name != "comb.xor" or len(op.operands) != 2:
        return None
    others = [operand for operand in op.operands if not _constant(operand)]
    return others[0] if len(others) == 1 else None


def _constant(value: Value) -> bool | None:
    op = ir.defining_op(value)
    if op is None or op.name != "hw.constant":
        return None
    return {"true": True, "false": False}.get(str(ir.attribute(op, "value")))
