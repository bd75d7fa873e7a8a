"""The ``sun`` job's clustering: which regions to take, and each one's label."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from statistics import mode
from typing import NotRequired, Self, TypedDict

import astropy.units as u
import numpy as np
import xarray as xr

from heliocube import store
from heliocube.aliases import Attributes
from heliocube.errors import InputError, choose
from heliocube.geometry import Images
from heliocube.io.synoptic import is_maps
from heliocube.learn.rows import even_ranks
from heliocube.models.base import load_model
from heliocube.models.region_classifier import RECIPE, Recipe, RegionClassifier, Scores
from heliocube.models.region_types import N_CLUSTERS, RegionTypes, check_count, spot_groups
from heliocube.notes import counted
from heliocube.patches import counts
from heliocube.patches.clustering import label_variable
from heliocube.patches.distances import MAX_REGIONS
from heliocube.patches.kinds import PatchKind, require_same_kind
from heliocube.patches.scoring import Agreement
from heliocube.patches.views import coarse_kind
from heliocube.report.findings import ClusterFindings
from heliocube.sun import tracking
from heliocube.sun.cubes import Timeline
from heliocube.sun.partition import KEYS_PER_SECOND, second_of
from heliocube.sun.settings import Option, Settings

ENOUGH_TRACKS = 12
NEAR, FAR = 30, 60  # degrees from the central meridian
# The options that both methods have. Any other asks for the densities.
COUNTING_OPTIONS = ("size", "n_clusters", "random_state")


@dataclass(frozen=True)
class Sampling:
    """Which rows of the region table are clustered. `run_sun` describes the fields."""

    max_longitude: float | None = None
    per_track: int = 1
    max_regions: int = 1000

    def __post_init__(self) -> None:
        if not (1 <= self.max_regions <= MAX_REGIONS and self.per_track >= 1):
            raise InputError(
                f"max_regions must be from 1 to {MAX_REGIONS}, and per_track at least 1"
            )
        if self.max_longitude is not None and not self.max_longitude > 0:
            raise InputError(f"max_longitude must be above 0 degrees, not {self.max_longitude}")


@dataclass(frozen=True)
class Counting:
    """The settings of the default method, as `Recipe` holds those of the densities."""

    size: int = counts.SIZE
    n_clusters: int = N_CLUSTERS

    @classmethod
    def of(cls, options: Mapping[str, Option]) -> Self:
        """Check a job's options."""
        size, n_clusters = options.get("size", cls.size), options.get("n_clusters")
        n_clusters = cls.n_clusters if n_clusters is None else n_clusters
        if not (isinstance(size, int | np.integer) and isinstance(n_clusters, int | np.integer)):
            raise InputError("size and n_clusters must be whole numbers")
        counts.check_size(int(size))
        check_count(int(n_clusters))
        return cls(int(size), int(n_clusters))


class ClusterSummary(TypedDict):
    """What the clustering adds to a job's ``summary.json``."""

    selection: str
    regions_chosen: int
    regions_clustered: int
    cluster_sizes: list[int]
    not_clustered_because: str | None
    ari_three_classes: float | None
    ari_simple_complex: float | None
    clusters: NotRequired[int]
    silhouette: NotRequired[float]


@dataclass(frozen=True)
class Clustered:
    """What clustering a region table gave.

    Attributes
    ----------
    table : xarray.Dataset
        The whole table, with ``label``.
    chosen : xarray.Dataset
        The rows of the sample.
    selection : str
        Sentences on how they were chosen.
    model : RegionTypes or RegionClassifier
    embedding : xarray.DataArray or None
        The sample's coordinates, if the model has them.
    scores : dict of xarray.Dataset
        For the densities, the sample's coefficients by region of interest.
    agreement : Agreement
        With NOAA's classes.
    """

    table: xr.Dataset
    chosen: xr.Dataset
    selection: str
    model: RegionTypes | RegionClassifier
    embedding: xr.DataArray | None
    scores: Scores
    agreement: Agreement

    def summary(self) -> ClusterSummary:
        """Return the entries for ``summary.json``."""
        labels = self.table["label"].to_numpy()
        found = ClusterSummary(
            selection=self.selection,
            regions_chosen=self.chosen.sizes["region"],
            regions_clustered=int((labels >= 0).sum()),
            cluster_sizes=np.bincount(labels[labels >= 0]).tolist(),
            not_clustered_because=self.model.why_not or None,
            ari_three_classes=self.agreement.ari_three_classes,
            ari_simple_complex=self.agreement.ari_simple_complex,
        )
        if self.model.clusters is not None:
            found["clusters"] = self.model.clusters.n_clusters
            found["silhouette"] = self.model.clusters.silhouette
        return found

    def headline(self) -> list[str]:
        """Return the lines that end the job."""
        if self.model.clusters is None:
            return [f"No clusters: {self.model.why_not}", *self.agreement.headline()]
        clustered = counted(int((self.table["label"] >= 0).sum()), "region")
        line = f"{clustered} in {self.model.clusters.n_clusters} clusters"
        return [line, *self.agreement.headline()]

    def findings(self) -> ClusterFindings:
        """Return what the report shows of the clusters."""
        densities = self.model if isinstance(self.model, RegionClassifier) else None
        return ClusterFindings(
            method=[self.selection, _method(self.model)],
            model=densities,
            embedding=self.embedding,
            coefficients=None if densities is None else self.scores.get(densities.recipe.roi),
            agreement=self.agreement.ari_three_classes,
        )


