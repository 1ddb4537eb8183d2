"""Minimising, and the headings that require a direction."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from offline.scenarios import draw_log

import manchot as mc


def build_log(heading):
    return pl.DataFrame({"arm": ["A", "B"] * 100, heading: [0, 1] * 9 + [1, 0] + [0, 1] * 90})


@pytest.mark.parametrize(
    "heading",
    ["cost", "Coût", "latency_ms", "p99LatencyMs", "Total Loss (EUR)", "ERRORS", "churned", "load_time"],
)
def test_a_heading_that_names_a_cost_requires_a_direction(heading):
    with pytest.raises(mc.BadValueError, match=r"(?s)lower values are better.*--minimize or --maximize"):
        mc.evaluate(build_log(heading), reward=heading)
    for minimize, expected in [(True, "A"), (False, "B")]:
        assert (
            mc.evaluate(build_log(heading), mc.Uniform(), reward=heading, minimize=minimize).best_arm
            == expected
        )


@pytest.mark.parametrize(
    "heading", ["reward", "costume_sales", "glossary_views", "terror_score", "watch_time"]
)
def test_other_headings_do_not(heading):
    assert mc.evaluate(build_log(heading), mc.Uniform(), reward=heading).best_arm == "B"


def test_a_table_of_every_arms_reward_requires_a_direction_if_all_its_headings_are_costs():
    table = pl.DataFrame({"low_cost": [1, 2] * 10, "premium": [4, 3] * 10})
    assert mc.evaluate(table, mc.Uniform()).best_arm == "premium"
    with pytest.raises(mc.BadValueError, match="--minimize"):
        mc.evaluate(table.rename({"premium": "premium_cost"}))


@pytest.mark.parametrize("rewards", [None, "gaussian:sd=50"])
def test_a_learning_policy_seeks_low_values_which_stay_in_the_logs_units(rewards):
    log = draw_log(np.random.default_rng(0), [0.1, 0.9], [0.5, 0.5], row_count=4000)
    result = mc.evaluate(
        replace(log, rewards=200 + 100 * log.rewards), minimize=True, rewards=rewards, seed=0
    )
    assert result["thompson"].low < 210 < result["thompson"].high < 220
    assert result.differences[0].low < -40 < result.differences[0].high < 0
    assert result.verdict.startswith("thompson is better than uniform: its mean is lower by")


def test_rewards_that_cannot_be_negated_are_rejected_only_for_a_learning_policy():
    options = {"minimize": True, "rewards": "poisson"}
    assert mc.evaluate(build_log("reward"), mc.Uniform(), **options).best_arm == "A"
    with pytest.raises(mc.BadValueError, match=r"(?s)cannot minimise Poisson.*--rewards"):
        mc.evaluate(build_log("reward"), **options)


def test_minimize_must_be_a_boolean():
    with pytest.raises(mc.BadValueError, match="minimize must be True, False or None, not 'no'"):
        mc.evaluate(build_log("reward"), minimize="no")


@settings(max_examples=15, derandomize=True, deadline=None)
@given(seed=st.integers(0, 999), low=st.integers(-50, 50), rates=st.tuples(*[st.floats(0.1, 0.9)] * 3))
def test_minimising_x_is_maximising_minus_x(seed, low, rates):
    log = draw_log(np.random.default_rng(seed), rates, [0.2, 0.3, 0.5], row_count=1500)
    policies = [mc.Uniform(), mc.Fixed("A"), mc.Thompson()]
    lowest = mc.evaluate(replace(log, rewards=low + 8 * log.rewards), policies, minimize=True, seed=seed)
    highest = mc.evaluate(replace(log, rewards=-low - 8 * log.rewards), policies, seed=seed)
    assert (lowest.best, lowest.best_arm) == (highest.best, highest.best_arm)
    estimates = (
        [*one, *one.arms.values(), *one.differences, *one.arm_differences] for one in (lowest, highest)
    )
    for first, second in zip(*estimates, strict=True):
        assert (first.value, first.low, first.high) == pytest.approx(
            (-second.value, -second.high, -second.low)
        )
