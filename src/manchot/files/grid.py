"""The cells under a header, as a file, a sheet or a data frame holds them."""

from dataclasses import dataclass

import polars as pl


@dataclass(frozen=True)
class Grid:
    """Headings and cells. Empty rows are kept, so that an error can name a row's line.

    Attributes:
        headings: one for each column of `cells`.
        cells: the rows under the header.
        first_row_number: the line or row number of the first row of `cells`.
        row_noun: "line" in a text file, otherwise "row".
        is_delimited: whether the cells are from CSV, where they may span lines and have formulas escaped.
    """

    headings: list[str]
    cells: pl.DataFrame
    first_row_number: int = 1
    row_noun: str = "row"
    is_delimited: bool = False

    def locate_row(self, row: int) -> str:
        """Where the user will find a row of `cells`, such as `line 42`."""
        above = self.cells.head(row) if self.is_delimited else pl.DataFrame()
        texts = (column.cast(pl.String) for column in above if not column.dtype.is_numeric())
        quoted_line_breaks = sum(int(text.str.count_matches("\n", literal=True).sum()) for text in texts)
        return f"{self.row_noun} {self.first_row_number + row + quoted_line_breaks}"

    def find_empty_rows(self) -> pl.Series:
        """The indices of the rows with nothing in them."""
        rows = None
        # Numbers first: they rule out most rows at a glance.
        for column in sorted(self.cells, key=lambda column: not column.dtype.is_numeric()):
            candidates = column if rows is None else column.gather(rows)
            if column.dtype in (pl.String, pl.Categorical):
                candidates = candidates.cast(pl.String).str.strip_chars().replace("", None)
            rows = candidates.is_null().arg_true() if rows is None else rows.filter(candidates.is_null())
            if rows.is_empty():
                break
        return pl.Series(dtype=pl.UInt32) if rows is None else rows
