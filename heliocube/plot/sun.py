"""Figures of masks and of the region table."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib import dates
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, LogNorm
from matplotlib.patches import Patch

from heliocube.aliases import Instant
from heliocube.errors import InputError, choose
from heliocube.geometry import OBSERVABLES, Frame, Images, Observable
from heliocube.io.images import to_map
from heliocube.plot import layout, style
from heliocube.plot.layout import Margins, Panels
from heliocube.plot.pictures import COLORS, FIELD_LIMIT, Picture, continuum_limits
from heliocube.sun.apply import Mapper
from heliocube.sun.catalogs import parse_splits
from heliocube.sun.cubes import Timeline, cubes_of
from heliocube.sun.settings import Option, Settings
from heliocube.sun.table import need_columns
from heliocube.variables.sun import KINDS

MAX_SIDE = 1200  # pixels drawn
MAX_POINTS = 5000
DISK_LIMIT = 300  # gauss, at the ends of the scale for a whole frame
GOES_CLASSES = {"B": 1e-7, "C": 1e-6, "M": 1e-5, "X": 1e-4}  # W/m2
_PLAGE = KINDS.index("plage")


def masks(
    cube: Images,
    time: Instant | int | None = None,
    observable: Observable | None = None,
    regions: xr.Dataset | None = None,
    ax: Axes | None = None,
    **options: Option,
) -> Axes:
    """Draw the sunspots, the regions and the neutral line over one frame's sunpy Map.

    Parameters
    ----------
    cube : xarray.Dataset or xarray.DataTree
        An image cube, or cutouts. Only one frame and its predecessor are read.
    time : datetime-like or int, optional
        The nearest frame is taken; by default, the first of those with the most observables.
    observable : {"magnetogram", "continuum"}, optional
        The image under the masks; by default the magnetogram, if there is one.
    regions : xarray.Dataset, optional
        A region table. Its options are used, its NOAA numbers are written on the image, and the
        borders between the groups that it split are drawn.
    ax : matplotlib.axes.Axes, optional
    **options
        As for ``sun.segment``.
    """
    timeline = Timeline(list(cubes_of(cube).values()))
    with_field = timeline.has("magnetogram")
    if time is None:
        time = int(np.argmax(2 * with_field + timeline.has("continuum")))
    if observable is None:
        has_field = with_field[time] if isinstance(time, int) else with_field.any()
        observable = "magnetogram" if has_field else "continuum"
    sun_map = to_map(cube, choose("observable", observable, OBSERVABLES), time)
    if not isinstance(time, int):
        time = int(np.abs(timeline.time - np.datetime64(sun_map.meta["date-avg"])).argmin())
    numbers = np.array([time % len(timeline)])
    (frame,) = timeline.frames(numbers)
    rows = None if regions is None else rows_in(frame, regions)
    splits = None
    if rows is not None and "split" in rows:
        splits = [parse_splits(rows["split"].to_numpy(), frame.time)]
    settings = Settings.recorded({} if regions is None else regions.attrs, **options)
    (whole,) = Mapper(timeline, settings).compute(Picture.of_scene, numbers, srs=splits)

    if ax is None:
        cells = layout.grid(1, 1, size_for(frame), Margins(1.0, 0.2, 1.2))
        ax = layout.figure_of(cells).add_subplot(cells[0], projection=sun_map)
    legend_below(ax, whole_frame(ax, whole, frame, observable, rows), 4.5)
    names = ("Carrington longitude", "latitude") if frame.is_cea else ("solar X", "solar Y")
    if not hasattr(ax, "wcs"):
        names = ("x (pixel)", "y (pixel)")
    ax.set(xlabel=names[0], ylabel=names[1])
    return ax


def size_for(frame: Frame) -> layout.Size:
    """Return the size of a figure of one frame."""
    return 7.2, 1.55 + 6 * min(1, frame.shape[0] / frame.shape[1])


def rows_in(frame: Frame, regions: xr.Dataset) -> xr.Dataset:
    """Return the rows of a region table that come from one frame."""
    own = regions["time"].to_numpy() == frame.time
    if "harp" in regions:
        own &= regions["harp"].to_numpy() == frame.cutout_number
    return regions.isel(region=own)


def whole_frame(
    ax: Axes, whole: Picture, frame: Frame, observable: Observable, rows: xr.Dataset | None
) -> list[Artist]:
    """Draw a frame and its masks on its own pixels, and return the legend's entries."""
    pixels = whole.field if observable == "magnetogram" else whole.continuum
    assert pixels is not None
    step = -(-max(frame.shape) // MAX_SIDE)
    shown = np.where(frame.disk(), pixels, np.nan)[::step, ::step]
    height, width = np.multiply(shown.shape, step) - step / 2
    extent = (-step / 2, width, -step / 2, height)
    low, high = (
        (-DISK_LIMIT, DISK_LIMIT) if observable == "magnetogram" else continuum_limits(shown)
    )
    ax.imshow(shown, cmap="gray", vmin=low, vmax=high, origin="lower", extent=extent)
    keys: list[Artist] = []
    for outline in whole.outlines():
        keys += ax.plot(*outline.path(), color=outline.color, lw=0.6, label=outline.name)
    if whole.band is not None and whole.band.any():
        color = COLORS["neutral line"]
        tint = ListedColormap(["none", color])
        band = whole.band[::step, ::step]
        ax.imshow(band, cmap=tint, vmin=0, vmax=1, alpha=0.1, origin="lower", extent=extent)
        keys.append(Patch(color=color, alpha=0.2, lw=0, label="band around the line"))
    if rows is not None and "noaa" in rows:
        _name_groups(ax, frame, rows.isel(region=rows["noaa"].to_numpy() > 0))
    # North is shown up and west right, also when the spacecraft was upside down.
    upright = np.cos(np.radians(frame.roll_angle))
    ax.xaxis.set_inverted(upright * frame.scale_x < 0)
    ax.yaxis.set_inverted(upright * frame.scale_y < 0)
    ax.set_title(f"{frame.instrument} {observable}, {frame.time.astype('M8[m]')} UTC", fontsize=11)
    return keys


def legend_below(ax: Axes, keys: list[Artist], below: float, *, of_two: bool = False) -> None:
    """Put the masks' legend `below` the axes, in units of its font.

    If `ax` is the left one `of_two` panels, the legend is one row, centred under both.
    """
    if keys:
        legend = ax.legend(
            handles=keys,
            loc="upper center",
            bbox_to_anchor=(1.1 if of_two else 0.5, 0),
            borderaxespad=below,
            ncols=len(keys) if of_two else 3,
            frameon=False,
            fontsize=9,
        )
        for line in legend.get_lines():
            line.set_linewidth(2)


def _name_groups(ax: Axes, frame: Frame, rows: xr.Dataset) -> None:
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
            bbox={"facecolor": "black", "alpha": 0.6, "linewidth": 0, "pad": 0.8},
        )


