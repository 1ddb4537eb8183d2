from math import sqrt

import numpy as np
import pytest

import manchot as mc
from manchot.engines.exact.solver import Solver

TWO = mc.Bandit.bernoulli([0.7, 0.4])


class Stateful(mc.StatefulPolicy):
    def start(self, game):
        return np.zeros(1)

    def choose(self, state, game, rng):
        return 0

    def update(self, state, arm, reward):
        pass


class Weighted(mc.Greedy):
    def credit(self, reward, chance, u, game):
        return reward / chance


@pytest.mark.parametrize(
    ("bandit", "policy", "horizon", "cause"),
    [
        (TWO, Stateful(), 10, "keeps its own history"),
        (TWO, mc.Greedy(step=0.1), 10, "forgets"),
        (TWO, Weighted(), 10, "not the reward itself"),
        (mc.Bandit.gaussian([0, 1]), mc.UCB(), 10, "Only Bernoulli"),
        ([0.5, 0.6], mc.UCB(), 10, "Bandit.bernoulli"),
        (TWO, mc.UCB, 10, "parentheses"),
        (TWO, mc.UCB(), 0, "horizon"),
        (TWO, mc.UCB(), 2.5, "whole"),
    ],
)
def test_what_cannot_be_solved_is_refused(bandit, policy, horizon, cause):
    with pytest.raises(mc.BadValueError, match=cause):
        mc.exact(bandit, policy, horizon)


def test_a_large_job_is_refused_with_its_size_and_the_command_to_use():
    with pytest.raises(mc.BadValueError) as refusal:
        mc.exact(TWO, mc.EpsilonGreedy(0.2), 10_000)
    size, command = str(refusal.value).split("\n")
    assert "4.2e14 states" in size  # C(10,004, 4)
    assert command.endswith("manchot simulate 0.7 0.4 -p epsilon-greedy:epsilon=0.2 -T 10000")


@pytest.mark.parametrize(("arms", "horizon"), [(2, 10**15), (3, 200), (10, 30), (1000, 2), (10**5, 1)])
def test_no_shape_of_job_slips_past_the_limit(arms, horizon):
    with pytest.raises(mc.BadValueError, match="too many to solve"):
        mc.exact(mc.Bandit.bernoulli([0.5] * arms), mc.UCB(), horizon)


@pytest.mark.parametrize("policy", [mc.Thompson(), mc.EpsilonGreedy()])
@pytest.mark.parametrize(("arms", "horizon"), [(2, 500), (3, 50)])
def test_the_stated_sizes_are_accepted(policy, arms, horizon):
    assert Solver(mc.Bandit.bernoulli([0.5] * arms), policy, horizon).horizon == horizon


class NotANumber(mc.IndexPolicy):
    def index(self, arm, game):
        return sqrt(arm.mean - 0.25)


class Negative(mc.Policy):
    def chances(self, arms, game, out):
        out[:] = arms.mean - 0.25


@pytest.mark.parametrize(
    ("policy", "compiled", "cause"),
    [
        (NotANumber(), True, "not-a-number gave a NaN"),
        (NotANumber(), False, "not-a-number gave a NaN"),
        (Negative(), False, "negative gave a NaN, a negative chance"),
    ],
)
def test_a_faulty_formula_is_blamed(policy, compiled, cause):
    with pytest.raises(mc.ManchotError, match=cause):
        mc.exact(TWO, policy, 10, compiled=compiled)
