from dataclasses import MISSING, dataclass, fields
from math import isnan

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

import manchot as mc
from manchot.live.outcomes import Reward
from manchot.offline.formulas import fixed_chances
from manchot.policies.catalog import built_in


def log_of(*groups):
    """From (arm, reward, propensity, how many rows)."""
    rows = [group[:3] for group in groups for _ in range(group[3])]
    return pl.DataFrame(rows, {"arm": str, "reward": float, "propensity": float}, orient="row")


def drawn(means, chances, rows, seed=0):
    """A log of clicks on arms A and B. `means` and `chances` are pairs, or a pair for each row."""
    rng, at = np.random.default_rng(seed), np.arange(rows)
    means, chances = np.broadcast_to(means, (rows, 2)), np.broadcast_to(chances, (rows, 2))
    arms = (rng.random(rows) < chances[:, 1]).astype(int)
    clicks = rng.random(rows) < means[at, arms]
    return pl.DataFrame(
        {"arm": np.array(["A", "B"])[arms], "reward": clicks, "propensity": chances[at, arms]}
    )


LOPSIDED = log_of(("A", 1, 0.9, 81), ("A", 0, 0.9, 9), ("B", 1, 0.1, 1), ("B", 0, 0.1, 9))


def test_a_lopsided_log_is_weighed_not_averaged():
    result = mc.evaluate(LOPSIDED, [mc.Uniform(), mc.Fixed("A"), mc.Fixed({"A": 3, "B": 1})])
    assert [one.value for one in result] == pytest.approx([0.5, 0.9, 0.7])
    assert [one.rows for one in result] == [100, 90, 100]
    assert (result["uniform"].ips, result[0].effective_rows) == pytest.approx((0.5, 36))
    assert result.logged_value == pytest.approx(0.82)
    assert result[-1] is result["fixed:A=3,B=1"]
    with pytest.raises(mc.ManchotError, match="Did you mean 'uniform'"):
        result["unifrom"]


def test_even_weights_give_the_exact_binomial_interval():
    arm = mc.evaluate(LOPSIDED, mc.Uniform()).arms["B"]
    assert (arm.low, arm.high) == pytest.approx(tuple(binomtest(1, 10).proportion_ci()))
    silent = mc.evaluate(log_of(("A", 0, 1, 50)), mc.Uniform())[0]
    assert (silent.value, silent.low, silent.high) == pytest.approx((0, 0, 1 - 0.025 ** (1 / 50)))


@given(seed=st.integers(0, 99), share=st.floats(0.1, 0.9), low=st.sampled_from([-40, 2, 1e9]))
def test_the_sums_give_the_textbook_formulas_in_any_units(seed, share, low):
    first = np.random.default_rng(seed + 100).uniform(0.2, 0.8, 400)
    log = drawn((0.3, 0.6), np.column_stack([first, 1 - first]), 400, seed)
    rewards = low + 8.0 * log["reward"].to_numpy()
    weights = np.where(log["arm"].to_numpy() == "A", share, 1 - share) / log["propensity"].to_numpy()
    policy = mc.Fixed({"A": share, "B": 1 - share})
    found, clicks = (mc.evaluate(one, policy)[0] for one in (log.with_columns(reward=rewards), log))
    assert found.ips == pytest.approx(np.mean(weights * rewards), rel=1e-12)
    assert found.snips == pytest.approx(np.average(rewards, weights=weights), rel=1e-12)
    assert found.effective_rows == pytest.approx(weights.sum() ** 2 / (weights**2).sum())
    assert (found.low - low, found.high - low) == pytest.approx((8 * clicks.low, 8 * clicks.high), abs=1e-6)
    assert found.low <= found.value <= found.high


def test_a_long_log_is_added_up_whole_with_an_arm_that_comes_late():
    log = pl.concat(
        [log_of(("A", 1, 1, 1)).sample(150_000, with_replacement=True), log_of(("B", 0, 0.5, 20))]
    )
    arms = mc.evaluate(log, mc.Fixed("A")).arms
    assert [(name, arm.rows, arm.plain) for name, arm in arms.items()] == [("A", 150_000, 1), ("B", 20, 0)]


