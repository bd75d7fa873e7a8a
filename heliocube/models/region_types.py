"""The default clusters of regions: by how many patches of each hold both polarities."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import xarray as xr

from heliocube.aliases import Attributes
from heliocube.errors import InputError
from heliocube.geometry import Images
from heliocube.learn.rows import even_ranks
from heliocube.learn.spectral import MIN_SAMPLES, silhouette
from heliocube.models.base import Model, child, pack, unpack
from heliocube.models.region_clusters import RegionClusters
from heliocube.patches.clustering import label_variable
from heliocube.patches.counts import SIZE, count
from heliocube.patches.kinds import PatchKind, parameters_of, require_same_kind
from heliocube.patches.views import regions_of
from heliocube.sun.settings import Option
from heliocube.sun.table import as_rows
from heliocube.variables import attrs
from heliocube.variables.sun import KINDS

N_CLUSTERS, MAX_CLUSTERS = 3, 20
MAX_STEPS = 300
SILHOUETTE_REGIONS = 1000  # at most, as it compares every two


def cluster_regions(
    source: Images,
    regions: xr.Dataset | None = None,
    n_clusters: int = N_CLUSTERS,
    *,
    size: int = SIZE,
    **options: Option,
) -> RegionTypes:
    """Cluster the spot groups by their counts of bipolar patches, as the ``sun`` job does.

    It takes magnetograms or synoptic maps of any instrument, and uses no labels or random numbers.

    Parameters
    ----------
    source : xarray.Dataset or xarray.DataTree
        An image cube, cutouts, or synoptic maps.
    regions : xarray.Dataset, optional
        Rows of their region table; by default, all. Plage and unreliable rows are left out.
    n_clusters : int
    size : int
        The side of a patch, in cells of 6 by 4 Mm.
    **options
        Those of the masks. By default, the ones that made `regions`.

    Returns
    -------
    RegionTypes

    Examples
    --------
    >>> import heliocube as hc
    >>> hc.simulate.sun(2, cadence="9D", size=512).patches.fit().clusters.n_clusters
    3
    """
    check_count(n_clusters)
    table = regions_of(source, regions, **options)
    model = RegionTypes.fit(count(source, spot_groups(table), size=size, **options), n_clusters)
    if model.clusters is None:
        raise InputError(model.why_not)
    return model


def check_count(n_clusters: int) -> None:
    """Refuse a number of clusters that is out of range."""
    if n_clusters not in range(2, MAX_CLUSTERS + 1):
        raise InputError(f"n_clusters must be from 2 to {MAX_CLUSTERS}, not {n_clusters}")


def spot_groups(table: xr.Dataset) -> xr.Dataset:
    """Return the rows of a region table that are reliable, and are not plage."""
    table = as_rows(table, "region")
    keep = np.ones(table.sizes["region"], bool)
    if "reliable" in table:
        keep &= table["reliable"].to_numpy()
    if "kind" in table:
        keep &= table["kind"].to_numpy() != KINDS.index("plage")
    return table.isel(region=keep)


def _roots(counts: xr.Dataset) -> np.ndarray:
    """Return the points that are clustered.

    The cube root keeps the largest groups from taking a cluster of their own, and does not stretch
    the small counts as a logarithm would.
    """
    return np.cbrt(counts["counts"].transpose("region", "word").to_numpy().astype(float))


@dataclass(repr=False, eq=False)
class RegionTypes(Model, name="region_types"):
    """Clusters of regions, numbered from the least bipolar to the most.

    Attributes
    ----------
    counts : xarray.Dataset
        Those of the regions that it was fitted on.
    centres : numpy.ndarray
        Over (cluster, word): the mean cube root of each cluster's counts.
    clusters : RegionClusters or None
        With each region's ``label`` and ``embedding``. None if there were too few regions.
    why_not : str
        In that case, the reason.
    """

    counts: xr.Dataset
    centres: np.ndarray
    clusters: RegionClusters | None = None
    why_not: str = ""

    @classmethod
    def fit(cls, counts: xr.Dataset, n_clusters: int = N_CLUSTERS) -> Self:
        """Cluster what ``patches.count`` gave, by k-means."""
        points, needed = _roots(counts), max(MIN_SAMPLES, n_clusters + 1)
        if (distinct := len(np.unique(points, axis=0))) < needed:
            why_not = (
                f"clustering needs {needed} regions that are reliable spot groups and differ, "
                f"and there are {distinct}"
            )
            return cls(counts, np.empty((0, points.shape[1])), why_not=why_not)
        embedding = _principal_coordinates(points, points)
        centres = _k_means(points, embedding[:, 0], n_clusters)
        labels = _distances(points, centres).argmin(axis=1)
        parameters = parameters_of(counts.attrs) | {"method": "counts", "n_clusters": n_clusters}
        result = xr.Dataset(
            {
                "label": label_variable("region", labels, n_clusters),
                "embedding": (("region", "component"), embedding, attrs("embedding")),
                "silhouette": ("n_clusters", [_silhouette(points, labels)], attrs("silhouette")),
            },
            {
                "region": counts["region"],
                "component": [1, 2, 3],
                "n_clusters": [n_clusters],
            },
            counts.attrs | {"parameters": parameters},
        )
        return cls(counts, centres, RegionClusters(result))

    @property
    def labels(self) -> xr.DataArray:
        """The cluster of each region that it was fitted on."""
        return self.classify(self.counts)["label"]

    @property
    def record(self) -> Attributes:
        """The attributes of the counts that it was fitted on."""
        return self.counts.attrs

    @property
    def size(self) -> int:
        """The side of a patch."""
        return int(self.counts.attrs["parameters"]["size"])

    def predict(self, source: Images, regions: xr.Dataset, **options: Option) -> xr.Dataset:
        """Give regions the ``label`` of the nearest cluster.

        Parameters
        ----------
        source : xarray.Dataset or xarray.DataTree
            Magnetograms or synoptic maps of any instrument, with pixels of 5 Mm or less.
        regions : xarray.Dataset
            Rows of their region table.
        **options
            Those of the masks. By default, the ones that made `regions`.

        Returns
        -------
        xarray.Dataset
            Over `regions`. Plage and unreliable rows are -1, ``unclassified``.
        """
        labels = self.classify(count(source, spot_groups(regions), size=self.size, **options))
        return labels.reindex(region=np.atleast_1d(regions["region"]), fill_value=-1)

    def classify(self, counts: xr.Dataset) -> xr.Dataset:
        """Label the regions that ``patches.count`` counted."""
        if self.clusters is None:
            raise InputError(f"this model has no clusters to apply: {self.why_not}")
        require_same_kind(PatchKind.recorded(counts.attrs), PatchKind.recorded(self.record))
        labels = _distances(_roots(counts), self.centres).argmin(axis=1)
        label = label_variable("region", labels, len(self.centres))
        return xr.Dataset({"label": label}, {"region": counts["region"].variable})

    def embed(self, counts: xr.Dataset) -> xr.DataArray:
        """Return regions' coordinates on the principal axes of those that it was fitted on."""
        coordinates = _principal_coordinates(_roots(counts), _roots(self.counts))
        coords = {"region": counts["region"].variable, "component": [1, 2, 3]}
        return xr.DataArray(coordinates, coords, ("region", "component"), attrs=attrs("embedding"))

    def summary(self) -> Attributes:
        """Return the size of a patch, and what was found."""
        found = self.clusters.summary() if self.clusters else {"clusters": f"none: {self.why_not}"}
        return {"size": self.size, **found}

    def table(self) -> pd.DataFrame | None:
        """Return each cluster's number of regions, and its typical counts."""
        if self.clusters is None:
            return None
        typical = pd.DataFrame(self.centres**3, columns=self.counts["word"].to_numpy())
        return self.clusters.table().join(typical.round(1))

    def to_tree(self) -> xr.DataTree:
        """Return the whole state."""
        root = xr.Dataset(attrs={"centres": self.centres.tolist(), "why_not": self.why_not})
        nodes = {"counts": xr.DataTree(self.counts)}
        if self.clusters is not None:
            nodes["clusters"] = pack(self.clusters)
        return xr.DataTree(root, nodes)

    @classmethod
    def from_tree(cls, tree: xr.DataTree) -> Self:
        """Rebuild the model."""
        counts, centres = child(tree, "counts").to_dataset(), np.array(tree.attrs["centres"])
        clusters = unpack(child(tree, "clusters"), RegionClusters) if centres.size else None
        return cls(counts, centres, clusters, tree.attrs["why_not"])


