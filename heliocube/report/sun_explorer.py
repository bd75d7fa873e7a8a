"""The interactive part of the sun report: tracks linked to their histories and pictures."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass

import numpy as np
import pandas as pd
import xarray as xr
from bokeh import models
from bokeh.plotting import figure

from heliocube.plot import style
from heliocube.plot.pictures import COLORS, FIELD_LIMIT
from heliocube.plot.sun import GOES_CLASSES, complexity
from heliocube.report import explorer
from heliocube.report.explorer import Columns, Heading
from heliocube.report.page import Explorer
from heliocube.report.sun_pictures import FRAME, Packed
from heliocube.report.sun_tracks import about
from heliocube.variables import labels

TRACK_LIMIT = 5000
HISTORY_LIMIT = 60_000
FLARE_LIMIT = 20_000
_MEASURED = ("unsigned_flux", "spot_area", "log_r")
_CLASSES = {"mount_wilson": ("NOAA", "#1C2430"), "mount_wilson_estimate": ("estimate", "#E69F00")}
_LONGEST_CLASS = len("beta-gamma-delta")
_UNCLUSTERED = "#8A97A6"
_HISTORY = 400  # pixels across
_HINT = (
    "Choose a track in the diagram, the embedding or the table to see its history and its images. "
    "A heading sorts. Hold Ctrl and scroll to zoom, and drag to pan."
)


@dataclass(frozen=True)
class Tracks:
    """What the views show.

    Attributes
    ----------
    table, rows, flares : pandas.DataFrame
        From `heliocube.report.sun_tracks`.
    r_name : str
        The column of the region table that stands as ``log_r``.
    """

    table: pd.DataFrame
    rows: pd.DataFrame
    flares: pd.DataFrame
    pictures: Sequence[Packed]
    embedding: xr.DataArray | None
    r_name: str

    def stride(self) -> int:
        """Return n, where the histories hold every n-th row of each track."""
        held = self.rows["track"].isin(self.table.index[:TRACK_LIMIT]).sum()
        return max(1, -(-int(held) // HISTORY_LIMIT))


def sun_explorer(tracks: Tracks) -> Explorer:
    """Return the linked views, of at most `TRACK_LIMIT` tracks."""
    table = tracks.table.head(TRACK_LIMIT)
    headings = [each for each in _headings(tracks.r_name) if _filled(table, each.field)]
    source = models.ColumnDataSource(_track_columns(tracks, table, headings), name="tracks")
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
    history, flares = _history_sources(tracks, table)
    panels = _history_panels(tracks, history[1], flares[1], span)
    for panel in panels:
        panel.add_layout(now)
    pictures = models.ColumnDataSource(_picture_columns(tracks), name="pictures")
    picture = models.ColumnDataSource({name: [] for name in pictures.data}, name="picture")
    views = _picture_views(tracks.pictures, picture)
    moment = models.Slider(start=1, end=2, value=1, title="Picture", name="moment", width=160)
    moment.visible = len(set(pictures.data["track"])) < len(tracks.pictures)
    caption = explorer.caption("about", explorer.WIDTH - 10, 20)
    show = explorer.script(
        "sun_track.js",
        {"tracks": source, "parts": [history, flares], "pictures": pictures, "picture": picture}
        | {"moment": moment, "now": now, "about": caption, "span": span}
        | {"views": views},
    )
    source.selected.js_on_change("indices", show)
    moment.js_on_change("value", show)

    images = models.Column(models.Row(_switch(views), moment), _key(COLORS, FRAME[0] + 50), *views)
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


def _track_columns(tracks: Tracks, table: pd.DataFrame, headings: list[Heading]) -> Columns:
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
    if tracks.embedding is not None and (clusters >= 0).any():
        points = pd.DataFrame(tracks.embedding.transpose("region", ...).to_pandas())
        points = points.reindex(table["clustered"].fillna(-1).to_numpy(np.int64)).to_numpy(float)
        columns |= {"axis_1": points[:, 0].copy(), "axis_2": points[:, 1].copy()}
    return columns


def _dot(count: int) -> float:
    """Return the factor by which many points are drawn smaller than a few."""
    return 1.0 if count > 500 else 2.0


def _movable(**options: int | str | models.Range1d | Sequence[str] | Sequence[float]) -> figure:
    pan, wheel = models.PanTool(), models.WheelZoomTool(modifiers={"ctrl": True})
    return figure(
        tools=[pan, wheel], active_drag=pan, active_scroll=wheel, toolbar_location=None, **options
    )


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
    plot = _movable(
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
    plot = _movable(width=420, height=270, x_axis_label="axis 1", y_axis_label="axis 2")
    plot.name = "embedding"
    _points(plot, source, "axis_1", "axis_2")
    return explorer.tidy(plot, "The clusters' embedding")


def _pair(columns: Columns, name: str) -> list[models.ColumnDataSource]:
    """Return every track's rows, and an empty source for those of the chosen one."""
    empty = models.ColumnDataSource({column: [] for column in columns}, name=name)
    return [models.ColumnDataSource(columns), empty]


