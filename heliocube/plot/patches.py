"""Figures of patches and region clusters. Their numbers are those of Moon et al. (2016)."""

from collections.abc import Iterator
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from heliocube.errors import InputError
from heliocube.learn.rows import even_ranks
from heliocube.patches.cutting import Source, north_up
from heliocube.patches.dictionaries import pixels_of
from heliocube.patches.distances import Elements, coefficients_of, square
from heliocube.patches.groups import classes_of, count_patches, sample_groups
from heliocube.plot.style import axes, class_color, literal, panels
from heliocube.sun.region_table import map_regions
from heliocube.sun.scene import Scene

FIELD_LIMIT = 1500  # gauss, at the ends of the gallery's scale
_PIXELS = 300  # the most along a side of a gallery's picture


def cluster_color(number: int) -> str:
    """Return a cluster's colour. The first few are taken from far apart in the palette."""
    order = (0, 5, 2, 6, 4, 1, 3)
    return class_color(order[number] if 0 <= number < len(order) else number)


def _clusters(labels: xr.DataArray) -> Iterator[tuple[np.ndarray, dict[str, Any]]]:
    for number in np.unique(classes_of(labels)):
        yield (
            labels.values == number,
            {"color": cluster_color(number), "label": f"cluster {number}"},
        )


def patch_counts(patches: xr.Dataset, by: Any = None, ax: Axes | None = None) -> Axes:
    """Draw the histogram of patches per region, stacked by a class if given (Figure 2)."""
    ax = axes(ax)
    counts = count_patches(pixels_of(patches))
    groups = dict(iter(counts.groupby(classes_of(by)))) if by is not None else {"all": counts}
    colors = [cluster_color(i) for i in range(len(groups))]
    ax.hist(list(groups.values()), 30, stacked=True, color=colors, label=list(map(literal, groups)))
    ax.set(xlabel="patches in a region", ylabel="regions")
    ax.legend()
    return ax


def dictionary(elements: xr.DataArray, ax: Any = None) -> list[Axes]:
    """Draw a dictionary, with each element's continuum above its field (Figures 4 and 5)."""
    rank, side = len(elements), round((elements.shape[1] / 2) ** 0.5)
    images = elements.to_numpy().reshape(rank, 2, side, side).swapaxes(0, 1).reshape(-1, side, side)
    grid = panels(ax, 2 * rank, rank, (max(1.25, 4 / rank), 1.35))
    limit = np.abs(images).max()
    for panel, image in zip(grid, images, strict=True):
        drawn = panel.imshow(image, cmap="RdBu_r", vmin=-limit, vmax=limit, origin="lower")
        panel.set(xticks=[], yticks=[])
    for panel, number in zip(grid, elements["element"].values, strict=False):
        panel.set_title(str(number))
    grid[0].set_ylabel("continuum")
    grid[rank].set_ylabel("field")
    grid[0].figure.colorbar(drawn, ax=grid, label="normalised value", aspect=15, pad=0.02)
    return grid


def distance_matrix(distances: xr.DataArray, labels: xr.DataArray, ax: Axes | None = None) -> Axes:
    """Draw the distances between regions, ordered by cluster."""
    ax, distances = axes(ax, (5.5, 4.5)), square(distances)
    numbers = labels.to_series().reindex(distances[distances.dims[0]].values).to_numpy()
    order = numbers.argsort(kind="stable")
    drawn = ax.imshow(distances.values[np.ix_(order, order)], vmin=0, cmap="cividis")
    for edge in np.flatnonzero(np.diff(numbers[order])) + 0.5:
        ax.axhline(edge, color="white", linewidth=1)
        ax.axvline(edge, color="white", linewidth=1)
    names, first, sizes = np.unique(numbers[order], return_index=True, return_counts=True)
    ax.set_xticks(first + (sizes - 1) / 2, names)
    ax.set_yticks(first + (sizes - 1) / 2, names)
    ax.set(xlabel="regions, by cluster", ylabel="regions, by cluster")
    ax.figure.colorbar(drawn, ax=ax, label="Hellinger distance")
    return ax


