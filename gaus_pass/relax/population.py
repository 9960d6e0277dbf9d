"""Runs several relaxations side by side, and keeps the best legal rounding of each."""

from gaus_pass.analysis.program import Program
from gaus_pass.budget import Budget
from gaus_pass.discrete.incumbent import Incumbent
from gaus_pass.model.problem import Ints
from gaus_pass.options import Options
from gaus_pass.relax.coupled import Relaxed, relax
from gaus_pass.relax.rounding import roundings
from gaus_pass.threads import thread_map


def run_population(
    program: Program, options: Options, budget: Budget, members: int
) -> list[tuple[Ints | None, Relaxed]]:
    """For each of `members`, a legal schedule if one was found, and the final relaxation."""
    bests = [Incumbent(program.frame, options, None) for _ in range(members)]

    def round_member(pair: tuple[Incumbent, Relaxed]) -> None:
        for wish in roundings(program, pair[1].mean):
            pair[0].offer_wish(wish)

    with thread_map(len(program.width)) as each:
        for snapshot in relax(program, options, budget, members, each):
            each(round_member, zip(bests, snapshot, strict=True))
    return [(best.start, member) for best, member in zip(bests, snapshot, strict=True)]