def _class_names(rows: pd.DataFrame) -> list[str]:
    names = {name for column in _CLASSES for name in rows[column].dropna().unique()}
    return sorted(names - {""}, key=complexity)


def _history_sources(
    tracks: Tracks, table: pd.DataFrame
) -> tuple[list[models.ColumnDataSource], list[models.ColumnDataSource]]:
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
        frame_width=_HISTORY,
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


def _history_panels(
    tracks: Tracks,
    history: models.ColumnDataSource,
    flares: models.ColumnDataSource,
    span: models.Range1d,
) -> list[figure]:
    titles = {"unsigned_flux": "flux (10²¹ Mx)", "log_r": labels.label(tracks.r_name)}
    panels = []
    for name in _MEASURED:
        if name != "unsigned_flux" and tracks.rows[name].isna().all():
            continue
        plot = _panel(span, 100, titles.get(name) or labels.label(name))
        # This unseen point keeps 0 on the axis, and gives it a range where a track has no value.
        plot.scatter([0, 0], [0, 1], alpha=0)
        plot.line("time", name, source=history, color=style.PALETTE[0])
        dots = plot.scatter("time", name, source=history, color=style.PALETTE[0], size=4)
        _hover(plot, dots, plot.yaxis[0].axis_label, f"@{name}{{0.00}}")
        panels.append(plot)
    if names := _class_names(tracks.rows):
        panels.append(_class_panel(history, names, span))
    if len(tracks.flares):
        panels.append(_flare_panel(flares, span))
    panels[-1].xaxis[0].update(visible=True, formatter=explorer.date_ticks())
    panels[-1].xaxis[0].ticker.desired_num_ticks = 3
    return panels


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


def _picture_columns(tracks: Tracks) -> Columns:
    packed = pd.DataFrame(map(asdict, tracks.pictures), columns=list(Packed.__annotations__))
    table = packed.join(tracks.rows, on="key")
    # The first picture of a track is that of its peak.
    table["is_peak"] = ~table["track"].duplicated()
    table = table.sort_values("time", kind="stable")
    captions = [
        f"Shown at {row.time:{explorer.MINUTE}} UTC, {_place(row.latitude, row.longitude)}."
        for row in table.itertuples()
    ]
    return {
        **{name: table[name].to_numpy(float) for name in ("track", "width", "height", "is_peak")},
        **{name: table[name].tolist() for name in ("magnetogram", "continuum", "outlines")},
        "time": explorer.milliseconds(table["time"]),
        "about": captions,
    }


def _place(latitude: float, longitude: float) -> str:
    """Spell a place as NOAA does, such as S21W07."""
    north = f"{'N' if latitude >= 0 else 'S'}{abs(latitude):02.0f}"
    if np.isnan(longitude):
        return north
    return f"{north}{'W' if longitude >= 0 else 'E'}{abs(longitude):02.0f}"


def _picture_views(pictures: Sequence[Packed], picture: models.ColumnDataSource) -> list[figure]:
    titles = {"magnetogram": f"Magnetogram, from -{FIELD_LIMIT} G (black) to +{FIELD_LIMIT} G"}
    if any(each.continuum for each in pictures):
        titles["continuum"] = "Continuum"
    across, up = models.Range1d(-1, 1), models.Range1d(-1, 1)
    views = []
    for name, title in titles.items():
        plot = _movable(
            frame_width=FRAME[0],
            frame_height=FRAME[1],
            x_range=across,
            y_range=up,
            x_axis_label="west (Mm)",
            y_axis_label="north (Mm)",
            name=name,
        )
        present = models.CustomJSFilter(code=f"return source.data.{name}.map(Boolean)")
        view = models.CDSView(filter=present)
        for layer in name, "outlines":
            plot.image_url(
                layer,
                0,
                0,
                "width",
                "height",
                anchor="center",
                source=picture,
                view=view,
                name=layer,
            )
        plot.grid.visible = False
        views.append(explorer.tidy(plot, title))
    return views


def _switch(views: list[figure]) -> models.Checkbox:
    switch = models.Checkbox(label="Show the masks", active=True, name="masks")
    for view in views:
        switch.js_link("active", view.renderers[-1], "visible")
    return switch


def _key(colors: Mapping[str, str], width: int) -> models.Div:
    """Return a legend. It is markup, so its names must be our own."""
    swatch = '<span style="white-space: nowrap"><b style="color: {}">■</b> {}</span>'
    text = " &nbsp; ".join(swatch.format(color, name) for name, color in colors.items())
    return models.Div(text=text, width=width, styles={"font-size": "12px"})
