import pytest

from manchot.live.outcomes import Reward
from manchot.live.page import status_page


def get_alerts(shop):
    return [(alert.kind, alert.arm) for alert in shop.status().alerts]


def test_late_and_early_rewards_are_counted_for_each_arm(create, clock, assert_rebuilds):
    shop, start = create(window="1h"), clock.now
    first, second = (shop.choose_many(100, available=arm) for arm in "AB")
    shop.apply([Reward(decision.id) for decision in first[:50] + second[:50]])
    clock.advance(7200)
    shop.reward(first[50].id)
    assert get_alerts(shop) == []
    late = [Reward(decision.id) for decision in first[50:70]]
    shop.apply([*late, *late, *(Reward(decision.id, at=start - 3600) for decision in second[50:57])])
    status = shop.status()
    assert [(arm.late_rewards, arm.early_rewards) for arm in status.arms] == [(20, 0), (0, 7)]
    assert get_alerts(shop) == [("late_rewards", None), ("early_rewards", None)]
    assert "20 of 127 rewards were late" in repr(status)
    assert "20 of 127 rewards were late" in status_page(status).html()
    assert_rebuilds(shop)
    shop.apply([reward._replace(at=start + 60) for reward in late])
    assert shop.status().arms[0].late_rewards == 0
    assert get_alerts(shop) == [("early_rewards", None)]
    assert_rebuilds(shop)


def test_an_arm_that_never_reports_cannot_win_by_its_silence(create, clock):
    shop = create(window="1h", minimize=True)
    made = shop.choose_many(2000)
    shop.apply([Reward(decision.id) for decision in made[:400] if decision.arm == "A"])
    clock.advance(3600)
    status = shop.status()
    assert (status.winner, get_alerts(shop)) == (None, [("silent_arm", "B")])
    assert status.arms[1].share < 0.6
    with pytest.raises(ValueError, match="no winner yet"):
        shop.conclude()
    shop.reward(next(decision.id for decision in made if decision.arm == "B"), 0, at=clock.now - 1)
    assert (shop.status().winner, get_alerts(shop)) == ("B", [])


@pytest.mark.parametrize("settings", [{"window": "1h"}, {"every_reward": True}])
def test_total_silence_raises_an_alert_only_after_many_decisions(create, clock, settings):
    shop = create(**settings)
    for count, expected in ((200, []), (2200, [("silent_arm", "A"), ("silent_arm", "B")])):
        shop.choose_many(count)
        clock.advance(3600)
        assert get_alerts(shop) == expected


def test_a_rare_reward_is_not_taken_for_silence(create, clock):
    shop = create(window="1h")
    shop.reward(next(decision.id for decision in shop.choose_many(4000) if decision.arm == "A"))
    clock.advance(3600)
    assert get_alerts(shop) == []


def test_lost_rewards_that_prevent_a_winner_can_be_voided(create, clock):
    shop = create(every_reward=True, policy="uniform")
    made = shop.choose_many(2000)
    shop.apply([Reward(one.id, one.arm == "A" and index % 5 == 0) for index, one in enumerate(made[500:])])
    assert (shop.status().winner, get_alerts(shop)) == (None, [("pending_rewards", None)])
    assert shop.void_span(0, clock.now + 1, pending_only=True) == 500
    assert (shop.status().winner, get_alerts(shop)) == ("A", [])
    with pytest.raises(ValueError, match="needs every_reward"):
        create(name="clicks", window="1h").void_span(0, 1, pending_only=True)
