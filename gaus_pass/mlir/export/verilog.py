"""`--export-verilog`: lowers what is left above `hw`, `comb` and `sv`, and prints the module."""

import io
from typing import Any

from gaus_pass.mlir import ir
from gaus_pass.mlir.bindings import circt, ir_of, submodule
from gaus_pass.mlir.ir.diagnostics import IRError
from gaus_pass.support.guard import in_circt

# In order. Each runs only if the name of some op begins so, which leaves lowered input alone.
_LOWERINGS = (
    ("pipeline.src", "hw.module(pipeline-explicit-regs)"),
    ("pipeline.", "lower-pipeline-to-hw"),
    ("hwarith.", "lower-hwarith-to-hw"),
    ("synth.", "hw.module(convert-synth-to-comb)"),
    ("seq.hlmem", "hw.module(lower-seq-hlmem)"),
    ("", "lower-seq-to-sv"),  # a clock port needs it too
)
_VARIADIC = ("comb.add", "comb.and", "comb.mul", "comb.or", "comb.xor")
#: The keywords of SystemVerilog 2012, which CIRCT does not avoid.
NEWER_KEYWORDS = ("implements", "interconnect", "nettype", "soft")
_KEPT = ("sv.namehint", "twoState")
_NOT_LOWERED = {
    "pipeline.unscheduled": "run gaus-schedule and gaus-apply first",
    "calyx.component": "take it to hw with CIRCT's Calyx passes or the Calyx compiler",
    "ssp.instance": "it is a scheduling problem, and not hardware",
    "func.func": "run gaus-schedule and gaus-lower first, or pass just --gaus-compile",
}


def export_verilog(module: Any) -> str:
    """The Verilog of a `Module`, which is changed on the way."""
    names = set()
    for op in ir.walk(module.operation):
        if advice := _NOT_LOWERED.get(op.name):
            raise IRError(op, f"--export-verilog does not lower '{op.name}'; {advice}")
        names.add(op.name)
        if op.name == "hw.module" and (name := ir.string(op, "sym_name")) in NEWER_KEYWORDS:
            op.attributes["verilogName"] = ir_of(op).StringAttr.get(f"{name}_", op.context)
        if op.name in _VARIADIC and len(op.operands) > 2:
            # CIRCT splits such an op only if it has no other attributes, and aborts otherwise.
            ir.remove(op, *(name for name in ir.attribute_names(op) if name not in _KEPT))
    for library in ir.outermost(module.operation, lambda op: op.name == "ssp.library"):
        if library.parent == module.operation:
            library.erase()
    passes = [text for prefix, text in _LOWERINGS if any(name.startswith(prefix) for name in names)]
    managers = submodule(module, "passmanager").PassManager
    verilog = io.StringIO()
    with in_circt("while lowering the module to Verilog"):
        managers.parse(f"builtin.module({','.join(passes)})").run(module.operation)
        circt().export_verilog(module, verilog)
    return verilog.getvalue()
