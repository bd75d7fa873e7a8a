"""Images and synoptic maps out, as sunpy Maps."""

from typing import TYPE_CHECKING

import xarray as xr

from heliocube.aliases import Duration, Instant
from heliocube.errors import InputError
from heliocube.geometry import Images
from heliocube.io import images, synoptic

if TYPE_CHECKING:
    from sunpy.map import GenericMap, MapSequence


def to_map(
    ds: Images,
    variable: str | xr.DataArray | None = None,
    time: Instant | int | None = None,
    *,
    tolerance: Duration = "1D",
    rotation: int | None = None,
) -> "GenericMap":
    """Return one frame, or one rotation of synoptic maps, as a sunpy Map.

    Parameters
    ----------
    ds : xarray.Dataset or xarray.DataTree
        An image cube, a tree of cutouts, synoptic maps, or masks made from any of them. It may be
        cropped, strided, flipped or coarsened.
    variable : str or xarray.DataArray, optional
        The name of an image or mask in `ds`, or an array computed from it. By default, the field.
    time : datetime-like, astropy.time.Time or int, optional
        The nearest frame that has the variable is taken. An integer is a frame's position. It may
        be left out if only one frame has the variable.
    tolerance : str, timedelta or astropy.units.Quantity
        How far from `time` that frame may be.
    rotation : int, optional
        For synoptic maps, a Carrington rotation, in place of `time`.

    Returns
    -------
    sunpy.map.GenericMap
        With its own copy of the pixels, and a header built from the cube's coordinates.
    """
    if synoptic.is_maps(ds):
        return synoptic.to_map(ds, _or_field(variable, "Br"), time, rotation=rotation)
    if rotation is not None:
        raise InputError("rotation chooses among synoptic maps; choose a frame with time=")
    return images.to_map(ds, _or_field(variable, "magnetogram"), time, tolerance=tolerance)


def to_sequence(ds: Images, variable: str | xr.DataArray | None = None) -> "MapSequence":
    """Return every frame or rotation that has `variable` as a sunpy MapSequence, held in memory.

    Parameters
    ----------
    ds : xarray.Dataset or xarray.DataTree
    variable : str or xarray.DataArray, optional
        Both as for `to_map`.
    """
    if synoptic.is_maps(ds):
        return synoptic.to_sequence(ds, _or_field(variable, "Br"))
    return images.to_sequence(ds, _or_field(variable, "magnetogram"))


def _or_field(variable: str | xr.DataArray | None, field: str) -> str | xr.DataArray:
    return field if variable is None else variable
