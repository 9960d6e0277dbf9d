"""Builds each model of the corpus within the DSPs of Stream-HLS's design, and compares the cycles.

python -m benchmarks.corpus.budgets CORPUS [--only NAME[:DSPS]...] [--simulate MOST_DSPS]
"""

import argparse
import csv
import re
import sys
import time
import tomllib
from pathlib import Path
from statistics import geometric_mean

from benchmarks.corpus.models import TOLERANCE, compiled, error_of

SMALL_DSPS = 600
_COLUMNS = "model, DSPs, cycles, Stream-HLS, ratio, block RAMs, LUTs, CPU seconds, error"


def dsps_in(verilog: str, library: Path) -> int:
    """Counted in the text, so that it does not rest on the compiler's estimate."""
    return sum(
        entry["dsps"] * len(re.findall(rf"^\s+gaus_{op}_{kind}_\w+ \w+", verilog, re.MULTILINE))
        for key, entry in tomllib.loads(library.read_text())["operators"].items()
        for op, kind in [key.partition(".")[2].split(":")]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--only", nargs="+", default=[""], metavar="PREFIX")
    parser.add_argument("--simulate", type=int, default=0, metavar="MOST_DSPS")
    flags = parser.parse_args()
    print(f"| {_COLUMNS.replace(', ', ' | ')} |\n" + "| --- " * 9 + "|")
    ratios, faults = {"below": list[float](), "above": list[float]()}, []
    for row in csv.DictReader((flags.corpus / "models.csv").read_text().splitlines()):
        name, dsps, theirs = row["name"], int(row["dsp"]), int(row["rtl_cycles"])
        if not f"{name}:{dsps}".startswith(tuple(flags.only)):
            continue
        began = time.process_time()
        design = compiled(flags.corpus, name, {"reassociate": True, "budget": {"dsp": dsps}})
        seconds, cycles, area = time.process_time() - began, design.cycles or 0, design.area
        used, error = dsps_in(design.verilog, flags.corpus / "models/u280.toml"), None
        if dsps <= flags.simulate:
            error = error_of(design, flags.corpus, name)
        if used > dsps or not (error or 0) <= TOLERANCE:
            faults.append(f"{name}:{dsps}")
        ratios["below" if dsps < SMALL_DSPS else "above"].append(cycles / theirs)
        print(
            f"| {name} | {used:,} of {dsps:,} | {cycles:,} | {theirs:,} | {cycles / theirs:.2f} "
            f"| {area['bram']:,} against {int(row['bram']):,} "
            f"| {area['lut']:,} against {int(row['lut']):,} "
            f"| {seconds:.0f} | {'' if error is None else f'{error:.0e}'} |",
            flush=True,
        )
    for side, found in (each for each in ratios.items() if each[1]):
        print(f"{side} {SMALL_DSPS} DSPs: {geometric_mean(found):.2f}, at worst {max(found):.2f}")
    if faults:
        sys.exit(f"these are too large, or differ from PyTorch: {', '.join(faults)}")


if __name__ == "__main__":
    main()
