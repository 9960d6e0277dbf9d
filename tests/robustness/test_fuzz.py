"""The first seeds of the fuzzer, and the fuzzer itself."""

import os

import pytest

from tests.robustness.fuzz import FAULT, KINDS, fuzz


@pytest.mark.parametrize(
    ("kind", "reached"),
    [
        ("problems", {"scheduled", "infeasible", "refused"}),
        ("inputs", {"IR accepted", "IR refused", "scheduled IR accepted", "library refused"}),
    ],
)
def test_the_first_seeds_find_no_fault(kind, reached):
    cases = list(fuzz(KINDS[kind], range(400)))
    assert [(seed, details) for seed, outcome, details in cases if outcome == FAULT] == []
    assert reached <= {outcome for _, outcome, _ in cases}


def run(seed, show):
    """The cases of the test below."""
    if seed == 1:
        raise ValueError("wrong")
    if seed == 2:
        os.abort()
    while seed == 3:
        pass
    return "fine"


def test_an_exception_an_abort_and_a_hang_are_faults():
    _, outcomes, details = zip(*fuzz(__name__, range(5), hang_seconds=0.2), strict=True)
    assert outcomes == ("fine", FAULT, FAULT, FAULT, "fine")
    assert "ValueError: wrong" in details[1] and "status -6" in details[2] and "hang" in details[3]
