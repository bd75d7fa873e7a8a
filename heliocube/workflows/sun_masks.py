"""The masks in the ``sun`` job's ``result.zarr``: a cube for each series of frames."""

from dataclasses import dataclass, replace

import numpy as np
import xarray as xr
import zarr
from zarr.abc.store import Store

from heliocube import store
from heliocube.geometry import Images, cube_coords
from heliocube.sun.filters import padded_window
from heliocube.sun.masks import REGION_NUMBER, SEGMENTS, Product, values_of
from heliocube.sun.scene import Scene
from heliocube.sun.surveying import Survey
from heliocube.variables import attrs

GROUP = "masks"
_IMAGES = tuple(product for product in (*SEGMENTS, REGION_NUMBER) if len(product.dims) > 1)
_NUMBERS = tuple(product for product in SEGMENTS if len(product.dims) == 1)


@dataclass(frozen=True)
class MaskWriter:
    """Write some frames' masks, each on the worker that made it.

    Attributes
    ----------
    places : dict
        Each frame's group, and its position there.
    arrays : dict
        Those groups' arrays, by group and name.
    """

    places: dict[int, tuple[str, int]]
    arrays: dict[tuple[str, str], zarr.Array]

    def write_images(self, scene: Scene) -> list[np.ndarray]:
        """Write a frame's masks, and return its single numbers.

        Those share chunks with other frames', so no worker may write them.
        """
        group, position = self.places[scene.index]
        for product in _IMAGES:
            observable = scene.continuum if product.name == "stara" else scene.magnetogram
            if observable is not None:
                array, mask = self.arrays[group, product.name], getattr(scene, product.name)
                array[position] = padded_window(mask, 0, 0, *array.shape[1:], fill=-1)
        return values_of(_NUMBERS, scene)

    def write_numbers(self, frames: np.ndarray, numbers: list[list[np.ndarray]]) -> None:
        """Write what `write_images` returned for these frames."""
        groups, positions = map(np.array, zip(*map(self.places.get, frames.tolist()), strict=True))
        for product, values in zip(_NUMBERS, np.transpose(numbers), strict=True):
            for group in np.unique(groups).tolist():
                own = groups == group
                self.arrays[group, product.name].oindex[positions[own]] = values[own]


class SavedMasks:
    """Where each frame's masks go.

    One cube's are the group ``masks``, and so are those of one region's cutouts. Several series
    are its children, each named after its first cube. Cutouts are padded to one shape, with -1.
    """

    def __init__(self, url: str, survey: Survey) -> None:
        self.url, self.survey = url, survey
        timeline = survey.timeline
        series = timeline.series if len(survey.paths) > 1 else np.zeros(len(timeline), int)
        # A cube stays whole, though its frames may be of several series.
        series = series[timeline.starts[timeline.cube_of]]
        self.groups: dict[str, np.ndarray] = {}
        for each in np.unique(series):
            frames = np.flatnonzero(series == each)
            path = survey.paths[timeline.cube_of[frames[0]]]
            if timeline.cube_of[frames[0]] != timeline.cube_of[frames[-1]]:
                frames = frames[timeline.time[frames].argsort(kind="stable")]
            self.groups[f"{GROUP}{path}" if series.any() else GROUP] = frames
        self._group_of, self._position = np.empty((2, len(timeline)), int)
        for number, frames in enumerate(self.groups.values()):
            self._group_of[frames], self._position[frames] = number, np.arange(frames.size)

    def lay_out(self) -> None:
        """Create the arrays, full of "no data", which takes no space. A resumed job has them."""
        if store.is_store(self.url):
            return
        with store.transaction(self.url) as target:
            for group, frames in self.groups.items():
                grid = xr.Dataset(coords=self._coords(frames), attrs=self.survey.record)
                store.append(grid, target, "time", group)
                for product in *_IMAGES, *_NUMBERS:
                    _create(target, group, product, grid)

    def writer(self, target: Store, frames: np.ndarray) -> MaskWriter:
        """Return what writes these frames' masks in an open transaction."""
        root, names = zarr.open_group(target, mode="r+", use_consolidated=False), list(self.groups)
        groups = [names[number] for number in self._group_of[frames]]
        places = zip(groups, self._position[frames].tolist(), strict=True)
        arrays = {
            (group, product.name): zarr.open_array(root.store, path=f"{group}/{product.name}")
            for group in set(groups)
            for product in (*_IMAGES, *_NUMBERS)
        }
        return MaskWriter(dict(zip(frames.tolist(), places, strict=True)), arrays)

    def open(self) -> Images:
        """Open the masks lazily."""
        if GROUP in self.groups:
            return store.read(self.url, GROUP)
        return store.read_tree(self.url, GROUP)

    def _coords(self, frames: np.ndarray) -> xr.Coordinates:
        timeline = self.survey.timeline
        owners = np.unique(timeline.cube_of[frames])
        if owners.size == 1:
            return timeline.cubes[owners[0]].coords
        series = timeline.frames(frames)
        height, width = np.max([frame.shape for frame in series], axis=0).tolist()
        return cube_coords([replace(frame, shape=(height, width)) for frame in series])


def _create(target: Store, group: str, product: Product, grid: xr.Dataset) -> None:
    shape = tuple(grid.sizes[dim] for dim in product.dims)
    coordinates = " ".join(str(name) for name in grid.coords if name not in grid.dims)
    zarr.create_array(
        target,
        name=f"{group}/{product.name}",
        shape=shape,
        chunks=(1, *shape[1:]) if shape[1:] else (4096,),
        dtype=product.dtype,
        fill_value=np.nan if product.dtype.startswith("f") else -1,
        dimension_names=product.dims,
        attributes=attrs(product.name) | {"coordinates": coordinates},
    )
