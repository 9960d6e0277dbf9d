"""Edits the groups of a component."""

from collections.abc import Sequence
from functools import cached_property
from itertools import count

from dialect_adapters.calyx.netlist import Netlist
from gaus_pass.mlir import ir
from gaus_pass.mlir.bindings import Operation, Value, ir_of


class Editor:
    """Creates ops by name, in the component of `netlist`."""

    def __init__(self, netlist: Netlist) -> None:
        self._netlist = netlist
        self._mlir = ir_of(netlist.component)
        self._bit = self._mlir.IntegerType.get_signless(1)
        names = (f"merged_{number}" for number in count())
        self._names = (n for n in names if n not in netlist.groups and n not in netlist.cells)

    def container(self, name: str, before: Operation, **attributes: object) -> Operation:
        """A new op with one empty block."""
        op = self._create(name, before, attributes=attributes, regions=1)
        op.regions[0].blocks.append()
        return op

    def append(self, container: Operation, op: Operation) -> None:
        """Moves `op` to the end of `container`."""
        ir.blocks(container)[0].append(op)

    def merge(self, groups: Sequence[Operation], before: Operation) -> Operation:
        """Adds one group that does all that `groups` do, and an enable of it `before` an op."""
        name = next(self._names)
        merged = self.container("calyx.group", groups[0], sym_name=self._mlir.StringAttr.get(name))
        for key, value in ir.attributes(groups[0]).items():
            if all(key in each.attributes and each.attributes[key] == value for each in groups):
                merged.attributes[key] = value
        end = self._mlir.InsertionPoint(ir.blocks(merged)[0])
        done: list[Value] = []
        for group in groups:
            # Other enables may still need the group itself.
            copy = group.clone(ip=self._mlir.InsertionPoint(group)).operation
            *contents, terminator = ir.children(copy)
            done += [value for value in terminator.operands if value != self._true]
            for op in contents:
                self.append(merged, op)
            copy.erase()
        with end, groups[0].location:
            create = self._mlir.Operation.create
            all_done = create("comb.and", results=[self._bit], operands=done).result
            create("calyx.group_done", operands=[self._true, all_done])
        reference = self._mlir.FlatSymbolRefAttr.get(name)
        return self._create("calyx.enable", before, attributes={"groupName": reference})

    def hold_until(self, assignment: Operation, signal: Value) -> None:
        """Replaces `assignment` by one that holds only while `signal` is low."""
        port, source, *guards = assignment.operands
        guard = self._logic("comb.xor", assignment, signal, self._true)
        if guards:
            guard = self._logic("comb.and", assignment, guards[0], guard)
        operands, attributes = [port, source, guard], ir.attributes(assignment)
        self._create("calyx.assign", assignment, operands=operands, attributes=attributes)
        assignment.erase()

    @cached_property
    def _true(self) -> Value:
        true = self._mlir.BoolAttr.get(True)
        ops = ir.children(self._netlist.component)
        for op in ops:
            if op.name == "hw.constant" and ir.attribute(op, "value") == true:
                return op.result
        attributes = {"value": true}
        return self._create(
            "hw.constant", ops[0], results=[self._bit], attributes=attributes
        ).result

    def _logic(self, name: str, before: Operation, *operands: Value) -> Value:
        return self._create(name, before, results=[self._bit], operands=operands).result

    def _create(self, name: str, before: Operation, **parts: object) -> Operation:
        place = self._mlir.InsertionPoint(before)
        return self._mlir.Operation.create(name, loc=before.location, ip=place, **parts).operation
