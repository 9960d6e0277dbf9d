"""The analyses of a function together, and the symbols through which it reaches others."""

from dialect_adapters.software.analysis.domains import Domains
from dialect_adapters.software.analysis.effects import Effects
from dialect_adapters.software.analysis.memories import Memories
from dialect_adapters.software.analysis.structure import Function, Step
from gaus_pass.mlir import PassContext, ir
from gaus_pass.mlir.bindings import Operation


class Analyses:
    """What is known of one `func.func` with a body. `Analyses.of` finds it once in a pass."""

    def __init__(self, op: Operation, context: PassContext) -> None:
        self._context = context
        self.function = Function(op)
        self.domains = Domains(self.function)
        for body in self.function.all_bodies():
            self.domains.facts(body)  # This defines the induction variable before it is read.
        self.memories = Memories(self.function, self.symbol)
        self.effects = Effects(self.domains, self.memories)

    @staticmethod
    def of(op: Operation, context: PassContext) -> "Analyses":
        return context.shared((Analyses, op), lambda: Analyses(op, context))

    def symbol(self, name: str | None) -> Operation | None:
        """The op of that name next to the function."""
        module = next(ir.ancestors(self.function.op), None)
        if module is None:
            return None
        return self._context.shared((_symbols, module), lambda: _symbols(module)).get(name)

    def callee(self, step: Step) -> Operation | None:
        """The function that `step` calls, if it is a call and that function has a body."""
        found = self.symbol(ir.string(step.op, "callee")) if step.name == "func.call" else None
        return (
            found if found is not None and found.name == "func.func" and ir.blocks(found) else None
        )


def _symbols(module: Operation) -> dict[str | None, Operation]:
    named = (op for op in ir.children(module) if "sym_name" in op.attributes)
    return {ir.string(op, "sym_name"): op for op in named}
