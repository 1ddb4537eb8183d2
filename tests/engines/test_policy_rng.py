"""`rng` has the usual distributions, and a policy's other sources of randomness are rejected."""

import json
from math import sqrt

import numpy as np
import pytest
from policy_source import BANDIT, build_index_policy, build_policy
from scipy import stats

import manchot as mc
from manchot.engines.step.rng import Stream

DRAW_COUNT = 4000
WEIGHTS = np.array([0.2, 0.0, 0.8])
DISTRIBUTIONS = {
    "rng.uniform(2, 5)": stats.uniform(2, 3),
    "rng.integers(2, 7)": stats.randint(2, 7),
    "rng.normal(1, scale=3)": stats.norm(1, 3),
    "rng.standard_normal()": stats.norm(),
    "rng.lognormal(0, 0.5)": stats.lognorm(0.5),
    "rng.exponential(4)": stats.expon(scale=4),
    "rng.gumbel(1, 2)": stats.gumbel_r(1, 2),
    "rng.gamma(0.5, 2)": stats.gamma(0.5, scale=2),
    "rng.beta(2, 5)": stats.beta(2, 5),
    "rng.binomial(60, 0.3)": stats.binom(60, 0.3),
    "rng.poisson(3)": stats.poisson(3),
    "rng.geometric(0.2)": stats.geom(0.2),
    "rng.choice(4)": stats.randint(0, 4),
    "rng.choice(np.array([1.0, 2.0, 3.0]), p=np.array([0.2, 0.0, 0.8]))": stats.rv_discrete(
        values=([1, 2, 3], WEIGHTS)
    ),
    "rng.permutation(5)[0]": stats.randint(0, 5),
}
RECORDER = """
class Mine(mc.StatefulPolicy):
    def start(self, game):
        return np.zeros(({width}, 50))
    def choose(self, state, game, rng):
        {statements}
        return 0
    def update(self, state, arm, reward):
        pass
"""


def assert_follows(expression, distribution):
    rng = Stream()
    draws = np.array([eval(expression, {"rng": rng, "np": np}) for _ in range(DRAW_COUNT)])
    for point in distribution.ppf([0.1, 0.5, 0.9]):
        expected = distribution.cdf(point)
        assert abs(np.mean(draws <= point) - expected) <= 4 * sqrt(expected * (1 - expected) / DRAW_COUNT)


@pytest.mark.parametrize("expression", DISTRIBUTIONS)
def test_each_method_has_its_distribution(expression):
    assert_follows(expression, DISTRIBUTIONS[expression])


def test_a_wrong_parameter_is_caught():
    with pytest.raises(AssertionError):
        assert_follows("rng.geometric(0.25)", stats.geom(0.2))


def test_compiled_draws_are_pythons(capsys):
    statements = "; ".join(f"state[{row}, int(game.t)] = {each}" for row, each in enumerate(DISTRIBUTIONS))
    policy = build_policy(RECORDER.format(width=len(DISTRIBUTIONS), statements=statements))
    states = []
    for compiled in (True, False):
        agent = mc.Agent(policy, 2, seed=0, compiled=compiled)
        for _ in range(50):
            agent.update(agent.choose(), 0)
        states.append(json.loads(agent.to_json())["state"])
    np.testing.assert_allclose(*states, rtol=1e-9)
    assert "uncompiled" not in capsys.readouterr().err


@pytest.mark.parametrize("draw", ["rng.binomial(3, 1.5)", "rng.integers(0)", "rng.choice(2, p=np.ones(2))"])
@pytest.mark.parametrize("compiled", [True, False])
def test_an_invalid_parameter_is_an_error(draw, compiled):
    policy = build_policy(RECORDER.format(width=1, statements=draw))
    with pytest.raises(mc.PolicyError, match=r"ValueError: rng\.\w+ needs"):
        mc.simulate(BANDIT, policy, 10, 1, compiled=compiled)


@pytest.mark.parametrize(
    ("setup", "draw"),
    [
        ("", "np.random.binomial(3, 0.5)"),
        ("import random", "random.random()"),
        ("from random import gauss", "gauss(0, 1)"),
        ("from numpy import random as other", "other.rand()"),
        ("def noise(): return np.random.rand()", "noise() if game.t > 1e6 else 0"),
        ("generator = np.random.default_rng(0)", "generator.random()"),
        ("", "np.random.default_rng().random()"),
        ("", "import random; random.random()"),
        ("from scipy import stats", "stats.beta(1, 1).rvs()"),
    ],
)
@pytest.mark.parametrize("compiled", [True, False])
def test_another_source_of_randomness_is_rejected(setup, draw, compiled):
    policy = build_policy(setup + RECORDER.format(width=1, statements=draw))
    with pytest.raises(mc.PolicyError, match=r"no seed could repeat.*rng"):
        mc.simulate(BANDIT, policy, 10, 1, seed=0, compiled=compiled)


@pytest.mark.parametrize(
    "state", ["np.random.rand(3)", "[np.random.randint(2)]", "{'generator': np.random.default_rng(1)}"]
)
def test_a_random_first_state_is_rejected(state):
    source = RECORDER.format(width=1, statements="pass").replace("np.zeros((1, 50))", state)
    with pytest.raises(mc.PolicyError, match="no seed could repeat"):
        mc.simulate(BANDIT, build_policy(source), 10, 1, seed=0)


@pytest.mark.parametrize(
    ("setup", "arm"),
    [
        ("import os", "os.urandom(1)[0] % 3"),
        ("import functools\ndraw = functools.partial(np.random.randint, 3)", "draw()"),
        ("seed = None", "np.random.default_rng(seed).integers(3)"),
        ("import itertools\ncounter = itertools.count()", "next(counter) % 3"),
    ],
)
def test_a_source_that_the_bytecode_does_not_show_is_rejected(setup, arm):
    policy = build_policy(setup + RECORDER.format(width=1, statements=f"return {arm}"))
    with pytest.raises(mc.PolicyError, match="no seed could repeat"):
        mc.simulate(BANDIT, policy, 40, 1, seed=0)


def test_an_uninitialised_first_state_is_accepted():
    source = RECORDER.format(width=1, statements="pass").replace("np.zeros", "np.empty")
    assert mc.simulate(BANDIT, build_policy(source), 10, 1, seed=0)[0].pulls.tolist() == [[10, 0, 0]]


@pytest.mark.parametrize(
    "draws", ["rng.normal(np.zeros(3), 0.3)", "rng.beta(np.ones(3), b=2)", "rng.random(size=3)"]
)
def test_arrays_get_a_draw_for_each_item(draws):
    policy = build_policy(RECORDER.format(width=1, statements=f"return np.argmax({draws})"))
    pulls = mc.simulate(BANDIT, policy, 900, 1, seed=0)[0].pulls
    assert abs(pulls - 300).max() <= 4 * sqrt(900 * 2 / 9)


def test_a_random_distribution_parameter_is_rejected():
    policy = build_index_policy("return mc.Gaussian(np.random.rand() if arm.pulls < 3 else 0.0, 1.0)")
    with pytest.raises(mc.PolicyError, match=r"np\.random\.rand.*Return a law"):
        mc.simulate(BANDIT, policy, 10, 1, seed=0)


def test_a_generator_seeded_from_rng_is_accepted():
    statements = "return int(np.random.default_rng(rng.integers(2**31)).integers(3))"
    policy = build_policy(RECORDER.format(width=1, statements=statements))
    first, second = (mc.simulate(BANDIT, policy, 30, 2, seed=0)[0].pulls.tolist() for _ in range(2))
    assert first == second
    assert first[0] != first[1]
