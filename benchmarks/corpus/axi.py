"""Designs under `interface=axi`, against the bus models.

python -m benchmarks.corpus.axi stalls FILE...
python -m benchmarks.corpus.axi rates
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np

import gaus_hls
from gaus_hls.sim import command

_SAXPY = """func.func @saxpy(%k: f32, %x: memref<3000xf32>, %y: memref<3000xf32>) {
  affine.for %i = 0 to 3000 {
    %a = affine.load %x[%i] : memref<3000xf32>
    %b = affine.load %y[%i] : memref<3000xf32>
    %p = arith.mulf %k, %a : f32
    %s = arith.addf %p, %b : f32
    affine.store %s, %y[%i] : memref<3000xf32>
  }
  return
}"""
_BYTES = Path(__file__).parents[1] / "hardware/kernels/budgeted/byte_product.mlir"


def stalls(files: Sequence[Path]) -> int:
    """Three calls in a row, each with its arrays at new addresses. Returns how many failed."""
    failed = 0
    for seed, path in enumerate(files):
        print(path.name, flush=True)
        flags = ["--options=interface=axi", "--runs=3", "--stalls=30", f"--seed={seed}"]
        failed += command.main([str(path), *flags]) != 0
    print(f"{len(files) - failed} of {len(files)} leave the right words, and touch no other byte.")
    return failed


def rates() -> None:
    rng = np.random.default_rng(0)
    floats, square = rng.random((2, 3000), np.float32), rng.integers(-99, 99, (2, 64, 64))
    words = _BYTES.read_text().replace("xi8", "xi32").replace("i8 to i32", "i32 to i32")
    words = words.replace("arith.extsi", "arith.bitcast")
    print("| Kernel | Words moved | Bare ports | AXI |\n" + "| --- " * 4 + "|")
    for name, source, inputs, moved, budget in (
        ("y = k·x + y", _SAXPY, (0.5, *floats), 9000, None),
        ("Product of bytes", _BYTES, square.astype(np.int8), 3 * 64 * 64, {"dsp": 24}),
        ("Product of words", words, square.astype(np.int32), 3 * 64 * 64, {"dsp": 96}),
    ):
        cycles = []
        for interface in ("ap", "axi"):
            design = gaus_hls.compile(source, interface=interface, budget=budget)
            design.simulate(*inputs)
            cycles.append(f"{design.simulated_cycles:,}")
        print(f"| {name} | {moved:,} | {' | '.join(cycles)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=("stalls", "rates"))
    parser.add_argument("files", nargs="*", type=Path, help="MLIR, C or a saved model")
    flags = parser.parse_args()
    if flags.task == "rates":
        rates()
    elif not flags.files:
        parser.error("give the files to simulate")
    elif stalls(flags.files):
        raise SystemExit(1)


if __name__ == "__main__":
    main()
