import re
import shutil
import sys

import numpy as np
import pytest

import gaus_hls
from gaus_pass.tools import sweep
from tests.frontends import tensor_programs
from tests.sim.referring import outputs

needs_icarus = pytest.mark.skipif(not shutil.which("iverilog"), reason="needs Icarus Verilog")

ELEMENTWISE = """linalg.generic {indexing_maps = [#all, #row, #row, #all],
      iterator_types = ["parallel", "parallel"]}"""
MAPS = "#all = affine_map<(i, j) -> (i, j)>\n#row = affine_map<(i, j) -> (j)>\n"
#: Normalizes %x by constants, and multiplies that with the transpose of a resource.
LAYER = f"""{MAPS}
func.func @layer(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {{
  %w = arith.constant dense_resource<w> : tensor<2x2xf32>
  %variance = arith.constant dense<[4.0, 16.0]> : tensor<2xf32>
  %gain = arith.constant dense<[6.0, 2.0]> : tensor<2xf32>
  %zero = arith.constant 0.0 : f32
  %e = tensor.empty() : tensor<2x2xf32>
  %n = {ELEMENTWISE}
      ins(%x, %variance, %gain : tensor<2x2xf32>, tensor<2xf32>, tensor<2xf32>)
      outs(%e : tensor<2x2xf32>) {{
  ^bb0(%a: f32, %v: f32, %g: f32, %o: f32):
    %s = math.sqrt %v : f32
    %q = arith.divf %g, %s : f32
    %r = arith.mulf %a, %q : f32
    %u = arith.subf %r, %g : f32
    linalg.yield %u : f32
  }} -> tensor<2x2xf32>
  %t = linalg.transpose ins(%w : tensor<2x2xf32>) outs(%e : tensor<2x2xf32>) permutation = [1, 0]
  %z = linalg.fill ins(%zero : f32) outs(%e : tensor<2x2xf32>) -> tensor<2x2xf32>
  %y = linalg.matmul ins(%n, %t : tensor<2x2xf32>, tensor<2x2xf32>)
      outs(%z : tensor<2x2xf32>) -> tensor<2x2xf32>
  return %y : tensor<2x2xf32>
}}
{{-# dialect_resources: {{builtin: {{w: "0x040000000000803F000000400000404000008040"}}}} #-}}
"""
MATMUL = """func.func @k(%a: memref<4x6xi32>, %b: memref<6x5xi32>, %c: memref<4x5xi32>) {
  linalg.matmul ins(%a, %b : memref<4x6xi32>, memref<6x5xi32>) outs(%c : memref<4x5xi32>)
  return
}"""


def nests(text):
    return re.findall(r"(?ms)^    affine\.for.*?^    }", text)


@pytest.mark.parametrize("first", range(0, 80, 20))
def test_random_programs_on_tensors_agree_with_numpy(first):
    for seed in range(first, first + 20):
        tensor_programs.check(seed)


def test_constants_are_folded_and_no_work_moves_into_a_product(gaus_opt):
    text = gaus_opt(LAYER)
    scaling, _, product = nests(text)
    assert "subf" in scaling and "subf" not in product
    assert not re.search("sqrt|divf|dense_resource", text) and text.count("memref.alloc") == 1
    x = np.float32([[1, 2], [3, 4]])
    wanted = (x * [3, 0.5] - [6, 2]) @ x.T
    assert outputs(text, x, x * 0) == {"arg0": x.tolist(), "arg1": wanted.tolist()}


def test_folded_integers_keep_their_narrow_type(gaus_opt):
    text = gaus_opt("""func.func @f(%x: tensor<3xi32>) -> tensor<3xi32> {
      %w = arith.constant dense<[-100, 5, 127]> : tensor<3xi8>
      %one = arith.constant dense<1> : tensor<3xi32>
      %e = tensor.empty() : tensor<3xi32>
      %v = linalg.map ins(%w : tensor<3xi8>) outs(%e : tensor<3xi32>) (%a: i8, %o: i32) {
        %b = arith.extsi %a : i8 to i32
        linalg.yield %b : i32
      }
      %d = linalg.sub ins(%v, %one : tensor<3xi32>, tensor<3xi32>)
          outs(%e : tensor<3xi32>) -> tensor<3xi32>
      %y = arith.muli %x, %d : tensor<3xi32>
      return %y : tensor<3xi32>
    }""")
    assert "memref<3xi8> = dense<[-101, 4, 126]>" in text and len(nests(text)) == 1
    assert outputs(text, [1, 2, 3], [0, 0, 0])["arg1"] == [-101, 8, 378]


