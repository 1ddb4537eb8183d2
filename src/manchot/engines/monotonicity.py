"""Tests a policy's `monotone = True` on grids of records, before an engine relies on it.

The policy's own stages evaluate the grids, so a compiled policy is tested on millions of records in some
milliseconds. One grid is coarse in the pulls, the mean and t. Three more are each dense in one of them.
"""

from math import isfinite, prod, sqrt

import numpy as np
from numpy.typing import NDArray

from manchot.bandits.bandit import Problem
from manchot.bandits.laws import Beta
from manchot.bandits.varying import RandomBandit
from manchot.engines.blame import PolicyError
from manchot.engines.leap.stages import describe
from manchot.engines.player import Player
from manchot.engines.step.block import Block
from manchot.engines.step.picking import PolicyFailedError
from manchot.numerics.jit import call, kernel
from manchot.numerics.structs import Floats, Struct

_SPARSE_SIZE = 5
_TOLERANCE = 1e-11  # Relative. A smaller decrease is rounding.
_ROUND_NUMBERS = np.r_[
    np.outer(np.arange(10, 100), 10.0 ** np.arange(3, 15)).ravel(), 2.0 ** np.arange(14, 50)
]
_VIOLATIONS: dict[tuple[object, ...], str | None] = {}


def find_violation(player: Player, problem: Problem) -> str | None:
    """How the index or `explore` breaks the promise on records that `problem` can produce, if it does."""
    player.compile()
    mean_range = _get_mean_range(problem)
    key = (player.formula.identity, repr(player.game), player.policy.sweeps, mean_range)
    if key not in _VIOLATIONS or not player.compiled:  # `identity` does not cover all uncompiled code.
        try:
            with np.errstate(all="ignore"):
                is_beta = player.score_type is Beta
                _VIOLATIONS[key] = _check_posterior(player) if is_beta else _check_index(player, *mean_range)
        except PolicyError as error:
            _VIOLATIONS[key] = f"on some records {str(error).rstrip('.')}"
    return _VIOLATIONS[key]


def _get_mean_range(problem: Problem) -> tuple[float, float]:
    """The sample means that can occur: the support, with an unbounded tail cut at 8 standard deviations."""
    centres = [problem.prior] if isinstance(problem, RandomBandit) else problem.laws
    margin = 8 * sqrt(2 * max(each.variance for each in (*centres, *problem.laws)))
    low = min(each.support[0] for each in problem.laws)
    high = max(each.support[1] for each in problem.laws)
    return (
        low if isfinite(low) else min(each.mean for each in centres) - margin,
        high if isfinite(high) else max(each.mean for each in centres) + margin,
    )


