"""Per-pixel products of a cube: geometry, spots, regions, the neutral line and the R-value.

Each call takes the options of `heliocube.sun.settings.Settings`, and ``preset="moon2016"``.
A lazy cube gives a lazy result. Masks hold -1 where there are no data, off the disk too.
A tree of cutouts gives a tree with the same nodes.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial
from typing import overload

import dask
import dask.array as da
import numpy as np
import xarray as xr

from heliocube.aliases import Attributes
from heliocube.geometry import DIMS, Images
from heliocube.parallel import n_threads
from heliocube.store import provenance
from heliocube.sun.apply import EVERYTHING, Read, RunLengths
from heliocube.sun.catalogs import Groups, ListedSpots
from heliocube.sun.cubes import is_lazy
from heliocube.sun.scene import Scene
from heliocube.sun.settings import DEFAULTS, Option, RMethod, Settings
from heliocube.sun.surveying import Survey
from heliocube.variables import attrs


@dataclass(frozen=True)
class Product:
    """An image, or a single number, that a `Scene` has under this name."""

    name: str
    dtype: str = "i1"
    dims: tuple[str, ...] = DIMS


LOG_R = Product("log_r", "f8", ("time",))
SMART = Product("smart", "i2")
REGION_NUMBER = Product("region_number", "i2")
SEGMENTS = (
    Product("stara"),
    SMART,
    Product("neutral_line"),
    Product("r_region"),
    LOG_R,
    Product("transient_test", "i1", ("time",)),
)
GEOMETRY = tuple(Product(name, "f4") for name in ("latitude", "longitude", "mu", "pixel_area"))


def values_of(products: Sequence[Product], scene: Scene) -> list[np.ndarray]:
    """Return these products of a scene."""
    if products == GEOMETRY:
        return list(scene.frame.locate())
    return [getattr(scene, product.name) for product in products]


def _stack(results: np.ndarray, item: int, shape: tuple[int, ...], kind: str) -> np.ndarray:
    return np.array([result[item] for result in results], kind).reshape(-1, *shape)


def gather(
    results: da.Array, products: Sequence[Product], cube: xr.Dataset, record: Attributes
) -> xr.Dataset:
    """Turn the lists that were mapped over `cube` into a lazy Dataset on its coordinates."""
    variables = {}
    for item, product in enumerate(products):
        name, dims = product.name, product.dims
        axes = {dim: cube.sizes[dim] for dim in dims[1:]}
        stack = partial(_stack, item=item, shape=tuple(axes.values()), kind=product.dtype)
        meta = np.empty((0,) * len(dims), product.dtype)
        array = da.blockwise(stack, dims, results, dims[:1], new_axes=axes, meta=meta, token=name)
        variables[name] = dims, array, attrs(name)
    return xr.Dataset(variables, cube.coords, record)


def _map[SameKind: (xr.Dataset, xr.DataTree)](
    images: SameKind, survey: Survey, products: Sequence[Product], record: Attributes | None = None
) -> SameKind:
    """Return some products of every frame, laid out as the images are."""
    timeline, made = survey.timeline, []
    is_in_memory = not any(map(is_lazy, timeline.cubes))
    runs: RunLengths = "long" if is_in_memory else "chunks"
    for cube, first in zip(timeline.cubes, timeline.starts, strict=False):
        numbers = first + np.arange(cube.sizes["time"])
        results = survey.map(partial(values_of, products), numbers, runs=runs)
        made.append(gather(results, products, cube, record or survey.record))
    if is_in_memory:
        made = list(dask.compute(*made, scheduler="threads", num_workers=n_threads()))
    if isinstance(images, xr.DataTree):
        root = {"/": xr.Dataset(attrs=images.attrs)}
        return xr.DataTree.from_dict(root | dict(zip(survey.paths, made, strict=True)))
    return made[0] if "time" in images.dims else made[0].isel(time=0)


def _mask(
    images: Images, product: Product, method: str, reads: Sequence[Read], settings: Settings
) -> xr.DataArray | xr.DataTree:
    """Return the one mask of a `method`, which cannot do without the first of `reads`."""
    survey = Survey.of(images, settings, reads=reads)
    survey.timeline.require(reads[0], method)
    if isinstance(images, xr.DataTree):
        return _map(images, survey, [product])
    return _map(images, survey, [product])[product.name].assign_attrs(survey.record)


def geometry[SameKind: (xr.Dataset, xr.DataTree)](images: SameKind) -> SameKind:
    """Return where each pixel lies on the Sun. It reads no pixels.

    Returns
    -------
    xarray.Dataset
        ``mu``, Stonyhurst ``latitude`` and ``longitude`` in degrees, and ``pixel_area`` in square
        megametres. All are NaN off the disk.
    """
    survey = Survey.of(images, DEFAULTS, reads=())
    return _map(images, survey, GEOMETRY, provenance({}, survey.inputs))


@overload
def stara(images: xr.Dataset, **options: Option) -> xr.DataArray: ...
@overload
def stara(images: xr.DataTree, **options: Option) -> xr.DataTree: ...
def stara(images: Images, **options: Option) -> xr.DataArray | xr.DataTree:
    """Find sunspots in the continuum with STARA (Watson et al. 2011).

    Parameters
    ----------
    images : xarray.Dataset or xarray.DataTree
        An image cube, or cutouts.
    **options
        ``spot_radius``, ``spot_contrast`` and ``reject_faculae``.

    Returns
    -------
    xarray.DataArray
        0 quiet, 1 penumbra, 2 umbra; -1 with no data, and beyond 0.98 radii.
    """
    return _mask(images, Product("stara"), "STARA", ["continuum"], Settings.of(**options))


@overload
def smart(images: xr.Dataset, **options: Option) -> xr.DataArray: ...
@overload
def smart(images: xr.DataTree, **options: Option) -> xr.DataTree: ...
def smart(images: Images, **options: Option) -> xr.DataArray | xr.DataTree:
    """Find magnetic regions with SMART (Higgins et al. 2011).

    What is absent from the magnetogram before is dropped as a transient. A frame with none within
    ``max_gap`` skips that test: `segment` and `regions` say so in ``transient_test``.

    Parameters
    ----------
    images : xarray.Dataset or xarray.DataTree
        An image cube, or cutouts.
    **options
        ``smart_sigma``, ``smart_threshold``, ``smart_speck``, ``smart_margin`` and ``max_gap``.

    Returns
    -------
    xarray.DataArray
        Each frame's regions numbered from the largest, 0 outside; -1 with no data, and beyond
        0.99 radii.
    """
    return _mask(images, SMART, "SMART", ["magnetogram", "earlier"], Settings.of(**options))


@overload
def neutral_line(images: xr.Dataset, **options: Option) -> xr.DataArray: ...
@overload
def neutral_line(images: xr.DataTree, **options: Option) -> xr.DataTree: ...
def neutral_line(images: Images, **options: Option) -> xr.DataArray | xr.DataTree:
    """Mark the band around the neutral line, inside SMART regions.

    Parameters
    ----------
    images : xarray.Dataset or xarray.DataTree
        An image cube, or cutouts.
    **options
        ``line_threshold``, ``line_sigma``, ``line_speck``, ``line_width``, ``distance`` ("exact"
        or "fast_marching"), and SMART's. ``preset="moon2016"`` uses raw pixels and fast marching.

    Returns
    -------
    xarray.DataArray
        1 in the band, 0 outside, -1 with no data.
    """
    band, settings = Product("neutral_line"), Settings.of(**options)
    return _mask(images, band, "the neutral line", ["magnetogram", "earlier"], settings)


def r_value[SameKind: (xr.Dataset, xr.DataTree)](
    images: SameKind,
    method: RMethod | None = None,
    *,
    debrecen: ListedSpots = None,
    **options: Option,
) -> SameKind:
    """Sum each frame's unsigned field near strong neutral lines.

    Parameters
    ----------
    images : xarray.Dataset or xarray.DataTree
        An image cube, or cutouts.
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
        ``log_r`` for each time: 0 with no strong neutral line, NaN with no data or on pixels that
        are too coarse. ``r_weight`` for each pixel. `regions` gives each region's own ``log_r``.
    """
    if method is not None:
        options["r_method"] = method
    settings = Settings.of(**options)
    reads: Collection[Read] = EVERYTHING if settings.r_method == "moon" else ["magnetogram"]
    survey = Survey.of(images, settings, debrecen=debrecen, reads=reads)
    survey.timeline.require("magnetogram", "the R-value")
    return _map(images, survey, [LOG_R, Product("r_weight", "f4")])


def segment[SameKind: (xr.Dataset, xr.DataTree)](
    images: SameKind, srs: Groups = None, *, debrecen: ListedSpots = None, **options: Option
) -> SameKind:
    """Make all the masks, reading each frame once.

    Parameters
    ----------
    images : xarray.Dataset or xarray.DataTree
        An image cube, or cutouts.
    srs : path or pandas.DataFrame, optional
        NOAA's region summaries. They add the mask ``region_number``, which has each row of
        ``regions(srs)`` under the number in its column of that name.
    debrecen, **options
        As for `stara`, `smart`, `neutral_line` and `r_value`, whose method is ``r_method``.

    Returns
    -------
    xarray.Dataset or xarray.DataTree
        The masks ``stara``, ``smart``, ``neutral_line`` and ``r_region`` (where the R-value has
        weight), and each frame's ``log_r`` and ``transient_test``.
    """
    survey = Survey.of(images, Settings.of(**options), srs, debrecen)
    return _map(images, survey, segments(survey))


def segments(survey: Survey) -> tuple[Product, ...]:
    """Return what `segment` makes."""
    return SEGMENTS if survey.srs is None else (*SEGMENTS, REGION_NUMBER)
