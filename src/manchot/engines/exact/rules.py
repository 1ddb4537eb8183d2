"""Rules: each gives every arm's chance of being pulled, in all the states of a slab."""

from collections.abc import Callable, Sequence
from math import inf, sqrt

import numpy as np

from manchot.engines.exact.layer import (
    NEGLIGIBLE,
    SlabCursor,
    StateLayer,
    enter_row,
    place_of,
    record_in_row,
    record_of,
    rows_and_width,
)
from manchot.engines.player import Player
from manchot.engines.step.block import Block
from manchot.engines.step.picking import PolicyFailedError, score_all
from manchot.numerics.floats import exp
from manchot.numerics.jit import call, inline, kernel
from manchot.numerics.structs import Floats, Ints, Struct, tail
from manchot.policies.scores import Gumbel

_BATCH = 64


class Rule(Struct):
    """`fill(rule, cursor, slab)` is the kernel that writes `cursor.chances`."""

    def __init__(self, fill: Callable[..., int], nanoseconds: float = 5) -> None:
        """`nanoseconds` is the rough cost of a state, which sets the largest job and the length of a call."""
        super().__init__()
        self.fill, self.nanoseconds = fill, nanoseconds
        self.blocks: list[Block] = []  # Where an uncompiled policy's exceptions are kept.

    def load(self) -> None:
        """Do the costly part of setting up, once the job is known to fit."""

    def prepare(self, layer: StateLayer) -> float:
        """Get ready for a round, and give its chance of exploring."""
        return 0.0

    def for_threads(self, threads: int) -> Sequence[Rule]:
        """A rule for each thread that can work at the same time."""
        return [self] * threads


def least_pulled(rule: Rule, cursor: SlabCursor, slab: int) -> int:
    """The first sweeps go in a random order, so the arms not yet pulled in this one are equally likely."""
    layer = cursor.layer
    rows, width = rows_and_width(layer, slab)
    sweeps_done, waiting = layer.t // layer.arms, layer.arms - layer.t % layer.arms
    for arm in range(layer.arms):
        chance = (layer.pulls[slab * layer.arms + arm] == sweeps_done) / waiting
        for state in range(rows * width):
            cursor.chances[arm * rows * width + state] = chance
    return 0


class IndexTable(Rule):
    """For an index that reads only its own arm and t: it is worked out once a round for each record."""

    block: Block
    soft: bool
    scores: Floats
    pulls: Ints  # The records to score in this round.
    successes: Ints

    def __init__(self, player: Player) -> None:
        self.player = player
        super().__init__(_by_table)
        self.soft = player.score_type is Gumbel

    def load(self) -> None:
        self.block = self.player.block(1, arms=_BATCH)
        self.player.restart(self.block, 0, 0)
        self.blocks = [self.block]
        self.scores = np.empty(record_of(int(self.player.game.horizon), 0))

    def prepare(self, layer: StateLayer) -> float:
        low, end = np.full(layer.t + 1, layer.t + 1), np.zeros(layer.t + 1, np.int64)
        np.minimum.at(low, layer.pulls, layer.low)
        np.maximum.at(end, layer.pulls, layer.low + layer.shape)
        counts = np.maximum(end - low, 0)
        self.pulls = np.repeat(np.arange(layer.t + 1), counts)
        self.successes = np.arange(counts.sum()) + np.repeat(end - counts.cumsum(), counts)
        kernel(_tabulate)(self.address, layer.t, len(self.pulls))
        return float(self.block.epsilon[0])


@inline
def _show(block: Block, cell: int, pulls: int, successes: int) -> None:
    """Write a record as the step engine would have kept it."""
    block.seen[cell], block.total[cell], block.squares[cell] = pulls, successes, successes
    block.mean[cell] = successes / pulls if pulls else block.start
    block.inverse_root[cell] = 1 / sqrt(pulls)


def _tabulate(table: IndexTable, t: int, count: int) -> int:
    block = table.block
    for first in range(0, count, _BATCH):
        for cell in range(_BATCH):
            place = min(first + cell, count - 1)
            _show(block, cell, table.pulls[place], table.successes[place])
        block.cell[0] = -1  # No bar, so that every bound is worked out.
        if call(block.score, block, t, t):
            raise PolicyFailedError
        for place in range(first, min(first + _BATCH, count)):
            table.scores[record_of(table.pulls[place], table.successes[place])] = block.scores[place - first]
    return 0


