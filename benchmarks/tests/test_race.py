import os
import random
import time

import networkx
import numpy as np
import pytest

from benchmarks.corpus.suites import Benchmark
from benchmarks.peers import plain
from benchmarks.peers.attempt import Improvement, Peer
from benchmarks.race import __main__ as race
from benchmarks.race import ablations
from benchmarks.race.results import Result, Results
from benchmarks.race.runner import Job, Runner
from benchmarks.race.tables import report
from gaus_pass import Options, Schedule
from tests.problems import layered_problem

INSTANCE = Benchmark("memory", "layers", lambda: layered_problem(1, 20), Options(), 10)


@pytest.fixture
def corpus(tmp_path):
    rng, graph = random.Random(0), networkx.DiGraph()
    graph.add_edges_from((rng.randrange(op), op) for op in range(1, 30) for _ in range(2))
    (tmp_path / "rw").mkdir()
    networkx.write_gml(graph, tmp_path / "rw" / "small.gml.gz")
    depth = networkx.dag_longest_path_length(graph) + 1
    (tmp_path / "dags.csv").write_text(f"name,depth,memory_best\nsmall,{depth},9\n")
    return tmp_path


def lines(path):
    return path.read_text().strip().splitlines()


def test_a_race_resumes_and_runs_deterministic_peers_once(corpus, capsys):
    path = corpus / "race.jsonl"
    command = [str(corpus), "--results", str(path), "--factor", "1000", "--peers", "asap"]
    race.main([*command, "--seeds", "1"])
    first = lines(path)
    with path.open("a") as file:
        file.write('\n{"suite": "mem')
    race.main([*command, "sdc", "--seeds", "2"])
    assert lines(path)[:2] == first
    assert len(lines(path)) == 5
    runs = Results(path).of(Benchmark("memory", "small", None, None, None))
    assert {peer: len(each) for peer, each in runs.items()} == {"gaus": 2, "asap": 1, "sdc": 1}
    assert "| asap | sdc |" in capsys.readouterr().out
    assert (corpus / "race-memory.svg").stat().st_size


def test_ablations_report_each_chosen_variant(corpus, capsys):
    results = ["--results", str(corpus / "ablations.jsonl"), "--seeds", "1"]
    ablations.main([str(corpus), *results, "--only", "small", "--peers", "start", "cauchy"])
    assert capsys.readouterr().out.count(" s |") == 3


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--only", "large"], "no 'large'; it has small"),
        (["--peers", "gurobi"], "no 'gurobi'"),
        (["--suite", "loops"], "loops.csv: No such file"),
        (["--factor", "0"], "must be a positive number"),
    ],
)
def test_a_mistake_is_named(corpus, capsys, flags, message):
    with pytest.raises(SystemExit):
        race.main([str(corpus), "--results", str(corpus / "race.jsonl"), *flags])
    assert message in capsys.readouterr().err


def outcome(folder, misbehave, limit=600, memory=2**40, bound=-1):
    """Runs a peer that offers ASAP, and then misbehaves unless it is rehearsing."""
    parent = os.getpid()

    def run(attempt):
        plain.asap(attempt)
        return os.getpid() == parent or misbehave(attempt)

    results = Results(folder / "race.jsonl")
    Runner(results, memory).run([Job(INSTANCE, Peer("peer", run), 0, limit, bound)])
    return results.get(INSTANCE, "peer", 0)


def hang(_):
    time.sleep(600)


def test_a_peer_is_killed_at_its_limit(tmp_path):
    assert outcome(tmp_path, hang, limit=0.01).status == "out of time"


def test_a_peer_is_killed_past_the_memory_cap(tmp_path):
    assert outcome(tmp_path, hang, memory=1).status == "out of memory"


def test_a_peer_is_stopped_at_the_bound(tmp_path):
    assert outcome(tmp_path, hang, bound=10**9).status == "at the bound"


def test_a_crash_keeps_what_was_found(tmp_path):
    result = outcome(tmp_path, lambda _: os._exit(3))
    assert (result.status, len(result.trace)) == ("failed: exit status 3", 1)


def test_an_illegal_schedule_fails_the_run(tmp_path):
    result = outcome(tmp_path, lambda attempt: attempt.offer(Schedule(np.zeros(20, int))))
    assert result.status.startswith("failed: IllegalScheduleError")


def recorded(folder, instance, runs):
    """Each run is a peer, a seed, a limit, and its one improvement or None."""
    results = Results(folder / "race.jsonl")
    for peer, seed, limit, step in runs:
        trace = [Improvement(*step)] if step else []
        ending = (step[0], "finished") if step else (limit, "out of time")
        results.add(Result(instance.suite, instance.name, 20, peer, seed, limit, *ending, trace))
    return report([instance], results, 10)


def test_the_table_marks_losses_ties_and_short_limits(tmp_path):
    runs = [("gaus", seed, None, (1, 0, cost)) for seed, cost in enumerate((12, 11, 14))]
    runs += [
        ("alap", 0, 10, (0.5, 0, 12)),
        ("cpsat/cumulative", 0, 10, (2, 0, 13)),
        ("cpsat/indexed", 0, 10, (7, 0, 10)),
        ("highs/compact", 0, 3, None),
    ]
    cells = "12 (11–14) | 1.00 s | 12 *plain tie* at 0.50 s | 10 indexed **loss** at 7.00 s"
    assert f"| {cells} | none [3.0×] |" in recorded(tmp_path, INSTANCE, runs)


def test_the_flow_is_compared_with_the_first_effort_within_a_thousandth(tmp_path):
    instance = Benchmark("registers", "layers", None, None, None)
    runs = [
        ("gaus", 0, None, (4, 0, 1000)),
        ("gaus@0.1", 0, None, (1, 0, 1002)),
        ("gaus@0.3", 0, None, (2, 0, 1001)),
        ("sdc", 0, 120, (12, 0, 1000)),
    ]
    assert "| 2.00 s (gaus@0.3) | 12.00 s | 6× |" in recorded(tmp_path, instance, runs)


def test_a_loop_is_lost_by_ii_before_length(tmp_path):
    instance = Benchmark("loops", "loop", None, None, 9, best_ii=2, ii_bound=2)
    runs = [("gaus", 0, None, (1, 3, 5)), ("cpsat/indexed", 0, 10, (4, 2, 9))]
    runs.append(("cpsat/cumulative", 0, 10, (6, 2, 9)))
    text = recorded(tmp_path, instance, runs)
    assert "| gaus | 1 | 0 | 0 | 1 | 0 | 1.00 s | 1.00 s |" in text
    assert "2, 9 in 4.00 s **loss**" in text
