"""How much work a run may do, and who hears of its progress."""

import math
import time
from collections.abc import Callable, Iterator

Progress = Callable[[str, float], None]

# The share of a stage's time that may pass, for loading code say, before it has to hurry.
_GRACE = 0.25


class Budget:
    """Work is counted in steps, so that a run repeats. The clock only ever cuts it short."""

    def __init__(
        self, effort: float = 1.0, seconds: float | None = None, progress: Progress | None = None
    ) -> None:
        self.effort = effort
        self._deadline = math.inf if seconds is None else time.monotonic() + seconds
        self._progress = progress

    def steps(self, nominal: float) -> int:
        """`nominal` steps, scaled by the effort."""
        return max(1, round(nominal * self.effort))

    def seconds_left(self) -> float:
        return max(0.0, self._deadline - time.monotonic())

    def expired(self) -> bool:
        return time.monotonic() >= self._deadline

    def share(self, fraction: float) -> "Budget":
        """A budget that ends when `fraction` of the time that is left has passed."""
        return Budget(self.effort, fraction * self.seconds_left(), self._progress)

    def scaled(self, factor: float) -> "Budget":
        """A budget with `factor` times the effort, and the same end."""
        return Budget(factor * self.effort, self.seconds_left(), self._progress)

    def report(self, stage: str, done: float) -> None:
        if self._progress is not None:
            self._progress(stage, done)

    def pace(self, stage: str, count: int) -> Iterator[int]:
        """Yields 0 to `count` − 1. When time runs short it skips ahead, so that annealing ends."""
        began, allowed = time.monotonic(), self.seconds_left()
        index = 0
        while index < count and not self.expired():
            self.report(stage, index / count)
            yield index
            used = (time.monotonic() - began) / allowed
            index = max(index + 1, min(count - 1, int(count * (used - _GRACE) / (1 - _GRACE))))
