"""A claim of `monotone = True` is tested before an engine relies on it."""

import pytest
from policy_source import BANDIT, build_index_policy

import manchot as mc

UCB = "arm.mean + sqrt(1.5 * log(game.t) / arm.pulls)"
FALSE_CLAIMS = [
    ("arm.mean + 1000 / game.t * arm.pulls", "falls as t rises"),
    (f"{UCB} - (7001 <= game.t <= 7003) * arm.mean", "falls as t rises"),
    (f"{UCB} - (arm.pulls == 4321)", "with the pulls"),
    (f"{UCB} - (0.593 < arm.mean < 0.594)", "falls as the mean rises"),
    (f"{UCB} + arm[2]", "variance"),
    ("mc.KLBound(arm.mean, (1 + game.t % 1000) / arm.pulls)", "falls as t rises"),
    ("mc.Beta(1 + min(arm.total, 500), 1 + arm.seen - arm.total)", "not linear"),
]


def simulate(policy, engine, horizon=30_000, **options):
    return mc.simulate(BANDIT, policy, horizon, 2, seed=0, engine=engine, **options)[0]


@pytest.mark.parametrize(("index", "violation"), FALSE_CLAIMS)
def test_a_false_claim_changes_no_result(index, violation, capsys):
    claimant = build_index_policy(f"return {index}", "monotone = True")
    expected = simulate(build_index_policy(f"return {index}", "monotone = False"), "step").pulls
    for engine in ("auto", "step"):
        assert simulate(claimant, engine).pulls.tolist() == expected.tolist()
        assert violation in capsys.readouterr().err
    with pytest.raises(mc.BadValueError, match=f"monotone = True, but .*{violation}"):
        simulate(claimant, "leap")


@pytest.mark.parametrize("start", ["game.horizon / 3", "7_300_000", "2**22"])
def test_a_short_violation_late_in_a_long_run_is_found(start):
    claimant = build_index_policy(f"return {UCB} + (0 <= game.t - {start} < 20)", "monotone = True")
    with pytest.raises(mc.BadValueError, match="falls as t rises"):
        simulate(claimant, "leap", horizon=10**7)


def test_an_uncompiled_claim_is_tested_too():
    claimant = build_index_policy(f"return {FALSE_CLAIMS[0][0]}", "monotone = True")
    with pytest.raises(mc.BadValueError, match="falls as t rises"):
        simulate(claimant, "leap", compiled=False)


@pytest.mark.parametrize(
    "index",
    [
        UCB,
        "log(arm.mean) + sqrt(game.t) / arm.pulls if arm.mean else -inf",
        "mc.KLBound(arm.mean, log(game.t) / arm.pulls)",
        "mc.Beta(0.5 + arm.total, 0.5 + arm.seen - arm.total)",
    ],
)
def test_a_true_claim_leaps(index, capsys):
    assert simulate(build_index_policy(f"return {index}", "monotone = True"), "leap").engine == "leap"
    assert "monotone" not in capsys.readouterr().err
