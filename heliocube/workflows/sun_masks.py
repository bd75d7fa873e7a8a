"""The masks in the ``sun`` job's ``result.zarr``: a cube for each series of frames."""

from dataclasses import dataclass, replace
from functools import partial

import dask
import numpy as np
import xarray as xr
import zarr
from zarr.abc.store import Store

from heliocube import store
from heliocube.geometry import Images, cube_coords
from heliocube.sun.apply import run_length
from heliocube.sun.masks import REGION_NUMBER, SEGMENTS, Product, values_of
from heliocube.sun.scene import Scene
from heliocube.sun.surveying import Found, Survey
from heliocube.variables import attrs

GROUP = "masks"
MAX_CHUNK_FRAMES = 8
_IMAGES = tuple(product for product in (*SEGMENTS, REGION_NUMBER) if len(product.dims) > 1)
_NUMBERS = tuple(product for product in SEGMENTS if len(product.dims) == 1)


@dataclass(frozen=True)
class _Cube:
    """The masks of one series: its group, its frames in order of time, and their largest shape."""

    group: str
    frames: np.ndarray
    shape: tuple[int, int]

    @property
    def chunk(self) -> int:
        """The frames in a chunk. One task writes them all, which spares a write for each frame."""
        pixels = self.shape[0] * self.shape[1]
        return min(run_length(self.frames.size, pixels), MAX_CHUNK_FRAMES)


@dataclass(frozen=True)
class _Made:
    """One frame's results. Its `images` are dropped once they are written."""

    found: Found
    numbers: list[np.ndarray]
    images: list[np.ndarray]

    @classmethod
    def of(cls, scene: Scene) -> _Made:
        return cls(Found.of(scene), values_of(_NUMBERS, scene), values_of(_IMAGES, scene))


class SavedMasks:
    """Where each frame's masks go.

    One cube's are the group ``masks``, and so are those of one region's cutouts. Several series
    are its children, each named after its first cube. Cutouts are padded to one shape, with -1.
    """

    def __init__(self, url: str, survey: Survey) -> None:
        self.url, self._survey = url, survey
        timeline, order = survey.timeline, survey.timeline.in_time
        # A cube stays whole, though its frames may be of several series.
        series = timeline.series[timeline.starts[timeline.cube_of]]
        self._cubes = []
        for each in np.unique(series):
            frames = order[series[order] == each]
            owners = np.unique(timeline.cube_of[frames])
            height, width = (max(timeline.cubes[i].sizes[dim] for i in owners) for dim in "yx")
            group = f"{GROUP}{survey.paths[owners[0]]}" if series.any() else GROUP
            self._cubes.append(_Cube(group, frames, (height, width)))

    def lay_out(self) -> None:
        """Create the arrays, full of "no data", which takes no space. A resumed job has them."""
        if store.is_store(self.url):
            return
        with store.transaction(self.url) as target:
            for cube in self._cubes:
                grid = self._grid(cube).assign_attrs(self._survey.record)
                store.append(grid, target, "time", cube.group)
                for product in *_IMAGES, *_NUMBERS:
                    _create(target, cube, product, grid)

    def write(self, target: Store, survey: Survey, frames: np.ndarray) -> list[Found]:
        """Survey some frames that follow each other in time, and write their masks."""
        places, lazy = [], []
        for cube in self._cubes:
            positions = np.flatnonzero(np.isin(cube.frames, frames))
            if positions.size:
                _, first, runs = np.unique(
                    positions // cube.chunk, return_index=True, return_counts=True
                )
                made = survey.map(_Made.of, cube.frames[positions], runs=runs.tolist())
                arrays = [_open(target, cube, product) for product in _IMAGES]
                write = partial(_write_images, arrays, positions[first].tolist())
                lazy.append(
                    made.map_blocks(write, meta=np.empty(0, object), name=f"{made.name}-saved")
                )
                places.append((cube, slice(positions[0], positions[-1] + 1)))
        results = dask.compute(*lazy)
        # Single numbers share chunks with other tasks', so no worker may write them.
        for (cube, span), done in zip(places, results, strict=True):
            for i, product in enumerate(_NUMBERS):
                _open(target, cube, product)[span] = [each.numbers[i] for each in done]
        return [each.found for done in results for each in done]

    def open(self) -> Images:
        """Open the masks lazily."""
        if self._cubes[0].group == GROUP:
            return store.read(self.url, GROUP)
        return store.read_tree(self.url, GROUP)

    def _grid(self, cube: _Cube) -> xr.Dataset:
        timeline = self._survey.timeline
        owner, *others = np.unique(timeline.cube_of[cube.frames])
        if not others:
            grid = xr.Dataset(coords=timeline.cubes[owner].coords)
            return grid.isel(time=cube.frames - timeline.starts[owner])
        series = [replace(frame, shape=cube.shape) for frame in timeline.frames(cube.frames)]
        return xr.Dataset(coords=cube_coords(series))


def _write_images(
    arrays: list[zarr.Array], starts: list[int], run: np.ndarray, block_id: tuple[int]
) -> np.ndarray:
    """Write the masks of a run of frames, on the worker that made them."""
    first = starts[block_id[0]]
    for i, array in enumerate(arrays):
        block = np.empty((run.size, *array.shape[1:]), array.dtype)
        for padded, made in zip(block, run, strict=True):
            height, width = made.images[i].shape
            padded[:height, :width] = made.images[i]
            padded[height:] = padded[:, width:] = -1
        array[first : first + run.size] = block
    return np.array([replace(made, images=[]) for made in run], object)


def _open(target: Store, cube: _Cube, product: Product) -> zarr.Array:
    return zarr.open_array(target, path=f"{cube.group}/{product.name}", mode="r+")


def _create(target: Store, cube: _Cube, product: Product, grid: xr.Dataset) -> None:
    shape = tuple(grid.sizes[dim] for dim in product.dims)
    coordinates = " ".join(str(name) for name in grid.coords if name not in grid.dims)
    zarr.create_array(
        target,
        name=f"{cube.group}/{product.name}",
        shape=shape,
        chunks=(cube.chunk, *shape[1:]) if shape[1:] else (4096,),
        dtype=product.dtype,
        fill_value=np.nan if product.dtype.startswith("f") else -1,
        dimension_names=product.dims,
        attributes=attrs(product.name) | {"coordinates": coordinates},
    )
