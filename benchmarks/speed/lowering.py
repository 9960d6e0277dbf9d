"""Times `gaus-lower` on loops of growing size, beside `gaus-verify`, which it includes.

python -m benchmarks.speed.lowering [--sizes OPS...]
"""

import argparse
import random
import time

from gaus_pass import Options, mlir
from gaus_pass.mlir import bindings

_ROW = "memref<1024xi32>"


def kernel(size: int) -> str:
    """One pipelined loop of about `size` ops, of which every tenth loads."""
    rng, values, lines = random.Random(size), ["%k"], []
    for number in range(size):
        if number % 10 == 0:
            lines.append(f"%v{number} = affine.load %a[%i + {rng.randrange(512)}] : {_ROW}")
        else:
            name = rng.choice(("addi", "addi", "subi", "xori", "muli"))
            near, far = rng.choice(values[-3:]), rng.choice(values[-50:])
            lines.append(f"%v{number} = arith.{name} {near}, {far} : i32")
        values.append(f"%v{number}")
    body = "\n".join([*lines, f"affine.store {values[-1]}, %b[%i] : {_ROW}"])
    head = f"func.func @f(%a: {_ROW} {{gaus.ports = 4}}, %b: {_ROW}, %k: i32)"
    return f"{head} {{\naffine.for %i = 0 to 512 {{\n{body}\n}}\nreturn\n}}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="+", type=int, default=[200, 2_500, 5_000, 10_000, 20_000])
    print("| ops | verify, s | lower, s | lower, µs an op |\n" + "| --- " * 4 + "|")
    for size in parser.parse_args().sizes:
        context = bindings.circt_context()
        module = bindings.ir_of(context).Module.parse(kernel(size), context)
        mlir.schedule(module, Options(scheduler="list", effort=0.01))
        seconds = []
        for run in (mlir.verify, mlir.lower):
            began = time.process_time()
            run(module)
            seconds.append(time.process_time() - began)
        print(f"| {size:,} | {seconds[0]:.2f} | {seconds[1]:.2f} | {seconds[1] / size * 1e6:.0f} |")


if __name__ == "__main__":
    main()
