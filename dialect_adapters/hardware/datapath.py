"""The problem of a graph of hardware ops, whose `registers` cost is the flip-flops built for it."""

from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter

from gaus_pass.mlir import IRError, Region, ir
from gaus_pass.mlir.adapter.region import MAX_NOTES
from gaus_pass.mlir.bindings import Block, Operation, Value
from gaus_pass.mlir.library import Library, Operator, OperatorBuilder

LATENCY = "pipeline.latency"
# The bulk of a large design. These have one result, no region and no clock.
PLAIN_LOGIC = ("comb.", "synth.")


def datapath_region(
    owner: Operation,
    library: Library,
    inputs: Sequence[Value],
    ops: Sequence[Operation],
    boundaries: Sequence[Operation] = (),
    target_ii: int | None = None,
) -> Region:
    """The problem of `ops`, the last of which is the terminator and marks the last cycle.

    What `boundaries` yield exists from cycle 0, as `inputs` do, and what they take is held to the
    last cycle, as the terminator's operands are. Any other value costs nothing.
    """
    builder = _DatapathBuilder(owner, library, target_ii)
    for value in (*inputs, *(result for op in boundaries for result in op.results)):
        builder.producers[value] = builder.add_input(value.type)
    *logic, terminator = ops
    for op in logic:
        builder.add_logic(op)
    sink = builder.add(terminator, latency=0, bits=0)
    for op, index in builder.index.items():
        builder.connect(op, index)
    for op in boundaries:
        builder.connect(op, sink)
    builder.end_before(sink)
    region = builder.region()
    region.shares_units = target_ii is not None  # Otherwise every stage works in every cycle.
    dataflow_order(region)  # Refuses a loop before any scheduler runs.
    return region


def dataflow_order(region: Region) -> list[int]:
    """The indices of `region`, each after those that it depends on."""
    source, target, *_ = region.problem.dependences
    if (source < target).all():
        return list(range(len(region.problem)))
    producers: dict[int, list[int]] = {index: [] for index in range(len(region.problem))}
    for producer, user in zip(source.tolist(), target.tolist(), strict=True):
        producers[user].append(producer)
    try:
        return list(TopologicalSorter(producers).static_order())
    except CycleError as error:
        loop = (region.operations[index] for index in sorted(set(error.args[1])))
        first, *others = (op for op in loop if op is not None)
        raise IRError(
            first,
            f"'{first.name}' depends on its own result, and a datapath must be feed-forward",
            [(op, "the loop passes through here") for op in others[:MAX_NOTES]],
        ) from None


def body_of(op: Operation) -> Block:
    """The one block of `op`. Where its dialect is not loaded, nothing else has checked for it."""
    blocks = ir.blocks(op)
    if len(blocks) != 1 or next(iter(blocks[0]), None) is None:
        raise IRError(op, f"'{op.name}' must hold one block, which ends in a terminator")
    return blocks[0]


def with_nested(op: Operation) -> Sequence[Operation]:
    """`op`, and the ops inside it."""
    return ir.walk(op) if len(op.regions) else (op,)


def has_own_registers(op: Operation) -> bool:
    """Whether `op` brings the registers behind its latency, so that none are built for it."""
    if op.name.startswith(PLAIN_LOGIC):
        return False
    return own_latency(op) is not None or any(is_clock(operand) for operand in op.operands)


def own_latency(op: Operation) -> int | None:
    """The latency that `op` itself states, if it has registers for it."""
    if op.name == LATENCY:
        return ir.integer(op, "latency")
    # The clock of these ports is that of their memory.
    return (ir.integer(op, "latency") or None) if op.name == "seq.read" else None


def is_clock(value: Value) -> bool:
    """Whether `value` is a clock."""
    return str(value.type) == "!seq.clock"


class _DatapathBuilder(OperatorBuilder):
    def __init__(self, owner: Operation, library: Library, target_ii: int | None) -> None:
        super().__init__(owner, library, pipelined=target_ii is not None, target_ii=target_ii)
        self.producers: dict[Value, int] = {}
        self._used: set[int] = set()

    def add_logic(self, op: Operation) -> None:
        if not op.name.startswith(PLAIN_LOGIC) and (latency := own_latency(op)) is not None:
            if ir.integer(op, "gaus.latency") not in (None, latency):
                raise IRError(op, f"'gaus.latency' contradicts this op's own latency of {latency}")
            self._add_results(op, self.add_op(op, default=Operator(), latency=latency, bits=0))
        elif has_own_registers(op):
            self._add_results(op, self.add_op(op, bits=0))
        elif len(results := op.results) == 1:
            self.producers[results[0]] = self.add_op(op)
        else:
            used = (result for result in results if next(iter(result.uses), None) is not None)
            bits = sum(self.library.bits(result.type) for result in used)
            self._add_results(op, self.add_op(op, bits=bits))

    def _add_results(self, op: Operation, index: int) -> None:
        """Gives each result an operation in the cycle where `op` ends, to hold it from there."""
        if (latency := own_latency(op)) is None:
            latency = self.library.operator(op).latency
        for result in op.results:
            bits = self.library.bits(result.type)
            held = self.producers[result] = self.add_operation(op.name, latency=0, bits=bits)
            self.add_dependence(index, held)
            self.add_separation(index, held, maximum=latency)
            self._used.add(index)

    def connect(self, op: Operation, index: int) -> None:
        """Makes `index` use every value that `op`, or an op inside it, takes."""
        for user in with_nested(op):
            for operand in user.operands:
                producer = self.producers.get(operand)
                if producer is not None:
                    self.add_dependence(producer, index)
                    self._used.add(producer)

    def end_before(self, sink: int) -> None:
        """Makes `sink` wait also for the operations whose results nothing uses."""
        for index in range(sink):
            if index not in self._used:
                self.add_dependence(index, sink, carries_value=False)