def _sample_integers(first: float, last: float, size: int) -> Floats:
    """About `size` integers: half of them consecutive from `first`, and half evenly spread on a log scale.

    A large sample also has the numbers at which a formula is likely to switch, and their neighbours.
    """
    last = max(first, last, 1)
    samples = [
        np.arange(first, min(first + size // 2, last)),
        np.geomspace(max(first, 1), last, size - size // 2),
    ]
    if size > len(_ROUND_NUMBERS):
        switches = np.r_[_ROUND_NUMBERS, last * np.arange(120) / 120]
        samples += [switches - 1, switches, switches + 1]
    integers = np.unique(np.concatenate(samples).round())
    return integers[(first <= integers) & (integers <= last)]


def _list_grid_sizes(player: Player, axis_count: int) -> list[list[int]]:
    coarse_size, dense_size = (40, 2**15) if player.compiled else (16, 2**8)
    dense_grids = np.where(np.eye(axis_count), dense_size, _SPARSE_SIZE).tolist()
    return [[coarse_size] * axis_count, *dense_grids]


def _check_index(player: Player, low: float, high: float) -> str | None:
    min_pulls = max(player.policy.sweeps, 1)
    for round_count, pull_count, mean_count in _list_grid_sizes(player, 3):
        rounds = _sample_integers(min_pulls * player.arms, player.game.horizon, round_count)
        pulls = _sample_integers(min_pulls, player.game.horizon, pull_count)
        means = np.linspace(low, high, mean_count)
        grid = _Grid(player, *np.meshgrid(pulls, means, indexing="ij"), rounds)
        scores = grid.evaluate()
        # A leap looks at the leader's pulls at its end, which can exceed the round at its start.
        scores[pulls > 3 * rounds[:, None]] = np.nan
        rises_with_pulls = _find_decreases(-scores, axis=1).any(axis=1, keepdims=True)
        for is_violated, description in (
            (_find_decreases(scores, axis=2), "falls as the mean rises"),
            (_find_decreases(scores, axis=0), "falls as t rises"),
            (_find_decreases(scores, axis=1) & rises_with_pulls, "both rises and falls with the pulls"),
        ):
            if is_violated.any():
                t, n, mean = (
                    axis[index]
                    for axis, index in zip((rounds, pulls, means), np.argwhere(is_violated)[0], strict=True)
                )
                return f"its index {description}, at pulls = {n:.0f}, mean = {mean:g}, t = {t:.0f}"
        if _find_decreases(-np.minimum(grid.epsilons, 1), axis=0).any():
            return "its probability of exploring rises with t"
        if round_count == pull_count == mean_count and not grid.ignores_other_fields():
            return "its index reads the variance or the best mean"
    return None


def _check_posterior(player: Player) -> str | None:
    """Thompson's leaps take each parameter of the Beta distribution as linear in the outcomes."""
    first = min(player.policy.sweeps, 1)
    for sizes in _list_grid_sizes(player, 2):
        axes = (_sample_integers(first, max(player.game.horizon, 2), size) for size in sizes)
        successes, failures = np.meshgrid(*axes, indexing="ij")
        pulls = successes + failures
        grid = _Grid(player, pulls, successes / np.maximum(pulls, 1), np.array([player.game.horizon]))
        grid.block.total[: pulls.size] = successes.ravel()
        [parameters] = grid.evaluate()
        origin = parameters[0, 0]
        per_success = (parameters[-1, 0] - origin) / (successes[-1, 0] - first)
        per_failure = (parameters[0, -1] - origin) / (failures[0, -1] - first)
        expected = (
            origin
            + (successes[..., None] - first) * per_success
            + (failures[..., None] - first) * per_failure
        )
        is_linear = abs(parameters - expected) <= 1e-9 * (1 + pulls[..., None] + abs(expected))
        if not is_linear.all():
            cell = tuple(np.argwhere(~is_linear)[0][:2])
            record = f"{successes[cell]:.0f} successes and {failures[cell]:.0f} failures"
            return f"its Beta is not linear in the outcomes, at {record}"
        if min(per_success[0], -per_success[1], -per_failure[0], per_failure[1]) < -1e-9:
            return "a success can lower its Beta, or a failure raise it"
        if sizes[0] == sizes[1] and not grid.ignores_other_fields():
            return "its index reads the variance or the best mean"
    return None


def _find_decreases(values: Floats, axis: int) -> NDArray[np.bool_]:
    """Where a value is below an earlier one along the axis. NaN is skipped."""
    peaks = np.fmax.accumulate(values, axis=axis)
    return values < peaks * (1 - _TOLERANCE * np.sign(peaks))


class _Grid(Struct):
    """Records in the cells of a block, and the stage that evaluates them all at each of `rounds`."""

    block: Block
    stage: int
    rounds: Floats
    round_count: int
    stage_output: Floats
    output_size: int
    values: Floats
    epsilons: Floats

    def __init__(self, player: Player, pulls: Floats, means: Floats, rounds: Floats) -> None:
        super().__init__()
        self._player = player
        self.block = block = player.block(1, arms=pulls.size)
        player.restart(block, 0, 0)
        block.seen[: pulls.size] = pulls.ravel()
        block.mean[: pulls.size] = block.origin[: pulls.size] = means.ravel()
        block.total[: pulls.size] = (pulls * means).ravel()
        block.inverse_root[: pulls.size] = 1 / np.sqrt(pulls.ravel())
        block.cell[0] = -1  # No arm sets a threshold, so that every `Bound` is evaluated.
        is_beta = player.score_type is Beta
        self.stage = player.stage(block, describe) if is_beta else block.score
        self.stage_output = block.scratch if is_beta else block.scores
        self._shape = (len(rounds), *pulls.shape, *[2] * is_beta)
        self.output_size = prod(self._shape[1:])
        self.rounds = rounds
        self.round_count = len(rounds)
        self.epsilons = np.zeros(len(rounds))

    def evaluate(self, variance: float = 0.01) -> Floats:
        """By round, then record: the index, or the two parameters of its Beta distribution."""
        block = self.block
        block.squares[:] = variance * block.seen
        block.best_mean[:] = block.mean + variance
        self.values = np.empty(self._shape)
        with self._player.blamed():
            kernel(_evaluate)(self.address)
            for stage in block.uncompiled:
                if stage.failure and not isinstance(stage.failure, PolicyFailedError):
                    raise stage.failure
        return self.values

    def ignores_other_fields(self) -> bool:
        """Whether the values are the same under another variance and best mean."""
        return np.array_equal(self.evaluate(0.01), self.evaluate(0.2), equal_nan=True)


def _evaluate(grid: _Grid) -> int:
    for index in range(grid.round_count):
        call(grid.stage, grid.block, int(grid.rounds[index]), 0)  # It may report a NaN, which is skipped.
        grid.epsilons[index] = grid.block.epsilon[0]
        for offset in range(grid.output_size):
            grid.values[index * grid.output_size + offset] = grid.stage_output[offset]
    return 0
