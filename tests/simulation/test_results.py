import json
from dataclasses import dataclass, replace
from math import log, pi

import numpy as np
import polars as pl
import pytest
from scipy import stats

import manchot as mc
from manchot.simulation.estimates import Estimate, student_quantile
from manchot.simulation.page import python_call

BANDIT = mc.Bandit.bernoulli({"A": 0.5, "B": 0.2, "C": 0.6})
POLICIES = [mc.Greedy(), mc.EpsilonGreedy(), mc.UCB()]


@pytest.fixture(scope="module")
def results():
    return mc.simulate(BANDIT, POLICIES, horizon=300, runs=128, seed=0)


def test_policies_are_found_by_position_or_label(results):
    assert results[2] is results["ucb"] is results[-1] is results[np.int64(2)]
    assert [policy.name for policy in results] == results.labels == ["greedy", "epsilon-greedy", "ucb"]
    with pytest.raises(mc.ManchotError, match=r"^Unknown policy 'ubc'. Did you mean 'ucb'"):
        results["ubc"]
    with pytest.raises(IndexError, match="0 to 2"):
        results[3]


def test_the_figures_follow_from_the_runs(results):
    greedy = results[0]
    regret = greedy.pulls @ [0.1, 0.4, 0]
    assert greedy.final_regret == pytest.approx(regret)
    assert greedy.mean_regret == pytest.approx(regret.mean()) == greedy.regret[-1]
    assert greedy.stderr == pytest.approx(stats.sem(regret)) == greedy.regret_stderr[-1]
    ucb = results[2]
    assert ucb.interval == pytest.approx(tuple(stats.ttest_1samp(ucb.final_regret, 0).confidence_interval()))
    assert [edge[-1] for edge in greedy.band] == pytest.approx(greedy.interval)
    assert greedy.median == pytest.approx(np.median(regret))
    assert greedy.poor_share == np.mean(greedy.pulls.argmax(axis=1) != 2) > 0.2
    assert greedy.best_share == pytest.approx(greedy.pulls[:, 2].mean() / 300)
    assert greedy.mean_gain == greedy.final_gain.mean() != 180 - greedy.mean_regret


def test_chances_add_up_to_the_pulls(results):
    for policy in results:
        assert np.diff(results.rounds, prepend=0) @ policy.chances == pytest.approx(policy.mean_pulls)
        assert policy.best_chance == pytest.approx(policy.chances[:, 2])


@pytest.mark.parametrize("degrees", [1, 29, 30, 100, 10**8])
def test_students_quantile(degrees):
    assert student_quantile(degrees) == pytest.approx(stats.t.ppf(0.975, degrees), rel=2e-6)


def test_equal_runs_have_no_spread():
    assert Estimate.of(np.full(1000, 0.1 + 0.2)).stderr == 0


def test_differences_are_paired_run_by_run(results):
    paired = stats.ttest_rel(results[1].final_regret, results[2].final_regret)
    low, high = paired.confidence_interval()
    assert results.difference(1, "ucb").interval == pytest.approx(
        (low, high + results[1].lock_in_allowance[-1])
    )
    assert len(results.differences()) == 3
    assert all(difference.mean > 0 for difference in results.differences().values())


def test_a_clear_difference_is_corrected_for_the_number_of_pairs():
    """Six samples of one policy's runs differ by sampling error alone."""
    trial_count = 200
    results = mc.simulate(BANDIT, mc.UCB(), 100, 30 * 6 * trial_count, seed=0)
    false_count = uncorrected_count = 0
    for samples in results[0].final_regret.reshape(trial_count, 6, 30):
        policies = [
            replace(results[0], name=str(index), final_regret=sample, pulls=results[0].pulls[:30])
            for index, sample in enumerate(samples)
        ]
        trial = replace(results, policies=policies)
        false_count += any(row[-1] == "yes" for row in trial.comparison().rows)
        uncorrected_count += any(each.interval[0] > 0 for each in trial.differences().values())
    assert false_count <= 0.05 * trial_count + 3 * (0.05 * 0.95 * trial_count) ** 0.5 < uncorrected_count


def test_many_policies_are_compared_with_the_best_alone():
    results = mc.simulate(BANDIT, [mc.UCB(alpha) for alpha in range(1, 9)], 300, 64, seed=0)
    assert [better for _, better in results.differences()] == ["ucb:alpha=1"] * 7


def test_the_bounds_have_their_textbook_values(results):
    assert results["ucb"].upper_bound == pytest.approx(6 * log(300) * 12.5 + 3 * (1 + pi**2 / 3))
    assert results["epsilon-greedy"].lower_bound == pytest.approx(300 * 0.1 * 0.5 / 3)
    assert (
        results["greedy"].upper_bound is results["greedy"].lower_bound is results["ucb"].lower_bound is None
    )


