"""What a simulation found. Tables, plots and files are made by the modules beside this one."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from math import comb
from numbers import Integral
from os import PathLike
from typing import Any
lazy from collections.abc import Sequence

lazy import polars
lazy from matplotlib.axes import Axes
lazy from scipy.special import stdtrit

from manchot.bandits.bandit import Bandit, Problem
from manchot.bandits.rewards import Rewards
from manchot.bandits.varying import RandomBandit
from manchot.errors import BadValueError, unknown
from manchot.numerics.structs import Ints
from manchot.report.formats import json_text
from manchot.report.table import Table, Tabular
from manchot.simulation.bounds import lai_robbins
from manchot.simulation.estimates import Estimate
from manchot.simulation.gathering import policy_result
from manchot.simulation.policy_result import PolicyResult
from manchot.simulation.summary import differences_table, main_tables
lazy from manchot.engines.runner import Runner, Tally
lazy from manchot.engines.step.rounds import checkpoints
lazy from manchot.files.write import write_table

_MOST_COMPARED_IN_PAIRS = 6


class NoSuchPolicyError(BadValueError, KeyError, IndexError):
    """Results were asked for a label or a position that they do not have."""

    __str__ = BadValueError.__str__


@dataclass(repr=False, eq=False)
class Results(Tabular):
    """One `PolicyResult` for each policy, by position or by label. It prints as tables."""

    bandit: Problem
    rewards: Rewards
    """What the policies were told."""
    horizon: int
    seed: int
    rounds: Ints
    """The checkpoints at which curves are kept."""
    policies: list[PolicyResult]
    delay: int = 0
    batch: int = 1
    engine: str = "auto"
    """The engine that was asked for. Each policy's result names the one that played it."""
    command: str = ""
    """The command line that made these results, if one did."""

    def __getitem__(self, key: int | str) -> PolicyResult:
        if isinstance(key, Integral):
            if not -len(self) <= int(key) < len(self):
                raise NoSuchPolicyError(f"Policies are at positions 0 to {len(self) - 1}, not {key}.")
            return self.policies[int(key)]
        if key not in self.labels:
            raise NoSuchPolicyError(str(unknown("policy", key, self.labels)))
        return self.policies[self.labels.index(str(key))]

    def __contains__(self, label: object) -> bool:
        return label in self.labels

    def __iter__(self) -> Iterator[PolicyResult]:
        return iter(self.policies)

    def __len__(self) -> int:
        return len(self.policies)

    @property
    def labels(self) -> list[str]:
        """The policies' labels, in order."""
        return [policy.name for policy in self]

    @property
    def runs(self) -> int:
        """How many runs each policy played."""
        return len(self.policies[0].pulls)

    @cached_property
    def lai_robbins(self) -> float | None:
        """The asymptotic floor under regret / ln T, where the arms' family has one."""
        return None if self.delay or self.batch > 1 else lai_robbins(self.bandit)

    def difference(self, first: int | str, second: int | str) -> Estimate:
        """The regret of `first` less that of `second`, run by run.

        Runs are independent of each other, so the interval holds however little luck the two policies share.
        """
        above, below = (float(self[key].lock_in_allowance[-1]) for key in (first, second))
        is_same_policy = self[first] is self[second]
        allowance = (0.0, 0.0) if is_same_policy else (below, above)
        return Estimate.of(self[first].final_regret - self[second].final_regret, allowance)

    def differences(self) -> dict[tuple[str, str], Estimate]:
        """`difference` by (worse, better) label: every pair, or past six policies, each against the best."""
        ranked = [policy.name for policy in sorted(self, key=lambda policy: policy.mean_regret)]
        pairs = combinations(ranked, 2)
        kept = (pair for pair in pairs if len(self) <= _MOST_COMPARED_IN_PAIRS or pair[0] == ranked[0])
        return {(worse, better): self.difference(worse, better) for better, worse in kept}

    def is_clearly_worse(self, first: int | str, second: int | str) -> bool:
        """Whether `first` has more regret than `second`, at a 5% error rate over all pairs of policies."""
        difference = self.difference(first, second)
        if difference.stderr is None:
            return False
        quantile = stdtrit(self.runs - 1, 1 - 0.025 / max(comb(len(self), 2), 1))
        return bool(difference.mean - difference.allowance[0] > quantile * difference.stderr)

    def tables(self) -> list[Table]:
        return main_tables(self)

    def comparison(self) -> Table:
        """`differences` as a table."""
        return differences_table(self)

    def plot(
        self,
        kind: str | Axes = "regret",
        ax: Axes | None = None,
        *,
        scale: str = "auto",
        single_runs: int = 0,
        bounds: bool = True,
        policy: int | str | None = None,
    ) -> Axes:
        """Draw on `ax`, or on new axes, and return them. `plot(ax)` draws the regret.

        Args:
            kind: "regret" over time; "pulls" of each arm; "spread" or "histogram" of the final regret; "gain"
                or "gain-histogram" of the final gain; "chances" of each arm, or of a "best" arm, over time.
            ax: Matplotlib axes.
            scale: "auto", "linear", "log", or for regret "semilog".
            single_runs: how many single runs to draw behind the mean regret, 32 at most.
            bounds: whether to draw the bounds that hold.
            policy: draw only this one.
        """
        from manchot.simulation.drawing import Drawing

        kind, ax = (kind, ax) if isinstance(kind, str) else ("regret", kind)
        policies = self.policies if policy is None else [self[policy]]
        return Drawing(self, policies, scale, single_runs, bounds).draw(kind, ax)

    def to_frame(self, rows: str = "policies") -> polars.DataFrame:
        """A tidy frame, whose rows are the "policies", or each policy's "runs", "rounds" or "arms"."""
        from manchot.simulation.frames import frame_of

        return frame_of(self, rows)

    def to_csv(self, path: str | PathLike[str], rows: str = "policies", *, french: bool = False) -> None:
        """Write `to_frame(rows)`. `french` gives semicolons, decimal commas and a byte-order mark."""
        write_table(self.to_frame(rows), path, french=french)

    def to_dict(self) -> dict[str, Any]:
        """The settings and each policy's figures, as plain data."""
        return {
            "horizon": self.horizon,
            "runs": self.runs,
            "seed": self.seed,
            "rewards": str(self.rewards),
            "delay": self.delay,
            "batch": self.batch,
            "arms": [{"name": name, "mean": mean} for name, mean in self.arm_means().items()],
            "policies": [
                {"name": policy.name, **policy.figures(), "engine": policy.engine}
                | {"pulls": policy.mean_pulls.tolist()}
                for policy in self
            ],
            "differences": [
                {"policy": worse, "against": better} | difference.to_dict("extra_regret")
                for (worse, better), difference in self.differences().items()
            ],
            "lai_robbins_constant": self.lai_robbins,
        }

    def to_json(self) -> str:
        """`to_dict` as strict JSON."""
        return json_text(self.to_dict())

    def arm_means(self) -> dict[str, float | None]:
        """Each arm's mean: the prior's if it is drawn for each run, None if it changes."""
        if isinstance(self.bandit, Bandit):
            return dict(zip(self.bandit.names, self.bandit.means.tolist(), strict=True))
        mean = self.bandit.prior.mean if isinstance(self.bandit, RandomBandit) else None
        return dict.fromkeys(self.bandit.names, mean)

    def report(self, path: str | PathLike[str]) -> None:
        """Write one self-contained HTML page: settings, tables, plots, formulas and how to reproduce it."""
        from manchot.simulation.page import page_of

        page_of(self).save(path)

    def save(self, path: str | PathLike[str]) -> None:
        """Write one .npz file, which `load` opens without the policies' code."""
        from manchot.simulation.archive import save

        save(self, path)


def gather_results(labels: Sequence[str], runners: Sequence[Runner], tallies: Sequence[Tally]) -> Results:
    """The results of jobs that differ only in their policy."""
    job = runners[0].job
    rounds = checkpoints(job.horizon)
    policies = [policy_result(*played, rounds) for played in zip(labels, runners, tallies, strict=True)]
    return Results(
        job.problem, job.rewards, job.horizon, job.seed, rounds, policies, job.delay, job.batch, job.engine
    )
