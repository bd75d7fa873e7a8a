"""The wind stacked by Carrington rotation, against the longitude that it left from."""

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, MaxNLocator

from heliocube.geometry import earth_ephemeris
from heliocube.io.synoptic.carrington import meridian_time
from heliocube.plot import layout, style
from heliocube.plot.layout import Margins
from heliocube.plot.wind import room_for_classes
from heliocube.wind.ballistic import backmap
from heliocube.wind.compare import even_sample

MOST_GROUPS = 250  # more marks would hide the wind of solar maximum


def stack(wind: xr.Dataset, values: xr.DataArray, bins: int = 120) -> xr.DataArray:
    """Return `values` by Carrington rotation and source longitude.

    Each cell holds their mean or, if they are classes, the commonest; NaN if it has none.
    """
    sample = even_sample(wind[["proton_speed"]].assign(values=values))
    source = backmap(sample)
    table = pd.DataFrame(
        {
            "rotation": source["carrington_rotation"].to_numpy(),
            "bin": source["carrington_longitude"].to_numpy() * bins // 360,
            "values": sample["values"].to_numpy(),
        }
    ).dropna()
    keys = ["rotation", "bin"]
    if "flag_meanings" in values.attrs:
        ranked = table[table["values"] >= 0].value_counts([*keys, "values"]).reset_index()
        cells = ranked.drop_duplicates(keys).set_index(keys)["values"]
    else:
        cells = table.groupby(keys)["values"].mean()
    turns = table["rotation"]
    rotations = np.arange(turns.min(), turns.max() + 1) if len(table) else np.zeros(1, int)
    grid = cells.unstack().reindex(index=rotations, columns=range(bins)).to_numpy(float)
    longitudes = (np.arange(bins) + 0.5) * 360 / bins
    coords = {"carrington_rotation": rotations, "carrington_longitude": longitudes}
    return xr.DataArray(grid, coords, list(coords), values.name, values.attrs)


def carrington_stack(
    wind: xr.Dataset,
    values: xr.DataArray | str = "proton_speed",
    regions: xr.Dataset | pd.DataFrame | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Stack the wind by Carrington rotation against the longitude that it left from.

    A source that lasts several rotations stands as a column. Each rotation is labelled with the
    day on which it began. Gaps are grey.

    Parameters
    ----------
    wind : xarray.Dataset
        A wind cube with `proton_speed`.
    values : xarray.DataArray or str
        A series or a labelling to show.
    regions : xarray.Dataset or pandas.DataFrame, optional
        A region table or SRS reports. The 250 largest spot groups are marked where they crossed
        the central meridian.
    ax : matplotlib.axes.Axes, optional
        Where to draw.
    """
    values = wind[values] if isinstance(values, str) else values
    grid = stack(wind, values)
    turns = grid["carrington_rotation"].to_numpy()
    are_classes = "flag_meanings" in values.attrs
    right = room_for_classes(values) if are_classes else 0.95
    height = float(np.clip(2.4 + 0.04 * len(turns), 3.4, 7))
    ax = layout.axes(ax, (10.4, height), Margins(1.2, right))
    extent = (0, 360, turns[-1] + 0.5, turns[0] - 0.5)
    image = ax.imshow(grid, extent=extent, aspect="auto", interpolation="nearest")
    if are_classes:
        swatches = style.classes_of(values)
        colors = ListedColormap([swatch.color for swatch in swatches])
        image.set(cmap=colors.with_extremes(bad=style.NO_DATA), clim=(-0.5, len(swatches) - 0.5))
        bar = ax.figure.colorbar(image, layout.bar_beside(ax))
        bar.set_ticks(range(len(swatches)), labels=[each.name for each in swatches], fontsize=8)
    else:
        low, high = np.nanquantile(grid, [0.01, 0.99]) if grid.count() else (0, 1)
        shades = colormaps["viridis"].with_extremes(bad=style.NO_DATA)
        image.set(cmap=shades, norm=Normalize(low, high))
        ax.figure.colorbar(image, layout.bar_beside(ax), label=style.label(str(values.name)))

    blank = "no data, or no class" if are_classes else "no data"
    keys: list[Artist] = [Patch(color=style.NO_DATA, label=blank)]
    if regions is not None:
        keys += _mark_groups(ax, regions, turns, "black" if are_classes else "#FF2A2A")
    ax.legend(
        handles=keys, loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False, fontsize=8
    )
    ax.set(xlim=extent[:2], ylim=extent[2:], xticks=range(0, 361, 60))
    ax.set_xlabel("Carrington longitude at the source surface (deg)")
    _date_rotations(ax)
    return ax


def _dated(rotation: float, _: int) -> str:
    return f"CR {rotation:.0f}\n{meridian_time(rotation, 360).astype('M8[D]')}"


def _date_rotations(ax: Axes) -> None:
    most = max(1, int(2 * ax.bbox.height / ax.figure.dpi))  # Labels of two lines need half an inch.
    ax.yaxis.set_major_locator(MaxNLocator(most, integer=True, min_n_ticks=1))
    if max(ax.get_ylim()) > 1:  # With no data there is no rotation to date.
        ax.yaxis.set_major_formatter(FuncFormatter(_dated))
    ax.tick_params("y", labelsize=8)
    ax.set_ylabel("Carrington rotation, and its first day")


def _mark_groups(
    ax: Axes, regions: xr.Dataset | pd.DataFrame, turns: np.ndarray, color: str
) -> list[Artist]:
    """Mark the largest spot groups, and return the legend's entry for them."""
    key = "track" if "track" in regions else "noaa"
    names = [key, "time", "longitude", "carrington_longitude", "spot_area"]
    table = pd.DataFrame({name: np.asarray(regions[name]) for name in names})
    table["peak"] = table.groupby(key)["spot_area"].transform("max").fillna(0).clip(0)
    table = table.sort_values("longitude", key=np.abs).drop_duplicates(key)
    now = earth_ephemeris(table["time"].to_numpy()).carrington_rotation
    table["rotation"] = np.floor(now - table["longitude"] / 360)
    table = table[table["rotation"].between(turns[0], turns[-1])]
    shown = table.nlargest(MOST_GROUPS, "peak")
    if shown.empty:
        return []
    # The marks shrink with the rows.
    scale = np.clip(40 / len(turns), 0.5, 1.5)
    sizes = scale * (3 + np.sqrt(shown["peak"]))
    ax.scatter(shown["carrington_longitude"], shown["rotation"], sizes, color, linewidths=0)
    name = "spot groups" if len(shown) == len(table) else f"the {len(shown)} largest spot groups"
    return [Line2D([], [], color=color, marker="o", ms=4, ls="", label=f"{name}, by area")]
