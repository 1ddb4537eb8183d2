"""Measuring a workbook's sheets in constant memory, before they are loaded.

fastexcel allocates about 100 bytes for every cell of a sheet's bounding box, filled or not, so one stray cell
in a far corner would take gigabytes.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache, reduce
from string import digits
from xml.etree import ElementTree
from xml.parsers import expat
from zipfile import ZipFile

from manchot.errors import FileError

_MAX_EMPTY_CELLS = 500_000
_MAX_EMPTY_CELLS_PER_VALUE = 20
_MAX_EMPTY_COLUMNS = 1_000
_XLSX_RELATIONSHIPS = "xl/_rels/workbook.xml.rels"
_ODS_CONTENT = "content.xml"


@dataclass(slots=True)
class _Extent:
    """The box from A1 to a sheet's last values."""

    sheet: str
    row_count: int = 0
    column_count: int = 0
    value_count: int = 0

    def add_value(self, row: int, column: int) -> None:
        self.value_count += 1
        self.row_count = max(self.row_count, row)
        self.column_count = max(self.column_count, column)

    @property
    def is_too_sparse(self) -> bool:
        empty_count = self.row_count * self.column_count - self.value_count
        max_empty_count = max(_MAX_EMPTY_CELLS, _MAX_EMPTY_CELLS_PER_VALUE * self.value_count)
        return empty_count > max_empty_count or self.column_count - self.value_count > _MAX_EMPTY_COLUMNS


def check_extents(name: str, archive: ZipFile, sheet: str | None) -> None:
    """Reject an xlsx or ods workbook if `sheet`, or by default any sheet, is a nearly empty large box."""
    members = archive.namelist()
    if _XLSX_RELATIONSHIPS in members:
        extents = list(_measure_xlsx(archive, sheet))
    else:
        extents = _measure_ods(archive) if _ODS_CONTENT in members else []  # Every sheet of ods is loaded.
    for extent in extents:
        if extent.is_too_sparse:
            raise FileError(
                f"{name}, sheet {extent.sheet!r} has {extent.value_count:,} values, but reaches row "
                f"{extent.row_count:,} and column {extent.column_count:,}. Delete the stray cell there."
            )


def is_same_sheet(name: str, other_name: str) -> bool:
    """Whether two names are of one sheet. Spreadsheets ignore their case."""
    return name.strip().casefold() == other_name.strip().casefold()


def _measure_xlsx(archive: ZipFile, selected_sheet: str | None) -> Iterator[_Extent]:
    relationships = ElementTree.fromstring(archive.read(_XLSX_RELATIONSHIPS))
    targets = {element.attrib["Id"]: element.attrib["Target"] for element in relationships}
    for element in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet"):
        attributes = {key.rpartition("}")[2]: value for key, value in element.attrib.items()}
        if selected_sheet is None or is_same_sheet(attributes["name"], selected_sheet):
            target = targets[attributes["id"]].removeprefix("/").removeprefix("xl/")
            yield _measure_xlsx_sheet(archive, f"xl/{target}", attributes["name"])


def _measure_xlsx_sheet(archive: ZipFile, member: str, sheet: str) -> _Extent:
    extent = _Extent(sheet)
    row = 0
    column = 0

    def visit_element(tag: str, attributes: dict[str, str]) -> None:
        nonlocal row, column
        match tag.rpartition(":")[2]:
            case "c" if reference := attributes.get("r"):
                letters = reference.rstrip(digits)
                row = int(reference[len(letters) :])
                column = _parse_column_letters(letters)
            case "c":
                column += 1
            case "v" | "is":
                extent.add_value(row, column)
            case "row":
                row = int(attributes.get("r", row + 1))
                column = 0

    _visit_elements(archive, member, visit_element)
    return extent


@lru_cache(maxsize=1 << 14)
def _parse_column_letters(letters: str) -> int:
    return reduce(lambda number, letter: 26 * number + ord(letter) - ord("A") + 1, letters[:8].upper(), 0)


def _measure_ods(archive: ZipFile) -> list[_Extent]:
    extents = [_Extent("")]
    row = 0
    column = 0

    def visit_element(tag: str, attributes: dict[str, str]) -> None:
        nonlocal row, column
        match tag:
            case "table:table":
                extents.append(_Extent(attributes.get("table:name", "")))
                row = 0
            case "table:table-row":
                row += int(attributes.get("table:number-rows-repeated", 1))
                column = 0
            case "table:table-cell" | "table:covered-table-cell":
                column += int(attributes.get("table:number-columns-repeated", 1))
                if "office:value-type" in attributes:
                    extents[-1].add_value(row, column)

    _visit_elements(archive, _ODS_CONTENT, visit_element)
    return extents


def _visit_elements(archive: ZipFile, member: str, visit: Callable[[str, dict[str, str]], None]) -> None:
    parser = expat.ParserCreate()
    parser.StartElementHandler = visit
    with archive.open(member) as file:
        parser.ParseFile(file)
