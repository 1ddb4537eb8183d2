"""A log without propensities must be uniform all along."""

import numpy as np
import pytest
from offline.scenarios import RISING, ROW_COUNT, SWAPPED, build_phases, draw_log, draw_uniform, select_rows

import manchot as mc

TIMES = np.arange(ROW_COUNT, dtype=float)
EVEN = [0.5, 0.5]
HALVES = np.repeat([1.6 / 200, 0.4 / 200], 100)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def assert_rejected(log, cause):
    with pytest.raises(mc.BadValueError, match=rf"(?s)no propensity column.*{cause}.*--propensity"):
        mc.evaluate(log, mc.Uniform())


@pytest.mark.parametrize(
    "probabilities",
    [
        SWAPPED,
        np.linspace([0.38, 0.62], [0.62, 0.38], ROW_COUNT),
        build_phases(ROW_COUNT, *[EVEN] * 37, [1, 0], *[EVEN] * 62),
        build_phases(ROW_COUNT, *[[0.62, 0.38], [0.38, 0.62]] * 30),
        build_phases(ROW_COUNT, HALVES, HALVES[::-1]),
    ],
    ids=["swap", "ramp", "short pause", "cycle", "200 arms"],
)
def test_a_split_that_changes_is_rejected_although_the_totals_are_even(rng, probabilities):
    assert_rejected(draw_log(rng, RISING, probabilities, logged="nothing"), "not uniform along the log")


@pytest.mark.parametrize("key", ["shuffled", "arms", "rewards"])
@pytest.mark.parametrize("times", [TIMES, TIMES // 1000], ids=["seconds", "days"])
def test_the_times_show_a_change_that_the_order_of_the_file_hides(rng, key, times):
    log = draw_log(rng, RISING, SWAPPED, logged="nothing")
    indices = rng.permutation(ROW_COUNT)
    if key != "shuffled":
        indices = indices[np.argsort(getattr(log, key)[indices], kind="stable")]
    assert_rejected(select_rows(log, indices, times), "in time order")


@pytest.mark.parametrize(("key", "cause"), [("arms", "sorted by arm"), ("rewards", "with reward 0")])
def test_a_change_still_shows_after_a_stable_sort_with_no_times(rng, key, cause):
    log = draw_log(rng, RISING, SWAPPED, logged="nothing")
    assert_rejected(select_rows(log, np.argsort(getattr(log, key), kind="stable")), cause)


def test_one_arm_after_the_other_is_rejected_on_its_times_or_on_a_trend_that_runs_through_both(rng):
    in_turn = build_phases(ROW_COUNT, [1, 0], [0, 1])
    log = draw_log(rng, 0.1, in_turn, logged="nothing")
    assert_rejected(select_rows(log, slice(None), TIMES // 1000), "in time order")
    assert_rejected(
        draw_log(rng, np.linspace([0.2], [0.5], ROW_COUNT), in_turn, logged="nothing"), "sorted by arm"
    )


@pytest.mark.parametrize("has_times", [False, True])
@pytest.mark.parametrize(
    "keys", ["arm", "reward", "arm reward", "reward arm", "day arm", "day reward", "day arm reward"]
)
def test_a_sorted_export_of_a_balanced_test_gives_the_same_difference(rng, keys, has_times):
    log = draw_uniform(rng, rate=[0.2, 0.4])
    columns = {"arm": log.arms, "reward": log.rewards, "day": TIMES // 1000}
    indices = np.lexsort([columns[key] for key in reversed(keys.split())])
    result = mc.evaluate(select_rows(log, indices, columns["day"] if has_times else None), mc.Uniform())
    assert result.best_arm == "B"
    assert result.arm_differences == mc.evaluate(log, mc.Uniform()).arm_differences


def test_many_arms_sorted_within_each_minute_are_uniform(rng):
    log = draw_uniform(rng, 10)
    minutes = TIMES // 40
    result = mc.evaluate(select_rows(log, np.lexsort([log.arms, minutes]), minutes), mc.Uniform())
    assert result[0].value == pytest.approx(log.rewards.mean())


def test_arms_that_alternate_are_uniform(rng):
    log = draw_log(rng, 0.1, np.tile(np.eye(3), (1000, 1)), logged="nothing")
    assert [arm.rows for arm in mc.evaluate(log, mc.Uniform()).arms.values()] == [1000] * 3
