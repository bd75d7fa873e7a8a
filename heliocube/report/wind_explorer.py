"""The interactive part of the wind report: a timeline linked to the classes, map and events."""

from collections.abc import Hashable

import numpy as np
import pandas as pd
import xarray as xr
from bokeh import models
from bokeh.plotting import figure

from heliocube import variables
from heliocube.aliases import Json
from heliocube.learn.rows import even_ranks
from heliocube.models.som import SelfOrganizingMap
from heliocube.plot import style
from heliocube.report import explorer
from heliocube.report.explorer import Columns, Heading
from heliocube.report.findings import WindFindings
from heliocube.report.page import Explorer
from heliocube.variables import labels

SAMPLE_LIMIT = 125_000  # just over 14 years of hours
EVENT_LIMIT = 5000
SERIES = ("proton_speed", "proton_density", "proton_temp", "Bmag")
_FIRST = ("wind_type", "label", "family")
_FOOTPOINT = ("footpoint_latitude", "footpoint_longitude")
_TIMELINE, _SIDE = 890, 290  # widths in pixels
_AXIS = 72  # pixels, the same for every panel so that their times line up
_PALE = "#E3E6EA"
_EVENT_COLORS = {"ICME": "#D55E00", "stream": "#0072B2", "shock": "#1C2430"}
_HEADINGS = (
    Heading("origin", "Origin", 50),
    Heading("kind", "Kind", 55),
    Heading("start", "Start (UTC)", 115),
    Heading("end", "End (UTC)", 115),
    Heading("hours", "Hours", 50, "0"),
    Heading("probability", "Probability", 70, "0.00"),
    Heading("v_max", "Peak (km/s)", 80, "0"),
    Heading("b", "Field (nT)", 70, "0.0"),
    Heading("bz_min", "Least Bz or Bn (nT)", 115, "0.0", least_first=True),
    Heading("dst", "Least Dst (nT)", 90, "0", least_first=True),
    Heading("gap_share", "Gaps", 45, "0%"),
    Heading("source", "Source", 300),
)
_HINT = (
    "Drag across a panel to choose a span, or hold Ctrl and scroll; move the window in the lowest "
    "panel to pan. Choose a class, or nodes of the map, to "
    "see their hours. Choose an event in the table to go to it; a heading sorts."
)


def wind_explorer(found: WindFindings, events: pd.DataFrame) -> Explorer:
    """Return the linked views, of at most `SAMPLE_LIMIT` samples and `EVENT_LIMIT` events."""
    labellings = _labellings(found)
    series = [name for name in SERIES if name in found.sample and found.sample[name].count()]
    columns = _sample_columns(found, series, labellings)
    samples = models.ColumnDataSource(columns, name="samples")
    shown = _first_rows(columns, series)
    first, last = float(columns["time"][0]), float(columns["time"][-1])
    whole = (first - 1000, last + 1000)  # A single sample needs a span too.
    span = models.Range1d(*whole, name="span")

    hover = _hover(columns, series, labellings)
    panels = [_panel(name, shown, span, hover) for name in series]
    panels[-1].xaxis[0].update(visible=True, formatter=explorer.date_ticks())
    options = [(name, labels.short_name(name)) for name in labellings if name in found.labels]
    labelling = models.Select(
        title="Colour by", options=options, value=options[0][0], name="labelling", width=140
    )
    only = models.Select(title="Show", options=["all"], value="all", name="only", width=130)
    bars = _bars(only)
    nodes, lattice = _map(found)
    status = explorer.caption("status", _SIDE - 10, 36)
    keys = {name: _key(labelled) for name, labelled in labellings.items()}
    draw = explorer.script(
        "wind_view.js",
        {"samples": samples, "shown": shown, "bars": bars.renderers[0].data_source}
        | {"nodes": nodes, "span": span, "labelling": labelling, "only": only, "status": status}
        | {"keys": keys, "series": series, "pale": _PALE},
    )
    for model, name in (span, "start"), (span, "end"), (labelling, "value"), (only, "value"):
        model.js_on_change(name, draw)
    nodes.selected.js_on_change("indices", draw)

    strip, table = _events(events, span, panels)
    reset = models.Button(label="Show everything", name="reset")
    code = 'span.setv({start, end}); only.value = "all"; nodes.selected.indices = []'
    given = {"span": span, "start": whole[0], "end": whole[1], "only": only, "nodes": nodes}
    reset.js_on_event("button_click", models.CustomJS(args=given, code=code))
    timeline = models.Column(*strip, *panels, _overview(columns, series[0], span, whole))
    side = models.Column(models.Row(labelling, only), bars, *lattice, status, reset)
    root = models.Column(models.Row(timeline, side), *table)
    return explorer.embedded(root, draw, _HINT)


