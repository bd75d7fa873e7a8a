"""The tables of regions and of spots, and the way back from their rows to their pixels."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from uuid import uuid4

import numpy as np
import pandas as pd
import xarray as xr
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import Task, TaskRef
from dask.typing import Key

from heliocube.aliases import Attributes
from heliocube.errors import InputError
from heliocube.geometry import DIMS, Images
from heliocube.io.synoptic import is_maps
from heliocube.parallel import spans
from heliocube.sun import masks, properties, spot_properties, synoptic
from heliocube.sun.apply import EVERYTHING, Mapper
from heliocube.sun.catalogs import Catalog, Groups, ListedSpots, parse_splits
from heliocube.sun.cubes import Timeline, cubes_of
from heliocube.sun.partition import frames_of
from heliocube.sun.scene import Scene
from heliocube.sun.settings import Option, Settings
from heliocube.sun.surveying import Found, Survey
from heliocube.sun.table import REGIONS, SPOTS, in_key_order, need_columns, numbered
from heliocube.sun.tracking import track

BATCH = 128  # frames whose results `map_regions` holds at once


def regions(
    images: Images, srs: Groups = None, *, debrecen: ListedSpots = None, **options: Option
) -> xr.Dataset:
    """Measure and track the active regions of every frame, reading each frame once.

    A row is a SMART region in one frame, a pair of them with opposite polarities, or one NOAA
    group's share of either. A cutout counts as one region. A frame with no magnetogram has no rows.

    Parameters
    ----------
    images : xarray.Dataset or xarray.DataTree
        An image cube, cutouts, or synoptic maps.
    srs : path, pandas.DataFrame or astropy.table.Table, optional
        NOAA's region summaries. They add ``noaa``, ``mount_wilson`` and ``mcintosh``.
    debrecen : path or pandas.DataFrame, optional
        Spots for ``r_method="moon"``.
    **options
        Those of `heliocube.sun.settings.Settings`, and ``preset``.

    Returns
    -------
    xarray.Dataset
        Over ``region``, an integer key that does not depend on chunking or selection. The
        variable reference describes the columns. What cannot be measured is NaN: work with the
        rows that are ``reliable``. The attribute ``missed_groups`` lists the NOAA groups that were
        in view and got no row, and ``cutouts_without_rows`` the cutouts that gave none.
        ``corrupt_frames`` counts the frames that the archive flags.

    Examples
    --------
    >>> import heliocube as hc
    >>> table = hc.simulate.sun(2, size=256).sun.regions()
    >>> table[["latitude", "longitude", "spot_area", "log_r", "track"]].sizes["region"] > 0
    True
    """
    if is_maps(images):
        return synoptic.regions(images, srs, **options)
    survey = Survey.of(images, Settings.of(**options), srs, debrecen)
    survey.timeline.require("magnetogram", "SMART")
    found = Found.joined(survey.compute(Found.of))
    table = track(survey.table(found))
    if survey.srs is not None:
        table.attrs["missed_groups"] = np.setdiff1d(found.in_view, table["noaa"]).tolist()
    if survey.timeline.corrupt.any():
        table.attrs["corrupt_frames"] = int(survey.timeline.corrupt.sum())
    if found.empty_cutouts:
        table.attrs["cutouts_without_rows"] = found.empty_cutouts
    return table


def spots(images: Images, srs: Groups = None, **options: Option) -> xr.Dataset:
    """Measure each sunspot of every frame. It needs no magnetogram.

    Parameters
    ----------
    images : xarray.Dataset or xarray.DataTree
        An image cube, or cutouts.
    srs, **options
        As for `regions`. Give the same, and each spot's ``region`` is a key of that table.

    Returns
    -------
    xarray.Dataset
        Over ``spot``, in order of time. A spot is one connected patch of penumbra and umbra. Its
        ``region`` is -1 if it lies in none, or if its frame has no magnetogram.

    Examples
    --------
    >>> import heliocube as hc
    >>> found = hc.simulate.sun(1, size=512).sun.spots()
    >>> bool((found["umbra_area"] <= found["spot_area"]).all())
    True
    """
    survey = Survey.of(images, Settings.of(**options), srs)
    survey.timeline.require("continuum", "finding spots")
    numbers = np.flatnonzero(survey.timeline.has("continuum"))
    numbers = numbers[survey.timeline.time[numbers].argsort(kind="stable")]
    rows = SPOTS.join(survey.compute(spot_properties.rows, numbers))
    return numbered(SPOTS.dataset(rows, SPOTS.names())).assign_attrs(survey.record)


def _masks_and_rows(products: Sequence[masks.Product], scene: Scene) -> list[np.ndarray]:
    return [*masks.values_of(products, scene), properties.rows(scene)]


def _rows_of(results: np.ndarray) -> np.ndarray:
    return REGIONS.join([result[-1] for result in results])


def _joined(columns: list[str], record: Attributes, *blocks: np.ndarray) -> xr.Dataset:
    return REGIONS.dataset(in_key_order(blocks), columns).assign_attrs(record)


def survey(
    ds: xr.Dataset,
    frames: slice = slice(None),
    srs: Groups = None,
    *,
    debrecen: ListedSpots = None,
    **options: Option,
) -> tuple[xr.Dataset, Delayed]:
    """Return the masks and the region rows of some frames, lazily and from one pass.

    Compute the two together, and each frame is read once.

    Parameters
    ----------
    ds : xarray.Dataset
        The whole cube, in which each frame's predecessor is found.
    frames : slice
        The positions to work on.
    srs, debrecen, **options
        As for `regions`.

    Returns
    -------
    masks : xarray.Dataset
        As `segment` gives.
    rows : dask.delayed.Delayed
        A table as `regions` gives, without ``track``.
    """
    whole = Survey.of(ds, Settings.of(**options), srs, debrecen)
    products = masks.segments(whole)
    results = whole.map(partial(_masks_and_rows, products), np.arange(len(whole.timeline))[frames])

    # Each block's rows are taken out at once, so that its masks need not wait for the table.
    name = f"rows-{uuid4().hex}"
    tasks: dict[Key, Task] = {
        (name, i): Task((name, i), _rows_of, TaskRef((results.name, i)))
        for i in range(results.npartitions)
    }
    tasks[name] = Task(name, _joined, whole.region_columns, whole.record, *map(TaskRef, tasks))
    # Dask's own arrays do not match its protocol for collections.
    graph = HighLevelGraph.from_collections(name, tasks, [results])  # type: ignore[list-item]
    rows = Delayed(name, graph)
    batch = xr.Dataset(coords=whole.timeline.cubes[0].coords).isel(time=frames)
    return masks.gather(results, products, batch, whole.record), rows


def _with_keys[R](
    func: Callable[[Scene, np.ndarray], R], keys: dict[int, np.ndarray], scene: Scene
) -> R:
    return func(scene, keys[scene.index])


def rows_by_frame(
    table: xr.Dataset, timeline: Timeline
) -> tuple[dict[int, np.ndarray], list[np.ndarray]]:
    """Return the keys of a table's rows by the number of their frame, and each frame's splits."""
    need_columns(table, "region")
    keys, first = np.unique(table["region"].to_numpy().astype(np.int64), return_index=True)
    texts = np.ravel(table["split"])[first] if "split" in table else np.full(keys.size, "")
    rows = pd.Series(keys).groupby(frames_of(keys, timeline)).indices
    numbers = sorted(map(int, rows), key=lambda number: rows[number][0])
    splits = [parse_splits(texts[rows[number]], timeline.time[number]) for number in numbers]
    return {number: keys[rows[number]] for number in numbers}, splits


def map_regions[R](
    source: Images,
    table: xr.Dataset,
    func: Callable[[Scene, np.ndarray], R],
    *,
    mask: xr.DataArray | None = None,
    debrecen: ListedSpots = None,
    **options: Option,
) -> Iterator[R]:
    """Yield ``func(scene, keys)`` for each frame that the rows of `table` come from.

    Only those frames and their predecessors are read, a batch at a time. ``scene.pixels(key)``
    gives a row's pixels: the options and NOAA splits that made the table are restored from it.

    Parameters
    ----------
    source : xarray.Dataset or xarray.DataTree
        The cube or the cutouts that the table describes.
    table : xarray.Dataset
        Any rows of a table from `regions`.
    func : callable
        Given a `heliocube.sun.scene.Scene` and the keys of its rows, on a worker.
    mask : xarray.DataArray, optional
        A region of interest on the cube's pixels, for ``scene.pixels(key, "mask")``.
    debrecen, **options
        As for `regions`; they override the table's.
    """
    cubes, listed = list(cubes_of(source).values()), Catalog.of_spots(debrecen)
    settings, reads = Settings.recorded(table.attrs, **options), EVERYTHING
    if mask is not None:
        cubes, reads = [_with_mask(cube, mask) for cube in cubes], (*reads, "mask")
    timeline = Timeline(cubes)
    mapper = Mapper(timeline, settings, reads)
    keys, splits = rows_by_frame(table, timeline)
    wanted = np.array(list(keys), int)
    for span in spans(wanted.size, BATCH):
        numbers = wanted[span]
        call = partial(_with_keys, func, {number: keys[number] for number in numbers.tolist()})
        near = None if listed is None else listed.near(timeline.time[numbers])
        yield from mapper.compute(call, numbers, srs=splits[span], debrecen=near)


def _with_mask(cube: xr.Dataset, mask: xr.DataArray) -> xr.Dataset:
    try:
        mask = mask.reset_coords(drop=True)
        if "time" in mask.indexes:
            mask = mask.reindex(time=cube.indexes["time"], fill_value=False)
        mask = xr.align(mask, cube, join="exact", copy=False)[0]
        sizes = {dim: cube.sizes[dim] for dim in DIMS}
        return cube.assign(mask=mask.variable.set_dims(sizes))
    except ValueError as error:
        raise InputError("the mask must be on the cube's own time, y and x") from error
