"""The sun report's views of the chosen track's pictures."""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
import pandas as pd
from bokeh import models
from bokeh.plotting import figure

from heliocube.plot.pictures import FIELD_LIMIT
from heliocube.report import explorer
from heliocube.report.explorer import Columns
from heliocube.report.sun_pictures import FRAME, Packed


def columns(pictures: Sequence[Packed], rows: pd.DataFrame) -> Columns:
    """Return the pictures in order of time, each with its track and its caption."""
    packed = pd.DataFrame(map(asdict, pictures), columns=list(Packed.__annotations__))
    table = packed.join(rows, on="key")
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


def views(pictures: Sequence[Packed], picture: models.ColumnDataSource) -> list[figure]:
    """Return a view of the chosen `picture`'s field, and of its continuum if any has one."""
    titles = {"magnetogram": f"Magnetogram, from -{FIELD_LIMIT} G (black) to +{FIELD_LIMIT} G"}
    if any(each.continuum for each in pictures):
        titles["continuum"] = "Continuum"
    across, up = models.Range1d(-1, 1), models.Range1d(-1, 1)
    plots = []
    for name, title in titles.items():
        plot = explorer.movable(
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
        plots.append(explorer.tidy(plot, title))
    return plots


def switch(plots: list[figure]) -> models.Checkbox:
    """Return the checkbox that shows and hides the masks' outlines."""
    box = models.Checkbox(label="Show the masks", active=True, name="masks")
    for plot in plots:
        box.js_link("active", plot.renderers[-1], "visible")
    return box
