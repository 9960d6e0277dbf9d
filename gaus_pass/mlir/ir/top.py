"""Carries out `--top` on MLIR."""

from gaus_pass.mlir import ir
from gaus_pass.mlir.bindings import Operation, ir_of
from gaus_pass.model.errors import OptionError
from gaus_pass.support.spelling import did_you_mean

_KERNELS = ("func.func", "hw.module")


def keep_top(module: Operation, asked: str) -> None:
    """Leaves that kernel, and those that it uses, which become private."""
    ops = (op for op in ir.children(module) if op.name in _KERNELS and ir.blocks(op))
    kernels = {ir.string(op, "sym_name") or "": op for op in ops}
    name = asked if asked in kernels else asked.removeprefix("@")
    if name not in kernels:
        raise OptionError(f"there is no function '{asked}'{did_you_mean(name, list(kernels))}")
    used = [top := kernels.pop(name)]
    for kernel in used:
        names = (symbol for op in ir.walk(kernel) for symbol in referred_symbols(op))
        used += [kernels.pop(each) for each in names if each in kernels]
    for op in kernels.values():
        op.erase()
    ir.remove(top, "sym_visibility")
    for op in used[1:]:
        op.attributes["sym_visibility"] = ir_of(op).StringAttr.get("private", op.context)


def referred_symbols(op: Operation) -> list[str]:
    """The names of the symbols that the attributes of `op` refer to."""
    names = ir.attribute_names(op)
    is_reference = (type(op.attributes[each]).__name__ == "FlatSymbolRefAttr" for each in names)
    return [ir.string(op, n) or "" for n, is_so in zip(names, is_reference, strict=True) if is_so]
