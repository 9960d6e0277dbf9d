"""The functions of a module together: who calls whom, and which calls a schedule follows."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from dialect_adapters.software.analysis import records
from dialect_adapters.software.analysis.kinds import (
    ALLOCATIONS,
    BRANCHES,
    COMPOUNDS,
    OF_UNKNOWN_DURATION,
    is_memref,
)
from dialect_adapters.software.analysis.streams import find_streams
from dialect_adapters.software.directives.reading import read_directives
from gaus_pass.mlir import PassContext, ir
from gaus_pass.mlir.bindings import Operation

# Reading a callee from its caller takes stack, so a longer chain of calls is not followed.
MAX_CALL_DEPTH = 32
# A caller's problem gets an operation for each access of a straight callee, and of its callees.
MAX_STRAIGHT_OPS = 2_000


class CallGraph:
    """`CallGraph.around` makes one for each module in a pass."""

    def __init__(self, siblings: Sequence[Operation], context: PassContext) -> None:
        self._context, self.library = context, context.library
        named = (op for op in siblings if "sym_name" in op.attributes)
        self.symbols = {ir.string(op, "sym_name"): op for op in named}
        functions = (op for op in siblings if op.name == "func.func" and ir.blocks(op))
        self._ops = {function: ir.walk(function)[:-1] for function in functions}
        self._calls = {
            function: [(op, callee) for op in ops if (callee := self.callee(op)) is not None]
            for function, ops in self._ops.items()
        }
        every_call = (call for calls in self._calls.values() for call in calls)
        #: The depth of each value that is a stream.
        self.streams = find_streams(self._ops, every_call, self.library)
        self._followed: dict[Operation, Operation] = {}
        self._straight: dict[Operation, int] = {}
        self._follow_from_the_leaves()

    @staticmethod
    def around(function: Operation, context: PassContext) -> "CallGraph":
        module = next(ir.ancestors(function), None)
        return context.shared(
            (CallGraph, function if module is None else module),
            lambda: CallGraph([function] if module is None else ir.children(module), context),
        )

    def callee(self, op: Operation) -> Operation | None:
        """The function that `op` calls, if it is a call and that function has a body."""
        found = self.symbols.get(ir.string(op, "callee")) if op.name == "func.call" else None
        return found if found is not None and found in self._ops else None

    def followed(self, call: Operation) -> Operation | None:
        """The callee, if the call takes that function's cycles and has its effects."""
        return self._followed.get(call)

    def is_followed(self, function: Operation) -> bool:
        """Whether it is called, and every call takes its cycles."""
        return function in self._always_followed

    @cached_property
    def _always_followed(self) -> set[Operation]:
        calls = (call for calls in self._calls.values() for call in calls)
        return set(self._followed.values()) - {f for op, f in calls if op not in self._followed}

    def is_straight(self, function: Operation) -> bool:
        """Whether it has no loop, no wait and no memory of its own, so that calls can overlap."""
        return function in self._straight

    def is_dataflow(self, function: Operation) -> bool:
        """Whether its tasks run side by side: as asked, or because streams join its calls."""
        if self._context.reads_schedules:
            return records.CONCURRENT in function.attributes
        stated = read_directives(function, "function")
        if "dataflow" in stated.spellings or len(ir.blocks(function)) != 1:
            return stated.dataflow and len(ir.blocks(function)) == 1
        calls = (op for op, _ in self._calls[function] if op.parent == function)
        passed = [v for op in calls for v in set(op.operands) if v in self.streams]
        local = [value for value in passed if ir.defining_op(value) is not None]
        return len(local) > len(set(local))

    def is_one_pipeline(self, loop: Operation) -> bool:
        """Whether the two blocks of an `scf.while` are pipelined as one body."""
        if self._context.reads_schedules:
            is_asked = "gaus.ii" in loop.attributes
        else:
            stated = read_directives(loop, "loop")
            is_asked = bool(stated.target_ii or stated.pipeline) and stated.pipeline is not False
        return is_asked and all(map(self._may_overlap, ir.walk(loop)[:-1]))

    def is_counted(self, loop: Operation) -> bool:
        """Whether a parallel loop is taken as a counted one."""
        has_record = any(name in loop.attributes for name in (records.CYCLES, "gaus.ii"))
        return not len(loop.results) and (has_record or not self._context.reads_schedules)

    def _may_overlap(self, op: Operation) -> bool:
        if (callee := self.followed(op)) is not None:
            return self.is_straight(callee) and not any(map(is_memref, op.operands))
        return op.name not in COMPOUNDS

    def _follow_from_the_leaves(self) -> None:
        """A function that may recurse is never reached, so a call to it takes an unknown time."""
        context, callers = self._context, defaultdict(list)
        waiting = {function: len(calls) for function, calls in self._calls.items()}
        for function, calls in self._calls.items():
            for _, callee in calls:
                callers[callee].append(function)
        height: dict[Operation, int] = {}
        ready = [function for function, count in waiting.items() if not count]

        def follow(function: Operation) -> None:
            if not context.reads_schedules or records.COUNTS_CALLEES in function.attributes:
                for call, callee in self._calls[function]:
                    is_read = height.get(callee, MAX_CALL_DEPTH) < MAX_CALL_DEPTH
                    is_read &= callee in context.kernels and len(ir.blocks(callee)) == 1
                    if is_read and not self.library.has_latency(call):
                        self._followed[call] = callee

        for function in ready:
            height[function] = 1 + max((height[c] for _, c in self._calls[function]), default=0)
            follow(function)
            if callers[function] and (size := self._straight_size(function)) is not None:
                self._straight[function] = size
            for caller in callers[function]:
                waiting[caller] -= 1
                ready += [] if waiting[caller] else [caller]
        for function in (each for each in self._calls if each not in height):
            follow(function)

    def _straight_size(self, function: Operation) -> int | None:
        size = len(self._ops[function])
        for op in self._ops[function]:
            if (callee := self.followed(op)) is not None:
                if callee not in self._straight:
                    return None
                size += self._straight[callee]
            elif (
                op.name in ALLOCATIONS
                or (len(op.regions) and op.name not in BRANCHES)
                or (op.name in OF_UNKNOWN_DURATION and not self.library.has_latency(op))
            ):
                return None
        return size if size <= MAX_STRAIGHT_OPS and not self.is_dataflow(function) else None
