"""`gaus-lower`: replaces each scheduled kernel by an `hw.module` that keeps its schedule."""

from collections import defaultdict
from collections.abc import Mapping
from functools import partial

from gaus_pass.mlir import ir
from gaus_pass.mlir.adapter.protocol import Lowers, Rewrites
from gaus_pass.mlir.bindings import Operation, ir_of
from gaus_pass.mlir.building.hardware import Hardware
from gaus_pass.mlir.passes.definition import Pass, PassRun
from gaus_pass.mlir.passes.verify import run_verify
from gaus_pass.model.errors import OptionError
from gaus_pass.rtl.printing import Printer

# What Icarus and Yosys cannot read, and comments that would point into generated text.
LOWERING_OPTIONS = "disallowLocalVariables,disallowPackedArrays,locationInfoStyle=none"


def run_lower(run: PassRun) -> dict[str, Hardware]:
    """Returns the hardware by name. What has none to build is rewritten as by `gaus-apply`."""
    if any(root.name in run.adapters for root in run.roots):
        raise OptionError("gaus-lower replaces whole kernels, so it must run on their module")
    built = defaultdict[Operation, dict[Operation, Hardware]](dict)
    rewrites = []
    for op, regions in run_verify(run):
        adapter = run.adapters[op.name]
        if isinstance(adapter, Lowers) and (hardware := adapter.lower(op, regions, run.context)):
            built[op.parent][op] = hardware
        elif isinstance(adapter, Rewrites) and not (
            isinstance(adapter, Lowers) and adapter.is_spent(op)
        ):
            rewrites.append(partial(adapter.apply, op, regions, run.context))
    every = {op: each for group in built.values() for op, each in group.items()}
    run.reports.add_bindings(run.context, {op: each.bound for op, each in every.items()})
    for rewrite in rewrites:
        rewrite()
    for module, group in list(built.items()):
        _replace(module, group, run)
    return {each.module.name: each for each in every.values()}


def _replace(module: Operation, built: Mapping[Operation, Hardware], run: PassRun) -> None:
    lowering = [each for each in run.adapters.values() if isinstance(each, Lowers)]
    mlir, siblings = ir_of(module), ir.children(module)
    gone = [op for op in siblings if op in built or any(each.is_spent(op) for each in lowering)]
    names = (ir.string(op, "sym_name") for op in siblings if "sym_name" in op.attributes)
    printer = Printer(filter(None, names))
    for hardware in built.values():
        printer.add(hardware.module, hardware.module.name)
    # Callees are built into their callers, and shared units may close loops that no state takes.
    waived = {"MULTITOP": len(built) > 1, "UNOPTFLAT": printer.has_false_loop}
    texts = [
        f'sv.verbatim "/* verilator lint_off {rule} */"' for rule, is_on in waived.items() if is_on
    ]
    parsed = mlir.Module.parse("\n".join([*texts, *printer.texts]))
    for op in gone:
        op.erase()
    for op in ir.children(parsed.operation):
        ir.blocks(module)[0].append(op)
    if "circt.loweringOptions" not in module.attributes:
        module.attributes["circt.loweringOptions"] = mlir.StringAttr.get(LOWERING_OPTIONS)


PASS = Pass("Build hardware that keeps the schedule.", run_lower, rewrites=True, reports=True)
