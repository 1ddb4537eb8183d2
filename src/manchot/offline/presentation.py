"""An `Evaluation` as tables and sentences."""

from collections import defaultdict
from collections.abc import Iterable
from math import floor, isnan, log10
from typing import TYPE_CHECKING

from manchot.offline.answer import Answer, Difference
from manchot.offline.ranking import Ranking, count_pairs, join_names
from manchot.report.formats import MISSING, count, interval, number
from manchot.report.table import Table

if TYPE_CHECKING:
    from manchot.offline.evaluation import Evaluation

_MAX_ARMS = 40
_MAX_DIFFERENCES = 10
_MAX_PROBLEMS = 3
_METHODS = {"snips": "SNIPS"}
_HEADERS = ("95% interval", "rows used", "effective rows")


def describe_verdict(ranking: Ranking, plural: str, minimize: bool) -> str | None:
    """One sentence on the `ranking` of the policies or arms, or None if there is only one."""
    if ranking.best is None:
        return ranking.reason and f"This log cannot rank these {plural}: {ranking.reason}."
    closest, *others = (one for one in ranking.differences if one.policy == ranking.best)
    margin = f"by {_format_value(abs(closest.value), closest)}"
    if others:
        extreme = "has the lowest mean" if minimize else "earns the most"
        return (
            f"{ranking.best} {extreme}: it beats every other, and the closest, {closest.against}, {margin}."
        )
    side = "lower" if minimize else "higher"
    return f"{ranking.best} is better than {closest.against}: its mean is {side} {margin}."


def build_tables(result: Evaluation) -> list[Table]:
    """The policies and their differences, then the arms and theirs."""
    return [
        *_add_ranking(_build_policy_table(result), result.policy_ranking, "policies", len(result), result),
        *_add_ranking(_build_arm_table(result), result.arm_ranking, "arms", len(result.arms), result),
    ]


def _build_policy_table(result: Evaluation) -> Table:
    rows = [
        [*_format_cells(one), _METHODS.get(one.method, one.method), _format_value(one.ips, one)]
        for one in result
    ]
    notes = _describe_limits(result, len(result))
    if rounds := max(policy.rounds or 0 for policy in result):
        notes.append(
            f"A learning policy's value stands for its first {count(rounds)} rounds, averaged over "
            f"{count(result.runs)} runs (seed {result.seed}). It was told that rewards are {result.rewards}."
        )
    if result.logged_value is not None:
        notes.append(
            f"The policy that made the log averaged {_format_value(result.logged_value, result[0])}."
        )
    title = "Mean reward a round" + " (lower is better)" * result.minimize
    headers = ["policy", "value", *_HEADERS, "method", "IPS"]
    return Table(title, headers, rows, "lrrrrlr", [*notes, f"Read {result.source}."])


def _build_arm_table(result: Evaluation) -> Table:
    arms = list(result.arms.values())
    notes = []
    if len(arms) > _MAX_ARMS:
        notes.append(f"The {_MAX_ARMS} most played of {count(len(arms))} arms. The JSON has all.")
        arms = sorted(arms, key=lambda arm: -arm.rows)[:_MAX_ARMS]
    notes += _describe_limits(arms, _MAX_PROBLEMS)
    if result.logged_value is None:
        return Table("Arms", ["arm", "mean", *_HEADERS], map(_format_cells, arms), notes=notes)
    notes.append("The mean allows for any change in the traffic split; the plain mean does not.")
    rows = [[*_format_cells(arm), _format_value(arm.plain, arm)] for arm in arms]
    return Table("Arms", ["arm", "mean", *_HEADERS, "plain mean"], rows, notes=notes)


def _describe_limits(answers: Iterable[Answer], max_problems: int) -> list[str]:
    """A sentence for each distinct problem, up to `max_problems`, and for each distinct note."""
    problems = defaultdict(list)
    notes = defaultdict(list)
    for answer in answers:
        if answer.problem:
            problems[answer.problem].append(answer.name)
        elif answer.note:
            notes[answer.note].append(answer.name)
    sentences = [
        f"This log cannot answer for {join_names(names, 'or')}: {text}." for text, names in problems.items()
    ]
    if len(sentences) > max_problems:
        sentences[max_problems:] = ["The JSON gives the reason for each of the others."]
    for text, names in notes.items():
        sentences.append(f"{join_names(names, 'and')} {'are' if names[1:] else 'is'} {text}.")
    return sentences


def _add_ranking(values: Table, ranking: Ranking, plural: str, size: int, result: Evaluation) -> list[Table]:
    """The table of `values`, then that of the differences, if any. The verdict comes last."""
    verdict = [*filter(None, [describe_verdict(ranking, plural, result.minimize)])]
    if not ranking.differences:
        return [Table(values.title, values.headers, values.rows, values.align, [*values.notes, *verdict])]
    notes = []
    if len(ranking.differences) > _MAX_DIFFERENCES:
        notes.append(f"The first {_MAX_DIFFERENCES} of {count(len(ranking.differences))}. The JSON has all.")
    if plural == "policies" and any(policy.rounds for policy in result):
        notes.append("A learning policy is compared on the rounds that it played, not on the whole log.")
    if size > 2:
        notes.append(f"The intervals are widened to hold for all {count(count_pairs(size))} pairs at once.")
    rows = [
        [one.policy, one.against, _format_value(one.value, one), interval(one.low, one.high), count(one.rows)]
        for one in ranking.differences[:_MAX_DIFFERENCES]
    ]
    headers = [values.headers[0], "minus", "difference", "95% interval", "shared rows"]
    return [values, Table(f"Differences between {plural}", headers, rows, "llrrr", [*notes, *verdict])]


def _format_value(value: float, estimate: Answer | Difference) -> str:
    """`value` with enough digits to locate it within the interval of `estimate`."""
    width = estimate.high - estimate.low
    return number(value, max(3, floor(log10(abs(value) / width)) + 3) if abs(value) > width > 0 else 3)


def _format_cells(answer: Answer) -> list[str]:
    effective_rows = answer.effective_rows
    return [
        answer.name,
        "cannot say" if answer.problem else _format_value(answer.value, answer),
        MISSING if isnan(answer.low) else interval(answer.low, answer.high),
        count(answer.rows),
        number(effective_rows, 2) if effective_rows < 10 else count(round(effective_rows)),
    ]
