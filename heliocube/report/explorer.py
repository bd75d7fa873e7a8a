"""What the interactive parts of both reports share. They are Bokeh documents with no server."""

from collections.abc import Mapping, Sequence
from importlib.resources import files
from typing import NamedTuple

import numpy as np
import pandas as pd
from bokeh import models
from bokeh.document import Document
from bokeh.events import DocumentReady
from bokeh.model import Model
from bokeh.plotting import figure
from bokeh.resources import Resources
from numpy.typing import ArrayLike

from heliocube.aliases import Json
from heliocube.report.page import DASH, Explorer, encodable

WIDTH = 1190  # pixels, which a window of 1280 holds
FONT = "11px"
MINUTE = "%Y-%m-%d %H:%M"
_SPARE_BITS = 8  # of a float32's 23, which leaves four digits

type Columns = dict[str, np.ndarray | list[str]]


class Heading(NamedTuple):
    """A column of a sortable table.

    Numbers have a `format`, as Bokeh spells it. Text may be `sorted_by` a column of numbers.
    """

    field: str
    title: str
    width: int
    format: str | None = None
    sorted_by: str | None = None
    least_first: bool = False


def milliseconds(times: ArrayLike) -> np.ndarray:
    """Return times as a browser counts them, with NaN for none."""
    return (np.asarray(times, "M8[ms]") - np.datetime64(0, "ms")) / np.timedelta64(1, "ms")


def compact(values: ArrayLike) -> np.ndarray:
    """Round to about four digits, so that the page's compression drops the rest."""
    single = np.ascontiguousarray(values, np.float32)
    bits = (single.view(np.uint32) + (1 << _SPARE_BITS - 1)) >> _SPARE_BITS << _SPARE_BITS
    return np.where(np.isfinite(single), bits.view(np.float32), np.float32(np.nan))


def texts(values: pd.Series) -> list[str]:
    """Return a column as text, with nothing for what is missing."""
    if pd.api.types.is_datetime64_any_dtype(values):
        values = values.dt.strftime(MINUTE)
    return ["" if pd.isna(value) else encodable(str(value)) for value in values]


def cells(table: pd.DataFrame, headings: Sequence[Heading]) -> Columns:
    """Return those columns of `table` that have a heading, as numbers or as text."""
    columns: Columns = {}
    for heading in headings:
        if heading.field in table:
            values = table[heading.field]
            columns[heading.field] = values.to_numpy(float) if heading.format else texts(values)
            if heading.sorted_by:
                columns[heading.sorted_by] = table[heading.sorted_by].to_numpy(float)
    return columns


def digits() -> models.CustomJSHover:
    """Return a tooltip's format: the digits that `compact` keeps, or a dash for no value."""
    return models.CustomJSHover(
        code=f'return isNaN(value) ? "{DASH}" : `${{+value.toPrecision(4)}}`'
    )


def script(name: str, args: Mapping[str, Model | Sequence[Model] | Json]) -> models.CustomJS:
    """Return one of this folder's scripts as a callback, with `args` as its variables."""
    code = files("heliocube.report").joinpath("scripts", name).read_text("utf-8")
    return models.CustomJS(args=dict(args), code=code, module=False)


def tidy(plot: figure, title: str = "") -> figure:
    """Give a plot the look that all share."""
    plot.toolbar.logo = None
    for axis in plot.axis:
        axis.axis_label_text_font_style = "normal"
        axis.axis_label_text_font_size = axis.major_label_text_font_size = FONT
        axis.minor_tick_line_color = None
    plot.grid.grid_line_color = "#EDF0F4"
    if title:
        plot.title = models.Title(text=title, text_font_size="12px")
    return plot


def movable(**options: int | str | models.Range1d | Sequence[str] | Sequence[float]) -> figure:
    """Return an empty plot that pans on a drag, and zooms on Ctrl and the wheel."""
    pan, wheel = models.PanTool(), models.WheelZoomTool(modifiers={"ctrl": True})
    return figure(
        tools=[pan, wheel], active_drag=pan, active_scroll=wheel, toolbar_location=None, **options
    )


def date_ticks() -> models.DatetimeTickFormatter:
    """Return a formatter whose ticks give the whole date at every zoom."""
    return models.DatetimeTickFormatter(
        seconds="%H:%M:%S",
        minsec="%H:%M:%S",
        minutes=MINUTE,
        hourmin=MINUTE,
        hours=MINUTE,
        days="%Y-%m-%d",
        months="%Y-%m",
        boundary_scaling=False,
    )


def sortable(
    source: models.ColumnDataSource, headings: Sequence[Heading], name: str, height: int
) -> models.DataTable:
    """Return a table of those `headings` that `source` has. Its cells hold text, never markup."""
    columns = []
    for field, title, width, pattern, sorted_by, least_first in headings:
        if field not in source.data:
            continue
        column = models.TableColumn(field=field, title=title, width=width)
        if pattern is not None:
            column.formatter = models.NumberFormatter(format=pattern, nan_format=DASH)
        if sorted_by is not None:
            # In this template, "<%-" escapes what it prints.
            escaped = models.HTMLTemplateFormatter(template=f"<%- {field} %>")
            column.update(field=sorted_by, formatter=escaped)
        if pattern or sorted_by:
            # The first click puts the strongest on top, and the gaps at the bottom.
            column.default_sort = "ascending" if least_first else "descending"
            column.sorter = models.NanCompare(ascending_first=not least_first)
        columns.append(column)
    return models.DataTable(
        source=source,
        columns=columns,
        name=name,
        width=WIDTH,
        height=height,
        index_position=None,
        reorderable=False,
    )


def caption(name: str, width: int, height: int) -> models.Div:
    """Return a paragraph for a script to fill. It too holds text, never markup."""
    styles = {"font-size": "13px", "white-space": "pre-line"}
    return models.Div(name=name, render_as_text=True, width=width, height=height, styles=styles)


def embedded(root: models.LayoutDOM, first_draw: models.CustomJS, hint: str) -> Explorer:
    """Return the views as a block of a page."""
    document = Document()
    document.js_on_event(DocumentReady, first_draw)
    document.add_root(root)
    # This is what bokeh.embed.json_item gives, without its repeated walks over the models.
    item = {"doc": document.to_json(deferred=False), "root_id": root.id}
    library = Resources("inline", components=["bokeh", "bokeh-widgets", "bokeh-tables"])
    return Explorer(hint, item, library.js_raw)
