"""Wrong clocks, and stores restored from a backup."""

import shutil
import time
from pathlib import Path

import polars as pl
import pytest

import manchot as mc

DAY = 86_400


def count_pending(shop):
    return sum(arm.pending for arm in shop.status().arms)


@pytest.mark.parametrize("error", [-120, -30 * DAY, 30 * DAY])
def test_reads_under_a_wrong_clock_close_no_window(create, clock, tmp_path, error):
    shop = create(window="7d")
    for decision in shop.choose_many(200):
        shop.reward(decision.id, decision.arm == "A")
    before = shop.status()
    clock.advance(error)
    assert shop.status().winner == ("A" if error > 0 else None)
    shop.export(tmp_path / "log.csv")
    clock.advance(-error)
    assert shop.status() == create(window="7d").status() == before


def test_a_status_of_closed_windows_writes_nothing(sqlite, clock):
    with mc.Experiment.create("shop", ["A", "B"], window="1h", store=sqlite, clock=clock) as shop:
        shop.choose_many(12_000)
        before = Path(sqlite).read_bytes()
        clock.advance(3600)
        assert count_pending(shop) == count_pending(shop) == 0
        assert Path(sqlite).read_bytes() == before
        clock.advance(-1)
        assert count_pending(shop) == 12_000


def test_a_status_of_a_long_backlog_sees_a_reward_sent_since_the_last(create, clock):
    shop = create(window="1h")
    first = shop.choose_many(12_000, available="A")[0]
    clock.advance(3600)
    assert shop.status().arms[0].mean == 0
    shop.reward(first.id, 1, at=clock.now - 1)
    assert shop.status().arms[0].mean == 1 / 12_000


def test_a_decision_under_a_slow_clock_closes_no_window(create, clock):
    shop = create(window="1h")
    shop.choose_many(10)
    for error in (-2 * DAY, 2 * DAY):
        clock.advance(error)
        shop.choose()
    assert count_pending(shop) == 12


def test_a_clock_that_once_ran_ahead_does_not_stop_the_learning(create, clock):
    shop = create(window="1h", policy="thompson")
    for error in (1e8, -1e8):
        clock.advance(error)
        shop.choose(available="A")
    clock.advance(3600)
    assert shop.status().arms[0].observed == 2
    decision = shop.choose()
    assert decision.probability == pytest.approx({"A": 0.255, "B": 0.745}[decision.arm], abs=1e-3)


def test_postgres_uses_its_own_clock(postgres, monkeypatch, tmp_path):
    now = time.time()
    monkeypatch.setattr(time, "time", lambda: now + 30 * DAY)
    with mc.Experiment.create("shop", ["A", "B"], window="1h", store=postgres) as shop:
        shop.choose()
        shop.export(tmp_path / "log.csv")
    [logged] = pl.read_csv(tmp_path / "log.csv", try_parse_dates=True)["time"]
    assert abs(logged.timestamp() - now) < 600


def test_the_id_of_a_decision_lost_to_a_restore_is_unknown(sqlite, clock, tmp_path):
    with mc.Experiment.create(
        "shop", ["A", "B"], every_reward=True, store=sqlite, clock=clock, seed=0
    ) as shop:
        kept = shop.choose("ada")
        backup = shutil.copy(sqlite, tmp_path / "backup.db")
        lost = shop.choose("bob")
        shop.reward(lost.id, 1)
        shop.choose()
        shop.close()
        shutil.copy(backup, sqlite)
        reissued = shop.choose("cy")
        assert reissued.id[:13] == lost.id[:13]
        for call in (shop.reward, shop.void):
            with pytest.raises(ValueError, match="no decision with the id"):
                call(lost.id)
        assert count_pending(shop) == 2
        assert shop.reward(kept.id).counted
        assert shop.reward(reissued.id).counted
