"""The region table of synoptic maps.

A map shows each place as it crossed the central meridian. A row's ``time`` is that crossing, so its
Stonyhurst ``longitude`` is 0, and each row is a ``track`` of its own.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import dask
import numpy as np
import pandas as pd
import xarray as xr

from heliocube.aliases import Attributes
from heliocube.errors import InputError
from heliocube.geometry import earth_ephemeris
from heliocube.io.synoptic import as_maps, meridian_time
from heliocube.missions.synoptic import OBSERVATORIES
from heliocube.parallel import spans
from heliocube.store import provenance
from heliocube.sun import catalogs, flux, mount_wilson
from heliocube.sun.catalogs import Catalog, Groups
from heliocube.sun.filters import grow
from heliocube.sun.properties import MAX_CUT, SPOT_FIELD
from heliocube.sun.reliability import RELIABLE_MU
from heliocube.sun.settings import Option, Settings
from heliocube.sun.synoptic_scene import RADIUS, MapScene
from heliocube.sun.table import Columns, Layout, as_rows
from heliocube.variables import attrs
from heliocube.variables.patches import MAP_COLUMNS
from heliocube.variables.sun import KINDS, REGION_COLUMNS

MAX_LONGITUDE = 10.0  # degrees from the central meridian within which a report must place a group
PIXELS_AT_ONCE = 2**24
# These need a continuum, an earlier frame, or finer pixels.
_NOT_ON_MAPS = (
    *("harp", "spot_area", "umbra_area", "has_delta", "emergence_rate", "smart", "smart_class"),
    *("transient_test", "log_r", "log_r_weak", "psl_length", "strong_psl_length", "wl_sg"),
    *("wl_sg_weak", "gradient_max", "gradient_mean", "gradient_median"),
)
_FROM_NOAA = ("noaa", *catalogs.CLASSES, "split")
ROWS = Layout("region", (*REGION_COLUMNS, *MAP_COLUMNS))


def crossings(srs: Catalog) -> dict[int, np.ndarray]:
    """Return, by rotation, each group's report nearest the meridian, in Carrington longitude."""
    near = srs.rows[np.abs(srs.rows["longitude"]) <= MAX_LONGITUDE]
    near = near[np.abs(near["longitude"]).argsort(kind="stable")]
    turns = earth_ephemeris(near["time"]).carrington_rotation - near["longitude"] / 360
    near["longitude"], near["latitude"] = (
        (360 * (1 - turns % 1)).round(2),
        near["latitude"].round(2),
    )
    first = ~pd.Series(near["noaa"]).duplicated().to_numpy()
    near, rotations = near[first], turns[first].astype(int)
    return {int(rotation): near[rotations == rotation] for rotation in np.unique(rotations)}


