"""Finds the reference cells for which a caller may pass one and the same cell."""

from collections import defaultdict

from gaus_pass.mlir import IRError, ir
from gaus_pass.mlir.bindings import Operation


def bindings_of(invoke: Operation) -> dict[str, str]:
    """The caller's cell for each reference cell of the callee."""
    entries = ir.attribute(invoke, "refCellsMap") or ()
    try:
        pairs = (entry[index] for entry in entries for index in range(len(entry)))
        return {pair.name: pair.attr.value for pair in pairs}
    except (AttributeError, TypeError, RuntimeError, UnicodeDecodeError):
        raise IRError(invoke, "'refCellsMap' must map names to cells") from None


def aliased_cells(module: Operation) -> dict[str, set[str]]:
    """For each component of `module`, the names of its cells that may alias one another."""
    calls = []
    for component in ir.outermost(module, lambda op: op.name == "calyx.component"):
        ops = ir.walk(component)
        component_of = {
            ir.string(op, "sym_name"): ir.string(op, "componentName")
            for op in ops
            if op.name == "calyx.instance"
        }
        caller = ir.string(component, "sym_name") or ""
        calls += [
            (caller, component_of.get(ir.string(op, "callee")) or "", bindings_of(op))
            for op in ops
            if op.name == "calyx.invoke"
        ]
    aliased: dict[str, set[str]] = defaultdict(set)
    changed = True
    while changed:
        changed = False
        for caller, callee, bindings in calls:
            passed_as = defaultdict(set)
            for reference, cell in bindings.items():
                passed_as[None if cell in aliased[caller] else cell].add(reference)
            for references in passed_as.values():
                if len(references) > 1 and not references <= aliased[callee]:
                    aliased[callee] |= references
                    changed = True
    return aliased
