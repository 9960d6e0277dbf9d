"""Errors, warnings and remarks that point at an operation."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

from gaus_pass.mlir.bindings import Location, Operation
from gaus_pass.mlir.ir.stand_ins import user_spelling
from gaus_pass.model.errors import GausError, ProblemError

Severity = Literal["error", "warning", "remark", "note"]
Notes = Iterable[tuple[Operation, str]]


@dataclass(frozen=True)
class Diagnostic:
    """A message about `location`. Unlike `operation`, the location outlives a rewrite."""

    severity: Severity
    message: str
    location: Location
    operation: Operation | None = None
    notes: tuple["Diagnostic", ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "message", user_spelling(self.message))

    @classmethod
    def at(cls, op: Operation, severity: Severity, message: str, notes: Notes = ()) -> "Diagnostic":
        """A diagnostic about `op`, with notes about other operations."""
        attached = tuple(cls.at(other, "note", text) for other, text in notes)
        return cls(severity, message, op.location, op.operation, attached)


class IRError(ProblemError):
    """The IR cannot be scheduled or rewritten as it stands, because of `op`."""

    def __init__(self, op: Operation, message: str, notes: Notes = ()) -> None:
        super().__init__(user_spelling(message))
        locate(self, op, notes)


class ReconsideredError(IRError):
    """A region refuses its schedule, but its adapter now builds regions that may do better."""


def locate(error: GausError, op: Operation, notes: Notes = ()) -> None:
    """Points `error` at `op`, unless it points somewhere already. It keeps its type."""
    if diagnostic_of(error) is None:
        located(error, Diagnostic.at(op, "error", str(error), notes))


def located(error: GausError, diagnostic: Diagnostic) -> GausError:
    """Gives `error` its place, and returns it."""
    vars(error)["diagnostic"] = diagnostic
    error.add_note(f"at {diagnostic.location}")
    return error


def reword(error: GausError, message: str) -> None:
    """Gives a located `error` another message."""
    error.args = (message,)
    vars(error)["diagnostic"] = replace(vars(error)["diagnostic"], message=message)


def diagnostic_of(error: GausError) -> Diagnostic | None:
    """Where in the IR `error` arose. An error in the options has no such place."""
    return vars(error).get("diagnostic")