def _labellings(found: WindFindings) -> dict[str, xr.DataArray]:
    """Return the labellings, types first, and then what is known of each sample's source."""
    names = [name for name in dict.fromkeys([*_FIRST, *found.labels]) if name in found.labels]
    flags = {str(n): found.labels[n] for n in names if "flag_meanings" in found.labels[n].attrs}
    if found.footpoints is not None and "source_type" in found.footpoints:
        flags["source_type"] = found.footpoints["source_type"]
    return flags


def _key(labelled: xr.DataArray) -> dict[str, Json]:
    swatches = [style.UNCLASSIFIED._replace(color="#A6A6A6"), *style.classes_of(labelled)]
    return {"names": [each.name for each in swatches], "colors": [each.color for each in swatches]}


def _sample_columns(
    found: WindFindings, series: list[str], labellings: dict[str, xr.DataArray]
) -> Columns:
    rows = even_ranks(found.sample.sizes["time"], SAMPLE_LIMIT)
    columns: Columns = {"time": explorer.milliseconds(found.sample["time"].to_numpy()[rows])}
    for name in series:
        columns[name] = explorer.compact(found.sample[name].to_numpy()[rows])
    for name, labelled in labellings.items():
        columns[name] = labelled.to_numpy()[rows].astype(np.int16)
    if "node" in found.labels:
        # A sample far from all that the model saw has a nearest node, but is none of its hours.
        nodes = found.labels["node"].where(found.labels["label"] >= 0, variables.UNCLASSIFIED)
        columns["node"] = nodes.to_numpy()[rows].astype(np.int16)
    for name in _FOOTPOINT:
        if found.footpoints is not None and name in found.footpoints:
            columns[name] = found.footpoints[name].to_numpy()[rows].astype(np.float32).round()
    return columns


def _first_rows(columns: Columns, series: list[str]) -> models.ColumnDataSource:
    """Return the rows to draw until the script has run: those that set the axes' ranges."""
    rows = [find(columns[name]) for name in series for find in (np.nanargmin, np.nanargmax)]
    first = {name: np.take(values, rows) for name, values in columns.items()}
    return models.ColumnDataSource(
        first | {"color": [_PALE] * len(rows), "size": [0] * len(rows)}, name="shown"
    )


def _hover(
    columns: Columns, series: list[str], labellings: dict[str, xr.DataArray]
) -> models.HoverTool:
    lines = [("time (UTC)", "@time{%F %T}")]
    lines += [(labels.label(name), f"@{name}{{digits}}") for name in series]
    lines += [(labels.short_name(name), f"@{name}") for name in labellings]
    footpoint = [name for name in _FOOTPOINT if name in columns]
    lines += [(labels.label(name), f"@{name}{{digits}}") for name in footpoint]
    digits = explorer.digits()
    formatters = {"@time": "datetime"} | {f"@{name}": digits for name in [*series, *footpoint]}
    return models.HoverTool(
        tooltips=lines, formatters=formatters, mode="vline", limit=1, attachment="horizontal"
    )


