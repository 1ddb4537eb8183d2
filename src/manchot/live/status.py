"""Where an experiment stands: its traffic, what it has learnt, and the verdict."""

from dataclasses import asdict, astuple, dataclass
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import NDArray

from manchot.live import verdict
from manchot.live.alerts import Alert, find_alerts
from manchot.live.allocation import Allocation
from manchot.live.analysis import Analysis
from manchot.live.settings import SILENCE_NOTE
from manchot.live.state import Counts
from manchot.live.values import time_text
from manchot.report.formats import count, duration, interval, number, percent, printable
from manchot.report.table import Table, Tabular
from manchot.theory.sequences import find_min_difference, mean_interval


@dataclass(frozen=True)
class Difference:
    """One arm's mean minus another's, with an interval that holds even if the rates drift."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class ArmStatus:
    name: str
    state: str
    share: float
    """Its chance at the next decision."""
    decisions: int
    """Observed or pending. Void ones and replacements are counted apart."""
    observed: int
    pending: int
    void: int
    replacements: int
    """Decisions that showed this arm in place of a unit's own, whose rewards count for that other arm."""
    late_rewards: int
    early_rewards: int
    mean: float | None
    low: float
    high: float
    lift: Difference | None
    """This arm's mean minus the control's."""
    lead: Difference | None
    """The leader's mean minus this arm's, or the reverse if the experiment minimises."""


@dataclass(frozen=True, repr=False)
class Status(Tabular):
    """`verdict` is "winner", "equal" (within the tolerance) or "not yet". Means are of capped rewards."""

    name: str
    time: str
    policy: str
    window: float | None
    minimize: bool
    delta: float
    tolerance: float | None
    arms: list[ArmStatus]
    control: str
    """The first arm, unless the settings name another."""
    leader: str
    verdict: str
    winner: str | None
    concluded: str | None
    restarted: str | None
    """When the comparisons last restarted. Lifts, leads and the verdict use only the outcomes since."""
    alerts: list[Alert]

    @property
    def summary(self) -> str:
        """The verdict, in words."""
        if self.concluded is not None:
            proof = "the winner" if self.concluded == self.winner else "which the data do not prove best"
            return f"Concluded on {self.concluded}, {proof}."
        if self.verdict == "winner":
            but = " that is not retired" if any(arm.state == "retired" for arm in self.arms) else ""
            return f"{self.winner} is the winner: it is proven better than every other arm{but}."
        if self.verdict == "equal":
            return f"The arms are equal within {number(self.tolerance)}."
        if not any(arm.observed for arm in self.arms):
            cause = "no reward has come" if self.window is None else "no window has closed"
            if any(arm.void for arm in self.arms):
                cause = "every decision is void or pending"
            return f"Nothing has been learnt yet: {cause}."
        return "No winner yet."

    def to_dict(self) -> dict[str, Any]:
        """As the server and `--json` give it."""
        return {**asdict(self), "summary": self.summary}

    def save(self, path: str | PathLike[str]) -> None:
        """Write the status page, one HTML file that needs no network."""
        from manchot.live.page import save_page

        save_page(self, path)

    def tables(self) -> list[Table]:
        tables = self.build_figure_tables()
        headlines = [self.summary, *(f"Alert: {alert.message}" for alert in self.alerts)]
        tables[-1].notes[:0] = map(printable, headlines)
        return tables

    def build_figure_tables(self) -> list[Table]:
        """`tables`, without the verdict and the alerts."""
        outcomes = "every reward is reported" if self.window is None else f"window of {duration(self.window)}"
        counts = {
            "decisions": [arm.decisions for arm in self.arms],
            "pending": [arm.pending for arm in self.arms],
            "late": [arm.late_rewards for arm in self.arms],
            "early": [arm.early_rewards for arm in self.arms],
        }
        counts = {
            name: values for name, values in counts.items() if name not in ("late", "early") or any(values)
        }
        traffic = Table(
            f"{self.name}: {self.policy}, {outcomes}{', lower is better' * self.minimize}",
            ["arm", "traffic", *counts, "mean", "interval"],
            [
                [
                    arm.name if arm.state == "active" else f"{arm.name} ({arm.state})",
                    percent(arm.share),
                    *map(count, arm_counts),
                    number(arm.mean),
                    interval(arm.low, arm.high),
                ]
                for arm, *arm_counts in zip(self.arms, *counts.values(), strict=True)
            ],
        )
        if self.minimize and self.window is not None:
            traffic.notes.append(SILENCE_NOTE)
        if not any(arm.observed for arm in self.arms):
            return [traffic]
        notes = [
            f"A false winner has a chance of at most {percent(self.delta)}, however often you look.",
            "If the rates drift, the means can mislead; the differences still hold.",
        ]
        if self.winner is not None and any(
            arm.lead and arm.lead.low <= 0 and arm.state != "retired" for arm in self.arms
        ):
            notes.append(
                "A lead's interval has since come to include 0. The winner stands until the evidence turns."
            )
        if self.window is None and any(arm.pending for arm in self.arms):
            notes.append("Pending decisions widen these intervals. Void those whose reward will never come.")
        since = f", since the restart on {self.restarted[:10]}" if self.restarted else ""
        differences = Table(
            f"Differences between means{since}",
            ["arm", f"lift over {self.control}", "interval", f"lead of {self.leader}", "interval"],
            [[arm.name, *_cells(arm.lift), *_cells(arm.lead)] for arm in self.arms],
            notes=notes,
        )
        return [traffic, differences]


