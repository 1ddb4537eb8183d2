"""A seeded sample of the study in tests/live_scenarios.py. Tolerances are binomial tails."""

from collections import Counter
from functools import cache, partial
from itertools import combinations
from operator import attrgetter

import live_scenarios as study
import pytest
from live_scenarios import FACTORS, SCENARIOS, collect_results
from scipy.stats import binom

SIGNIFICANCE = 0.003
EQUAL_COUNT = 4  # Experiments for each scenario with equal arms.
DEFAULT_POLICY_SCENARIOS = [scenario for scenario in SCENARIOS if not scenario.thompson]

count_outcomes = cache(study.count_outcomes)  # The pooled tests reuse each scenario's experiments.


def assert_rate_at_most(rate, failure_count, experiment_count):
    max_count = binom.isf(SIGNIFICANCE, experiment_count, rate)
    assert max_count < experiment_count, f"{experiment_count=} is too small to reject {rate=}."
    assert failure_count <= max_count, f"{failure_count} of {experiment_count} experiments exceeds {rate=}."


def assert_holds_in_95_percent(conditions):
    assert_rate_at_most(0.05, sum(~conditions), len(conditions))


def test_scenarios_cover_every_pair_of_factor_levels():
    for pair in combinations(FACTORS, 2):
        assert len(set(map(attrgetter(*pair), SCENARIOS))) == 4, pair
    labels = {scenario.label for scenario in SCENARIOS}
    assert len(labels) == len(SCENARIOS)
    assert {"no factor", "all factors"} <= labels


def test_seed_determines_the_result():
    assert study.simulate_four_rates(0) == study.simulate_four_rates(0) != study.simulate_four_rates(1)


@pytest.mark.parametrize("scenario", SCENARIOS, ids=attrgetter("label"))
def test_equal_arms_have_no_winner(scenario):
    counts = count_outcomes(scenario, EQUAL_COUNT, equal_arms=True)
    assert_rate_at_most(0.05, counts["wrong_winner"], EQUAL_COUNT)


def test_equal_arms_have_no_winner_when_pooled():
    counts = sum((count_outcomes(each, EQUAL_COUNT, equal_arms=True) for each in SCENARIOS), Counter())
    assert_rate_at_most(0.05, counts["wrong_winner"], EQUAL_COUNT * len(SCENARIOS))


@pytest.mark.parametrize("scenario", DEFAULT_POLICY_SCENARIOS, ids=attrgetter("label"))
def test_arm_proven_worse_never_has_the_largest_share(scenario):
    assert count_outcomes(scenario, 1, equal_arms=False)["misallocated_days"] == 0


def test_best_arm_wins_when_pooled():
    counts = sum((count_outcomes(each, 1, equal_arms=False) for each in DEFAULT_POLICY_SCENARIOS), Counter())
    experiment_count = len(DEFAULT_POLICY_SCENARIOS)
    assert_rate_at_most(0.05, counts["wrong_winner"], experiment_count)
    assert_rate_at_most(0.5, experiment_count - counts["correct_winner"], experiment_count)


@pytest.mark.parametrize("paused", [True, False], ids=["paused", "unavailable"])
def test_replacement_decisions_name_no_winner(paused):
    results = collect_results(partial(study.simulate_replacement, paused=paused), 4)
    assert_holds_in_95_percent(~results["wrong_winner"])


def test_swap_withdraws_the_winner_and_names_the_new_best_arm():
    results = collect_results(study.simulate_swap, 2)
    assert_holds_in_95_percent(results["a_wins_before_swap"])
    assert_holds_in_95_percent(results["withdrawn_within_30_days"])
    assert_holds_in_95_percent(results["concludes_on_b"])


def test_winner_keeps_its_traffic_under_a_weekly_cycle():
    results = collect_results(study.simulate_weekly_cycle, 2)
    assert_holds_in_95_percent(results["a_share_after_win"] >= 0.85)
    assert_holds_in_95_percent(results["withdrawals"] == 0)


def test_arm_restricted_to_a_high_rate_segment_does_not_take_its_traffic():
    results = collect_results(study.simulate_segments, 2)
    assert_holds_in_95_percent(results["a_desktop_share"] > 0.5)
    assert_holds_in_95_percent(results["wide_desktop_share"] < 0.1)


def test_arm_added_as_rates_triple_does_not_take_the_traffic():
    results = collect_results(study.simulate_added_arm, 2)
    assert not results["misallocated_days"].any()
    assert_holds_in_95_percent((results["a_share"] > 0.5) & (results["c_share"] < 0.1))


def test_successive_equal_challengers_name_no_winner():
    assert_holds_in_95_percent(~collect_results(study.simulate_challengers, 2)["wrong_winner"])


def test_median_decision_count_on_four_rates_is_at_most_25_000():
    results = collect_results(study.simulate_four_rates, 20)
    assert_rate_at_most(0.5, sum(results["decisions"] > 25_000), 20)
    assert_holds_in_95_percent(~results["wrong_winner"])
