"""Arms and policies are compared on the rows where both could be chosen."""

from dataclasses import replace
from math import isnan

import numpy as np
import pytest
from offline.scenarios import ADDED, PAUSED, RISING, ROW_COUNT, SPIKE, build_phases, draw_log, select_rows

import manchot as mc

FIXED = {name: mc.Fixed(name) for name in "ABC"}
both_forms = pytest.mark.parametrize("logged", ["columns", "propensity"])


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def get_differences(differences):
    return {frozenset((one.policy, one.against)): one for one in differences}


@both_forms
@pytest.mark.parametrize(
    ("rates", "probabilities", "mean", "shared_rows"),
    [(RISING, ADDED, 0.15, 3000), (RISING, ADDED[::-1], 0.05, 3000), (SPIKE, PAUSED, 0.05, 5800)],
    ids=["added", "retired", "paused"],
)
def test_equal_arms_are_judged_on_their_common_rows(rng, logged, rates, probabilities, mean, shared_rows):
    result = mc.evaluate(draw_log(rng, rates, probabilities, logged=logged), FIXED)
    for arm, policy in zip(result.arms.values(), result, strict=True):
        assert arm.value == pytest.approx(mean, abs=4 * np.sqrt(mean * (1 - mean) / arm.rows))
        assert (arm.value, arm.low, arm.high) == pytest.approx((policy.value, policy.low, policy.high))
        assert arm.note == policy.note is not None
    assert (result.best, result.best_arm) == (None, None)
    for differences in map(get_differences, (result.differences, result.arm_differences)):
        assert differences[frozenset("AB")].rows == ROW_COUNT
        assert differences[frozenset("AC")].rows == pytest.approx(shared_rows, abs=20 * (logged != "columns"))


@both_forms
def test_the_better_arm_wins_although_it_ran_only_while_rates_were_low(rng, logged):
    rates = build_phases(ROW_COUNT, [0.6, 0.6, 0], [0.1, 0.1, 0.2])
    result = mc.evaluate(draw_log(rng, rates, ADDED, logged=logged), FIXED)
    assert result.arms["C"].plain < result.arms["A"].plain
    assert (result.best, result.best_arm) == ("C", "C")


@both_forms
def test_arms_that_never_ran_together_are_compared_only_with_the_control(rng, logged):
    probabilities = build_phases(ROW_COUNT, [0.5, 0.5, 0], [0.5, 0, 0.5])
    result = mc.evaluate(draw_log(rng, RISING, probabilities, logged=logged), FIXED)
    assert set(get_differences(result.arm_differences)) == {frozenset("AB"), frozenset("AC")}
    assert sorted(isnan(arm.low) for arm in result.arms.values()) == [False, False, True]
    assert (result.best, result.best_arm) == (None, None)


@both_forms
def test_a_control_beats_many_challengers_that_ran_in_turn(rng, logged):
    phases = [[0.5, *np.eye(30)[challenger] / 2] for challenger in range(30)]
    rates = np.linspace([0.5] + [0.1] * 30, [0.9] + [0.5] * 30, 30_000)
    result = mc.evaluate(draw_log(rng, rates, build_phases(30_000, *phases), logged=logged))
    assert (result.best_arm, len(result.arm_differences)) == ("arm0000", 30)
    assert result.arms["arm0000"].note is None


def test_a_late_arm_can_win_without_shrinking_the_rows_of_many_others(rng):
    probabilities = build_phases(100_000, *[[0] + [1 / 11] * 11] * 24, [1 / 12] * 12)
    result = mc.evaluate(draw_log(rng, [0.6] + [0.1] * 11, probabilities, logged="columns"), mc.Uniform())
    assert isnan(result.arms["arm0000"].value)
    assert result.arms["arm0001"].note is None
    assert result.best_arm == "arm0000"


