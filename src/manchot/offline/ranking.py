"""Ranking by paired differences, with a correction for the number of pairs."""

from collections import Counter
from dataclasses import dataclass
from math import inf, isnan

from manchot.offline.answer import Answer, Candidates, Difference
from manchot.offline.intervals import TAIL
from manchot.report.formats import count

_MAX_ALL_PAIRS = 10  # With more candidates, only the leader's differences are computed.
_MAX_NAMES = 4


@dataclass(frozen=True)
class Ranking:
    """The outcome of comparing policies, or arms.

    Attributes:
        differences: each pair once. The leader's come first, from its closest competitor on.
        best: the candidate that beats every other, if any.
        reason: why there is no best.
    """

    differences: list[Difference]
    best: str | None = None
    reason: str | None = None


def count_pairs(candidate_count: int) -> int:
    """The number of comparisons that the intervals are corrected for."""
    return candidate_count * (candidate_count - 1) // 2


def rank_candidates(candidates: Candidates, minimize: bool, rare_reward_count: int | None) -> Ranking:
    """Name the candidate whose differences with all the others exclude 0, in its favour.

    The leader is chosen from the data, so any pair could have been the one tested: Bonferroni's correction
    is for all pairs, even when only the leader's are computed.

    Args:
        candidates: the policies or the arms.
        minimize: whether lower values are better.
        rare_reward_count: the number of rewards that are not 0, if they are too few to expect a ranking.
    """
    answers, compare = candidates
    if len(answers) < 2:
        return Ranking([])
    sign = -1 if minimize else 1
    tail = TAIL / count_pairs(len(answers))
    order = sorted(
        answers, key=lambda name: inf if isnan(answers[name].value) else -sign * answers[name].value
    )

    def count_losses(differences: list[Difference]) -> Counter[str]:
        return Counter(
            one.against if sign * one.value > 0 else one.policy for one in differences if one.excludes_zero
        )

    finalists = order[:] if len(order) <= _MAX_ALL_PAIRS else order[:1]
    differences = [
        one for rank, name in enumerate(finalists) for one in compare(name, order[rank + 1 :], tail)
    ]
    if len(finalists) == 1 and count_losses(differences)[order[0]]:
        # On the rows that they share, the first loses to one that has no value, or a value from other rows.
        challenger = min(
            (one for one in differences if one.excludes_zero), key=lambda one: sign * one.value
        ).against
        finalists.append(challenger)
        differences += compare(challenger, [name for name in order if name not in finalists], tail)

    losses = count_losses(differences)
    compared = {name for one in differences for name in (one.policy, one.against)}
    leader = min(finalists, key=lambda name: (name not in compared, losses[name]))
    differences = [one.reverse() if one.against == leader else one for one in differences]
    leads = sorted((one for one in differences if one.policy == leader), key=lambda one: sign * one.value)
    reason = _explain_no_winner(leader, leads, answers, rare_reward_count)
    if not reason and losses[leader]:
        reason = "their order is different on different rows"
    return Ranking(
        [*leads, *(one for one in differences if one.policy != leader)], None if reason else leader, reason
    )


def _explain_no_winner(
    leader: str, differences: list[Difference], answers: dict[str, Answer], rare_reward_count: int | None
) -> str | None:
    """Why the `differences` of `leader` leave a comparison open, if they do."""
    competitors = [one.against for one in differences if not one.excludes_zero]
    if competitors and rare_reward_count is not None:
        return f"only {rare_reward_count} of its rewards are not 0, which is too few"
    compared = {leader, *(difference.against for difference in differences)}
    if uncompared := [name for name in answers if name not in compared]:
        if unanswered := [name for name in [leader, *uncompared] if answers[name].problem]:
            return f"it gives no value for {join_names(unanswered, 'or')}"
        return f"{leader} could be chosen on different rows from {join_names(uncompared, 'and')}"
    if competitors:
        return f"the interval on the lead of {leader} over {join_names(competitors, 'or')} overlaps 0"
    return None


def join_names(names: list[str], conjunction: str) -> str:
    """The first few `names` as a phrase, such as "A, B or C"."""
    if len(names) > _MAX_NAMES:
        names = [*names[: _MAX_NAMES - 1], f"{count(len(names) - _MAX_NAMES + 1)} others"]
    return f" {conjunction} ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
