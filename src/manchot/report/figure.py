"""Making and saving figures. Matplotlib loads only once one is made."""

from functools import partial
from io import IOBase
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO, cast

lazy from matplotlib import pyplot, rc_context
lazy from matplotlib.axes import Axes
lazy from matplotlib.backends.backend_agg import FigureCanvasAgg
lazy from matplotlib.figure import Figure

from manchot.errors import BadValueError
from manchot.files.atomic import check_writable, replacing

_EXTENSIONS = (".png", ".svg", ".pdf")
_INCHES = (6.8, 4.0)
_DOTS_PER_INCH = 160
_OURS = "manchot"


def check_plot_path(path: str | PathLike[str]) -> None:
    """Refuse now a path that `save_figure` would refuse after long work."""
    if Path(path).suffix.lower() not in _EXTENSIONS:
        raise BadValueError(f"Cannot save a plot as {path}: the name must end in .png, .svg or .pdf.")
    check_writable(path)


def new_axes() -> Axes:
    """Axes for `save_figure` or a page. They cost neither pyplot's import nor a layout engine."""
    figure = Figure(figsize=_INCHES, dpi=_DOTS_PER_INCH, gid=_OURS)
    figure.set_layout_engine("none")
    FigureCanvasAgg(figure)
    return figure.add_subplot()


def axes_to_draw_on(ax: Axes | None) -> Axes:
    """`ax`, or new axes that pyplot can show. Their figure will save PDFs with TrueType fonts."""
    if ax is None:
        ax = pyplot.figure(figsize=_INCHES, layout="constrained", gid=_OURS).add_subplot()
    figure = figure_of(ax)
    vars(figure).setdefault("savefig", partial(_savefig_with_truetype, figure))
    return ax


def figure_of(ax: Axes) -> Figure:
    """The whole figure, even if `ax` is in a subfigure."""
    return cast("Figure", ax.get_figure(root=True))


def heighten(ax: Axes, inches: float) -> None:
    """Make the figure taller, unless the user chose its size."""
    figure = figure_of(ax)
    if figure.get_gid() == _OURS:
        figure.set_figheight(figure.get_figheight() + inches)


def save_figure(figure: Figure | Axes, path: str | PathLike[str]) -> None:
    """Save a figure, or the figure of some axes, as PNG, SVG or PDF: whole, or not at all."""
    check_plot_path(path)
    with replacing(path) as draft, draft.open("wb") as file:
        write_figure(figure, file, draft.suffix[1:].lower())


def write_figure(figure: Figure | Axes, file: BinaryIO, kind: str) -> None:
    """Write the figure to an open file, cropped to what it holds."""
    root = cast("Figure", figure.get_figure(root=True))
    # Without a layout engine nothing moves, so one measurement saves the trial drawing of "tight".
    box = "tight" if root.get_layout_engine() else root.get_tightbbox().padded(0.1)
    _savefig_with_truetype(root, file, format=kind, dpi=_DOTS_PER_INCH, bbox_inches=box)


def _savefig_with_truetype(figure: Figure, fname: Any, **options: Any) -> None:
    """Publishers refuse Matplotlib's default Type 3 fonts, and only rcParams can change them."""
    # PdfPages embeds its fonts when it closes, under the settings of that later moment.
    written_now = isinstance(fname, str | PathLike | IOBase)
    with rc_context({"pdf.fonttype": 42, "ps.fonttype": 42} if written_now else {}):
        type(figure).savefig(figure, fname, **options)
