"""Figures of patches and region clusters. Their numbers are those of Moon et al. (2016)."""

from collections.abc import Iterator, Mapping
from itertools import cycle
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.image import AxesImage
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from heliocube.errors import InputError
from heliocube.geometry import Images
from heliocube.learn.rows import even_ranks
from heliocube.patches.dictionaries import pixels_of
from heliocube.patches.distances import Elements, coefficients_of, square
from heliocube.patches.groups import Classes, classes_of, count_patches, sample_groups
from heliocube.plot import layout, pictures
from heliocube.plot.layout import Margins, Panels, axes, panels
from heliocube.plot.pictures import FIELD_LIMIT, Picture
from heliocube.plot.style import cluster_color, label, literal

_SCALE_BAR = 50  # Mm
_THUMBNAIL_COLORS = {"region": "0.6", "penumbra": "black"}


class _Cluster(NamedTuple):
    members: np.ndarray
    name: str
    color: str


def _clusters(labels: xr.DataArray) -> Iterator[_Cluster]:
    for number in np.unique(classes_of(labels)):
        yield _Cluster(labels.values == number, f"cluster {number}", cluster_color(number))


def patch_counts(patches: xr.Dataset, by: Classes | None = None, ax: Axes | None = None) -> Axes:
    """Draw the histogram of patches per region, stacked by a class if given (Figure 2)."""
    ax = axes(ax)
    counts = count_patches(pixels_of(patches))
    groups = dict(iter(counts.groupby(classes_of(by)))) if by is not None else {"all": counts}
    colors = [cluster_color(i) for i in range(len(groups))]
    ax.hist(
        list(groups.values()),
        30,
        stacked=True,
        color=colors,
        label=[literal(str(g)) for g in groups],
    )
    ax.set(xlabel="patches in a region", ylabel="regions")
    ax.yaxis.set_major_locator(MaxNLocator(integer=True))
    ax.legend()
    return ax


def dictionary(elements: xr.DataArray, ax: Panels | None = None) -> list[Axes]:
    """Draw a dictionary, with any continuum of an element above its field (Figures 4 and 5)."""
    rank, features = elements.shape
    # A patch has an odd side, so only two observables give an even count.
    rows = ["field"] if features % 2 else ["continuum", "field"]
    side = round((features / len(rows)) ** 0.5)
    images = (
        elements.to_numpy().reshape(rank, -1, side, side).swapaxes(0, 1).reshape(-1, side, side)
    )
    inches = min(1.25, 9 / rank)
    margins = Margins(0.25 * inches, 0.02, 0.05, 0.3)
    grid = panels(ax, len(images), rank, (inches, 0.75 * inches + 0.35), margins, spare=0.9)
    limit = np.abs(images).max()
    for panel, image in zip(grid, images, strict=True):
        drawn = panel.imshow(image, cmap="RdBu_r", vmin=-limit, vmax=limit, origin="lower")
        panel.set(xticks=[], yticks=[])
    for panel, number in zip(grid, elements["element"].values, strict=False):
        panel.set_title(str(number), fontsize=10)
    for panel, name in zip(grid[::rank], rows, strict=True):
        panel.set_ylabel(name)
    last = grid[rank - 1]
    last.figure.colorbar(drawn, layout.bar_beside(last), label="value")
    return grid


def distance_matrix(distances: xr.DataArray, labels: xr.DataArray, ax: Axes | None = None) -> Axes:
    """Draw the distances between regions, ordered by cluster."""
    ax, distances = axes(ax, (5.5, 4.5), Margins(right=0.9, top=0.15)), square(distances)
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
    ax.figure.colorbar(drawn, layout.bar_beside(ax), label="Hellinger distance")
    return ax


def embedding(
    result: xr.Dataset, by: Classes | None = None, ax: Panels | None = None
) -> list[Axes]:
    """Draw the embedding, coloured by cluster and marked by a class (Figure 6)."""
    points, labels = result["embedding"].to_numpy(), result["label"]
    known = pd.Series(dtype=str) if by is None else classes_of(by).astype(str)
    names = known.reindex(labels.to_series().index, fill_value="no class").to_numpy()
    markers = dict(zip(sorted(set(names)), cycle("os^*DvP"), strict=False))
    count = min(points.shape[1] - 1, 2)
    grid = panels(ax, count, 2, (4.4, 3.8), Margins(top=0.15), spare=layout.room_for(markers))
    size = 28 if len(points) < 300 else 10
    for column, panel in enumerate(grid, 1):
        for cluster in _clusters(labels):
            for name, marker in markers.items():
                x, y = points[cluster.members & (names == name)][:, [0, column]].T
                panel.scatter(x, y, size, cluster.color, marker=marker, alpha=0.75, linewidths=0)
        panel.set(xlabel="axis 1", ylabel=f"axis {column + 1}")
    keys: list[Artist] = [Patch(color=each.color, label=each.name) for each in _clusters(labels)]
    if by is not None:
        for name, marker in markers.items():
            keys.append(Line2D([], [], color="0.3", ls="", marker=marker, label=literal(name)))
    layout.legend_beside(grid[-1], keys)
    return grid


