"""Creates ops by name, so that a rewrite works with any bindings and with unregistered dialects."""

from collections.abc import Iterable, Mapping
from typing import Any

from gaus_pass.mlir.bindings import Attribute, Location, Operation, Type, Value, ir_of


def create(
    name: str,
    point: Any,
    location: Location,
    operands: Iterable[Value] = (),
    types: Iterable[Type] = (),
    attributes: Mapping[str, Attribute | str] = {},
    **parts: Any,
) -> Operation:
    """A new op at an insertion `point`. An attribute may be given as its text."""
    mlir = ir_of(location)
    named = {k: mlir.Attribute.parse(v) if isinstance(v, str) else v for k, v in attributes.items()}
    parts |= {"operands": list(operands), "results": list(types), "attributes": named}
    return mlir.Operation.create(name, loc=location, ip=point, **parts).operation


def segments(*sizes: int) -> dict[str, str]:
    """The attribute that divides an op's operands into groups."""
    return {"operandSegmentSizes": f"array<i32: {', '.join(map(str, sizes))}>"}
