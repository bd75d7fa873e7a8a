"""The model of the ``sun`` job: from a region's pixels to its cluster."""

from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr

from heliocube.errors import InputError, choose
from heliocube.learn.hellinger import ESTIMATORS, MIN_POINTS
from heliocube.learn.spectral import MIN_SAMPLES
from heliocube.models.base import Model, pack, unpack
from heliocube.models.patch_basis import PatchBasis, factorize
from heliocube.models.region_clusters import RegionClusters
from heliocube.patches.clustering import METHODS, cluster
from heliocube.patches.cutting import Cutter, Source
from heliocube.patches.dictionaries import RANKS
from heliocube.patches.distances import coefficients_of, hellinger, mix
from heliocube.patches.groups import count_patches

PRESETS: dict[str, dict[str, Any]] = {
    "default": {},
    "moon2016": {
        "mirror": False,
        "field_only": False,
        "neutral_line_weight": 0.0,
        "estimator": "ensemble",
        "clustering": "eacdc",
        "max_patches": 2000,
    },
}
REGIONS_A_CLUSTER = 20  # with fewer, the silhouette favours splitting off chance likenesses
Scores = dict[str, xr.Dataset]


@dataclass(frozen=True)
class Recipe:
    """The settings of a `RegionClassifier`.

    Attributes
    ----------
    size, mirror, max_patches
        As for ``patches.extract``.
    factorization : {"svd", "nmf"}
    rank : int, optional
    field_only : bool
        Compare regions on the SVD's magnetogram elements alone. NMF always uses all of its own.
    estimator : {"corrected", "ensemble"}
    neutral_line_weight : float
        The neutral line's share of the distance; the sunspots have the rest.
    clustering : {"spectral", "eacdc"}
    n_clusters : int, optional
        By default, the count with the best mean silhouette: 2, or up to one for each 20 regions.
    random_state : int
    """

    size: int = 3
    mirror: bool = True
    max_patches: int = 500
    factorization: str = "svd"
    rank: int | None = None
    field_only: bool = True
    estimator: str = "corrected"
    neutral_line_weight: float = 0.7
    clustering: str = "spectral"
    n_clusters: int | None = None
    random_state: int = 0

    @classmethod
    def of(cls, preset: str = "default", **options: Any) -> "Recipe":
        """Check the options, and lay them over a preset: "default" or "moon2016"."""
        recipe = cls(**PRESETS[choose("preset", preset, PRESETS)] | options)
        choose("factorization", recipe.factorization, RANKS)
        choose("estimator", recipe.estimator, ESTIMATORS)
        choose("clustering", recipe.clustering, METHODS)
        ranges = {
            "rank": (1, 2 * recipe.cutter.size**2),
            "max_patches": (MIN_POINTS, 5000),
            "neutral_line_weight": (0, 1),
            "n_clusters": (2, 20),
        }
        for name, (low, high) in ranges.items():
            if (value := getattr(recipe, name)) is not None and not low <= value <= high:
                raise InputError(f"{name} must be from {low} to {high}, not {value}")
        return recipe

    @property
    def cutter(self) -> Cutter:
        """What cuts the patches that this recipe needs."""
        rois = ["sunspot", "neutral_line"] if self.neutral_line_weight else ["sunspot"]
        return Cutter(rois, self.size, self.mirror, self.max_patches)


