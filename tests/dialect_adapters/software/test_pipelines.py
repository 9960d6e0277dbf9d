"""Pipelines of the loops that random kernels seldom or never have."""

import pytest

from gaus_pass import mlir
from gaus_pass.mlir import IRError, bindings, ir
from tests.dialect_adapters.software.interpreter import Interpreter, View
from tests.dialect_adapters.software.replay import PipelineReplay

BUILT_IN = {"memref.load": 1, "memref.store": 1, "arith.muli": 3, "arith.addf": 4}
HEADER = "func.func @f(%A: memref<64xi32>, %B: memref<64xi32>, %O: memref<64xi32>, %x: i32) -> i32"
KERNELS = {
    "vector add": """
        affine.for %i = 0 to 64 {
          %a = affine.load %A[%i] : memref<64xi32>
          %b = affine.load %B[%i] : memref<64xi32>
          %sum = arith.addi %a, %b : i32
          affine.store %sum, %O[%i] : memref<64xi32>
        }
        return %x : i32""",
    "delay line": """
        %r:3 = affine.for %i = 0 to 9 iter_args(%a = %x, %b = %x, %c = %x) -> (i32, i32, i32) {
          %new = affine.load %A[%i] : memref<64xi32>
          %0 = arith.muli %new, %a : i32
          %1 = arith.muli %0, %b : i32
          %2 = arith.muli %1, %c : i32
          affine.store %2, %O[%i] : memref<64xi32>
          affine.yield %new, %a, %b : i32, i32, i32
        }
        return %r#2 : i32""",
    "recurrence of distance two": """
        %r:2 = affine.for %i = 0 to 9 iter_args(%a = %x, %b = %x) -> (i32, i32) {
          %0 = arith.muli %a, %x : i32
          %1 = arith.muli %0, %x : i32
          %2 = arith.addi %1, %x : i32
          affine.yield %b, %2 : i32, i32
        }
        return %r#1 : i32""",
    "constant and induction variable as next values": """
        %c0 = arith.constant 0 : index
        %r:2 = affine.for %i = 1 to 9 iter_args(%a = %x, %last = %c0) -> (i32, index) {
          %seven = arith.constant 7 : i32
          %0 = arith.muli %a, %seven : i32
          memref.store %0, %O[%last] : memref<64xi32>
          affine.yield %seven, %i : i32, index
        }
        return %r#0 : i32""",
    "narrow induction variable near its limit": """
        %from = arith.constant 100 : i8
        %to = arith.constant 127 : i8
        %step = arith.constant 10 : i8
        %r = scf.for %i = %from to %to step %step iter_args(%a = %x) -> i32 : i8 {
          %0 = arith.addi %a, %x : i32
          scf.yield %0 : i32
        }
        return %r : i32""",
    "guarded float": """
        %F = memref.alloca() : memref<8xf32>
        affine.for %i = 0 to 8 {
          affine.if affine_set<(d) : (d - 3 >= 0)>(%i) {
            %0 = affine.load %F[%i - 3] : memref<8xf32>
            %1 = arith.addf %0, %0 : f32
            affine.store %1, %F[%i] : memref<8xf32>
          }
        }
        return %x : i32""",
}


@pytest.mark.parametrize("kernel", KERNELS.values(), ids=KERNELS)
def test_a_pipeline_gives_the_sequential_result(kernel, parse):
    module = parse(f"{HEADER} {{ {kernel} }}")
    [function] = ir.operations(module.body)
    arguments = [View("A"), View("B"), View("O"), 5]
    expected = Interpreter().call(function, arguments)
    mlir.schedule(module)
    mlir.apply(module)
    assert "loopschedule.pipeline" in str(module)
    assert PipelineReplay(BUILT_IN, 1).call(function, arguments) == expected


def test_a_refusal_leaves_every_loop_of_the_function_in_place(parse):
    module = parse("""
        func.func private @log()
        func.func @f() {
          affine.for %i = 0 to 8 {}
          affine.for %i = 0 to 8 { func.call @log() : () -> () }
          return
        }""")
    mlir.schedule(module)
    before = str(module)
    with pytest.raises(IRError, match="cannot wait"):
        mlir.apply(module)
    assert str(module) == before


@pytest.mark.parametrize("kernel", KERNELS.values(), ids=KERNELS)
def test_generic_ir_without_dialects_gets_the_same_schedule(kernel, parse):
    module = parse(f"{HEADER} {{ {kernel} }}")
    generic = module.operation.get_asm(print_generic_op_form=True)
    expected = list(mlir.schedule(module).starts.values())
    bare = bindings.ir_of(module.context).Context()
    bare.allow_unregistered_dialects = True
    with bindings.entered(bare):
        unregistered = parse(generic)
        assert not bare.is_registered_operation("affine.for")
        assert list(mlir.schedule(unregistered).starts.values()) == expected
