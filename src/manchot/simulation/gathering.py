"""From a policy's tally to its result, which no longer needs the policy's code."""

import inspect
import sys
from functools import lru_cache
from textwrap import dedent, fill
from types import CodeType

import numpy as np

from manchot.bandits.bandit import Bandit
from manchot.bandits.payouts import Payouts
from manchot.bandits.varying import ChangingBandit
from manchot.numerics.streams import root_key
from manchot.numerics.structs import Floats, Ints
from manchot.policies.contract import Policy
from manchot.policies.description import describe
from manchot.simulation.bounds import Bounds, bounds_of, can_lock_in
from manchot.simulation.policy_result import PolicyResult
lazy from manchot.engines.runner import Job, Runner, Tally

_RULE_METHODS = ("index", "explore", "chances", "credit", "start", "choose", "update")
_ROUNDING = 1e-13
_LANES = 1024


def policy_result(label: str, runner: Runner, tally: Tally, rounds: Ints) -> PolicyResult:
    """Sums over runs become means, and the bounds that hold are worked out."""
    job, runs = runner.job, len(tally.pulls)
    pulls_between = np.diff(rounds, prepend=0) * float(runs)
    is_suboptimal, max_gap = _summarize_gaps(job, runs)
    return PolicyResult(
        name=label,
        engine=runner.pace.engine,
        call=repr(job.policy),
        formula=_formula(type(job.policy), type(runner.player.policy)),
        final_regret=tally.final_regret,
        final_gain=tally.final_gain,
        pulls=tally.pulls,
        regret=tally.regret / runs,
        regret_stderr=_stderr(tally.regret / runs, tally.regret_squares / runs, runs),
        best_chance=np.diff(tally.best_pulls, prepend=0) / pulls_between,
        chances=np.diff(tally.arm_pulls, axis=0, prepend=0) / pulls_between[:, None],
        single_runs=tally.single_runs,
        poor_share=None if is_suboptimal is None else _poor_share(tally.pulls, is_suboptimal),
        best_share=float(tally.best_pulls[-1]) / runs / job.horizon,
        bounds=_bounds(label, runner, rounds),
        max_regret=rounds.astype(float) * max_gap
        if can_lock_in(job.policy, job.problem, job.rewards)
        else None,
    )


def _stderr(mean: Floats, mean_square: Floats, runs: int) -> Floats:
    variance = mean_square - mean**2
    return np.sqrt(np.where(variance > _ROUNDING * mean_square, variance, 0) / max(runs - 1, 1))


def _poor_share(pulls: Ints, is_suboptimal: np.ndarray) -> float:
    """Arms tied for the most pulls share their run, so that the order of the arms does not matter."""
    most_pulled = pulls == pulls.max(axis=1, keepdims=True)
    return float(np.mean((most_pulled & is_suboptimal).sum(axis=1) / most_pulled.sum(axis=1)))


def _summarize_gaps(job: Job, runs: int) -> tuple[np.ndarray | None, float]:
    """Which arms are suboptimal for a whole run, by run if that varies, and the largest gap of any round."""
    if isinstance(job.problem, ChangingBandit):
        return None, max(float(phase.gaps.max()) for phase in job.problem.phases)
    if isinstance(job.problem, Bandit):
        return job.problem.gaps > 0, float(job.problem.gaps.max())
    arms = len(job.problem)  # The seed deals a random bandit's means again.
    lanes = _LANES if arms < _LANES else 1  # A deal costs a call for each arm, or one for a lone run.
    payouts = Payouts(job.problem, lanes, lanes)
    is_suboptimal = np.empty((runs, arms), bool)
    max_gap = 0.0
    for first in range(0, runs, lanes):
        payouts.deal(root_key(job.seed), first)
        gaps = payouts.gap.reshape(arms, lanes).T[: runs - first]
        is_suboptimal[first : first + lanes] = gaps > 0
        max_gap = max(max_gap, float(gaps.max()))
    return is_suboptimal, max_gap


def _bounds(label: str, runner: Runner, rounds: Ints) -> Bounds:
    job = runner.job
    if job.delay or job.batch > 1:
        return Bounds()
    try:
        return bounds_of(runner.player.policy, job.problem, job.rewards, rounds)
    except Exception as error:  # The user's own code, after the long work: the runs must not be lost.
        print(f"The bounds of {label} are left out: {type(error).__name__}: {error}", file=sys.stderr)
        return Bounds()


def _formula(policy: type, fitted: type) -> str:
    methods = filter(inspect.isfunction, (getattr(fitted, name, None) for name in _RULE_METHODS))
    own = (method for method in methods if method.__module__ != Policy.__module__)
    return "\n\n".join(filter(None, [_in_words(policy), *(_source(method.__code__) for method in own)]))


@lru_cache(maxsize=256)
def _source(code: CodeType) -> str:
    try:
        return dedent(inspect.getsource(code)).strip()
    except OSError:  # Code typed at a prompt has no source.
        return ""


@lru_cache(maxsize=256)
def _in_words(policy: type[Policy]) -> str:
    about = describe(policy)
    said = {"": about.summary, "Rule: ": about.rule, "Guarantee: ": about.guarantee, "Source: ": about.source}
    return "\n".join(fill(head + text, 100, subsequent_indent="    ") for head, text in said.items() if text)