def test_drift_under_a_moving_split_favours_neither_of_two_equal_arms():
    means = np.repeat([[0.8, 0.8], [0.1, 0.1]], 20_000, axis=0)
    log = drawn(means, np.repeat([[0.9, 0.1], [0.1, 0.9]], 20_000, axis=0), 40_000)
    result = mc.evaluate(log, [mc.Fixed("A"), mc.Fixed("B"), mc.UCB()], seed=0)
    assert result.arms["A"].plain > 0.7 > 0.2 > result.arms["B"].plain
    for one in (*result, *result.arms.values()):
        assert one.low < 0.45 < one.high < one.low + 0.06
    assert result.best is None
    assert "overlap" in result.verdict


def test_replay_finds_what_the_simulator_does_and_says_for_how_long():
    result = mc.evaluate(drawn((0.3, 0.6), (0.8, 0.2), 20_000), [mc.Thompson(), mc.Uniform()], seed=0)
    replayed = result[0]
    assert replayed.rounds == replayed.rows == pytest.approx(4000, abs=200)
    regret = mc.simulate(
        mc.Bandit.bernoulli([0.3, 0.6]), mc.Thompson(), replayed.rounds, 64, 0, engine="step"
    )
    assert replayed.low < 0.6 - regret[0].final_regret.mean() / replayed.rounds < replayed.high
    assert result.best == "thompson"
    assert f"first {replayed.rounds:,} rounds" in " ".join(repr(result).split())


def test_a_seed_gives_the_same_answer_whatever_else_is_listed():
    log = drawn((0.3, 0.6), (0.8, 0.2), 2000)
    first = mc.evaluate(log, mc.Thompson(), horizon=100)
    again = mc.evaluate(log, [mc.UCB(), mc.Thompson()], horizon=100, seed=first.seed)[1]
    assert (again.value, again.low, again.rounds) == (first[0].value, first[0].low, 100)
    assert mc.evaluate(log, mc.Thompson(), horizon=100, seed=first.seed + 1)[0].low != again.low


def test_one_row_with_nearly_all_the_weight_gives_no_value():
    result = mc.evaluate(log_of(("A", 0, 0.9999, 200), ("B", 1, 0.0001, 1)))
    assert result[0].effective_rows == pytest.approx(1.04, abs=0.01)
    assert all(isnan(one.value) and isnan(one.ips) for one in result)
    assert "This log cannot answer for uniform: it rests on too few effective rows" in repr(result)
    assert "a replay needs 10 rounds" in result[1].problem
    assert result.best is None


def test_an_abandoned_arm_is_not_hidden_by_the_even_weights_of_the_rest():
    found = mc.evaluate(log_of(("B", 0, 0.5, 2), ("A", 1, 0.9999, 2000)), mc.Uniform())[0]
    assert found.effective_rows > 1900
    assert isnan(found.value)


def test_a_logger_that_left_nothing_to_chance_cannot_judge_others():
    result = mc.evaluate(log_of(("A", 1, 1, 900), ("B", 0, 1, 100)))
    assert all("weights average 0.5, not 1" in one.problem and isnan(one.low) for one in result)


def test_an_arm_that_the_log_never_played_gets_no_number():
    found = mc.evaluate(LOPSIDED, [mc.Fixed({"A": 1, "C": 1}), mc.Fixed({"A": 1, "C": 0})])
    assert found[0].problem == "it plays 'C', which the log never did"
    assert np.isnan([found[0].value, found[0].low, found[0].high]).all()
    assert found[1].value == pytest.approx(0.9)
    chances = {"probability:A": 0.9, "probability:B": 0.099, "probability:C": 0.001}
    result = mc.evaluate(LOPSIDED.with_columns(**chances))
    assert all("'C', which the log never did" in one.problem for one in result)
    assert isnan(result.arms["C"].value)


def test_arms_that_were_never_on_offer_together_give_no_number():
    log = log_of(("A", 1, 1, 50), ("B", 0, 1, 50))
    result = mc.evaluate(log.with_columns(**{f"probability:{arm}": pl.col("arm") == arm for arm in "AB"}))
    assert all("had a probability of 0" in one.problem for one in result)


def test_rare_clicks_are_not_ranked():
    result = mc.evaluate(drawn((0.002, 0.003), (0.5, 0.5), 5000), [mc.Fixed("A"), mc.Fixed("B")])
    assert result.best is None
    assert f"only {result.clicks} of its rewards are not 0" in result.verdict


