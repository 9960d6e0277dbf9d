"""Turns the offset of each access into subscripts, and sizes the ports that C gives no size."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence

from dialect_adapters.software.ir.affine import Affine
from gaus_hls.frontends.c.forms import AffineForms
from gaus_hls.frontends.c.objects import CObject
from gaus_hls.frontends.c.ssa import Buffer, SsaBlock, SsaBuilder, SsaOp, SsaValue, walk
from gaus_pass.mlir.ir.frontends import Position

_MAX_INFERRED = 1 << 20  # elements; past that, the bound is that of a type and says nothing
Warn = Callable[[Position, str], None]


def accesses_by_buffer(blocks: Sequence[SsaBlock]) -> dict[Buffer, list[SsaOp]]:
    found = defaultdict[Buffer, list[SsaOp]](list)
    for op in walk(blocks):
        if op.buffer and op.name != "declare":
            found[op.buffer].append(op)
    return found


def guard_overruns(root: SsaBlock, builder: SsaBuilder, warn: Warn) -> None:
    """Warns where counters and masks let an access leave its array.

    A processor would then hit a neighbour, often harmlessly, whereas an address in hardware wraps
    around. So a store that only some data takes there is skipped, with the load of the same word.
    """
    forms = AffineForms()
    for buffer, ops in accesses_by_buffer([root]).items():
        size, skipped = math.prod(each or 0 for each in buffer.shape), set[SsaValue]()
        for op in sorted(ops, key=lambda each: each.name != "store") if size else ():
            offset = op.operands[op.name == "store"]
            low, high = forms.span(form := forms.signed(offset))
            if (low >= 0 and high < size) or buffer.stream or not _is_attained(op, form):
                continue
            has_mask = not all(each.range for each in form.leaves())
            skipped.update([offset] * (has_mask and op.name == "store"))
            verb, end = "may reach" if has_mask else "reaches", low if low < 0 else high
            message = f"this {verb} element {end:,} of '{buffer.name}', which has {size:,}"
            if offset in skipped:
                message += "; the hardware skips such an access"
                _guard(op, builder.compare("ult", offset, size), builder)
            if offset in skipped or not has_mask:
                warn(op.position, message)


def _is_attained(op: SsaOp, form: Affine) -> bool:
    """Whether no branch, and no bound that varies, keeps it from the ends of its range."""
    assert op.block
    depth = min((each.depth for each in form.leaves()), default=op.block.depth + 1)
    owners = [each.owner for each in op.block.outwards() if each.depth >= depth]
    is_plain = all(each is None or (each.name == "for" and not each.leaves) for each in owners)
    masks = (each for each in form.leaves() if not each.range)
    return is_plain and all(e.name == "andi" and e.operands[1].number for e in masks)


def _guard(op: SsaOp, test: SsaValue, builder: SsaBuilder) -> None:
    assert op.block
    builder.block, builder.position = op.block, op.position
    branch = builder.add("if", test, blocks=2)
    op.block.ops[op.block.ops.index(op)] = op.block.ops.pop()
    op.block, branch.results, op.results = branch.blocks[0], op.results, []
    op.block.ops.append(op)
    for each in branch.results:
        each.op = branch
        branch.blocks[0].yields.append(op.add_result(each.type))
        branch.blocks[1].yields.append(builder.constant(0, each.type))


def assign_subscripts(root: SsaBlock, ports: Sequence[CObject], warn: Warn) -> None:
    forms, accesses = AffineForms(), accesses_by_buffer([root])
    for op in (each for each in walk([root]) if each.name == "for"):
        op.forms = [each.substitute(forms.signed) for each in op.forms]
    offsets = {
        op: forms.signed(op.operands[op.name == "store"])
        for each in accesses.values()
        for op in each
    }
    for port in (each for each in ports if any(None in buffer.shape for buffer in each)):
        _size(port, {each: [offsets[op] for op in accesses[each]] for each in port}, forms, warn)
    for buffer, ops in accesses.items():
        found = [_subscripts(op, offsets[op], buffer.shape, forms) for op in ops]
        # Without banks, the address is the offset, and dividing that would be a waste.
        buffer.is_flat = None in found and not buffer.partitions and None not in buffer.shape
        for op, subscripts in zip(ops, found, strict=True):
            op.forms = (
                [offsets[op]]
                if buffer.is_flat
                else subscripts or _divided(offsets[op], buffer.shape)
            )
            op.operands = op.operands[: op.name == "store"]


def _size(
    port: CObject, offsets: dict[Buffer, list[Affine]], forms: AffineForms, warn: Warn
) -> None:
    variable = port.variable
    if not port.is_indexed:
        for each in port:
            each.shape = each.shape[1:] or (1,)
        return
    ends = (forms.span(e)[1] // math.prod(filter(None, b.shape)) for b in port for e in offsets[b])
    advice = f"declare it as {variable.name}[N], or give its 'interface' pragma a depth"
    if (length := max(ends, default=0) + 1) > _MAX_INFERRED:
        warn(
            variable.position,
            f"the size of '{variable.name}' is not known, so its addresses have their full width; "
            f"{advice}",
        )
        return
    for each in port:
        each.shape = (max(length, 1), *each.shape[1:])
    warn(
        variable.position,
        f"'{variable.name}' is taken to have {length:,} elements, as no subscript goes further; "
        f"{advice}",
    )


def _subscripts(
    op: SsaOp, offset: Affine, shape: Sequence[int | None], forms: AffineForms
) -> list[Affine] | None:
    indices = op.operands[1 + (op.name == "store") :]
    hints = {each[:2]: index for each, index in zip(op.detail, indices, strict=True)}
    found, stride = [], 1
    for size in (each or 1 for each in shape[:0:-1]):
        index = forms.signed(hints[stride, size]) if (stride, size) in hints else None
        if index is not None and ((offset - index) % size).number == 0:
            offset = (offset - index) // size
        elif parts := forms.split(offset, size):
            offset, index = parts
        else:
            return None
        found.append(index)
        stride *= size
    return [offset, *found[::-1]][: len(shape)]


def _divided(offset: Affine, shape: Sequence[int | None]) -> list[Affine]:
    found = []
    for size in shape[:0:-1]:
        offset, index = divmod(offset, size or 1)
        found.append(index)
    return [offset, *found[::-1]][: len(shape)]
