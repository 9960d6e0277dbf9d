"""What the attributes of a loop allow a rewrite to do, and what becomes of them."""

from dataclasses import replace

from dialect_adapters.software.directives.spellings import SPELLINGS
from dialect_adapters.software.prepare.building import without
from dialect_adapters.software.prepare.program import Kind, Op

_MOVABLE = frozenset(each.attribute for each in SPELLINGS if each.holder == "loop")


def is_fixed(op: Op) -> bool:
    """Whether it is a loop with demands, such as a deadline, that hold for just this loop."""
    ours = (name for name in op.attributes if name.startswith("gaus."))
    return op.kind is Kind.LOOP and not _MOVABLE.issuperset(ours)


def drop_promises(loop: Op) -> None:
    """A promise about the iterations of a loop says nothing once they do other work."""
    _remove(loop, "distance", "independent")
    loop.directives = replace(loop.directives, distance=None, independent=False)


def drop_unroll(loop: Op) -> None:
    _remove(loop, "unroll")
    loop.directives = replace(loop.directives, unroll=None)


def mark_flattened(loop: Op) -> None:
    if not loop.directives.flatten:
        loop.attributes = {**loop.attributes, "gaus.flatten": "unit"}
        loop.directives = replace(loop.directives, flatten=True)


def _remove(loop: Op, *meanings: str) -> None:
    names = (
        each.attribute for each in SPELLINGS if each.meaning in meanings and not each.parameter
    )
    loop.attributes = without(loop.attributes, *names)
