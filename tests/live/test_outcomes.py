from datetime import datetime

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import manchot as mc
from manchot.live.outcomes import Reward
from manchot.live.values import time_text


def arm_a(shop):
    return shop.status().arms[0]


def test_silence_is_zero_once_the_window_closes(create, clock):
    shop = create(window="1h")
    for decision in shop.choose_many(100, available="A")[:3]:
        shop.reward(decision.id, 1)
    clock.advance(3599)
    assert (arm_a(shop).mean, arm_a(shop).pending) == (None, 100)
    assert "Nothing has been learnt yet" in repr(shop.status())
    clock.advance(1)
    assert (arm_a(shop).mean, arm_a(shop).observed, arm_a(shop).pending) == (0.03, 100, 0)


def test_a_quick_arm_is_not_favoured(create, clock):
    shop = create(window="1h", policy="thompson")
    quick, slow = (shop.choose_many(40, available=arm) for arm in "AB")
    for wait, made in ((1, quick), (3000, slow), (600, [])):
        clock.advance(wait)
        shop.apply([Reward(one.id, 1) for one in made[:20]])
        assert arm_a(shop).share == pytest.approx(0.5)
    assert [arm.mean for arm in shop.status().arms] == [0.5, 0.5]


def test_retries_conflicts_and_unknown_ids(create, clock, sql):
    shop = create(window="1h")
    id = shop.choose().id
    assert shop.reward(id, 1)[1:] == ("counted", False)
    clock.advance(7200)
    assert shop.reward(id, 1)[1:] == ("counted", True)
    with pytest.raises(ValueError, match="already has the reward 1, not 0"):
        shop.reward(id, 0)
    for wrong in ("nope", id.replace("1-", "2-"), 1):
        with pytest.raises(ValueError, match="no decision"):
            shop.reward(wrong, 1)
    assert sql("SELECT COUNT(*) FROM manchot_rewards") == [(1,)]


def test_bad_rewards_change_nothing(create, clock, sql):
    shop = create(window="1h")
    id = shop.choose("u").id
    bad = [Reward(id, value) for value in (float("nan"), float("inf"), -0.1, 2, "1", None)]
    bad += [Reward(id, 1, at=at) for at in (clock.now + 3600, datetime(2027, 1, 1), "noon", 1e300)]
    bad += [Reward(), Reward(id, unit="u"), Reward(unit="stranger")]
    assert all(isinstance(reply, mc.BadValueError) for reply in shop.apply(bad))
    assert sql("SELECT COUNT(*) FROM manchot_rewards") == [(0,)]


def test_purchases_add_up_and_are_capped_for_inference_only(create, clock, tmp_path):
    shop = create(window="1h", rewards=(0, 5000), cap=500)
    shop.choose_many(["u", "whale"], available="A")
    for event, amount in (("o1", 30), ("o2", 20), ("o2", 20)):
        shop.reward(unit="u", value=amount, event=event)
    shop.reward(unit="whale", value=4000)
    clock.advance(3600)
    assert arm_a(shop).mean == pytest.approx((50 + 500) / 2)
    shop.export(tmp_path / "log.csv")
    assert pl.read_csv(tmp_path / "log.csv")["reward"].to_list() == [50, 4000]


def test_a_late_reward_is_kept_but_not_counted(create, clock, sql):
    shop = create(window="1h")
    id = shop.choose(available="A").id
    clock.advance(3601)
    receipt = shop.reward(id, 1)
    assert not receipt.counted
    assert "after its window" in receipt.message
    assert sql("SELECT timing, value FROM manchot_rewards") == [("late", 1)]
    assert arm_a(shop).mean == 0
    assert shop.reward(id, 1, at=clock.now - 9000).outcome == "early"
    assert shop.reward(id, 1, at=clock.now - 60).counted
    assert arm_a(shop).mean == 1


