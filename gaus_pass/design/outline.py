"""A function as a whole, for the report: what it calls, and how its tasks run."""

from typing import Any, NamedTuple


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


class LoopRow(NamedTuple):
    """A loop or a call in the tree of a function. A `place` is a location, and then its line."""

    depth: int
    #: The callee of a call, or else the name of the op.
    name: str
    place: Any
    #: The most trips of one run and its most cycles, if they are known.
    trips: int | None
    cycles: int | None
    ii: int | None
    worst_ii: int | None
    #: Of the function's cycles. It rests on a guess where any trips or stalls depend on data.
    share: float
    #: How many loops it stands for, if it is a flattened nest.
    loops: int
    #: The op that owns the region inside it, and then the key of its entry in the report.
    owner: Any


class MemoryRow(NamedTuple):
    """`key` is its name in the problems, such as %alloc0. `name` is empty if the IR has none."""

    key: str
    name: str
    place: Any
    #: As in "16 × 8 f32".
    words: str
    banks: int
    ports: str
    #: Where it lies, or how it is reached.
    kind: str


class Outline(NamedTuple):
    name: str
    cycles: int | None
    interval: int | None
    calls: tuple[CallCount, ...]
    tasks: tuple[TaskRun, ...] = ()
    streams: tuple[StreamUse, ...] = ()
    loops: tuple[LoopRow, ...] = ()
    memories: tuple[MemoryRow, ...] = ()
    is_called: bool = False

    def slowest_task(self) -> TaskRun | None:
        """The task that sets the pace."""
        return max(self.tasks, key=lambda task: task.busy, default=None)