@dataclass(frozen=True)
class MapSurvey:
    """A cube of maps, with the settings and the region summaries by which its regions are found."""

    maps: xr.Dataset
    settings: Settings
    srs: Catalog | None = None

    @classmethod
    def of(cls, maps: xr.Dataset, settings: Settings, srs: Groups = None) -> Self:
        """Check the maps, and turn their axes to rise."""
        maps = as_maps(maps)
        for name, axis in (
            ("latitude", np.sin(np.radians(maps["latitude"]))),
            ("longitude", maps["longitude"]),
        ):
            steps = np.diff(axis)
            if not steps.size or not np.allclose(steps, steps[0], rtol=1e-3):
                raise InputError("regions need maps with even steps in longitude and sine latitude")
            if steps[0] < 0:
                maps = maps.isel({name: slice(None, None, -1)})
        if not maps.indexes["rotation"].is_unique:
            raise InputError("a rotation occurs twice, so its regions would share their keys")
        return cls(maps, settings, Catalog.of_groups(srs))

    @property
    def record(self) -> Attributes:
        """The attributes of what is made from the maps."""
        return provenance(self.settings.record(), self.maps.attrs.get("inputs", ()))

    def batches(self) -> list[slice]:
        """Cut the maps into runs that fit in memory."""
        pixels = self.maps.sizes["latitude"] * self.maps.sizes["longitude"]
        return spans(self.maps.sizes["rotation"], max(1, PIXELS_AT_ONCE // pixels))

    def of_maps(self, maps: xr.Dataset) -> Self:
        """Return the same survey of some of the maps."""
        return replace(self, maps=maps)

    def in_batches[R](
        self, func: Callable[[MapScene], R], groups: dict[int, np.ndarray]
    ) -> Iterator[R]:
        """Yield what `compute` gives, holding one batch at a time."""
        for span in self.batches():
            yield from self.of_maps(self.maps.isel(rotation=span)).compute(func, groups)

    def compute[R](
        self, func: Callable[[MapScene], R], groups: dict[int, np.ndarray]
    ) -> Sequence[R]:
        """Apply `func` to each map, on Dask. `groups` are NOAA's, by rotation."""
        maps, tasks = self.maps, []
        axes = maps["latitude"].to_numpy(), maps["longitude"].to_numpy()
        instruments = _per_map(maps, "instrument")
        for position, rotation in enumerate(maps["rotation"].to_numpy().tolist()):
            known = groups.get(rotation, np.empty(0, catalogs.GROUP))
            call = partial(
                _on_scene, func, rotation, instruments[position], axes, known, self.settings
            )
            tasks.append(dask.delayed(call)(maps["Br"].data[position]))
        return dask.compute(*tasks)

    def groups(self) -> dict[int, np.ndarray]:
        """Return NOAA's groups by rotation."""
        return {} if self.srs is None else crossings(self.srs)

    def table(self, parts: Sequence[np.ndarray]) -> xr.Dataset:
        """Join the `rows` of the maps, in the order of their keys."""
        found = ROWS.join(parts)
        found = found[found["region"].argsort()]
        files = pd.Series(_per_map(self.maps, "source_file"), self.maps["rotation"].to_numpy())
        found["source_file"] = files[found["rotation"]].to_numpy(object)
        record = self.record
        if self.srs is not None:
            # Where NOAA was reporting, its list says which regions had spots.
            reported = np.array([each is not None for each in self.srs.near(found["time"])], bool)
            listed = found["noaa"] > 0
            found["noaa"][~reported & ~listed] = -1
            found["kind"][reported & ~listed] = KINDS.index("plage")
            record["missed_groups"] = np.setdiff1d(self._in_view(), found["noaa"]).tolist()
        without = _NOT_ON_MAPS if self.srs is not None else _NOT_ON_MAPS + _FROM_NOAA
        table = ROWS.dataset(found, ROWS.names(without)).assign_attrs(record)
        return table.assign(track=("region", np.arange(1, found.size + 1), attrs("track")))

    def _in_view(self) -> list[int]:
        held, numbers = self.maps.indexes["rotation"], []
        for rotation, groups in self.groups().items():
            inside = np.full(groups.size, rotation in held)
            for name in "latitude", "longitude":
                axis = self.maps.indexes[name]
                inside &= (axis[0] <= groups[name]) & (groups[name] <= axis[-1])
            numbers += groups["noaa"][inside].tolist()
        return numbers


def _per_map(maps: xr.Dataset, name: str) -> list[str]:
    return np.broadcast_to(maps.coords.get(name, ""), maps.sizes["rotation"]).tolist()


def _on_scene[R](
    func: Callable[[MapScene], R],
    rotation: int,
    instrument: str,
    axes: tuple[np.ndarray, np.ndarray],
    groups: np.ndarray,
    settings: Settings,
    recorded: np.ndarray,
) -> R:
    valid = np.isfinite(recorded)
    values = np.where(valid, recorded, 0).astype(np.float32, order="C")
    if settings.common_scale and instrument in OBSERVATORIES:
        values *= OBSERVATORIES[instrument].field_factor
    valid = np.ascontiguousarray(valid)
    return func(MapScene(rotation, instrument, values, valid, *axes, groups, settings))


def regions(maps: xr.Dataset, srs: Groups = None, **options: Option) -> xr.Dataset:
    """Measure the active regions of synoptic maps, reading each map once.

    Parameters
    ----------
    maps : xarray.Dataset
        From `heliocube.read_synoptic`.
    srs : path, pandas.DataFrame or astropy.table.Table, optional
        NOAA's region summaries. A group's place and classes are those of its report nearest the
        central meridian, within 10 degrees.
    **options
        Those of `heliocube.sun.settings.Settings`, and ``preset``.

    Returns
    -------
    xarray.Dataset
        Over ``region``, with the columns that a map allows, ``rotation`` and ``log_r_coarse``.
    """
    survey = MapSurvey.of(maps, Settings.of(**options), srs)
    return survey.table(list(survey.in_batches(rows, survey.groups())))


def rows(scene: MapScene) -> np.ndarray:
    """Return a map's rows."""
    found = scene.regions
    count, runs, at = found.keys.size, found.runs, (found.y, found.x)
    if not count:
        return ROWS.rows(0)
    columns = _placed(scene) | flux.moments(runs, scene.values[at])
    if scene.pixel_size <= mount_wilson.COARSEST_PIXEL:
        columns |= mount_wilson.shipped().estimate(mount_wilson.describe(scene.cells()))
    # A region with no group has the index -1, which takes the value put at the end.
    noaa = np.append(scene.groups["noaa"], 0)[found.group]
    columns |= {name: catalogs.classes_of(noaa, scene.groups, name) for name in catalogs.CLASSES}
    has_spots = (noaa > 0) | (runs.max(scene.strength[at]) >= SPOT_FIELD)
    columns |= {
        "region": found.keys,
        "region_number": np.arange(1, count + 1),
        "rotation": np.full(count, scene.rotation),
        "instrument": np.full(count, scene.instrument, object),
        "noaa": noaa,
        "split": np.array(found.split, object),
        "kind": np.where(has_spots, KINDS.index("spot_group"), KINDS.index("plage")),
        "reliable": (columns["mu"] >= RELIABLE_MU) & ~_is_cut(scene),
        "area": runs.sum(found.surface.area) / (2 * np.pi * RADIUS**2) * 1e6,
        "log_r_coarse": scene.log_r(),
    }
    return ROWS.rows(count, columns)


def _placed(scene: MapScene) -> Columns:
    """Return the columns of place and flux, with Stonyhurst longitudes at each row's own time."""
    found = scene.regions
    latitude, longitude, _, area = found.surface
    # A region with no field above the floor still needs a place.
    carrington = found.runs.mean(longitude, np.abs(found.field) + 1e-9)
    time = meridian_time(scene.rotation, carrington)
    west = longitude - found.runs.spread(carrington)
    columns = flux.measure(found.runs, latitude, west, area, found.field, time)
    return columns | {
        "time": time,
        "longitude": np.zeros(time.size),
        "carrington_longitude": carrington,
        "mu": np.cos(np.radians(columns["latitude"] - earth_ephemeris(time).latitude)),
    }


def _is_cut(scene: MapScene) -> np.ndarray:
    """Tell which regions have lost strong field to missing pixels, or to the map's ends.

    The two ends were seen a rotation apart, so they are not joined.
    """
    found = scene.regions
    bordering = grow(~scene.valid, 1)
    bordering[:, [0, -1]] = bordering[[0, -1]] = True
    seeds = scene.seeds[found.y, found.x]
    return found.runs.sum(seeds & bordering[found.y, found.x]) > MAX_CUT * found.runs.sum(seeds)


def _with_keys[R](
    func: Callable[[MapScene, np.ndarray], R], keys: dict[int, np.ndarray], scene: MapScene
) -> R:
    return func(scene, keys[scene.rotation])


def map_regions[R](
    maps: xr.Dataset,
    table: xr.Dataset,
    func: Callable[[MapScene, np.ndarray], R],
    **options: Option,
) -> Iterator[R]:
    """Yield ``func(scene, keys)`` for each map that the rows of `table` come from.

    The options and NOAA splits that made the table are restored from it.
    """
    names = ["region", "rotation", "split"] if "split" in table else ["region", "rotation"]
    table = as_rows(table, *names)
    wanted = pd.DataFrame({name: table[name].to_numpy() for name in names})
    keys, groups = {}, {}
    for rotation, found in wanted.groupby("rotation"):
        keys[rotation] = np.unique(found["region"])
        groups[rotation] = catalogs.parse_splits(
            found.get("split", []), meridian_time(rotation).flat[0]
        )
    maps = as_maps(maps)
    if missing := sorted(keys.keys() - set(maps.indexes["rotation"])):
        raise InputError(
            f"the table has regions in rotation {missing[0]}, of which there is no map"
        )
    survey = MapSurvey.of(maps.sel(rotation=list(keys)), Settings.recorded(table.attrs, **options))
    return survey.in_batches(partial(_with_keys, func, keys), groups)
