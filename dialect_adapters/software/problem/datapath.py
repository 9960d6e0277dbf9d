"""Describes the hardware that `gaus-lower` builds for each operation of a body."""

import itertools
import math
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dialect_adapters.software.analysis.banks import Layout
from dialect_adapters.software.analysis.program import Analyses
from dialect_adapters.software.analysis.streams import word_type
from dialect_adapters.software.analysis.widths import SHIFTS
from dialect_adapters.software.ir.operations import ACCESSES, Kind, Opcode
from dialect_adapters.software.ir.program import Block, Op, Value
from dialect_adapters.software.ir.types import ShapedType, width_for
from dialect_adapters.software.problem.graph import BodyGraph, address_key
from dialect_adapters.software.problem.logic import Logic
from dialect_adapters.software.problem.ports import PortUse
from gaus_pass.mlir import ir
from gaus_pass.model.area import input_luts
from gaus_pass.model.problem import Bools, Datapath, Ints, Operands, Problem

_COMMUTING = (Opcode.ADDI, Opcode.MULI, Opcode.ANDI, Opcode.ORI, Opcode.XORI)
# Half of a constant's bits are 0, and the others need no gate of their own.
_CONSTANT_SHARE = 0.25
# What a port counts as. A second one that writes may turn a small memory into flip-flops.
_PORT_WORDS = {Kind.LOAD: 2, Kind.STORE: 8}
_TYPICAL_INPUTS = 8  # of a multiplexer, where the library states no delay for one


class _Operand(NamedTuple):
    source: int
    distance: int
    port: int
    luts: int


