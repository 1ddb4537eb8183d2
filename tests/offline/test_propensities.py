"""Propensities are checked against the observed frequencies."""

from dataclasses import replace
from math import isnan

import numpy as np
import polars as pl
import pytest
from offline.scenarios import ADDED, RISING, ROW_COUNT, SWAPPED, build_phases, draw_log, select_rows

import manchot as mc


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def assert_rejected(log):
    with pytest.raises(mc.BadValueError, match=r"(?s)propensities do not match the log.*--propensity"):
        mc.evaluate(log, mc.Uniform())


def test_the_probability_of_treatment_is_rejected_on_500_rows_whose_weights_average_1(rng):
    # (treatment, outcome, P(treatment), rows). The outcome follows the segment, not the treatment.
    groups = [(1, 1, 0.6, 135), (1, 0, 0.6, 15), (0, 1, 0.6, 90), (0, 0, 0.6, 10)]
    groups += [(1 - arm, 1 - reward, 0.4, size) for arm, reward, _, size in groups]
    rows = [group[:3] for group in groups for _ in range(group[3])]
    log = pl.DataFrame(rows, ["arm", "reward", "propensity"], orient="row")[rng.permutation(500)]
    assert_rejected(log)
    propensity = pl.when(pl.col("arm") == 1).then("propensity").otherwise(1 - pl.col("propensity"))
    arms = mc.evaluate(log.with_columns(propensity=propensity), mc.Uniform()).arms
    assert [arm.value for arm in arms.values()] == pytest.approx([0.5, 0.5])


@pytest.mark.parametrize(("low", "high"), [(0.2, 0.8), (0.4, 0.6), (0.01, 0.1), (0.7, 0.7)])
def test_the_probability_of_treatment_is_rejected_whatever_its_distribution(rng, low, high):
    treated = rng.uniform(low, high, ROW_COUNT)
    log = draw_log(rng, 0.5, np.column_stack([1 - treated, treated]))
    assert not mc.evaluate(log, mc.Uniform())[0].problem
    assert_rejected(replace(log, propensities=treated))


@pytest.mark.parametrize(
    ("actual", "claimed"),
    [
        ([0.54, 0.46], [0.5, 0.5]),
        ([0.38, 0.33, 0.29], [1 / 3] * 3),
        ([0.6, 0.3, 0.1], [0.006, 0.003, 0.001]),
        ([0.5, 0.5], [0.25, 0.25]),
        (SWAPPED, [0.5, 0.5]),
        (ADDED, [1 / 3] * 3),
        (build_phases(ROW_COUNT, [0.6, 0.2, 0.2], [0.2, 0.6, 0.2]), [0.4, 0.4, 0.2]),
    ],
    ids=["54/46", "three arms", "divided by 100", "halved", "swap", "added", "overall shares"],
)
def test_constants_that_do_not_match_the_counts_are_rejected(rng, actual, claimed):
    log = draw_log(rng, RISING, actual)
    assert_rejected(replace(log, propensities=np.array(claimed)[log.arms]))


def test_propensities_that_are_all_too_large_give_no_value(rng):
    log = draw_log(rng, RISING, [1 / 3] * 3)
    result = mc.evaluate(replace(log, propensities=log.propensities * 1.15), seed=0)
    assert all(
        isnan(one.value) and "weights average" in one.problem for one in (*result, *result.arms.values())
    )
    assert result.arm_differences == result.differences == []


@pytest.mark.parametrize("logged", ["propensity", "columns"])
@pytest.mark.parametrize("probabilities", [[1 / 3] * 3, [0.125, 0.875], [1 / 34] * 34, [0.014, 0.986]])
def test_propensities_rounded_to_two_decimals_are_accepted(rng, probabilities, logged):
    log = draw_log(rng, 0.1, probabilities, row_count=100_000, logged=logged)
    columns = None if log.probabilities is None else log.probabilities.round(2)
    result = mc.evaluate(
        replace(log, propensities=log.propensities.round(2), probabilities=columns), mc.Uniform()
    )
    assert not any(one.problem for one in (*result, *result.arms.values()))


def test_pending_rows_explain_a_shortage_of_one_arm(rng):
    log = draw_log(rng, RISING, [0.5, 0.5])
    is_pending = (log.arms == 1) & (rng.random(ROW_COUNT) < 0.25)
    log = select_rows(log, ~is_pending)
    assert_rejected(log)
    assert not mc.evaluate(replace(log, left_out={"pending": is_pending.sum()}), mc.Uniform())[0].problem


def test_probability_columns_must_sum_to_1_and_agree_with_the_propensity(rng):
    log = draw_log(rng, RISING, [0.2, 0.3, 0.5], logged="columns")
    columns = log.probabilities.copy()
    columns[41] = 0.3
    with pytest.raises(mc.BadValueError, match=r"sum to 0.9, not 1, on row 42"):
        mc.evaluate(replace(log, probabilities=columns))
    columns[41] = 0.4, 0.4, 0.2
    with pytest.raises(mc.BadValueError, match=r"On row 42, the propensity is .* 'probability:[ABC]' holds"):
        mc.evaluate(replace(log, probabilities=columns))


def test_probability_columns_from_other_rows_are_rejected(rng):
    log = draw_log(rng, RISING, [1 / 3] * 3)
    columns = rng.dirichlet([30, 30, 30], ROW_COUNT)
    assert_rejected(replace(log, probabilities=columns, propensities=columns[np.arange(ROW_COUNT), log.arms]))


def test_true_propensities_are_accepted_in_blocks_of_one_arm(rng):
    log = draw_log(rng, RISING, SWAPPED)
    blocks = select_rows(log, np.lexsort([log.arms, RISING[:, 0]]))
    expected = [arm.value for arm in mc.evaluate(log, mc.Uniform()).arms.values()]
    assert [arm.value for arm in mc.evaluate(blocks, mc.Uniform()).arms.values()] == pytest.approx(expected)
