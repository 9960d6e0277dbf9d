"""Exports the problem of every region as an `ssp.instance`."""

from gaus_pass.mlir.adapter.protocol import PassContext
from gaus_pass.mlir.adapter.region import Region
from gaus_pass.mlir.bindings import Operation
from gaus_pass.mlir.design.demands import AFTER
from gaus_pass.mlir.design.evaluation import Evaluation, options_for
from gaus_pass.mlir.design.reading import Adapters, Design
from gaus_pass.mlir.export.ssp_writer import InstanceWriter
from gaus_pass.mlir.ir.diagnostics import diagnostic_of
from gaus_pass.model.errors import UnschedulableError
from gaus_pass.model.schedule import Solution
from gaus_pass.options import Options
from gaus_pass.solver.solve import solve


def export_ssp(root: Operation, adapters: Adapters, context: PassContext) -> str:
    """One instance for each region. Only an inner region that an outer one needs is solved."""
    design = Design([root], adapters, context)
    evaluation = Evaluation(design, context, _OnDemand(context.options))
    for walk in design.walks:
        try:
            evaluation.build(op for op in walk if op.name in adapters)
        # The problem that cannot be solved is the one that a bug report needs.
        except UnschedulableError as error:
            cause = diagnostic_of(error)
            where = cause.operation if cause else walk[-1]
            context.warn(where, f"the regions around this one are not exported: {error}")
    instances = []
    for number, region in enumerate(context.regions.values()):
        chaining = options_for(region, context.options).cycle_time is not None
        writer = InstanceWriter(region.problem, chaining)
        for loss in writer.losses():
            context.warn(region.owner, f"ssp cannot express {loss}")
        if stated := _stated_options(region):
            message = f"'gaus.options' is exported as \"{stated}\", which CIRCT does not read"
            context.warn(region.owner, message)
        followers = [op for op in region.operations if op is not None and AFTER in op.attributes]
        if followers:
            message = (
                f"ssp cannot express '{AFTER}', except where it equals a dependence: "
                "the exported problem may allow more schedules"
            )
            context.warn(followers[0], message)
        places = [None if op is None else str(op.location) for op in region.operations]
        instances.append(f"// {region.owner.name} {region.owner.location}")
        instances += writer.lines(f"region{number}", places, stated)
    return "".join(f"{line}\n" for line in instances)


def _stated_options(region: Region) -> str:
    """The region's own options as text. Its `units` are in its limits already."""
    stated = ((name, value) for name, value in region.overrides.items() if value is not None)
    return " ".join(f"{name.replace('_', '-')}={str(value).lower()}" for name, value in stated)


class _OnDemand:
    def __init__(self, options: Options) -> None:
        self._options = options

    def submit(self, region: Region) -> None:
        """A region that no other needs is exported unsolved."""

    def schedule(self, region: Region) -> Solution:
        return solve(region.problem, options_for(region, self._options))
