"""The error levels, the withdrawal of a winner, and bugs that the scenario suite must catch."""

from itertools import combinations

import live_scenarios as study
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binom

from manchot.live import analysis, decisions, totals, verdict
from manchot.live.estimates import Estimates, build_start_overlap
from manchot.live.outcomes import Reward
from manchot.live.roster import Roster
from manchot.live.settings import Settings
from manchot.theory.sequences import pair_terms

DAY = 86_400


@pytest.fixture
def store(sqlite):
    return sqlite


def serve_day(shop, clock, rates, count=1000):
    """One batch, in which each arm pays exactly its rate. Returns the next day's status."""
    made = shop.choose_many(count)
    for arm, rate in rates.items():
        ids = [decision.id for decision in made if decision.arm == arm]
        shop.apply([Reward(id) for id in ids[: round(rate * len(ids))]])
    clock.advance(DAY)
    return shop.status()


@settings(max_examples=25)
@given(st.integers(2, 4), st.integers(0, 3))
def test_all_claims_that_could_name_a_false_winner_spend_at_most_delta(initial_count, added_count):
    names = tuple("ABCDEFG"[: initial_count + added_count])
    stored = Settings.of(names[:initial_count], window=1)
    arms, spent = range(len(names)), 0
    for restart_count in range(40):
        # With equal arms, each arm's claim against the first other contender, whichever arms are retired.
        levels = np.zeros((len(names), len(names)))
        for contenders in (subset for size in arms[1:] for subset in combinations(arms, size + 1)):
            states = tuple("active" if arm in contenders else "retired" for arm in arms)
            allowed = verdict.compute_error_levels(Roster(names, states, restart_count=restart_count), stored)
            for arm in contenders:
                rival = next(other for other in contenders if other != arm)
                levels[arm, rival] = max(levels[arm, rival], allowed[arm, rival])
        spent += levels.sum()
    assert 0.8 * stored.delta < spent <= stored.delta


@pytest.mark.parametrize("minimize", [False, True])
def test_a_reversed_winner_is_withdrawn_and_the_comparisons_restart(create, clock, minimize, assert_rebuilds):
    shop = create(window="1h", minimize=minimize)
    good, bad = (0.1, 0.2) if minimize else (0.2, 0.1)
    for _ in range(20):
        status = serve_day(shop, clock, {"A": good, "B": bad})
    assert (status.winner, status.leader, status.alerts) == ("A", "A", [])
    assert status.arms[1].lift.value == pytest.approx(bad - good, abs=0.005)
    assert 0 < status.arms[1].lead.low < 0.1 < status.arms[1].lead.high
    statuses = [serve_day(shop, clock, {"A": bad, "B": good}) for _ in range(10)]
    withdrawn = next(status for status in statuses[:4] if status.winner is None)
    assert [(alert.kind, alert.arm) for alert in withdrawn.alerts] == [("winner_withdrawn", "A")]
    assert (withdrawn.arms[1].lift, withdrawn.arms[0].share) == (None, pytest.approx(0.5))
    assert statuses[-1].arms[1].lift.value == pytest.approx(good - bad, abs=0.005)
    assert "The winner A was withdrawn" in repr(statuses[-1])
    assert shop.conclude() == "B"
    assert not shop.status().alerts
    assert_rebuilds(shop)


def test_an_old_proof_is_watched_while_a_new_arm_delays_the_winner(create, clock):
    shop = create(window="1h", policy="uniform")
    for _ in range(20):
        serve_day(shop, clock, {"A": 0.2, "B": 0.1})
    shop.add_arm("C")
    winners = [serve_day(shop, clock, {"A": 0.1, "B": 0.3, "C": 0.07}).winner for _ in range(20)]
    assert set(winners) == {None, "B"}


def test_voiding_the_winners_good_days_is_no_reversal(create, clock):
    shop, start = create(window="1h", policy="uniform"), clock.now
    for _ in range(10):
        serve_day(shop, clock, {"A": 0.2, "B": 0.1})
    shop.void_span(start, start + 5 * DAY)
    assert (shop.status().winner, shop.status().restarted) == ("A", None)
    shop.void_span(start, clock.now)
    assert (shop.status().winner, shop.status().restarted) == (None, None)


def test_amended_outcomes_withdraw_a_winner_only_if_they_undo_its_evidence(create, clock):
    shop, start = create(window="1h", policy="uniform"), clock.now
    made = shop.choose_many(2000)
    first, second = ([Reward(one.id, at=start) for one in made if one.arm == arm] for arm in "AB")
    shop.apply(first[:160] + second[:100])
    clock.advance(DAY)
    shop.choose()
    shop.apply(first[160:260] + second[100:205])
    assert shop.status().winner == "A"
    assert shop.status().arms[1].lead.low < 0
    shop.apply(first[260:560])  # Enough to be stored at once, but they must not be judged alone.
    shop.apply(second[205:520])
    assert (shop.status().winner, shop.status().restarted) == (None, None)


def test_sales_sent_one_arm_after_another_are_no_reversal(create, clock):
    shop, start = create(window="1h", policy="uniform"), clock.now
    made = shop.choose_many(2000)
    clock.advance(DAY)
    for arm, step in (("A", 3), ("B", 10)):
        shop.choose()
        shop.apply([Reward(one.id, at=start) for one in made[::step] if one.arm == arm])
    shop.choose()
    assert (shop.status().winner, shop.status().restarted) == ("A", None)


