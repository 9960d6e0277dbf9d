"""Adds the way out to the errors with which we refuse what frontends print."""

import re
from dataclasses import replace
from typing import Any

from gaus_pass.mlir import ir
from gaus_pass.mlir.bindings import Operation
from gaus_pass.mlir.ir.diagnostics import Diagnostic, IRError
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
ARCHIVE_MAGIC = b"PK\3\4"
ARCHIVE_ADVICE = (
    "this is an archive, and not MLIR; save a model with torch.export.save, "
    "in a file whose name ends in .pt2"
)
_NO_ARRAYS = "has lost the sizes of its arrays; give the C source, in a file that ends in .c"
#: No MLIR starts like these.
_LANGUAGES = {
    r"; ModuleID|source_filename\s*=|target (triple|datalayout)\s*=|(define|declare) ": (
        f"this is LLVM IR, which {_NO_ARRAYS}"
    ),
    r"#\s*(include|define|pragma|ifn?def|if)\b(?!\s*=)|/\*|(typedef|static|extern|struct|enum|const"
    r"|void|unsigned|signed|char|short|int|long|float|double|u?int\d+_t)[\s*]": (
        "this is C, and not MLIR; give it in a file whose name ends in .c"
    ),
    r"(import|from|class|def) \w|\"\"\"": (
        "this is Python, and not MLIR; pass the model to gaus_hls.compile, "
        "or save it with torch.export.save as a .pt2 file"
    ),
}
_BLANK = re.compile(r"(?:\s+|//.*)*+")


def other_language(text: str) -> tuple[int, str] | None:
    """If `text` is in a language that users mistake for our input: where it starts, and advice."""
    start = len(next(_BLANK.finditer(text))[0])
    found = (advice for mark, advice in _LANGUAGES.items() if re.compile(mark).match(text, start))
    return next(((start, advice) for advice in found), None)


def refuse_llvm_functions(module: Operation) -> None:
    """No pass of ours would look inside them."""
    for op in ir.children(module):
        if op.name == "llvm.func" and ir.blocks(op):
            message = f"an llvm.func {_NO_ARRAYS}, or the MLIR from before it was lowered to LLVM"
            raise IRError(op, message)


def heard(native: Any) -> Diagnostic:
    """A diagnostic of MLIR's own, as one of ours."""
    return _with_advice(_converted(native))


def _converted(native: Any) -> Diagnostic:
    try:
        message = native.message
    except RuntimeError:
        message = "something is wrong with a name here, and that name is not UTF-8"
    # The source line says as much as this note, which can hold a whole module.
    notes = [_converted(note) for note in native.notes]
    notes = [note for note in notes if not note.message.startswith("see current operation")]
    return Diagnostic(native.severity.name.lower(), message, native.location, None, tuple(notes))


def _with_advice(diagnostic: Diagnostic) -> Diagnostic:
    """`diagnostic` in the user's spelling, and with what to do about it if that is known."""
    message = user_spelling(diagnostic.message)
    for pattern, advice in _ADVICE.items():
        if diagnostic.severity == "error" and re.search(pattern, message):
            message = message.partition(". If this is intended")[0].strip()
            return replace(diagnostic, message=f"{message}; {advice}", notes=())
    return replace(diagnostic, message=message)
