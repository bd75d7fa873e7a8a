"""The ``sun`` job's survey, saved in batches that a resumed job does not repeat.

Masks go straight to the unpublished result store. A batch's rows are saved after them, and last a
small record that marks the batch as done.
"""

import io
import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace

import numpy as np
import pandas as pd
import xarray as xr

from heliocube import store
from heliocube.geometry import OBSERVABLES, Images
from heliocube.io.images import DamagedFileError
from heliocube.parallel import spans
from heliocube.store.folder import Folder
from heliocube.sun.cubes import Timeline
from heliocube.sun.surveying import Found, Survey
from heliocube.sun.table import REGIONS, SPOTS, Layout
from heliocube.workflows.progress import track
from heliocube.workflows.run import Run
from heliocube.workflows.sun_masks import SavedMasks

_ROWS_AT_ONCE = 10_000


@dataclass
class BatchRecord:
    """What some frames gave, apart from their masks and rows.

    Attributes
    ----------
    damaged : list of (int, str, str)
        The frame, the observable and the message of each image that could not be read.
    in_view, empty_cutouts : list
        As in `heliocube.sun.surveying.Found`.
    """

    damaged: list[tuple[int, str, str]] = field(default_factory=list)
    in_view: list[int] = field(default_factory=list)
    empty_cutouts: list[str] = field(default_factory=list)


class SavedSurvey:
    """The masks and rows of a survey, of which only one batch is in memory at a time.

    Attributes
    ----------
    survey : Survey
        Images that prove damaged are marked absent in it.
    record : BatchRecord
        That of all the batches that are done.
    """

    def __init__(self, run: Run, survey: Survey, batch: int) -> None:
        self.survey = survey
        self.record = BatchRecord()
        self.masks = SavedMasks(run.product("result.zarr"), survey)
        self._saved = Folder(run.scratch("rows"))
        in_time = survey.timeline.in_time
        self._batches = [in_time[span] for span in spans(in_time.size, batch)]

    def without_damaged(self, images: Images) -> Images:
        """Return the job's input again, with its damaged images marked absent."""
        if not self.record.damaged:
            return images
        cubes = dict(zip(self.survey.paths, self.survey.timeline.cubes, strict=True))
        return cubes["/"] if list(cubes) == ["/"] else xr.DataTree.from_dict(cubes)

    def make(self) -> None:
        """Survey each batch that an earlier try did not finish."""
        self.masks.lay_out()
        for number in track(range(len(self._batches)), "Finding spots and regions"):
            if (saved := self._saved.read(f"{number}.json")) is None:
                done = self._make_batch(number)
                self._saved.write_json(f"{number}.json", asdict(done))
            else:
                done = BatchRecord(**json.loads(saved))
                self._mark(done.damaged)
            self.record.damaged += done.damaged
            self.record.in_view += done.in_view
            self.record.empty_cutouts += done.empty_cutouts

    def regions(self, names: Sequence[str] | None = None) -> Iterator[xr.Dataset]:
        """Yield the region table in parts, with those of the named columns that it has."""
        known = self.survey.region_columns
        return self._parts(REGIONS, [name for name in known if names is None or name in names])

    def spots(self) -> Iterator[xr.Dataset]:
        """Yield the spot table in parts."""
        return self._parts(SPOTS, SPOTS.names())

    def _parts(self, layout: Layout, names: list[str]) -> Iterator[xr.Dataset]:
        waiting = []
        for number in range(len(self._batches)):
            content = io.BytesIO(self._saved.read(f"{number}.{layout.dim}.parquet") or b"")
            waiting.append(pd.read_parquet(content, columns=names))
            if number + 1 == len(self._batches) or sum(map(len, waiting)) >= _ROWS_AT_ONCE:
                rows = pd.concat([part for part in waiting if len(part)] or waiting[:1])
                columns = {name: rows[name].to_numpy() for name in names}
                yield layout.dataset(columns, names).assign_attrs(self.survey.record)
                waiting = []

    def _make_batch(self, number: int) -> BatchRecord:
        frames, damaged = self._batches[number], []
        try:
            found = self._survey(frames)
        except DamagedFileError:
            damaged = list(self._damaged(frames))
            self._mark(damaged)
            found = self._survey(frames)
        for layout, rows in (REGIONS, found.regions), (SPOTS, found.spots):
            self._saved.write(f"{number}.{layout.dim}.parquet", pd.DataFrame(rows).to_parquet())
        return BatchRecord(damaged, found.in_view.tolist(), found.empty_cutouts)

    def _survey(self, frames: np.ndarray) -> Found:
        with store.transaction(self.masks.url) as target:
            return Found.joined(self.masks.write(target, self.survey, frames))

    def _damaged(self, frames: np.ndarray) -> Iterator[tuple[int, str, str]]:
        """Read each image alone, to find those that cannot be read."""
        timeline = self.survey.timeline
        for name in OBSERVABLES:
            for frame in frames[timeline.has(name)[frames]].tolist():
                cube = timeline.cube_of[frame]
                try:
                    timeline.cubes[cube].variables[name][frame - timeline.starts[cube]].compute()
                except DamagedFileError as error:
                    yield frame, name, str(error)

    def _mark(self, damaged: list[tuple[int, str, str]]) -> None:
        if not damaged:
            return
        timeline = self.survey.timeline
        cubes = list(timeline.cubes)
        for frame, name, _ in damaged:
            cube = timeline.cube_of[frame]
            flag = cubes[cube].variables[f"has_{name}"].copy()
            flag[frame - timeline.starts[cube]] = False
            cubes[cube] = cubes[cube].assign_coords({f"has_{name}": flag})
        self.survey = replace(self.survey, timeline=Timeline(cubes))
