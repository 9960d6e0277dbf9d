"""The figures that trade the solver's time against its results, in one table for each algorithm.

Sizes and amounts of work are those at effort 1. They were set on the corpus of docs/performance.md.
The relaxation's members have their own tables, in `relax/population.py`.
"""

from collections.abc import Mapping
from typing import NamedTuple


class _ExactTuning(NamedTuple):
    """Up to which size an exact method pays. A larger size proves more optima, and takes longer."""

    flow_edges: int = 50_000
    mean_flow_edges: int = 10_000  # under a peak, where the flow only gives a bound and a candidate
    flow_edges_in_a_second: int = 35_000  # its time grows with the 2.5th power of the edges
    cpsat_variables: int = 100  # to finish the objective
    proof_variables: int = 40  # before any heuristic, and to lower the II or the length
    branching_nodes: int = 80  # which take less time than the import of CP-SAT
    branching_cycles: int = 1_000
    needed_variables: int = 3_000  # where there would be no schedule at all without it
    # These three are in CP-SAT's deterministic seconds.
    work: float = 0.05
    needed_work: float = 0.5
    work_alone: float = 10  # under scheduler=cpsat
    # Over wider windows its propagation creeps for hours, which its work limit does not count.
    most_cycles: int = 1_000_000


class _TimingTuning(NamedTuple):
    """More placements find a lower II or length more often, but cost time where there is none."""

    quick_placements: int = 4_000  # for each probe of a bisection
    thorough_placements: int = 300_000  # for the last few probes
    shortening_placements: int = 40_000  # for those of a length, if other searches follow,
    wide_gap: float = 0.1  # and many such probes may
    placements_per_operation: int = 200  # caps those on a small problem
    restart_after: int = 6  # placements for each operation, after which a run starts anew
    most_probes: int = 48  # of an II


class _TabuTuning(NamedTuple):
    """More steps shorten a job shop further. The wider the gap to the bound, the more it gets."""

    steps_per_operation_and_cycle: int = 10
    most_visits: int = 700_000_000  # to operations and dependences, over all steps
    tenure: int = 8  # the fewest steps for which an exchange may not be undone
    patience: int = 12_000  # steps without a gain, after which it returns to the best order
    random_steps: int = 12  # with which it leaves that again


class _RelaxationTuning(NamedTuple):
    """More rounds and more members avoid more poor local optima, in proportionally more time."""

    rounds: int = 300
    least_rounds: int = 40
    most_edge_rounds: int = 1_200_000_000  # Past it, a graph gets fewer rounds,
    pair_variables: int = 500_000  # and past this one member, on all cores.
    population_variables: int = 12_000  # over all pairs of members, of which there are up to three
    deep_cycles: int = 1_000  # from this length on, prices must react gently
    pauses: tuple[float, ...] = (0.55, 0.7, 0.85)  # the shares of a run after which it is rounded


class _DeviceTuning(NamedTuple):
    """`python -m benchmarks.gpu` measures the seconds. Those on a GPU are estimates."""

    # By engine: the seconds to load it, those of a step, and those of an item in a step.
    on_cpu: Mapping[str, tuple[float, float, float]] = {
        "numba": (0.0, 0.0, 1.1e-9),  # The discrete search loads Numba anyway.
        "torch": (1.5, 2e-4, 5e-9),
    }
    on_gpu: Mapping[str, tuple[float, float, float]] = {
        "triton": (2.0, 8e-6, 1e-11),
        "torch": (2.0, 4e-4, 1e-10),
    }
    # A batch of so many items stays in the 50 MB cache of an H100. It is not read from the card,
    # so that a seed gives the same batch on every card.
    gpu_items: int = 3_000_000
    most_gpu_members: int = 64
    items_per_cell: int = 6
    most_cells: int = 2**20  # of all profiles. Past it, a cell stands for several cycles.


class _PolishTuning(NamedTuple):
    """More sweeps lower the cost of a small graph. On a large one they gain little."""

    sweeps: int = 300
    least_sweeps: int = 30
    most_trials: int = 1_300_000  # in all sweeps together
    trials_when_huge: int = 6_500_000  # where even the least sweeps would have more
    most_pushed: int = 32  # by one move. Longer moves are dear, and only needed under limits.
    lagging: float = 0.025  # behind the best seed, from where the worst gives way to a plain one
    linear_variables: int = 10_000  # past which it gains nothing on a linear cost without limits
    sparing_variables: int = 2_000  # from which on few trials go to cycles far below a peak
    least_trials: int = 500  # in one sweep
    reach: int = 4  # the longest jump in cycles; a longer one is seldom accepted
    limited_reach: int = 32  # under limits, where it must clear a stretch of full cycles
    # The penalty for one holder too many starts below the cost of a typical move, and ends as a
    # wall. Hard limits from the start would leave a tight problem frozen.
    first_penalty: float = 0.1
    last_penalty: float = 20.0
    price_rate: float = 0.3  # a higher rate restores the limits sooner, and oscillates more
    price_decay: float = 0.999


