"""The cells, groups and standing wires of a component, and which cells may be one and the same."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from gaus_pass.mlir import IRError, ir
from gaus_pass.mlir.bindings import Operation, Value

GROUPS = ("calyx.group", "calyx.comb_group", "calyx.static_group")
#: The location that stands for the world beyond the component's ports.
OUTSIDE = 0
#: The location of all reference cells, where a caller may pass one cell for two of them.
ALIASED = 1


class Primitive(NamedTuple):
    """A clocked cell that acts while its go port is high. Ports are result numbers; done is last.

    `controls` are the ports that can change its state. Cells of one `pace` take equally long in
    every backend. Without one, the time depends on the data.
    """

    go: int
    controls: tuple[int, ...]
    latency: int | None = None
    pace: str | None = None


_VARIABLE = Primitive(2, (0, 1, 2))

# The latencies are those of Calyx's standard library.
PRIMITIVES = {
    "calyx.register": Primitive(1, (1, 2, 3), 1, "storage"),
    "calyx.memory": Primitive(-4, (-4, -3), 1, "storage"),
    "calyx.seq_mem": Primitive(-5, (-7, -6, -5, -4), 1, "storage"),
    "calyx.std_mult_pipe": Primitive(2, (0, 1, 2), 3, "multiplier"),
    **{f"calyx.std_{name}_pipe": _VARIABLE for name in ("divs", "divu", "rems", "remu")},
    **{
        f"calyx.ieee754.{name}": _VARIABLE
        for name in ("add", "mul", "divSqrt", "compare", "fpToInt", "intToFp")
    },
}

COMBINATIONAL = frozenset(
    f"calyx.std_{name}"
    for names in (
        ("add", "sub", "and", "or", "xor", "not", "lsh", "rsh", "srsh", "shru"),
        ("eq", "neq", "lt", "le", "gt", "ge", "seq", "sneq", "slt", "sle", "sgt", "sge"),
        ("mux", "pad", "slice", "signext", "wire"),
    )
    for name in names
)

_CONSTANTS = frozenset(
    ("hw.constant", "arith.constant", "calyx.constant", "calyx.undef", "calyx.undefined")
)


def is_logic(name: str) -> bool:
    """Whether an op of this name is a plain function of its operands, as in a guard."""
    return name in _CONSTANTS or name == "calyx.cycle" or name.startswith("comb.")


@dataclass(eq=False)
class Cell:
    """A cell, or with no `op` a port of the component. Two in one `location` share their state."""

    op: Operation | None
    name: str
    location: int
    ports: list[Value]
    primitive: Primitive | None = None
    combinational: bool = False
    #: What the standing wires into it read.
    feeds: list[Value] = field(default_factory=list)
    #: Standing wires can change its state, so it acts outside the control program.
    free_running: bool = False


def assignments(op: Operation) -> list[Operation]:
    """The assignments in `op`, whose operands are destination, source and any guard."""
    return [inner for inner in ir.children(op) if inner.name == "calyx.assign"]


class Netlist:
    """A component without its control. `aliased` names the cells that may be one and the same.

    Standing wires are the continuous assignments, and those of combinational groups, which hold
    for as long as their `if` or `while` runs.
    """

    def __init__(self, component: Operation, aliased: Collection[str] = ()) -> None:
        self.component = component
        self.wires = _only(component, "calyx.wires")
        self.control = _only(component, "calyx.control")
        self.groups = {
            ir.string(op, "sym_name"): op for op in ir.children(self.wires) if op.name in GROUPS
        }
        self.cells: dict[str, Cell] = {}
        self.cell_of: dict[Value, Cell] = {}
        self._clocks: set[Value] = set()
        self._done: list[Value] = []
        self._add_ports()
        foreign = self._add_cells(aliased)
        self._add_standing_wires()
        cells = dict.fromkeys(self.cell_of.values())
        #: The cells that the component's ports show.
        self.visible = self.cells_behind(v for cell in cells if not cell.op for v in cell.ports)
        #: The cells that something outside the control program may react to at any time.
        self.watched = self.cells_behind(
            [
                *self._done,
                *(port for cell in cells if cell.free_running for port in cell.ports),
                *(value for op in foreign for inner in ir.walk(op) for value in inner.operands),
            ]
        )

    def group_of(self, op: Operation) -> Operation:
        """The group that an enable, `if` or `while` names."""
        name = ir.string(op, "groupName")
        if name not in self.groups:
            raise IRError(op, f"this component has no group '{name}'")
        return self.groups[name]

    def behind(self, values: Iterable[Value]) -> set[Value]:
        """`values`, and all that reaches them through logic and standing wires."""
        found: set[Value] = set()
        pending = list(values)
        while pending:
            value = pending.pop()
            if value in found or value in self._clocks:
                continue
            found.add(value)
            if cell := self.cell_of.get(value):
                pending += cell.feeds
            elif (op := ir.defining_op(value)) is not None:
                pending += op.operands
        return found

    def cells_behind(self, values: Iterable[Value]) -> set[Cell]:
        """The cells of the values `behind` these."""
        return {self.cell_of[value] for value in self.behind(values) if value in self.cell_of}

    def _add_ports(self) -> None:
        roles = ir.attribute(self.component, "portAttributes") or ()
        for port in ir.blocks(self.component)[0].arguments:
            self.cell_of[port] = Cell(None, "", OUTSIDE, [port])
        for port, role in zip(list(self.cell_of), roles, strict=False):
            if "clk" in role or "reset" in role:
                self._clocks.add(port)
            if "done" in role:
                self._done.append(port)

    def _add_cells(self, aliased: Collection[str]) -> list[Operation]:
        """Adds the cells, and returns the ops of other dialects, whose behaviour is unknown."""
        foreign = []
        structure = ("calyx.wires", "calyx.control", "calyx.assign", *GROUPS)
        ops = ir.children(self.component) + ir.children(self.wires)
        for location, op in enumerate(ops, ALIASED + 1):
            kind = op.name
            if kind in structure or is_logic(kind):
                continue
            name = ir.string(op, "sym_name") or kind
            cell = Cell(op, name, ALIASED if name in aliased else location, list(op.results))
            cell.primitive, cell.combinational = PRIMITIVES.get(kind), kind in COMBINATIONAL
            if cell.primitive and len(cell.ports) <= len(cell.primitive.controls) + 2:
                raise IRError(op, f"'{kind}' has too few ports")
            if kind.startswith("calyx."):
                self.cells[name] = cell
            else:
                cell.free_running = True
                foreign.append(op)
            self.cell_of.update(dict.fromkeys(cell.ports, cell))
        return foreign

    def _add_standing_wires(self) -> None:
        conditions = [group for group in self.groups.values() if group.name == "calyx.comb_group"]
        for holder in (self.wires, *conditions):
            for assignment in assignments(holder):
                port, *sources = assignment.operands
                cell = self.cell_of.get(port)
                if cell is None or self._clocks.issuperset(sources):
                    continue
                cell.feeds += sources
                if cell.primitive:
                    controls = [cell.ports[number] for number in cell.primitive.controls]
                    cell.free_running |= port in controls
                elif cell.op and not cell.combinational:
                    cell.free_running = True


def _only(component: Operation, name: str) -> Operation:
    found = [op for op in ir.children(component) if op.name == name]
    if len(found) != 1:
        raise IRError(component, f"a component needs one '{name}', not {len(found)}")
    return found[0]


def bindings_of(invoke: Operation) -> dict[str, str]:
    """The caller's cell for each reference cell of the callee."""
    entries = ir.attribute(invoke, "refCellsMap") or ()
    try:
        pairs = (entry[index] for entry in entries for index in range(len(entry)))
        return {pair.name: pair.attr.value for pair in pairs}
    except (AttributeError, TypeError, RuntimeError, UnicodeDecodeError):
        raise IRError(invoke, "'refCellsMap' must map names to cells") from None


def instances(ops: Iterable[Operation]) -> dict[str | None, str | None]:
    """The component of each instance among `ops`, by their names."""
    found = (op for op in ops if op.name == "calyx.instance")
    return {ir.string(op, "sym_name"): ir.string(op, "componentName") for op in found}


def aliased_cells(module: Operation) -> dict[str, set[str]]:
    """For each component of `module`, the names of its cells that may alias one another."""
    calls = []
    for component in ir.outermost(module, lambda op: op.name == "calyx.component"):
        ops = ir.walk(component)
        component_of = instances(ops)
        caller = ir.string(component, "sym_name") or ""
        calls += [
            (caller, component_of.get(ir.string(op, "callee")) or "", bindings_of(op))
            for op in ops
            if op.name == "calyx.invoke"
        ]
    aliased: dict[str, set[str]] = defaultdict(set)
    changed = True
    while changed:
        changed = False
        for caller, callee, bindings in calls:
            passed_as = defaultdict(set)
            for reference, cell in bindings.items():
                passed_as[None if cell in aliased[caller] else cell].add(reference)
            for references in passed_as.values():
                if len(references) > 1 and not references <= aliased[callee]:
                    aliased[callee] |= references
                    changed = True
    return aliased
