"""Compiles each kernel for sm_90 as the named cases launch it, and prints JSON: the
atomics of each, and how many kernels were compiled in all.

A program of its own, because Triton chooses between compiler and interpreter when it is imported.
"""

import json
import re
import sys
from collections import defaultdict
from types import SimpleNamespace

import triton
from triton.backends.compiler import GPUTarget

from gaus_pass.solver.relax.cuda.engine import TritonEngine
from gaus_pass.solver.relax.cuda.loading import load_kernels
from gaus_pass.solver.relax.cuda.ranker import TritonRanker
from tests.solver.relax.cuda_checks import CASES, gentle_rounds, scattered

atomics, variants = defaultdict(set), set()
run = triton.JITFunction.run


def compile_only(kernel, *arguments, grid, warmup, **options):
    compiled = run(kernel, *arguments, grid=grid, warmup=True, **options)
    assert compiled.asm["cubin"] and ".target sm_90" in compiled.asm["ptx"]
    variants.add(compiled.hash)
    atomics[compiled.name] |= set(re.findall(r"\b(?:atom|red)\.\S+", compiled.asm["ptx"]))


triton.JITFunction.run = compile_only
triton.runtime.driver.set_active(
    SimpleNamespace(
        get_current_device=lambda: 0,
        get_current_stream=lambda device: 0,
        get_current_target=lambda: GPUTarget("cuda", 90, 32),
    )
)
load_kernels("cpu")
for name in sys.argv[1:]:
    program = CASES[name].program()
    system, state = scattered(program, 2)
    engine = TritonEngine(system, state, "cpu")
    engine.run(gentle_rounds(system))
    TritonRanker(program, engine).rank()
print(json.dumps([{name: sorted(found) for name, found in atomics.items()}, len(variants)]))