def test_a_log_without_propensities_must_look_uniform():
    log = drawn((0.2, 0.6), (0.5, 0.5), 1000).drop("propensity")
    result = mc.evaluate(pd.DataFrame(log.to_dict(as_series=False)), mc.Uniform())
    assert result[0].ips == pytest.approx(log["reward"].mean())
    assert "taken as uniform" in result.source
    with pytest.raises(mc.ManchotError, match=r"(?s)no propensity column.*'A' has 90 rows.*--propensity"):
        mc.evaluate(LOPSIDED.drop("propensity"))


def test_a_table_of_every_arms_reward_is_played_in_order():
    table = pl.DataFrame({"A": [5.0, 5, 5, 5, 5, 5], "B": [1.0, 1, 9, 9, 9, 9]})
    result = mc.evaluate(table, [mc.Greedy(), mc.Uniform(), mc.Fixed("B")], seed=0)
    assert [one.value for one in result] == pytest.approx([26 / 6, 34 / 6, 38 / 6])
    assert {one.method for one in result} == {"direct"}
    assert (result[0].rounds, result.arms["A"].value, str(result.rewards)) == (6, 5, "in [1, 9]")


def test_large_rewards_are_shown_to_the_precision_of_their_interval():
    log = LOPSIDED.with_columns(pl.col("reward") + 1000)
    assert mc.evaluate(log, mc.Uniform()).tables()[0].rows[0][1:3] == ["1,000.5", "[1,000.31, 1,000.69]"]


def test_rewards_may_be_declared_but_must_be_true():
    log = drawn((0.3, 0.6), (0.5, 0.5), 500).with_columns(pl.col("reward") * 7)
    assert (
        mc.evaluate(log, mc.UCB(), rewards=(0, 100), seed=0)[0].value
        < mc.evaluate(log, mc.UCB(), seed=0)[0].value
    )
    with pytest.raises(mc.BadValueError, match=r"said to be in \[0, 1\]"):
        mc.evaluate(log, rewards=(0, 1))


@dataclass(frozen=True)
class Ramp(mc.Policy):
    sweeps = 0

    def chances(self, arms, game, out):
        out[:] = np.arange(1, game.arms + 1)


@dataclass(frozen=True)
class Uniform(mc.Uniform):
    """It learns, whatever its name."""

    def index(self, arm, game):
        return arm[1]

    def explore(self, game):
        return 1.0 if game.t < 50 else 0.0


def test_fixed_policies_are_known_by_their_formula():
    result = mc.evaluate(
        drawn((0.2, 0.8), (0.5, 0.5), 4000), [Ramp(), mc.EpsilonGreedy(1), Uniform()], seed=0
    )
    assert [one.method for one in result] == ["snips", "snips", "replay"]
    assert [one.value for one in result] == pytest.approx([0.6, 0.5, 0.8], abs=0.04)


def test_of_the_built_in_policies_only_uniform_is_fixed_by_default():
    ready = [
        kind() for kind in built_in().values() if all(one.default is not MISSING for one in fields(kind))
    ]
    assert [policy.spec for policy in ready if fixed_chances(policy, mc.Range(0, 1), 3) is not None] == [
        "uniform"
    ]


def test_an_export_with_an_arm_added_on_the_way(tmp_path):
    rng, rates = np.random.default_rng(0), {"A": 0.2, "B": 0.5, "=1+1": 0.8}
    settings = {"every_reward": True, "policy": "epsilon-greedy:epsilon=0.6", "seed": 0}
    with mc.Experiment.create("shop", arms=["A", "B"], store=tmp_path / "shop.db", **settings) as shop:
        for day in range(8):
            if day == 2:
                shop.add_arm("=1+1")
            shop.apply(
                [Reward(one.id, float(rng.random() < rates[one.arm])) for one in shop.choose_many(300)]
            )
        shop.choose_many(7)
        shop.export(tmp_path / "log.csv")
    result = mc.evaluate(tmp_path / "log.csv", [mc.Uniform(), mc.Thompson(), mc.Fixed("A")], seed=0)
    assert [one.value for one in result] == pytest.approx([0.5, 0.77, 0.2], abs=0.08)
    assert {name: arm.value for name, arm in result.arms.items()} == pytest.approx(rates, abs=0.08)
    assert (result.rows, result[0].rows) == (2400, 1800)
    assert all("the 1,800 rows where" in one.note for one in (*result, *result.arms.values()))
    assert "left out: 7 pending" in result.source
    assert (result.best, result.best_arm) == ("thompson", "=1+1")
    assert [one.rows for one in result.arm_differences] == [1800, 1800, 2400]