@pytest.mark.parametrize(
    ("bandit", "options"),
    [
        (BANDIT, {"delay": 1}),
        (BANDIT, {"batch": 2}),
        (mc.RandomBandit(3), {}),
        (mc.ChangingBandit({0: [0.5, 0.2], 5: [0.2, 0.5]}), {}),
        (mc.Bandit.gaussian([0, 1], sd=2), {"rewards": "gaussian:sd=1"}),
    ],
)
def test_no_bound_is_shown_where_its_assumptions_fail(bandit, options):
    results = mc.simulate(bandit, mc.UCB(), 10, 64, seed=0, **options)
    assert results[0].upper_bound is results[0].bounds.pulls is None
    assert "<=" not in repr(results)
    assert (results.lai_robbins is None) == ("rewards" not in options)


def test_a_bound_that_raises_does_not_cost_the_runs(capsys):
    @dataclass(frozen=True)
    class Careless(mc.UCB):
        def upper_bound(self, gaps, rounds, game):
            return 1 / 0

    assert mc.simulate(BANDIT, Careless(), 10, 64, seed=0)[0].upper_bound is None
    assert "bounds of careless are left out: ZeroDivisionError" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("means", "horizon", "regret", "poor_share"),
    [([0.3], 5, 0, 0), ([0.4, 0.4], 5, 0, 0), ([0, 1], 2, 1, 0.5), ([1, 0, 0, 0], 4, 3, 0.75)],
)
@pytest.mark.parametrize("runs", [1, 64])
def test_edge_cases_give_right_answers_and_no_nan(means, horizon, regret, poor_share, runs):
    results = mc.simulate(mc.Bandit.bernoulli(means), mc.UCB(), horizon, runs, seed=0)
    (policy,) = json.loads(results.to_json())["policies"]
    assert (policy["regret"], policy["poor_share"]) == (regret, poor_share)
    assert policy["stderr"] == (0 if runs > 1 else None)
    assert "nan" not in (repr(results) + repr(results.comparison())).lower()


def test_fewer_rounds_than_arms():
    results = mc.simulate(mc.Bandit.bernoulli([1, 0, 0, 0]), POLICIES, 1, 64, seed=0)
    assert all(policy.poor_share == policy.mean_regret == 1 - policy.best_share for policy in results)
    assert results["epsilon-greedy"].lower_bound == 0


def test_the_tables_fit_80_columns_in_one_block_each(results, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    lines = repr(results).splitlines()
    assert max(map(len, lines)) <= 80
    assert lines[0] == "Regret after 300 rounds on 3 Bernoulli arms (128 runs, seed 0)"
    assert sum(line.startswith("ucb") for line in lines) == 2
    for words in ("rewards are in [0, 1]", "Engine: step", "asymptotic", "would gain 180"):
        assert words in repr(results)


def test_thousands_of_arms_make_a_short_table():
    results = mc.simulate(mc.Bandit.bernoulli(np.linspace(0, 1, 5000)), mc.UCB(), 5000, 1, seed=0)
    pulls = results.tables()[1]
    assert (pulls.headers[1], pulls.headers[-3]) == ("arm 5000 (1)", "the other 4,996")
    assert pulls.rows[0][1:-2] == ["1", "1", "1", "1", "4,996"]
    with pytest.raises(mc.ManchotError, match="64 arms at most"):
        results.plot("chances")


def test_frames_are_tidy(results):
    def ucb(rows):
        return results.to_frame(rows).filter(pl.col("policy") == "ucb")

    assert results.to_frame()["regret"].to_list() == [policy.mean_regret for policy in results]
    assert ucb("runs")["gain"].to_list() == results[2].final_gain.tolist()
    assert ucb("rounds").row(-1, named=True)["upper_bound"] == results[2].upper_bound
    assert ucb("arms").row(2) == ("ucb", "C", 0.6, results[2].mean_pulls[2], None)


def test_the_regret_plot_draws_each_curve_on_the_axes_given(results):
    from matplotlib.figure import Figure

    ax = Figure().add_subplot()
    assert results.plot(ax) is ax
    drawn = {line.get_label(): line.get_ydata() for line in ax.lines}
    assert all(drawn[policy.name] == pytest.approx(policy.regret) for policy in results)
    assert any("asymptotic" in text.get_text() for text in ax.get_legend().get_texts())
    bare = results.plot(ax=Figure().add_subplot(), bounds=False, single_runs=5, policy="ucb", scale="log")
    assert (len(bare.lines), bare.get_yscale()) == (6, "log")
    assert len(results.plot("chances", Figure().add_subplot()).figure.axes) == 3


def test_the_python_in_the_report_gives_the_same_results():
    results = mc.simulate(BANDIT, {"it's": mc.UCB(4)}, 50, 64, rewards=(0, 2), batch=2)
    script = {}
    exec(python_call(results), script)
    assert script["results"].to_dict() == results.to_dict()


@pytest.mark.parametrize(("arms", "horizon", "runs"), [(2, 31, 1500), (1100, 1, 64)])
def test_the_wrong_leader_of_a_random_bandit_goes_by_each_run_s_means(arms, horizon, runs):
    coin = mc.Categorical([0.25, 0.75], [1, 1])  # A poor pull always costs 0.5.
    results = mc.simulate(mc.RandomBandit(arms, coin), mc.Greedy(), horizon, runs, seed=0)
    poor_pulls = results[0].final_regret / 0.5
    assert 0 < results[0].poor_share == np.mean(poor_pulls > horizon / 2)
    assert "wrong leader" in results.tables()[1].headers
