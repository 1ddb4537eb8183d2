"""Users' copies of built-in policies, which are compiled with checks, against the originals."""

from dataclasses import dataclass
from functools import partial
from math import log, sqrt

import manchot as mc
from benchmarks.timing import TEN_ARMS, Ratio, best_seconds, ratio_table

HORIZON = 10_000
RUN_COUNT = 256


@dataclass(frozen=True)
class OwnUCB(mc.IndexPolicy):
    alpha: float = 3.0

    def index(self, arm, game):
        return arm.mean + game.width * sqrt(self.alpha * log(game.t) / (2 * arm.pulls))


class OwnMOSS(mc.IndexPolicy):
    def index(self, arm, game):
        shortfall = max(log(game.horizon / game.arms) - log(arm.pulls), 0.0)
        return arm.mean + game.width * sqrt(shortfall / arm.pulls)


class OwnThompson(mc.IndexPolicy):
    sweeps = 0

    def index(self, arm, game):
        return mc.Beta(1 + arm.total, 1 + arm.seen - arm.total)


class OwnGradient(mc.Gradient):
    """A subclass has its base's code compiled with the checks."""


def compare_policies(case, policy, built_in, at_most=None):
    simulate = partial(mc.simulate, mc.Bandit.bernoulli(TEN_ARMS), horizon=HORIZON, runs=RUN_COUNT)
    works = (partial(simulate, each, seed=0, threads=1, progress=False) for each in (policy, built_in))
    own_time, built_in_time = (
        seconds * 1e9 / (HORIZON * RUN_COUNT) for seconds in best_seconds(*works, repeats=15)
    )
    return Ratio(case, own_time, f"built-in {built_in.name()}", built_in_time, at_most=at_most)


def tables():
    ratios = [
        compare_policies("a copy of UCB", OwnUCB(), mc.UCB(), at_most=1.1),
        compare_policies("a copy of Thompson", OwnThompson(), mc.Thompson(), at_most=1.1),
        compare_policies("a copy of MOSS, with a logarithm for each arm", OwnMOSS(), mc.MOSS()),
        compare_policies("the gradient policy, with bounds checks", OwnGradient(), mc.Gradient()),
    ]
    yield ratio_table("A user's policy: ten arms, T = 10^4, one core", "ns a pull", ratios)
