"""What a piece of control can touch."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from dialect_adapters.calyx.netlist import OUTSIDE, Cell, Netlist, bindings_of, is_logic
from gaus_pass.mlir import IRError, ir
from gaus_pass.mlir.bindings import Operation, Value


@dataclass
class CellEffects:
    """Locations that are read and written, and combinational cells that are driven or read.

    A `barrier` keeps its order against everything.
    """

    reads: set[int] = field(default_factory=set)
    writes: set[int] = field(default_factory=set)
    drives: set[Cell] = field(default_factory=set)
    senses: set[Cell] = field(default_factory=set)
    barrier: bool = False

    def include(self, other: "CellEffects") -> None:
        """Adds the effects of `other`."""
        self.reads |= other.reads
        self.writes |= other.writes
        self.drives |= other.drives
        self.senses |= other.senses
        self.barrier |= other.barrier

    def conflicts_with(self, other: "CellEffects") -> bool:
        """Whether the two could race if they ran at once."""
        return any(
            a.barrier or a.writes & (b.reads | b.writes) or a.drives & (b.senses | b.drives)
            for a, b in ((self, other), (other, self))
        )

    def wait(self) -> None:
        """Notes a wait of unknown cause. If it is on an input, what follows must not pass it."""
        if OUTSIDE in self.reads:
            self.writes.add(OUTSIDE)


def of_group(group: Operation, netlist: Netlist) -> CellEffects:
    """The effects of a group of any kind."""
    driven, read, understood = [], [], True
    for op in ir.children(group):
        operands = list(op.operands)
        if op.name == "calyx.assign":
            driven.append(operands.pop(0))
        elif op.name != "calyx.group_done" and not is_logic(op.name):
            understood = False
        read += operands
    cells = {netlist.cell_of[port] for port in driven if port in netlist.cell_of}
    effects = of_access(cells, read, netlist)
    # A group that drives nothing is there to let time pass.
    effects.barrier |= not understood or not cells
    return effects


def invoked_cells(invoke: Operation, netlist: Netlist) -> list[Cell]:
    """The callee of `invoke`, and the cells that it passes by reference."""
    names = [ir.string(invoke, "callee") or "", *bindings_of(invoke).values()]
    for name in names:
        if name not in netlist.cells:
            raise IRError(invoke, f"this component has no cell '{name}'")
    return [netlist.cells[name] for name in names]


def of_invoke(invoke: Operation, netlist: Netlist) -> CellEffects:
    """The effects of a `calyx.invoke`, whose operands are its ports and then their sources."""
    operands = list(invoke.operands)
    ports, sources = operands[: len(operands) // 2], operands[len(operands) // 2 :]
    cells = {netlist.cell_of[port] for port in ports if port in netlist.cell_of}
    effects = of_access(cells.union(invoked_cells(invoke, netlist)), sources, netlist)
    effects.wait()
    return effects


def of_access(driven: set[Cell], read: Iterable[Value], netlist: Netlist) -> CellEffects:
    """The effects of driving some cells and reading some values.

    Driving any port of a cell with state counts as a write: a load takes the memory's one port,
    and replaces the read data that it has latched.
    """
    effects = CellEffects()
    for value in netlist.behind([*read, *(feed for cell in driven for feed in cell.feeds)]):
        cell = netlist.cell_of.get(value)
        if cell is None:
            continue
        if cell.combinational:
            effects.senses.add(cell)
        else:
            effects.reads.add(cell.location)
        sees_anothers_done = bool(cell.primitive) and value == cell.ports[-1] and cell not in driven
        effects.barrier |= cell.free_running or sees_anothers_done
    for cell in driven:
        if cell.combinational:
            effects.drives.add(cell)
        else:
            effects.writes.add(cell.location)
        if cell in netlist.visible:
            effects.writes.add(OUTSIDE)
        if cell.op is not None and _is_external(cell.op):
            # Others may look at it as soon as a port tells them to.
            effects.reads.add(OUTSIDE)
        effects.barrier |= cell in netlist.watched
    return effects


def _is_external(cell: Operation) -> bool:
    values = (ir.attribute(cell, name) for name in ("external", "calyx.external"))
    return any(value is not None and str(value) != "false" for value in values)
