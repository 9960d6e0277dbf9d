"""The functions of a module together: who calls whom, and which calls a schedule follows."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property

from dialect_adapters.software.analysis.aliases import find_aliases, global_name
from dialect_adapters.software.analysis.ranges import whole
from dialect_adapters.software.analysis.streams import find_streams
from dialect_adapters.software.directives.memories import PARTITION
from dialect_adapters.software.directives.spellings import FRONTEND_MARKS, Frontend
from dialect_adapters.software.ir.operations import BRANCHES, COMPOUNDS, Kind
from dialect_adapters.software.ir.program import Block, Function, Op, Value, walk
from dialect_adapters.software.ir.reading import Reader
from dialect_adapters.software.ir.records import follow_records
from dialect_adapters.software.ir.signedness import follow_unsigned_marks
from dialect_adapters.software.ir.types import INDEX, ShapedType
from gaus_pass.mlir import PassContext, bindings, ir
from gaus_pass.mlir.bindings import Operation

# Reading a callee from its caller takes stack, so a longer chain of calls is not followed.
MAX_CALL_DEPTH = 32
# A caller's problem gets an operation for each access of a straight callee, and of its callees.
MAX_STRAIGHT_OPS = 2_000


class Program:
    """`symbols` has all named ops of the module, and `functions` those with a body, by name."""

    def __init__(
        self,
        functions: Mapping[str, Function],
        symbols: Mapping[str, Operation],
        context: PassContext,
    ) -> None:
        self.functions, self.symbols, self.library = functions, symbols, context.library
        self._context = context
        self.calls = {
            function: [(op, callee) for op in walk([function]) if (callee := self.callee(op))]
            for function in functions.values()
        }
        self.called = {callee for calls in self.calls.values() for _, callee in calls}
        #: The value of the kernel IR for each one of MLIR, if the functions were read from that.
        self.values: Mapping[bindings.Value, Value] = {}
        #: The callee of each call that takes that function's cycles and has its effects.
        self.followed: dict[Op, Function] = {}
        #: The longest chain of calls from each function that cannot recurse.
        self.heights: dict[Function, int] = {}
        self._straight: dict[Function, int] = {}
        #: The bodies whose pipelining made tasks deadlock.
        self.in_order: set[Block] = set()

    @staticmethod
    def around(function: Operation, context: PassContext) -> "Program":
        """That of the module in which a function lies. It is read once in a pass."""
        module = next(ir.ancestors(function), function)
        siblings = [function] if module is function else None
        return context.shared(
            (Program, module), lambda: _read(siblings or ir.children(module), context)
        )

    @cached_property
    def frontend(self) -> Frontend:
        marks = FRONTEND_MARKS.items()
        found = (kind for op in self.symbols.values() for m, kind in marks if m in op.attributes)
        return next(found, "")

    @cached_property
    def built_in(self) -> set[Function]:
        """The functions that are called, and whose every call takes their cycles."""
        calls = (call for calls in self.calls.values() for call in calls)
        return self.called - {callee for op, callee in calls if op not in self.followed}

    def callee(self, op: Op) -> Function | None:
        """The function that `op` calls, if it is a call and that function has a body."""
        return self.functions.get(op.callee or "") if op.definition.kind is Kind.CALL else None

    def is_straight(self, function: Function) -> bool:
        """Whether it has no loop, no wait and no memory of its own, so that calls can overlap."""
        return function in self._straight

    def is_dataflow(self, function: Function) -> bool:
        """Whether its tasks run side by side: as asked, or because streams join its calls."""
        if "dataflow" in function.directives.spellings or len(function.blocks) != 1:
            return function.directives.dataflow and len(function.blocks) == 1
        calls = (op for op in function.body.ops if self.callee(op))
        local = [v for op in calls for v in set(op.operands) if v.stream and v.producer]
        roots = [v.producer.operands[0] if v.producer.kind is Kind.VIEW else v for v in local]  # type: ignore[union-attr]
        return len(roots) > len(set(roots))

    def is_one_pipeline(self, loop: Op) -> bool:
        """Whether the two blocks of a while loop are pipelined as one body."""

        def has_banks(function: Function) -> bool:
            for op in (each for each in walk([function]) if each.kind is Kind.GLOBAL):
                holders = op, self.symbols.get(global_name(op)[1:], op)
                is_divided = any(PARTITION in each.attributes for each in holders)
                if is_divided or ShapedType.of(op.result.type).layout:
                    return True
            return any(has_banks(callee) for _, callee in self.calls[function])

        def may_overlap(op: Op) -> bool:
            if callee := self.followed.get(op):
                is_given = any(v.is_memref for v in op.operands)
                return self.is_straight(callee) and not is_given and not has_banks(callee)
            return op is loop or op.kind not in COMPOUNDS

        context, stated = self._context, loop.directives
        is_offered = stated.pipeline is None and not context.reads_schedules
        is_wanted = stated.asks_for_pipeline or (is_offered and context.options_at(loop).dynamic)
        return is_wanted and all(map(may_overlap, walk([loop])))

    def follow_calls(self, kernels: Collection[Operation]) -> None:
        """From the leaves. A function that may recurse is never reached, so it is not followed."""
        callers = defaultdict(list)
        waiting = {function: len(calls) for function, calls in self.calls.items()}
        for function, calls in self.calls.items():
            for _, callee in calls:
                callers[callee].append(function)
        height = self.heights
        ready = [function for function, count in waiting.items() if not count]

        def follow(function: Function) -> None:
            for call, callee in self.calls[function]:
                is_read = height.get(callee, MAX_CALL_DEPTH) < MAX_CALL_DEPTH
                is_read &= callee.operation in kernels and len(callee.blocks) == 1
                if is_read and call.kind is Kind.CALL and not self.has_latency(call):
                    self.followed[call] = callee

        for function in ready:
            height[function] = 1 + max((height[c] for _, c in self.calls[function]), default=0)
            follow(function)
            if callers[function] and (size := self._straight_size(function)) is not None:
                self._straight[function] = size
            for caller in callers[function]:
                waiting[caller] -= 1
                ready += [] if waiting[caller] else [caller]
        for function in (each for each in self.calls if each not in height):
            follow(function)

    def renew_calls(self, function: Function) -> None:
        """Notes which of its calls have been replaced by copies."""
        found = (op for op in walk([function]) if self.callee(op))
        calls = self.calls[function]
        for position, ((old, callee), new) in enumerate(zip(list(calls), found, strict=True)):
            calls[position] = new, callee
            if old in self.followed:
                self.followed[new] = self.followed.pop(old)

    def has_latency(self, op: Op) -> bool:
        """Whether a library or the op's own attributes say how long it takes."""
        return self.library.has_latency(op, op.type_name)

    def _straight_size(self, function: Function) -> int | None:
        size = 0
        for op in walk(op for block in function.blocks for op in block.ops):
            size += 1
            if callee := self.followed.get(op):
                if callee not in self._straight:
                    return None
                size += self._straight[callee]
            elif (
                op.kind is Kind.ALLOCATE
                or (len(op.regions) and op.kind not in BRANCHES)
                or (op.definition.waits and not self.has_latency(op))
            ):
                return None
        return size if size < MAX_STRAIGHT_OPS and not self.is_dataflow(function) else None


def limit_to_ports(function: Function, index_bits: int) -> None:
    """An index that comes from outside has only the bits of its port."""
    arguments = set(function.body.arguments)
    loads = (op for op in walk([function]) if op.kind in (Kind.LOAD, Kind.STREAM))
    for value in (*arguments, *(v for op in loads if op.memref in arguments for v in op.results)):
        if value.type == INDEX:
            value.interval = whole(min(index_bits, value.width or 0))


def _read(siblings: Sequence[Operation], context: PassContext) -> Program:
    symbols = {
        ir.string(op, "sym_name") or "": op for op in siblings if "sym_name" in op.attributes
    }
    reader = Reader(context.library)
    defined = {n: op for n, op in symbols.items() if op.name == "func.func" and ir.blocks(op)}
    functions = {name: reader.function(op) for name, op in defined.items()}
    program = Program(functions, symbols, context)
    program.values = reader.values
    find_streams(functions.values(), (call for calls in program.calls.values() for call in calls))
    find_aliases(program.calls)
    for function in functions.values():
        follow_unsigned_marks(function)
        if function not in program.called:
            limit_to_ports(function, context.library.index_bits)
        if context.reads_schedules:
            follow_records(function)
    program.follow_calls(context.kernels)
    return program
