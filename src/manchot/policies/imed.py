from dataclasses import dataclass

from manchot.bandits.rewards import Rewards
from manchot.numerics.divergences import bernoulli_kl, exponential_kl, gaussian_kl, poisson_kl
from manchot.numerics.floats import log
from manchot.policies.contract import Arm, Game, IndexPolicy, Policy
from manchot.policies.fitting import share


@dataclass(frozen=True)
class IMED(IndexPolicy):
    """Pull the arm with the least evidence against its being the best.

    Rule: index = -(n kl(m, best m) + ln n)
    Rewards: bounded, Gaussian with known sd, Poisson, exponential
    Guarantee: asymptotically optimal on 0/1 rewards. On other bounded rewards the paper uses the whole
        empirical law, and this version only its mean.
    Source: Honda and Takemura (2015).
    """

    has_sublinear_regret = True

    def divergence(self, mean: float, game: Game) -> float:
        return bernoulli_kl(share(mean, game), share(game.best_mean, game))

    def index(self, arm: Arm, game: Game) -> float:
        return -(arm.pulls * self.divergence(arm.mean, game) + log(arm.pulls))

    def fit(self, rewards: Rewards, arms: int, horizon: int | None) -> Policy:
        return self.variant(rewards, gaussian=_Gaussian, poisson=_Poisson, exponential=_Exponential)


class _Gaussian(IMED):
    def divergence(self, mean: float, game: Game) -> float:
        return gaussian_kl(mean, game.best_mean, game.width / 2)


class _Poisson(IMED):
    def divergence(self, mean: float, game: Game) -> float:
        return poisson_kl(mean, game.best_mean)


class _Exponential(IMED):
    def divergence(self, mean: float, game: Game) -> float:
        return exponential_kl(mean, game.best_mean) if mean > 0 else 0.0  # 0 until an outcome is known.
