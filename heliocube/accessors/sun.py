"""The ``sun`` accessor."""

import xarray as xr

from heliocube.accessors.base import Accessor, Delegate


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
