"""What is known of Calyx's library cells."""

from typing import NamedTuple


class Primitive(NamedTuple):
    """A clocked cell that acts while its go port is high. Ports are result numbers; done is last.

    `controls` are the ports that can change its state. Cells of one `pace` take equally long in
    every backend. Without one, the time depends on the data.
    """

    go: int
    controls: tuple[int, ...]
    latency: int | None = None
    pace: str | None = None


_VARIABLE = Primitive(2, (0, 1, 2))

# The latencies are those of Calyx's standard library.
PRIMITIVES = {
    "calyx.register": Primitive(1, (1, 2, 3), 1, "storage"),
    "calyx.memory": Primitive(-4, (-4, -3), 1, "storage"),
    "calyx.seq_mem": Primitive(-5, (-7, -6, -5, -4), 1, "storage"),
    "calyx.std_mult_pipe": Primitive(2, (0, 1, 2), 3, "multiplier"),
    **{f"calyx.std_{name}_pipe": _VARIABLE for name in ("divs", "divu", "rems", "remu")},
    **{
        f"calyx.ieee754.{name}": _VARIABLE
        for name in ("add", "mul", "divSqrt", "compare", "fpToInt", "intToFp")
    },
}

COMBINATIONAL = frozenset(
    f"calyx.std_{name}"
    for names in (
        ("add", "sub", "and", "or", "xor", "not", "lsh", "rsh", "srsh", "shru"),
        ("eq", "neq", "lt", "le", "gt", "ge", "seq", "sneq", "slt", "sle", "sgt", "sge"),
        ("mux", "pad", "slice", "signext", "wire"),
    )
    for name in names
)

_CONSTANTS = frozenset(
    ("hw.constant", "arith.constant", "calyx.constant", "calyx.undef", "calyx.undefined")
)


def is_logic(name: str) -> bool:
    """Whether an op of this name is a plain function of its operands, as in a guard."""
    return name in _CONSTANTS or name == "calyx.cycle" or name.startswith("comb.")