@both_forms
def test_an_arm_that_only_one_segment_can_see_is_not_credited_with_its_rate(rng, logged):
    is_desktop = rng.random((ROW_COUNT, 1)) < 0.4
    probabilities = np.where(is_desktop, [0.3, 0.3, 0.4], [0.5, 0.5, 0])
    result = mc.evaluate(draw_log(rng, np.where(is_desktop, 0.5, 0.1), probabilities, logged=logged), FIXED)
    assert (result.best, result.best_arm) == (None, None)
    if logged == "columns":
        assert [arm.value for arm in result.arms.values()] == pytest.approx([0.5] * 3, abs=4 * 0.5 / 700**0.5)
    else:
        assert "weights average 0.4" in result.arms["C"].problem
        assert np.isnan([result["C"].value, result.arms["C"].value, result.arms["C"].low]).all()


@pytest.mark.parametrize("third", [1 / 3, 0.33])
def test_even_splits_show_which_arms_were_available_in_any_order(rng, third):
    is_desktop = rng.random((ROW_COUNT, 1)) < 0.95
    log = draw_log(
        rng, np.where(is_desktop, 0.05, 0.5), np.where(is_desktop, 1 / 3, [0.5, 0.5, 0]), logged="columns"
    )
    bare = replace(log, probabilities=None, propensities=np.where(log.propensities < 0.5, third, 0.5))
    expected, actual = (mc.evaluate(one, mc.Uniform()).arms.values() for one in (log, bare))
    assert [arm.rows for arm in actual] == [arm.rows for arm in expected]
    assert sum(arm.rows for arm in actual) == is_desktop.sum()


def test_with_two_arms_a_propensity_of_one_shows_that_the_other_was_unavailable(rng):
    is_desktop = rng.random((ROW_COUNT, 1)) < 0.4
    log = draw_log(rng, np.where(is_desktop, 0.5, 0.1), np.where(is_desktop, 0.5, [1, 0]))
    (difference,) = mc.evaluate(log, mc.Uniform()).arm_differences
    assert (difference.rows, difference.excludes_zero) == (is_desktop.sum(), False)


def test_a_negligible_probability_counts_as_zero(rng):
    probabilities = build_phases(ROW_COUNT, [0.5, 0.5], [1 - 1e-9, 1e-9])
    result = mc.evaluate(draw_log(rng, RISING, probabilities, logged="columns"), mc.Uniform())
    assert (result.arm_differences[0].rows, result.best_arm) == (3000, None)


def test_a_pause_is_found_in_a_shuffled_log_by_its_times(rng):
    log = draw_log(rng, SPIKE, PAUSED)
    shuffled = select_rows(log, rng.permutation(ROW_COUNT), np.arange(ROW_COUNT, dtype=float))
    assert mc.evaluate(shuffled, FIXED).arm_differences == mc.evaluate(log, FIXED).arm_differences


def test_an_added_arm_gets_no_value_once_the_order_is_lost(rng):
    log = draw_log(rng, RISING, ADDED)
    for indices in (rng.permutation(ROW_COUNT), np.argsort(log.arms), np.argsort(log.rewards)):
        result = mc.evaluate(select_rows(log, indices), seed=0)
        assert [isnan(one.low) for one in (*result.arms.values(), *result)] == [
            False,
            False,
            True,
            True,
            True,
        ]


def test_an_added_arm_is_found_in_a_file_sorted_by_period_then_arm_then_reward(rng):
    log = draw_log(rng, RISING * [1, 1, 2], ADDED)
    result = mc.evaluate(select_rows(log, np.lexsort([log.rewards, log.arms, RISING[:, 0]])), mc.Uniform())
    assert result.best_arm == "C"
    assert result.arm_differences[0].rows == pytest.approx(3000, abs=20)


def test_a_policy_with_a_small_weight_on_an_unsupported_arm_gets_no_value(rng):
    log = select_rows(draw_log(rng, RISING, ADDED), rng.permutation(ROW_COUNT))
    assert (
        "it plays 'C', whose weights average 0.5" in mc.evaluate(log, mc.Fixed({"A": 19, "C": 1}))[0].problem
    )
