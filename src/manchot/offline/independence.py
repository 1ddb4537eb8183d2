"""Tests that a log's other columns do not set its split, and that its rows are independent."""

from collections.abc import Iterable
from math import sqrt

import numpy as np
from scipy.special import chdtrc, ndtri

from manchot.errors import BadValueError
from manchot.files.segments import Grouping
from manchot.offline.rows import Rows
from manchot.report.formats import number, percent

_P_VALUE = 2e-4
_MIN_EXPECTED_COUNT = 5
_MAX_SWITCH_FRACTION = 0.1
_MAX_VARIANCE_RATIO = 1.2


def require_even_segments(names: list[str], rows: Rows, segments: Iterable[Grouping]) -> None:
    """Raise if the split of a log without propensities depends on a period or an audience."""
    arm_count = len(names)
    for heading, indices, is_period in segments if arm_count > 1 else ():
        is_large = np.bincount(indices) >= _MIN_EXPECTED_COUNT * arm_count
        levels = (np.cumsum(is_large) * is_large)[indices]  # The small segments share level 0.
        cells = np.bincount(levels * arm_count + rows.arms, minlength=(levels.max() + 1) * arm_count)
        counts = cells.reshape(-1, arm_count)
        counts = counts[counts.sum(axis=1) >= _MIN_EXPECTED_COUNT * arm_count]
        if not is_period and (np.count_nonzero(counts, axis=0) <= 1).all():
            continue  # The column describes the arms, as `channel` does for an email and a notification.
        expected = counts.mean(axis=1, keepdims=True)
        misfits = (counts - expected) ** 2 / expected
        if len(counts) > 1 and chdtrc(len(counts) * (arm_count - 1), misfits.sum()) < _P_VALUE:
            level, arm = np.unravel_index(misfits.argmax(), misfits.shape)
            fraction = percent(counts[level, arm] / counts[level].sum())
            raise BadValueError(
                f"The log has no propensity column, and its split is not uniform: it depends on {heading!r}, "
                f"where {names[arm]!r} has {fraction} of one segment.\n"
                "Add a column 'propensity', the chosen arm's probability. "
                f"If the arm itself sets {heading!r}, leave it out with --ignore."
            )


def require_independent_rows(rows: Rows, units: Iterable[Grouping]) -> None:
    """Raise if each visitor keeps one arm and has correlated rewards, which makes intervals too narrow."""
    for heading, indices, _ in units:
        unit_arms = np.empty(indices.max() + 1, rows.arms.dtype)
        unit_arms[indices] = rows.arms
        switch_count = np.count_nonzero(unit_arms[indices] != rows.arms)
        if switch_count > _MAX_SWITCH_FRACTION * (rows.row_count - len(unit_arms)):
            continue
        means = np.bincount(rows.arms, rows.rewards) / np.maximum(np.bincount(rows.arms), 1)
        residuals = rows.rewards - means[rows.arms]
        squares = np.bincount(indices, residuals**2)
        excesses = np.bincount(indices, residuals) ** 2 - squares  # Each has mean 0 if rows are independent.
        is_significant = excesses.sum() > -ndtri(_P_VALUE) * sqrt(excesses @ excesses)
        if is_significant and (ratio := 1 + excesses.sum() / squares.sum()) > _MAX_VARIANCE_RATIO:
            raise BadValueError(
                f"The rows of each {heading!r} have one arm and correlated rewards, so intervals would be "
                f"{number(sqrt(ratio), 2)} times too narrow.\n"
                f"Export one row for each {heading!r}, with its total or mean reward. "
                "If the rows are independent, leave the column out with --ignore."
            )
