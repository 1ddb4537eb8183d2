import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from manchot.live.estimates import Estimates, build_start_overlap


def build_batches(*batches):
    """The estimates from batches of (counts, rates), each under a split in proportion to its counts."""
    records = [np.array([counts, *[np.multiply(counts, rates)] * 2], float) for counts, rates in batches]
    return Estimates(sum(records), sum(map(build_start_overlap, records)))


@given(st.lists(st.tuples(st.integers(1, 10**7), st.floats(0.01, 0.99)), min_size=2, max_size=8))
def test_a_constant_split_gives_the_pooled_counts_and_means(arms):
    counts, rates = np.transpose(arms)
    estimates = build_batches((counts, rates)).compute_adjusted(list(range(len(arms))), counts.argmax(), 1)
    assert estimates.mean == pytest.approx(rates, abs=1e-6)
    assert estimates.seen == pytest.approx(counts, rel=1e-4)
    assert estimates.variance == pytest.approx(rates * (1 - rates), abs=1e-6)


@given(st.lists(st.tuples(*[st.integers(1, 1000)] * 3, st.floats(0.2, 0.6)), min_size=2, max_size=6))
def test_differences_are_exact_whatever_the_drift_and_the_splits(days):
    effects = np.array([0, 0.02, -0.01])
    estimates = build_batches(*((counts, level + effects) for *counts, level in days))
    means = estimates.compute_adjusted([0, 1, 2], 0, 1).mean
    # The arms' weights differ only by a common factor here, since counts equal their expectations.
    assert means - means[0] == pytest.approx(effects, abs=1e-5)


def test_arms_that_never_overlap_are_compared_through_a_third_with_less_precision():
    estimates = build_batches(([1000, 1000, 0], [0.1, 0.2, 0]), ([0, 1000, 1000], [0, 0.5, 0.45]))
    adjusted = estimates.compute_adjusted([0, 2], 2, 1)
    assert adjusted.mean[1] - adjusted.mean[0] == pytest.approx(0.05, abs=1e-6)
    assert adjusted.seen == pytest.approx([1000 / 3, 1000], rel=1e-4)
    assert estimates.find_best([0, 1, 2], minimize=False) == 1


def test_without_any_overlap_a_greedy_policy_sees_the_pooled_means():
    estimates = build_batches(([10, 0], [0.1, 0]), ([0, 20], [0, 0.5])).compute_shrunk([0, 1], 1)
    assert np.array(estimates[:2]) == pytest.approx(np.array([[10, 20], [0.1, 0.5]]))
