"""Schedules and pipelines, run cycle by cycle, must leave what a sequential run leaves."""

import random
from dataclasses import replace

import pytest

from dialect_adapters.software.problem import bodies, graph
from gaus_pass import mlir
from gaus_pass.mlir import ir
from gaus_pass.mlir.bindings import ir_of
from gaus_pass.options import Options
from tests.dialect_adapters.software.interpreter import Interpreter, ReplayError, View
from tests.dialect_adapters.software.random_kernels import RandomKernel
from tests.dialect_adapters.software.replay import PipelineReplay, ScheduleReplay

LATENCIES = {
    "affine.load memref.load": (1, 1, 2, 0),
    "affine.store memref.store": (1, 1, 2),
    "arith.addi arith.subi": (0, 0, 1),
    "arith.muli": (3, 2),
    "arith.divsi arith.remsi arith.floordivsi": (2,),
    "func.call": (2,),
}


class Trial:
    """One random kernel on random hardware."""

    def __init__(self, seed, parse, folder, **options):
        choose = random.Random(seed).choice
        drawn = {names: choose(figures) for names, figures in LATENCIES.items()}
        self.latencies = {name: drawn[names] for names in drawn for name in names.split()}
        self.ports = choose((1, 2, 2, 0))
        entries = (f'"{name}" = {{ latency = {n} }}' for name, n in self.latencies.items())
        ports = f'[memories]\n"*" = {{ ports = {self.ports} }}'
        library = folder / "library.toml"
        library.write_text("\n".join(["version = 1", ports, "[operators]", *entries]))
        self.options = replace(Options(library=str(library), scheduler="list"), **options)
        self.module = parse(RandomKernel(seed).text)
        self.function = ir.operations(self.module.body)[0]
        # Late starts push ops past each other wherever no dependence forbids it.
        for op in ir.walk(self.function):
            if op.name in self.latencies:
                release = f"{choose((0, 0, 0, 3, 6, 12))} : i64"
                op.attributes["gaus.release"] = ir_of(op).Attribute.parse(release)
        memrefs = [View("A"), View("B"), View("M")]
        self.inputs = [[*memrefs, 3, 5, n, m] for n, m in ((5, 1), (0, 2), (1, 3))]
        self.expected = [Interpreter().call(self.function, each) for each in self.inputs]
        mlir.schedule(self.module, self.options)

    def replay(self, machine):
        outcomes = []
        for arguments in self.inputs:
            running = machine(self.latencies, self.ports)
            outcomes.append(running.call(self.function, arguments))
            if machine is ScheduleReplay and "gaus.cycles" in self.function.attributes:
                assert running.now <= ir.integer(self.function, "gaus.cycles")
        return outcomes

    def goes_wrong(self):
        try:
            return self.replay(ScheduleReplay) != self.expected
        except ReplayError:
            return True


@pytest.mark.parametrize("seed", range(60))
def test_schedules_and_their_pipelines_match_a_sequential_run(seed, parse, tmp_path):
    trial = Trial(seed, parse, tmp_path, **({} if seed % 4 else {"scheduler": "auto"}))
    assert trial.replay(ScheduleReplay) == trial.expected
    mlir.apply(trial.module, trial.options)
    assert not any("gaus.ii" in op.attributes for op in ir.walk(trial.function))
    assert trial.replay(PipelineReplay) == trial.expected


def _kind(effects, source, target, distance):
    reads = [not any(effects[end].memories.values()) for end in (source, target)]
    kind = "anti" if reads[0] else "flow" if reads[1] else "output"
    if effects[source].unknown or effects[target].unknown:
        kind = "call"
    return f"carried {kind}" if distance else kind


@pytest.mark.parametrize("carried", ["", "carried "])
@pytest.mark.parametrize("kind", ["flow", "anti", "output", "call"])
def test_the_replay_notices_a_dropped_dependence(carried, kind, parse, tmp_path, monkeypatch):
    complete = bodies.memory_dependences

    def incomplete(effects, conflicts):
        order = complete(effects, conflicts)
        kept = [edge for edge in order.edges if _kind(effects, *edge) != carried + kind]
        return order._replace(edges=kept)

    monkeypatch.setattr(bodies, "memory_dependences", incomplete)
    assert any(Trial(seed, parse, tmp_path).goes_wrong() for seed in range(200))


def test_the_replay_notices_a_port_that_a_loop_holds(parse, tmp_path, monkeypatch):
    monkeypatch.setattr(graph.BodyGraph, "keep_units_apart", lambda *_: None)
    assert any(Trial(seed, parse, tmp_path).goes_wrong() for seed in range(200))