@dataclass(frozen=True)
class Clustering:
    """How a job will cluster its regions.

    Attributes
    ----------
    recipe : Counting or Recipe
    settings : Settings
        Those of the masks, which the survey must use. A saved model brings its own.
    sampling : Sampling
    saved : RegionTypes, RegionClassifier or None
        The model to apply, if none is to be fitted.
    seconds : numpy.ndarray or None
        The times of the frames whose patches may be pooled; None for maps, which all may.
    """

    recipe: Counting | Recipe
    settings: Settings
    sampling: Sampling
    saved: RegionTypes | RegionClassifier | None
    seconds: np.ndarray | None

    @classmethod
    def plan(
        cls,
        cubes: Iterable[xr.Dataset],
        sampling: Sampling,
        model: store.Location | None,
        preset: str,
        options: Mapping[str, Option],
    ) -> Self:
        """Check a job's options and its saved model, before the long pass over the frames."""
        cubes = list(cubes)
        on_maps = any(map(is_maps, cubes))
        for name in options:
            choose("an option", name, [*RECIPE.parameters, *Settings().record()])
        ours = {name: value for name, value in options.items() if name in RECIPE.parameters}
        masks = {name: value for name, value in options.items() if name not in ours}
        if model is None:
            saved, recipe = None, _recipe(preset, ours, on_maps)
            settings = Settings.of(preset, **masks)
        elif ours:
            raise InputError(f"a saved model fixes {', '.join(ours)}; leave out one or the other")
        else:
            saved = _load(model)
            recipe = _recipe_of(saved)
            settings = Settings.recorded(saved.record, preset, **masks)
        if on_maps and isinstance(recipe, Recipe) and recipe.grid != "coarse":
            raise InputError(f"{model} was fitted on finer patches than synoptic maps have")
        seconds = None if on_maps else _poolable_seconds(cubes, recipe, saved)
        return cls(recipe, settings, sampling, saved, seconds)

    def parameters(self) -> Attributes:
        """Return the options that the job records, those of the masks included."""
        if isinstance(self.recipe, Counting):
            recipe = {"method": "counts", **asdict(self.recipe)}
        else:
            recipe = {"method": "densities", **RECIPE.arguments(self.recipe)}
        return recipe | self.settings.record() | asdict(self.sampling)

    def run(self, source: Images, table: xr.Dataset) -> Clustered:
        """Choose a sample of the tracked `table`, and cluster it or apply the saved model."""
        chosen, selection = self._choose(table)
        model: RegionTypes | RegionClassifier
        scores: Scores = {}
        options, embedding, labels = self.settings.record(), None, None
        if isinstance(self.recipe, Counting):
            found = counts.count(source, chosen, size=self.recipe.size, **options)
            if isinstance(self.saved, RegionTypes):
                model, labels = self.saved, self.saved.classify(found)["label"]
                embedding = self.saved.embed(found)
            else:
                model = RegionTypes.fit(found, self.recipe.n_clusters)
        else:
            patches = self.recipe.cutter.collect(source, chosen, None, **options)
            if isinstance(self.saved, RegionClassifier):
                model, scores = self.saved, self.saved.transform(patches)
                labels = self.saved.classify(scores)["label"]
            else:
                model = RegionClassifier.fit(patches, self.recipe)
                scores = model.scores
        if labels is None and model.clusters is not None:
            labels, embedding = model.clusters.labels, model.clusters["embedding"]
        table = table.assign(label=_over_table(labels, table))
        agreement = Agreement.of(table, chosen, simulated=bool(source.attrs.get("simulated")))
        return Clustered(table, chosen, selection, model, embedding, scores, agreement)

    def _choose(self, table: xr.Dataset) -> tuple[xr.Dataset, str]:
        """Return the rows to cluster, and sentences on how they were chosen."""
        groups = spot_groups(table)
        if isinstance(self.recipe, Recipe) and self.recipe.cutter.needs_continuum:
            groups = groups.isel(region=groups["spot_area"].to_numpy() > 0)
        if self.seconds is None:
            chosen = groups
            how = f"The sample takes every reliable spot group: {groups.sizes['region']:,} in all."
        else:
            poolable = np.isin(groups["region"].to_numpy() // KEYS_PER_SECOND, self.seconds)
            chosen, how = _nearest_the_meridian(groups.isel(region=poolable), self.sampling)
            if others := int((~poolable).sum()):
                how += f" It leaves out {others:,} of another field component or pixel size."
        count, most = chosen.sizes["region"], self.sampling.max_regions
        if isinstance(self.recipe, Recipe) and count > most:
            chosen = chosen.isel(region=even_ranks(count, most))
            how += f" To keep within the limit for pairwise distances, {most:,} of these were "
            how += "taken, evenly through the mission."
        return chosen, how


def _recipe(preset: str, options: Mapping[str, Option], on_maps: bool) -> Counting | Recipe:
    if preset == "default" and set(options) <= set(COUNTING_OPTIONS):
        return Counting.of(options)
    given = store.plain(options)
    if on_maps:
        given = {"roi": "strong_field", **given, "grid": "coarse"}
    return Recipe.of(preset, **given)


def _recipe_of(saved: RegionTypes | RegionClassifier) -> Counting | Recipe:
    if isinstance(saved, RegionTypes):
        return Counting(saved.size, len(saved.centres))
    return saved.recipe


def _load(path: store.Location) -> RegionTypes | RegionClassifier:
    model = load_model(path)
    if not isinstance(model, RegionTypes | RegionClassifier):
        raise InputError(f"{path} is a {model.model_type} model, not one of the sun job")
    if model.clusters is None:
        raise InputError(f"{path} has no clusters to apply: {model.why_not}")
    return model


def _poolable_seconds(
    cubes: list[xr.Dataset],
    recipe: Counting | Recipe,
    saved: RegionTypes | RegionClassifier | None,
) -> np.ndarray:
    """Return the times of the frames that give patches of the commonest kind, or of the model's."""
    needed = "magnetogram"
    if isinstance(recipe, Recipe) and recipe.cutter.needs_continuum:
        needed = "continuum"
    timeline = Timeline(cubes)
    found = timeline.frames(np.flatnonzero(timeline.has(needed)))
    if not found:
        return np.empty(0, np.int64)
    if isinstance(recipe, Recipe):
        kinds = list(map(recipe.cutter.kind_of, found))
    else:
        kinds = [coarse_kind(frame.pixel_size) for frame in found]
    wanted = mode(kinds)
    if saved is not None and (fitted := PatchKind.recorded(saved.record)) is not None:
        if not any(map(fitted.fits, set(kinds))):
            require_same_kind(wanted, fitted)
        wanted = fitted
    times = [frame.time for frame, kind in zip(found, kinds, strict=True) if wanted.fits(kind)]
    return second_of(np.array(times))


def _nearest_the_meridian(groups: xr.Dataset, sampling: Sampling) -> tuple[xr.Dataset, str]:
    for limit in (NEAR, FAR) if sampling.max_longitude is None else (sampling.max_longitude,):
        chosen = tracking.select(groups, limit * u.deg, sampling.per_track)
        if np.unique(chosen["track"]).size >= ENOUGH_TRACKS:
            break
    nearest = "the frame" if sampling.per_track == 1 else f"up to {sampling.per_track} frames"
    how = (
        f"The sample takes, from each spot group's track within {limit:g} degrees of the central "
        f"meridian, {nearest} nearest it: {chosen.sizes['region']:,} in all."
    )
    if sampling.max_longitude is None and limit == FAR:
        how += f" The usual {NEAR} degrees held fewer than {ENOUGH_TRACKS} tracks."
    return chosen, how


def _over_table(labels: xr.DataArray | None, table: xr.Dataset) -> xr.Variable:
    """Return a label for every row of the table; -1 for those outside the sample."""
    if labels is None:
        return label_variable("region", np.full(table.sizes["region"], -1), 0)
    return labels.reindex(region=table["region"].to_numpy(), fill_value=-1).variable


def _method(model: RegionTypes | RegionClassifier) -> str:
    """Say how regions were compared, or why they were not."""
    if model.clusters is None:
        return f"There are no clusters: {model.why_not}."
    if isinstance(model, RegionTypes):
        how = (
            "Regions are compared on how many of their magnetogram patches hold both polarities, "
            "or a strong minor one. Clusters are numbered from the least bipolar to the most."
        )
    else:
        how = (
            f"Regions are compared on the Hellinger distance between the densities of their "
            f"{model.recipe.factorization.upper()} patch coefficients."
        )
    count, silhouette = model.clusters.n_clusters, model.clusters.silhouette
    return f"{how} The {count} clusters have a mean silhouette of {silhouette}."
