from dataclasses import dataclass, replace
from math import log, sqrt

from manchot.bandits.rewards import Rewards
from manchot.errors import require_number
from manchot.numerics.structs import Floats
from manchot.policies.contract import Arm, Game, IndexPolicy, Policy
from manchot.policies.fitting import share
from manchot.policies.scores import Gumbel


@dataclass(frozen=True)
class EXP3(IndexPolicy):
    """Exponential weights on estimated losses. It assumes nothing of how the rewards come about.

    Rule: chance p proportional to exp(-eta L); the arm played adds (1 - x) / p to its L, x being in [0, 1]
    Rewards: bounded
    Guarantee: regret <= w (ln K / eta + eta T K / 2) for a fixed eta, which the default brings to
        w sqrt(2 T K ln K) at its horizon.
    Source: Auer, Cesa-Bianchi, Freund and Schapire (2002); Lattimore and Szepesvari, Theorem 11.2.

    Args:
        eta: the learning rate. By default sqrt(2 ln K / (T K)), or with no horizon sqrt(ln K / (r K)).
    """

    eta: float | None = None
    sweeps = 0

    def __post_init__(self) -> None:
        if self.eta is not None:
            require_number("eta", self.eta, 0, strict=True)

    @property
    def has_sublinear_regret(self) -> bool:
        return self.eta is None

    def index(self, arm: Arm, game: Game) -> Gumbel:
        eta = sqrt(log(game.arms) / ((game.t + 1) * game.arms)) if self.eta is None else self.eta + 0.0
        return Gumbel(-eta * arm.total)

    def credit(self, reward: float, chance: float, u: float, game: Game) -> float:
        return estimated_loss(reward, chance, game)

    def fit(self, rewards: Rewards, arms: int, horizon: int | None) -> Policy:
        if self.eta is None and horizon is not None and arms > 1:
            return replace(self, eta=sqrt(2 * log(arms) / (horizon * arms))).variant(rewards)
        return self.variant(rewards)

    def upper_bound(self, gaps: Floats, rounds: Floats, game: Game) -> Floats | None:
        if self.eta is None:
            return None
        return game.width * (log(game.arms) / self.eta + self.eta * rounds * game.arms / 2)


def estimated_loss(reward: float, chance: float, game: Game) -> float:
    """An unbiased estimate of the played arm's loss, given that the others' are estimated at 0."""
    return (1 - share(reward, game)) / max(chance, 1e-100)  # An agent may be told of an arm it had ruled out.
