"""From a policy to the law of its pull counts: refuse what cannot be solved, and choose the fastest rule."""

from itertools import product

from manchot.bandits.bandit import Bandit, Problem
from manchot.bandits.laws import Bernoulli, Law
from manchot.bandits.rewards import Range
from manchot.engines.exact.bayes_optimal import BayesOptimal, OptimalPlan
from manchot.engines.exact.limits import check_size
from manchot.engines.exact.posteriors import posterior_rule
from manchot.engines.exact.recursion import pull_counts_law
from manchot.engines.exact.rules import IndexTable, Rule, StateByState
from manchot.engines.player import Player
from manchot.errors import BadValueError
from manchot.policies.contract import Policy, overrides
from manchot.policies.fixed import on_arms

# The rough cost of showing a policy one state.
_COMPILED_NANOSECONDS = 100
_SLOW_NANOSECONDS = 50_000  # By quadrature, or uncompiled.


class _ChancesPlayer(Player):
    """Asks an index policy for its `chances`, where the step engine would draw from its laws."""

    by_index = False


class Solver:
    """Making one checks that the job can be done; `law` does it."""

    def __init__(self, bandit: Problem, policy: Policy, horizon: int, compiled: bool = True) -> None:
        if not isinstance(bandit, Bandit) or not all(isinstance(law, Bernoulli) for law in bandit.laws):
            raise BadValueError("Only Bernoulli arms with fixed means are solved exactly. Use simulate.")
        self.bandit, self.horizon, arms = bandit, horizon, len(bandit)
        self._player: Player | None = None
        if arms > 1:
            check_size(arms, horizon)
        if isinstance(policy, BayesOptimal):
            if arms > 2:
                raise BadValueError(f"bayes-optimal is solved for two arms, not {arms}.")
            self._rule: Rule = OptimalPlan(policy, horizon)
            return
        self._player = player = Player(on_arms(policy, bandit.names), Range(0, 1), arms, horizon, compiled)
        with player.blamed():
            if obstacle := _obstacle(player):
                raise BadValueError(f"{policy.spec} cannot be solved exactly: {obstacle}. Use simulate.")
            if arms > 1:
                self._rule = _rule_for(player, policy)
                check_size(arms, horizon, self._rule.nanoseconds)

    def law(self, threads: int) -> dict[tuple[int, ...], float]:
        """The chance of each tuple of pull counts."""
        means, player = self.bandit.means, self._player
        if len(means) == 1:
            return {(self.horizon,): 1.0}
        self._rule.load()
        if player is None:
            return pull_counts_law(self._rule, means, self.horizon, 0, threads)
        with player.blamed(*self._rule.blocks):
            sweep_rounds = int(player.policy.sweeps) * len(means)
            return pull_counts_law(self._rule, means, self.horizon, sweep_rounds, threads)


def _obstacle(player: Player) -> str | None:
    """Why the pulls and successes of each arm do not settle what the policy does next."""
    if player.is_stateful:
        return "it keeps its own history"
    if player.policy.memory.forgets:
        return "it forgets, so the order of its rewards matters"
    if overrides(player.policy, "credit"):
        rounds = range(min(int(player.game.horizon), 1000))
        for t, reward, (chance, u) in product(
            rounds, (0.0, 1.0), ((0.3, 1e-15), (0.7, 0.5), (1.0, 1 - 1e-15))
        ):
            if player.policy.credit(reward, chance, u, player.game._replace(t=float(t))) != reward:
                return "what it records is not the reward itself"
    return None


def _rule_for(player: Player, policy: Policy) -> Rule:
    reads_best_mean = player.formula.may_read("best_mean")
    if player.by_index and issubclass(player.score_type, Law):
        if not (reads_best_mean or player.formula.may_read("t")) and (rule := posterior_rule(player)):
            return rule
        horizon = int(player.game.horizon)
        player = _ChancesPlayer(policy, player.rewards, player.arms, horizon, player.compiled)
    if player.by_index and not reads_best_mean:
        return IndexTable(player)
    if "chances_of_best" in player.formula.names:
        return StateByState(player, _SLOW_NANOSECONDS)
    player.compile()
    return StateByState(player, _COMPILED_NANOSECONDS if player.compiled else _SLOW_NANOSECONDS)
