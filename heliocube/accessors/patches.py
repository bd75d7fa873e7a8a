"""The methods of ``ds.patches``."""

import xarray as xr

from heliocube import models, patches
from heliocube.accessors.base import Accessor, Delegate


@xr.register_dataset_accessor("patches")
@xr.register_dataarray_accessor("patches")
@xr.register_datatree_accessor("patches")
class PatchesAccessor(Accessor):
    """Image patches, as ``ds.patches``: on images, then on patches, coefficients and distances."""

    extract = Delegate(lambda: patches.extract)
    count = Delegate(lambda: patches.count)
    describe = Delegate(lambda: patches.describe)
    fit = Delegate(lambda: models.cluster_regions)
    fit_mount_wilson = Delegate(lambda: models.fit_mount_wilson)
    factorize = Delegate(lambda: models.factorize)
    intrinsic_dimension = Delegate(lambda: patches.intrinsic_dimension)
    compare_dictionaries = Delegate(lambda: patches.compare_dictionaries)
    hellinger = Delegate(lambda: patches.hellinger)
    mean_by = Delegate(lambda: patches.mean_by)
    mix = Delegate(lambda: patches.mix)
    sweep = Delegate(lambda: patches.sweep)