def first_axis(result: xr.Dataset, values: xr.DataArray, ax: Axes | None = None) -> Axes:
    """Draw a property of the regions, such as ``log_r``, against the embedding's first axis."""
    ax = axes(ax, (6.5, 3.6), Margins(right=1.2, top=0.15))
    first, heights = result["embedding"].values[:, 0], values.reindex_like(result).to_numpy()
    for members, name, color in _clusters(result["label"]):
        ax.scatter(first[members], heights[members], 12, color, linewidths=0, label=name)
    ax.set(xlabel="axis 1", ylabel=label(str(values.name)))
    layout.legend_beside(ax)
    return ax


def mean_similarity(result: xr.Dataset, ax: Axes | None = None) -> Axes:
    """Draw each region's mean similarity to all, against its first coordinate (Figure 7)."""
    ax = axes(ax)
    first, mean = result["embedding"].values[:, 0], result["similarity"].values.mean(axis=1)
    for members, name, color in _clusters(result["label"]):
        ax.scatter(first[members], mean[members], 16, color, label=name)
    ax.set(xlabel="axis 1", ylabel="mean similarity")
    ax.legend()
    return ax


def classes_by_cluster(labels: xr.DataArray, by: Classes, ax: Axes | None = None) -> Axes:
    """Count the regions of each class in each cluster (Figure 8)."""
    counts = pd.crosstab(classes_of(by).rename("class"), classes_of(labels).rename("cluster"))
    if counts.empty:
        raise InputError("none of the clustered regions has a class")
    ax, width = axes(ax, (8, 3.3)), 0.8 / counts.shape[1]
    for place, number in enumerate(counts.columns):
        x = np.arange(len(counts)) - 0.4 + (place + 0.5) * width
        ax.bar(
            x, counts[number], width, color=cluster_color(int(number)), label=f"cluster {number}"
        )
    ax.set_xticks(range(len(counts)), [literal(str(name)) for name in counts.index])
    ax.set_ylabel("regions")
    ax.yaxis.set_major_locator(MaxNLocator(integer=True))
    ax.legend()
    return ax


def coefficient_histograms(
    scores: xr.Dataset, labels: xr.DataArray, elements: Elements = None, ax: Panels | None = None
) -> list[Axes]:
    """Draw each cluster's distribution of coefficients, from up to 50,000 patches (Figure 9)."""
    values = coefficients_of(scores, elements)
    samples = sample_groups(values, count_patches(values, labels), 50_000, labels)
    if not samples:
        raise InputError("none of these patches is from a clustered region")
    grid = panels(ax, values.shape[1], 3, (3.1, 2.6), spare=1)
    for index, (panel, element) in enumerate(zip(grid, values["element"].values, strict=True)):
        columns = {int(str(number)): sample[:, index] for number, sample in samples.items()}
        span = np.quantile(np.concatenate(list(columns.values())), [0.001, 0.999])
        for number, column in columns.items():
            counts, edges = np.histogram(column, min(60, int(len(column) ** 0.5)), tuple(span))
            density = counts / len(column) / np.diff(edges)
            panel.stairs(
                density, edges, color=cluster_color(number), label=f"cluster {number}", lw=1.5
            )
        panel.set(xlabel=f"coefficient of element {element}", ylabel="density")
    layout.legend_beside(grid[:3][-1])
    return grid


def sweep(ari: xr.DataArray, ax: Axes | None = None) -> Axes:
    """Draw agreement with Mount Wilson against the neutral line's weight (Figures 10 and 11)."""
    ax = axes(ax)
    for place, count in enumerate(ari["n_clusters"].values):
        scores, marker = ari.sel(n_clusters=count), "os^"[place % 3]
        color = cluster_color(place)
        ax.plot(ari["weight"], scores, label=f"{count} clusters", marker=marker, color=color)
    ax.axhline(0, color="0.7", linewidth=0.8)
    ax.set(xlabel="weight of the neutral line", ylabel="adjusted Rand index")
    ax.legend()
    return ax


