"""Figures on the lattice of a self-organizing map."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from heliocube.learn.lattice import Lattice
from heliocube.plot.style import PALETTE, axes, classes_of, colors_of, literal, panels


def _cells(ax: Axes, lattice: Lattice, sizes: Any = 1.0, **options: Any) -> PolyCollection:
    corners = lattice.positions[:, None] + lattice.cell * np.reshape(sizes, (-1, 1, 1))
    cells = PolyCollection(list(corners), **{"edgecolors": "face", "linewidths": 0.3, **options})
    ax.add_collection(cells, autolim=False)
    width, height = lattice.positions.max(axis=0)
    ax.set(xlim=(-0.7, width + 0.7), ylim=(-0.7, height + 0.7), aspect="equal")
    ax.set_axis_off()
    return cells


def _walls(ax: Axes, lattice: Lattice, edges: np.ndarray, **options: Any) -> None:
    """Draw the side that each pair of nodes shares."""
    first, second = lattice.positions[edges.T]
    half = (second - first)[:, ::-1] * [-0.5, 0.5] * np.hypot(*(lattice.cell[0] - lattice.cell[1]))
    middle = (first + second) / 2
    sides = list(np.stack([middle - half, middle + half], axis=1))
    ax.add_collection(LineCollection(sides, capstyle="round", **options), autolim=False)


def _boundaries(ax: Axes, lattice: Lattice, classes: xr.DataArray | None, color: str = "k") -> None:
    if classes is not None:
        differ = np.not_equal(*classes.values[lattice.edges.T])
        _walls(ax, lattice, lattice.edges[differ], colors=color, linewidths=1.4)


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
    ax = axes(ax, (5.6, 4.4))
    colors = PALETTE[0] if classes is None else colors_of(classes)
    _cells(ax, lattice, facecolors=colors, alpha=0.15)
    _cells(ax, lattice, 0.88 * _sizes(hits), facecolors=colors)
    apart = np.linalg.norm(np.subtract(*weights[lattice.edges.T]), axis=1)
    thickness = 0.1 + 3 * (apart - apart.min()) / (np.ptp(apart) or 1)
    _walls(ax, lattice, lattice.edges, colors="k", linewidths=thickness)
    ax.set_title(f"Hits (most: {hits.max():,}) and neighbour distances")
    if classes is not None:
        keys = [Patch(color=color, label=name) for _, name, color in classes_of(classes)]
        ax.legend(handles=keys, fontsize=8, loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def rgb_map(
    lattice: Lattice,
    channels: pd.DataFrame,
    classes: xr.DataArray | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Colour each node by up to three columns of `channels`, as red, green and blue."""
    ax = axes(ax, (5, 4.4))
    colors = np.zeros((lattice.size, 3))
    values = channels.to_numpy() - channels.to_numpy().min(axis=0)
    colors[:, : values.shape[1]] = values / np.maximum(values.max(axis=0), 1e-30)
    _cells(ax, lattice, facecolors=colors)
    _boundaries(ax, lattice, classes, "w")
    ax.set_title("RGB: " + ", ".join(map(literal, channels.columns)))
    return ax


def component_planes(
    lattice: Lattice,
    planes: Mapping[str, np.ndarray],
    classes: xr.DataArray | None = None,
    ax: Any = None,
) -> list[Axes]:
    """Draw one map for each of `planes`, after one of the classes, with the class boundaries."""
    grid = panels(ax, len(planes) + (classes is not None), 4, (2.6, 2.05))
    if classes is not None:
        _cells(grid[0], lattice, facecolors=colors_of(classes))
        grid[0].set_title("class", fontsize=9)
        for value in np.unique(classes):
            own = lattice.positions[classes.values == value]
            x, y = own[np.linalg.norm(own - own.mean(axis=0), axis=1).argmin()]
            box = {"boxstyle": "circle,pad=0.15", "color": "w"}
            grid[0].text(x, y, value, ha="center", va="center", bbox=box)
    for panel, (name, values) in zip(grid[-len(planes) :], planes.items(), strict=True):
        cells = _cells(panel, lattice, array=values)
        # An inset bar is several times quicker to lay out than one that takes its own space.
        bar = panel.inset_axes((1.01, 0.08, 0.05, 0.84))
        panel.figure.colorbar(cells, cax=bar, ticks=MaxNLocator(4)).ax.tick_params(labelsize=8)
        panel.set_title(name, fontsize=9)
    for panel in grid:
        _boundaries(panel, lattice, classes)
    return grid


def subset_hits(
    lattice: Lattice,
    subsets: Mapping[str, np.ndarray],
    shade: tuple[str, np.ndarray],
    classes: xr.DataArray | None = None,
    ax: Any = None,
) -> list[Axes]:
    """Draw the hits of each subset as areas, coloured by the named node values in `shade`."""
    grid = panels(ax, len(subsets), 4, (2.7, 2.45))
    for panel, (name, hits) in zip(grid, subsets.items(), strict=True):
        _cells(panel, lattice, facecolors="#F1F1F1", edgecolors="w")
        cells = _cells(panel, lattice, _sizes(hits), array=shade[1])
        _boundaries(panel, lattice, classes)
        panel.set_title(f"{literal(name)}\n{hits.sum():,} samples", fontsize=9)
    grid[0].figure.colorbar(cells, ax=grid, label=shade[0], shrink=0.8)
    return grid


def convergence(histories: pd.DataFrame | Mapping[str, pd.DataFrame], ax: Any = None) -> list[Axes]:
    """Draw a map's `history`, or several by name, such as for different rates and elasticities."""
    named = {"": histories} if isinstance(histories, pd.DataFrame) else histories
    titles = {
        "displacement": "mean distance from the start",
        "travel": "mean move in one step",
        "quantization_error": "quantization error",
    }
    grid = panels(ax, 3, 3, (3.4, 2.8))
    for panel, (column, title) in zip(grid, titles.items(), strict=True):
        for number, (name, history) in enumerate(named.items()):
            panel.plot(
                history[column], color=PALETTE[2 * number % len(PALETTE)], label=literal(name)
            )
        panel.set(xlabel="training step", ylabel=title)
        panel.ticklabel_format(scilimits=(-3, 4))
    if len(named) > 1:
        grid[1].set_yscale("log")
        grid[0].legend(fontsize=8)
    return grid
