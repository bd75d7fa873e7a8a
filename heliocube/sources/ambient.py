"""Following the ambient wind down through the corona, one rotation's map at a time."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import xarray as xr

from heliocube import variables
from heliocube.errors import InputError
from heliocube.geometry import AU, angular_distance, earth_ephemeris
from heliocube.io.paths import Paths
from heliocube.io.synoptic import meridian_time
from heliocube.missions import near_earth
from heliocube.parallel import with_own_tasks
from heliocube.sources.charts import Chart, chart_of, whole_maps
from heliocube.sources.corona import SOURCE_SURFACE, Corona, require_solver
from heliocube.wind.ballistic import TRAVEL_ERROR, backmap
from heliocube.wind.place import PLACE, require_place
from heliocube.wind.sectors import field_components, polarity
from heliocube.wind.series import Clock, Columns, along_time

if TYPE_CHECKING:
    from dask.array import Array
    from dask.typing import Key

TRACED = (
    *("footpoint_latitude", "footpoint_longitude", "model_polarity"),
    *("expansion_factor", "edge_distance", "footpoint_error"),
)
# The source surfaces that show how much a footpoint depends on it: 2 and 3 radii, for 2.5.
OTHER_SURFACES = (0.8, 1.2)
# Points on the source surface are rounded to this many degrees, a twentieth of the finest map's
# pixel, so that data of any cadence take a bounded number of lines.
ROUNDING = 0.05
# The graph is built before any speed is read, so these bound the maps that a sample may need.
SLOWEST = 100.0  # km/s
FARTHEST = 100.0  # AU: the termination shock.


class Starts(NamedTuple):
    """Where samples cross the source surface, with the longitude's error, and on which map."""

    rotation: np.ndarray
    latitude: np.ndarray
    longitude: np.ndarray
    spread: np.ndarray


class Piece(NamedTuple):
    """The results, over (`TRACED`, row), for some rows of one block of samples."""

    rows: np.ndarray
    values: np.ndarray


def map_of(launch: np.ndarray, longitude: np.ndarray) -> np.ndarray:
    """Return the rotation in which each longitude faced Earth nearest to its launch, or NaN."""
    return np.rint(earth_ephemeris(launch).carrington_rotation - (1 - longitude / 360))


def _starts(times: np.ndarray, mapped: Columns, longest_travel: float) -> Starts:
    travel, longitude = mapped["travel"], mapped["carrington_longitude"]
    rotation = map_of(times.view("M8[ns]") - travel.astype("m8[s]"), longitude)
    latitude = mapped["carrington_latitude"]
    rotation[~(travel <= longest_travel) | np.isnan(latitude)] = np.nan
    return Starts(rotation, latitude, longitude, mapped["carrington_longitude_error"])


def _distinct(latitude: np.ndarray, longitude: np.ndarray) -> tuple[np.ndarray, ...]:
    """Round points. Return the distinct ones, and which of them each point is."""
    steps = np.rint(latitude / ROUNDING) + 1j * np.rint(longitude % 360 / ROUNDING)
    distinct, which = np.unique(steps, return_inverse=True)
    return distinct.real * ROUNDING, distinct.imag * ROUNDING, which


def _feet(corona: Corona, latitude: np.ndarray, longitude: np.ndarray) -> list[np.ndarray]:
    latitude, longitude, which = _distinct(latitude, longitude)
    feet = corona.footpoints(latitude, longitude)
    return [feet.latitude[which], feet.longitude[which]]


def _trace(chart: Chart, starts: Starts, source_surface: float) -> np.ndarray:
    """Return each of `TRACED` for samples that share a map."""
    corona = Corona(chart, source_surface)
    latitude, longitude, which = _distinct(starts.latitude, starts.longitude)
    feet = corona.footpoints(latitude, longitude)
    edge = corona.edge_distance(feet.latitude, feet.longitude)
    found = np.stack([*feet, edge])[:, which]

    others = [
        _feet(corona, starts.latitude, starts.longitude + sign * starts.spread) for sign in (-1, 1)
    ]
    for factor in OTHER_SURFACES:
        corona = Corona(chart, factor * source_surface)
        others.append(_feet(corona, starts.latitude, starts.longitude))
    moves = np.ma.masked_invalid([angular_distance(*found[:2], *other) for other in others])
    error = np.sqrt((moves**2).mean(axis=0).filled(np.nan))
    covered = chart.covers(starts.longitude) & chart.covers(found[1])
    return np.where(covered, np.vstack([found, error]), np.nan).astype(np.float32)


