"""A simulation's tables."""

from collections.abc import Callable, Iterator, Sequence
from math import log
from typing import TYPE_CHECKING

import numpy as np

from manchot.bandits.bandit import Bandit, Problem
from manchot.bandits.varying import ChangingBandit, RandomBandit
from manchot.report.formats import count, interval, number, percent
from manchot.report.table import Table

if TYPE_CHECKING:
    from manchot.simulation.policy_result import PolicyResult
    from manchot.simulation.results import Results

_MOST_COLUMNS, _LEADING_ARMS, _LONGEST_NAME = 12, 4, 18
LOCK_IN_NOTE = (
    "[low, high]: a 95% interval that allows for rare runs stuck on the worst arm, which no proof rules out."
)
_LOWER_CASE_LAWS = ("uniform", "exponential", "categorical")


def counted(how_many: int, thing: str) -> str:
    """`1 run`, `1,000 runs`."""
    return f"{count(how_many)} {thing}{'s' * (how_many != 1)}"


def describe_arms(bandit: Problem) -> str:
    """`3 Bernoulli arms`."""
    family, *others = {law.name for law in bandit.laws}
    family = "mixed" if others else family if family in _LOWER_CASE_LAWS else family.title()
    kind = "random " * isinstance(bandit, RandomBandit) + "changing " * isinstance(bandit, ChangingBandit)
    return counted(len(bandit), f"{kind}{family} arm")


def headline(results: Results) -> str:
    """`Regret after 10,000 rounds on 3 Bernoulli arms`."""
    regret = "Bayesian regret" if isinstance(results.bandit, RandomBandit) else "Regret"
    return f"{regret} after {counted(results.horizon, 'round')} on {describe_arms(results.bandit)}"


def main_tables(results: Results) -> list[Table]:
    """Regret, then pulls and gain."""
    title = f"{headline(results)} ({counted(results.runs, 'run')}, seed {results.seed})"
    return [regret_table(title, results.policies, list(_regret_notes(results))), _pulls_table(results)]


def regret_table(title: str, policies: Sequence[PolicyResult], notes: Sequence[str] = ()) -> Table:
    """A row for each policy."""
    columns: dict[str, Callable[[PolicyResult], str]] = {
        "policy": lambda policy: policy.name,
        "mean regret": lambda policy: str(policy.estimate),
        "median": lambda policy: number(policy.median),
        "95% quantile": lambda policy: number(policy.quantile(0.95)),
    }
    if _have_bounds(policies):
        columns["bound"] = lambda policy: str(policy.bounds)
    rows = ([cell(policy) for cell in columns.values()] for policy in policies)
    return Table(title, list(columns), rows, notes=notes)


def differences_table(results: Results) -> Table:
    """Which policies differ by more than chance."""
    rows = []
    for (first, second), difference in results.differences().items():
        low, high = difference.interval or (None, None)
        verdict = "yes" if results.is_clearly_worse(first, second) else "no"
        rows.append([first, second, number(difference.mean), interval(low, high), verdict])
    note = (
        "Each run is compared with the same run of the other policy. Each interval holds on its own. A "
        "difference is clear if it still leaves out 0 after a correction for the number of pairs."
    )
    headers = ["policy", "against", "extra regret", "95% interval", "clear"]
    return Table("Paired differences", headers, rows, "llrrr", [note])


def circumstances(results: Results) -> str:
    """What the policies knew, and how they were played."""
    sentences = [f"Policies are told that rewards are {results.rewards}."]
    if results.delay:
        sentences.append(f"Rewards are known {counted(results.delay, 'round')} late.")
    if results.batch > 1:
        sentences.append(f"Rewards are known in batches of {count(results.batch)}.")
    by_engine: dict[str, list[str]] = {}
    for policy in results:
        by_engine.setdefault(policy.engine, []).append(policy.name)
    engines = [f"{engine} for {', '.join(names)}" for engine, names in by_engine.items()]
    return " ".join([*sentences, f"Engine: {'; '.join(engines if len(engines) > 1 else by_engine)}."])