def test_what_earlier_versions_wrote_is_read(gaus_opt):
    text = gaus_opt("""module attributes {torch.debug_module_name = "M"} {
      ml_program.global private mutable @global_seed(dense<0> : tensor<i64>) : tensor<i64>
      func.func @forward(%x: tensor<4xf32>) -> tensor<2x2xf32> {
        %false = arith.constant false
        %ok = arith.cmpi eq, %false, %false : i1
        cf.assert %ok, "training is not supported for now"
        %m = tensor.expand_shape %x [[0, 1]] : tensor<4xf32> into tensor<2x2xf32>
        %zero = arith.constant 0.0 : f32
        %e = linalg.init_tensor [2, 2] : tensor<2x2xf32>
        %z = linalg.fill ins(%zero : f32) outs(%e : tensor<2x2xf32>) -> tensor<2x2xf32>
        %p = linalg.matmul_transpose_b ins(%m, %m : tensor<2x2xf32>, tensor<2x2xf32>)
            outs(%z : tensor<2x2xf32>) -> tensor<2x2xf32>
        %y = arith.maxf %p, %m : tensor<2x2xf32>
        return %y : tensor<2x2xf32>
      }
    }""")
    assert "memref.alloc" not in text and "global_seed" not in text
    assert outputs(text, [1.0, -2, 3, 4], np.zeros((2, 2)))["arg1"] == [[5, -2], [3, 25]]


def test_softmax_and_tosa_become_loops(gaus_opt):
    text = gaus_opt("""func.func @f(%x: tensor<1x3xf32>) -> tensor<1x3xf32> {
      %s = tosa.add %x, %x : (tensor<1x3xf32>, tensor<1x3xf32>) -> tensor<1x3xf32>
      %e = tensor.empty() : tensor<1x3xf32>
      %y = linalg.softmax dimension(1) ins(%s : tensor<1x3xf32>)
          outs(%e : tensor<1x3xf32>) -> tensor<1x3xf32>
      return %y : tensor<1x3xf32>
    }""")
    x = np.float32([[0, 1, -1]])
    wanted = np.exp(2 * x) / np.exp(2 * x).sum()
    np.testing.assert_allclose(outputs(text, x, x)["arg1"], wanted, 1e-6)


def test_directives_survive_calls_and_loops_on_tensors(gaus_opt, capsys):
    text = gaus_opt("""func.func private @twice(%x: tensor<4xi32>) -> tensor<4xi32> {
      %y = arith.addi %x, %x : tensor<4xi32>
      return %y : tensor<4xi32>
    }
    func.func @f(%x: tensor<4xi32> {gaus.ports = 2}) -> (tensor<4xi32> {gaus.port = "y"})
        attributes {gaus.dataflow} {
      %t = func.call @twice(%x) : (tensor<4xi32>) -> tensor<4xi32>
      %one = arith.constant 1 : index
      %four = arith.constant 4 : index
      %y = scf.for %i = %one to %four step %one iter_args(%s = %t) -> tensor<4xi32> {
        %h = arith.subi %i, %one : index
        %a = tensor.extract %s[%h] : tensor<4xi32>
        %b = tensor.extract %x[%i] : tensor<4xi32>
        %c = arith.addi %a, %b : i32
        %n = tensor.insert %c into %s[%i] : tensor<4xi32>
        scf.yield %n : tensor<4xi32>
      } {gaus.target_ii = 3}
      return %y : tensor<4xi32>
    }""")
    for each in ("gaus.ports = 2", 'gaus.port = "y"', "gaus.dataflow", "gaus.target_ii = 3"):
        assert each in text
    assert outputs(text, [1, 2, 3, 4], [0] * 4) == {"arg0": [1, 2, 3, 4], "arg1": [2, 4, 7, 11]}


