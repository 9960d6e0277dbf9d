"""What an op can do besides computing its results, by its name."""

from gaus_pass.mlir.bindings import Value

#: For each load and store, which operand is the memref. The subscripts follow it.
MEMREF_OPERAND = {
    "affine.load": 0,
    "affine.store": 1,
    "memref.atomic_rmw": 1,
    "memref.load": 0,
    "memref.store": 1,
}
#: What stands for an offset or a stride that an operand gives.
DYNAMIC = -(2**63)
ALLOCATIONS = frozenset({"memref.alloc", "memref.alloca"})
#: Their result shows the elements of their first operand, under the same subscripts.
CASTS = frozenset({"memref.assume_alignment", "memref.cast", "memref.memory_space_cast"})
#: Their result shows elements of their first operand.
VIEWS = CASTS | {
    "memref.collapse_shape",
    "memref.expand_shape",
    "memref.extract_strided_metadata",
    "memref.reinterpret_cast",
    "memref.reshape",
    "memref.subview",
    "memref.transpose",
    "memref.view",
}

#: These take an unknown time, unless a library, an attribute or a callee tells it.
OF_UNKNOWN_DURATION = frozenset(
    {"func.call", "func.call_indirect", "llvm.call", "loopschedule.pipeline", "memref.copy"}
)
COUNTED_LOOPS = frozenset({"affine.for", "scf.for"})
PARALLEL_LOOPS = frozenset({"affine.parallel", "scf.parallel"})
BRANCHES = frozenset({"affine.if", "scf.if", "scf.index_switch"})
#: Ops whose blocks are scheduled one by one, and which count as one op of the body around them.
COMPOUNDS = (
    COUNTED_LOOPS | PARALLEL_LOOPS | {"memref.alloca_scope", "scf.execute_region", "scf.while"}
)

_PURE_PREFIXES = (
    *("arith.", "comb.", "complex.", "hwarith.", "index.", "math.", "synth."),
    *("hw.aggregate_constant", "hw.array_", "hw.bitcast", "hw.struct_", "hw.union_"),
)
# memref.reshape is missing because it reads its shape from memory.
_PURE = (VIEWS - {"memref.reshape"}) | {
    "affine.apply",
    "affine.max",
    "affine.min",
    "builtin.unrealized_conversion_cast",
    "func.constant",
    "hw.constant",
    "llvm.mlir.constant",
    "llvm.mlir.undef",
    "memref.dim",
    "memref.get_global",
    "memref.rank",
    "ub.poison",
}
#: They only select, repeat or relabel bits.
WIRING = frozenset(
    f"arith.{name}"
    for name in ("bitcast", "extsi", "extui", "index_cast", "index_castui", "trunci")
)
_DIVISIONS = ("div", "ceildiv", "floordiv", "rem", "mod")


def is_pure(name: str) -> bool:
    return name in _PURE or name.startswith(_PURE_PREFIXES)


def is_speculatable(name: str) -> bool:
    """Whether the op may run even if its branch is not taken. A division could be by zero."""
    divides = name.partition(".")[2].startswith(_DIVISIONS) and not name.endswith("f")
    return name in ALLOCATIONS or (is_pure(name) and not divides)


def is_memref(value: Value) -> bool:
    return str(value.type).startswith("memref<")
