"""A study's plots."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes

from manchot.errors import BadValueError
from manchot.report.figure import axes_to_draw_on, figure_of
from manchot.report.plots import Bound, Curve, plot_sweep
from manchot.report.plots.style import SMALL, plain
from manchot.simulation.drawing import check_plot
from manchot.simulation.study.summary import labels_of, setting_of
from manchot.simulation.summary import counted

if TYPE_CHECKING:
    from manchot.simulation.results import Results
    from manchot.simulation.study.results import StudyResults

_MOST_PANELS = 36
_PANEL_INCHES = (6.4, 3.8)


def draw_study(study: StudyResults, kind: str, ax: Axes | None, **options: Any) -> Axes:
    """See `StudyResults.plot`."""
    check_study_plot(kind, len(study.bandits), len(study.values))
    check_plot(kind, options.get("scale", "auto"), options.get("single_runs", 0))
    if study.swept and kind == "regret":
        options.pop("single_runs", None)
        drawers = [partial(draw_sweep, study, bandit, **options) for bandit in study.bandits]
    else:
        drawers = [
            partial(draw_case, case.text(study.swept), results, kind, **options)
            for case, results in study.cases.items()
        ]
    return _draw_panels(drawers, axes_to_draw_on(ax))


def check_study_plot(kind: str, bandits: int, values: int) -> None:
    """Refuse a figure with too many panels. This needs no results, so it can come before the long work."""
    if (panels := bandits * (1 if kind == "regret" else max(values, 1))) > _MOST_PANELS:
        raise BadValueError(
            f"This plot has {panels} panels, and {_MOST_PANELS} is the most. Plot single cases."
        )


def draw_case(name: str, results: Results, kind: str, ax: Axes, **options: Any) -> Axes:
    """One case's own plot, under its name."""
    results.plot(kind, ax, **options)
    ax.set_title(f"{plain(name)}: {ax.get_title('left')}", loc="left", fontsize=SMALL + 2)
    return ax


def draw_sweep(
    study: StudyResults,
    bandit: str,
    ax: Axes,
    scale: str = "auto",
    bounds: bool = True,
    policy: int | str | None = None,
) -> Axes:
    """One bandit's final regret against the swept value."""
    cases = list(study.along(bandit).values())
    labels = labels_of(cases)
    if policy is not None:
        labels = [policy if policy in labels else cases[0][policy].name]
    curves = [_curve(label, cases, bounds) for label in labels]
    setting = ", ".join(filter(None, [setting_of(study, bandit), counted(study.runs, "run")]))
    return plot_sweep(
        study.swept,
        study.values,
        curves,
        scale="linear" if scale == "semilog" else scale,
        ylabel="Mean final regret, with 95% interval" if study.runs > 1 else "Final regret",
        title=f"{bandit}: {setting}" if bandit else setting,
        ax=ax,
    )


def _curve(label: str, cases: Sequence[Results], bounds: bool) -> Curve:
    figures = [each[label].figures() if label in each else {} for each in cases]

    def along(name: str) -> np.ndarray:
        return np.array([each.get(name) for each in figures], float)  # None becomes NaN.

    lines = [Bound(along(f"{kind}_bound"), kind) for kind in ("upper", "lower")]
    drawn = [line for line in lines if bounds and np.isfinite(line.values).any()]
    band = (np.maximum(along("low"), 0), along("high")) if np.isfinite(along("low")).any() else None
    return Curve(label, along("regret"), band, drawn)


def _draw_panels(drawers: Sequence[Callable[[Axes], Axes]], ax: Axes) -> Axes:
    """`ax` shrinks to the first cell of a grid in its place."""
    if len(drawers) == 1:
        return drawers[0](ax)
    if (place := ax.get_subplotspec()) is None:
        raise BadValueError("These axes have room for one panel. Plot a single case of the study.")
    columns = 2 if len(drawers) <= 8 else 3
    rows, figure = -(-len(drawers) // columns), figure_of(ax)
    is_ours, extra = figure.get_gid() == "manchot", 0.0
    if is_ours:
        figure.set_layout_engine("constrained")
    grid = place.subgridspec(rows, columns)
    ax.set_subplotspec(grid[0])
    for cell, draw in enumerate(drawers):
        if is_ours:
            figure.set_size_inches(columns * _PANEL_INCHES[0], rows * _PANEL_INCHES[1])
        before = figure.get_figheight()
        draw(ax.figure.add_subplot(grid[cell]) if cell else ax)
        extra = max(extra, figure.get_figheight() - before)  # What a panel asks for, its legend mostly.
    figure.set_figheight(before + rows * extra)
    return ax
