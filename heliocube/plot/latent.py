"""Figures of samples in the feature space or a latent one."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import LinearSegmentedColormap
from scipy.ndimage import gaussian_filter, gaussian_filter1d

from heliocube.learn.lattice import Lattice
from heliocube.learn.rows import even_ranks
from heliocube.plot.layout import Margins, Panels, axes, panels
from heliocube.plot.style import PALETTE, classes_of, colors_of, title

POINTS = 20_000
type Pair = tuple[int, int]
_FINEST = 1e-6  # keeps the range of a constant from being empty
_MARGINS = Margins(left=0.9, right=0.1)  # A latent unit that hardly varies has long tick labels.


def _plane(
    points: xr.DataArray, components: Pair, labels: xr.DataArray | None = None
) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """Return two columns of an even sample of `points`, their labels, and the axis titles."""
    samples, along = points.dims
    chosen = {samples: even_ranks(points.sizes[samples], 5 * POINTS)}
    pair = points.isel({along: list(components)}).isel(chosen)
    values = np.zeros(len(pair), int) if labels is None else labels.isel(chosen).to_numpy()
    xy = pair.to_numpy()
    keep = np.isfinite(xy).all(axis=1) & (values >= 0)
    titles = [title(v) if isinstance(v, str) else f"component {v}" for v in pair[along].values]
    return xy[keep], values[keep], titles


def _density(xy: np.ndarray, extent: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    counts, x, y = np.histogram2d(xy[:, 0], xy[:, 1], bins=60, range=extent.T)
    smooth = gaussian_filter(counts.T, 1.2)
    return (x[1:] + x[:-1]) / 2, (y[1:] + y[:-1]) / 2, smooth / (smooth.max() or 1)


def _extent(xy: np.ndarray) -> np.ndarray:
    low, high = np.quantile(xy, [0.0005, 0.9995], axis=0)
    margin = 0.05 * (high - low) + _FINEST
    return np.array([low - margin, high + margin])


def _frame(ax: Axes, xy: np.ndarray, titles: list[str]) -> None:
    extent = _extent(xy)
    ax.contour(*_density(xy, extent), [0.05, 0.25, 0.6], colors="k", linewidths=0.6)
    ax.set(xlabel=titles[0], ylabel=titles[1], xlim=extent[:, 0], ylim=extent[:, 1])


def projection(
    points: xr.DataArray, labels: xr.DataArray, components: Pair = (0, 1), ax: Axes | None = None
) -> Axes:
    """Scatter an even sample on two components, coloured by class, under density contours.

    Parameters
    ----------
    points : xarray.DataArray
        (sample, component) scores, or features.
    labels : xarray.DataArray
        The class of each sample.
    components : (int, int)
        Which two to show, by position.
    ax : matplotlib.axes.Axes, optional
        Where to draw.
    """
    ax = axes(ax, (5, 4.4), _MARGINS)
    xy, values, titles = _plane(points, components, labels)
    few = np.random.default_rng(0).permutation(len(xy))[:POINTS]
    for value, name, color in classes_of(labels):
        ax.plot(*xy[few][values[few] == value].T, ".", ms=2, mew=0, color=color, label=name)
    _frame(ax, xy, titles)
    ax.legend(loc="upper right", fontsize=7, markerscale=6, handletextpad=0)
    return ax


def class_densities(
    points: xr.DataArray, labels: xr.DataArray, components: Pair = (0, 1), ax: Panels | None = None
) -> list[Axes]:
    """Draw each class's density on two components, under the contours of all the samples.

    The parameters are those of `projection`.
    """
    xy, values, titles = _plane(points, components, labels)
    classes = classes_of(labels)
    grid = panels(ax, len(classes), 4, (2.6, 2.6), _MARGINS)
    for panel, (value, name, color) in zip(grid, classes, strict=True):
        shades = LinearSegmentedColormap.from_list(name, ["w", color])
        panel.pcolormesh(*_density(xy[values == value], _extent(xy)), cmap=shades, vmin=0, vmax=1)
        _frame(panel, xy, titles)
        panel.set_title(name, fontsize=9)
    return grid


def codebook(
    points: xr.DataArray,
    weights: np.ndarray,
    lattice: Lattice,
    classes: xr.DataArray | None = None,
    components: Pair = (0, 1),
    ax: Axes | None = None,
) -> Axes:
    """Draw a map's code words, joined to their neighbours, over the density of the samples."""
    ax = axes(ax, (5, 4.4), _MARGINS)
    xy, _, titles = _plane(points, components)
    ax.pcolormesh(*_density(xy, _extent(xy)), cmap="Greys", vmax=1.6)
    nodes = weights[:, list(components)]
    ax.add_collection(LineCollection(list(nodes[lattice.edges]), colors="0.4", linewidths=0.4))
    colors = PALETTE[0] if classes is None else colors_of(classes)
    ax.scatter(nodes[:, 0], nodes[:, 1], s=22, c=colors, edgecolors="k", linewidths=0.3, zorder=3)
    ax.set(xlabel=titles[0], ylabel=titles[1])
    return ax


