"""From pixels to heliographic coordinates, and solar rotation, in closed form.

An **image cube** is a Dataset with dimensions ``(time, y, x)``:

- ``continuum`` and ``magnetogram`` are float32 and on one pixel grid, with NaN for missing. Both
  are always there; ``has_continuum`` and ``has_magnetogram`` say which a frame really has, and the
  other is all NaN. Values are as recorded, and may extend past the limb: mask with `Frame.disk`.
- ``time`` is mid-exposure in UTC, as ``datetime64[ns]``, rising.
- ``x`` and ``y`` hold zero-based pixel positions in the original frame, so a crop, stride, flip or
  coarsen made with xarray keeps the geometry.
- Each field of `Frame` but ``shape`` is an in-memory coordinate on ``time``, under the same name.
  ``source_file`` is there only if the images came from files.

`frames` gives one `Frame` per time, and `cube_coords` goes the other way. Angles are in degrees.
Longitudes are Stonyhurst, west positive, in [-180, 180), unless they are called Carrington.
"""

from heliocube.geometry.cube import (
    DIMS,
    OBSERVABLES,
    Images,
    Observable,
    cube_coords,
    cubes_in,
    frames,
    standard_images,
    view_from_earth,
)
from heliocube.geometry.ephemeris import (
    AU,
    Ephemeris,
    earth_ephemeris,
    stonyhurst_longitude,
    tai_minus_utc,
)
from heliocube.geometry.frame import SOLAR_RADIUS, Frame, Surface
from heliocube.geometry.sphere import (
    CARRINGTON_RATE,
    angular_distance,
    rotate_longitude,
    rotation_rate,
    wrap_longitude,
)

__all__ = [
    "AU",
    "CARRINGTON_RATE",
    "DIMS",
    "OBSERVABLES",
    "SOLAR_RADIUS",
    "Ephemeris",
    "Frame",
    "Images",
    "Observable",
    "Surface",
    "angular_distance",
    "cube_coords",
    "cubes_in",
    "earth_ephemeris",
    "frames",
    "rotate_longitude",
    "rotation_rate",
    "standard_images",
    "stonyhurst_longitude",
    "tai_minus_utc",
    "view_from_earth",
    "wrap_longitude",
]
