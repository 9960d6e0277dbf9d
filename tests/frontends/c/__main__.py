"""Checks random C programs against the system's compiler."""

import argparse
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.frontends.c.checking import native_fault, simulated
from tests.frontends.c.generator import program


def fault_of(seed, folder, in_hardware):
    (path := Path(folder) / f"random{seed}.c").write_text(program(seed))
    return (
        simulated(path, "top", runs=4, most_cycles=9000).fault
        if in_hardware
        else native_fault(path, "top")
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("count", type=int)
    parser.add_argument("--first", type=int, default=0, metavar="SEED")
    parser.add_argument(
        "--native", action="store_true", help="Run the MLIR, and build no hardware."
    )
    parser.add_argument("--show", action="store_true", help="Only print the programs.")
    flags, failures = parser.parse_args(), 0
    for seed in range(flags.first, flags.first + flags.count):
        if flags.show:
            print(program(seed))
            continue
        with TemporaryDirectory() as folder:
            try:
                fault = fault_of(seed, folder, not flags.native)
            except Exception as error:
                errors = [each for each in str(error).splitlines() if "error" in each]
                fault = f"{type(error).__name__}: {errors[0] if errors else error}"
        if fault:
            failures += 1
            print(f"seed {seed}: {fault}", flush=True)
    print(f"{flags.count - failures} of {flags.count} programs agree", file=sys.stderr)
    return int(bool(failures))


if __name__ == "__main__":
    sys.exit(main())
