"""The interactive part of the sun report: tracks linked to their histories and pictures."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import xarray as xr
from bokeh import models
from bokeh.plotting import figure

from heliocube.plot import style
from heliocube.plot.pictures import COLORS
from heliocube.report import explorer, sun_history, sun_picture_views
from heliocube.report.explorer import Columns, Heading
from heliocube.report.page import Explorer
from heliocube.report.sun_pictures import FRAME, Packed
from heliocube.report.sun_tracks import TRACK_LIMIT, Tracks, about
from heliocube.sun.mount_wilson import MAX_LONGITUDE
from heliocube.variables import labels

_UNCLUSTERED = "#8A97A6"
_HINT = (
    "Choose a track in the diagram, the embedding or the table to see its history and its images. "
    "A heading sorts. Hold Ctrl and scroll to zoom, and drag to pan. A line-of-sight field gives "
    f"an estimate of the class only within {MAX_LONGITUDE}° of the central meridian."
)


def sun_explorer(
    tracks: Tracks, packed: Sequence[Packed], embedding: xr.DataArray | None
) -> Explorer:
    """Return the linked views, of at most `TRACK_LIMIT` tracks."""
    table = tracks.table.head(TRACK_LIMIT)
    headings = [each for each in _headings(tracks.r_name) if _filled(table, each.field)]
    columns = _track_columns(tracks, table, headings, embedding)
    source = models.ColumnDataSource(columns, name="tracks")
    # The page opens on the largest track that has a continuum image, if any has.
    source.selected.indices = [int(table["spot_area"].gt(0).to_numpy().argmax())]
    has_embedding = "axis_1" in source.data
    top = [_butterfly(source, explorer.WIDTH - 420 if has_embedding else explorer.WIDTH)]
    if has_embedding:
        top.append(_embedding(source))

    listing = explorer.sortable(source, headings, "track table", min(205, 35 + 25 * len(table)))
    kept = listing.view.filter = models.IndexFilter(None)
    search = models.TextInput(placeholder="Find a NOAA number", name="search", width=200)
    finding = explorer.script("sun_search.js", {"tracks": source, "search": search, "kept": kept})
    search.js_on_change("value_input", finding)

    span, now = models.Range1d(0, 1), models.Span(dimension="height", line_color="#E69F00")
    history, flares = sun_history.sources(tracks, table)
    panels = sun_history.panels(tracks, history[1], flares[1], span)
    for panel in panels:
        panel.add_layout(now)
    pictures = models.ColumnDataSource(
        sun_picture_views.columns(packed, tracks.rows), name="pictures"
    )
    picture = models.ColumnDataSource({name: [] for name in pictures.data}, name="picture")
    views = sun_picture_views.views(packed, picture)
    moment = models.Slider(start=1, end=2, value=1, title="Picture", name="moment", width=160)
    moment.visible = len(set(pictures.data["track"])) < len(packed)
    caption = explorer.caption("about", explorer.WIDTH - 10, 20)
    show = explorer.script(
        "sun_track.js",
        {"tracks": source, "parts": [history, flares], "pictures": pictures, "picture": picture}
        | {"moment": moment, "now": now, "about": caption, "span": span}
        | {"views": views},
    )
    source.selected.js_on_change("indices", show)
    moment.js_on_change("value", show)

    switch = sun_picture_views.switch(views)
    images = models.Column(models.Row(switch, moment), _key(COLORS, FRAME[0] + 50), *views)
    numbers = sorted(table["label"].dropna().unique())
    clusters = {f"cluster {number}": style.cluster_color(number) for number in numbers}
    if clusters:
        clusters["not clustered"] = _UNCLUSTERED
    root = models.Column(
        models.Row(*top),
        models.Row(search, _key(clusters, explorer.WIDTH - 250)),
        listing,
        caption,
        models.Row(images, models.Column(*panels)),
    )
    return explorer.embedded(root, show, _HINT)


def _headings(r_name: str) -> list[Heading]:
    return [
        Heading("track", "Track", 45, "0"),
        Heading("noaa", "NOAA", 60, sorted_by="first_noaa"),
        Heading("kind", "Kind", 70),
        Heading("time", "Peak (UTC)", 105),
        Heading("frames", "Frames", 50, "0"),
        Heading("latitude", "Lat. (°)", 50, "0.0"),
        Heading("carrington_longitude", "Carr. (°)", 55, "0.0"),
        Heading("spot_area", "Spots (MSH)", 80, "0"),
        Heading("unsigned_flux", "Flux (10²¹ Mx)", 88, "0.0"),
        Heading("log_r", labels.short_name(r_name), 70, "0.00"),
        Heading("mount_wilson", "Most complex class", 120),
        Heading("mount_wilson_estimate", "Estimate", 60),
        Heading("label", "Cluster", 50, "0"),
        Heading("flares", "Flares", 45, "0"),
        Heading("goes_class", "Largest", 55, sorted_by="peak_flux"),
    ]


def _filled(table: pd.DataFrame, name: str) -> bool:
    return name in ("track", "noaa") or bool(table[name].notna().any())


def _track_columns(
    tracks: Tracks, table: pd.DataFrame, headings: list[Heading], embedding: xr.DataArray | None
) -> Columns:
    clusters = table["label"].fillna(-1).to_numpy(int)
    shown = table.assign(unsigned_flux=table["unsigned_flux"] / 1e21).reset_index()
    shown["label"] = shown["label"].to_numpy(float, na_value=np.nan)
    # The span of a history takes in the flares from before and after the frames.
    flares = tracks.flares.groupby("track")["start"].agg(["min", "max"]).reindex(table.index)
    columns = explorer.cells(shown, headings) | {
        "about": [about(track, row) for track, row in table.to_dict("index").items()],
        "since": np.fmin(*map(explorer.milliseconds, (table["first"], flares["min"]))),
        "until": np.fmax(*map(explorer.milliseconds, (table["last"], flares["max"]))),
        "peak_time": explorer.milliseconds(table["time"]),
        "wing": table["latitude"].mask(table["is_plage"]).to_numpy(float),
        "size": np.sqrt(shown["unsigned_flux"].fillna(0).to_numpy()).clip(3, 9) * _dot(len(table)),
        "color": [style.cluster_color(n) if n >= 0 else _UNCLUSTERED for n in clusters],
    }
    if embedding is not None and (clusters >= 0).any():
        points = pd.DataFrame(embedding.transpose("region", ...).to_pandas())
        points = points.reindex(table["clustered"].fillna(-1).to_numpy(np.int64)).to_numpy(float)
        columns |= {"axis_1": points[:, 0].copy(), "axis_2": points[:, 1].copy()}
    return columns


def _dot(count: int) -> float:
    """Return the factor by which many points are drawn smaller than a few."""
    return 1.0 if count > 500 else 2.0


def _points(plot: figure, source: models.ColumnDataSource, x: str, y: str) -> None:
    plot.scatter(
        x,
        y,
        source=source,
        size="size",
        fill_color="color",
        fill_alpha=0.75,
        line_color=None,
        nonselection_fill_alpha=0.75,
        selection_line_color="red",
        selection_line_width=3,
    )
    hover = models.HoverTool(tooltips=[("track", "@about")], limit=1)
    plot.add_tools(hover, models.TapTool(mode="replace"))
    for tool in plot.tools:
        tool.visible = False
    plot.add_tools(models.ResetTool())
    plot.toolbar_location = "right"


def _butterfly(source: models.ColumnDataSource, width: int) -> figure:
    first, last = np.min(source.data["since"]), np.max(source.data["until"])
    margin = 0.02 * (last - first) + 3_600_000
    reach = max(45.0, np.nan_to_num(np.abs(source.data["wing"])).max() + 3)
    plot = explorer.movable(
        width=width,
        height=270,
        x_axis_type="datetime",
        x_range=(first - margin, last + margin),
        y_range=(-reach, reach),
        y_axis_label="latitude (deg)",
        name="butterfly",
    )
    plot.xaxis.formatter = explorer.date_ticks()
    _points(plot, source, "peak_time", "wing")
    return explorer.tidy(plot, "Spot groups at their peaks, sized by flux")


def _embedding(source: models.ColumnDataSource) -> figure:
    plot = explorer.movable(width=420, height=270, x_axis_label="axis 1", y_axis_label="axis 2")
    plot.name = "embedding"
    _points(plot, source, "axis_1", "axis_2")
    return explorer.tidy(plot, "The clusters' embedding")


def _key(colors: Mapping[str, str], width: int) -> models.Div:
    """Return a legend. It is markup, so its names must be our own."""
    swatch = '<span style="white-space: nowrap"><b style="color: {}">■</b> {}</span>'
    text = " &nbsp; ".join(swatch.format(color, name) for name, color in colors.items())
    return models.Div(text=text, width=width, styles={"font-size": "12px"})
