"""The reference gives the words of MLIR's own native code."""
# ruff: noqa: E501 (lines of MLIR)

import shutil

import numpy as np
import pytest

from gaus_hls.sim.reference.elements import element_named
from tests.differential.native import TOOLS, Program
from tests.differential.signature import signature_of
from tests.differential.stimulus import any_word, runs_of
from tests.differential.words import distance
from tests.sim.referring import elementwise, outcomes

pytestmark = pytest.mark.skipif(not all(map(shutil.which, TOOLS)), reason="needs MLIR 22's tools")


def integer_ops(t):
    names = "addi subi muli andi ori xori maxsi maxui minsi minui"
    ops = [(f"%r = arith.{name} %x, %y : {t}", t) for name in names.split()]
    for names, guard in (
        ("shli shrsi shrui", f"%t = arith.constant 3 : {t}\n%tb = arith.andi %y, %t : {t}"),
        ("divsi divui remsi remui", f"%t = arith.constant 2 : {t}\n%ta = arith.shli %y, %t : {t}\n%tb = arith.ori %ta, %t : {t}"),
    ):  # fmt: skip
        ops += [(f"{guard}\n%r = arith.{name} %x, %tb : {t}", t) for name in names.split()]
    ops += [
        (f"%r = arith.cmpi {p}, %x, %y : {t}", "i1") for p in ("eq", "sle", "sgt", "ult", "uge")
    ]
    ops += [(f"%t, %r = arith.mul{sign}i_extended %x, %y : {t}", t) for sign in "su"]
    ops += [(f"%t, %r = arith.addui_extended %x, %y : {t}, i1", "i1")]
    ops += [(f"%r = math.{name} %x : {t}", t) for name in ("absi", "ctlz", "cttz", "ctpop")]
    for sign, cast in (("s", "index_cast"), ("u", "index_castui")):
        ops += [(f"%r = arith.ext{sign}i %x : {t} to i128", "i128")]
        ops += [(f"%r = arith.{cast} %x : {t} to index", "index")]
        ops += [(f"%r = arith.{sign}itofp %x : {t} to {f}", f) for f in ("f16", "f32", "f64")]
    return elementwise(ops, [t, t], 200)


def float_ops(t):
    names = "addf subf mulf divf remf maximumf minimumf"
    ops = [(f"%r = arith.{name} %x, %y : {t}", t) for name in names.split()]
    names = "absf sqrt floor ceil trunc round roundeven"
    ops += [(f"%r = math.{name} %x : {t}", t) for name in names.split()]
    ops += [(f"%r = math.{name} %x : {t}", "i1") for name in ("isnan", "isfinite")]
    names = "oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno"
    ops += [(f"%r = arith.cmpf {name}, %x, %y : {t}", "i1") for name in names.split()]
    ops += [(f"%r = arith.negf %x : {t}", t), (f"%r = math.copysign %x, %y : {t}", t)]
    if t in ("f32", "f64"):
        ops += [
            (f"%r = math.fma %x, %y, %x : {t}", t),
            (f"%r = arith.truncf %x : {t} to f16", "f16"),
        ]
    else:
        ops += [(f"%r = arith.extf %x : {t} to f64", "f64")]
    return elementwise(ops, [t, t], 400)


