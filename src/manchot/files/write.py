"""Writing tables: CSV that a spreadsheet opens safely, or Parquet."""

import os
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from manchot.errors import BadValueError
from manchot.files.atomic import check_writable, replacing
from manchot.files.cells import FORMULA_START

_WORKBOOK_EXTENSIONS = (".xlsx", ".xls", ".ods")
_SIGNED_NUMBER = (
    r"^[+-]([0-9]+([.,][0-9]*)?|[.,][0-9]+)([eE][+-]?[0-9]+)?%?$"  # No formula, despite its sign.
)


def check_table_path(path: str | os.PathLike[str]) -> None:
    """Refuse now, before long work, a path that `write_table` would refuse."""
    if Path(path).suffix.lower() in _WORKBOOK_EXTENSIONS:
        raise BadValueError(
            f"Cannot write the workbook {path}. Use .csv, which spreadsheets open, or .parquet."
        )
    check_writable(path)


def write_table(
    frames: pl.DataFrame | Iterable[pl.DataFrame], path: str | os.PathLike[str], *, french: bool = False
) -> None:
    """Write a frame, or one or more frames with the same columns, holding one at a time in memory.

    The extension picks Parquet, TSV or CSV. `french` gives semicolons, decimal commas and a byte-order mark.
    """
    check_table_path(path)
    parts = [frames] if isinstance(frames, pl.DataFrame) else frames
    with replacing(path) as draft:
        if Path(path).suffix.lower() == ".parquet":
            _write_parquet(parts, draft)
        else:
            separator = "\t" if Path(path).suffix.lower() == ".tsv" else ";" if french else ","
            _write_csv(parts, draft, separator, french)


def _write_csv(parts: Iterable[pl.DataFrame], draft: Path, separator: str, french: bool) -> None:
    with draft.open("wb") as file:
        for rank, part in enumerate(parts):
            _defused(part).write_csv(
                file,
                include_header=rank == 0,
                include_bom=french and rank == 0,
                separator=separator,
                decimal_comma=french,
            )


def _write_parquet(parts: Iterable[pl.DataFrame], draft: Path) -> None:
    # A Parquet file cannot be appended to, so the parts wait on disk.
    with TemporaryDirectory(dir=draft.parent) as folder, draft.open("wb") as file:
        waiting = []
        for rank, part in enumerate(parts):
            waiting.append(Path(folder, f"{rank}.parquet"))
            part.write_parquet(waiting[-1], compression="lz4")
        pl.scan_parquet(waiting, glob=False).sink_parquet(file)


def _defused(frame: pl.DataFrame) -> pl.DataFrame:
    """`frame` with an apostrophe before any text that a spreadsheet would run. Our reader takes it off."""
    columns = [
        _escape_formulas(column) if column.dtype in (pl.String, pl.Categorical, pl.Enum) else column
        for column in frame
    ]
    return pl.DataFrame(dict(zip(_escape_formulas(pl.Series(frame.columns)), columns, strict=True)))


def _escape_formulas(text: pl.Series) -> pl.Series:
    text = text.cast(pl.String)
    escaped = text.str.replace(f"^({FORMULA_START})", "'$1")
    return text.zip_with(text.str.contains(_SIGNED_NUMBER).fill_null(True), escaped)
