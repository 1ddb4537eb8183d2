"""Runs of one stopping rule on one problem, played by the step engine."""

import copy
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from manchot.bandits.bandit import Problem
from manchot.bandits.payouts import Payouts
from manchot.bandits.rewards import Rewards
from manchot.engines.blame import PolicyError
from manchot.engines.player import Player
from manchot.engines.step.block import Block, restart
from manchot.engines.step.rounds import payouts_for
from manchot.engines.step.stopping import FIELDS, UNDECIDED, search, stop_or_choose
from manchot.numerics.jit import kernel
from manchot.numerics.lanes import WIDTH
from manchot.numerics.streams import root_key
from manchot.numerics.structs import Floats, Ints
from manchot.policies.identification.contract import StopRule

_CELLS_PER_CALL = 2**20  # Some milliseconds, so that progress moves and Ctrl-C answers.


class Goal(NamedTuple):
    """What counts as an answer, and when to give up."""

    delta: float
    tolerance: float
    cap: int


class Answers(NamedTuple):
    """How each run ended."""

    pulls: Ints
    """By run, then arm."""
    winners: Ints
    """The arm named, or -1 at the cap."""
    gaps: Floats
    """How far the named arm's mean is under the best, or NaN at the cap."""


def no_answers(runs: int, arms: int) -> Answers:
    """Room for this many runs, set to name the first arm unpulled, which is right if there is no other."""
    return Answers(np.zeros((runs, arms), np.int64), np.zeros(runs, np.int64), np.zeros(runs))


class _RulePlayer(Player):
    """A rule's notes and draws are kept as those of a stateful policy are."""

    @property
    def is_stateful(self) -> bool:
        return True

    def _methods(self) -> list[str]:
        return ["winner", "choose", "_delta", "_tolerance", "_gaussian"]

    def _choose_templates(self) -> dict[str, Any]:
        with self.blamed():
            self.first_state = np.array(self._build_first_state(), np.float64)
        if self.first_state.ndim != 2:
            raise PolicyError(f"The start of {self.name} must return an array of two dimensions.")
        return {"choose": (stop_or_choose, {"STATE_AXES": (0, 1)})}


class Searcher:
    """Checks a rule at once, and then plays any range of its runs, from any thread."""

    def __init__(
        self, problem: Problem, rule: StopRule, rewards: Rewards, goal: Goal, seed: int, compiled: bool
    ) -> None:
        rule = copy.copy(rule)
        vars(rule).update(
            _delta=goal.delta, _tolerance=goal.tolerance, _gaussian=rewards.family == "gaussian"
        )
        self.player = _RulePlayer(rule, rewards, len(problem), goal.cap, compiled)
        self._problem, self._cap, self._root = problem, goal.cap, root_key(seed)
        self._is_ready = False

    def lanes(self, runs: int) -> int:
        """How many runs are played in lockstep. The results do not depend on it."""
        self.player.compile()  # Only then is it known whether the rule compiles.
        return WIDTH if self.player.compiled and self.player.arms <= 1024 else 1

    def compile(self, runs: int) -> None:
        """Compile, or load, all that `play` will need."""
        if not self._is_ready:
            self._deal(*self.seats(self.lanes(runs)), 0)
            kernel(search).load()
            self._is_ready = True

    def play(
        self, first_run: int, runs: int, pulse: Callable[[float], None], seats: tuple[Block, Payouts]
    ) -> Answers:
        """Play these runs. `pulse` is told often how many more are done, and may raise to stop."""
        block, payouts = seats
        answers, lanes = no_answers(runs, block.arms), block.lanes
        for done in range(0, runs, lanes):
            count = min(lanes, runs - done)
            self._deal(block, payouts, first_run + done)
            block.picked[:count], block.picked[count:] = UNDECIDED, 0
            with self.player.blamed(block):
                self._search(block, payouts, count, pulse)
            kept, run = slice(done, done + count), np.arange(count)
            cells = block.order[: block.cells].reshape(-1, lanes).T[:count]
            records = block.scratch[: FIELDS * block.cells].reshape(lanes, FIELDS, -1)
            answers.pulls[kept][run[:, None], cells // lanes] = records[:count, 0]
            named, capped = cells[run, block.picked[:count].astype(int)], block.picked[:count] == UNDECIDED
            answers.winners[kept] = np.where(capped, -1, named // lanes)
            answers.gaps[kept] = np.where(capped, np.nan, payouts.gap[named >> payouts.shift])
        return answers

    def seats(self, lanes: int) -> tuple[Block, Payouts]:
        """Memory to play in."""
        block = self.player.block(lanes)
        shape = self.player.first_state.shape  # An uncompiled rule writes its notes here too.
        block.state, block.state_shape = (
            np.empty(block.lanes * shape[0] * shape[1]),
            np.array(shape, np.int64),
        )
        return block, payouts_for(block, self._problem)

    def _deal(self, block: Block, payouts: Payouts, first_run: int) -> None:
        kernel(restart)(block.address, self._root, first_run)
        block.state[:] = np.tile(self.player.first_state.ravel(), block.lanes)
        payouts.deal(self._root, first_run)

    def _search(self, block: Block, payouts: Payouts, runs: int, pulse: Callable[[float], None]) -> None:
        rounds = max(_CELLS_PER_CALL // block.cells // (1 if self.player.compiled else 1000), 1)
        end, undecided, told = self._cap + 1, runs, 0.0  # The last pull is judged as the next round opens.
        for t in range(0, end, rounds):
            stop = min(t + rounds, end)
            undecided = kernel(search).entry(block.address, payouts.address, t, stop)
            done = runs - undecided * (1 - stop / end)
            pulse(done - told)
            told = done
            if not undecided:
                break
