"""The ``som``, ``embed`` and ``cluster`` accessors, for any Dataset or 2-D DataArray."""

import xarray as xr

from heliocube.accessors.base import Accessor, Delegate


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