def _draw_picture(ax: Axes, picture: Picture, observable: Observable) -> None:
    pixels = picture.field if observable == "magnetogram" else picture.continuum
    assert pixels is not None
    limits = (
        (-FIELD_LIMIT, FIELD_LIMIT) if observable == "magnetogram" else continuum_limits(pixels)
    )
    right, top = np.divide(picture.size, 2)
    image = ax.imshow(pixels, cmap="gray", origin="lower", extent=(-right, right, -top, top))
    image.set_clim(limits)
    for outline in picture.outlines():
        ax.plot(*picture.in_megametres(outline), color=outline.color, lw=0.8, label=outline.name)


def region_picture(picture: Picture, title: str, ax: Panels | None = None) -> list[Axes]:
    """Draw a region's magnetogram, and beside it any continuum image, with the masks."""
    shown: list[Observable] = ["magnetogram"]
    if picture.continuum is not None:
        shown.append("continuum")
    width, height = picture.size
    across = 4.2 if len(shown) == 2 else 7
    size = (across + 0.9, min(across * height / width, 4.5) + 1.3)
    grid = layout.panels(ax, len(shown), 2, size, Margins(0.75, 0.15, 0.95))
    for panel, observable in zip(grid, shown, strict=True):
        _draw_picture(panel, picture, observable)
        panel.set(xlabel="west (Mm)", ylabel="north (Mm)")
        panel.set_title(f"{style.literal(title)}: {observable}", fontsize=10)
    legend_below(grid[0], list(grid[0].lines), 4.5, of_two=len(shown) == 2)
    return grid


