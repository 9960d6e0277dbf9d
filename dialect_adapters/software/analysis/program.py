"""The analyses of a function together, and those of the functions that it calls."""

from collections import Counter

from dialect_adapters.software.analysis.calls import CallGraph
from dialect_adapters.software.analysis.domains import Domains
from dialect_adapters.software.analysis.effects import Effects
from dialect_adapters.software.analysis.memories import Memories, Memory
from dialect_adapters.software.analysis.structure import Function, Step
from gaus_pass.library.schema import Ports
from gaus_pass.mlir import PassContext, ir
from gaus_pass.mlir.bindings import Operation
from gaus_pass.mlir.library import Library

_OF_A_STREAM = Ports(reads=1, writes=1)


class Analyses:
    """What is known of one `func.func` with a body. `Analyses.of` finds it once in a pass."""

    def __init__(self, op: Operation, context: PassContext) -> None:
        self.calls = calls = CallGraph.around(op, context)
        self.function = Function(op, calls)
        self.is_dataflow = calls.is_dataflow(op)
        #: For each call that takes its callee's cycles, the analyses of that function.
        self.callees = {
            step: Analyses.of(callee, context)
            for step in self.function.all_steps()
            if step.name == "func.call" and (callee := calls.followed(step.op)) is not None
        }
        self.domains = Domains(self.function)
        for body in self.function.all_bodies():
            self.domains.facts(body)  # This defines the induction variable before it is read.
        used = (m for each in self.callees.values() for m in each.memories.globals.values())
        self.memories: Memories = Memories(self.function, used)
        inner = {step: each.effects for step, each in self.callees.items()}
        self.effects: Effects = Effects(self.domains, self.memories, inner)
        for step in self.callees:
            step.is_long_call = not self._is_straight(step)

    @staticmethod
    def of(op: Operation, context: PassContext) -> "Analyses":
        return context.shared((Analyses, op), lambda: Analyses(op, context))

    def callee(self, step: Step) -> Operation | None:
        """The function that `step` calls, if it is a call and that function has a body."""
        return self.calls.callee(step.op)

    def passed(self, call: Step) -> list[tuple[Memory, Memory]]:
        """Each memory that the callee uses, with each of this function's that it may be."""
        used = self.callees[call].effects.of_function().memories
        return [(inner, outer) for inner in used for outer in self.effects.passed(call, inner)]

    def _is_straight(self, call: Step) -> bool:
        """Whether the callee's accesses can be scheduled one by one among the caller's."""
        callee, library = self.callees[call], self.calls.library
        if self.is_dataflow and call.body.parent is None:
            return False
        if any(step.is_long_call for step in callee.callees):
            return False
        # A memory that is passed twice may not have the ports for what the callee does at once.
        for memory, count in Counter(outer for _, outer in self.passed(call)).items():
            if count > min(filter(None, ports_of(memory, library)), default=count):
                return False
        return self.calls.is_straight(callee.function.op) and all(
            not inner.directives.partitions and serves(outer, inner, library)
            for inner, outer in self.passed(call)
        )


def ports_of(memory: Memory, library: Library) -> Ports:
    """The three limits. An unstated kind of port is bounded by the total, or else is one."""
    stated = _OF_A_STREAM if memory.is_stream else memory.directives.ports
    total, *kinds = stated or library.ports(memory.name, ir.type_text(memory.type))
    unstated = 1 if total is None else None
    return Ports(total, *(unstated if count is None else count for count in kinds))


def serves(given: Memory, expected: Memory, library: Library) -> bool:
    """Whether `given` has the ports and the banks that a callee's schedule counts on."""

    def limits(memory: Memory) -> list[float]:
        total, reads, writes = (count or float("inf") for count in ports_of(memory, library))
        return [min(total, reads + writes), min(total, reads), min(total, writes)]

    has_banks = set(expected.directives.partitions) <= set(given.directives.partitions)
    return has_banks and all(map(float.__ge__, map(float, limits(given)), limits(expected)))
