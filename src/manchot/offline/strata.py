"""A log or a count table reduced to sums by arm and stratum, so that any arms can be put on common rows."""

from dataclasses import dataclass

import numpy as np

from manchot.bandits.rewards import Rewards
from manchot.files.logs import CountTable
from manchot.numerics.structs import Floats
from manchot.offline.availability import Availability
from manchot.offline.rows import Bools, Indices, Rows
from manchot.offline.weighted_sums import Sums, sum_by_arm

_MIN_COMMON_FRACTION = 0.05  # Of the rows of the candidate that has the most.
_MIN_RELATIVE_SHARE = 0.05  # Of an arm's share of all trials, for it to count as running in a stratum.


@dataclass(frozen=True)
class Strata:
    """Sums over cells. A cell holds the rows of one arm in one stratum.

    Attributes:
        sizes: the number of rows in each stratum.
        is_available: whether each arm could be chosen in each stratum, (arms, strata).
        cell_arms: each cell's arm.
        cell_strata: each cell's stratum.
        cell_sums: each cell's sums.
    """

    sizes: Floats
    is_available: Bools
    cell_arms: Indices
    cell_strata: Indices
    cell_sums: Sums

    @classmethod
    def from_totals(cls, totals: Sums) -> Strata:
        """One stratum, in which every arm is available."""
        arms = np.arange(len(totals.rows))
        sizes = totals.rows.sum(keepdims=True)
        return cls(sizes, np.ones((len(arms), 1), bool), arms, np.zeros_like(arms), totals)

    @classmethod
    def from_rows(cls, rows: Rows, availability: Availability, span: Rewards) -> Strata:
        """The strata of a log's `availability`."""
        cell_strata, cell_arms, cells = _index_cells(availability.strata, rows.arms, rows.arm_count)
        sums = sum_by_arm(rows._replace(arm_count=len(cell_arms), arms=cells), span)
        return cls(
            np.bincount(cell_strata, sums.rows), availability.is_available, cell_arms, cell_strata, sums
        )

    @classmethod
    def from_counts(cls, table: CountTable, span: Rewards) -> Strata:
        """The strata of a count table. An arm's propensity is its share of the stratum's trials."""
        strata = np.zeros_like(table.arms) if table.strata is None else table.strata
        cell_strata, cell_arms, cells = _index_cells(strata, table.arms, len(table.names))
        scaled = (table.values - span.low) / span.width
        trials, x, xx = (np.bincount(cells, table.counts @ scaled**power) for power in range(3))
        sizes = np.bincount(cell_strata, trials)
        w = sizes[cell_strata] / np.maximum(trials, 1)
        overall_shares = np.bincount(cell_arms, trials)[cell_arms] / max(trials.sum(), 1)
        is_available = np.zeros((len(table.names), len(sizes)), bool)
        is_available[cell_arms, cell_strata] = (trials > 0) & (w * overall_shares * _MIN_RELATIVE_SHARE <= 1)
        sums = Sums(trials, x, w * trials, w * x, w * w * trials, w * w * x, w * w * xx)
        return cls(sizes, is_available, cell_arms, cell_strata, sums)

    @property
    def totals(self) -> Sums:
        """Each arm's sums over all its rows."""
        return self._sum_cells(np.ones(len(self.cell_arms), bool))

    def find_usable(self, probabilities: Floats) -> Bools:
        """The strata in which every arm that has a positive entry in `probabilities` is available."""
        return self.is_available[probabilities > 0].all(axis=0)

    def count_rows(self, selected: Bools) -> int:
        """The rows of the `selected` strata."""
        return int(self.sizes @ selected)

    def count_rows_by_arm(self, selected: Bools) -> Floats:
        """For each arm, the rows of the `selected` strata on which it is available."""
        return np.einsum("as,s->a", self.is_available, self.sizes * selected)

    def sum_by_arm(self, selected: Bools) -> Sums:
        """Each arm's sums over the `selected` strata in which it is available."""
        return self._sum_cells(
            selected[self.cell_strata] & self.is_available[self.cell_arms, self.cell_strata]
        )

    def sum_against_each(self, arm: int) -> Sums:
        """For each arm, the sums of `arm` over the strata in which both are available."""
        cells = np.flatnonzero((self.cell_arms == arm) & self.is_available[arm, self.cell_strata])
        is_shared = self.is_available[:, self.cell_strata[cells]]
        return Sums(*(np.einsum("ac,c->a", is_shared, sums[cells]) for sums in self.cell_sums))

    def find_common(self, usable: Bools, is_eligible: Bools) -> Bools:
        """The strata that as many eligible candidates as possible can all use.

        Args:
            usable: the strata that each candidate can use, (candidates, strata).
            is_eligible: the candidates to consider. They join from the one with the most rows down, and one
                that would leave too few common rows is skipped.
        """
        row_counts = np.einsum("cs,s->c", usable, self.sizes) * is_eligible
        common = np.ones(len(self.sizes), bool)
        partial = np.flatnonzero(is_eligible & ~usable.all(axis=1))
        for candidate in partial[np.argsort(-row_counts[partial], kind="stable")]:
            if self.count_rows(common & usable[candidate]) >= _MIN_COMMON_FRACTION * row_counts.max():
                common &= usable[candidate]
        return common

    def _sum_cells(self, is_included: Bools) -> Sums:
        arm_count = len(self.is_available)
        return Sums(*(np.bincount(self.cell_arms, sums * is_included, arm_count) for sums in self.cell_sums))


def _index_cells(strata: Indices, arms: Indices, arm_count: int) -> tuple[Indices, Indices, Indices]:
    """The stratum and the arm of each cell that has rows, then each row's cell."""
    keys = strata.astype(np.int64) * arm_count + arms
    is_present = np.zeros(keys.max() + 1, bool)
    is_present[keys] = True
    cell_keys = np.flatnonzero(is_present)
    return cell_keys // arm_count, cell_keys % arm_count, cell_keys.searchsorted(keys)
