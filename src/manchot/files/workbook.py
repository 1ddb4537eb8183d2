"""Spreadsheet workbooks: a grid for each sheet."""

import io
import zlib
from collections.abc import Sequence
from xml.parsers import expat
from zipfile import BadZipFile, ZipFile

import fastexcel
import polars as pl

from manchot.errors import BadValueError, FileError, unknown
from manchot.files.extents import check_extents, is_same_sheet
from manchot.files.formats import build_format_error, compute_expansion_limit, identify_format
from manchot.files.grid import Grid
from manchot.files.headings import HEADER_SEARCH_ROWS, Role, find_header

_WORKBOOK_MEMBERS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}  # In xlsx, xlsb and ods.
_CANONICAL_NUMBER = r"^-?(0|[1-9][0-9]{0,14})(\.[0-9]*[1-9])?$"
_DAMAGE_ERRORS = (
    BadZipFile,
    EOFError,
    KeyError,
    RuntimeError,
    SyntaxError,
    ValueError,
    expat.ExpatError,
    zlib.error,
)


def read_workbook(name: str, data: bytes, roles: Sequence[Role], sheet: str | None) -> dict[str, Grid | None]:
    """Each sheet by name: its grid, or None if it is empty, or is hidden or other than the `sheet` given."""
    try:
        if identify_format(data) == "zip":
            check_extents(name, _open_archive(name, data), sheet)
        book = fastexcel.read_excel(data)
        selected = book.sheet_names if sheet is None else [_find_sheet(name, book.sheet_names, sheet)]
        grids = {each: _read_sheet(book, each, roles, allow_hidden=sheet is not None) for each in selected}
    except BadValueError:
        raise
    except (fastexcel.FastExcelError, *_DAMAGE_ERRORS) as error:
        raise FileError(f"Cannot read {name}: it is damaged, protected or not a workbook.") from error
    return dict.fromkeys(book.sheet_names) | grids


def _open_archive(name: str, data: bytes) -> ZipFile:
    archive = ZipFile(io.BytesIO(data))
    if _WORKBOOK_MEMBERS.isdisjoint(archive.namelist()):
        raise build_format_error(name, "a zip archive")
    if sum(member.file_size for member in archive.infolist()) > (limit := compute_expansion_limit(len(data))):
        raise FileError(
            f"Cannot read {name}: it expands beyond the limit of {limit:,} bytes. Save it as CSV."
        )
    return archive


def _find_sheet(name: str, sheet_names: list[str], sheet: str) -> str:
    for sheet_name in sheet_names:
        if is_same_sheet(sheet_name, sheet):
            return sheet_name
    raise BadValueError(f"{name}: {unknown('sheet', sheet, sheet_names)}")


def _read_sheet(
    book: fastexcel.ExcelReader, name: str, roles: Sequence[Role], *, allow_hidden: bool
) -> Grid | None:
    sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
    if not sheet.height or not (allow_hidden or sheet.visible == "visible"):
        return None
    texts = sheet.to_polars()
    filled_columns = [column.name for column in texts if column.count()]
    texts = texts[filled_columns]
    if not filled_columns:
        return None
    first_rows = texts.head(HEADER_SEARCH_ROWS).fill_null("").rows()
    body_start = find_header(first_rows, roles) + 1
    # As text, a number is rounded to nine decimals; as a number, the name 007 would be 7.
    numbers = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="float").to_polars()[filled_columns]
    cells = [
        number if _has_only_numbers(text, number) else text
        for text, number in zip(texts.slice(body_start), numbers.slice(body_start), strict=True)
    ]
    return Grid(list(first_rows[body_start - 1]), pl.DataFrame(cells), first_row_number=body_start + 1)


def _has_only_numbers(text: pl.Series, number: pl.Series) -> bool:
    return text.null_count() == number.null_count() and bool(text.str.contains(_CANONICAL_NUMBER).all())
