"""From an analysis to each arm's probability: the policy, then the floor and the control's share."""

from math import inf

import numpy as np

from manchot.live.analysis import Analysis
from manchot.live.live_policy import LivePolicy
from manchot.live.roster import Roster
from manchot.live.rules import Floats, Rules
from manchot.live.split import Split
from manchot.live.state import Counts
from manchot.theory.sequences import mix_log_wealths

_WINNER_SHARE = 0.9  # The rest goes to its challengers, so that a reversal can be seen.
_BEATEN_WEIGHT = 0.5
_MAX_EVEN_SHARE = 0.5
_EVEN_SHARE_HALF_COUNT = 1000
_GROWTH = (
    0.02  # Probabilities that depend on pending pulls hold until an arm's pulls may have grown this much.
)
_FOR_EVER = 10**15
_MAX_SPLITS = 256


class Allocation:
    def __init__(self, rules: Rules) -> None:
        self._rules, self._settings = rules, rules.settings
        self._policy = LivePolicy(rules.settings.policy, rules.settings)
        self._fallback_policy = LivePolicy(rules.settings.policy_after_winner, rules.settings)
        self._splits: dict[tuple[int, ...], Split] = {}
        self._splits_analysis: Analysis | None = None

    def validate(self) -> None:
        """Reject settings under which not even the first decision could be made."""
        roster = Roster.of(self._settings.arms)
        counts = Counts(b"").widen(len(roster.names))
        self.compute_probabilities(Analysis.start(self._rules, roster), counts, roster.active)

    def get_split(self, analysis: Analysis, counts: Counts, eligible: tuple[int, ...], number: int) -> Split:
        """The split for decision `number`. It is cached, since Thompson's probabilities are an integral."""
        if analysis is not self._splits_analysis or len(self._splits) > _MAX_SPLITS:
            self._splits, self._splits_analysis = {}, analysis
        split = self._splits.get(eligible)
        if split is None or number not in split.numbers:
            probabilities, lifetime = self.compute_probabilities(analysis, counts, eligible)
            numbers = range(number, number + int(min(lifetime, _FOR_EVER)))
            split = self._splits[eligible] = Split(probabilities, numbers)
        return split

    def compute_probabilities(
        self, analysis: Analysis, counts: Counts, eligible: tuple[int, ...]
    ) -> tuple[Floats, float]:
        """Every arm's probability, and for how many decisions it holds under this `analysis`."""
        settings, roster = self._settings, analysis.roster
        probabilities, arms, traffic = np.zeros(len(roster.names)), list(eligible), 1.0
        share = settings.control_share
        if share is not None and len(arms) > 1 and (control := roster.rank(settings.control)) in arms:
            arms.remove(control)
            probabilities[control], traffic = share, 1 - share
        if len(arms) == 1:
            probabilities[arms] = traffic
            return probabilities, inf
        if settings.has_default_policy:
            weights, lifetime = self._compute_default_weights(analysis, counts, arms), inf
        else:
            weights, lifetime = self._compute_weights(self._policy, analysis, counts, arms)
        floor = settings.floor_among(len(arms), traffic)
        probabilities[arms] = floor + max(traffic - floor * len(arms), 0) * weights
        return probabilities, lifetime

    def _compute_default_weights(self, analysis: Analysis, counts: Counts, arms: list[int]) -> Floats:
        """Test the leader against the arms that it has yet to beat. With none left, exploit it."""
        leader, winner = analysis.find_leader(arms), analysis.roster.winner
        if winner not in (None, analysis.roster.names[leader]):
            return self._compute_weights(self._fallback_policy, analysis, counts, arms)[0]
        beats = analysis.totals.beats
        is_tested = ~beats[leader, arms]
        if winner is not None or is_tested.sum() == 1:
            # A challenger's share follows the wealth of its CUSUM, so that a reversal is confirmed sooner.
            is_leader = np.equal(arms, leader)
            wealth = np.exp(mix_log_wealths(analysis.totals.cusum[arms])) * ~is_leader
            return np.where(is_leader, _WINNER_SHARE, (1 - _WINNER_SHARE) * wealth / wealth.sum())
        weights = np.zeros(len(arms))
        tested = np.compress(is_tested, arms).tolist()
        weights[is_tested] = self._compute_weights(self._policy, analysis, counts, tested)[0]
        if self._settings.start:
            # The verdict ignores `start`, so it would wait for an arm that only those counts rule out.
            outcome_count = analysis.totals.compared.sum()
            even_share = _MAX_EVEN_SHARE * outcome_count / (outcome_count + _EVEN_SHARE_HALF_COUNT)
            weights = (1 - even_share) * weights + even_share * is_tested / is_tested.sum()
        # The leader must also beat an arm that another has beaten, but that one must not get most traffic.
        weights[beats[:, arms].any(axis=0)] *= _BEATEN_WEIGHT
        return weights / weights.sum()

    def _compute_weights(
        self, policy: LivePolicy, analysis: Analysis, counts: Counts, arms: list[int]
    ) -> tuple[Floats, float]:
        totals = analysis.totals
        seen = totals.compared
        if self._settings.start and not analysis.roster.restart_count:
            seen = seen + self._rules.build_start_record(totals.arm_count)[0]
        pending = np.maximum(counts.decisions - totals.lifetime[0], 0)
        round_count = max(float(seen.sum() + pending.sum()), 1)
        pulls = (seen + pending)[arms]
        if pulls.min() < policy.sweeps:
            return (pulls == pulls.min()) / np.sum(pulls == pulls.min()), 1

        # Until its first outcomes are in, an arm has no index, and keeps an even share of the traffic.
        weights, is_ready = np.full(len(arms), 1 / len(arms)), seen[arms] >= policy.sweeps
        if len(ready := np.compress(is_ready, arms).tolist()) < 2:
            return weights, inf
        leader = analysis.find_leader(ready)
        if policy.is_greedy:
            estimates = analysis.estimates.compute_shrunk(ready, leader)
        else:
            estimates = analysis.estimates.compute_adjusted(ready, leader, max(policy.sweeps, 1))
        names = [analysis.roster.names[arm] for arm in ready]
        weights[is_ready] = is_ready.mean() * policy.compute_weights(
            names, estimates, pending[ready], round_count
        )
        if not policy.depends_on_pending:
            return weights, inf
        favourite_pulls = (totals.record[0] + pending)[arms][weights == weights.max()].min()
        return weights, max(1, _GROWTH * favourite_pulls)
