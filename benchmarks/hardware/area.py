"""Compares the estimate of the area with what Yosys builds for an ECP5.

python -m benchmarks.hardware.area STORE PATH... [--options 'NAME=VALUE ...']
"""

import argparse
import hashlib
import json
import math
from collections import Counter
from pathlib import Path
from statistics import fmean, geometric_mean

import gaus_hls
from benchmarks.hardware.placed import kernel_files
from gaus_pass.characterize.ecp5 import Ecp5
from gaus_pass.mlir.passes.pass_options import split_options


def synthesized(design: gaus_hls.CompiledDesign, device: Ecp5, store: Path) -> dict[str, int]:
    """A carry cell takes two LUTs, and 16 × 4 bits of RAM take four."""
    digest = hashlib.sha256(f"{device.description}\n{design.verilog}".encode()).hexdigest()
    (folder := store / digest[:24]).mkdir(parents=True, exist_ok=True)
    if not (kept := folder / "counts.json").exists():
        (folder / "kernel.sv").write_text(design.verilog)
        kept.write_text(json.dumps(device.synthesize(folder / "kernel.sv", design.top)))
    cells = Counter[str](json.loads(kept.read_text()))
    return {
        "dsp": cells["MULT18X18D"],
        "bram": cells["DP16KD"] + cells["PDPW16KD"],
        "lut": cells["LUT4"] + 2 * cells["CCU2C"] + 4 * cells["TRELLIS_DPR16X4"],
        "ff": cells["TRELLIS_FF"],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", type=Path, help="a folder that keeps each result")
    parser.add_argument("kernels", nargs="+", type=Path, metavar="PATH")
    parser.add_argument("--options", default="library=ecp5 cycle-time=10", help="of --gaus-compile")
    flags, device, pairs = parser.parse_args(), Ecp5(), []
    options = {n: True if e is None else e for n, e in split_options(flags.options).items()}
    print("| estimated, built | DSPs | block RAMs | LUTs | flip-flops |\n" + "| --- " * 5 + "|")
    for path in kernel_files(flags.kernels):
        design = gaus_hls.compile(path, **options)  # type: ignore[arg-type]
        pairs.append(pair := (design.area, synthesized(design, device, flags.store)))
        cells = (f"{pair[0][name]:,}, {count:,}" for name, count in pair[1].items())
        print(f"| {path.stem} | {' | '.join(cells)} |", flush=True)
    for name in ("dsp", "bram"):
        print(f"{name}: {sum(a[name] == b[name] for a, b in pairs)} of {len(pairs)} are exact")
    for name in ("lut", "ff"):
        ratios = [ours[name] / built[name] for ours, built in pairs]
        error = math.exp(fmean(abs(math.log(each)) for each in ratios)) - 1
        print(
            f"{name}: {geometric_mean(ratios):.2f} of those built, from {min(ratios):.2f} to "
            f"{max(ratios):.2f}, and off by {error:.0%} as a geometric mean"
        )


if __name__ == "__main__":
    main()
