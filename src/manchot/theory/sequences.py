"""Confidence sequences: intervals that stay valid however often they are read.

To test a value, a gambler starts with a wealth of 1 and keeps staking a share of it on bets that are
fair if that value is true. By Ville's inequality the wealth then ever reaches 1 / delta with chance at
most delta. An interval holds the values against which the gambler has not grown that rich.

The wealth is bounded from below through a few running sums, so the cost does not grow with the data.
Rewards are scaled to [0, 1], and every function broadcasts over leading axes.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from manchot.errors import require_number

Floats = NDArray[np.float64]

PAIR_SUMS = ("z", "z2", "z3", "z4", "weight")

# The best stake depends on the unknown effect, so the wealth is spread over many. Bold stakes get
# most of it, since they settle short experiments; the timid ones serve after billions of events.
STAKE_COUNT = 44
_STAKES = 0.9 * 2 ** (-np.arange(STAKE_COUNT) / 2)
_SHARES = (np.arange(_STAKES.size) + 4.0) ** -1.5
_SHARES /= _SHARES.sum()

# For z >= -1, ln(1 + s z) >= s z - (s z)^2 / 2 + (s z)^3 / 3 - c z^4, where c makes them equal at z = -1.
_CUBIC = np.array([_STAKES, -(_STAKES**2) / 2, _STAKES**3 / 3])
_LOG_SERIES = np.vstack([_CUBIC, np.log1p(-_STAKES) + np.abs(_CUBIC).sum(axis=0)])

_BISECTIONS = 48


def mean_interval(
    count: ArrayLike, total: ArrayLike, squares: ArrayLike, delta: float
) -> tuple[Floats, Floats]:
    """The ends of an interval on an arm's mean, from the count, sum and sum of squares of its rewards.

    If the mean is steady, it ever leaves the interval with chance at most `delta`, whatever rule
    chooses when to pull the arm. With no reward yet the interval is [0, 1].
    """
    require_number("delta", delta, 0, 1, strict=True)
    count, total, squares = np.broadcast_arrays(*(np.asarray(x, float) for x in (count, total, squares)))
    # The second row holds the sums of 1 - reward.
    totals, all_squares = np.stack([total, count - total]), np.stack([squares, count - 2 * total + squares])
    low, mirrored_low = _lowest_mean(count, totals, all_squares, delta)
    return low, 1 - mirrored_low


def pair_terms(reward: ArrayLike, played_a: ArrayLike, q: ArrayLike, baseline: ArrayLike = 0.0) -> Floats:
    """What one decision adds to the running sums that compare arms a and b, along a last axis `PAIR_SUMS`.

    Only decisions that went to a or b count, in the order they were made, those that paid 0 included.
    `q` is p_a / (p_a + p_b), from the probabilities used for that decision. The terms are the first
    four powers of z = (reward - baseline) (played_a - q), then the weight q (1 - q). Whatever the
    rates are at that moment, z has mean weight x (mean of a - mean of b).

    `baseline` is any number in [0, 1] worked out from earlier decisions only. Their mean reward is a
    good choice: it narrows the interval when rewards are far from 0.
    """
    share = np.asarray(q, float)
    z = (np.asarray(reward, float) - np.asarray(baseline, float)) * (np.asarray(played_a, float) - share)
    z2 = z * z
    return np.stack(np.broadcast_arrays(z, z2, z2 * z, z2 * z2, share * (1 - share)), axis=-1)


def bound_pending_terms(max_loss: Floats, weight: Floats) -> Floats:
    """Sums that stand for outcomes not yet known, whose z can total no less than `-max_loss`.

    Their log wealth is at least that of `max_loss` terms with z = -1, since the logarithm is concave.
    """
    return np.stack([-max_loss, max_loss, -max_loss, max_loss, weight], axis=-1)


def swap_pair(sums: ArrayLike) -> Floats:
    """The sums of b against a, from those of a against b."""
    return np.asarray(sums, float) * [-1, 1, -1, 1, 1]


def log_evidence(sums: ArrayLike, margin: ArrayLike = 0.0) -> Floats:
    """The log of the evidence that a beats b by more than `margin`, from the summed `pair_terms`.

    If a never does, this ever passes ln(1 / delta) with chance at most delta, even when the rates
    drift while the traffic split moves.
    """
    return mix_log_wealths(compute_log_wealths(sums, margin))


def compute_log_wealths(sums: ArrayLike, margin: ArrayLike = 0.0) -> Floats:
    """The log wealth under each stake, along a last axis. It is linear in `sums`."""
    sums = np.asarray(sums, float)
    fair_gain = np.asarray(margin, float) * sums[..., 4]
    return sums[..., :4] @ _LOG_SERIES - fair_gain[..., None] * _STAKES


def mix_log_wealths(log_wealths: Floats) -> Floats:
    """The log of the whole wealth, from its log under each stake."""
    largest = log_wealths.max(axis=-1)
    return largest + np.log(np.exp(log_wealths - largest[..., None]) @ _SHARES)


def find_min_difference(sums: ArrayLike, level: ArrayLike) -> Floats:
    """A lower limit on the mean of a minus the mean of b, from the summed `pair_terms`.

    It is ever wrong with probability at most `level`. If the difference drifts, the limit is on its average
    so far, by weight. It is above 0 when `log_evidence` passes ln(1 / level).
    """
    floor = np.full(np.shape(sums)[:-1], -1.0)
    return _low_end(lambda margin: log_evidence(sums, margin), floor, level)


def _lowest_mean(count: Floats, total: Floats, squares: Floats, delta: float) -> Floats:
    # A reward x multiplies the wealth by 1 - s + s x / mean. Of all rewards with these sums, the least
    # wealth comes from `wins` equal ones and zeros for the rest, so nothing is lost on 0/1 rewards.
    squares = np.maximum(squares, total**2 / np.maximum(count, 1))  # Rounding can make a variance negative.
    paid = (total > 0) & (squares > 0)
    prize = np.divide(squares, total, out=np.ones_like(total), where=paid)
    wins = np.where(paid, total / prize, 0)

    def evidence(mean: Floats) -> Floats:
        odds = (prize / mean)[..., None] * (_STAKES / (1 - _STAKES))
        return mix_log_wealths(count[..., None] * np.log1p(-_STAKES) + wins[..., None] * np.log1p(odds))

    return _low_end(evidence, np.zeros_like(total), delta / 2)


def _low_end(evidence: Callable[[Floats], Floats], floor: Floats, level: ArrayLike) -> Floats:
    """The largest value from `floor` to 1 that a decreasing log `evidence` rules out at this `level`."""
    threshold = -np.log(level)
    low, step = floor, 1 - floor
    for _ in range(_BISECTIONS):
        step = step / 2
        low = low + step * (evidence(low + step) > threshold)
    return low
