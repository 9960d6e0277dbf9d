"""Times `gaus-opt` on many small regions: python -m benchmarks.speed.regions"""

import argparse
import os
import random
import subprocess
import tempfile
import time

from benchmarks.corpus.run import GAUS_OPT

_MEMORY = "memref<256xi32>"
_HEADER = f"(%a: {_MEMORY}, %b: {_MEMORY}, %k: i32)"


def small_loop(seed: int) -> str:
    """A loop of about a dozen ops. Few seeds give equal problems."""
    rng, values, lines = random.Random(seed), ["%k"], ["affine.for %i = 4 to 64 {"]
    for n in range(rng.randint(2, 4)):
        lines.append(
            f"%l{n} = affine.load %{rng.choice('ab')}[%i - {rng.randint(0, 4)}] : {_MEMORY}"
        )
        values.append(f"%l{n}")
    for n in range(rng.randint(5, 10)):
        name = rng.choice(("addi", "muli", "subi"))
        lines.append(f"%v{n} = arith.{name} {values[-1]}, {rng.choice(values)} : i32")
        values.append(f"%v{n}")
    return "\n".join([*lines, f"affine.store {values[-1]}, %b[%i] : {_MEMORY}", "}\n"])


def inputs(count: int) -> dict[str, str]:
    loops = [small_loop(seed) for seed in range(count)]
    functions = (f"func.func @f{n}{_HEADER} {{\n{loop}return\n}}\n" for n, loop in enumerate(loops))
    return {
        "one loop": f"func.func @f{_HEADER} {{\n{loops[0]}return\n}}",
        f"{count} loops": f"func.func @f{_HEADER} {{\n{''.join(loops)}return\n}}",
        f"{count} functions": "".join(functions),
    }


def seconds(text: str, **variables: str) -> float:
    began = time.perf_counter()
    subprocess.run(
        [GAUS_OPT, "--gaus-schedule"],
        input=text,
        text=True,
        capture_output=True,
        check=True,
        env=os.environ | variables,
    )
    return time.perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=500)
    for name, text in inputs(parser.parse_args().count).items():
        print(f"{name} | {min(seconds(text) for _ in range(2)):.2f} s")
    with tempfile.TemporaryDirectory() as folder:
        cold = seconds(inputs(1)["one loop"], NUMBA_CACHE_DIR=folder)
    print(f"one loop, no kernel cached | {cold:.2f} s")


if __name__ == "__main__":
    main()
