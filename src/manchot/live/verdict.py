"""The sequential test: which arm is proven better than which."""

import numpy as np
from numpy.typing import NDArray

from manchot.live.roster import Roster
from manchot.live.rules import Floats
from manchot.live.settings import Settings
from manchot.theory.sequences import log_evidence

_FIRST_TEST_FRACTION = 0.8


def compute_error_levels(roster: Roster, settings: Settings) -> Floats:
    """At [a, b], the probability allowed of ever proving a better than b when it is not.

    A false winner must beat the first arm that is as good as it, unless that arm is retired. So until a
    restart, an initial arm spends one level on all the rivals that no retired arm precedes. Every other claim
    has a level of its own, from a series over restarts and added arms. In all they spend at most `delta`.
    """
    initial_count = len(settings.arms)
    arms = np.arange(len(roster.names))
    later_arm = np.maximum.outer(arms, arms)
    arrival = np.maximum(later_arm - initial_count + 1, 0)
    claim_count = np.where(arrival > 0, 2 * later_arm, initial_count * (initial_count - 1))
    levels = _get_series_term(roster.restart_count) * _get_series_term(arrival) / claim_count
    levels *= 1 - _FIRST_TEST_FRACTION
    if not roster.restart_count:
        is_retired = np.array(roster.states) == "retired"
        follows_retired = is_retired.cumsum() > is_retired
        levels[:initial_count, ~follows_retired] = _FIRST_TEST_FRACTION / initial_count
    return settings.delta * levels


def orient_pairs[Array: np.ndarray](pairs: Array, settings: Settings) -> Array:
    """Convert between "a's mean is above b's" and "a is better than b", on the first two axes."""
    return pairs.swapaxes(0, 1) if settings.minimize else pairs


def find_proofs(
    sums: Floats, roster: Roster, settings: Settings, margin: float = 0.0, fraction: float = 1.0
) -> NDArray[np.bool_]:
    """At [a, b], whether the pair `sums` prove a's lead over b above `margin`. False for a retired arm.

    The log evidence must pass this `fraction` of its threshold.
    """
    claims = orient_pairs(sums, settings)
    is_contender = np.array(roster.states) != "retired"
    # No stake gains on a claim whose sum of z is below its expectation.
    proofs = np.outer(is_contender, is_contender) & (claims[..., 0] > margin * claims[..., -1])
    np.fill_diagonal(proofs, False)
    thresholds = -fraction * np.log(compute_error_levels(roster, settings))
    proofs[proofs] = log_evidence(claims[proofs], margin) > thresholds[proofs]
    return proofs


def find_winner(beats: NDArray[np.bool_], roster: Roster) -> int | None:
    """The arm that beats every other contender."""
    win_counts = beats.sum(axis=1)
    return int(win_counts.argmax()) if win_counts.max() == max(len(roster.contenders) - 1, 1) else None


def _get_series_term[Index: (int, NDArray[np.int64])](index: Index) -> Floats:
    """1/2, 1/6, 1/12 and so on, which sum to 1."""
    return np.asarray(1 / ((index + 1) * (index + 2)))
