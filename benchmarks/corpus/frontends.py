"""Schedules the kernels of HLS frontends through `gaus-opt`, beside the cycles of Vitis HLS.

python -m benchmarks.corpus.frontends CORPUS --only hida pom
"""

import argparse
import csv
import gzip
import re
import subprocess
import sys
import time
from pathlib import Path
from statistics import geometric_mean

from benchmarks.corpus.run import GAUS_OPT


def run_passes(text: str, passes: list[str], options: str) -> str:
    pipeline = ",".join(f"{name}{{{options}}}" for name in passes)
    command = [GAUS_OPT, "--allow-unregistered-dialect", f"--pass-pipeline={pipeline}"]
    done = subprocess.run(command, input=text, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return done.stdout


def top_cycles(scheduled: str) -> int:
    """The `gaus.cycles` of the function that no other calls."""
    called = set(re.findall(r"call @(\w+)", scheduled))
    functions = re.findall(r"func\.func @(\w+).*gaus\.cycles = (\d+)", scheduled)
    return next(int(cycles) for name, cycles in functions if name not in called)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--only", nargs="+", default=[""], metavar="PREFIX")
    parser.add_argument("--options", default="", help="more options of the passes")
    arguments = parser.parse_args()
    options = f"library={arguments.corpus / 'kernels/two-ports.toml'} {arguments.options}"
    with (arguments.corpus / "frontends.csv").open(newline="") as file:
        rows = [r for r in csv.DictReader(file) if r["name"].startswith(tuple(arguments.only))]
    print(
        "| kernel | cycles | Vitis | port bound | against the greater | against Vitis | seconds |"
    )
    print("| --- " * 7 + "|")
    ratios = []
    for row in rows:
        text = gzip.decompress((arguments.corpus / f"frontends/{row['name']}.mlir.gz").read_bytes())
        began = time.perf_counter()
        scheduled = run_passes(text.decode(), ["gaus-schedule"], options)
        seconds = time.perf_counter() - began
        run_passes(scheduled, ["gaus-verify"], options)
        cycles, vitis, ports = (
            top_cycles(scheduled),
            int(row["vitis_cycles"]),
            int(row["port_cycles"] or 0),
        )
        ratios.append((cycles / max(vitis, ports), cycles / vitis))
        cells = (
            f"{cycles:,}",
            f"{vitis:,}",
            f"{ports:,}" if ports else "",
            *(f"{r:.2f}" for r in ratios[-1]),
        )
        print("|", " | ".join((row["name"], *cells, f"{seconds:.1f}")), "|", flush=True)
    means = (f"{geometric_mean(column):.2f}" for column in zip(*ratios, strict=True))
    print("| geometric mean | | | |", " | ".join(means), "| |")


if __name__ == "__main__":
    main()
