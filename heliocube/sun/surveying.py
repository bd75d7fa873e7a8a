"""The one pass over the frames, which every mask and table comes from, and the job's too."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import dask.array as da
import numpy as np
import xarray as xr

from heliocube.aliases import Attributes
from heliocube.geometry import Images
from heliocube.store import provenance
from heliocube.sun import catalogs, properties, spot_properties
from heliocube.sun.apply import EVERYTHING, Mapper, Read, Reports, RunLengths
from heliocube.sun.catalogs import Catalog, Groups, ListedSpots
from heliocube.sun.cubes import Timeline, cubes_of
from heliocube.sun.scene import Scene
from heliocube.sun.settings import Settings
from heliocube.sun.table import REGIONS, SPOTS, in_key_order


@dataclass(frozen=True)
class Found:
    """What some frames hold.

    Attributes
    ----------
    regions, spots : numpy.ndarray
        Their rows of the two tables.
    in_view : numpy.ndarray
        The numbers of the NOAA groups that their magnetograms show.
    empty_cutouts : list of str
        The cutouts that gave no row.
    """

    regions: np.ndarray
    spots: np.ndarray
    in_view: np.ndarray
    empty_cutouts: list[str]

    @classmethod
    def of(cls, scene: Scene) -> Self:
        """Measure one frame."""
        frame, spots = scene.frame, spot_properties.rows(scene)
        regions, in_view, empty = properties.rows(scene, spots), np.empty(0, int), []
        if scene.magnetogram is not None:
            in_view = catalogs.in_view(scene.groups, frame)
            if frame.is_cutout and not regions.size:
                name = f"{frame.imager.cutout_name} {frame.cutout_number}"
                empty = [f"{name if frame.cutout_number else 'cutout'} at {_second(frame.time)}"]
        return cls(regions, spots, in_view, empty)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Join what several frames hold: regions in the order of their keys, and spots by time."""
        spots = SPOTS.join([part.spots for part in parts])
        return cls(
            in_key_order([part.regions for part in parts]),
            spots[spots["time"].argsort(kind="stable")],
            np.unique(np.concatenate([np.empty(0, int), *(part.in_view for part in parts)])),
            [name for part in parts for name in part.empty_cutouts],
        )


def _second(time: np.datetime64) -> str:
    return str(np.datetime_as_string(time, "s"))


@dataclass(frozen=True)
class Survey:
    """Some frames, with the settings and catalogs by which they are measured.

    Attributes
    ----------
    paths : list of str
        Where each cube of the `timeline` is in its tree.
    reads : collection of str
        The images that are needed.
    """

    paths: list[str]
    timeline: Timeline
    settings: Settings
    srs: Catalog | None = None
    debrecen: Catalog | None = None
    reads: Collection[Read] = EVERYTHING
    inputs: Sequence[str] = ()

    @classmethod
    def of(
        cls,
        images: Images,
        settings: Settings,
        srs: Groups = None,
        debrecen: ListedSpots = None,
        reads: Collection[Read] = EVERYTHING,
    ) -> Self:
        """Check the images and read the catalogs. No pixel is read."""
        cubes = cubes_of(images)
        listed = Catalog.of_groups(srs), Catalog.of_spots(debrecen)
        timeline = Timeline(list(cubes.values()))
        return cls(list(cubes), timeline, settings, *listed, reads, images.attrs.get("inputs", ()))

    def map[R](
        self, func: Callable[[Scene], R], numbers: np.ndarray, *, runs: RunLengths = "chunks"
    ) -> da.Array:
        """Return ``func(scene)`` for each of these frames, lazily, as an array of objects."""
        srs, debrecen = self._reports(numbers)
        return self._mapper(func, numbers, srs=srs, debrecen=debrecen, runs=runs)

    def compute[R](self, func: Callable[[Scene], R], numbers: np.ndarray | None = None) -> list[R]:
        """Return ``func(scene)`` for each of these frames; by default, for all."""
        numbers = np.arange(len(self.timeline)) if numbers is None else numbers
        srs, debrecen = self._reports(numbers)
        return self._mapper.compute(func, numbers, srs=srs, debrecen=debrecen)

    @cached_property
    def region_columns(self) -> list[str]:
        """The columns of the region table that these frames and catalogs can fill."""
        unknown = set()
        if not (self.timeline.coordinate("cutout_number") > 0).any():
            unknown.add("harp")
        if self.srs is None:
            unknown |= {*catalogs.CLASSES, "split"}
            if not (self.timeline.coordinate("cutout_noaa") > 0).any():
                unknown.add("noaa")
        return REGIONS.names(without=unknown)

    @cached_property
    def record(self) -> Attributes:
        """The attributes that say how a product was made."""
        record = provenance(self.settings.record(), self.inputs)
        if comment := " ".join(self._rescalings()):
            record["comment"] = comment
        return record

    def table(self, found: Found) -> xr.Dataset:
        """Return the region table, without tracks."""
        return REGIONS.dataset(found.regions, self.region_columns).assign_attrs(self.record)

    @cached_property
    def _mapper(self) -> Mapper:
        return Mapper(self.timeline, self.settings, self.reads)

    def _reports(self, numbers: np.ndarray) -> tuple[Reports | None, Reports | None]:
        times = self.timeline.time[numbers]
        return (
            None if self.srs is None else self.srs.groups_at(times),
            None if self.debrecen is None else self.debrecen.near(times),
        )

    def _rescalings(self) -> list[str]:
        """Say by what the recorded fields are multiplied."""
        with_field = np.flatnonzero(self.timeline.has("magnetogram"))
        kinds = self.timeline.alike("instrument", "calibration", "field_component")[with_field]
        sentences = []
        for frame in self.timeline.frames(with_field[np.unique(kinds, return_index=True)[1]]):
            if frame.calibration_factor != 1:
                sentences.append(
                    f"{frame.instrument} fields of the {frame.calibration} kind were multiplied by "
                    f"about {frame.calibration_factor:.2g}, to the current calibration."
                )
            if frame.instrument_factor != 1 and self.settings.common_scale:
                sentences.append(
                    f"{frame.instrument}'s line-of-sight field was multiplied by "
                    f"{frame.instrument_factor:g}, to the scale that all instruments share."
                )
        return list(dict.fromkeys(sentences))