def _principal_coordinates(points: np.ndarray, fitted: np.ndarray) -> np.ndarray:
    """Return coordinates on three principal axes of `fitted`, each rising with the first count."""
    axes = np.linalg.eigh(np.cov(fitted.T))[1][:, :-4:-1]
    return (points - fitted.mean(axis=0)) @ (axes * np.where(axes[0] < 0, -1, 1))


def _k_means(points: np.ndarray, rank: np.ndarray, n_clusters: int) -> np.ndarray:
    """Return the centres in order of size, starting from equal slices along `rank`."""
    slices = np.array_split(rank.argsort(kind="stable"), n_clusters)
    centres = np.array([points[each].mean(axis=0) for each in slices])
    for _ in range(MAX_STEPS):
        distances = _distances(points, centres)
        labels, before = distances.argmin(axis=1), centres.copy()
        for cluster in range(n_clusters):
            members = points[labels == cluster]
            # A cluster that is left empty starts again from the point that fits worst.
            worst = points[distances.min(axis=1).argmax()]
            centres[cluster] = members.mean(axis=0) if len(members) else worst
        if np.array_equal(centres, before):
            break
    return centres[centres.sum(axis=1).argsort()]


def _distances(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    return np.column_stack([np.linalg.norm(points - other, axis=1) for other in others])


def _silhouette(points: np.ndarray, labels: np.ndarray) -> float:
    sample = even_ranks(len(points), SILHOUETTE_REGIONS)
    return silhouette(_distances(points[sample], points[sample]), labels[sample])
