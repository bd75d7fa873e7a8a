"""The region table, and the way back from its rows to their pixels."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, TypeVar
from uuid import uuid4

import dask
import dask.array as da
import numpy as np
import xarray as xr
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import Task, TaskRef

from heliocube.errors import InputError
from heliocube.parallel import n_threads, spans
from heliocube.sun import masks, properties
from heliocube.sun.apply import DIMS, EVERYTHING, Mapper, as_cube, is_lazy, require
from heliocube.sun.catalogs import Catalog, parse_splits
from heliocube.sun.partition import KEYS_PER_SECOND, belongs, second_of
from heliocube.sun.scene import Scene
from heliocube.sun.settings import Settings
from heliocube.sun.tracking import need_columns, track
from heliocube.variables import attrs

R = TypeVar("R")

BATCH = 128  # frames whose results `map_regions` holds at once


def _cubes(source: xr.Dataset | xr.DataTree) -> list[xr.Dataset]:
    if isinstance(source, xr.Dataset):
        return [as_cube(source)]
    cubes = [as_cube(node.to_dataset()) for node in source.subtree if node.data_vars]
    if not cubes:
        raise InputError("the tree holds no cutouts")
    return cubes


def _compute(arrays: Sequence[da.Array], cubes: Sequence[xr.Dataset]) -> list[Any]:
    """Compute mapped results: on Dask's scheduler, or on threads if the cubes are in memory."""
    local = {"scheduler": "threads", "num_workers": n_threads()}
    blocks = dask.compute(*arrays, **({} if any(map(is_lazy, cubes)) else local))
    return [result for block in blocks for result in block]


def _reports(times: np.ndarray, **catalogs: Catalog | None) -> dict[str, list[Any]]:
    return {name: each.near(times) for name, each in catalogs.items() if each is not None}


def table_of(parts: Sequence[np.ndarray], with_noaa: bool, record: dict[str, Any]) -> xr.Dataset:
    """Join the rows of some frames into a table, in the order of their keys."""
    left_out = () if with_noaa else dict(properties.NOAA_COLUMNS)
    rows = np.concatenate([np.empty(0, properties.ROW), *parts], dtype=properties.ROW)
    order = rows["region"].argsort()
    if (np.diff(rows["region"][order]) == 0).any():
        raise InputError("a frame occurs twice, so its regions would share their keys")
    columns = {
        name: ("region", rows[name][order], {} if name == "time" else attrs(name))
        for name in rows.dtype.names or ()
        if name not in left_out
    }
    return xr.Dataset(columns, attrs=record)


def regions(
    source: xr.Dataset | xr.DataTree, srs: Any = None, *, debrecen: Any = None, **options: Any
) -> xr.Dataset:
    """Measure and track the active regions of every frame, reading each frame once.

    A row is a SMART region in one frame, or one NOAA group's share of it. A cutout counts as one
    SMART region. A frame with no magnetogram has no rows.

    Parameters
    ----------
    source : xarray.Dataset or xarray.DataTree
        An image cube, or cutouts.
    srs : path or pandas.DataFrame, optional
        NOAA's region summaries. They add ``noaa``, ``mount_wilson`` and ``mcintosh``.
    debrecen : path or pandas.DataFrame, optional
        Spots for ``r_method="moon"``.
    **options
        Those of `heliocube.sun.settings.Settings`, and ``preset``.

    Returns
    -------
    xarray.Dataset
        Over ``region``, an integer key that does not depend on chunking or selection. The
        variable reference describes the columns.

    Examples
    --------
    >>> import heliocube as hc
    >>> table = hc.simulate.sun(2, size=256).sun.regions()
    >>> table[["latitude", "longitude", "spot_area", "log_r", "track"]].sizes["region"] > 0
    True
    """
    cubes, settings = _cubes(source), Settings.of(**options)
    require(cubes, "magnetogram", "SMART")
    catalogs = {"srs": Catalog.of_groups(srs), "debrecen": Catalog.of_spots(debrecen)}
    mapped = []
    for cube in cubes:
        times = cube["time"].to_numpy()
        mapper = Mapper(cube, settings)
        mapped.append(mapper(properties.rows, np.arange(times.size), **_reports(times, **catalogs)))
    record = masks.describe(cubes[0], settings)
    return track(table_of(_compute(mapped, cubes), srs is not None, record))


