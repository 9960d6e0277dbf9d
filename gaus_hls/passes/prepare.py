"""`gaus-prepare`: rewrites functions so that they schedule better."""

from collections import defaultdict
from dataclasses import replace

from dialect_adapters.software.adapter import FunctionAdapter
from gaus_pass.mlir import ir
from gaus_pass.mlir.bindings import Operation
from gaus_pass.mlir.design.reading import Design
from gaus_pass.mlir.passes.definition import Pass, PassRun
from gaus_pass.model.errors import OptionError
from gaus_pass.options import LEAST, Rewriting
from gaus_pass.solver.budget import Budget


def run_prepare(run: PassRun) -> None:
    """Nothing is written until all functions are prepared."""
    from gaus_hls.explore.functions import Preparation
    from gaus_hls.transforms.catalog import parse_steps
    from gaus_hls.transforms.weights import move_weights_outside

    context, asked = run.context, run.context.options_of(Rewriting)
    parse_steps(asked.rewrites or "")  # They are checked even if there is no function.
    if context.options.cycle_time == LEAST:  # It is chosen later, for the loops as they are.
        context.options = replace(context.options, cycle_time=None)
    budget = Budget(context.options.effort, context.options.time_limit, run.progress)
    if asked.weights == "outside":
        if context.options.interface != "axi" or any(e.name in run.adapters for e in run.roots):
            raise OptionError("weights=outside needs interface=axi, and must run on a whole module")
        for root in run.roots:
            move_weights_outside(root, context)
    # Bad input is refused here, where the message can point at the user's own ops.
    design = Design(run.roots, run.adapters, reading := context.fresh())
    context.kernels = reading.kernels
    by_module = defaultdict[Operation, list[Operation]](list)
    for op in design.kernel_ops:
        around = list(ir.ancestors(op))
        is_ours = isinstance(run.adapters[op.name], FunctionAdapter) and ir.blocks(op)
        if is_ours and not any(each.name == op.name for each in around):
            by_module[around[0] if around else op].append(op)
    prepared = [
        (module, Preparation(ops, context, run.adapters, budget, asked))
        for module, ops in by_module.items()
    ]
    for module, each in prepared:
        each.check_steps(module)
    for _, each in prepared:
        each.write()


PASS = Pass(
    "Rewrite loops and clean up kernels so that they pipeline well.",
    run_prepare,
    rewrites=True,
    option_classes=lambda _: [Rewriting],
)
