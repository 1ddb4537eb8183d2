"""The policies' own formulas, on an experiment's records."""

from dataclasses import MISSING, fields

import numpy as np
import pytest

import manchot as mc
from manchot.live.outcomes import Reward
from manchot.policies.catalog import built_in
from manchot.policies.thompson import Thompson

READY_MADE = [
    name for name, kind in built_in().items() if all(field.default is not MISSING for field in fields(kind))
]


@pytest.fixture
def store(sqlite):
    return sqlite


class Mine(Thompson):
    pass


@pytest.mark.parametrize("policy", READY_MADE)
@pytest.mark.parametrize("minimize", [False, True])
def test_a_built_in_policy_runs_live_or_says_why_not(create, policy, minimize):
    policy += ":discount=0.999" * policy.startswith("discounted")
    try:
        shop = create(
            list("ABC"), every_reward=True, policy=policy, rewards=(1e9, 1e9 + 10), minimize=minimize
        )
    except mc.BadValueError as error:
        refusal = str(error)
    else:
        for _ in range(15):
            made = shop.choose_many(20)
            shop.apply([Reward(one.id, 1e9 + (9 if (one.arm == "B") != minimize else 1)) for one in made])
        shares = [arm.share for arm in shop.status().arms]
        assert sum(shares) == pytest.approx(1)
        assert min(shares) >= 0.01
        assert shares[1] > 0.34 or policy == "uniform"
        return
    assert "order of its rewards" in refusal or "horizon" in refusal


def test_a_discount_ages_outcomes_by_their_decisions(create, assert_rebuilds):
    shop = create(every_reward=True, policy="discounted-thompson:discount=0.5", floor=0)
    made = shop.choose_many(50, available="A")
    for rank in (2, 0, 1):  # The order of arrival, and the 47 still pending, change nothing.
        shop.reward(made[rank].id, 1)
    wins = 1 + 0.5 + 0.25
    assert shop.status().arms[0].share == pytest.approx((1 + wins) / (2 + wins), abs=1e-3)
    shop.void(made[1].id)
    assert shop.status().arms[0].share == pytest.approx(2.25 / 3.25, abs=1e-3)
    assert_rebuilds(shop)


def test_a_store_takes_no_policy_of_the_users_own(create):
    with pytest.raises(ValueError, match="built-in"):
        create(window="1h", policy=Mine())
    with pytest.raises(ValueError, match="order of its rewards"):
        create(window="1h", policy="greedy:step=0.1")


def test_thompsons_integral_is_worked_out_once_for_each_outcome(create, monkeypatch):
    shop, calls = create(every_reward=True, policy="thompson"), []
    first = shop.choose()
    formula = Thompson.chances
    monkeypatch.setattr(Thompson, "chances", lambda *values: calls.append(formula(*values)))
    shop.choose_many(500)
    shop.reward(first.id, 1)
    made = [shop.choose() for _ in range(5)]
    assert len(calls) == 1
    assert not np.isclose([one.probability for one in made], 0.5).any()


def test_amounts_of_one_size_count_as_successes_whatever_the_range(create):
    shop = create(every_reward=True, policy="amount-thompson", rewards=(0, 5000), floor=0)
    shop.reward(shop.choose(available="A").id, 50)
    assert shop.status().arms[0].share == pytest.approx(2 / 3, abs=1e-4)


@pytest.mark.parametrize(
    ("policy", "minimize", "low", "high"),
    [("amount-thompson", False, 0, 0.15), ("amount-thompson", True, 0, 0.15), ("thompson", False, 0.25, 1)],
)
def test_the_default_for_amounts_does_not_turn_them_into_coin_flips(
    create, clock, policy, minimize, low, high
):
    rng, fractions = np.random.default_rng(0), []
    rates = {"A": 0.1, "B": 0.125}
    for run in range(6):
        shop = create(name=str(run), window="1h", rewards=(0, 5000), policy=policy, minimize=minimize)
        for _ in range(20):
            ids = [one.id for one in shop.choose_many(1500) if rng.random() < rates[one.arm]]
            shop.apply(list(map(Reward, ids, rng.gamma(4, 12.5, len(ids)), strict=True)))
            clock.advance(3600)
        fractions.append(shop.status().arms[minimize].decisions / 30_000)
    assert low < np.mean(fractions) < high
