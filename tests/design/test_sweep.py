import os
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from itertools import count
from multiprocessing import get_context
from pathlib import Path

import pytest

from gaus_pass import OptionError, Options, ProblemError, SweepPoint, mlir, solve, sweep
from gaus_pass.design.sweep import run_sweep
from gaus_pass.mlir.passes.pass_options import parse_options
from gaus_pass.options import option_text
from gaus_pass.tools import sweep as sweep_cli
from tests.problems import layered_problem

EXAMPLE = Path(__file__).parents[2] / "examples" / "chip.mlir"
CHIP = EXAMPLE.read_text()
QUICK = Options(effort=0.1)


def both_sweeps(executor):
    axes = {"units.alu": [1, 2, 4], "max_latency": [8, 14, 40]}
    return (
        sweep(layered_problem(1, 24), axes, QUICK, executor=executor),
        mlir.sweep(CHIP, {"pool.multiplier": [2, 3, 6, 7]}, QUICK, executor=executor),
    )


def test_the_front_is_the_same_serially_in_threads_in_processes_and_on_dask(capsys):
    from distributed import Client

    serial = both_sweeps(None)
    assert all(len(each.front) > 1 and any(p.error for p in each.points) for each in serial)
    for pool in (ThreadPoolExecutor(2), ProcessPoolExecutor(2, get_context("spawn"))):
        with pool:
            assert both_sweeps(pool) == serial
    with Client(n_workers=2, threads_per_worker=2, dashboard_address=None) as client:
        assert both_sweeps(client.get_executor()) == serial
        flags = ["--vary=pool.multiplier=3,6", f"--dask={client.scheduler.address}", "--csv=-"]
        assert sweep_cli.main([str(EXAMPLE), *flags]) == 0
    assert "front,3,793,6," in capsys.readouterr().out


def test_the_front_holds_one_of_each_unbeaten_point_and_its_options_reproduce_it():
    problem = layered_problem(2, 24, pipelined=True)
    result = sweep(problem, {"units.alu": [1, 2, 3, 50, 60], "ii": [8, 12, 20]}, QUICK)
    figures = {tuple(p.figures().values()) for p in result.points if p.error is None}
    unbeaten = {
        mine
        for mine in figures
        if not any(all(map(int.__le__, other, mine)) for other in figures - {mine})
    }
    assert [tuple(point.figures().values()) for point in result.front] == sorted(unbeaten)
    assert 1 < len(unbeaten) < len(result.points) == 15
    for point in result.front:
        again = solve(problem, parse_options(option_text(point.options))[0])
        assert (again.ii, again.length, again.cost) == (point.ii, point.cycles, point.cost)


def fragile(options):
    if options.ii == 2:
        os._exit(1)
    return SweepPoint(options, options.ii, 1, 12 // (options.ii - 3))


def test_a_point_that_raises_or_kills_its_process_loses_no_other():
    with ProcessPoolExecutor(2, get_context("fork")) as pool:
        result = run_sweep(fragile, {"ii": range(2, 8)}, Options(), pool)
    killed, raised, *others = result.points
    assert "process died" in killed.error
    assert "ZeroDivisionError" in raised.error
    assert [point.cost for point in others] == [12, 6, 4, 3]
    assert list(result.front) == others


@pytest.mark.parametrize(
    ("vary", "cause"),
    [
        ({}, "something to vary"),
        ({"ii": []}, "a value for each"),
        ({"ii": count(1)}, "at most 10,000 points"),
        ({"seed": [1]}, "cannot vary 'seed'"),
        ({"ii": [1, 0]}, "option 'ii' must be"),
        ({"units.alu": [1.5]}, "option 'units' must be"),
    ],
)
def test_a_bad_axis_is_refused_before_any_point(vary, cause):
    with pytest.raises(OptionError, match=cause):
        sweep(layered_problem(0), vary)


def test_text_that_does_not_parse_is_one_located_error():
    with pytest.raises(ProblemError, match=r"<input>:2:\d+: expected"):
        mlir.sweep("\nfunc.func @f(", {"ii": [1, 2]})


def test_options_survive_their_text():
    options = Options(library='my "own" parts.toml', units="a b:2", polish=False, cycle_time=0.1)
    assert parse_options(option_text(options))[0] == options
