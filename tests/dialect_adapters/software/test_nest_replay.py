"""Banked and flattened nests, run cycle by cycle, with a count of the accesses to each bank."""

import pytest

from dialect_adapters.software.analysis import banks, conflicts
from dialect_adapters.software.ir.affine import Affine
from gaus_pass import mlir
from gaus_pass.mlir import ir
from gaus_pass.options import Options
from tests.dialect_adapters.software.interpreter import Interpreter, ReplayError, View
from tests.dialect_adapters.software.random_nests import RandomNest
from tests.dialect_adapters.software.replay import ScheduleReplay

LATENCIES = {f"{d}.{op}": 1 for d in ("affine", "memref") for op in ("load", "store")}


def replays(seed, parse):
    nest, options = RandomNest(seed), Options(flatten=True, scheduler="list")
    module = parse(nest.text)
    [function], arguments = ir.operations(module.body), [View("A"), View("B"), 3]
    expected = Interpreter().call(function, arguments)
    mlir.schedule(module, options)
    mlir.verify(module, options)
    machine = ScheduleReplay(LATENCIES | {"arith.muli": 3}, 1, nest.bank)
    try:
        found = machine.call(function, arguments)
    except ReplayError:
        return False
    return found == expected and machine.now <= ir.integer(function, "gaus.cycles")


@pytest.mark.parametrize("seed", range(120))
def test_a_nest_gives_the_sequential_result_within_its_ports(seed, parse):
    assert replays(seed, parse)


def test_the_replay_notices_banks_that_meet(parse, monkeypatch):
    def by_constants_alone(self, indices):
        return [index and Affine((), index.constant) for index in indices]

    monkeypatch.setattr(banks.Banks, "_relative", by_constants_alone)
    assert not all(replays(seed, parse) for seed in range(120))


def test_the_replay_notices_a_distance_that_ignores_the_outer_loops(parse, monkeypatch):
    carried = conflicts.Conflicts._carried

    def innermost_only(self, question, nest, level, trusting):
        return (
            carried(self, question, nest, level, trusting) if level == len(nest.loops) - 1 else None
        )

    monkeypatch.setattr(conflicts.Conflicts, "_carried", innermost_only)
    assert not all(replays(seed, parse) for seed in range(120))