def test_ops_beside_linalg_on_memories_stay_as_they_are(gaus_opt):
    text = gaus_opt("""func.func @f(%s: memref<i32> {gaus.stream = 2}, %m: memref<4x4xi32>) {
      %dropped = affine.load %s[] : memref<i32>
      %x = affine.load %s[] : memref<i32>
      %v = memref.subview %m[1, 0] [2, 4] [1, 1]
          : memref<4x4xi32> to memref<2x4xi32, strided<[4, 1], offset: 4>>
      linalg.fill ins(%x : i32) outs(%v : memref<2x4xi32, strided<[4, 1], offset: 4>>)
      return
    }""")
    assert text.count("affine.load %arg0[]") == 2
    assert re.search(r"affine.store %\w+, %arg1\[%\w+ \+ 1, %\w+\]", text)


def test_a_directive_on_a_linalg_op_gets_a_warning():
    with pytest.warns(UserWarning, match="2:3: warning: 'gaus.unroll' has no effect on 'linalg"):
        gaus_hls.compile(MATMUL.replace("matmul", "matmul {gaus.unroll = 2}"))


@needs_icarus
def test_linalg_on_memories_becomes_hardware():
    a, b, c = (np.arange(n * m).reshape(n, m) for n, m in ((4, 6), (6, 5), (4, 5)))
    assert (gaus_hls.compile(MATMUL).simulate(a, b, c) == c + a @ b).all()


@needs_icarus
def test_scalars_and_tensors_are_returned_in_their_order():
    design = gaus_hls.compile("""
      func.func @f(%x: tensor<3xi16>) -> (tensor<3xi16>, i16, tensor<3xi16>) {
        %one = arith.constant 1 : index
        %middle = tensor.extract %x[%one] : tensor<3xi16>
        %y = arith.muli %x, %x : tensor<3xi16>
        return %y, %middle, %x : tensor<3xi16>, i16, tensor<3xi16>
      }""")
    assert [each.tolist() for each in design.simulate([2, 3, 4])] == [[4, 9, 16], 3, [2, 3, 4]]
    assert "result0_d0" in design.verilog and "result2_d0" in design.verilog


@needs_icarus
def test_vectors_need_no_flag():
    design = gaus_hls.compile("""func.func @f(%a: memref<2xi32>, %b: memref<2xi32>) {
      %z = arith.constant 0 : index
      %x = vector.load %a[%z] : memref<2xi32>, vector<2xi32>
      %o = vector.outerproduct %x, %x : vector<2xi32>, vector<2xi32>
      %s = vector.multi_reduction <add>, %o, %x [1] : vector<2x2xi32> to vector<2xi32>
      vector.store %s, %b[%z] : memref<2xi32>, vector<2xi32>
      return
    }""")
    assert design.simulate([2, 3]).tolist() == [12, 18]


def test_it_can_be_swept(tmp_path, capsys):
    (tmp_path / "k.mlir").write_text(MATMUL)
    assert sweep.main([str(tmp_path / "k.mlir"), "--vary", "ii=5,6", "-j1", "--csv", "-"]) == 0
    assert len(capsys.readouterr().out.splitlines()) == 3


def test_each_part_of_a_split_file_keeps_its_places(gaus_opt, tmp_path):
    text = gaus_opt(f"{MATMUL}\n// -----\n{MATMUL}", "--split-input-file", "--mlir-print-debuginfo")
    assert all(f'"{tmp_path / "input.mlir"}":{line}:3' in text for line in (2, 7))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[1, 0]", "[1, 1]", r"input.mlir:21:8: error: 'linalg.transpose' op permutation"),
        ("resource<w>", "resource<lost>", r"input.mlir:5:8: error: the file does not hold"),
        ("@layer(", "@layer(%d: tensor<?xf32>, ", r"input.mlir:4:1: error: hardware needs static"),
        ("math.sqrt", "maths.sqrt", r"input.mlir:15:10: error: .*maths.sqrt"),
    ],
)
def test_errors_name_the_place(gaus_opt, old, new, message):
    assert re.search(message, gaus_opt(LAYER.replace(old, new), fails=True))


def test_a_missing_extra_is_named_only_where_it_is_needed(gaus_opt, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch_mlir", None)
    assert "pip install 'gaus-pass[torch]'" in gaus_opt(MATMUL, fails=True)
    mentions = '// linalg.fill\nmodule attributes {torch.name = "tensor.empty"} {}'
    assert "torch.name" in gaus_opt(mentions)
