"""A log is rejected if another column sets its split, or if a visitor's rows are correlated."""

from math import sqrt

import numpy as np
import polars as pl
import pytest

import manchot as mc

ROW_COUNT = 4000


def build_log(rng, is_confounded):
    """Equal arms, in shuffled rows. The rate is three times as high in the second period."""
    is_late = rng.random(ROW_COUNT) < 0.5
    is_b = rng.random(ROW_COUNT) < (np.where(is_late, 0.9, 0.1) if is_confounded else 0.5)
    clicks = rng.random(ROW_COUNT) < np.where(is_late, 0.3, 0.1)
    return pl.DataFrame({"variant": np.where(is_b, "B", "A"), "clicked": clicks}), is_late


@pytest.mark.parametrize(
    ("heading", "early", "late"),
    [
        ("date", "03/01/2026", "03/11/2026"),
        ("Date", "02-Mar-26", "27-Mar-26"),
        ("week", 1, 2),
        ("round", 1, 2),
        ("month", "2026-03", "2026-04"),
        ("device", "mobile", "desktop"),
        ("experiment", "spring", "summer"),
    ],
)
def test_a_split_that_depends_on_a_period_or_an_audience_is_rejected(heading, early, late):
    log, is_late = build_log(np.random.default_rng(0), is_confounded=True)
    with pytest.raises(mc.BadValueError, match="not uniform"):
        mc.evaluate(log.with_columns(pl.Series(heading, np.where(is_late, late, early))), "uniform")
    log, is_late = build_log(np.random.default_rng(0), is_confounded=False)
    assert mc.evaluate(log.with_columns(pl.Series(heading, np.where(is_late, late, early))), "uniform").rows


def test_an_audience_may_describe_the_arms_but_a_period_may_not():
    log, _ = build_log(np.random.default_rng(0), is_confounded=False)
    assert mc.evaluate(log.with_columns(channel=pl.col("variant") + " only"), "uniform").rows == ROW_COUNT
    with pytest.raises(mc.BadValueError, match="depends on 'week'"):
        mc.evaluate(log.with_columns(week=pl.col("variant") + " week"), "uniform")


def test_a_few_empty_times_do_not_hide_a_changing_split():
    log, is_late = build_log(np.random.default_rng(0), is_confounded=True)
    times = pl.Series("timestamp", np.where(is_late, "2026-03-09T10:00Z", "2026-03-01T10:00Z"))
    with pytest.raises(mc.BadValueError, match="not uniform"):
        mc.evaluate(log.with_columns(times.scatter(range(1, 400, 50), None)), "uniform")


def count_rejections(build, trial_count):
    rejection_count = 0
    for seed in range(trial_count):
        try:
            mc.evaluate(build(np.random.default_rng(seed)), "uniform")
        except mc.BadValueError:
            rejection_count += 1
    return rejection_count


def build_visits(rng, rates):
    users = rng.permutation(np.repeat(np.arange(100), 20))
    clicks = rng.random(len(users)) < rates[users]
    columns = {"user_id": users, "variant": np.array(["A", "B"])[users % 2], "clicked": clicks}
    return pl.DataFrame(columns | {"country": rng.choice(list("abcdefgh"), len(users))})


def test_correlated_rows_of_one_visitor_are_rejected():
    assert count_rejections(lambda rng: build_visits(rng, rng.beta(0.5, 1, 100)), 10) == 10


def test_independent_rows_with_returning_visitors_are_accepted():
    trial_count = 100
    rejection_count = count_rejections(lambda rng: build_visits(rng, np.full(100, 0.3)), trial_count)
    assert rejection_count <= 0.002 * trial_count + 4 * sqrt(0.002 * trial_count)
