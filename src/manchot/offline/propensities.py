"""Tests of logged probabilities against each other and against the observed frequencies.

Over rows where an arm could be chosen, true propensities give it weights that average 1 (0 where another arm
was chosen). An excess proves them wrong. A deficit may only mean that the arm had next to no probability.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from manchot.errors import BadValueError
from manchot.numerics.structs import Floats, Struct
from manchot.offline.rows import Bools, Chunk, Rows, scan_rows
from manchot.offline.weighted_sums import Sums, Windows
from manchot.report.formats import count, number, percent

_P_VALUE = 1e-3
_MAX_DECIMALS = 6
_SAMPLE_SIZE = 4096
_MAX_LEFT_OUT_FRACTION = 0.2
_LEVELS = 1000  # Probabilities are grouped to this resolution.
_MAX_DEGREE = 3
_HINT = "The propensity is the probability, from 0 to 1, of the arm chosen on that row (--propensity)."


class Tolerance(NamedTuple):
    """The errors that true propensities may show, beyond sampling noise.

    Attributes:
        rounding: the absolute error of a probability, from its number of decimals.
        left_out: the relative error of a count, from the rows of an export that are not counted.
    """

    rounding: float = 0.0
    left_out: float = 0.0

    def compute_allowance(self, sums: Sums, row_counts: Floats | float) -> Floats:
        """How far each arm's total weight may be from its `row_counts`."""
        # Rounding a propensity by r changes its weight by r w^2. The cap keeps a tiny one from excusing all.
        return np.minimum(self.rounding * sums.ww, sums.w / 2) + self.left_out * row_counts


