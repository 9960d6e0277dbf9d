"""Pipelines a datapath with other tools. Each gives Verilog whose module is `dut`."""

import subprocess
from collections.abc import Mapping
from itertools import chain, combinations

from benchmarks.hardware.designs import Design
from benchmarks.hardware.passes import run_passes
from gaus_pass.mlir import bindings, ir
from gaus_pass.mlir.bindings import Operation, Value
from gaus_pass.mlir.library import Operator, load_library

_XLS = """
import sys, xls
package = xls.optimize_ir(sys.stdin.read(), "dut")
package = xls.parse_ir_package(package) if isinstance(package, str) else package
print(package.schedule_and_codegen(
    generator="pipeline", top="dut", module_name="dut", pipeline_stages=int(sys.argv[1]),
    delay_model=sys.argv[2], with_delay_model=True, flop_inputs=False, flop_outputs=False,
    use_system_verilog=False,
).get_verilog_text())
"""
_IN_XLS = {"mul": "umul", "shl": "shll", "shru": "shrl", "shrs": "shra"}
_PREDICATES = ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")
_MAY_BE_REGISTERED = ("comb.add", "comb.icmp", "comb.mul", "comb.mux", "comb.sub")


def by_xls(design: Design, stages: int, model: str, python: str) -> str:
    """XLS optimizes the logic, and then schedules it. Its one output has all of the design's."""
    context = bindings.circt_context(b"")
    module = bindings.ir_of(context).Module.parse(design.module(), context)
    block = ir.blocks(ir.children(module.operation)[0])[0]
    names = {value: f"in{position}" for position, value in enumerate(block.arguments)}
    lines, width = [], sum(net.width for net in design.outputs)
    for number, op in enumerate(ir.operations(block)):
        operands = [names[each] for each in op.operands]
        if op.name == "hw.output":
            lines.append(f"ret out: bits[{width}] = concat({', '.join(operands[::-1])})")
        else:
            names[op.results[0]] = f"v{number}"
            lines.append(f"v{number}: bits[{op.results[0].type.width}] = {_in_xls(op, operands)}")
    inputs = ", ".join(
        f"in{position}: bits[{net.width}]" for position, net in enumerate(design.inputs)
    )
    text = f"package race\ntop fn dut({inputs}) -> bits[{width}] {{\n" + "\n".join(lines) + "\n}\n"
    return subprocess.check_output([python, "-c", _XLS, str(stages), model], input=text, text=True)


def _in_xls(op: Operation, operands: list[str]) -> str:
    name, width, listed = op.name.partition(".")[2], op.results[0].type.width, ", ".join(operands)
    if name == "constant":
        text = str(ir.attribute(op, "value")).partition(" ")[0]
        return f"literal(value={int({'true': '1', 'false': '0'}.get(text, text)) % 2**width})"
    if name == "extract":
        return f"bit_slice({listed}, start={ir.integer(op, 'lowBit')}, width={width})"
    if name == "replicate":
        return f"sign_ext({listed}, new_bit_count={width})"
    if name == "mux":
        return f"sel({operands[0]}, cases=[{operands[2]}, {operands[1]}])"
    if name == "icmp":
        name = _PREDICATES[ir.integer(op, "predicate") or 0]
    return f"{_IN_XLS.get(name, name)}({listed})"


def by_circt(design: Design, stages: int) -> str:
    """`pipeline-schedule-linear` knows only latencies, so it gets the best that fit the stages."""
    context, library = bindings.circt_context(b""), load_library("ecp5")
    module = bindings.ir_of(context).Module.parse(design.module(), context)
    ops = ir.children(ir.children(module.operation)[0])[:-1]

    def outcome(latencies: Mapping[str, int]) -> tuple[bool, float]:
        ends: dict[Value, tuple[int, float]] = {}
        longest = 0.0
        for op in ops:
            stage, time = max(
                (ends[each] for each in op.operands if each in ends), default=(0, 0.0)
            )
            time += library.operator(op, Operator()).delay
            longest = max(longest, time)
            ends[op.results[0]] = (stage + 1, 0.0) if op.name in latencies else (stage, time)
        return max(stage for stage, _ in ends.values()) >= stages, longest

    sizes = range(len(_MAY_BE_REGISTERED) + 1)
    choices = chain.from_iterable(combinations(_MAY_BE_REGISTERED, size) for size in sizes)
    best = min((dict.fromkeys(each, 1) for each in choices), key=outcome)
    return run_passes(
        design.pipeline(latencies=best), "hw.module(pipeline-schedule-linear)", verilog=True
    )
