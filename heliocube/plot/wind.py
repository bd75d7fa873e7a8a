"""Figures of the solar wind and its classes. Each draws from an even sample of a long series."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.ticker import MaxNLocator

from heliocube.geometry import earth_ephemeris
from heliocube.plot.style import NO_DATA, axes, classes_of, label, literal, panels
from heliocube.wind.ballistic import backmap
from heliocube.wind.compare import even_sample, icmes

Labellings = xr.DataArray | xr.Dataset | Mapping[str, xr.DataArray]
SERIES_POINTS = 20_000


def _together(values: xr.DataArray, labels: Labellings, limit: int) -> tuple[Any, dict[str, Any]]:
    """Return an even sample of `values`, and each labelling at those times."""
    named: Any = {labels.name or "label": labels} if isinstance(labels, xr.DataArray) else labels
    if isinstance(labels, xr.Dataset):
        named = {name: v for name, v in labels.items() if "flag_meanings" in v.attrs}
    values, *arrays = xr.align(values, *named.values(), copy=False)
    sample = even_sample(xr.Dataset({"values": values, **dict(enumerate(arrays))}), limit)
    return sample["values"], {literal(name): sample[i] for i, name in enumerate(named)}


def _dates(ax: Axes) -> None:
    locator = AutoDateLocator()
    ax.xaxis.set(major_locator=locator, major_formatter=ConciseDateFormatter(locator))


def _legend(ax: Axes, **options: Any) -> None:
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize=8, frameon=False, **options)


def class_histograms(values: xr.DataArray, labels: Labellings, ax: Any = None) -> list[Axes]:
    """Draw the distribution of a variable in each class (Figures 8 and 9 of Amaya et al. 2020).

    Parameters
    ----------
    values : xarray.DataArray
        A series, such as ``ace.O7to6``.
    labels : xarray.DataArray, xarray.Dataset or mapping
        One labelling, or several by name, each of which gets a panel.
    ax : sequence of matplotlib.axes.Axes, optional
        Where to draw.
    """
    series, named = _together(values, labels, 200_000)
    x = series.to_numpy()
    low, high = np.nanquantile(x, [0.001, 0.999]) + np.array([0, 1e-9])
    logarithmic = low > 0 and high > 20 * low
    edges = (np.geomspace if logarithmic else np.linspace)(low, high, 51)
    grid = panels(ax, len(named), 3, (3.5, 2.8))
    for panel, (title, classes) in zip(grid, named.items(), strict=True):
        rows = classes_of(classes)
        for row, (value, _, color) in enumerate(rows):
            counts, _ = np.histogram(x[classes.values == value], edges)
            heights = row + 0.92 * counts / max(counts.max(), 1)
            panel.stairs(heights, edges, baseline=row, fill=True, color=color)
        panel.set_yticks(np.arange(len(rows)) + 0.4, [name for _, name, _ in rows], fontsize=8)
        scale = "log" if logarithmic else "linear"
        panel.set(title=title, xlabel=label(str(values.name)), xscale=scale, ylim=(0, len(rows)))
    return grid


def class_series(
    values: xr.DataArray, labels: Labellings, events: pd.DataFrame | None = None, ax: Any = None
) -> list[Axes]:
    """Draw a series coloured by class, over catalog events (Figure 11 of Amaya et al. 2020).

    ICMEs are grey bands and shocks are lines. The parameters are those of `class_histograms`,
    and `events` as `heliocube.read_events` gives.
    """
    series, named = _together(values, labels, SERIES_POINTS)
    time, y = series["time"].to_numpy(), series.to_numpy()
    grid = panels(ax, len(named), 1, (10.4, 1.9), sharex=True)
    for panel, (title, classes) in zip(grid, named.items(), strict=True):
        for value, name, color in [(-1, "unclassified", NO_DATA), *classes_of(classes)]:
            own = classes.values == value
            panel.plot(time[own], y[own], ".", ms=3, mew=0, color=color, label=name)
        if events is not None:
            shown = events[(events["end"] >= time[0]) & (events["start"] <= time[-1])]
            spans, across = icmes(shown), panel.get_xaxis_transform()
            bands = list(zip(spans["start"], spans["end"] - spans["start"], strict=True))
            panel.broken_barh(bands, (0, 1), transform=across, color="0.87", zorder=0)
            shocks = shown["start"][shown["start"] == shown["end"]]
            panel.vlines(shocks, 0, 1, transform=across, color="0.3", lw=0.5, zorder=1)
        panel.set_title(title, loc="left", fontsize=10)
        panel.set_ylabel(label(str(values.name)), fontsize=8)
        panel.set_xlim(time[0], time[-1] + np.timedelta64(1, "s"))
        _legend(panel, markerscale=4, labelspacing=0.2)
    _dates(grid[-1])
    return grid


def class_shares(labels: xr.DataArray, ax: Axes | None = None) -> Axes:
    """Draw each class's share of the time through the mission, with what is unclassified."""
    ax = axes(ax, (10.4, 3))
    sample = even_sample(labels.to_dataset(name="label"))["label"]
    time = sample["time"].to_numpy().view(np.int64)
    edges = np.linspace(time[0], time[-1] + 1, np.clip(len(time) // 200, 1, 120) + 1)
    total, below = np.maximum(np.histogram(time, edges)[0], 1), np.zeros(len(edges) - 1)
    for value, name, color in [*classes_of(labels), (-1, "unclassified", NO_DATA)]:
        above = below + 100 * np.histogram(time[sample.values == value], edges)[0] / total
        stamps = edges.astype(sample["time"].dtype)
        ax.stairs(above, stamps, baseline=below, fill=True, color=color, label=name)
        below = above
    ax.set(ylabel="share of the time (%)", ylim=(0, 100), xlim=(stamps[0], stamps[-1]))
    _dates(ax)
    _legend(ax, reverse=True)
    return ax


def stack(wind: xr.Dataset, values: xr.DataArray, bins: int = 120) -> xr.DataArray:
    """Return `values` by Carrington rotation and source longitude.

    Each cell holds their mean or, if they are classes, the commonest; NaN if it has none.
    """
    sample = even_sample(wind[["proton_speed"]].assign(values=values))
    table = backmap(sample).assign(values=sample["values"]).to_dataframe().dropna()
    table["bin"] = (table["carrington_longitude"] * bins // 360).astype(int)
    keys = ["carrington_rotation", "bin"]
    if "flag_meanings" in values.attrs:
        ranked = table[table["values"] >= 0].value_counts([*keys, "values"]).reset_index()
        cells = ranked.drop_duplicates(keys).set_index(keys)["values"]
    else:
        cells = table.groupby(keys)["values"].mean()
    turns = table["carrington_rotation"]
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

    A source that lasts several rotations stands as a column.

    Parameters
    ----------
    wind : xarray.Dataset
        A wind cube with `proton_speed`.
    values : xarray.DataArray or str
        A series or a labelling to show.
    regions : xarray.Dataset or pandas.DataFrame, optional
        A region table or SRS reports. Each region is marked where it crossed the central meridian.
    ax : matplotlib.axes.Axes, optional
        Where to draw.
    """
    values = wind[values] if isinstance(values, str) else values
    grid = stack(wind, values)
    turns = grid["carrington_rotation"].to_numpy()
    ax = axes(ax, (10.4, np.clip(2.4 + 0.04 * len(turns), 3.4, 7)))
    extent = (0, 360, turns[-1] + 0.5, turns[0] - 0.5)
    options: dict[str, Any] = {"extent": extent, "aspect": "auto", "interpolation": "nearest"}
    if "flag_meanings" in values.attrs:
        _, names, colors = zip(*classes_of(values), strict=True)
        image = ax.imshow(grid, ListedColormap(colors), vmin=-0.5, vmax=len(names) - 0.5, **options)
        ax.figure.colorbar(image, ax=ax, pad=0.01).set_ticks(range(len(names)), labels=names)
    else:
        low, high = np.nanquantile(grid, [0.01, 0.99]) if grid.count() else (0, 1)
        image = ax.imshow(grid, vmin=low, vmax=high, **options)
        ax.figure.colorbar(image, ax=ax, pad=0.01, label=label(str(values.name)))
    if regions is not None:
        _mark_regions(ax, regions)
    ax.set(xlim=extent[:2], ylim=extent[2:], xticks=range(0, 361, 60), ylabel="Carrington rotation")
    ax.set_xlabel("Carrington longitude at the source surface (deg)")
    ax.yaxis.set_major_locator(MaxNLocator(integer=True))
    ax.yaxis.set_major_formatter("CR {x:.0f}")  # Bare, the numbers of these decades pass for years.
    return ax


def _mark_regions(ax: Axes, regions: xr.Dataset | pd.DataFrame) -> None:
    key = "track" if "track" in regions else "noaa"
    names = [key, "time", "longitude", "carrington_longitude", "spot_area"]
    table = pd.DataFrame({name: np.asarray(regions[name]) for name in names})
    table = table.sort_values("longitude", key=np.abs).drop_duplicates(key)
    now = earth_ephemeris(table["time"].to_numpy()).carrington_rotation
    size = 3 + np.sqrt(table["spot_area"].fillna(0).clip(0))
    crossing = np.floor(now - table["longitude"] / 360)
    ax.scatter(table["carrington_longitude"], crossing, size, "w", edgecolors="k", linewidths=0.5)
