"""The rows of the region table for one frame."""

import numpy as np
from numpy.typing import ArrayLike

from heliocube.geometry import wrap_longitude
from heliocube.sun import catalogs, flux, mount_wilson, reliability, separation, spot_properties
from heliocube.sun.filters import grow
from heliocube.sun.grid import bin_step
from heliocube.sun.scene import Scene
from heliocube.sun.table import REGIONS, Columns
from heliocube.variables.sun import KINDS, REGION_COLUMNS

SPOT_FIELD = 300.0  # G: the smoothed vertical field from which a region is taken to have spots
MAX_CUT = 0.02  # the share of a region's seeds that may border on missing pixels
_LONGITUDES = [column.name for column in REGION_COLUMNS if "Stonyhurst" in column.description]


def rows(scene: Scene, spots: np.ndarray | None = None) -> np.ndarray:
    """Return a frame's rows, in the order of their keys.

    `spots` are its rows of the spot table, if they have been made already.
    """
    if not scene.has_field or not scene.regions.keys.size:
        return REGIONS.rows(0)
    frame, keys = scene.frame, scene.regions.keys
    columns = _magnetic(scene) | separation.measure(scene) | _names(scene)
    columns |= _spots(scene, spot_properties.rows(scene) if spots is None else spots)
    columns["mu"] = mu = reliability.mu_at(frame, columns["latitude"], columns["longitude"])
    columns["reliable"] = reliability.is_reliable(frame, mu) & ~_is_cut(scene)
    measurable = reliability.is_measurable(frame, mu)
    columns["kind"] = _kind(scene, columns, measurable)
    if columns["reliable"].any():
        columns |= mount_wilson.measure(scene)
    of_frame: dict[str, ArrayLike] = {
        "time": frame.time,
        "instrument": frame.instrument,
        "harp": frame.cutout_number,
        "source_file": frame.source_file,
        "transient_test": scene.transient_test,
    }
    return REGIONS.rows(keys.size, {**columns, **of_frame}, measurable)[keys.argsort()]


def _magnetic(scene: Scene) -> Columns:
    regions, frame = scene.regions, scene.current.frame
    runs, (latitude, longitude, _, area) = regions.runs, regions.surface
    columns = flux.measure(runs, latitude, longitude, area, regions.field, frame.time)
    columns |= flux.moments(runs, regions.values)
    columns |= {name: wrap_longitude(columns[name]) for name in _LONGITUDES}
    rate = _emergence(scene)
    classes = map(
        flux.smart_class, columns["flux_imbalance"], columns["unsigned_flux"], rate, strict=True
    )
    return columns | {
        "carrington_longitude": frame.carrington_longitude(columns["longitude"]),
        "area": runs.sum(area) / frame.hemisphere_area * 1e6,
        "emergence_rate": rate,
        "smart_class": np.array(list(classes)),
    }


def _emergence(scene: Scene) -> np.ndarray:
    """Return the change of unsigned flux a second, over the pixels that both frames saw."""
    regions, previous = scene.regions, scene.previous
    if previous is None:
        return np.full(regions.keys.size, np.nan)
    now = regions.y.astype("f4"), regions.x.astype("f4")
    y, x = scene.current.frame.rotate_pixels(previous.frame, *now)
    before = np.abs(previous.sample(previous.values, y, x, np.nan))
    strong = np.flatnonzero(before >= float(scene.settings.smart_threshold.value))
    mu = previous.frame.mu(y[strong], x[strong])
    change = np.abs(regions.field)
    change[strong] -= before[strong] * flux.to_vertical(previous.frame, mu)
    seen = np.isfinite(before)
    total = regions.runs.sum(change * regions.surface.area * seen)
    seconds = (scene.time - previous.frame.time) / np.timedelta64(1, "s")
    return np.where(regions.runs.max(seen) > 0, total * flux.MX / seconds, np.nan)


def _is_cut(scene: Scene) -> np.ndarray:
    """Tell which regions have lost strong field to missing pixels."""
    regions, image = scene.regions, scene.current
    missing = image.missing
    if not missing.any():
        return np.zeros(regions.keys.size, bool)
    seeds = scene.seeds.take(regions.at)
    bordering = seeds & grow(missing, 1).take(regions.at)
    return regions.runs.sum(bordering) > MAX_CUT * regions.runs.sum(seeds)


def _spots(scene: Scene, spots: np.ndarray) -> Columns:
    if scene.continuum is None:
        return {}
    regions, step = scene.regions, bin_step(scene.frame)
    examined = scene.stara[::step, ::step].take(regions.at) >= 0
    known = 2 * regions.runs.sum(examined) >= regions.runs.sizes
    holds = regions.keys[:, None] == spots["region"]
    return {
        "spot_area": np.where(known, holds @ spots["spot_area"], np.nan),
        "umbra_area": np.where(known, holds @ spots["umbra_area"], np.nan),
        "has_delta": np.where(known, holds @ (spots["has_delta"] > 0), -1),
    }


def _names(scene: Scene) -> Columns:
    regions, own = scene.regions, scene.frame.cutout_noaa
    # A region with no group has the index -1, which takes the value put at the end.
    noaa = np.append(scene.groups["noaa"], -1 if scene.srs is None else 0)[regions.group]
    if own > 0 and noaa.size == 1:
        noaa[0] = own
    return {
        "region": regions.keys,
        "region_number": np.arange(1, noaa.size + 1),
        "smart": regions.runs.min(scene.numbers.take(regions.at)),
        "split": np.array(regions.split, object),
        "noaa": noaa,
    } | {name: catalogs.classes_of(noaa, scene.groups, name) for name in catalogs.CLASSES}


def _kind(scene: Scene, columns: Columns, measurable: np.ndarray) -> np.ndarray:
    """Tell spot groups from plage: by NOAA's list, by the continuum, or else by the field."""
    regions, peaks = scene.regions, scene.regions.peaks
    strongest = scene.strength.take(regions.at[peaks])
    strongest = strongest * flux.to_vertical(scene.frame, regions.surface.mu[peaks])
    area = columns.get("spot_area", np.full(peaks.size, np.nan))
    seen = np.isfinite(area)
    has_spots = np.where(seen, area > 0, strongest >= SPOT_FIELD)
    is_listed = np.isin(columns["noaa"], scene.groups["noaa"])
    kind = np.where(has_spots | is_listed, KINDS.index("spot_group"), KINDS.index("plage"))
    return np.where(is_listed | seen | measurable, kind, -1)
