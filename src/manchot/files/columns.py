"""One column of a table, and what its heading and cells suggest that it holds."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from manchot.files import cells
from manchot.files.headings import split_stems
from manchot.files.roles import IDENTIFIER_WORDS

_SAMPLE_SIZE = 100
_MIN_COUNTER_LENGTH = 4
_UNIX_TIME = re.compile(r"1[0-9]{9}([0-9]{3}){0,3}(\.[0-9]+)?")  # From 2001 to 2033, in s, ms, us or ns.
_MONTH = r"(jan|f[eé][bv]|mar|a[pv]r|ma[iy]|ju[inl]|a[uo][gû]|sep|oct|nov|d[eé]c)[a-zéû]*\.?"
_DATE = re.compile(
    rf"([0-9]{{4}}[-/][0-9]{{1,2}}[-/][0-9]{{1,2}}|[0-9]{{1,2}}([-/.])[0-9]{{1,2}}\2[0-9]{{2,4}}"
    rf"|([a-z]+,? )?([0-9]{{1,2}}[ -]{_MONTH}|{_MONTH} [0-9]{{1,2}}),?[ -][0-9]{{2,4}})([T ,].{{0,40}})?",
    re.IGNORECASE,
)
_NUMBER = re.compile(
    r"[-+\u2212\u2013€$£\s]*[.,]?[0-9][0-9.,_'\u2019\s]*(e[-+]?[0-9]+)?[%€$£\s]*|" + "|".join(cells.BOOLEANS),
    re.IGNORECASE,
)


@dataclass(frozen=True, eq=False)
class Column:
    """A column's cells, with properties that never raise. `Table` converts the cells strictly."""

    index: int
    heading: str
    cells: pl.Series

    def __str__(self) -> str:
        return repr(self.heading[:60]) if self.heading else f"number {self.index + 1} (no heading)"

    def has_word(self, words: frozenset[str]) -> bool:
        """Whether the heading holds one of `words`."""
        return not words.isdisjoint(split_stems(self.heading))

    def has_heading(self, headings: frozenset[str]) -> bool:
        """Whether the whole heading is one of `headings`."""
        return "".join(split_stems(self.heading)) in headings

    @property
    def is_scalar(self) -> bool:
        """Whether the cells have a type that converts to text."""
        return not (self.cells.dtype.is_nested() or self.cells.dtype in (pl.Object, pl.Binary, pl.Duration))

    @cached_property
    def text(self) -> pl.Series:
        """The trimmed cells, null where empty."""
        return cells.convert_to_text(self.cells) if self.is_scalar else pl.Series(dtype=pl.String)

    @cached_property
    def sample(self) -> list[str]:
        """Up to 100 filled cells as text, from the whole length of the column."""
        if not self.is_scalar:
            return []
        filled = self.cells.drop_nulls()
        spaced = filled.gather_every(len(filled) // _SAMPLE_SIZE + 1)
        sample = cells.convert_to_text(spaced).drop_nulls()
        return (sample if len(sample) else self.text.drop_nulls().head(_SAMPLE_SIZE)).to_list()

    @cached_property
    def values(self) -> NDArray[np.float64]:
        """The cells as numbers, NaN where they are not."""
        return _convert_to_numbers(self.cells)

    @cached_property
    def finite_values(self) -> NDArray[np.float64]:
        return self.values[np.isfinite(self.values)]

    @property
    def is_empty(self) -> bool:
        return self.is_scalar and not self.sample

    @cached_property
    def is_constant(self) -> bool:
        return len(set(self.sample)) <= 1 and self.text.n_unique() <= 1

    @cached_property
    def has_duplicates(self) -> bool:
        return len(set(self.sample)) < len(self.sample) or self.text.n_unique() < len(self.text)

    @cached_property
    def is_date(self) -> bool:
        """Whether most cells are written as dates, with or without a time of day."""
        return self._mostly_matches(_DATE)

    @cached_property
    def is_unix_time(self) -> bool:
        return self._mostly_matches(_UNIX_TIME) and not self.has_word(IDENTIFIER_WORDS)

    @cached_property
    def is_numeric(self) -> bool:
        """Whether most cells are numbers or truth values."""
        return self._mostly_matches(_NUMBER) and not self.is_date

    @property
    def is_text(self) -> bool:
        return bool(self.sample) and not self.is_numeric and not self.is_date

    @cached_property
    def is_binary(self) -> bool:
        return self.holds_for_all(lambda values: (values == 0) | (values == 1))

    @cached_property
    def is_fraction(self) -> bool:
        return self.holds_for_all(lambda values: (values >= 0) & (values <= 1))

    @cached_property
    def is_count(self) -> bool:
        return self.holds_for_all(lambda values: (values >= 0) & (values % 1 == 0))

    @cached_property
    def is_counter(self) -> bool:
        """Whether the cells number the rows."""
        is_long_enough = len(self.cells) >= _MIN_COUNTER_LENGTH
        return is_long_enough and self.holds_for_all(lambda values: np.diff(values) == 1)

    @property
    def is_identifier(self) -> bool:
        """Whether the heading or the cells show that the column identifies rows and measures nothing."""
        return self.has_word(IDENTIFIER_WORDS) or self.is_counter or (not self.heading and not self.is_binary)

    def holds_for_all(self, test: Callable[[NDArray[np.float64]], NDArray[np.bool_]]) -> bool:
        """Whether the column is numeric and every number passes `test`. The first rows often settle it."""
        return self.is_numeric and bool(test(self._first_values).all() and test(self.finite_values).all())

    @cached_property
    def _first_values(self) -> NDArray[np.float64]:
        values = _convert_to_numbers(self.cells.head(_SAMPLE_SIZE))
        return values[np.isfinite(values)]

    def _mostly_matches(self, pattern: re.Pattern[str]) -> bool:
        filled = [cell for cell in self.sample if cell.casefold() not in cells.MISSING_VALUES]
        return 2 * sum(pattern.fullmatch(cell[:80]) is not None for cell in filled) > len(filled)


def _convert_to_numbers(series: pl.Series) -> NDArray[np.float64]:
    if series.dtype.is_numeric() or series.dtype == pl.Boolean:
        return cells.convert_to_floats(series)
    text = series.cast(pl.String)
    numbers = text.cast(pl.Float64, strict=False)
    if numbers.null_count() > text.null_count():
        numbers = cells.parse_numbers(cells.convert_to_text(text), decimal_marks=None)
    return numbers.to_numpy()


def listed(headings: Sequence[str]) -> str:
    """The first few headings, for a message."""
    return ", ".join(repr(heading[:30]) for heading in headings[:12]) + ", ..." * (len(headings) > 12)
