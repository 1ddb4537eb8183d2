"""A policy's parameters are its own, whatever their names and types."""

from dataclasses import dataclass, field
from math import log, sqrt

import numpy as np
import pytest
from policy_source import BANDIT, build_index_policy

import manchot as mc


@dataclass(frozen=True)
class ShadowsFields(mc.IndexPolicy):
    horizon: float = 1.0
    width: float = 1.0
    variance: float = 1.5
    best_mean: float = 0.0
    monotone = True

    def index(self, arm, game):
        bonus = sqrt(self.variance * log(self.horizon * game.t) / arm.pulls)
        return arm.mean - self.best_mean + self.width * bonus


def test_parameters_named_like_fields_are_not_taken_for_them():
    assert mc.Agent(ShadowsFields(), 3, rewards="poisson").choose() in "123"
    assert mc.simulate(BANDIT, ShadowsFields(), 10**9, 2, seed=0)[0].engine == "step+leap"


def test_globals_named_like_fields_are_not_taken_for_them():
    setup = "horizon = 2.0\nclass Settings: width = 3.0"
    policy = build_index_policy("return horizon * Settings.width", "sweeps = 0", setup)
    assert mc.Agent(policy, 1, rewards="poisson").scores() == {"1": 6.0}


def test_a_local_object_is_not_taken_for_the_game():
    body = "settings = self.settings\nreturn settings.horizon"
    policy = build_index_policy(body, "sweeps = 0\nclass settings: horizon = 4.0")
    assert mc.Agent(policy, 1).scores() == {"1": 4.0}


def test_a_field_read_through_an_alias_is_still_required():
    policy = build_index_policy("info = game\nreturn min(1.0, info.horizon)")
    with pytest.raises(mc.BadValueError, match="needs to know the horizon"):
        mc.Agent(policy, 1)


def test_a_field_read_in_a_helper_is_still_required():
    policy = build_index_policy("return bonus(game)", setup="def bonus(info): return info.horizon")
    with pytest.raises(mc.BadValueError, match="needs to know the horizon"):
        mc.Agent(policy, 1)


@pytest.mark.parametrize(
    ("setup", "prior"),
    [
        ("", "game[0]"),
        (
            "import functools\nrounds = functools.partial(lambda scale, info: scale * info.t, 1)",
            "rounds(game)",
        ),
        ("class Clock:\n    def read(self, info): return info.t\nclock = Clock()", "clock.read(game)"),
    ],
)
def test_the_exact_solver_sees_a_field_that_is_read_indirectly(setup, prior):
    body = "return mc.Beta(1 + arm.total, 1 + arm.seen - arm.total + {})"
    bandit = mc.Bandit.bernoulli([0.3, 0.6])
    expected = mc.exact(bandit, build_index_policy(body.format("game.t")), 6).regret
    assert mc.exact(bandit, build_index_policy(body.format(prior), setup=setup), 6).regret == pytest.approx(
        expected
    )


@dataclass(frozen=True)
class ByTable(mc.IndexPolicy):
    bonuses: np.ndarray = field(default_factory=lambda: np.array([1.0, 0.5, 0.0]))

    def index(self, arm, game):
        return arm.mean + self.bonuses[min(int(arm.pulls), len(self.bonuses) - 1)]


def test_a_parameter_can_be_an_array(tmp_path, capsys):
    policies = [ByTable(), ByTable(np.zeros(2)), ByTable(np.zeros(200_000)), mc.Greedy()]
    results = mc.simulate(BANDIT, policies, 50, 8, seed=0, save=tmp_path / "results.npz")
    assert results.labels[:2] == ["by-table:bonuses=[1 0.5 0]", "by-table:bonuses=[0 0]"]
    assert results[1].pulls.tolist() == results[2].pulls.tolist() == results[3].pulls.tolist()
    assert results[0].pulls.tolist() != results[3].pulls.tolist()
    assert "uncompiled" not in capsys.readouterr().err
    agent = mc.Agent(ByTable(), 2, seed=0)
    assert mc.Agent.from_json(agent.to_json(), ByTable()).choose() == agent.choose()
    assert mc.exact(BANDIT, policies[1], 6).regret == mc.exact(BANDIT, mc.Greedy(), 6).regret


def test_an_annotation_may_name_a_type_that_is_not_imported():
    policy = build_index_policy("return self.scale", "scale: NotImported = 2.0\nsweeps = 0")
    assert mc.Agent(policy, 1).scores() == {"1": 2.0}


def test_a_policy_may_use_a_lazy_import(capsys):
    policy = build_index_policy("return tanh(0.0) + 1", "sweeps = 0", "lazy from math import tanh")
    assert mc.Agent(policy, 1).scores() == {"1": 1.0}
    assert "uncompiled" not in capsys.readouterr().err


@pytest.mark.parametrize(
    "arm",
    [
        mc.Arm(pulls=10, mean=0.5),
        mc.Arm(pulls=10, total=5),
        mc.Arm(seen=10, total=5),
        mc.Arm(12, 0.5, seen=10),
    ],
)
def test_the_fields_left_out_of_a_record_follow_from_the_others(arm):
    assert mc.Thompson().index(arm, mc.Game(t=100)) == mc.Beta(6, 6)
    assert (arm.mean, arm.pulls >= 10) == (0.5, True)