@pytest.mark.parametrize("settings", [{"window": "7d"}, {"every_reward": True}])
def test_a_sale_counts_for_the_arm_that_its_unit_was_randomised_to(create, clock, settings, assert_rebuilds):
    shop = create(cap=100, **settings)
    shop.choose("other", available="B")
    shop.apply([Reward(unit="other", value=5, event=event) for event in range(3)])  # Rewards add up here.
    first = shop.choose("u", available="B")
    shop.pause_arm("B")
    clock.advance(86400)
    replacement = shop.choose("u")
    assert (replacement.arm, shop.choose("u")) == ("A", replacement)
    assert shop.reward(unit="u", value=10, event="o1") == (first.id, "counted", False)
    assert shop.reward(replacement.id, 10, event="o1") == (first.id, "counted", True)
    assert shop.reward(replacement.id, 5, event="o2") == (first.id, "counted", False)
    clock.advance(7 * 86400)
    figures = [(arm.decisions, arm.replacements, arm.mean) for arm in shop.status().arms]
    assert figures == [(0, 1, None), (2, 0, pytest.approx(15))]
    assert_rebuilds(shop)


def test_a_second_unnamed_reward_of_a_displaced_unit_is_logged_but_not_counted(create, clock, tmp_path):
    shop = create(window="1h", cap=100)
    shop.reward(shop.choose("u", available="A").id, 30)
    replacement = shop.choose("u", available="B")
    assert shop.reward(replacement.id, 50) == (replacement.id, "replacement", False)
    assert shop.reward(replacement.id, 50).repeated
    clock.advance(3600)
    assert [arm.mean for arm in shop.status().arms] == [30, None]
    shop.export(tmp_path / "log.csv")
    assert pl.read_csv(tmp_path / "log.csv")["reward"].to_list() == [30, 50]


def test_a_delayed_sale_sent_with_the_units_latest_id_counts_for_the_decision_then_in_force(create, clock):
    shop, start = create(window="1h"), clock.now
    first = shop.choose("u", available="A")
    clock.advance(7200)
    assert shop.reward(shop.choose("u", available="B").id, at=start + 60) == (first.id, "counted", False)


def test_a_unit_displaced_after_its_window_counts_again(create, clock):
    shop = create(window="1h", cap=100)
    decisions = []
    for visit in range(40):
        decisions.append(shop.choose("u", available="AB"[visit % 2]))
        assert shop.reward(unit="u", value=1, event=visit) == (decisions[-1].id, "counted", False)
        clock.advance(3601)
    assert shop.reward(unit="u", value=1, event=30) == (decisions[30].id, "counted", True)
    first_time = clock.now - 40 * 3601
    assert shop.reward(unit="u", value=1, event=0, at=first_time) == (decisions[0].id, "counted", True)
    assert shop.reward(unit="u", value=20, event="x", at=first_time + 3700).id == decisions[1].id
    assert [(arm.observed, arm.mean) for arm in shop.status().arms] == [
        (20, pytest.approx(1)),
        (20, pytest.approx(2)),
    ]


def test_without_a_window_a_displaced_unit_counts_again_once_its_only_reward_has_come(create):
    shop = create(every_reward=True)
    shop.reward(shop.choose("u", available="A").id, 1, event="rating-1")
    shop.reward(shop.choose("u", available="B").id, 0, event="rating-2")
    assert [arm.mean for arm in shop.status().arms] == [1, 0]


@pytest.mark.parametrize("by_unit", [False, True])
@pytest.mark.parametrize("events", [(None, None), ("rating-1", "rating-2")])
def test_one_reward_for_each_decision_does_not_give_a_displaced_unit_two(
    create, by_unit, events, assert_rebuilds
):
    shop = create(every_reward=True)
    decisions = shop.choose("u", available="A"), shop.choose("u", available="B")
    rewards = [
        Reward(unit="u", value=value, event=event) if by_unit else Reward(decision.id, value, event=event)
        for decision, value, event in zip(decisions, (0.25, 0.5), events, strict=True)
    ]
    expected = [(decisions[0].id, "counted"), (decisions[1].id, "replacement")]
    assert shop.apply(rewards) == [(*receipt, False) for receipt in expected]
    assert shop.apply(rewards) == [(*receipt, True) for receipt in expected]
    assert [(arm.mean, arm.pending) for arm in shop.status().arms] == [(0.25, 0), (None, 0)]
    assert_rebuilds(shop)


