import os
import pty
import subprocess
import sys

import pytest

from gaus_pass import Options
from gaus_pass.tools import opt as cli

LOOP = """// A comment, é.
ssp.instance of "CyclicProblem" {
  library { operator_type @Mul [latency<3>] }
  graph { operation<@Mul> @a(@a [dist<1>]) }
}
"""
FUNCTION = "func.func @f(%a: i32) -> i32 {\n  %0 = arith.addi %a, %a : i32\n  return %0 : i32\n}\n"


@pytest.mark.parametrize(
    "flags",
    [
        ["--gaus-schedule=ii=4 seed=1"],
        ["-gaus-schedule=ii=4"],
        ["--pass-pipeline=gaus-schedule{ii=4}"],
        ["-pass-pipeline", " builtin.module( cse , gaus-schedule{ ii='4' polish } ) "],
        ["--pass-pipeline=builtin.module(ssp.instance(gaus-schedule{ii={4}}))"],
        ["--gaus-schedule", "--gaus-schedule=ii=4", "--gaus-verify=ii=4"],
    ],
)
def test_spellings_of_a_pipeline_agree(gaus_opt, flags):
    assert "[II<4>]" in gaus_opt(LOOP, *flags)


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--gaus-shedule", "did you mean '--gaus-schedule'?"),
        ("--ii=2", "write --gaus-schedule='ii=2'"),
        ("--gaus-schedule=max_latency=2", "did you mean 'max-latency'?"),
        ("--gaus-schedule=ii=two", "'ii' must be an integer, not 'two'"),
        ("--gaus-schedule=ii=0", "'ii' must be an integer from 1"),
        ("--gaus-schedule=ii", "'ii' needs a value"),
        ("--gaus-schedule=ii=3 ii=4", "'ii' is given twice"),
        ("--gaus-schedule=ii=3,seed=4", "separated by spaces"),
        ("--gaus-schedule=library='a b", "quotes closed"),
        ("--gaus-schedule=wrap", "unknown option 'wrap'"),
        ("--gaus-schedule=ii=2", "input.mlir:4:11: error: ii=2 cannot be met"),
        ("--pass-pipeline=gaus-verfy", "unknown pass 'gaus-verfy'; did you mean 'gaus-verify'?"),
        ("--pass-pipeline=cse,", "expected the name of a pass at column 5"),
        ("--pass-pipeline=fnuc.func(gaus-schedule)", "'fnuc.func', an unknown op"),
        ("--canonicalize=nonsense=1", "no such option nonsense"),
        ("--split-input-file=maybe", "takes true or false"),
    ],
)
def test_a_bad_command_names_its_cause(gaus_opt, flag, message):
    assert message in gaus_opt(LOOP, flag, fails=True)


def test_help_lists_every_option(capsys):
    assert cli.main(["-help"]) == 0
    page = capsys.readouterr().out
    assert all(f"  {name.replace('_', '-')}=" in page for name in vars(Options()))


@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_line_ends_and_a_byte_order_mark_change_nothing(gaus_opt, newline):
    text = f"{LOOP}// -----\n{LOOP}"
    saved = text.replace("\n", newline).encode("utf-8-sig")
    flags = "--gaus-schedule", "--split-input-file"
    assert gaus_opt(saved, *flags) == gaus_opt(text, *flags)


def test_generic_form_with_a_carried_dependence_reads_back(gaus_opt):
    generic = gaus_opt(LOOP, "--mlir-print-op-generic")
    assert '"ssp.operation"' in generic
    assert gaus_opt(generic, "--gaus-schedule") == gaus_opt(LOOP, "--gaus-schedule")


def test_debug_info_names_the_input(gaus_opt):
    assert 'input.mlir":4:11' in gaus_opt(LOOP, "--mlir-print-debuginfo")


def test_an_unknown_dialect_needs_its_flag(gaus_opt):
    text = '"mine.op"() : () -> ()'
    assert "unregistered" in gaus_opt(text, fails=True)
    assert "mine.op" in gaus_opt(text, "--allow-unregistered-dialect")


def test_dialects_load_as_the_input_needs_them(gaus_opt):
    assert "math.exp" in gaus_opt("func.func @f(%a: f32) { %0 = math.exp %a : f32 return }")
    modules = """
    hw.module private @inner(in %a: i8, out b: i8) { %0 = comb.mul %a, %a : i8 hw.output %0 : i8 }
    hw.module @top(in %a: i8) { %0 = hw.instance "i" @inner(a: %a: i8) -> (b: i8) }"""
    assert "hw.instance" not in gaus_opt(modules, "--hw-flatten-modules")


def test_rescheduling_removes_stale_attributes(gaus_opt):
    chained = gaus_opt(FUNCTION, "--gaus-schedule=cycle-time=9")
    assert "gaus.start_in_cycle" in chained
    assert gaus_opt(chained, "--gaus-schedule") == gaus_opt(FUNCTION, "--gaus-schedule")


def test_a_chaining_problem_without_a_clock_gets_times_and_a_warning(gaus_opt):
    text = """// expected-warning @below {{without cycle-time}}
    ssp.instance of "ChainingProblem" {
      library { operator_type @Add [latency<0>, incDelay<2.5>, outDelay<2.5>] }
      graph { %0 = operation<@Add>() operation<@Add>(%0) }
    }"""
    assert "z<2.5" in gaus_opt(text, "--gaus-schedule", "--gaus-verify", "--verify-diagnostics")


def test_the_output_may_be_the_input_and_survives_a_failure(tmp_path):
    file = tmp_path / "loop.mlir"
    file.write_text(LOOP)
    file.chmod(0o640)
    assert cli.main([str(file), "--gaus-schedule=ii=1", "-o", str(file)]) == 1
    assert file.read_text() == LOOP
    assert cli.main([str(file), "--gaus-schedule", "-o", str(file)]) == 0
    assert "II<3>" in file.read_text()
    assert file.stat().st_mode & 0o777 == 0o640
    assert os.listdir(tmp_path) == ["loop.mlir"]


@pytest.mark.parametrize(
    ("comment", "complaint"),
    [
        ("// expected-error @+4 {{ii=2 cannot}}", None),
        ("// expected-error-re @+4 {{ii={{[0-9]+}} cannot}}", None),
        ("// expected-error @+3 {{ii=2 cannot}}", "unexpected error: ii=2"),
        ("// expected-warning @+4 {{ii=2 cannot}}", 'expected warning "ii=2 cannot" was not'),
        ("// expected-error @+4 {{other words}}", "was not produced"),
        ("//", "unexpected error: ii=2"),
    ],
)
def test_diagnostics_must_match_in_kind_line_and_text(gaus_opt, comment, complaint):
    flags = "--gaus-schedule=ii=2", "--verify-diagnostics"
    assert (complaint or "") in gaus_opt(f"{comment}\n{LOOP}", *flags, fails=bool(complaint))


def test_progress_shows_on_a_terminal_and_not_in_a_pipe():
    script = """
from gaus_pass.tools import progress
progress.QUIET_SECONDS = 0
bar = progress.TerminalProgress()
with bar:
    if bar.callback:
        bar.callback("relaxing [b]", 0.5)
"""
    command = [sys.executable, "-c", script]
    assert subprocess.run(command, capture_output=True, check=True).stderr == b""
    screen, terminal = pty.openpty()
    subprocess.run(command, stderr=terminal, check=True, env={**os.environ, "TERM": "xterm"})
    assert b"relaxing [b]" in os.read(screen, 1 << 16)
    os.close(screen)
    os.close(terminal)