def gallery_rows(regions: xr.Dataset, labels: xr.DataArray, count: int) -> xr.Dataset:
    """Return `count` rows of each cluster, spread evenly over its range of size, with ``label``."""
    rows = regions.sel(region=labels["region"].to_numpy()).assign(label=labels.variable)
    with_spots = "spot_area" in rows and rows["spot_area"].notnull().all()
    rows = rows.sortby("spot_area" if with_spots else "unsigned_flux")
    members = [np.flatnonzero(cluster.members) for cluster in _clusters(rows["label"])]
    if not members:
        raise InputError("no region has a cluster")
    return rows.isel(region=np.concatenate([own[even_ranks(len(own), count)] for own in members]))


def gallery(
    source: Images,
    regions: xr.Dataset,
    labels: xr.DataArray,
    count: int = 6,
    ax: Panels | None = None,
) -> list[Axes]:
    """Draw a row of `count` regions for each cluster: the field, with the spots outlined.

    The regions are spread evenly over the cluster's range of size, and all are drawn to one scale.
    Only their frames are read.
    """
    rows = gallery_rows(regions, labels, count)
    return gallery_of(rows, pictures.of_regions(source, rows), ax)


def gallery_of(
    rows: xr.Dataset, shown: Mapping[int, Picture], ax: Panels | None = None
) -> list[Axes]:
    """Draw the `gallery` of these `gallery_rows`, from their pictures."""
    clusters = list(_clusters(rows["label"]))
    count = max(int(cluster.members.sum()) for cluster in clusters)
    width, height = np.max([shown[key].size for key in rows["region"].values], axis=0)
    inches = min(9.3 / count, 2.6)
    size = (inches, (inches - 0.1) * min(height / width, 1.3) + 0.5)
    grid = panels(ax, len(clusters) * count, count, size, Margins(0.05, 0.05, 0.05, 0.45), spare=1)
    for panel in grid:
        panel.set(xlim=(-width / 2, width / 2), ylim=(-height / 2, height / 2), aspect="equal")
        panel.set_axis_off()
    for place, cluster in enumerate(clusters):
        own = rows.isel(region=cluster.members).to_dataframe()
        for panel, (key, row) in zip(grid[place * count :], own.iterrows(), strict=False):
            image = _thumbnail(panel, shown[key])
            panel.set_title(_caption(row), fontsize=8, y=1)
        first = grid[place * count]
        box = {"facecolor": cluster.color, "linewidth": 0, "pad": 2}
        first.text(0, 0, cluster.name, color="white", size=9, bbox=box, transform=first.transAxes)
    last = grid[count - 1]
    last.figure.colorbar(image, layout.bar_beside(last), label="field (G)")
    _scale_bar(grid[0], width, height)
    return grid


def _thumbnail(ax: Axes, picture: Picture) -> AxesImage:
    assert picture.field is not None
    right, top = np.divide(picture.size, 2)
    limits = ax.get_xlim(), ax.get_ylim()
    extent = (-right, right, -top, top)
    image = ax.imshow(picture.field, cmap="RdBu_r", origin="lower", extent=extent)
    image.set_clim(-FIELD_LIMIT, FIELD_LIMIT)
    for outline in picture.outlines():
        if outline.name in _THUMBNAIL_COLORS:
            x, y = picture.in_megametres(outline)
            ax.plot(x, y, color=_THUMBNAIL_COLORS[outline.name], lw=0.5)
    ax.set(xlim=limits[0], ylim=limits[1])
    return image


def _caption(row: pd.Series) -> str:
    name = f"NOAA {row['noaa']}" if row.get("noaa", 0) > 0 else "no NOAA number"
    return f"{name}, {row['time']:%Y-%m-%d}\n{literal(row.get('mount_wilson', ''))}"


def _scale_bar(ax: Axes, width: float, height: float) -> None:
    left, top = -0.48 * width, 0.46 * height
    ax.plot([left, left + _SCALE_BAR], [top, top], color="black", lw=1.5, solid_capstyle="butt")
    ax.text(left + _SCALE_BAR, top, f" {_SCALE_BAR} Mm", fontsize=7, va="center")
