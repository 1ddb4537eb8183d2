"""On simulated logs, intervals cover and equal arms get no winner. With a bug planted, they would not."""

from dataclasses import replace

import numpy as np
import pytest
from offline import coverage_study as study
from offline import scenarios

import manchot as mc
from manchot.offline import log_estimator, ranking, table_estimator, weighted_estimator
from manchot.offline.strata import Strata

LOG_COUNT = 200
LEARNERS = (mc.Greedy(), mc.UCB(), mc.Thompson())


def compute_max_error_rate(log_count, standard_errors=3):
    return 0.05 + standard_errors * np.sqrt(0.95 * 0.05 / log_count)


MIN_COVERAGE = 1 - compute_max_error_rate(LOG_COUNT)


@pytest.mark.parametrize("world", [study.CLICKS, study.RARE_CLICKS], ids=["clicks", "rare clicks"])
@pytest.mark.parametrize("logger", [study.uniform, study.epsilon_greedy, study.thompson_with_floor])
def test_every_kind_of_interval_covers(world, logger):
    results = study.measure_coverage(world, logger, LEARNERS[world is study.RARE_CLICKS :], LOG_COUNT)
    assert len(results) == 5
    for kind, (answered, covered) in results.items():
        assert answered > 0.9, kind
        assert covered >= MIN_COVERAGE, kind


@pytest.mark.parametrize("world", [study.CLICKS, study.AMOUNTS], ids=["clicks", "amounts"])
def test_a_logger_with_no_floor_is_covered_too(world):
    results = study.measure_coverage(world, study.thompson, (), LOG_COUNT)
    assert min(covered for _, covered in results.values()) >= MIN_COVERAGE


def test_a_nearly_abandoned_arm_is_covered_on_the_few_logs_that_give_it_a_value(monkeypatch):
    def measure_misses(logs):
        arms = [mc.evaluate(log, mc.Fixed("A")).arms["C"] for log in logs]
        return [not arm.low <= 0.2 <= arm.high for arm in arms if not arm.problem]

    def count_effective_rows(log):
        weights = 1 / log.propensities[log.arms == 2]
        return weights.sum() ** 2 / max(weights @ weights, 1)

    logs = study.simulated_logs(replace(study.CLICKS, rows=500), study.thompson, 2500)
    logs = [log for log in logs if count_effective_rows(log) >= 10]
    misses = measure_misses(logs)
    assert len(misses) > 100
    assert np.mean(misses) <= compute_max_error_rate(len(misses), 2)
    monkeypatch.setattr(weighted_estimator, "allow_for_selection", lambda sums: sums)
    assert np.mean(measure_misses(logs)) > compute_max_error_rate(len(misses), 2)


def test_it_catches_a_normal_interval_on_rare_clicks(monkeypatch):
    def compute_normal_interval(sums):
        margin = 1.96 * np.sqrt(sums.wwxx - 2 * sums.mean * sums.wwx + sums.mean**2 * sums.ww) / sums.w
        return sums.mean - margin, sums.mean + margin

    monkeypatch.setattr(weighted_estimator, "compute_interval", compute_normal_interval)
    results = study.measure_coverage(study.RARE_CLICKS, study.epsilon_greedy, (), LOG_COUNT)
    assert results["arms"][1] < MIN_COVERAGE


@pytest.mark.parametrize(
    ("policy", "name", "bug"),
    [
        (mc.UCB(), "compute_interval", lambda sums: (sums.mean, sums.mean)),
        (mc.Greedy(), "add_variance", lambda value, low, high, variance, tail: (low, high)),
    ],
    ids=["no noise from the log", "none from the seeds"],
)
def test_it_catches_a_replay_that_leaves_out_a_noise(monkeypatch, policy, name, bug):
    monkeypatch.setattr(table_estimator, name, bug)
    assert (
        study.measure_coverage(study.CLICKS, study.uniform, (policy,), LOG_COUNT)["replay"][1] < MIN_COVERAGE
    )


@pytest.mark.parametrize("scenario", scenarios.EQUAL_ARMS)
def test_equal_arms_get_no_winner_and_are_not_rejected(scenario):
    rates = study.measure_errors(scenarios.EQUAL_ARMS[scenario], 40, [mc.Uniform(), mc.Greedy()])
    assert rates.pop("rejected") == 0
    assert max(rates.values()) <= compute_max_error_rate(40)


@pytest.mark.parametrize("scenario", ["drift, arm added, with columns", "spike, arm paused"])
def test_it_catches_arms_that_are_judged_on_different_rows(monkeypatch, scenario):
    monkeypatch.setattr(log_estimator, "find_availability", lambda *arguments: None)
    monkeypatch.setattr(weighted_estimator, "find_deficits", lambda sums, *arguments: sums.w < 0)
    rates = study.measure_errors(scenarios.EQUAL_ARMS[scenario], 40, mc.Uniform())
    assert rates["disjoint"] > compute_max_error_rate(40)


def test_it_catches_counts_that_are_pooled_across_strata(monkeypatch):
    from_counts = Strata.from_counts
    monkeypatch.setattr(
        Strata, "from_counts", lambda table, span: from_counts(replace(table, strata=None), span)
    )
    rates = study.measure_errors(scenarios.EQUAL_ARMS["counts, Simpson's paradox"], 40)
    assert rates["best_arm"] > compute_max_error_rate(40)


def test_some_difference_between_ten_equal_arms_excludes_zero_rarely_and_only_when_corrected(monkeypatch):
    def measure_error_rate():
        rng = np.random.default_rng(0)
        results = (mc.evaluate(scenarios.draw_counts(rng, 0.1, [[2000] * 10])) for _ in range(100))
        return np.mean([any(one.excludes_zero for one in result.arm_differences) for result in results])

    assert measure_error_rate() <= compute_max_error_rate(100)
    monkeypatch.setattr(ranking, "count_pairs", lambda candidate_count: 1)
    assert measure_error_rate() > compute_max_error_rate(100)