def _on_map(
    field: np.ndarray,
    blocks: Sequence[np.ndarray],
    *,
    numbers: range,
    rotation: int,
    first_longitude: float,
    source_surface: float,
) -> dict[int, Piece]:
    """Trace those samples of the numbered blocks that belong to one map."""
    rows = [np.flatnonzero(Starts(*block).rotation == rotation) for block in blocks]
    starts = np.hstack([block[:, chosen] for block, chosen in zip(blocks, rows, strict=True)])
    chart = chart_of(field[0], first_longitude) if starts.size else None
    if chart is None:
        return {}
    values = _trace(chart, Starts(*starts), source_surface)
    parts = np.split(values, np.cumsum([len(chosen) for chosen in rows[:-1]], dtype=int), axis=1)
    return dict(zip(numbers, map(Piece, rows, parts, strict=True), strict=True))


def _gather(number: int, size: int, traced: Sequence[dict[int, Piece]]) -> np.ndarray:
    """Put one block together from what each map gave it."""
    block = np.full((len(TRACED), size), np.nan, np.float32)
    for pieces in traced:
        if number in pieces:
            block[:, pieces[number].rows] = pieces[number].values
    return block


def _over_rotations(
    starts: "Array",
    times: np.ndarray,
    field: xr.DataArray,
    longest_travel: float,
    source_surface: float,
) -> "Array":
    """Return `TRACED` lazily, with one task for each map, so that each field is solved once."""
    import dask.array as da
    from dask.base import tokenize
    from dask.highlevelgraph import HighLevelGraph

    rotations = field["rotation"].to_numpy()
    # A spacecraft beyond the Sun uses a map from half a rotation before it to half after.
    earliest = meridian_time(rotations - 1, 190)
    latest = meridian_time(rotations + 1, 170) + np.timedelta64(round(longest_travel), "s")
    first, last = times.searchsorted(earliest), times.searchsorted(latest)
    edges = np.unique([0, *first, *last, len(times)])
    sizes = tuple(np.diff(edges).tolist()) or (0,)
    starts = starts.rechunk((-1, sizes))
    maps = field.chunk({"rotation": 1, "latitude": -1, "longitude": -1}).data

    longitude = float(field["longitude"][0])
    name = f"footpoints-{tokenize(starts, maps, rotations, longitude, source_surface)}"
    graph: dict[Key, tuple[object, ...]] = {}
    feeding: list[list[tuple[str, int]]] = [[] for _ in sizes]
    for place in np.flatnonzero(first < last).tolist():
        numbers = range(edges.searchsorted(first[place]), edges.searchsorted(last[place]))
        trace = partial(
            _on_map,
            numbers=numbers,
            rotation=int(rotations[place]),
            first_longitude=longitude,
            source_surface=source_surface,
        )
        key = f"trace-{name}", place
        graph[key] = trace, (maps.name, place, 0, 0), [(starts.name, 0, n) for n in numbers]
        for number in numbers:
            feeding[number].append(key)
    for number, size in enumerate(sizes):
        graph[name, 0, number] = partial(_gather, number, size), feeding[number]
    layers = HighLevelGraph.from_collections(name, graph, [starts, maps])  # type: ignore[list-item]  # Dask's own Array fails its protocol.
    return da.Array(layers, name, ((len(TRACED),), sizes), meta=np.empty((0, 0), np.float32))


def on_source_surface(ds: xr.Dataset, travel_error: float = TRAVEL_ERROR) -> xr.Dataset:
    """Return ``wind.backmap()``, and refuse a cube whose place gives it no longitudes."""
    if not near_earth(ds):
        require_place(ds, PLACE, "finding sources")
    return backmap(ds, travel_error=travel_error)


