"""On which ops each of our attributes has an effect."""

from dialect_adapters.software.directives.memories import MEMORY_ATTRIBUTES
from dialect_adapters.software.directives.spellings import SPELLINGS
from gaus_pass.mlir import ir
from gaus_pass.mlir.bindings import Operation

LOOPS = frozenset({"affine.for", "affine.parallel", "scf.for", "scf.parallel", "scf.while"})
_MEMORIES = frozenset({"memref.alloc", "memref.alloca", "memref.global"})
_NEVER_PURE = ("load", "store", "atomic_rmw", "dealloc")


def is_read_on(op: Operation, name: str) -> bool:
    """Whether the attribute `name` of `op` is carried out, or gets a warning of its own."""
    is_function = op.name == "func.func" and bool(ir.blocks(op))
    if name in MEMORY_ATTRIBUTES:
        return op.name in _MEMORIES
    if name == "gaus.may_alias":
        return is_function
    if name == "gaus.pure":
        is_access = op.name.startswith(("affine.", "memref.")) and op.name.endswith(_NEVER_PURE)
        return not len(op.regions) and not is_access
    holder = "function" if is_function else "loop" if op.name in LOOPS else None
    return any((each.holder, each.attribute) == (holder, name) for each in SPELLINGS)
