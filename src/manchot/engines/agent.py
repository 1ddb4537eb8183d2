"""A policy in a loop of the user's own. It runs the simulator's stages on a block of one run."""

import json
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from math import inf
from typing import Any

import numpy as np

from manchot.bandits.bandit import Problem, arm_names
from manchot.bandits.laws import LARGEST_REWARD
from manchot.bandits.rewards import Range, Rewards, as_rewards, rewards_of
from manchot.engines.agent_state import restore, state_of
from manchot.engines.player import Player
from manchot.engines.step.block import Block
from manchot.engines.step.picking import PolicyFailedError, score_all
from manchot.errors import BadValueError, require_count, unknown
from manchot.files.limits import parse_json
from manchot.numerics.jit import call, inline, kernel
from manchot.numerics.streams import resolve_seed, root_key
from manchot.policies.catalog import as_policy, built_in
from manchot.policies.contract import Policy
from manchot.policies.fixed import on_arms

_FORMAT = 1


class Agent:
    """Chooses arms and learns from rewards. Under one seed it plays as run `run` of `simulate` does.

    Args:
        policy: any policy, a user's own included.
        arms: their names, their number, or a bandit.
        seed: with none, a fresh one is drawn and kept in `seed`.
        rewards: a range or a family. By default [0, 1], or the bandit's own.
        horizon: for policies that need to know it.
        compiled: False runs the policy as plain Python, for a debugger.
    """

    def __init__(
        self,
        policy: Policy,
        arms: Any,
        seed: int | None = None,
        *,
        rewards: Any = None,
        horizon: int | None = None,
        run: int = 0,
        compiled: bool = True,
    ) -> None:
        if isinstance(arms, Problem):
            rewards, arms = rewards_of(arms.laws, rewards), arms.names
        given = list(arms) if isinstance(arms, Iterable) and not isinstance(arms, str) else arm_names(arms)
        self.policy, self.seed = as_policy(policy), resolve_seed(seed)
        self.run = require_count("run", run, 0, 10**8)
        self.rewards = Range(0, 1) if rewards is None else as_rewards(rewards)
        self.horizon = None if horizon is None else require_count("horizon", horizon, 1, 10**15)
        self.t = 0
        """The rewards learnt."""
        self._tick, self._compiled = 0, compiled
        self._low, self._high = max(self.rewards.low, -LARGEST_REWARD), min(self.rewards.high, LARGEST_REWARD)
        self._build(tuple(given))

    def _build(self, arms: tuple[Any, ...]) -> None:
        names = arm_names(arms)
        player = Player(on_arms(self.policy, names), self.rewards, len(names), self.horizon, self._compiled)
        self.arms, self._player, self._block = arms, player, player.block(1)
        player.restart(self._block, root_key(self.seed), self.run)
        self._places = {name: place for place, name in enumerate(names)}
        self._address, self._reward = self._block.address, self._block.reward.data
        self._choose, self._learn = kernel(_choose).entry, kernel(_learn).entry
        self._chosen_at = -1

    def choose(self) -> Any:
        """The arm to pull next. Choosing again before `update` makes a fresh draw from the same records."""
        try:
            place = self._choose(self._address, self.t, self._tick)
        except Exception:
            with self._player.blamed(self._block):
                raise
        self._tick, self._chosen_at = self._tick + 1, self.t
        return self.arms[place]

    def update(self, arm: Any, reward: float) -> None:
        """Learn that `arm` paid `reward`. A bad arm or reward is refused before anything changes."""
        place = self._places.get(arm if type(arm) is str else str(arm))
        if place is None:
            raise unknown("arm", arm, self._places)
        if type(reward) is not float or not self._low <= reward <= self._high:
            reward = self._checked(reward)
        self._reward[0] = reward  # type: ignore[call-overload]
        try:
            self._learn(self._address, self.t, place, self._chosen_at == self.t)
        except Exception:
            with self._player.blamed(self._block):
                raise
        self.t += 1

    def _checked(self, reward: Any) -> float:
        if type(reward) is int and self._low <= reward <= self._high:
            return float(reward)
        try:
            return self.rewards.check(bool(reward) if isinstance(reward, np.bool_) else reward)
        except BadValueError as error:
            raise BadValueError(
                f"{error} This agent's rewards are {self.rewards}; rewards= sets that."
            ) from None

    def scores(self) -> dict[Any, float]:
        """Each arm's index: infinite until its first sweeps are done, and the next draw if it is a law.

        For a policy that gives its own `chances`, these are the chances.
        """
        block = self._block
        if self._player.is_stateful:
            raise BadValueError(f"{self._player.name} keeps its own state, and has no index to show.")
        unswept = block.plays[: block.arms] < self._player.policy.sweeps
        block.cell[0], self._chosen_at = -1, -1  # No bar, so that every bound is worked out.
        with self._player.blamed(block), suppress(*[PolicyFailedError] * bool(unswept.any())):
            kernel(_score)(self._address, max(self.t, 1) if unswept.any() else self.t, self._tick)
        return dict(zip(self.arms, np.where(unswept, inf, block.scores[: block.arms]).tolist(), strict=True))

    @property
    def pulls(self) -> dict[Any, int]:
        """How many rewards each arm has given."""
        return dict(zip(self.arms, map(int, self._block.plays), strict=False))

    def add_arm(self, arm: Any) -> None:
        """Add an arm with an empty record."""
        if self._player.is_stateful:
            raise BadValueError(f"{self._player.name} keeps its own state, which cannot take a new arm.")
        state = state_of(self._player, self._block)
        self._build((*self.arms, arm))
        restore(self._player, self._block, state, len(self.arms) - 1)

    def to_json(self) -> str:
        """The whole state. `Agent.from_json` gives an agent that goes on exactly as this one would."""
        told = {key: value for key, value in asdict(self.rewards).items() if value not in (inf, -inf)}
        arms = [arm.item() if isinstance(arm, np.number) else arm for arm in self.arms]
        arms = [arm if isinstance(arm, str | int | float) else str(arm) for arm in arms]
        settings = {"policy": self.policy.spec, "arms": arms, "rewards": told, "horizon": self.horizon}
        place = {"seed": self.seed, "run": self.run, "t": self.t, "tick": self._tick}
        head = {"format": _FORMAT, "built_in": type(self.policy) in built_in().values()}
        try:
            return json.dumps(head | settings | place | state_of(self._player, self._block), allow_nan=False)
        except (TypeError, ValueError) as error:
            raise BadValueError(
                f"The state of {self._player.name} cannot be written as JSON: {error}."
            ) from None

    @classmethod
    def from_json(cls, text: str, policy: Policy | None = None, *, compiled: bool = True) -> Agent:
        """The agent that `to_json` saved. A policy of your own must be given again: JSON never loads code."""
        try:
            saved = parse_json(text, "The agent's JSON")
            if saved["format"] != _FORMAT:
                raise BadValueError(
                    f"This agent has format {saved['format']!r}, which needs a newer manchot."
                )
            if policy is None and not saved["built_in"]:
                raise BadValueError(
                    f"This agent plays {saved['policy']}, which is not built in: give policy=."
                )
            policy = as_policy(saved["policy"] if policy is None else policy)
            if policy.spec != saved["policy"]:
                raise BadValueError(f"This agent plays {saved['policy']}, not {policy.spec}.")
            settings = {
                "rewards": Rewards(**saved["rewards"]),
                "horizon": saved["horizon"],
                "run": saved["run"],
            }
            agent = cls(policy, saved["arms"], saved["seed"], compiled=compiled, **settings)
            agent.t, agent._tick = (require_count(key, saved[key], 0, 2**62) for key in ("t", "tick"))
            restore(agent._player, agent._block, saved, len(agent.arms))
        except BadValueError:
            raise
        except (AttributeError, KeyError, OverflowError, TypeError, ValueError) as error:
            raise BadValueError(f"This is not a saved agent, or it is damaged ({error!r}).") from None
        return agent

    def __reduce__(self) -> tuple[Any, ...]:
        """Copies and pickles go through JSON, since a block holds addresses."""
        return partial(self.from_json, compiled=self._compiled), (self.to_json(), self.policy)

    def __repr__(self) -> str:
        return f"<Agent playing {self.policy.spec} on {len(self.arms)} arms, after {self.t} rounds>"


