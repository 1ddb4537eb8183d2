"""Running sums over the log, from which the allocation and the verdict are computed.

Each decision adds its own term to every sum. So an amended or voided outcome is subtracted, and a rebuild
adds the terms of the whole log. Rewards are capped, and scaled to [0, 1].
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from manchot.live.log import Entries
from manchot.live.rules import Floats, Rules
from manchot.theory.sequences import PAIR_SUMS, STAKE_COUNT, bound_pending_terms, pair_terms, swap_pair

OVERLAP_SUMS = ("weight", "weighted_reward", "other_probability", "joint_probability")


@cache
def _build_layout(arm_count: int) -> np.dtype:
    """The stored record. It is part of the store's format."""
    pairs = arm_count, arm_count
    return np.dtype(
        [
            ("frontier", "<f8"),
            ("lifetime", "<f8", (3, arm_count)),
            ("compared", "<f8", arm_count),
            ("record", "<f8", (3, arm_count)),
            ("overlap", "<f8", (*pairs, len(OVERLAP_SUMS))),
            ("pair_sums", "<f8", (*pairs, len(PAIR_SUMS))),
            ("pending_sums", "<f8", (*pairs, 2)),
            ("cusum", "<f8", (arm_count, STAKE_COUNT)),
            ("reversal_sums", "<f8", (arm_count, len(PAIR_SUMS))),
            ("required_fraction", "<f8"),
            ("watched", "?", pairs),
            ("beats", "?", pairs),
        ],
        align=True,
    )