@dataclass(repr=False, eq=False)
class RegionClassifier(Model, name="region_classifier"):
    """Dictionaries, clustered regions, and the coefficients that place new regions among them.

    Attributes
    ----------
    recipe : Recipe
    bases : dict of PatchBasis
        One for "sunspot" and one for "neutral_line", if there were patches to learn it from.
    scores : dict of xarray.Dataset
        The coefficients of the regions that it was fitted on.
    distances : xarray.DataArray or None
    clusters : RegionClusters or None
        None if the regions could not be clustered.
    why_not : str
        In that case, the reason.
    """

    recipe: Recipe
    bases: dict[str, PatchBasis] = field(default_factory=dict)
    scores: Scores = field(default_factory=dict)
    distances: xr.DataArray | None = None
    clusters: RegionClusters | None = None
    why_not: str = ""

    @classmethod
    def fit(cls, patches: dict[str, xr.Dataset], recipe: Recipe) -> Self:
        """Learn what can be learned from the patches that ``recipe.cutter`` collected."""
        model = cls(recipe)
        for roi, each in patches.items():
            if each.sizes["patch"] >= max(MIN_POINTS, recipe.rank or 0):
                model.bases[roi] = factorize(each, recipe.factorization, recipe.rank)
        model.scores = model.transform(patches)
        options = {"n_clusters": recipe.n_clusters, "random_state": recipe.random_state}
        try:
            if (count := len(_comparable(model.scores.get("sunspot")))) < MIN_SAMPLES:
                raise InputError(
                    f"clustering needs {MIN_SAMPLES} regions with {MIN_POINTS} sunspot patches "
                    f"each, in frames with both observables, and there are {count}"
                )
            options["max_clusters"] = min(count // REGIONS_A_CLUSTER, 8)
            model.distances = model._distances(model.scores)
            model.clusters = RegionClusters(cluster(model.distances, recipe.clustering, **options))
        except InputError as error:
            model.why_not = str(error)
        return model

    def transform(self, patches: dict[str, xr.Dataset]) -> Scores:
        """Return the coefficients of the patches of each region of interest."""
        return {roi: basis.transform(patches[roi]) for roi, basis in self.bases.items()}

    def predict(self, source: Source, regions: xr.Dataset, **options: Any) -> xr.Dataset:
        """Give regions the ``label`` of the nearest region that was clustered.

        Parameters
        ----------
        source : xarray.Dataset or xarray.DataTree
            Images of the instrument and pixel scale that the model was fitted on.
        regions : xarray.Dataset
            Rows of their region table.
        **options
            Those of the masks. By default, the ones that made `regions`.

        Returns
        -------
        xarray.Dataset
            Over `regions`. One with too few sunspot patches is -1, ``unclassified``.
        """
        scores = self.transform(self.recipe.cutter.collect(source, regions, **options))
        return self.classify(scores).reindex(region=regions["region"].values, fill_value=-1)

    def classify(self, scores: Scores) -> xr.Dataset:
        """Label the regions that have enough of the coefficients that `transform` gave."""
        if self.clusters is None:
            raise InputError(f"this model has no clusters to apply: {self.why_not}")
        known, keys = self.clusters.labels["region"].values, _comparable(scores["sunspot"])
        parts = [self.clusters.labels[:0].reset_coords(drop=True).to_dataset()]
        # Each pass also compares the known regions with each other, so few passes are best.
        for new in np.array_split(keys, len(keys) // 2000 + 1) if len(keys) else []:
            # New regions take negated keys, since they may be the known ones again.
            joined = {}
            for roi, each in scores.items():
                each = each.isel(patch=each["region"].isin(new).to_numpy())
                each = each.assign_coords(region=-each["region"])
                joined[roi] = xr.concat([self.scores[roi], each], "patch")
            distances = self._distances(joined).sel(region=-new, other_region=known)
            parts.append(self.clusters.predict(distances).assign_coords(region=new))
        return xr.concat(parts, "region")

    def _distances(self, scores: Scores) -> xr.DataArray:
        recipe = self.recipe
        between = partial(
            hellinger,
            estimator=recipe.estimator,
            elements=self.elements,
            random_state=recipe.random_state,
        )
        sunspot = between(scores["sunspot"])
        if not len(_comparable(scores.get("neutral_line"))):
            return sunspot
        return mix(sunspot, between(scores["neutral_line"]), recipe.neutral_line_weight)

    @property
    def elements(self) -> str | None:
        """The elements on which regions are compared; None for all."""
        field_only = self.recipe.field_only and self.recipe.factorization == "svd"
        return "magnetogram" if field_only else None

    def summary(self) -> dict[str, Any]:
        """Return the recipe, and what was found."""
        found = self.clusters.summary() if self.clusters else {"clusters": f"none: {self.why_not}"}
        found.pop("method", None)
        return asdict(self.recipe) | found

    def table(self) -> pd.DataFrame | None:
        """Return the number of regions in each cluster."""
        return self.clusters.table() if self.clusters else None

    def to_tree(self) -> xr.DataTree:
        """Return the whole state."""
        nodes: dict[str, Any] = {f"{roi}_basis": pack(each) for roi, each in self.bases.items()}
        nodes |= {f"{roi}_scores": xr.DataTree(each) for roi, each in self.scores.items()}
        if self.clusters is not None and self.distances is not None:
            nodes["clusters"] = pack(self.clusters)
            nodes["distances"] = xr.DataTree(self.distances.to_dataset())
        root = {"recipe": asdict(self.recipe), "rois": list(self.bases), "why_not": self.why_not}
        return xr.DataTree(xr.Dataset(attrs=root), nodes)

    @classmethod
    def from_tree(cls, tree: xr.DataTree) -> Self:
        """Rebuild the model."""
        rois, clustered = tree.attrs["rois"], "clusters" in tree.children
        return cls(
            Recipe.of(**tree.attrs["recipe"]),
            {roi: unpack(tree[f"{roi}_basis"]) for roi in rois},
            {roi: tree.children[f"{roi}_scores"].to_dataset() for roi in rois},
            tree.children["distances"].to_dataset()["hellinger"] if clustered else None,
            unpack(tree["clusters"]) if clustered else None,
            tree.attrs["why_not"],
        )


def _comparable(scores: xr.Dataset | None) -> np.ndarray:
    """Return the keys of the regions that have enough patches for a distance."""
    if scores is None:
        return np.empty(0, np.int64)
    counts = count_patches(coefficients_of(scores))
    return counts.index[counts >= MIN_POINTS].to_numpy(np.int64)
