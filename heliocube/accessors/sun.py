"""The methods of ``ds.sun`` and ``tree.sun``."""

import xarray as xr

from heliocube import io, sun
from heliocube.accessors.base import Accessor, Delegate


@xr.register_datatree_accessor("sun")
class ImagesAccessor(Accessor):
    """Sunspots and active regions in images. A tree of cutouts has these calls as ``tree.sun``."""

    geometry = Delegate[xr.Dataset, ..., xr.Dataset](lambda: sun.geometry)
    stara = Delegate(lambda: sun.stara)
    smart = Delegate(lambda: sun.smart)
    neutral_line = Delegate(lambda: sun.neutral_line)
    r_value = Delegate[xr.Dataset, ..., xr.Dataset](lambda: sun.r_value)
    segment = Delegate[xr.Dataset, ..., xr.Dataset](lambda: sun.segment)
    regions = Delegate(lambda: sun.regions)
    spots = Delegate(lambda: sun.spots)
    cutout = Delegate(lambda: sun.cutout)
    to_map = Delegate(lambda: io.to_map)
    to_sequence = Delegate(lambda: io.to_sequence)


@xr.register_dataset_accessor("sun")
class SunAccessor(ImagesAccessor):
    """Sunspots and active regions, as ``ds.sun``: on an image cube, and on its region table."""

    survey = Delegate(lambda: sun.survey)

    track = Delegate(lambda: sun.track)
    select = Delegate(lambda: sun.select)
    flares = Delegate(lambda: sun.flares)
    to_table = Delegate(lambda: sun.to_table)
