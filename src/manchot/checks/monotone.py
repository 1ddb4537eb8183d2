"""Whether a policy that declares `monotone = True` keeps the promise."""

from manchot.bandits.laws import Beta
from manchot.checks.subject import CheckFailedError, NotApplicableError, Subject
from manchot.engines.monotonicity import find_violation
from manchot.policies.scores import Bound


def monotone_claim_is_true(subject: Subject) -> str:
    if not getattr(subject.player(100).policy, "monotone", False):
        raise NotApplicableError("it makes none")
    for horizon in (300, 10**12):
        player = subject.player(horizon)
        player.compiled = subject.compiles
        if not player.by_index or player.policy.memory.forgets:
            raise NotApplicableError("it forgets, or gives its own chances, so it never leaps")
        if player.score_type not in (float, Beta) and not issubclass(player.score_type, Bound):
            raise NotApplicableError(f"a {player.score_type.__name__} index never leaps")
        if violation := find_violation(player, subject.bandit([0.01, 0.5, 1.0])):
            raise CheckFailedError(violation)
    return "on grids of records, up to 10^12 pulls"