def embedding(result: xr.Dataset, by: Any = None, ax: Any = None) -> list[Axes]:
    """Draw the similarity embedding, coloured by cluster and marked by a class (Figure 6)."""
    grid = panels(ax, 2, 2, (5, 4))
    points, labels = result["embedding"].to_numpy(), result["label"]
    known = pd.Series(dtype=str) if by is None else classes_of(by).astype(str)
    names = known.reindex(labels.to_series().index, fill_value="no class").to_numpy()
    markers = dict(zip(sorted(set(names)), cycle("os^*DvP"), strict=False))
    for column, panel in enumerate(grid, 1):
        for member, style in _clusters(labels):
            for name, marker in markers.items():
                x, y = points[member & (names == name)][:, [0, column]].T
                panel.scatter(x, y, 28, style["color"], marker=marker, alpha=0.75, linewidths=0)
        panel.set(xlabel="$c_1$", ylabel=f"$c_{column + 1}$")
    keys: list[dict[str, Any]] = [style | {"linewidth": 6} for _, style in _clusters(labels)]
    if by is not None:
        plain = {"color": "0.3", "linestyle": ""}
        keys += [plain | {"marker": m, "label": literal(name)} for name, m in markers.items()]
    handles = [Line2D([], [], **key) for key in keys]
    grid[-1].legend(handles=handles, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return grid


def mean_similarity(result: xr.Dataset, ax: Axes | None = None) -> Axes:
    """Draw each region's mean similarity to all, against its first coordinate (Figure 7)."""
    ax = axes(ax)
    first, mean = result["embedding"].values[:, 0], result["similarity"].values.mean(axis=1)
    for member, style in _clusters(result["label"]):
        ax.scatter(first[member], mean[member], 16, **style)
    ax.set(xlabel="$c_1$", ylabel="mean similarity")
    ax.legend()
    return ax


def classes_by_cluster(labels: xr.DataArray, by: Any, ax: Axes | None = None) -> Axes:
    """Count the regions of each class in each cluster (Figure 8)."""
    counts = pd.crosstab(classes_of(by).rename("class"), classes_of(labels).rename("cluster"))
    if counts.empty:
        raise InputError("none of the clustered regions has a class")
    ax, width = axes(ax, (6.5, 3.5)), 0.8 / counts.shape[1]
    for place, number in enumerate(counts.columns):
        x = np.arange(len(counts)) - 0.4 + (place + 0.5) * width
        ax.bar(
            x, counts[number], width, color=cluster_color(int(number)), label=f"cluster {number}"
        )
    ax.set_xticks(range(len(counts)), [literal(name) for name in counts.index])
    ax.set_ylabel("regions")
    ax.yaxis.set_major_locator(MaxNLocator(integer=True))
    ax.legend()
    return ax


def coefficient_histograms(
    scores: xr.Dataset, labels: xr.DataArray, elements: Elements = None, ax: Any = None
) -> list[Axes]:
    """Draw each cluster's distribution of coefficients, from up to 50,000 patches (Figure 9)."""
    values = coefficients_of(scores, elements)
    samples = sample_groups(values, count_patches(values, labels), 50_000, labels)
    if not samples:
        raise InputError("none of these patches is from a clustered region")
    grid = panels(ax, values.shape[1], 3, (3.4, 2.6))
    for index, (panel, element) in enumerate(zip(grid, values["element"].values, strict=True)):
        columns = {int(number): sample[:, index] for number, sample in samples.items()}
        span = np.quantile(np.concatenate(list(columns.values())), [0.001, 0.999])
        for number, column in columns.items():
            counts, edges = np.histogram(column, min(60, int(len(column) ** 0.5)), tuple(span))
            density = counts / len(column) / np.diff(edges)
            panel.stairs(
                density, edges, color=cluster_color(number), label=f"cluster {number}", lw=1.5
            )
        panel.set(xlabel=f"coefficient of element {element}", ylabel="density")
    grid[0].legend(fontsize="small")
    return grid


def sweep(ari: xr.DataArray, ax: Axes | None = None) -> Axes:
    """Draw agreement with Mount Wilson against the neutral line's weight (Figures 10 and 11)."""
    ax = axes(ax)
    for place, count in enumerate(ari["n_clusters"].values):
        style: dict[str, Any] = {"marker": "os^"[place % 3], "color": cluster_color(place)}
        ax.plot(ari["weight"], ari.sel(n_clusters=count), label=f"{count} clusters", **style)
    ax.axhline(0, color="0.7", linewidth=0.8)
    ax.set(xlabel="weight of the neutral line", ylabel="adjusted Rand index")
    ax.legend()
    return ax


def _pictures(scene: Scene, keys: np.ndarray) -> dict[int, tuple]:
    """Return each region's field and spots, north up, with the side of a pixel in Mm."""
    pictures = {}
    (north_row, west_row), (north_column, west_column) = north_up(scene.frame)
    for key in keys.tolist():
        y, x = scene.pixels(key)
        step = -(-int(max(np.ptp(y), np.ptp(x)) + 1) // _PIXELS)
        box = np.s_[y.min() : y.max() + 1 : step, x.min() : x.max() + 1 : step]
        images = np.array([np.asarray(scene.field)[box], scene.stara[box] > 0])
        images = images if north_row else images.swapaxes(1, 2)
        images = images[:, :: north_row + north_column, :: west_row + west_column]
        pictures[key] = *images, step * scene.frame.pixel_size
    return pictures


def gallery(
    source: Source, regions: xr.Dataset, labels: xr.DataArray, count: int = 6, ax: Any = None
) -> list[Axes]:
    """Draw a row of `count` regions for each cluster: the field, with the spots outlined.

    The regions are spread evenly over the cluster's range of spot area. Only their frames are read.
    """
    rows = []
    for member, style in _clusters(labels):
        keys = labels["region"].to_numpy()[member]
        keys = keys[regions["spot_area"].sel(region=keys).to_numpy().argsort()]
        rows.append((keys[even_ranks(len(keys), count)], style))
    if not rows:
        raise InputError("no region has a cluster")
    shown = regions.sel(region=np.concatenate([keys for keys, _ in rows]))
    pictures = {k: v for found in map_regions(source, shown, _pictures) for k, v in found.items()}
    count = max(len(keys) for keys, _ in rows)
    grid = panels(ax, len(rows) * count, count, (max(1.75, 5 / count), 1.7))
    for place, panel in enumerate(grid):
        keys, style = rows[place // count]
        panel.set(xticks=[], yticks=[], frame_on=False)
        if place % count == 0:
            panel.set_ylabel(style["label"], color=style["color"], fontweight="bold")
        if place % count >= len(keys):
            continue
        row = shown.sel(region=keys[place % count])
        field, spots, scale = pictures[int(row["region"])]
        drawn = panel.imshow(
            field, cmap="RdBu_r", origin="lower", vmin=-FIELD_LIMIT, vmax=FIELD_LIMIT
        )
        if spots.any() and min(spots.shape) > 1:
            panel.contour(spots, [0.5], colors="black", linewidths=0.5)
        name = literal(row["mount_wilson"].item()) if "mount_wilson" in row else ""
        panel.set_title(f"{str(row['time'].values)[:10]}\n{name}".strip(), fontsize=8)
        panel.set_xlabel(f"{field.shape[1] * scale:.0f} Mm", fontsize=8, labelpad=1)
    grid[0].figure.colorbar(drawn, ax=grid, label="field (G)", aspect=12 * len(rows), pad=0.02)
    return grid
