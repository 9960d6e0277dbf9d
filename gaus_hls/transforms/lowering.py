"""Says what others emit in the terms that the rewrites and the hardware know. It always runs."""

from collections.abc import Mapping

from dialect_adapters.software.analysis.aliases import without_casts
from dialect_adapters.software.ir.operations import Kind
from dialect_adapters.software.ir.program import Value, walk
from dialect_adapters.software.ir.types import ShapedType
from gaus_hls.transforms.balance import FLOAT_IDENTITIES, is_associative
from gaus_hls.transforms.count_loops import count_loops
from gaus_hls.transforms.editing import Builder, Draft
from gaus_hls.transforms.inline import inline_where
from gaus_hls.transforms.lift_branches import lift_branches
from gaus_hls.transforms.normalize import copying
from gaus_hls.transforms.scalarize import is_vector, scalarize
from gaus_hls.transforms.simplify import simplified
from gaus_hls.transforms.split_pools import split_pools


def lowered(function: Draft, callees: Mapping[str, Draft]) -> Draft:
    """A new draft, or `function` itself if it has nothing of the kind."""

    def inline(draft: Draft) -> None:
        inline_where(draft, callees, _has_no_ports)

    found = function.copy()
    for change in (lift_branches, inline, scalarize, split_pools, count_loops, _copy_results):
        change(found)
        if found.is_changed:
            function = simplified(found)
            found = function.copy()
    function.spare = found
    return function


def reassociated(function: Draft) -> Draft:
    """Its float sums and products may be regrouped."""
    found = function.copy()
    for op in (each for each in walk(found.body.ops) if each.opcode in FLOAT_IDENTITIES):
        if not is_associative(op):
            flags = str(op.attributes.get("fastmath", "<none>")).partition("<")[2]
            op.set_attribute("fastmath", f"#arith.fastmath<reassoc,{flags}".replace(",none", ""))
            found.is_changed = True
    return simplified(found) if found.is_changed else function


def _has_no_ports(callee: Draft) -> bool:
    """Whether it returns a memory, or passes vectors that it also keeps in memory."""
    body = callee.body
    has_vectors = any(map(is_vector, (*body.arguments, *body.yields)))
    is_opaque = has_vectors and any(op.kind is Kind.UNKNOWN for op in walk(body.ops))
    return is_opaque or any(each.is_memref for each in body.yields)


def _copy_results(function: Draft) -> None:
    """Hardware builds a buffer that is returned outside, so each result needs one of its own."""
    body, taken = function.body, set[Value]()
    for position, value in enumerate(() if function.is_called else body.yields):
        op, parts = without_casts(value).producer, ShapedType.of(value.type)
        if op and op.kind is Kind.ALLOCATE and op.result not in taken:
            taken.add(op.result)
        elif value.is_memref and not (parts.layout or parts.space or None in parts.shape):
            builder = Builder(body.end.location)
            body.yields[position] = builder.allocate(parts.sizes, parts.element, "memref.alloc")
            body.ops += (*builder.ops, *copying(builder.location, value, body.yields[position]))
            function.note(body.end, "copied a result to a buffer of its own")
