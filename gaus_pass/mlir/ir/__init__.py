"""Walks ops and reads attributes by name, so that any bindings and unregistered ops work."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from gaus_pass.mlir.bindings import Attribute, Block, Operation, Type, Value, ir_of
from gaus_pass.mlir.ir.diagnostics import IRError
from gaus_pass.mlir.ir.stand_ins import user_spelling


def operations(block: Block) -> list[Operation]:
    """The operations of `block`, as plain `Operation`s: a generated class may redefine `name`."""
    return [view.operation for view in block]


def blocks(op: Operation) -> list[Block]:
    """The blocks of all regions of `op`."""
    return [block for region in op.regions for block in region]


def children(op: Operation) -> list[Operation]:
    """The ops directly inside `op`."""
    return [child for block in blocks(op) for child in operations(block)]


def walk(root: Operation) -> list[Operation]:
    """`root` and all that it holds, in source order, but each op after those inside it."""
    found: list[Operation] = []
    advance = ir_of(root).WalkResult.ADVANCE

    def visit(op: Operation) -> Any:
        found.append(op)
        return advance

    _walk(root, visit, "POST_ORDER")
    return found


def outermost(root: Operation, wanted: Callable[[Operation], bool]) -> list[Operation]:
    """The wanted ops, from `root` down, that lie in no other wanted op."""
    found: list[Operation] = []
    ir = ir_of(root)

    def visit(op: Operation) -> Any:
        if not wanted(op):
            return ir.WalkResult.ADVANCE
        found.append(op)
        return ir.WalkResult.SKIP

    _walk(root, visit, "PRE_ORDER")
    return found


def _walk(root: Operation, visit: Callable[[Operation], Any], order: str) -> None:
    try:
        root.operation.walk(visit, getattr(ir_of(root).WalkOrder, order))
    except RuntimeError as error:
        # The bindings turn any exception of a callback into this.
        if "KeyboardInterrupt" in str(error):
            raise KeyboardInterrupt from None
        raise


def ancestors(op: Operation) -> Iterator[Operation]:
    """The ops around `op`, innermost first."""
    while (op := op.operation.parent) is not None:
        yield op.operation


def defining_op(value: Value) -> Operation | None:
    """The op whose result `value` is; None for a block argument."""
    return getattr(value.owner, "operation", None)


def type_text(value_type: Type) -> str:
    """A type as the user's file spells it."""
    return user_spelling(str(value_type))


def attribute(op: Operation, name: str) -> Any:
    """The attribute or property `name` of `op`, or None."""
    attributes = op.attributes
    return attributes[name] if name in attributes else None  # noqa: SIM401 (MLIR 19 lacks `get`)


def attribute_names(op: Operation) -> list[str]:
    """The names of the attributes of `op`, without those that are not UTF-8."""
    attributes, names = op.attributes, []
    with suppress(RuntimeError):  # Some copies of the bindings list entries, and others names.
        return [each if isinstance(each, str) else each.name for each in attributes]
    for index in range(len(attributes)):
        with suppress(RuntimeError):
            repr(attributes[index])  # This raises for a name on which `.name` would abort.
            names.append(attributes[index].name)
    return names


def attributes(op: Operation) -> dict[str, Attribute]:
    """All attributes of `op`, by name."""
    stated, names = op.attributes, attribute_names(op)
    if len(names) < len(stated):
        raise IRError(op, "this op cannot be rewritten, as the name of an attribute is not UTF-8")
    return {name: stated[name] for name in names}


def integer(op: Operation, name: str) -> int | None:
    """The value of an integer attribute, or None if it is absent."""
    return _plain(op, name, (int,), "an integer")


def number(op: Operation, name: str) -> float | None:
    """The value of a float or integer attribute, or None if it is absent."""
    return _plain(op, name, (int, float), "a number")


def string(op: Operation, name: str) -> str | None:
    """The value of a string or a flat symbol reference, or None if it is absent."""
    return _plain(op, name, (str,), "a string")


def _plain(op: Operation, name: str, kinds: tuple[type, ...], expected: str) -> Any:
    found = attribute(op, name)
    if found is None:
        return None
    value = value_of(op, name, found)
    if type(value) not in kinds:
        raise IRError(op, f"'{name}' must be {expected}, not {found}")
    return value


def value_of(op: Operation, name: str, found: Attribute) -> Any:
    """The Python value of `found`, which is the attribute `name` of `op` or a part of it."""
    # The bindings abort on, or wrap around, an integer that takes more than 64 bits.
    if type(found).__name__ == "IntegerAttr" and getattr(found.type, "width", 64) > 64:
        raise IRError(op, f"'{name}' must be at most 64 bits wide, not {found.type}")
    try:
        return getattr(found, "value", None)
    except (RuntimeError, UnicodeDecodeError):
        raise IRError(op, f"'{name}' is not valid UTF-8") from None


def dictionary(op: Operation, name: str, found: Attribute) -> dict[str, Any] | None:
    """As `value_of`, for each entry of `found`. None if that is no dictionary."""
    if type(found).__name__ != "DictAttr":
        return None
    try:
        return {entry.name: value_of(op, name, entry.attr) for entry in found}
    except (RuntimeError, UnicodeDecodeError):
        raise IRError(op, f"'{name}' is not valid UTF-8") from None


def remove(op: Operation, *names: str) -> None:
    """Removes those of the attributes that `op` has."""
    attributes = op.attributes
    for name in names:
        if name in attributes:
            del attributes[name]
