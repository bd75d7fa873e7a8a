"""Map a function over the scenes of some cubes, in Dask tasks that read each frame once."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Literal
from uuid import uuid4

import dask
import dask.array as da
import numpy as np
import xarray as xr
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import Task, TaskRef
from dask.typing import Key

from heliocube.geometry import DIMS, OBSERVABLES, Frame
from heliocube.parallel import n_threads
from heliocube.sun.cubes import Timeline, is_lazy
from heliocube.sun.scene import Scene
from heliocube.sun.settings import Settings

type Read = Literal["magnetogram", "continuum", "earlier", "mask"]
type Reports = Sequence[np.ndarray | None]
"""A catalog's rows for each of some frames; None for a frame with no report."""
type RunLengths = Literal["chunks", "long"] | Sequence[int]

EVERYTHING: tuple[Read, ...] = ("magnetogram", "continuum", "earlier")
# A task that takes several frames in a row finds each one's seeds once, not twice.
RUN_PIXELS = 2**23
FEWEST_RUNS = 8


def run_length(frames: int, pixels: int) -> int:
    """Return how many of these frames one task should take, so that several tasks share them."""
    return max(1, min(RUN_PIXELS // pixels, frames // FEWEST_RUNS))


class _Stack:
    """Tell a task where one variable's frames are: in a Dask chunk, or in memory."""

    def __init__(self, variable: xr.Variable) -> None:
        self.variable = variable.transpose(*DIMS)
        self.array: da.Array | None = None
        self.edges = np.arange(variable.sizes["time"] + 1)
        if variable.chunks is not None:
            self.array = self.variable.data.rechunk({1: -1, 2: -1})
            self.edges = np.cumsum((0, *self.array.chunks[0]))
        sizes = np.diff(self.edges)
        self.chunk_of = np.repeat(np.arange(sizes.size), sizes)

    def chunk(self, number: int) -> xr.Variable | TaskRef:
        if self.array is None:
            return self.variable[number : number + 1]
        return TaskRef((self.array.name, number, 0, 0))


@dataclass(frozen=True)
class _Shot:
    """A frame without its pixels, each image of which is a task's (argument, frame within it)."""

    index: int
    frame: Frame
    images: dict[str, tuple[int, int]]
    srs: np.ndarray | None = None
    debrecen: np.ndarray | None = None
    earlier: _Shot | None = None

    def scene(self, chunks: Sequence[np.ndarray], settings: Settings) -> Scene:
        images = {
            name: np.ascontiguousarray(chunks[argument][offset], np.float32)
            for name, (argument, offset) in self.images.items()
        }
        return Scene(
            self.frame,
            continuum=images.get("continuum"),
            magnetogram=images.get("magnetogram"),
            mask=images.get("mask"),
            srs=self.srs,
            debrecen=self.debrecen,
            index=self.index,
            settings=settings,
        )


def _run[R](
    func: Callable[[Scene], R], settings: Settings, shots: list[_Shot], *chunks: np.ndarray
) -> np.ndarray:
    results = np.empty(len(shots), object)
    last: Scene | None = None
    for i, shot in enumerate(shots):
        scene = shot.scene(chunks, settings)
        if shot.earlier is not None:
            if last is None or last.index != shot.earlier.index:
                last = shot.earlier.scene(chunks, settings)
            scene.earlier = last
        results[i] = func(scene)
        scene.earlier, last = None, scene
    return results


class Mapper:
    """Map functions over chosen frames of a cube, or of the cubes of a timeline.

    Parameters
    ----------
    images : Timeline or xarray.Dataset
    settings : Settings
    reads : collection of str
        The images that scenes need.
    """

    def __init__(
        self,
        images: Timeline | xr.Dataset,
        settings: Settings,
        reads: Collection[Read] = EVERYTHING,
    ) -> None:
        self.timeline = images if isinstance(images, Timeline) else Timeline([images])
        self.settings = settings
        self.reads = reads
        self._stacks: dict[tuple[int, str], _Stack] = {}

    def __call__[R](
        self,
        func: Callable[[Scene], R],
        numbers: np.ndarray,
        *,
        srs: Reports | None = None,
        debrecen: Reports | None = None,
        runs: RunLengths = "chunks",
    ) -> da.Array:
        """Return ``func(scene)`` for each of these frames, lazily, as an array of objects.

        Each task takes a run of frames: those of one chunk of the images, of several short chunks
        if `runs` is "long", or as many as it lists.
        """
        earlier = self._earlier[numbers]
        needed = np.union1d(numbers, earlier[earlier >= 0])
        frames = dict(zip(needed.tolist(), self.timeline.frames(needed), strict=True))
        if isinstance(runs, str):
            blocks = self._blocks(numbers)
        else:
            blocks = [range(first, last) for first, last in pairwise([0, *accumulate(runs)])]
        if runs == "long":
            pixels = max((frame.shape[0] * frame.shape[1] for frame in frames.values()), default=1)
            blocks = _joined(blocks, run_length(numbers.size, pixels))

        name = f"scenes-{uuid4().hex}"
        tasks: dict[Key, Task] = {}
        used: set[_Stack] = set()
        for number, block in enumerate(blocks):
            chunks: dict[tuple[_Stack, int], int] = {}
            shots = []
            for i in block:
                index, before = int(numbers[i]), int(earlier[i])
                previous = None
                if before >= 0:
                    images = self._images(before, ["magnetogram"], chunks)
                    previous = _Shot(before, frames[before], images)
                images = self._images(index, self._present, chunks)
                groups, spots = (None if each is None else each[i] for each in (srs, debrecen))
                shots.append(_Shot(index, frames[index], images, groups, spots, previous))
            arguments = [stack.chunk(chunk) for stack, chunk in chunks]
            tasks[name, number] = Task((name, number), _run, func, self.settings, shots, *arguments)
            used.update(stack for stack, _ in chunks)

        arrays = [stack.array for stack in used if stack.array is not None]
        # Dask's own arrays do not match its protocol for collections.
        graph = HighLevelGraph.from_collections(name, tasks, arrays)  # type: ignore[arg-type]
        sizes, meta = (tuple(map(len, blocks)),), np.empty(0, object)
        if 2 * numbers.size < sum(array.shape[0] for array in arrays) / len(OBSERVABLES):
            # Or a cluster would be sent the whole mission's graph for each batch of it. It is
            # flattened, as culled layers lose their order and cannot safely be culled again.
            return da.Array(dict(graph.cull(set(tasks))), name, sizes, meta=meta)
        return da.Array(graph, name, sizes, meta=meta)

    def compute[R](
        self,
        func: Callable[[Scene], R],
        numbers: np.ndarray,
        *,
        srs: Reports | None = None,
        debrecen: Reports | None = None,
    ) -> list[R]:
        """Return the results themselves: by Dask's scheduler, or on threads if all is in memory."""
        # In this order, each frame follows its predecessor.
        order = np.lexsort((self.timeline.time[numbers], self.timeline.series[numbers]))
        srs, debrecen = (each and [each[i] for i in order] for each in (srs, debrecen))
        lazy = self(func, numbers[order], srs=srs, debrecen=debrecen, runs="long")
        if self._is_lazy:
            (results,) = dask.compute(lazy)
        else:
            (results,) = dask.compute(lazy, scheduler="threads", num_workers=n_threads())
        return list(results[order.argsort()])

    @cached_property
    def _is_lazy(self) -> bool:
        return any(map(is_lazy, self.timeline.cubes))

    @cached_property
    def _present(self) -> dict[str, np.ndarray]:
        """For each variable that scenes need, the frames that have it."""
        return {name: self.timeline.has(name) for name in self.reads if name != "earlier"}

    @cached_property
    def _earlier(self) -> np.ndarray:
        if "earlier" not in self.reads:
            return np.full(len(self.timeline), -1)
        return self.timeline.predecessors(float(self.settings.max_gap.value))

    def _stack(self, cube: int, name: str) -> _Stack:
        if (cube, name) not in self._stacks:
            self._stacks[cube, name] = _Stack(self.timeline.cubes[cube].variables[name])
        return self._stacks[cube, name]

    def _images(
        self, index: int, names: Collection[str], chunks: dict[tuple[_Stack, int], int]
    ) -> dict[str, tuple[int, int]]:
        """Find a frame's images among a task's `chunks`, and add the chunks that it lacks."""
        cube = int(self.timeline.cube_of[index])
        position = index - self.timeline.starts[cube]
        images = {}
        for name in names:
            if self._present[name][index]:
                stack = self._stack(cube, name)
                chunk = int(stack.chunk_of[position])
                argument = chunks.setdefault((stack, chunk), len(chunks))
                images[name] = argument, int(position - stack.edges[chunk])
        return images

    def _blocks(self, numbers: np.ndarray) -> list[range]:
        """Cut the frames into stretches that lie within one chunk of every lazy observable."""
        owners = self.timeline.cube_of[numbers]
        changes = np.diff(owners) != 0
        edges = [0, *np.flatnonzero(changes) + 1, numbers.size] if numbers.size else []
        for first, last in pairwise(edges):
            cube = int(owners[first])
            positions = numbers[first:last] - self.timeline.starts[cube]
            held = [name for name in OBSERVABLES if name in self.timeline.cubes[cube]]
            stacks = [self._stack(cube, name) for name in held]
            labels = [stack.chunk_of[positions] for stack in stacks if stack.array is not None]
            changes[first : last - 1] = np.diff(labels or [positions]).any(axis=0)
        cuts = np.flatnonzero(changes) + 1
        return [range(first, last) for first, last in pairwise([0, *cuts, numbers.size])]


def _joined(blocks: list[range], length: int) -> list[range]:
    """Join neighbouring blocks, up to `length` frames."""
    runs = blocks[:1]
    for block in blocks[1:]:
        if block.stop - runs[-1].start <= length:
            runs[-1] = range(runs[-1].start, block.stop)
        else:
            runs.append(block)
    return runs