def _masks_and_rows(scene: Scene) -> dict[str, Any]:
    return masks.products(masks.SEGMENTS, scene) | {"rows": properties.rows(scene)}


def _rows_of(results: np.ndarray) -> list[np.ndarray]:
    return [result["rows"] for result in results]


def _joined(with_noaa: bool, record: dict[str, Any], *blocks: list[np.ndarray]) -> xr.Dataset:
    return table_of([rows for block in blocks for rows in block], with_noaa, record)


def survey(
    ds: xr.Dataset,
    frames: slice = slice(None),
    srs: Any = None,
    *,
    debrecen: Any = None,
    **options: Any,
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
    cube, settings = as_cube(ds), Settings.of(**options)
    batch = xr.Dataset(coords=cube.coords).isel(time=frames)
    catalogs = {"srs": Catalog.of_groups(srs), "debrecen": Catalog.of_spots(debrecen)}
    known = _reports(batch["time"].to_numpy(), **catalogs)
    results: Any = Mapper(cube, settings)(
        _masks_and_rows, np.arange(cube.sizes["time"])[frames], **known
    )
    record = masks.describe(cube, settings)

    # Each block's rows are taken out at once, so that its masks need not wait for the table.
    name = f"rows-{uuid4().hex}"
    tasks: dict[Any, Task] = {
        (name, i): Task((name, i), _rows_of, TaskRef((results.name, i)))
        for i in range(results.npartitions)
    }
    tasks[name] = Task(name, _joined, srs is not None, record, *map(TaskRef, tasks))
    rows = Delayed(name, HighLevelGraph.from_collections(name, tasks, [results]))
    return masks.gather(results, masks.SEGMENTS, batch, record), rows


def _with_keys(func: Callable[[Scene, np.ndarray], R], keys: dict, scene: Scene) -> R:
    return func(scene, keys[scene.index])


def map_regions(
    source: xr.Dataset | xr.DataTree,
    table: xr.Dataset,
    func: Callable[[Scene, np.ndarray], R],
    *,
    mask: xr.DataArray | None = None,
    debrecen: Any = None,
    **options: Any,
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
    cubes, spots = _cubes(source), Catalog.of_spots(debrecen)
    settings = Settings.recorded(table.attrs, **options)
    if mask is not None:
        cubes = [_with_mask(cube, mask) for cube in cubes]
    need_columns(table, "region")
    keys, first = np.unique(table["region"].to_numpy(), return_index=True)
    splits = np.ravel(table["split"])[first] if "split" in table else np.full(keys.size, "")
    wanted = _frames_of(keys, cubes)
    for span in spans(len(wanted), BATCH):
        mapped = []
        for number in dict.fromkeys(number for number, _, _ in wanted[span]):
            cube = cubes[number]
            rows = {position: at for each, position, at in wanted[span] if each == number}
            times = cube["time"].to_numpy()[list(rows)]
            known = _reports(times, debrecen=spots)
            known["srs"] = list(map(parse_splits, (splits[at] for at in rows.values()), times))
            call = partial(_with_keys, func, {position: keys[at] for position, at in rows.items()})
            mapper = Mapper(cube, settings, (*EVERYTHING, "mask"))
            mapped.append(mapper(call, np.array(list(rows)), **known))
        yield from _compute(mapped, cubes)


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


def _frames_of(keys: np.ndarray, cubes: Sequence[xr.Dataset]) -> list[tuple[int, int, np.ndarray]]:
    """List the frames that hold these sorted keys, as (cube, position, indices into `keys`)."""
    seconds = keys // KEYS_PER_SECOND
    found, wanted = np.zeros(keys.size, bool), []
    for number, cube in enumerate(cubes):
        stamps = second_of(cube["time"].to_numpy())
        cutouts = np.broadcast_to(cube.coords.get("cutout_number", 0), stamps.size)
        starts, stops = (np.searchsorted(seconds, stamps, side) for side in ("left", "right"))
        for position in np.flatnonzero(stops > starts).tolist():
            at = np.arange(starts[position], stops[position])
            at = at[belongs(keys[at], int(cutouts[position]))]
            if at.size:
                found[at] = True
                wanted.append((number, position, at))
    if not found.all():
        time = seconds[~found][0].astype("M8[s]")
        raise InputError(f"the table has regions at {time}, where the images have no frame")
    return sorted(wanted, key=lambda frame: frame[2][0])
