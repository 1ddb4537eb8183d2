"""The unused columns of a log that say when and to whom an arm was shown, for an estimator's checks."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from manchot.files import roles
from manchot.files.columns import Column
from manchot.files.evidence import could_be_time, is_plural, is_unit_column
from manchot.files.headings import build_word_set

_SEGMENT_WORDS = roles.AUDIENCE_WORDS | build_word_set(
    "experiment expérience cohort cohorte site phase wave batch"
)
_PERIOD_HEADINGS = build_word_set(
    "round t tour step étape iteration day jour week semaine month mois year année"
)
_MAX_NUMERIC_LEVELS = 32
_MAX_EMPTY_FRACTION = 0.05  # A column such as `converted_at` is filled only after the outcome.


class Grouping(NamedTuple):
    """A column's heading, and each row's index among its values."""

    heading: str
    indices: NDArray[np.int64]
    is_period: bool = False


def list_segments(columns: list[Column]) -> Iterator[Grouping]:
    """Periods and audiences, which were settled before an arm was chosen."""
    for column in columns:
        is_period = column.has_heading(_PERIOD_HEADINGS) or could_be_time(column)
        is_audience = column.has_word(_SEGMENT_WORDS) and not is_plural(column)
        if (is_period or is_audience) and is_filled(column) and not column.is_counter:
            if column.is_numeric and column.text.n_unique() > _MAX_NUMERIC_LEVELS:
                ranks = pl.Series(column.values).rank("min").to_numpy().astype(np.int64)
                yield Grouping(column.heading, ranks * _MAX_NUMERIC_LEVELS // len(ranks), is_period)
            else:
                days = column.text.str.replace(r"[T ,]+[0-9]{1,2}:[0-9]{2}.*", "")
                yield Grouping(column.heading, _index_values(days), is_period)


def list_units(columns: list[Column]) -> Iterator[Grouping]:
    """The columns that identify a visitor who has several rows."""
    for column in columns:
        if is_unit_column(column) and is_filled(column) and column.cells.n_unique() < len(column.cells):
            yield Grouping(column.heading, _index_values(column.cells))


def is_filled(column: Column) -> bool:
    """Whether nearly every cell has a value."""
    return column.is_scalar and column.cells.null_count() <= _MAX_EMPTY_FRACTION * len(column.cells)


def _index_values(values: pl.Series) -> NDArray[np.int64]:
    """Hashes sort several times faster than text."""
    return values.hash().rank("dense").cast(pl.Int64).to_numpy() - 1
