"""A study's tables."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from manchot.report.formats import MISSING, printable
from manchot.report.table import Table
from manchot.simulation.summary import circumstances, counted, describe_arms, headline, regret_table

if TYPE_CHECKING:
    from manchot.simulation.results import Results
    from manchot.simulation.study.results import Case, StudyResults


def labels_of(cases: Iterable[Results]) -> list[str]:
    """Every policy that plays in some case."""
    return list(dict.fromkeys(label for results in cases for label in results.labels))


def setting_of(study: StudyResults, bandit: str) -> str:
    """`3 Bernoulli arms, 10,000 rounds`, less whatever the sweep changes."""
    cases = study.along(bandit).values()
    facts = {describe_arms(each.bandit) for each in cases}, {counted(each.horizon, "round") for each in cases}
    return ", ".join(fact.pop() for fact in facts if len(fact) == 1)


def study_tables(study: StudyResults) -> list[Table]:
    """A table for each bandit."""
    tables = [(_sweep_table if study.swept else _bandit_table)(study, bandit) for bandit in study.bandits]
    margin = " ± or [low, high]: a 95% interval for the mean." * (study.runs > 1)
    whole = f"{counted(study.runs, 'run')}, seed {study.seed}.{margin}"
    tables[-1].notes += [printable(". ".join(filter(None, [study.title, whole])))]
    return tables


def comparison_table(study: StudyResults) -> Table:
    """The cases' tables of paired differences, as one."""
    parts = {case.text(study.swept): results.comparison() for case, results in study.cases.items()}
    rows = [[case, *row] for case, part in parts.items() for row in part.rows]
    model = next(iter(parts.values()))
    return Table(model.title, ["case", *model.headers], rows, f"l{model.align}", model.notes)


def _bandit_table(study: StudyResults, bandit: str) -> Table:
    results = study[bandit]
    return regret_table(f"{bandit}. {headline(results)}", results.policies, [circumstances(results)])


def _short_values(cases: Sequence[Case]) -> list[str]:
    """The swept values to six digits, unless they need more to differ."""
    short = [f"{case.value:.6g}" if isinstance(case.value, float) else case.value_text for case in cases]
    return short if len(set(short)) == len(cases) else [str(case.value) for case in cases]


def _changing_policies(cases: Iterable[Results]) -> list[str]:
    """Those whose parameters differ between cases. A baseline may share a name with the swept one."""
    calls: dict[str, set[str]] = {}
    for results in cases:
        for policy in results:
            calls.setdefault(policy.name, set()).add(policy.call)
    return [label for label, played in calls.items() if len(played) > 1]


def _sweep_table(study: StudyResults, bandit: str) -> Table:
    cases = study.along(bandit)
    labels = labels_of(cases.values())
    by_value = dict(zip(_short_values(list(cases)), cases.values(), strict=True))
    rows = [
        [value, *(str(results[label].estimate) if label in results else MISSING for label in labels)]
        for value, results in by_value.items()
    ]
    by_note: dict[str, list[str]] = {}
    for value, results in by_value.items():
        by_note.setdefault(circumstances(results), []).append(value)
    notes = [
        note if len(by_note) == 1 else f"At {study.swept} = {'; '.join(values)}: {note}"
        for note, values in by_note.items()
    ]
    if len(labels) > 1 and (changed := _changing_policies(cases.values())):
        notes += [f"The sweep sets a parameter of: {printable(', '.join(changed))}."]
    setting = setting_of(study, bandit)
    title = f"Mean regret by {study.swept}" + f" ({setting})" * bool(setting)
    return Table(f"{bandit}. {title}" if bandit else title, [study.swept, *labels], rows, notes=notes)
