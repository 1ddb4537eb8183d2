from collections import Counter
from decimal import Decimal
from uuid import UUID

import numpy as np
import pytest
from scipy.stats import binomtest

import manchot as mc
from manchot.live.decisions import Choice
from manchot.live.outcomes import Reward
from manchot.policies.ucb import UCB

sqlite_only = pytest.mark.parametrize("store", ["sqlite"], indirect=True)


def shares(shop):
    return [arm.share for arm in shop.status().arms]


def play(shop, means, rounds, batch=50, seed=0):
    rng = np.random.default_rng(seed)
    for _ in range(rounds):
        made = shop.choose_many(batch)
        shop.apply([Reward(one.id, float(rng.random() < means[one.arm])) for one in made])


@pytest.mark.parametrize("policy", [None, "ucb", "kl-ucb", "greedy", "epsilon-greedy", "thompson"])
@sqlite_only
def test_choices_before_any_reward_are_spread(create, policy):
    counts = Counter(
        one.arm for one in create(["A", "B", "C", "D"], window="1h", policy=policy).choose_many(1000)
    )
    assert all(abs(counts[arm] - 250) < 4 * (1000 * 3 / 16) ** 0.5 for arm in "ABCD")


@pytest.mark.parametrize("batch", [1, 400])
@sqlite_only
def test_pending_pulls_count_under_ucb(create, batch):
    shop = create(window="1h", policy=UCB(), start={"A": (10, 6), "B": (10, 5)}, floor=0)
    counts = Counter(one.arm for _ in range(400 // batch) for one in shop.choose_many(batch))
    pulls = np.array([10, 10])
    for _ in range(400):
        pulls[np.argmax(np.array([0.6, 0.5]) + np.sqrt(1.5 * np.log(pulls.sum()) / pulls))] += 1
    assert abs(counts["B"] + 10 - pulls[1]) <= 0.02 * pulls[1] + 1


def test_one_success_and_the_prior_survive_a_restart(create, store):
    shop = create(every_reward=True, policy="thompson", floor=0)
    shop.reward(shop.choose(available=["A"]).id, 1)
    shop.close()
    # Beta(2, 1) beats Beta(1, 1) two times in three.
    assert shares(mc.Experiment.open("shop", store=store)) == pytest.approx([2 / 3, 1 / 3], abs=1e-4)


def test_the_logged_probability_is_the_one_used(create):
    shop = create(window="1h", policy="thompson", start={"A": (3, 3), "B": (0, 0)}, floor=0)
    made = shop.choose_many(4000)
    assert {(one.arm, round(one.probability, 3)) for one in made} == {("A", 0.8), ("B", 0.2)}
    drawn = sum(one.arm == "A" for one in made)
    assert binomtest(drawn, 4000, 0.8).pvalue > 1e-3 > binomtest(drawn, 4000, 0.76).pvalue


@sqlite_only
def test_the_floor(create):
    start = {"A": (10, 9), "B": (10, 1), "C": (10, 1)}
    shop = create(list(start), window="1h", policy="greedy", start=start)
    assert shares(shop) == pytest.approx([0.98, 0.01, 0.01])
    with pytest.raises(ValueError, match="floor"):
        create(list(start), "other", window="1h", floor=0.34)
    tight = create(name="tight", window="1h", floor=0.4)
    with pytest.raises(ValueError, match="floor"):
        tight.add_arm("C")
    assert shares(tight) == pytest.approx([0.5, 0.5])


@sqlite_only
def test_an_arm_that_only_the_start_rules_out_does_not_hold_up_the_verdict(create):
    start = {"A": (10_000, 4_000), "B": (10_000, 6_000), "C": (10_000, 3_000)}
    shop = create(list(start), every_reward=True, start=start)
    assert shares(shop) == pytest.approx([0.495, 0.495, 0.01])
    play(shop, {"A": 0.4, "B": 0.6, "C": 0.3}, rounds=24)  # At the floor, C would get 12 decisions.
    assert shop.status().winner == "B"


@sqlite_only
def test_a_winner_claims_nothing_about_a_retired_arm(create):
    shop = create(["A", "B", "C"], every_reward=True)
    shop.retire_arm("C")
    play(shop, {"A": 0, "B": 1}, rounds=2)
    assert shop.status().summary.endswith("than every other arm that is not retired.")


@sqlite_only
def test_arms_that_an_export_would_confuse_are_refused(create):
    with pytest.raises(ValueError, match="listed twice"):
        create(["A", " A"], window="1h")
    with pytest.raises(ValueError, match="listed twice"):
        create(window="1h").add_arm("A ")


@sqlite_only
def test_a_control_keeps_its_share(create):
    start = {"A": (10, 1), "B": (10, 9), "C": (10, 1)}
    shop = create(list(start), window="1h", policy="greedy", start=start, control="A", control_share=0.2)
    assert shares(shop) == pytest.approx([0.2, 0.79, 0.01])
    assert shop.choose(available="A").probability == 1


def test_only_available_arms_are_drawn(create):
    shop = create(["A", "B", "C"], window="1h")
    assert {one[1:3] for one in shop.choose_many(50, available=["C", "A"])} == {("A", 0.5), ("C", 0.5)}
    with pytest.raises(ValueError, match="Unknown arm 'D'"):
        shop.choose(available=["D"])
    with pytest.raises(ValueError, match="None of the available"):
        shop.choose(available=[])


def test_a_visitor_keeps_a_decision_until_its_arm_is_retired(create):
    shop = create(["A", "B", "C"], window="1h")
    first = shop.choose(unit="42")
    again, other, _, same = shop.choose_many([42, "007", None, "007"])
    assert (again, same) == (first, other)
    assert sum(arm.decisions for arm in shop.status().arms) == 3
    shop.retire_arm(first.arm)
    second = shop.choose(unit="42")
    assert second.arm != first.arm
    assert second.id > first.id
    assert shop.choose(unit="42") == second


def test_records_follow_names(create, clock, assert_rebuilds):
    shop = create(window="1h")
    decision = shop.choose(available="B")
    with pytest.raises(ValueError, match="add or retire"):
        create(["B", "A", "C"], window="1h")
    shop.add_arm("C")
    shop = create(["B", "A", "C"], window="1h")
    shop.retire_arm("B")
    assert shop.reward(decision.id, 1).counted
    clock.advance(3600)
    assert {arm.name: arm.mean for arm in shop.status().arms} == {"A": None, "B": 1, "C": None}
    assert_rebuilds(shop)


@sqlite_only
def test_a_new_arm_does_not_take_all_traffic_while_its_first_window_is_open(create):
    shop = create(window="1h", policy="ucb", start={"A": (1000, 500), "B": (1000, 400)})
    shop.add_arm("C")
    assert Counter(one.arm for one in shop.choose_many(900))["C"] == pytest.approx(300, abs=57)


def test_pause_resume_and_conclude(create):
    shop = create(window="1h")
    visitor = shop.choose("v", available="A")
    shop.pause_arm("A")
    assert shares(shop) == [0, 1]
    with pytest.raises(ValueError, match="last active"):
        shop.retire_arm("B")
    shop.resume_arm("A")
    assert shop.choose("v") == visitor
    with pytest.raises(ValueError, match="no winner yet"):
        shop.conclude()
    shop.conclude("B")
    assert {one[1:3] for one in shop.choose_many(["v", "w", None])} == {("B", 1)}
    assert shop.choose(available="A").arm == "A"


def test_the_default_gives_a_winner_nine_tenths_of_the_traffic(create):
    shop = create(["A", "B", "C"], every_reward=True)
    play(shop, {"A": 0.2, "B": 0.8, "C": 0.1}, rounds=6)
    assert shop.status().winner == "B"
    assert shares(shop)[1] == pytest.approx(0.01 + 0.97 * 0.9)
    assert shop.choose(available=["A", "C"]).arm in "AC"
    assert shop.conclude() == "B"


def test_a_group_of_requests_has_errors_of_its_own(create):
    shop = create(every_reward=True)
    earlier = shop.choose()
    replies = shop.apply(
        [
            Choice("u"),
            Choice("v", ["Z"]),
            Reward(earlier.id, 1),
            Reward(earlier.id, 0),
            Choice("u"),
            Choice(""),
        ]
    )
    assert [isinstance(reply, mc.ManchotError) for reply in replies] == [0, 1, 0, 1, 0, 1]
    assert replies[0] == replies[4]
    assert sum(arm.decisions for arm in shop.status().arms) == 2


@sqlite_only
def test_a_seed_gives_the_same_arms_but_never_the_same_ids(create, tmp_path):
    first, second = create(window="1h"), create(window="1h", store=tmp_path / "other.db")
    ours, theirs = first.choose_many(40), second.choose_many(40)
    assert [one.arm for one in ours] == [one.arm for one in theirs]
    assert [one.id for one in ours] == sorted(one.id for one in ours)
    with pytest.raises(ValueError, match="no decision"):
        second.reward(ours[0].id, 1)


@sqlite_only
def test_two_experiments_with_one_seed_assign_independently(create):
    first, second = (create(name=name, window="1h").choose_many(2000) for name in "xy")
    agreement_count = sum(a.arm == b.arm for a, b in zip(first, second, strict=True))
    assert binomtest(agreement_count, 2000).pvalue > 1e-3


@sqlite_only
def test_fixed_weights_follow_the_names_of_the_available_arms(create):
    shop = create(["c", "b", "a"], window="1h", policy="fixed:a=0.5,b=0.3,c=0.2", floor=0)
    assert shares(shop) == pytest.approx([0.2, 0.3, 0.5])
    assert dict(one[1:3] for one in shop.choose_many(50, ["a", "b"])) == pytest.approx(
        {"a": 0.625, "b": 0.375}
    )
    shop.add_arm("d")
    assert shares(shop) == pytest.approx([0.2, 0.3, 0.5, 0])


@sqlite_only
def test_a_uuid_is_a_unit_and_a_decimal_is_a_reward(create):
    shop, unit = create(every_reward=True, cap=100), UUID(int=7)
    assert shop.choose(unit, available="A") == shop.choose_many([str(unit)])[0]
    shop.reward(unit=unit, value=Decimal("49.90"), event=UUID(int=8))
    assert shop.status().arms[0].mean == pytest.approx(49.9)


@pytest.mark.parametrize("unit", ["", " ", "a\0b", "\ud800", "x" * 501, 1.5, True, b"x"], ids=range(8))
@sqlite_only
def test_a_bad_unit_refuses_its_whole_batch(create, unit):
    shop = create(window="1h")
    with pytest.raises(ValueError, match="A unit must"):
        shop.choose_many(["fine", unit])
    assert not any(arm.decisions for arm in shop.status().arms)


def test_awkward_text_stays_text(create):
    units = ["'; DROP TABLE x; --", "%s ?", "\\N", "a\tb\nc", '{"é"}', "x IS NULL", "🐧" * 500, "1e3", "1000"]
    shop = create(["=1+1", "%s"], name="o'? %", window="1h")
    made = shop.choose_many(units)
    assert len({one.id for one in made}) == len(units)
    assert [shop.choose(unit) for unit in units] == made
    assert shop.choose("Ren\u00e9") == shop.choose("Rene\u0301")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "silence"),
        ({"window": "1h", "every_reward": True}, "silence"),
        ({"window": "soon"}, "duration"),
        ({"window": "5ms"}, "duration"),
        ({"window": -1}, "above 0"),
        ({"window": "1h", "rewards": (1, 5)}, "include 0"),
        ({"window": "1h", "policy": "mine.py:Mine"}, "mine.py"),
        ({"window": "1h", "control": "Z"}, "Unknown arm"),
        ({"window": "1h", "control_share": 0.1}, "control"),
        ({"window": "1h", "start": {"A": (10, 11)}}, "at most"),
        ({"window": "1h", "arms": ["A", "A"]}, "twice"),
        ({"window": "1h", "arms": "AB"}, "two arms"),
        ({"window": "1h", "rewards": "-5..0"}, "minimize"),
        ({"window": "1h", "minimize": "no"}, "True or False"),
        ({"window": "1h", "policy": "discounted-ucb"}, "needs a discount"),
        ({"window": "1h", "policy": "fixed:A=1,Z=1"}, "Unknown arm 'Z'"),
        ({"windw": "1h"}, "window"),
        ({"window": "1h", "policy": "thompson:a=1e-300,b=1e-300"}, "extreme"),
    ],
)
def test_bad_settings_leave_no_store(tmp_path, settings, message):
    with pytest.raises(mc.BadValueError, match=message):
        mc.Experiment.create("x", **{"arms": ["A", "B"], "store": tmp_path / "x.db", **settings})
    assert not list(tmp_path.iterdir())
