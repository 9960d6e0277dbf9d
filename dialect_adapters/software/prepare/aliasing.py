"""Finds the functions whose memref arguments overlap in some call, whatever they state."""

from collections.abc import Iterator, Mapping
from itertools import combinations

from dialect_adapters.software.analysis.kinds import is_memref
from dialect_adapters.software.analysis.program import Analyses
from gaus_pass.mlir import PassContext, ir
from gaus_pass.mlir.bindings import Operation


def aliased_functions(functions: Mapping[str, Operation], context: PassContext) -> set[str]:
    """The names of those to which a call may pass one memory twice, or a global."""
    found: set[str] = set()
    pending = list(functions)
    while pending:
        caller = pending.pop()
        for callee, overlaps, passes_arguments in _calls(functions[caller], context):
            is_aliased = overlaps or (passes_arguments and caller in found)
            if is_aliased and callee in functions and callee not in found:
                found.add(callee)
                pending.append(callee)
    return found


def _calls(caller: Operation, context: PassContext) -> Iterator[tuple[str, bool, bool]]:
    for op in (each for each in ir.walk(caller) if each.name == "func.call"):
        behind = Analyses.of(caller, context).memories.behind
        passed = [behind(value) for value in op.operands if is_memref(value)]
        storages = [{storage for memory in each for storage in memory.storages} for each in passed]
        names = [memory.name for each in passed for memory in each]
        overlaps = any(one & other for one, other in combinations(storages, 2))
        is_global = not all(name.startswith("%") for name in names)
        callee = ir.string(op, "callee") or ""
        yield callee, overlaps or is_global, any(name.startswith("%arg") for name in names)
