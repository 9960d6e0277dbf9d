"""Forwards stores and loads to later loads of an iteration, and removes overwritten stores."""

from dataclasses import dataclass

from dialect_adapters.software.prepare.accesses import Element, Footprint
from dialect_adapters.software.prepare.building import Builder
from dialect_adapters.software.prepare.program import (
    Block,
    Function,
    Kind,
    Op,
    Value,
    blocks,
    replace_op,
)
from dialect_adapters.software.prepare.ranges import is_in_bounds

# Each store is compared with every element that is remembered, so the oldest are forgotten.
_MAX_REMEMBERED = 512


@dataclass(eq=False)
class _Merge:
    """The content of an element after a branch. A side that does not know it has None."""

    branch: Op
    block: Block
    sides: list["_Merge | Value | None"]
    value: Value | None = None


_Known = dict[Element, _Merge | Value]


def forward(function: Function) -> None:
    accesses = _count(function)
    _forward(function.body, {})
    _remove_overwritten(function.body, {})
    _hoist_common_loads(function.body)
    if _count(function) != accesses:
        text = "forwarded stores to loads, and removed repeated accesses"
        function.history += ((function.location, text),)


def _count(function: Function) -> list[Op]:
    footprint = Footprint(function.body.ops)
    return footprint.loads + footprint.stores


def _forward(block: Block, known: _Known) -> _Known:
    """`known` has the contents of elements at the start of `block`. Returns those at its end."""
    for op in list(block.ops):
        if op.kind is Kind.LOAD:
            element = Element.of(op)
            content = known.get(element)
            if content and _may_resolve(content, element, block):
                known[element] = value = _resolve(content, element)
                op.become_copy(value)
            else:
                known[element] = op.result
        elif op.kind is Kind.STORE:
            element = Element.of(op)
            if known.get(element) is op.operands[0]:
                block.ops.remove(op)
                continue
            known = {each: value for each, value in known.items() if not each.may_be(element)}
            known[element] = op.operands[0]
        elif op.kind is Kind.BRANCH:
            known = _merged(op, block, known)
        elif op.kind not in (Kind.PURE, Kind.APPLY, Kind.COPY, Kind.STREAM):
            footprint = Footprint([op])
            known = {each: value for each, value in known.items() if not footprint.may_write(each)}
            for inner in op.blocks:
                _forward(inner, dict(known))
        if len(known) > _MAX_REMEMBERED:
            del known[next(iter(known))]
    return known


def _merged(branch: Op, block: Block, before: _Known) -> _Known:
    footprint = Footprint([branch])
    sides = [_forward(side, dict(before)) for side in branch.blocks]
    known = {each: value for each, value in before.items() if not footprint.may_write(each)}
    for element in map(Element.of, footprint.stores):
        contents = [side.get(element) for side in sides]
        if any(contents) and element not in known:
            known[element] = _Merge(branch, block, contents)
    return known


def _may_resolve(content: _Merge | Value, element: Element, block: Block) -> bool:
    """A side that does not know the element loads it, which must be safe there."""
    if isinstance(content, Value) or content.value:
        return True
    is_safe = content.block is block or is_in_bounds(*element)
    return all(_may_resolve(side, element, block) if side else is_safe for side in content.sides)


def _resolve(content: _Merge | Value, element: Element) -> Value:
    if isinstance(content, Value):
        return content
    if content.value is None:
        values = []
        for side, block in zip(content.sides, content.branch.blocks, strict=True):
            builder = Builder(content.branch.location)
            values.append(_resolve(side, element) if side else builder.load(*element))
            block.ops += builder.ops
        content.value = content.branch.add_result(values[0], values)
    return content.value


def _remove_overwritten(block: Block, later: dict[Element, None]) -> dict[Element, None]:
    """`later` has the elements that are written, and not read before, after `block`."""
    for op in reversed(list(block.ops)):
        if op.kind is Kind.STORE:
            if (element := Element.of(op)) in later:
                block.ops.remove(op)
            later[element] = None
        elif op.kind is Kind.BRANCH:
            then, otherwise = (_remove_overwritten(side, dict(later)) for side in op.blocks)
            later = {each: None for each in then if each in otherwise}
        elif op.kind not in (Kind.PURE, Kind.APPLY, Kind.COPY, Kind.STREAM):
            footprint = Footprint([op])
            later = {each: None for each in later if not footprint.may_read(each)}
            for inner in op.blocks:
                _remove_overwritten(inner, dict(later))
        if len(later) > _MAX_REMEMBERED:
            del later[next(iter(later))]
    return later


def _hoist_common_loads(body: Block) -> None:
    """An element that both sides of a branch load first thing is loaded once, before the branch."""
    for block in list(blocks(body)):
        for branch in [op for op in block.ops if op.kind is Kind.BRANCH]:
            then, otherwise = map(_first_loads, branch.blocks)
            builder = Builder(branch.location)
            for element in (each for each in then if each in otherwise):
                builder.location = then[element].location
                value = builder.load(*element)
                then[element].become_copy(value)
                otherwise[element].become_copy(value)
            if builder.ops:
                replace_op(block, branch, *builder.ops, branch)


def _first_loads(side: Block) -> dict[Element, Op]:
    loads = {Element.of(op): op for op in reversed(side.ops) if op.kind is Kind.LOAD}
    return {
        element: op
        for element, op in loads.items()
        if not Footprint(side.ops[: side.ops.index(op)]).may_write(element)
    }
