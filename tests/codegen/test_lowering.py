# ruff: noqa: E501 (lines of MLIR and Verilog)

import json
import re
import shutil
import subprocess

import numpy as np
import pytest

from tests.codegen.simulating import runs_right

pytestmark = pytest.mark.skipif(not shutil.which("iverilog"), reason="needs Icarus Verilog")
ROW = "memref<16xi32>"
SCALE = f"""func.func @scale(%a: {ROW}, %b: {ROW}, %k: i32) {{
  affine.for %i = 0 to 16 {{
    %v = affine.load %a[%i] : {ROW}
    %p = arith.muli %v, %k : i32
    %q = arith.muli %p, %v : i32
    affine.store %q, %b[%i] : {ROW}
  }}
  return
}}"""


def each_word(body, kind="i32", result=None, count=64):
    """A loop that gives `body` the words %x and %y, and stores its %r."""
    given, made = (f"memref<{count}x{each}>" for each in (kind, result or kind))
    return f"""func.func @f(%a: {given}, %b: {given}, %c: {made}) {{
      affine.for %i = 0 to {count} {{
        %x = affine.load %a[%i] : {given}
        %y = affine.load %b[%i] : {given}
        {body}
        affine.store %r, %c[%i] : {made}
      }}
      return
    }}"""


def all_of(ops, kind, pairs):
    """The text and the data of a loop that stores the result of each op, by its type."""
    given = f"memref<{len(pairs)}x{kind}>"
    made = [f"memref<{len(pairs)}x{result}>" for _, result in ops]
    body = "".join(
        f"{text.replace('%r', f'%r{n}').replace('%o', f'%o{n}')}\naffine.store %r{n}, %c{n}[%i] : {made[n]}\n"
        for n, (text, _) in enumerate(ops)
    )
    outputs = ", ".join(f"%c{n}: {each}" for n, each in enumerate(made))
    text = f"""func.func @f(%a: {given}, %b: {given}, {outputs}) {{
      affine.for %i = 0 to {len(pairs)} {{
        %x = affine.load %a[%i] : {given}
        %y = affine.load %b[%i] : {given}
        {body}
      }}
      return
    }}"""
    return text, dict(enumerate(np.array(pairs).T))


def test_the_ports_are_those_of_vitis(gaus_opt):
    head = re.search(r"module scale\((.*?)\);", gaus_opt(SCALE, "--gaus-compile"), re.S)[1]
    assert re.findall(r"a\w+", head) == [
        *("ap_clk", "ap_rst", "ap_start", "ap_done", "ap_idle", "ap_ready", "arg2"),
        *("arg0_address0", "arg0_ce0", "arg0_q0"),
        *("arg1_address0", "arg1_ce0", "arg1_we0", "arg1_d0"),
    ]


@pytest.mark.parametrize("clock", [10, 25])
def test_units_of_a_measured_library_are_right_at_each_depth(clock):
    runs_right(SCALE, f"library=ecp5 cycle-time={clock} units=multiplier:1")
    body = "%p = arith.mulf %x, %y : f32\n%r = arith.addf %p, %x : f32"
    runs_right(each_word(body, "f32"), f"library=ecp5 cycle-time={clock}")


def test_a_run_takes_one_cycle_more_than_its_schedule():
    verdict, _ = runs_right(SCALE)
    assert verdict.promised == 15 + 8 and verdict.cycles == [24, 24]


@pytest.mark.parametrize(("options", "count"), [("", 2), ("units=multiplier:1", 1)])
def test_no_more_units_are_built_than_their_limit(options, count):
    _, verilog = runs_right(SCALE, options)
    assert (
        len(re.findall(r"gaus_multiply\w+ multiplier", verilog)) == count
        and verilog.count(" * ") == 1
    )


@pytest.mark.parametrize(
    "options", ["", "units=adder:1,comparator:1,shifter:1,multiplier:1,divider:1"]
)
def test_every_integer_op_is_right_on_all_pairs_of_four_bits(options):
    names = "addi subi muli andi ori xori maxsi maxui minsi minui divsi divui remsi"
    names += " remui floordivsi ceildivsi ceildivui"
    ops = [(f"%r = arith.{name} %x, %y : i4", "i4") for name in names.split()]
    amount = "%o = arith.constant 3 : i4\n%o_ = arith.andi %y, %o : i4\n"  # More is poison.
    ops += [(f"{amount}%r = arith.sh{name} %x, %o_ : i4", "i4") for name in ("li", "rsi", "rui")]
    tests = ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")
    ops += [(f"%r = arith.cmpi {name}, %x, %y : i4", "i1") for name in tests]
    ops += [(f"%o, %r = arith.mul{sign}i_extended %x, %y : i4", "i4") for sign in "su"]
    ops += [("%o, %r = arith.addui_extended %x, %y : i4, i1", "i1")]
    ops += [(f"%r = math.{name} %x : i4", "i4") for name in ("absi", "ctlz", "cttz", "ctpop")]
    ops += [(f"%r = arith.{name} %x : i4 to i9", "i9") for name in ("extsi", "extui")]
    pairs = [(a, b) for a in range(-8, 8) for b in range(-8, 8) if b and (a, b) != (-8, -1)]
    text, data = all_of(ops, "i4", pairs)
    runs_right(text, options, data=data, runs=1)


