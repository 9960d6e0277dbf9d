"""Runs the named rewrites in random order, and so reaches those that the search would turn down."""

import random
import re
from tempfile import TemporaryDirectory

from gaus_hls.transforms.catalog import REWRITES
from tests.differential.fuzzing import Verdict, as_rewritten
from tests.differential.judge import gaus_opt

_REORDERING = ("interchange", "skew", "jam")


def as_rewritten_at_random(kernels):
    return as_rewritten(kernels, _rewritten)


def _rewritten(kernel):
    """An order of loops that is refused as illegal is left out."""
    rng = random.Random(kernel.seed)
    steps = [each for _ in range(8) for each in rng.choice(_sequences(rng))]
    with TemporaryDirectory() as folder:
        while True:
            options = f'rewrites="{",".join(steps) or "simplify"}"'
            text, diagnostics = gaus_opt(kernel.text, ["gaus-prepare"], options, None, folder)
            last = [n for n, each in enumerate(steps) if each.startswith(_REORDERING)][-1:]
            if text or not (last and re.search("reverse a dependence", str(diagnostics))):
                return text or Verdict(kernel, f"refused: {options}: {diagnostics}")
            del steps[last[0]]


def _sequences(rng):
    def flag(chance):
        return str(rng.random() < chance).lower()

    split = f"distribute{{depth={rng.randrange(2)} fine={flag(0.7)}}}"
    fuse = f"fuse{{loop={rng.randrange(3)}}}"
    reorder = rng.choice(["interchange", f"skew{{factor={rng.choice([1, 2, 4])}}}"])
    expand = rng.choice(["expand", "expand{depth=0}", "expand{depth=1}"])
    sink = f"sink{{guards={flag(0.7)}}}"
    alone = [split, fuse, expand, sink, f"unroll{{factor={rng.choice([2, 3])}}}"]
    alone += ["speculate-loads{repeated}", "add-banks{blocks}", *["coalesce{loop=1}"] * 2]
    alone += (name for name in REWRITES if name != "unroll")
    return [
        *((each,) for each in alone),
        (split, fuse),
        *[("demote{in_place}", "demote", expand, split, sink, "jam", "narrow")] * 2,
        *[("demote", expand, split, sink, reorder), (sink, reorder)] * 3,
    ]
