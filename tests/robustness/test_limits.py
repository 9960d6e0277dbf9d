import pytest

from gaus_pass import GausError, Options, mlir

ADD = "func.func @add(%x: i32) { %0 = arith.addi %x, %x : i32 return }"
SOUND = f"""{ADD}
hw.module @square(in %a: i32, out y: i32) {{ %0 = comb.mul %a, %a : i32 hw.output %0 : i32 }}
ssp.instance of "CyclicProblem" {{
  library {{ operator_type @Op [latency<1>] }}
  graph {{ operation<@Op>() }}
}}"""
FAILING = {
    "reading": "func.func @f(%x: i32) { %0 = arith.addi %x, %x {gaus.bits = -1} : i32 return }",
    "solving": """func.func @f(%x: i32) {
      affine.for %i = 0 to 4 { %0 = arith.muli %x, %x : i32 }
      %1 = arith.muli %x, %x {gaus.release = 2, gaus.deadline = 1} : i32
      return
    }""",
    "writing": """ssp.instance of "Problem" {
      library { operator_type @Op [latency<1>] }
      graph { operation<@Op>() {gaus.release = 4294967296} }
    }""",
}


@pytest.mark.parametrize("step", FAILING)
@pytest.mark.parametrize("scheduled", [False, True])
def test_a_failure_in_the_last_region_leaves_the_others_as_they_were(
    parse, gaus_opt, step, scheduled
):
    sound = gaus_opt(SOUND, "--gaus-schedule") if scheduled else SOUND
    module = parse(f"{sound}\n{FAILING[step]}")
    before = str(module)
    with pytest.raises(GausError):
        mlir.schedule(module, Options(cycle_time=9))
    assert str(module) == before


def test_ops_nest_100_deep_and_no_deeper(gaus_opt):
    def nest(depth):
        # The module and the function are the first two levels.
        loops = "".join(f"affine.for %i{level} = 0 to 1 {{" for level in range(depth - 1))
        return f"func.func @f() {{ {loops}{'}' * (depth - 1)} return }}"

    assert "loopschedule.pipeline" in gaus_opt(nest(100), "--gaus-schedule", "--gaus-apply")
    assert "nested at most 100 deep" in gaus_opt(nest(101), "--gaus-schedule", fails=True)


def test_types_nest_100_deep_and_no_deeper(gaus_opt):
    def module(depth):
        kind = f"{'!hw.array<1x' * depth}i8{'>' * depth}"
        return f"""hw.module @m(in %a: {kind}, out y: i8) {{
          %0 = hw.bitcast %a {{gaus.latency = 1}} : ({kind}) -> i8
          hw.output %0 : i8
        }}"""

    assert "gaus.cost = 8 :" in gaus_opt(module(100), "--gaus-schedule")
    assert "nested at most 100 deep" in gaus_opt(module(101), "--gaus-schedule", fails=True)


def test_a_latency_of_more_than_32_bits_is_exported(gaus_opt):
    text = ADD.replace(": i32 return", "{gaus.latency = 5000000000} : i32 return")
    exported = gaus_opt(text, "--export-ssp")
    assert "gaus.latency = 5000000000 :" in gaus_opt(exported)


def test_a_path_that_has_lost_its_quotes_is_recognized(gaus_opt):
    assert "needs quotes" in gaus_opt(ADD, "--gaus-schedule=library=my parts.toml", fails=True)
