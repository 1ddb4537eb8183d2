"""A simulation's plots."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes

from manchot.bandits.bandit import Bandit
from manchot.bandits.varying import ChangingBandit
from manchot.engines.step.rounds import KEPT_RUNS, MOST_ARM_CURVES
from manchot.errors import BadValueError, require_count, unknown
from manchot.report.figure import axes_to_draw_on, figure_of, heighten
from manchot.report.plots import Bound, Curve, plot_chances, plot_pulls, plot_regret, plot_spread
from manchot.report.plots.scales import percent_tick, require_choice
from manchot.simulation.summary import counted, describe_arms

if TYPE_CHECKING:
    from manchot.simulation.policy_result import PolicyResult
    from manchot.simulation.results import Results

KINDS = ("regret", "pulls", "spread", "histogram", "gain", "gain-histogram", "chances", "best")
_PANEL_INCHES = 3.0


def check_plot(kind: str, scale: str, single_runs: int, arms: int = 1) -> None:
    """Refuse a plot that could not be drawn. This needs no results, so it can come before the long work."""
    if kind not in KINDS:
        hint = " The box plots are spread, of the regret, and gain." * str(kind).lower().startswith("box")
        raise BadValueError(f"{unknown('kind of plot', kind, KINDS)}{hint}")
    require_choice("scale", scale, ("auto", "linear", "log", "semilog"))
    require_count("The number of single runs", single_runs, 0, KEPT_RUNS)
    if kind == "chances" and arms > MOST_ARM_CURVES:
        raise BadValueError(
            f"Each arm's chance is kept for {MOST_ARM_CURVES} arms at most. Plot best or pulls."
        )


@dataclass(frozen=True)
class Drawing:
    """Some policies of the results, and how to show them."""

    results: Results
    policies: Sequence[PolicyResult]
    scale: str
    single_runs: int
    bounds: bool

    def draw(self, kind: str, ax: Axes | None) -> Axes:
        """One of `KINDS`."""
        check_plot(kind, self.scale, self.single_runs, len(self.results.bandit))
        drawers: dict[str, Callable[[Axes], Axes]] = {
            "regret": self._regret,
            "pulls": self._pulls,
            "spread": partial(self._final, "regret", "box"),
            "histogram": partial(self._final, "regret", "histogram"),
            "gain": partial(self._final, "gain", "box"),
            "gain-histogram": partial(self._final, "gain", "histogram"),
            "chances": self._chances,
            "best": self._best,
        }
        return drawers[kind](axes_to_draw_on(ax))

    @property
    def _title(self) -> str:
        results = self.results
        sizes = counted(results.horizon, "round"), counted(results.runs, "run")
        return f"{describe_arms(results.bandit)}, {', '.join(sizes)}"

    @property
    def _one_axis_scale(self) -> str:
        return "log" if self.scale == "semilog" else self.scale

    @property
    def _time_scale(self) -> str:
        """Chances settle early, unless the means change."""
        if self.scale != "auto":
            return self._one_axis_scale
        is_linear = self.results.horizon <= 1000 or isinstance(self.results.bandit, ChangingBandit)
        return "linear" if is_linear else "log"

    def _drawn(self, **bounds: np.ndarray | None) -> list[Bound]:
        drawn = bounds.items() if self.bounds else ()
        return [Bound(values, kind) for kind, values in drawn if values is not None]  # type: ignore[arg-type]

    def _regret(self, ax: Axes) -> Axes:
        rounds, constant = self.results.rounds, self.results.lai_robbins
        curves = [
            Curve(
                policy.name,
                policy.regret,
                policy.band,
                self._drawn(upper=policy.bounds.upper, lower=policy.bounds.lower),
                policy.single_runs[: int(self.single_runs)] if self.single_runs else None,
            )
            for policy in self.policies
        ]
        shared = []
        if self.bounds and constant:
            shared.append(Bound(constant * np.log(rounds), "asymptote", "Lai-Robbins (asymptotic)"))
        ylabel = "Mean regret, with 95% interval" if self.results.runs > 1 else "Regret"
        return plot_regret(
            rounds, curves, bounds=shared, scale=self.scale, ylabel=ylabel, title=self._title, ax=ax
        )

    def _pulls(self, ax: Axes) -> Axes:
        bandit = self.results.bandit
        curves = [
            Curve(policy.name, policy.mean_pulls, bounds=self._drawn(upper=policy.bounds.pulls))
            for policy in self.policies
        ]
        means = bandit.means if isinstance(bandit, Bandit) else None
        return plot_pulls(
            bandit.names, curves, means=means, scale=self._one_axis_scale, title=self._title, ax=ax
        )

    def _final(self, value: str, kind: str, ax: Axes) -> Axes:
        labels = [policy.name for policy in self.policies]
        samples = [getattr(policy, f"final_{value}") for policy in self.policies]
        scale = "linear" if (value, self.scale) == ("gain", "auto") else self._one_axis_scale
        return plot_spread(
            labels, samples, kind=kind, scale=scale, xlabel=f"Final {value}", title=self._title, ax=ax
        )

    def _chances(self, ax: Axes) -> Axes:
        """A panel for each policy. The first is returned."""
        results, panels = self.results, _split(ax, len(self.policies))
        for panel, policy in zip(panels, self.policies, strict=True):
            names, scale = results.bandit.names, self._time_scale
            plot_chances(results.rounds, policy.chances, names, scale=scale, title=policy.name, ax=panel)
        if len(panels) > 1:
            for panel in panels:  # Each legend made the figure taller: share that height evenly.
                panel.set_subplotspec(panel.get_subplotspec())  # type: ignore[arg-type]
        return panels[0]

    def _best(self, ax: Axes) -> Axes:
        curves = [Curve(policy.name, policy.best_chance) for policy in self.policies]
        scale, ylabel = "semilog" if self._time_scale == "log" else "linear", "Chance of playing a best arm"
        plot_regret(self.results.rounds, curves, scale=scale, ylabel=ylabel, title=self._title, ax=ax)
        ax.set_ylim(-0.02, 1.02)
        ax.yaxis.set_major_formatter(percent_tick)
        return ax


def _split(ax: Axes, panels: int) -> list[Axes]:
    """`ax` shrunk to the top of its place, and further axes under it."""
    if panels == 1:
        return [ax]
    if (place := ax.get_subplotspec()) is None:
        raise BadValueError("These axes have room for the chances of one policy: name it with policy=.")
    heighten(ax, _PANEL_INCHES * (panels - 1))
    figure = figure_of(ax)
    grid = place.subgridspec(panels, 1, hspace=None if figure.get_layout_engine() else 0.7)
    ax.set_subplotspec(grid[0])
    return [ax, *(ax.figure.add_subplot(grid[row]) for row in range(1, panels))]
