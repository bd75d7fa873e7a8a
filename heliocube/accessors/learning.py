"""The methods of ``ds.som``, ``ds.embed`` and ``ds.cluster``."""

import xarray as xr

from heliocube import models
from heliocube.accessors.base import Accessor, Delegate


@xr.register_dataset_accessor("som")
@xr.register_dataarray_accessor("som")
class SomAccessor(Accessor):
    """Self-organizing maps, as ``ds.som``."""

    fit = Delegate(lambda: models.som.fit)
    search = Delegate(lambda: models.search_lattice)


@xr.register_dataset_accessor("embed")
@xr.register_dataarray_accessor("embed")
class EmbedAccessor(Accessor):
    """Dimension reduction, as ``ds.embed``."""

    pca = Delegate(lambda: models.pca)
    kpca = Delegate(lambda: models.kpca)
    autoencoder = Delegate(lambda: models.autoencoder)
    search = Delegate(lambda: models.search_autoencoder)


@xr.register_dataset_accessor("cluster")
@xr.register_dataarray_accessor("cluster")
class ClusterAccessor(Accessor):
    """Clustering of samples, or of a matrix of distances, as ``ds.cluster``."""

    kmeans = Delegate(lambda: models.kmeans)
    bgm = Delegate(lambda: models.bgm)
    eacdc = Delegate(lambda: models.eacdc)
    spectral = Delegate(lambda: models.spectral)
