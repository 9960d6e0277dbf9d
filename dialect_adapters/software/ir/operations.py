"""The table of ops: what each does and computes. An operator library says what it costs."""

import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import IntEnum, StrEnum, auto
from functools import lru_cache

from gaus_pass.mlir.library.operators import CONSTANTS


class Kind(IntEnum):  # A plain Enum is slow to hash.
    CONSTANT = auto()
    COMPUTE = auto()  # its results depend on its operands alone
    APPLY = auto()  # the greatest or least of its expressions, or just one
    ALIAS = auto()  # each result is an operand; only a rewrite makes one
    VIEW = auto()  # shows elements of its first operand
    GLOBAL = auto()
    ALLOCATE = auto()  # a buffer or a stream
    DEALLOCATE = auto()
    LOAD = auto()
    STORE = auto()
    UPDATE = auto()  # loads and stores
    STREAM = auto()  # reads or writes a FIFO
    CALL = auto()
    UNKNOWN = auto()  # may do anything
    FOR = auto()
    PARALLEL = auto()
    WHILE = auto()
    SCOPE = auto()  # runs its blocks once
    CONTAINER = auto()  # runs its blocks any number of times
    IF = auto()
    SWITCH = auto()
    FUNCTION = auto()


PURE = frozenset({Kind.CONSTANT, Kind.COMPUTE, Kind.APPLY, Kind.ALIAS, Kind.VIEW, Kind.GLOBAL})
ACCESSES = frozenset({Kind.LOAD, Kind.STORE, Kind.UPDATE, Kind.STREAM})
BRANCHES = frozenset({Kind.IF, Kind.SWITCH})
LOOPS = frozenset({Kind.FOR, Kind.PARALLEL, Kind.WHILE, Kind.CONTAINER})
#: Their blocks are scheduled one by one, and count as one op of the body around them.
COMPOUNDS = LOOPS | {Kind.SCOPE}


class Opcode(StrEnum):
    """What an op computes, by its name in `arith`, `math` or `memref`."""

    ADDI, SUBI, MULI, ANDI, ORI, XORI = auto(), auto(), auto(), auto(), auto(), auto()
    SHLI, SHRSI, SHRUI = auto(), auto(), auto()
    DIVSI, DIVUI, REMSI, REMUI = auto(), auto(), auto(), auto()
    CEILDIVSI, CEILDIVUI, FLOORDIVSI = auto(), auto(), auto()
    MAXSI, MAXUI, MINSI, MINUI = auto(), auto(), auto(), auto()
    CMPI, CMPF, SELECT = auto(), auto(), auto()
    EXTSI, EXTUI, TRUNCI, BITCAST = auto(), auto(), auto(), auto()
    INDEX_CAST, INDEX_CASTUI = auto(), auto()
    ADDUI_EXTENDED, SUBUI_EXTENDED = auto(), auto()
    MULSI_EXTENDED, MULUI_EXTENDED = auto(), auto()
    ABSI, CTLZ, CTPOP, CTTZ, IPOWI = auto(), auto(), auto(), auto(), auto()
    ADDF, SUBF, MULF, DIVF, SQRT = auto(), auto(), auto(), auto(), auto()
    NEGF, ABSF, COPYSIGN = auto(), auto(), auto()
    FMA, REMF, CLAMPF = auto(), auto(), auto()
    CEIL, FLOOR, ROUND, ROUNDEVEN, TRUNC = auto(), auto(), auto(), auto(), auto()
    ISFINITE, ISINF, ISNAN, ISNORMAL = auto(), auto(), auto(), auto()
    EXP, EXP2, EXPM1, ERF, ERFC = auto(), auto(), auto(), auto(), auto()
    LOG, LOG2, LOG10, LOG1P = auto(), auto(), auto(), auto()
    POWF, FPOWI, RSQRT, CBRT = auto(), auto(), auto(), auto()
    SIN, COS, SINCOS, TAN = auto(), auto(), auto(), auto()
    ASIN, ACOS, ATAN, ATAN2 = auto(), auto(), auto(), auto()
    SINH, COSH, TANH, ASINH, ACOSH, ATANH = auto(), auto(), auto(), auto(), auto(), auto()
    MAXIMUMF, MAXNUMF, MINIMUMF, MINNUMF = auto(), auto(), auto(), auto()
    CONVERTF, EXTF, TRUNCF = auto(), auto(), auto()
    FPTOSI, FPTOUI, SITOFP, UITOFP = auto(), auto(), auto(), auto()
    CAST, RESHAPE, SUBVIEW = auto(), auto(), auto()
    REINTERPRET_CAST, DIM, RANK = auto(), auto(), auto()


