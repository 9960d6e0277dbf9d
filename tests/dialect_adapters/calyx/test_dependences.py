"""What keeps two steps of a seq apart, and what does not."""

import pytest

from gaus_pass import mlir
from tests.dialect_adapters.calyx.snippets import (
    access,
    assign,
    binary,
    component,
    compute,
    done,
    instance,
    memory,
    operands,
    pipe,
    store,
    write,
)

SET_A, SET_B, SET_C = (write(name, "%one") for name in "abc")
A_TO_B = write("b", "%a.out")
ADDER, LESS = binary("add", "add"), binary("lt", "lt", "i1")
A_IS_SMALL = f"calyx.comb_group @test {{ {operands('lt', '%a.out', '%one')} }}"
CALLEE = component({"g": SET_A}, "@g", name="callee", cells=memory("x"))


@pytest.fixture
def starts(parse):
    """The starts in each seq, inner ones first. By default the groups are enabled in order."""

    def schedule(*bodies, control=None, **parts):
        groups = {f"g{i}": body for i, body in enumerate(bodies)}
        text = component(groups, control or " ".join(f"@{name}" for name in groups), **parts)
        return [region.schedule.start.tolist() for region in mlir.schedule(parse(text)).regions]

    return schedule


def test_readers_of_one_register_start_together(starts):
    assert starts(SET_A, A_TO_B, write("c", "%a.out")) == [[0, 1, 1]]


def test_a_write_waits_for_earlier_reads_and_writes(starts):
    assert starts(A_TO_B, SET_A, write("a", "%in0")) == [[0, 1, 2]]


def test_a_guard_is_a_read(starts):
    guarded = "%odd = comb.extract %a.out from 0 : (i32) -> i1\n" + write("b", "%odd ? %one")
    assert starts(SET_A, guarded) == [[0, 1]]


def test_a_group_enabled_twice_follows_itself(starts):
    assert starts(SET_A, SET_B, control="@g0 @g1 @g0") == [[0, 0, 1]]


def test_reads_go_through_continuous_assignments(starts):
    wires = operands("add", "%a.out", "%b.out")
    assert starts(SET_A, SET_B, write("c", "%add.out"), SET_A, cells=ADDER, wires=wires) == [
        [0, 0, 1, 2]
    ]


def test_a_primitive_reads_what_is_wired_to_it(starts):
    multiply = assign("%mul.go", "%true", "i1") + done("%mul.done")
    wires = operands("mul", "%a.out", "%one")
    assert starts(SET_A, multiply, SET_A, cells=pipe("mul", "mult"), wires=wires) == [[0, 1, 4]]


def test_nothing_passes_a_group_that_feeds_a_free_running_register(starts):
    assert starts(SET_B, SET_A, SET_C, wires=store("d", "%a.out")) == [[0, 1, 2]]


def test_nothing_passes_a_group_that_reads_a_free_running_register(starts):
    assert starts(SET_B, write("a", "%d.out"), SET_C, wires=store("d", "%one")) == [[0, 1, 2]]


def test_a_wired_clock_changes_nothing(starts):
    wires = assign("%a.clk", "%clk", "i1") + assign("%a.reset", "%reset", "i1")
    assert starts(SET_A, SET_B, wires=wires) == [[0, 0]]


def test_nothing_passes_a_group_that_another_dialect_watches(starts):
    cells = "%clock = seq.to_clock %clk\n %late = seq.compreg %a.out, %clock : i32"
    assert starts(SET_B, SET_A, SET_C, cells=cells) == [[0, 1, 2]]


def test_nothing_passes_a_group_that_only_waits(starts):
    assert starts(SET_A, done("%ack"), SET_B) == [[0, 1, 2]]


def test_users_of_a_combinational_cell_take_turns_in_the_best_order(starts):
    first, second = (operands("add", "%one", "%one") + write(r, "%add.out") for r in "ab")
    square = compute("c", "mul", "%b.out", "%b.out")
    assert starts(first, second, square, cells=ADDER + pipe("mul", "mult")) == [[1, 0, 1]]


def test_a_group_of_unknown_latency_keeps_its_turn_at_a_combinational_cell(starts):
    add = operands("add", "%one", "%one")
    bodies = add + compute("a", "div", "%add.out", "%one"), add + write("b", "%add.out")
    square = compute("c", "mul", "%b.out", "%b.out")
    cells = ADDER + pipe("mul", "mult") + pipe("div", "divu")
    assert starts(*bodies, square, cells=cells) == [[0, 2, 3]]


