from math import log, sqrt

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binom

from manchot import BadValueError
from manchot.theory.sequences import (
    bound_pending_terms,
    find_min_difference,
    log_evidence,
    mean_interval,
    pair_terms,
    swap_pair,
)

DELTA = 0.05
RUNS = 400
ALLOWED = DELTA + 3 * sqrt(DELTA * (1 - DELTA) / RUNS)

unit = st.floats(0, 1)


def difference_interval(sums, delta):
    return find_min_difference(sums, delta / 2), -find_min_difference(swap_pair(sums), delta / 2)


def click_sums(shown, clicks, q):
    """The summed terms of a batch, from its counts for a and b along a last axis."""
    counts = np.stack([shown - clicks, clicks], axis=-1)
    return np.einsum("...ax,...axs->...s", counts, pair_terms([0, 1], [[1], [0]], q[..., None, None]))


def fixed_sample_interval(count, total, squares, delta):
    """The planted bug: right for one look, wrong for many."""
    radius = 1.96 * np.sqrt(squares - total**2 / count) / count
    return total / count - radius, total / count + radius


def fixed_sample_difference(sums, delta):
    """The same bug, for a pair."""
    radius = 1.96 * np.sqrt(sums[..., 1])
    return (sums[..., 0] - radius) / sums[..., 4], (sums[..., 0] + radius) / sums[..., 4]


def share_ever_missed(interval, truth):
    low, high = interval
    return ((low > truth) | (high < truth)).any(axis=0).mean()


@pytest.mark.parametrize(("interval", "valid"), [(mean_interval, True), (fixed_sample_interval, False)])
@pytest.mark.parametrize(("chance", "amounts"), [(0.01, False), (0.5, False), (0.1, True)])
def test_a_mean_stays_in_its_interval_under_peeking(interval, valid, chance, amounts):
    rng = np.random.default_rng(0)
    shape = (3000, RUNS)
    rewards = (rng.random(shape) < chance) * (rng.random(shape) if amounts else 1.0)
    looks = np.geomspace(100, 3000, 12).astype(int)
    sums = (np.cumsum(rewards**power, axis=0)[looks - 1] for power in range(3))
    missed = share_ever_missed(interval(*sums, DELTA), chance / 2 if amounts else chance)
    assert (missed <= ALLOWED) == valid


@pytest.mark.parametrize("rate", [0.01, 0.5, 0.97])
def test_the_exact_chance_of_ever_missing_a_rate_is_under_delta(rate):
    alive = np.ones(1)
    for n in range(1, 121):
        alive = np.convolve(alive, [1 - rate, rate])
        low, high = mean_interval(n, np.arange(n + 1), np.arange(n + 1), DELTA) if n % 4 == 0 else (0, 1)
        alive *= (low <= rate) & (rate <= high)
    assert 0 < 1 - alive.sum() <= DELTA


@pytest.mark.parametrize("count", [1e4, 1e7, 1e10])
def test_near_one_percent_peeking_costs_little_more_than_twice_the_width(count):
    low, high = mean_interval(count, count / 100, count / 100, DELTA)
    fewest, most = binom.interval(1 - DELTA, int(count), 0.01)
    assert 1 < (high - low) * count / (most - fewest) < 2.1


def test_steady_rewards_give_a_narrower_interval_than_coin_flips():
    low, high = mean_interval(10_000, 5000, [2501, 5000], DELTA)
    assert high[0] - low[0] < (high[1] - low[1]) / 20


@settings(max_examples=40)
@given(st.lists(unit, min_size=1, max_size=30), st.integers(1, 10**9))
def test_the_interval_holds_the_observed_mean(rewards, repeats):
    low, high = mean_interval(*(repeats * np.sum(np.array(rewards) ** power) for power in range(3)), DELTA)
    assert 0 <= low <= np.mean(rewards) <= high <= 1


def test_a_sum_of_squares_rounded_down_does_not_empty_the_interval():
    low, high = mean_interval(1e10, 1e10 * (1 - 1e-6), 1e10 * (1 - 2e-6 + 5e-13), DELTA)
    assert low < 1 - 1e-6 < high


