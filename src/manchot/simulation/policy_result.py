"""What one policy's runs left."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from manchot.errors import require_number
from manchot.numerics.structs import Floats, Ints
from manchot.report.table import Table, Tabular
from manchot.simulation.bounds import Bounds
from manchot.simulation.estimates import Estimate, compute_unobserved_probability, student_quantile
from manchot.simulation.summary import regret_table


@dataclass(repr=False, eq=False)
class PolicyResult(Tabular):
    """Final values for every run, and curves at `Results.rounds`. Regret is the sum of pulls x gaps."""

    name: str
    engine: str
    """"step", "leap" or "step+leap"."""
    call: str
    """The policy as Python writes it."""
    formula: str
    """Its description and its code."""
    final_regret: Floats
    """(runs,): each run's regret at the horizon."""
    final_gain: Floats
    """(runs,): the rewards really collected."""
    pulls: Ints
    """(runs, K): each run's pulls of each arm."""
    regret: Floats
    """The mean regret at each checkpoint."""
    regret_stderr: Floats
    """Its standard error, 0 for a lone run."""
    best_chance: Floats
    """The chance of playing a best arm, averaged over the rounds since the checkpoint before."""
    chances: Floats
    """The same for each arm: (checkpoints, K), with no columns past 64 arms."""
    single_runs: Floats
    """The regret curves of the first runs, 32 at most."""
    poor_share: float | None
    """The share of runs whose most pulled arm is a poor one. None if the means change."""
    best_share: float
    """The share of all pulls that went to a best arm."""
    bounds: Bounds
    max_regret: Floats | None = None
    """At each checkpoint, the regret of a run that pulls only the worst arm. Intervals allow for such runs.
    None if the policy's regret is proven sublinear."""

    @cached_property
    def lock_in_allowance(self) -> Floats:
        """At each checkpoint, the most that runs too rare to be in the sample can add to the mean regret."""
        if self.max_regret is None:
            return np.zeros_like(self.regret)
        excess = np.where(self.regret < self.max_regret * (1 - 1e-9), self.max_regret - self.regret, 0)
        return compute_unobserved_probability(len(self.pulls)) * excess

    @cached_property
    def estimate(self) -> Estimate:
        """The mean final regret and its uncertainty."""
        return Estimate.of(self.final_regret, (0.0, float(self.lock_in_allowance[-1])))

    @property
    def mean_regret(self) -> float:
        """The final regret, averaged over runs."""
        return self.estimate.mean

    @property
    def stderr(self) -> float | None:
        """The standard error of `mean_regret`. None for a lone run."""
        return self.estimate.stderr

    @property
    def interval(self) -> tuple[float, float] | None:
        """A 95% interval for the expected regret. None for a lone run."""
        return self.estimate.interval

    @property
    def median(self) -> float:
        """The median of the final regret."""
        return self.quantile(0.5)

    def quantile(self, share: float) -> float:
        """The final regret that this share of the runs do not exceed."""
        return float(np.quantile(self.final_regret, require_number("share", share, 0, 1)))

    @property
    def mean_gain(self) -> float:
        """The sum of a run's rewards, averaged over runs."""
        return float(self.final_gain.mean())

    @cached_property
    def mean_pulls(self) -> Floats:
        """(K,): each arm's pulls, averaged over runs."""
        return self.pulls.mean(axis=0)

    @property
    def band(self) -> tuple[Floats, Floats] | None:
        """A 95% interval around each point of `regret`. None for a lone run."""
        if len(self.pulls) < 2:
            return None
        margin = student_quantile(len(self.pulls) - 1) * self.regret_stderr
        return np.maximum(self.regret - margin, 0), self.regret + margin + self.lock_in_allowance

    @property
    def lower_bound(self) -> float | None:
        """A proven floor under the expected final regret, if one holds here."""
        return self.bounds.final[0]

    @property
    def upper_bound(self) -> float | None:
        """A proven bound on the expected final regret, if one holds here."""
        return self.bounds.final[1]

    def figures(self) -> dict[str, Any]:
        """The single numbers that sum up the runs."""
        return self.estimate.to_dict("regret") | {
            "median": self.median,
            "quantile_95": self.quantile(0.95),
            "poor_share": self.poor_share,
            "best_share": self.best_share,
            "gain": self.mean_gain,
            "lower_bound": self.lower_bound,
            "upper_bound": self.upper_bound,
        }

    def tables(self) -> list[Table]:
        return [regret_table("", [self])]
