"""Clusters of regions, found from their pairwise distances."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd
import xarray as xr

from heliocube import plot
from heliocube.aliases import Json
from heliocube.errors import InputError
from heliocube.geometry import Images
from heliocube.models.base import Model
from heliocube.patches import clustering
from heliocube.patches.distances import Elements, mean_by, untied
from heliocube.patches.groups import Classes, classes_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SAVED = ("label", "similarity", "embedding", "silhouette")


def eacdc(
    distances: xr.DataArray,
    n_clusters: int | None = None,
    *,
    max_clusters: int = 8,
    random_state: int | None = 0,
) -> RegionClusters:
    """Cluster by evidence accumulation over dual-rooted Prim trees, as Moon et al. (2016) do.

    It follows curved clusters, but chains through overlapping ones, which `spectral` parts better.

    Parameters
    ----------
    distances : xarray.DataArray
        A symmetric matrix of 4 to 5,000 regions, such as ``scores.patches.hellinger()``.
    n_clusters : int, optional
        By default, the count from 2 to `max_clusters` with the greatest mean silhouette.
    max_clusters : int
    random_state : int, optional
        Seeds the final k-means.

    Returns
    -------
    RegionClusters

    Examples
    --------
    >>> x = np.array([0, 1, 2.5, 20, 22])
    >>> distances = xr.DataArray(abs(x[:, None] - x), dims=("region", "other_region"))
    >>> distances.cluster.eacdc().labels.values.tolist()
    [0, 0, 0, 1, 1]
    """
    return RegionClusters(
        clustering.cluster(distances, "eacdc", n_clusters, max_clusters, random_state)
    )


def spectral(
    distances: xr.DataArray,
    n_clusters: int | None = None,
    *,
    max_clusters: int = 8,
    random_state: int | None = 0,
) -> RegionClusters:
    """Cluster spectrally, with a similarity that falls exponentially with the distance.

    The parameters and result are those of `eacdc`.
    """
    return RegionClusters(
        clustering.cluster(distances, "spectral", n_clusters, max_clusters, random_state)
    )


@dataclass(repr=False, eq=False)
class RegionClusters(Model, name="region_clusters"):
    """Clusters of regions. Table and figure numbers are those of Moon et al. (2016).

    Attributes
    ----------
    result : xarray.Dataset
        ``label``, ``similarity``, ``embedding``, and the ``silhouette`` of each count tried. The
        model gives them by name too, as in ``clusters["label"]``.
    """

    result: xr.Dataset

    def __getitem__(self, name: str) -> xr.DataArray:
        return self.result[name]

    @property
    def labels(self) -> xr.DataArray:
        """Each region's cluster, numbered from 0."""
        return self.result["label"]

    @property
    def n_clusters(self) -> int:
        """The number of clusters."""
        return int(self.labels.max()) + 1

    @property
    def silhouette(self) -> float:
        """The mean silhouette of these clusters, to three decimals."""
        return round(float(self.result["silhouette"].max()), 3)

    @property
    def plot(self) -> RegionClusterPlots:
        """The figures of the clusters."""
        return RegionClusterPlots(self.result)

    def predict(self, distances: xr.DataArray) -> xr.Dataset:
        """Give each row the ``label`` of the nearest clustered region among the columns."""
        rows, columns = distances.dims
        known = self.labels.to_series().reindex(distances[columns].to_numpy(), fill_value=-1)
        if known.max() < 0:
            raise InputError("the distances reach none of the regions that were clustered")
        values = np.where((known.values >= 0) & distances.notnull(), untied(distances), np.inf)
        labels = np.where(np.isfinite(values).any(axis=1), known.values[values.argmin(axis=1)], -1)
        label = rows, labels.astype(self.labels.dtype), self.labels.attrs
        return xr.Dataset({"label": label}, {rows: distances[rows].to_numpy()})

    def agreement(self, classes: Classes) -> float:
        """Return the adjusted Rand index against another labelling of the regions."""
        return clustering.agreement(self.labels, classes)

    def similarities(self) -> pd.DataFrame:
        """Return the mean similarity within and between clusters (Table 8)."""
        means = mean_by(_with_similarity(self.result)["similarity"], self.labels)["mean"]
        return pd.DataFrame(means.to_pandas()).rename_axis(index="cluster", columns=None)

    def sizes(self, by: Classes | None = None, size: xr.DataArray | None = None) -> pd.DataFrame:
        """Return the count, mean and median size of the regions of each cluster (Table 9).

        Parameters
        ----------
        by : xarray.DataArray or xarray.Dataset, optional
            Split further by this class, or by a region table's ``mount_wilson``.
        size : xarray.DataArray, optional
            A size for each region; by default, its number of patches.
        """
        if size is None and "n_patches" not in self.result.coords:
            raise InputError("these distances carry no n_patches, so pass size=")
        labels = self.labels.to_series().rename("cluster")
        sizes = (self.result["n_patches"] if size is None else size).to_series()
        keys = [labels] if by is None else [classes_of(by).reindex(labels.index), labels]
        return sizes.reindex(labels.index).groupby(keys).agg(["count", "mean", "median"])

    def correlation(self, regions: xr.Dataset) -> pd.Series:
        """Return the correlation of the clusters with R and with log R (Table 10).

        It is the correlation ratio, which for two clusters is the size of Pearson's coefficient.
        For synoptic maps it takes ``log_r_coarse``.
        """
        column = regions["log_r_coarse" if "log_r_coarse" in regions else "log_r"]
        labels, log_r = self.labels.to_series().align(column.to_series(), join="inner")
        values = pd.DataFrame({"R": (10**log_r).mask(log_r == 0, 0), "log R": log_r}).dropna()
        return (values.groupby(labels).transform("mean").var() / values.var()) ** 0.5

    def table(self) -> pd.DataFrame:
        """Return the number of regions in each cluster."""
        counts = self.labels.to_series().value_counts().sort_index()
        return counts.rename_axis("cluster").to_frame("regions")

    def summary(self) -> dict[str, Json]:
        """Return the method, the counts and the silhouette."""
        return {
            "method": self.result.attrs["parameters"]["method"],
            "regions": self.labels.size,
            "clusters": self.n_clusters,
            "silhouette": self.silhouette,
        }

    def to_tree(self) -> xr.DataTree:
        """Return the whole state."""
        return xr.DataTree(self.result[[name for name in SAVED if name in self.result]])

    @classmethod
    def from_tree(cls, tree: xr.DataTree) -> Self:
        """Rebuild the clusters."""
        return cls(tree.to_dataset())


