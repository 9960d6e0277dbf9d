"""Compares random programs with their rewritten forms, in native code.

python -m tests.dialect_adapters.software.prepare.native_check pass|rewrites COUNT [FIRST_SEED]

`pass` runs gaus-prepare, and checks the cycles of every fifth. `rewrites` applies rewrites at
random, and so reaches those that the scheduler would turn down.
"""

import math
import random
import re
import sys
from functools import partial

from benchmarks.corpus.native import Program
from dialect_adapters.software.prepare import (
    banks,
    counters,
    distribution,
    divisions,
    expansion,
    forwarding,
    interchange,
    perfection,
    program,
    reductions,
    registers,
    simplifying,
    unrolling,
)
from dialect_adapters.software.prepare.reading import read_function
from dialect_adapters.software.prepare.search import rewritten
from dialect_adapters.software.prepare.writing import Writer
from gaus_pass import Options, mlir
from gaus_pass.mlir import bindings, ir
from tests.dialect_adapters.software.prepare.random_programs import random_program

BATCH, EFFORT = 25, 0.15


def parsed(text):
    context = bindings.circt_context(text.encode())
    return bindings.ir_of(context).Module.parse(text, context)


def printed(module):
    module.operation.verify()
    return "\n".join(op.get_asm(use_local_scope=True) for op in ir.children(module.operation))


def cycles(text):
    module = parsed(text)
    mlir.schedule(module, Options(objective="latency", effort=EFFORT))
    return [ir.integer(op, "gaus.cycles") or math.inf for op in ir.children(module.operation)]


def prepared(text):
    mlir.prepare(module := parsed(text), Options(effort=EFFORT))
    return printed(module)


def by_the_pass(text, seed):
    result = prepared(text)
    if seed % 5:  # The rest takes twice as long again.
        return result
    before, after, again = map(cycles, (text, result, prepared(result)))
    has_directives = re.search("gaus.unroll|pipeline_ii", text)
    assert has_directives or all(map(float.__le__, map(float, after), map(float, before))), (
        f"seed {seed}: {before} cycles became {after}"
    )
    assert after == again, f"seed {seed}: {after} cycles became {again} in a second run"
    return result


def by_random_rewrites(text, seed):
    rng = random.Random(seed)
    return rewritten_text(text, *(each for _ in range(8) for each in rng.choice(_rewrites(rng))))


def rewritten_text(text, *rewrites):
    """With its last function rewritten."""
    module = parsed(text)
    with bindings.entered(module.context):
        op = ir.children(module.operation)[-1]
        function = simplifying.simplified(read_function(op, mlir.PassContext(Options()), False))
        Writer(module.context).function(rewritten(function, *rewrites), module.body)
        op.erase()
        return printed(module)


def _rewrites(rng):
    def split(function):
        distribution.distribute(function, function.body, rng.randrange(2), rng.random() < 0.7)

    def fuse(function):
        any(distribution.fuse(function, *each) for each in program.loops(function.body))

    def reorder(function):
        for band in interchange.bands(function)[:1]:
            matrix = rng.choice([*interchange.orders(len(band)), *interchange.skews(len(band))])
            if not any(each.is_reversed_by(matrix) for each in interchange.dependences_of(band)):
                interchange.transform(band, matrix)

    def unroll(function):
        if sum(1 for _ in program.walk(function.body.ops)) < 100:
            unrolling.unroll(function, rng.choice([0, 1, 2, 4]), lambda *_: None)

    expand = partial(expansion.expand, from_depth=rng.choice([0, 1, math.inf]))
    perfect = partial(perfection.make_perfect, with_guards=rng.random() < 0.7)
    alone = (
        *(split, fuse, unroll, perfect, expand, banks.add_banks, forwarding.forward),
        *(counters.derive_counters, counters.narrow_counters, divisions.reduce_strength),
        *(registers.promote_accumulators, registers.promote_buffers, registers.reuse_words),
        simplifying.hoist_invariants,
        partial(reductions.balance, latency=lambda _: 1),
    )
    return [
        *((each,) for each in alone),
        (split, fuse),
        *[(expansion.demote, expand, split, perfect, reorder), (perfect, reorder)] * 2,
    ]


def check(rewrite, seeds):
    most_lines = 60 if rewrite is by_the_pass else math.inf  # A search takes its time.
    programs = {seed: random_program(f"k{seed}", seed, most_lines) for seed in seeds}
    originals = Program("".join(text for text, _ in programs.values()))
    results = Program("\n".join(rewrite(text, seed) for seed, (text, _) in programs.items()))
    for seed, (_, may_alias) in programs.items():
        for run in range(6):
            outcomes = []
            for each in (originals, results):
                a, b, u, v, *rest = originals.random_arguments(f"k{seed}", run)
                arguments = [a, a, u, u] if may_alias and run % 2 else [a, b, u, v]
                outcomes.append(each.call(f"k{seed}", [*arguments, *rest]))
            assert outcomes[0] == outcomes[1], f"seed {seed} gives other bits in run {run}"


if __name__ == "__main__":
    chosen = {"pass": by_the_pass, "rewrites": by_random_rewrites}[sys.argv[1]]
    count, first = int(sys.argv[2]), int([*sys.argv, 0][3])
    failed = False
    for start in range(first, first + count, BATCH):
        try:
            check(chosen, seeds := range(start, min(start + BATCH, first + count)))
            print(f"seeds {seeds[0]} to {seeds[-1]} give the same bits", flush=True)
        except Exception as error:
            failed = True
            print(f"FAILED from seed {start} on: {error!r}", flush=True)
    sys.exit(failed)
