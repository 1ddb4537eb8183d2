"""CSV and its variants: UTF-8 text with commas, semicolons, tabs or bars between the cells."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, zip_longest

import numpy as np
import polars as pl

from manchot.errors import FileError
from manchot.files.cells import DECIMAL_POINT
from manchot.files.grid import Grid
from manchot.files.headings import HEADER_SEARCH_ROWS, Role, count_fields, count_roles, find_header
from manchot.files.roles import ARM

_SEPARATORS = ",\t;|"
_MIN_TYPED_BYTES = 1 << 20
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?(e-?[0-9]+)?")
_MAX_FIELDS_PER_BYTE = 4
_MISSING_FIELD_ALLOWANCE = 10**6
_QUOTE = ord('"')
_SEPARATED_WORDS = re.compile(r"[;\t]\s*\S|,\s*[^\s0-9]")
_NUMBER = re.compile(r"[-+]?[0-9][0-9.,]*")


@dataclass(frozen=True)
class _Layout:
    """What the first rows of a file are, under one separator."""

    separator: str
    headings: list[str]
    header_line_count: int  # Lines up to the end of the header.
    first_rows: list[list[str]]  # Under the header.
    max_field_count: int
    score: tuple[int, int, bool]  # The higher, the better the separator fits.


def read_delimited(name: str, data: bytes, roles: Sequence[Role]) -> Grid:
    """Read the cells under the header that best fits `roles`. Lines in `data` end with LF."""
    layout = max((_read_layout(data, separator, roles) for separator in _SEPARATORS), key=lambda x: x.score)
    _check_density(name, data, layout)
    if not _has_standard_quotes(data, layout):
        data = _standardize_quotes(name, data, layout)
    types = _select_types(layout, roles) if len(data) >= _MIN_TYPED_BYTES else {}
    fields = _parse_fields(name, data, layout, types)
    heading_count = len(layout.headings)
    spares = (spare for spare in fields[:, heading_count:] if spare.count())
    if any((spare.cast(pl.String).str.strip_chars() != "").any() for spare in spares):
        raise _build_extra_field_error(name, data, layout)
    grid = Grid(layout.headings, fields[:, :heading_count], layout.header_line_count + 1, "line", True)
    if _QUOTE in data and data.count(b"\n", 0, -1) >= layout.header_line_count + fields.height:
        _check_multiline_cells(name, grid, layout.separator)
    return grid


def _check_density(name: str, data: bytes, layout: _Layout) -> None:
    """Reject masses of short lines under a wide header: memory goes to the fields that they lack, too."""
    if layout.max_field_count > _MAX_FIELDS_PER_BYTE:
        max_field_count = _MAX_FIELDS_PER_BYTE * len(data) + _MISSING_FIELD_ALLOWANCE
        if data.count(b"\n") * layout.max_field_count > max_field_count:
            raise FileError(
                f"{name}: most lines lack most of the {layout.max_field_count:,} fields of a row."
            )


def _parse_fields(name: str, data: bytes, layout: _Layout, types: dict[int, pl.DataType]) -> pl.DataFrame:
    try:
        return pl.read_csv(
            data,
            has_header=False,
            separator=layout.separator,
            skip_lines=layout.header_line_count,
            # Spare columns take the separators that spreadsheets leave at the end of a row.
            schema={str(index): types.get(index, pl.String()) for index in range(layout.max_field_count + 1)},
            missing_columns="insert",
        )
    except pl.exceptions.ComputeError as error:
        if types:  # A later cell is unlike the first rows. As text, it is converted or named like any other.
            return _parse_fields(name, data, layout, {})
        raise _build_extra_field_error(name, data, layout) from error


def _select_types(layout: _Layout, roles: Sequence[Role]) -> dict[int, pl.DataType]:
    """The columns that can skip text, which halves the time that a large log takes. No result changes."""
    types: dict[int, pl.DataType] = {layout.max_field_count: pl.Boolean()}  # The spare: a bit for each row.
    samples = zip_longest(*layout.first_rows, fillvalue="")
    for index, (heading, sample) in enumerate(zip(layout.headings, samples, strict=False)):
        text_roles = [role.name for role in roles if not role.is_numeric and role.find_in_row([heading])]
        filled = list(filter(None, sample))
        if text_roles == [ARM.name]:
            types[index] = pl.Categorical()
        elif filled and not text_roles and all(map(_PLAIN_NUMBER.fullmatch, filled)):
            # Until a cell proves that the point is decimal, `1.200` must fail to parse.
            types[index] = (
                pl.Float64() if any(re.search(DECIMAL_POINT, cell) for cell in filled) else pl.Int64()
            )
    return types


def _read_layout(data: bytes, separator: str, roles: Sequence[Role]) -> _Layout:
    """A separator fits if it sets known headings apart, and else if it splits the rows like the header."""
    reader = csv.reader(_iterate_lines(data), delimiter=separator, skipinitialspace=True)
    rows = []
    line_counts = []
    with suppress(csv.Error):  # Under a wrong separator, a quote can open a field that is too long.
        for row in islice(reader, HEADER_SEARCH_ROWS):
            rows.append(row)
            line_counts.append(reader.line_num)
    if not rows:
        return _Layout(separator, [""], 1, [], 1, (-1, 0, False))
    index = find_header(rows, roles)
    header = rows[index]
    matching_row_count = sum(len(row) == len(header) > 1 for row in rows[index:])
    # A known word alone on its line is a title if another separator splits the next line.
    next_row = next(filter(None, rows[index + 1 :]), [""])
    is_title = len(header) == 1 and _SEPARATED_WORDS.search(next_row[0])
    role_count = 0 if is_title else count_roles(header, roles)
    # Commas also occur in numbers and in prose, so they lose a tie.
    score = (role_count, matching_row_count, len(header) > 1 and separator != ",")
    headings = header[: count_fields(header)] or [""]
    return _Layout(
        separator, headings, line_counts[index], rows[index + 1 :], max(map(len, rows[index:])), score
    )


def _iterate_lines(data: bytes) -> Iterator[str]:
    return map(bytes.decode, io.BytesIO(data))


def _iterate_rows(name: str, data: bytes, layout: _Layout) -> Iterator[tuple[int, list[str]]]:
    """Each row under the header, after the number of its first line."""
    lines = islice(_iterate_lines(data), layout.header_line_count, None)
    reader = csv.reader(lines, delimiter=layout.separator, skipinitialspace=True, strict=True)
    line_number = layout.header_line_count + 1
    try:
        for row in reader:
            yield line_number, row
            line_number = layout.header_line_count + reader.line_num + 1
    except csv.Error as error:
        raise FileError(
            f"{name}, line {line_number}: a quote is misplaced or left open ({error})."
        ) from error


def _has_standard_quotes(data: bytes, layout: _Layout) -> bool:
    """Whether quotes only enclose whole fields, as in RFC 4180. Polars' result is undefined otherwise."""
    body_start = sum(map(len, islice(io.BytesIO(data), layout.header_line_count)))
    if data.find(_QUOTE, body_start) < 0:
        return True
    codes = np.frombuffer(data, np.uint8, offset=body_start)
    quotes = np.flatnonzero(codes == _QUOTE)
    # Clipped to the text, the neighbour of a quote at either end is that quote itself.
    neighbours = codes.take(np.concatenate([quotes[::2] - 1, quotes[1::2] + 1]), mode="clip")
    return len(quotes) % 2 == 0 and bool(np.isin(neighbours, list(f'"\n{layout.separator}'.encode())).all())


