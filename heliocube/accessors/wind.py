"""The ``wind`` accessor."""

import xarray as xr

from heliocube.accessors.base import Accessor, Delegate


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