def test_latched_read_data_is_used_before_the_next_access(starts):
    assert starts(access("m"), write("a", "%m.out"), access("m"), cells=memory("m")) == [[0, 1, 2]]


def test_two_memories_work_at_once(starts):
    assert starts(access("m"), access("n", "%one"), cells=memory("m") + memory("n")) == [[0, 0]]


@pytest.mark.parametrize("kind", ["if", "while"])
def test_a_condition_reads_what_its_group_reads(starts, kind):
    control = f"@g0 calyx.{kind} %lt.out with @test {{ @g1 }} @g0 @g2"
    assert starts(SET_A, SET_B, SET_C, control=control, cells=LESS, wires=A_IS_SMALL) == [
        [0, 1, 2, 0]
    ]


def test_a_branch_may_read_its_condition_again(starts):
    control = "calyx.if %lt.out with @test { calyx.seq { @g0 @g1 } }"
    bodies = SET_A, write("b", "%lt.out ? %one")
    assert starts(*bodies, control=control, cells=LESS, wires=A_IS_SMALL)[0] == [0, 1]


def test_outputs_change_in_order_and_inputs_are_read_in_between(starts):
    drive = assign("%out0", "%one")
    assert starts(drive + SET_A, write("b", "%in0"), drive + SET_C) == [[0, 1, 2]]


def test_a_register_behind_an_output_counts_as_that_output(starts):
    assert starts(SET_A, write("b", "%in0"), SET_C, wires=assign("%out0", "%a.out")) == [[0, 1, 0]]


def test_an_external_memory_is_written_before_an_output_says_so(starts):
    cells, wires = memory("m", "{external = true}"), assign("%out0", "%a.out")
    assert starts(access("m", "%one"), SET_A, cells=cells, wires=wires) == [[0, 1]]


def test_an_input_is_read_after_the_wait_for_it(starts):
    assert starts(write("a", "%one", "%ack"), write("b", "%in0")) == [[0, 2]]
    assert starts(SET_A, write("b", "%in0"), control="calyx.while %ack { @g0 } @g1") == [[0, 1]]


def test_all_is_done_before_a_group_raises_done(starts):
    assert starts(SET_B, SET_A, wires=assign("%done", "%a.done", "i1")) == [[0, 1]]


def test_an_invoke_touches_its_arguments_its_callee_and_its_references(starts):
    bodies = SET_A, write("b", "%f.out0"), access("m"), SET_C
    control = "@g0 calyx.invoke @f[x = m](%f.in0 = %a.out) -> (i32) @g1 @g2 @g3"
    cells = instance("f", "callee") + memory("m")
    assert starts(*bodies, control=control, cells=cells, others=CALLEE)[-1] == [0, 1, 2, 2, 0]


@pytest.mark.parametrize(("second", "expected"), [("m", [0, 1]), ("n", [0, 0])])
def test_references_alias_if_any_caller_passes_one_cell_twice(starts, second, expected):
    def call(bindings):
        return f"calyx.invoke @f[{bindings}](%f.in0 = %one) -> (i32)"

    both = memory("x") + memory("y")
    groups = {"put": access("x", "%one"), "get": access("y")}
    inner = component(groups, "@put @get", name="inner", cells=both)
    outer = component({}, call("x = x, y = y"), name="outer", cells=both + instance("f", "inner"))
    cells = memory("m") + memory("n") + instance("f", "outer")
    assert starts(control=call(f"x = m, y = {second}"), cells=cells, others=inner + outer)[0] == (
        expected
    )


def test_arms_of_a_par_that_talk_to_each_other_stay_in_order(starts):
    control = "calyx.par { calyx.seq { @g0 @g1 } @g2 }"
    assert starts(SET_C, SET_A, A_TO_B, control=control)[0] == [0, 1]
    assert starts(SET_C, SET_A, SET_B, control=control)[0] == [0, 0]


def test_users_of_a_register_stay_apart_if_one_does_not_await_it(starts):
    assert starts(store("a", "%one", "%ack") + SET_B, SET_C, SET_A) == [[0, 1, 2]]
