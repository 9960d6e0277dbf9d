"""From IR to regions: the adapters' problems, with what options and attributes add to them."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from gaus_pass.mlir import ir
from gaus_pass.mlir.adapter.protocol import Adapter, PassContext
from gaus_pass.mlir.adapter.region import Region, locating
from gaus_pass.mlir.bindings import Operation
from gaus_pass.mlir.passes.demands import Demands
from gaus_pass.model.schedule import Schedule, Solution
from gaus_pass.options import Options, unit_counts

Adapters = Mapping[str, Adapter]
Scheduler = Callable[[Region], Schedule]
# For each kernel's op, how many it may use of each unit.
Shares = Mapping[Operation, Mapping[str, int]]


class Kernel(NamedTuple):
    """An op that an adapter takes, and its regions, inner ones first."""

    op: Operation
    regions: list[Region]

    def least_units(self) -> Counter[str]:
        """How many it needs of each resource that its operations hold, however slowly it runs."""
        least = Counter[str]()
        for region in self.regions:
            problem = region.problem
            held = Counter(problem.resources[index].name for index in problem.holdings.resource)
            least |= Counter(held.keys()) if region.shares_units else held
        return least

    def cycles(self, *, by_ii: bool) -> int:
        """Its cycles in all if they are known. Or else the sum of the regions' lengths, or IIs."""
        last = self.regions[-1]
        whole = last.cycles if last.owner == self.op else None
        parts = ((by_ii and region.schedule.ii) or region.length for region in self.regions)
        return sum(parts) if whole is None else whole


class Design:
    """The ops below `roots` that adapters take. It can be extracted any number of times."""

    def __init__(self, roots: Sequence[Operation], adapters: Adapters) -> None:
        self.adapters = adapters
        tops = (top for root in roots for top in ir.outermost(root, lambda op: op.name in adapters))
        #: For each outermost op that has an adapter, all ops in it, inner first, and then itself.
        self.trees = [ir.walk(top) for top in tops]
        self.kernel_ops = [op for tree in self.trees for op in tree if op.name in adapters]
        self._demands = Demands(op for tree in self.trees for op in tree)

    def extract(
        self, context: PassContext, scheduler: Scheduler, shares: Shares | None = None
    ) -> list[Kernel]:
        """Fills `context.regions`. Each asks `scheduler` when its schedule is first needed."""
        kernels = self.extract_some(self.kernel_ops, context, scheduler, shares)
        context.diagnostics += self._demands.ignored(context.regions.values())
        return kernels

    def extract_some(
        self,
        ops: Iterable[Operation],
        context: PassContext,
        scheduler: Scheduler,
        shares: Shares | None = None,
    ) -> list[Kernel]:
        kernels = [Kernel(op, []) for op in ops]
        for op, regions in kernels:
            share = (shares or {}).get(op, {})
            with locating(op):
                for region in self.adapters[op.name].regions(op, context):
                    self._demands.impose(region)
                    _limit_units(region, context.options, share)
                    region._scheduler = scheduler
                    context.regions[region.owner.operation] = region
                    regions.append(region)
        return kernels


def options_for(region: Region, options: Options) -> Options:
    """The pass's options as they hold in `region`."""
    options = replace(options, **region.overrides)
    return options if region.problem.pipelined else replace(options, ii=None)


def accept(region: Region, solution: Solution, context: PassContext) -> Solution:
    """Returns `solution` unless the region refuses it, and passes its warnings on."""
    region.check(solution)
    for warning in solution.warnings:
        context.warn(region.owner, warning)
    return solution


def _limit_units(region: Region, options: Options, share: Mapping[str, int]) -> None:
    """The option `units` replaces a limit, and a share of the pool can only lower it."""
    problem = region.problem.with_limits(unit_counts(options_for(region, options).units))
    own = {resource.name: resource.limit for resource in problem.resources if resource.limit}
    region.problem = problem.with_limits({n: min(c, own.get(n, c)) for n, c in share.items()})
    region.overrides = {**region.overrides, "units": None}
