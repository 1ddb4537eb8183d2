"""Rejects a policy whose randomness does not come from the simulation's seed."""

import copy
from collections.abc import Iterator
from types import FunctionType
from typing import Any

import numpy as np

from manchot.compiler.random_sources import RANDOM_GENERATORS
from manchot.compiler.snapshot import Snapshot
from manchot.engines.blame import PolicyError
from manchot.engines.step.rng import Stream
from manchot.policies.contract import Arm, Game, Policy, StatefulPolicy, arm_at, overrides
from manchot.policies.formula import Formula

_ROUND_COUNT = 32


def build_unseeded_error(policy: Policy, evidence: str) -> PolicyError:
    """The error for a policy that draws by itself. `evidence` is a verb phrase, such as "uses np.random"."""
    remedy = (
        "Draw from the rng argument of choose, which has NumPy's usual methods, such as rng.binomial(n, p)"
        if hasattr(policy, "choose")
        else "Return a law such as Beta(a, b), or write a StatefulPolicy and draw from its rng"
    )
    return PolicyError(f"{policy.name()} {evidence}, so no seed could repeat its runs. {remedy}.")


def reject_random_sources(policy: Policy, formula: Formula) -> None:
    """Check the code of `formula`, and that of `fit` and `start`, which run once as plain Python."""
    sources = formula.random_sources
    for name in ("fit", "start"):
        method = getattr(type(policy), name, None)
        if isinstance(method, FunctionType) and not method.__module__.startswith("manchot."):
            snapshot = Snapshot(is_checked=False)
            snapshot.copy_function(method, is_method=True)
            sources = sources or sorted(snapshot.random_sources)
    if sources:
        raise build_unseeded_error(policy, f"uses {sources[0]}")


def reject_generators_in_state(policy: Policy, state: Any) -> None:
    """All runs begin from copies of `state`, so they would all make the same draws."""
    copies: dict[int, Any] = {}
    copy.deepcopy(state, copies)  # It visits every object in the state.
    if any(isinstance(each, RANDOM_GENERATORS) for each in copies.values()):
        raise build_unseeded_error(policy, "keeps a random number generator in its state")


def require_repeatable_choices(policy: Policy, game: Game) -> None:
    """Play a few rounds twice. Uncompiled code can reach sources that its bytecode does not show."""
    try:
        policy = copy.deepcopy(policy)
        with np.errstate(all="ignore"):
            first, second = (repr(list(_generate_choices(policy, game))) for _ in range(2))
    except Exception:  # The real runs report the error, if they meet it.
        return
    if first != second:
        raise build_unseeded_error(policy, "makes other choices when the same rounds are played again")


def _generate_choices(policy: Any, game: Game) -> Iterator[Any]:
    """What the policy returns for each of some synthetic rounds."""
    rng = Stream()
    state = policy.start(game) if isinstance(policy, StatefulPolicy) else None
    for t in range(int(min(_ROUND_COUNT, game.horizon))):
        reward = game.low + t % 2 * min(1.0, game.width)
        if isinstance(policy, StatefulPolicy):
            yield (arm := policy.choose(state, game._replace(t=float(t)), rng))
            policy.update(state, int(arm), reward)
        elif not hasattr(policy, "choose"):
            pulls = np.full(game.arms, t + 1.0)
            arms = Arm(pulls, np.linspace(game.low, reward, game.arms), np.zeros(game.arms))
            round_info = game._replace(t=pulls.sum(), best_mean=reward)
            if overrides(policy, "chances"):
                policy.chances(arms, round_info, probabilities := np.zeros(game.arms))
                yield probabilities.tolist()
            else:
                yield policy.index(arm_at(arms, -1), round_info), policy.explore(round_info)
