"""Image cubes as the algorithms take them, and the frames of several cubes as one sequence."""

from collections.abc import Callable, Sequence
from dataclasses import fields
from functools import cached_property

import dask.array as da
import dask.core
import numpy as np
import pandas as pd
import xarray as xr

from heliocube.errors import InputError
from heliocube.geometry import DIMS, Frame, Images, cubes_in, frames, standard_images
from heliocube.io.synoptic import is_maps

_FRAME_DEFAULTS = {field.name: field.default for field in fields(Frame)}


def has(cube: xr.Dataset, observable: str) -> np.ndarray:
    """Tell, for each time, whether the cube has that observable."""
    flags = cube.variables.get(f"has_{observable}", True) if observable in cube else False
    return np.broadcast_to(np.asarray(flags, bool), cube.variables["time"].size)


def is_lazy(ds: xr.Dataset) -> bool:
    """Tell whether any variable is a Dask array."""
    return any(ds.variables[name].chunks is not None for name in ds.data_vars)


def as_cube(ds: xr.Dataset) -> xr.Dataset:
    """Return `ds` over ``(time, y, x)``, in gauss and with its geometry in memory, or refuse it."""
    if is_maps(ds):
        raise InputError("this call needs images; synoptic maps have only regions and to_map")
    if missing := [name for name in DIMS if name not in ds.coords]:
        raise InputError(f"not an image cube as read_images gives: it lacks {', '.join(missing)}")
    ds = standard_images(ds)
    lazy = {
        name: variable.copy(data=_loaded(variable.data))
        for name, variable in ds.coords.variables.items()
        if variable.chunks is not None and variable.dims in [(), ("time",)]
    }
    if lazy:
        ds = ds.assign_coords(lazy)
    if isinstance(ds.variables["time"].dtype, pd.DatetimeTZDtype):
        ds = ds.assign_coords(time=ds.indexes["time"].tz_convert(None))
    return ds


def cubes_of(images: Images) -> dict[str, xr.Dataset]:
    """Return each cube of a tree, or a lone cube, by its path and as `as_cube` gives it."""
    cubes = {path: as_cube(cube) for path, cube in cubes_in(images).items()}
    if not cubes:
        raise InputError("the tree holds no cutouts")
    return cubes


def _loaded(coordinate: da.Array) -> np.ndarray:
    """Fetch a per-frame coordinate, on which the graph's shape depends, without the scheduler.

    ``Dataset.chunk`` wraps these too, but leaves their pieces in the graph as they are.
    """
    graph, keys = dict(coordinate.dask), coordinate.__dask_keys__()
    pieces = [graph[key] for key in keys]
    if not all(isinstance(piece, np.ndarray) for piece in pieces):
        pieces = dask.core.get(graph, keys)
    return np.concatenate(pieces, axis=None).reshape(coordinate.shape)


class Timeline:
    """The frames of some cubes, numbered from 0, one cube after another.

    A region's cutouts change shape, so its earlier frame may lie in another cube.

    Attributes
    ----------
    cubes : list of xarray.Dataset
        As `as_cube` gives them.
    starts : numpy.ndarray
        The number of each cube's first frame, and then the count of all.
    cube_of, time : numpy.ndarray
        Each frame's cube and time.
    """

    def __init__(self, cubes: Sequence[xr.Dataset]) -> None:
        self.cubes = list(cubes)
        sizes = [cube.sizes["time"] for cube in self.cubes]
        self.starts = np.cumsum([0, *sizes])
        self.cube_of = np.repeat(np.arange(len(sizes)), sizes)
        self.time = self.coordinate("time").astype("M8[ns]")

    def __len__(self) -> int:
        return self.time.size

    def coordinate(self, name: str) -> np.ndarray:
        """Return one field of every `Frame`."""
        parts = []
        for cube in self.cubes:
            values = cube.variables[name] if name in cube.variables else _FRAME_DEFAULTS[name]
            parts.append(np.broadcast_to(np.asarray(values), cube.sizes["time"]))
        return np.concatenate(parts)

    def has(self, observable: str) -> np.ndarray:
        """Tell which frames have that observable."""
        return np.concatenate([has(cube, observable) for cube in self.cubes])

    def require(self, observable: str, method: str) -> None:
        """Refuse frames of which none has the observable that `method` works on."""
        if len(self) and not self.has(observable).any():
            wanted = "continuum images" if observable == "continuum" else "magnetograms"
            raise InputError(f"{method} needs {wanted}, and these frames have no {observable}")

    def frames(self, numbers: np.ndarray) -> list[Frame]:
        """Return the geometry of some frames."""
        found: dict[int, Frame] = {}
        for owner, at in pd.Series(numbers).groupby(self.cube_of[numbers]).indices.items():
            cube, positions = self.cubes[owner], numbers[at] - self.starts[owner]
            if not np.array_equal(positions, np.arange(cube.sizes["time"])):
                cube = xr.Dataset(coords=cube.coords).isel(time=positions)
            found.update(zip(numbers[at].tolist(), frames(cube), strict=True))
        return [found[number] for number in numbers.tolist()]

    def alike(self, *names: str) -> np.ndarray:
        """Return a label for each frame, shared by those that agree in these coordinates."""
        table = pd.DataFrame({name: self.coordinate(name).tolist() for name in names})
        return table.groupby(list(names), sort=False).ngroup().to_numpy()

    def each(self, value: Callable[[Frame], float], *names: str) -> np.ndarray:
        """Return ``value(frame)`` for every frame. It must depend on these coordinates alone."""
        kinds = self.alike(*names)
        examples = self.frames(np.unique(kinds, return_index=True)[1])
        return np.array([value(frame) for frame in examples])[kinds]

    @cached_property
    def in_time(self) -> np.ndarray:
        """The frames in order of time, and at one time in that of their cutouts' numbers."""
        return np.lexsort((self.coordinate("cutout_number"), self.time))

    @cached_property
    def series(self) -> np.ndarray:
        """Each frame's series: one instrument's disks, or its cutouts of one region."""
        return self.alike("instrument", "cutout_number", "field_component")

    @cached_property
    def corrupt(self) -> np.ndarray:
        """Which frames the archive flags as corrupt."""
        return self.each(lambda frame: frame.corrupt, "instrument", "quality").astype(bool)

    def predecessors(self, max_hours: float) -> np.ndarray:
        """Return each frame's latest earlier sound magnetogram of its series, or -1 if too old."""
        earlier = np.full(len(self), -1)
        with_field = np.flatnonzero(self.has("magnetogram"))
        for at in pd.Series(with_field).groupby(self.series[with_field]).indices.values():
            members = with_field[at]
            usable = members[~self.corrupt[members]]
            if usable.size:
                usable = usable[self.time[usable].argsort(kind="stable")]
                rank = np.searchsorted(self.time[usable], self.time[members]) - 1
                hours = (self.time[members] - self.time[usable[rank]]) / np.timedelta64(1, "h")
                earlier[members] = np.where((rank >= 0) & (hours <= max_hours), usable[rank], -1)
        return earlier
