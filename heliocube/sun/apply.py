"""Map a function over the scenes of a cube: one task a chunk, which reads each frame once."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple
from uuid import uuid4

import dask.array as da
import dask.core
import numpy as np
import xarray as xr
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import Task, TaskRef

from heliocube.errors import InputError
from heliocube.geometry import Frame, frames
from heliocube.sun.scene import Scene
from heliocube.sun.settings import Settings

DIMS = ("time", "y", "x")
OBSERVABLES = ("continuum", "magnetogram")
EVERYTHING = ("magnetogram", "continuum", "earlier")

# glibc keeps freed memory up to twice the largest block it has seen freed (see mallopt). Without
# this one, each frame's temporary images would be paged in anew.
np.empty(31 * 2**20, np.uint8)


def has(cube: xr.Dataset, observable: str) -> np.ndarray:
    """Tell, for each time, whether the cube has that observable."""
    flags = cube.coords.get(f"has_{observable}", True) if observable in cube else False
    return np.broadcast_to(np.asarray(flags, bool), cube["time"].size)


def as_cube(ds: xr.Dataset) -> xr.Dataset:
    """Return `ds` with ``time`` as a dimension and its geometry in memory, or refuse it."""
    if missing := [name for name in DIMS if name not in ds.coords]:
        raise InputError(f"not an image cube as read_images gives: it lacks {', '.join(missing)}")
    coords = ds.coords.variables.items()
    lazy = {name: v for name, v in coords if v.chunks is not None and v.dims in [(), ("time",)]}
    ds = ds.assign_coords({name: v.copy(data=_loaded(v.data)) for name, v in lazy.items()})
    return ds if "time" in ds.dims else ds.expand_dims("time")


def _loaded(coordinate: da.Array) -> np.ndarray:
    """Fetch a per-frame coordinate, on which the graph's shape depends, without the scheduler.

    ``Dataset.chunk`` wraps these too, but leaves their pieces in the graph as they are.
    """
    graph, keys = dict(coordinate.dask), coordinate.__dask_keys__()
    pieces = [graph[key] for key in keys]
    if not all(isinstance(piece, np.ndarray) for piece in pieces):
        pieces = dask.core.get(graph, keys)
    return np.concatenate(pieces, axis=None).reshape(coordinate.shape)


def require(cubes: Sequence[xr.Dataset], observable: str, method: str) -> None:
    """Refuse frames of which none has the observable that `method` works on."""
    flags = [has(cube, observable) for cube in cubes]
    if any(f.size for f in flags) and not any(f.any() for f in flags):
        wanted = "continuum images" if observable == "continuum" else "magnetograms"
        raise InputError(f"{method} needs {wanted}, and these frames have no {observable}")


def is_lazy(ds: xr.Dataset) -> bool:
    """Tell whether any variable is a Dask array."""
    return any(variable.chunks is not None for variable in ds.data_vars.values())


def predecessors(cube: xr.Dataset, settings: Settings) -> np.ndarray:
    """Return the position of each frame's latest earlier magnetogram, or -1 if it is too old."""
    times = cube["time"].to_numpy()
    usable = np.flatnonzero(has(cube, "magnetogram"))
    if not usable.size:
        return np.full(times.size, -1)
    usable = usable[times[usable].argsort(kind="stable")]
    rank = np.searchsorted(times[usable], times) - 1
    hours = (times - times[usable[rank]]) / np.timedelta64(1, "h")
    recent = (rank >= 0) & (hours <= settings.max_gap.value) & has(cube, "magnetogram")
    return np.where(recent, usable[rank], -1)


class _Stack:
    """Tell a task where one variable's frames are: in a Dask chunk, or in memory."""

    def __init__(self, variable: xr.Variable) -> None:
        self.variable = variable.transpose(*DIMS)
        self.array: Any = None
        self.edges = np.arange(variable.sizes["time"] + 1)
        if variable.chunks is not None:
            self.array = self.variable.data.rechunk({1: -1, 2: -1})
            self.edges = np.cumsum((0, *self.array.chunks[0]))
        sizes = np.diff(self.edges)
        self.chunk_of = np.repeat(np.arange(sizes.size), sizes)

    def chunk(self, number: int) -> Any:
        if self.array is None:
            return self.variable[number : number + 1]
        return TaskRef((self.array.name, number, 0, 0))


