"""Refuses to run one of CIRCT's passes where it is known to go wrong on what we build."""

from collections.abc import Iterable

from gaus_pass.mlir import ir
from gaus_pass.mlir.bindings import Operation
from gaus_pass.mlir.ir.diagnostics import IRError
from gaus_pass.mlir.passes.pipeline import Element

_TO_CALYX = "lower-loopschedule-to-calyx"


def check_native(elements: Iterable[Element], root: Operation) -> None:
    for element in elements:
        check_native(element.nested or (), root)
        if element.name != _TO_CALYX:
            continue
        for pipeline in ir.outermost(root, lambda op: op.name == "loopschedule.pipeline"):
            if any("gaus.start" in op.attributes for op in ir.walk(pipeline)):
                raise IRError(
                    pipeline,
                    f"'{_TO_CALYX}' cannot lower a pipeline of gaus-apply: it ignores the II and "
                    "the start times, and it runs a loop with fewer trips than stages too often",
                )
