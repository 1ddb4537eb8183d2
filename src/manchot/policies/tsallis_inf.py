from dataclasses import dataclass
from math import sqrt

from manchot.bandits.rewards import Rewards
from manchot.numerics.structs import Floats
from manchot.policies.contract import Arm, Game, Policy
from manchot.policies.exp3 import estimated_loss


@dataclass(frozen=True)
class TsallisINF(Policy):
    """The best of both worlds: safe against any sequence of rewards, and logarithmic on steady arms.

    Rule: chance p = 4 / (eta (L - z))^2, with z such that the chances sum to 1; eta = 2 / sqrt(r), and L
        as for exp3
    Rewards: bounded
    Guarantee: regret of order sqrt(K T) always, and of order ln T sum 1/D with one steady best arm. The
        published bound, 4 sqrt(K T) + 1, was seen only second-hand, so it is not drawn.
    Source: Zimmert and Seldin (2021), with importance-weighted losses.
    """

    sweeps = 0
    has_sublinear_regret = True

    def chances(self, arms: Arm, game: Game, out: Floats) -> None:
        least, half_eta = arms.total.min(), 1 / sqrt(game.t + 1)
        # p = 1 / (shift + eta (L - least) / 2)^2. Newton's steps on (sum p)^(-1/2), which is concave and
        # nearly straight, rise to the root from a shift of 1.
        shift, excess = 1.0, 1.0
        while excess > 1e-10:
            squares = cubes = 0.0
            for arm in range(len(out)):
                root = 1 / (shift + half_eta * (arms.total[arm] - least))
                out[arm] = root * root
                squares, cubes = squares + root * root, cubes + root * root * root
            excess = sqrt(squares) - 1
            shift += excess * squares / cubes
        out *= 1 / squares

    def credit(self, reward: float, chance: float, u: float, game: Game) -> float:
        return estimated_loss(reward, chance, game)

    def fit(self, rewards: Rewards, arms: int, horizon: int | None) -> Policy:
        return self.variant(rewards)
