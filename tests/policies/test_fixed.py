import pytest

import manchot as mc


@pytest.mark.parametrize(
    ("text", "weights"),
    [
        ("arm=007", {"007": 1}),
        ("Noël, soldes", {"Noël, soldes": 1}),
        ("arm==1+1", {"=1+1": 1}),
        ("A=0.7, B=30%", {"A": 0.7, "B": 0.3}),
        ("14=0,5,10=0,5", {"14": 0.5, "10": 0.5}),
        ("1=3,2=1", {"1": 3, "2": 1}),
        ("Été=1e-05,Noël, soldes=2", {"Été": 1e-5, "Noël, soldes": 2}),
    ],
)
def test_typed_weights_and_their_spec_read_back(text, weights):
    policy = mc.Fixed.parse(text)
    assert policy.weights == weights
    assert {policy} == {mc.Fixed.parse(policy.spec.removeprefix("fixed:"))}


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("", "needs an arm or weights"),
        ("A=0", "above 0"),
        ("A=-1,B=2", "at least 0"),
        ("A=1,A=2", "two weights"),
        ("A=x,B=1", "Weights are written"),
    ],
)
def test_bad_weights_are_refused(text, problem):
    with pytest.raises(mc.BadValueError, match=problem):
        mc.Fixed.parse(text)


def test_it_is_simulated_like_any_policy():
    bandit = mc.Bandit.bernoulli([0.5, 0.2, 0.6])
    pulls = mc.simulate(bandit, mc.Fixed({1: 1, 3: 3}), 400, 64, 0)[0].pulls.mean(axis=0)
    assert pulls[1] == 0
    assert pulls[0] == pytest.approx(100, abs=4 * (400 * 0.25 * 0.75 / 64) ** 0.5)
    with pytest.raises(mc.BadValueError, match="Unknown arm '4'"):
        mc.simulate(bandit, mc.Fixed(4))


def test_every_engine_goes_by_the_arms_names():
    bandit, policy = mc.Bandit.bernoulli({"2": 0.5, "1": 0.2, "Été": 0.6}), "fixed:2=0,Été=0,1=1"
    assert mc.simulate(bandit, policy, 10, 2)[0].pulls.tolist() == [[0, 10, 0]] * 2
    assert mc.exact(bandit, policy, 10).regret == pytest.approx(4)
    assert mc.Agent("fixed:arm=Été", bandit).choose() == "Été"
