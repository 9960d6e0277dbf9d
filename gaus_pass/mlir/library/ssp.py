"""CIRCT's convention: `ssp.operator_type` names a type in the `ssp.library` of `operator_lib`."""

import re
from typing import Any

from gaus_pass.mlir import ir
from gaus_pass.mlir.bindings import Attribute, Operation
from gaus_pass.mlir.ir.diagnostics import IRError

OPERATOR_TYPE = "ssp.operator_type"
_PROPERTY = re.compile(r"\b(latency|limit|incDelay|outDelay)<\s*([^\s:>]+)")
_FIELDS = {
    "latency": ("latency", int),
    "limit": ("limit", int),
    "incDelay": ("delay", float),
    "outDelay": ("outgoing_delay", float),
}


class OperatorTypes:
    """Finds the `ssp.operator_type` op that an op names, and reads each symbol table once."""

    def __init__(self) -> None:
        self._symbols: dict[tuple[Operation, str], dict[str | None, Operation]] = {}
        self._found: dict[tuple[Operation, Attribute], Operation] = {}

    def of(self, op: Operation) -> Operation:
        """The operator type of `op`, which must name one."""
        key = (op.parent, op.attributes[OPERATOR_TYPE])
        if key not in self._found:
            self._found[key] = self._find(op)
        return self._found[key]

    def _find(self, op: Operation) -> Operation:
        *path, name = _symbol_path(op, OPERATOR_TYPE)
        user = op
        if not path:
            user = next((a for a in ir.ancestors(op) if "operator_lib" in a.attributes), None)
            if user is None:
                message = f"'{OPERATOR_TYPE}' needs an 'operator_lib' on an op around this one"
                raise IRError(op, message)
            path = _symbol_path(user, "operator_lib")
        scopes = (a for a in (user, *ir.ancestors(user)) if a.name == "builtin.module")
        libraries = (self._table(scope, "ssp.library").get(path[-1]) for scope in scopes)
        library = next((found for found in libraries if found is not None), None)
        if library is None:
            raise IRError(user, f"there is no ssp.library @{path[-1]}")
        if (found := self._table(library, OPERATOR_TYPE).get(name)) is None:
            advice = f"add: operator_type @{name} [latency<1>]"
            raise IRError(op, f"ssp.library @{path[-1]} lacks @{name}; {advice}")
        return found

    def _table(self, scope: Operation, kind: str) -> dict[str | None, Operation]:
        if (scope, kind) not in self._symbols:
            table = {ir.string(op, "sym_name"): op for op in ir.children(scope) if op.name == kind}
            self._symbols[scope, kind] = table
        return self._symbols[scope, kind]


def read_operator_type(operator_type: Operation) -> dict[str, Any]:
    """Its properties, as the fields of a library's operator, and its `limit` if it has one."""
    entry: dict[str, Any] = {}
    for name, text in _PROPERTY.findall(str(ir.attribute(operator_type, "sspProperties"))):
        field, kind = _FIELDS[name]
        try:
            entry[field] = kind(text)
        except ValueError:
            raise IRError(operator_type, f"{name}<{text}> is not a finite number") from None
    if "latency" not in entry:
        raise IRError(operator_type, "this operator type needs a latency, such as [latency<1>]")
    if (occupancy := ir.integer(operator_type, "gaus.occupancy")) is not None:
        entry["occupancy"] = occupancy
    return entry


def _symbol_path(op: Operation, name: str) -> list[str]:
    reference = op.attributes[name]
    if not type(reference).__name__.endswith("SymbolRefAttr"):
        raise IRError(op, f"'{name}' must be a symbol such as @name, not {reference}")
    path = ir.value_of(op, name, reference)
    return [path] if isinstance(path, str) else list(path)