def reliable(table: xr.Dataset) -> np.ndarray:
    """Tell which rows are reliable. In a table that does not say, all are."""
    return np.broadcast_to(np.asarray(table.get("reliable", True), bool), table["time"].shape)


def _has_spots(table: xr.Dataset) -> bool:
    if "spot_area" not in table or not (table["spot_area"] > 0).any():
        return False
    days = table["time"].to_numpy().astype("M8[D]")
    return 2 * np.unique(days[table["spot_area"].notnull()]).size >= np.unique(days).size


def butterfly(table: xr.Dataset, variable: str | None = None, ax: Axes | None = None) -> Axes:
    """Draw the latitude of the reliable rows against time, leaving out plage.

    Up to 5,000 rows are drawn as points. More are binned, and summed over the regions of a frame.

    Parameters
    ----------
    table : xarray.Dataset
        A table of regions or of spots.
    variable : str, optional
        The column that gives the colour; rows in which it is not above 0 are left out. By default
        ``spot_area``, or ``unsigned_flux`` if there are no spots, or most days have no continuum.
    ax : matplotlib.axes.Axes, optional
    """
    variable = variable or ("spot_area" if _has_spots(table) else "unsigned_flux")
    need_columns(table, "time", "latitude", variable)
    ax = layout.axes(ax, (10.4, 3.6), Margins(right=1.3, top=0.15))
    values, latitude = table[variable].to_numpy(), table["latitude"].to_numpy()
    days = dates.date2num(table["time"].to_numpy())
    shown = (values > 0) & reliable(table) & (np.asarray(table.get("kind", -1)) != _PLAGE)
    if shown.sum() > MAX_POINTS:
        measured = np.unique(days[np.isfinite(values)])
        frame_count, edges = np.histogram(measured, min(200, measured.size))
        bins = [edges, np.arange(-90, 91)]
        total = np.histogram2d(days[shown], latitude[shown], bins, weights=values[shown])[0]
        mean = np.ma.masked_equal(total.T / np.maximum(frame_count, 1), 0)
        mesh = ax.pcolormesh(*bins, mean, norm=LogNorm(), rasterized=True)
        _log_bar(ax, mesh, f"{style.label(variable)} per degree and frame")
    elif shown.any():
        order = np.flatnonzero(shown)[values[shown].argsort()]
        points = ax.scatter(days[order], latitude[order], 14, values[order], norm=LogNorm())
        _log_bar(ax, points, style.label(variable))
    if shown.any():
        style.date_axis(ax)
    reach = max(45, np.abs(latitude[shown]).max(initial=0) + 3)
    ax.axhline(0, color=style.NO_DATA, linewidth=0.8, zorder=0)
    ax.set(xlabel="time (UTC)", ylabel="latitude (deg)", ylim=(-reach, reach))
    return ax


def _log_bar(ax: Axes, drawn: ScalarMappable, label: str) -> None:
    bar = ax.figure.colorbar(drawn, layout.bar_beside(ax), label=label)
    style.log_ticks(bar.ax.yaxis, *drawn.get_clim())