class Totals:
    """Views on one record. All but `frontier` and `lifetime` cover the decisions since the last restart.

    Attributes:
        frontier: the latest decision with an outcome. Discounts are as of this one.
        lifetime: for each arm, the count, sum and sum of squares of its outcomes.
        compared: each arm's number of outcomes.
        record: as `lifetime`, discounted as the policy asks.
        overlap: at [a, b], the discounted `OVERLAP_SUMS` of a's outcomes. See `build_overlap_terms`.
        pair_sums: at [a, b], the summed `pair_terms` of the claim that a's mean is above b's.
        pending_sums: at [a, b], the most that pending outcomes can lower that claim's z, and their weight.
        beats: at [a, b], whether the evidence proves a better than b.
        watched: at [a, b], whether b's `cusum` looks for a reversal of a's proof. A column has at most one.
        cusum: for each arm and stake, the log wealth of that reversal, floored at 0.
        reversal_sums: for each arm, the pair sums at which its `cusum` stands.
        required_fraction: after revisions, the fraction of its log threshold that a proof must still pass.
    """

    def __init__(self, arm_count: int, stored: bytes | None = None) -> None:
        layout = _build_layout(arm_count)
        self.values = np.ndarray((), layout, bytearray(stored or layout.itemsize))
        self.arm_count = arm_count
        self.frontier = self.values["frontier"]
        self.lifetime = self.values["lifetime"]
        self.compared = self.values["compared"]
        self.record = self.values["record"]
        self.overlap = self.values["overlap"]
        self.pair_sums = self.values["pair_sums"]
        self.pending_sums = self.values["pending_sums"]
        self.cusum = self.values["cusum"]
        self.reversal_sums = self.values["reversal_sums"]
        self.required_fraction = self.values["required_fraction"]
        self.watched = self.values["watched"]
        self.beats = self.values["beats"]

    @property
    def baseline(self) -> float:
        """The mean outcome of all arms."""
        count, total, _ = self.lifetime.sum(axis=1).tolist()
        return min(max(total / max(count, 1), 0.0), 1.0)

    def copy(self, arm_count: int) -> Totals:
        """A copy with `arm_count` arms, of which any new ones have no data."""
        copied = Totals(arm_count)
        for name in self.values.dtype.names or ():
            copied.values[name][*map(slice, self.values[name].shape)] = self.values[name]
        return copied

    def restart(self) -> None:
        """Discard the comparisons."""
        for name in (self.values.dtype.names or ())[2:]:
            self.values[name] = 0

    def require_evidence(self, fraction: float) -> None:
        """Make the next verdict drop any proof that is below this `fraction` of its log threshold."""
        self.required_fraction[()] = max(self.required_fraction, fraction)

    def compute_claims(self) -> Floats:
        """`pair_sums`, with each pending outcome taken to be the worst for the claim.

        Without a window outcomes come in any order, so an arm that merely answers sooner would seem better.
        """
        return self.pair_sums + bound_pending_terms(self.pending_sums[..., 0], self.pending_sums[..., 1])

    def add(self, entries: Entries, rules: Rules, restarted_after: int, sign: float = 1.0) -> None:
        """Add the terms of `entries`. With a window, all their windows must have closed."""
        is_settled = rules.find_settled(entries.reward)
        is_counted = ~(entries.is_void | entries.is_replacement)
        is_compared = is_counted & (entries.number > restarted_after)
        rewards = rules.scale_rewards(entries.reward)
        moments = sign * rewards[:, None] ** np.arange(3)
        self.lifetime += self._sum_by_arm(entries.arm, moments * (is_counted & is_settled)[:, None]).T
        if is_settled.any():
            self._advance_frontier(int(entries.number[is_settled].max()), rules.discount)
        if (rows := is_compared & is_settled).any():
            self._add_outcomes(entries.select(rows), rewards[rows], rules.discount, sign)
        if (rows := is_compared & ~is_settled).any():
            self._add_pending(entries.select(rows), sign)

    def _advance_frontier(self, number: int, discount: float) -> None:
        if number > self.frontier:
            if discount < 1:
                self.record *= (factor := discount ** (number - self.frontier))
                self.overlap *= factor
            self.frontier[()] = number

    def _add_outcomes(self, entries: Entries, rewards: Floats, discount: float, sign: float) -> None:
        arms = entries.arm
        weights = sign * discount ** (self.frontier - entries.number)[:, None]
        rewards = rewards[:, None]
        self.compared += sign * np.bincount(arms, minlength=self.arm_count)
        self.record += self._sum_by_arm(arms, weights * rewards ** np.arange(3)).T
        overlap_terms = build_overlap_terms(arms, entries.chances, rewards)
        self.overlap += self._sum_by_arm(arms, weights[..., None] * overlap_terms)
        terms = pair_terms(rewards, 1, 1 - overlap_terms[..., 0], entries.baseline[:, None])
        sums = sign * self._sum_by_arm(arms, terms)
        self.pair_sums += sums + swap_pair(sums).swapaxes(0, 1)

    def _add_pending(self, entries: Entries, sign: float) -> None:
        other = _compute_other_share(entries.arm, entries.chances)
        baseline = entries.baseline[:, None]
        # The worst reward is 0 for a claim about the arm played, and 1 for a claim against it.
        terms = np.stack([baseline * other, (1 - baseline) * other, other * (1 - other)], axis=-1)
        sums = sign * self._sum_by_arm(entries.arm, terms)
        self.pending_sums += sums[..., [0, 2]] + sums[..., [1, 2]].swapaxes(0, 1)

    def _sum_by_arm(self, arms: NDArray[np.int64], terms: Floats) -> Floats:
        sums = np.zeros((self.arm_count, *terms.shape[1:]))
        for arm in np.flatnonzero(np.bincount(arms)):
            sums[arm] = terms[arms == arm].sum(axis=0)
        return sums


def build_overlap_terms(arms: NDArray[np.int64], probabilities: Floats, rewards: Floats) -> Floats:
    """For each decision and each other arm b, the `OVERLAP_SUMS` terms of the arm a that was played.

    The weight is p_b / (p_a + p_b), as in `pair_terms`. So weighted, the outcomes of a and of b cover the
    same times and visitors. The last two terms estimate the sum of p_a p_b, which measures the overlap.
    """
    weight = _compute_other_share(arms, probabilities)
    own = probabilities[np.arange(len(arms)), arms][:, None]
    return np.stack([weight, weight * rewards, probabilities * (weight > 0), own * weight], axis=-1)


def _compute_other_share(arms: NDArray[np.int64], probabilities: Floats) -> Floats:
    """p_b / (p_a + p_b) for each decision's arm a and each arm b, or 0 where b is a."""
    played = np.arange(len(arms)), arms
    share = probabilities / (probabilities + probabilities[played][:, None])
    share[played] = 0
    return share
