"""Flags as their words."""

import numpy as np
import xarray as xr

from heliocube.errors import InputError


def meanings(flags: xr.DataArray) -> xr.DataArray:
    """Return classes, masks or any other flags as their words.

    Classes are stored as small integers, so comparing them with a word is false everywhere.
    Compare their meanings.

    Parameters
    ----------
    flags : xarray.DataArray
        With the attributes ``flag_values`` and ``flag_meanings``. If it is lazy, so is the result.

    Returns
    -------
    xarray.DataArray
        Text, of the same shape. What was masked with ``where`` is ``"unclassified"``.

    Examples
    --------
    >>> import heliocube as hc
    >>> classes = hc.simulate.wind(days=3).wind.scheme("X15")
    >>> bool((hc.meanings(classes) == "coronal_hole").equals(classes == 0))
    True
    """
    if not isinstance(flags, xr.DataArray):
        raise InputError(
            f"meanings takes one variable, such as result.family, not a {type(flags).__name__}"
        )
    if not {"flag_values", "flag_meanings"} <= flags.attrs.keys():
        raise InputError(
            f"{flags.name or 'this array'} has no flag_values and flag_meanings, so it has no words"
        )
    values = np.atleast_1d(flags.attrs["flag_values"])
    words = np.array([*flags.attrs["flag_meanings"].split(), "unclassified"])

    def spell(codes: np.ndarray) -> np.ndarray:
        places = np.full(codes.shape, len(words) - 1)
        for place, value in enumerate(values):
            places[codes == value] = place
        if (unknown := codes[(places == len(words) - 1) & ~np.isnan(codes)]).size:
            raise InputError(f"{flags.name} holds {unknown[0]}, which is none of its flag_values")
        return words[places]

    spelt: xr.DataArray = xr.apply_ufunc(
        spell, flags, dask="parallelized", output_dtypes=[words.dtype], keep_attrs="drop_conflicts"
    )
    spelt.attrs = {key: value for key, value in flags.attrs.items() if not key.startswith("flag_")}
    return spelt