def test_ops_of_the_index_dialect_are_built():
    names = (
        "add",
        "sub",
        "mul",
        "divs",
        "divu",
        "rems",
        "floordivs",
        "ceildivu",
        "maxs",
        "minu",
        "xor",
    )
    ops = [(f"%r = index.{name} %x, %y", "index") for name in names]
    ops += [(f"%r = index.cmp {name}(%x, %y)", "i1") for name in ("sle", "ugt")]
    text, data = all_of(ops, "index", [(a, b) for a in (0, 9, 70000) for b in (-7, 2, 1000)])
    runs_right(text, data=data, runs=1)


def test_float_comparisons_and_conversions_to_integers_are_right():
    tests = "false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true"
    ops = [(f"%r = arith.cmpf {name}, %x, %y : f32", "i1") for name in tests.split()]
    ops += [
        (f"%r = arith.{a}{b}f %x, %y : f32", "f32") for a in ("max", "min") for b in ("imum", "num")
    ]
    values = (0.0, -0.0, 1.5, -2.5, 1e-40, np.inf, -np.inf, np.nan)
    text, data = all_of(ops, "f32", [(a, b) for a in values for b in values])
    runs_right(text, data=data, runs=1)
    ops = [
        ("%r = arith.fptosi %x : f32 to i32", "i32"),
        ("%r = arith.fptoui %y : f32 to i32", "i32"),
    ]
    pairs = [(-(2.0**31), 4e9), (-0.9, 0.9), (12345.6, 1e-40), (-7.5, 2.0**24), (1e9, 1.0)]
    text, data = all_of(ops, "f32", pairs)
    runs_right(text, data=data, runs=1)


def test_narrow_and_wide_products_share_one_multiplier():
    body = """%s = arith.trunci %x : i32 to i12
      %t = arith.muli %s, %s : i12
      %u = arith.extsi %t : i12 to i32
      %r = arith.muli %u, %y : i32"""
    assert runs_right(each_word(body), "units=multiplier:1")[1].count(" * ") == 1


@pytest.mark.parametrize("n", [-3, 0, 1, 5])
def test_a_loop_of_varying_trips_gives_its_carried_values(n):
    text = f"""func.func @f(%a: {ROW}, %n: index, %k: i32) -> (i32, i32) {{
      %one = arith.constant 1 : i32
      %r:2 = affine.for %i = 0 to %n iter_args(%p = %k, %q = %one) -> (i32, i32) {{
        %v = affine.load %a[%i] : {ROW}
        %s = arith.muli %p, %v : i32
        affine.yield %q, %s : i32, i32
      }}
      return %r#0, %r#1 : i32, i32
    }}"""
    runs_right(text, data={1: np.array(n)})


def test_a_loop_whose_ii_exceeds_its_length_can_run_again_at_once():
    text = f"""func.func @f(%a: {ROW}, %k: i32) {{
      affine.for %i = 0 to 4 {{
        affine.for %j = 0 to 4 {{
          %v = affine.load %a[%i * 4 + %j] : {ROW}
          %w = arith.addi %v, %k : i32
          affine.store %w, %a[%i * 4 + %j] : {ROW}
        }} {{gaus.target_ii = 6}}
      }} {{gaus.flatten = false}}
      return
    }}"""
    runs_right(text)


@pytest.mark.parametrize(
    "bounds",
    [
        "0 to affine_map<(i) -> (i)>(%i)",
        "affine_map<(i) -> (i + 1)>(%i) to 8 step 2",
        "0 to affine_map<(i) -> (i mod 3)>(%i)",
    ],
)
def test_a_flattened_nest_spends_no_cycle_on_an_empty_row(bounds):
    text = f"""func.func @f(%a: memref<8x8xi32>) {{
      affine.for %i = 0 to 8 {{
        affine.for %j = {bounds} {{
          %n = arith.index_cast %j : index to i32
          affine.store %n, %a[%i, %j] : memref<8x8xi32>
        }}
      }} {{gaus.flatten}}
      return
    }}"""
    assert runs_right(text)[0].promised < 30