@inline
def _weight(score: float, best: float, soft: bool) -> float:
    """An arm's chance, up to a factor: ties share, and Gumbel noise gives the others their part."""
    return 1.0 if score == best else exp(max(score - best, -600.0)) if soft else 0.0


@inline
def _share(
    scores: Floats, rival: float, weight: float, of_own: Floats, of_rival: Floats, width: int, soft: bool
) -> None:
    """The chances of each score against a rival that counts `weight` times, and of one such time."""
    for state in range(width):
        best = scores[state] if scores[state] > rival else rival
        own, other = _weight(scores[state], best, soft), _weight(rival, best, soft)
        scale = 1 / (own + other * weight)
        of_own[state], of_rival[state] = own * scale, other * scale


def _by_table(table: IndexTable, cursor: SlabCursor, slab: int) -> int:
    rows, width = rows_and_width(cursor.layer, slab)
    last, weights, soft = cursor.layer.arms - 1, cursor.scratch, table.soft
    for row in range(rows):
        enter_row(cursor, slab, row)
        # Along a row only the last arm's score changes, so the others meet it as one rival.
        rival, rival_weight = -inf, 0.0
        for arm in range(last):
            rival = max(rival, table.scores[record_in_row(cursor, slab, arm)])
        for arm in range(last):
            weights[arm] = _weight(table.scores[record_in_row(cursor, slab, arm)], rival, soft)
            rival_weight += weights[arm]
        scores = tail(table.scores, record_in_row(cursor, slab, last))
        of_last = tail(cursor.chances, (last * rows + row) * width)
        of_rival = tail(weights, last)
        if soft:  # Two copies of the loop, so that only one pays for exponentials.
            _share(scores, rival, rival_weight, of_last, of_rival, width, True)
        else:
            _share(scores, rival, rival_weight, of_last, of_rival, width, False)
        for arm in range(last):
            chances, weight = tail(cursor.chances, (arm * rows + row) * width), weights[arm]
            for state in range(width):
                chances[state] = of_rival[state] * weight
    return 0


class StateByState(Rule):
    """For any policy: it is shown each state that is reached, as a run of the step engine."""

    block: Block
    soft: bool
    by_index: bool

    def __init__(self, player: Player, nanoseconds: float) -> None:
        self.player = player
        super().__init__(_by_state, nanoseconds)
        self.soft, self.by_index = player.score_type is Gumbel, player.by_index

    def load(self) -> None:
        self.block = self.player.block(1)
        self.player.restart(self.block, 0, 0)
        self.blocks = [self.block]

    def for_threads(self, threads: int) -> Sequence[Rule]:
        others = [
            StateByState(self.player, self.nanoseconds) for _ in range(threads - 1) if self.player.compiled
        ]
        for other in others:
            other.load()
        return [self, *others]


def _by_state(rule: StateByState, cursor: SlabCursor, slab: int) -> int:
    layer, block, arms = cursor.layer, rule.block, cursor.layer.arms
    rows, width = rows_and_width(layer, slab)
    for row in range(rows):
        enter_row(cursor, slab, row)
        mass = tail(layer.mass, place_of(layer, slab, cursor.successes))
        for state in range(width):
            chances = tail(cursor.chances, row * width + state)
            if mass[state] < NEGLIGIBLE:
                for arm in range(arms):
                    chances[arm * rows * width] = 0.0
                continue
            for arm in range(arms):
                successes = cursor.successes[arm] + state * (arm == arms - 1)
                _show(block, arm, layer.pulls[slab * arms + arm], successes)
            block.cell[0] = -1
            score_all(block, layer.t, layer.t)
            total, epsilon = _weigh(rule), min(block.epsilon[0], 1.0)
            if not (0 < total < inf and block.epsilon[0] >= 0):
                raise PolicyFailedError
            for arm in range(arms):
                chances[arm * rows * width] = (1 - epsilon) * block.scores[arm] / total + epsilon / arms
    return 0


@inline
def _weigh(rule: StateByState) -> float:
    """Turn the block's scores into weights, and sum them. A negative one makes the sum infinite."""
    scores, best, total = rule.block.scores, -inf, 0.0
    for arm in range(rule.block.arms):
        best = max(best, scores[arm])
    for arm in range(rule.block.arms):
        if rule.by_index:
            scores[arm] = _weight(scores[arm], best, rule.soft)
        total += scores[arm] if scores[arm] >= 0 else inf
    return total
