"""The results of runs, one JSON object to a line. A later line replaces an earlier one."""

import json
import math
import statistics
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from benchmarks.corpus.suites import Benchmark
from benchmarks.peers.attempt import Improvement

# A run's status is one of these, or says how it failed.
FINISHED = "finished"
AT_BOUND = "at the bound"
OUT_OF_TIME = "out of time"
OUT_OF_MEMORY = "out of memory"
TOO_LARGE = "too large"


@dataclass(frozen=True)
class Result:
    """`limit` is in seconds, or None."""

    suite: str
    instance: str
    operations: int
    peer: str
    seed: int
    limit: float | None
    seconds: float
    status: str
    trace: list[Improvement]

    @property
    def rank(self) -> tuple[float, float]:
        """II, then cost."""
        return self.trace[-1].rank if self.trace else (math.inf, math.inf)

    def reached(self, rank: tuple[float, float]) -> float:
        """When the run first did as well as `rank`."""
        return next((step.seconds for step in self.trace if step.rank <= rank), math.inf)

    def stands_for(self, limit: float | None) -> bool:
        """Whether a run with that limit would tell nothing new."""
        if self.limit is None or limit is None:
            return self.limit == limit
        if self.status in (OUT_OF_TIME, TOO_LARGE):
            return 0.95 * limit <= self.limit <= 1.25 * limit
        return self.seconds <= 1.25 * limit


class Results:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._runs: dict[tuple[str, str], dict[str, dict[int, Result]]] = {}
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
        for line in path.read_text().splitlines():
            with suppress(json.JSONDecodeError):  # a line that an interruption cut short
                fields = json.loads(line)
                fields["trace"] = [Improvement(*step) for step in fields["trace"]]
                self._keep(Result(**fields))

    def add(self, result: Result) -> None:
        self._keep(result)
        with self._path.open("a") as file:
            file.write("\n" + json.dumps(asdict(result)))

    def get(self, instance: Benchmark, peer: str, seed: int) -> Result | None:
        return self._runs.get((instance.suite, instance.name), {}).get(peer, {}).get(seed)

    def of(self, instance: Benchmark) -> dict[str, list[Result]]:
        """By peer, the runs of all seeds in order."""
        peers = self._runs.get((instance.suite, instance.name), {})
        return {peer: [runs[seed] for seed in sorted(runs)] for peer, runs in peers.items()}

    def _keep(self, result: Result) -> None:
        peers = self._runs.setdefault((result.suite, result.instance), {})
        peers.setdefault(result.peer, {})[result.seed] = result


def median_run(runs: Sequence[Result]) -> Result:
    """By cost; the better of the middle two."""
    return sorted(runs, key=lambda run: run.rank)[(len(runs) - 1) // 2]


def median_seconds(runs: Iterable[Result]) -> float:
    return statistics.median(run.seconds for run in runs)
