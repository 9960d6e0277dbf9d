"""A function as a whole, for the report: what it calls, and how its tasks run."""

from typing import NamedTuple


class CallCount(NamedTuple):
    """`times` is the most that it runs in one run of the caller. None is unknown."""

    callee: str
    times: int | None
    cycles: int | None


class TaskRun(NamedTuple):
    """A task works for `busy` of the cycles from `start` to `end`, and stalls in the others."""

    name: str
    start: int
    end: int
    busy: int


class StreamUse(NamedTuple):
    """`writer` and `reader` are positions among the tasks."""

    name: str
    writer: int
    reader: int
    words: int
    depth: int
    least_depth: int | None


class Outline(NamedTuple):
    name: str
    cycles: int | None
    interval: int | None
    calls: tuple[CallCount, ...]
    tasks: tuple[TaskRun, ...] = ()
    streams: tuple[StreamUse, ...] = ()

    def slowest_task(self) -> TaskRun | None:
        """The task that sets the pace."""
        return max(self.tasks, key=lambda task: task.busy, default=None)
