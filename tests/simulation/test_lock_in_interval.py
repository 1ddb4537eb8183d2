"""The interval on the mean regret holds when regret comes from rare lock-ins."""

from dataclasses import replace
from math import sqrt

import numpy as np
import pytest

import manchot as mc
from manchot.simulation.estimates import Estimate

BANDIT = mc.Bandit.bernoulli([0.99, 0.02])
REPLICATION_COUNT = 200


def measure_coverage(bandit, policy, horizon, run_count):
    """Of our interval, and of Student's alone, as the planted fault."""
    expected = mc.exact(bandit, policy, horizon).regret
    results = [
        mc.simulate(bandit, policy, horizon, run_count, seed=seed)[0] for seed in range(REPLICATION_COUNT)
    ]
    return [
        np.mean([each.interval[0] <= expected <= each.interval[1] for each in candidates])
        for candidates in (results, [replace(each, max_regret=None) for each in results])
    ]


@pytest.mark.parametrize(
    ("means", "policy", "run_count"),
    [
        ([0.99, 0.02], mc.Greedy(), 1000),
        ([0.9, 0.1], mc.Greedy(), 30),
        ([0.95, 0.05], mc.EpsilonGreedy(0.001), 100),
        ([0.8, 0.2], mc.ExploreThenCommit(10), 100),
        ([0.95, 0.05], mc.UCB(alpha=0.01), 100),
    ],
    ids=str,
)
def test_the_interval_covers_the_exact_regret(means, policy, run_count):
    coverage, student_coverage = measure_coverage(mc.Bandit.bernoulli(means), policy, 150, run_count)
    min_coverage = 0.95 - 3 * sqrt(0.95 * 0.05 / REPLICATION_COUNT)
    assert coverage >= min_coverage > student_coverage


def test_the_allowance_is_that_of_unobserved_runs_at_the_maximum_regret(tmp_path):
    results = mc.simulate(BANDIT, [mc.Greedy(), mc.UCB()], 500, 100, seed=1, save=tmp_path / "saved.npz")
    greedy = results[0]
    low, high = Estimate.of(greedy.final_regret).interval
    allowance = (1 - 0.025 ** (1 / 100)) * (500 * 0.97 - greedy.mean_regret)
    assert greedy.interval == pytest.approx((low, high + allowance))
    assert greedy.band[1][-1] == pytest.approx(high + allowance)
    assert mc.load(tmp_path / "saved.npz")[0].interval == greedy.interval
    low, high = Estimate.of(results[1].final_regret - greedy.final_regret).interval
    assert results.difference(1, 0).interval == pytest.approx((low - allowance, high))
    assert results.difference(0, 1).interval == pytest.approx((-high, allowance - low))


class Impatient(mc.UCB):
    def index(self, arm, game):
        return arm.mean


class Proven(Impatient):
    has_sublinear_regret = True


@pytest.mark.parametrize(
    ("bandit", "policy", "is_student"),
    [
        *((BANDIT, policy, True) for policy in ("ucb", "ucb1", "kl-ucb", "thompson", "moss", Proven())),
        (mc.Bandit.gaussian([0, 1]), mc.Thompson(), True),
        (mc.RandomBandit(3), mc.UCB(), True),
        (mc.RandomBandit(3), mc.Greedy(), False),
        (mc.ChangingBandit({0: [0.9, 0.1], 50: [0.1, 0.9]}), mc.UCB(), False),
        (BANDIT, mc.Thompson(a=1, b=1000), False),
        (BANDIT, Impatient(), False),
    ],
    ids=str,
)
def test_a_proof_of_sublinear_regret_keeps_students_interval(bandit, policy, is_student):
    result = mc.simulate(bandit, policy, 100, 10, seed=0)[0]
    assert (result.interval == Estimate.of(result.final_regret).interval) == is_student
