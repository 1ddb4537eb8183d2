from dataclasses import dataclass
from math import inf, log, sqrt
from typing import Any

import numpy as np

from manchot.bandits.rewards import Rewards
from manchot.errors import BadValueError, require_count, require_number
from manchot.numerics.divergences import bernoulli_kl
from manchot.numerics.structs import Floats
from manchot.policies.contract import Game, Policy, StatefulPolicy
from manchot.policies.fitting import require_horizon
from manchot.policies.scores import KLBound

# The rows of the state. The first K columns hold each arm's record since the restart, on rewards brought to
# [0, 1]. Later ones are the splits: copies of those records as they once stood. Only a split needs an
# owner, so the start of that row is scratch.
OWNER, PULLS, TOTAL, NOTES = range(4)
ARMS, HORIZON, LOW, WIDTH, EPISODE, AGE, USED, LATEST, FIRST_FORCED = _NOTES = range(9)
_MOST_SPLITS = 10**7


@dataclass(frozen=True)
class GLRKLUCB(StatefulPolicy):
    """KL-UCB for means that change: it tests for a change, and starts afresh when it finds one.

    Rule: kl-ucb since the last restart, with a share c sqrt(k K ln T / T) of forced pulls in episode k; all
        arms restart when a split s of one arm's n rewards has
        s kl(m before, m) + (n - s) kl(m after, m) > ln(n^1.5 sqrt(T))
    Rewards: bounded
    Guarantee: regret of order sqrt(K T ln T x changes), if the changes are large and far enough apart. It
        need not be told how many there are. The paper's bound was not seen, so none is drawn.
    Source: Besson, Kaufmann, Maillard and Seznec (2022), and the code that they publish.

    Args:
        c: the scale of forced exploration. With 0 there is none.
        every: an arm is tested after every so many of its pulls.
        stride: the pulls between two of the splits that are tried.
    """

    c: float = 1.0
    every: int = 10
    stride: int = 5

    has_sublinear_regret = True

    def __post_init__(self) -> None:
        require_number("c", self.c, 0)
        require_count("every", self.every, 1, 10**15)
        require_count("stride", self.stride, 1, 10**15)

    @classmethod
    def name(cls) -> str:
        return "glr-kl-ucb" if cls.__module__ == __name__ else super().name()

    def start(self, game: Game) -> Floats:
        state = np.zeros((4, game.arms + int(game.horizon // self.stride) + len(_NOTES)))
        state[NOTES, :USED] = game.arms, game.horizon, game.low, game.width, 1, 0
        state[NOTES, USED] = game.arms
        return state

    def choose(self, state: Floats, game: Game, rng: Any) -> int:
        if game.t == 0:  # So that no arm gains from its place in the list.
            state[NOTES, FIRST_FORCED] = rng.integers(game.arms)
        forced = self.c * sqrt(state[NOTES, EPISODE] * game.arms * log(game.horizon) / game.horizon)
        place = int(game.t) % max(int(game.arms / max(forced, 1e-9)), game.arms)
        if forced > 0 and place < game.arms:
            return (place + int(state[NOTES, FIRST_FORCED])) % game.arms
        state[NOTES, LATEST] = arm = _most_promising(state, game.arms, rng)
        return arm

    def update(self, state: Floats, arm: int, reward: float) -> None:
        notes, used = state[NOTES], int(state[NOTES, USED])
        notes[AGE] += 1
        state[PULLS, arm] += 1
        state[TOTAL, arm] += (reward - notes[LOW]) / notes[WIDTH]
        pulls = int(state[PULLS, arm])
        is_full = used == len(notes)  # Only an agent that plays on past its horizon.
        if is_full or (pulls % self.every == 0 and _has_changed(state, arm)):
            for other in range(int(notes[ARMS])):
                state[PULLS, other] = state[TOTAL, other] = 0.0
            notes[EPISODE], notes[AGE], notes[USED] = notes[EPISODE] + 1, 0.0, notes[ARMS]
        elif pulls % self.stride == 0:
            state[OWNER, used], state[PULLS, used], state[TOTAL, used] = arm, pulls, state[TOTAL, arm]
            notes[USED] += 1

    def fit(self, rewards: Rewards, arms: int, horizon: int | None) -> Policy:
        if (splits := require_horizon(self, horizon, "use discounted-ucb") // self.stride) > _MOST_SPLITS:
            raise BadValueError(
                f"{self.name()} would keep {splits:,.0f} splits, and its limit is {_MOST_SPLITS:,}. "
                "Raise its stride, or use discounted-ucb."
            )
        return self.variant(rewards)


def _most_promising(state: Floats, arms: int, rng: Any) -> int:
    """KL-UCB's choice. The index of the latest one rules out most arms, in a loop that vectorises."""
    pulls, totals, ruled_out = state[PULLS, :arms], state[TOTAL, :arms], state[OWNER, :arms]
    level, best, ties = log(max(state[NOTES, AGE], 1.0)), int(state[NOTES, LATEST]), 1
    top = _bound(pulls[best], totals[best], level).value() if pulls[best] else inf
    for arm in range(arms):
        ruled_out[arm] = (pulls[arm] > 0) & _bound(pulls[arm], totals[arm], level).is_under(min(top, 1.0))
    ruled_out[best] = True
    for arm in range(arms):
        if ruled_out[arm]:
            continue
        index, bound = inf, _bound(pulls[arm], totals[arm], level)
        if pulls[arm] == pulls[best] and totals[arm] == totals[best]:
            index = top
        elif pulls[arm]:
            index = -inf if top == inf or bound.is_under(top) else bound.value()
        ties = 1 if index > top else ties + (1 if index == top else 0)
        if index > top or (index == top and rng.integers(ties) == 0):
            best, top = arm, index
    return best


def _bound(pulls: float, total: float, level: float) -> KLBound:
    per_pull = 1 / max(pulls, 1.0)
    return KLBound(total * per_pull, level * per_pull, 0.0, 1.0)


def _has_changed(state: Floats, arm: int) -> bool:
    """The generalised likelihood ratio test, on this arm's splits."""
    first, last = int(state[NOTES, ARMS]), int(state[NOTES, USED])
    owners, pulls, totals = state[OWNER, first:last], state[PULLS, first:last], state[TOTAL, first:last]
    n, total = state[PULLS, arm], state[TOTAL, arm]
    mean, threshold = total / n, log(n * sqrt(n * state[NOTES, HORIZON]))
    # The ratio is at most the chi-square statistic, which takes no logarithm and nearly always settles it.
    suspects, allowed = 0, threshold * mean * (1 - mean) / n
    for split in range(len(owners)):
        s = pulls[split]
        suspects += (owners[split] == arm) & ((totals[split] - s * mean) ** 2 > allowed * s * (n - s))
    for split in range(len(owners) if suspects else 0):
        s, before = pulls[split], totals[split]
        if owners[split] == arm and (before - s * mean) ** 2 > allowed * s * (n - s):
            after = min((total - before) / (n - s), 1.0)
            if s * bernoulli_kl(before / s, mean) + (n - s) * bernoulli_kl(after, mean) > threshold:
                return True
    return False
