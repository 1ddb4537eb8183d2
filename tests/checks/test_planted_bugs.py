"""Each check fails on a policy with the fault that it looks for."""

import json
from dataclasses import dataclass
from math import log, sqrt

import numpy as np
import pytest

import manchot as mc
from manchot.checks.subject import CheckFailedError, Subject
from manchot.checks.suite import CHECKS
from manchot.cli import main


class Pessimist(mc.IndexPolicy):
    def index(self, arm, game):
        return -arm.mean


class FirstOfTies(mc.Policy):
    def chances(self, arms, game, out):
        out[np.argmax(arms.mean + np.sqrt(log(game.t) / arms.pulls))] = 1.0


class NeedsRivals(mc.IndexPolicy):
    def index(self, arm, game):
        return arm.mean + sqrt(log(game.arms - 1.5) ** 2 / arm.pulls)


class ChangingProperty(mc.IndexPolicy):
    """Compiled code reads a property once."""

    def __init__(self):
        self.reads = []

    @property
    def sign(self):
        self.reads.append(None)
        return 1.0 if len(self.reads) % 400 < 200 else -1.0

    def index(self, arm, game):
        return self.sign * arm.mean


class SharesItsState(mc.StatefulPolicy):
    def __init__(self):
        self.rounds = []

    def start(self, game):
        return None

    def choose(self, state, game, rng):
        return len(self.rounds) // 100 % game.arms

    def update(self, state, arm, reward):
        self.rounds.append(arm)


class MisrecordsSometimes(mc.Greedy):
    def credit(self, reward, chance, u, game):
        return 1 - reward if 0.1 < u < 0.4 else reward


class Boastful(mc.UCB):
    def upper_bound(self, gaps, rounds, game):
        return np.log(rounds) + 1


class Modest(mc.UCB):
    def lower_bound(self, gaps, rounds, game):
        return rounds * gaps.mean() / 4


class FewPulls(mc.UCB):
    def pulls_bound(self, gaps, game):
        return np.where(gaps > 0, 10.0, np.nan)


def claiming(formula):
    return type("Claimant", (mc.IndexPolicy,), {"monotone": True, "index": formula})()


class ExploresMore(mc.Greedy):
    monotone = True

    def explore(self, game):
        return 1 - 1 / (game.t + 1)


MONOTONE = "the monotone claim is true"
PLANTED = [
    ("the better arm wins", Pessimist(), "of the pulls"),
    ("the better arm wins", type("Undeclared", (mc.Uniform,), {"exploits": True})(), "of the pulls"),
    ("arm order does not matter", FirstOfTies(), "ties"),
    ("edge cases work", NeedsRivals(), "K = 1"),
    ("compiled equals uncompiled", ChangingProperty(), "differ"),
    ("Agent equals the simulator", SharesItsState(), "agent pulled"),
    ("the simulator agrees with exact", MisrecordsSometimes(), "differ"),
    ("stated bounds hold", Boastful(), "regret .* upper"),
    ("stated bounds hold", Modest(), "regret .* lower"),
    ("stated bounds hold", FewPulls(), "pulls .* upper"),
    (MONOTONE, claiming(lambda _, arm, game: arm.mean * (1.5 - arm.mean)), "mean rises"),
    (MONOTONE, claiming(lambda _, arm, game: arm.mean + 1 / game.t), "t rises"),
    (MONOTONE, claiming(lambda _, arm, game: arm.mean + abs(arm.pulls - 1e6)), "with the pulls"),
    (MONOTONE, claiming(lambda _, arm, game: arm.mean + arm.variance), "variance"),
    (MONOTONE, claiming(lambda _, arm, game: mc.Beta(1 + sqrt(arm.total), 1 + arm.seen)), "not linear"),
    (MONOTONE, claiming(lambda _, arm, game: mc.Beta(1 + arm.seen - arm.total, 1 + arm.total)), "lower"),
    (MONOTONE, ExploresMore(), "exploring"),
]


@pytest.mark.parametrize(("check", "policy", "message"), PLANTED)
def test_a_check_catches_its_fault(check, policy, message):
    with pytest.raises(CheckFailedError, match=message):
        CHECKS[check](Subject(policy, None, seed=0))


def test_every_check_has_a_planted_fault():
    assert {check for check, _, _ in PLANTED} == set(CHECKS)


def test_a_report_is_false_and_says_why():
    report = mc.check_policy(Pessimist())
    assert not report
    assert [finding.check for finding in report.failures] == ["the better arm wins"]
    assert repr(report).startswith("pessimist FAILS (the better arm wins)")


def test_a_policy_is_tested_on_the_first_family_that_it_accepts():
    @dataclass(frozen=True)
    class Counts(mc.KLUCB):
        def fit(self, rewards, arms, horizon):
            if rewards.family != "poisson":
                raise self.refuse(rewards)
            return mc.KLUCB().fit(rewards, arms, horizon)

    report = mc.check_policy(Counts())
    assert report
    assert report.rewards == "Poisson"


def test_a_policy_that_does_not_compile_is_still_checked(capsys):
    bonuses = {"scale": 1.0}

    class Slow(mc.IndexPolicy):
        def index(self, arm, game):
            return arm.mean + bonuses["scale"] / arm.pulls

    report = mc.check_policy(Slow())
    assert report
    assert "it does not compile" in [finding.detail for finding in report.findings]
    assert capsys.readouterr().err.count("uncompiled") == 1


def test_the_command_fails_with_the_policy(tmp_path, capsys):
    file = tmp_path / "mine.py"
    file.write_text(
        "import manchot as mc\nclass Mine(mc.IndexPolicy):\n    def index(self, arm, game): return -arm.mean"
    )
    assert main(["policies", f"{file}:Mine", "--check", "--json"]) == 1
    assert json.loads(capsys.readouterr().out)["passed"] is False
    assert main(["policies", "ucb", "--check"]) == 0