#: The functions whose last bits no standard fixes.
APPROXIMATE = frozenset(
    {
        *(Opcode.EXP, Opcode.EXP2, Opcode.EXPM1, Opcode.ERF, Opcode.ERFC),
        *(Opcode.LOG, Opcode.LOG2, Opcode.LOG10, Opcode.LOG1P),
        *(Opcode.POWF, Opcode.FPOWI, Opcode.RSQRT, Opcode.CBRT),
        *(Opcode.SIN, Opcode.COS, Opcode.SINCOS, Opcode.TAN),
        *(Opcode.ASIN, Opcode.ACOS, Opcode.ATAN, Opcode.ATAN2),
        *(Opcode.SINH, Opcode.COSH, Opcode.TANH, Opcode.ASINH, Opcode.ACOSH, Opcode.ATANH),
    }
)
INTEGER_PREDICATES = ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")
FLOAT_PREDICATES = (
    *("false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord"),
    *("ueq", "ugt", "uge", "ult", "ule", "une", "uno", "true"),
)


@dataclass(frozen=True, slots=True)
class Definition:
    name: str = ""
    kind: Kind = Kind.COMPUTE
    opcode: Opcode | None = None
    #: Its result from its operands, all taken as signed, before that wraps around.
    fold: Callable[[int, int], int] | None = None
    #: The right operand with which it gives its left one.
    neutral: int | None = None
    #: Whether a chain of it can be regrouped and reordered. Floats need `fastmath` too.
    is_associative: bool = False
    #: Whether the low bits of its result depend on those of its operands alone.
    is_modular: bool = False
    is_unsigned: bool = False
    #: Whether it only selects, repeats or relabels bits.
    is_wiring: bool = False
    #: Whether it may run only if its branch is taken, as a divisor could be zero.
    may_trap: bool = False
    #: Whether it takes an unknown time, unless a library, an attribute or a callee tells it.
    waits: bool = False
    #: Whether an affine map or set gives its subscripts, its bounds or its results.
    is_affine: bool = False
    reads: bool = False
    writes: bool = False


def _ring(fold: Callable[[int, int], int], neutral: int) -> Definition:
    return Definition(fold=fold, neutral=neutral, is_associative=True, is_modular=True)


