"""A simulation's HTML report."""

from collections.abc import Iterator
from importlib.metadata import version

from manchot.bandits.bandit import Bandit
from manchot.bandits.rewards import Rewards, rewards_of
from manchot.bandits.varying import ChangingBandit
from manchot.policies.description import NOTATION
from manchot.report.figure import new_axes
from manchot.report.formats import count, number
from manchot.report.page import Callout, Code, Page, Picture, Section
from manchot.report.table import Table
from manchot.simulation.results import Results
from manchot.simulation.summary import counted, describe_arms, headline

_MOST_LISTED_ARMS, _MOST_WRITTEN_ARMS, _MOST_PHASES, _MOST_PANELS = 30, 12, 8, 8
_CAPTIONS = {
    "regret": "Mean regret over time, with the bounds that hold.",
    "spread": "Final regret, run by run. A mean can hide rare runs that lock onto a poor arm.",
    "pulls": "Mean pulls of each arm.",
    "best": "The chance of playing a best arm, over time.",
    "chances": "Each arm's chance of being played, over time.",
}


def page_of(results: Results) -> Page:
    """Findings first, then all that a reader needs to check them."""
    comparison = [results.comparison()] if len(results) > 1 else []
    return Page(
        headline(results),
        [
            Section("", [*_verdict(results), *results.tables(), *comparison]),
            Section("Plots", list(_pictures(results))),
            Section("Settings", [_settings_table(results), *_arms_table(results)]),
            Section("Policies", [NOTATION, *_formulas(results)]),
            Section("Reproduce it", [Code(results.command or python_call(results))]),
        ],
    )


def _formulas(results: Results) -> Iterator[str | Code]:
    """Each policy's label and parameters, then its description and code."""
    for policy in results:
        yield f"{policy.name}: {policy.call}"
        yield Code(policy.formula or "Its code was typed at a prompt, and was not kept.")


def python_call(results: Results) -> str:
    """Python that gives these results again, once any policy of the user's, or large bandit, is defined."""
    bandit = results.bandit
    arguments = [
        repr(bandit) if len(bandit) <= _MOST_WRITTEN_ARMS else "bandit",
        "{" + ",\n     ".join(f"{policy.name!r}: {policy.call}" for policy in results) + "}",
        f"horizon={results.horizon}, runs={results.runs}, seed={results.seed}",
    ]
    if results.rewards != rewards_of(bandit.laws):
        arguments.append(f"rewards={_as_argument(results.rewards)!r}")
    for name, default in (("engine", "auto"), ("delay", 0), ("batch", 1)):
        if getattr(results, name) != default:
            arguments.append(f"{name}={getattr(results, name)!r}")
    listed = "".join(f"    {argument},\n" for argument in arguments)
    return f"from manchot import *\n\nresults = simulate(\n{listed})"


def _as_argument(rewards: Rewards) -> object:
    if rewards.family == "bounded":
        return rewards.low, rewards.high
    return rewards.family if rewards.sd is None else f"gaussian:sd={rewards.sd}"


def _verdict(results: Results) -> Iterator[Callout]:
    if len(results) < 2 or results.runs < 2:
        return
    best = min(results, key=lambda policy: policy.mean_regret)
    rivals = [
        label
        for label in results.labels
        if label != best.name and not results.is_clearly_worse(label, best.name)
    ]
    doubt = f" These runs do not tell it apart from {', '.join(rivals)}." if rivals else ""
    yield Callout(f"Least mean regret: {best.name}, with {best.estimate}.{doubt}")


def _pictures(results: Results) -> Iterator[Picture]:
    for kind, caption in _CAPTIONS.items():
        if kind != "chances" or (results[0].chances.size and len(results) <= _MOST_PANELS):
            yield Picture(results.plot(kind, new_axes()), caption)


def _settings_table(results: Results) -> Table:
    rows = [
        ["arms", describe_arms(results.bandit)],
        ["horizon", counted(results.horizon, "round")],
        ["runs", count(results.runs)],
        ["seed", str(results.seed)],
        ["rewards, as told to the policies", str(results.rewards)],
        ["delay", counted(results.delay, "round")],
        ["batch", counted(results.batch, "round")],
        ["engine", ", ".join(dict.fromkeys(policy.engine for policy in results))],
        ["page written by", f"manchot {version('manchot')}"],
    ]
    return Table("", ["setting", "value"], rows, "ll")


def _arms_table(results: Results) -> Iterator[Table]:
    bandit = results.bandit
    is_cut = len(bandit) > _MOST_LISTED_ARMS
    notes = [f"The first {_MOST_LISTED_ARMS} of {count(len(bandit))} arms."] * is_cut
    if isinstance(bandit, Bandit):
        arms = zip(bandit.names[:_MOST_LISTED_ARMS], bandit.means, bandit.gaps, bandit.laws, strict=False)
        rows = [[name, number(mean, 6), number(gap), f"{law!r:.200}"] for name, mean, gap, law in arms]
        yield Table("Arms", ["arm", "mean", "gap", "law"], rows, "lrrl", notes)
    elif isinstance(bandit, ChangingBandit):
        phases = bandit.phases[:_MOST_PHASES]
        notes += [f"The first {_MOST_PHASES} phases."] * (len(phases) < len(bandit.phases))
        headers = ["arm", *(f"mean at round {count(start)}" for start in bandit.starts[:_MOST_PHASES])]
        rows = [
            [name, *(number(phase.means[arm], 6) for phase in phases)]
            for arm, name in enumerate(bandit.names[:_MOST_LISTED_ARMS])
        ]
        yield Table("Arms", headers, rows, notes=notes)
