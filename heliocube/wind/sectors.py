"""The magnetic sector: whether the field points away from the Sun or towards it."""

import numpy as np
import xarray as xr

from heliocube import variables
from heliocube.aliases import Duration
from heliocube.errors import InputError
from heliocube.wind.scaling import spiral_pitch, to_1au
from heliocube.wind.series import lacking, pointwise

# The variable and sign that stand for each of R, T and N. At Earth, the frames other than RTN
# differ from it by a turn about the radial, of at most 7 degrees for GSE.
FRAMES = (
    {"Br": 1, "Bt": 1, "Bn": 1},
    {"Bgse_x": -1, "Bgse_y": -1, "Bgse_z": 1},
    {"Bgsm_x": -1, "Bgsm_y": -1, "Bgsm_z": 1},
)


def field_components(ds: xr.Dataset, count: int = 3) -> dict[str, int]:
    """Return the name and sign of the first `count` of R, T and N, from the best frame, if any."""
    frames = (dict(list(frame.items())[:count]) for frame in FRAMES)
    return next((frame for frame in frames if not lacking(ds, list(frame))), {})


def polarity(ds: xr.Dataset, window: Duration | None = None) -> xr.DataArray:
    """Return the magnetic sector: the sign of the field along Parker's spiral.

    Parameters
    ----------
    ds : xarray.Dataset
        With `Br` and `Bt`, or the field in GSE or GSM. The spiral follows the speed and the
        observer's place; where there is no speed it is that of 400 km/s. If the cube is lazy, so
        is the result.
    window : str, timedelta or astropy.units.Quantity, optional
        Average the field over this centred window first, to pass over brief folds.

    Returns
    -------
    xarray.DataArray
        +1 away from the Sun, -1 towards it, and NaN where it is unknown.

    Examples
    --------
    >>> import xarray as xr
    >>> import heliocube as hc
    >>> field = xr.Dataset({"Br": ("time", [3.0, -1.0]), "Bt": ("time", [-3.0, 4.0])})
    >>> field.wind.polarity().values
    array([ 1., -1.], dtype=float32)
    """
    components = field_components(ds, 2)
    if not components:
        raise InputError("the polarity needs Br and Bt in nT, or the field in GSE or GSM")
    ds = to_1au(ds)
    radial, tangential = (sign * ds[name] for name, sign in components.items())
    along = xr.Dataset({"along": radial - tangential * spiral_pitch(ds)}, attrs=ds.attrs)
    if window is not None:
        from heliocube.wind.windows import rolling

        mean = rolling(along, "along", window, "mean", center=True, min_samples=1)["along_mean"]
        along["along"] = mean.where(along["along"].notnull())
    return pointwise(
        along,
        ["along"],
        lambda table: [table["along"] / np.abs(table["along"])],
        {"polarity": variables.attrs("polarity")},
        np.float32,
    )["polarity"]
