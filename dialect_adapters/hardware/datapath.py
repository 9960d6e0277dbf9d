"""The problem of a graph of hardware ops, whose `registers` cost is the flip-flops built for it."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import Any, Protocol

import numpy as np

from dialect_adapters.hardware.bits import BitFlow
from dialect_adapters.hardware.ports import PortDelays
from gaus_pass.mlir import IRError, Region, ir
from gaus_pass.mlir.adapter.region import MAX_NOTES
from gaus_pass.mlir.bindings import Block, Operation, Value
from gaus_pass.mlir.library import Library, Operator, OperatorBuilder
from gaus_pass.mlir.library.ssp import OPERATOR_TYPE
from gaus_pass.model.area import with_datapath
from gaus_pass.model.errors import GausError
from gaus_pass.support.extensions import load, registered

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
    delays: PortDelays | None = None,
) -> Region:
    """The problem of `ops`, the last of which is the terminator and marks the last cycle.

    What `boundaries` yield exists from cycle 0, as `inputs` do, and what they take is held to the
    last cycle, as the terminator's operands are. Any other value costs nothing.
    """
    *logic, terminator = ops
    library = library if target_ii else library.without_sharing()
    given = [*inputs, *(result for op in boundaries for result in op.results)]
    flow = BitFlow.of(given, logic, [*boundaries, terminator], library)
    builder = _DatapathBuilder(owner, library, target_ii, flow)
    arrivals, setups = delays or ({}, {})
    for position, value in enumerate(given):
        builder.add_given(value, arrivals.get(position, 0.0))
    for op in logic:
        builder.add_logic(op)
    pieces = builder.add_pieces()
    outside = {builder.add_setup(terminator.operands[n], delay) for n, delay in setups.items()}
    sink = builder.add(terminator, latency=0, bits=0)
    for index in sorted(outside):
        builder.add_separation(index, sink, minimum=0, maximum=0)
    for index, users in pieces:
        for user in sorted({builder.index.get(op, sink) for op in users}):
            builder.add_dependence(index, user)
    for op, index in builder.index.items():
        builder.connect(op, index)
    for op in boundaries:
        builder.connect(op, sink)
    builder.end_before(sink)
    region = builder.region()
    region.shares_units = target_ii is not None  # Otherwise every stage works in every cycle.
    if region.shares_units:  # Only an op can record the register that it shares.
        problem = with_datapath(region.problem)
        assert problem.datapath is not None
        is_private = np.array([op is None for op in region.operations])
        region.problem = replace(problem, datapath=problem.datapath._replace(is_private=is_private))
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


class CoreSource(Protocol):
    """Operators that have their registers inside, which a measured library counts on."""

    def module_for(self, op: Operation, stages: int, top: Operation) -> str | None:
        """The symbol of a module with the ports clk, ce, in0, in1 and out, if there is a core."""

    def flip_flops(self, op: Operation, stages: int) -> int:
        """Those inside the core of `op`."""


def cores_of(library: Library) -> CoreSource | None:
    """The flow builds them. Without it, the registers lie behind each op, for retiming."""
    if library.is_measured and (place := registered("flow").get("cores")):
        with suppress(GausError):
            return load(place, "the cores")(library)
    return None


class _DatapathBuilder(OperatorBuilder):
    def __init__(
        self, owner: Operation, library: Library, target_ii: int | None, flow: BitFlow | None
    ) -> None:
        super().__init__(owner, library, pipelined=target_ii is not None, target_ii=target_ii)
        self.producers: dict[Value, int] = {}
        self._used: set[int] = set()
        self._flow = flow
        #: For a value whose bits are not all held equally long: its latency, and their groups.
        self._divided: dict[Value, tuple[int, Counter[frozenset[Operation]]]] = {}

    def add_given(self, value: Value, arrival: float) -> None:
        self.producers[value] = self.add_operation(
            "input", latency=0, bits=self._bits(value, 0), deadline=0, incoming_delay=arrival
        )

    def add_setup(self, value: Value, delay: float) -> int:
        index = self.add_operation(
            "logic behind an output", latency=0, bits=0, incoming_delay=delay
        )
        if value in self.producers:
            self.add_dependence(self.producers[value], index)
        return index

    def add_pieces(self) -> list[tuple[int, frozenset[Operation]]]:
        """An operation for each group of bits that the same ops use, with those ops."""
        pieces = []
        for value, (latency, groups) in self._divided.items():
            for users, bits in groups.items():
                # It stands in the op's last cycle, from whose end on its result is stored.
                index = self.add_operation("some bits", latency=min(latency, 1), bits=bits)
                gap = max(latency - 1, 0)
                self.add_separation(self.producers[value], index, minimum=gap, maximum=gap)
                self._used.add(index)
                pieces.append((index, users))
        return pieces

    def _bits(self, value: Value, latency: int) -> int:
        """Those that are held for as long as the value is. Pieces hold the others."""
        if self._flow is None:
            return self.library.bits(value.type)
        groups = self._flow.groups(value)
        whole = groups.pop(frozenset(use.owner.operation for use in value.uses), 0)
        if groups:
            self._divided[value] = latency, groups
        return whole

    def _add_narrowed(self, op: Operation) -> int:
        """A measured library gives an op the time of the logic that synthesis leaves of it."""
        flow = self._flow
        if flow is None and not self.library.is_measured:
            return self.add_op(op)
        operator, properties = self.library.operator(op), dict[str, Any]()
        is_plain = self.library.is_measured and len(op.operands) == 2
        is_plain &= "gaus.latency" not in op.attributes and OPERATOR_TYPE not in op.attributes
        if is_plain and flow and (width := flow.working_width(op)) is not None:
            narrowed = self.library.describe(op.name, f"i{width}") if width else None
            operator = narrowed or Operator()
            properties = {
                "latency": operator.latency,
                "incoming_delay": operator.delay,
                "outgoing_delay": operator.outgoing_delay,
            }
        index = self.add_op(op, bits=self._bits(op.results[0], operator.latency), **properties)
        if operator.latency > 1 and self._cores:
            # They are held for one cycle, whenever the op starts.
            bits = self._cores.flip_flops(op, operator.latency)
            inside = self.add_operation("registers inside", latency=0, bits=bits)
            self.add_separation(index, inside, minimum=0, maximum=0)
            self.add_dependence(inside, end := self.add_operation("their end", latency=0, bits=0))
            self.add_separation(inside, end, minimum=1, maximum=1)
        return index

    @cached_property
    def _cores(self) -> CoreSource | None:
        return cores_of(self.library)

    def add_logic(self, op: Operation) -> None:
        if not op.name.startswith(PLAIN_LOGIC) and (latency := own_latency(op)) is not None:
            if ir.integer(op, "gaus.latency") not in (None, latency):
                raise IRError(op, f"'gaus.latency' contradicts this op's own latency of {latency}")
            self._add_results(op, self.add_op(op, default=Operator(), latency=latency, bits=0))
        elif has_own_registers(op):
            self._add_results(op, self.add_op(op, bits=0))
        elif len(results := op.results) == 1:
            self.producers[results[0]] = self._add_narrowed(op)
        else:
            used = (result for result in results if next(iter(result.uses), None) is not None)
            bits = sum(self.library.bits(result.type) for result in used)
            self._add_results(op, self.add_op(op, bits=bits))

    def _add_results(self, op: Operation, index: int) -> None:
        """Gives each result an operation in the cycle where `op` ends, to hold it from there."""
        if (latency := own_latency(op)) is None:
            latency = self.library.operator(op).latency
        for result in op.results:
            bits = self._bits(result, 0)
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
