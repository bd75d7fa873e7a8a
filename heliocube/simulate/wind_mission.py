"""A simulated ACE mission: recurrent fast streams, slow wind, compressions, ICMEs and gaps."""

from functools import partial

import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from heliocube import missions, variables
from heliocube.aliases import Duration, Instant
from heliocube.errors import InputError
from heliocube.geometry import SOLAR_RADIUS, angular_distance, earth_ephemeris, rotate_longitude
from heliocube.io.times import duration, to_time
from heliocube.simulate.noise import Noise

SOURCE = "ACE"
START = "2002-01-01"
HOUR = np.timedelta64(1, "h")
ROTATION_HOURS = 27.2753 * 24
ICMES_PER_DAY = 0.13
MAX_ROWS = 200_000_000
NAMES = (
    *("proton_speed", "proton_density", "proton_temp", "x_dot_RTN", "y_dot_RTN", "z_dot_RTN"),
    *("Bmag", "Br", "Bt", "Bn", "O7to6", "C6to5", "FetoO", "avqFe", "true_family"),
)


def _hours(times: ArrayLike) -> np.ndarray:
    return np.asarray((np.asarray(times, "M8[ns]") - np.datetime64(0, "ns")) / HOUR)


def _distance(launch: np.ndarray) -> np.ndarray:
    """Return the kilometres from the source surface to L1."""
    observer = missions.earth_share(SOURCE) * earth_ephemeris(launch).distance
    return np.asarray(observer - 2.5 * SOLAR_RADIUS) / 1e3


def _facing_regions(regions: pd.DataFrame, launches: np.ndarray) -> np.ndarray:
    """Return the number of the region nearest the disk's centre at each launch, or 0."""
    found = np.zeros(len(launches), int)
    by_day = regions.groupby(regions["time"].dt.floor("D"))
    for index, launch in enumerate(launches):
        if (day := pd.Timestamp(launch).floor("D")) in by_day.groups:
            seen = by_day.get_group(day)
            later = (launch - seen["time"]).dt.total_seconds()
            west = rotate_longitude(seen["longitude"], seen["latitude"], later)
            away = angular_distance(seen["latitude"], west, earth_ephemeris(launch).latitude, 0)
            # With a rival about as near, no mapping could tell which was the source.
            alone = away.min() < 30 and (away < away.min() + 5).sum() == 1
            found[index] = seen["noaa"].iloc[away.argmin()] if alone else 0
    return found


