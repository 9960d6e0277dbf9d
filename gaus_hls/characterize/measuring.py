"""Implements circuits side by side, and keeps each result so that a later run can resume."""

import hashlib
import json
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

from gaus_pass.characterize.device import Device, Implementation
from gaus_pass.model.errors import GausError
from gaus_pass.solver.budget import Progress
from gaus_pass.support.files import write_file

TOP = "circuit"
K = TypeVar("K")


class Measurer:
    def __init__(self, device: Device, store: Path, jobs: int, progress: Progress | None) -> None:
        self.device, self._store, self._jobs, self._progress = device, store, jobs, progress

    def all(self, stage: str, circuits: Mapping[K, str]) -> dict[K, Implementation]:
        """Each circuit is Verilog whose top module is `TOP`."""
        paths = {text: self._path(text) for text in circuits.values()}
        pool = ThreadPoolExecutor(self._jobs)
        try:
            missing = {
                pool.submit(self._implement, t): p for t, p in paths.items() if not p.exists()
            }
            for done, future in enumerate(as_completed(missing), len(paths) - len(missing) + 1):
                write_file(str(missing[future]), json.dumps(future.result()._asdict()).encode())
                if self._progress:
                    self._progress(stage, done / len(paths))
        finally:
            pool.shutdown(cancel_futures=True)
        return {key: _read(paths[text]) for key, text in circuits.items()}

    def _path(self, verilog: str) -> Path:
        digest = hashlib.sha256(f"{self.device.description}\n{verilog}".encode()).hexdigest()
        return self._store / f"{digest[:24]}.json"

    def _implement(self, verilog: str) -> Implementation:
        with TemporaryDirectory(prefix="gaus-characterize-") as folder:
            (path := Path(folder, "circuit.sv")).write_text(verilog)
            return self.device.implement(path, TOP)


def _read(path: Path) -> Implementation:
    try:
        return Implementation(**json.loads(path.read_text()))
    except (OSError, TypeError, ValueError) as error:
        raise GausError(f"cannot read the stored result '{path}', so delete it: {error}") from None
