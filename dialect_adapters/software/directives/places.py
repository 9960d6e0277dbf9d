"""On which ops each of our attributes has an effect."""

from dialect_adapters.software.directives.memories import MEMORY_ATTRIBUTES
from dialect_adapters.software.directives.reading import BUDGET, LIMITS
from dialect_adapters.software.directives.spellings import SPELLINGS
from dialect_adapters.software.ir.operations import ACCESSES, LOOPS, Kind, definition_of
from gaus_pass.mlir import ir
from gaus_pass.mlir.bindings import Operation


def is_read_on(op: Operation, name: str) -> bool:
    """Whether the attribute `name` of `op` is carried out, or gets a warning of its own."""
    kind = definition_of(op.name).kind
    is_function = op.name == "func.func" and bool(ir.blocks(op))
    if name in MEMORY_ATTRIBUTES:
        return kind is Kind.ALLOCATE or op.name == "memref.global"
    if name in (LIMITS, BUDGET):
        return is_function
    if name == "gaus.may_alias":
        return is_function or op.name == "builtin.module"
    if name == "gaus.pure":
        return not len(op.regions) and kind not in (*ACCESSES, Kind.DEALLOCATE)
    holder = "function" if is_function else "loop" if kind in LOOPS else None
    return any((each.holder, each.attribute) == (holder, name) for each in SPELLINGS)
