"""What compiled code asks of Python: errors, lasting buffers, queues, and tasks that take turns."""

from __future__ import annotations

import ctypes
import threading
from collections.abc import Callable, Sequence
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gaus_pass.mlir.bindings import Operation

# Each word has a shadow: 0 if it is sound, or one of these, or the site that left it undefined.
# An op gives the greatest of its operands' shadows.
INEXACT, UNWRITTEN = 1, 2**32 - 1
SHADOW_SIZE = 4
# The fields of a queue: where its next word lies, where its words end, where its room ends, and
# the queue that takes the words pushed to it, which is another only for an argument.
HEAD, TAIL, END, SINK = range(4)
QUEUE_SIZE = 32
MAX_BYTES = 1 << 32
NativeFunction = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64)


def words_at(address: int, length: int) -> Any:
    return (ctypes.c_int64 * length).from_address(address)


class Runtime:
    """The text of one program, and the state of its current call. A service gives 0 if it fails."""

    def __init__(self) -> None:
        self.text: dict[str, str] = {}
        self.numbers = count()
        self.sites: list[tuple[Operation, str]] = [(None, "")] * (INEXACT + 1)
        #: For each task of each group, the earlier ones that it waits for.
        self.groups: list[Sequence[Sequence[int]]] = []
        #: The iterations that are left.
        self.fuel = np.zeros(1, np.int64)
        self._services: dict[tuple[Any, int], Any] = {}
        self.reset()

    def reset(self) -> None:
        #: The site of the first failure, and the numbers for its message.
        self.failure: tuple[int, ...] = ()
        self._buffers: dict[int, NDArray[Any]] = {}
        self._bytes, self._is_stuck = 0, False
        self._waiting: list[tuple[Callable[[], bool], threading.Lock]] = []

    def site(self, op: Operation, message: str) -> int:
        self.sites.append((op, message))
        return len(self.sites) - 1

    def service(self, function: Callable[..., int], arity: int) -> int:
        """The address at which compiled code calls `function`, with an array of its arguments."""

        def call(address: int) -> int:
            try:
                return function(*words_at(address, arity))
            except MemoryError:
                return 0

        native = self._services.setdefault((function, arity), NativeFunction(call))
        return ctypes.cast(native, ctypes.c_void_p).value or 0

    def execute(self, function: int, frame: int) -> None:
        """Native code takes no signals, so it runs in a thread, which stops without fuel."""
        thread = threading.Thread(target=NativeFunction(function), args=(frame,), daemon=True)
        thread.start()
        try:
            thread.join()
        finally:
            while thread.is_alive():
                self.fuel[0] = 0
                thread.join(0.01)

    def fail(self, *site_and_numbers: int) -> int:
        self.failure = self.failure or site_and_numbers
        return 0

    def hold(self, array: NDArray[Any], key: int = 0) -> int:
        """The address of `array`, which lasts until the call ends or `key` is used again."""
        old = self._buffers.get(key)
        self._bytes += array.nbytes - (0 if old is None else old.nbytes)
        if self._bytes > MAX_BYTES:
            raise MemoryError
        self._buffers[key or -array.ctypes.data] = array
        return array.ctypes.data

    def allocate(self, size: int) -> int:
        return self.hold(np.empty(size, np.uint8))

    def queues(self, length: int) -> int:
        address = self.hold(fields := np.zeros((length, QUEUE_SIZE // 8), np.int64))
        fields[:, SINK] = address + QUEUE_SIZE * np.arange(length)
        return address

    def contents(self, queue: int) -> NDArray[np.uint8]:
        fields = words_at(queue, SINK)
        return np.frombuffer(ctypes.string_at(fields[HEAD], fields[TAIL] - fields[HEAD]), np.uint8)

    def refill(self, queue: int, contents: NDArray[np.uint8], room: int = 0) -> int:
        start = self.hold(np.pad(contents, (0, room)), queue)
        words_at(queue, SINK)[:] = start, start + len(contents), start + len(contents) + room
        return 1

    def grow(self, queue: int) -> int:
        return self.refill(queue, contents := self.contents(queue), len(contents) + 4096)

    def await_word(self, queue: int, size: int) -> int:
        fields = words_at(queue, SINK)
        self._block(lambda: fields[TAIL] - fields[HEAD] >= size or self._is_over())
        return not self._is_over()

    def run_tasks(self, group: int, *functions_and_frames: int) -> int:
        """Each task is a thread, but only one runs at a time, until it ends or must wait."""
        pending = set(range(len(self.groups[group])))

        def run(task: int, turn: threading.Lock) -> None:
            function, frame = functions_and_frames[2 * task : 2 * task + 2]
            turn.acquire()
            if not self._is_over():
                NativeFunction(function)(frame)
            pending.remove(task)
            self._pass_turn()

        def start(task: int, earlier: Sequence[int]) -> None:
            turn = self._enlist(lambda: pending.isdisjoint(earlier))
            try:
                threading.Thread(target=run, args=(task, turn), daemon=True).start()
            except RuntimeError:  # The system has no more threads.
                self._waiting.pop()
                pending.remove(task)
                self._is_stuck = True

        for task, earlier in enumerate(self.groups[group]):
            start(task, earlier)
        self._block(lambda: not pending)
        return not self._is_over()

    def _is_over(self) -> bool:
        return self._is_stuck or bool(self.failure)

    def _enlist(self, is_ready: Callable[[], bool]) -> threading.Lock:
        (turn := threading.Lock()).acquire()
        self._waiting.append((is_ready, turn))
        return turn

    def _block(self, is_ready: Callable[[], bool]) -> None:
        turn = self._enlist(is_ready)
        self._pass_turn()
        turn.acquire()

    def _pass_turn(self) -> None:
        """If no task can go on, the first that waits for a word goes on to fail."""
        while not (ready := next((each for each in self._waiting if each[0]()), None)):
            self._is_stuck = True
        self._waiting.remove(ready)
        ready[1].release()
