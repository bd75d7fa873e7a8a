"""Figures of the solar wind and its classes. Each draws from an even sample of a long series."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes

from heliocube.plot import layout, style
from heliocube.plot.layout import Margins, Panels
from heliocube.wind.compare import SAMPLE_LIMIT, even_sample, icmes

type Labellings = xr.DataArray | xr.Dataset | Mapping[str, xr.DataArray]
SERIES_POINTS = 20_000
_SAMPLES_A_BAR = 200
_MOST_BARS = 120


def _by_name(labels: Labellings) -> dict[str, xr.DataArray]:
    if isinstance(labels, xr.DataArray):
        return {str(labels.name or "label"): labels}
    if isinstance(labels, xr.Dataset):
        return {str(name): each for name, each in labels.items() if "flag_meanings" in each.attrs}
    return {str(name): each for name, each in labels.items()}


def _together(
    values: xr.DataArray, labels: Labellings, limit: int
) -> tuple[xr.DataArray, dict[str, xr.DataArray]]:
    """Return an even sample of `values`, and each labelling at those times, by its title."""
    named = _by_name(labels)
    values, *arrays = xr.align(values, *named.values(), copy=False)
    numbered = {f"labels {place}": array for place, array in enumerate(arrays)}
    sample = even_sample(xr.Dataset({"values": values, **numbered}), limit)
    titles = map(style.title, named)
    return sample["values"], {t: sample[key] for t, key in zip(titles, numbered, strict=True)}


def room_for_classes(*labellings: xr.DataArray) -> float:
    """Return the margin that the names of these labellings' classes need."""
    swatches = [swatch for labels in labellings for swatch in style.classes_of(labels)]
    return layout.room_for(swatch.name for swatch in [*swatches, style.UNCLASSIFIED])


def class_histograms(
    values: xr.DataArray, labels: Labellings, ax: Panels | None = None
) -> list[Axes]:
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
    series, named = _together(values, labels, SAMPLE_LIMIT)
    x = series.to_numpy()
    low, high = np.nanquantile(x, [0.001, 0.999]) + np.array([0, 1e-9])
    logarithmic = low > 0 and high > 20 * low
    edges = np.geomspace(low, high, 51) if logarithmic else np.linspace(low, high, 51)
    margins = Margins(left=room_for_classes(*named.values()) - 0.4)
    grid = layout.panels(ax, len(named), 3, (margins.left + 2.4, 2.8), margins)
    for panel, (title, classes) in zip(grid, named.items(), strict=True):
        rows = style.classes_of(classes)
        for row, swatch in enumerate(rows):
            counts, _ = np.histogram(x[classes.values == swatch.value], edges)
            heights = row + 0.92 * counts / counts.max(initial=1)
            panel.stairs(heights, edges, baseline=row, fill=True, color=swatch.color)
        panel.set_yticks(np.arange(len(rows)) + 0.4, [swatch.name for swatch in rows], fontsize=8)
        panel.set_title(title, fontsize=10)
        panel.set(xlabel=style.label(str(values.name)), ylim=(0, len(rows)))
        if logarithmic:
            panel.set_xscale("log")
            style.log_ticks(panel.xaxis, low, high)
        panel.tick_params("x", labelsize=8)
    return grid


def class_series(
    values: xr.DataArray,
    labels: Labellings,
    events: pd.DataFrame | None = None,
    ax: Panels | None = None,
) -> list[Axes]:
    """Draw a series coloured by class, over catalog events (Figure 11 of Amaya et al. 2020).

    ICMEs are grey bands and shocks are lines. The parameters are those of `class_histograms`,
    and `events` as `heliocube.read_events` gives.
    """
    series, named = _together(values, labels, SERIES_POINTS)
    time, y = series["time"].to_numpy(), series.to_numpy()
    margins = Margins(right=room_for_classes(*named.values()), bottom=0.45, top=0.3)
    grid = layout.stacked(ax, [1.4] * len(named), 10.4, margins, gap=0.35)
    for panel, (title, classes) in zip(grid, named.items(), strict=True):
        for value, name, color in [style.UNCLASSIFIED, *style.classes_of(classes)]:
            own = classes.values == value
            panel.plot(time[own], y[own], ".", ms=3, mew=0, color=color, label=name)
        if events is not None:
            _mark_events(panel, events[(events["end"] >= time[0]) & (events["start"] <= time[-1])])
        panel.set_title(title, loc="left", fontsize=10, y=1)
        panel.set_ylabel(style.label(str(values.name)), fontsize=8)
        panel.set_xlim(time[0], time[-1] + np.timedelta64(1, "s"))
        layout.legend_beside(panel, scale=4)
    style.date_axis(grid[-1])
    return grid


def _mark_events(ax: Axes, events: pd.DataFrame) -> None:
    spans, across = icmes(events), ax.get_xaxis_transform()
    bands = list(zip(spans["start"], spans["end"] - spans["start"], strict=True))
    ax.broken_barh(bands, (0, 1), transform=across, color="0.87", zorder=0)
    shocks = events["start"][events["start"] == events["end"]]
    ax.vlines(shocks, 0, 1, transform=across, color="0.3", lw=0.5, zorder=1)


def class_shares(labels: xr.DataArray, ax: Axes | None = None) -> Axes:
    """Draw each class's share of the time through the mission, with what is unclassified.

    Parameters
    ----------
    labels : xarray.DataArray
        Any labelling along ``time``, such as ``wind_type``.
    ax : matplotlib.axes.Axes, optional
        Where to draw.
    """
    sample = even_sample(labels.to_dataset(name="label"))["label"]
    ax = layout.axes(ax, (10.4, 2.8), Margins(right=room_for_classes(sample), bottom=0.45, top=0.2))
    time = sample["time"].to_numpy().astype("M8[ns]").view(np.int64)
    bars = np.clip(len(time) // _SAMPLES_A_BAR, 1, _MOST_BARS)
    edges = np.linspace(time[0] - 1e9, time[-1] + 1e9, bars + 1)  # a second to spare
    stamps = edges.astype("M8[ns]")
    total, below = np.maximum(np.histogram(time, edges)[0], 1), np.zeros(bars)
    for value, name, color in [*style.classes_of(sample), style.UNCLASSIFIED]:
        above = below + 100 * np.histogram(time[sample.values == value], edges)[0] / total
        ax.stairs(above, stamps, baseline=below, fill=True, color=color, label=name)
        below = above
    ax.set(ylabel="share of the time (%)", ylim=(0, 100), xlim=(stamps[0], stamps[-1]))
    style.date_axis(ax)
    layout.legend_beside(ax, ax.patches[::-1])
    return ax
