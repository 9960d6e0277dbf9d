"""Reads and writes IR by name, so that any copy of the bindings and unregistered ops work."""

from gaus_pass.mlir.ir.access import (
    ancestors,
    attribute,
    attributes,
    blocks,
    children,
    defining_op,
    dictionary,
    integer,
    number,
    operations,
    outermost,
    remove,
    string,
    type_text,
    value_of,
    walk,
)

__all__ = [
    "ancestors",
    "attribute",
    "attributes",
    "blocks",
    "children",
    "defining_op",
    "dictionary",
    "integer",
    "number",
    "operations",
    "outermost",
    "remove",
    "string",
    "type_text",
    "value_of",
    "walk",
]
