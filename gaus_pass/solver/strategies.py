"""What each value of the option `scheduler` runs, and in which order."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from gaus_pass.options import Scheduler
from gaus_pass.solver import finders, stages
from gaus_pass.solver.area_stage import bind
from gaus_pass.solver.budget import Budget
from gaus_pass.solver.discrete.timing import Finder
from gaus_pass.solver.search import SearchState
from gaus_pass.solver.tuning import EXACT
from gaus_pass.support.jit import StillCompiling

_BEFORE_BINDING = 0.6  # the share of the time


class Stage(NamedTuple):
    run: Callable[[SearchState, Budget], object]
    #: The share that it may take of the time that is left.
    share: float = 1.0
    #: Whether it runs even if the best schedule is already within the gap of its bound.
    always: bool = False
    #: Whether it pays where the cost is only an estimate of the area, which `bind` settles.
    serves_area: bool = True

    @property
    def is_slow(self) -> bool:
        """On a tiny problem, `bind` is done before such a stage has loaded its kernels."""
        return self.share < 1


class Strategy(NamedTuple):
    """`finders` serve the search for the II and the length, and `stages` lower the objective."""

    finders: Sequence[Finder] = ()
    stages: Sequence[Stage] = ()

    def minimize(self, search: SearchState, budget: Budget) -> None:
        # Under `latency`, the search for the length has done the work.
        is_done = search.options.objective == "latency"
        if is_done and not any(stage.always for stage in self.stages):
            return
        is_estimate = search.best.sharing is not None and search.windows.ii != 1
        is_tiny = is_estimate and len(search.program.width) <= EXACT.proof_variables
        before = budget.share(_BEFORE_BINDING if is_estimate else 1)
        for stage in self.stages:
            if len(search.program.width) == 1 or before.expired():
                break
            is_useless = (is_estimate and not stage.serves_area) or (is_tiny and stage.is_slow)
            if stage.always or not (search.best.good_enough or is_useless):
                with suppress(StillCompiling):
                    stage.run(search, before.share(stage.share))
        if not budget.expired():
            with suppress(StillCompiling):
                bind(search, budget)


_PLAIN = Stage(stages.try_plain_orders)
_AFTER_RELAXING = (
    Stage(stages.legalize_relaxation, 0.2),
    Stage(stages.bound, 0.35, serves_area=False),
    Stage(stages.swap, 0.9, serves_area=False),
    Stage(stages.polish, 0.95),
    Stage(stages.retime),
)

STRATEGIES: dict[Scheduler, Strategy] = {
    "auto": Strategy(
        (
            finders.by_cpsat_if_tiny,
            finders.by_repair,
            finders.by_swaps,
            finders.by_cpsat_if_needed,
        ),
        (
            Stage(stages.solve_by_flow),
            Stage(stages.solve_if_tiny, serves_area=False),
            _PLAIN,
            Stage(stages.relax_unless_swapping, 0.5),
            *_AFTER_RELAXING,
            Stage(stages.finish_if_small, serves_area=False),
        ),
    ),
    "gaus": Strategy(
        (finders.by_repair, finders.by_swaps, finders.by_relaxation),
        (_PLAIN, Stage(stages.relax, 0.5, always=True), *_AFTER_RELAXING),
    ),
    "gaus-paper": Strategy(
        (finders.by_repair, finders.by_swaps, finders.by_published_relaxation),
        (_PLAIN, Stage(stages.relax_as_published, 0.5, always=True), Stage(stages.polish)),
    ),
    "cpsat": Strategy(
        (finders.by_cpsat,), (Stage(stages.try_extremes), Stage(stages.solve_by_cpsat))
    ),
    "list": Strategy(),
}
