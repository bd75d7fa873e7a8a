"""The stack plot of one event in the wind."""

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from heliocube import wind as science
from heliocube.aliases import Duration
from heliocube.errors import InputError
from heliocube.io.times import duration
from heliocube.plot import layout, style
from heliocube.plot.layout import Margins, Panels
from heliocube.plot.wind import SERIES_POINTS
from heliocube.variables import labels, wind_measured
from heliocube.wind.compare import even_sample

_PLASMA = ("proton_speed", "proton_density", "proton_temp")
_COMPOSITION = ("O7to6", "C6to5", "FetoO", "He4toprotons")
_LOGARITHMIC = ("proton_density", "proton_temp", *_COMPOSITION)
_LINE_COLORS = ("black", "#0072B2", "#009E73", "#D55E00")
_INSTANTS = {"disturbance": "--", "interface": ":"}
_KINDS = {"icme": "ICME", "stream": "Stream", "shock": "Shock", "flare": "Flare"}


def event(
    wind: xr.Dataset,
    event: pd.Series,
    types: xr.DataArray | None = None,
    margin: Duration = "1D",
    ax: Panels | None = None,
) -> list[Axes]:
    """Stack the speed, density, temperature, field, composition and types around one event.

    A quantity that was not measured then gets no panel.

    Parameters
    ----------
    wind : xarray.Dataset
        A wind cube. Only the part around the event is read.
    event : pandas.Series
        A row of ``wind.events()`` or of `heliocube.read_events`. From its ``start`` to its ``end``
        is shaded; its ``disturbance`` is dashed, and its ``interface`` dotted.
    types : xarray.DataArray, optional
        Any labelling, for the lowest panel. By default, the types of ``wind.classify()``.
    margin : str or timedelta
        How much to show before and after.
    ax : sequence of matplotlib.axes.Axes, optional
        Where to draw: up to six.

    Examples
    --------
    >>> import heliocube as hc
    >>> ace = hc.simulate.wind(days=60)
    >>> panels = hc.plot.event(ace, hc.simulate.wind_events(days=60).iloc[0])
    >>> panels[0].get_ylabel()
    'speed (km/s)'
    """
    if not isinstance(event, pd.Series) or not {"start", "end"} <= set(event.index):
        raise InputError("event must be one row with `start` and `end`, such as events.iloc[0]")
    times = {n: event[n] for n in ("start", "end", *_INSTANTS) if pd.notna(event.get(n))}
    extra = pd.Timedelta(duration(margin, "margin"))
    window = slice(min(times.values()) - extra, max(times.values()) + extra)
    around = even_sample(wind.sel(time=window), SERIES_POINTS)
    groups = _measured(around)
    if not groups:
        raise InputError(f"the wind has no data around the event of {event['start']}")
    types = science.classify(wind)["wind_type"] if types is None else types

    heights = [1.15] * len(groups) + [0.25]
    grid = layout.stacked(ax, heights, 10.4, Margins(0.9, 1.3, 0.85))
    if len(grid) < len(heights):
        raise InputError(f"this event needs {len(heights)} axes, not {len(grid)}")
    for panel, (title, names) in zip(grid, groups.items(), strict=False):
        _draw(panel, around, names)
        panel.set_ylabel(title, fontsize=9)
        panel.axvspan(times["start"], times["end"], color="0.9", zorder=0)
        for name in _INSTANTS.keys() & times.keys():
            panel.axvline(times[name], color="0.3", lw=0.9, ls=_INSTANTS[name])
    _strip(grid[-1], types.sel(time=around["time"], method="nearest").compute())
    grid[-1].set_xlim(window.start, window.stop)
    style.date_axis(grid[-1])
    kind = _KINDS.get(event.get("kind"), "Event")
    grid[0].set_title(f"{kind} of {event['start']:%Y-%m-%d %H:%M} UTC", fontsize=10, y=1)
    return grid


def _measured(wind: xr.Dataset) -> dict[str, list[str]]:
    """Return the variables of each panel, by its label."""

    def valid(names: tuple[str, ...]) -> list[str]:
        return [name for name in names if name in wind and wind[name].count()]

    # GSM comes first, as its Z is the one that drives storms.
    vectors = (valid(wind_measured.B_VECTORS[frame]) for frame in ("GSM", "GSE", "RTN"))
    groups = {style.label(name).removeprefix("proton "): valid((name,)) for name in _PLASMA}
    groups["field (nT)"] = valid(("Bmag",)) + next(filter(None, vectors), [])
    groups["composition"] = valid(_COMPOSITION)
    return {title: names for title, names in groups.items() if names}


def _draw(ax: Axes, wind: xr.Dataset, names: list[str]) -> None:
    time = wind["time"].to_numpy()
    for name, color in zip(names, _LINE_COLORS, strict=False):
        legend = labels.short_name(name).removeprefix("magnetic ")
        ax.plot(time, wind[name].to_numpy(), ".-", color=color, lw=0.9, ms=1.5, label=legend)
    values = wind[names].to_dataarray().to_numpy()
    if names[0] in _LOGARITHMIC and np.nanmin(values) > 0:
        ax.set_yscale("log")
        style.log_ticks(ax.yaxis, *ax.get_ylim())
    if len(names) > 1 or names[0] in _COMPOSITION:
        layout.legend_beside(ax)
    ax.tick_params(labelsize=9)


def _strip(ax: Axes, types: xr.DataArray) -> None:
    """Draw a labelling as a band of colours, with the legend of those that occur."""
    time, values = types["time"].to_numpy(), types.to_numpy()
    step = np.median(np.diff(time)) if len(time) > 1 else np.timedelta64(1, "h")
    edges = np.append(time, time[-1] + step)
    keys = []
    for value, name, color in [*style.classes_of(types), style.UNCLASSIFIED]:
        if (values == value).any():
            ax.stairs(values == value, edges, fill=True, color=color, lw=0)
            keys.append(Patch(color=color, label=name))
    ax.set(ylim=(0, 1), yticks=[])
    ax.set_ylabel(
        style.title(str(types.name or "type")), fontsize=9, rotation=0, ha="right", va="center"
    )
    ax.legend(
        handles=keys,
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        borderaxespad=4,
        ncols=7,
        fontsize=8,
        frameon=False,
    )