@inline
def _fewest_in_sweep(block: Block) -> float:
    """The fewest plays of any arm, or infinity once the first sweeps are done.

    The user may have updated any arms, or added one, so this goes by the records and not by t.
    """
    fewest = inf
    if block.sweep_rounds:
        for cell in range(block.arms):
            fewest = min(fewest, block.plays[cell])
    return fewest if fewest * block.arms < block.sweep_rounds else inf


def _choose(block: Block, t: int, tick: int) -> int:
    fewest = _fewest_in_sweep(block)
    if fewest < inf:
        while block.plays[block.order[tick % block.arms]] > fewest:
            tick += 1
        return block.order[tick % block.arms]
    if call(block.choose, block, t, tick):
        raise PolicyFailedError
    return block.cell[0]


def _learn(block: Block, t: int, arm: int, just_chosen: int) -> int:
    if block.credit and not block.update:  # `credit` may ask what chance this arm had.
        if _fewest_in_sweep(block) < inf:
            block.scores[arm] = block.best[0] = block.weight[0] = 1.0
            block.epsilon[0] = 0.0
        elif not just_chosen:
            call(block.choose, block, t, t)
    block.cell[0], block.pull[0] = arm, block.plays[arm]
    return call(block.learn, block, t)


def _score(block: Block, t: int, tick: int) -> int:
    score_all(block, t, tick)
    return 0