def _violins(ax: Axes, columns: xr.DataArray, heading: str) -> None:
    outlines = []
    for place, values in enumerate(columns.to_numpy().T):
        counts, edges = np.histogram(values, 100)
        width = gaussian_filter1d(counts.astype(float), 2)
        width *= 0.42 / width.max()
        across = np.concatenate([place - width, place + width[::-1]])
        outlines.append(np.column_stack([across, np.concatenate([edges[1:], edges[:0:-1]])]))
    ax.add_collection(PolyCollection(outlines, color=PALETTE[1], linewidths=0.5))
    places = np.arange(len(outlines))
    low, median, high = np.quantile(columns, [0.25, 0.5, 0.75], axis=0)
    ax.vlines(places, low, high, colors="k", linewidths=1)
    ax.plot(places, median, "k_", ms=6)
    names = [title(str(name)) for name in columns[columns.dims[1]].values]
    ax.set_xticks(places, names, rotation=90 if max(map(len, names)) > 2 else 0, fontsize=8)
    ax.set_title(heading, fontsize=10)


def _errors(ax: Axes, scaled: np.ndarray, rebuilt: np.ndarray) -> None:
    # A relative error means nothing for features centred on zero.
    relative = scaled.mean() > 0.5 * np.abs(scaled).mean()
    if relative:
        error = rebuilt[scaled != 0] / scaled[scaled != 0] - 1
    else:
        error = (rebuilt - scaled).ravel()
    # Quantiles, because values near zero give the relative error unbounded tails.
    low, centre, high = np.quantile(error, [0.1587, 0.5, 0.8413])
    sigma = max((high - low) / 2, _FINEST)
    x = centre + sigma * np.linspace(-5, 5, 81)
    density = np.histogram(error, x)[0] / len(error) / (x[1] - x[0])
    ax.stairs(density, x, fill=True, color=PALETTE[1])
    normal = np.exp(-0.5 * ((x - centre) / sigma) ** 2) / (sigma * np.sqrt(2 * np.pi))
    ax.plot(x, normal, "k", lw=1, label=f"normal, sd {sigma:.2g}")
    ax.set(xlabel="relative error" if relative else "scaled error", ylabel="density")
    ax.set_ylim(0, 1.2 * max(density.max(), normal.max()))
    ax.set_title("Reconstruction", fontsize=10)
    ax.legend(loc="upper right", fontsize=8, frameon=False)


def violins(sample: xr.Dataset, ax: Panels | None = None) -> list[Axes]:
    """Draw the features, the scores and the error of the round trip, from `Embedding.sample`."""
    grid = panels(ax, 3, 3, (3.45, 4.35), Margins(0.75, 0.1, 1.7))
    _violins(grid[0], sample.scaled, "Scaled features")
    _violins(grid[1], sample.scores, "Latent components")
    _errors(grid[2], sample.scaled.to_numpy(), sample.rebuilt.to_numpy())
    return grid
