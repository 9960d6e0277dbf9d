"""Builds one op that computes on integers or floats, at the latency of its operator."""

import operator
import re
from collections.abc import Sequence

import numpy as np

from dialect_adapters.software.ir import types
from dialect_adapters.software.ir.operations import Kind, Opcode
from dialect_adapters.software.ir.program import Op
from dialect_adapters.software.ir.types import INDEX, INDEX_WIDTH
from gaus_hls.codegen.control import Timed
from gaus_hls.codegen.hardware import Hardware, check_depth
from gaus_hls.codegen.units import Issue, Timing
from gaus_hls.rtl import operators
from gaus_hls.rtl.cores import External
from gaus_hls.rtl.floats import FORMATS, Rounding
from gaus_hls.rtl.netlist import Signal, binary, concat, constant, tree
from gaus_hls.rtl.operators import Core, Request
from gaus_pass.mlir import IRError, ir
from gaus_pass.mlir.library import Operator
from gaus_pass.mlir.library.operators import UNDEFINED
from gaus_pass.model.problem import Problem

MAX_WIDTH = 1024


def width_of(op: Op, type_: str) -> int:
    """The bits of a type that `op` uses."""
    if (name := ir.type_text(type_)) in FORMATS:
        return FORMATS[name].width
    width = types.width_of(re.sub("^[su]i", "i", name)) or 0
    if not 0 < width <= MAX_WIDTH:
        kinds = f"index, integers of 1 to {MAX_WIDTH} bits, {', '.join(FORMATS)}"
        raise IRError(op, f"no hardware is built for the type '{name}', only for {kinds}")
    return width


def literal_bits(text: str, type_: str) -> int:
    """Of a number as MLIR prints it, with enough digits for the nearest float to be the one."""
    if type_ not in FORMATS or text.startswith("0x"):
        return int({"true": "1", "false": "0"}.get(text, text), 0)
    kind = {"f16": np.float16, "f64": np.float64}.get(type_, np.float32)
    bits = int.from_bytes(np.array(float(text), kind).tobytes(), "little")
    return bits + 0x8000 >> 16 if type_ == "bf16" else bits


def constant_bits(op: Op) -> Signal:
    """A poison value is zero."""
    result = op.result
    width = width_of(op, result.type)
    if result.constant is not None or op.name in UNDEFINED:
        return constant(result.constant or 0, width)
    return constant(literal_bits(str(op.required("value")).partition(" : ")[0], result.type), width)


def timing_of(described: Operator, problem: Problem, index: int) -> Timing:
    """The problem has the limit that the options gave the op's unit."""
    name = described.unit and described.unit.name
    limit = next((each.limit for each in problem.resources if each.name == name), None)
    latency, occupancy = int(problem.latency[index]), int(problem.occupancy[index])
    return Timing(latency, occupancy, name, limit or None, described.has_input_register)


def build_operation(
    op: Op,
    operands: Sequence[Signal],
    issue: Issue,
    timing: Timing,
    hardware: Hardware,
    index_width: int = INDEX_WIDTH,
) -> list[Timed]:
    """It computes on the low `index_width` bits of each index."""
    if op.kind is Kind.CONSTANT:
        return [Timed(constant_bits(op))]
    check_depth(op, timing.latency, "this op has")
    timeline, library = issue.timeline, hardware.library
    widths = [width_of(op, each.type) for each in op.results]
    typed = op.operands if op.opcode in (Opcode.CMPI, Opcode.CMPF) or not widths else op.results
    module = library.module(op.name, ir.type_text(typed[0].type) if typed else "")

    def narrowed(bits: int) -> tuple[list[Signal], list[str]]:
        pairs = zip(op.operands, operands, strict=True)
        ends = (*op.operands[:1], *op.results[:1])
        names = [f"i{bits}" if each.type == INDEX else ir.type_text(each.type) for each in ends]
        return [signal[:bits] if value.type == INDEX else signal for value, signal in pairs], names

    request, external = None, None
    if module is None and operands and widths:
        if (signal := _without_a_core(op, operands, widths[0])) is not None:
            return [Timed(signal, timeline, issue.time)]
        is_comparison = op.opcode in (Opcode.CMPI, Opcode.CMPF)
        predicate = op.predicate if is_comparison else ""
        request = operators.request(op.opcode, *narrowed(index_width), predicate, _rounding(op))
    if request is None:
        bits = min(library.index_bits, INDEX_WIDTH)
        (given, names), every = narrowed(bits), (*op.operands, *op.results)
        if module is None and _rounding(op):
            raise IRError(op, f"'{op.name}' cannot be built with this rounding mode")
        if module is None and op.opcode is Opcode.IPOWI:
            raise IRError(op, f"'{op.name}' is built for at most {operators.MAX_POWER_WIDTH} bits")
        name = module or op.callee or "_".join(["gaus", op.name, *names[-1:]])
        name = module or op.callee or re.sub(r"\W", "_", name, flags=re.ASCII)
        ports = (bits if v.type == INDEX else n for v, n in zip(op.results, widths, strict=True))
        core = Core(name, tuple(ir.type_text(each.type) for each in every) or ("",))
        request = Request(core, given, outputs=range(len(widths)))
        external = External(name, tuple(ports))
        hardware.externals.setdefault(name, op)
    results = zip(hardware.units.request(issue, request, timing, external), widths, strict=True)
    return [timeline.result(e.resized(n, True), issue.time, timing.latency) for e, n in results]


def _without_a_core(op: Op, operands: Sequence[Signal], width: int) -> Signal | None:
    first = operands[0]
    match op.name:
        case "comb.concat":
            return concat(*operands)
        case "comb.extract":
            return first[ir.integer(op, "lowBit") or 0 :][:width]
        case "comb.replicate":
            return concat(*[first] * (width // first.width))
        case "comb.reverse":
            return first.reversed()
        case "comb.parity":
            return tree(operator.xor, [first[bit] for bit in range(first.width)])
        case "comb.add" | "comb.mul" if len(operands) != 2:
            return tree(lambda one, other: binary(op.name[5:], one, other), operands)
        case "builtin.unrealized_conversion_cast" | "hw.bitcast" | "hw.wire" if (
            first.width == width
        ):
            return first
    return operators.gates(op.opcode, operands, width)


def _rounding(op: Op) -> Rounding:
    number = ir.integer(op, "roundingmode") or 0
    if not 0 <= number < len(Rounding):
        raise IRError(op, f"there is no rounding mode {number}")
    return Rounding(number)
