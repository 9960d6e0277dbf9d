"""Later passes build the problem that `gaus-schedule` built."""

import re

import pytest

PRODUCT = """func.func @f(%x: i32, %y: i32) -> i32 {
  %p = arith.muli %x, %y : i32
  %q = arith.muli %x, %x : i32
  %s = arith.addi %p, %q : i32
  return %s : i32
}"""
SLOW = 'version = 1\n[operators]\n"arith.muli".latency = 7\n'


@pytest.mark.parametrize("options", ["library=ecp5 cycle-time=8", "units=multiplier:1"])
def test_lowering_takes_the_options_of_the_schedule(gaus_opt, options):
    stored = gaus_opt(PRODUCT, f"--gaus-schedule={options}")
    alone, told = (gaus_opt(stored, f"--gaus-lower={each}") for each in ("", options))
    assert alone == told != gaus_opt(PRODUCT, "--gaus-schedule", "--gaus-lower")


def test_default_options_leave_no_record(gaus_opt):
    assert "gaus.scheduled_with" not in gaus_opt(PRODUCT, "--gaus-schedule")


def test_a_library_may_be_saved_anew_but_not_changed_or_lost(gaus_opt, tmp_path):
    (library := tmp_path / "slow.toml").write_text(SLOW)
    stored = gaus_opt(PRODUCT, f"--gaus-schedule=library={library}")
    library.write_bytes(f"# ours\n{SLOW}".replace("\n", "\r\n").encode())
    assert gaus_opt(stored, "--gaus-verify") == stored
    library.write_text(SLOW.replace("7", "2"))
    assert "has changed since" in gaus_opt(stored, "--gaus-lower", fails=True)
    library.unlink()
    assert "which is gone" in gaus_opt(stored, "--gaus-lower", fails=True)


def test_a_read_of_a_stream_cannot_move_before_an_earlier_write(gaus_opt):
    def text(read_at):
        stream = "memref<i32> {gaus.stream = 2}"
        return f"""func.func @f(%ask: {stream}, %answer: {stream}, %x: i32) -> i32 {{
          memref.store %x, %ask[] {{gaus.start = 2}} : memref<i32>
          %v = memref.load %answer[] {{gaus.start = {read_at}}} : memref<i32>
          return {{gaus.start = 9}} %v : i32
        }}"""

    assert "gaus.start = 4" in gaus_opt(text(4), "--gaus-verify")
    assert "error" in gaus_opt(text(0), "--gaus-verify", fails=True)


@pytest.mark.parametrize("has_record", [True, False])
def test_time_control_that_is_asked_for_prevails_over_the_stored_schedule(gaus_opt, has_record):
    text = """func.func @f(%a: memref<4000xi32>, %x: i32) {
      affine.for %i = 0 to 40 { affine.for %j = 0 to 40 {
        affine.store %x, %a[%i * 53 + %j * 7 + 3] : memref<4000xi32>
      } }
      return
    }"""
    options = "library=ecp5 cycle-time=10"
    stored = gaus_opt(text, f"--gaus-schedule={options} time-control=false")
    if not has_record:
        stored = re.sub(r', gaus.scheduled_with = "[^"]*"', "", stored)
    assert ("gaus.scheduled_with" in stored) == has_record
    gaus_opt(stored, f"--gaus-verify={options}")
    assert "error" in gaus_opt(stored, f"--gaus-verify={options} time-control=true", fails=True)
