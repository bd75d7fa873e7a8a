"""One self-contained HTML page, built a block at a time. All text is escaped."""

import base64
import io
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from heliocube.aliases import Json
from heliocube.notes import first_few
from heliocube.report.findings import Record
from heliocube.version import __version__

LIST_LIMIT = 30
ROW_LIMIT = 60
DPI = 100
DASH = "\N{EN DASH}"

type Cell = str | int | float | np.generic | pd.Timestamp | None


@dataclass(frozen=True)
class _Section:
    kind: ClassVar[str] = "section"
    text: str


@dataclass(frozen=True)
class _Text:
    kind: ClassVar[str] = "text"
    text: str


@dataclass(frozen=True)
class _Facts:
    kind: ClassVar[str] = "facts"
    facts: dict[str, str]


@dataclass(frozen=True)
class _Bullets:
    kind: ClassVar[str] = "bullets"
    lines: list[str]


@dataclass(frozen=True)
class _Table:
    kind: ClassVar[str] = "table"
    columns: list[str]
    numeric: list[bool]
    rows: list[list[str]]
    caption: str


@dataclass(frozen=True)
class _Figure:
    kind: ClassVar[str] = "figure"
    image: str
    caption: str


@dataclass(frozen=True)
class Explorer:
    """Linked views: how to use them, their Bokeh document, and the library that draws it."""

    kind: ClassVar[str] = "explorer"
    hint: str
    document: Mapping[str, Json]
    scripts: Sequence[str]


def cell(value: Cell) -> str:
    """Return a value as a table shows it."""
    if pd.isna(value) is True:
        return DASH
    if isinstance(value, int | np.integer) and not isinstance(value, bool):
        return f"{value:,}" if abs(int(value)) > 99_999 else str(value)
    if isinstance(value, float | np.floating):
        return f"{value:,.0f}" if 1000 <= abs(float(value)) < 1e7 else f"{value:.3g}"
    if isinstance(value, pd.Timestamp):
        return f"{value:%Y-%m-%d %H:%M}"
    return str(value)


def plus_minus(mean: pd.DataFrame, deviation: pd.DataFrame) -> pd.DataFrame:
    """Return a table of means with their deviations, leaving out what a small sample lacks.

    Examples
    --------
    >>> plus_minus(pd.DataFrame([[0.5, 0.25]]), pd.DataFrame([[0.1, np.nan]])).values.tolist()
    [['0.500 ± 0.100', '0.250']]
    """
    means = mean.map("{:.3f}".format).where(mean.notna(), DASH)
    return means + deviation.map(" ± {:.3f}".format).where(mean.notna() & deviation.notna(), "")


def encodable(text: str) -> str:
    r"""Spell out what UTF-8 cannot hold, such as the stray bytes of a file's name.

    Examples
    --------
    >>> print(encodable("caf\udce9.csv"))
    caf\udce9.csv
    """
    return text.encode(errors="backslashreplace").decode()


def webp(image: Image.Image, quality: int) -> str:
    """Return a picture as a data address. WebP keeps the Sun small, where PNG takes megabytes."""
    packed = io.BytesIO()
    image.save(packed, "webp", quality=quality, method=1)
    return "data:image/webp;base64," + base64.b64encode(packed.getvalue()).decode()


class Report:
    """A report page.

    Parameters
    ----------
    title, subtitle : str
        Shown at the top.
    simulated : bool
        Whether to put up the banner that says the data are simulated.
    """

    def __init__(self, title: str, subtitle: str = "", *, simulated: bool = False) -> None:
        self._head = {"title": title, "subtitle": subtitle, "simulated": simulated}
        self._blocks: list[_Section | _Text | _Facts | _Bullets | _Table | _Figure | Explorer] = []

    def section(self, title: str) -> None:
        """Start a section, listed in the page's contents."""
        self._blocks.append(_Section(title))

    def text(self, text: str) -> None:
        """Add a paragraph."""
        self._blocks.append(_Text(text))

    def facts(self, facts: Mapping[str, Cell]) -> None:
        """Add a row of headline figures, each under its name."""
        self._blocks.append(_Facts({name: cell(value) for name, value in facts.items()}))

    def bullets(self, items: Iterable[str]) -> None:
        """Add a list. A long one is cut, with a count of the rest."""
        lines = list(items)
        if len(lines) > LIST_LIMIT:
            lines[LIST_LIMIT:] = [f"{first_few(lines[LIST_LIMIT:], 0)}, in summary.json"]
        if lines:
            self._blocks.append(_Bullets(lines))

    def table(self, table: pd.DataFrame, caption: str) -> None:
        """Add a table, with its index if that is named. A long one is cut, and says so."""
        if len(table) > ROW_LIMIT:
            caption += f" The first {ROW_LIMIT} of {len(table):,} rows."
        table = table.head(ROW_LIMIT)
        if any(table.index.names):
            table = table.reset_index(allow_duplicates=True)
        columns = [str(column) for column in table.columns]
        numeric = [pd.api.types.is_numeric_dtype(dtype) for dtype in table.dtypes]
        rows = [[cell(value) for value in row] for row in table.itertuples(index=False)]
        self._blocks.append(_Table(columns, numeric, rows, caption))

    def figure(self, drawn: Figure | Axes | Sequence[Axes], caption: str) -> None:
        """Add a figure, given as itself or as its axes, and close it."""
        figure = np.ravel(np.array(drawn, object))[0].figure
        if figure.canvas.manager is not None:
            import matplotlib.pyplot as plt

            plt.close(figure)
        figure.set_dpi(DPI)
        canvas = FigureCanvasAgg(figure)
        canvas.draw()
        pixels = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
        self._blocks.append(_Figure(webp(pixels, 88), caption))

    def explorer(self, explorer: Explorer) -> None:
        """Add the page's interactive part."""
        self._blocks.append(explorer)

    def record(self, record: Record) -> None:
        """Add the section on what went in, and what was left out."""
        self.section("What went in, and what was left out")
        lines = [f"Input: {first_few(record.inputs, 20) or 'a Dataset'}"]
        if record.model:
            lines.append(f"The model was fitted earlier, and read from {record.model}.")
        self.bullets([*lines, *record.notes])
        self.bullets(f"Skipped {line}" for line in record.skipped)

    def render(self) -> str:
        """Return the page."""
        loader = PackageLoader("heliocube.report", ".")
        environment = Environment(loader=loader, autoescape=True, trim_blocks=True)
        # Bokeh defines each model where it is first used, so the order of the keys must hold.
        environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
        template = environment.get_template("page.html")
        return encodable(template.render(**self._head, blocks=self._blocks, version=__version__))
