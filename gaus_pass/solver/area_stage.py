"""The last stage under `objective=area`, which settles what the others have only estimated."""

from functools import partial

import numpy as np

from gaus_pass.model.schedule import Schedule
from gaus_pass.solver.budget import Budget
from gaus_pass.solver.discrete.binding import AreaAnnealer, has_choices, make_area_model
from gaus_pass.solver.search import SearchState
from gaus_pass.solver.tuning import AREA, EXACT
from gaus_pass.support.threads import thread_map


def bind(search: SearchState, budget: Budget) -> None:
    """Anneals schedules together with their units and registers, or else these alone."""
    sharing, best, options = search.best.sharing, search.best.start, search.options
    if not sharing or best is None or search.first is None or not has_choices(sharing):
        return
    if search.area - search.history[-1].bound <= options.gap * search.area:
        return
    if options.max_latency is None and sharing.end(search.first) < sharing.end(best):
        best = search.first
    is_tiny = len(search.program.width) <= EXACT.proof_variables
    # A list schedule treats like parts of a body alike, so that more of their logic merges.
    starts = [best] if is_tiny else [best, search.first]
    models = [make_area_model(sharing, search.windows, options.cycle_time, e) for e in starts]
    count, width = len(models[0].active), sharing.datapath.width
    most = np.clip(AREA.visits_per_operation * count, *AREA.most_visits)
    visits = budget.steps(min(AREA.factor * count**AREA.power, most))
    retiming = AREA.retiming_if_tiny if is_tiny else AREA.retiming
    retiming *= options.polish and options.scheduler != "list"
    # A short run must not be so hot that it forgets the schedule.
    hottest = np.interp(visits / count if retiming else np.inf, *AREA.first_temperatures)
    cooling = np.geomspace(hottest, AREA.last_temperature, AREA.phases)
    cooling = np.append(cooling * width.sum() / max((width > 0).sum(), 1), [0] * AREA.cold_phases)
    with thread_map(count) as each:
        streams = np.random.default_rng(options.seed).spawn(len(starts))
        annealers = each(lambda e: AreaAnnealer(*e), zip(models, starts, streams, strict=True))
        for phase in budget.pace("binding", len(cooling)):
            settings = {"temperature": cooling[phase], "retiming": retiming}
            each(partial(AreaAnnealer.run, visits=visits // AREA.phases + 1, **settings), annealers)
    for start, binding in (annealer.best() for annealer in annealers):
        search.offer_area(Schedule(start, search.windows.ii, binding=binding))
    search.record("binding")
