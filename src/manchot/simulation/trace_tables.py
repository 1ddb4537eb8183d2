"""A trace as tables that stay short however long the run."""

from itertools import pairwise
from math import isnan
from typing import TYPE_CHECKING

import numpy as np

from manchot.numerics.structs import Ints
from manchot.report.formats import MISSING, count, number
from manchot.report.table import Table

if TYPE_CHECKING:
    from manchot.simulation.traced import Trace

_MOST_ROWS, _FIRST_ROWS, _LAST_ROWS = 50, 15, 5
_MOST_COLUMNS, _MOST_ARMS = 5, 20
_WHY = {
    "first sweep": "sweep, a forced first pull",
    "best index": "index, it has the best index",
    "best draw": "draw, it has the best draw",
    "tie": "tie, drawn among the arms tied for best",
    "explored": "explored, drawn among all arms",
    "by weight": "weight, drawn by weight",
    "own rule": "rule, the policy's own",
}
_CONDITIONS = (
    "Held, at a poor pull: 3.2, the best arm is underestimated by its whole bonus; 3.3, the arm played is "
    "overestimated by its whole bonus; 3.4, its gap is under twice its bonus."
)


def rounds_table(trace: Trace) -> Table:
    """A row for each round, or in a long run for each stretch of rounds with one arm and one reason."""
    shown, stretches = _most_played(trace, _MOST_COLUMNS), _stretches(trace)
    layout, legend = _cell_layout(trace)
    headers = ["round", *(f"arm {trace.arms[arm]}" for arm in shown), "plays", "why", "pays"]
    headers += ["held"] * bool(trace.conditions)
    rows = []
    for start, stop in stretches:
        if start < 0:
            rows.append(["...", *[""] * (len(headers) - 1)])
            continue
        held = " ".join(name for name, flags in trace.conditions.items() if flags[start:stop].any())
        rows.append(
            [
                count(stop) if stop == start + 1 else f"{count(start + 1)}-{count(stop)}",
                *(_cell(trace, layout, stop - 1, arm) for arm in shown),
                trace.arms[trace.played[start]],
                trace.reasons[start].split()[-1],
                number(trace.rewards[start:stop].mean()),
                *[held] * bool(trace.conditions),
            ]
        )
    whys = "; ".join(meaning for reason, meaning in _WHY.items() if (trace.reasons == reason).any())
    notes = [f"Under each arm: its {legend} as the choice is made.", f"Why: {whys}."]
    if len(shown) < len(trace.arms):
        notes.append(f"Of {count(len(trace.arms))} arms, the {len(shown)} most played are shown.")
    if len(stretches) < len(trace):
        notes.append(
            "A stretch shows its last round and its mean reward. The frame, CSV and JSON have every round."
        )
    notes += [_CONDITIONS] * bool(trace.conditions)
    align = "r" * (1 + len(shown)) + "llr" + "l" * bool(trace.conditions)
    return Table(trace.title, headers, rows, align, notes)


def arms_table(trace: Trace) -> Table:
    """How the run ended for each arm."""
    pulls = trace.pulls
    gains, regrets = (np.bincount(trace.played, values, len(pulls)) for values in (trace.rewards, trace.gaps))
    rows = [
        [
            trace.arms[arm],
            number(trace.means[-1, arm]),
            number(gains[arm] / pulls[arm]) if pulls[arm] else MISSING,
            count(pulls[arm]),
            number(regrets[arm]),
        ]
        for arm in _most_played(trace, _MOST_ARMS)
    ]
    title = f"After round {count(len(trace))}: regret {number(regrets.sum())}, gain {number(gains.sum())}"
    return Table(title, ["arm", "true mean", "mean reward", "pulls", "regret"], rows)


def _most_played(trace: Trace, most: int) -> Ints:
    return np.sort(np.argsort(-trace.pulls, kind="stable")[:most])


def _stretches(trace: Trace) -> list[tuple[int, int]]:
    """The (start, stop) of each row. A start of -1 stands for the rows left out."""
    is_new = np.ones(len(trace) + 1, bool)
    if len(trace) > _MOST_ROWS:
        is_new[1:-1] = (trace.played[1:] != trace.played[:-1]) | (trace.reasons[1:] != trace.reasons[:-1])
        is_new[: _FIRST_ROWS + 1] = True
    edges = np.flatnonzero(is_new).tolist()
    if len(edges) <= _MOST_ROWS + 1:
        return list(pairwise(edges))
    return [*pairwise(edges[: 2 * _FIRST_ROWS + 1]), (-1, -1), *pairwise(edges[-_LAST_ROWS - 1 :])]


def _cell_layout(trace: Trace) -> tuple[str, str]:
    """A format for the estimate, bonus and score, and its meaning in words."""
    if trace.bonuses is not None and len(trace) > _MOST_ROWS:
        return "{estimate}+{bonus}", "estimate + bonus, which make its index,"
    if trace.bonuses is not None:
        return "{estimate}+{bonus}={score}", "estimate + bonus = index"
    rounds_read = ~np.isin(trace.reasons, ["first sweep", "explored", "own rule"])
    if not (trace.scores != trace.estimates)[rounds_read].any():
        return "{estimate}", "estimate"
    return "{estimate} ({score})", f"estimate, and in brackets its {trace.score_kind},"


def _cell(trace: Trace, layout: str, t: int, arm: int) -> str:
    estimate, score = trace.estimates[t, arm], trace.scores[t, arm]
    values = {"estimate": estimate, "bonus": score - estimate, "score": score}
    decimals = 3 if len(trace) > _MOST_ROWS else 2
    figures = {name: _figure(value, decimals) for name, value in values.items()}
    return figures["estimate"] if isnan(score) else layout.format(**figures)


def _figure(value: float, decimals: int) -> str:
    """Fixed decimals where they tell enough, so that the figures of a column line up."""
    lines_up = value == 0 or 10 ** (1 - decimals) <= abs(value) < 100
    return f"{value:.{decimals}f}" if lines_up else number(value, decimals)