CONSTANTS = "\n".join(f"%c{n} = arith.constant {n} : index" for n in range(9))
KERNELS = {
    **{kind: integer_ops(kind) for kind in ("i5", "i32", "i64", "i100")},
    **{kind: float_ops(kind) for kind in ("f16", "f32", "f64")},
    "affine": """func.func @f(%o: memref<12x8xindex>, %n: index) -> index {
      affine.for %i = max affine_map<()[n] -> (-6, n - 200)>()[%n] to min affine_map<()[n] -> (6, n + 3)>()[%n] {
        %a = affine.apply affine_map<(i)[n] -> (-i floordiv 4 - (i - n) ceildiv 3 + (i * 5 - 2) mod 7 * 2)>(%i)[%n]
        %b = affine.min affine_map<(i)[n] -> (i * -3, n mod 5, i floordiv (n + 1))>(%i)[%n]
        %d:3 = affine.delinearize_index %a into (3, 2) : index, index, index
        %l = affine.linearize_index [%d#2, %b, %i] by (9, 5, 7) : index
        %e = affine.if affine_set<(i)[n] : (i + 2 >= 0, (n + i) mod 2 == 0)>(%i)[%n] -> index { affine.yield %a : index } else { affine.yield %b : index }
        affine.store %e, %o[%i + 6, 0] : memref<12x8xindex>
        affine.store %l, %o[%i + 6, 1] : memref<12x8xindex>
        affine.store %d#0, %o[%i + 6, 2] : memref<12x8xindex>
        affine.store %d#1, %o[%i + 6, 3] : memref<12x8xindex>
      }
      %s = index.sizeof
      %q = index.ceildivs %n, %s
      return %q : index
    }""",
    "reductions": f"""func.func @f(%a: memref<4x6xi32>) -> (i32, i32, i32) {{
      {CONSTANTS}
      %r:2 = affine.parallel (%i, %j) = (1, 0) to (4, min(6, 9)) step (1, 2) reduce ("addi", "muli") -> (i32, i32) {{
        %v = affine.load %a[%i, %j] : memref<4x6xi32>
        affine.yield %v, %v : i32, i32
      }}
      %s = scf.parallel (%i, %j) = (%c0, %c1) to (%c4, %c6) step (%c2, %c1) init (%r#0) -> i32 {{
        %v = memref.atomic_rmw minu %r#1, %a[%i, %j] : (i32, memref<4x6xi32>) -> i32
        scf.reduce(%v : i32) {{
        ^bb0(%x: i32, %y: i32):
          %z = arith.xori %x, %y : i32
          scf.reduce.return %z : i32
        }}
      }}
      return %r#0, %r#1, %s : i32, i32, i32
    }}""",
    "views": f"""memref.global "private" constant @t : memref<2x3xi12> = dense<[[1, -2, 3], [2047, -2048, 6]]>
    memref.global "private" @state : memref<6xi12> = dense<5>
    func.func @f(%a: memref<4x6xi12>, %o: memref<3x2xi12>, %p: memref<6xi12>, %n: index) -> index {{
      {CONSTANTS}
      %k = arith.remui %n, %c3 : index
      %t = memref.get_global @t : memref<2x3xi12>
      %w = memref.subview %a[%k, 1] [2, 3] [1, 2] : memref<4x6xi12> to memref<2x3xi12, strided<[6, 2], offset: ?>>
      %u = memref.transpose %w (i, j) -> (j, i) : memref<2x3xi12, strided<[6, 2], offset: ?>> to memref<3x2xi12, strided<[2, 6], offset: ?>>
      %flat = memref.collapse_shape %t [[0, 1]] : memref<2x3xi12> into memref<6xi12>
      %tall = memref.expand_shape %flat [[0, 1]] output_shape [3, 2] : memref<6xi12> into memref<3x2xi12>
      %row = memref.subview %a[3, 0] [1, 6] [1, 1] : memref<4x6xi12> to memref<6xi12, strided<[1], offset: 18>>
      %odd = memref.reinterpret_cast %a to offset: [1], sizes: [6], strides: [3] : memref<4x6xi12> to memref<6xi12, strided<[3], offset: 1>>
      %state = memref.get_global @state : memref<6xi12>
      %own = memref.alloc(%n) : memref<?xi12>
      affine.for %i = 0 to 6 {{
        %x = affine.load %u[%i floordiv 2, %i mod 2] : memref<3x2xi12, strided<[2, 6], offset: ?>>
        %y = affine.load %tall[%i mod 3, %i floordiv 3] : memref<3x2xi12>
        %z = affine.load %odd[%i] : memref<6xi12, strided<[3], offset: 1>>
        %old = affine.load %state[%i] : memref<6xi12>
        %s = arith.addi %x, %y : i12
        affine.store %s, %o[%i floordiv 2, %i mod 2] : memref<3x2xi12>
        affine.store %old, %p[%i] : memref<6xi12>
        affine.store %z, %state[%i] : memref<6xi12>
        affine.store %y, %row[%i] : memref<6xi12, strided<[1], offset: 18>>
      }}
      %size = memref.dim %own, %c0 : memref<?xi12>
      return %size : index
    }}""",
    "buffers": f"""func.func private @reversed(%s: memref<8xi32>) -> memref<8xi32> {{
      %new = memref.alloc() : memref<8xi32>
      affine.for %i = 0 to 8 {{
        %v = affine.load %s[7 - %i] : memref<8xi32>
        affine.store %v, %new[%i] : memref<8xi32>
      }}
      return %new : memref<8xi32>
    }}
    func.func @f(%a: memref<8xi32>, %o: memref<8xi32>, %b: memref<16xi8>, %c: i1) -> i32 {{
      {CONSTANTS}
      %r = affine.for %t = 0 to 3 iter_args(%p = %a) -> memref<8xi32> {{
        %q = func.call @reversed(%p) : (memref<8xi32>) -> memref<8xi32>
        affine.yield %q : memref<8xi32>
      }}
      %either = arith.select %c, %r, %a : memref<8xi32>
      memref.copy %either, %o : memref<8xi32> to memref<8xi32>
      %words = memref.view %b[%c4][] : memref<16xi8> to memref<3xi32>
      %v = memref.load %words[%c1] : memref<3xi32>
      memref.store %v, %words[%c2] : memref<3xi32>
      return %v : i32
    }}""",
    "control": """func.func @f(%a: memref<32xi8>) {
      %one = arith.constant 1 : i8
      %three = arith.constant 3 : i8
      %top = arith.constant -56 : i8
      affine.for %i = 0 to 32 {
        %x = affine.load %a[%i] : memref<32xi8>
        %low = arith.andi %x, %three : i8
        %y = scf.execute_region -> i8 {
          cf.switch %low : i8, [default: ^last(%x : i8), 1: ^count(%x, %low : i8, i8), 2: ^last(%one : i8)]
        ^last(%r: i8):
          scf.yield %r : i8
        ^count(%p: i8, %q: i8):
          %h = arith.shrui %p, %one : i8
          %n = arith.addi %q, %three : i8
          %more = arith.cmpi ugt, %h, %one : i8
          cf.cond_br %more, ^count(%h, %n : i8, i8), ^last(%n : i8)
        }
        %k = arith.index_cast %low : i8 to index
        %z = scf.index_switch %k -> i8
        case 3 {
          %s = scf.for unsigned %j = %y to %top step %three iter_args(%t = %x) -> i8 : i8 {
            %u = arith.addi %t, %j : i8
            scf.yield %u : i8
          }
          scf.yield %s : i8
        }
        default {
          %w = scf.while (%t = %y) : (i8) -> i8 {
            %go = arith.cmpi sgt, %t, %three : i8
            scf.condition(%go) %t : i8
          } do {
          ^bb0(%t: i8):
            %u = arith.subi %t, %three : i8
            scf.yield %u : i8
          }
          scf.yield %w : i8
        }
        affine.store %z, %a[%i] : memref<32xi8>
      }
      return
    }""",
}


