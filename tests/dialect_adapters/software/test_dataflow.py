import json
import random

import pytest

from gaus_pass.analysis import dataflow
from gaus_pass.analysis.dataflow import Accesses, Allowance, StreamTask
from tests.dialect_adapters.software.random_tasks import FIFO, check
from tests.dialect_adapters.software.snippets import function, loop

PUSH, POP = f"affine.store %k, %s[0] : {FIFO}", f"%v = affine.load %s[0] : {FIFO}"


def tasks(*bodies, depth=2):
    made = f"%s = memref.alloc() {{gaus.stream = {depth}}} : {FIFO};"
    return function(made + "".join(bodies), attributes="gaus.dataflow")


@pytest.mark.parametrize("first", range(0, 40, 20))
def test_random_task_graphs_agree_with_their_replay(first, parse):
    assert len({check(seed, parse) for seed in range(first, first + 20)}) == 2


@pytest.mark.parametrize("seed", range(60))
def test_skipping_periods_changes_nothing(seed, monkeypatch):
    rng, every = random.Random(seed), []
    shape = [rng.randint(2, 7), rng.randint(3, 9), rng.randint(4, 30)]
    for index in range(3):
        axes, stride = [], rng.randint(1, 4)
        for count in rng.sample(shape, 3):
            axes.insert(0, (count, stride))
            stride = stride * count + rng.choice((0, 0, 5))
        ends = [
            (s, change)
            for s, ends in enumerate(("01", "12", "02"))
            for end, change in zip(ends, (1, -1), strict=True)
            if end == str(index)
        ]
        accesses = [Accesses(*end, rng.randint(0, 6), tuple(axes)) for end in ends]
        every.append(StreamTask(stride + 7, (), accesses))
    depths = [rng.choice((1, 2, 5, 60, 900)) for _ in range(3)]
    quick = dataflow.simulate(every, depths, Allowance(10**9))
    monkeypatch.setattr(dataflow._Simulation, "_skip", lambda *_: False)
    assert quick == dataflow.simulate(every, depths, Allowance(10**9))


@pytest.mark.parametrize("flatten", ["true", "false"])
def test_the_work_does_not_follow_the_trip_counts(scheduled, flatten):
    def nest(body):
        return loop(loop(body, "0 to 100000", variable="j"), "0 to 100000")

    found = scheduled(
        tasks(nest(PUSH), nest(POP + "; %p = %v * %k; B[0] = %p")), f"flatten={flatten}"
    )
    assert found.cycles == 10**10 + 1 + (4 if flatten == "true" else 4 * 10**5)
    assert found.figures("least_depth") == [2]


def test_calls_that_streams_join_are_tasks_though_only_the_caller_knows_the_stream(scheduled):
    def callee(name, body):
        return f"func.func @{name}(%s: {FIFO}, %k: i32) {{\n{loop(body)}\nreturn }}\n".replace(
            ";", "\n"
        )

    calls = "".join(f"func.call @{name}(%s, %k) : ({FIFO}, i32) -> ();" for name in "wr")
    text = callee("w", PUSH) + callee("r", POP) + tasks(calls).replace("gaus.dataflow", "top")
    assert scheduled(text).cycles == 17


@pytest.mark.parametrize(("is_local", "interval"), [(True, 17), (False, 34)])
def test_only_a_local_buffer_between_tasks_is_doubled(scheduled, is_local, interval):
    text = function(
        "%L = memref.alloc() : memref<128xi32>;" * is_local
        + loop("%v = A[i]; B[i] = %v")
        + loop("%v = B[i]; C[i] = %v"),
        "",
        "gaus.dataflow",
        C="memref<16xi32>",
    )
    found = scheduled(text.replace("%B[", "%L[") if is_local else text)
    assert (found.cycles, found.of_function("interval")) == (34, interval)


@pytest.mark.parametrize(
    ("bodies", "message"),
    [
        ((loop(PUSH), loop(PUSH), loop(POP, "0 to 32")), "has two writers: task 0"),
        ((loop(PUSH, "0 to 32"), loop(POP), loop(POP)), "has two readers: task 1"),
        ((loop(PUSH), loop(POP, "0 to 15")), "16 words are written, but 15 are read"),
        (
            (loop(PUSH + "; A[i] = %k"), loop(POP + "; %w = A[i]")),
            "deadlock; a depth of 16 for '%alloc0' works",
        ),
    ],
)
def test_a_broken_rule_is_named(gaus_opt, bodies, message):
    assert message in gaus_opt(tasks(*bodies), "--gaus-schedule", fails=True)


def test_a_count_that_depends_on_data_leaves_the_cycles_unknown(scheduled):
    filtered = loop(f"%v = A[i]; %c = arith.cmpi slt, %v, %k : i32; scf.if %c {{; {PUSH}; }}")
    found = scheduled(tasks(filtered, loop(POP)))
    assert found.cycles is None and "condition on data" in found.diagnostics


def test_the_report_shows_the_tasks_and_names_the_slowest(scheduled, tmp_path):
    text = tasks(loop(PUSH), loop(POP + "; %w = A[0]; %p = %w * %v; A[0] = %p"))
    remarks = scheduled(text, f"explain report={tmp_path / 'r.json'}").diagnostics
    assert "task 1 (affine.for) sets the pace" in remarks
    [outline] = json.loads((tmp_path / "r.json").read_text())["functions"]
    assert [stream["words"] for stream in outline["streams"]] == [16]
    assert outline["tasks"][0]["end"] > 3 * outline["tasks"][0]["busy"]
    scheduled(text, f"report={tmp_path / 'r.html'}")
    assert "Tasks of @f" in (tmp_path / "r.html").read_text()
