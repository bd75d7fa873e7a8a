"""Figures on the lattice of a self-organizing map."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import LogNorm
from matplotlib.patches import Patch
from matplotlib.ticker import EngFormatter, MaxNLocator

from heliocube.learn.lattice import Lattice
from heliocube.plot import layout, style
from heliocube.plot.layout import BARE, Margins, Panels

_WITH_BAR = Margins(0.05, 0.65, 0.05, 0.35)
_HISTORY_LABELS = {
    "displacement": "mean distance from the start",
    "travel": "mean move in one step",
    "quantization_error": "quantization error",
}


class Plane(NamedTuple):
    """One feature's value at each node, with its label, and whether its scale is logarithmic."""

    label: str
    values: np.ndarray
    log: bool = False


def _cells(ax: Axes, lattice: Lattice, sizes: float | np.ndarray = 1.0) -> PolyCollection:
    corners = lattice.positions[:, None] + lattice.cell * np.reshape(sizes, (-1, 1, 1))
    cells = PolyCollection(list(corners), edgecolors="face", linewidths=0.3)
    ax.add_collection(cells, autolim=False)
    width, height = lattice.positions.max(axis=0)
    ax.set(xlim=(-0.7, width + 0.7), ylim=(-0.7, height + 0.7), aspect="equal")
    ax.set_axis_off()
    return cells


def _shade(cells: PolyCollection, plane: Plane) -> None:
    cells.set_array(plane.values)
    if plane.log:
        cells.set_norm(LogNorm())


def _color_bar(ax: Axes, cells: PolyCollection, plane: Plane, label: str = "") -> None:
    bar = ax.figure.colorbar(cells, layout.bar_beside(ax), ticks=MaxNLocator(4), label=label)
    bar.ax.tick_params(labelsize=8)
    if plane.log:
        style.log_ticks(bar.ax.yaxis, plane.values.min(), plane.values.max())


def _walls(
    ax: Axes, lattice: Lattice, edges: np.ndarray, widths: float | np.ndarray, color: str = "k"
) -> None:
    """Draw the side that each pair of nodes shares."""
    first, second = lattice.positions[edges.T]
    side = np.hypot(*(lattice.cell[0] - lattice.cell[1]))
    half = (second - first)[:, ::-1] * [-0.5, 0.5] * side
    middle = (first + second) / 2
    sides = list(np.stack([middle - half, middle + half], axis=1))
    walls = LineCollection(sides, capstyle="round", colors=color, linewidths=widths)
    ax.add_collection(walls, autolim=False)


def _boundaries(ax: Axes, lattice: Lattice, classes: xr.DataArray | None, color: str = "k") -> None:
    if classes is not None:
        differ = np.not_equal(*classes.values[lattice.edges.T])
        _walls(ax, lattice, lattice.edges[differ], 1.4, color)


def _sizes(hits: np.ndarray) -> np.ndarray:
    return np.asarray(np.sqrt(hits / max(hits.max(), 1)))


