"""Jobs cut into tasks, whose tallies are added in a fixed order, wherever and whenever they were played."""

from collections import deque
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from manchot.engines.runner import Runner, Tally
from manchot.numerics.hashing import digest
from manchot.simulation.crews import Crew
from manchot.simulation.own_code import fingerprint
from manchot.simulation.progress import Progress
from manchot.simulation.shelf import Shelf

_BY_RUN = ("pulls", "final_regret", "final_gain")


class Pile:
    """The tally of one job's runs, as it grows.

    The shelf gets the sum of its whole tasks, which later tasks extend to the same bits, and apart from
    it the short task at the end, which more runs would replace.
    """

    total: Tally

    def __init__(self, runner: Runner, runs: int, shelf: Shelf | None) -> None:
        self.runner, self._runs, self._shelf = runner, runs, shelf
        self.task_runs = runner.pace.task_runs
        self._whole = runs - runs % self.task_runs
        self._added = 0
        self._early: dict[int, Tally] = {}
        self._by_run: dict[str, np.ndarray] = {}
        if shelf is not None:
            self._resume(shelf)
        self.missing = range(self._added, self._whole if self._has_short_task() else runs)
        """The runs that the shelf did not have."""

    def bundles(self, seconds: float) -> Iterator[list[range]]:
        """The missing tasks, in lists that take about this long."""
        runs, size = self.missing, self.task_runs
        tasks = (runs[first : first + size] for first in range(0, len(runs), size))
        count = max(int(seconds / self.runner.pace.seconds(size)), 1)
        while bundle := list(islice(tasks, count)):
            yield bundle

    def add(self, first_run: int, part: Tally) -> None:
        """Take a finished task."""
        self._early[first_run] = part
        if self._shelf is not None and first_run == self._whole:
            self._shelf.put(self._short_key, part)
        self._add_in_order(shelve=True)

    def awaits(self, run: int) -> bool:
        """Whether this run is not in the total yet."""
        return run >= self._added

    def _has_short_task(self) -> bool:
        return self._whole in self._early or self._added == self._runs

    def _resume(self, shelf: Shelf) -> None:
        identity, player = self.runner.identity, self.runner.player
        player.compile()
        if not player.compiled:
            identity = digest(identity, fingerprint(self.runner.job.policy))
        self._key = identity
        self._short_key = f"{identity}-{self._whole}-{self._runs}"
        kept = shelf.get(self._key)
        if kept is not None and len(kept.pulls) > self._whole:  # A sum cannot be cut short.
            self._key = f"{identity}-{self._whole}"
            kept = shelf.get(self._key)
        for first_run, part in ((0, kept), (self._whole, shelf.get(self._short_key))):
            if part is not None:
                self._early[first_run] = part
        self._add_in_order(shelve=False)

    def _add_in_order(self, shelve: bool) -> None:
        while (part := self._early.pop(self._added, None)) is not None:
            self.total = self._extended(part)
            self._added = len(self.total.pulls)
            if shelve and self._shelf is not None and self._added <= self._whole:
                self._shelf.put(self._key, self.total)

    def _extended(self, part: Tally) -> Tally:
        """A new total. The last one stays valid, for the shelf to write even after Ctrl-C."""
        end, fields = self._added + len(part.pulls), dict(vars(part))
        for name, values in vars(part).items():
            if name in _BY_RUN:
                if not self._added:
                    self._by_run[name] = np.empty((self._runs, *values.shape[1:]), values.dtype)
                self._by_run[name][self._added : end] = values
                fields[name] = self._by_run[name][:end]
            elif self._added and name == "single_runs":
                fields[name] = np.concatenate([self.total.single_runs, values])
            elif self._added:
                fields[name] = getattr(self.total, name) + values
        return Tally(**fields)


def play_all(piles: Sequence[Pile], crew: Crew, progress: Progress, shelf: Shelf | None) -> None:
    """Fill the piles. The tasks of all jobs form one queue, so no core waits for the end of a job."""
    out: list[deque[int]] = [deque() for _ in piles]  # The first run of each bundle that is not added yet.
    held = 0

    def gather(most: int) -> None:
        nonlocal held
        while True:
            if ready := crew.finished(wait=held > most):
                job, tasks, tallies = ready
                for task, tally in zip(tasks, tallies, strict=True):
                    piles[job].add(task.start, tally)
                while out[job] and not piles[job].awaits(out[job][0]):
                    out[job].popleft()
                    held -= 1
            progress.show()
            if shelf is not None:
                shelf.write_if_due()
            if not held or (not ready and held <= most):
                return

    for job, pile in enumerate(piles):
        for tasks in pile.bundles(crew.bundle_seconds):
            crew.start(job, tasks)
            out[job].append(tasks[0].start)
            held += 1
            gather(crew.room - 1)
    gather(0)
