"""A progress bar for long runs, on a terminal only."""

import sys
import time
from typing import Any

QUIET_SECONDS = 1.0


class TerminalProgress:
    """While entered, shows what `callback` hears. The bar comes late, and leaves no trace."""

    def __init__(self) -> None:
        self.callback = self._report if sys.stderr.isatty() else None
        self._show_from = time.monotonic() + QUIET_SECONDS
        self._bar: Any = None

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.stop()
            self._bar = None

    def _report(self, stage: str, done: float) -> None:
        if time.monotonic() < self._show_from:
            return
        if self._bar is None:
            from rich import console, progress

            self._bar = progress.Progress(
                progress.TextColumn("{task.description}", markup=False),
                progress.BarColumn(),
                progress.TaskProgressColumn(),
                console=console.Console(stderr=True),
                transient=True,
                redirect_stdout=False,
            )
            self._bar.add_task(stage, total=1.0)
            self._bar.start()
        self._bar.update(self._bar.task_ids[0], description=stage, completed=done)
