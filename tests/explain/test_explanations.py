"""Every claim, advice and suggestion on random problems, checked by solving or by plain sums."""

import random
import re
from collections import Counter
from dataclasses import replace
from functools import cache

import pytest

from gaus_pass import Options, ProblemBuilder, UnschedulableError, solve
from gaus_pass.explain.advice import MOST_OPERATIONS
from gaus_pass.explain.explanation import explain
from tests.problems import layered_problem, legal_starts, live_bits, tiny_problem


def random_requests(count):
    for seed in range(count):
        rng = random.Random(seed)
        problem, cycle_time = tiny_problem(seed)
        if seed % 8 == 0:
            problem = layered_problem(seed, 14, pipelined=rng.random() < 0.5, limit=1)
        if problem.pipelined:
            problem = replace(problem, target_ii=rng.choice([None, None, 1, 2, 6]))
        yield (
            problem,
            Options(
                objective=rng.choice(["latency", "registers"]),
                ii=rng.choice([None, None, 1, 2, 5]) if problem.pipelined else None,
                max_latency=rng.choice([None, None, 1, 3, 9]),
                cycle_time=cycle_time and rng.choice([cycle_time, cycle_time, 1.5]),
            ),
        )


@cache
def outcomes(count=600):
    explanations, refusals = [], []
    for problem, options in random_requests(count):
        try:
            explanations.append(explain(problem, solve(problem, options), options))
        except UnschedulableError as error:
            refusals.append((problem, options, error))
    return explanations, refusals


def findings(*causes):
    found = [(e, f) for e in outcomes()[0] for f in e.findings if f.cause in causes]
    assert len(found) >= 10
    return found


def test_every_suggested_value_schedules():
    suggested = Counter()
    for problem, options, error in outcomes()[1]:
        suggestion = error.suggestion
        if "cycle_time" in suggestion:
            # A clock is only promised to fit each operation, whatever else then fails.
            slowest = max(*problem.incoming_delay, *problem.outgoing_delay)
            assert suggestion["cycle_time"] == slowest
        elif suggestion:
            solution = solve(problem, replace(options, **suggestion))
            assert solution.ii == suggestion.get("ii", solution.ii)
            assert solution.length <= suggestion.get("max_latency", solution.length)
        suggested.update(list(suggestion))
    assert min(suggested[name] for name in ("ii", "max_latency", "cycle_time")) >= 10


def test_every_advice_gives_what_it_promises():
    advised = Counter()
    for explanation in outcomes()[0]:
        for advice in explanation.advice:
            solution = solve(*advice.change.apply(explanation.problem, explanation.options))
            what, promised, or_less = re.search(
                r"gives? (II|length) (\d+)( or less)?$", advice.message
            ).groups()
            before, after = (getattr(s, what.lower()) for s in (explanation.solution, solution))
            assert after <= int(promised) < before
            assert or_less or after == int(promised)
            advised.update(name for name, value in vars(advice.change).items() if value)
            advised["farther"] += advice.change.distance_factor > 1
    assert all(
        advised[name] for name in ("limits", "latencies", "cycle_time", "free_ii", "farther")
    )


def test_a_recurrence_adds_up_to_its_bound():
    for explanation, finding in findings("recurrence"):
        delay, distance = re.search(
            r"of (\d+) cycles over distance (\d+)", finding.message
        ).groups()
        assert -(-int(delay) // int(distance)) == explanation.interval.recurrence_bound
        notes = " ".join(note.message for note in finding.notes)
        forwards = re.findall(r"(?:has latency|at least|clock adds) (\d+)", notes)
        backwards = re.findall(r"at most (\d+)", notes)
        assert sum(map(int, forwards)) - sum(map(int, backwards)) == int(delay)
        assert sum(map(int, re.findall(r"at distance (\d+)", notes))) == int(distance)


def test_what_is_called_impossible_has_no_schedule():
    for explanation, finding in findings("recurrence", "resource", "conflict", "critical-path"):
        problem, solution, options = explanation.problem, explanation.solution, explanation.options
        if len(problem) > 3 or not re.search("is set by|is proved", finding.message):
            continue
        if finding.topic == "ii":
            ii, horizon = solution.ii - 1, options.max_latency or 10
        else:
            ii, horizon = solution.ii, solution.length - 1
        assert not any(legal_starts(problem, ii, horizon, options.cycle_time)), finding


def test_the_values_at_the_peak_add_up_to_it():
    for explanation, finding in findings("peak"):
        solution = explanation.solution
        peak = max(live_bits(explanation.problem, solution.start, solution.ii).values())
        assert f"peaks at {peak} bit" in finding.message
        notes = (re.search(r"keeps (\d+)(?:.*each of (\d+))?", n.message) for n in finding.notes)
        assert sum(int(note[1]) * int(note[2] or 1) for note in notes) == peak


@pytest.mark.parametrize(("count", "advised"), [(4, True), (MOST_OPERATIONS + 1, False)])
def test_only_a_small_problem_gets_advice(count, advised):
    builder = ProblemBuilder(pipelined=True)
    unit = builder.add_resource("unit", limit=1)
    for _ in range(count):
        builder.add_operation(resources=[unit])
    problem, options = builder.build(), Options(scheduler="list")
    explanation = explain(problem, solve(problem, options), options)
    assert explanation.findings[0].message.startswith(f"II {count} is set by 1 unit of 'unit'")
    assert len(explanation.findings[0].notes) == min(count, 50)
    assert bool(explanation.advice) == advised


def test_the_read_ports_of_a_memory_are_called_ports(scheduled):
    text = """func.func @f(%a: memref<9xi32> {gaus.read_ports = 1}, %b: memref<8xi32>) {
      affine.for %i = 0 to 8 {
        %x = affine.load %a[%i] : memref<9xi32>
        %y = affine.load %a[%i + 1] : memref<9xi32>
        %s = arith.addi %x, %y : i32
        affine.store %s, %b[%i] : memref<8xi32>
      }
      return
    }"""
    assert "II 2 is set by 1 port on '%arg0 reads'" in scheduled(text, "explain").diagnostics
