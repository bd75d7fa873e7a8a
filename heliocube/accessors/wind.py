"""The methods of ``ds.wind``."""

import xarray as xr

from heliocube import io, models, sources, wind
from heliocube.accessors.base import Accessor, Delegate


@xr.register_dataset_accessor("wind")
class WindAccessor(Accessor):
    """Solar-wind physics and classification, as ``ds.wind``."""

    derive = Delegate(lambda: wind.derive)
    rolling = Delegate(lambda: wind.rolling)
    cross_helicity = Delegate(lambda: wind.cross_helicity)
    resample = Delegate(lambda: io.resample)
    scheme = Delegate(lambda: wind.scheme)
    features = Delegate(lambda: wind.features)
    fit = Delegate(lambda: models.wind_fit.fit)
    class_statistics = Delegate(lambda: wind.class_statistics)
    backmap = Delegate(lambda: wind.backmap)
    to_1au = Delegate(lambda: wind.to_1au)
    classify = Delegate(lambda: wind.classify)
    events = Delegate(lambda: wind.events)
    type_shares = Delegate(lambda: wind.type_shares)
    polarity = Delegate(lambda: wind.polarity)
    superpose = Delegate(lambda: wind.superpose)
    footpoints = Delegate(lambda: sources.footpoints)
    icme_rule = Delegate(lambda: wind.icme_rule)