def measure_tolerance(probabilities: Floats, left_out_count: int) -> Tolerance:
    """The tolerance for logged `probabilities`, which are taken to have at least two decimals."""
    sample = probabilities[:: max(len(probabilities) // _SAMPLE_SIZE, 1)]
    decimals = 2
    while decimals < _MAX_DECIMALS and np.abs(sample - sample.round(decimals)).max() > 1e-7:
        decimals += 1
    return Tolerance(0.5 * 10.0**-decimals, min(left_out_count / len(probabilities), _MAX_LEFT_OUT_FRACTION))


def require_consistent(names: list[str], rows: Rows, probabilities: Floats) -> None:
    """Raise unless each row of `probabilities` (rows, arms) sums to 1 and agrees with the propensity."""
    rounding = measure_tolerance(probabilities, 0).rounding * (1 + 1e-6)
    totals = probabilities.sum(axis=1)
    if (is_invalid := np.abs(totals - 1) > rounding * len(names)).any():
        row = int(is_invalid.argmax())
        raise BadValueError(
            f"The 'probability:' columns sum to {number(totals[row], 6)}, not 1, on row {count(row + 1)}.\n"
            "Give one column for each arm, or leave them out with --ignore and give a propensity column."
        )
    chosen = probabilities[np.arange(rows.row_count), rows.arms]
    rounding += measure_tolerance(rows.propensities, 0).rounding
    if (is_invalid := np.abs(chosen - rows.propensities) > rounding).any():
        row = int(is_invalid.argmax())
        raise BadValueError(
            f"On row {count(row + 1)}, the propensity is {number(rows.propensities[row], 6)} but the "
            f"column 'probability:{names[rows.arms[row]]}' holds {number(chosen[row], 6)}.\n"
            "Correct the column that is wrong, or leave it out with --ignore."
        )


def require_no_excess(names: list[str], windows: Windows, tolerance: Tolerance) -> None:
    """Raise if, over any window, an arm was chosen more often than its propensities allow."""
    for stride, sums in reversed([*windows.iterate_scales()]):
        row_counts = sums.rows.sum(axis=1, keepdims=True)
        scores = _score_weights(sums, row_counts, tolerance.compute_allowance(sums, row_counts))
        if scores.max() > -ndtri(_P_VALUE / windows.scale_count / scores.size):
            window, arm = divmod(int(scores.argmax()), len(names))
            start = window * stride
            row_count = row_counts[window, 0]
            raise BadValueError(
                f"The propensities do not match the log: {names[arm]!r} has "
                f"{percent(sums.rows[window, arm] / row_count)} of rows {count(start + 1)} to "
                f"{count(start + row_count)}, where they imply "
                f"{percent(sums.rows[window, arm] / sums.w[window, arm])}.\n{_HINT}"
            )


def find_deficits(sums: Sums, row_counts: Floats | float, tolerance: Tolerance) -> Bools:
    """Which arms have too little weight for their `row_counts`."""
    scores = _score_weights(sums, row_counts, tolerance.compute_allowance(sums, row_counts))
    return scores < ndtri(_P_VALUE / scores.size)


def has_pooled_deficit(sums: Sums, probabilities: Floats, row_count: int, tolerance: Tolerance) -> bool:
    """Whether a policy with these `probabilities` has too little weight, though no one arm may show it."""
    allowance = tolerance.compute_allowance(sums, row_count) @ probabilities
    return bool(_score_weights(sums.mix(probabilities), row_count, allowance) < ndtri(_P_VALUE))


def _score_weights(sums: Sums, row_counts: Floats | float, allowance: Floats) -> Floats:
    """The standard score of `sums.w - row_counts`, once `allowance` is deducted."""
    error = sums.w - row_counts
    # Both sum((w - 1)^2) and sum(w (w - 1)) estimate the variance; each is too small where the other is not.
    variance = sums.ww - sums.w + np.maximum(-error, 0)
    # Rows that are missing would also have added to the variance.
    variance = variance * np.maximum(row_counts / np.maximum(sums.w, 1), 1)
    return np.sign(error) * np.maximum(np.abs(error) - allowance, 0) / np.sqrt(np.maximum(variance, 1))


def require_calibrated(
    names: list[str], rows: Rows, probabilities: Floats | None, tolerance: Tolerance
) -> None:
    """Raise unless each arm is chosen about a fraction q of the time on the rows that give it probability q.

    This needs the arm's probability on every row: from `probabilities`, or from the propensity with two arms.
    It finds errors that cancel in the weights, such as P(treatment) on the control's rows too.
    """
    if probabilities is None and len(names) != 2:
        return
    arms = range(len(names)) if len(names) > 2 else range(1, len(names))
    levels = np.linspace(0, 1, _LEVELS + 1)
    contrasts = (2 * levels - 1) ** np.arange(_MAX_DEGREE + 1)[:, None]
    for arm in arms:
        state = _Histogram()
        state.arm = arm
        state.complements = probabilities is None
        state.counts = np.zeros((_LEVELS + 1, 2))
        column = rows if probabilities is None else rows._replace(propensities=probabilities[:, arm])
        scan_rows(column, _count_by_level, state)
        row_counts = state.counts.sum(axis=1)
        errors = state.counts[:, 1] - row_counts * levels
        variances = row_counts * (levels * (1 - levels) + 0.5 / _LEVELS)
        allowances = row_counts * (tolerance.rounding + 0.5 / _LEVELS + tolerance.left_out)
        excess = np.maximum(np.abs(contrasts @ errors) - np.abs(contrasts) @ allowances, 0)
        # Bernstein's term in the denominator allows for the skew of a rare arm's count.
        variance = contrasts**2 @ variances + excess * np.abs(contrasts[:, row_counts > 0]).max(axis=1) / 3
        if (excess > -ndtri(_P_VALUE / (2 * len(contrasts) * len(arms))) * np.sqrt(variance)).any():
            raise _build_calibration_error(names[arm], levels, row_counts, state.counts[:, 1])


def _build_calibration_error(name: str, levels: Floats, row_counts: Floats, chosen: Floats) -> BadValueError:
    """Describe the tenth of the range of probabilities where the count is furthest from its expectation."""
    tenths = np.minimum((10 * levels).astype(int), 9)
    actual, expected, sizes = (
        np.bincount(tenths, sums) for sums in (chosen, row_counts * levels, row_counts)
    )
    worst = np.abs(actual - expected).argmax()
    return BadValueError(
        f"The propensities do not match the log: {name!r} has {percent(actual[worst] / sizes[worst])} of "
        f"{count(sizes[worst])} rows where they imply {percent(expected[worst] / sizes[worst])}.\n{_HINT}"
    )


class _Histogram(Struct):
    arm: int
    complements: bool  # Whether the other arm's rows hold 1 minus the probability of `arm`.
    counts: Floats  # By level of probability: the rows that chose another arm, then those that chose `arm`.


def _count_by_level(chunk: Chunk, state: _Histogram) -> int:
    for row in range(chunk.row_count):
        is_chosen = chunk.arms[row] == state.arm
        level = int(min(max(chunk.propensities[row], 0.0), 1.0) * _LEVELS + 0.5)
        level += (state.complements & (not is_chosen)) * (_LEVELS - 2 * level)
        state.counts[2 * level + is_chosen] += 1
    return 0
