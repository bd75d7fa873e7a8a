"""Keeping a classifier from pooling the composition of ACE's two SWICS instruments unawares."""

from collections.abc import Iterable, Sequence

import xarray as xr

from heliocube.missions import near_earth
from heliocube.missions.spacecraft.ace import SWICS_AFTER_ANOMALY, SWICS_ANOMALY
from heliocube.notes import warn
from heliocube.variables.wind_measured import SWICS


def versions(ds: xr.Dataset, names: Iterable[str]) -> list[str]:
    """Return the versions of SWICS behind these variables, by the reader's note or the dates."""
    used = {variable.name for variable in SWICS}.intersection(names, ds)
    if not used or ds.attrs.get("simulated") or not ds.sizes["time"] or not near_earth(ds):
        return []
    if "swics_version" in ds.attrs:
        found = ds.attrs["swics_version"].split("+")
    else:
        ends = ds.indexes["time"][[0, -1]]
        found = ["1.1" if time.value < SWICS_ANOMALY else SWICS_AFTER_ANOMALY for time in ends]
    # Processing version 3.0 agrees with 1.1 in the charge states, but not in Fe/O.
    return sorted({"1.1" if v == "3.0" and "FetoO" not in used else v for v in found})


def warn_if_pooled(found: Sequence[str]) -> None:
    """Warn of training data from several versions."""
    if len(found) > 1:
        warn(
            "the data span the SWICS anomaly of 2011-08-23, after which composition is not "
            "comparable; fit each side on its own"
        )


def warn_if_new(found: Sequence[str], fitted: Sequence[str]) -> None:
    """Warn of data from a version that a model was not fitted on."""
    if fitted and set(found) - set(fitted):
        warn(
            f"the model was fitted on SWICS {' and '.join(fitted)}, and the data are from "
            f"SWICS {' and '.join(found)}, whose composition differs; fit each on its own"
        )
