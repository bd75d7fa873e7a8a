"""The ``sun`` job's one pass over the frames, in batches that a resumed job does not repeat.

Masks go straight to the unpublished result store. A batch's rows are saved after them, in one
small file, so that file marks the batch as done.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import dask
import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr
import zarr

from heliocube import store
from heliocube.io.images import DamagedFileError
from heliocube.parallel import spans
from heliocube.patches.extract import Source
from heliocube.store.folder import Folder
from heliocube.sun.apply import OBSERVABLES, as_cube, has, predecessors
from heliocube.sun.regions import survey
from heliocube.sun.settings import Settings
from heliocube.workflows.progress import track
from heliocube.workflows.run import Run

_ROWS_AT_ONCE = 10_000
_Part = tuple[str, slice]  # a cube's group in the store, and some of its frames


@dataclass
class Survey:
    """The masks and region rows of a source, of which only one batch is in memory at a time.

    Attributes
    ----------
    cubes : dict
        The source's cubes, by the group that holds their masks. Damaged images are marked absent.
    skipped : list of str
        The files whose pixels proved damaged.
    """

    run: Run
    cubes: dict[str, xr.Dataset]
    batch: int
    settings: Settings
    srs: pd.DataFrame | None
    skipped: list[str] = field(default_factory=list)

    @staticmethod
    def cubes_of(source: Source) -> dict[str, xr.Dataset]:
        """Name each cube of a source by the group for its masks."""
        if isinstance(source, xr.Dataset):
            return {"masks": as_cube(source)}
        nodes = (node for node in source.subtree if node.data_vars)
        return {f"masks{node.path}".rstrip("/"): as_cube(node.to_dataset()) for node in nodes}

    @property
    def source(self) -> Source:
        """The source again, without its damaged images."""
        return self.cubes["masks"] if "masks" in self.cubes else xr.DataTree.from_dict(self.cubes)

    def make(self) -> None:
        """Survey each batch that an earlier try did not finish."""
        url, saved = self.run.product("result.zarr"), Folder(self.run.scratch("rows"))
        if not store.is_store(url):
            self._lay_out(url)
        root = zarr.open_group(url, mode="r+", use_consolidated=False)
        for number, parts in track(list(enumerate(self._batches())), "Finding spots and regions"):
            if (record := saved.read_json(f"{number}.json")) is not None:
                self._mark(record["damaged"])
                continue
            damaged = []
            try:
                tables = self._survey(root, parts)
            except DamagedFileError:
                damaged = list(self._damaged(parts))
                self._mark(damaged)
                tables = self._survey(root, parts)
            saved.write_json(f"{number}.json", {"damaged": damaged, "rows": _to_json(tables)})

    def tables(self, columns: Sequence[str] | None = None) -> Iterator[xr.Dataset]:
        """Yield the rows in parts of a few batches, with those of `columns` that they have."""
        saved, count, waiting = Folder(self.run.scratch("rows")), len(self._batches()), []
        for number in range(count):
            rows = saved.read_json(f"{number}.json")["rows"]
            variables = {
                name: ("region", np.array(values, dtype), attrs)
                for name, (dtype, values, attrs) in rows["columns"].items()
                if columns is None or name in columns
            }
            waiting.append(xr.Dataset(variables, attrs=rows["attrs"]))
            if (
                number + 1 == count
                or sum(each.sizes["region"] for each in waiting) >= _ROWS_AT_ONCE
            ):
                yield xr.concat(waiting, "region")
                waiting = []

    def _batches(self) -> list[list[_Part]]:
        parts = [
            (group, frames)
            for group, cube in self.cubes.items()
            for frames in spans(cube.sizes["time"], self.batch)
        ]
        longest = max(frames.stop - frames.start for _, frames in parts)
        return [parts[span] for span in spans(len(parts), self.batch // longest)]

    def _lay_out(self, url: str) -> None:
        """Create the masks' arrays, full of "no data", which takes no space."""
        with store.transaction(url) as target:
            for group, cube in self.cubes.items():
                masks, _ = survey(cube.isel(time=slice(1)), **self.settings.record())
                store.append(
                    xr.Dataset(coords=cube.coords, attrs=masks.attrs), target, "time", group
                )
                for name, mask in masks.data_vars.items():
                    zarr.create_array(
                        target,
                        name=f"{group}/{name}",
                        shape=(cube.sizes["time"], *mask.shape[1:]),
                        chunks=(1, *mask.shape[1:]) if mask.ndim > 1 else (4096,),
                        dtype=mask.dtype,
                        fill_value=np.nan if mask.dtype.kind == "f" else -1,
                        dimension_names=list(map(str, mask.dims)),
                        attributes=store.plain(mask.attrs) | {"coordinates": _names(cube)},
                    )

    def _survey(self, root: Any, parts: list[_Part]) -> list[xr.Dataset]:
        small, images, targets, places, tables = {}, [], [], [], []
        for group, frames in parts:
            masks, rows = survey(*self._excerpt(group, frames), self.srs, **self.settings.record())
            tables.append(rows)
            for name, mask in masks.items():
                if mask.ndim == 1:  # Many frames share a chunk, so workers must not write these.
                    small[f"{group}/{name}", frames.start] = mask.data
                else:
                    images.append(mask.data)
                    targets.append(root[f"{group}/{name}"])
                    places.append((frames,))
        written = da.store(images, targets, lock=False, regions=places, compute=False)
        # Optimising the collections one by one would give each its own copy of the frames' tasks.
        small, _, tables = dask.compute(small, written, tables, optimize_graph=False)
        for (path, first), values in small.items():
            root[path][first : first + len(values)] = values
        return tables

    def _excerpt(self, group: str, frames: slice) -> tuple[xr.Dataset, slice]:
        """Cut out some frames with their predecessors, leaving the mission's graph behind."""
        cube = self.cubes[group]
        earlier = predecessors(cube, self.settings)[frames]
        needed = [frames.start, frames.stop - 1, *earlier[earlier >= 0]]
        first, last = min(needed), max(needed)
        excerpt = cube[[name for name in OBSERVABLES if name in cube]].isel(
            time=slice(first, last + 1)
        )
        return dask.optimize(excerpt)[0], slice(frames.start - first, frames.stop - first)

    def _damaged(self, parts: list[_Part]) -> Iterator[list[Any]]:
        """Read each image alone, to find those that cannot be read."""
        for group, frames in parts:
            cube = self.cubes[group]
            for name in OBSERVABLES:
                for position in frames.start + np.flatnonzero(has(cube, name)[frames]):
                    try:
                        cube[name].variable[position].compute()
                    except DamagedFileError as error:
                        yield [group, name, int(position), str(error)]

    def _mark(self, damaged: list[list[Any]]) -> None:
        for group, name, position, message in damaged:
            flag = self.cubes[group][f"has_{name}"].variable.copy()
            flag[position] = False
            self.cubes[group] = self.cubes[group].assign_coords({f"has_{name}": flag})
            self.skipped.append(message)


def _names(cube: xr.Dataset) -> str:
    return " ".join(str(name) for name in cube.coords if name not in cube.dims)


def _to_json(tables: list[xr.Dataset]) -> dict[str, Any]:
    table = xr.concat(tables, "region")
    columns = {
        name: (str(column.dtype), column.values.tolist(), column.attrs)
        for name, column in table.variables.items()
    }
    return {"columns": columns, "attrs": table.attrs}
