"""`gaus-prepare`: lets each adapter rewrite its ops so that they schedule better."""

from dataclasses import replace

from gaus_pass.mlir.adapter.protocol import Prepares
from gaus_pass.mlir.design.reading import Design
from gaus_pass.mlir.passes.definition import Pass, PassRun
from gaus_pass.options import LEAST, Unrolling
from gaus_pass.solver.budget import Budget


def run_prepare(run: PassRun) -> None:
    context = run.context
    if (
        context.options.cycle_time == LEAST
    ):  # The period is chosen later, for the loops as they are.
        context.options = replace(context.options, cycle_time=None)
    budget = Budget(context.options.effort, context.options.time_limit, run.progress)
    # Bad input is refused here, where the message can point at the user's own ops.
    reading = context.fresh()
    design = Design(run.roots, run.adapters, reading)
    context.kernels = reading.kernels
    groups = [
        (adapter, [op for op in design.kernel_ops if run.adapters[op.name] is adapter])
        for adapter in dict.fromkeys(run.adapters[op.name] for op in design.kernel_ops)
    ]
    for adapter, ops in groups:
        if isinstance(adapter, Prepares):
            adapter.prepare(ops, context, run.adapters, budget)


PASS = Pass(
    "Rewrite loops and clean up kernels so that they pipeline well.",
    run_prepare,
    rewrites=True,
    option_classes=lambda _: [Unrolling],
)
