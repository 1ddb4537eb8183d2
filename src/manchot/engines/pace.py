"""How a job is best played, from a model of its cost. No clock is read, so that seeds reproduce."""

import sys
from functools import cached_property
from math import inf, sqrt, ulp

import numpy as np

from manchot.bandits.bandit import Bandit, Problem
from manchot.bandits.laws import Bernoulli, Beta, Categorical, Law
from manchot.engines.leap.handover import Outlook
from manchot.engines.leap.leaper import MANY_ARMS, why_no_leap, why_no_stride
from manchot.engines.monotonicity import find_violation
from manchot.engines.player import Player
from manchot.errors import BadValueError, unknown
from manchot.numerics.lanes import WIDTH
from manchot.policies.contract import overrides
from manchot.policies.scores import Bound

ENGINES = ("auto", "step", "leap")
_TASK_NANOSECONDS = 4e6
_SHORT_HORIZON = 20_000  # Up to here, plain stepping needs no help.


class Pace:
    """The shape of a job's blocks and tasks, the round from which it leaps, and how long it will take."""

    def __init__(self, player: Player, problem: Problem, horizon: int, engine: str, is_late: bool) -> None:
        if engine not in ENGINES:
            raise unknown("engine", engine, ENGINES)
        self._player, self._arms, self._horizon = player, len(problem), horizon
        is_long = horizon > _SHORT_HORIZON or engine == "leap"
        if is_long or issubclass(player.score_type or float, Bound):
            _verify_monotone_claim(player, problem, engine)
        self.strides = horizon > _SHORT_HORIZON and not why_no_stride(player, problem, is_late)
        """Whether a run on its own can know its next choices ahead, and so step faster."""
        self.handover = horizon
        """The rounds that are stepped before leaping starts."""
        self.reason = "the step engine plays every round"
        """Why the job is no faster."""
        self._outlook: Outlook | None = None
        if obstacle := why_no_leap(player, problem, is_late):
            if engine == "leap":
                raise BadValueError(
                    f"{player.name} cannot leap here: {obstacle}. Use the engine auto or step."
                )
            self.reason = f"it cannot leap, since {obstacle}"
        elif engine == "leap" or (engine == "auto" and horizon > _SHORT_HORIZON):
            with player.blamed():
                self._outlook = Outlook(player, problem)
                self.handover = (
                    0 if engine == "leap" else self._outlook.handover(horizon, self._machine_cost(WIDTH))
                )
            self.reason = self._outlook.hindrance
        reads_history = player.is_stateful and player.policy.reads_history
        self._history = _distinct_rewards(problem, horizon) if reads_history else 0
        if self._history > 10 * self._arms:
            self.reason = "each of its rounds goes over all its past rewards"
        if isinstance(problem, Bandit):
            _require_precise_sums(problem, self.handover)

    @property
    def engine(self) -> str:
        """What results call the engine."""
        return "step" if self.handover >= self._horizon else "leap" if self.handover == 0 else "step+leap"

    def lanes(self, runs: int) -> int:
        """How many of these runs to step in lockstep. The results do not depend on it."""
        alone = min(runs, WIDTH) * self._pull_cost(1) < WIDTH * self._pull_cost(WIDTH)
        if alone or self._arms > 1024 or self.handover == 0:
            return 1
        return 2 * WIDTH if runs > WIDTH and self._arms <= 16 else WIDTH

    @cached_property
    def task_runs(self) -> int:
        """The runs in each task. It does not depend on their total, so more runs extend the same tasks."""
        runs = self.lanes(WIDTH if self._horizon > 10**5 else 2 * WIDTH)
        while self.seconds(runs) * 1e9 < _TASK_NANOSECONDS:
            runs *= 2
        return runs

    def seconds(self, runs: int) -> float:
        """A rough time for these runs on one core."""
        stepping = 50 + 10 * self._arms + self.handover * self._pull_cost(self.lanes(runs))
        return runs * (stepping + self._leaping_cost) * 1e-9

    def stepped_share(self, runs: int) -> float:
        """The share of that time that is spent stepping."""
        return 1 - runs * self._leaping_cost * 1e-9 / self.seconds(runs) if self.handover else 0

    @cached_property
    def _leaping_cost(self) -> float:
        if self._outlook is None or self.handover == self._horizon:
            return 0
        return self._outlook.nanoseconds(self.handover, self._horizon)

    def _pull_cost(self, lanes: int) -> float:
        """In nanoseconds."""
        self._player.compile()  # Only then is it known whether the policy compiles.
        return self._machine_cost(lanes) if self._player.compiled else 10_000 * self._arms

    def _machine_cost(self, lanes: int) -> float:
        kind = self._player.score_type
        if "chances_of_best" in self._player.formula.names:  # An integral for each arm.
            return 1500 * self._arms
        if kind is None:
            return 20 * self._arms + 10 * self._history + (50 if lanes == 1 else 5)
        per_arm = (
            4 if issubclass(kind, Law) else 2 if issubclass(kind, Bound) else 0.25 if kind is float else 1
        )
        if lanes > 1:
            return per_arm * self._arms + 2.5
        shortlists = (
            self.strides and self._arms >= MANY_ARMS and not overrides(self._player.policy, "explore")
        )
        return (
            per_arm * (min(self._arms, 100 + self._arms / 25) if shortlists else self._arms)
            + 50
            + 40 * per_arm
        )


def _verify_monotone_claim(player: Player, problem: Problem, engine: str) -> None:
    """Set `player.is_monotone` for a user's policy. One whose claim is false is stepped."""
    is_used = player.score_type in (float, Beta) or issubclass(player.score_type or float, Bound)
    if player.is_built_in or not (player.claims_monotone and is_used):
        return
    violation = find_violation(player, problem)
    player.is_monotone = violation is None
    if violation:
        message = f"{player.name} declares monotone = True, but {violation}."
        if engine == "leap":
            raise BadValueError(f"{message} Use the engine auto or step.")
        print(f"{message} Every round is played.", file=sys.stderr)


def _distinct_rewards(problem: Problem, horizon: int) -> float:
    """Roughly how many a run has seen halfway."""
    by_arm = (
        len(law.values) if isinstance(law, Categorical) else 2 if isinstance(law, Bernoulli) else inf
        for law in problem.laws
    )
    return min(max(by_arm) * len(problem), horizon / 2)


def _require_precise_sums(bandit: Bandit, stepped_rounds: int) -> None:
    """A stepped total rounds each reward to its last digit, which biases the mean unless noise hides it."""
    tolerance = bandit.gaps.min(where=bandit.gaps > 0, initial=inf) / 10
    for arm in np.flatnonzero(np.spacing(abs(bandit.means) * stepped_rounds) > tolerance):
        law = bandit.laws[arm]
        if law.support != (0, 1) and ulp(law.mean * stepped_rounds) > sqrt(law.variance):
            raise BadValueError(
                f"Sums of so many rewards near {law.mean:g} would round away the gaps between the arms. "
                "Take the same number off every reward, to centre them on 0."
            )