def test_a_replacement_is_exported_and_left_out_by_evaluate(create, clock, tmp_path):
    shop, units = create(window="1h"), [f"u{index}" for index in range(200)]
    displaced = [one.unit for one in shop.choose_many(units) if one.arm == "B"]
    shop.choose_many(displaced, available="A")
    shop.apply([Reward(unit=unit) for unit in displaced])
    clock.advance(3600)
    shop.export(path := tmp_path / "log.csv")
    log = pl.read_csv(path)[200:]
    assert set(log.select("arm", "status", "reward").rows()) == {("A", "replacement", None)}
    assert mc.evaluate(path, ["uniform"]).to_dict()["best_arm"] == "B"


def test_a_reward_needs_its_value_unless_rewards_run_from_0_to_1(create):
    sales, clicks = create(name="sales", window="1h", cap=200), create(name="clicks", window="1h")
    with pytest.raises(ValueError, match="needs its value"):
        sales.reward(sales.choose().id)
    assert clicks.reward(id := clicks.choose().id).counted
    assert clicks.reward(id, 1).repeated


def test_a_nightly_file_goes_by_the_time_of_each_sale(create, clock, tmp_path, assert_rebuilds):
    shop = create(window="1h", cap=100)
    units, sales = tmp_path / "units.csv", tmp_path / "sales.csv"
    units.write_text("Name,Visitor\nx,007\ny,7\nz,8\nw,9\n")
    assert [one.unit for one in shop.choose_many(units, available="A")] == ["007", "7", "8", "9"]
    inside, outside = time_text(clock.now + 1800), time_text(clock.now + 4000)
    sales.write_text(f"client;montant;date\n007;12,5;{inside}\n7;7,5;{inside}\n8;9;{outside}\n1;9;{inside}\n")
    clock.advance(86400)
    with pytest.raises(ValueError, match=r"line 5.*unit '1'"):
        shop.reward_many(sales)
    assert arm_a(shop).mean == 0
    tally = shop.reward_many(sales, skip_unknown=True)
    assert tally == {"counted": 2, "late": 1, "early": 0, "void": 0, "repeated": 0, "unknown": 1}
    assert shop.reward_many(sales, skip_unknown=True)["repeated"] == 3
    assert arm_a(shop).mean == pytest.approx(5)
    assert_rebuilds(shop)


def test_two_equal_sales_in_a_file_are_not_taken_for_a_retry(create, clock):
    shop = create(every_reward=True, cap=100)
    shop.choose("u", available="A")
    sales = pl.DataFrame({"unit": "u", "amount": 20, "time": [clock.now, clock.now + 1]})
    for ambiguous in sales, sales.drop("time"):
        with pytest.raises(ValueError, match="event id"):
            shop.reward_many(ambiguous)
    assert shop.reward_many(sales.with_row_index("order"))["counted"] == 2
    assert shop.reward_many(sales.with_columns(order=0))["repeated"] == 2
    assert arm_a(shop).mean == pytest.approx(40)


def test_a_numpy_truth_value_is_a_reward(create):
    shop = create(every_reward=True)
    shop.reward(shop.choose(available="A").id, np.True_)
    assert arm_a(shop).mean == 1


def test_voided_outcomes_are_not_blamed_on_the_window(create, clock):
    shop = create(window="1h")
    decision = shop.choose()
    clock.advance(3600)
    shop.void(decision.id)
    assert shop.status().summary == "Nothing has been learnt yet: every decision is void or pending."


def test_ids_saved_as_decimals_name_the_same_visitor_and_order(create, tmp_path):
    shop, sales = create(window="1h", cap=100), tmp_path / "sales.csv"
    shop.choose(42)
    shop.reward(unit=42, value=20, event=1001)
    sales.write_text("unit,order_id,reward\n42.0,1001.0,20\n42.0,,5\n")
    tally = shop.reward_many(sales)
    assert (tally["repeated"], tally["counted"]) == (1, 1)


