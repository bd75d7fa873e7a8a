"""The xarray accessors: tables of functions, each imported on first use."""

from pkgutil import resolve_name
from types import MethodType
from typing import Any

import xarray as xr


class Delegate:
    """A method that is the function ``"module:name"``, given the xarray object first.

    The signature and docstring are the function's own, so they are written once.
    """

    def __init__(self, target: str) -> None:
        self.target = target

    def __get__(self, accessor: "Accessor | None", owner: type) -> Any:
        function = resolve_name(self.target)
        return function if accessor is None else MethodType(function, accessor.data)


class Accessor:
    """Hold the xarray object, and nothing else."""

    def __init__(self, data: Any) -> None:
        self.data = data

    def __repr__(self) -> str:
        names = [name for name, value in vars(type(self)).items() if isinstance(value, Delegate)]
        return f"<{type(self).__name__}: {', '.join(names)}>"


@xr.register_dataset_accessor("wind")
class WindAccessor(Accessor):
    """Solar-wind physics and classification, as ``ds.wind``."""

    derive = Delegate("heliocube.wind.derived:derive")
    rolling = Delegate("heliocube.wind.windows:rolling")
    cross_helicity = Delegate("heliocube.wind.helicity:cross_helicity")
    resample = Delegate("heliocube.io.wind:resample")
    scheme = Delegate("heliocube.wind.schemes:scheme")
    features = Delegate("heliocube.wind.features:features")
    fit = Delegate("heliocube.models.wind_fit:fit")
    class_statistics = Delegate("heliocube.wind.compare:class_statistics")
    backmap = Delegate("heliocube.wind.backmap:backmap")


@xr.register_dataset_accessor("som")
@xr.register_dataarray_accessor("som")
class SomAccessor(Accessor):
    """Self-organizing maps, as ``ds.som``."""

    fit = Delegate("heliocube.models.som:fit")
    search = Delegate("heliocube.models.search:search_lattice")


@xr.register_dataset_accessor("embed")
@xr.register_dataarray_accessor("embed")
class EmbedAccessor(Accessor):
    """Dimension reduction, as ``ds.embed``."""

    pca = Delegate("heliocube.models.embedding:pca")
    kpca = Delegate("heliocube.models.embedding:kpca")
    autoencoder = Delegate("heliocube.models.embedding:autoencoder")
    search = Delegate("heliocube.models.search:search_autoencoder")


@xr.register_dataset_accessor("cluster")
@xr.register_dataarray_accessor("cluster")
class ClusterAccessor(Accessor):
    """Clustering of samples, or of a matrix of distances, as ``ds.cluster``."""

    kmeans = Delegate("heliocube.models.clusters:kmeans")
    bgm = Delegate("heliocube.models.clusters:bgm")
    eacdc = Delegate("heliocube.models.region_clusters:eacdc")
    spectral = Delegate("heliocube.models.region_clusters:spectral")


@xr.register_dataset_accessor("sun")
class SunAccessor(Accessor):
    """Sunspots and active regions, as ``ds.sun``: on an image cube, and on its region table."""

    geometry = Delegate("heliocube.sun.masks:geometry")
    stara = Delegate("heliocube.sun.masks:stara")
    smart = Delegate("heliocube.sun.masks:smart")
    neutral_line = Delegate("heliocube.sun.masks:neutral_line")
    r_value = Delegate("heliocube.sun.masks:r_value")
    segment = Delegate("heliocube.sun.masks:segment")
    regions = Delegate("heliocube.sun.regions:regions")
    survey = Delegate("heliocube.sun.regions:survey")
    to_map = Delegate("heliocube.io.images:to_map")
    to_sequence = Delegate("heliocube.io.images:to_sequence")

    track = Delegate("heliocube.sun.tracking:track")
    select = Delegate("heliocube.sun.tracking:select")
    flares = Delegate("heliocube.sun.flares:flares")


@xr.register_datatree_accessor("sun")
class SunTreeAccessor(Accessor):
    """Masks and regions of cutouts, as ``tree.sun``."""

    segment = Delegate("heliocube.sun.masks:segment")
    regions = Delegate("heliocube.sun.regions:regions")


@xr.register_dataset_accessor("patches")
@xr.register_dataarray_accessor("patches")
@xr.register_datatree_accessor("patches")
class PatchesAccessor(Accessor):
    """Image patches, as ``ds.patches``: on images, then on patches, coefficients and distances."""

    extract = Delegate("heliocube.patches.extract:extract")
    factorize = Delegate("heliocube.models.patch_basis:factorize")
    intrinsic_dimension = Delegate("heliocube.patches.dictionaries:intrinsic_dimension")
    compare_dictionaries = Delegate("heliocube.patches.dictionaries:compare_dictionaries")
    hellinger = Delegate("heliocube.patches.distances:hellinger")
    mean_by = Delegate("heliocube.patches.distances:mean_by")
    mix = Delegate("heliocube.patches.distances:mix")
    sweep = Delegate("heliocube.patches.clustering:sweep")
