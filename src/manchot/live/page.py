"""The status as a page, for a reader who does not know the method."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from manchot.errors import BadValueError
from manchot.report.figure import heighten, new_axes
from manchot.report.formats import printable
from manchot.report.page import Callout, Page, Picture, Section
lazy from manchot.report.plots.style import INK, framed, look, make_room_for_row_names, plain

if TYPE_CHECKING:
    from manchot.live.status import Status

_GLOSSARY = (
    "Traffic is an arm's chance at the next decision. A pending decision has no outcome yet. "
    "The lift is an arm's mean minus the control's, and the lead is how much better the leader's mean is. "
    "An arm wins once the interval on its lead over every other arm leaves out 0."
)


def status_page(status: Status, refresh_seconds: int | None = None) -> Page:
    blocks = [*_blocks(status), *_lifts(status), _GLOSSARY]
    return Page(f"Experiment {printable(status.name)}", [Section("", blocks)], refresh_seconds)


def overview_page(statuses: Sequence[Status], others: Sequence[str], refresh_seconds: int) -> Page:
    """Several experiments, then the names of the `others`."""
    sections = [Section(printable(status.name), _blocks(status)) for status in statuses]
    if others:
        sections.append(Section("Older experiments", [printable(", ".join(others))]))
    return Page("Experiments", [*sections, Section("", [_GLOSSARY])], refresh_seconds)


def save_page(status: Status, path: str | PathLike[str]) -> None:
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise BadValueError(f"Cannot save a page as {path}: the name must end in .html.")
    status_page(status).save(path)


def _blocks(status: Status) -> list:
    alerts = [Callout(printable(f"Alert: {alert.message}"), is_alert=True) for alert in status.alerts]
    time = f"As of {status.time[:16].replace('T', ' ')} UTC."
    return [Callout(printable(status.summary)), *alerts, time, *status.build_figure_tables()]


def _lifts(status: Status) -> list[Picture]:
    lifts = {arm.name: arm.lift for arm in status.arms if arm.lift is not None}
    if not lifts:
        return []
    ax, colour = framed(new_axes(), f"Lift over {status.control}", "", ""), look(0)["color"]
    heighten(ax, 0.45 * len(lifts) - 3.4)
    for row, lift in enumerate(lifts.values()):
        ax.plot([lift.low, lift.high], [row, row], color=colour, linewidth=2)
        ax.plot(lift.value, row, "o", color=colour)
    ax.axvline(0, color=INK, linewidth=0.9)
    ax.set_yticks(range(len(lifts)), [plain(name, 30, 2) for name in lifts])
    ax.set_ylim(len(lifts) - 0.4, -0.6)
    ax.grid(False, axis="y")
    make_room_for_row_names(ax)
    side = "Left" if status.minimize else "Right"
    return [Picture(ax, f"Each arm's lift, with its interval. {side} of 0 is better than the control.")]
