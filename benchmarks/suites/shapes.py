"""Problems of other shapes: many arms, other laws, tied arms, changing means, late feedback."""

import os
from functools import partial

import numpy as np

import manchot as mc
from benchmarks.baselines import numpy_runs
from benchmarks.suites.engines import BANDIT, POLICIES, simulation
from benchmarks.timing import TEN_ARMS, Ratio, best_seconds, one_core, ratio_table
from manchot.report.formats import count, number
from manchot.report.table import Table


def tables():
    with one_core():
        yield ratio_table("The caption contest: T = 250,000, 8 runs", "ns a pull", _captions())
        yield ratio_table(
            "auto against step: the worst of the four policies, 32 runs", "ms", _auto_against_step()
        )
        yield ratio_table("Changing means and late feedback: ten arms", "ns a pull", _departures())
        yield Table("The step engine on other shapes (ns a pull)", ["", *POLICIES], _shapes())


def _captions():
    """CAPTION_TABLE names the contest's table of counts. Without it, 5,012 arms like them are made up."""
    if path := os.environ.get("CAPTION_TABLE"):
        bandit = mc.read_bandit(path, ratings=["unfunny", "somewhat_funny", "funny"])
    else:
        bandit = mc.Bandit(
            [mc.Categorical([1, 2, 3], row) for row in np.random.default_rng(0).dirichlet([16, 3, 1], 5012)]
        )
    weights = np.array([law.weights for law in bandit.laws])
    cuts = (weights.cumsum(1) / weights.sum(1, keepdims=True))[:, :2]
    for policy, horizon in (("ucb", 30_000), ("kl-ucb", len(bandit) + 500)):
        baseline = partial(numpy_runs.regret, policy, (bandit.means - 1) / 2, runs=8, thresholds=cuts)
        works = (
            simulation(policy, 250_000, 8, bandit),
            partial(baseline, horizon),
            partial(baseline, len(bandit)),
        )
        ours, theirs, sweep = best_seconds(*works, repeats=1)
        # The baseline's cost a pull is steady after its first sweep, so a shorter run gives it.
        whole = sweep + (theirs - sweep) * (250_000 - len(bandit)) / (horizon - len(bandit))
        yield Ratio(policy, ours * 500, "NumPy", whole * 500, at_least=4)


def _auto_against_step():
    problems = {
        "ten arms": TEN_ARMS,
        "0.5 0.2 0.6": [0.5, 0.2, 0.6],
        "0.5 0.49": [0.5, 0.49],
        "0.5 0.5 0.2": [0.5, 0.5, 0.2],
    }
    for name, means in problems.items():
        ratios, bandit = [], mc.Bandit.bernoulli(means)
        for policy in POLICIES:
            for horizon in (70_000, 300_000, 1_100_000):
                auto, step = best_seconds(
                    *(simulation(policy, horizon, 32, bandit, engine=engine) for engine in ("auto", "step")),
                    repeats=max(3, 3_000_000 // horizon),
                )
                ratios.append(
                    Ratio(
                        f"{name}: {policy}, T = {count(horizon)}",
                        auto * 1e3,
                        "step",
                        step * 1e3,
                        at_most=1.15,
                    )
                )
        yield max(ratios, key=lambda ratio: ratio.ours / ratio.theirs)


def _departures():
    phases = {0: TEN_ARMS, 5_000: TEN_ARMS[::-1], 10_000: TEN_ARMS}
    cases = {
        "abrupt changes": {"bandit": mc.ChangingBandit(phases)},
        "drift": {"bandit": mc.ChangingBandit(phases, drift=True)},
        "batches of 100": {"batch": 100},
        "a delay of 100": {"delay": 100},
    }
    plain, *others = best_seconds(
        *(simulation("ucb", 10_000, 1_000, **case) for case in ({}, *cases.values()))
    )
    return (
        Ratio(f"ucb, {name}", cost * 100, "plain", plain * 100, at_most=2)
        for name, cost in zip(cases, others, strict=True)
    )


def _shapes():
    spread = np.random.default_rng(0).uniform(0.1, 0.9, 5_000)
    shapes = {
        "ten arms, 1 run of 10^6": (BANDIT, 10**6, 1),
        "ten arms, 10^5 runs of 50": (BANDIT, 50, 10**5),
        "2 arms": (mc.Bandit.bernoulli([0.5, 0.6]), 10_000, 256),
        "200 arms": (mc.Bandit.bernoulli(spread[:200]), 5_000, 32),
        "5,000 arms": (mc.Bandit.bernoulli(spread), 30_000, 1),
        "ten Gaussian arms": (mc.Bandit.gaussian(spread[:10]), 10_000, 256),
        "ten Beta arms": (
            mc.Bandit([mc.Beta(10 * mean, 10 - 10 * mean) for mean in spread[:10]]),
            10_000,
            256,
        ),
        "ten categorical arms": (
            mc.Bandit([mc.Categorical([1, 2, 3], row) for row in spread[:30].reshape(10, 3)]),
            10_000,
            256,
        ),
    }
    for name, (bandit, horizon, runs) in shapes.items():
        times = best_seconds(
            *(simulation(policy, horizon, runs, bandit, engine="step") for policy in POLICIES), repeats=2
        )
        yield [name, *(number(seconds * 1e9 / horizon / runs) for seconds in times)]