def build_status(name: str, analysis: Analysis, counts: Counts, allocation: Allocation, now: float) -> Status:
    settings, roster, totals = analysis.rules.settings, analysis.roster, analysis.totals
    low, width, names = settings.low, settings.width, roster.names
    leader = analysis.find_leader(list(roster.contenders))
    control = 0 if settings.control is None else roster.rank(settings.control)
    shares, _ = allocation.compute_probabilities(analysis, counts, roster.eligible(None))
    seen, total, squares = totals.lifetime
    lows, highs = mean_interval(seen, total, squares, settings.delta / len(names))
    arms = np.arange(len(names))
    leaders = np.full_like(arms, leader)
    lift_pairs = arms, np.full_like(arms, control)
    lead_pairs = (arms, leaders) if settings.minimize else (leaders, arms)
    differences = _compute_differences(analysis, np.hstack([lift_pairs, lead_pairs]))

    def build_arm_status(arm: int) -> ArmStatus:
        observed = int(seen[arm])
        decision_count = max(int(counts.decisions[arm]), observed)
        return ArmStatus(
            name=names[arm],
            state=roster.states[arm],
            share=float(shares[arm]),
            decisions=decision_count,
            observed=observed,
            pending=decision_count - observed,
            void=int(counts.voids[arm]),
            replacements=int(counts.replacements[arm]),
            late_rewards=int(counts.late_rewards[arm]),
            early_rewards=int(counts.early_rewards[arm]),
            mean=low + width * float(np.clip(total[arm] / observed, 0, 1)) if observed else None,
            low=low + width * float(lows[arm]),
            high=low + width * float(highs[arm]),
            lift=differences[arm],
            lead=differences[len(names) + arm],
        )

    return Status(
        name=name,
        time=time_text(now),
        policy=settings.policy,
        window=settings.window,
        minimize=settings.minimize,
        delta=settings.delta,
        tolerance=settings.tolerance,
        arms=[build_arm_status(arm) for arm in range(len(names))],
        control=names[control],
        leader=names[leader],
        verdict="winner" if roster.winner else "equal" if _are_equal(analysis) else "not yet",
        winner=roster.winner,
        concluded=roster.conclusion,
        restarted=None if roster.restart is None else time_text(roster.restart.time),
        alerts=find_alerts(analysis, counts),
    )


def _compute_differences(analysis: Analysis, pairs: NDArray[np.int64]) -> list[Difference | None]:
    """The means of the arms in `pairs[0]` minus those in `pairs[1]`, at the levels of the verdict."""
    settings, totals = analysis.rules.settings, analysis.totals
    claims = totals.compute_claims()
    levels = verdict.orient_pairs(verdict.compute_error_levels(analysis.roster, settings), settings)
    first, second = pairs
    lows, highs = find_min_difference(claims[pairs, pairs[::-1]], levels[pairs, pairs[::-1]]) * [[1], [-1]]
    gains, *_, weights = totals.pair_sums[first, second].T
    is_known = (weights > 1e-9) & (totals.compared[first] > 0) & (totals.compared[second] > 0)
    values = (gains / np.where(is_known, weights, 1)).clip(lows, highs)
    rows = (settings.width * np.stack([values, lows, highs], axis=1)).tolist()
    return [Difference(*row) if known else None for row, known in zip(rows, is_known, strict=True)]


def _are_equal(analysis: Analysis) -> bool:
    """Whether no contender can lead another by as much as the tolerance."""
    settings, contender_count = analysis.rules.settings, len(analysis.roster.contenders)
    if settings.tolerance is None or contender_count < 2:
        return False
    proofs = verdict.find_proofs(
        analysis.totals.compute_claims(), analysis.roster, settings, -settings.tolerance / settings.width
    )
    return proofs.sum() == contender_count * (contender_count - 1)


def _cells(difference: Difference | None) -> list[str]:
    value, low, high = (None, None, None) if difference is None else astuple(difference)
    return [number(value), interval(low, high)]
