"""A table fitted to a terminal. Rich's own tables cut cells short; here columns move to a further block."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from io import StringIO
from itertools import zip_longest
from typing import TYPE_CHECKING

from rich.cells import cell_len
from rich.console import Console, ConsoleOptions
from rich.text import Text

if TYPE_CHECKING:
    from manchot.report.table import Table

_GAP = "  "
_INDENT = "  "
_WRAPPED_TEXT_WIDTH = 25


@dataclass(frozen=True)
class _Column:
    header: str
    cells: list[str]
    is_text: bool

    def widths(self, limit: int) -> tuple[int, int, int]:
        """The least width that reads well, then those that fit the cells, and the header too, unwrapped."""
        cells = max(map(cell_len, self.cells), default=0)
        word = max(map(cell_len, self.header.split()), default=1)
        least = max(word, min(cells, _WRAPPED_TEXT_WIDTH) if self.is_text else cells)
        return min(least, limit), max(word, cells), max(word, cells, cell_len(self.header))


def plain_text(table: Table) -> str:
    """The table with no styles, as wide as the terminal allows."""
    console = Console(file=StringIO(), force_terminal=False, force_jupyter=False)
    return "\n".join(line.plain for line in table_lines(table, console, console.options))


def table_lines(table: Table, console: Console, options: ConsoleOptions) -> Iterator[Text]:
    """The lines of `table`, none wider than the console, in characters that its encoding has."""

    def encodable(text: str) -> str:
        return text.encode(options.encoding, "backslashreplace").decode(options.encoding)

    def paragraph(text: str, style: str = "") -> Iterator[Text]:
        return (Text(line, style) for line in _wrap(encodable(text), options.max_width, console))

    columns = [
        _Column(encodable(header), [encodable(row[place]) for row in table.rows], table.align[place] == "l")
        for place, header in enumerate(table.headers)
    ]
    rule = "─" if console.is_terminal and not options.ascii_only else "-"
    if table.title:
        yield from paragraph(table.title, "bold")
        yield Text()
    for position, block in enumerate(_blocks(columns, options.max_width)):
        if position:
            yield Text()
        yield from _block_lines(block, options.max_width, rule, console)
    if table.notes:
        yield Text()
    for note in table.notes:
        yield from paragraph(note)


def _blocks(columns: Sequence[_Column], width: int) -> list[list[_Column]]:
    """The fewest runs of columns that fit, as even as can be, each led by the column that names the rows."""
    first, *others = _least_widths(columns, width)

    def packed(room: int) -> list[list[_Column]]:
        blocks, used = [[columns[0]]], first
        for column, needed in zip(columns[1:], others, strict=True):
            if len(blocks[-1]) > 1 and used + len(_GAP) + needed > room:
                blocks.append([columns[0]])
                used = first
            blocks[-1].append(column)
            used += len(_GAP) + needed
        return blocks

    fewest = len(packed(width))
    return packed(bisect_left(range(width), True, key=lambda room: len(packed(room)) <= fewest))


def _least_widths(block: Sequence[_Column], width: int) -> list[int]:
    return [column.widths(limit=max((width - len(_GAP)) // 2, 1))[0] for column in block]


def _shared_widths(block: Sequence[_Column], width: int) -> list[int]:
    """Spare room goes to the cells and then to the headers, the most crowded first."""
    widths = _least_widths(block, width)
    _, cells, headers = zip(*(column.widths(width) for column in block), strict=True)
    for wanted in (cells, headers):
        for _ in range(width - sum(widths) - len(_GAP) * (len(block) - 1)):
            crowding = [want / room for want, room in zip(wanted, widths, strict=True)]
            if max(crowding) > 1:
                widths[crowding.index(max(crowding))] += 1
    return widths


def _block_lines(block: Sequence[_Column], width: int, rule: str, console: Console) -> Iterator[Text]:
    widths = _shared_widths(block, width)

    def lines(stacks: Iterable[list[str]], style: str = "") -> list[Text]:
        rows = zip_longest(*stacks, fillvalue="")
        return [Text(_GAP.join(map(_pad, row, widths, block, strict=True)).rstrip(), style) for row in rows]

    # Headers are stacked from the bottom up, so that they all rest on the rule.
    headers = (_wrap(column.header, room, console)[::-1] for column, room in zip(block, widths, strict=True))
    yield from reversed(lines(headers, "bold"))
    yield from lines(([rule * room] for room in widths), "dim")
    for cells in zip(*(column.cells for column in block), strict=True):
        yield from lines(
            _wrap(cell, room, console, _INDENT) for cell, room in zip(cells, widths, strict=True)
        )


def _wrap(text: str, width: int, console: Console, indent: str = "") -> list[str]:
    """The lines of `text`. An `indent` on all but the first keeps them from looking like new rows."""
    if cell_len(text) <= width:
        return [text]
    name, bracket, remark = text.partition(" (")
    halves = [name, f"{indent}({remark}"]
    if indent and bracket and max(map(cell_len, halves)) <= width:
        return halves  # So a label breaks at the same place in every table.
    wrapped = Text(text).wrap(console, max(width - len(indent), 2), overflow="fold")
    first, *rest = (line.plain.rstrip() for line in wrapped)
    return [first, *(indent + line for line in rest)]


def _pad(text: str, width: int, column: _Column) -> str:
    padding = " " * (width - cell_len(text))
    return text + padding if column.is_text else padding + text
