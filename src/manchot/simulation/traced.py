"""What a trace holds, and its table, frame, JSON and plot."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
lazy import polars as pl
lazy from matplotlib.axes import Axes

from manchot.bandits.bandit import gaps_of
from manchot.numerics.structs import Floats, Ints
from manchot.report.formats import json_text
from manchot.report.table import Table, Tabular
from manchot.simulation.trace_tables import arms_table, rounds_table
lazy from manchot.report.plots import plot_trace


@dataclass(frozen=True, repr=False, eq=False)
class Trace(Tabular):
    """One run, round by round, with why each arm was played.

    Arrays go by round, then by arm, and hold what the policy knew as it chose. NaN is "none".
    """

    policy: str
    arms: tuple[str, ...]
    seed: int
    run: int
    is_scripted: bool
    means: Floats
    """The true means, which the policy never sees."""
    counts: Floats
    """N_t(i), as the policy remembers it."""
    estimates: Floats
    score_kind: str | None
    """What `scores` are: each an "index", a "draw" from the index's law, or a "weight" out of 1."""
    scores: Floats
    played: Ints
    """The position of each round's arm, from 0."""
    reasons: Any
    """One of "first sweep", "explored", "best index", "best draw", "tie", "by weight" or "own rule"."""
    rewards: Floats

    def __len__(self) -> int:
        return len(self.played)

    @property
    def pulls(self) -> Ints:
        """Each arm's pulls at the end."""
        return np.bincount(self.played, minlength=len(self.arms))

    @cached_property
    def gaps(self) -> Floats:
        """The gap of each round's arm."""
        return self._of_played(gaps_of(self.means.T).T)

    @property
    def regret(self) -> Floats:
        """The sum of the gaps so far, after each round."""
        return np.cumsum(self.gaps)

    @cached_property
    def bonuses(self) -> Floats | None:
        """Index less estimate, if the index is an optimistic one, as UCB's is."""
        bonuses = self.scores - self.estimates
        rounding = 1e-9 * np.abs(self.estimates)
        is_optimistic = (bonuses > rounding).any() and not (bonuses < -rounding).any()
        return bonuses if self.score_kind == "index" and is_optimistic else None

    @cached_property
    def conditions(self) -> dict[str, Any]:
        """For the chapter's conditions 3.2, 3.3 and 3.4, whether each held at each poor pull by index."""
        if self.bonuses is None:
            return {}
        best = np.arange(len(self)), self.means.argmax(axis=1)
        estimate, bonus, mean = map(self._of_played, (self.estimates, self.bonuses, self.means))
        held = {
            "3.2": self.scores[best] <= self.means[best],
            "3.3": estimate >= mean + bonus,
            "3.4": self.gaps < 2 * bonus,
        }
        poor = (self.gaps > 0) & (self.reasons != "explored")
        return {name: poor & flags for name, flags in held.items()}

    def _of_played(self, by_arm: Floats) -> Floats:
        return by_arm[np.arange(len(self)), self.played]

    def _by_arm(self) -> dict[str, Floats]:
        columns = {
            "true_mean": self.means,
            "pulls": self.counts,
            "estimate": self.estimates,
            "bonus": self.bonuses,
            self.score_kind: self.scores,
        }
        return {name: values for name, values in columns.items() if name and values is not None}

    def _by_round(self) -> dict[str, Any]:
        return {
            "round": np.arange(1, len(self) + 1),
            "played": np.array(self.arms, object)[self.played],
            "reason": self.reasons,
            "reward": self.rewards,
            "regret": self.regret,
        } | {f"condition_{name.replace('.', '_')}": held for name, held in self.conditions.items()}

    def tables(self) -> list[Table]:
        return [rounds_table(self), arms_table(self)]

    def to_frame(self) -> pl.DataFrame:
        """A Polars frame with a row for each round and arm."""
        rounds = pl.DataFrame({name: values.tolist() for name, values in self._by_round().items()})
        rounds = rounds.join(pl.DataFrame({"arm": self.arms}), how="cross", maintain_order="left_right")
        return rounds.with_columns(
            pl.Series(name, values.ravel(), nan_to_null=True) for name, values in self._by_arm().items()
        )

    def to_dict(self) -> dict[str, Any]:
        """The settings, and under `rounds` an entry for each round, whose lists go by arm."""
        columns = {name: values.tolist() for name, values in (self._by_round() | self._by_arm()).items()}
        rounds = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
        settings = {"policy": self.policy, "horizon": len(self), "seed": self.seed, "run": self.run}
        return settings | {"scripted": self.is_scripted, "arms": list(self.arms), "rounds": rounds}

    def to_json(self) -> str:
        """`to_dict` as strict JSON."""
        return json_text(self.to_dict())

    def plot(self, ax: Axes | None = None) -> Axes:
        """Estimates and indices over the rounds, above the arm played and why."""
        differs = self.score_kind == "index" and (np.abs(self.scores - self.estimates) > 0).any()
        return plot_trace(
            self.arms,
            self.played,
            self.reasons,
            self.estimates,
            self.scores if differs else None,
            conditions={f"condition {name}": held for name, held in self.conditions.items()},
            means=self.means,
            title=self.title,
            ax=ax,
        )

    @property
    def title(self) -> str:
        """The policy, and what it takes to see this run again."""
        return f"{self.policy}: run {self.run} of seed {self.seed}{', scripted' * self.is_scripted}"
