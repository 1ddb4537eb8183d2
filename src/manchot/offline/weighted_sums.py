"""Importance-weighted sums: the sufficient statistics of every fixed policy."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from manchot.bandits.rewards import Rewards
from manchot.numerics.structs import Floats, Struct
from manchot.offline.rows import Chunk, Rows, scan_rows

_MIN_PROPENSITY = 1e-100  # Keeps the square of a weight finite.
_MIN_WINDOW_ROWS = 16
_MAX_WINDOWS = 1 << 12
_MAX_WINDOW_CELLS = 1 << 18


class Sums(NamedTuple):
    """Sums over rows, with w = 1 / propensity and x the reward scaled to [0, 1].

    The fields are arrays of one shape, usually with an entry for each arm.
    """

    rows: Floats
    x: Floats
    w: Floats
    wx: Floats
    ww: Floats
    wwx: Floats
    wwxx: Floats

    def mix(self, probabilities: Floats) -> Sums:
        """The sums over all arms, once each arm's w is multiplied by its entry in `probabilities`."""
        is_played = np.sign(probabilities)
        squares = probabilities**2
        factors = is_played, is_played, probabilities, probabilities, squares, squares, squares
        return Sums(*(np.atleast_1d(sums @ factor) for sums, factor in zip(self, factors, strict=True)))

    def mix_balanced(self, probabilities: Floats) -> Sums:
        """Like `mix`, with each arm's weights scaled to add up to exactly its probability."""
        return self.mix(probabilities / np.where(self.w > 0, self.w, 1))

    @property
    def mean(self) -> Floats:
        """The weighted mean of x, or NaN without rows."""
        return self.wx / np.where(self.w > 0, self.w, np.nan)

    @property
    def plain_mean(self) -> Floats:
        """The unweighted mean of x, or NaN without rows."""
        return self.x / np.where(self.rows > 0, self.rows, np.nan)

    @property
    def effective_rows(self) -> Floats:
        """The number of equally weighted rows that would give the same variance."""
        return self.w**2 / np.where(self.ww > 0, self.ww, 1)


class Windows(NamedTuple):
    """`sums` of shape (windows, arms), over consecutive windows of `window_rows` rows."""

    window_rows: int
    sums: Sums

    @property
    def totals(self) -> Sums:
        """Each arm's sums over all windows."""
        return Sums(*(sums.sum(axis=0) for sums in self.sums))

    @property
    def scale_count(self) -> int:
        """The number of items that `iterate_scales` yields."""
        return (len(self.sums.rows) - 1).bit_length() + 1

    def merge(self) -> Windows:
        """One window that holds every row."""
        return Windows(self.window_rows * len(self.sums.rows), Sums(*np.array(self.totals)[:, None]))

    def iterate_scales(self) -> Iterator[tuple[int, Sums]]:
        """Yield the sums over windows of 1, 2, 4... times `window_rows`, ending with the whole log.

        Each comes with the number of rows between the starts of its windows. Above the first scale,
        neighbouring windows overlap by half, so that any range of rows nearly fills one of them.
        """
        stride = self.window_rows
        disjoint = np.array(self.sums)
        yield stride, self.sums
        while disjoint.shape[1] > 1:
            overlapping = disjoint[:, :-1] + disjoint[:, 1:]
            yield stride, Sums(*overlapping)
            unpaired = disjoint[:, disjoint.shape[1] // 2 * 2 :]
            disjoint = np.concatenate([overlapping[:, ::2], unpaired], axis=1)
            stride *= 2


def sum_by_arm(rows: Rows, span: Rewards) -> Sums:
    """Each arm's sums over `rows`, whose rewards lie within `span`."""
    return _sum_windows(rows, span, rows.row_count).totals


def sum_by_window(rows: Rows, span: Rewards) -> Windows:
    """Each arm's sums over the shortest windows that keep the table of sums small."""
    window_count = min(_MAX_WINDOWS, max(_MAX_WINDOW_CELLS // rows.arm_count, 8))
    return _sum_windows(rows, span, max(rows.row_count // window_count, _MIN_WINDOW_ROWS, rows.arm_count))


class _Accumulator(Struct):
    low: float
    width: float
    window_shift: int  # A row's window is its index >> window_shift.
    sums: Floats  # By window, then arm, then field of `Sums`.


def _sum_windows(rows: Rows, span: Rewards, min_window_rows: int) -> Windows:
    state = _Accumulator()
    state.low = span.low
    state.width = span.width
    state.window_shift = (min_window_rows - 1).bit_length()
    window_count = (max(rows.row_count - 1, 0) >> state.window_shift) + 1
    state.sums = np.zeros((window_count, rows.arm_count, len(Sums._fields)))
    scan_rows(rows, _accumulate, state)
    return Windows(1 << state.window_shift, Sums(*np.moveaxis(state.sums, 2, 0)))


def _accumulate(chunk: Chunk, state: _Accumulator) -> int:
    sums = state.sums
    scale = 1 / state.width
    for row in range(chunk.row_count):
        w = 1 / max(chunk.propensities[row], _MIN_PROPENSITY)
        x = (chunk.rewards[row] - state.low) * scale
        window = (chunk.start + row) >> state.window_shift
        offset = 7 * (window * chunk.arm_count + chunk.arms[row])
        sums[offset] += 1
        sums[offset + 1] += x
        sums[offset + 2] += w
        sums[offset + 3] += w * x
        sums[offset + 4] += w * w
        sums[offset + 5] += w * w * x
        sums[offset + 6] += w * w * x * x
    return 0
