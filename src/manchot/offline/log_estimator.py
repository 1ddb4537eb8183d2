"""Estimates from a log of decisions, once its order and its propensities have been checked."""

from functools import cached_property

import numpy as np

from manchot.bandits.rewards import Rewards
from manchot.files.logs import Log
from manchot.files.segments import list_segments, list_units
from manchot.offline.availability import find_availability
from manchot.offline.independence import require_even_segments, require_independent_rows
from manchot.offline.intervals import MIN_ROWS
from manchot.offline.ordering import restore_order, select_times
from manchot.offline.propensities import (
    Tolerance,
    measure_tolerance,
    require_calibrated,
    require_consistent,
    require_no_excess,
)
from manchot.offline.replay_table import build_replay_table
from manchot.offline.rows import Rows
from manchot.offline.strata import Strata
from manchot.offline.table_estimator import SORTED_BY_REWARD, ReplaySettings, TableEstimator
from manchot.offline.uniformity import require_uniform
from manchot.offline.weighted_estimator import WeightedEstimator
from manchot.offline.weighted_sums import sum_by_window
from manchot.report.formats import number


class LogEstimator(WeightedEstimator):
    """Weights the rows of a log for arms and fixed policies, and replays them for learning policies."""

    method = "snips"

    def __init__(self, log: Log, span: Rewards, settings: ReplaySettings) -> None:
        times = select_times(log.times)
        if log.propensities is None:
            rows = Rows.from_uniform(len(log.names), log.arms, log.rewards)
            tolerance = Tolerance()
            require_uniform(log.names, rows, times, span)
            require_even_segments(log.names, rows, list_segments(log.unused_columns))
        else:
            rows = Rows(len(log.names), log.arms, log.rewards, log.propensities)
            tolerance = measure_tolerance(log.propensities, sum(log.left_out.values()))
            if log.probabilities is not None:
                require_consistent(log.names, rows, log.probabilities)
            require_calibrated(log.names, rows, log.probabilities, tolerance)
        require_independent_rows(rows, list_units(log.unused_columns))

        order, is_chronological, self._is_replayable = restore_order(rows, times)
        self._rows = rows.select(order)
        self._settings = settings
        self._availability = None
        windows = sum_by_window(self._rows, span)
        if log.propensities is not None:
            require_no_excess(log.names, windows if is_chronological else windows.merge(), tolerance)
            probabilities = None if log.probabilities is None else log.probabilities[order]
            self._availability = find_availability(self._rows, probabilities, is_chronological)
        if self._availability is None:
            strata = Strata.from_totals(windows.totals)
        else:
            strata = Strata.from_rows(self._rows, self._availability, span)
        super().__init__(log.names, strata, span, tolerance)

    @cached_property
    def _replay(self) -> TableEstimator | str:
        uniform = np.full(len(self._names), 1 / len(self._names))
        selected = self._strata.find_usable(uniform)
        sums = self._strata.sum_by_arm(selected)
        if problem := self._find_unsupported(uniform, sums, self._strata.count_rows(selected)):
            return problem
        if not self._is_replayable:
            return SORTED_BY_REWARD
        rows = self._rows
        if self._availability is not None:
            rows = rows.select(selected[self._availability.strata])
        table = build_replay_table(rows, self._settings.root_key)
        if len(table) < MIN_ROWS:
            return (
                f"a replay needs {MIN_ROWS} rounds, and at a least propensity of "
                f"{number(rows.propensities.min())} the log gives {len(table)}"
            )
        return TableEstimator(self._names, table, self._span, self._settings, is_sampled=True)
