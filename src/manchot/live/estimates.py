"""Each arm's mean, estimated from the comparisons that the verdict uses.

Pooled means are confounded: an arm looks better for having run in a good week, or for good visitors. A pair's
difference is not, since it weights each decision by both arms' probabilities. Weighted least squares
reconciles the differences of all pairs.
"""

from typing import NamedTuple

import numpy as np

from manchot.live.rules import Floats
from manchot.live.totals import build_overlap_terms

_NEGLIGIBLE = 1e-9  # Subtracting voided outcomes leaves rounding errors below this.
_ANCHOR = 1e-8  # The weight of the pooled means. They only set the level, which differences leave free.


class ArmEstimates(NamedTuple):
    """What a policy is shown of some arms, on rewards scaled to [0, 1]."""

    seen: Floats
    mean: Floats
    variance: Floats


class Estimates:
    """The least-squares fit to `Totals.record` and `Totals.overlap`. Under a constant split it is the pooled
    means and counts."""

    def __init__(self, record: Floats, overlap: Floats) -> None:
        self._count = np.where(record[0] > _NEGLIGIBLE, record[0], 0)
        self._pooled, second_moment = _divide(record[1:], self._count).clip(0, 1)
        self._variance = np.maximum(second_moment - self._pooled**2, 0)
        weight, weighted_reward, other_probability, joint_probability = np.moveaxis(overlap, -1, 0)
        residual = _divide(weighted_reward, weight) - self._pooled[:, None]
        # Under a constant split this is n_a n_b / n, which gives a difference the variance 1/n_a + 1/n_b.
        precision = _divide(other_probability * other_probability.T, joint_probability + joint_probability.T)
        precision *= (weight > _NEGLIGIBLE) & (weight.T > _NEGLIGIBLE)
        anchor = np.where(self._count > 0, _ANCHOR * self._count, 1)
        self._covariance = np.linalg.inv(np.diag(precision.sum(axis=1) + anchor) - precision)
        self._correction = self._covariance @ (precision * (residual - residual.T)).sum(axis=1)

    def find_best(self, arms: list[int], minimize: bool) -> int:
        """Of `arms`, the one with the best mean. An arm with no outcome comes last."""
        means = (self._pooled + self._correction)[arms] * (-1 if minimize else 1)
        return arms[np.where(self._count[arms] > 0, means, -np.inf).argmax()]

    def compute_adjusted(self, arms: list[int], reference: int, min_count: float) -> ArmEstimates:
        """The corrected means, each with the count that gives its precision against `reference`."""
        count = self._count[arms]
        effective_count = count / (1 + count * self._compute_excess_variance(arms, reference))
        mean = (self._pooled + self._correction)[arms].clip(0, 1)
        # The ratio of the second moment to the mean is kept, so that 0/1 rewards remain so.
        ratio = self._pooled[arms] + _divide(self._variance[arms], self._pooled[arms])
        variance = np.maximum(mean * (ratio - mean), 0)
        return ArmEstimates(np.maximum(effective_count, np.minimum(count, min_count)), mean, variance)

    def compute_shrunk(self, arms: list[int], reference: int) -> ArmEstimates:
        """The pooled counts and means, with each correction against `reference` less its standard error.

        A policy that plays one arm at a time overlaps only through the floor, so its corrections are noisy.
        """
        correction = self._correction[arms] - self._correction[reference]
        variance = np.maximum(self._variance[arms], self._variance[reference])
        error = np.sqrt(variance * self._compute_excess_variance(arms, reference))
        mean = self._pooled[arms] + correction - correction.clip(-error, error)
        return ArmEstimates(self._count[arms], mean.clip(0, 1), self._variance[arms])

    def _compute_excess_variance(self, arms: list[int], reference: int) -> Floats:
        """The variance of each difference from `reference` beyond 1/n_a + 1/n_b, for unit variance."""
        covariance = self._covariance
        variance = covariance[arms, arms] + covariance[reference, reference] - 2 * covariance[reference, arms]
        pooled_variance = _divide(np.ones_like(self._count), self._count)
        return np.maximum(variance - pooled_variance[arms] - pooled_variance[reference], 0)


def build_start_overlap(record: Floats) -> Floats:
    """The overlap sums of earlier counts, taken to come from one constant split."""
    count = record[0]
    arms = np.flatnonzero(count)
    overlap_terms = build_overlap_terms(
        arms, np.tile(count / max(count.sum(), 1), (len(arms), 1)), (record[1, arms] / count[arms])[:, None]
    )
    overlap = np.zeros((len(count), *overlap_terms.shape[1:]))
    overlap[arms] = count[arms, None, None] * overlap_terms
    return overlap


def _divide(numerator: Floats, denominator: Floats) -> Floats:
    return np.divide(numerator, denominator, out=np.zeros_like(numerator), where=denominator > _NEGLIGIBLE)
