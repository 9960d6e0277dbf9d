"""Builds the PyTorch models of the corpus, and compares their hardware with the stored outputs.

python -m benchmarks.corpus.models CORPUS [--only PREFIX...] [--options 'NAME=VALUE ...']
"""

import argparse
import gzip
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np

import gaus_hls
from gaus_pass.mlir.passes.pass_options import split_options

#: Relative to the largest output.
TOLERANCE = 1e-4


def compiled(corpus: Path, name: str, options: dict[str, Any]) -> gaus_hls.CompiledDesign:
    text = gzip.decompress((corpus / f"models/{name}.mlir.gz").read_bytes()).decode()
    return gaus_hls.compile(text, **{"library": corpus / "models/u280.toml", **options})


def error_of(design: gaus_hls.CompiledDesign, corpus: Path, name: str) -> float:
    """Simulates it once, on the stored inputs."""
    stored = np.load(corpus / f"models/{name}.npz")
    inputs, wanted = (
        [stored[f"{kind}_{n}"] for n in range(sum(key.startswith(kind) for key in stored))]
        for kind in ("input", "output")
    )
    found = design.simulate(*inputs, simulator="verilator")
    pairs = zip(found if isinstance(found, tuple) else [found], wanted, strict=True)
    return float(np.max([np.abs(got - each).max() / np.abs(each).max() for got, each in pairs]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--only", nargs="+", default=[""], metavar="PREFIX")
    parser.add_argument("--options", default="", help="of --gaus-compile")
    arguments = parser.parse_args()
    stated = split_options(arguments.options)
    options = {name: True if value is None else value for name, value in stated.items()}
    names = sorted(path.stem for path in arguments.corpus.glob("models/*.npz"))
    if not (names := [name for name in names if name.startswith(tuple(arguments.only))]):
        sys.exit("the corpus has no such model")
    print("| model | cycles | error | CPU seconds to compile |\n| --- | --- | --- | --- |")
    wrong = []
    for name in names:
        began = time.process_time()
        design = compiled(arguments.corpus, name, options)
        seconds, error = time.process_time() - began, error_of(design, arguments.corpus, name)
        print(f"| {name} | {design.simulated_cycles:,} | {error:.1e} | {seconds:.1f} |", flush=True)
        wrong += [] if error <= TOLERANCE else [name]
    if wrong:
        sys.exit(f"these differ from PyTorch: {', '.join(wrong)}")


if __name__ == "__main__":
    main()
