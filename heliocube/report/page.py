"""One self-contained HTML page, built a block at a time. All text is escaped."""

import base64
import io
from collections.abc import Iterable, Mapping
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader
from PIL import Image

from heliocube.version import __version__

LIST_LIMIT = 30
ROW_LIMIT = 60
DPI = 100


def _cell(value: Any) -> str:
    if pd.isna(value) is True:
        return "\N{EN DASH}"
    if isinstance(value, int | np.integer) and not isinstance(value, bool):
        return f"{value:,}" if abs(int(value)) > 99_999 else str(value)
    if isinstance(value, float | np.floating):
        return f"{value:,.0f}" if 1000 <= abs(float(value)) < 1e7 else f"{value:.3g}"
    if isinstance(value, pd.Timestamp):
        return f"{value:%Y-%m-%d %H:%M}"
    return str(value)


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
        self._blocks: list[dict[str, Any]] = []

    def _add(self, kind: str, **content: Any) -> None:
        self._blocks.append({"kind": kind, **content})

    def section(self, title: str) -> None:
        """Start a section, listed in the page's contents."""
        self._add("section", text=title)

    def text(self, text: str) -> None:
        """Add a paragraph."""
        self._add("text", text=text)

    def facts(self, facts: Mapping[str, Any]) -> None:
        """Add a row of headline figures, each under its name."""
        self._add("facts", facts={name: _cell(value) for name, value in facts.items()})

    def bullets(self, items: Iterable[str]) -> None:
        """Add a list. A long one is cut, with a count of the rest."""
        items = list(items)
        if len(items) > LIST_LIMIT:
            items[LIST_LIMIT:] = [f"and {len(items) - LIST_LIMIT:,} more, in summary.json"]
        self._add("bullets", lines=items)

    def table(self, table: pd.DataFrame, caption: str) -> None:
        """Add a table, with its index if that is named. A long one is cut, and says so."""
        if len(table) > ROW_LIMIT:
            caption += f" The first {ROW_LIMIT} of {len(table):,} rows."
        table = table.head(ROW_LIMIT)
        if any(table.index.names):
            table = table.reset_index(allow_duplicates=True)
        self._add(
            "table",
            columns=[str(column) for column in table.columns],
            numeric=[pd.api.types.is_numeric_dtype(dtype) for dtype in table.dtypes],
            rows=[[_cell(value) for value in row] for row in table.itertuples(index=False)],
            caption=caption,
        )

    def figure(self, drawn: Any, caption: str) -> None:
        """Add a figure, given as itself or as its axes, and close it."""
        figure = np.ravel(drawn)[0].figure
        raw, packed = io.BytesIO(), io.BytesIO()
        figure.savefig(raw, format="tiff", dpi=DPI)
        plt.close(figure)
        # WebP keeps images of the Sun small, where PNG would take megabytes.
        Image.open(raw).convert("RGB").save(packed, "webp", quality=92, method=2)
        self._add("figure", image=base64.b64encode(packed.getvalue()).decode(), caption=caption)

    def render(self) -> str:
        """Return the page."""
        loader = PackageLoader("heliocube.report", ".")
        environment = Environment(loader=loader, autoescape=True, trim_blocks=True)
        template = environment.get_template("page.html")
        return template.render(**self._head, blocks=self._blocks, version=__version__)