def _standardize_quotes(name: str, data: bytes, layout: _Layout) -> bytes:
    """The same rows on the same lines, with a field such as `5" disk` or ` "a, b"` quoted as in RFC 4180."""
    text = io.StringIO()
    text.write("\n" * layout.header_line_count)
    writer = csv.writer(text, delimiter=layout.separator, lineterminator="\n")
    writer.writerows(row for _, row in _iterate_rows(name, data, layout))
    return text.getvalue().encode()


def _build_extra_field_error(name: str, data: bytes, layout: _Layout) -> FileError:
    heading_count = len(layout.headings)
    for line_number, row in _iterate_rows(name, data, layout):
        extra_fields = [field for field in row[heading_count:] if field.strip()]
        if extra_fields or len(row) > layout.max_field_count + 1:
            problem = f"{name}, line {line_number}: {len(row)} fields where the header has {heading_count}"
            if not extra_fields:
                return FileError(f"{problem}. Delete the separators at the end of the line.")
            return FileError(
                f"{problem}; the extra field is {extra_fields[0][:40]!r}. "
                f"Put quotes around a cell that holds {layout.separator!r}."
            )
    return FileError(f"Cannot read {name}: it is not valid CSV.")


def _check_multiline_cells(name: str, grid: Grid, separator: str) -> None:
    """Reject two stray quotes that enclose whole rows, which would otherwise be read as one cell."""
    spans_lines = pl.any_horizontal(
        pl.all().cast(pl.String).str.strip_chars().str.contains("\n", literal=True)
    )
    for row, *fields in (
        grid.cells.with_row_index().filter(grid.cells.select(spans_lines).to_series()).iter_rows()
    ):
        first_line, *other_lines = separator.join(
            "" if field is None else str(field) for field in fields
        ).split("\n")
        shape = _compute_shape(first_line, separator)
        if len(shape) == len(fields) and any(
            _compute_shape(line, separator) == shape for line in other_lines
        ):
            raise FileError(
                f"{name}, {grid.locate_row(row)}: a quote is left open, and puts the next "
                f"{len(other_lines):,} lines in one cell. Close the quote or delete it."
            )


def _compute_shape(line: str, separator: str) -> list[tuple[bool, bool, bool]]:
    """For each field, traits that the rows of a table share and that lines of prose do not."""
    fields = line.split(separator)
    return [(bool(_NUMBER.fullmatch(field)), "@" in field, field.startswith(" ")) for field in fields]
