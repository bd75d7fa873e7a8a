"""The ``patches`` accessor."""

import xarray as xr

from heliocube.accessors.base import Accessor, Delegate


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
