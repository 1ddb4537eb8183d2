"""Estimates from a table of counts, compared within its dates or segments."""

import numpy as np

from manchot.bandits.rewards import Rewards
from manchot.files.logs import CountTable
from manchot.offline.propensities import Tolerance
from manchot.offline.strata import Strata
from manchot.offline.weighted_estimator import WeightedEstimator
from manchot.offline.weighted_sums import Sums


class CountEstimator(WeightedEstimator):
    """Weights each stratum by its trials, alike for every arm, which removes Simpson's paradox."""

    method = "counts"
    _replay = "counts have no order to replay; `simulate` plays learning policies on their rates"

    def __init__(self, table: CountTable, span: Rewards) -> None:
        super().__init__(table.names, Strata.from_counts(table, span), span, Tolerance())

    def _adjust_means(self, sums: Sums) -> Sums:
        """Use the plain totals, unless weighting moves some arm's mean by more than its standard error."""
        squares = sums.wwxx - 2 * sums.mean * sums.wwx + sums.mean**2 * sums.ww
        is_confounded = ((sums.plain_mean - sums.mean) * sums.w) ** 2 > np.maximum(squares, 0)
        return sums if is_confounded.any() else sums._replace(wx=np.nan_to_num(sums.plain_mean) * sums.w)
