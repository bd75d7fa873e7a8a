"""The methods of ``ds.sun`` and ``tree.sun``."""

import xarray as xr

from heliocube import io, sun
from heliocube.accessors.base import Accessor, Delegate


@xr.register_dataset_accessor("sun")
class SunAccessor(Accessor):
    """Sunspots and active regions, as ``ds.sun``: on an image cube, and on its region table."""

    geometry = Delegate(lambda: sun.geometry)
    stara = Delegate(lambda: sun.stara)
    smart = Delegate(lambda: sun.smart)
    neutral_line = Delegate(lambda: sun.neutral_line)
    r_value = Delegate(lambda: sun.r_value)
    segment = Delegate(lambda: sun.segment)
    regions = Delegate(lambda: sun.regions)
    survey = Delegate(lambda: sun.survey)
    to_map = Delegate(lambda: io.to_map)
    to_sequence = Delegate(lambda: io.to_sequence)

    track = Delegate(lambda: sun.track)
    select = Delegate(lambda: sun.select)
    flares = Delegate(lambda: sun.flares)


@xr.register_datatree_accessor("sun")
class SunTreeAccessor(Accessor):
    """Masks and regions of cutouts, as ``tree.sun``."""

    segment = Delegate(lambda: sun.segment)
    regions = Delegate(lambda: sun.regions)
