"""One table of formatted text, for a terminal, a notebook, a page or a paper."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from typing import TextIO

lazy from rich.console import Console, ConsoleOptions
lazy from rich.text import Text

from manchot.report.formats import printable
from manchot.report.latex import latex_table

_ALIGNMENTS = {"l": "left", "r": "right"}


class Table:
    """Rows of text under a title, with notes below. The first column names the row.

    `align` has a letter for each column: "l" for text, which may wrap, and "r" for figures, which
    do not. By default every column but the first holds figures.
    """

    def __init__(
        self,
        title: str,
        headers: Sequence[str],
        rows: Iterable[Sequence[str]],
        align: str | None = None,
        notes: Iterable[str] = (),
    ) -> None:
        self.title = printable(title)
        self.headers = [printable(header) for header in headers]
        self.rows = [[printable(cell) for cell in row] for row in rows]
        self.align = align or "l".ljust(len(headers), "r")
        self.notes = [printable(note) for note in notes]
        if any(len(row) != len(headers) for row in (self.align, *self.rows)):
            raise ValueError(f"Every row, and align, needs one entry for each of {self.headers}.")

    def __repr__(self) -> str:
        from manchot.report.terminal import plain_text

        return plain_text(self)

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Text]:
        from manchot.report.terminal import table_lines

        return table_lines(self, console, options)

    def _repr_html_(self) -> str:
        return self.html()

    def html(self) -> str:
        """An HTML fragment, with all text escaped."""
        caption = f'<caption style="text-align:left"><b>{escape(self.title)}</b></caption>' * bool(self.title)
        head = self._html_row("th", self.headers)
        body = "\n".join(self._html_row("td", row) for row in self.rows)
        notes = "".join(f'<p class="note"><small>{escape(note)}</small></p>' for note in self.notes)
        # The two ignore classes stop a notebook's MathJax from typesetting a name such as $x^$.
        return (
            '<div class="table tex2jax_ignore mathjax_ignore"><div style="overflow-x:auto">'
            f"<table>{caption}<thead>{head}</thead><tbody>\n{body}\n</tbody></table></div>{notes}</div>"
        )

    def latex(self) -> str:
        """A `table` environment, with all text escaped. It needs the booktabs package."""
        return latex_table(self.title, self.headers, self.rows, self.align, self.notes)

    def _html_row(self, tag: str, row: Sequence[str]) -> str:
        sides = (_ALIGNMENTS[letter] for letter in self.align)
        cells = (
            f'<{tag} class="{side}" style="text-align:{side}">{escape(cell)}</{tag}>'
            for side, cell in zip(sides, row, strict=True)
        )
        return f"<tr>{''.join(cells)}</tr>"


class Tabular(ABC):
    """An object that shows as its tables. A dataclass that inherits this needs `repr=False`."""

    @abstractmethod
    def tables(self) -> Sequence[Table]:
        """What a reader should see of this object."""

    def __repr__(self) -> str:
        return "\n\n".join(map(repr, self.tables()))

    def _repr_html_(self) -> str:
        return "\n".join(table.html() for table in self.tables())

    def latex(self) -> str:
        """The tables in LaTeX, for a document that loads booktabs."""
        return "\n".join(table.latex() for table in self.tables())


def print_tables(tables: Iterable[Table], file: TextIO | None = None) -> None:
    """Write tables to standard output or `file`, fitted to its width and its encoding."""
    console = Console(file=file)
    for position, table in enumerate(tables):
        if position:
            console.line()
        console.print(table)
