"""A replay needs the rows in an order that they could have been logged in."""

from dataclasses import replace
from math import isnan

import numpy as np
import polars as pl
import pytest
from offline.scenarios import RISING, ROW_COUNT, draw_log, draw_uniform, select_rows

import manchot as mc
from manchot.files.logs import FullInformation

TIMES = np.arange(ROW_COUNT, dtype=float)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def replay(log, **options):
    return mc.evaluate(log, mc.Thompson(), seed=0, **options)[0]


@pytest.mark.parametrize("logged", ["nothing", "propensity"])
@pytest.mark.parametrize("is_continuous", [False, True], ids=["clicks", "continuous"])
@pytest.mark.parametrize("order", ["ascending", "descending", "within arm", "within each half"])
def test_a_log_sorted_by_reward_gives_means_but_no_replay(rng, order, is_continuous, logged):
    log = draw_uniform(rng, rate=0.2, logged=logged)
    if is_continuous:
        log = replace(log, rewards=rng.random(ROW_COUNT))
    keys = {
        "ascending": [log.rewards],
        "descending": [-log.rewards],
        "within arm": [-log.rewards, log.arms],
        "within each half": [-log.rewards, TIMES // 3000],
    }
    result = mc.evaluate(select_rows(log, np.lexsort(keys[order])), horizon=40, seed=0)
    assert isnan(result["thompson"].value)
    assert "sorted by reward" in result["thompson"].problem
    assert result["uniform"].value == pytest.approx(log.rewards.mean())
    assert result.differences == []


def test_a_sorted_log_is_detected_with_few_rows_for_each_arm(rng):
    log = draw_uniform(rng, 200, rate=0.02)
    assert "sorted by reward" in replay(select_rows(log, np.argsort(-log.rewards))).problem


@pytest.mark.parametrize("order", ["newest first", "by reward", "shuffled"])
def test_the_times_restore_the_order(rng, order):
    log = draw_log(rng, RISING, [0.3, 0.7])
    indices = {
        "newest first": np.arange(ROW_COUNT)[::-1],
        "by reward": np.argsort(log.rewards),
        "shuffled": rng.permutation(ROW_COUNT),
    }
    assert repr(replay(select_rows(log, indices[order], TIMES), horizon=100)) == repr(
        replay(log, horizon=100)
    )


def test_newest_first_is_reversed_within_each_day_too(rng):
    log = draw_log(rng, RISING, [0.3, 0.7])
    assert repr(replay(select_rows(log, slice(None, None, -1), TIMES // 1000))) == repr(replay(log))


def test_rows_sorted_by_reward_within_each_day_are_shuffled(rng):
    log = draw_uniform(rng, rate=0.2)
    days = TIMES // 1000
    actual = replay(select_rows(log, np.lexsort([-log.rewards, days]), days), horizon=100)
    assert actual.value == pytest.approx(0.2, abs=4 * 0.4 / 100**0.5)


@pytest.mark.parametrize("key", ["first column", "total"])
def test_a_sorted_table_of_every_arms_reward_gives_no_replay(rng, key):
    rewards = (rng.random((500, 3)) < 0.3).astype(float)
    order = np.argsort(-(rewards.sum(axis=1) if key == "total" else rewards[:, 0]))
    result = mc.evaluate(FullInformation(list("ABC"), rewards[order], "a table"), seed=0)
    assert "sorted by reward" in result["thompson"].problem
    assert result["uniform"].value == pytest.approx(rewards.mean())


def test_the_dates_restore_the_order_of_a_table_of_every_arms_reward(rng):
    rewards = rng.random((300, 2)) < np.linspace([0.1, 0.2], [0.9, 0.8], 300)
    dates = (np.datetime64("2026-01-01") + np.arange(300)).astype(str)
    table = pl.DataFrame({"date": dates, "A": rewards[:, 0], "B": rewards[:, 1]})
    for reordered in (table.reverse(), table.sort("A")):
        assert replay(reordered, horizon=50).value == replay(table, horizon=50).value


def test_drift_is_not_taken_for_sorting(rng):
    assert not replay(draw_log(rng, np.linspace([0], [1], ROW_COUNT), [0.5, 0.5])).problem
    prices = rng.normal(size=(1000, 2)).cumsum(axis=0)
    assert not replay(FullInformation(["A", "B"], prices, "random walks")).problem


def test_a_short_replay_is_compared_with_a_fixed_policy_on_the_same_rounds(rng):
    log = draw_log(rng, 0.9 - 5 * RISING, [0.5, 0.5])
    result = mc.evaluate(log, horizon=500, seed=0)
    assert result["thompson"].low > result["uniform"].high
    assert (result.differences[0].rows, result.best) == (500, None)
