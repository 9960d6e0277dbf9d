"""Loops that run at the speed of their data: their words, their cycles and their records."""

import re
from itertools import pairwise

import numpy as np
import pytest

import gaus_hls
from gaus_hls.sim import command

STATIC = "dynamic=false"

SEARCH = """func.func @search(%a: memref<100xi32>, %seen: memref<100xi32>, %key: i32) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %last = arith.constant 99 : index
  %r = scf.while (%i = %c0) : (index) -> index {
    %v = memref.load %a[%i] : memref<100xi32>
    %square = arith.muli %v, %v : i32
    memref.store %square, %seen[%i] : memref<100xi32>
    %differs = arith.cmpi ne, %square, %key : i32
    %inside = arith.cmpi ult, %i, %last : index
    %go = arith.andi %differs, %inside : i1
    scf.condition(%go) %i : index
  } do {
  ^bb0(%i: index):
    %j = arith.addi %i, %c1 : index
    scf.yield %j : index
  }
  return %r : index
}"""

HISTOGRAM = """func.func @count(%key: memref<200xi8>,
    %bins: memref<256xT> {gaus.ports = 2}, %w: T) {
  affine.for %i = 0 to 200 {
    %k = affine.load %key[%i] : memref<200xi8>
    %at = arith.index_castui %k : i8 to index
    %old = memref.load %bins[%at] : memref<256xT>
    %new = arith.ADD %old, %w : T
    memref.store %new, %bins[%at] : memref<256xT>
  }
  return
}"""
INTEGERS = HISTOGRAM.replace("T", "i32").replace("ADD", "addi")
FLOATS = HISTOGRAM.replace("T", "f32").replace("ADD", "addf")

DIVISIONS = """func.func @divide(%a: memref<100xi32>, %first: i32) -> i32 {
  %limit = arith.constant 50 : i32
  %r = affine.for %i = 0 to 100 iter_args(%s = %first) -> i32 {
    %v = affine.load %a[%i] : memref<100xi32>
    %large = arith.cmpi sgt, %v, %limit : i32
    %n = scf.if %large -> i32 {
      %q = arith.divsi %s, %v : i32
      scf.yield %q : i32
    } else {
      %q = arith.addi %s, %v : i32
      scf.yield %q : i32
    }
    affine.yield %n : i32
  }
  return %r : i32
}"""

MARKS = """func.func @mark(%key: memref<200xi8>, %level: memref<256xi32>, %new: i32) {
  %none = arith.constant 0 : i32
  affine.for %i = 0 to 200 {
    %k = affine.load %key[%i] : memref<200xi8>
    %at = arith.index_castui %k : i8 to index
    %old = memref.load %level[%at] : memref<256xi32>
    %fresh = arith.cmpi eq, %old, %none : i32
    scf.if %fresh { memref.store %new, %level[%at] : memref<256xi32> }
  }
  return
}"""

ROWS = """func.func @rows(%ends: memref<21xi32>, %v: memref<64xf32>, %sums: memref<20xf32>) {
  %zero = arith.constant 0.0 : f32
  %c1 = arith.constant 1 : index
  affine.for %r = 0 to 20 {
    %b = affine.load %ends[%r] : memref<21xi32>
    %e = affine.load %ends[%r + 1] : memref<21xi32>
    %begin = arith.index_cast %b : i32 to index
    %end = arith.index_cast %e : i32 to index
    %sum = scf.for %j = %begin to %end step %c1 iter_args(%s = %zero) -> f32 {
      %x = memref.load %v[%j] : memref<64xf32>
      %y = arith.mulf %x, %x : f32
      %t = arith.addf %s, %y : f32
      scf.yield %t : f32
    } {gaus.wait}
    affine.store %sum, %sums[%r] : memref<20xf32>
  }
  return
}"""

EXCHANGE = """func.func @ask(%x: memref<8xi32>, %y: memref<8xi32>) attributes {gaus.dataflow} {
  %request = memref.alloc() {gaus.stream = 2} : memref<1xi32>
  %reply = memref.alloc() {gaus.stream = 2} : memref<1xi32>
  affine.for %i = 0 to 8 {
    %v = affine.load %x[%i] : memref<8xi32>
    affine.store %v, %request[0] : memref<1xi32>
    %r = affine.load %reply[0] : memref<1xi32>
    affine.store %r, %y[%i] : memref<8xi32>
  }
  affine.for %i = 0 to 8 {
    %v = affine.load %request[0] : memref<1xi32>
    %w = arith.muli %v, %v : i32
    affine.store %w, %reply[0] : memref<1xi32>
  }
  return
}"""


def cycles(outcome):
    assert outcome.fault is None
    return outcome.cycles


