"""What an operator must know about an experiment, beyond its verdict."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import log
from typing import Literal

from manchot.live import verdict
from manchot.live.analysis import Analysis
from manchot.live.state import Counts
from manchot.live.values import time_text
from manchot.report.formats import count

_MIN_DISCARDED_FRACTION = 0.05
_MIN_DISCARDED_COUNT = 5
_SILENCE_LEVEL = 0.01  # The probability allowed that a healthy arm is silent, over all arms.
_ASSUMED_REWARD_RATE = 0.005  # Until any arm reports, so that total silence is noticed too.

_WITHDRAWAL_CAUSES = {
    "doubt": "its rivals or the outcomes behind its proof have changed, so it must be proven again",
    "restart": "the later data contradict its proof, so the comparisons restarted",
    "discard": "version 0.1 credited returning units' rewards to other arms, so the comparisons restarted",
}
_DISCARD_CAUSES = {
    "late": "they happened after their window. Send the time at which each happened, or use a longer window",
    "early": "they happened before their decision. Check the clock and time zone of their sender",
}


@dataclass(frozen=True)
class Alert:
    """`arm` is the arm concerned, or None for the whole experiment."""

    kind: Literal["late_rewards", "early_rewards", "winner_withdrawn", "silent_arm", "pending_rewards"]
    arm: str | None
    message: str


def find_alerts(analysis: Analysis, counts: Counts) -> list[Alert]:
    return [
        *_find_withdrawal(analysis),
        *_find_discards(analysis, counts),
        *_find_silence(analysis, counts),
        *_find_stall(analysis, counts),
    ]


def _find_withdrawal(analysis: Analysis) -> Iterator[Alert]:
    roster = analysis.roster
    if (change := roster.withdrawal) is None or roster.conclusion not in (None, change.arm):
        return
    if roster.rank(change.arm) in roster.contenders:
        cause = _WITHDRAWAL_CAUSES[change.kind]
        message = f"The winner {change.arm} was withdrawn on {time_text(change.time)[:10]}: {cause}."
        yield Alert("winner_withdrawn", change.arm, message)


def _find_discards(analysis: Analysis, counts: Counts) -> Iterator[Alert]:
    received = counts.timely_rewards + counts.late_rewards + counts.early_rewards
    arms = list(analysis.roster.contenders)
    for timing, discarded in (("late", counts.late_rewards), ("early", counts.early_rewards)):
        # One arm is enough, since an uneven loss biases the verdict. A few events of a small arm are not.
        is_uneven = (discarded > _MIN_DISCARDED_FRACTION * received) & (discarded >= _MIN_DISCARDED_COUNT)
        if is_uneven[arms].any() or discarded.sum() > _MIN_DISCARDED_FRACTION * received.sum():
            message = (
                f"{count(discarded.sum())} of {count(received.sum())} rewards were {timing}, and are not "
                f"counted: {_DISCARD_CAUSES[timing]}."
            )
            yield Alert("late_rewards" if timing == "late" else "early_rewards", None, message)


def _find_silence(analysis: Analysis, counts: Counts) -> Iterator[Alert]:
    roster, rewards = analysis.roster, counts.timely_rewards
    decisions = counts.decisions if analysis.rules.settings.window is None else analysis.totals.lifetime[0]
    rate = min(rewards.sum() / max(decisions[rewards > 0].sum(), 1), 1) or _ASSUMED_REWARD_RATE
    min_expected_count = log(len(roster.contenders) / _SILENCE_LEVEL)
    for arm in roster.contenders:
        if not rewards[arm] and rate * decisions[arm] >= min_expected_count:
            message = (
                f"{roster.names[arm]} has never reported a reward that counts, in "
                f"{count(int(decisions[arm]))} decisions. Check its tracking. It cannot win until it reports "
                "one, if only a 0."
            )
            yield Alert("silent_arm", roster.names[arm], message)


def _find_stall(analysis: Analysis, counts: Counts) -> Iterator[Alert]:
    roster, totals, settings = analysis.roster, analysis.totals, analysis.rules.settings
    pending_count = int(counts.decisions.sum() - totals.lifetime[0].sum())
    if settings.window is not None or roster.winner or roster.conclusion or pending_count <= 0:
        return
    if verdict.find_winner(verdict.find_proofs(totals.pair_sums, roster, settings), roster) is not None:
        message = (
            f"The rewards so far would name a winner, but {count(pending_count)} decisions still await "
            "theirs. If some were lost, whatever their value, void them with void-span --pending-only."
        )
        yield Alert("pending_rewards", None, message)
