"""Figures of masks and of the region table."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, LogNorm
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.patheffects import withStroke

from heliocube.errors import InputError, choose
from heliocube.geometry import Frame, frames
from heliocube.io.images import to_map
from heliocube.plot import layout, style
from heliocube.sun.apply import OBSERVABLES, as_cube, has
from heliocube.sun.region_table import survey
from heliocube.sun.settings import Settings
from heliocube.sun.tracking import need_columns

MAX_SIDE = 1200  # pixels drawn
MAX_POINTS = 5000
_OUTLINES = (
    ("smart", 1, "SMART region", "#F0E442"),
    ("stara", 1, "penumbra", "#56B4E9"),
    ("stara", 2, "umbra", "#D55E00"),
)
_BAND = "#CC79A7"
_LABELS = {
    "spot_area": "spot area (MSH)",
    "umbra_area": "umbra area (MSH)",
    "area": "area (MSH)",
    "unsigned_flux": "unsigned flux (Mx)",
    "log_r": "log R",
}


def masks(
    cube: xr.Dataset,
    time: Any = None,
    observable: str | None = None,
    regions: xr.Dataset | None = None,
    ax: Axes | None = None,
    **options: Any,
) -> Axes:
    """Draw the sunspots, SMART regions and neutral-line band over one frame's sunpy Map.

    Parameters
    ----------
    cube : xarray.Dataset
        An image cube. Only one frame and its predecessor are read.
    time : datetime-like or int, optional
        The nearest frame is taken; by default, the first of those with the most observables.
    observable : {"magnetogram", "continuum"}, optional
        The image under the masks; by default the magnetogram, if there is one.
    regions : xarray.Dataset, optional
        A region table: its NOAA numbers are written on the image, and its options are used.
    ax : matplotlib.axes.Axes, optional
    **options
        As for ``sun.segment``.
    """
    cube = as_cube(cube)
    if time is None:
        time = int(np.argmax(2 * has(cube, "magnetogram") + has(cube, "continuum")))
    if observable is None:
        shown = has(cube, "magnetogram")
        observable = OBSERVABLES[bool(shown[time] if isinstance(time, int) else shown.any())]
    image = to_map(cube, choose("observable", observable, OBSERVABLES), time)
    at = int(np.abs(cube["time"].to_numpy() - np.datetime64(image.meta["date-avg"])).argmin())
    settings = Settings.recorded({} if regions is None else regions.attrs, **options)
    found = survey(cube, slice(at, at + 1), **settings.record())[0].compute()
    (frame,) = frames(found)

    ax = ax or layout.figure((7, 8)).add_subplot(projection=image)
    step = -(-max(frame.shape) // MAX_SIDE)
    y, x = (np.arange(0, size, step) for size in frame.shape)
    extent = (-step / 2, x[-1] + step / 2, -step / 2, y[-1] + step / 2)
    pixels = np.where(frame.disk(), image.data, np.nan)[::step, ::step]
    limits = (-300 / frame.field_factor, 300 / frame.field_factor)
    low, high = limits if observable == "magnetogram" else (None, None)
    ax.imshow(pixels, cmap="gray", vmin=low, vmax=high, origin="lower", extent=extent)

    legend: list[Any] = []
    band = found["neutral_line"].to_numpy()[0, ::step, ::step] > 0
    if band.any():
        tint = ListedColormap(["none", _BAND])
        ax.imshow(band, cmap=tint, vmin=0, vmax=1, alpha=0.45, origin="lower", extent=extent)
        legend.append(Patch(color=_BAND, alpha=0.45, label="neutral-line band"))
    for name, least, label, color in _OUTLINES:
        inside = found[name].to_numpy()[0, ::step, ::step] >= least
        if inside.any() and not inside.all():
            ax.contour(x, y, inside, [0.5], colors=color, linewidths=0.7)
            legend.append(Line2D([], [], color=color, label=label))
    if legend:
        below: dict[str, Any] = {"bbox_to_anchor": (0.5, 0), "borderaxespad": 4.5}
        ax.legend(handles=legend, loc="upper center", ncols=4, frameon=False, **below)
    if regions is not None and "noaa" in regions:
        _name_groups(ax, frame, regions)
    # North is shown up and west right, also when the spacecraft was upside down.
    upright = np.cos(np.radians(frame.roll_angle))
    ax.xaxis.set_inverted(upright * frame.scale_x < 0)
    ax.yaxis.set_inverted(upright * frame.scale_y < 0)
    names = ("Carrington longitude", "latitude") if frame.is_cea else ("solar X", "solar Y")
    for axis, name in zip("xy", names, strict=True):
        ax.set(**{f"{axis}label": name if hasattr(ax, "wcs") else f"{axis} (pixel)"})
    ax.set_title(f"{frame.instrument} {observable}, {frame.time.astype('M8[m]')} UTC")
    return ax


def _name_groups(ax: Axes, frame: Frame, regions: xr.Dataset) -> None:
    rows = regions.isel(region=((regions["time"] == frame.time) & (regions["noaa"] > 0)).to_numpy())
    y, x = frame.to_pixel(rows["latitude"].to_numpy(), rows["longitude"].to_numpy())
    for number, place in zip(rows["noaa"].to_numpy(), zip(x, y, strict=True), strict=True):
        ax.annotate(
            str(number),
            place,
            xytext=(0, 14),
            textcoords="offset points",
            ha="center",
            fontsize=8,
            color="white",
            path_effects=[withStroke(linewidth=2, foreground="black")],
        )


def _label(name: str) -> str:
    return _LABELS.get(name) or style.label(name)


def _date_axis(ax: Axes) -> None:
    locator = dates.AutoDateLocator()
    ax.xaxis.set_major_locator(locator)
    ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))


def _has_spots(table: xr.Dataset) -> bool:
    if "spot_area" not in table or not (table["spot_area"] > 0).any():
        return False
    days = table["time"].to_numpy().astype("M8[D]")
    return 2 * np.unique(days[table["spot_area"].notnull()]).size >= np.unique(days).size


def butterfly(table: xr.Dataset, variable: str | None = None, ax: Axes | None = None) -> Axes:
    """Draw the regions' latitude against time.

    Up to 5,000 rows are drawn as points. More are binned, and summed over the regions of a frame.

    Parameters
    ----------
    table : xarray.Dataset
        A region table.
    variable : str, optional
        The column that gives the colour; rows in which it is not above 0 are left out. By default
        ``spot_area``, or ``unsigned_flux`` if there are no spots, or most days have no continuum.
    ax : matplotlib.axes.Axes, optional
    """
    variable = variable or ("spot_area" if _has_spots(table) else "unsigned_flux")
    need_columns(table, "time", "latitude", variable)
    ax = style.axes(ax, (8, 3.8))
    values, latitude = table[variable].to_numpy(), table["latitude"].to_numpy()
    days, shown = dates.date2num(table["time"].to_numpy()), values > 0
    drawn: Any = None
    if shown.sum() > MAX_POINTS:
        measured = np.unique(days[np.isfinite(values)])
        frame_count, edges = np.histogram(measured, min(200, measured.size))
        bins = [edges, np.arange(-90, 91)]
        total = np.histogram2d(days[shown], latitude[shown], bins, weights=values[shown])[0]
        mean = np.ma.masked_equal(total.T / np.maximum(frame_count, 1), 0)
        drawn = ax.pcolormesh(*bins, mean, norm=LogNorm(), rasterized=True)
        label = f"{_label(variable)} per degree and frame"
    elif shown.any():
        order = np.flatnonzero(shown)[values[shown].argsort()]
        drawn = ax.scatter(days[order], latitude[order], 14, values[order], norm=LogNorm())
        label = _label(variable)
    if drawn is not None:
        ax.figure.colorbar(drawn, ax=ax, label=label)
        _date_axis(ax)
    reach = max(45, np.abs(latitude[shown]).max(initial=0) + 3)
    ax.axhline(0, color=style.NO_DATA, linewidth=0.8, zorder=0)
    ax.set(xlabel="time (UTC)", ylabel="latitude (deg)", ylim=(-reach, reach))
    return ax


def track_history(
    table: xr.Dataset,
    track: int,
    variables: Sequence[str] = ("spot_area", "unsigned_flux", "log_r"),
    ax: Any = None,
) -> list[Axes]:
    """Draw one track's properties as it crosses the disk, a panel for each.

    Parameters
    ----------
    table : xarray.Dataset
        A region table.
    track : int
        A value of its ``track`` column.
    variables : sequence of str
        The columns to draw. Those with no data for this track are left out.
    ax : sequence of matplotlib.axes.Axes, optional
    """
    need_columns(table, "time", "track", *variables)
    rows = table.isel(region=(table["track"] == track).to_numpy()).sortby("time")
    if not rows.sizes["region"]:
        raise InputError(f"the table has no track {track}")
    names = [name for name in variables if rows[name].notnull().any()] or list(variables)
    panels = layout.stacked(ax, [1.5] * len(names), 7, layout.USUAL)
    for panel, name in zip(panels, names, strict=False):
        known = rows[name].notnull().to_numpy()
        points = rows["time"].to_numpy()[known], rows[name].to_numpy()[known]
        panel.plot(*points, ".-", color=style.PALETTE[0], markersize=4, linewidth=0.8)
        panel.set_ylabel(_label(name))
    numbers = sorted({int(n) for n in np.ravel(rows.get("noaa", [])) if n > 0})
    panels[0].set_title(", ".join([f"Track {track}", *(f"NOAA {n}" for n in numbers)]))
    panels[-1].set_xlabel("time (UTC)")
    _date_axis(panels[-1])
    return panels