class SwapCooling(NamedTuple):
    """One run of the swap search. The figures are relative to the cost of a typical cycle of delay.

    Each goes geometrically from its first value to its last. A broken dependence's penalty grows
    by `growth` in each sweep; more makes a run end legal more often, and dearer.
    """

    first_temperature: float
    last_temperature: float = 0.45
    first_penalty: float = 0.7
    last_penalty: float = 2.5
    first_growth: float = 0.3
    last_growth: float = 2.0
    decay: float = 0.9997
    reach: int = 10


class _SwapTuning(NamedTuple):
    """Longer runs and more rounds lower the cost under tight limits. A round is a pair of runs."""

    hot: SwapCooling = SwapCooling(30.0)  # forgets its start
    warm: SwapCooling = SwapCooling(4.0)
    cool: SwapCooling = SwapCooling(1.2, 0.35, 2.0, 4.0, 1.0)  # stays near its start
    sweeps_per_variable: int = 100
    least_sweeps: int = 2_000  # A run that cannot have these must not start hot.
    most_sweeps: int = 12_000
    most_rounds: int = 8
    most_moves: int = 36_000_000  # for one run of each round together
    idle_rounds: int = 5  # The search ends after this many rounds in a row
    small_gain: float = 0.003  # that gain less than this,
    small_gap: float = 0.01  # or within this gap to the bound.
    legalizing_sweeps: int = 1_500  # of a rounded relaxation,
    small_loss: float = 0.05  # which is skipped if a list schedule legalized it within this share
    longest_occupancy: int = 4  # Beyond it, few slots can be exchanged, and the polish runs too.
    # The rest is for the search for any legal schedule.
    finding: SwapCooling = SwapCooling(1.6, 0.11, 0.25, 1.2, 0.07, 0.08, 0.9998, 4)
    mending: SwapCooling = SwapCooling(0.4, 0.15, 0.6, 1.2, 0.07, 0.08, 0.9998, 4)
    finding_sweeps_per_variable: int = 12
    finding_moves: int = 10_000_000  # in the longest run
    # The rounds grow to that by these shares, for as long as each comes nearer than the last.
    finding_shares: tuple[float, ...] = (1 / 16, 1 / 4, 1, 1, 1)
    needed_rounds: int = 12  # full ones, where there would be no schedule at all
    least_use: float = 0.95  # of a pipeline's busiest resource. With more free slots, shifts do.


class _RepairTuning(NamedTuple):
    """More sweeps legalize tighter problems, but cost time where no schedule exists."""

    sweeps_per_variable: int = 3
    sweeps: tuple[int, int] = (300, 3_000)
    most_visits: int = 8_000_000  # to variables, over all sweeps
    # A probe gets the sweeps times this and its gap to the bound, within the limits that follow.
    factor_per_gap: float = 12.0
    factors: tuple[float, float] = (0.3, 8.0)
    least_trials: int = 30  # in one sweep
    trials_per_variable: float = 1 / 6
    # The temperature, in holders too many; the rate and the decay of the prices; the reach.
    mending: tuple[float, float, float, int] = (0.1, 0.15, 0.9995, 8)


class _AreaTuning(NamedTuple):
    """The annealing of a schedule with its binding. Temperatures are in registers of mean width."""

    # The visits for each operation, and the temperatures that runs so long start at.
    first_temperatures: tuple[tuple[int, int], tuple[float, float]] = ((2_000, 20_000), (0.33, 0.6))
    last_temperature: float = 0.15
    phases: int = 30
    cold_phases: int = 3  # in which no move may cost anything
    # n operations get factor · n^power visits, but at most so many for each, within these limits.
    factor: float = 4.0
    power: float = 2.5
    visits_per_operation: int = 2_000
    most_visits: tuple[int, int] = (10_000_000, 24_000_000)
    # In 100 moves, so many change a start. That is dear, and the relaxation has done most of it.
    retiming: int = 6
    retiming_if_tiny: int = 40


class _BoundTuning(NamedTuple):
    """A larger time-indexed program proves a higher bound. It never changes the schedule."""

    nodes_per_variable: int = 6
    least_nodes: int = 70_000
    most_nodes: int = 400_000
    band_visits: int = 25_000_000  # to constraints, over all steps,
    band_steps: tuple[int, int] = (80, 300)  # of which there are at least and at most these
    least_cover: float = 0.3  # of the prices, below which a band of cycles proves less than a mean
    long_band: int = 100  # cycles, unless it is at least so long
    near_peak: float = 0.9  # The mean is over the cycles up to the last that has this share of it.
    # Of a full relaxation, for the multipliers of a linear program: a shallow one, and a deep one.
    dual_efforts: tuple[float, float] = (0.2, 0.5)
    # The rest is for the program with the resource limits in it.
    limited_nodes: int = 150_000
    steps_per_cycle: int = 60  # of the mean window
    most_visits: int = 400_000_000  # to constraints, over all steps
    dual_weight: float = 1.0  # balances the steps of the multipliers against those of the nodes
    price_weight: float = 8.0  # and those of the prices against the multipliers'


EXACT = _ExactTuning()
TIMING = _TimingTuning()
TABU = _TabuTuning()
RELAXATION = _RelaxationTuning()
DEVICES = _DeviceTuning()
POLISH = _PolishTuning()
SWAPS = _SwapTuning()
REPAIR = _RepairTuning()
AREA = _AreaTuning()
BOUNDS = _BoundTuning()