@dataclass
class RegionClusterPlots:
    """The figures of region clusters, as ``clusters.plot``."""

    result: xr.Dataset

    def embedding(
        self, by: Classes | None = None, ax: "Sequence[Axes] | None" = None
    ) -> "list[Axes]":
        """Draw the regions by similarity, marked by a class (Figure 6)."""
        return plot.embedding(self.result, by, ax)

    def similarity(self, ax: "Axes | None" = None) -> "Axes":
        """Draw each region's mean similarity against its first coordinate (Figure 7)."""
        return plot.mean_similarity(_with_similarity(self.result), ax)

    def classes(self, by: Classes, ax: "Axes | None" = None) -> "Axes":
        """Count the regions of each class in each cluster (Figure 8)."""
        return plot.classes_by_cluster(self.result["label"], by, ax)

    def coefficients(
        self, scores: xr.Dataset, elements: Elements = None, ax: "Sequence[Axes] | None" = None
    ) -> "list[Axes]":
        """Draw each cluster's histogram of coefficients (Figure 9)."""
        return plot.coefficient_histograms(scores, self.result["label"], elements, ax)

    def gallery(
        self,
        source: Images,
        regions: xr.Dataset,
        count: int = 6,
        ax: "Sequence[Axes] | None" = None,
    ) -> "list[Axes]":
        """Draw `count` regions of each cluster, from the images and table that they came from."""
        return plot.gallery(source, regions, self.result["label"], count, ax)


def _with_similarity(result: xr.Dataset) -> xr.Dataset:
    if "similarity" not in result:
        raise InputError("only clusters of a matrix of distances have similarities")
    return result
