import json

import numpy as np
import pytest

from manchot.live.outcomes import Reward
from manchot.report.formats import json_text


@pytest.fixture
def store(sqlite):
    return sqlite


def pay(shop, made, rates):
    """Reward each arm's decisions at exactly its rate."""
    for arm, rate in rates.items():
        ids = [one.id for one in made if one.arm == arm]
        shop.apply([Reward(id, float(rank < round(rate * len(ids)))) for rank, id in enumerate(ids)])


def test_a_winner_agrees_with_the_intervals(create, assert_rebuilds):
    shop = create(["A", "B", "C"], every_reward=True, policy="uniform")
    pay(shop, shop.choose_many(1500), {"A": 0.3, "B": 0.7, "C": 0.3})
    status = shop.status()
    a, b, c = status.arms
    assert (status.verdict, status.winner) == ("winner", "B")
    assert 0 < b.lift.low < 0.4 < b.lift.high
    assert c.lift.low < 0 < c.lift.high
    assert min(a.lead.low, c.lead.low) > 0
    assert a.low < 0.3 < a.high < b.low < 0.7 < b.high
    assert "B is the winner" in repr(status)
    assert json.loads(json_text(status.to_dict()))["arms"][1]["lift"]["low"] == b.lift.low
    assert_rebuilds(shop)


def test_a_winner_stands_until_its_data_or_its_rivals_change(create, clock):
    shop = create(every_reward=True, policy="uniform")
    made = shop.choose_many(200)
    pay(shop, made, {"A": 0.2, "B": 0.8})
    assert shop.status().winner == "B"
    shop.reward(shop.choose_many(2000)[-1].id, 0)  # So many pending outcomes hide any proof.
    assert shop.status().winner == "B"
    assert shop.status().arms[0].lead.low < 0
    assert "has since come to include 0" in repr(shop.status())
    clock.advance(1)
    shop.void_span(0, clock.now)
    assert shop.status().winner is None
    pay(shop, shop.choose_many(200), {"A": 0.8, "B": 0.2})
    assert shop.status().winner == "A"
    shop.add_arm("C")
    assert shop.status().winner is None
    shop.retire_arm("C")
    assert shop.status().winner == "A"
    shop.retire_arm("A")
    assert shop.status().winner is None


def test_equal_within_a_tolerance(create):
    shop = create(every_reward=True, tolerance=0.1)
    for size, verdict in ((100, "not yet"), (4000, "equal")):
        pay(shop, shop.choose_many(size), {"A": 0.3, "B": 0.3})
        assert shop.status().verdict == verdict


def test_an_arm_that_only_answers_sooner_does_not_win(create):
    shop = create(every_reward=True)
    made = shop.choose_many(2000)
    pay(shop, made, {"A": 0.9})
    pay(shop, made[:50], {"B": 0.9})
    assert shop.status().winner is None


def test_drift_under_a_moving_split_names_no_winner(create, clock):
    shop = create(window="1h", policy="thompson", floor=0.1)
    for rate in (0.10, 0.02):
        made = shop.choose_many(2000)
        pay(shop, made, {"A": rate, "B": rate})
        clock.advance(86400)
        # Lean the second day's split to 90/10 without touching the data.
        shop._allocation._compute_weights = lambda *_: (np.array([1.0, 0.0]), np.inf)
    status = shop.status()
    assert [arm.mean for arm in status.arms] == pytest.approx([0.049, 0.087], abs=0.004)
    assert status.winner is None
    assert status.arms[1].lift.low < 0 < status.arms[1].lift.high
