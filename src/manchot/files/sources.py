"""Opening a table, whatever holds it: a text file, a workbook, Parquet or a data frame."""

import gzip
import io
import os
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl
lazy from charset_normalizer import from_bytes

from manchot.errors import BadValueError, FileError
from manchot.files.delimited import read_delimited
from manchot.files.formats import build_format_error, compute_expansion_limit, identify_format
from manchot.files.grid import Grid
from manchot.files.headings import Role
from manchot.files.json_lines import read_json_lines
lazy from manchot.files.workbook import read_workbook

if TYPE_CHECKING:
    import pandas

type Source = str | os.PathLike[str] | pl.DataFrame | pl.LazyFrame | pandas.DataFrame


def get_source_name(source: Source) -> str:
    """What messages call `source`."""
    return os.fspath(source) if isinstance(source, str | os.PathLike) else "the data frame"


def open_source(source: Source, roles: Sequence[Role], sheet: str | None) -> Grid | dict[str, Grid | None]:
    """The cells of `source` under the header that best fits `roles`. A workbook gives them by sheet."""
    if isinstance(source, str | os.PathLike):
        return _open_file(get_source_name(source), roles, sheet)
    if isinstance(source, pl.DataFrame | pl.LazyFrame):
        frame = source.lazy().collect()
        return Grid(frame.columns, frame)
    if hasattr(source, "iloc") and hasattr(source, "columns"):
        return _convert_pandas_frame(source)
    raise BadValueError(f"A table is a path or a data frame, not a {type(source).__name__}.")


def _open_file(name: str, roles: Sequence[Role], sheet: str | None) -> Grid | dict[str, Grid | None]:
    data = _read_bytes(name)
    if identify_format(data) == "gzip":
        data = _decompress_gzip(name, data)
    match identify_format(data):
        case "Parquet":
            return _read_parquet(name, data)
        case "zip" | "xls":
            return read_workbook(name, data, roles, sheet)
        case None | "JSON Lines":
            data = _convert_to_utf8(name, data)
    match identify_format(data):  # A text format's signature shows once the text is UTF-8.
        case None:
            return read_delimited(name, data, roles)
        case "JSON Lines":
            return read_json_lines(name, data)
        case format_name:
            raise build_format_error(name, format_name)


def _read_bytes(name: str) -> bytes:
    path = Path(name).expanduser()
    if not path.is_file():
        cause = "it is not a plain file" if path.exists() else "there is no such file"
        raise FileError(f"Cannot read {name}: {cause}.")
    try:
        return path.read_bytes()
    except OSError as error:
        raise FileError(f"Cannot read {name}: {error.strerror or error}.") from error


def _decompress_gzip(name: str, data: bytes) -> bytes:
    limit = compute_expansion_limit(len(data))
    try:
        with gzip.open(io.BytesIO(data)) as file:
            if file.seek(limit + 1) > limit:  # Seeking decompresses in constant memory.
                raise FileError(
                    f"Cannot read {name}: this gzip file expands beyond the limit of {limit:,} bytes. "
                    "Decompress it first."
                )
            file.seek(0)
            return file.read()
    except (EOFError, OSError, zlib.error) as error:
        raise FileError(f"Cannot read {name}: it is a damaged gzip file ({error}).") from error


def _convert_to_utf8(name: str, data: bytes) -> bytes:
    """Text as UTF-8 with LF line endings and no byte-order mark."""
    if not data.isascii():
        matches = from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0)
        # Valid UTF-8 is no accident, though the library's own ranking takes a lone `€` for Windows-1252.
        text = max(matches, key=lambda match: "utf_8" in match.could_be_from_charset, default=None)
        if text is None:
            raise FileError(f"Cannot read {name}: it is not text in UTF-8, UTF-16 or Windows-1252.")
        data = str(text).encode()
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if not data or data.isspace():
        raise FileError(f"{name} is empty.")
    if (offset := data.find(b"\0")) >= 0:
        line_number = data.count(b"\n", 0, offset) + 1
        raise FileError(f"{name}, line {line_number} has a null character. Save it again as CSV in UTF-8.")
    return data


def _read_parquet(name: str, data: bytes) -> Grid:
    try:
        frame = pl.read_parquet(data)
    except (OSError, pl.exceptions.PolarsError) as error:
        raise FileError(f"Cannot read {name}: it is damaged ({str(error).splitlines()[0]}).") from error
    return Grid(frame.columns, frame)


def _convert_pandas_frame(frame: pandas.DataFrame) -> Grid:
    # Column by column, since Polars' own conversion needs PyArrow for text.
    columns = [(str(heading), column) for heading, column in frame.items()]
    if frame.index.dtype.kind in "OM" or frame.index.name is not None:
        levels = map(frame.index.get_level_values, range(frame.index.nlevels))
        columns = [(str(level.name or ""), level) for level in levels if level.name not in frame] + columns
    cells = {str(index): _convert_pandas_column(column) for index, (_, column) in enumerate(columns)}
    return Grid([heading for heading, _ in columns], pl.DataFrame(cells))


def _convert_pandas_column(column: pandas.Series) -> pl.Series:
    if column.dtype.kind == "f" or (column.dtype.kind in "biu" and not column.hasnans):
        return pl.Series(column.to_numpy(), nan_to_null=True)
    return pl.Series(column.astype("string").to_numpy(dtype=object, na_value=None).tolist(), dtype=pl.String)
