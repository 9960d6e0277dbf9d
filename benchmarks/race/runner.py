"""Runs peers in child processes, which are killed at their time limit or past a memory cap.

Children are forked from a process that has rehearsed, so no run pays for imports or compilation.
"""

import math
import mmap
import multiprocessing
import sys
import time
from collections import deque
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import replace
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.corpus.suites import Benchmark
from benchmarks.peers.attempt import Attempt, Improvement, Peer, TooLargeError
from benchmarks.race.results import (
    AT_BOUND,
    FINISHED,
    OUT_OF_MEMORY,
    OUT_OF_TIME,
    TOO_LARGE,
    Result,
    Results,
)
from gaus_pass import Problem, ProblemBuilder, ProblemError
from gaus_pass.support.jit import JitKernel

CORES = 2
_POLL_SECONDS = 0.05


class Job(NamedTuple):
    """The run ends early if it reaches `bound`, which no schedule can beat."""

    instance: Benchmark
    peer: Peer
    seed: int
    limit: float | None = None
    bound: int = -1


class Runner:
    """Skips the jobs that have a result, but for those of the peers named in `again`."""

    def __init__(self, results: Results, memory: float, again: Collection[str] = ()) -> None:
        self._results, self._memory, self._again = results, memory, again
        self._rehearsed: set[tuple[str, str]] = set()

    def run(self, jobs: Iterable[Job]) -> None:
        """Those that need all cores go first, so that the others can run side by side."""
        queue = deque(sorted(filter(self._is_due, jobs), key=lambda job: -job.peer.cores))
        for job in queue:
            job.instance.load()
            self._rehearse(job)
        running: list[_Child] = []
        try:
            while queue or running:
                free = CORES - sum(child.job.peer.cores for child in running)
                if queue and queue[0].peer.cores <= free:
                    running.append(_Child(queue.popleft(), self._memory))
                    continue
                wait([child.pipe for child in running], _POLL_SECONDS)
                for child in list(running):
                    if result := child.poll():
                        running.remove(child)
                        self._record(result, len(queue) + len(running))
        finally:
            for child in running:
                child.stop()

    def _is_due(self, job: Job) -> bool:
        if job.seed and not job.peer.seeded:
            return False
        earlier = self._results.get(job.instance, job.peer.name, job.seed)
        return job.peer.name in self._again or not (earlier and earlier.stands_for(job.limit))

    def _rehearse(self, job: Job) -> None:
        # One effort rehearses for all: "gaus@0.1" for "gaus@2".
        if (key := (job.instance.suite, job.peer.name.rstrip("0123456789."))) in self._rehearsed:
            return
        self._rehearsed.add(key)
        # An interpreted rehearsal would leave it to each run to load Numba.
        JitKernel.steps_taken = math.inf
        options = job.instance.options
        options = replace(options, max_latency=options.max_latency and 40, ii=options.ii and 8)
        # The first may spend all of its time on loading code.
        for size in (160, 12):
            problem = _rehearsal(size, job.instance.load().pipelined)
            _outcome(job.peer, Attempt(problem, options, 0.15))

    def _record(self, run: Result, left: int) -> None:
        self._results.add(run)
        found = run.trace[-1].cost if run.trace else "none"
        name = f"{run.suite} {run.instance} {run.peer} seed {run.seed}"
        print(f"[{left} left] {name}: {found}, {run.seconds:.2f} s, {run.status}", file=sys.stderr)


class _Child:
    def __init__(self, job: Job, memory: float) -> None:
        self.job, self._memory = job, memory
        self._trace: list[Improvement] = []
        self.pipe, sender = multiprocessing.Pipe(duplex=False)
        context = multiprocessing.get_context("fork")
        self._process = context.Process(target=_compete, args=(job, memory, sender), daemon=True)
        self._process.start()
        self._began = time.monotonic()
        sender.close()

    def poll(self) -> Result | None:
        """The result, once the run has ended or had to be ended."""
        if (ending := self._read() or self._overrun()) is None:
            return None
        self.stop()
        (status, seconds), (instance, peer, seed, limit, _) = ending, self.job
        names = instance.suite, instance.name, len(instance.load()), peer.name
        return Result(*names, seed, limit, seconds, status, self._trace)

    def stop(self) -> None:
        self._process.kill()
        self._process.join()
        self.pipe.close()

    def _read(self) -> tuple[str, float] | None:
        try:
            while self.pipe.poll():
                if not isinstance(message := self.pipe.recv(), Improvement):
                    return message
                self._trace.append(message)
                if message.cost <= self.job.bound:
                    return AT_BOUND, message.seconds
        except EOFError:
            self._process.join()
            return f"failed: exit status {self._process.exitcode}", time.monotonic() - self._began
        return None

    def _overrun(self) -> tuple[str, float] | None:
        seconds = time.monotonic() - self._began
        # A solver that stops at its limit still needs a moment to hand in its result.
        if self.job.limit is not None and seconds > 1.05 * self.job.limit + 0.1:
            return OUT_OF_TIME, seconds
        with suppress(OSError):  # there is no cap where there is no /proc
            pages = int(Path(f"/proc/{self._process.pid}/statm").read_text().split()[1])
            if pages * mmap.PAGESIZE > self._memory:
                return OUT_OF_MEMORY, seconds
        return None


def _compete(job: Job, memory: float, pipe: Connection) -> None:
    attempt = Attempt(
        job.instance.load(),
        replace(job.instance.options, seed=job.seed),
        math.inf if job.limit is None else job.limit,
        cores=job.peer.cores,
        memory=memory,
        listener=pipe.send,
    )
    pipe.send((_outcome(job.peer, attempt), attempt.elapsed()))


def _outcome(peer: Peer, attempt: Attempt) -> str:
    try:
        return FINISHED if peer.run(attempt) else OUT_OF_TIME
    except (TooLargeError, ProblemError):
        return TOO_LARGE
    except MemoryError:
        return OUT_OF_MEMORY
    except Exception as error:  # an illegal schedule too: one peer's failure does not end the race
        return f"failed: {error!r}"


def _rehearsal(size: int, pipelined: bool) -> Problem:
    builder, random = ProblemBuilder(pipelined=pipelined), np.random.default_rng(0)
    unit = builder.add_resource("unit", limit=size // 6 if pipelined else None)
    for op in range(size):
        builder.add_operation(resources=[unit])
        for source in random.permutation(op)[:2].tolist():
            builder.add_dependence(source, op)
    return builder.build()
