"""A mean over independent runs, with its 95% interval."""

from dataclasses import dataclass
from math import sqrt

lazy from scipy.special import stdtrit

from manchot.numerics.structs import Floats
from manchot.report.formats import asymmetric_estimate, estimate

NORMAL_QUANTILE = 1.959963984540054


@dataclass(frozen=True)
class Estimate:
    """One run gives no `stderr`, `margin` or `interval`: they are None."""

    mean: float
    stderr: float | None
    margin: float | None
    """The half-width of Student's interval."""
    allowance: tuple[float, float] = (0.0, 0.0)
    """How far `interval` extends below and above Student's, for rare runs that the sample may have missed."""

    @classmethod
    def of(cls, values: Floats, allowance: tuple[float, float] = (0.0, 0.0)) -> Estimate:
        """From one value for each run."""
        if len(values) < 2:
            return cls(float(values[0]), None, None)
        stderr = float((values - values[0]).std(ddof=1)) / sqrt(len(values))  # Exactly 0 for equal values.
        return cls(float(values.mean()), stderr, student_quantile(len(values) - 1) * stderr, allowance)

    @property
    def interval(self) -> tuple[float, float] | None:
        """A 95% interval for the true mean."""
        if self.margin is None:
            return None
        below, above = self.allowance
        return self.mean - self.margin - below, self.mean + self.margin + above

    def to_dict(self, name: str) -> dict[str, float | None]:
        """The mean under `name`, then `stderr`, `low` and `high`."""
        low, high = self.interval or (None, None)
        return {name: self.mean, "stderr": self.stderr, "low": low, "high": high}

    def __str__(self) -> str:
        if self.interval and any(self.allowance):
            return asymmetric_estimate(self.mean, *self.interval)
        return estimate(self.mean, self.margin)


def compute_unobserved_probability(run_count: int) -> float:
    """The 97.5% upper confidence limit on the probability of an outcome that no run had: about 3.7 / runs."""
    return 1 - 0.025 ** (1 / run_count)


def student_quantile(degrees: int) -> float:
    """The 97.5% quantile of Student's law."""
    if degrees < 30:
        return float(stdtrit(degrees, 0.975))
    # The Cornish-Fisher series is right to six digits from here on, and spares SciPy's import.
    z = NORMAL_QUANTILE
    terms = (z**2 + 1) / 4, (5 * z**4 + 16 * z**2 + 3) / 96, (3 * z**6 + 19 * z**4 + 17 * z**2 - 15) / 384
    return z * (1 + sum(term / degrees**power for power, term in enumerate(terms, 1)))