def test_a_span_of_false_zeros_can_be_voided(create, clock, sql, assert_rebuilds):
    shop = create(every_reward=True, policy="thompson")
    shop.apply([Reward(one.id, 1) for one in shop.choose_many(10, available="A")])
    before = arm_a(shop)
    clock.advance(10)
    shop.apply([Reward(one.id, 0) for one in shop.choose_many(100, available="A")])
    assert arm_a(shop).share < 0.2
    assert shop.void_span(clock.now, time_text(clock.now + 1), reason="tracking bug") == 100
    assert shop.void_span(clock.now, clock.now + 1) == 0
    after = arm_a(shop)
    assert (after.mean, after.share, after.decisions, after.void) == (1, before.share, 10, 100)
    assert sql("SELECT COUNT(*) FROM manchot_rewards") == [(110,)]
    assert_rebuilds(shop)


def test_the_export(create, clock, tmp_path):
    shop, path = create(window="1h"), tmp_path / "log.csv"
    shop.export(path)
    assert path.read_text() == "id,time,unit,arm,probability,reward,status,probability:A,probability:B\n"
    made = shop.choose_many(["=paid", "silent", "bounced"])
    shop.reward(made[0].id, 1)
    assert shop.void(units="bounced") == 1
    assert shop.reward(made[2].id, 1).outcome == "void"
    clock.advance(3600)
    shop.add_arm("C")
    made.append(shop.choose(available="C"))
    shop.export(path)
    log = pl.read_csv(path).to_dict(as_series=False)
    assert list(zip(log["id"], log["arm"], log["probability"], strict=True)) == [one[:3] for one in made]
    assert log["time"][0] == "2027-01-15T08:00:00.000Z"
    assert log["unit"] == ["'=paid", "silent", "bounced", None]
    assert log["status"] == ["counted", "counted", "void", "pending"]
    assert log["reward"] == [1, 0, 1, None]
    assert log["probability:C"] == [0, 0, 0, 1]


def test_long_jobs_go_through_the_whole_log(create, clock, tmp_path, assert_rebuilds):
    shop = create(window="1h")
    made = shop.choose_many(12_000)
    shop.reward_many(pl.DataFrame({"id": [one.id for one in made[::2]], "click": 1}))
    clock.advance(3600)
    shop.export(tmp_path / "log.parquet")
    log = pl.read_parquet(tmp_path / "log.parquet")
    assert (log["id"].to_list(), log["reward"].to_list()) == ([one.id for one in made], [1, 0] * 6000)
    assert_rebuilds(shop)
    assert shop.void_span(0, clock.now) == 12_000


def test_earlier_counts_guide_traffic_but_prove_nothing(create, tmp_path):
    (tmp_path / "last.csv").write_text("arm,trials,successes\nA,1000,10\nB,1000,200\n")
    status = create(window="1h", policy="thompson", start=tmp_path / "last.csv").status()
    assert (status.arms[1].share, status.winner) == (pytest.approx(0.99), None)


STEPS = st.tuples(
    st.sampled_from(["choose", "reward", "reward", "void", "wait", "add", "return"]), st.integers(0, 99)
)


@settings(max_examples=25)
@given(st.lists(STEPS, min_size=15, max_size=30), st.sampled_from([None, 60]))
def test_totals_equal_a_rebuild_after_any_history(tmp_path_factory, assert_rebuilds, steps, window):
    now = [1e9]
    store = tmp_path_factory.mktemp("history") / "x.db"
    options = {"window": window, "every_reward": window is None, "clock": lambda: now[0]}
    with mc.Experiment.create("x", ["A", "B"], store=store, seed=1, **options) as shop:
        made = shop.choose_many(range(3))
        for step, size in steps:
            id = made[size % len(made)].id
            match step:
                case "choose":
                    made += shop.choose_many(size % 7)
                case "reward":
                    shop.reward(id, size / 99, event=size, at=now[0] - size)
                case "void":
                    shop.void(id)
                case "wait":
                    now[0] += size
                case "add":
                    shop.add_arm(str(size % 3))
                case "return":
                    made.append(shop.choose(size % 3, available="AB"[size % 2]))
        assert_rebuilds(shop)
        arms = shop.status().arms
        assert sum(arm.decisions + arm.void + arm.replacements for arm in arms) == len(set(made))
