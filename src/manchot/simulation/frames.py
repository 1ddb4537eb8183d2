"""Results as tidy data frames: one observation a row, the policy in the first column."""

from typing import TYPE_CHECKING, Any

import numpy as np
lazy import polars
lazy import polars as pl

from manchot.errors import unknown

if TYPE_CHECKING:
    from manchot.simulation.policy_result import PolicyResult
    from manchot.simulation.results import Results


def _policies(results: Results, policy: PolicyResult) -> dict[str, Any]:
    settings = {"engine": policy.engine, "horizon": results.horizon, "runs": results.runs}
    return {name: [value] for name, value in (policy.figures() | settings).items()}


def _runs(results: Results, policy: PolicyResult) -> dict[str, Any]:
    return {"run": np.arange(results.runs), "regret": policy.final_regret, "gain": policy.final_gain}


def _rounds(results: Results, policy: PolicyResult) -> dict[str, Any]:
    low, high = policy.band or (None, None)
    curves = {"regret": policy.regret, "low": low, "high": high, "best_chance": policy.best_chance}
    bounds = {"lower_bound": policy.bounds.lower, "upper_bound": policy.bounds.upper}
    return {"round": results.rounds} | curves | bounds


def _arms(results: Results, policy: PolicyResult) -> dict[str, Any]:
    means = results.arm_means()
    pulls = {"pulls": policy.mean_pulls, "pulls_bound": policy.bounds.pulls}
    return {"arm": list(means), "mean": list(means.values())} | pulls


ROWS = {"policies": _policies, "runs": _runs, "rounds": _rounds, "arms": _arms}


def check_rows(rows: str) -> None:
    """Refuse a kind of row that no frame has."""
    if rows not in ROWS:
        raise unknown("kind of rows", rows, ROWS)


def frame_of(results: Results, rows: str) -> polars.DataFrame:
    """What is missing, such as a bound, is null."""
    check_rows(rows)
    parts = (
        pl.DataFrame(ROWS[rows](results, policy), nan_to_null=True)
        .cast({pl.Null: pl.Float64})
        .select(pl.lit(policy.name).alias("policy"), pl.all())
        for policy in results
    )
    return pl.concat(parts)
