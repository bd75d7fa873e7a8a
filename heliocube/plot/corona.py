"""One rotation's field, with its open regions, its current sheet and the wind's footpoints."""

import numpy as np
import xarray as xr
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from heliocube.errors import InputError
from heliocube.io.paths import Paths
from heliocube.plot import layout, style
from heliocube.sources.ambient import map_of
from heliocube.sources.charts import chart_of, whole_maps
from heliocube.sources.corona import SOURCE_SURFACE, Corona, require_solver

# The open field and the current sheet are drawn from points this many degrees apart.
SPACING = 2.0
# Pale, so that the footpoints stand out.
OPEN_FIELD = {1: ("open, outward", "#F2C14E"), -1: ("open, inward", "#7FD1D9")}
MOST_POINTS = 2000


def _field(ax: Axes, field: xr.DataArray) -> None:
    limit = float(np.nanpercentile(np.abs(field), 99)) or 1.0
    longitude = field["longitude"].to_numpy()
    # One more column on each side fills the frame, wherever the first one starts.
    wrapped = np.concatenate([longitude[-1:] - 360, longitude, longitude[:1] + 360])
    half = 180 / len(longitude)
    rows = np.degrees(np.arcsin(np.linspace(-1, 1, field.sizes["latitude"] + 1)))
    mesh = ax.pcolormesh(
        np.append(wrapped - half, wrapped[-1] + half),
        rows,
        np.pad(field.to_numpy(), ((0, 0), (1, 1)), "wrap"),
        cmap="gray",
        vmin=-limit,
        vmax=limit,
        rasterized=True,
    )
    ax.figure.colorbar(mesh, ax.inset_axes((1.02, 0, 0.02, 0.4)), label="radial field (G)")


def _model(ax: Axes, corona: Corona) -> list[Artist]:
    longitude, latitude = np.meshgrid(
        np.arange(0, 360 + SPACING, SPACING), np.arange(SPACING / 2 - 90, 90, SPACING)
    )
    points = latitude.ravel(), longitude.ravel()
    polarity = corona.open_polarity(*points).reshape(latitude.shape)
    handles: list[Artist] = []
    for sign, (name, color) in OPEN_FIELD.items():
        ax.contourf(longitude, latitude, sign * polarity, [0.5, 2], colors=[color], alpha=0.6)
        handles.append(Patch(color=color, alpha=0.6, label=name))
    above = corona.radial_field(*points).reshape(latitude.shape)
    ax.contour(longitude, latitude, above, [0], colors="black", linewidths=1.5)
    return [*handles, Line2D([], [], color="black", label="current sheet")]


def _feet(ax: Axes, footpoints: xr.Dataset, labels: xr.DataArray | None) -> list[Artist]:
    groups = [("footpoint", style.PALETTE[3], footpoints)]
    if labels is not None:
        codes = labels.reindex(time=footpoints["time"], fill_value=-1).to_numpy()
        swatches = [*style.classes_of(labels), style.UNCLASSIFIED]
        groups = [(s.name, s.color, footpoints.isel(time=codes == s.value)) for s in swatches]
    return [
        ax.scatter(
            feet["footpoint_longitude"],
            feet["footpoint_latitude"],
            s=16,
            color=color,
            linewidths=0,
            label=name,
            zorder=3,
        )
        for name, color, feet in groups
        if feet.sizes["time"]
    ]


def corona_map(
    maps: xr.Dataset | Paths,
    footpoints: xr.Dataset,
    labels: xr.DataArray | None = None,
    *,
    rotation: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a synoptic map with its open field, its current sheet and the wind's footpoints.

    Parameters
    ----------
    maps : xarray.Dataset or paths
        From `heliocube.read_synoptic`.
    footpoints : xarray.Dataset
        From ``wind.footpoints(maps)`` or ``hc.link(..., maps=maps)``.
    labels : xarray.DataArray, optional
        Any classes along time, such as `wind_type`, to colour the footpoints by.
    rotation : int, optional
        By default, the one with the most footpoints.
    ax : matplotlib.axes.Axes, optional
        Where to draw.

    Returns
    -------
    matplotlib.axes.Axes
    """
    require_solver()
    if "footpoint_latitude" not in footpoints:
        raise InputError("this needs footpoints, from wind.footpoints(maps)")
    fields = whole_maps(maps)
    start = footpoints[["launch_time", "carrington_longitude"]].compute()
    used = map_of(start["launch_time"].to_numpy(), start["carrington_longitude"].to_numpy())
    held = fields["rotation"].to_numpy()
    if rotation is None:
        rotation = int(max(held, key=lambda number: np.sum(used == number)))
    if rotation not in held:
        raise InputError(f"there is no map of rotation {rotation}")
    field = fields.sel(rotation=rotation).compute()
    rows = np.flatnonzero(used == rotation)
    rows = rows[:: 1 + len(rows) // MOST_POINTS]
    feet = footpoints[["footpoint_latitude", "footpoint_longitude"]].isel(time=rows).compute()

    ax = layout.axes(ax, (10.4, 4.8), layout.Margins(right=1.8))
    _field(ax, field)
    handles: list[Artist] = []
    if chart := chart_of(field.to_numpy(), float(field["longitude"][0])):
        handles += _model(ax, Corona(chart, footpoints.attrs.get("source_surface", SOURCE_SURFACE)))
    handles += _feet(ax, feet.dropna("time"), labels)
    layout.legend_beside(ax, handles, scale=1.5)
    credit = style.literal(field.attrs.get("credit", ""))
    ax.text(0.005, 0.01, credit, transform=ax.transAxes, fontsize=7, va="bottom")
    ax.set(
        xlim=(0, 360),
        ylim=(-90, 90),
        xticks=range(0, 361, 60),
        yticks=range(-90, 91, 30),
        xlabel=style.label("carrington_longitude"),
        ylabel=style.label("latitude"),
        title=f"Carrington rotation {rotation}",
    )
    return ax