class _Job(NamedTuple):
    """A scene without its pixels, each image of which is a task's (argument, frame within it)."""

    known: dict[str, Any]
    images: dict[str, tuple[int, int]]
    earlier: Frame | None


def _run(func: Callable[[Scene], Any], jobs: list[_Job], *chunks: Any) -> np.ndarray:
    results = np.empty(len(jobs), object)
    for i, job in enumerate(jobs):
        images: dict[str, Any] = {
            name: np.ascontiguousarray(chunks[argument][offset], np.float32)
            for name, (argument, offset) in job.images.items()
        }
        if job.earlier is not None:
            images["earlier"] = job.earlier, images["earlier"]
        results[i] = func(Scene(**job.known, **images))
    return results


@dataclass
class Mapper:
    """Map functions over chosen frames of a cube.

    Attributes
    ----------
    cube : xarray.Dataset
        With ``time`` as a dimension.
    reads : collection of str
        The images that scenes need, among "continuum", "magnetogram", "earlier" and "mask".
    """

    cube: xr.Dataset
    settings: Settings
    reads: Collection[str] = EVERYTHING

    def __call__(
        self, func: Callable[[Scene], Any], positions: np.ndarray, **known: Sequence[Any]
    ) -> da.Array:
        """Return ``func(scene)`` for each position, lazily, as an array of objects.

        `known` gives further fields of the scenes, one value for each position.
        """
        cube = self.cube
        stacks = {
            name: _Stack(variable.variable)
            for name, variable in cube.data_vars.items()
            if name in (*OBSERVABLES, "mask") and set(variable.dims) == set(DIMS)
        }
        # For each image of a scene: the variable that holds it, and its position there, or -1.
        sources = {
            name: (name, np.where(has(cube, name)[positions], positions, -1))
            for name in stacks
            if name in self.reads
        }
        earlier = np.full(positions.size, -1)
        if "earlier" in self.reads and "magnetogram" in stacks:
            earlier = predecessors(cube, self.settings)[positions]
            sources["earlier"] = "magnetogram", earlier
        needed = np.union1d(positions, earlier[earlier >= 0])
        geometry = xr.Dataset(coords=cube.coords).isel(time=needed)
        frame = dict(zip(needed.tolist(), frames(geometry), strict=True))

        name = f"scenes-{uuid4().hex}"
        blocks = _blocks(positions, stacks.values())
        tasks: dict[Any, Task] = {}
        for number, block in enumerate(blocks):
            chunks: dict[tuple[str, int], int] = {}
            jobs = []
            for i in block:
                images = {}
                for image, (variable, at) in sources.items():
                    if at[i] >= 0:
                        chunk = int(stacks[variable].chunk_of[at[i]])
                        argument = chunks.setdefault((variable, chunk), len(chunks))
                        images[image] = argument, int(at[i] - stacks[variable].edges[chunk])
                index = int(positions[i])
                fields = {"frame": frame[index], "index": index, "settings": self.settings}
                fields |= {key: values[i] for key, values in known.items()}
                jobs.append(_Job(fields, images, frame.get(earlier[i])))
            arguments = (stacks[variable].chunk(chunk) for variable, chunk in chunks)
            tasks[name, number] = Task((name, number), _run, func, jobs, *arguments)
        used = [stacks[variable].array for variable, _ in sources.values()]
        arrays = [array for array in used if array is not None]
        graph: Any = HighLevelGraph.from_collections(name, tasks, arrays)
        if 2 * positions.size < cube.sizes["time"]:
            # Or a cluster would be sent the whole mission's graph for each batch of it. It is
            # flattened, as culled layers lose their order and cannot safely be culled again.
            graph = dict(graph.cull(set(tasks)))
        return da.Array(graph, name, (tuple(map(len, blocks)),), meta=np.empty(0, object))


def _blocks(positions: np.ndarray, stacks: Collection[_Stack]) -> list[range]:
    """Cut the positions into runs that lie within one chunk of every lazy variable."""
    labels = [stack.chunk_of[positions] for stack in stacks if stack.array is not None]
    cuts = np.flatnonzero(np.diff(labels or [positions]).any(axis=0)) + 1
    return [range(a, b) for a, b in zip((0, *cuts), (*cuts, positions.size), strict=True)]
