"""How much work a run may do, and who hears of its progress."""

import math
import time
from collections.abc import Callable, Iterator
from copy import copy

Progress = Callable[[str, float], None]

# The share of a stage's time that may pass, for loading code say, before it has to hurry.
_GRACE = 0.25


class Budget:
    """Work is counted in steps, so that a run repeats. The clock only ever cuts it short."""

    def __init__(
        self, effort: float = 1.0, seconds: float | None = None, progress: Progress | None = None
    ) -> None:
        self.effort = effort
        #: Whether the clock has taken work from this budget, or from any that was made from it.
        self.cut_short = False
        #: What ran the relaxation and where, and what the user should hear of that.
        self.engine: tuple[str, str] | None = None
        self.warnings: dict[str, None] = {}
        self._deadline = math.inf if seconds is None else time.monotonic() + seconds
        self._progress = progress
        self._root = self

    def steps(self, nominal: float) -> int:
        """`nominal` steps, scaled by the effort."""
        return max(1, round(nominal * self.effort))

    def seconds_left(self) -> float:
        return max(0.0, self._deadline - time.monotonic())

    def time_limit(self) -> float | None:
        """The time that is left, as the option takes it."""
        return None if self._deadline == math.inf else self.seconds_left()

    def expired(self) -> bool:
        expired = time.monotonic() >= self._deadline
        self._root.cut_short |= expired
        return expired

    def lasting(self, seconds: float) -> "Budget":
        """A budget with the same effort that ends in `seconds`."""
        other = copy(self)
        other._deadline = time.monotonic() + seconds
        return other

    def share(self, fraction: float) -> "Budget":
        """A budget that ends when `fraction` of the time that is left has passed."""
        return self.lasting(fraction * self.seconds_left())

    def scaled(self, factor: float) -> "Budget":
        """A budget with `factor` times the effort, and the same end."""
        other = copy(self)
        other.effort *= factor
        return other

    def ran_on(self, engine: str, device: str) -> None:
        """Of several, a GPU's is kept, and else the first."""
        if self._root.engine is None or device != "cpu":
            self._root.engine = engine, device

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
            due = min(count - 1, int(count * (used - _GRACE) / (1 - _GRACE)))
            self._root.cut_short |= due > index + 1
            index = max(index + 1, due)
