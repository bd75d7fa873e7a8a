"""The rows of the spot table for one frame."""

import numpy as np
from numpy.typing import ArrayLike

from heliocube.geometry import Surface, angular_distance, wrap_longitude
from heliocube.sun import flux, reliability
from heliocube.sun.grid import bin_step
from heliocube.sun.partition import locate
from heliocube.sun.scene import Scene
from heliocube.sun.sunspots import SpotPixels
from heliocube.sun.table import SPOTS, Columns

# As in the delta finder of Padinhatteeri et al. (2016).
DELTA_FIELD = 500.0  # G, as recorded along the line of sight
DELTA_DEGREES = 2.0
DELTA_AREA = 2.5  # Mm2 of each polarity's umbra: more than one working pixel
_COMPARED = 300  # pixels of each polarity


def rows(scene: Scene) -> np.ndarray:
    """Return a frame's spots, from south to north."""
    spots, frame = scene.spots, scene.frame
    if spots is None or not spots.y.size:
        return SPOTS.rows(0)
    runs, surface = spots.runs, locate(frame, spots.y, spots.x)
    area = surface.area / frame.hemisphere_area * 1e6
    latitude, longitude = runs.mean(surface.latitude, area), runs.mean(surface.longitude, area)
    mu = reliability.mu_at(frame, latitude, longitude)
    columns = {
        "latitude": latitude,
        "longitude": wrap_longitude(longitude),
        "carrington_longitude": frame.carrington_longitude(longitude),
        "mu": mu,
        "reliable": reliability.is_reliable(frame, mu),
        "spot_area": runs.sum(area),
        "umbra_area": runs.sum(area * spots.is_umbra),
        "least_intensity": runs.min(spots.level),
    }
    if scene.magnetogram is not None and scene.has_field:
        field = scene.magnetogram[spots.y, spots.x] * np.float32(scene.field_factor)
        columns |= _magnetic(scene, spots, surface, field)
    origin: dict[str, ArrayLike] = {
        "time": frame.time,
        "instrument": frame.instrument,
        "source_file": frame.source_file,
    }
    table = SPOTS.rows(mu.size, {**columns, **origin}, reliability.is_measurable(frame, mu))
    return table[latitude.argsort(kind="stable")]


def _magnetic(scene: Scene, spots: SpotPixels, surface: Surface, field: np.ndarray) -> Columns:
    runs, step = spots.runs, bin_step(scene.frame)
    vertical = field * flux.to_vertical(scene.frame, surface.mu)

    # A spot belongs, whole, to the region that holds most of it.
    keys, region = scene.regions.keys, scene.regions.image[spots.y // step, spots.x // step]
    shares = np.zeros((runs.sizes.size, keys.size + 1))
    shares[:, -1] = 0.5
    inside = region >= 0
    np.add.at(shares, (runs.spread(np.arange(runs.sizes.size))[inside], region[inside]), 1)

    signs = np.sign(field) * (spots.is_umbra & (np.abs(field) >= DELTA_FIELD))
    lesser = np.minimum(runs.sum(surface.area * (signs > 0)), runs.sum(surface.area * (signs < 0)))
    has_delta = np.where(runs.sum(np.isfinite(field)) > 0, 0, -1)
    for spot in np.flatnonzero(lesser >= DELTA_AREA):
        at = np.arange(runs.starts[spot], runs.starts[spot] + runs.sizes[spot])
        has_delta[spot] = _gap(surface, at[signs[at] > 0], at[signs[at] < 0]) <= DELTA_DEGREES
    return {
        "region": np.append(keys, -1)[shares.argmax(axis=1)],
        "peak_field": vertical[runs.argmax(np.nan_to_num(np.abs(vertical)))],
        "has_delta": has_delta,
    }


def _gap(surface: Surface, first: np.ndarray, second: np.ndarray) -> float:
    """Return the degrees between two sets of pixels, from an even sample of each."""
    first, second = (at[:: at.size // _COMPARED + 1] for at in (first, second))
    places = surface.latitude[first, None], surface.longitude[first, None]
    return angular_distance(*places, surface.latitude[second], surface.longitude[second]).min()
