"""A progress bar on standard error, which appears only once a job has lasted long enough to need it."""

import sys
from collections.abc import Sequence
from threading import Lock
from time import monotonic
from typing import Any, Self

lazy from rich.console import Console
lazy from rich.progress import Progress as Bar

_PATIENCE_SECONDS = 0.5


class Progress:
    """Any thread may `advance` it; the thread that waits `show`s it."""

    def __init__(self, costs: Sequence[float], runs: int, visible: bool | None) -> None:
        """`costs` weighs the jobs. By default the bar is visible in a terminal or a notebook."""
        whole = sum(costs)
        self._shares = [cost / whole / runs for cost in costs]
        self._visible = (sys.stderr.isatty() or "ipykernel" in sys.modules) if visible is None else visible
        self._done: Any = 0.0
        self._lock, self._due = Lock(), monotonic() + _PATIENCE_SECONDS
        self._bar: Any = None

    def advance(self, job: int, runs: float) -> None:
        with self._lock:
            self._done += self._shares[job] * runs

    def show(self) -> None:
        if not self._visible or monotonic() < self._due:
            return
        if self._bar is None:
            self._bar = Bar(console=Console(stderr=True), transient=True, auto_refresh=False)
            self._task = self._bar.add_task("Simulating", total=1.0, completed=self._done)
            self._bar.start()
        self._bar.update(self._task, completed=self._done, refresh=True)
        self._due = monotonic() + 0.1

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        if self._bar is not None:
            self._bar.stop()
