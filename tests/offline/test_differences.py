"""Paired differences, from logs, counts and tables of every arm's reward."""

from math import isnan

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from offline.scenarios import draw_counts, draw_log
from scipy.stats import ttest_rel

import manchot as mc
from manchot.files.logs import CountTable, FullInformation

FIXED = {name: mc.Fixed(name) for name in "AB"}


def build_counts(*rows):
    return pl.DataFrame(rows, ["date", "variant", "impressions", "clicks"][-len(rows[0]) :], orient="row")


def expand_counts(*rows):
    """The log of (arm, trials, successes), sorted by arm and reward."""
    arms = [arm for arm, trials, _ in rows for _ in range(trials)]
    return pl.DataFrame(
        {"arm": arms, "reward": [i < wins for _, trials, wins in rows for i in range(trials)]}
    )


def get_limits(estimate):
    return estimate.value, estimate.low, estimate.high


@pytest.mark.parametrize("build", [build_counts, expand_counts])
def test_an_ordinary_test_is_settled_with_the_interval_of_the_two_proportion_test(build):
    table = build(("A", 20_000, 1000), ("B", 20_000, 1120))
    result = mc.evaluate(table, FIXED)
    margin = 1.96 * np.sqrt((0.05 * 0.95 + 0.056 * 0.944) / 20_000)
    for (difference,) in (result.differences, result.arm_differences):
        assert (difference.policy, difference.against, difference.rows) == ("B", "A", 40_000)
        assert difference.value == pytest.approx(0.006)
        assert get_limits(difference) == pytest.approx(
            0.006 + np.array([0, -margin, margin]), abs=0.02 * margin
        )
    assert result["A"].high > result["B"].low
    assert result.best == "B"
    assert mc.evaluate(table).arm_verdict == "B is better than A: its mean is higher by 0.006."


@settings(max_examples=20, derandomize=True, deadline=None)
@given(trials=st.integers(10, 300), fractions=st.tuples(*[st.floats(0, 1)] * 3))
def test_counts_give_what_their_log_gives(trials, fractions):
    rows = [(arm, trials, round(trials * fraction)) for arm, fraction in zip("ABC", fractions, strict=True)]
    results = [mc.evaluate(build(*rows), mc.Uniform()) for build in (build_counts, expand_counts)]
    for first, second in zip(*([*one, *one.arms.values()] for one in results), strict=True):
        assert get_limits(first) == pytest.approx(get_limits(second))
    assert results[0].best_arm == results[1].best_arm


def test_what_two_policies_share_cancels_in_their_difference():
    log = draw_log(np.random.default_rng(0), [0.3, 0.5, 0.4], [1 / 3] * 3, row_count=3000)
    (whole,) = mc.evaluate(log, FIXED).differences
    result = mc.evaluate(log, [mc.Fixed({"A": 1, "C": 9}), mc.Fixed({"B": 1, "C": 9})])
    (tenth,) = result.differences
    assert tenth.high - tenth.low == pytest.approx((whole.high - whole.low) / 10)
    assert tenth.value == pytest.approx(result[1].value - result[0].value)
    assert result[0].high > result[1].low
    assert result.best == "fixed:B=1,C=9"


def test_a_policy_does_not_beat_itself():
    log = draw_log(np.random.default_rng(0), [0.3, 0.5], [0.5, 0.5], row_count=1000)
    for pair in ([mc.Uniform(), mc.Fixed({"A": 1, "B": 1})], [mc.Thompson(), mc.Thompson()]):
        result = mc.evaluate(log, pair, seed=0)
        assert (result.differences[0].value, result.best) == (0, None)


def test_a_table_of_every_arms_reward_is_paired_by_row():
    rng = np.random.default_rng(0)
    rewards = rng.normal(500, 100, (2000, 1)) + rng.normal([0, 0.3], 1, (2000, 2))
    result = mc.evaluate(FullInformation(["A", "B"], rewards, "a table"), FIXED)
    expected = ttest_rel(rewards[:, 1], rewards[:, 0]).confidence_interval()
    for (difference,) in (result.differences, result.arm_differences):
        assert (difference.low, difference.high) == pytest.approx(expected, abs=0.05 * np.ptp(expected))
    assert (result.best, result.best_arm) == ("B", "B")


@pytest.mark.parametrize(("discordant_count", "expected"), [(0, None), (5, None), (8, "B")])
def test_paired_clicks_agree_with_the_sign_test(discordant_count, expected):
    rewards = np.array([[0, 1]] * discordant_count + [[1, 1], [0, 0]] * 20, float)
    assert mc.evaluate(FullInformation(["A", "B"], rewards, "a table"), mc.Uniform()).best_arm == expected


