"""Per-pixel products of a cube: geometry, spots, regions, the neutral line and the R-value.

Each call takes the options of `heliocube.sun.settings.Settings`, and ``preset="moon2016"``.
A lazy cube gives a lazy result. Masks hold -1 where there are no data, off the disk too.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
import xarray as xr

from heliocube.parallel import n_threads
from heliocube.store import provenance
from heliocube.sun.apply import DIMS, EVERYTHING, Mapper, as_cube, is_lazy, require
from heliocube.sun.catalogs import Catalog
from heliocube.sun.scene import Scene
from heliocube.sun.settings import DEFAULTS, Settings
from heliocube.variables import attrs

SEGMENTS = ("stara", "smart", "neutral_line", "r_region", "log_r", "transient_test")
GEOMETRY = ("latitude", "longitude", "mu", "pixel_area")
_PER_FRAME = ("log_r", "transient_test")
_DTYPES = {"smart": "i2", "log_r": "f8"} | dict.fromkeys((*GEOMETRY, "r_weight"), "f4")


def products(names: Sequence[str], scene: Scene) -> dict[str, Any]:
    """Return the named products of a scene."""
    if names == GEOMETRY:
        return dict(zip(GEOMETRY, scene.frame.locate(), strict=True))
    return {name: getattr(scene, name) for name in names}


def _stack(results: np.ndarray, name: str, shape: tuple[int, ...], kind: str) -> np.ndarray:
    return np.array([result[name] for result in results], kind).reshape(-1, *shape)


def gather(results: da.Array, names: Sequence[str], cube: xr.Dataset, record: dict) -> xr.Dataset:
    """Turn the dictionaries that were mapped over `cube` into a lazy Dataset on its coordinates."""
    variables = {}
    for name in names:
        dims = DIMS[:1] if name in _PER_FRAME else DIMS
        axes, kind = {dim: cube.sizes[dim] for dim in dims[1:]}, _DTYPES.get(name, "i1")
        stack = partial(_stack, name=name, shape=tuple(axes.values()), kind=kind)
        meta = np.empty((0,) * len(dims), kind)
        array = da.blockwise(stack, dims, results, dims[:1], new_axes=axes, meta=meta, token=name)
        variables[name] = dims, array, attrs(name)
    return xr.Dataset(variables, cube.coords, record)


def describe(cube: xr.Dataset, settings: Settings) -> dict[str, Any]:
    """Return the attributes that record how a product of `cube` was made."""
    record = provenance(settings.record(), cube.attrs.get("inputs", ()))
    if {"old", "uncalibrated"} & set(np.ravel(cube.coords.get("calibration", ()))):
        record["comment"] = (
            "Fields were brought to MDI's recalibrated scale by an approximate factor "
            "(1.7 for the old calibration)."
        )
    return record


def _map(
    ds: xr.Dataset,
    names: Sequence[str],
    reads: Sequence[str],
    settings: Settings,
    spots: Catalog | None = None,
    method: str = "",
) -> xr.Dataset:
    """Map scenes' products over a cube. A named `method` cannot do without the first of `reads`."""
    cube = as_cube(ds)
    if method:
        require([cube], reads[0], method)
    known = {} if spots is None else {"debrecen": spots.near(cube["time"].to_numpy())}
    mapper = Mapper(cube, settings, reads)
    results = mapper(partial(products, names), np.arange(cube.sizes["time"]), **known)
    out = gather(results, names, cube, describe(cube, settings))
    if not is_lazy(ds):
        out = out.compute(scheduler="threads", num_workers=n_threads())
    return out if "time" in ds.dims else out.isel(time=0)


def _mask(
    ds: xr.Dataset, name: str, method: str, reads: Sequence[str], options: dict
) -> xr.DataArray:
    out = _map(ds, [name], reads, Settings.of(**options), method=method)
    return out[name].assign_attrs(out.attrs)


def geometry(ds: xr.Dataset) -> xr.Dataset:
    """Return where each pixel lies on the Sun. It reads no pixels.

    Returns
    -------
    xarray.Dataset
        ``mu``, Stonyhurst ``latitude`` and ``longitude`` in degrees, and ``pixel_area`` in square
        megametres. All are NaN off the disk.
    """
    return _map(ds, GEOMETRY, (), DEFAULTS).assign_attrs(parameters={})


