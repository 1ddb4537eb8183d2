"""The entry point of every reader: open a source, select its sheet, and check the names that were given."""

from collections.abc import Callable, Iterable, Sequence

from manchot.errors import BadValueError, FileError, unknown
from manchot.files.columns import listed
from manchot.files.grid import Grid
from manchot.files.headings import Role, count_roles, find_heading, split_stems
from manchot.files.sources import Source, get_source_name, open_source
from manchot.files.table import Table


def read_table(
    source: Source,
    roles: Sequence[Role],
    *,
    sheet: str | None = None,
    ignore: str | Iterable[str] = (),
    is_readable: Callable[[Table], bool] = lambda table: True,
) -> Table:
    """Open a file or a data frame in which to look for `roles`.

    Args:
        source: a path or a data frame.
        roles: the roles that the caller may look for. Their headings locate the header row.
        sheet: the sheet of a workbook. By default the only one that `is_readable`.
        ignore: the headings of columns to leave out.
        is_readable: whether a sheet has the columns that the caller needs.

    Raises:
        FileError: if the file is missing, damaged, too large or in a format that is not read.
        BadValueError: if the table has no rows, a name is unknown, or several sheets could be meant.
    """
    name = get_source_name(source)
    ignored = list_headings("ignore", ignore)
    if not isinstance(sheet, str | None):
        raise BadValueError(f"sheet must be the name of a sheet, not {sheet!r:.60}.")
    opened = open_source(source, roles, sheet)
    if not isinstance(opened, Grid):
        table = _select_sheet(name, opened, roles, ignored, is_readable)
    elif sheet is None:
        table = Table(name, opened, roles, ignored)
    else:
        raise BadValueError(f"--sheet names the sheet {sheet!r}, but {name} is not a workbook.")
    for heading in ignored:
        if not find_heading(table.headings, heading):
            raise BadValueError(f"{table.name}: {unknown('column', heading, filter(None, table.headings))}")
    for role in roles:
        if role.heading is not None:
            table.get_named_column(role.heading)
    if not table.row_count:
        raise BadValueError(f"{table.name} has no rows under its header.")
    return table


def list_headings(parameter: str, headings: str | Iterable[str] | None) -> list[str]:
    """The value of `parameter`, which is one heading or several, as a list."""
    if headings is None:
        return []
    values = (
        list(headings) if isinstance(headings, Iterable) and not isinstance(headings, str) else [headings]
    )
    if not all(isinstance(value, str) for value in values):
        raise BadValueError(f"{parameter} takes headings as text, not {headings!r:.60}.")
    return values


def _select_sheet(
    name: str,
    grids: dict[str, Grid | None],
    roles: Sequence[Role],
    ignore: Sequence[str],
    is_readable: Callable[[Table], bool],
) -> Table:
    tables = {
        sheet: Table(f"{name}, sheet {sheet!r}", grid, roles, ignore) for sheet, grid in grids.items() if grid
    }
    if not tables:
        raise FileError(f"{name} is empty.")
    filled = [sheet for sheet, table in tables.items() if table.row_count]
    readable = [sheet for sheet in filled if len(tables) == 1 or is_readable(tables[sheet])]
    # With no readable sheet, the nearest one gives the most useful error.
    selected = max(readable or filled or tables, key=lambda sheet: count_roles(tables[sheet].headings, roles))
    candidates = [
        sheet for sheet in filled if sheet in readable or _are_alike(tables[selected], tables[sheet])
    ]
    if len(candidates) > 1:
        raise BadValueError(
            f"{name}: the sheets {listed(candidates)} could each hold the table.\n"
            "Name one with --sheet, or put all their rows in one sheet."
        )
    table = tables[selected]
    table.sheet = selected
    table.unused_sheets = [sheet for sheet in grids if sheet != selected]
    return table


def _are_alike(table: Table, other: Table) -> bool:
    """Whether `other` has most of the headings of `table`, or continues its rows with no header."""
    headings = {split_stems(heading) for heading in table.headings if heading}
    if 2 * len(headings & set(map(split_stems, other.headings))) > len(headings):
        return True
    numeric_indices = [column.index for column in table.columns if column.is_numeric]
    has_same_width = len(other.headings) == len(table.headings)
    return has_same_width and any(other.headings[index][:1].isdigit() for index in numeric_indices)
