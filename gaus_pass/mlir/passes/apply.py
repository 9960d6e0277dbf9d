"""`gaus-apply`: lets each adapter rewrite its ops to follow their schedules."""

from functools import partial

from gaus_pass.mlir.adapter.protocol import Rewrites, TakesOptions
from gaus_pass.mlir.design.reading import Adapters
from gaus_pass.mlir.passes.definition import Pass, PassRun
from gaus_pass.mlir.passes.verify import verified


def run_apply(run: PassRun) -> None:
    """Verifies every schedule before the first rewrite."""
    # An op may be erased before its turn, so nothing is asked of it after the first rewrite.
    rewrites = [
        partial(adapter.apply, op, regions, context)
        for (op, regions), context in verified(run)
        if isinstance(adapter := run.adapters[op.name], Rewrites)
    ]
    for rewrite in rewrites:
        rewrite()


def option_classes(adapters: Adapters) -> list[type]:
    """The dataclasses that hold the adapters' options of this pass."""
    kinds = (each.apply_options for each in adapters.values() if isinstance(each, TakesOptions))
    return [kind for kind in dict.fromkeys(kinds) if kind is not None]


PASS = Pass(
    "Rewrite scheduled IR for CIRCT's next passes.",
    run_apply,
    rewrites=True,
    option_classes=option_classes,
)