def stara(ds: xr.Dataset, **options: Any) -> xr.DataArray:
    """Find sunspots in the continuum with STARA (Watson et al. 2011).

    Parameters
    ----------
    ds : xarray.Dataset
        An image cube.
    **options
        ``spot_radius`` and ``spot_contrast``.

    Returns
    -------
    xarray.DataArray
        0 quiet, 1 penumbra, 2 umbra; -1 with no data, and beyond 0.98 radii.
    """
    return _mask(ds, "stara", "STARA", ["continuum"], options)


def smart(ds: xr.Dataset, **options: Any) -> xr.DataArray:
    """Find magnetic regions with SMART (Higgins et al. 2011).

    What is absent from the magnetogram before is dropped as a transient. A frame with none within
    ``max_gap`` skips that test: `segment` and `regions` say so in ``transient_test``.

    Parameters
    ----------
    ds : xarray.Dataset
        An image cube.
    **options
        ``smart_sigma``, ``smart_threshold``, ``smart_speck``, ``smart_margin`` and ``max_gap``.

    Returns
    -------
    xarray.DataArray
        Each frame's regions numbered from the largest, 0 outside; -1 with no data, and beyond
        0.99 radii.
    """
    return _mask(ds, "smart", "SMART", ["magnetogram", "earlier"], options)


def neutral_line(ds: xr.Dataset, **options: Any) -> xr.DataArray:
    """Mark the band around the neutral line, inside SMART regions.

    Parameters
    ----------
    ds : xarray.Dataset
        An image cube.
    **options
        ``line_threshold``, ``line_sigma``, ``line_speck``, ``line_width``, ``distance`` ("exact"
        or "fast_marching"), and SMART's. ``preset="moon2016"`` uses raw pixels and fast marching.

    Returns
    -------
    xarray.DataArray
        1 in the band, 0 outside, -1 with no data.
    """
    return _mask(ds, "neutral_line", "the neutral line", ["magnetogram", "earlier"], options)


def r_value(
    ds: xr.Dataset, method: str | None = None, *, debrecen: Any = None, **options: Any
) -> xr.Dataset:
    """Sum each frame's unsigned field near strong neutral lines.

    Parameters
    ----------
    ds : xarray.Dataset
        An image cube.
    method : {"schrijver", "moon", "jsoc"}, optional
        Schrijver (2007), the default; Moon et al. (2016), on a sinusoidal map around the spots; or
        the ``R_VALUE`` of SHARP and SMARP headers.
    debrecen : path or pandas.DataFrame, optional
        Spots for "moon". STARA gives them for a frame with no entry within 36 hours.
    **options
        ``r_threshold``.

    Returns
    -------
    xarray.Dataset
        ``log_r`` for each time: 0 with no strong neutral line, NaN with no data. ``r_weight`` for
        each pixel. `regions` gives each region's own ``log_r``.
    """
    settings = Settings.of(**options | ({} if method is None else {"r_method": method}))
    reads = EVERYTHING if settings.r_method == "moon" else ["magnetogram"]
    spots = Catalog.of_spots(debrecen)
    return _map(ds, ["log_r", "r_weight"], reads, settings, spots, method="the R-value")


def segment(
    source: xr.Dataset | xr.DataTree, *, debrecen: Any = None, **options: Any
) -> xr.Dataset | xr.DataTree:
    """Make all the masks, reading each frame once.

    Parameters
    ----------
    source : xarray.Dataset or xarray.DataTree
        An image cube, or cutouts.
    debrecen, **options
        As for `stara`, `smart`, `neutral_line` and `r_value`, whose method is ``r_method``.

    Returns
    -------
    xarray.Dataset or xarray.DataTree
        The masks ``stara``, ``smart``, ``neutral_line`` and ``r_region`` (where the R-value has
        weight), and each frame's ``log_r`` and ``transient_test``.
    """
    settings, spots = Settings.of(**options), Catalog.of_spots(debrecen)

    def masks(ds: xr.Dataset) -> xr.Dataset:
        return _map(ds, SEGMENTS, EVERYTHING, settings, spots)

    if isinstance(source, xr.DataTree):
        return source.map_over_datasets(lambda ds: masks(ds.copy()) if ds.data_vars else ds)
    return masks(source)