def test_a_rebuild_does_not_restore_a_winner_whose_outcomes_were_voided(create, clock):
    shop = create(window="1h")
    serve_day(shop, clock, {"A": 1, "B": 0}, count=200)
    shop.choose()
    assert shop.status().winner == "A"
    shop.void_span(0, clock.now)
    shop.rebuild()
    assert shop.status().winner is None


@pytest.mark.parametrize(("void_count", "expected"), [(1, "A"), (12, None)])
def test_only_a_void_that_costs_evidence_requires_a_full_proof(create, clock, void_count, expected):
    shop = create(window="1h", policy="uniform")
    made = shop.choose_many(2000)
    first, second = ([one.id for one in made if one.arm == arm] for arm in "AB")
    shop.apply(list(map(Reward, first[:160] + second[:100])))
    clock.advance(DAY)
    serve_day(shop, clock, {"A": 0.13, "B": 0.13})
    shop.choose()
    assert shop.status().arms[1].lead.low < 0
    shop.void(first[:void_count])
    assert shop.status().winner == expected


@pytest.mark.parametrize(("delay", "expected"), [(3600, "A"), (8 * DAY, None)])
def test_a_challenger_that_reports_sooner_reverses_nothing_until_the_rest_is_lost(
    create, clock, delay, expected
):
    shop = create(every_reward=True, policy="uniform")
    shop.apply([Reward(one.id, one.arm == "A") for one in shop.choose_many(100)])
    made = shop.choose_many(400)
    clock.advance(delay)
    shop.apply([Reward(one.id) for one in made[::4] if one.arm == "B"])
    assert shop.status().winner == expected


def test_wrong_start_counts_do_not_hold_the_best_arm_at_the_floor(create, clock):
    start = {"A": (100_000, 5000), "B": (100_000, 5000), "C": (100_000, 4000)}
    shop = create(list(start), window="1h", start=start)
    winners = [serve_day(shop, clock, {"A": 0.05, "B": 0.05, "C": 0.07}).winner for _ in range(25)]
    assert winners[-1] == "C"


def test_the_status_shows_the_probability_of_the_next_decision(create, clock):
    shop = create(["A", "B", "C"], window="1d")
    for _ in range(6):
        shares = {arm.name: arm.share for arm in serve_day(shop, clock, {"A": 0.2, "B": 0.15, "C": 0.1}).arms}
        decision = shop.choose()
        assert decision.probability == shares[decision.arm]


def test_a_winner_seen_between_rewards_stands(create):
    shop = create(every_reward=True, policy="uniform")
    made = shop.choose_many(400)
    shop.apply([Reward(decision.id, decision.arm == "A") for decision in made[:40]])
    assert shop.status().winner == "A"
    shop.reward(made[-1].id, 0)
    assert shop.status().winner == "A"


def serve_segments(shop, clock):
    """Arm wide has the best pooled mean, since only good visitors see it. Returns A's final share."""
    rng = np.random.default_rng(0)
    for _ in range(20):
        for rates in ({"A": 0.1, "B": 0.05}, {"A": 0.6, "B": 0.4, "wide": 0.45}):
            made = shop.choose_many(500, available=list(rates))
            shop.apply([Reward(decision.id) for decision in made if rng.random() < rates[decision.arm]])
        clock.advance(DAY)
    first, _, wide = shop.status().arms
    assert first.mean < wide.mean
    return first.share


@pytest.mark.parametrize("policy", ["thompson", "ucb:alpha=0.2", "epsilon-greedy"])
def test_no_policy_is_misled_by_an_arm_that_only_good_visitors_see(create, clock, policy):
    assert serve_segments(create(["A", "B", "wide"], window="1h", policy=policy), clock) > 0.8


def assert_too_many_winners(scenario, experiment_count=20):
    winner_count = study.count_outcomes(scenario, experiment_count, equal_arms=True)["wrong_winner"]
    assert winner_count > binom.isf(0.003, experiment_count, 0.05)


def test_planted_bug_a_fixed_sample_test(monkeypatch):
    def z_test(sums, margin):
        return np.where(sums[..., 0] > 1.64 * np.sqrt(sums[..., 1]), np.inf, 0)

    monkeypatch.setattr(verdict, "log_evidence", z_test)
    assert_too_many_winners(study.Scenario())


def test_planted_bug_ignoring_the_logged_probabilities(monkeypatch):
    def compute_as_if_even(reward, played, q, baseline):
        return pair_terms(reward, played, np.where(q < 1, 0.5, 1), baseline)

    monkeypatch.setattr(totals, "pair_terms", compute_as_if_even)
    assert_too_many_winners(study.Scenario(drift=True, weekly=True, thompson=True))


def test_planted_bug_crediting_the_replacement(monkeypatch):
    monkeypatch.setattr(decisions, "_is_outcome_open", lambda *_: False)
    assert all(study.simulate_replacement(seed, paused=True)["wrong_winner"] for seed in range(2))


def test_planted_bug_allocating_by_pooled_means(create, clock, monkeypatch):
    monkeypatch.setattr(
        analysis, "Estimates", lambda record, _: Estimates(record, build_start_overlap(record))
    )
    assert serve_segments(create(["A", "B", "wide"], window="1h", policy="thompson"), clock) < 0.2