def _zooming(span: models.Range1d, height: int, **options: str | list[str]) -> figure:
    """Return an empty panel of the timeline."""
    drag = models.BoxZoomTool(dimensions="width")
    wheel = models.WheelZoomTool(dimensions="width", modifiers={"ctrl": True})
    plot = figure(
        frame_width=_TIMELINE - _AXIS - 30,
        frame_height=height,
        min_border_left=_AXIS,
        min_border_right=30,
        min_border_top=3,
        min_border_bottom=3,
        x_axis_type="datetime",
        x_range=span,
        tools=[drag, wheel],
        active_drag=drag,
        active_scroll=wheel,
        toolbar_location=None,
        **options,
    )
    plot.xaxis.visible = False
    return explorer.tidy(plot)


def _panel(
    name: str, shown: models.ColumnDataSource, span: models.Range1d, hover: models.HoverTool
) -> figure:
    scale = "linear" if name == "proton_speed" else "log"
    plot = _zooming(span, 104, y_axis_type=scale, name=name)
    plot.yaxis.axis_label = labels.label(name).removeprefix("proton ")
    plot.yaxis[0].ticker.desired_num_ticks = 4
    plot.yaxis.major_label_policy = models.NoOverlap()  # Under two decades, log ticks crowd.
    plot.scatter("time", name, source=shown, color="color", size="size", line_color=None)
    plot.add_tools(hover)
    return plot


