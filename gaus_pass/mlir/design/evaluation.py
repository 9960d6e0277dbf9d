"""Builds the regions of a design from the leaves up, each on the schedules of its inputs."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, Protocol

from gaus_pass.mlir.adapter.protocol import PassContext
from gaus_pass.mlir.adapter.region import Region, locating
from gaus_pass.mlir.adapter.tree import RegionNode
from gaus_pass.mlir.bindings import Operation
from gaus_pass.mlir.design.reading import Design
from gaus_pass.model.errors import UnschedulableError
from gaus_pass.model.schedule import Schedule
from gaus_pass.options import Options, unit_counts

#: For each kernel's op, how many it may use of each unit.
Shares = Mapping[Operation, Mapping[str, int]]


class Scheduler(Protocol):
    """Where schedules come from: the solver, or the attributes in the IR."""

    def submit(self, region: Region) -> None:
        """Announces a region, so that it can be solved together with others."""

    def schedule(self, region: Region) -> Schedule:
        """The verified schedule of a region that was submitted."""


class Kernel(NamedTuple):
    """An op that an adapter takes, and its regions, inner ones first."""

    op: Operation
    regions: list[Region]

    def least_units(self) -> Counter[str]:
        """How many it needs of each resource that its operations hold, however slowly it runs."""
        least = Counter[str]()
        for region in self.regions:
            problem = region.problem
            held = Counter(problem.resources[index].owner for index in problem.holdings.resource)
            least |= Counter(held.keys()) if region.shares_units else held
        return least

    def cycles(self, *, by_ii: bool) -> int:
        """Its cycles in all if they are known. Or else the sum of the regions' lengths, or IIs."""
        last = self.regions[-1]
        whole = last.cycles if last.owner == self.op else None
        parts = ((by_ii and region.schedule.ii) or region.length for region in self.regions)
        return sum(parts) if whole is None else whole


class Evaluation:
    """One walk over the tree. It fills `context.regions`."""

    def __init__(
        self,
        design: Design,
        context: PassContext,
        scheduler: Scheduler,
        shares: Shares | None = None,
    ) -> None:
        self._design, self._context, self._scheduler = design, context, scheduler
        self._shares = shares or {}
        self._built: dict[RegionNode, Region] = {}
        self._own: dict[RegionNode, Region] = {}  # without the nodes that return an input
        self._scheduled: dict[Region, bool] = {}

    def build(self, ops: Iterable[Operation] | None = None) -> list[Kernel]:
        """Builds the regions of `ops`, or of all kernels. It solves only what others need."""
        design, context = self._design, self._context
        kernels = [Kernel(op, []) for op in (design.kernel_ops if ops is None else ops)]
        try:
            for node, op in _by_level(design, kernels):
                self._build_node(node, op)
            if one_at_a_time := [kernel for kernel in kernels if kernel.op not in design.nodes]:
                self._collect(kernels)
                self.schedule(context.regions.values())  # Such an adapter may read any of them.
                for kernel in one_at_a_time:
                    self._run_generator(kernel)
        finally:
            self._collect(kernels)
        return kernels

    def schedule(self, regions: Iterable[Region]) -> None:
        """Gives a schedule to each of `regions` that has none."""
        for region in regions:
            if region not in self._scheduled:
                try:
                    with locating(region.owner, region.operations):
                        region.schedule = self._scheduler.schedule(region)
                    self._scheduled[region] = True
                except UnschedulableError:
                    if not region.is_trial:
                        raise
                    self._scheduled[region] = False

    def _build_node(self, node: RegionNode, op: Operation) -> None:
        if node in self._built:
            return
        needed = [self._built[each] for each in node.inputs]
        self.schedule(needed)
        inputs = [region if self._scheduled[region] else None for region in needed]
        with locating(op):
            region = self._built[node] = self._design.build(node, inputs)
            if region not in inputs:
                self._submit(region, op, is_trial=node.is_trial)
                if not node.is_trial:
                    self._own[node] = region

    def _run_generator(self, kernel: Kernel) -> None:
        op = kernel.op
        with locating(op):
            for region in self._design.adapters[op.name].regions(op, self._context):
                self._submit(region, op, is_trial=False)
                self._context.regions[region.owner.operation] = region
                kernel.regions.append(region)
                self.schedule([region])

    def _submit(self, region: Region, op: Operation, *, is_trial: bool) -> None:
        self._design.demands.impose(region)
        _limit_units(region, self._context.options, self._shares.get(op, {}))
        if is_trial:  # Only its II and its length are compared.
            region.is_trial = True
            region.overrides = {**region.overrides, "objective": "latency"}
        self._scheduler.submit(region)

    def _collect(self, kernels: Sequence[Kernel]) -> None:
        """Lists the regions in the order of the IR, and not in that of the levels."""
        for op, regions in kernels:
            if (nodes := self._design.nodes.get(op)) is not None:
                regions[:] = [self._own[node] for node in nodes if node in self._own]
            for region in regions:
                self._context.regions.pop(owner := region.owner.operation, None)
                self._context.regions[owner] = region


def options_for(region: Region, options: Options) -> Options:
    """The pass's options as they hold in `region`."""
    changes = region.overrides if region.problem.pipelined else {**region.overrides, "ii": None}
    options = replace(options, **changes)
    # Where every stage works in every cycle, each cycle of a value's life takes a register.
    is_plain = options.objective == "area" and not region.shares_units
    return replace(options, objective="registers") if is_plain else options


def _by_level(design: Design, kernels: Sequence[Kernel]) -> list[tuple[RegionNode, Operation]]:
    """The nodes that `kernels` need, leaves first, each with the kernel that it belongs to."""
    depth: dict[RegionNode, int] = {}
    levels = defaultdict[int, list[tuple[RegionNode, Operation]]](list)
    for kernel in kernels:
        pending = list(reversed(design.nodes.get(kernel.op, ())))
        while pending:
            node = pending[-1]
            if missing := [each for each in node.inputs if each not in depth]:
                pending += reversed(missing)
            elif pending.pop() not in depth:
                depth[node] = 1 + max((depth[each] for each in node.inputs), default=0)
                levels[depth[node]].append((node, design.kernel_of.get(node, kernel.op)))
    return [pair for level in sorted(levels) for pair in levels[level]]


def _limit_units(region: Region, options: Options, share: Mapping[str, int]) -> None:
    """The option `units` replaces a limit, and a share of the pool can only lower it."""
    if units := region.overrides.get("units", options.units):
        region.problem = region.problem.with_limits(unit_counts(units))
    if share:
        shared = (each for each in region.problem.resources if each.owner in share)
        lower = {r.name: min(share[r.owner], r.limit or share[r.owner]) for r in shared}
        region.problem = region.problem.with_limits(lower)
    region.overrides = {**region.overrides, "units": None}
