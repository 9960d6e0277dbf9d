"""Implements circuits side by side, and keeps each result so that a later run can resume."""

import hashlib
import json
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

from gaus_pass.characterize.device import Device, Implementation
from gaus_pass.solver.budget import Progress
from gaus_pass.support.files import write_file

TOP = "circuit"
K = TypeVar("K")


class Measurer:
    def __init__(self, device: Device, store: Path, jobs: int, progress: Progress | None) -> None:
        self.device, self._store, self._jobs, self._progress = device, store, jobs, progress

    def all(self, stage: str, circuits: Mapping[K, str]) -> dict[K, Implementation]:
        """Each circuit is Verilog whose top module is `TOP`."""
        pool = ThreadPoolExecutor(self._jobs)
        try:
            futures = {
                text: pool.submit(self.one, text) for text in dict.fromkeys(circuits.values())
            }
            for done, future in enumerate(as_completed(futures.values()), 1):
                future.result()
                if self._progress:
                    self._progress(stage, done / len(futures))
        finally:
            pool.shutdown(cancel_futures=True)
        return {key: futures[text].result() for key, text in circuits.items()}

    def one(self, verilog: str) -> Implementation:
        digest = hashlib.sha256(f"{self.device.description}\n{verilog}".encode()).hexdigest()
        stored = self._store / f"{digest[:24]}.json"
        if not stored.exists():
            with TemporaryDirectory(prefix="gaus-characterize-") as folder:
                (path := Path(folder, "circuit.sv")).write_text(verilog)
                found = self.device.implement(path, TOP)
            write_file(str(stored), json.dumps(found._asdict()).encode())
        return Implementation(**json.loads(stored.read_text()))
