"""Clusters of regions by the densities of their patches, after Moon et al. (2016)."""

from dataclasses import dataclass, field
from functools import partial
from typing import Literal, NamedTuple, Self

import numpy as np
import pandas as pd
import xarray as xr

from heliocube.aliases import Attributes, Json
from heliocube.errors import InputError, choose
from heliocube.geometry import Images
from heliocube.learn.hellinger import ESTIMATORS, MIN_POINTS, Estimator
from heliocube.learn.spectral import MIN_SAMPLES
from heliocube.models.base import Model, child, pack, unpack
from heliocube.models.patch_basis import PatchBasis, factorize
from heliocube.models.region_clusters import RegionClusters
from heliocube.models.saved import SavedFields
from heliocube.parallel import spans
from heliocube.patches.clustering import METHODS, Method, cluster
from heliocube.patches.cutting import FIELD_ALONE, Cutter, Grid
from heliocube.patches.dictionaries import RANKS, Factorization
from heliocube.patches.distances import Elements, coefficients_of, hellinger, mix
from heliocube.patches.groups import count_patches
from heliocube.sun.settings import Option

PRESETS: dict[str, Attributes] = {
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
REGIONS_A_BATCH = 1000  # so that new regions and known ones together fit in a matrix of distances
type Scores = dict[str, xr.Dataset]


class _Batch(NamedTuple):
    """Some regions, and their coefficients."""

    keys: np.ndarray
    scores: Scores


@dataclass(frozen=True)
class Recipe:
    """The settings of a `RegionClassifier`.

    Attributes
    ----------
    roi : {"sunspot", "strong_field"}
        The strong field needs no continuum, and is not mixed with the neutral line.
    size, mirror, max_patches, grid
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
    factorization: Factorization = "svd"
    rank: int | None = None
    field_only: bool = True
    estimator: Estimator = "corrected"
    neutral_line_weight: float = 0.7
    clustering: Method = "spectral"
    n_clusters: int | None = None
    random_state: int = 0
    roi: Literal["sunspot", "strong_field"] = "sunspot"
    grid: Grid = "working"

    @classmethod
    def of(cls, preset: str = "default", **options: Json) -> Recipe:
        """Check the options, and lay them over a preset: "default" or "moon2016"."""
        recipe = RECIPE.build(PRESETS[choose("preset", preset, PRESETS)] | options)
        choose("roi", recipe.roi, ("sunspot", FIELD_ALONE))
        n_observables = 2 if recipe.cutter.needs_continuum else 1
        choose("factorization", recipe.factorization, RANKS)
        choose("estimator", recipe.estimator, ESTIMATORS)
        choose("clustering", recipe.clustering, METHODS)
        ranges = {
            "rank": (1, n_observables * recipe.size**2),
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
        rois: list[str] = [self.roi]
        if self.neutral_line_weight and self.roi == "sunspot":
            rois.append("neutral_line")
        return Cutter(rois, self.size, self.mirror, self.max_patches, self.grid)


RECIPE = SavedFields(
    Recipe,
    parameters=(
        *("size", "mirror", "max_patches", "factorization", "rank", "field_only", "estimator"),
        *("neutral_line_weight", "clustering", "n_clusters", "random_state", "roi", "grid"),
    ),
)


@dataclass(repr=False, eq=False)
class RegionClassifier(Model, name="region_classifier"):
    """Dictionaries, clustered regions, and the coefficients that place new regions among them.

    Attributes
    ----------
    recipe : Recipe
    bases : dict of PatchBasis
        One for each region of interest, if there were patches to learn it from.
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
        try:
            if (count := len(_comparable(model.scores.get(recipe.roi)))) < MIN_SAMPLES:
                raise InputError(
                    f"clustering needs {MIN_SAMPLES} regions with {MIN_POINTS} patches of "
                    f"roi={recipe.roi!r} each, and there are {count}"
                )
            most = min(count // REGIONS_A_CLUSTER, 8)
            model.distances = distances = model._distances(model.scores)
            model.clusters = RegionClusters(
                cluster(distances, recipe.clustering, recipe.n_clusters, most, recipe.random_state)
            )
        except InputError as error:
            model.why_not = str(error)
        return model

    def transform(self, patches: dict[str, xr.Dataset]) -> Scores:
        """Return the coefficients of the patches of each region of interest."""
        return {roi: basis.transform(patches[roi]) for roi, basis in self.bases.items()}

    def predict(self, source: Images, regions: xr.Dataset, **options: Option) -> xr.Dataset:
        """Give regions the ``label`` of the nearest region that was clustered.

        Parameters
        ----------
        source : xarray.Dataset or xarray.DataTree
            Images of the field component and pixel size that the model was fitted on.
        regions : xarray.Dataset
            Rows of their region table.
        **options
            Those of the masks. By default, the ones that made `regions`.

        Returns
        -------
        xarray.Dataset
            Over `regions`. One with too few patches is -1, ``unclassified``.
        """
        scores = self.transform(self.recipe.cutter.collect(source, regions, None, **options))
        return self.classify(scores).reindex(region=np.atleast_1d(regions["region"]), fill_value=-1)

    def classify(self, scores: Scores) -> xr.Dataset:
        """Label the regions that have enough of the coefficients that `transform` gave."""
        if self.clusters is None:
            raise InputError(f"this model has no clusters to apply: {self.why_not}")
        known = _in_batches(self.scores, self.clusters.labels["region"].to_numpy())
        parts = [self.clusters.labels[:0].reset_coords(drop=True).to_dataset()]
        for new in _in_batches(scores, _comparable(scores[self.recipe.roi])):
            blocks = [self._distances_between(new, some) for some in known]
            parts.append(self.clusters.predict(xr.concat(blocks, "other_region")))
        return xr.concat(parts, "region")

    def _distances_between(self, new: _Batch, known: _Batch) -> xr.DataArray:
        """Return the distances from the new regions (rows) to the known ones (columns)."""
        joined = {}
        for roi, each in new.scores.items():
            # New regions take negated keys, since they may be the known ones again.
            negated = each.assign_coords(region=-each["region"])
            joined[roi] = xr.concat([known.scores[roi], negated], "patch")
        distances = self._distances(joined).sel(region=-new.keys, other_region=known.keys)
        return distances.assign_coords(region=new.keys)

    def _distances(self, scores: Scores) -> xr.DataArray:
        recipe = self.recipe
        between = partial(
            hellinger,
            estimator=recipe.estimator,
            elements=self.elements,
            random_state=recipe.random_state,
        )
        sunspot = between(scores[recipe.roi])
        if not len(_comparable(scores.get("neutral_line"))):
            return sunspot
        return mix(sunspot, between(scores["neutral_line"]), recipe.neutral_line_weight)

    @property
    def record(self) -> Attributes:
        """The attributes of the patches that it was fitted on."""
        return self.bases[self.recipe.roi].record

    @property
    def elements(self) -> Elements:
        """The elements on which regions are compared; None for all."""
        field_only = self.recipe.field_only and self.recipe.factorization == "svd"
        return "magnetogram" if field_only else None

    def summary(self) -> Attributes:
        """Return the recipe, and what was found."""
        found = self.clusters.summary() if self.clusters else {"clusters": f"none: {self.why_not}"}
        found.pop("method", None)
        return RECIPE.arguments(self.recipe) | found

    def table(self) -> pd.DataFrame | None:
        """Return the number of regions in each cluster."""
        return self.clusters.table() if self.clusters else None

    def to_tree(self) -> xr.DataTree:
        """Return the whole state."""
        nodes = {f"{roi}_basis": pack(each) for roi, each in self.bases.items()}
        nodes |= {f"{roi}_scores": xr.DataTree(each) for roi, each in self.scores.items()}
        if self.clusters is not None and self.distances is not None:
            nodes["clusters"] = pack(self.clusters)
            nodes["distances"] = xr.DataTree(self.distances.to_dataset())
        root = {
            "recipe": RECIPE.arguments(self.recipe),
            "rois": list(self.bases),
            "why_not": self.why_not,
        }
        return xr.DataTree(xr.Dataset(attrs=root), nodes)

    @classmethod
    def from_tree(cls, tree: xr.DataTree) -> Self:
        """Rebuild the model."""
        recipe = dict(tree.attrs["recipe"])
        recipe.setdefault("grid", "native")  # Format 1 had no other.
        model = cls(Recipe.of(**recipe), why_not=tree.attrs["why_not"])
        for roi in tree.attrs["rois"]:
            model.bases[roi] = unpack(child(tree, f"{roi}_basis"), PatchBasis)
            model.scores[roi] = child(tree, f"{roi}_scores").to_dataset()
        if "clusters" in tree.children:
            model.distances = child(tree, "distances").to_dataset()["hellinger"]
            model.clusters = unpack(child(tree, "clusters"), RegionClusters)
        return model


def _in_batches(scores: Scores, keys: np.ndarray) -> list[_Batch]:
    batches = []
    for span in spans(len(keys), REGIONS_A_BATCH):
        own = {
            roi: each.isel(patch=each["region"].isin(keys[span]).to_numpy())
            for roi, each in scores.items()
        }
        batches.append(_Batch(keys[span], own))
    return batches


def _comparable(scores: xr.Dataset | None) -> np.ndarray:
    """Return the keys of the regions that have enough patches for a distance."""
    if scores is None:
        return np.empty(0, np.int64)
    counts = count_patches(coefficients_of(scores))
    return counts.index[counts >= MIN_POINTS].to_numpy(np.int64)