def track_history(
    table: xr.Dataset,
    track: int,
    variables: Sequence[str] = ("spot_area", "unsigned_flux", "log_r"),
    ax: Panels | None = None,
    flares: pd.DataFrame | None = None,
) -> list[Axes]:
    """Draw one track's reliable rows as it crosses the disk, with a panel for each property.

    Parameters
    ----------
    table : xarray.Dataset
        A region table.
    track : int
        A value of its ``track`` column.
    variables : sequence of str
        The columns to draw: numbers, or classes such as ``mount_wilson``. Those with no data for
        this track are left out.
    ax : sequence of matplotlib.axes.Axes, optional
    flares : pandas.DataFrame, optional
        A GOES list. The flares of the track's NOAA numbers get a last panel.
    """
    need_columns(table, "time", "track", *variables)
    rows = table.isel(region=(table["track"] == track).to_numpy()).sortby("time")
    if not rows.sizes["region"]:
        raise InputError(f"the table has no track {track}")
    numbers = sorted({int(n) for n in np.ravel(rows.get("noaa", [])) if n > 0})
    history = rows[["time", *variables]].to_dataframe().set_index("time")[reliable(rows)]
    history = history.where(history != "")
    names = [name for name in variables if history[name].notna().any()] or list(variables)
    own = None if flares is None else flares[flares["noaa"].isin(numbers)]
    count = len(names) if own is None or own.empty else len(names) + 1
    panels = layout.stacked(ax, [1.15] * count, 10.4, Margins(1.55, 0.3, 0.55), gap=0.18)
    for panel, name in zip(panels, names, strict=False):
        _history(panel, name, history[name].dropna())
    if own is not None and len(panels) > len(names):
        _flares(panels[-1], own)
    title = ", ".join([f"Track {track}", *(f"NOAA {number}" for number in numbers)])
    panels[0].set_title(title, fontsize=11)
    panels[-1].set_xlabel("time (UTC)")
    style.date_axis(panels[-1])
    return panels


def _history(ax: Axes, name: str, values: pd.Series) -> None:
    time, color = values.index.to_numpy(), style.PALETTE[0]
    if pd.api.types.is_numeric_dtype(values):
        ax.plot(time, values.to_numpy(), ".-", color=color, markersize=4, linewidth=0.8)
        if values.abs().max() >= 1e4:
            ax.yaxis.set_major_formatter(lambda value, _: style.number(value))
    else:
        classes = sorted(set(values), key=complexity)
        ax.plot(time, values.map(classes.index).to_numpy(), "s", color=color, markersize=3)
        ax.set_yticks(range(len(classes)), map(style.literal, classes), fontsize=8)
        ax.set_ylim(-0.6, len(classes) - 0.4)
    ax.set_ylabel(style.label(name), fontsize=8)


def complexity(name: str) -> tuple[bool, bool, bool, str]:
    """Return what sorts Mount Wilson classes from simple to complex.

    Examples
    --------
    >>> sorted(["beta-delta", "beta", "beta-gamma", "alpha"], key=complexity)
    ['alpha', 'beta', 'beta-gamma', 'beta-delta']
    """
    return "delta" in name, "gamma" in name or name == "complex", "beta" in name, name


def _flares(ax: Axes, flares: pd.DataFrame) -> None:
    floor, color = GOES_CLASSES["B"], style.PALETTE[3]
    ax.vlines(flares["start"], floor, flares["peak_flux"].clip(floor), color=color, lw=0.9)
    largest = flares.nlargest(1, "peak_flux").iloc[0]
    place = largest["start"], largest["peak_flux"]
    name = style.literal(largest["goes_class"])
    ax.annotate(name, place, xytext=(3, -2), textcoords="offset points", fontsize=8)
    ax.set(yscale="log", ylim=(floor, max(1e-3, 3 * largest["peak_flux"])))
    ax.set_yticks(list(GOES_CLASSES.values()), list(GOES_CLASSES))
    ax.minorticks_off()
    ax.set_ylabel("flares (GOES class)", fontsize=8)