class BodyDatapath:
    """`problem` is the one that `graph` has filled."""

    def __init__(
        self, body: Block, analyses: Analyses, logic: Logic, graph: BodyGraph, problem: Problem
    ) -> None:
        self._body, self._analyses, self._logic = body, analyses, logic
        self._graph, self._problem = graph, problem
        self._kinds = defaultdict[Hashable, int](itertools.count().__next__)
        self._still = defaultdict[Hashable, int](itertools.count(-1, -1).__next__)
        self._operands: list[tuple[int, ...]] = []
        self._logic_seen: set[Hashable] = set()
        self._per_bit = logic.library.area("arith.select", "i32").get("lut", 32) / 32
        self._is_slow = 2 * problem.incoming_delay > (logic.cycle_time or np.inf)

    def described(self, ports: PortUse, sink: int | None) -> Problem:
        problem, count = self._problem, len(self._problem)
        luts, kind, may_share = np.zeros(count, np.int64), np.full(count, -1), np.zeros(count, bool)
        tied = {
            index
            for group in (*ports.bundles, *ports.exclusive, ports.borrowers)
            for index in group
        }
        for index, step in enumerate(self._body.steps):
            is_access = step.kind in (Kind.LOAD, Kind.STORE)
            is_plain = ports.banks.get(index) == 1 if is_access else step.kind is Kind.COMPUTE
            luts[index] = self._luts(step) if step.kind is Kind.COMPUTE else 0
            if is_plain and index not in tied:
                if is_access:
                    word = self._logic.library.bits(word_type(step))
                    luts[index] = word * _PORT_WORDS[step.kind]
                kind[index] = self._kind(step, index, int(luts[index]))
            may_share[index] = len(step.results) == 1 and (is_access or step.kind is Kind.COMPUTE)
        width, is_kept, stays = self._widths(), self._kept(), np.zeros(count, bool)
        # A pipelined function takes its arguments into registers, until its next call.
        stays[list(self._graph.added_inputs.values())] = self._body.parent is None
        library = self._logic.library
        delay = library.multiplexer_delay * library.scale or self._logic.choice(_TYPICAL_INPUTS)
        datapath = Datapath(
            width=width,
            luts=luts,
            kind=kind,
            is_private=~may_share | is_kept | bool(self._graph.waits),
            is_kept=is_kept,
            ready=self._ready(),
            reads_late=(np.arange(count) == sink) & self._ends_in_logic(),
            stays=stays,
            is_slow=self._is_slow,
            multiplexer_luts=input_luts(width, self._per_bit),
            multiplexer_delay=np.full(count, delay),
        )
        return replace(problem, datapath=datapath, operands=self._all_operands())

    def _widths(self) -> Ints:
        """A loop keeps its own results, and a caller holds the arguments of a plain function."""
        width, graph = self._problem.bits.copy(), self._graph
        for index, step in enumerate(self._body.steps):
            if width[index] and "gaus.bits" not in step.attributes:
                width[index] = 0 if step.is_compound else sum(map(self._width, step.results))
        for key, index in graph.control.items():
            width[index] = self._width(key) if isinstance(key, Value) else width[index]
        is_held = self._body.parent is None and not self._problem.pipelined
        for (value, _), index in graph.added_inputs.items():
            width[index] = 0 if is_held else self._width(value)
        return width

    def _ready(self) -> Ints:
        """A stream gives its word at once, and a memory in the next cycle or the one after."""
        ready = self._problem.latency.copy()
        for index, step in enumerate(self._body.steps):
            if step.kind in ACCESSES:
                memories = self._analyses.memories.behind(step.memref)
                most = max(each.directives.latency for each in memories) + self._logic.times_control
                ready[index] = 0 if any(e.stream for e in memories) else min(ready[index], most)
        return ready

    def _ends_in_logic(self) -> bool:
        """A pipelined function gives its results in the cycle after that of their last logic."""
        problem, sources = self._problem, (self._graph.source(v)[0] for v in self._body.yields)
        settles = (problem.outgoing_delay > 0) & bool(self._logic.cycle_time)
        ends = (each for each in sources if each is not None and each < len(self._body.steps))
        return problem.pipelined and any(
            settles[each]
            or not (problem.latency[each] or self._body.steps[each].definition.is_wiring)
            for each in ends
        )

    def _kept(self) -> Bools:
        """What inner loops read, and what the body leaves behind when it ends."""
        body, is_kept = self._body, np.zeros(len(self._problem), bool)
        values = [value for step in body.steps if step.is_compound for value in step.captures]
        if not self._problem.pipelined or (body.parent and body.parent.results):
            values += body.yields
        sources = (self._graph.source(value)[0] for value in values)
        is_kept[[each for each in sources if each is not None]] = True
        return is_kept

    def _all_operands(self) -> Operands:
        """Those that were described, and one for each other value dependence."""
        known = {row[:3] for row in self._operands}
        source, reader, distance, _ = self._problem.dependences.values()
        others = zip(reader.tolist(), source.tolist(), distance.tolist(), strict=True)
        rows = [*self._operands, *((*each, -1, 0) for each in others if each not in known)]
        return Operands(*np.array(rows, np.int64).reshape(-1, 5).T.copy())

    def _kind(self, step: Op, index: int, luts: int) -> int:
        latency, key = int(self._problem.latency[index]), tuple[Hashable, ...]()
        if step.kind is not Kind.COMPUTE:
            operands, key = self._of_access(step), (step.memref, step.kind, luts)
        else:
            commutes = step.opcode in _COMMUTING and not (latency or self._is_slow[index])
            operands = [self._operand(v, n * (not commutes)) for n, v in enumerate(step.operands)]
            name = Opcode.ADDF if latency and step.opcode is Opcode.SUBF else step.opcode
            key = name or step.name, latency, luts, *(v.type for v in step.operands + step.results)
        if not latency:
            stated = (each for each in ir.attribute_names(step) if not each.startswith("gaus."))
            key += tuple((each, str(step.attributes[each])) for each in stated)
            # The problem tells neither the results of one op apart, nor two equal ops, which would
            # be one piece of logic in one cycle.
            has_several = any(v.producer and len(v.producer.results) > 1 for v in step.operands)
            if has_several or (whole := (key, *sorted(operands))) in self._logic_seen:
                return -1
            self._logic_seen.add(whole)
        self._operands += [(index, *each) for each in operands]
        return self._kinds[key]

    def _of_access(self, access: Op) -> list[_Operand]:
        memory = next(iter(self._analyses.memories.behind(access.memref)))
        shape = tuple(size or 1 for size in ShapedType.of(memory.type).shape)
        bits = (Layout.of(shape, memory.directives.partitions).depth - 1).bit_length()
        luts = self._input(bits, not any(each.terms for each in access.expressions))
        source = self._graph.control.get(address_key(access), self._still[access.expressions])
        data = [self._operand(access.stored, 1)] if access.definition.writes else []
        return [_Operand(source, 0, 0, luts), *data]

    def _operand(self, value: Value, port: int) -> _Operand:
        bits, made_by = self._width(value), value.producer
        if made_by and made_by.kind is Kind.CONSTANT:
            key = value.type, str(ir.attribute(made_by, "value"))
            return _Operand(self._still[key], 0, port, self._input(bits, is_constant=True))
        source, distance = self._graph.source(value)
        source = self._still[value] if source is None else source
        return _Operand(source, distance, port, self._input(bits))

    def _input(self, bits: int, is_constant: bool = False) -> int:
        return math.ceil(input_luts(bits, self._per_bit) * (_CONSTANT_SHARE if is_constant else 1))

    def _width(self, value: Value) -> int:
        if value.is_memory or value.width is None:
            return 0 if value.is_memory else self._logic.bits([value])
        return min(width_for(*self._analyses.widths.kept(value)), value.width)

    def _luts(self, step: Op) -> int:
        """A library's own figure, unless DSPs hide the true size; else the unit's cost · bits."""
        is_wired = step.opcode in (*SHIFTS, Opcode.ANDI, Opcode.ORI) and step.operands[-1].constant
        if step.definition.is_wiring or is_wired:
            return 0
        library, bits = self._logic.library, self._analyses.widths.of_operator(step)
        type_name = f"i{bits}" if bits else step.type_name
        stated, operator = (
            library.area(step.name, type_name),
            library.describe(step.name, type_name),
        )
        if "lut" in stated and not stated.get("dsp"):
            return stated["lut"]
        cost = operator.unit.cost if operator and operator.unit else 1
        return max(stated.get("lut", 0), cost * library.bits(type_name))
