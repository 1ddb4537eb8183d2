"""A CUSUM for each beaten arm, which detects that the evidence against it has turned."""

from collections.abc import Callable, Iterable, Iterator
from math import log

import numpy as np

from manchot.live.log import Entries
from manchot.live.roster import Roster
from manchot.live.rules import Floats, Rules
from manchot.live.settings import Settings
from manchot.live.totals import Totals
from manchot.live.verdict import orient_pairs
from manchot.theory.sequences import (
    PAIR_SUMS,
    STAKE_COUNT,
    compute_log_wealths,
    mix_log_wealths,
    pair_terms,
    swap_pair,
)

_THRESHOLD = 200
# The threshold grows in proportion to the watched pairs and to their sum of z^2, beyond these values.
# Otherwise false alarms would be certain in a long experiment, or in one with many arms.
_PAIR_COUNT = 2
_VARIATION = 1000
_STOP_SCORE = 4  # A replay stops once the latest decisions favour the leader by this many standard errors.
_MAX_PENDING_SECONDS = (
    7 * 86_400
)  # An older pending outcome is taken to be lost, and cannot block a withdrawal.


def watch_proofs(totals: Totals, roster: Roster, settings: Settings) -> None:
    """Give each beaten arm a CUSUM against the winner, or else against the arm that beats the most."""
    is_retired = np.array(roster.states) == "retired"
    previous = totals.watched.copy()
    totals.watched &= ~(is_retired | is_retired[:, None])
    if roster.winner is None:
        leader = int(totals.beats.sum(axis=1).argmax())
        rivals = totals.beats[leader] & ~totals.watched.any(axis=0)
    else:
        leader = roster.rank(roster.winner)
        rivals = ~is_retired & (np.arange(totals.arm_count) != leader)
        totals.watched[:] = False
    totals.watched[leader, rivals] = True
    totals.cusum[~(totals.watched & previous).any(axis=0)] = 0
    totals.reversal_sums[:] = get_reversal_sums(totals, settings)


def get_reversal_sums(totals: Totals, settings: Settings) -> Floats:
    """For each arm, the sums of the claim that it beats the arm that watches it, or zeros."""
    sums = np.zeros_like(totals.pair_sums[0])
    leaders, rivals = np.nonzero(totals.watched)
    sums[rivals] = orient_pairs(totals.pair_sums, settings)[rivals, leaders]
    return sums


def detect_reversal(
    totals: Totals, rules: Rules, read_backward: Callable[[], Iterable[Entries]], now: float
) -> int | None:
    """Advance each CUSUM from its `reversal_sums`. Returns the arm whose proof is reversed, if any.

    Rewards reach the CUSUM as they are sent, perhaps sooner for one arm. So an alarm must be confirmed in the
    order of the decisions, which `read_backward` gives from the latest batch.
    """
    leaders, rivals = np.nonzero(totals.watched)
    if not len(rivals):
        return None
    sums = get_reversal_sums(totals, rules.settings)
    totals.cusum[:] = np.maximum(totals.cusum + compute_log_wealths(sums - totals.reversal_sums), 0)
    threshold = log(_THRESHOLD * max(1, len(rivals) / _PAIR_COUNT, sums[:, 1].sum() / _VARIATION))
    has_alarm = (mix_log_wealths(totals.cusum[rivals]) > threshold) | totals.beats[rivals, leaders]
    for leader, rival in zip(leaders[has_alarm].tolist(), rivals[has_alarm].tolist(), strict=True):
        evidence = _replay_cusum(read_backward(), rules, leader, rival, now)
        if totals.beats[rival, leader] or any(peak > threshold for peak in evidence):
            return leader
        # It must rise by 1 before the next replay.
        excess = mix_log_wealths(totals.cusum[rival]) - threshold + 1
        totals.cusum[rival] = np.maximum(totals.cusum[rival] - excess, 0)
    return None


def _replay_cusum(
    batches: Iterable[Entries], rules: Rules, leader: int, rival: int, now: float
) -> Iterator[float]:
    """For each batch, the peak of a CUSUM on "`rival` beats `leader`" that runs from the latest decision."""
    minimize = rules.settings.minimize
    cusum, settled_sums = np.zeros(STAKE_COUNT), np.zeros(len(PAIR_SUMS))
    for batch in batches:
        is_relevant = rules.find_settled(batch.reward) | (batch.time > now - _MAX_PENDING_SECONDS)
        is_counted = ~(batch.is_void | batch.is_replacement)
        entries = batch.select(is_relevant & is_counted & np.isin(batch.arm, (leader, rival)))
        is_settled, is_rival = rules.find_settled(entries.reward), entries.arm == rival
        # A pending outcome is taken to be the worst for the rival.
        rewards = np.where(is_settled, rules.scale_rewards(entries.reward), is_rival == minimize)
        share = entries.chances[:, rival] / entries.chances[:, [leader, rival]].sum(axis=1)
        terms = pair_terms(rewards, is_rival, share, entries.baseline)
        terms = swap_pair(terms) if minimize else terms
        wealths = np.vstack([cusum, compute_log_wealths(terms[::-1])]).cumsum(axis=0)
        wealths -= np.minimum.accumulate(wealths).clip(max=0)
        yield mix_log_wealths(wealths).max()
        cusum = wealths[-1]
        settled_sums += terms[is_settled].sum(axis=0)
        if settled_sums[0] < -_STOP_SCORE * np.sqrt(settled_sums[1]):
            return