def _longest_travel(ds: xr.Dataset) -> float:
    """Return the most seconds that the wind may have taken, without computing anything."""
    farthest = FARTHEST
    if near_earth(ds):
        farthest = 1.02
    elif not ds["observer_distance"].chunks:
        farthest = min(np.nanmax(ds["observer_distance"].to_numpy(), initial=0), FARTHEST)
    return farthest * AU / (1e3 * SLOWEST)


def _mismatch(ds: xr.Dataset, model: xr.DataArray) -> xr.DataArray:
    measured = polarity(ds).variable if field_components(ds, 2) else np.nan
    agreement = model * measured
    marks = xr.where(abs(agreement) == 1, agreement < 0, variables.UNCLASSIFIED)
    return marks.astype(np.int8).drop_attrs().assign_attrs(variables.attrs("sector_mismatch"))


def footpoints(
    ds: xr.Dataset,
    maps: xr.Dataset | Paths,
    *,
    source_surface: float = SOURCE_SURFACE,
    travel_error: float = TRAVEL_ERROR,
) -> xr.Dataset:
    """Trace each sample to the photosphere: ballistically, and then along a potential field.

    This holds for the ambient wind. An ICME does not follow field lines: see
    `heliocube.find_sources`. It needs the extra ``corona``.

    Parameters
    ----------
    ds : xarray.Dataset
        A wind cube of any spacecraft, with `proton_speed`.
    maps : xarray.Dataset or paths
        Synoptic maps, from `heliocube.read_synoptic`. If they or the wind are lazy, so is the
        result: compute it once, not variable by variable.
    source_surface : float
        The height at which the field turns radial, in solar radii.
    travel_error : float
        The assumed relative error of the speed, as for ``wind.backmap()``.

    Returns
    -------
    xarray.Dataset
        All that ``wind.backmap()`` gives, and, with NaN where there is no map:

        - `footpoint_latitude` and `footpoint_longitude`, in Carrington degrees;
        - `model_polarity`, +1 away from the Sun and -1 toward it;
        - `expansion_factor`, by which the flux tube widens beyond the radial;
        - `edge_distance`, the degrees to the nearest closed field;
        - `footpoint_error`, the root mean square of the degrees that the footpoint moves with a
          speed higher and lower by `travel_error`, and a source surface 20% higher and lower;
        - `sector_mismatch`, 1 where the measured sector is not the model's, 0 where it is, and -1
          where either is unknown.

    References
    ----------
    Stansby, Yeates and Badman (2020), Journal of Open Source Software 5(54), 2732.
    """
    import dask.array as da

    require_solver()
    if not 1.5 <= source_surface <= 10:
        raise InputError(f"source_surface must be 1.5 to 10 solar radii, not {source_surface}")
    field = whole_maps(maps)
    mapped = on_source_surface(ds, travel_error)
    travel = (mapped["time"] - mapped["launch_time"]) / np.timedelta64(1, "s")
    clock = Clock(mapped.assign(travel=travel))
    longest_travel = _longest_travel(ds)
    starts = along_time(
        clock,
        ["travel", "carrington_latitude", "carrington_longitude", "carrington_longitude_error"],
        partial(_starts, longest_travel=longest_travel),
        {name: {} for name in Starts._fields},
        dtype=np.float64,
    )
    stacked = da.stack([da.asarray(starts[name].data) for name in Starts._fields])
    times = clock.times.view("M8[ns]")
    traced = _over_rotations(stacked, times, field, longest_travel, source_surface)
    if starts.chunks:
        traced = traced.rechunk((-1, starts.chunksizes["time"]))
    elif not field.chunks:
        traced = traced.compute()
    found = mapped.assign(
        {name: ("time", traced[row], variables.attrs(name)) for row, name in enumerate(TRACED)}
    )
    found["sector_mismatch"] = _mismatch(ds, found["model_polarity"])
    return with_own_tasks(found).assign_attrs(source_surface=source_surface)
