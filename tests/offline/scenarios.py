"""Simulated logs and counts of equal arms, under the drifts and traffic changes that mislead."""

import numpy as np

from manchot.files.logs import CountTable, FullInformation, Log

ROW_COUNT = 6000
AMOUNTS = (5.0,) * 12 + (20.0,) * 7 + (200.0,)


def name_arms(arm_count):
    return list("ABCDEFGHIJ"[:arm_count]) if arm_count <= 10 else [f"arm{i:04}" for i in range(arm_count)]


def build_phases(row_count, *phases):
    """An array with one entry for each row, from `phases` of equal length."""
    return np.array(phases, float)[np.arange(row_count) * len(phases) // row_count]


def draw_log(rng, rates, probabilities, *, logged="propensity", amounts=(1.0,), row_count=None):
    """A log whose `rates` and `probabilities` broadcast to (rows, arms).

    `logged` is "nothing", "propensity" for the chosen arm's probability, or "columns" for every arm's.
    """
    rates, probabilities, _ = np.broadcast_arrays(rates, probabilities, np.empty((row_count or 1, 1)))
    row_count, arm_count = probabilities.shape
    indices = np.arange(row_count)
    arms = (rng.random((row_count, 1)) > probabilities.cumsum(axis=1)[:, :-1]).sum(axis=1, dtype=np.int32)
    rewards = (rng.random(row_count) < rates[indices, arms]) * rng.choice(amounts, row_count)
    propensities = None if logged == "nothing" else probabilities[indices, arms]
    columns = probabilities if logged == "columns" else None
    return Log(name_arms(arm_count), arms, rewards, propensities, columns, {}, "a simulated log")


def draw_counts(rng, rates, trials):
    """A count table of `trials` (strata, arms) at `rates`."""
    trials = np.array(trials)
    successes = rng.binomial(trials, rates).ravel()
    strata, arms = np.indices(trials.shape, np.int32).reshape(2, -1)
    counts = np.column_stack([trials.ravel() - successes, successes])
    return CountTable(
        name_arms(trials.shape[1]), arms, np.array([0.0, 1.0]), counts, strata, "simulated counts"
    )


def select_rows(log, indices, times=None):
    """The rows of `log` at `indices`, with their `times` if given."""
    columns = (log.arms, log.rewards, log.propensities, log.probabilities)
    selected = (None if column is None else column[indices] for column in columns)
    return Log(
        log.names,
        *selected,
        {},
        log.description,
        parse_times=lambda: None if times is None else times[indices],
    )


def draw_uniform(rng, arm_count=2, rate=0.1, **options):
    options = {"logged": "nothing", "row_count": ROW_COUNT} | options
    return draw_log(rng, rate, np.full(arm_count, 1 / arm_count), **options)


def draw_sorted(rng, key):
    log = draw_uniform(rng, rate=np.linspace(0.05, 0.15, ROW_COUNT)[:, None])
    return select_rows(log, np.argsort(getattr(log, key), kind="stable"))


RISING = build_phases(ROW_COUNT, [0.05], [0.15])
SWAPPED = build_phases(ROW_COUNT, [0.9, 0.1], [0.1, 0.9])
ADDED = build_phases(ROW_COUNT, [0.6, 0.4, 0], [0.3, 0.3, 0.4])
SPIKE = build_phases(ROW_COUNT, *[[0.05]] * 10, [0.9], *[[0.05]] * 19)
PAUSED = build_phases(ROW_COUNT, *[[0.3, 0.3, 0.4]] * 10, [0.5, 0.5, 0], *[[0.3, 0.3, 0.4]] * 19)
RAMP = np.linspace([0.05, 0.95], [0.95, 0.05], ROW_COUNT)

EQUAL_ARMS = {
    "2 arms, no propensities": draw_uniform,
    "10 arms, no propensities": lambda rng: draw_uniform(rng, 10),
    "200 arms, no propensities": lambda rng: draw_uniform(rng, 200),
    "rare clicks": lambda rng: draw_uniform(rng, rate=0.003),
    "amounts, split 90/10": lambda rng: draw_log(rng, 0.1, [0.9, 0.1], amounts=AMOUNTS, row_count=ROW_COUNT),
    "lognormal amounts, split 90/10": lambda rng: draw_log(
        rng, 0.1, [0.9, 0.1], amounts=rng.lognormal(0, 2, ROW_COUNT), row_count=ROW_COUNT
    ),
    "drift, sorted by arm": lambda rng: draw_sorted(rng, "arms"),
    "drift, sorted by reward": lambda rng: draw_sorted(rng, "rewards"),
    "drift, split swapped": lambda rng: draw_log(rng, RISING, SWAPPED),
    "drift from 0 to 1, split ramped": lambda rng: draw_log(rng, np.linspace([0], [1], ROW_COUNT), RAMP),
    "drift, arm added, with columns": lambda rng: draw_log(rng, RISING, ADDED, logged="columns"),
    "drift, arm added": lambda rng: draw_log(rng, RISING, ADDED),
    "drift, arm retired": lambda rng: draw_log(rng, RISING, ADDED[::-1]),
    "spike, arm paused": lambda rng: draw_log(rng, SPIKE, PAUSED),
    "counts, Simpson's paradox": lambda rng: draw_counts(rng, [[0.1], [0.02]], [[1000, 1000], [1800, 200]]),
    "every arm's reward, drift": lambda rng: FullInformation(
        name_arms(2), (rng.random((ROW_COUNT, 2)) < RISING).astype(float), "a simulated table"
    ),
}
