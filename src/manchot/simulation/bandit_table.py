"""A bandit from a table of arms."""

from typing import Any

import numpy as np

from manchot.bandits.bandit import Bandit
from manchot.bandits.laws import Categorical, Gaussian, RewardLaw
from manchot.errors import BadValueError
from manchot.files.arms import Arms, Means, Observations, Ratings, read_arms
from manchot.files.sources import Source
from manchot.simulation.bandit_text import arm_law, law_by_mean


def read_bandit(source: Source, law: str | None = None, **columns: Any) -> Bandit:
    """The bandit in a CSV, TSV, JSON Lines, xlsx or Parquet file, or in a data frame.

    Means, or trials and successes, give Bernoulli arms; means with sds give Gaussian ones. Counts of ratings
    and raw observations are resampled.

    Args:
        source: a path or a data frame.
        law: keep only each arm's mean, under this law, such as "gaussian:sd=2".
        columns: how to read the table. `arm`, `mean`, `sd`, `trials`, `successes` and `reward` each give a
            heading that is not a usual one; `ratings` (worst first) and `reward_columns` (one for each arm)
            give several. `sheet` selects a workbook's sheet, and `ignore` lists columns to leave out.

    Raises:
        FileError: if the file cannot be read.
        BadValueError: if a cell is invalid, the form is unclear, or an unused column could change the result.
    """
    return bandit_of(read_arms(source, **columns), law)


def bandit_of(arms: Arms, law: str | None = None) -> Bandit:
    """The bandit for arms that were read."""
    return Bandit(dict(zip(arms.names, _laws(arms, law), strict=True)))


def _laws(arms: Arms, law: str | None) -> list[RewardLaw]:
    if isinstance(arms, Means) and arms.sds is not None and (law or "gaussian").lower() == "gaussian":
        return list(map(Gaussian, arms.means.tolist(), arms.sds.tolist(), strict=True))
    if isinstance(arms, Ratings) and law is None:
        return [Categorical(arms.values.tolist(), counts) for counts in arms.counts.tolist()]
    if isinstance(arms, Observations) and law is None and not _are_coin_flips(arms):
        return [Categorical(*np.unique(rewards, return_counts=True)) for rewards in arms.rewards]
    with_mean = law_by_mean(law)
    try:
        return [
            arm_law(name, with_mean, mean, law is None)
            for name, mean in zip(arms.names, arms.means.tolist(), strict=True)
        ]
    except BadValueError as error:
        raise BadValueError(f"{error}\nRead {arms.description}.") from None


def _are_coin_flips(arms: Observations) -> bool:
    return all(np.isin(rewards, (0, 1)).all() for rewards in arms.rewards)