def test_tables_globals_views_and_swapped_buffers_are_built():
    window = "memref<4xi32, strided<[2], offset: ?>>"
    text = f"""memref.global "private" constant @table : memref<4xi32> = dense<[3, -1, 4, 100]>
    memref.global "private" @calls : memref<i32> = dense<5>
    func.func @f(%a: {ROW} {{gaus.partition = [{{kind = "cyclic", factor = 3}}]}}, %b: {ROW}) -> i32 {{
      %table = memref.get_global @table : memref<4xi32>
      %r:2 = affine.for %i = 0 to 3 iter_args(%from = %a, %to = %b) -> ({ROW}, {ROW}) {{
        %part = memref.subview %from[%i] [4] [2] : {ROW} to {window}
        %square = memref.expand_shape %to [[0, 1]] output_shape [4, 4] : {ROW} into memref<4x4xi32>
        affine.for %j = 0 to 4 {{
          %v = affine.load %part[%j] : {window}
          %w = affine.load %table[%j] : memref<4xi32>
          %s = arith.addi %v, %w : i32
          affine.store %s, %square[%i, %j] : memref<4x4xi32>
        }}
        affine.yield %to, %from : {ROW}, {ROW}
      }}
      %calls = memref.get_global @calls : memref<i32>
      %old = memref.load %calls[] : memref<i32>
      %new = arith.addi %old, %old : i32
      memref.store %new, %calls[] : memref<i32>
      return %new : i32
    }}"""
    verdict, _ = runs_right(text)
    assert [each["result0"] for each in verdict.outputs] == [10, 20]


def test_a_function_of_several_blocks_is_built():
    text = """func.func @gcd(%a: i32, %b: i32) -> i32 {
      %zero = arith.constant 0 : i32
      cf.br ^test(%a, %b : i32, i32)
    ^done:
      return %x : i32
    ^test(%x: i32, %y: i32):
      %ends = arith.cmpi eq, %y, %zero : i32
      cf.cond_br %ends, ^done, ^step
    ^step:
      %r = arith.remui %x, %y : i32
      cf.br ^test(%y, %r : i32, i32)
    }"""
    verdict, _ = runs_right(text, data={0: np.array(1071), 1: np.array(462)})
    assert verdict.outputs[0]["result0"] == 21


def test_a_parallel_loop_is_built():
    text = """func.func @f(%a: memref<4x6xi32>, %k: i32) {
      affine.parallel (%i, %j) = (1, 0) to (4, 6) step (1, 2) {
        affine.store %k, %a[%i, %j] : memref<4x6xi32>
      }
      return
    }"""
    assert runs_right(text)[0].promised == 9


PIPELINED = """func.func @f(%x: i32, %y: i32) -> i32 attributes {gaus.target_ii = 2} {
  %p = arith.muli %x, %y : i32
  %q = arith.muli %p, %x : i32
  return %q : i32
}"""
SHARED = """hw.module @f(in %x: i32, in %y: i32, out q: i32) attributes {gaus.target_ii = 2} {
  %p = comb.mul %x, %y : i32
  %q = comb.mul %p, %x : i32
  hw.output %q : i32
}"""


@pytest.mark.parametrize(
    ("text", "ports"),
    [
        (
            PIPELINED,
            ".ap_clk(clk), .ap_rst(rst), .ap_start(!rst), .ap_ready(taken), .ap_done(done), .arg0(x), .arg1(x + 32'd2), .ap_return(q)",
        ),
        (SHARED, ".clk(clk), .rst(rst), .go(taken), .done(done), .x(x), .y(x + 32'd2), .q(q)"),
    ],
)
def test_one_multiplier_takes_a_call_every_two_cycles(gaus_opt, tmp_path, text, ports):
    verilog = gaus_opt(text, "--gaus-compile=units=multiplier:1")
    (tmp_path / "bench.sv").write_text(f"""{verilog}
    module bench;
      reg clk = 0, rst = 1, odd = 0;
      reg [31:0] x = 1;
      wire [31:0] q;
      wire done, taken;
      {"assign taken = odd && !rst;" * (text is SHARED)}
      f kernel({ports});
      always #1 clk = !clk;
      always @(posedge clk) begin
        {{rst, odd}} <= {{1'b0, !odd}};
        if (!rst && taken) x <= x + 1;
        if (!rst && done) $display("%0d %0d", $time / 2, q);
      end
      initial #60 $finish(0);
    endmodule""")
    subprocess.run(["iverilog", "-g2012", "bench.sv"], cwd=tmp_path, check=True)
    log = subprocess.check_output(["vvp", "-n", "a.out"], cwd=tmp_path, text=True)
    times, results = zip(*(map(int, line.split()) for line in log.splitlines()), strict=True)
    assert (
        list(results) == [x * (x + 2) * x for x in range(1, len(results) + 1)] and len(results) > 8
    )
    assert (
        set(np.diff(times)) == {2} and len(re.findall(r"gaus_multiply\w+ multiplier", verilog)) == 1
    )


