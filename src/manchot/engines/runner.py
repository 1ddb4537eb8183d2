"""Some runs of one policy on one problem: the unit of work that a thread or a cluster is given."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from time import perf_counter

import numpy as np

from manchot.bandits.bandit import Problem
from manchot.bandits.rewards import Rewards
from manchot.engines.leap.leaper import Leaper
from manchot.engines.leap.loop import leap
from manchot.engines.pace import Pace
from manchot.engines.player import Player
from manchot.engines.step.block import Block
from manchot.engines.step.rounds import KEPT_RUNS, Curves, payouts_for, step
from manchot.numerics.hashing import digest, hash_package_source
from manchot.numerics.jit import kernel
from manchot.numerics.streams import root_key
from manchot.numerics.structs import Floats, Ints
from manchot.policies.contract import Policy
from manchot.policies.fixed import on_arms

_SLICE_SECONDS = 0.05
_MOST_CELLS_PER_CALL = 2**23

Advance = Callable[[int, int, int], int]


@dataclass(frozen=True)
class Job:
    """Everything that decides the bits of a policy's runs."""

    problem: Problem
    policy: Policy
    rewards: Rewards
    horizon: int
    seed: int
    engine: str = "auto"
    delay: int = 0
    batch: int = 1
    compiled: bool = True


@dataclass
class Tally:
    """What some consecutive runs leave: final values for each, and sums over them at each checkpoint."""

    pulls: Ints
    final_regret: Floats
    final_gain: Floats
    regret: Floats
    regret_squares: Floats
    best_pulls: Floats
    arm_pulls: Floats
    """By checkpoint, then arm. It has no columns if there are many arms."""
    single_runs: Floats
    """The regret curves of those among the first few runs."""


class Runner:
    """Checks a job at once, and then plays any range of its runs, from any thread."""

    def __init__(self, job: Job) -> None:
        self.job = job
        policy = on_arms(job.policy, job.problem.names)
        self.player = Player(policy, job.rewards, len(job.problem), job.horizon, job.compiled)
        self.pace = Pace(
            self.player, job.problem, job.horizon, job.engine, is_late=job.delay > 0 or job.batch > 1
        )
        self._compiled_for: set[int] = set()

    @property
    def identity(self) -> str:
        """A hash of the settings, the policy's code and ours. It misses what only plain Python can reach."""
        job, policy = self.job, self.player.policy
        settings = job.problem.describe(), job.rewards, job.horizon, job.seed, job.delay, job.batch
        start = np.asarray(getattr(self.player, "first_state", 0)).tolist()
        rules = self.player.formula.identity, policy.sweeps, policy.memory, start, job.compiled
        return digest(settings, rules, self.pace.handover, hash_package_source())

    def compile(self, runs: int) -> None:
        """Compile, or load, all that `play` will need for this many runs."""
        self.player.compile()
        if (lanes := self.pace.lanes(runs)) not in self._compiled_for:
            self._compiled_for.add(lanes)
            seats = Seats(self, lanes, min(self.job.delay, 1), min(self.job.batch, 2))
            seats.to_step(0, 1)
            if seats.leaper:
                kernel(leap).load()

    def block_bytes(self, runs: int) -> int:
        """The memory that one task works in."""
        history = max(
            min(self.player.policy.memory.window, self.job.horizon), self.job.delay + self.job.batch
        )
        state = getattr(getattr(self.player, "first_state", None), "nbytes", 0)
        return self.pace.lanes(runs) * (200 * self.player.arms + 16 * history + state)

    def lanes(self, runs: int) -> int:
        return self.pace.lanes(runs)

    def seats(self, lanes: int) -> Seats:
        """Memory to play in, which one thread may use for task after task."""
        return Seats(self, lanes, self.job.delay, self.job.batch)

    def play(
        self,
        first_run: int,
        runs: int,
        pulse: Callable[[float], None] = lambda done: None,
        seats: Seats | None = None,
    ) -> Tally:
        """Play these runs. `pulse` is told often how many runs' worth more is done, and may raise to stop."""
        job, share = self.job, self.pace.stepped_share(runs)
        seats = seats or self.seats(self.pace.lanes(runs))
        curves, lanes, leaper = seats.curves, seats.block.lanes, seats.leaper
        curves.clear()
        pulls, regret, gain = np.empty((runs, len(job.problem)), np.int64), np.empty(runs), np.empty(runs)
        stepping, leaping = _Slicer(pulse, seats.block.cells), _Slicer(pulse, len(job.problem))

        def keep(block: Block) -> None:
            kept = slice(curves.first_run - first_run, curves.first_run - first_run + curves.runs)
            pulls[kept] = block.plays[: block.cells].reshape(block.arms, block.lanes).T[: curves.runs]
            regret[kept], gain[kept] = block.regret[: curves.runs], block.gain[: curves.runs]

        with self.player.blamed(seats.block, *(leaper.blocks if leaper else ())):
            for first in range(first_run, first_run + runs, lanes):
                count = min(lanes, first_run + runs - first)
                stepping.run(seats.to_step(first, count), 0, self.pace.handover, count * share)
                if leaper is None or self.pace.handover == job.horizon:
                    keep(seats.block)
                    continue
                for lane in range(count):
                    leaping.run(
                        seats.to_leap(leaper, first, lane), self.pace.handover, job.horizon, 1 - share
                    )
                    keep(leaper.run.block)
        singles = curves.single_runs[min(first_run, KEPT_RUNS) : first_run + runs].copy()
        sums = curves.regret, curves.regret_squares, curves.best_pulls, curves.pulls
        return Tally(pulls, regret, gain, *sums, singles)


