"""The sun report's panels on the chosen track: its sizes, classes and flares through time."""

import numpy as np
import pandas as pd
from bokeh import models
from bokeh.plotting import figure

from heliocube.plot import style
from heliocube.plot.sun import GOES_CLASSES, complexity
from heliocube.report import explorer
from heliocube.report.explorer import Columns
from heliocube.report.sun_tracks import FLARE_LIMIT, Tracks
from heliocube.variables import labels

_MEASURED = ("unsigned_flux", "spot_area", "log_r")
_CLASSES = {"mount_wilson": ("NOAA", "#1C2430"), "mount_wilson_estimate": ("estimate", "#E69F00")}
_LONGEST_CLASS = len("beta-gamma-delta")
_WIDTH = 400  # pixels


def _pair(columns: Columns, name: str) -> list[models.ColumnDataSource]:
    """Return every track's rows, and an empty source for those of the chosen one."""
    empty = models.ColumnDataSource({column: [] for column in columns}, name=name)
    return [models.ColumnDataSource(columns), empty]


def _class_names(rows: pd.DataFrame) -> list[str]:
    names = {name for column in _CLASSES for name in rows[column].dropna().unique()}
    return sorted(names - {""}, key=complexity)


def sources(
    tracks: Tracks, table: pd.DataFrame
) -> tuple[list[models.ColumnDataSource], list[models.ColumnDataSource]]:
    """Return the histories of `table`'s tracks and their flares, each as all and those shown."""
    rows = tracks.rows[tracks.rows["track"].isin(table.index)]
    on_stride = rows.groupby("track").cumcount() % tracks.stride() == 0
    rows = rows[on_stride | rows.index.isin(table["peak"])].sort_values("track", kind="stable")
    places = {name: place for place, name in enumerate(_class_names(tracks.rows))}
    history: Columns = {
        "track": rows["track"].to_numpy(np.int32),
        "time": explorer.milliseconds(rows["time"]),
        "unsigned_flux": explorer.compact(rows["unsigned_flux"] / 1e21),
        **{name: explorer.compact(rows[name]) for name in ("spot_area", "log_r")},
        **{name: rows[name].map(places).to_numpy(np.float32) for name in _CLASSES},
    }
    own = tracks.flares[tracks.flares["track"].isin(table.index)]
    own = own.nlargest(FLARE_LIMIT, "peak_flux")
    flares: Columns = {
        "track": own["track"].to_numpy(np.int32),
        "time": explorer.milliseconds(own["start"]),
        "peak_flux": explorer.compact(own["peak_flux"]),
        "goes_class": explorer.texts(own["goes_class"]),
    }
    return _pair(history, "history"), _pair(flares, "flares")


def _panel(span: models.Range1d, height: int, label: str, scale: str = "linear") -> figure:
    plot = figure(
        frame_width=_WIDTH,
        frame_height=height,
        min_border_left=130,
        min_border_right=15,
        x_axis_type="datetime",
        x_range=span,
        y_axis_type=scale,
        y_axis_label=label,
        tools=[],
        toolbar_location=None,
    )
    plot.xaxis.visible = False
    plot.yaxis[0].ticker.desired_num_ticks = 4
    return explorer.tidy(plot)


def panels(
    tracks: Tracks,
    history: models.ColumnDataSource,
    flares: models.ColumnDataSource,
    span: models.Range1d,
) -> list[figure]:
    """Return a panel for each quantity that any track has, on one time axis."""
    titles = {"unsigned_flux": "flux (10²¹ Mx)", "log_r": labels.label(tracks.r_name)}
    plots = []
    for name in _MEASURED:
        if name != "unsigned_flux" and tracks.rows[name].isna().all():
            continue
        plot = _panel(span, 100, titles.get(name) or labels.label(name))
        # This unseen point keeps 0 on the axis, and gives it a range where a track has no value.
        plot.scatter([0, 0], [0, 1], alpha=0)
        plot.line("time", name, source=history, color=style.PALETTE[0])
        dots = plot.scatter("time", name, source=history, color=style.PALETTE[0], size=4)
        _hover(plot, dots, plot.yaxis[0].axis_label, f"@{name}{{0.00}}")
        plots.append(plot)
    if names := _class_names(tracks.rows):
        plots.append(_class_panel(history, names, span))
    if len(tracks.flares):
        plots.append(_flare_panel(flares, span))
    plots[-1].xaxis[0].update(visible=True, formatter=explorer.date_ticks())
    plots[-1].xaxis[0].ticker.desired_num_ticks = 3
    return plots


def _hover(plot: figure, dots: models.GlyphRenderer, name: str, value: str) -> None:
    lines = [("time (UTC)", "@time{%F %R}"), (name, value)]
    formatters = {"@time": "datetime"}
    plot.add_tools(
        models.HoverTool(tooltips=lines, formatters=formatters, renderers=[dots], limit=1)
    )


def _class_panel(
    history: models.ColumnDataSource, names: list[str], span: models.Range1d
) -> figure:
    plot = _panel(span, 30 + 15 * len(names), "")
    plot.y_range = models.Range1d(-0.7, len(names) + 0.8)
    plot.yaxis.ticker = list(range(len(names)))
    # A formatter's result is plain text, where Bokeh may read a tick's own label as mathematics.
    shown = [name[:_LONGEST_CLASS] for name in names]
    plot.yaxis.formatter = models.CustomJSTickFormatter(
        args={"names": shown}, code="return names[tick]"
    )
    for size, (name, (legend, color)) in zip((8, 4), _CLASSES.items(), strict=True):
        plot.scatter("time", name, source=history, color=color, size=size, legend_label=legend)
    plot.legend[0].update(
        location="top_left",
        orientation="horizontal",
        padding=0,
        margin=1,
        border_line_color=None,
        label_text_font_size=explorer.FONT,
    )
    return plot


def _flare_panel(flares: models.ColumnDataSource, span: models.Range1d) -> figure:
    plot = _panel(span, 100, "flares", "log")
    plot.name = "flare panel"
    floor = GOES_CLASSES["B"] / 2
    plot.y_range = models.Range1d(floor, 40 * GOES_CLASSES["X"])
    plot.yaxis.ticker = list(GOES_CLASSES.values())
    plot.yaxis.major_label_overrides = {flux: name for name, flux in GOES_CLASSES.items()}
    plot.segment("time", floor, "time", "peak_flux", source=flares, color=style.PALETTE[3])
    dots = plot.scatter("time", "peak_flux", source=flares, color=style.PALETTE[3], size=4)
    _hover(plot, dots, "class", "@goes_class")
    return plot