@pytest.mark.parametrize("last", [0, 1, 60, 99])
def test_a_search_runs_ahead_and_leaves_no_trace_of_it(check_hardware, last):
    """The bench fails an address past the end, and native code knows which words stay."""
    data = {0: lambda i: i, 2: last * last}
    assert cycles(check_hardware(SEARCH, arguments=data)) <= last + 8
    assert cycles(check_hardware(SEARCH, STATIC, arguments=data)) >= 4 * last


def test_a_word_is_forwarded_however_often_keys_meet(check_hardware):
    for keys in (lambda i: i, lambda i: i // 3 % 2, 7):
        assert cycles(check_hardware(INTEGERS, arguments={0: keys})) == 203


@pytest.mark.parametrize(("keys", "most"), [(lambda i: i, 210), (lambda i: i - i % 50 // 49, 230)])
def test_a_slow_update_stalls_only_where_keys_meet(check_hardware, keys, most):
    assert cycles(check_hardware(FLOATS, arguments={0: keys})) <= most


@pytest.mark.parametrize("period", [1, 2, 3, 4, 5])
def test_keys_that_always_meet_cost_no_more_than_a_static_schedule(check_hardware, period):
    data = {0: lambda i: i % period}
    static = check_hardware(FLOATS, STATIC, arguments=data)
    assert cycles(check_hardware(FLOATS, arguments=data)) <= cycles(static)


@pytest.mark.parametrize("target", ["", "library=ecp5 cycle-time=10"])
def test_only_the_iterations_that_divide_wait_for_it(check_hardware, target):
    def run(period):
        return cycles(
            check_hardware(DIVISIONS, target, None, {0: lambda i: 49 + 2 * (i % period == 1)})
        )

    assert run(1) < 250 and 4 * run(50) < run(2)


def test_a_rare_store_takes_no_port_from_the_other_iterations(check_hardware):
    def run(level, options=""):
        return cycles(check_hardware(MARKS, options, None, {0: lambda i: i // 2, 1: level, 2: 9}))

    assert run(1) <= 205 and run(lambda i: i % 10) <= 225 and run(1, STATIC) > 400
    assert run(0) <= 405  # Each second load must see the store just before it.


@pytest.mark.parametrize("ends", [lambda r: 3 * r, lambda r: r // 2 * 5, 4, lambda r: r % 3 * 2])
def test_short_rows_do_not_drain_the_pipeline(check_hardware, ends):
    ends = [ends(r) if callable(ends) else ends for r in range(21)]
    trips = sum(max(end - begin, 1) for begin, end in pairwise(ends))
    assert cycles(check_hardware(ROWS, arguments={0: ends})) <= 4 * trips + 12


def test_what_follows_a_short_run_starts_at_once(check_hardware):
    text = """func.func @twice(%x: memref<300xi32>, %count: i32) {
      %n = arith.index_cast %count : i32 to index
      affine.for %k = 0 to 2 {
        affine.for %i = 0 to min affine_map<()[n] -> (n, 300)>()[%n] {
          affine.store %count, %x[%i] : memref<300xi32>
        }
        %v = affine.load %x[%k] : memref<300xi32>
        affine.store %v, %x[299 - %k] : memref<300xi32>
      }
      return
    }"""
    short, whole = (check_hardware(text, arguments={1: n}) for n in (5, 300))
    assert cycles(short) <= 22 and whole.promised <= cycles(whole) <= whole.promised + 2


def test_a_line_buffer_of_one_dimension_reaches_ii_1(check_hardware):
    text = """func.func @lines(%image: memref<100xi32>, %out: memref<100xi32>, %fill: i32) {
      %rows = memref.alloc() : memref<30xi32>
      affine.for %i = 0 to 30 { affine.store %fill, %rows[%i] : memref<30xi32> }
      affine.for %y = 0 to 10 {
        affine.for %x = 0 to 10 {
          %a = affine.load %rows[%x + 10] : memref<30xi32>
          %b = affine.load %rows[%x + 20] : memref<30xi32>
          %c = affine.load %image[%y * 10 + %x] : memref<100xi32>
          affine.store %a, %rows[%x] : memref<30xi32>
          affine.store %b, %rows[%x + 10] : memref<30xi32>
          affine.store %c, %rows[%x + 20] : memref<30xi32>
          %s = arith.addi %a, %b : i32
          %t = arith.addi %s, %c : i32
          affine.store %t, %out[%y * 10 + %x] : memref<100xi32>
        }
      }
      return
    }"""
    assert cycles(check_hardware(text)) <= 135


@pytest.mark.parametrize("other", [0, 1])
def test_accesses_under_undecided_subscripts_go(check_hardware, other):
    text = """func.func @f(%m: memref<4xi32>, %i: index, %j: index, %x: i32) -> (i32, i32) {
      memref.store %x, %m[%i] : memref<4xi32>
      %a = memref.load %m[%j] : memref<4xi32>
      %b = arith.addi %a, %x : i32
      memref.store %b, %m[%i] : memref<4xi32>
      %c = arith.addi %b, %b : i32
      memref.store %c, %m[%j] : memref<4xi32>
      %d = memref.load %m[%i] : memref<4xi32>
      return %a, %d : i32, i32
    }"""
    assert cycles(check_hardware(text, arguments={1: 0, 2: other, 3: 5})) == 4


@pytest.mark.usefixtures("check_hardware")
def test_tasks_that_ask_each_other_do_not_deadlock(gaus_opt):
    assert list(gaus_hls.compile(EXCHANGE).simulate(range(8))) == [i * i for i in range(8)]
    assert "deadlock" in gaus_opt(EXCHANGE, "--gaus-schedule", fails=True)


@pytest.mark.parametrize(
    ("text", "records"),
    [
        (SEARCH, {"runs_ahead"}),
        (INTEGERS, {"forwarded"}),
        (FLOATS, {"checked", "forwarded", "worst_ii"}),
        (DIVISIONS, {"expects", "worst_ii"}),
        (MARKS, {"expects", "worst_ii"}),
        (EXCHANGE, {"in_order"}),
    ],
)
def test_each_decision_is_asked_for_recorded_and_needed(scheduled, gaus_opt, text, records):
    names = r"gaus\.(runs_ahead|forwarded|checked|expects|worst_ii|in_order)"
    found = scheduled(text, "dynamic").text
    assert set(re.findall(names, found)) == records
    gaus_opt(found, "--gaus-verify")
    if text is not EXCHANGE:
        assert not re.findall(names, scheduled(text).text)
        without = re.sub(rf"{names}( = \d+ : i64)?, |, {names}( = \d+ : i64)?", "", found)
        assert "error" in gaus_opt(without, "--gaus-verify", fails=True)


def test_records_that_the_hardware_cannot_keep_are_refused(scheduled, gaus_opt):
    found = scheduled(FLOATS, "dynamic").text
    shorter = found.replace("gaus.worst_ii = 5", "gaus.worst_ii = 4")
    assert "the schedule needs 5" in gaus_opt(shorter, "--gaus-verify", fails=True)
    misplaced = found.replace(
        "affine.load %arg0[%arg3] {", "affine.load %arg0[%arg3] {gaus.checked, "
    )
    assert "'gaus.checked' is wrong on this op" in gaus_opt(misplaced, "--gaus-verify", fails=True)
    assert "has no checks" in gaus_opt(found, "--gaus-apply", fails=True)


def test_checks_that_do_not_fit_the_budget_are_left_out():
    free, static = (gaus_hls.compile(FLOATS, dynamic=each) for each in (True, False))
    assert static.area["lut"] < free.area["lut"]
    assert gaus_hls.compile(FLOATS, budget={"lut": static.area["lut"]}).cycles == static.cycles


@pytest.mark.usefixtures("check_hardware")
def test_explain_and_the_simulation_tell_of_stalls(tmp_path, capsys):
    (source := tmp_path / "k.mlir").write_text(FLOATS)
    np.save(keys := tmp_path / "keys.npy", np.full(200, 3))
    assert command.main([str(source), "--options=explain", "--arg", f"0={keys}"]) == 0
    said = capsys.readouterr().err
    assert "the II is 1 at best, and 5 for an iteration that stalls" in said
    assert re.search(r"k.mlir:3:3: remark: this stalled for 796 cycles, because of a word", said)


@pytest.mark.parametrize(
    ("test", "is_expected"),
    [("cmpi eq, %v, %k : i32", True), ("cmpi ne, %v, %k : i32", False), ("ori %x, %y : i1", False)],
)
def test_no_loop_counts_on_two_words_being_equal_for_a_small_gain(gaus_opt, test, is_expected):
    """Nearly every iteration would stall, and take longer than a static one."""
    text = f"""func.func @f(%a: memref<64xi32>, %first: f32, %k: i32) -> f32 {{
      %r = affine.for %i = 0 to 64 iter_args(%s = %first) -> f32 {{
        %v = affine.load %a[%i] : memref<64xi32>
        %x = arith.cmpf une, %first, %first : f32
        %y = arith.cmpi ne, %v, %k : i32
        %c = arith.{test}
        %p = arith.mulf %s, %first : f32
        %t = scf.if %c -> f32 {{
          %u = arith.addf %p, %first : f32
          scf.yield %u : f32
        }} else {{
          scf.yield %p : f32
        }}
        affine.yield %t : f32
      }}
      return %r : f32
    }}"""
    assert ("gaus.expects" in gaus_opt(text, "--gaus-schedule=dynamic")) == is_expected
