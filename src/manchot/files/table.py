"""The table that every reader works on: columns found by role, converted whole, and accounted for."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import cast

import numpy as np
import polars as pl
from numpy.typing import NDArray

from manchot.errors import BadValueError, unknown
from manchot.files import cells
from manchot.files.columns import Column, listed
from manchot.files.grid import Grid
from manchot.files.headings import Role, find_heading
from manchot.files.roles import ARM
from manchot.files.times import parse_instants
from manchot.files.usage import Usage

_FIRST_WEAK_TIER = 2  # From this tier on, a heading such as `note` or `user` needs numbers under it.
_MARK_SAMPLE_ROWS = 1_000
_MAX_COUNT = 1e15


class Table:
    """The filled rows of a grid. It records which columns a reader uses, and names the line of a bad cell.

    Args:
        name: what messages call the table.
        grid: its headings and cells.
        roles: the roles that a reader may look for.
        ignore: the headings of columns to leave out.
    """

    def __init__(self, name: str, grid: Grid, roles: Sequence[Role], ignore: Sequence[str] = ()) -> None:
        self.name = name
        self.sheet: str | None = None
        self.unused_sheets: list[str] = []
        self.has_inferred_header = grid.first_row_number > 1
        self._grid = grid
        headings = cells.convert_to_text(
            pl.Series(grid.headings, dtype=pl.String).str.normalize("NFC")
        ).fill_null("")
        self.headings: list[str] = self._unescape(headings).to_list()
        self._roles = {role.name: role for role in roles}
        self._used: dict[str, int | list[int]] = {}
        self._grid_rows: pl.Series | None = None  # Each row's index in the grid, once rows are dropped.
        ignored = {index for heading in ignore for index in find_heading(self.headings, heading)}
        self.columns = [
            Column(index, heading, series)
            for index, (heading, series) in enumerate(zip(self.headings, grid.cells, strict=True))
            if index not in ignored
        ]
        self.row_count = grid.cells.height
        if len(empty_rows := grid.find_empty_rows()):
            self.keep_rows(pl.repeat(True, self.row_count, eager=True).scatter(empty_rows, False))

    # Finding columns

    def get_named_column(self, heading: str) -> Column:
        """The column that the user named."""
        indices = find_heading(self.headings, heading)
        if not indices:
            raise BadValueError(f"{self.name}: {unknown('column', heading, filter(None, self.headings))}")
        if len(indices) > 1:
            raise BadValueError(f"{self.name} has {len(indices)} columns named {heading!r}. Rename one.")
        if (column := self._column_by_index.get(indices[0])) is None:
            raise BadValueError(f"{self.name}: the column {heading!r} is both named and ignored.")
        return column

    def find_columns(self, role: Role) -> list[Column]:
        """The columns whose headings are the best evidence of `role`. More than one is an ambiguity."""
        if (heading := self._roles[role.name].heading) is not None:
            return [self._column_by_index[index] for index in self._find_indices(heading)]
        given = [other.heading for other in self._roles.values() if other.heading is not None]
        reserved = {index for heading in given for index in self._find_indices(heading)}
        ranks = {
            column: rank
            for column in self.columns
            if (rank := role.rank_heading(column.heading)) and column.index not in reserved
            if not column.is_empty
            if column.is_numeric or not role.is_numeric or rank[0] < _FIRST_WEAK_TIER
        }
        tier, is_qualified = min(ranks.values(), default=(0, False))
        # `paid_at` is in the tier above `created_at`, but only an exact heading outranks the next tier.
        best_ranks = {(tier, is_qualified), (tier + is_qualified, False)}
        return [column for column, rank in ranks.items() if rank in best_ranks]

    def has_role(self, role: Role) -> bool:
        return bool(self.find_columns(role))

    def is_given(self, role: Role) -> bool:
        """Whether the user named the column of `role`."""
        return self._roles[role.name].heading is not None

    # Accounting for columns

    def use_role(self, role: Role) -> Column:
        """The one column of `role`, which is recorded as used."""
        columns = self.find_columns(role)
        if not columns:
            raise self.build_missing_error(f"{role.name} column", f"Name it with {role.option}.")
        if len(columns) > 1:
            raise BadValueError(
                f"{self.name}: the {role.name} column could be {' or '.join(map(str, columns[:12]))}. "
                f"Name one with {role.option}."
            )
        return self.use_column(role.name, columns[0])

    def use_column(self, role_name: str, column: Column) -> Column:
        """Record that `column` is used."""
        self._used[role_name] = column.index
        return column

    def use_columns(self, role_name: str, columns: Sequence[Column]) -> None:
        """Record that `columns` share one role."""
        self._used[role_name] = [column.index for column in columns]

    def get_used_column(self, role: Role) -> Column:
        """The column that was recorded for `role`."""
        return self._column_by_index[cast(int, self._used[role.name])]

    def get_unused_columns(self) -> list[Column]:
        """The columns that are neither used, ignored nor empty."""
        used = self._get_used_indices()
        return [column for column in self.columns if column.index not in used and not column.is_empty]

    def reject_unused(self, meaning: str, option: str, is_plausible: Callable[[Column], bool]) -> None:
        """Reject the table if an unused column plausibly holds `meaning`, which would change the result."""
        for column in filter(is_plausible, self.get_unused_columns()):
            remedy = f"leave it out with --ignore {column.heading!r}" if column.heading else "delete it"
            raise BadValueError(
                f"{self.name}: the column {column} is not used, but could hold {meaning}.\n"
                f"If it does, {option}. If not, {remedy}."
            )

    def get_usage(self) -> Usage:
        """The columns and sheets used so far, and the others."""
        used = self._get_used_indices()
        columns: dict[str, str | list[str]] = {
            role_name: self.headings[entry] if isinstance(entry, int) else [self.headings[i] for i in entry]
            for role_name, entry in sorted(self._used.items(), key=lambda item: item[0] != ARM.name)
        }
        empty = {column.index for column in self.columns if not column.heading and column.is_empty}
        unused = [
            heading for index, heading in enumerate(self.headings) if index not in used and index not in empty
        ]
        return Usage(columns, unused, self.sheet, self.unused_sheets)

    def describe(self) -> str:
        """The usage as a phrase: `log.csv: 100 rows; arm = 'Bras', reward = 'Gain'; unused columns: 'id'`."""
        start = f" from {self._grid.locate_row(0)}" if self._grid.first_row_number > 2 else ""
        rows = f"{self.row_count:,} row{'s' * (self.row_count != 1)}{start}"
        return f"{self.name}: {rows}; {self.get_usage().describe()}"

    def keep_rows(self, mask: NDArray[np.bool_] | pl.Series) -> None:
        """Drop the other rows. Errors still name the lines of the file."""
        kept = pl.Series(mask).arg_true()
        self._grid_rows = kept if self._grid_rows is None else self._grid_rows.gather(kept)
        self.columns = [Column(each.index, each.heading, each.cells.gather(kept)) for each in self.columns]
        self._column_by_index = {column.index: column for column in self.columns}
        self.row_count = len(kept)

    # Converting cells

    def read_text(self, column: Column, *, optional: bool = False) -> pl.Series:
        """Trimmed text, null where empty: `007` and `7` differ."""
        self._require_scalar(column)
        return self._require_converted(column, self._unescape(column.text), "text", optional)

    def read_labels(self, column: Column, *, sort: bool = False) -> tuple[list[str], NDArray[np.int32]]:
        """The distinct names, sorted or in order of appearance, and each row's index among them."""
        self._require_scalar(column)
        names, codes = cells.encode_labels(column.cells, is_escaped=self._grid.is_delimited, sort=sort)
        if "" in names:
            self.require_cells(column, codes != names.index(""), "is not text")
        return names, codes

    def read_numbers(self, column: Column, *, optional: bool = False) -> NDArray[np.float64]:
        """Finite numbers, NaN where empty. Reads `0,5`, `50%`, `1 200` and TRUE or FALSE."""
        self._require_scalar(column)
        if column.cells.dtype.is_numeric() or column.cells.dtype == pl.Boolean:
            return self._require_finite(column, column.cells, optional)
        text = column.cells.cast(pl.String)
        numbers = text.cast(pl.Float64, strict=False)
        is_plain = numbers.null_count() == text.null_count()
        if is_plain and not self._could_be_grouped(text):
            return self._require_finite(column, numbers, optional)
        return self._require_finite(column, self._parse_formatted_numbers(column), optional)

    def read_quantities(self, column: Column) -> NDArray[np.float64]:
        """Like `read_numbers`, where a % in the heading is the unit of the cells."""
        values = self.read_numbers(column)
        if "%" not in column.heading:
            return values
        has_sign = column.text.str.ends_with("%").to_numpy()
        if not (values[~has_sign] > 1).any():
            problem = "could be a percentage or a fraction. Move the heading's % to the cells"
            self.require_cells(column, has_sign, problem)
        return np.where(has_sign, values, values / 100)

    def read_counts(self, column: Column) -> NDArray[np.int64]:
        """Integers from 0 to 10^15. Here `1,200` and `1.200` are 1200."""
        self._require_scalar(column)
        if "%" in column.heading or column.text.str.ends_with("%").any():
            raise self.build_cell_error(0, column, "this column should hold counts, not percentages")
        is_number = column.cells.dtype.is_numeric()
        numbers = column.cells.cast(pl.Float64) if is_number else cells.parse_numbers(column.text, None)
        values = self._require_finite(column, numbers, optional=False)
        self.require_cells(
            column, (values >= 0) & (values <= _MAX_COUNT) & (values % 1 == 0), "is not a count"
        )
        return values.astype(np.int64)

    def read_instants(self, column: Column, zone: str | None) -> NDArray[np.float64]:
        """Seconds since 1970. A time with no offset needs a `zone`, or a heading that says UTC."""
        self._require_scalar(column)
        try:
            seconds = parse_instants(column.text, "UTC" if "utc" in column.heading.lower() else zone)
        except pl.exceptions.ComputeError as error:
            raise BadValueError(f"Unknown time zone {zone!r}. Write it like Europe/Paris or UTC.") from error
        expected = (
            "a time with its offset, such as 2026-01-31T14:05:00+01:00. "
            "Give a missing offset with --zone, or another column with --time or --ignore"
        )
        return self._require_converted(column, seconds, expected, optional=False).to_numpy()

    # Errors

    def require_cells(self, column: Column, is_valid: NDArray[np.bool_], problem: str) -> None:
        """Reject the first cell that is not valid, with its text and then `problem`."""
        if not is_valid.all():
            row = int(is_valid.argmin())
            text = cells.convert_to_text(column.cells.slice(row, 1))[0]
            message = "the cell is empty" if text is None else f"{text[:40]!r} {problem}"
            raise self.build_cell_error(row, column, message)

    def locate_row(self, row: int) -> str:
        """Where the user will find a row, such as `line 42`."""
        return self._grid.locate_row(row if self._grid_rows is None else self._grid_rows[row])

    def build_cell_error(self, row: int, column: Column, problem: str) -> BadValueError:
        return BadValueError(f"{self.name}, {self.locate_row(row)}, column {column}: {problem}.")

    def build_missing_error(self, missing: str, advice: str) -> BadValueError:
        """The error for columns that were not found."""
        headings = listed([heading for heading in self.headings if heading]) or "empty"
        empty = [column.heading for column in self.columns if column.heading and column.is_empty]
        note = f" (with no cells: {listed(empty)})" if empty else ""
        return BadValueError(f"{self.name} has no {missing}; its headings are {headings}{note}.\n{advice}")

    @cached_property
    def _column_by_index(self) -> dict[int, Column]:
        return {column.index: column for column in self.columns}

    def _find_indices(self, heading: str) -> Iterable[int]:
        return filter(self._column_by_index.__contains__, find_heading(self.headings, heading))

    def _get_used_indices(self) -> set[int]:
        entries = self._used.values()
        return {index for entry in entries for index in ([entry] if isinstance(entry, int) else entry)}

    def _unescape(self, text: pl.Series) -> pl.Series:
        return cells.unescape_formulas(text) if self._grid.is_delimited else text

    def _could_be_grouped(self, text: pl.Series) -> bool:
        """Whether the point in a plain number such as `1.200` could set thousands apart."""
        has_decimal_point = text.head(_MARK_SAMPLE_ROWS).str.contains(cells.DECIMAL_POINT).any()
        return not has_decimal_point and cells.may_have_groups(text)

    def _parse_formatted_numbers(self, column: Column) -> pl.Series:
        text = column.text
        signs = text.str.extract(f"({cells.CURRENCY_SIGN})")
        currency = signs.drop_nulls().first()
        if currency is not None:
            is_same = (signs == currency).fill_null(True).to_numpy()
            self.require_cells(column, is_same, f"is not in {currency!s}, as the cells above are")
        if not cells.may_have_groups(text):
            return cells.parse_numbers(text, set())
        marks = cells.find_decimal_marks(text) or self._decimal_marks
        is_money = currency is not None or any(sign in column.heading for sign in ("€", "$", "£", "EUR"))
        is_clear = ~cells.find_ambiguous(text, marks, is_money=is_money).to_numpy()
        self.require_cells(column, is_clear, "is ambiguous. Write thousands as 1200, decimals as 1.2")
        return cells.parse_numbers(text, marks)

    @cached_property
    def _decimal_marks(self) -> set[str]:
        """The decimal marks that any column of numbers proves."""
        texts = (each.text for each in self.columns if each.cells.dtype == pl.String and each.is_numeric)
        return set().union(*map(cells.find_decimal_marks, texts))

    def _require_scalar(self, column: Column) -> None:
        if not column.is_scalar:
            raise self.build_cell_error(0, column, f"cells of type {column.cells.dtype} cannot be read")

    def _require_converted(
        self, column: Column, values: pl.Series, expected: str, optional: bool
    ) -> pl.Series:
        if values.has_nulls():
            is_valid = values.is_not_null() | (column.text.is_null() & optional)
            self.require_cells(column, is_valid.to_numpy(), f"is not {expected}")
        return values

    def _require_finite(self, column: Column, numbers: pl.Series, optional: bool) -> NDArray[np.float64]:
        values = cells.convert_to_floats(numbers)
        if not np.isfinite(values).all():
            numbers = numbers.cast(pl.Float64)
            self._require_converted(column, numbers, "a number", optional)
            self.require_cells(
                column, numbers.is_finite().fill_null(True).to_numpy(), "is not a finite number"
            )
        return values
