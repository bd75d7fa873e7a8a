"""The ``sun`` job's one pass over the frames, in batches that a resumed job does not repeat.

Masks go straight to the unpublished result store. A batch's rows are saved after them, in one
small file, so that file marks the batch as done.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import dask
import numpy as np
import xarray as xr
import zarr

from heliocube import store
from heliocube.io.images import DamagedFileError
from heliocube.parallel import spans
from heliocube.patches.cutting import Source
from heliocube.store.folder import Folder
from heliocube.sun import properties
from heliocube.sun.apply import OBSERVABLES, Mapper, as_cube, has
from heliocube.sun.catalogs import Catalog
from heliocube.sun.masks import SEGMENTS, describe, products
from heliocube.sun.region_table import survey, table_of
from heliocube.sun.scene import Scene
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
    srs: Catalog | None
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
        for number, parts in track(list(enumerate(self._batches())), "Finding spots and regions"):
            if (record := saved.read_json(f"{number}.json")) is not None:
                self._mark(record["damaged"])
                continue
            damaged = []
            try:
                table = self._survey(url, parts)
            except DamagedFileError:
                damaged = list(self._damaged(parts))
                self._mark(damaged)
                table = self._survey(url, parts)
            saved.write_json(f"{number}.json", {"damaged": damaged, "rows": _to_json(table)})

    def tables(self, columns: Sequence[str] | None = None) -> Iterator[xr.Dataset]:
        """Yield the rows in parts of a few batches, with those of `columns` that they have."""
        saved, count, waiting = Folder(self.run.scratch("rows")), len(self._batches()), []
        record = describe(next(iter(self.cubes.values())), self.settings)
        for number in range(count):
            rows = saved.read_json(f"{number}.json")["rows"]
            variables = {
                name: ("region", np.array(values, dtype), attrs)
                for name, (dtype, values, attrs) in rows.items()
                if columns is None or name in columns
            }
            waiting.append(xr.Dataset(variables))
            if (
                number + 1 == count
                or sum(each.sizes["region"] for each in waiting) >= _ROWS_AT_ONCE
            ):
                yield xr.concat(waiting, "region").assign_attrs(record)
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

    def _survey(self, url: str, parts: list[_Part]) -> xr.Dataset:
        with store.transaction(url) as target:
            return self._fill(zarr.open_group(target, mode="r+", use_consolidated=False), parts)

    def _fill(self, root: zarr.Group, parts: list[_Part]) -> xr.Dataset:
        mapped = []
        for group, frames in parts:
            cube = self.cubes[group]
            arrays = {name: root[f"{group}/{name}"] for name in SEGMENTS}
            positions = np.arange(frames.start, frames.stop)
            times = cube["time"].to_numpy()[frames]
            known = {} if self.srs is None else {"srs": self.srs.near(times)}
            mapped.append(Mapper(cube, self.settings)(partial(_frame, arrays), positions, **known))
        rows = []
        for (group, frames), results in zip(parts, dask.compute(*mapped), strict=True):
            rows += [found for found, _ in results]
            for name in results[0][1]:
                root[f"{group}/{name}"][frames] = [numbers[name] for _, numbers in results]
        return table_of(rows, self.srs is not None, {})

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


def _frame(arrays: dict[str, zarr.Array], scene: Scene) -> tuple[np.ndarray, dict[str, Any]]:
    """Write a frame's masks where they are made. Return its rows, and its single numbers.

    Those numbers share chunks with other frames', so no worker may write them.
    """
    numbers = {}
    for name, value in products(SEGMENTS, scene).items():
        if np.ndim(value):
            arrays[name][scene.index] = value
        else:
            numbers[name] = value
    return properties.rows(scene), numbers


def _names(cube: xr.Dataset) -> str:
    return " ".join(str(name) for name in cube.coords if name not in cube.dims)


def _to_json(table: xr.Dataset) -> dict[str, Any]:
    return {
        str(name): (str(column.dtype), column.values.tolist(), column.attrs)
        for name, column in table.variables.items()
    }
