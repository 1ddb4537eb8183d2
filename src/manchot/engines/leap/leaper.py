"""Which jobs can skip rounds, and the setting up of a `Run` for those that can."""

from collections.abc import Iterable
from itertools import product

import numpy as np

from manchot.bandits.bandit import Problem
from manchot.bandits.laws import Bernoulli, Beta, RewardLaw
from manchot.bandits.sums import SUMMABLE
from manchot.bandits.varying import ChangingBandit, RandomBandit
from manchot.engines.leap import stages
from manchot.engines.leap.exploring import cross_explorations, next_exploration
from manchot.engines.leap.index import follow_index
from manchot.engines.leap.run import COUNTERS, KEY, NEXT_EXPLORATION, SHORT_WINDOW, Run
from manchot.engines.leap.shortlist import play_shortlist
from manchot.engines.leap.tails import Tails, tails_of
from manchot.engines.leap.thompson import follow_thompson
from manchot.engines.player import Player
from manchot.engines.step.block import Block
from manchot.engines.step.rounds import payouts_for
from manchot.numerics.jit import kernel
from manchot.numerics.streams import LEAPS, branch
from manchot.numerics.structs import Floats
from manchot.policies.contract import overrides
from manchot.policies.scores import Bound

MANY_ARMS = 256
_RECORDS = ("seen", "total", "mean", "inverse_root")


def why_no_stride(player: Player, problem: Problem, is_late: bool) -> str | None:
    """Why a run of this job cannot know its next choices ahead, if it cannot."""
    if why := _why_not_monotone(player, problem, is_late):
        return why
    if player.score_type is not float and not issubclass(player.score_type, Bound):
        return "its index is a random draw"
    return "it records something other than its rewards" if overrides(player.policy, "credit") else None


def why_no_leap(player: Player, problem: Problem, is_late: bool) -> str | None:
    """Why this job cannot leap, if it cannot."""
    if player.score_type is Beta:
        return _why_not_monotone(player, problem, is_late) or _why_not_thompson(player, problem)
    if odd := next((law for law in problem.laws if not isinstance(law, SUMMABLE)), None):
        return f"sums of {odd.name} rewards cannot be drawn at once"
    return why_no_stride(player, problem, is_late)


def _why_not_monotone(player: Player, problem: Problem, is_late: bool) -> str | None:
    if isinstance(problem, ChangingBandit):
        return "the arms change"
    if is_late:
        return "its rewards come late"
    return None if player.is_monotone else "it is not a monotone index on plain averages"


def _why_not_thompson(player: Player, problem: Problem) -> str | None:
    if not all(isinstance(law, Bernoulli) for law in problem.laws):
        return "its draws can be leapt on Bernoulli arms only"
    if overrides(player.policy, "explore") or player.formula.may_read("t"):
        return "its draws depend on the round"
    trials = product((0.0, 1.0), (1e-9, 0.5, 1 - 1e-9))
    is_plain = all(player.policy.credit(reward, np.nan, u, player.game) == reward for reward, u in trials)
    return None if is_plain else "it records something other than its rewards"


def _tails(laws: Iterable[RewardLaw]) -> Floats:
    return np.fromiter(map(tails_of, laws), np.dtype((float, len(Tails._fields))))


class Leaper:
    """A `Run`, reused for one run after another."""

    def __init__(self, player: Player, problem: Problem) -> None:
        self._player, self._problem = player, problem
        self.run = run = Run()
        arms, explores = len(problem), overrides(player.policy, "explore")
        run.block, run.probe = player.block(1), player.block(1, arms=2 * arms if explores else 2)
        run.block.totals_are_gains = True
        run.payouts = payouts_for(run.block, problem)
        run.tails = _tails(problem.laws)
        run.window, run.unrecorded, run.counts, run.rates, run.heights = np.zeros((5, arms))
        run.counters, run.depth = np.zeros(COUNTERS, np.int64), np.zeros(1)
        run.follow = kernel(follow_thompson if player.score_type is Beta else follow_index).address
        run.cross = run.play_shortlist = 0
        self.blocks = [run.block, run.probe]
        player.restart(run.probe, 0, 0)
        run.probe.seen[:] = run.probe.inverse_root[:] = 1
        run.probe.mean[:], run.probe.cell[0] = player.game.low, -1
        if player.score_type is Beta:
            run.describe, run.describe_probe = (player.stage(block, stages.describe) for block in self.blocks)
        elif explores:
            run.explore = player.stage(run.block, stages.explore)
            run.cross, run.next_exploration = (
                kernel(cross_explorations).address,
                kernel(next_exploration).address,
            )
        elif arms >= MANY_ARMS:
            run.short, run.listed = player.block(1), np.zeros(arms, np.int64)
            run.short_arms, run.short_cells = run.short.word("arms"), run.short.word("cells")
            run.play_shortlist = kernel(play_shortlist).address
            player.restart(run.short, 0, 0)
            self.blocks.append(run.short)

    def start(self, root: int, number: int) -> None:
        """Begin run `number`, to be played just as the step engine would."""
        run = self.run
        self._player.restart(run.block, root, number)
        run.payouts.deal(root, number)
        if isinstance(self._problem, RandomBandit):
            law, means = self._problem.law, run.payouts.first.tolist()
            run.tails = _tails(type(law)(**law.parameters | {"mean": mean}) for mean in means)
        if run.play_shortlist:
            run.short.choice_key[0] = run.block.choice_key[0]
        run.leaping, run.window[:], run.unrecorded[:], run.counters[:] = False, 1, 0, 0
        run.counters[NEXT_EXPLORATION], run.counters[SHORT_WINDOW] = -1, 1
        run.depth[0] = 1e-3 * np.sqrt(run.tails[0, 1])

    def start_leaping(self, root: int, number: int, stepped: Block, lane: int) -> None:
        """Take run `number` over from a lane of the block that has stepped it."""
        records = {
            name: getattr(stepped, name)[lane : stepped.cells : stepped.lanes].copy() for name in _RECORDS
        }
        self.start(root, number)
        for name, values in records.items():
            getattr(self.run.block, name)[: len(values)] = values
        self.run.leaping, self.run.counters[KEY] = True, branch(branch(root, number), LEAPS)
