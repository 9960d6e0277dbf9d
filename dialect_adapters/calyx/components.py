"""The components of a module together: who invokes whom, and whose timing others rely on."""

from dialect_adapters.calyx.netlist import Cell, Netlist
from dialect_adapters.calyx.program import Program
from dialect_adapters.calyx.references import aliased_cells
from dialect_adapters.calyx.timing import STATIC, declared_latency
from gaus_pass.mlir import PassContext, ir
from gaus_pass.mlir.bindings import Operation

_ON_A_GO_PORT = (*STATIC, "interval", "calyx.interval")


class Components:
    """`Components.around` reads a module once in a run of a pass."""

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

    def program(self, component: Operation) -> Program:
        """The control of `component` as it is now."""
        name = ir.string(component, "sym_name") or ""
        netlist = Netlist(component, self._aliased.get(name, ()))
        if self.has_unseen_callers(component):  # They may pass one cell for any two.
            netlist = Netlist(component, netlist.cells)
        is_static = name in self._static or component_latency(component) is not None
        return Program(netlist, self._context, is_static=is_static)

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
            instances = [op for op in ops if op.name == "calyx.instance"]
            of = {ir.string(op, "sym_name"): ir.string(op, "componentName") for op in instances}
            callees[name] = list(of.values())
            static.update(ir.string(op, "componentName") for op in instances if _is_static(op))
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