def hit_map(
    lattice: Lattice,
    hits: np.ndarray,
    weights: np.ndarray,
    classes: xr.DataArray | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw each node with an area for its hits, and walls as thick as neighbours are far apart.

    Parameters
    ----------
    lattice : Lattice
        The geometry of the nodes.
    hits : numpy.ndarray
        The rows that each node wins.
    weights : numpy.ndarray
        The (node, feature) code words, in the space where the map was trained.
    classes : xarray.DataArray, optional
        The class of each node, for its colour.
    ax : matplotlib.axes.Axes, optional
        Where to draw.
    """
    swatches = [] if classes is None else style.classes_of(classes)
    right = layout.room_for(swatch.name for swatch in swatches)
    ax = layout.axes(ax, (4.6 + right, 4.4), BARE._replace(right=right))
    colors = [style.PALETTE[0]] if classes is None else style.colors_of(classes)
    _cells(ax, lattice).set(facecolor=colors, alpha=0.15)
    _cells(ax, lattice, 0.88 * _sizes(hits)).set(facecolor=colors)
    apart = np.linalg.norm(np.subtract(*weights[lattice.edges.T]), axis=1)
    _walls(ax, lattice, lattice.edges, 0.1 + 3 * (apart - apart.min()) / (np.ptp(apart) or 1))
    ax.set_title(f"Hits (most: {hits.max():,}) and neighbour distances", fontsize=10, y=1)
    if swatches:
        layout.legend_beside(ax, [Patch(color=each.color, label=each.name) for each in swatches])
    return ax


def rgb_map(
    lattice: Lattice,
    channels: pd.DataFrame,
    classes: xr.DataArray | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Colour each node by up to three columns of `channels`, as red, green and blue."""
    ax = layout.axes(ax, (5, 4.4), BARE)
    colors = np.zeros((lattice.size, 3))
    values = channels.to_numpy() - channels.to_numpy().min(axis=0)
    colors[:, : values.shape[1]] = values / np.maximum(values.max(axis=0), 1e-30)
    _cells(ax, lattice).set(facecolor=colors)
    _boundaries(ax, lattice, classes, "w")
    names = ", ".join(style.title(str(name)) for name in channels.columns)
    ax.set_title(f"RGB: {names}", fontsize=10, y=1)
    return ax


def component_planes(
    lattice: Lattice,
    planes: Sequence[Plane],
    classes: xr.DataArray | None = None,
    ax: Panels | None = None,
) -> list[Axes]:
    """Draw one map for each of `planes`, after one of the classes, with the class boundaries."""
    count = len(planes) if classes is None else len(planes) + 1
    grid = layout.panels(ax, count, 4, (2.6, 2.1), _WITH_BAR)
    if classes is not None:
        _number_classes(grid[0], lattice, classes)
    for panel, plane in zip(grid[-len(planes) :], planes, strict=True):
        cells = _cells(panel, lattice)
        _shade(cells, plane)
        _color_bar(panel, cells, plane)
        panel.set_title(plane.label, fontsize=9, y=1)
    for panel in grid:
        _boundaries(panel, lattice, classes)
    return grid


def _number_classes(ax: Axes, lattice: Lattice, classes: xr.DataArray) -> None:
    _cells(ax, lattice).set(facecolor=style.colors_of(classes))
    ax.set_title("class", fontsize=9, y=1)
    for value in np.unique(classes):
        own = lattice.positions[classes.values == value]
        x, y = own[np.linalg.norm(own - own.mean(axis=0), axis=1).argmin()]
        box = {"boxstyle": "circle,pad=0.15", "color": "w"}
        ax.text(x, y, value, ha="center", va="center", bbox=box)


def subset_hits(
    lattice: Lattice,
    subsets: Mapping[str, np.ndarray],
    shade: Plane,
    classes: xr.DataArray | None = None,
    ax: Panels | None = None,
) -> list[Axes]:
    """Draw the hits of each subset as areas, coloured by the nodes' values of `shade`."""
    grid = layout.panels(ax, len(subsets), 4, (2.38, 2.5), BARE._replace(top=0.5), spare=0.88)
    for panel, (name, hits) in zip(grid, subsets.items(), strict=True):
        _cells(panel, lattice).set(facecolor="#F1F1F1", edgecolor="w")
        cells = _cells(panel, lattice, _sizes(hits))
        _shade(cells, shade)
        _boundaries(panel, lattice, classes)
        panel.set_title(f"{style.literal(name)}\n{hits.sum():,} samples", fontsize=9, y=1)
    _color_bar(grid[:4][-1], cells, shade, shade.label)
    return grid


def _without_remainders(history: pd.DataFrame) -> pd.DataFrame:
    """Drop each record of a few steps left over at the end of a fit, whose means are noise."""
    steps = np.diff(history.index.to_numpy(), prepend=0)
    before = np.concatenate([steps[:1], steps[:-1]])
    return history[steps >= before / 2]


def convergence(
    histories: pd.DataFrame | Mapping[str, pd.DataFrame], ax: Panels | None = None
) -> list[Axes]:
    """Draw a map's `history`, or several by name, such as for different rates and elasticities."""
    named = {"": histories} if isinstance(histories, pd.DataFrame) else histories
    grid = layout.panels(ax, 3, 3, (3.45, 2.8), Margins(left=0.85, top=0.25))
    for panel, (column, title) in zip(grid, _HISTORY_LABELS.items(), strict=True):
        for number, (name, history) in enumerate(named.items()):
            color = style.PALETTE[2 * number % len(style.PALETTE)]
            curve = _without_remainders(history)[column]
            panel.plot(curve, color=color, label=style.literal(str(name)))
        panel.set(xlabel="training step", ylabel=title)
        panel.ticklabel_format(axis="y", scilimits=(-2, 4))
        panel.xaxis.set(major_locator=MaxNLocator(4), major_formatter=EngFormatter(sep=""))
    if len(named) > 1:
        grid[1].set_yscale("log")
        grid[0].legend(fontsize=8)
    return grid