def _overview(
    columns: Columns, name: str, span: models.Range1d, whole: tuple[float, float]
) -> figure:
    """Return the whole mission in outline, with a window on the span in view."""
    table = pd.DataFrame({"time": columns["time"], "value": columns[name]})
    means = table.groupby(table.index * _TIMELINE // len(table)).mean()
    plot = _zooming(models.Range1d(*whole), 36, name="overview")
    plot.toolbar = models.Toolbar(tools=[models.RangeTool(x_range=span, start_gesture="pan")])
    plot.line(means["time"].to_numpy(), means["value"].to_numpy(), color="#525D6B")
    plot.xaxis[0].update(visible=True, formatter=explorer.date_ticks())
    plot.yaxis.visible = plot.ygrid.visible = False
    return plot


def _bars(only: models.Select) -> figure:
    """Return the legend: each class's share of the span in view."""
    blank = {"place": [0], "name": [""], "color": [_PALE], "share": [0], "text": [""]}
    source = models.ColumnDataSource(blank, name="bars")
    plot = figure(
        width=_SIDE,
        height=165,
        x_range=(-0.1, 1),
        y_range=models.DataRange1d(flipped=True, range_padding=0.02),
        tools=[],
        toolbar_location=None,
        name="legend",
    )
    rows = plot.hbar("place", 1, 1, -0.1, source=source, alpha=0)
    plot.hbar("place", 0.8, -0.02, -0.1, source=source, color="color")
    plot.hbar("place", 0.8, "share", source=source, color="color", alpha=0.3, line_color=None)
    plot.text(0.01, "place", "text", source=source, text_baseline="middle", text_font_size="12px")
    choose = "const name = bars.data.name[cb_data.source.inspected.indices[0]]\n"
    choose += 'only.value = only.value == name ? "all" : name'
    callback = models.CustomJS(args={"bars": source, "only": only}, code=choose)
    plot.add_tools(models.TapTool(renderers=[rows], behavior="inspect", callback=callback))
    plot.axis.visible = plot.grid.visible = False
    plot.outline_line_color = None
    return explorer.tidy(plot, "Share of the span in view")


def _map(found: WindFindings) -> tuple[models.ColumnDataSource, list[figure]]:
    """Return the nodes, and their plot if the model is a map."""
    if found.model is None or not isinstance(found.model.core, SelfOrganizingMap):
        return models.ColumnDataSource({"x": []}, name="nodes"), []
    som = found.model.som
    x, y = som.lattice.positions.T
    names = {swatch.value: swatch.name for swatch in style.classes_of(som.labels)}
    columns = {
        "x": x,
        "y": y,
        "color": style.colors_of(som.labels),
        "name": [names[value] for value in som.labels.to_numpy()],
        "hits": np.zeros_like(x),
        "radius": np.zeros_like(x),
    }
    source = models.ColumnDataSource(columns, name="nodes")
    lasso = models.LassoSelectTool(continuous=False)
    plot = figure(
        width=_SIDE,
        height=_SIDE - 20,
        match_aspect=True,
        tools=[lasso, models.TapTool()],
        active_drag=lasso,
        toolbar_location=None,
        name="map",
    )
    corner = som.lattice.cell[0]
    sides = len(som.lattice.cell)
    shape = {"n": sides, "angle": np.pi / 4 if sides == 4 else 0, "source": source}
    cells = plot.ngon(
        "x",
        "y",
        float(np.hypot(*corner)),
        fill_color="color",
        fill_alpha=0.15,
        line_color="white",
        selection_line_color="black",
        nonselection_fill_alpha=0.1,
        **shape,
    )
    plot.ngon("x", "y", "radius", color="color", line_color=None, nonselection_alpha=0.4, **shape)
    lines = [("node", "$index"), ("class", "@name"), ("samples in view", "@hits")]
    plot.add_tools(models.HoverTool(tooltips=lines, renderers=[cells]))
    for tool in plot.tools[:2]:
        tool.renderers = [cells]
    plot.axis.visible = plot.grid.visible = False
    plot.outline_line_color = None
    return source, [explorer.tidy(plot, "The map: hits in view, by fitted class")]


def _about(event: dict[Hashable, str | pd.Timestamp]) -> str:
    text = (
        f"{str(event['origin']).capitalize()} {event['kind']}, {event['start']:{explorer.MINUTE}}"
    )
    if event["end"] > event["start"]:
        text += f" to {event['end']:{explorer.MINUTE}}"
    source = event.get("source")
    return f"{text}. Source: {source if isinstance(source, str) else 'not traced'}."


def _events(
    events: pd.DataFrame, span: models.Range1d, panels: list[figure]
) -> tuple[list[figure], list[models.LayoutDOM]]:
    """Return the strip that marks the events, and their table. With no event, both are empty."""
    if events.empty:
        return [], []
    events = events.nlargest(EVENT_LIMIT, "hours").sort_index()
    lanes = events["origin"] + " " + events["kind"]
    columns: Columns = {
        "lane": explorer.texts(lanes),
        "color": explorer.texts(events["kind"].map(_EVENT_COLORS)),
        "about": explorer.texts(pd.Series(map(_about, events.to_dict("records")))),
        "onset": explorer.milliseconds(events["onset"]),
        "left": explorer.milliseconds(events["start"]),
        "right": explorer.milliseconds(events["end"]),
    }
    source = models.ColumnDataSource(columns | explorer.cells(events, _HEADINGS), name="events")

    order = sorted(set(lanes), key=lambda lane: lane.split()[::-1], reverse=True)
    strip = _zooming(span, 13 * len(order), y_range=order, name="strip")
    strip.yaxis[0].update(major_label_text_font_size="10px", major_tick_line_color=None)
    strip.yaxis[0].update(major_tick_out=0, major_label_standoff=3)
    strip.ygrid.visible = False
    strip.segment("onset", "lane", "left", "lane", source=source, color="color")
    bands = strip.hbar(
        "lane", 0.7, "right", "left", source=source, color="color", line_width=0.4,
        nonselection_alpha=0.6,
    )  # fmt: skip
    strip.add_tools(
        models.HoverTool(tooltips=[("event", "@about")], renderers=[bands], limit=1),
        models.TapTool(renderers=[bands], mode="replace"),
    )

    mark = models.BoxAnnotation(visible=False, fill_color="#E69F00", fill_alpha=0.15)
    for panel in panels:
        panel.add_layout(mark)
    about = explorer.caption("about", explorer.WIDTH - 10, 20)
    go = {"events": source, "span": span, "mark": mark, "about": about}
    source.selected.js_on_change("indices", explorer.script("wind_event.js", go))
    return [strip], [about, explorer.sortable(source, _HEADINGS, "event table", 230)]
