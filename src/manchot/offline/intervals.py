"""Intervals on means of rewards in [0, 1] and on their differences, for rare clicks and uneven weights."""

import numpy as np
from scipy.special import betaincinv, ndtri

from manchot.numerics.structs import Floats
from manchot.offline.weighted_sums import Sums

TAIL = 0.025
"""The probability that one end of a 95% interval errs."""
MIN_ROWS = 10
"""The effective rows, or rounds of replay, that a value needs."""


def compute_interval(sums: Sums, tail: float = TAIL) -> tuple[Floats, Floats]:
    """An interval on `sums.mean`. On 0/1 rewards of equal weight it is Clopper and Pearson's."""
    # Weights that a learning logger chose give the error heavier tails than its variance says, so the more
    # uneven they are, the less is cut off. The factor was set by simulation.
    tails = tail * (0.3 + 0.7 * sums.effective_rows / np.maximum(sums.rows, 1))
    return _compute_limit(sums, 0.0, tails), _compute_limit(sums, 1.0, 1 - tails)


def _compute_limit(sums: Sums, extreme: float, quantile: Floats) -> Floats:
    """Add a row of typical weight that pays `extreme`, for what the log may have missed. Then take a quantile
    of the Beta distribution that has the mean and variance of the Bayesian bootstrap."""
    with np.errstate(divide="ignore", invalid="ignore"):
        extra = sums.ww / sums.w
        w = sums.w + extra
        ww = sums.ww + extra**2
        mean = np.clip((sums.wx + extra * extreme) / w, 0, 1)
        squares = sums.wwxx - 2 * mean * sums.wwx + mean**2 * sums.ww + (extra * (extreme - mean)) ** 2
        size = np.maximum(mean * (1 - mean) * (w**2 + ww) / squares - 1, 1)
        limit = betaincinv(mean * size, (1 - mean) * size, quantile)
    return np.where(np.isnan(limit), mean, limit)  # Every row pays `extreme`.


def allow_for_selection(sums: Sums) -> Sums:
    """Each arm's `sums`, with more variance where its weights are uneven and its effective rows few.

    A logger with no floor keeps playing a suboptimal arm only while it pays above its mean, so the arms that
    just reach `MIN_ROWS` are a biased selection. The factor was set by simulation; it is 1 for even weights.
    """
    unevenness = 1 - sums.effective_rows / np.maximum(sums.rows, 1)
    factor = 1 + 2 * unevenness * (MIN_ROWS / np.maximum(sums.effective_rows, MIN_ROWS)) ** 2
    return sums._replace(ww=sums.ww * factor, wwx=sums.wwx * factor, wwxx=sums.wwxx * factor)


def compute_difference_interval(first: Sums, second: Sums, tail: float) -> tuple[Floats, Floats]:
    """An interval on `first.mean - second.mean`, for sums over disjoint rows.

    The margins of the two intervals add in quadrature, each on its own side, which keeps their skew.
    """
    first_low, first_high = compute_interval(first, tail)
    second_low, second_high = compute_interval(second, tail)
    difference = first.mean - second.mean
    return (
        difference - np.hypot(first.mean - first_low, second_high - second.mean),
        difference + np.hypot(first_high - first.mean, second.mean - second_low),
    )


def compute_paired_interval(differences: Floats, width: float, tail: float) -> tuple[float, float]:
    """An interval on the mean of `differences`, between rewards whose range has this `width`.

    The row that the log may have missed is as large as the largest difference, or `width` if all are 0.
    """
    largest = max(differences.max(), -differences.min()) or width
    scaled = differences / largest  # In [-1, 1], so x = (scaled + 1) / 2.
    rows = np.float64(len(scaled))
    x = (scaled.sum() + rows) / 2
    xx = (scaled @ scaled - rows) / 4 + x
    low, high = compute_interval(Sums(*np.array([rows, x, rows, x, rows, x, xx])), tail)
    return float((2 * low - 1) * largest), float((2 * high - 1) * largest)


def add_variance(value: float, low: float, high: float, variance: float, tail: float) -> tuple[float, float]:
    """Widen the interval [`low`, `high`] around `value` by an independent normal error."""
    margin = ndtri(tail) * np.sqrt(variance)
    return float(value - np.hypot(value - low, margin)), float(value + np.hypot(high - value, margin))
