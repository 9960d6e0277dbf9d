"""Applies the rewrites of `gaus-prepare` at random, and so reaches those that it would turn down.

Nothing else in this package knows the inside of the flow.
"""

import math
import random
from functools import partial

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
from tests.differential.fuzzing import as_rewritten


def as_rewritten_at_random(kernels):
    def rewrite(kernel):
        rng = random.Random(kernel.seed)
        chosen = (each for _ in range(8) for each in rng.choice(_rewrites(rng)))
        return rewritten_text(kernel.text, *chosen)

    return as_rewritten(kernels, rewrite)


def rewritten_text(text, *rewrites):
    """With its last function rewritten."""
    context = bindings.circt_context(text.encode())
    with bindings.entered(context):
        module = bindings.ir_of(context).Module.parse(text)
        op = ir.children(module.operation)[-1]
        function = simplifying.simplified(read_function(op, mlir.PassContext(Options()), False))
        Writer(context).function(rewritten(function, *rewrites), module.body)
        op.erase()
        module.operation.verify()
        return str(module)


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