_WIRING = Definition(is_wiring=True, is_modular=True)
_DIVISION = Definition(may_trap=True)
_OPCODES = {
    Opcode.ADDI: _ring(operator.add, 0),
    Opcode.MULI: _ring(operator.mul, 1),
    Opcode.ANDI: _ring(operator.and_, -1),
    Opcode.ORI: _ring(operator.or_, 0),
    Opcode.XORI: _ring(operator.xor, 0),
    Opcode.SUBI: Definition(fold=operator.sub, neutral=0, is_modular=True),
    Opcode.SELECT: Definition(is_modular=True),
    Opcode.MAXSI: Definition(fold=max, is_associative=True),
    Opcode.MINSI: Definition(fold=min, is_associative=True),
    **dict.fromkeys((Opcode.SHLI, Opcode.SHRSI, Opcode.SHRUI), Definition(neutral=0)),
    **dict.fromkeys(
        (Opcode.MAXUI, Opcode.MINUI, Opcode.ADDF, Opcode.MULF), Definition(is_associative=True)
    ),
    **dict.fromkeys((Opcode.MAXIMUMF, Opcode.MINIMUMF), Definition(is_associative=True)),
    **dict.fromkeys((Opcode.DIVSI, Opcode.DIVUI, Opcode.REMSI, Opcode.REMUI), _DIVISION),
    **dict.fromkeys((Opcode.CEILDIVSI, Opcode.CEILDIVUI, Opcode.FLOORDIVSI), _DIVISION),
    **dict.fromkeys((Opcode.EXTSI, Opcode.EXTUI, Opcode.TRUNCI, Opcode.BITCAST), _WIRING),
    **dict.fromkeys((Opcode.INDEX_CAST, Opcode.INDEX_CASTUI), _WIRING),
}
#: An op of `index` or `comb` is that of `arith` with an i appended, but for these.
_SPELLINGS = {
    "casts": Opcode.INDEX_CAST,
    "castu": Opcode.INDEX_CASTUI,
    "icmp": Opcode.CMPI,
    "mods": Opcode.REMSI,
    "modu": Opcode.REMUI,
    "mux": Opcode.SELECT,
}
_LOAD, _STORE = Definition(kind=Kind.LOAD, reads=True), Definition(kind=Kind.STORE, writes=True)
_GROUPS = {
    "affine.load memref.load": _LOAD,
    "affine.store memref.store": _STORE,
    "memref.atomic_rmw": Definition(kind=Kind.UPDATE, reads=True, writes=True),
    "memref.alloc memref.alloca": Definition(kind=Kind.ALLOCATE),
    "memref.dealloc": Definition(kind=Kind.DEALLOCATE),
    "memref.get_global": Definition(kind=Kind.GLOBAL),
    "memref.assume_alignment memref.cast memref.memory_space_cast": Definition(
        kind=Kind.VIEW, opcode=Opcode.CAST
    ),
    "memref.collapse_shape memref.expand_shape memref.transpose": Definition(
        kind=Kind.VIEW, opcode=Opcode.RESHAPE
    ),
    "memref.subview": Definition(kind=Kind.VIEW, opcode=Opcode.SUBVIEW),
    "memref.reinterpret_cast": Definition(kind=Kind.VIEW, opcode=Opcode.REINTERPRET_CAST),
    "memref.extract_strided_metadata memref.view": Definition(kind=Kind.VIEW),
    "memref.reshape": Definition(kind=Kind.VIEW, reads=True),  # Its shape is in a memory.
    "memref.dim": Definition(opcode=Opcode.DIM),
    "memref.rank": Definition(opcode=Opcode.RANK),
    "affine.apply affine.max": Definition(kind=Kind.APPLY, opcode=Opcode.MAXSI),
    "affine.min": Definition(kind=Kind.APPLY, opcode=Opcode.MINSI),
    "builtin.unrealized_conversion_cast": Definition(),
    "affine.for scf.for": Definition(kind=Kind.FOR),
    "affine.parallel scf.parallel": Definition(kind=Kind.PARALLEL),
    "scf.while": Definition(kind=Kind.WHILE),
    "memref.alloca_scope scf.execute_region": Definition(kind=Kind.SCOPE),
    "affine.if scf.if": Definition(kind=Kind.IF),
    "scf.index_switch": Definition(kind=Kind.SWITCH),
    "func.call": Definition(kind=Kind.CALL, waits=True),
    "func.call_indirect llvm.call loopschedule.pipeline memref.copy": Definition(
        kind=Kind.UNKNOWN, waits=True
    ),
    " ".join([*CONSTANTS, "index.sizeof"]): Definition(kind=Kind.CONSTANT, is_wiring=True),
}
_NAMED = {name: each for names, each in _GROUPS.items() for name in names.split()}
_ON_STREAMS = {
    "create": Definition(kind=Kind.ALLOCATE, is_wiring=True),
    "read": Definition(kind=Kind.STREAM, reads=True),
    "write": Definition(kind=Kind.STREAM, writes=True),
}
_PURE_PREFIXES = (
    *("arith.", "comb.", "complex.", "hwarith.", "index.", "math.", "synth."),
    *("hw.array_", "hw.bitcast", "hw.struct_", "hw.union_"),
)


@lru_cache(maxsize=4096)
def definition_of(name: str, stream_role: str | None = None) -> Definition:
    """`stream_role` is what the operator library says that the op does to a stream."""
    found = _NAMED.get(name) or _ON_STREAMS.get(stream_role or "")
    dialect, _, rest = name.partition(".")
    if found is not None:
        return replace(found, name=name, is_affine=dialect == "affine")
    if not name.startswith(_PURE_PREFIXES):
        return Definition(name, Kind.UNKNOWN)
    spelled = _SPELLINGS.get(rest, f"{rest}i") if dialect in ("comb", "index") else rest
    opcode = Opcode.__members__.get(spelled.upper())
    if opcode is None or dialect not in ("arith", "comb", "index", "math"):
        return Definition(name, may_trap=name == "hwarith.div")
    found = _OPCODES.get(opcode, Definition())
    return replace(found, name=name, opcode=opcode, is_unsigned="ui" in opcode)