def test_no_data_rules_nothing_out():
    assert mean_interval(0, 0, 0, DELTA) == (0, 1)
    assert difference_interval(np.zeros(5), DELTA) == (-1, 1)
    assert difference_interval(100 * pair_terms(1, True, q=1), DELTA) == (-1, 1)


def test_delta_is_checked():
    with pytest.raises(BadValueError, match="delta"):
        mean_interval(10, 3, 3, delta=5)


@given(unit, unit, unit, unit)
def test_one_decision_is_never_a_winning_bet_against_the_true_difference(rate_a, rate_b, q, baseline):
    chances = np.array([[q], [1 - q]]) * [[1 - rate_a, rate_a], [1 - rate_b, rate_b]]
    terms = pair_terms([0, 1], [[1], [0]], q, baseline)
    assert (chances * np.exp(log_evidence(terms, margin=rate_a - rate_b))).sum() <= 1 + 1e-12


@given(unit, st.booleans(), unit, unit)
def test_a_pending_outcome_never_counts_for_more_than_its_worst_value(reward, played_a, q, baseline):
    terms = pair_terms(reward, played_a, q, baseline)
    max_loss = np.array(baseline * (1 - q) if played_a else (1 - baseline) * q)
    assert log_evidence(bound_pending_terms(max_loss, terms[-1])) <= log_evidence(terms) + 1e-12


@given(unit, st.booleans(), unit, unit)
def test_swapping_a_pair_gives_the_terms_of_b_against_a(reward, played_a, q, baseline):
    swapped = swap_pair(pair_terms(reward, played_a, q, baseline))
    assert swapped == pytest.approx(pair_terms(reward, not played_a, 1 - q, baseline))


@pytest.mark.parametrize(
    ("interval", "valid"), [(difference_interval, True), (fixed_sample_difference, False)]
)
@pytest.mark.parametrize("lift", [0, 0.02])
def test_a_difference_stays_in_its_interval_while_rates_drift_and_the_split_moves(interval, valid, lift):
    rng = np.random.default_rng(1)
    q, sums, history = np.full(RUNS, 0.5), 0, []
    for rate in np.linspace(0.2, 0.02, 20):
        shown = rng.multinomial(300, np.stack([q, 1 - q], axis=-1))
        sums = sums + click_sums(shown, rng.binomial(shown, [rate + lift, rate]), q)
        history.append(sums)
        q = np.where(sums[:, 0] > 0, 0.9, 0.2)
    assert (share_ever_missed(interval(np.array(history), DELTA), lift) <= ALLOWED) == valid


def test_pooled_means_far_apart_name_no_winner_when_each_day_is_a_tie():
    shown, clicks = np.array([[1000, 1000], [1800, 200]]), np.array([[100, 100], [36, 4]])
    low, high = difference_interval(click_sums(shown, clicks, np.array([0.5, 0.9])).sum(axis=0), DELTA)
    assert low < 0 < high


def test_the_interval_leaves_zero_exactly_when_the_evidence_suffices():
    clicks = np.stack([np.arange(200), np.full(200, 100)], axis=-1)
    sums = click_sums(np.array([5000, 5000]), clicks, np.array(0.5))
    low, high = difference_interval(sums, DELTA)
    assert low[-1] > 0 > high[0]
    assert ((low > 0) == (log_evidence(sums) > log(2 / DELTA))).all()
    assert ((high < 0) == (log_evidence(swap_pair(sums)) > log(2 / DELTA))).all()


def test_a_baseline_narrows_the_interval_when_rewards_are_far_from_zero():
    counts = np.array([[500, 4500], [500, 4500]])[..., None]
    plain, centred = (
        difference_interval((counts * pair_terms([0, 1], [[1], [0]], 0.5, baseline)).sum(axis=(0, 1)), DELTA)
        for baseline in (0, 0.9)
    )
    assert 0 < centred[1] < plain[1] / 2.5


def test_rare_clicks_part_two_of_four_arms_within_twenty_thousand_decisions():
    shown = np.full((RUNS, 20, 2), 500)
    clicks = np.random.default_rng(2).binomial(shown, [0.016, 0.01])
    evidence = log_evidence(click_sums(shown, clicks, np.array(0.5)).cumsum(axis=1))
    assert (evidence > log(4 / DELTA)).any(axis=1).mean() > 0.5 + 3 * 0.5 / sqrt(RUNS)
