"""Every failure that the scheduler reports."""

from collections.abc import Iterable


class GausError(Exception):
    """A failure with a cause. `operations` holds the indices at fault, the main one first."""

    def __init__(self, message: str, operations: Iterable[int] = ()) -> None:
        super().__init__(message)
        self.operations = tuple(int(operation) for operation in operations)


class OptionError(GausError):
    """An option is unknown, or its value is."""


class ProblemError(GausError):
    """The problem is malformed, or past a stated limit."""


class UnschedulableError(GausError):
    """No schedule came out. `suggestion` maps `Options` fields to values that give one."""

    def __init__(
        self,
        message: str,
        operations: Iterable[int] = (),
        suggestion: dict[str, float] | None = None,
    ) -> None:
        super().__init__(message, operations)
        self.suggestion = suggestion or {}


class InfeasibleError(UnschedulableError):
    """It is proved that no schedule meets the constraints."""


class NotFoundError(UnschedulableError):
    """The search found no schedule, though one may exist."""


class IllegalScheduleError(GausError):
    """A schedule breaks a constraint of its problem."""
