"""Values and differences from importance-weighted sums. Arms and policies pass the same checks."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from math import nan
from typing import ClassVar

import numpy as np

from manchot.bandits.rewards import Rewards
from manchot.files.columns import listed
from manchot.numerics.structs import Floats
from manchot.offline.answer import Answer, Candidates, Difference
from manchot.offline.intervals import (
    MIN_ROWS,
    allow_for_selection,
    compute_difference_interval,
    compute_interval,
)
from manchot.offline.propensities import Tolerance, find_deficits, has_pooled_deficit
from manchot.offline.rows import Bools
from manchot.offline.strata import Strata
from manchot.offline.table_estimator import TableEstimator, Target
from manchot.offline.weighted_sums import Sums
from manchot.policies.contract import Policy
from manchot.report.formats import count, number

_MAX_UNSUPPORTED_PROBABILITY = 0.01
_ROUNDING_ERROR = 1e-14


class WeightedEstimator(ABC):
    """Estimates from `strata`, whose rewards lie within `span`. A subclass supplies the replay."""

    method: ClassVar[str]

    def __init__(self, names: list[str], strata: Strata, span: Rewards, tolerance: Tolerance) -> None:
        self._names = names
        self._strata = strata
        self._span = span
        self._tolerance = tolerance
        self._totals = strata.totals

    @property
    @abstractmethod
    def _replay(self) -> TableEstimator | str:
        """The estimator of learning policies, on the rows where all arms are available, or why not."""

    def _adjust_means(self, sums: Sums) -> Sums:
        """The arms' `sums` as they are used for values, though not for intervals."""
        return sums

    def estimate_arms(self) -> Candidates:
        """Each arm's mean on the rows that the arms have in common, and each pair's difference on its own."""
        answers = self._estimate_on_common_rows(self._strata.is_available, self._estimate_arms)
        plain_means = self._to_reward(self._totals.plain_mean).tolist()
        answers = [
            replace(one, plain=plain, ips=nan) for one, plain in zip(answers, plain_means, strict=True)
        ]
        return Candidates(dict(zip(self._names, answers, strict=True)), self._compare_arms)

    def estimate_policies(self, targets: dict[str, Target]) -> Candidates:
        """Each policy's value on the rows that they have in common, and each pair's difference on its own."""

        def estimate(selected: Bools) -> list[Answer]:
            return [self._estimate_policy(target, selected) for target in targets.values()]

        def compare(label: str, others: list[str], tail: float) -> list[Difference]:
            results = (self._compare_policies(targets[label], targets[other], tail) for other in others)
            return [Difference(label, other, *one) for other, one in zip(others, results, strict=True) if one]

        usable = np.array([self._find_usable(target) for target in targets.values()], bool)
        answers = self._estimate_on_common_rows(usable.reshape(-1, len(self._strata.sizes)), estimate)
        return Candidates(dict(zip(targets, answers, strict=True)), compare)

    def _estimate_on_common_rows(
        self, usable: Bools, estimate: Callable[[Bools], list[Answer]]
    ) -> list[Answer]:
        """Values that are shown side by side must come from the same rows, or drift would separate them.

        Args:
            usable: the strata that each candidate can use, (candidates, strata).
            estimate: gives each candidate's answer on those of its strata that are selected.
        """
        own_answers = estimate(np.ones(usable.shape[1], bool))
        if usable.all():
            return own_answers
        common = self._strata.find_common(usable, np.array([not answer.problem for answer in own_answers]))
        note = None
        if (row_count := self._strata.count_rows(common)) < self._strata.sizes.sum():
            note = f"judged on the {count(row_count)} rows where all the arms involved could be chosen"
        answers = []
        for own, shared, strata in zip(own_answers, estimate(common), usable, strict=True):
            if own.problem:
                answers.append(own if (strata == common).all() else replace(own, low=nan, high=nan))
            elif strata[common].all():
                answers.append(replace(shared, note=note))
            else:
                problem = "it could be chosen on different rows from the others"
                answers.append(
                    Answer(own.method, effective_rows=own.effective_rows, rows=own.rows, problem=problem)
                )
        return answers

    def _estimate_arms(self, selected: Bools) -> list[Answer]:
        sums = self._strata.sum_by_arm(selected)
        row_counts = self._strata.count_rows_by_arm(selected)
        problems = {
            int(arm): f"its {_describe_deficit(sums.w[arm] / row_counts[arm])}"
            for arm in np.flatnonzero(find_deficits(sums, row_counts, self._tolerance))
        }
        problems |= dict.fromkeys(np.flatnonzero(self._totals.rows == 0).tolist(), "the log never played it")
        limits = compute_interval(allow_for_selection(sums))
        return self._build_answers(
            self._adjust_means(sums), limits, sums.effective_rows, row_counts, problems
        )

    def _estimate_policy(self, target: Target, selected: Bools) -> Answer:
        if not isinstance(target, Policy):
            return self._estimate_fixed(target, selected & self._find_usable(target))
        if isinstance(self._replay, str):
            return Answer("replay", problem=self._replay)
        return self._replay.estimate_policy(target)

    def _estimate_fixed(self, probabilities: Floats, selected: Bools) -> Answer:
        sums = self._strata.sum_by_arm(selected)
        row_count = self._strata.count_rows(selected)
        problem = self._find_unsupported(probabilities, sums, row_count)
        mixed = self._adjust_means(sums).mix(probabilities)
        # A logger that learns leaves its suboptimal arms short of weight, which SNIPS cannot see. So the
        # interval comes from weights that are scaled to give each arm exactly its probability.
        limits = compute_interval(allow_for_selection(sums).mix_balanced(probabilities))
        support = np.minimum(mixed.effective_rows, sums.mix_balanced(probabilities).effective_rows)
        return self._build_answers(mixed, limits, support, row_count, {0: problem} if problem else {})[0]

    def _find_unsupported(self, probabilities: Floats, sums: Sums, row_count: int) -> str | None:
        """Why the arms' `sums` over `row_count` rows do not support a policy with these `probabilities`."""
        is_played = probabilities > 0
        if unplayed := [self._names[arm] for arm in np.flatnonzero(is_played & (self._totals.rows == 0))]:
            return describe_unplayed(unplayed)
        if (is_played & (sums.rows == 0)).any():
            return "on nearly every row, one of the arms that it plays had a probability of 0"
        if has_pooled_deficit(sums, probabilities, row_count, self._tolerance):
            return f"its {_describe_deficit(float(sums.w @ probabilities) / row_count)}"
        unsupported = probabilities * find_deficits(sums, row_count, self._tolerance)
        if unsupported.sum() > _MAX_UNSUPPORTED_PROBABILITY:
            arm = unsupported.argmax()
            return f"it plays {self._names[arm]!r}, whose {_describe_deficit(sums.w[arm] / row_count)}"
        return None

    def _build_answers(
        self,
        sums: Sums,
        limits: tuple[Floats, Floats],
        support: Floats,
        row_counts: Floats | int,
        problems: dict[int, str],
    ) -> list[Answer]:
        """An answer for each entry of `sums`, in the log's units.

        An entry whose `support` is under `MIN_ROWS` effective rows gets no value. One whose index is in
        `problems` gets no interval either.
        """
        values = self._to_reward(sums.mean)
        lows = np.minimum(self._to_reward(limits[0]), values)
        highs = np.maximum(self._to_reward(limits[1]), values)
        ips = values * sums.w / np.maximum(row_counts, 1) if self.method == "snips" else values * nan
        columns = np.array([values, lows, highs, ips, sums.effective_rows, sums.rows, support]).T.tolist()
        answers = []
        for index, (value, low, high, unbiased, effective_rows, rows, least) in enumerate(columns):
            if problem := problems.get(index):
                low = high = nan
            elif round(least, 6) < MIN_ROWS:
                problem = (
                    f"it rests on too few effective rows ({number(least, 2)}, where {MIN_ROWS} are needed)"
                )
            if problem:
                value = unbiased = nan
            answers.append(
                Answer(
                    self.method, value, low, high, effective_rows, int(rows), ips=unbiased, problem=problem
                )
            )
        return answers

    def _compare_arms(self, name: str, others: list[str], tail: float) -> list[Difference]:
        arm = self._names.index(name)
        selected = self._strata.is_available[arm]
        row_counts = self._strata.count_rows_by_arm(selected)
        pair = self._strata.sum_against_each(arm), self._strata.sum_by_arm(selected)
        is_supported = np.ones(len(self._names), bool)
        for sums in pair:
            is_supported &= sums.effective_rows.round(6) >= MIN_ROWS
            is_supported &= ~find_deficits(sums, row_counts, self._tolerance)
        values = self._adjust_means(pair[0]).mean - self._adjust_means(pair[1]).mean
        limits = compute_difference_interval(allow_for_selection(pair[0]), allow_for_selection(pair[1]), tail)
        results = self._scale_differences(values, *limits)
        indices = {self._names[other]: other for other in np.flatnonzero(is_supported)}
        return [
            Difference(name, other, *results[indices[other]], int(row_counts[indices[other]]))
            for other in others
            if other in indices
        ]

    def _compare_policies(
        self, first: Target, second: Target, tail: float
    ) -> tuple[float, float, float, int] | None:
        """`first` minus `second`: the value, its limits and the shared rows, if those support a value."""
        if isinstance(first, Policy) or isinstance(second, Policy):
            return (
                None if isinstance(self._replay, str) else self._replay.compare_policies(first, second, tail)
            )
        selected = self._find_usable(first) & self._find_usable(second)
        answers = self._estimate_fixed(first, selected), self._estimate_fixed(second, selected)
        if any(answer.problem for answer in answers):
            return None
        # What the two policies share cancels. The rest is a difference between two disjoint sets of arms.
        gained = np.maximum(first - second, 0)
        lost = np.maximum(second - first, 0)
        limits = np.zeros((2, 1))
        if gained.any() and lost.any():
            sums = allow_for_selection(self._strata.sum_by_arm(selected))
            parts = sums.mix_balanced(gained / gained.sum()), sums.mix_balanced(lost / lost.sum())
            limits = gained.sum() * np.array(compute_difference_interval(*parts, tail))
        value = np.array([answers[0].value - answers[1].value]) / self._span.width
        return *self._scale_differences(value, *limits)[0], self._strata.count_rows(selected)

    def _scale_differences(
        self, values: Floats, low: Floats, high: Floats
    ) -> list[tuple[float, float, float]]:
        """Differences of scaled rewards in the log's units, each with an interval that includes it."""
        values = np.where(np.abs(values) < _ROUNDING_ERROR, 0, values)
        scaled = self._span.width * np.array([values, np.minimum(low, values), np.maximum(high, values)])
        return [*zip(*scaled.tolist(), strict=True)]

    def _find_usable(self, target: Target) -> Bools:
        return self._strata.find_usable(np.ones(len(self._names)) if isinstance(target, Policy) else target)

    def _to_reward(self, scaled: Floats) -> Floats:
        return self._span.low + self._span.width * scaled


def describe_unplayed(names: list[str]) -> str:
    """The problem of a policy that plays the arms `names`, which have no rows."""
    return f"it plays {listed(names)}, which the log never did"


def _describe_deficit(mean_weight: float) -> str:
    return (
        f"weights average {number(mean_weight, 2)}, not 1. Either there are rows on which it had next to no "
        "probability, or the propensities are wrong"
    )
