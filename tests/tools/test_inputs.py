"""What the commands make of `--top`, of named ports, and of what other tools print."""

import re
import shutil

import numpy as np
import pytest

from gaus_hls.sim import command
from gaus_pass.tools import sweep

THREE = """func.func @square(%x: i32) -> i32 {
  %y = arith.muli %x, %x : i32
  return %y : i32
}
func.func @fourth(%x: i32) -> i32 {
  %y = func.call @square(%x) : (i32) -> i32
  %z = func.call @square(%y) : (i32) -> i32
  return %z : i32
}
func.func private @double(%x: i32) -> i32 {
  %y = arith.addi %x, %x : i32
  return %y : i32
}"""
NAMED = """func.func @f(%a: memref<4xi16> {gaus.port = "samples"}, %k: i16 {gaus.port = "gain"},
    %y: memref<4xi16> {gaus.result = 0}) -> i16 {
  affine.for %i = 0 to 4 {
    %x = affine.load %a[%i] : memref<4xi16>
    %p = arith.muli %x, %k : i16
    affine.store %p, %y[%i] : memref<4xi16>
  }
  return %k : i16
}"""
LAYOUT = """dlti.dl_spec = #dlti.dl_spec<#dlti.dl_entry<"dlti.endianness", "little">,
  #dlti.dl_entry<i64, dense<64> : vector<2xi32>>, #dlti.dl_entry<!llvm.ptr<270>, dense<32> : vector<4xi32>>>"""  # noqa: E501
OTHERS = 'llvm.data_layout = "e-m:e-i64:64-n8:16:32:64-S128", "polygeist.target-cpu" = "x86-64"'


@pytest.mark.parametrize("top", ["square", "@fourth", "double"])
def test_top_chooses_the_one_module_that_is_built(gaus_opt, top):
    verilog = gaus_opt(THREE, "--gaus-compile", "--top", top)
    assert re.findall(r"(?m)^module (?!gaus_)([a-z]+)", verilog) == [top.lstrip("@")]


def test_a_misspelled_top_is_an_error(gaus_opt):
    assert "no function 'forth'; did you mean 'fourth'" in gaus_opt(
        THREE, "--top=forth", fails=True
    )


def test_a_sweep_sees_only_the_top(tmp_path, capsys):
    (path := tmp_path / "k.mlir").write_text(THREE)
    flags = [str(path), "--vary=max-latency=1", "-j1"]
    assert sweep.main(flags) == 1
    assert sweep.main([*flags, "--top=double"]) == 0


def test_arguments_name_their_ports(gaus_opt):
    verilog = gaus_opt(NAMED, "--gaus-compile")
    assert all(re.search(rf"\b{e}\b", verilog) for e in ("samples_q0", "gain", "result0_d0"))
    assert "two ports would be called 'ap_start'" in gaus_opt(
        NAMED.replace("gain", "ap_start"), "--gaus-compile", fails=True
    )
    assert "must be a name" in gaus_opt(NAMED.replace("gain", "a b"), "--gaus-compile", fails=True)


@pytest.mark.skipif(not shutil.which("iverilog"), reason="needs Icarus Verilog")
def test_results_are_saved_by_their_numbers(tmp_path):
    (path := tmp_path / "k.mlir").write_text(NAMED)
    assert command.main([str(path), "--arg=1=3", "--save", str(tmp_path / "out")]) == 0
    saved = {each.stem: np.load(each) for each in (tmp_path / "out").iterdir()}
    assert sorted(saved) == ["arg0", "arg1", "result0", "result1"] and saved["result1"] == 3
    np.testing.assert_array_equal(saved["result0"], saved["arg0"] * 3, strict=True)


@pytest.mark.parametrize("header", [LAYOUT, f"{LAYOUT}, {OTHERS}", f"{OTHERS},\n{LAYOUT}"])
def test_the_header_of_polygeist_needs_no_flag(gaus_opt, header):
    kernel = NAMED.replace(
        "-> i16 {", "-> i16 attributes {llvm.linkage = #llvm.linkage<external>} {"
    )
    text = f"module attributes {{{header}}} {{\n{kernel}\n}}"
    assert "module f(" in gaus_opt(text, "--gaus-compile")
    line = text[: text.index("arith.muli")].count("\n") + 1
    assert f"input.mlir:{line}:" in gaus_opt(text.replace("%x, %k", "%x, %q"), fails=True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("// A kernel\n#include <stdint.h>\n", r":2:1: error: this is C, .* ends in \.c"),
        ("void f(int a[4]) { a[0] = 1; }", "this is C"),
        ("; ModuleID = 'f.c'\ndefine void @f() {\n ret void\n}", r"this is LLVM IR, .* C source"),
        ("import torch\n", "this is Python, .* gaus_hls.compile"),
        (
            "llvm.func @f(%p: !llvm.ptr) {\n llvm.return\n}",
            r":1:1: error: an llvm.func .* C source",
        ),
    ],
)
def test_other_languages_are_pointed_the_right_way(gaus_opt, text, message):
    assert re.search(message, gaus_opt(text, "--gaus-compile", fails=True))