class Seats:
    """What steps the runs, and what leaps them or helps a run on its own to step."""

    def __init__(self, runner: Runner, lanes: int, delay: int, batch: int) -> None:
        job, self._player, self._root = runner.job, runner.player, root_key(runner.job.seed)
        self.curves = Curves(job.horizon, len(job.problem))
        self._strides = lanes == 1 and runner.pace.strides
        needs_leaper = self._strides or runner.pace.handover < job.horizon
        self.leaper = Leaper(runner.player, job.problem) if needs_leaper else None
        if self.leaper and self._strides:
            self.block = self.leaper.run.block
        else:
            self.block = runner.player.block(lanes, delay, batch)
            self._payouts = payouts_for(self.block, job.problem)

    def to_step(self, first_run: int, runs: int) -> Advance:
        """Seat these runs at their first round."""
        self.curves.first_run, self.curves.runs = first_run, runs
        if self.leaper and self._strides:
            self.leaper.start(self._root, first_run)
            return partial(kernel(leap).entry, self.leaper.run.address, self.curves.address)
        self._player.restart(self.block, self._root, first_run)
        self._payouts.deal(self._root, first_run)
        return partial(kernel(step).entry, self.block.address, self._payouts.address, self.curves.address)

    def to_leap(self, leaper: Leaper, first_run: int, lane: int) -> Advance:
        """Hand one of the stepped runs over."""
        self.curves.first_run, self.curves.runs = first_run + lane, 1
        leaper.start_leaping(self._root, first_run + lane, self.block, lane)
        return partial(kernel(leap).entry, leaper.run.address, self.curves.address)


class _Slicer:
    """Cuts a kernel's work into short calls. Where the cuts fall never changes the result."""

    def __init__(self, pulse: Callable[[float], None], cells: int) -> None:
        # Rounds can turn costly all at once, as when the first sweeps end: hence a ceiling.
        self._pulse, self._most = pulse, max(_MOST_CELLS_PER_CALL // (cells + 16), 1)
        self._budget = min(self._most, 64)

    def run(self, advance: Advance, t: int, stop: int, worth: float) -> None:
        """Call `advance(t, stop, budget)` until `stop`, which is `worth` this many runs of progress."""
        per_round = worth / max(stop - t, 1)
        while t < stop:
            started, before = perf_counter(), t
            t = advance(t, stop, self._budget)
            spent = perf_counter() - started
            if t < stop or spent > _SLICE_SECONDS:
                self._budget = min(int(self._budget * _SLICE_SECONDS / (spent + 1e-9)) + 1, self._most)
            self._pulse((t - before) * per_round)
