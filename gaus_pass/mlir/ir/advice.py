"""Adds the way out to the errors with which MLIR's parser refuses what frontends print."""

import re
from dataclasses import replace

from gaus_pass.mlir.ir.diagnostics import Diagnostic
from gaus_pass.mlir.ir.stand_ins import user_spelling

_GENERIC = (
    "print the file with the frontend's own tool and --mlir-print-op-generic, "
    "and read that with --allow-unregistered-dialect"
)
_ADVICE = {
    r"custom op '(func|return|constant|addi|addf|muli|mulf|load|store|alloc)' is unknown": (
        "this is the syntax of MLIR 14 or older; write func.func, return inside it, and the "
        "dialect before each other op, as in arith.addi and memref.load"
    ),
    r"custom op '.*' is unknown|not found for custom op": (
        f"only its own dialect can read that syntax, so {_GENERIC}"
    ),
    r"unregistered dialect|dialect '.*' provides no (attribute|type) parsing hook": (
        "pass --allow-unregistered-dialect"
    ),
}


def with_advice(diagnostic: Diagnostic) -> Diagnostic:
    """`diagnostic` in the user's spelling, and with what to do about it if that is known."""
    message = user_spelling(diagnostic.message)
    for pattern, advice in _ADVICE.items():
        if diagnostic.severity == "error" and re.search(pattern, message):
            message = message.partition(". If this is intended")[0].strip()
            return replace(diagnostic, message=f"{message}; {advice}", notes=())
    return replace(diagnostic, message=message)
