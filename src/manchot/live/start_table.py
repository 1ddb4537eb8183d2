"""A table of earlier outcomes, reduced to the counts that start an experiment."""

import numpy as np
from numpy.typing import NDArray

from manchot.errors import BadValueError
from manchot.files.arms import Arms, Counts, Observations, Ratings


def summarize_start(arms: Arms, cap: float) -> dict[str, tuple[float, ...]]:
    """For each arm, its earlier trials and total reward and, unless rewards are 0 or 1, their sd."""
    match arms:
        case Counts():
            totals = zip(arms.trials.tolist(), arms.successes.tolist(), strict=True)
            return dict(zip(arms.names, totals, strict=True))
        case Ratings():
            samples = [(arms.values, counts) for counts in arms.counts]
        case Observations():
            samples = [(rewards, np.ones(len(rewards), np.int64)) for rewards in arms.rewards]
        case _:
            raise BadValueError(f"A start needs counts or observations, not means. Read {arms.description}.")
    summaries = (_summarize_sample(np.minimum(values, cap), counts) for values, counts in samples)
    return dict(zip(arms.names, summaries, strict=True))


def _summarize_sample(values: NDArray[np.float64], counts: NDArray[np.int64]) -> tuple[float, ...]:
    trial_count = counts.sum()
    total = (values * counts).sum()
    return (
        int(trial_count),
        total,
        np.sqrt(((values - total / trial_count) ** 2 * counts).sum() / trial_count),
    )