def test_a_difference_that_settles_two_arms_does_not_settle_ten():
    rows = [("A", 20_000, 1120), *((name, 20_000, 1000) for name in "BCDEFGHIJ")]
    result = mc.evaluate(build_counts(*rows))
    assert (result.best_arm, len(result.arm_differences)) == (None, 45)
    assert "lead of A over B, C, D or 6 others overlaps 0" in result.arm_verdict


def test_thousands_of_arms_are_compared_only_with_the_leader():
    rates = np.r_[0.2, np.full(2999, 0.1)]
    result = mc.evaluate(draw_counts(np.random.default_rng(0), rates, [[5000] * 3000]))
    assert (result.best_arm, len(result.arm_differences)) == ("arm0000", 2999)
    assert len(repr(result).splitlines()) < 100


def test_a_policy_with_no_value_is_left_out_of_the_differences():
    result = mc.evaluate(
        build_counts(("A", 100, 10), ("B", 100, 90)), FIXED | {"C": mc.Fixed("C"), "T": mc.UCB()}
    )
    assert [(one.policy, one.against) for one in result.differences] == [("B", "A")]
    assert "counts have no order" in result["T"].problem
    assert result.verdict == "This log cannot rank these policies: it gives no value for C or T."


def test_daily_counts_are_summed_by_arm():
    rows = [
        (f"2026-03-{day:02}", *row) for day in range(1, 15) for row in [("old", 1000, 30), ("new", 200, 12)]
    ]
    result = mc.evaluate(build_counts(*rows))
    assert {name: arm.value for name, arm in result.arms.items()} == pytest.approx({"old": 0.03, "new": 0.06})
    assert (result.best_arm, result.rows, result.logged_value) == ("new", 16_800, pytest.approx(0.035))
    assert [(policy.name, policy.value) for policy in result] == [("uniform", pytest.approx(0.045))]


def test_a_split_that_varies_under_steady_rates_leaves_the_plain_totals():
    rng = np.random.default_rng(0)
    table = draw_counts(rng, [0.03, 0.06], rng.integers(500, 1500, (14, 2)))
    for arm, answer in enumerate(mc.evaluate(table).arms.values()):
        failures, successes = table.counts[table.arms == arm].sum(axis=0)
        assert answer.value == pytest.approx(successes / (failures + successes))


@pytest.mark.parametrize(("lift", "expected"), [(1, None), (1.5, "A")])
def test_simpsons_paradox_is_resolved_within_each_day(lift, expected):
    first_day = [("2026-03-01", "A", 1000, int(100 * lift)), ("2026-03-01", "B", 1000, 100)]
    second_day = [("2026-03-02", "A", 1800, int(36 * lift)), ("2026-03-02", "B", 200, 4)]
    result = mc.evaluate(build_counts(*first_day, *second_day))
    assert result.arms["A"].plain < result.arms["B"].plain
    assert [arm.value for arm in result.arms.values()] == pytest.approx([0.06 * lift, 0.06])
    assert result.best_arm == expected


@pytest.mark.parametrize("early_trials", [0, 3])
def test_counts_are_compared_on_the_days_when_both_arms_ran(early_trials):
    first_day = [("2026-03-01", "A", 100_000, 50_000), ("2026-03-01", "B", early_trials, 0)]
    result = mc.evaluate(
        build_counts(*first_day, ("2026-03-02", "A", 5000, 500), ("2026-03-02", "B", 5000, 700))
    )
    assert [arm.value for arm in result.arms.values()] == pytest.approx([0.1, 0.14])
    assert (result.best_arm, result.arm_differences[0].rows) == ("B", 10_000)


def test_counts_from_different_days_are_not_compared():
    result = mc.evaluate(build_counts(("2026-03-01", "A", 5000, 500), ("2026-03-02", "B", 5000, 700)))
    assert (result.best_arm, result.arm_differences) == (None, [])
    assert isnan(result.arms["B"].low)


def test_a_trillion_trials_are_not_expanded():
    result = mc.evaluate(build_counts(("A", 10**12, 5 * 10**10), ("B", 10**12, 5 * 10**10 + 10**6)))
    margin = 1.96 * np.sqrt(2 * 0.05 * 0.95 / 1e12)
    assert get_limits(result.arm_differences[0]) == pytest.approx(
        (1e-6, 1e-6 - margin, 1e-6 + margin), rel=1e-3
    )
    assert (result.rows, result.best_arm) == (2 * 10**12, "B")


def test_counts_of_ratings_are_compared_by_their_mean():
    counts = np.array([[50, 30, 20], [20, 30, 50], [0, 0, 0]])
    table = CountTable(
        list("ABC"), np.arange(3, dtype=np.int32), np.array([1.0, 2, 3]), counts, None, "ratings"
    )
    result = mc.evaluate(table)
    (difference,) = result.arm_differences
    assert (difference.value, difference.excludes_zero) == (pytest.approx(0.6), True)
    assert result.arms["C"].problem == "the log never played it"
