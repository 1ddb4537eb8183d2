"""One self-contained HTML page, which runs no script and uses no network."""

from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from io import BytesIO
from os import PathLike

lazy from jinja2 import Environment, PackageLoader, StrictUndefined, Template
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure

from manchot.files.atomic import replacing
from manchot.report.figure import write_figure
from manchot.report.table import Table

# `dataclass` evaluates its field annotations, which would import Matplotlib. It leaves an alias unevaluated.
type Drawable = Figure | Axes


@dataclass(frozen=True)
class Code:
    """Text whose spacing matters, such as a command or a formula."""

    text: str


@dataclass(frozen=True)
class Callout:
    """The sentence that a reader must not miss, such as a verdict or an alert."""

    text: str
    is_alert: bool = False


@dataclass(frozen=True)
class Picture:
    """A figure, or the figure of some axes, over its caption."""

    figure: Drawable
    caption: str

    def data_url(self) -> str:
        image = BytesIO()
        write_figure(self.figure, image, "png")
        return f"data:image/png;base64,{b64encode(image.getvalue()).decode()}"


@dataclass(frozen=True)
class Section:
    """Blocks under a heading, which may be empty. A string is a paragraph."""

    heading: str
    blocks: Sequence[str | Table | Picture | Code | Callout]


@dataclass(frozen=True)
class Page:
    """A title and its sections. With `refresh_seconds`, a browser reloads the page that often."""

    title: str
    sections: Sequence[Section]
    refresh_seconds: int | None = None

    def html(self) -> str:
        return _template().render(page=self)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the page whole, or not at all."""
        with replacing(path) as draft:
            draft.write_text(self.html(), encoding="utf-8", errors="backslashreplace")


@cache
def _template() -> Template:
    environment = Environment(
        loader=PackageLoader("manchot.report", "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.tests.update(
        table=lambda block: isinstance(block, Table),
        picture=lambda block: isinstance(block, Picture),
        code=lambda block: isinstance(block, Code),
        callout=lambda block: isinstance(block, Callout),
    )
    return environment.get_template("page.html")
