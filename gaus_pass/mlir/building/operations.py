"""Builds one op that computes on integers or floats, at the latency of its operator."""

import operator
import re
from collections.abc import Sequence

import numpy as np

from gaus_pass.mlir import ir
from gaus_pass.mlir.bindings import Operation, Value
from gaus_pass.mlir.building.hardware import Hardware, check_depth
from gaus_pass.mlir.ir.diagnostics import IRError
from gaus_pass.mlir.library import Library, is_constant
from gaus_pass.model.problem import Problem
from gaus_pass.rtl import operators
from gaus_pass.rtl.control import Timed
from gaus_pass.rtl.cores import External
from gaus_pass.rtl.floats import FORMATS
from gaus_pass.rtl.netlist import Signal, binary, concat, constant, tree
from gaus_pass.rtl.operators import Core, Request
from gaus_pass.rtl.units import Issue, Timing

MAX_WIDTH = 1024


def width_of(op: Operation, type_name: str, library: Library) -> int:
    """The bits of a type that `op` uses."""
    if type_name in FORMATS:
        return sum(FORMATS[type_name]) + 1
    found = re.fullmatch(r"[su]?i(\d+)", type_name)
    width = library.index_bits if type_name == "index" else int(found[1]) if found else 0
    if not 0 < width <= MAX_WIDTH:
        kinds = f"index, integers of 1 to {MAX_WIDTH} bits, {', '.join(FORMATS)}"
        raise IRError(op, f"no hardware is built for the type '{type_name}', only for {kinds}")
    return width


def float_bits(number: float, type_name: str) -> int:
    kind = {"f16": np.float16, "f64": np.float64}.get(type_name, np.float32)
    return int.from_bytes(np.array(number, kind).tobytes(), "little") >> 16 * (type_name == "bf16")


def constant_bits(op: Operation, library: Library) -> Signal:
    """A poison value is zero."""
    kind = ir.type_text(op.results[0].type)
    width, stated = width_of(op, kind, library), ir.attribute(op, "value")
    if op.name == "ub.poison":
        return constant(0, width)
    text = str(stated).partition(" : ")[0]
    if kind in FORMATS and not text.startswith("0x"):
        return constant(float_bits(stated.value, kind), width)
    return constant(int({"true": "1", "false": "0"}.get(text, text), 0), width)


def timing_of(op: Operation, problem: Problem, index: int, library: Library) -> Timing:
    """The problem has the limit that the options gave the op's unit."""
    described = library.operator(op)
    unit = described.unit
    limits = (each.limit for each in problem.resources if unit and each.name == unit.name)
    latency, occupancy = int(problem.latency[index]), int(problem.occupancy[index])
    return Timing(
        latency,
        occupancy,
        unit and unit.name,
        next(limits, None) or None,
        described.has_input_register,
    )


def build_operation(
    op: Operation, operands: Sequence[Signal], issue: Issue, timing: Timing, hardware: Hardware
) -> list[Timed]:
    library, timeline = hardware.library, issue.timeline
    if is_constant(op):
        return [Timed(constant_bits(op, library))]
    check_depth(op, timing.latency, "this op has")
    types = [_type_name(each, library) for each in (*op.operands[:1], *op.results[:1])]
    widths = tuple(width_of(op, ir.type_text(each.type), library) for each in op.results)
    name, module = operators.arith_name(op.name), library.module(op)
    if module is None and operands and widths:
        if (signal := _without_a_core(op, name, operands, widths[0])) is not None:
            return [Timed(signal, timeline, issue.time)]
        if request := operators.request(name, operands, types, _predicate(op)):
            results = hardware.units.request(issue, request, timing)
            return [timeline.result(each, issue.time, timing.latency) for each in results]
    if op.name == "func.call" and module is None:
        module = ir.string(op, "callee")
    module = module or re.sub(r"\W", "_", "_".join(["gaus", op.name, *types[-1:]]), flags=re.ASCII)
    core = Core(
        module, tuple(ir.type_text(each.type) for each in (*op.operands, *op.results)) or ("",)
    )
    request = Request(core, operands, outputs=range(len(widths)))
    results = hardware.units.request(issue, request, timing, External(module, widths))
    return [timeline.result(each, issue.time, timing.latency) for each in results]


def _without_a_core(
    op: Operation, name: str, operands: Sequence[Signal], width: int
) -> Signal | None:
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
            return tree(lambda one, other: binary(name[:3], one, other), operands)
        case "builtin.unrealized_conversion_cast" | "hw.bitcast" | "hw.wire" if (
            first.width == width
        ):
            return first
    return operators.gates(name, operands, width)


def _type_name(value: Value, library: Library) -> str:
    text = ir.type_text(value.type)
    return f"i{library.index_bits}" if text == "index" else text


def _predicate(op: Operation) -> int:
    if op.name == "index.cmp":
        word = str(ir.attribute(op, "pred")).removesuffix(">").rpartition(" ")[2].rpartition("<")[2]
        return operators.INTEGER_PREDICATES.index(word)
    number = (ir.integer(op, "predicate") or 0) if op.name.endswith(("cmpf", "cmpi", "icmp")) else 0
    return number % 2 if op.name == "comb.icmp" and number > 9 else number  # as ceq is to eq
