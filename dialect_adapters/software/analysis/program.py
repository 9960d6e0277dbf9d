"""The analyses of a function together, and those of the functions that it calls."""

from collections import Counter
from functools import cached_property

from dialect_adapters.software.analysis.bodies import all_steps, find_bodies
from dialect_adapters.software.analysis.calls import Program
from dialect_adapters.software.analysis.domains import Domains
from dialect_adapters.software.analysis.effects import Effect, Effects
from dialect_adapters.software.analysis.memories import Memories, Memory
from dialect_adapters.software.analysis.widths import Widths
from dialect_adapters.software.directives.reading import unit_limits
from dialect_adapters.software.ir.program import Function, Op
from gaus_pass.mlir import PassContext


class Analyses:
    """What is known of one function. `Analyses.of` finds it once in a pass."""

    def __init__(self, function: Function, program: Program, context: PassContext) -> None:
        self.function, self.program = function, program
        self.is_dataflow = program.is_dataflow(function)
        self.limits = unit_limits(function)
        #: The library, with the multiplexers that those limits call for.
        self.library = context.shared(
            (Analyses, *self.limits), lambda: program.library.sharing(self.limits)
        )
        find_bodies(function, program.is_one_pipeline)
        program.renew_calls(function)  # The second block of a pipelined while loop is now a copy.
        self.steps = list(all_steps(function.bodies))
        #: For each call that takes its callee's cycles, the analyses of that function.
        self.callees = {
            step: Analyses.of(program.followed[step], program, context)
            for step in self.steps
            if step in program.followed
        }
        self.domains = Domains()
        for loop in (each for each in self.steps if each.iterates):
            self.domains.iterations(loop)  # This defines the induction variable before it is read.
        used = (m for each in self.callees.values() for m in each.memories.named.values())
        self.memories: Memories = Memories(function, program, (m for m in used if m.symbol))
        inner = {step: each.effects for step, each in self.callees.items()}
        self.effects: Effects = Effects(function, self.domains, self.memories, inner)
        for step, _ in program.calls[function]:
            step.is_long_call = step in self.callees and not self._is_straight(step)

    @staticmethod
    def of(function: Function, program: Program, context: PassContext) -> "Analyses":
        return context.shared((Analyses, function), lambda: Analyses(function, program, context))

    @cached_property
    def widths(self) -> Widths:
        return Widths(self.function, self.function not in self.program.called)

    @property
    def effect(self) -> Effect:
        return self.effects.of(self.function)

    def passed(self, call: Op) -> list[tuple[Memory, Memory]]:
        """Each memory that the callee uses, with each of this function's that it may be."""
        used = self.callees[call].effect.memories
        return [(inner, outer) for inner in used for outer in self.effects.passed(call, inner)]

    def _is_straight(self, call: Op) -> bool:
        """Whether the callee's accesses can be scheduled one by one among the caller's."""
        callee, library = self.callees[call], self.program.library
        if self.is_dataflow and call.home.parent is None:
            return False
        if any(step.is_long_call for step in callee.callees):
            return False
        # A memory that is passed twice may not have the ports for what the callee does at once.
        passed = self.passed(call)
        hosts = {(callee.memories.host(one), self.memories.host(other)) for one, other in passed}
        for memory, count in Counter(outer for _, outer in hosts).items():
            if count > min(filter(None, memory.ports(library)), default=count):
                return False
        return self.program.is_straight(callee.function) and all(
            not inner.directives.partitions and outer.serves(inner, library)
            for inner, outer in passed
        )
