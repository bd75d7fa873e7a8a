"""Describe each region by a few numbers from the coarse grid, without keeping its patches."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import xarray as xr

from heliocube.errors import InputError
from heliocube.geometry import Images
from heliocube.patches.cutting import MAX_SIZE
from heliocube.patches.kinds import PatchKind, require_same_kind
from heliocube.patches.views import View, cells_of, coarse_kind, map_views, origin_of, regions_of
from heliocube.store import provenance
from heliocube.sun import mount_wilson
from heliocube.sun.settings import Option, Settings
from heliocube.sun.synoptic_grid import Cells
from heliocube.sun.table import Columns
from heliocube.variables import attrs

SIZE = mount_wilson.WIDE_PATCH
# In gauss. Close opposite polarities mark a complex group; a strong minor one, a bipole.
BIPOLAR_LEVELS = (100, 200, 300)
MINOR_LEVELS = (300, 400, 500, 600, 700)


@dataclass(frozen=True)
class _Described:
    """Some numbers for each of some regions of one frame or map."""

    kind: PatchKind
    keys: np.ndarray
    columns: Columns


def _describe(func: Callable[[Cells], Columns], view: View, keys: np.ndarray) -> _Described:
    cells, numbers = cells_of(view, keys)
    columns = {name: values[numbers] for name, values in func(cells).items()}
    return _Described(coarse_kind(origin_of(view)[1]), keys, columns)


def _gather(
    source: Images,
    regions: xr.Dataset | None,
    func: Callable[[Cells], Columns],
    **options: Option,
) -> tuple[xr.Dataset, list[PatchKind]]:
    """Return what `func` gives for each region, and the kinds of the images."""
    table = regions_of(source, regions, **options)
    parts = list(map_views(source, table, partial(_describe, func), None, **options))
    keys = np.concatenate([np.empty(0, np.int64), *(part.keys for part in parts)])
    columns = {
        name: ("region", np.concatenate([empty, *(part.columns[name] for part in parts)]))
        for name, empty in func(Cells.empty()).items()
    }
    record = provenance(
        Settings.recorded(table.attrs, **options).record(), table.attrs.get("inputs")
    )
    found = xr.Dataset(columns, {"region": ("region", keys, attrs("region"))}, record)
    return found.sortby("region"), [part.kind for part in parts]


def describe(source: Images, regions: xr.Dataset | None = None, **options: Option) -> xr.Dataset:
    """Return the inputs of the Mount Wilson estimate, for a model of your own.

    Parameters
    ----------
    source, regions, **options
        As for `extract`.

    Returns
    -------
    xarray.Dataset
        Over ``region``: the logarithms of each region's properties, and of sums over its patches.
    """
    return _gather(source, regions, mount_wilson.describe, **options)[0]


def _counts(size: int, cells: Cells) -> Columns:
    most, least = cells.extremes(size)
    weaker, centre, runs = np.minimum(most, -least), cells.field[cells.y, cells.x], cells.runs
    counts = {f"bipolar_{level}": runs.sum(weaker > level) for level in BIPOLAR_LEVELS}
    for level in MINOR_LEVELS:
        counts[f"minor_{level}"] = np.minimum(runs.sum(centre > level), runs.sum(centre < -level))
    return counts


def check_size(size: int) -> None:
    """Refuse a side that a counted patch cannot have."""
    if size not in range(3, MAX_SIZE + 1, 2):
        raise InputError(f"size must be an odd number from 3 to {MAX_SIZE}, not {size}")


def count(
    source: Images,
    regions: xr.Dataset | None = None,
    *,
    size: int = SIZE,
    **options: Option,
) -> xr.Dataset:
    """Count each region's patches of eight kinds, which tell how bipolar it is.

    The patches are of the radial field on the coarse grid, so all instruments are counted alike
    and no continuum is needed.

    Parameters
    ----------
    source, regions, **options
        As for `extract`.
    size : int
        The side of a patch, in cells of 6 by 4 Mm.

    Returns
    -------
    xarray.Dataset
        ``counts`` over ``(region, word)``. The word ``bipolar_200`` is a patch that holds both
        polarities beyond 200 G. ``minor_500`` is one whose centre is beyond 500 G, in the polarity
        that has fewer of those.

    Examples
    --------
    >>> import heliocube as hc
    >>> hc.simulate.sun(1, size=512).patches.count().counts.dims
    ('region', 'word')
    """
    check_size(size)
    found, kinds = _gather(source, regions, partial(_counts, size), **options)
    for kind in kinds:
        require_same_kind(kinds[0], kind)
    values = found.to_dataarray("word").T.astype(np.int32).drop_attrs(deep=False)
    counts = (
        values.assign_attrs(attrs("counts")).to_dataset(name="counts").assign_attrs(found.attrs)
    )
    if kinds:
        counts.attrs |= kinds[0].attrs()
    counts.attrs["parameters"] |= {"size": size}
    return counts
