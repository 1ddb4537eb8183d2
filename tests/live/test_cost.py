"""How the work of a call grows, counted in SQLite instructions, bytes written and memory."""

import tracemalloc
from contextlib import contextmanager

import pytest

from manchot.live.outcomes import Reward
from manchot.live.sqlite import SQLite


@pytest.fixture
def store(sqlite):
    return sqlite


@contextmanager
def count_instructions(shop):
    steps = []
    with shop._store.transaction() as db:
        db._connection.set_progress_handler(lambda: steps.append(1), 1)
    yield steps
    db._connection.set_progress_handler(None, 1)


def test_a_units_rewards_do_not_slow_its_next_one(create):
    shop, counts = create(every_reward=True, cap=100), []
    shop.choose("u")
    for size in (10, 5000):
        shop.apply([Reward(unit="u", value=1, event=f"{size}-{event}") for event in range(size)])
        shop.choose()
        with count_instructions(shop) as steps:
            shop.reward(unit="u", value=1, event=size)
            shop.choose()
        counts.append(len(steps))
    assert counts[1] < 1.1 * counts[0]


@pytest.mark.parametrize("interval", [0, 7200], ids=["replacements", "counted again"])
def test_a_units_decisions_do_not_slow_its_next_one(create, clock, interval):
    shop, counts = create(window="1h"), []
    for size in (20, 100):
        for visit in range(size):
            shop.choose("u", available="AB"[visit % 2])
            clock.advance(interval)
        with count_instructions(shop) as steps:
            shop.choose("u", available="A")
            shop.reward(unit="u", event=size)
        counts.append(len(steps))
    assert counts[1] < 1.1 * counts[0]


@pytest.mark.parametrize("settings", [{"window": 60}, {"every_reward": True}])
def test_a_commit_writes_bytes_linear_in_the_arms(create, clock, monkeypatch, settings):
    shop, sizes, run = create(list(map(str, range(500))), policy="uniform", **settings), [], SQLite.run
    for _ in range(2):
        shop.apply([Reward(decision.id) for decision in shop.choose_many(3000)])
        clock.advance(100)
    shop.choose()

    def run_and_measure(self, statement, *values):
        sizes.append(sum(len(value) for value in values if isinstance(value, bytes | str)))
        return run(self, statement, *values)

    monkeypatch.setattr(SQLite, "run", run_and_measure)
    for _ in range(20):
        clock.advance(1)
        shop.reward(decision_id := shop.choose().id)
        shop.void(decision_id)
    assert max(sizes) < 100 * 500
    clock.advance(100)
    shop.choose()
    assert max(sizes) > 500**2  # The scheduled refresh.


def test_a_large_void_takes_memory_independent_of_the_arms(create, clock):
    shop = create(list(map(str, range(100))), window="1h", policy="uniform")
    ids = [decision.id for decision in shop.choose_many(20_000)]
    clock.advance(3600)
    shop.choose()
    tracemalloc.start()
    try:
        assert shop.void(ids) == len(ids)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 40e6  # The terms of all these decisions would take 140 MB.
    assert sum(arm.observed for arm in shop.status().arms) == 0