def lai_robbins_note(constant: float, horizon: int) -> str:
    """The Lai-Robbins line at the horizon, with its warning."""
    value = number(constant * log(horizon))
    return f"Lai-Robbins (asymptotic, not a bound at this T): {number(constant)} ln T = {value}."


def _have_bounds(policies: Sequence[PolicyResult]) -> bool:
    return any(policy.bounds.final != (None, None) for policy in policies)


def _regret_notes(results: Results) -> Iterator[str]:
    best = "each round's best arm" if isinstance(results.bandit, ChangingBandit) else "the best arm"
    yield f"Regret: the expected gain lost by not always pulling {best}."
    if results.runs > 1:
        yield "±: a 95% interval for the mean. 95% quantile: 1 run in 20 does worse."
        if any(policy.lock_in_allowance[-1] for policy in results):
            yield LOCK_IN_NOTE
    if _have_bounds(results.policies):
        yield "Bound: proven for the mean regret, not for each run."
    if results.lai_robbins and results.horizon > 1:
        yield lai_robbins_note(results.lai_robbins, results.horizon)


def _pulls_table(results: Results) -> Table:
    bandit, shown = results.bandit, _shown_arms(results)
    columns: dict[str, Callable[[PolicyResult], str]] = {}
    if others := len(bandit) - len(shown):
        columns[f"the other {count(others)}"] = lambda policy: number(
            np.delete(policy.mean_pulls, shown).sum()
        )
    if not isinstance(bandit, Bandit):
        columns["on a best arm"] = lambda policy: percent(policy.best_share)
    if results[0].poor_share is not None:
        columns["wrong leader"] = lambda policy: percent(policy.poor_share)
    columns["mean gain"] = lambda policy: number(policy.mean_gain, 4)
    rows = (
        [policy.name, *map(number, policy.mean_pulls[shown]), *(cell(policy) for cell in columns.values())]
        for policy in results
    )
    return Table(
        "Mean pulls of each arm, and the gain collected",
        ["policy", *(_arm_header(bandit, arm) for arm in shown), *columns],
        rows,
        notes=[*_pulls_notes(results, is_cut=others > 0), circumstances(results)],
    )


def _shown_arms(results: Results) -> list[int]:
    bandit = results.bandit
    if len(bandit) <= _MOST_COLUMNS:
        return list(range(len(bandit)))
    merit = bandit.means if isinstance(bandit, Bandit) else sum(policy.mean_pulls for policy in results)
    return np.argsort(-merit, kind="stable")[:_LEADING_ARMS].tolist()


def _arm_header(bandit: Problem, arm: int) -> str:
    name = bandit.names[arm]
    name = name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 3]}..."
    name = f"arm {name}" if name.isdigit() else name
    return f"{name} ({number(bandit.means[arm], 4)})" if isinstance(bandit, Bandit) else name


def _pulls_notes(results: Results, is_cut: bool) -> Iterator[str]:
    bandit = results.bandit
    if is_cut:
        which = "best" if isinstance(bandit, Bandit) else "most pulled"
        yield f"The {_LEADING_ARMS} {which} arms are shown; CSV and JSON have them all."
    if isinstance(bandit, Bandit):
        best_gain = number(bandit.best_gain(results.horizon), 4)
        yield f"In brackets, each arm's mean. Always pulling the best would gain {best_gain}."
    elif isinstance(bandit, RandomBandit):
        yield f"Each run draws its own means from {bandit.prior}."
    elif isinstance(bandit, ChangingBandit) and len(bandit.starts) > 1:
        rounds = "; ".join(map(count, bandit.starts[1:9])) + "; ..." * (len(bandit.starts) > 9)
        yield f"The means {'drift to new values by' if bandit.drift else 'change after'} round {rounds}."
    if not isinstance(bandit, Bandit):
        yield "On a best arm: the share of all pulls that went to an arm that was then the best."
    if results[0].poor_share is not None:
        yield "Wrong leader: the share of runs whose most pulled arm is a poor one."
