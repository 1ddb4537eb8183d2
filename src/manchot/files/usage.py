"""The report of which columns and sheets of a table were used."""

from dataclasses import asdict, dataclass, field
from typing import Any

from manchot.files.columns import listed


@dataclass(frozen=True)
class Usage:
    """The columns and sheets that a reader used, and those that it did not.

    Attributes:
        columns: the heading used for each role, or a list of them for a role with several columns.
        unused_columns: the other headings, in file order.
        sheet: the sheet that was read, or None if the source is not a workbook.
        unused_sheets: the workbook's other sheets.
    """

    columns: dict[str, str | list[str]] = field(default_factory=dict)
    unused_columns: list[str] = field(default_factory=list)
    sheet: str | None = None
    unused_sheets: list[str] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        """The report as JSON-serialisable data."""
        return asdict(self)

    def describe(self) -> str:
        """The report as a phrase, such as `arm = 'Bras', reward = 'Gain'; unused columns: 'id'`."""
        used = (
            f"{role.replace('_', ' ')} = {entry!r:.62}"
            if isinstance(entry, str)
            else f"{role.replace('_', ' ')} = [{listed(entry)}]"
            for role, entry in self.columns.items()
        )
        unused = {"columns": self.unused_columns, "sheets": self.unused_sheets}
        notes = (f"unused {kind}: {listed(names)}" for kind, names in unused.items() if names)
        return "; ".join([", ".join(used), *notes])
