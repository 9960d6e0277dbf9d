import re

import pytest

from gaus_pass.mlir.ir.source import unescape

# Each is the inside of an MLIR string literal.
NAMES = ["say \\22hi\\22 \\5C", "<b>&amp;</b>", "größe_数", "a]>, b: c::@d", "two\\0Alines"]
SSP = """ssp.instance @"NAME" of "ModuloProblem" {
  library { operator_type @"NAME op" [latency<2>] }
  resource { resource_type @"NAME unit" [limit<1>] }
  graph {
    %0 = operation<@"NAME op"> @"NAME a"(@"NAME b" [dist<1>]) uses[@"NAME unit"]
    operation<@"NAME op"> @"NAME b"(%0) uses[@"NAME unit"] {"NAME key" = "NAME value"}
  }
}"""
SOFTWARE = """memref.global @"NAME table" : memref<8xi32>
func.func @"NAME"(%k: i32) {
  %A = memref.get_global @"NAME table" : memref<8xi32>
  affine.for %i = 1 to 8 {
    %0 = affine.load %A[%i - 1] : memref<8xi32>
    %1 = arith.muli %0, %k {"NAME key" = "NAME value"} : i32 loc("NAME file":1:2)
    affine.store %1, %A[%i] : memref<8xi32>
  }
  return
}"""
HARDWARE = """ssp.library @"NAME library" { operator_type @"NAME op" [latency<2>] }
hw.module @"NAME"(in %a "NAME in": i8, out "NAME out": i8)
    attributes {operator_lib = @"NAME library"} {
  %0 = comb.mul %a, %a {ssp.operator_type = @"NAME op", sv.namehint = "NAME wire"} : i8
  hw.output %0 : i8
}"""
CALYX = """module attributes {calyx.entrypoint = "NAME"} {
calyx.component @"NAME"(%x: i8, %go: i1 {go}, %clk: i1 {clk}, %r: i1 {reset}) -> (%d: i1 {done}) {
  %a:6 = calyx.register @"NAME a" : i8, i1, i1, i1, i8, i1
  %b:6 = calyx.register @"NAME b" : i8, i1, i1, i1, i8, i1
  %on = hw.constant true
  calyx.wires {
    calyx.group @"NAME first" {
      calyx.assign %a#0 = %x : i8  calyx.assign %a#1 = %on : i1  calyx.group_done %a#5 : i1
    }
    calyx.group @"NAME second" {
      calyx.assign %b#0 = %a#4 : i8  calyx.assign %b#1 = %on : i1  calyx.group_done %b#5 : i1
    }
  }
  calyx.control { calyx.seq { calyx.enable @"NAME first"  calyx.enable @"NAME second" } }
}}"""
SAMPLES = {
    "ssp": (SSP, "II<4>"),
    "software": (SOFTWARE, "gaus.ii = 5 :"),
    "hardware": (HARDWARE, "gaus.length = 2 :"),
    "calyx": (CALYX, "gaus.length = 2 :"),
}


def strings(text):
    return {unescape(inside).decode() for inside in re.findall(r'"((?:[^"\\]|\\.)*)"', text)}


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("dialect", SAMPLES)
def test_names_survive_scheduling_and_rewriting(gaus_opt, dialect, name):
    template, result = SAMPLES[dialect]
    text = template.replace("NAME", name)
    scheduled = gaus_opt(text, "--gaus-schedule", "--mlir-print-debuginfo")
    applied = gaus_opt(scheduled, "--gaus-apply", "--mlir-print-debuginfo")
    assert result in scheduled
    assert strings(text) <= strings(scheduled) & strings(
        gaus_opt(applied, "--mlir-print-debuginfo")
    )


@pytest.mark.parametrize("name", NAMES)
def test_names_survive_the_export(gaus_opt, name):
    exported = gaus_opt(gaus_opt(SSP.replace("NAME", name), "--export-ssp"), "--gaus-schedule")
    assert "II<4>" in exported
    assert f"{unescape(name).decode()} a_0" in strings(exported)


def test_a_message_shows_a_name_as_it_is(gaus_opt):
    message = gaus_opt(SSP.replace("NAME", "<größe>"), "--gaus-schedule=ii=3", fails=True)
    assert "'@<größe> a' -> '@<größe> b'" in message


@pytest.mark.parametrize(
    "text",
    [
        SSP.replace("NAME", "\\FF"),
        HARDWARE.replace("NAME op", "\\FF"),
        '"mine.\\FF"() : () -> ()',
        b'%0 = "mine.\xff"() : () -> i1',
    ],
    ids=["ssp", "library", "escaped op", "raw op"],
)
def test_a_name_that_is_not_utf8_is_refused(gaus_opt, text):
    assert "UTF-8" in gaus_opt(text, "--gaus-schedule", "--allow-unregistered-dialect", fails=True)


def test_a_misspelled_attribute_gets_a_warning_and_a_foreign_one_does_not(gaus_opt):
    text = """// A comment on gaus.dedline.
    func.func @f(%x: i32) {
      // expected-warning @+2 {{'gaus.latncy' is ignored; did you mean 'gaus.latency'?}}
      affine.for %i = 0 to 8 {
        %0 = arith.addi %x, %x {gaus.latncy = 7, gaus.colour = 1} : i32
      } {gaus.target_II = 2}
      // expected-warning @-3 {{did you mean 'gaus.target_ii'?}}
      return
    }"""
    assert "gaus.ii = 1 :" in gaus_opt(text, "--gaus-schedule", "--verify-diagnostics")


def test_an_empty_symbol_is_refused_rather_than_printed_unreadably(gaus_opt):
    assert "give it a name" in gaus_opt('func.func private @""()', fails=True)


@pytest.mark.parametrize("pipeline", ["cse\udcff", "func\udcff(gaus-verify)"], ids=["pass", "op"])
def test_a_pipeline_that_is_not_utf8_is_refused(gaus_opt, pipeline):
    assert "not UTF-8" in gaus_opt("", f"--pass-pipeline={pipeline}", fails=True)


def test_merged_groups_keep_the_attributes_that_all_of_them_have(gaus_opt):
    text = CALYX.replace("%a#4", "%x").replace("%a#5 : i1\n    }", "%a#5 : i1 } {both, only}")
    text = text.replace("%b#5 : i1\n    }", "%b#5 : i1 } {both}")
    merged = gaus_opt(text, "--gaus-schedule", "--gaus-apply")
    assert "@merged_0" in merged and "{both}" in merged and "only" not in merged