def test_units_that_no_fixed_binding_fits_take_turns(tmp_path):
    """Three ops of two cycles each, on two units at II 3."""
    (tmp_path / "slow.toml").write_text("""version = 1
      [operators]
      "arith.muli" = { latency = 2, occupancy = 2, module = "vendor_mul" }""")
    (tmp_path / "vendor.sv").write_text("""
      module vendor_mul(input clk, ce, valid, input [31:0] in0, in1, output reg [31:0] out0);
        reg busy = 0;
        reg [31:0] product;
        always @(posedge clk) if (ce) begin
          busy <= valid === 1;
          product <= busy ? 'x : in0 * in1;
          out0 <= busy && valid !== 1 ? product : 'x;
        end
      endmodule""")
    body = """%p = arith.muli %x, %y {gaus.release = 1, gaus.deadline = 1} : i32
      %q = arith.muli %x, %x {gaus.release = 2, gaus.deadline = 2} : i32
      %s = arith.muli %y, %y {gaus.release = 3, gaus.deadline = 3} : i32
      %t = arith.addi %p, %q : i32
      %r = arith.subi %t, %s : i32"""
    options = f"library={tmp_path / 'slow.toml'} units=multiplier:2 ii=3"
    _, verilog = runs_right(each_word(body), options, sources=[tmp_path / "vendor.sv"])
    assert verilog.count("vendor_mul multiplier") == 2


def test_an_op_without_a_core_becomes_an_external_module(gaus_opt):
    op = '%r = "acme.gamma"(%x) {gaus.latency = 9, gaus.pure} : (f32) -> f32'
    verilog = gaus_opt(each_word(op, "f32"), "--allow-unregistered-dialect", "--gaus-compile")
    assert re.search(
        r"gaus_acme_gamma_f32 \w+ \(\s*\.clk.*\.ce.*\.valid.*\.in0.*\.out0",
        verilog,
        re.S,
    )


@pytest.mark.parametrize("name", ["module", '"a b\\0A$display(1);//"', '"3é"'])
def test_any_name_is_a_legal_identifier(name):
    runs_right(SCALE.replace("@scale", f"@{name}"))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("%t = memref.alloca(%n) : memref<?xi32>", "its size is not known"),
        ("func.call @outside() : () -> ()", "its time is not known"),
        (
            "%t = memref.atomic_rmw addi %k, %a[%n] {gaus.latency = 2} : (i32, memref<4xi32>) -> i32",
            "write a load",
        ),
        ("%t = arith.muli %k, %k {gaus.latency = 1000000} : i32", "at most 4,096 are built"),
        ("%t = arith.sitofp %k : i32 to f80", "no hardware is built for the type 'f80'"),
        ("%t = memref.load %a[%n] {gaus.latency = 0} : memref<4xi32>", "a latency of 1 or more"),
    ],
)
def test_what_cannot_be_built_gets_a_located_error(gaus_opt, line, message):
    text = f"""func.func private @outside()
    func.func @f(%a: memref<4xi32>, %n: index, %k: i32) {{
      {line}
      return
    }}"""
    said = gaus_opt(text, "--gaus-schedule", "--gaus-lower", fails=True)
    assert re.search(rf"mlir:3:\d+: error: .*{message}", said)


def test_a_schedule_that_is_missing_is_an_error(gaus_opt):
    assert "run gaus-schedule first" in gaus_opt(SCALE, "--gaus-lower", fails=True)


def test_the_report_shows_the_binding(gaus_opt, tmp_path):
    for kind in ("json", "html"):
        gaus_opt(SCALE, f"--gaus-compile=units=multiplier:1 report={tmp_path}/report.{kind}")
    units = {
        each["name"]: each for each in json.loads((tmp_path / "report.json").read_text())["binding"]
    }
    assert [op["location"]["line"] for op in units["multiplier 0"]["ops"]] == [4, 5]
    assert units["multiplier 0"]["multiplexer_inputs"] == 4 and "arg0 port 0" in units
    assert "<td>multiplier 0<td>2<td>4<td>4, 5" in (tmp_path / "report.html").read_text()