def wind_events(
    days: float = 365,
    *,
    start: Instant = START,
    regions: pd.DataFrame | None = None,
    random_state: int = 0,
) -> pd.DataFrame:
    """List the ICMEs that `wind` plants, given the same arguments.

    Returns
    -------
    pandas.DataFrame
        `start`, `end` and `kind`, as `heliocube.read_events` gives, with each ICME's
        `launch_time`, and the `noaa` number of the region that it left (0 without `regions`).

    Examples
    --------
    >>> import heliocube as hc
    >>> list(hc.simulate.wind_events(100))
    ['start', 'end', 'kind', 'launch_time', 'noaa']
    """
    noise, first = Noise(random_state), pd.Timestamp(to_time(start))
    last = first + pd.Timedelta(days=days)
    # One chance in each slot of four days, which keeps them from overlapping much.
    slots = np.arange(_hours(first) // 96 - 3, _hours(last) // 96 + 1)
    slots = slots[noise.uniform(1, slots) < 4 * ICMES_PER_DAY]
    launch = ((slots * 96 + 40 * noise.uniform(2, slots)) * 3600).astype("M8[s]").astype("M8[ns]")
    travel = _distance(launch) / (430 + 330 * noise.uniform(3, slots) ** 2)
    lasting = 3600 * (14 + 22 * noise.uniform(4, slots))
    events = pd.DataFrame(
        {
            "start": launch + travel.astype("m8[s]"),
            "end": launch + (travel + lasting).astype("m8[s]"),
            "kind": "icme",
            "launch_time": launch,
            "noaa": 0 if regions is None else _facing_regions(regions, launch),
        }
    )
    kept = (events["end"] >= first) & (events["start"] < last)
    return events[kept & ((events["noaa"] > 0) | (regions is None))].reset_index(drop=True)


def _streams(hours: np.ndarray, noise: Noise) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return how far into a fast stream, how compressed, and the magnetic sector."""
    phase = (
        hours / ROTATION_HOURS + noise.uniform(5, np.zeros(1)) + 0.01 * noise.smooth(6, hours, 600)
    )
    fast, squeeze = np.zeros(len(hours)), np.zeros(len(hours))
    for number, onset in enumerate((0.06, 0.36, 0.62)):
        age = (phase - onset + 0.06) % 1 * 27.2753 - 1.64  # In days since the stream's front.
        strength = 0.85 + 0.13 * noise.smooth(7 + number, hours, 2000)
        fast += strength * np.exp(-((np.maximum(age, 0) / 6) ** 3)) / (1 + np.exp(-5 * age))
        squeeze += np.exp(-(((age + 0.2) / 0.6) ** 2))
    return fast, squeeze, np.where(phase % 1 < 0.55, 1, -1)


def _render(times: np.ndarray, events: np.ndarray, seed: int, gaps: bool) -> np.ndarray:
    noise, hours = Noise(seed), times / 3.6e12
    fast, squeeze, sector = _streams(hours, noise)
    start, end, launch, distance = events[
        :, np.maximum(events[0].searchsorted(hours, "right") - 1, 0)
    ]
    inside = (start <= hours) & (hours <= end)

    def wander(channel: int) -> np.ndarray:
        return noise.smooth(channel, hours, 40, 11, 2)

    ambient = (390 + 290 * fast) * np.exp(0.05 * wander(10))
    # An ICME leaves all at once and spreads out, so its speed falls as it passes.
    speed = np.where(inside, distance / 3600 / np.maximum(hours - launch, 1), ambient)
    fast, squeeze, ejecta = fast * ~inside, squeeze * ~inside, inside * (0.7 + 0.5 * (launch % 1))
    heat, charge = wander(11), wander(12)
    density = 10 ** (0.8 - 0.42 * fast + 0.42 * squeeze - 0.2 * ejecta + 0.16 * wander(13))
    kelvin = 11605 * (speed / 258) ** 3.113 * 10 ** (0.14 - 0.1 * fast + 0.14 * heat)
    kelvin *= 10 ** (0.15 * squeeze - 0.6 * ejecta)
    field = 10 ** (0.77 + 0.28 * squeeze + 0.22 * ejecta + 0.09 * wander(14))
    oxygen = 10 ** (-0.72 - 0.8 * fast + 0.5 * ejecta + 0.17 * charge - 0.07 * heat)
    carbon = 10 ** (0.02 - 0.6 * fast + 0.1 * ejecta + 0.15 * charge + 0.12 * wander(15))
    iron = 10 ** (-0.83 - 0.18 * fast + 0.2 * ejecta + 0.12 * wander(16))
    iron_charge = 10.1 + 2 * ejecta + 0.5 * wander(17)

    # Waves bend the spiral field. In fast wind they run outward, which ties V to B.
    waves, eddies = (
        np.array([noise.smooth(first + axis, hours, 3, 0.7, 0.05) for axis in range(3)])
        for first in (20, 23)
    )
    turn = np.pi * (hours - start) / (end - start)
    spiral = sector * np.array([[0.7], [-0.7], [0]]) + 0.4 * waves
    direction = np.where(inside, [0.1 * waves[0], np.sin(turn), np.cos(turn)], spiral)
    direction /= np.linalg.norm(direction, axis=0)
    alfven, tied = 21.8 * field / np.sqrt(density), np.where(inside, 0, 0.3 + 0.55 * fast)
    swing = alfven * (
        np.where(inside, 0.03, 0.12) * (1 - tied) * eddies - 0.3 * tied * sector * waves
    )
    velocity = [speed + swing[0], swing[1], swing[2]]
    speed = np.linalg.norm(velocity, axis=0)

    truth = np.where(inside, 2, fast < 0.4)
    plasma, magnetic = [speed, density, kelvin, *velocity], [field, *(field * direction)]
    out = np.array([*plasma, *magnetic, oxygen, carbon, iron, iron_charge, truth], np.float32)
    if gaps:
        # Each instrument has its own outages, and SWEPAM loses the density in the slowest wind.
        for channel, rows in enumerate((slice(0, 6), slice(6, 10), slice(10, 14)), 30):
            out[rows, noise.smooth(channel, hours, 9) > 1.9] = np.nan
        out[1, (speed < 360) & (noise.smooth(33, hours, 5) > 0)] = np.nan
    return out


def wind(
    days: float = 365,
    *,
    start: Instant = START,
    cadence: Duration = "1h",
    regions: pd.DataFrame | None = None,
    gaps: bool = True,
    random_state: int = 0,
    chunk: int = 2**17,
) -> xr.Dataset:
    """Simulate the solar wind at ACE, lazily.

    The ranges and correlations resemble those of 2002 to 2004. A sample depends on its time, and
    not on the length, cadence or chunks of the mission.

    Parameters
    ----------
    days : float
        The length.
    start : str or datetime
        The first time, in UTC.
    cadence : str or timedelta
        The time between samples.
    regions : pandas.DataFrame, optional
        Daily sunspot groups, as `sun_regions` or `heliocube.read_srs` give. Each ICME then leaves
        the group nearest the centre of the disk, if one is within 30 degrees and 5 nearer than
        any other.
    gaps : bool
        Whether the instruments have outages.
    random_state : int
        The seed.
    chunk : int
        The rows in a chunk.

    Returns
    -------
    xarray.Dataset
        A wind cube with all that the paper's features need, and the truth as `true_family`.
        `wind_events` lists the ICMEs.

    Examples
    --------
    >>> import heliocube as hc
    >>> hc.simulate.wind(days=2, cadence="64s").sizes["time"]
    2700
    """
    step = pd.Timedelta(duration(cadence))
    if not 0 < days * (pd.Timedelta("1D") / step) <= MAX_ROWS:
        raise InputError(f"a mission needs 1 to {MAX_ROWS:,} rows")
    count = int(np.ceil(round(days * (pd.Timedelta("1D") / step), 6)))
    time = pd.date_range(to_time(start), periods=count, freq=step, unit="ns", name="time")
    listed = wind_events(days, start=start, regions=regions, random_state=random_state)
    hours = (_hours(listed[name]) for name in ("start", "end", "launch_time"))
    planted = np.array([*hours, _distance(listed["launch_time"].to_numpy())])
    # An event in the far past stands for "none yet".
    events = np.column_stack([[-1e9, -1e9 + 1, -1e9, 0], planted[:, planted[0].argsort()]])
    times = da.arange(count, chunks=chunk, dtype=np.int64) * step.value + time[0].value
    values = times.map_blocks(
        partial(_render, events=events, seed=random_state, gaps=gaps),
        new_axis=0,
        chunks=((len(NAMES),), times.chunks[0]),
        meta=np.empty((0, 0), np.float32),
    )
    arrays = {name: ("time", values[row], variables.attrs(name)) for row, name in enumerate(NAMES)}
    ds = xr.Dataset(
        arrays, {"time": time}, {"simulated": 1, "source": SOURCE, "inputs": ["simulated"]}
    )
    return ds.assign(true_family=ds["true_family"].astype(np.int8))