def as_words(element, array):
    return [int.from_bytes(row.tobytes(), "little") for row in element.pack(array)]


def as_array(parameter, words):
    joined = b"".join(each.to_bytes(parameter.element.size, "little") for each in words)
    rows = np.frombuffer(joined, np.uint8).reshape(len(words), -1)
    return parameter.element.unpack(rows).reshape(parameter.shape)


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return Program(list(KERNELS.values()), tmp_path_factory.mktemp("native"))


@pytest.mark.parametrize("name", KERNELS)
def test_the_reference_leaves_the_words_of_native_code(program, name):
    signature = signature_of(KERNELS[name])
    runs = [run for seed in range(2) for run in runs_of(signature, seed=seed, draw=any_word)]

    def calls(parameters):
        given = [run.memories | {n: [w] for n, w in run.calls[0].items()} for run in runs]
        return [[as_array(p, each[n]) for n, p in enumerate(parameters)] for each in given]

    elements = [each.element for each in (*signature.memories.values(), *signature.results)]
    native = program.run(list(KERNELS).index(name), runs)
    for outcome, wanted in zip(outcomes(KERNELS[name], calls), native, strict=True):
        for (port, got), words, kind in zip(outcome.outputs.items(), wanted, elements, strict=True):
            pairs = zip(as_words(element_named(None, kind), got), words, strict=True)
            assert not [pair for pair in pairs if distance(*pair, kind)], port
