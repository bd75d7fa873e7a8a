"""Where a cube's wind was measured."""

from collections.abc import Sequence

import xarray as xr

from heliocube.errors import InputError
from heliocube.missions import near_earth
from heliocube.variables.wind_measured import PLACE_NAMES as PLACE
from heliocube.wind.series import require

__all__ = ["PLACE", "near_earth", "require_place", "with_source"]


def require_place(ds: xr.Dataset, names: Sequence[str], purpose: str) -> None:
    """Refuse a cube that lacks one of these parts of its observer's place."""
    if missing := [name for name in names if name not in ds]:
        raise InputError(
            f"{purpose} needs the place of {ds.attrs.get('source', 'the observer')}, which the "
            f"data do not give; read its position file with them, or add {', '.join(missing)} "
            "(AU, and Carrington degrees) along time"
        )
    require(ds, names, purpose)


def with_source(labels: xr.DataArray, holder: xr.Dataset | xr.DataArray) -> xr.DataArray:
    """Mark labels with their cube's spacecraft, so that they are scored on its own events."""
    if "source" in holder.attrs:
        return labels.assign_attrs(source=holder.attrs["source"])
    return labels
